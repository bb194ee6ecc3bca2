//! Opens the GPU that the client or the command line names.

use crate::options::Options;
use crate::slot::InitData;
use oxyhalide_runtime::device::{Backend, Device};
use std::error::Error;

/// `None` for the processor.
pub fn choose(options: &Options, init: &InitData) -> Result<Option<Device>, Box<dyn Error>> {
    let kind = init.get::<String>("gpu_type").filter(|kind| !kind.is_empty());
    let backend = match (options.target.as_deref(), kind.as_deref()) {
        (Some("host"), _) | (None, None) => return Ok(None),
        (Some("cuda"), _) | (None, Some("NVIDIA")) => Backend::Cuda,
        (Some("opencl"), _) | (None, Some(_)) => Backend::OpenCl,
        (Some(other), _) => {
            return Err(format!("--target {other}: use host, cuda or opencl").into());
        }
    };
    // A client also passes `--device` to old applications, with a number that is not OpenCL's.
    let index = match (backend, kind.zip(init.get::<usize>("gpu_opencl_dev_index"))) {
        (Backend::OpenCl, Some((kind, nth))) => {
            let devices = backend.devices()?;
            let mut own = devices.iter().filter(|d| d.is_gpu && is_of(&kind, &d.driver, &d.name));
            let absent = || format!("OpenCL has no {kind} GPU {nth}, which the client assigned");
            own.nth(nth).ok_or_else(absent)?.index
        }
        _ => init.get("gpu_device_num").or(options.device).unwrap_or(0),
    };
    Ok(Some(Device::open(backend, index)?))
}

/// The client numbers each maker's GPUs apart. Those of other makers have their name as their kind.
fn is_of(kind: &str, driver: &str, name: &str) -> bool {
    let marks = match kind {
        "ATI" => &["AMD", "Radeon"][..],
        "intel_gpu" => &["Intel"],
        "apple_gpu" => &["Apple"],
        other => &[other],
    };
    marks.iter().any(|mark| driver.contains(mark) || name.contains(mark))
}

#[test]
fn a_gpu_is_matched_by_its_maker() {
    assert!(is_of("ATI", "AMD Accelerated Parallel Processing 3581.0", "gfx1030"));
    assert!(is_of("NVIDIA", "NVIDIA CUDA 550.54", "GeForce GTX 1660"));
    assert!(!is_of("intel_gpu", "NVIDIA CUDA 550.54", "GeForce GTX 1660"));
}
