//! The profiler. Its counts are exact; of times, only a great difference is relied on.

use crate::support::{image, refused};
use expect_test::expect;
use oxyhalide::*;
use std::time::Duration;

const SAMPLING: Duration = Duration::from_millis(300);

/// Profiles on two threads, and checks that the probes change no value.
pub fn profile(out: &Func, target: &Target, extents: [i32; 2], duration: Duration) -> Profile {
    let kernel = out.compile(target).unwrap();
    let mut found = Buffer::<f32>::new(extents).unwrap();
    let profile = kernel.call().output(&mut found).threads(2).profile(duration).unwrap();
    assert_eq!(found.to_vec(), kernel.call().realize::<f32>(extents).unwrap().to_vec());
    profile
}

fn row<'a>(profile: &'a Profile, name: &str) -> &'a FuncProfile {
    profile.funcs.iter().find(|func| func.name == name).unwrap_or_else(|| panic!("{profile}"))
}

pub fn source() -> ImageParam {
    image("src", [300, 300], |[x, y]| (x * 7 + y * 3) as f32 / 100.0)
}

/// Three stencils in a row, of which one also has a long chain of sines.
pub fn chain(slowed: usize) -> [Func; 3] {
    let ([x, y], src) = (vars(["x", "y"]), source());
    let mut made: Vec<Func> = Vec::new();
    for (index, name) in ["first", "second", "third"].into_iter().enumerate() {
        let at = |dy: i32| made.last().map_or(src.at((x, y + dy)), |last| last.at((x, y + dy)));
        let rounds = if index == slowed { 12 } else { 0 };
        made.push(func(name, (x, y), (0..rounds).fold(at(0) + at(1), |value, _| sin(value))));
    }
    made.try_into().unwrap()
}

#[test]
fn the_profiler_names_the_stage_that_was_slowed_wherever_it_is_computed() {
    let [x, y, yo, yi] = vars(["x", "y", "yo", "yi"]);
    for (slowed, site) in
        (0..3).flat_map(|slowed| ["root", "strip", "row", "vector"].map(|site| (slowed, site)))
    {
        let funcs = chain(slowed);
        let out = &funcs[2];
        out.split(y, yo, yi, 32).parallel(yo).vectorize_by(x, 8);
        for func in &funcs[..2] {
            match site {
                "root" => func.compute_root().parallel(y),
                "strip" => func.compute_at(out, yo),
                "row" => func.store_at(out, yo).compute_at(out, yi),
                _ => func.compute_at(out, x).unroll(y),
            };
            func.vectorize_by(x, 8);
        }
        let profile = profile(out, &Target::host(), [256, 256], SAMPLING);
        let slowest = profile.funcs.iter().max_by_key(|func| func.time).unwrap();
        assert_eq!(slowest.name, funcs[slowed].name(), "{site}: {profile}");
        assert!(profile.to_string().lines().skip(2).any(|line| line.starts_with(&slowest.name)));
    }
}

#[test]
fn recomputation_and_memory_are_counted_exactly() {
    let [x, y, yo, yi] = vars(["x", "y", "yo", "yi"]);
    // An output of 64 x 32 needs 33 rows of `second`. Long rows would be padded.
    for (site, rows_computed, rows_stored) in
        [("root", 33, 33), ("strip", 36, 9), ("slide", 36, 2), ("row", 64, 2)]
    {
        let [_, second, out] = chain(3);
        out.split(y, yo, yi, 8).vectorize_by(x, 8);
        match site {
            "root" => second.compute_root(),
            "strip" => second.compute_at(&out, yo),
            "slide" => second.store_at(&out, yo).compute_at(&out, yi),
            _ => second.compute_at(&out, yi),
        };
        let profile = profile(&out, &Target::host(), [64, 32], Duration::ZERO);
        let found = row(&profile, "second");
        assert_eq!(found.recomputation, Some(f64::from(rows_computed) / 33.0), "{site}");
        assert_eq!(found.peak_bytes, rows_stored * 64 * 4, "{site}");
        assert_eq!(found.includes, ["first"]);
        assert_eq!(
            (row(&profile, "third").recomputation, row(&profile, "third").peak_bytes),
            (Some(1.0), 0)
        );
        assert_eq!((profile.runs, profile.funcs.len(), profile.padded_copies), (1, 2, 0));
    }
}

