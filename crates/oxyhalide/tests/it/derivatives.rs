//! Reverse-mode differentiation, against finite differences.

use crate::support::{Checked, list, refused, values};
use expect_test::expect;
use oxyhalide::boundary::{constant_exterior, mirror_image, repeat_edge};
use oxyhalide::*;

/// Values in 0.2..0.8, no two of them close.
fn samples<const N: usize>(name: &str, extents: [i32; N]) -> ImageParam {
    let mut index = name.len() as f64;
    crate::support::image(name, extents, |_| {
        index += 1.0;
        0.2 + 0.6 * (index * 0.618_033_988_749_895).fract()
    })
}

/// A loss that weighs each point of a region differently.
fn loss_over(output: &Func, extents: &[i32]) -> Func {
    let r = RDom::new("r", extents.iter().map(|&extent| (0, extent)).collect::<Vec<_>>());
    let phase: Expr = r.vars().iter().zip(2..).map(|(var, factor)| var * factor).sum();
    let floats = output.values_at(r.vars()).into_iter().filter(|value| value.ty().is_float());
    func("loss", (), sum(floats.sum::<Expr>() * f64(phase % 5 + 1)))
}

#[track_caller]
fn assert_close(found: f64, loss_at: impl Fn(f64) -> f64, what: std::fmt::Arguments) {
    const STEP: f64 = 1e-6;
    let expected = (loss_at(STEP) - loss_at(-STEP)) / (2.0 * STEP);
    assert!(
        (found - expected).abs() <= 1e-5 * (1.0 + expected.abs()),
        "{what}: {found} != {expected}"
    );
}

/// Compares the compiled derivative by each element of each input, and by each parameter.
#[track_caller]
fn check_loss(loss: &Func) {
    let derivative = gradients(loss).unwrap();
    let kernel = loss.compile(&Target::evaluator()).unwrap();
    let total = |mut call: Call| call.realize::<f64>([]).unwrap().to_vec()[0];
    for input in kernel.inputs().filter(|input| input.ty().is_float()) {
        let given = input.get().unwrap();
        let found = Checked::new(&derivative.of(input).unwrap()).run(&given.extents()).remove(0);
        let found = found.typed::<f64>().unwrap();
        assert!(found.to_vec().iter().any(|&value| value != 0.0));
        given.for_each_point(|point| {
            let loss_at = |step| {
                let mut moved = given.to_buffer().unwrap().typed::<f64>().unwrap();
                moved[point] += step;
                total(kernel.call().input(input, &moved))
            };
            assert_close(found[point], loss_at, format_args!("{input:?} at {point:?}"));
        });
    }
    for param in kernel.params().iter().filter(|param| param.ty().is_float()) {
        let found = values::<f64>(&derivative.of_param(param).unwrap(), &[])[0];
        let loss_at = |step| total(kernel.call().param(param, param.get::<f64>().unwrap() + step));
        assert_close(found, loss_at, format_args!("{param:?}"));
    }
}

#[track_caller]
fn check(output: &Func, extents: &[i32]) {
    check_loss(&loss_over(output, extents));
}

fn param(name: &str, value: f64) -> Param {
    Param::with_value(name, f64(value))
}

#[test]
fn every_operation_has_its_slope() {
    let x = Var::new("x");
    let (a, b) = (samples("a", [34]).at(x), samples("second", [34]).at(x));
    let unary: [fn(Expr) -> Expr; 17] = [
        exp,
        log,
        sin,
        cos,
        tan,
        asin,
        acos,
        atan,
        sinh,
        cosh,
        tanh,
        asinh,
        atanh,
        erf,
        sqrt,
        likely,
        strict_float,
    ];
    let mut cases: Vec<Expr> = unary.iter().map(|function| function(&a * &b)).collect();
    cases.extend([&a + &b, &a - &b, -&a / &b, &a % &b, min(&a, &b), max(&a, &b), abs(&a - &b)]);
    cases.extend([pow(&a, &b), pow(&a, 3), atan2(&a, &b), hypot(&a, &b), fma(&a, &b, &a)]);
    cases.extend([acosh(&a + 1), lerp(&a, &b, &a), fract(&a * 7), clamp(&a, 0.3, &b)]);
    cases.push(require(gt(&a, 0), &a * &b, "negative", ()));
    check(&func("all", x, mux(x, &cases)), &[cases.len() as i32]);
}

