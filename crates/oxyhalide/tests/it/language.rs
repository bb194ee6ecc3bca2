//! Definitions, reductions, boundaries and buffers, against values that are worked out apart.

use crate::support::{Checked, image, list, values};
use oxyhalide::boundary::*;
use oxyhalide::*;

const DIGITS: [i32; 10] = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3];

fn digits() -> (ImageParam, RDom) {
    let input = list("digits", &DIGITS);
    let r = RDom::new("r", input.region());
    (input, r)
}

fn typed<T: Element>(buffer: &AnyBuffer) -> Vec<T> {
    buffer.view().typed().unwrap().to_vec()
}

#[test]
fn the_five_boundary_conditions() {
    let x = Var::new("x");
    let input = list("input", &[1, 2, 3]);
    for (padded, expected) in [
        (repeat_edge(&input), [1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3]),
        (repeat_image(&input), [3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1]),
        (mirror_image(&input), [3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1]),
        (mirror_interior(&input), [1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3]),
        (constant_exterior(&input, 9), [9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9]),
        (mirror_interior_within(&input, [(1, 1)]), [2; 11]),
    ] {
        let out = func("out", x, padded.at(x - 4));
        assert_eq!(values::<i32>(&out, &[11]), expected);
        assert_eq!(values::<i32>(out.vectorize_by(x, 2), &[11]), expected);
    }
}

#[test]
fn inline_reductions() {
    let (input, r) = digits();
    let digit = input.at(r.x());
    let all = [sum(&digit), product(&digit), minimum(&digit), maximum(&digit)];
    let all = [&all[..], &[i32(saturating_sum(u8(&digit * 9))), i32(sum(u8(&digit * 9)))]].concat();
    let all = [&all[..], &argmin::<2>(&digit), &argmax::<2>(&digit % 6)].concat();
    let results = Checked::new(&func("all", (), all)).run(&[]);
    let results: Vec<i32> = results.iter().flat_map(typed::<i32>).collect();
    assert_eq!(results, [39, 97200, 1, 9, 255, 39 * 9 % 256, 1, 1, 4, 5]);
}

#[test]
fn a_reduction_within_a_reduction() {
    let x = Var::new("x");
    let (inner, outer) = (RDom::new("inner", [(0, 3)]), RDom::new("outer", [(1, 2)]));
    let largest = Reduction::Maximum.over(Some(&inner), inner.x() * outer.x() + x, &Func::new("m"));
    assert_eq!(values::<i32>(&func("f", x, sum(&largest[0])), &[2]), [6, 8]);
}

#[test]
fn scatters_and_scans() {
    let (x, (input, r)) = (Var::new("x"), digits());
    let histogram = Func::new("histogram");
    histogram.add_assign(clamp(input.at(r.x()), 0, 9), 1);
    histogram.compute_root();
    let running = func("running", x, 0);
    running.assign(r.x(), running.at(r.x() - 1) + histogram.at(r.x()));
    assert_eq!(values::<i32>(&running, &[10]), [0, 2, 3, 5, 6, 8, 9, 9, 9, 10]);
    assert_eq!(values::<i32>(&running, &[3]), [0, 2, 3]);
}

#[test]
fn the_elements_of_a_tuple_are_updated_together() {
    let x = Var::new("x");
    let pair = func("pair", x, (u64(x), 1u64, false));
    let [a, b, odd] = pair.unpack(x);
    pair.assign_over(&RDom::new("r", [(0, 9)]), x, (&b, a + &b, !odd)).vectorize_by(x, 4);
    let results = Checked::new(&pair).run(&[3]);
    assert_eq!(
        (typed(&results[0]), typed(&results[1])),
        (vec![34u64, 55, 76], vec![55u64, 89, 123])
    );
    assert_eq!(typed::<bool>(&results[2]), [true; 3]);
}

