//! The text of each mistake in an algorithm or a schedule. `kernels` has those in a call.

use crate::support::{image, refused};
use expect_test::expect;
use oxyhalide::*;

fn compiled(func: &Func) -> Result<Kernel> {
    func.compile(&Target::host())
}

/// Compiles a function that is far from where the value was made.
fn used(value: Expr) -> Result<Kernel> {
    let x = Var::new("x");
    compiled(&func("g", x, func("f", x, value + 1).at(x) * 2))
}

fn stencil() -> (Func, Func, [Var; 4]) {
    let [x, y, xo, xi] = vars(["x", "y", "xo", "xi"]);
    let row = func("row", (x, y), x * y);
    let out = func("out", (x, y), row.at((x, y)) + row.at((x, y + 2)));
    (row, out, [x, y, xo, xi])
}

#[test]
fn mismatched_types() {
    let x = Var::new("x");
    let arms = select(eq(x, 0), u8(x), f32(x));
    refused!(
        used(arms),
        expect![[r#"
        at: let arms = select(eq(x, 0), u8(x), f32(x));
        Type: the values of `select` must have one type, but `u8(x)` is u8 and `f32(x)` is f32
        help: cast one of them
    "#]]
    );
    let condition = select(x, 1, 2);
    refused!(
        used(condition),
        expect![[r#"
        at: let condition = select(x, 1, 2);
        Type: the condition of `select` must be bool, but `x` is i32
        help: compare it with something, as in `ne(value, 0)`
    "#]]
    );
    let bits = f32(x) & 1;
    refused!(
        used(bits),
        expect![[r#"
        at: let bits = f32(x) & 1;
        Type: `&` needs an integer, but `f32(x)` is f32
        help: cast or `reinterpret` it
    "#]]
    );
    let f = func("f", x, u8(x));
    let between = f.at(x * 0.5);
    refused!(
        used(between),
        expect![[r#"
        at: let between = f.at(x * 0.5);
        Type: a coordinate of `f` must be i32, but `f32(x) * 0.5` is f32
        help: cast it to i32
    "#]]
    );
    f.assign(x, x);
    refused!(
        compiled(&f),
        expect![[r#"
        at: f.assign(x, x);
        Type: a value of `f` must be u8, but `x` is i32
        help: cast it to u8
    "#]]
    );
}

#[test]
fn mismatched_ranks() {
    let (row, _, [x, ..]) = stencil();
    let short = row.at(x);
    refused!(
        used(short),
        expect![[r#"
        at: let short = row.at(x);
        Rank: `row` has 2 dimensions, but is given 1 coordinate
        help: give one coordinate for each dimension
    "#]]
    );
    let whole_tuple = func("pair", x, (x, x)).at(x);
    refused!(
        used(whole_tuple),
        expect![[r#"
        at: let whole_tuple = func("pair", x, (x, x)).at(x);
        Rank: `pair` has 2 values at each point
        help: read them with `unpack` or `values_at`
    "#]]
    );
    let missing = RDom::new("r", [(0, 4)]).y() * 2;
    refused!(
        used(sum(missing)),
        expect![[r#"
        at: let missing = RDom::new("r", [(0, 4)]).y() * 2;
        Rank: `r` has 1 dimension, so there is no dimension 1
        help: give `RDom::new` a (min, extent) pair for each dimension
    "#]]
    );
}

#[test]
fn a_literal_that_does_not_fit() {
    let x = Var::new("x");
    let large = u8(x) + 300;
    refused!(
        used(large),
        expect![[r#"
        at: let large = u8(x) + 300;
        Type: the literal 300 does not fit u8, which holds the whole numbers 0 to 255
        help: cast the other value to a type that holds it
    "#]]
    );
    let shifted = u8(x) << 8;
    refused!(
        used(shifted),
        expect![[r#"
        at: let shifted = u8(x) << 8;
        Type: a shift by 8 moves every bit out of a u8
        help: cast the value to a wider type first
    "#]]
    );
}

#[test]
fn undefined_redefined_and_circular_functions() {
    let x = Var::new("x");
    let early = Func::new("later").at(x);
    refused!(
        used(early),
        expect![[r#"
        at: let early = Func::new("later").at(x);
        Definition: `later` is used before it is defined
        help: call `define` on it first; to refer to its own values, add an update after that
    "#]]
    );

    let twice = Location::new("first.rs", 7).scope(|| func("twice", x, x));
    twice.define(x, 0);
    refused!(
        compiled(&twice),
        expect![[r#"
        at: twice.define(x, 0);
        Definition: `twice` is already defined, at first.rs:7
        help: add an update with `assign`, or make a new function
    "#]]
    );

    let hen = func("hen", x, x);
    let egg = func("egg", x, hen.at(x));
    hen.assign(x, egg.at(x));
    refused!(
        compiled(&egg),
        expect![[r#"
        at: hen.assign(x, egg.at(x));
        Definition: this update of `hen` is circular: it calls `egg`, which needs `hen`
        help: let the update read `hen` directly, or put the result in a new function
    "#]]
    );

    let f = func("f", x, x);
    let reader = Location::new("first.rs", 9).scope(|| func("reader", x, f.at(x)));
    f.assign(0, 1);
    refused!(
        compiled(&reader),
        expect![[r#"
        at: f.assign(0, 1);
        Definition: `f` cannot gain an update, because `reader` already uses it, at first.rs:9
        help: move this update before that line
    "#]]
    );
}

#[test]
fn unknown_and_reused_variables() {
    let (_, out, [x, y, xo, xi]) = stencil();
    let stray = func("stray", x, x + y);
    refused!(
        compiled(&stray),
        expect![[r#"
        at: let stray = func("stray", x, x + y);
        Definition: the definition of `stray` uses `y`, which is not one of its variables
        help: its variables are `x`
    "#]]
    );
    let same = func("same", (x, x), x);
    refused!(
        compiled(&same),
        expect![[r#"
        at: let same = func("same", (x, x), x);
        Definition: `x` cannot name dimension 1 of `same`
        help: give each dimension a variable of its own
    "#]]
    );
    let gone = attempt(|| out.split(x, xo, xi, 8).vectorize(x));
    refused!(
        gone,
        expect![[r#"
        at: let gone = attempt(|| out.split(x, xo, xi, 8).vectorize(x));
        Schedule: `out` has no loop over `x`
        help: its loops, innermost first, are `xi`, `xo`, `y`
    "#]]
    );
    let taken = attempt(|| out.split(xo, y, x, 2));
    refused!(
        taken,
        expect![[r#"
        at: let taken = attempt(|| out.split(xo, y, x, 2));
        Schedule: `out` already has a loop over `y`
        help: give the new loop another variable
    "#]]
    );
    let shifted = attempt(|| out.assign((x, y), out.at((x - 1, y))));
    refused!(
        shifted,
        expect![[r#"
        at: let shifted = attempt(|| out.assign((x, y), out.at((x - 1, y))));
        Definition: this update of `out` reads `out(x - 1, y)`, at another `x` than it writes
        help: to scan along that dimension, use a reduction variable
    "#]]
    );
}

#[test]
fn an_unbounded_access() {
    let x = Var::new("x");
    let (table, indices) =
        (ImageParam::new("table", Type::F32, 1), ImageParam::new("indices", Type::I32, 1));
    let lookup = func("lookup", x, table.at(indices.at(x)));
    refused!(
        compiled(&func("out", x, lookup.at(x) * 2)),
        expect![[r#"
        at: let lookup = func("lookup", x, table.at(indices.at(x)));
        Unbounded: `lookup` accesses `table` at a coordinate with no bounds, in dimension 0
        help: put that coordinate in a `clamp`, or cast it to a narrower type
    "#]]
    );
    let counts = Func::new("counts");
    counts.add_assign(indices.at(RDom::new("r", [(0, 9)]).x()), 1);
    refused!(
        compiled(&counts),
        expect![[r#"
        at: counts.add_assign(indices.at(RDom::new("r", [(0, 9)]).x()), 1);
        Unbounded: `counts.update(0)` accesses `counts` at a coordinate with no bounds, in dimension 0
        help: put that coordinate in a `clamp`, or cast it to a narrower type
    "#]]
    );
}

#[test]
fn an_illegal_place_is_answered_with_the_legal_ones() {
    let (row, out, [x, y, xo, _]) = stencil();
    row.compute_at(&out, xo);
    refused!(
        compiled(&out),
        expect![[r#"
        at: row.compute_at(&out, xo);
        Schedule: cannot compute `row` at `out.xo`: there is no such loop
        help: the legal places, from the innermost out, are: `out.x`, `out.y`, the root
    "#]]
    );
    row.compute_at(&out, y).store_at(&out, x);
    refused!(
        compiled(&out),
        expect![[r#"
        at: row.compute_at(&out, y).store_at(&out, x);
        Schedule: cannot store `row` at `out.x`: that is not around `out.y`, where it is used
        help: the legal places, from the innermost out, are: `out.y`, the root
    "#]]
    );

    let (row, out, _) = stencil();
    let last = func("last", (x, y), out.at((x, y)) + row.at((x, y)));
    out.compute_at(&last, y);
    row.compute_at(&out, y);
    refused!(
        compiled(&last),
        expect![[r#"
        at: row.compute_at(&out, y);
        Schedule: cannot compute `row` at `out.y`: `last` reads it outside that loop
        help: the legal places, from the innermost out, are: `last.y`, the root
    "#]]
    );
    out.compute_root();
    row.compute_root().compute_with(&out, y);
    refused!(
        compiled(&last),
        expect![[r#"
        at: row.compute_root().compute_with(&out, y);
        Schedule: cannot compute `row` with `out`: one must be finished before the other starts
        help: use `compute_at` for a function that the other reads
    "#]]
    );
}

#[test]
fn a_loop_with_a_dependence() {
    let (x, r) = (Var::new("x"), RDom::new("r", [(1, 9), (0, 9)]));
    let scan = func("scan", x, 1.0);
    let stage = scan.assign(r.x(), scan.at(r.x() - 1) * 2 + r.y());
    let parallel = attempt(|| stage.parallel(r.x()));
    refused!(
        parallel,
        expect![[r#"
        at: let parallel = attempt(|| stage.parallel(r.x()));
        Schedule: the loop over `r.x` in `scan.update(0)` cannot run in parallel, because one iteration may depend on another
        help: choose a loop over a pure variable instead
    "#]]
    );
    let reordered = attempt(|| stage.reorder((r.y(), r.x())));
    refused!(
        reordered,
        expect![[r#"
        at: let reordered = attempt(|| stage.reorder((r.y(), r.x())));
        Schedule: moving `r.y` inside `r.x` could change the result of `scan.update(0)`
        help: keep the loops of the reduction in their order; the others may go anywhere
    "#]]
    );
    let factored = attempt(|| stage.rfactor(r.y(), Var::new("v")));
    refused!(
        factored,
        expect![[r#"
        at: let factored = attempt(|| stage.rfactor(r.y(), Var::new("v")));
        Schedule: `scan.update(0)` cannot be split into partial results, because it is not known to be associative
        help: write it as `f(p) = f(p) + value`, or with `*`, `min`, `max`, `&`, `|` or `^`, reading `f` nowhere else and never stopping early
    "#]]
    );
    let atomic = attempt(|| stage.atomic());
    refused!(
        atomic,
        expect![[r#"
        at: let atomic = attempt(|| stage.atomic());
        Schedule: `scan.update(0)` cannot be atomic, because its result depends on the order of its iterations
        help: write it as `f(p) = f(p) + value`, or with `*`, `min`, `max`, `&`, `|` or `^`
    "#]]
    );

    let stage = scan.add_assign(0, f32(r.x() * r.y()));
    let vectorized = attempt(|| stage.vectorize_by(r.x(), 4));
    refused!(
        vectorized,
        expect![[r#"
        at: let vectorized = attempt(|| stage.vectorize_by(r.x(), 4));
        Schedule: the loop over `r.x.inner` in `scan.update(1)` cannot be vectorized, because one iteration may depend on another
        help: use `rfactor`, or call `atomic` first
    "#]]
    );
    let rounded = attempt(|| stage.reorder((r.y(), r.x())));
    refused!(
        rounded,
        expect![[r#"
        at: let rounded = attempt(|| stage.reorder((r.y(), r.x())));
        Schedule: moving `r.y` inside `r.x` could change the result of `scan.update(1)`
        help: floats round differently in another order; accept that with `rfactor` or `atomic`, or list the domain's dimensions in the order wanted
    "#]]
    );
}

#[test]
fn a_varying_extent_gives_one_message_however_many_copies_hold_it() {
    let (row, out, [x, y, ..]) = stencil();
    let yi = Var::new("yi");
    out.split(y, y, yi, 8).unroll(yi);
    row.compute_at(&out, yi).unroll(x);
    refused!(
        compiled(&out),
        expect![[r#"
        at: row.compute_at(&out, yi).unroll(x);
        Schedule: cannot unroll `row.x`: its extent is not a constant
        help: split it by a small constant and unroll the inner loop, or `bound` the dimension
    "#]]
    );
    row.vectorize(x);
    refused!(
        compiled(&out),
        expect![[r#"
        at: row.vectorize(x);
        Schedule: cannot vectorize `row.x`: its extent is not a constant
        help: split it by a small constant and vectorize the inner loop, or `bound` the dimension
    "#]]
    );
}

#[test]
fn too_small_a_fold() {
    let (row, out, [_, y, ..]) = stencil();
    row.store_root().compute_at(&out, y).fold_storage(y, 2);
    refused!(
        compiled(&out),
        expect![[r#"
        at: row.store_root().compute_at(&out, y).fold_storage(y, 2);
        Schedule: cannot fold `row` by 2 along `y`: 3 coordinates are in use at once
        help: fold by 3 or more
    "#]]
    );

    let (x, reach) = (Var::new("x"), Param::with_value("reach", 5));
    let ring = func("ring", x, x * x);
    let out = func("out", x, sum(ring.at(x + RDom::new("r", [(0, &reach)]).x())));
    ring.store_root().compute_at(&out, x).fold_storage(x, 4);
    refused!(
        out.realize::<i32>([9]),
        expect![[r#"
        at: ring.store_root().compute_at(&out, x).fold_storage(x, 4);
        Schedule: `ring` needs 5 values of `x` at once, but is folded to 4
        help: pass at least 5 to `fold_storage`
    "#]]
    );
}

#[test]
fn memoizing_what_depends_on_an_image() {
    let x = Var::new("x");
    let copy = func("copy", x, image("input", [1], |_| 0).at(x));
    copy.compute_root().memoize();
    refused!(
        used(copy.at(x)),
        expect![[r#"
        at: copy.compute_root().memoize();
        Schedule: `copy` cannot be memoized, because it depends on the contents of `input`
        help: wrap that read in `memoize_tag`, with a parameter that changes whenever the contents do
    "#]]
    );
}

#[test]
fn mistakes_in_a_call_point_at_the_call() -> Result<()> {
    let (x, gain) = (Var::new("x"), Param::new("gain", Type::I32));
    let input = image("input", [4], |[x]| x);
    let out = func("out", x, (input.at(x - 1) + input.at(x + 1)) * &gain);
    let unset = out.realize::<i32>([4]);
    refused!(
        unset,
        expect![[r#"
        at: let unset = out.realize::<i32>([4]);
        Argument: the parameter `gain` has no value
        help: pass one with `Call::param`, or `set` it first
    "#]]
    );
    gain.set(1)?;
    let small = out.unroll_by(x, 4).realize::<i32>([4]);
    refused!(
        small,
        expect![[r#"
        at: let small = out.unroll_by(x, 4).realize::<i32>([4]);
        Bounds: `input` is needed over [-1..5], but its buffer covers [0..4]
        help: pass a larger input, ask for less output, or add a boundary condition
    "#]]
    );
    let (kernel, bytes) = (compiled(&out)?, Buffer::<u8>::new([4])?);
    let wrong = kernel.call().input(&input, &bytes).realize::<i32>([4]);
    refused!(
        wrong,
        expect![[r#"
        at: let wrong = kernel.call().input(&input, &bytes).realize::<i32>([4]);
        Type: `input` holds i32, but the buffer given holds u8
        help: pass a buffer of i32, or make `input` u8
    "#]]
    );

    let kernel = compiled(&func("pair", x, (x, x)))?;
    let mut shared = Buffer::<i32>::new([4])?;
    let (first, dims) = (shared.as_mut_ptr(), shared.dims());
    // SAFETY: the call refuses the views before anything uses them.
    let alias = || unsafe { AnyViewMut::from_raw_parts(first, Type::I32, dims) };
    let overlap = kernel.call().output(alias()?).output(alias()?).run();
    refused!(
        overlap,
        expect![[r#"
        at: let overlap = kernel.call().output(alias()?).output(alias()?).run();
        Argument: the output `pair.1` overlaps `pair.0` in memory
        help: give it a buffer of its own; to update one in place, start from `undef`
    "#]]
    );
    Ok(())
}

#[test]
fn another_language_gives_its_own_lines() {
    let error = Location::new("blur.py", 12).scope(|| u8(0) + 256).error().cloned().unwrap();
    assert!(error.to_string().starts_with("blur.py:12: the literal 256 does not fit u8"));
}
