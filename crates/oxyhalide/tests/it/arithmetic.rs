//! Each operation, as scalar and as vector code, against what Rust computes.

use crate::support::{Checked, list, values};
use half::{bf16 as Bf16, f16 as F16};
use oxyhalide::*;

const INTEGERS: [Type; 8] =
    [Type::I8, Type::U8, Type::I16, Type::U16, Type::I32, Type::U32, Type::I64, Type::U64];

fn range(ty: Type) -> (i128, i128) {
    (Expr::least(ty).as_int().unwrap(), Expr::greatest(ty).as_int().unwrap())
}

fn wrapped(ty: Type, value: i128) -> i128 {
    value.wrapping_sub(range(ty).0).rem_euclid(1 << ty.bits()) + range(ty).0
}

/// Each output, as vectors and then as scalars, on the oldest instruction set and on the host's.
fn each_way(outputs: &[Expr], extents: &[i32], mut check: impl FnMut(usize, &AnyBuffer)) {
    let vars = &vars(["x", "y"])[..extents.len()];
    for (target, lanes) in
        [(Target::host(), 16), (Target::runnable().remove(0), 8), (Target::host(), 1)]
    {
        let all = func("all", vars, outputs);
        all.vectorize_by(vars[0], lanes);
        let results = Checked::for_target(&all, target).run(extents);
        results.iter().enumerate().for_each(|(index, result)| check(index, result));
    }
}

/// Compares operations with exact arithmetic, wrapped to their type, on all pairs of edge values.
fn check_integers(
    ty: Type,
    cases: impl Fn(&Expr, &Expr) -> Vec<Expr>,
    exact: impl Fn(i128, i128) -> Vec<i128>,
) {
    let (least, greatest) = range(ty);
    let bits = ty.bits().into();
    let mut edges = vec![0, 1, 2, 3, 7, bits - 1, bits, 100, -1, -2, -7, -bits];
    edges.extend([least, least + 1, greatest / 2, greatest / 3, greatest - 1, greatest]);
    edges.iter_mut().for_each(|edge| *edge = wrapped(ty, *edge));
    let input = list("edges", &edges.iter().map(|&edge| edge as i64).collect::<Vec<_>>());
    let [a, b] = vars(["x", "y"]).map(|var| cast(ty, input.at(var)));
    let (cases, count) = (cases(&a, &b), edges.len() as i32);
    each_way(&cases, &[count, count], |case, result| {
        result.for_each_point(|point| {
            let (a, b) = (edges[point[0] as usize], edges[point[1] as usize]);
            let found = wrapped(result.ty(), result.get_raw(point).unwrap().into());
            assert_eq!(
                found,
                wrapped(result.ty(), exact(a, b)[case]),
                "{} of {ty} {a}, {b}",
                cases[case]
            );
        });
    });
}

/// Pairs each operation with its exact value.
macro_rules! check_integers {
    ($ty:expr, |$a:ident, $b:ident| $($case:expr => $exact:expr,)*) => {
        check_integers($ty, |$a, $b| vec![$($case),*], |$a, $b| vec![$($exact),*])
    };
}

#[test]
fn integers_wrap_and_divide_the_euclidean_way() {
    for ty in INTEGERS {
        check_integers!(ty, |a, b|
            a + b => a + b,
            a - b => a - b,
            a * b => a.wrapping_mul(b),
            -a => -a,
            a / b => a.checked_div_euclid(b).unwrap_or(0),
            a % b => a.checked_rem_euclid(b).unwrap_or(0),
            a / 7 => a.div_euclid(7),
            a % 100 => a.rem_euclid(100),
            a / 8 + a / 0 => a.div_euclid(8),
            div_round_to_zero(a, b) => a.checked_div(b).unwrap_or(0),
            mod_round_to_zero(a, b) => a.checked_rem(b).unwrap_or(0),
            abs(a) => a.abs(),
            absd(a, b) => (a - b).abs(),
            clamp(a, 3, b) => a.min(b).max(3),
            mux(b, [a + 1, a + 2, a + 3]) => a + if (0..2).contains(&b) { b + 1 } else { 3 },
            select(lt(a, b) ^ eq(a, 1), a, b) => if (a < b) ^ (a == 1) { a } else { b },
        );
    }
}

