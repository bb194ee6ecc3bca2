use crate::support::*;
use oxyhalide_nd::{Array, DType, Device, ErrorKind, Index, Result, Unary};

/// Gives the same bits on each GPU as on the processor.
fn check(name: &str, function: impl Fn(&Array) -> Result<Array>) -> Outcome {
    let (x, gpus) = (noise_of(DType::F32, &[19, 83], 1), &Device::available()[1..]);
    if gpus.is_empty() {
        oxyhalide_gpu_checks::skip_without("an OpenCL driver");
    }
    for &device in gpus {
        let result = function(&x.to_device(device)?)?;
        assert_eq!(result.device(), device);
        assert_eq!(numbers(&result), numbers(&function(&x)?), "{name} on {device}");
        assert_eq!((&result + &x.sum(None, false)?).unwrap_err().kind(), ErrorKind::Value);
    }
    Ok(())
}

#[test]
fn slow_maps_and_reductions_run_on_devices() -> Outcome {
    check("a reduction", |x| x.unary(Unary::Exp)? / &x.sum(Some(&[1]), true)?)
}

#[test]
fn slow_products_scans_and_writes_run_on_devices() -> Outcome {
    check("a product", |x| {
        let y = x.matmul(&x.matrix_transpose()?)?.cumulative_sum(0, false)?;
        y.assign(&[Index::At(1)], 2)?;
        y.index(&[(&vector(&[1, 5])).into()])
    })
}

#[test]
fn a_missing_device_is_an_error() {
    assert_eq!(vector(&[1]).to_device(Device::Cuda(200)).unwrap_err().kind(), ErrorKind::Backend);
    assert_eq!("opencl:1".parse::<Device>().unwrap(), Device::OpenCl(1));
    assert_eq!("gpu".parse::<Device>().unwrap_err().kind(), ErrorKind::Value);
}
