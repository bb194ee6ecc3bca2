//! Random pipelines under the autoscheduler, against the evaluator.

use oxyhalide_fuzz::{Campaign, Place};
use oxyhalide_gpu_checks::Simulator;

fn passes(place: Place, count: u64) {
    let campaign = Campaign {
        program: env!("CARGO_BIN_EXE_oxy-fuzz").into(),
        place,
        automatic: true,
        seeds: 0..crate::seeds(count),
        jobs: 1,
        time_limit: None,
        shrunk_per_kind: 1,
        optimized_every: 10,
    };
    let tally = campaign.run(|failure| println!("{failure}")).unwrap();
    assert!(tally.failures.is_empty(), "see the cases above");
    assert!(tally.refused() * 4 < tally.passed, "too many cases were refused: {tally}");
}

#[test]
fn slow_automatic_schedules_never_change_a_result() {
    passes(Place::Cpu, 150);
}

#[test]
fn slow_automatic_opencl_schedules_never_change_a_result() {
    let Some(_) = Simulator::oclgrind() else { return };
    passes(Place::Oclgrind, 16);
}