#[test]
fn outputs_may_read_each_other_and_differ_in_shape() -> Result<()> {
    let [x, y] = vars(["x", "y"]);
    let squares = func("squares", x, x * x);
    let table = func("table", (x, y), f32(squares.at(x + 3) - y));
    for target in [Target::host(), Target::evaluator()] {
        let (mut first, mut second) = (Buffer::<i32>::new([2])?, Buffer::<f32>::new([2, 2])?);
        let kernel = Pipeline::new([&squares, &table]).compile(&target)?;
        kernel.call().output(&mut first).output(&mut second).run()?;
        assert_eq!((first.to_vec(), second.to_vec()), (vec![0, 1], vec![9.0, 16.0, 8.0, 15.0]));
    }
    Ok(())
}

#[test]
fn a_predicate_skips_points_and_what_they_would_read() {
    let (x, (input, _)) = (Var::new("x"), digits());
    let r = RDom::new("r", [(-5, 30)]);
    r.only_if(ge(r.x(), 0) & lt(r.x(), 10)).only_if(le(r.x(), x));
    let prefix = Func::new("prefix");
    let stage = prefix.add_assign(x, input.at(r.x()));
    let expected = [3, 4, 8, 9, 14, 23, 25, 31, 36, 39, 39];
    assert_eq!(values::<i32>(&prefix, &[11]), expected);
    stage.vectorize_by(x, 4);
    assert_eq!(values::<i32>(&prefix, &[11]), expected);
}

#[test]
fn an_early_exit_does_not_visit_the_rest_of_the_domain() {
    let x = Var::new("x");
    for lanes in [1, 4] {
        // Hours of work for each point, unless the loop really ends.
        let r = RDom::new("r", [(0, i32::MAX), (0, 10_000)]);
        let collatz = func("collatz", x, (x + 1, 0));
        let [n, steps] = collatz.unpack(x);
        r.stop_when(eq(&n, 1));
        let next = select(eq(&n % 2, 0), &n / 2, 3 * n + 1);
        collatz.assign_over(&r, x, (next, steps + 1)).vectorize_by(x, lanes);
        let steps = Checked::new(&collatz).run(&[9]).remove(1);
        assert_eq!(typed::<i32>(&steps), [0, 1, 7, 2, 5, 8, 16, 3, 19]);
    }
}

#[test]
fn compaction_keeps_the_order_and_the_true_count() -> Result<()> {
    let (input, r) = digits();
    let capacity = Param::new("capacity", Type::I32);
    let odd = Compaction::new("odd", &r, eq(input.at(r.x()) % 2, 1), r.x(), &capacity);
    odd.kept().update(0).vectorize_by(r.x(), 4).parallel(r.x());
    let (items, count) = (Checked::new(odd.items()), Checked::new(odd.count()));
    for (room, expected) in
        [(8, [0, 1, 3, 4, 5, 8, 9, 0]), (3, [0, 1, 3, 0, 0, 0, 0, 0]), (0, [0; 8])]
    {
        capacity.set(room)?;
        assert_eq!(
            (items.values::<i32>(&[8]), count.values::<i32>(&[])),
            (expected.into(), vec![7])
        );
    }
    Ok(())
}

#[test]
fn undef_updates_an_output_in_place() -> Result<()> {
    let x = Var::new("x");
    let f = func("f", x, undef(Type::I32));
    f.assign(x, select(gt(f.at(x), 3), f.at(x) * 10, undef(Type::I32))).vectorize_by(x, 4);
    f.assign(1, f.at(0) + f.at(2));
    for target in [Target::host(), Target::evaluator()] {
        let mut data = DIGITS;
        f.compile(&target)?.call().output(ViewMut::from_slice(&mut data[..9], [9])?).run()?;
        assert_eq!(data, [3, 43, 40, 1, 50, 90, 2, 60, 50, 3]);
    }
    assert_eq!(values::<i32>(&func("reader", x, f.at(x) + 1), &[3]), [1; 3]);
    Ok(())
}

#[test]
fn handles_pass_through_to_extern_calls() -> Result<()> {
    let (x, context) = (Var::new("x"), Param::new("context", Type::Handle));
    let address = ExternFn::untyped("address", &[Type::Handle], Type::U64, |args| Ok(args[0]));
    let handles = func("handles", x, select(eq(x, 1), &context, cast(Type::Handle, 0)));
    handles.compute_root();
    context.set(Expr::from_bits(Type::Handle, 0xdead_0000_beef))?;
    assert_eq!(
        values::<u64>(&func("f", x, address.call(handles.at(x))), &[2]),
        [0, 0xdead_0000_beef]
    );
    Ok(())
}

