//! Pipelines that are very large: they compile, or are refused, on a thread's ordinary stack.

use crate::support::{Checked, list, refused, values};
use expect_test::expect;
use oxyhalide::limits::*;
use oxyhalide::*;

fn compiled(func: &Func) -> Result<Kernel> {
    func.compile(&Target::host())
}

#[test]
fn rank() {
    let dims = |rank| (0..rank).map(|_| Var::fresh()).collect::<Vec<_>>();
    let vars = dims(MAX_RANK);
    let widest = func("widest", &vars, vars.iter().sum::<Expr>());
    assert_eq!(
        values::<i32>(&widest, &[&[2], &[1; MAX_RANK - 2][..], &[2]].concat()),
        [0, 1, 1, 2]
    );
    let wider = func("wider", dims(MAX_RANK + 1), 0);
    refused!(
        compiled(&wider),
        expect![[r#"
        at: let wider = func("wider", dims(MAX_RANK + 1), 0);
        Limit: `wider` has 33 dimensions, and the limit is 32
        help: merge some of them into one
    "#]]
    );
}

#[test]
fn a_sum_of_100_000_terms_is_too_deep() {
    let (x, input) = (Var::new("x"), list("input", &[1]));
    let total = (0..100_000).fold(input.at(x), |total, k| total + input.at(x + k));
    refused!(
        compiled(&func("total", x, total)),
        expect![[r#"
        at: let total = (0..100_000).fold(input.at(x), |total, k| total + input.at(x + k));
        Limit: this expression is more than 10000 operations deep
        help: use a reduction over an `RDom`, or combine the terms in pairs
    "#]]
    );
}

#[test]
fn the_deepest_expression_compiles() {
    let (seed, steps) = (Param::with_value("seed", 5u32), MAX_EXPRESSION_DEPTH as u32 / 2 - 2);
    let deep = (0..steps).fold(Expr::from(seed), |value, k| (value + k) ^ (k * 7));
    let expected = (0..steps).fold(5, |value, k| (value + k) ^ (k * 7));
    assert_eq!(values::<u32>(&func("deep", (), deep), &[]), [expected]);
}

#[test]
fn a_graph_with_2_to_the_60_paths_costs_only_its_nodes() {
    let x = Var::new("x");
    let expected =
        [0, 1, 2].map(|x: u32| (0..60).fold(x, |v, k| v.wrapping_mul(v) ^ v.wrapping_add(k)));
    let within = (0..60u32).fold(u32(x), |v, k| (&v * &v) ^ (&v + k));
    assert_eq!(values::<u32>(func("within", x, &within).vectorize_by(x, 4), &[3]), expected);

    let step = |f: Func, k: u32| func("step", x, (f.at(x) * f.at(x)) ^ (f.at(x) + k));
    assert_eq!(values::<u32>(&(0..60).fold(func("first", x, u32(x)), step), &[3]), expected);

    let table = list("table", &[10, 20, 30, 40]);
    let place = (0..60).fold(Expr::from(x), |v, k| min(&v + 1, max(&v / 2, k)));
    Checked::new(&func("coordinate", x, table.at(clamp(place, 0, 3)) + table.at(i32(within % 4))))
        .run(&[3]);

    let (input, r) = (list("input", &[1f32]), RDom::new("r", [(0, 1)]));
    let halves = (0..60).fold(input.at(r.x()), |v, _| &v * 0.5 + &v * 0.5);
    let slope = gradients(&func("loss", (), sum(halves))).unwrap().of(&input).unwrap();
    assert_eq!(values::<f32>(&slope, &[1]), [1.0]);
}

#[test]
fn inlining_past_the_limit_names_a_function_to_compute() {
    let [x, y] = vars(["x", "y"]);
    let mut stages = vec![func("stage0", (x, y), x * y)];
    for index in 1..=60 {
        let at = |dx, dy| stages[index - 1].at((x + dx, y + dy));
        let cross = max(at(-1, 0), at(1, 0)) ^ min(at(0, -1), at(0, 1));
        stages.push(func(&format!("stage{index}"), (x, y), cross));
    }
    refused!(
        compiled(&stages[60]),
        expect![[r#"
        at: stages.push(func(&format!("stage{index}"), (x, y), cross));
        Limit: `stage60` takes more than 100000 operations a point, with what is inlined into it
        help: schedule `stage30` with `compute_root` or `compute_at`
    "#]]
    );
    stages.iter().step_by(4).for_each(|stage| _ = stage.compute_root());
    Checked::new(&stages[60]).run(&[2, 2]);
}

#[test]
fn unrolled_size_lanes_and_factors() {
    let [x, y, xi, yi] = vars(["x", "y", "xi", "yi"]);
    let tiled = || func("f", (x, y), x * y).tile((x, y), (x, y), (xi, yi), (1000, 1000)).clone();
    let unrolled = tiled().unroll(xi).unroll(yi).clone();
    refused!(
        compiled(&unrolled),
        expect![[r#"
        at: let unrolled = tiled().unroll(xi).unroll(yi).clone();
        Limit: cannot unroll `f.yi`: its copies take more than 100000 operations
        help: split it, and unroll only the inner loop
    "#]]
    );
    let wide = tiled().vectorize(xi).vectorize(yi).clone();
    refused!(
        compiled(&wide),
        expect![[r#"
        at: let wide = tiled().vectorize(xi).vectorize(yi).clone();
        Limit: cannot vectorize `f.xi`: that makes 1000000 iterations, and the limit is 4096
        help: split it by a small constant and vectorize the inner loop, or `bound` the dimension
    "#]]
    );
    let none = tiled().vectorize_by(x, 0).clone();
    refused!(
        compiled(&none),
        expect![[r#"
        at: let none = tiled().vectorize_by(x, 0).clone();
        Schedule: a split factor cannot be 0
        help: use one from 1 to 1073741824
    "#]]
    );
}

#[test]
fn allocation_size() {
    let [x, y] = vars(["x", "y"]);
    let step = Param::with_value("step", 1 << 24);
    let table = func("table", (x, y), u8(x + y));
    let out = func("out", x, table.compute_root().at((x * &step, x * &step)));
    refused!(
        out.realize::<u8>([2]),
        expect![[r#"
        at: let table = func("table", (x, y), u8(x + y));
        Allocation: cannot allocate 281476067229760 bytes for `table`: the limit is 70368744177664
        help: compute it at an inner loop of its reader, or clamp the coordinates that read it
    "#]]
    );
}

#[test]
fn memory_that_the_system_does_not_have() {
    let [x, y] = vars(["x", "y"]);
    // Together the elements are more than a process can address, but hardly any would be written.
    let huge = func("huge", (x, y), vec![u8(x + y); 5]);
    huge.compute_root().bound_storage(x, 1 << 23).bound_storage(y, 1 << 23);
    let out = func("out", x, huge.values_at((x, x)).into_iter().sum::<Expr>());
    refused!(
        out.realize::<u8>([2]),
        expect![[r#"
        at: let huge = func("huge", (x, y), vec![u8(x + y); 5]);
        Allocation: cannot allocate 70368744177664 bytes for `huge`: the system has too little memory
        help: compute it at an inner loop of its reader, or clamp the coordinates that read it
    "#]]
    );
}

#[test]
fn slow_a_chain_of_a_thousand_stages() {
    let x = Var::new("x");
    let step = |f: Func, _| func("stage", x, f.compute_root().at(x) / 2 + f.at(x + 1) / 2 + 1);
    let last = (0..1000).fold(func("first", x, 7), step);
    assert_eq!(values::<i32>(&last, &[3]), [7; 3]);
}

#[test]
fn a_long_chain_of_functions_is_dropped_without_recursion() {
    let x = Var::new("x");
    let last = (0..100_000).fold(func("f", x, x), |f, _| func("f", x, f.at(x)));
    assert_eq!(Pipeline::new(&last).funcs().unwrap().len(), 100_001);
}

/// Only the pages that the rows touch are ever backed by memory.
#[test]
fn rows_may_lie_more_than_2_to_the_32_bytes_apart() -> Result<()> {
    const STRIDE: usize = (1 << 31) + 4096;
    let [x, y] = vars(["x", "y"]);
    let input = ImageParam::new("input", Type::U8, 2);
    let out = func("out", (x, y), input.at((x, 2 - y)) + input.at((0, input.at((x, y)) % 3)));
    let dims = [Dim::new(0, 16, 1), Dim::new(0, 3, STRIDE as i64)];
    let [mut from, mut to] = [(); 2].map(|()| vec![0u8; 2 * STRIDE + 16]);
    (0..3).for_each(|row| from[row * STRIDE..][..16].fill(10 * row as u8 + 2));
    let kernel = out.vectorize_by(x, 16).compile(&Target::host())?;
    let (source, result) =
        (View::from_strided(&from, &dims)?, ViewMut::from_strided(&mut to, &dims)?);
    assert_eq!(
        kernel.call().input(&input, &source).output(result).run_measured()?.padded_copies,
        0
    );
    assert_eq!([0, 1, 2].map(|row| to[row * STRIDE + 15]), [44, 14, 14]);
    Ok(())
}