#[test]
fn fast_and_narrow_operations_have_the_slopes_of_the_exact_ones() -> Result<()> {
    let x = Var::new("x");
    let input = list("input", &[0.5f32; 8]);
    let a = input.at(x);
    let cases = [
        (fast_exp(&a), 0.5f32.exp()),
        (fast_log(&a), 2.0),
        (fast_sin(&a), 0.5f32.cos()),
        (fast_cos(&a), -0.5f32.sin()),
        (fast_pow(&a, 2.5), 2.5 * 0.5f32.powf(1.5)),
        (fast_inverse(&a), -4.0),
        (fast_inverse_sqrt(&a), -2f32.sqrt()),
        (f32(f16(&a) * f16(&a)) + f32(i32(&a * 9)), 1.0),
    ];
    let all = func("all", x, mux(x, cases.iter().map(|case| &case.0).collect::<Vec<_>>()));
    let derivative = propagate_adjoints(&all, &func("one", x, 1.0), input.region())?;
    for (found, case) in values::<f32>(&derivative.of(&input)?, &[8]).into_iter().zip(cases) {
        assert!((found - case.1).abs() < 2e-3, "{}: {found}", case.0);
    }
    Ok(())
}

#[test]
fn a_nan_that_is_not_chosen_stays_out() -> Result<()> {
    let (input, r) = (list("input", &[-1f32, 0.0, 4.0]), RDom::new("r", [(0, 3)]));
    let a = input.at(r.x());
    let loss = func("loss", (), sum(select(gt(&a, 0), sqrt(&a) * &a, 0)));
    assert_eq!(values::<f32>(&gradients(&loss)?.of(&input)?, &[4]), [0.0, 0.0, 3.0, 0.0]);
    Ok(())
}

#[test]
fn stencils_and_boundaries() {
    let [x, y] = vars(["x", "y"]);
    let (input, gain) = (samples("input", [5, 4]), param("gain", 1.5));
    for padded in [repeat_edge(&input), mirror_image(&input), constant_exterior(&input, &gain)] {
        let row = func("row", (x, y), padded.at((x - 1, y)) * padded.at((x + 2, y)) * &gain);
        let out = func("out", (x, y), row.at((x, y - 1)) * row.at((x, y)) + row.at((y, 3 - x)));
        check(&out, &[5, 4]);
    }
}

#[test]
fn convolution_and_matrix_product() {
    let [x, y] = vars(["x", "y"]);
    let (input, kernel) = (samples("input", [9, 5]), samples("kernel", [3, 2]));
    let (r, conv) = (RDom::new("r", kernel.region()), Func::new("conv"));
    conv.add_assign((x, y), input.at((2 * x + r.x(), y + r.y())) * kernel.at(r.vars()));
    let k = RDom::new("k", [(0, 4)]);
    check(&func("square", (x, y), sum(conv.at((x, k.x())) * conv.at((k.x(), y)))), &[4, 4]);
}

#[test]
fn a_convolution_gets_a_gather_that_can_be_vectorized() -> Result<()> {
    let x = Var::new("x");
    let (input, r) = (samples("input", [20]), RDom::new("r", [(0, 3)]));
    let conv = func("conv", x, sum(input.at(x + r.x()) * f64(r.x() + 1)));
    let by_input = propagate_adjoints(&conv, &func("one", x, 1.0), [(0, 18)])?.of(&input)?;
    by_input.update(0).vectorize_by(by_input.vars()[0], 8);
    let expected = [&[1.0, 3.0][..], &[6.0; 16], &[5.0, 3.0]].concat();
    assert_eq!(values::<f64>(&by_input, &[20]), expected);
    Ok(())
}