#[test]
fn random_numbers_depend_on_the_point_and_the_seed_alone() -> Result<()> {
    let ([x, y], seed) = (vars(["x", "y"]), Param::with_value("seed", 1));
    let noise = func("noise", (x, y), random_float(&seed));
    let out = func("out", (x, y), noise.at((x, y)));
    let first = values::<f32>(&out, &[100, 100]);
    let mut tenths = [0; 10];
    first.iter().for_each(|value| tenths[(value * 10.0) as usize] += 1);
    assert!(tenths.iter().all(|count| (880..1120).contains(count)), "{tenths:?}");
    noise.compute_root().vectorize_by(y, 8).parallel(x);
    assert_eq!(values::<f32>(&out, &[100, 100]), first);
    seed.set(2)?;
    assert_ne!(values::<f32>(&out, &[100, 100]), first);
    let two_calls = func("two_calls", x, eq(random_int(()), random_int(())));
    assert_eq!(values::<bool>(&two_calls, &[50]), [false; 50]);
    Ok(())
}

#[test]
fn buffers_may_be_cropped_flipped_transposed_and_moved() -> Result<()> {
    let [x, y] = vars(["x", "y"]);
    let input = ImageParam::new("input", Type::I32, 2);
    let out = func("out", (x, y), input.at((x, y)) + input.at((x + 1, y)) * 1000);
    out.vectorize_with(x, 4, TailStrategy::GuardWithIf);
    let data = Buffer::from_fn([9, 9], |[x, y]| x + 10 * y)?;
    let view = data.view().transpose(0, 1)?.flip(0)?.with_mins([-4, 100])?.crop(0, -3, 7)?;
    for copies in [2, 0] {
        let mut whole = Buffer::from_fn([8, 4], |_| -1)?.with_mins([-4, 102])?;
        let part = whole.view_mut().flip(0)?.crop(0, -3, 6)?.crop(1, 103, 2)?;
        let kernel = out.compile(&Target::host())?;
        let report = kernel.call().input(&input, &view).output(part).run_measured()?;
        assert_eq!(report.padded_copies, copies);
        let whole = whole.flip(0)?;
        whole.for_each_point(|point| {
            let is_inside = (-3..3).contains(&point[0]) && (103..105).contains(&point[1]);
            let expected = || view[point] + view[[point[0] + 1, point[1]]] * 1000;
            assert_eq!(whole[point], if is_inside { expected() } else { -1 });
        });
        input.dim(0).set_any_stride();
        out.output_buffer().dim(0).set_any_stride();
    }
    Ok(())
}

