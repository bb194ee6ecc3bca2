//! Updates that go step by step, and prefetches whose coordinates come from data.

use crate::support::{Checked, image, list};
use oxyhalide::*;

fn hints(out: &Func) -> usize {
    out.statements(&Target::host()).unwrap().matches("prefetch").count()
}

/// An output, and an update over 21 points and 6 steps that adds up two of its own values.
fn stepping(write: fn(Expr) -> Expr, read: fn(Expr) -> Expr) -> (Func, Stage, RDom) {
    let [x, t] = vars(["x", "t"]);
    let (f, r) = (func("f", (x, t), x * x + t), RDom::new("r", [(0, 21), (1, 6)]));
    let [left, right] = [-1, 1].map(|by| f.at((r.x() + by, read(r.y().into()))));
    let stage = f.assign((r.x(), write(r.y().into())), left + 3 * right);
    f.compute_root();
    (func("out", (x, t), f.at((x, t))), stage, r)
}

#[test]
fn the_points_of_one_step_may_run_together() {
    let rows = [stepping(|t| t, |t| t - 1), stepping(|t| (1 + t) % 2, |t| t % 2)];
    for (out, stage, r) in rows {
        attempt(|| stage.vectorize_by(r.x(), 4).parallel(r.x())).unwrap();
        Checked::new(&out).run(&[23, 8]);
        assert!(attempt(|| stage.parallel(r.y())).is_err());
        assert!(attempt(|| stage.reorder((r.y(), r.x()))).is_err());
    }
}

#[test]
fn a_step_that_may_read_its_own_row_stays_serial() {
    let rows = [
        stepping(|t| t, |t| t),
        stepping(|t| (t + 2) % 2, |t| t % 2),
        stepping(|t| (t + 1) % 2, |t| t % 3),
        stepping(|t| t, |_| 3.into()),
    ];
    for (_, stage, r) in rows {
        assert!(attempt(|| stage.vectorize_by(r.x(), 4)).is_err());
    }
}

#[test]
fn a_sum_is_parallel_only_inside_the_loop_that_keeps_it_apart() {
    let sum = || {
        let (f, r) = (Func::new("f"), RDom::new("r", [(0, 9), (0, 5)]));
        (f.add_assign(r.x() + r.y(), r.x() * r.y()), f, r)
    };
    let (stage, f, r) = sum();
    stage.parallel(r.x());
    assert!(attempt(|| stage.reorder((r.y(), r.x()))).is_err());
    Checked::new(&f).run(&[13]);

    let (stage, _, r) = sum();
    stage.reorder((r.y(), r.x()));
    assert!(attempt(|| stage.parallel(r.x())).is_err());
}

#[test]
fn a_walk_fetches_each_line_of_its_next_row() {
    let [word, side, walker] = vars(["word", "side", "walker"]);
    let table = image("table", [32, 101], |[x, y]| (x * 7919 + y * y * 31) as u32);
    let state = func("state", (word, side, walker), u32(word + 5 * walker));
    let r = RDom::new("r", [(0, 32), (0, 10)]);
    let row = i32(state.at((r.y(), r.y() % 2, walker)) % u32(table.height()));
    let mixed = state.at((r.x(), r.y() % 2, walker)) * 3 + table.at((r.x(), row));
    let steps = state.assign((r.x(), (r.y() + 1) % 2, walker), mixed);
    steps.reorder((r.x(), walker, r.y())).vectorize_by(r.x(), 8).prefetch(&table, walker, r.y(), 1);
    state.compute_root();
    let out = func("out", (word, walker), state.at((word, 0, walker)));
    assert_eq!(hints(&out), 2);
    Checked::new(&out).run(&[32, 7]);
}

#[test]
fn a_gather_reads_no_index_past_either_end() {
    let [x, xi] = vars(["x", "xi"]);
    let table = image("table", [256], |[x]| x * 3);
    let index = image("index", [37], |[x]| (x * 101) as u8);
    for offset in [-5, 0, 2, 100] {
        let out = func("out", x, table.at(index.at(x)));
        out.split_with(x, x, xi, 8, TailStrategy::GuardWithIf).prefetch(&table, xi, x, offset);
        assert!(hints(&out) > 0);
        Checked::new(&out).run(&[37]);
    }
}

#[test]
fn indices_that_are_not_computed_yet_are_not_followed() {
    let x = Var::new("x");
    let (table, src) = (image("table", [256], |[x]| x * 3), list("src", &[9u8; 37]));
    let index = func("index", x, src.at(x) * u8(x));
    let out = func("out", x, table.at(index.at(x)));
    out.prefetch(&table, x, x, 4);
    for (level, expected) in [(LoopLevel::new(&out, x), 0), (LoopLevel::root(), 1)] {
        index.compute_at_level(&level);
        assert_eq!(hints(&out), expected);
        Checked::new(&out).run(&[37]);
    }
}