#[test]
fn bit_operations_are_defined_for_every_count() {
    for ty in INTEGERS {
        let bits = i128::from(ty.bits());
        let pattern = |a: i128| a.rem_euclid(1 << bits) as u128;
        let left =
            |a: i128, by: i128| if by < 0 { a >> (-by).min(bits) } else { a << by.min(bits) };
        let rotated = |a, by: i128| {
            pattern(a) << by.rem_euclid(bits) | pattern(a) >> (bits - by.rem_euclid(bits))
        };
        check_integers!(ty, |a, b|
            (a & b) ^ (!a | 5) => (a & b) ^ (!a | 5),
            a << b => left(a, b),
            a >> b => left(a, -b),
            a >> 3 => a >> 3,
            rotate_left(a, b) => rotated(a, b) as i128,
            rotate_right(a, 3) => rotated(a, -3) as i128,
            popcount(a) => pattern(a).count_ones().into(),
            count_leading_zeros(a) => i128::from(pattern(a).leading_zeros()) - (128 - bits),
            count_trailing_zeros(a) => i128::from(a.trailing_zeros()).min(bits),
        );
    }
}

#[test]
fn fixed_point_operations_do_not_overflow_on_the_way() {
    for ty in INTEGERS {
        let held = |ty, value: i128| value.clamp(range(ty).0, range(ty).1);
        check_integers!(ty, |a, b|
            saturating_add(a, b) => held(ty, a + b),
            saturating_sub(a, b) => held(ty, a - b),
            saturating_cast(Type::I8, a) => held(Type::I8, a),
            saturating_cast(Type::U32, a) => held(Type::U32, a),
            halving_add(a, b) => (a + b) >> 1,
            halving_sub(a, b) => (a - b) >> 1,
            rounding_halving_add(a, b) => (a + b + 1) >> 1,
            rounding_shift_right(a, 3) => (a + 4) >> 3,
            rounding_shift_right(a, b & 7) => (a + (1 << (b & 7) >> 1)) >> (b & 7),
            rounding_shift_left(a, -2) => (a + 2) >> 2,
        );
        if ty.bits() < 64 {
            check_integers!(ty, |a, b|
                widening_add(a, b) => a + b,
                widening_sub(a, b) => a - b,
                widening_mul(a, b) => a * b,
                widening_shift_left(a, 5) => a << 5,
                widening_shift_right(a, 2) => a >> 2,
                widen_right_add(widening_mul(a, a), b) => a * a + b,
                widen_right_sub(widening_mul(a, a), b) => a * a - b,
                widen_right_mul(widening_add(a, a), b) => 2 * a * b,
                mul_shift_right(a, b, 7) => held(ty, (a * b) >> 7),
                rounding_mul_shift_right(a, b, 7) => held(ty, (a * b + 64) >> 7),
            );
        }
    }
}

/// Compares operations with Rust's on all pairs of edge values. Rust's results are widened.
macro_rules! check_floats {
    ($float:ident, |$a:ident, $b:ident| $($case:expr => $exact:expr,)*) => {{
        let mut edges = vec![0.0, -0.0, 0.1, 0.5, -1.0, 1.5, 2.5, -2.5, -7.0, 255.9, 300.0, 3e9, -3e19];
        edges.extend([$float::MAX, $float::MIN_POSITIVE / 4.0, $float::INFINITY, $float::NAN]);
        let input = list("edges", &edges);
        let [$a, $b] = &vars(["x", "y"]).map(|var| input.at(var));
        let (cases, count) = ([$(f64($case)),*], edges.len() as i32);
        each_way(&cases, &[count, count], |case, result| {
            result.for_each_point(|point| {
                let ($a, $b) = (edges[point[0] as usize], edges[point[1] as usize]);
                let (found, exact) = (f64::from_bits(result.get_raw(point).unwrap()), [$($exact as f64),*]);
                assert_eq!(format!("{found:?}"), format!("{:?}", exact[case]), "{} of {}, {}", cases[case], $a, $b);
            });
        });
    }};
}

#[test]
fn floats_keep_nan_infinity_and_the_sign_of_zero() {
    macro_rules! cases {
        ($float:ident) => {
            check_floats!($float, |a, b|
                a + b => a + b,
                a * 0 => a * 0.0,
                a + 0 => a + 0.0,
                -a / b => -a / b,
                a / 3 => a / 3.0,
                min(a, b) => if a < b { a } else { b },
                max(a, b) => if a > b { a } else { b },
                u8(le(a, b)) + u8(!ge(a, b)) * 2 => u8::from(a <= b) + u8::from(a.partial_cmp(&b).is_none_or(|o| o.is_lt())) * 2,
                abs(a) => a.abs(),
                sqrt(a) => a.sqrt(),
                floor(a) => a.floor(),
                ceil(a) => a.ceil(),
                round(a) => a.round_ties_even(),
                trunc(a) => a.trunc(),
                fract(a) => a - a.trunc(),
                fma(a, b, 0.1) => a.mul_add(b, 0.1),
                strict_float(a * b + 0.1) => a * b + 0.1,
                u8(is_nan(a)) + u8(is_inf(a)) * 2 => u8::from(a.is_nan()) + u8::from(a.is_infinite()) * 2,
                u8(is_finite(a)) => u8::from(a.is_finite()),
                u8(a) => a as u8,
                i16(a) => a as i16,
                i32(a) => a as i32,
                u32(a) => a as u32,
                i64(a) => a as i64,
                u64(a) => a as u64,
                f32(a) => a as f32,
                reinterpret(Type::I32, f32(u32(a))) => (a as u32 as f32).to_bits(),
            )
        };
    }
    cases!(f32);
    cases!(f64);
}