#[test]
fn updates_boundaries_and_brief_functions_are_counted() {
    let ([x, y], src, r) = (vars(["x", "y"]), source(), RDom::new("r", [(-2, 5)]));
    let edged = boundary::repeat_edge(&src);
    let doubled = func("doubled", (x, y), edged.at((x, y)) * 2.0);
    let total = func("total", (x, y), 0.0f32);
    total.assign((x, y), total.at((x, y)) + doubled.at((x + r.x(), y)));
    let out = func("out", (x, y), total.at((x, y)) + total.at((x, y + 1)));
    doubled.compute_root().vectorize_by(x, 4).parallel(y);
    total.compute_at(&out, x);
    let profile = profile(&out, &Target::host(), [100, 49], Duration::ZERO);
    assert_eq!(row(&profile, "doubled").recomputation, Some(1.0));
    assert_eq!(row(&profile, "total").recomputation, Some(98.0 / 50.0));
    assert_eq!(row(&profile, "out").includes, ["total"]);
    assert_eq!(profile.peak_scratch_bytes, row(&profile, "doubled").peak_bytes);
}

#[test]
fn a_serial_stage_has_one_thread_busy() {
    let ([first, _, out], y) = (chain(0), Var::new("y"));
    first.compute_root();
    out.parallel(y);
    let profile = profile(&out, &Target::host(), [256, 256], SAMPLING);
    assert_eq!((profile.threads, row(&profile, "first").threads_busy), (2, 1.0), "{profile}");
    assert!(profile.funcs.iter().map(|func| func.share).sum::<f64>() <= 1.0 + 1e-9);
}

#[test]
fn names_cannot_move_the_cursor_and_mistakes_are_errors() {
    let [x, y] = vars(["x", "y"]);
    let out = func("a\n\x1b[2Jb", (x, y), source().at((x, y)));
    let table = profile(&out, &Target::host(), [8, 8], Duration::ZERO).to_string();
    assert!(table.contains(r"a\n\u{1b}[2Jb") && !table.contains('\x1b'), "{table}");

    let mut large = Buffer::<f32>::new([301, 1]).unwrap();
    let kernel = out.compile(&Target::host()).unwrap();
    let error = kernel.call().output(&mut large).profile(SAMPLING).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Bounds);
    let slow = out.compile(&Target::evaluator()).unwrap();
    refused!(
        slow.call().profile(SAMPLING),
        expect![[r#"
            at: slow.call().profile(SAMPLING),
            Target: the evaluator ignores schedules, so there is nothing to profile
            help: compile for a processor
        "#]]
    );
}

#[test]
fn masked_lanes_are_not_counted_and_conditional_updates_have_no_figure() {
    let ([x, y], src, target) = (vars(["x", "y"]), source(), Target::host());
    let out = func("out", (x, y), src.at((x, y)) * 2);
    out.vectorize_with(x, 16, TailStrategy::GuardWithIf);
    assert_eq!(profile(&out, &target, [17, 5], Duration::ZERO).funcs[0].recomputation, Some(1.0));

    let (lower, r) = (func("lower", (x, y), 0.0f32), RDom::new("r", [(0, 9), (0, 9)]));
    r.only_if(lt(r.x(), r.y()));
    lower.assign((r.x(), r.y()), src.at((r.x(), r.y())));
    assert_eq!(profile(&lower, &target, [9, 9], Duration::ZERO).funcs[0].recomputation, None);
}
