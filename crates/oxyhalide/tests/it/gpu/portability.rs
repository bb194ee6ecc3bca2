//! The ways in which GPU code fails far from its author.

use super::{check, devices};
use crate::support::{Checked, list};
use oxyhalide::*;

fn on_gpu(values: Vec<Expr>) -> Func {
    let [x, bx, tx] = vars(["x", "bx", "tx"]);
    let out = func("out", x, values);
    out.gpu_tile(x, bx, tx, 8);
    out
}

#[test]
fn no_literal_makes_a_call_ambiguous_and_every_helper_has_a_prototype() {
    let x = Var::new("x");
    let each = |ty| {
        let value = cast(ty, (x - 20) * 1_234_567);
        let least = min(4, &value) + max(&value, 100) + clamp(&value, 1, 9);
        least + &value / cast(ty, x - 3) + &value % 7 + cast(ty, abs(&value))
    };
    use Type::*;
    let [_, opencl] =
        check(&on_gpu([U8, I8, U16, I16, U32, I32, U64, I64, F32, F64].map(each).into()));
    let heads =
        |end| opencl.lines().filter(|l| l.starts_with("static") && l.ends_with(end)).count();
    assert!(heads(");") > 0 && heads(");") == opencl.matches("static").count() / 2, "{opencl}");
}

#[test]
fn loops_are_unrolled_without_a_hint() {
    let ([x, bx, tx], r) = (vars(["x", "bx", "tx"]), RDom::new("r", [(0, 24)]));
    let out = func("out", x, x);
    out.assign(x, (out.at(x) * 31) ^ r.x());
    out.update(0).unroll(r.x()).gpu_tile(x, bx, tx, 8);
    let [_, opencl] = check(&out);
    assert!(!opencl.contains("unroll") && !opencl.contains("for ("), "{opencl}");
}

#[test]
fn an_empty_batch_reads_and_writes_nothing() -> Result<()> {
    let ([x, bx, tx], src) = (vars(["x", "bx", "tx"]), ImageParam::new("src", Type::I32, 1));
    let r = RDom::new("r", [(0, src.width())]);
    let doubled = func("doubled", x, src.at(x) * 2);
    doubled.compute_root().gpu_tile_with(x, bx, tx, 8, TailStrategy::GuardWithIf);
    let out = on_gpu(vec![sum(doubled.at(r.x())) + x]);
    for (target, device) in devices() {
        let (kernel, empty) = (out.compile(&target)?, Buffer::<i32>::new([0])?);
        empty.copy_to_device(&device)?;
        empty.copy_to_host()?;
        assert_eq!(kernel.call().input(&src, &empty).realize::<i32>([3])?.to_vec(), [0, 1, 2]);
        assert!(kernel.call().input(&src, &empty).realize::<i32>([0])?.to_vec().is_empty());
    }
    Ok(())
}

#[test]
fn floats_are_rounded_as_on_the_processor() {
    let x = Var::new("x");
    let mut random = fastrand::Rng::with_seed(6);
    let mut values = vec![0.0, -0.0, f32::NAN, f32::INFINITY, 0.5, 2.5, -3e9, 1e19, 0.0];
    values.extend((0..200).map(|_| (random.f32() - 0.4) * 2f32.powi(random.i32(-9..9))));
    let src = list("src", &values);
    let [a, b, c] = [0, 1, 2].map(|step| src.at(x + step));
    let casts = [Type::U8, Type::I32, Type::U32, Type::I64, Type::U64];
    let mut all = vec![
        &a * &b + &c,
        &a / &b,
        sqrt(&a),
        min(&a, &b),
        max(&a, 0.0),
        round(&a),
        exp(&a),
        sin(&a),
    ];
    all.extend(casts.iter().flat_map(|&ty| [cast(ty, &a), cast(ty, f64(&a))]));
    let out = on_gpu(all);
    for (target, _) in devices() {
        for target in [target.clone(), target.with_strict_float()] {
            Checked::for_target(&out, target).run(&[200]);
        }
    }
    let [_, opencl] = super::code(&out);
    assert!(opencl.starts_with("#pragma OPENCL FP_CONTRACT OFF"));
}

#[test]
fn users_names_never_reach_a_kernel_as_code() {
    let (awkward, [bx, tx]) = ("*/ __kernel \" \\\n}", vars(["__local", "%tid.x"]));
    let x = Var::new(awkward);
    let out = func(awkward, x, list(awkward, &[3; 40]).at(x) + Param::with_value(awkward, 4));
    out.gpu_tile(x, bx, tx, 8);
    assert!(check(&out).iter().all(|text| !text.contains("*/")));
}

#[test]
fn a_device_that_is_not_there_is_named() {
    for (_, device) in devices() {
        let error = Device::open(device.backend(), 99).unwrap_err().to_string();
        let list = format!("{} ({})", device.info().index, device.info().name);
        assert!(error.starts_with(&format!("{} has no device 99", device.backend())), "{error}");
        assert!(error.contains(&list), "{error}");
    }
}