#[test]
fn resampling_and_coordinates_from_data() {
    let [x, y] = vars(["x", "y"]);
    let (input, table) = (samples("input", [4, 3]), samples("table", [8]));
    let larger = func("larger", (x, y), input.at((x / 2, y)) + input.at((y, y)) + input.at((0, y)));
    let place = func("place", (x, y), clamp(larger.at((x, y)) * 2.5, 0, 6.5));
    let (whole, part) = (i32(place.at((x, y))), fract(place.at((x, y))));
    check(&func("out", (x, y), lerp(table.at(&whole), table.at(&whole + 1), part)), &[8, 3]);
}

#[test]
fn scatters_that_add_or_overwrite() {
    let [x, y] = vars(["x", "y"]);
    let (input, bins) = (samples("input", [6, 2]), list("bins", &[2u8, 0, 2, 9, 1, 2]));
    let r = RDom::new("r", [(0, 6)]);
    let (bin, f) = (i32(bins.at(r.x())), func("f", (x, y), input.at((clamp(x, 0, 5), y))));
    f.add_assign((&bin, y), pow(input.at((r.x(), y)), 2));
    r.only_if(ne(r.x(), 5) & lt(input.at((r.x(), y)), 0.75));
    f.assign((&bin + 1, y), sin(input.at((r.x(), y))));
    check(&f, &[5, 2]);
}

#[test]
fn updates_in_place() {
    let [x, y] = vars(["x", "y"]);
    let input = samples("input", [4, 3]);
    let f = func("f", (x, y), input.at((x, y)));
    f.assign((x, y), f.at((x, y)) * f.at((x, y)));
    f.assign((1, y), f.at((3, y)) * f.at((1, y)));
    f.sub_assign((x, 2), input.at((x, 0)));
    f.assign((x, y), select(gt(x, y), exp(f.at((x, y))), undef(Type::F64)));
    check(&f, &[3, 3]);
}

#[test]
fn scans_that_are_linear_or_not() {
    let [x, y] = vars(["x", "y"]);
    let (input, decay) = (samples("input", [6, 3]), param("decay", 0.7));
    let (r, f) = (RDom::new("r", [(1, input.width() - 1)]), func("f", (x, y), input.at((x, y))));
    f.assign((r.x(), y), f.at((r.x() - 1, y)) * &decay + f.at((r.x(), y)));
    let back = input.width() - 1 - r.x();
    f.assign((&back, y), tanh(f.at((&back + 1, y)) * f.at((&back, y)) + f.at((0, y))));
    let s = RDom::new("s", [(1, 5), (1, 2)]);
    f.assign(s.vars(), f.at((s.x() - 1, s.y())) * f.at((s.x(), s.y() - 1)) + f.at(s.vars()));
    check(&f, &[5, 3]);
}

#[test]
fn products_extremes_and_tuples() {
    let x = Var::new("x");
    let (input, r) = (samples("input", [7]), RDom::new("r", [(0, 3)]));
    let window = input.at(x + r.x());
    let [place, least] = argmin(&window);
    let pair = func("pair", x, (product(&window), place, maximum(&window) * least));
    let [a, place, b] = pair.unpack(x);
    pair.assign(x, (&a * &b, undef(Type::I32), a + b * f64(place)));
    check(&pair, &[5]);
}

#[test]
fn an_iteration_that_stops_early() {
    let x = Var::new("x");
    let (input, r) = (samples("input", [5]), RDom::new("r", [(0, 20)]));
    let z = func("z", x, input.at(x));
    r.stop_when(gt(z.at(x), 2));
    z.assign_over(&r, x, z.at(x) * z.at(x) + input.at(x));
    check(&z, &[5]);
}

#[test]
fn derivatives_have_derivatives() -> Result<()> {
    let x = Var::new("x");
    let (input, r) = (samples("input", [5]), RDom::new("r", [(0, 2)]));
    let f = func("f", x, product(sin(input.at(x + r.x()))));
    check(&gradients(&loss_over(&f, &[4]))?.of(&input)?, &[5]);
    Ok(())
}