#[test]
fn a_product_fuses_with_a_sum_unless_floats_are_strict() {
    let (x, third) = (Var::new("x"), 1f32 / 3.0);
    let a = list("a", &[third]).at(x);
    let product = func("product", x, &a * 3);
    let all = func("all", x, &a * 3 - 1);
    for target in Target::runnable() {
        let fused = if target.has_fma() { third.mul_add(3.0, -1.0) } else { 0.0 };
        assert_eq!(Checked::for_target(&all, target.clone()).values::<f32>(&[1]), [fused]);
        assert_eq!(
            Checked::for_target(&all, target.with_strict_float()).values::<f32>(&[1]),
            [0.0]
        );
    }
    // Inlining is part of the schedule, so it fuses nothing.
    assert_eq!(values::<f32>(&func("apart", x, product.at(x) - 1), &[1]), [0.0]);
}

#[test]
fn half_floats_round_as_the_half_crate_does() {
    macro_rules! cases {
        ($half:ident, $cast:ident) => {{
            let x = Var::new("x");
            let halves: Vec<$half> = (0..=u16::MAX).step_by(13).map($half::from_bits).collect();
            let (a, b) = (list("halves", &halves).at(x), $half::from_f32(0.3));
            let cases =
                [&a + 0.3, &a * &a, 0.3 / &a, -sqrt(&a), max(&a, 0.3), $cast(f32(&a) * 1.1)];
            let cases = [&cases[..], &[$cast(x * 17), $cast(i16(&a))]].concat();
            each_way(&cases, &[halves.len() as i32], |case, result| {
                let result = result.view().typed::<$half>().unwrap().to_vec();
                for (index, (found, &a)) in result.into_iter().zip(&halves).enumerate() {
                    let [root, scaled, counted, whole] = [
                        -a.to_f32().sqrt(),
                        a.to_f32() * 1.1,
                        index as f32 * 17.0,
                        (a.to_f32() as i16).into(),
                    ]
                    .map($half::from_f32);
                    let exact = [
                        a + b,
                        a * a,
                        b / a,
                        root,
                        if a > b { a } else { b },
                        scaled,
                        counted,
                        whole,
                    ];
                    assert_eq!(
                        format!("{found:?}"),
                        format!("{:?}", exact[case]),
                        "{} of {a}",
                        cases[case]
                    );
                }
            });
        }};
    }
    cases!(F16, f16);
    cases!(Bf16, bf16);
}

#[test]
fn mixed_operands_take_halides_types() {
    use Type::*;
    let of = |ty| cast(ty, Var::new("x"));
    for (a, b, ty) in
        [(U8, U16, U16), (U32, I8, I32), (I64, F32, F32), (F16, BF16, F32), (F32, F64, F64)]
    {
        assert_eq!(((of(a) + of(b)).ty(), max(of(b), of(a)).ty()), (ty, ty));
    }
    let with_literals =
        [of(U8) + 1, of(U8) * 0.5, of(F64) * 0.1, of(U8) << of(I32), abs(of(I8)), sqrt(of(U8))];
    assert_eq!(with_literals.map(|value| value.ty()), [U8, F32, F64, U32, U8, F32]);
}

#[test]
fn lerp_bool_and_float_remainders_have_halides_values() {
    let x = Var::new("x");
    let weights = list("weights", &[0f32, 0.5, 1.0]).at(x);
    assert_eq!(values::<u8>(&func("f", x, lerp(0u8, 255u8, &weights)), &[3]), [0, 127, 255]);
    assert_eq!(
        values::<i8>(&func("f", x, lerp(-128i8, 127i8, u8(x * 255 / 2))), &[3]),
        [-128, -1, 127]
    );
    assert_eq!(values::<f32>(&func("f", x, lerp(2.0, 4.0, weights)), &[3]), [2.0, 3.0, 4.0]);
    assert_eq!(
        values::<bool>(&func("f", x, cast(Type::Bool, x)), &[4]),
        [false, true, false, true]
    );
    let sign = f32(1 - 2 * x);
    assert_eq!(values::<f32>(&func("f", x, (-7 * &sign) % (2 * sign)), &[2]), [1.0, -1.0]);
}
