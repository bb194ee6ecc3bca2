use crate::support::*;
use oxyhalide_nd::{Array, Binary, DType, Device, ErrorKind, Random, Unary};

const SAMPLES: [f64; 13] = [
    -30.5,
    -2.5,
    -1.0,
    -0.3,
    -1e-9,
    0.0,
    0.5,
    1.0,
    7.25,
    3e15,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

#[test]
fn functions_of_one_float_agree_with_rusts() -> Outcome {
    use Unary::*;
    type Function = fn(f64) -> f64;
    let cases: [(Unary, Function); 16] = [
        (Sin, f64::sin),
        (Cos, f64::cos),
        (Tan, f64::tan),
        (Expm1, f64::exp_m1),
        (Log1p, f64::ln_1p),
        (Log10, f64::log10),
        (Round, f64::round_ties_even),
        (RoundAway, f64::round),
        (Sigmoid, |x| 1.0 / (1.0 + (-x).exp())),
        (SigmoidDerivative, |x| 0.25 / (x / 2.0).cosh().powi(2)),
        (Elu, |x| if x >= 0.0 { x } else { x.exp_m1() }),
        (EluDerivative, |x| if x >= 0.0 { 1.0 } else { x.exp() }),
        (HardTanh, |x| x.clamp(-1.0, 1.0)),
        (HardTanhDerivative, |x| (x.abs() <= 1.0).into()),
        (SoftsignDerivative, |x| (1.0 + x.abs()).powi(-2)),
        (TanhDerivative, |x| 1.0 - x.tanh().powi(2)),
    ];
    for (op, function) in cases {
        println!("{op:?}");
        assert_close(&vector(&SAMPLES).unary(op)?, &SAMPLES.map(function), 1e-14);
    }
    Ok(())
}

#[test]
fn functions_of_two_floats_agree_with_rusts() -> Outcome {
    use Binary::*;
    type Function = fn(f64, f64) -> f64;
    let cases: [(Binary, Function); 6] = [
        (Fmod, |x, y| x % y),
        (Pow, f64::powf),
        (Maximum, |x, y| if x.is_nan() || y.is_nan() { f64::NAN } else { x.max(y) }),
        (Relu, |x, y| if x < y { y } else { x }),
        (LeakyRelu, |x, y| if x < 0.0 { y * x } else { x }),
        (Step, |x, y| (x > y).into()),
    ];
    for (op, function) in cases {
        println!("{op:?}");
        let table: Vec<f64> =
            SAMPLES.iter().flat_map(|&x| SAMPLES.map(|y| function(x, y))).collect();
        assert_close(
            &vector(&SAMPLES).expand_dims(1)?.binary(op, &vector(&SAMPLES))?,
            &table,
            1e-14,
        );
    }
    Ok(())
}

#[test]
fn integers_divide_as_in_python_and_wrap() -> Outcome {
    let (x, y) = (vector(&[7i8, -7, 7, -7, -128, 5]), vector(&[2i8, 2, -2, -2, -1, 0]));
    assert_eq!(x.binary(Binary::FloorDivide, &y)?.to_vec::<i8>()?, [3, -4, -4, 3, -128, 0]);
    assert_eq!(x.binary(Binary::Remainder, &y)?.to_vec::<i8>()?, [1, 1, -1, -1, 0, 0]);
    assert_eq!(x.binary(Binary::Pow, 3)?.to_vec::<i8>()?, [87, -87, 87, -87, 0, 125]);
    Ok(())
}

#[test]
fn complex_numbers_multiply_and_have_roots() -> Outcome {
    let z = vector(&[[3f32, 4.0], [-4.0, 0.0]]);
    assert_eq!((&z * &z)?.to_vec::<[f32; 2]>()?, [[-7.0, 24.0], [16.0, 0.0]]);
    assert_eq!(z.unary(Unary::Sqrt)?.to_vec::<[f32; 2]>()?, [[2.0, 1.0], [0.0, 2.0]]);
    assert_eq!(z.unary(Unary::Imag)?.to_vec::<f32>()?, [4.0, 0.0]);
    assert_eq!(z.sum(None, false)?.to_vec::<[f32; 2]>()?, [[-1.0, 4.0]]);
    Ok(())
}

#[test]
fn every_layout_and_tail_gives_the_same_values() -> Outcome {
    for shape in [&[1][..], &[70_001], &[3, 5], &[300, 261], &[3, 9, 20], &[2; 8]] {
        let (a, b) = (noise_of(DType::F32, shape, 1), noise_of(DType::F32, shape, 2));
        let pairs = a.to_vec::<f32>()?.into_iter().zip(b.to_vec::<f32>()?);
        let expected: Vec<f32> = pairs.map(|(a, b)| a * b + a).collect();
        for view in layouts(&b) {
            assert_eq!(((&a * &view)? + &a)?.to_vec::<f32>()?, expected, "{shape:?}");
        }
    }
    Ok(())
}

#[test]
fn mistakes_are_reported_by_the_call_that_makes_them() {
    let (x, flags) = (vector(&[1u8, 2]), vector(&[true, false, true]));
    let error = (&x + &flags).unwrap_err();
    assert_eq!(error.to_string(), "shapes (2,) and (3,) do not broadcast together");
    assert_eq!((&x + 300).unwrap_err().kind(), ErrorKind::Overflow);
    assert_eq!((&flags - &flags).unwrap_err().to_string(), "`subtract` needs numbers, not bool");
    assert_eq!(x.sum(Some(&[1]), false).unwrap_err().kind(), ErrorKind::Axis);
    let vast = Array::full(&[1 << 50], 0, DType::F64, Device::Cpu).unwrap();
    assert_eq!(vast.eval().unwrap_err().kind(), ErrorKind::Memory);
}

#[test]
fn draws_have_their_distributions_and_follow_the_seed() -> Outcome {
    let (mut random, shape) = (Random::new(7), [200_000]);
    let uniform = random.uniform(&shape, DType::F32, Device::Cpu)?;
    let normal = random.normal(&shape, DType::F32, Device::Cpu)?;
    let coins = random.bernoulli(0.2, &shape, Device::Cpu)?;
    assert!(numbers(&uniform).iter().all(|x| (0.0..1.0).contains(x)));
    for (draws, mean, variance) in
        [(&uniform, 0.5, 1.0 / 12.0), (&normal, 0.0, 1.0), (&coins, 0.2, 0.16)]
    {
        let draws = numbers(draws);
        let moment = |power| draws.iter().map(|x| (x - mean).powi(power)).sum::<f64>() / 2e5;
        assert!(moment(1).abs() < 0.01 && (moment(2) / variance - 1.0).abs() < 0.02);
    }
    let again = |seed| Random::new(seed).uniform(&shape, DType::F32, Device::Cpu)?.to_bytes();
    assert!(again(7)? == uniform.to_bytes()? && again(8)? != again(7)?);
    Ok(())
}