#[test]
fn a_strip_of_small_pixels_takes_one_hint_for_each_cache_line() {
    let [c, x, y] = vars(["c", "x", "y"]);
    let src = image("src", [4, 32, 3], |[c, x, y]| (c + 5 * x + y) as u8);
    src.dim(1).set_stride(4);
    let out = func("out", (c, x, y), src.at((c, x, y)) + 1);
    out.bound(c, 0, 4).bound(x, 0, 32).prefetch(&src, y, y, 1);
    assert_eq!(hints(&out), 2);
    Checked::new(&out).run(&[4, 32, 3]);
}

#[test]
fn a_window_that_starts_at_a_rounded_float_has_a_constant_size() {
    let (x, step) = (Var::new("x"), Param::with_value("step", -1.7f32));
    let squares = func("squares", x, x * x);
    let first = clamp(i32(floor(f32(x) * &step)), -1000, 1000);
    let out = func("out", x, squares.at(&first) + squares.at(first + 2));
    squares.compute_at(&out, x).unroll(x);
    Checked::new(&out).run(&[37]);
}

#[test]
fn a_divisor_that_a_loop_does_not_change_becomes_a_product() {
    let edges = [0, 1, 2, 3, 7, 65_536, 8_388_593, (1 << 31) - 1, 1 << 31, !2, !1, u32::MAX];
    let nearby: Vec<u32> = edges.iter().flat_map(|&n| [n, n.wrapping_mul(3), !n / 7 * 7]).collect();
    let ([x, y], values) = (vars(["x", "y"]), list("values", &nearby));
    let (a, divisor) = (values.at(x), Param::new("divisor", Type::U32));
    let (signed, by) = (i32(&a), i32(&divisor));
    let out = func("out", (x, y), (&a / &divisor, &a % &divisor, &signed / &by, &signed % &by));
    out.partition_all(Partition::Never);
    assert!(out.llvm_ir(&Target::host()).unwrap().contains("udiv i32 -1,"));
    let checked = Checked::new(&out);
    for value in edges {
        divisor.set(value).unwrap();
        checked.run(&[36, 1]);
    }
}

#[test]
fn a_remainder_by_at_most_31_bits_needs_no_correction() {
    let [x, y] = vars(["x", "y"]);
    let divisor = Param::new("divisor", Type::U32);
    let by = min(&divisor, 1u32 << 31);
    // Both sides of the greatest multiple, where the fraction's error is greatest too.
    let near = Expr::from(u32::MAX) / &by * &by + u32(x) - 8u32;
    let out = func("out", (x, y), (near % &by, !u32(x) % &by, u32(x) * 0x9e37_79b9u32 % &by));
    out.partition_all(Partition::Never);
    assert!(out.llvm_ir(&Target::host()).unwrap().contains("udiv i64 -1,"));
    let checked = Checked::new(&out);
    for value in [0, 1, 2, 3, 641, 65_537, 8_388_593, (1 << 30) + 1, (1 << 31) - 1, 1u32 << 31] {
        divisor.set(value).unwrap();
        checked.run(&[64, 1]);
    }
}

#[test]
fn a_walk_on_a_gpu_loads_all_its_rows_whole_before_it_stores() {
    let [word, side, n, block, turn] = vars(["word", "side", "n", "block", "turn"]);
    let table = ImageParam::new("table", Type::U32, 2);
    table.dim(1).set_stride(4);
    let mix = func("mix", (word, side, n), u32(word + 7 * n));
    let r = RDom::new("r", [(0, 4), (0, 100)]);
    let old = |word: Expr| mix.at((word, r.y() % 2, n));
    let new = old(r.x().into()) * 3 + table.at((r.x(), i32(old(r.y() % 4) % 1000)));
    let steps = mix.assign((r.x(), (r.y() + 1) % 2, n), new);
    let out = func("out", n, mix.at((0, 0, n)));
    out.gpu_tile(n, block, n, 64);
    mix.compute_at(&out, block).bound_extent(n, 64).gpu_threads(n);
    steps.split(n, n, turn, 2).reorder((r.x(), turn, n, r.y())).gpu_threads(n);
    steps.vectorize(r.x()).vectorize(turn);

    let ptx = out.device_code(&Target::host().with_gpu(oxyhalide::Backend::Cuda)).unwrap();
    let runs = ptx.split("st.shared");
    assert_eq!(runs.map(|run| run.matches("ld.global.nc.v4").count()).max(), Some(2), "{ptx}");
}
