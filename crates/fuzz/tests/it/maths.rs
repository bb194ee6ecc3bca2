//! The maths functions stay within the errors that `docs/maths.md` gives, which are read from it.

use crate::precise::{Precise, in_f64};
use fastrand::Rng;
use oxyhalide::*;

const DOCS: &str = include_str!("../../../../docs/maths.md");

/// The cells of each row of a table whose first is the name of a function.
fn rows(is_fast: bool) -> impl Iterator<Item = Vec<&'static str>> {
    let rows = DOCS.lines().filter(|line| line.starts_with("| `"));
    let cells =
        |row: &'static str| row.split('|').skip(1).map(|cell| cell.trim_matches([' ', '`']));
    rows.map(move |row| cells(row).collect::<Vec<_>>())
        .filter(move |row| row[0].starts_with("fast_") == is_fast)
}

fn apply(name: &str, x: Expr, y: Expr) -> Expr {
    macro_rules! functions {
        ($($unary:ident)*; $($binary:ident)*) => {
            match name {
                $(stringify!($unary) => $unary(x),)*
                $(stringify!($binary) => $binary(x, y),)*
                _ => panic!("there is no `{name}`"),
            }
        };
    }
    functions!(
        exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf
        fast_exp fast_log fast_sin fast_cos fast_inverse fast_inverse_sqrt;
        pow atan2 hypot fast_pow
    )
}

/// The function at each point, with fused multiply-adds and then without.
fn computed(name: &str, ty: Type, points: &[[f64; 2]]) -> [Vec<f64>; 2] {
    let (i, input) = (Var::new("i"), ImageParam::new("points", Type::F64, 2));
    let [x, y] = [0, 1].map(|axis| cast(ty, input.at((axis, i))));
    let result = func("result", i, oxyhalide::f64(apply(name, x, y)));
    let points = View::from_slice(points.as_flattened(), [2, points.len() as i32]).unwrap();
    [Target::host(), Target::host().with_strict_float()].map(|target| {
        let kernel = result.compile(&target).unwrap();
        kernel.call().input(&input, &points).realize::<f64>([points.height()]).unwrap().to_vec()
    })
}

fn rounded(ty: Type, value: f64) -> f64 {
    if ty == Type::F32 { (value as f32).into() } else { value }
}

/// Evenly over the bit patterns, evenly over ranges of every size, and close to 1 and to multiples
/// of π/2, where results cancel.
fn sample(ty: Type, rng: &mut Rng) -> f64 {
    let within = |size: f64, rng: &mut Rng| (rng.f64() * 2.0 - 1.0) * size;
    let value = match rng.u8(..8) {
        0 | 1 if ty == Type::F32 => f32::from_bits(rng.u32(..)).into(),
        0 | 1 => f64::from_bits(rng.u64(..)),
        2 => 1.0 + within(0.5f64.powi(rng.i32(0..30)), rng),
        3 => within(2f64.powi(rng.i32(0..40)), rng).round() * std::f64::consts::FRAC_PI_2,
        _ => within(2f64.powi(rng.i32(-1..11)), rng),
    };
    rounded(ty, value)
}

fn points(name: &str, ty: Type, count: u64, domain: impl Fn(f64) -> bool) -> Vec<[f64; 2]> {
    let rng = &mut Rng::with_seed(7);
    let point = || {
        let (x, y) = (sample(ty, rng), sample(ty, rng));
        // Half the powers spread their results over the type's whole range.
        let reach = if ty == Type::F32 { 100.0 } else { 740.0 };
        let spread = rounded(ty, (rng.f64() * 2.0 - 1.0) * reach / x.abs().ln());
        if name.ends_with("pow") && rng.bool() { [x.abs(), spread] } else { [x, y] }
    };
    let fits = |&[x, y]: &[f64; 2]| domain(x) && y.is_finite();
    std::iter::repeat_with(point).filter(fits).take(count as usize).collect()
}

/// The distance between floats of this size.
fn last_place(ty: Type, value: f64) -> f64 {
    let (places, least) = if ty == Type::F32 { (23, -126) } else { (52, -1022) };
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(least);
    2f64.powi(exponent) * 0.5f64.powi(places)
}

/// The greatest of the errors, with its point, as a line of a report and whether it is within bounds.
fn report(label: String, errors: impl Iterator<Item = (f64, [f64; 2])>, bound: &str) -> bool {
    let (error, point) = errors.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs())).unwrap();
    println!("{label}: {error:.3e} at {point:?}, against {bound}");
    error.abs() <= bound.parse().unwrap()
}

#[test]
fn slow_functions_stay_within_their_documented_errors() {
    let (mut precise, mut checked, mut all_within) = (Precise::new(), 0, true);
    for row in rows(false) {
        let name = row[0];
        for (ty, bound, limit, count) in
            [(Type::F32, row[1], 1e5, 100_000), (Type::F64, row[2], 1e12, 1000)]
        {
            let limit = if ["sin", "cos", "tan"].contains(&name) { limit } else { f64::MAX };
            let points = points(name, ty, crate::seeds(count), |x| x.abs() <= limit);
            let [fused, strict] = computed(name, ty, &points);
            let errors =
                points.iter().zip(fused.into_iter().zip(strict)).map(|(&[x, y], (a, b))| {
                    let expected = in_f64(name, x, y);
                    let (nearest, unit) = (rounded(ty, expected), last_place(ty, expected));
                    let mut error = |actual: f64| match ty {
                        _ if nearest.is_nan() && actual.is_nan() => 0.0,
                        _ if actual == nearest && (actual.is_infinite() || actual == 0.0) => 0.0,
                        Type::F64 if expected.is_finite() && actual.is_finite() => {
                            precise.error(name, x, y, actual, unit)
                        }
                        _ => (actual - expected).abs() / unit,
                    };
                    let first = error(a);
                    let second = if b == a { first } else { error(b) };
                    (std::cmp::max_by(first.abs(), second.abs(), f64::total_cmp), [x, y])
                });
            all_within &= report(format!("{name} {ty}"), errors, bound);
        }
        checked += 1;
    }
    assert!(all_within && checked == 18);
}

#[test]
fn powers_with_a_small_constant_exponent_stay_within_two_places() {
    let (i, input) = (Var::new("i"), ImageParam::new("bases", Type::F32, 1));
    let bases: Vec<f32> =
        points("", Type::F32, 50_000, |_| true).iter().map(|p| p[0] as f32).collect();
    let view = View::from_slice(&bases, [bases.len() as i32]).unwrap();
    for exponent in [-3.99f32, -0.5, 1.0 / 2.4, 2.2, 3.99] {
        let power = func("power", i, pow(input.at(i), exponent));
        for target in [Target::host(), Target::host().with_strict_float()] {
            let kernel = power.compile(&target).unwrap();
            let results =
                kernel.call().input(&input, &view).realize::<f32>([view.width()]).unwrap();
            let errors = bases.iter().zip(results.to_vec()).map(|(&x, actual)| {
                let point = [x.into(), exponent.into()];
                let expected = in_f64("pow", point[0], point[1]);
                let is_exact = actual == expected as f32 || actual.is_nan() && expected.is_nan();
                let error = (f64::from(actual) - expected) / last_place(Type::F32, expected);
                (if is_exact { 0.0 } else { error }, point)
            });
            assert!(report("pow by a constant".to_owned(), errors, "2"));
        }
    }
}

#[test]
fn zeros_infinities_and_nans_are_those_of_c() {
    let magnitudes = [0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN];
    let values = || magnitudes.into_iter().flat_map(|value| [value, -value]);
    let points: Vec<_> = values().flat_map(|x| values().map(move |y| [x, y])).collect();
    for (name, ty) in rows(false).flat_map(|row| [Type::F32, Type::F64].map(|ty| (row[0], ty))) {
        for results in computed(name, ty, &points) {
            for (&[x, y], actual) in points.iter().zip(results) {
                let expected = in_f64(name, x, y);
                let agrees = match expected.is_normal() {
                    true => (actual / expected - 1.0).abs() < 1e-6,
                    false => {
                        actual.to_bits() == expected.to_bits()
                            || actual.is_nan() && expected.is_nan()
                    }
                };
                assert!(agrees, "{name}({x}, {y}) as {ty} is {actual}, not {expected}");
            }
        }
    }
}

#[test]
fn fast_functions_stay_within_their_documented_errors() {
    let (mut checked, mut all_within) = (0, true);
    for row in rows(true) {
        let (name, is_relative, bound) = (row[0], row[2] == "relative", row[3]);
        let exact = |&[x, y]: &[f64; 2]| in_f64(&name["fast_".len()..], x, y);
        let is_circular = name.ends_with("sin") || name.ends_with("cos");
        let domain = |x: f64| if is_circular { x.abs() <= 1000.0 } else { (x as f32).is_normal() };
        let mut points = points(name, Type::F32, crate::seeds(100_000), domain);
        points.retain(|point| {
            (1e-37..=1e38).contains(&exact(point).abs()) && (name != "fast_pow" || point[0] > 0.0)
        });
        let results = computed(name, Type::F32, &points);
        let errors =
            results.iter().flat_map(|results| points.iter().zip(results)).map(|(point, actual)| {
                ((actual - exact(point)) / if is_relative { exact(point) } else { 1.0 }, *point)
            });
        all_within &= report(name.into(), errors, bound);
        checked += 1;
    }
    assert!(all_within && checked == 7);
}