#[test]
fn each_stage_has_an_adjoint_whatever_the_schedule() -> Result<()> {
    let x = Var::new("x");
    let (input, unused) = (list("input", &[1f32, 2.0, 3.0]), Param::new("unused", Type::F32));
    let f = func("f", x, input.at(x));
    f.mul_assign(x, 3.0);
    let out = func("out", x, f.at(x) * f.at(x));
    f.clone_in(&out).compute_root();
    // An adjoint that depends on the inputs is still taken as fixed.
    let derivative = propagate_adjoints(&out, &input, [(1, 2)])?;
    assert_eq!(values::<f32>(&derivative.of(&out)?, &[3]), [0.0, 2.0, 3.0]);
    assert_eq!(values::<f32>(&derivative.of(&f)?, &[3]), [0.0, 24.0, 54.0]);
    assert_eq!(values::<f32>(&derivative.of_stage(&f.pure_stage())?, &[3]), [0.0, 72.0, 162.0]);
    assert_eq!(values::<f32>(&derivative.of_param(&unused)?, &[]), [0.0]);
    Ok(())
}

#[test]
fn what_has_no_derivative_is_named() -> Result<()> {
    let x = Var::new("x");
    let (input, gain) = (list("input", &[8f32]), Param::with_value("gain", 5.0));
    let root = ExternFn::new("root", |value: f32| value.cbrt());
    let rooted = func("rooted", x, root.call(input.at(x)) * &gain);
    let derivative = gradients(&rooted)?;
    assert_eq!(values::<f32>(&derivative.of_param(&gain)?, &[]), [2.0]);
    refused!(
        derivative.of(&input),
        expect![[r#"
        at: let rooted = func("rooted", x, root.call(input.at(x)) * &gain);
        Definition: the derivative of the extern `root` is unknown
        help: write it as a definition, or propagate its adjoint from its inputs yourself
    "#]]
    );
    refused!(
        gradients(&func("whole", x, x)),
        expect![[r#"
            at: gradients(&func("whole", x, x)),
            Type: `whole` is i32, and only floats have derivatives
            help: cast it to a float in a new function, and use that
        "#]]
    );
    refused!(
        propagate_adjoints(&rooted, &input, [(0, 1), (0, 1)]),
        expect![[r#"
            at: propagate_adjoints(&rooted, &input, [(0, 1), (0, 1)]),
            Rank: `rooted` has 1 dimension, but its adjoint has bounds for 2
            help: give a (min, extent) pair for each
        "#]]
    );
    Ok(())
}

#[test]
fn one_compiled_derivative_serves_every_region() -> Result<()> {
    let x = Var::new("x");
    let [input, weights] = ["input", "weights"].map(|name| ImageParam::new(name, Type::F32, 1));
    let (r, running) = (RDom::new("r", weights.region()), func("running", x, 1.0));
    running.assign(r.x(), running.at(r.x() - 1) * input.at(r.x()));
    let by_input =
        Checked::new(&propagate_adjoints(&running, &weights, weights.region())?.of(&input)?);
    input.set(Buffer::from_vec(vec![2f32, 3.0, 5.0, 7.0], [4])?.with_mins([-1])?)?;
    for (min, extent, expected) in
        [(0, 2, [6.0, 3.0, 0.0]), (-1, 4, [82.0, 48.0, 30.0]), (1, 0, [0.0; 3])]
    {
        weights.set(Buffer::from_fn([extent], |_| 1f32)?.with_mins([min])?)?;
        assert_eq!(by_input.values::<f32>(&[3]), expected);
    }
    Ok(())
}

#[test]
fn the_derivative_of_a_long_chain_grows_only_with_its_length() -> Result<()> {
    let (x, input) = (Var::new("x"), ImageParam::new("input", Type::F32, 1));
    let step = |f: Func, _| func("stage", x, f.at(x - 1) * f.at(x + 1));
    let last = (0..2000).fold(repeat_edge(&input), step);
    let by_input = propagate_adjoints(&last, &input, input.region())?.of(&input)?;
    assert!((4000..4010).contains(&Pipeline::new(&by_input).funcs()?.len()));
    Ok(())
}