#[test]
fn interleaved_channels_need_no_copy_once_they_are_declared() -> Result<()> {
    let [x, y, c] = vars(["x", "y", "c"]);
    let input = ImageParam::new("input", Type::U8, 3);
    let swapped = func("swapped", (x, y, c), input.at((x, y, 2 - c)));
    swapped.reorder((c, x, y)).unroll(c).vectorize_by(x, 16);
    for dim in [input.dim(0), swapped.output_buffer().dim(0)] {
        dim.set_stride(3).dim(2).set_stride(1).set_bounds(0, 3);
    }
    let (rgb, mut bgr): (Vec<u8>, _) = ((0..3 * 21 * 2).collect(), vec![0u8; 3 * 21 * 2]);
    let pixels = View::from_slice(&rgb, [3, 21, 2])?.permute([1, 2, 0])?;
    let result = ViewMut::from_slice(&mut bgr, [3, 21, 2])?.permute([1, 2, 0])?;
    let kernel = swapped.compile(&Target::host())?;
    assert_eq!(
        kernel.call().input(&input, &pixels).output(result).run_measured()?.padded_copies,
        0
    );
    assert_eq!(bgr, rgb.chunks(3).flat_map(|p| [p[2], p[1], p[0]]).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn tables_are_read_at_coordinates_from_data() -> Result<()> {
    let x = Var::new("x");
    let bytes = image("bytes", [20], |[x]| (x * 13) as u8);
    let table = ImageParam::embed("table", Buffer::from_fn([256], |[x]| x * x)?);
    let halved = func("halved", x, f32(x) / 2);
    let out = func("out", x, f32(table.at(bytes.at(x))) + halved.at(i8(bytes.at(x))));
    halved.compute_root();
    let expected = (0..20).map(|x| (169 * x * x) as f32 + f32::from((x * 13) as i8) / 2.0);
    assert_eq!(values::<f32>(out.vectorize_by(x, 8), &[20]), expected.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_placeholder_stands_for_the_remaining_dimensions() {
    let (x, rest) = (Var::new("x"), Var::placeholder());
    let input = image("input", [3, 2, 2], |[x, y, z]| x + 10 * y + 100 * z);
    let step = func("step", (x, rest), input.at((x + 1, rest)) + input.at((x, rest)));
    assert_eq!(values::<i32>(&step, &[1, 2, 2]), [1, 21, 201, 221]);
}

#[test]
fn compaction_makes_a_list_for_each_value_of_a_pure_variable() {
    let (y, r) = (Var::new("y"), RDom::new("r", [(1, 3), (0, 4)]));
    let n = r.x() + 3 * r.y();
    r.stop_when(gt(&n, 10));
    let multiples = Compaction::new("multiples", &r, eq(&n % (y + 3), 0), (&n, f32(&n) / 2), 3);
    assert_eq!(values::<i32>(multiples.items(), &[3, 2]), [3, 6, 9, 4, 8, 0]);
    assert_eq!(values::<i32>(multiples.count(), &[4]), [3, 2, 2, 1]);
}

#[test]
fn one_element_of_a_tuple_is_updated_in_place_through_a_padded_copy() -> Result<()> {
    let x = Var::new("x");
    let pair = func("pair", x, (undef(Type::I32), undef(Type::I32)));
    let [a, b] = pair.unpack(x);
    pair.assign(x, (undef(Type::I32), a - b)).vectorize_with(x, 4, TailStrategy::RoundUp);
    let (mut first, mut second) = ([10, 20, 30], [1, -1, 2, -1, 3]);
    let strided = ViewMut::from_strided(&mut second, &[Dim::new(0, 3, 2)])?;
    let kernel = pair.compile(&Target::host())?;
    kernel.call().output(ViewMut::from_slice(&mut first, [3])?).output(strided).run()?;
    assert_eq!((first, second), ([10, 20, 30], [9, -1, 18, -1, 27]));
    Ok(())
}

#[test]
fn half_floats_may_be_parameters_and_accumulators() {
    let (x, r) = (Var::new("x"), RDom::new("r", [(0, 3000)]));
    // Adding 1 stops changing a sum once the next whole number cannot be held.
    for (ty, stall) in [(Type::F16, 2048.0), (Type::BF16, 256.0)] {
        let (step, total) = (Param::with_value("step", cast(ty, 1)), func("total", x, cast(ty, x)));
        total.assign_over(&r, x, total.at(x) + &step).vectorize_by(x, 8);
        let out = func("out", x, f32(total.compute_root().at(x)));
        assert_eq!(values::<f32>(&out, &[3]), [stall; 3]);
    }
}

#[test]
fn a_bounds_query_sees_through_tables_resampling_and_boundaries() -> Result<()> {
    let x = Var::new("x");
    let [bytes, table, edged] =
        ["bytes", "table", "edged"].map(|name| ImageParam::new(name, Type::U8, 1));
    let out = func("out", x, table.at(bytes.at(x / 2 - 1) / 4) + repeat_edge(&edged).at(3 * x));
    let (kernel, given) =
        (out.vectorize_by(x, 16).compile(&Target::host())?, Buffer::<u8>::new([10])?);
    let needed = kernel.call().input(&edged, &given).needed_regions(&[&[(1, 6)]])?;
    assert_eq!(needed, [(edged, vec![(3, 7)]), (bytes, vec![(-1, 4)]), (table, vec![(0, 64)])]);
    Ok(())
}
