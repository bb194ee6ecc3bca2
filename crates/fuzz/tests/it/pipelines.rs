//! Whole pipelines against the evaluator: random ones, and those that once showed a fault.

use oxyhalide_fuzz::{Campaign, Case, Place, Verdict, Worker, generate};
use std::path::Path;

const PROGRAM: &str = env!("CARGO_BIN_EXE_oxy-fuzz");

const DIRECTIVES: &str = "split tile fuse reorder rename serial parallel vectorize unroll partition \
    partition_all compute_with prefetch specialize specialize_fail atomic rfactor compute_root \
    compute_at store_root store_at hoist_storage hoist_storage_root store_in memoize async_ bound \
    bound_extent align_bounds align_extent align_storage bound_storage fold_storage \
    reorder_storage in_ in_all clone_in set_any_stride RoundUp GuardWithIf ShiftInwards Predicate \
    PredicateLoads PredicateStores ShiftInwardsAndBlend RoundUpAndBlend traced() profiled()";

#[test]
fn slow_random_schedules_never_change_a_result() {
    let (seeds, jobs) = (0..crate::seeds(400), std::thread::available_parallelism().unwrap().get());
    let campaign = Campaign {
        program: PROGRAM.into(),
        place: Place::Cpu,
        automatic: false,
        seeds,
        jobs,
        time_limit: None,
        shrunk_per_kind: 1,
        optimized_every: 2,
    };
    let tally = campaign.run(|failure| println!("{failure}")).unwrap();
    println!("{tally}");
    assert!(tally.failures.is_empty(), "see the cases above");
    assert!(tally.refused() * 10 < tally.passed, "too many schedules were refused");
    for directive in DIRECTIVES.split(' ') {
        assert!(tally.directives.contains_key(directive), "no case that ran used `{directive}`");
    }
}

#[test]
fn cases_that_once_failed_pass() {
    let mut worker = Worker::new(PROGRAM.as_ref(), Place::Cpu).unwrap();
    let mut failures = Vec::new();
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").read_dir().unwrap() {
        for text in std::fs::read_to_string(file.unwrap().path()).unwrap().split("\n\n") {
            let calls = text.matches("  call(").count();
            let verdict = worker.check(&text.parse().unwrap()).unwrap();
            if verdict != Verdict::Passed(calls) {
                failures.push(format!("{text}\n# {verdict:?}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn a_seed_gives_one_case_and_its_text_reads_back() {
    for seed in 0..50 {
        assert_eq!(generate(seed).to_string().parse::<Case>().unwrap(), generate(seed));
    }
}
