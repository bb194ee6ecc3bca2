//! The loops that each directive makes. Every case is also run against the evaluator.

use crate::support::{Checked, check, image, values};
use expect_test::expect;
use oxyhalide::boundary::repeat_edge;
use oxyhalide::*;

fn photo() -> ImageParam {
    image("src", [42, 42], |[x, y]| (x * 251 + y * y * 31) as u16)
}

fn names() -> [Var; 6] {
    vars(["x", "y", "xo", "yo", "xi", "yi"])
}

/// A sum of three along rows, then along columns.
fn blur_of(src: impl Into<Source>) -> (Func, Func) {
    let ([x, y, ..], src) = (names(), src.into());
    let row = func("row", (x, y), src.at((x, y)) + src.at((x + 1, y)) + src.at((x + 2, y)));
    let out = func("out", (x, y), row.at((x, y)) + row.at((x, y + 1)) + row.at((x, y + 2)));
    (row, out)
}

fn blur() -> (Func, Func) {
    blur_of(&photo())
}

#[test]
fn by_default_everything_is_inlined() {
    check(
        &blur().1,
        expect![[r#"
        for out.y:
          for out.x:
            out = ...
    "#]],
    );
}

#[test]
fn compute_root_finishes_a_producer_first() {
    let ([x, y, ..], (row, out)) = (names(), blur());
    row.compute_root().reorder((y, x)).reorder_storage((y, x));
    check(
        &out,
        expect![[r#"
        allocate row[?, ?]
        for row.x:
          for row.y:
            row = ...
        for out.y:
          for out.x:
            out = ...
    "#]],
    );
}

#[test]
fn a_producer_computed_per_tile_has_a_constant_size() {
    let ([x, y, xo, yo, xi, yi], (row, out), tile) = (names(), blur(), Var::new("tile"));
    out.tile((x, y), (xo, yo), (xi, yi), (8, 4)).fuse(xo, yo, tile).parallel(tile);
    out.vectorize(xi).unroll(yi);
    row.compute_at(&out, tile).vectorize(x).store_in(MemoryType::Register);
    check(
        &out,
        expect![[r#"
        parallel out.tile:
          allocate row[8, 6]
          for row.y in 0..6:
            vectorized row.x in 0..8:
              row = ...
          unrolled out.yi in 0..4:
            vectorized out.xi in 0..8:
              out = ...
    "#]],
    );
}

#[test]
fn storage_outside_a_loop_slides_and_folds() {
    let ([x, y, _, yo, _, yi], (row, out)) = (names(), blur());
    out.split(y, yo, yi, 8).parallel(yo).vectorize_by(x, 8);
    row.store_at(&out, yo).compute_at(&out, yi).vectorize_by(x, 8);
    check(
        &out,
        expect![[r#"
        parallel out.yo:
          allocate row[?, 3]
          for out.yi in 0..8:
            for row.y:
              for row.x:
                vectorized row.x.inner in 0..8:
                  row = ...
            for out.x:
              vectorized out.x.inner in 0..8:
                out = ...
    "#]],
    );
}

#[test]
fn a_sliding_window_computes_each_point_once() -> Result<()> {
    for level in names().into_iter().take(2) {
        let [x, y, ..] = names();
        let counted = func("counted", (x, y), print("{}", x * y));
        let (_, out) = blur_of(&counted);
        counted.store_root().compute_at(&out, level);
        let (pipeline, (sender, lines)) = (Pipeline::new(&out), std::sync::mpsc::channel());
        pipeline.on_print(move |_| sender.send(()).unwrap()).realize::<i32>([10, 20])?;
        assert_eq!(lines.try_iter().count(), 12 * 22, "at {level}");
    }
    Ok(())
}

#[test]
fn a_sliding_blur_needs_scratch_for_a_few_rows_only() -> Result<()> {
    let [x, y, ..] = names();
    let (row, out) = blur_of(&repeat_edge(&photo()));
    row.store_root().compute_at(out.vectorize_by(x, 16), y).vectorize_by(x, 16);
    let (kernel, row_bytes) = (out.compile(&Target::host())?, 2 * 20_000);
    for height in [10, 500] {
        let mut result = Buffer::<u16>::new([20_000, height])?;
        let scratch = kernel.call().output(&mut result).run_measured()?.peak_scratch_bytes;
        assert!((3 * row_bytes..5 * row_bytes).contains(&scratch), "{scratch}");
    }
    Ok(())
}

#[test]
fn storage_directives_set_the_allocation() {
    let ([x, y, xo, _, xi, _], (row, out)) = (names(), blur());
    out.split(x, xo, xi, 5).reorder((xi, y, xo));
    row.store_at(&out, xo).compute_at(&out, y).fold_storage(y, 4).align_storage(x, 8);
    check(
        &out,
        expect![[r#"
        for out.xo:
          allocate row[8, 4]
          for out.y:
            for row.y:
              for row.x in 0..5:
                row = ...
            for out.xi in 0..5:
              out = ...
    "#]],
    );
    row.hoist_storage_root().bound_storage(x, 9).store_in(MemoryType::Heap);
    check(
        &out,
        expect![[r#"
        allocate row[16, 4]
        for out.xo:
          for out.y:
            for row.y:
              for row.x in 0..5:
                row = ...
            for out.xi in 0..5:
              out = ...
    "#]],
    );
}

#[test]
fn bounds_make_extents_constant() {
    let ([x, y, ..], (row, out)) = (names(), blur());
    row.compute_at(&out, y).bound(x, 0, 40).bound_extent(y, 3).vectorize(x).unroll(y);
    check(
        &out,
        expect![[r#"
        for out.y:
          allocate row[?, 3]
          unrolled row.y in 0..3:
            vectorized row.x in 0..40:
              row = ...
          for out.x:
            out = ...
    "#]],
    );
    let (row, out) = blur();
    row.compute_at(&out, x).align_bounds(x, 4, 1).align_extent(y, 2);
    check(
        &out,
        expect![[r#"
        for out.y:
          for out.x:
            allocate row[4, 4]
            for row.y in 0..4:
              for row.x in 0..4:
                row = ...
            out = ...
    "#]],
    );
}

#[test]
fn every_tail_strategy_works_at_every_size() {
    use TailStrategy::*;
    let blends = [ShiftInwardsAndBlend, RoundUpAndBlend];
    let predicates = [Predicate, PredicateLoads, PredicateStores];
    for tail in [&[Auto, RoundUp, GuardWithIf, ShiftInwards][..], &blends, &predicates].concat() {
        let ([x, y, ..], (row, out)) = (names(), blur());
        row.compute_root().vectorize_with(x, 4, tail).parallel_with(y, 3, tail);
        out.vectorize_with(x, 8, tail);
        out.mul_assign((x, y), 3).vectorize_with(x, 8, tail).unroll_with(y, 2, tail);
        let checked = Checked::new(&out);
        [[1, 1], [7, 2], [8, 3], [9, 0], [40, 39]].iter().for_each(|size| _ = checked.run(size));
    }
}

#[test]
fn vectors_nest_and_loops_can_be_renamed() {
    let ([x, y, xo, yo, xi, yi], (_, out)) = (names(), blur());
    out.tile((x, y), (xo, yo), (xi, yi), (4, 2))
        .vectorize(xi)
        .vectorize(yi)
        .rename(yo, Var::new("strip"));
    check(
        &out,
        expect![[r#"
        for out.strip:
          for out.xo:
            vectorized out.yi in 0..2:
              vectorized out.xi in 0..4:
                out = ...
    "#]],
    );
}

#[test]
fn wrappers_and_clones_have_schedules_of_their_own() {
    let ([x, y, ..], src) = (names(), photo());
    let (row, first) = blur_of(&src);
    let out = func("both", (x, y), first.at((x, y)) - row.at((y, x)));
    src.in_all().compute_root();
    row.compute_root().in_(&first).compute_at(&out, y);
    row.clone_in(&out).compute_at(&out, x);
    check(
        &out,
        expect![[r#"
        allocate src_in_all[?, ?]
        for src_in_all._1:
          for src_in_all._0:
            src_in_all = ...
        allocate row[?, ?]
        for row.y:
          for row.x:
            row = ...
        for both.y:
          allocate row_in_out[?, 3]
          for row_in_out.y in 0..3:
            for row_in_out.x:
              row_in_out = ...
          for both.x:
            allocate row_clone_in_both[1, 1]
            for row_clone_in_both.y in 0..1:
              for row_clone_in_both.x in 0..1:
                row_clone_in_both = ...
            both = ...
    "#]],
    );
}

#[test]
fn compute_with_shares_loops_over_different_bounds() {
    let ([x, y, ..], src) = (names(), photo());
    let (even, odd) =
        (func("even", (x, y), src.at((x, y)) & 6), func("odd", (x, y), src.at((x, y)) | 1));
    let out = func("out", (x, y), even.at((x, y)) * odd.at((x + 1, y + 2)) + odd.at((x, y)));
    even.compute_root();
    odd.compute_root().vectorize_by(x, 4).compute_with(&even, y);
    check(
        &out,
        expect![[r#"
        allocate even[?, ?]
        allocate odd[?, ?]
        for even.y:
          for even.x:
            even = ...
          for odd.x:
            vectorized odd.x.inner in 0..4:
              odd = ...
        for out.y:
          for out.x:
            out = ...
    "#]],
    );
}

#[test]
fn partitioning_takes_the_boundary_out_of_the_interior() -> Result<()> {
    let (x, src) = (Var::new("x"), image("src", [100], |[x]| x));
    let out = func("out", x, repeat_edge(&src).at(x - 1));
    // For each copy of the loop's body, whether it clamps.
    let clamps = || {
        let text = out.statements(&Target::host())?;
        let stores = text.lines().filter(|line| line.contains("= src["));
        Ok::<_, Error>(stores.map(|line| line.contains("min(")).collect::<Vec<_>>())
    };
    let expected: Vec<i32> = (-1..119).map(|x| x.clamp(0, 99)).collect();
    assert!(clamps()?.contains(&true) && clamps()?.contains(&false));
    assert_eq!(values::<i32>(&out, &[120]), expected);
    out.partition(x, Partition::Never);
    assert_eq!((clamps()?, values::<i32>(&out, &[120])), (vec![true], expected));
    Ok(())
}

#[test]
fn specializations_are_tried_in_order() -> Result<()> {
    let ([x, y, ..], (row, out), mode) = (names(), blur(), Param::with_value("mode", 0));
    let is_wide = Param::with_value("is_wide", false);
    row.compute_at(&out, y);
    out.specialize(&is_wide).vectorize_by(x, 16);
    out.specialize(eq(&mode, 0)).parallel(y);
    out.specialize_fail("only mode 0 takes narrow images");
    check(
        &out,
        expect![[r#"
            if is_wide:
              for out.y:
                allocate row[?, 3]
                for row.y in 0..3:
                  for row.x:
                    row = ...
                for out.x:
                  vectorized out.x.inner in 0..16:
                    out = ...
            else:
              if (mode == 0):
                parallel out.y:
                  allocate row[?, 3]
                  for row.y in 0..3:
                    for row.x:
                      row = ...
                  for out.x:
                    out = ...
              else:
                fail
        "#]],
    );
    mode.set(1)?;
    let error = out.realize::<u16>([3, 2]).unwrap_err();
    assert_eq!(error.message(), "requirement failed: only mode 0 takes narrow images");
    is_wide.set(true)?;
    Checked::new(&out).run(&[20, 2]);
    Ok(())
}

#[test]
fn a_specialization_may_test_the_shape_and_layout_of_a_buffer() -> Result<()> {
    let ([x, y, ..], src) = (names(), photo());
    let (row, out) = blur_of(&src);
    let is_dense = eq(src.dim(0).set_any_stride().stride(), 1);
    row.compute_root().specialize(is_dense).vectorize_by(x, 8);
    out.specialize(ge(out.output_buffer().width(), 16)).vectorize_by(x, 16).parallel(y);
    let checked = Checked::new(&out);
    let dense = [[3, 2], [20, 2]].map(|size| checked.values::<u16>(&size));
    let columns = Buffer::from_fn([42, 42], |[y, x]| (x * 251 + y * y * 31) as u16)?;
    src.set(columns.transpose(0, 1)?)?;
    assert_eq!([[3, 2], [20, 2]].map(|size| checked.values::<u16>(&size)), dense);
    Ok(())
}

#[test]
fn prefetch_adds_hints_and_may_look_past_the_end() -> Result<()> {
    let ([x, y, ..], src) = (names(), photo());
    let (row, out) = blur_of(&src);
    let hints = || {
        Ok::<_, Error>(out.llvm_ir(&Target::host())?.matches("call void @llvm.prefetch").count())
    };
    // Scalar loops get no hints unasked.
    row.compute_root().partition(x, Partition::Never);
    out.partition(x, Partition::Never);
    assert_eq!(hints()?, 0);
    row.prefetch(&src, y, y, 1000);
    out.vectorize_by(x, 8).prefetch(&row, x, y, 2);
    assert!(hints()? >= 2);
    Checked::new(&out).run(&[40, 40]);
    Ok(())
}

fn histogram() -> (Func, RDom) {
    let (src, counts) = (photo(), Func::new("counts"));
    let r = RDom::new("r", src.region());
    r.only_if(ne(r.x(), r.y()));
    counts.add_assign(src.at(r.vars()) % 32, 1);
    (counts, r)
}

#[test]
fn rfactor_makes_partial_results_that_are_independent() {
    let ([x, y, _, yo, _, yi], (counts, r)) = (names(), histogram());
    let expected = values::<i32>(&counts, &[32]);
    let partial = counts.update(0).split(r.y(), yo, yi, 8).rfactor(yo, y);
    partial.compute_root().update(0).parallel(y);
    counts.update(0).vectorize_by(counts.vars()[0], 8);
    let out = func("out", x, counts.compute_root().at(x));
    check(
        &out,
        expect![[r#"
        allocate counts_partial[?, ?]
        for counts_partial.y:
          for counts_partial.v:
            counts_partial = ...
        parallel counts_partial.update(0).y:
          for counts_partial.update(0).yi in 0..8:
            for counts_partial.update(0).r.x:
              counts_partial.update(0) = ...
        allocate counts[?]
        for counts.v:
          counts = ...
        for counts.update(0).v:
          vectorized counts.update(0).v.inner in 0..8:
            for counts.update(0).yo:
              counts.update(0) = ...
        for out.x:
          out = ...
    "#]],
    );
    assert_eq!(values::<i32>(&out, &[32]), expected);
}

#[test]
fn rfactor_keeps_the_first_of_equal_extremes() {
    let ([_, y, ..], src, best) = (names(), photo(), Func::new("best"));
    let r = RDom::new("r", src.region());
    Reduction::ArgMax.over(None, src.at(r.vars()) % 50, &best);
    let results =
        || Checked::new(&best).run(&[]).iter().map(|each| each.get_raw([])).collect::<Vec<_>>();
    let expected = results();
    best.update(0).rfactor(r.y(), y).compute_root().update(0).vectorize_by(y, 8);
    assert_eq!(results(), expected);
}

#[test]
fn atomic_updates_lose_nothing_among_threads_and_lanes() {
    let (counts, r) = histogram();
    counts.update(0).atomic().parallel(r.y()).vectorize_by(r.x(), 8);
    assert_eq!(values::<i32>(&counts, &[32]).iter().sum::<i32>(), 42 * 41);

    let r = RDom::new("r", [(0, 1000), (0, 64)]);
    let (total, pair) = (Func::new("total"), func("pair", (), (0u64, 0u8)));
    total.add_assign((), f32(r.x() % 3)).atomic().parallel(r.y());
    assert_eq!(values::<f32>(&total, &[]), [999.0 * 64.0]);
    let [count, most] = pair.unpack(());
    pair.assign((), (count + u64(r.x()), max(most, u8(r.y()))))
        .atomic()
        .parallel(r.y())
        .vectorize_by(r.x(), 8);
    assert_eq!(values::<u64>(&pair, &[]), [499_500 * 64]);
}

#[test]
fn an_atomic_vector_reduction_uses_dot_product_instructions() -> Result<()> {
    let [x, _, ro, _, ri, _] = names();
    let (a, b) =
        (image("a", [64, 9], |[x, y]| (x * y - 99) as i16), image("b", [64], |[x]| -x as i16));
    let (r, dot) = (RDom::new("r", [(0, 64)]), Func::new("dot"));
    let stage = dot.add_assign(x, i32(a.at((r.x(), x))) * i32(b.at(r.x())));
    stage.atomic().split(r.x(), ro, ri, 16).vectorize(ri);
    let expected = (0..9).map(|y| (0..64).map(|x| (x * y - 99) * -x).sum());
    assert_eq!(values::<i32>(&dot, &[9]), expected.collect::<Vec<i32>>());
    assert!(dot.assembly(&"x86-64-linux-avx2".parse()?)?.contains("vpmaddwd"));
    Ok(())
}

#[test]
fn unsafe_directives_take_the_users_word() {
    let (x, r) = (Var::new("x"), RDom::new("r", [(0, 16)]));
    let order = image("order", [16], |[x]| x * 5 % 16);
    let inverse = func("inverse", x, -1);
    // SAFETY: `order` is a permutation of 0..16, so no two iterations write one point.
    unsafe {
        let place = unsafe_promise_clamped(order.at(r.x()), 0, 15);
        inverse.assign(place, r.x()).allow_race_conditions().vectorize_by(r.x(), 4).parallel(r.x());
    }
    assert_eq!(values::<i32>(&inverse, &[16]), (0..16).map(|x| x * 13 % 16).collect::<Vec<_>>());
}
