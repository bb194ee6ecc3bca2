//! A function that was compiled for GPUs.

use crate::{kernels, pipelines};
use oxyhalide::Target;
use oxyhalide_gpu_checks::{Simulator, skip_without};
use oxyhalide_runtime::Buffer;
use oxyhalide_runtime::device::{Backend, Device};
use std::process::Command;

#[test]
fn a_function_gives_the_evaluators_bits_on_each_device() {
    let src = Buffer::from_fn([38, 3], |[x, y]| (x * 7 - y * 13) as f32 / 9.0).unwrap();
    let target = Target::evaluator().with_gpu(Backend::Cuda);
    let (out, input, gain) = pipelines::waves(&target);
    let oracle = out.compile(&target).unwrap();
    let expected = oracle.call().input(&input, &src).param(&gain, 1.7f32).realize([37, 3]).unwrap();
    for &backend in Backend::ALL {
        let Ok(device) = Device::open(backend, 0) else {
            (backend == Backend::OpenCl).then(|| skip_without("an OpenCL driver"));
            continue;
        };
        let mut out = Buffer::<f32>::new([37, 3]).unwrap();
        kernels::gpu_waves(&device, 1.7, &src, &mut out).unwrap();
        assert_eq!((out.device(), &out), (Some(device), &expected));
        let mut wider = Buffer::<f32>::new([38, 3]).unwrap();
        assert!(kernels::gpu_waves(&device, 1.7, &src, &mut wider).is_err());
        println!("ran on {}", backend.name());
    }
}

#[test]
fn it_runs_on_the_simulators_with_no_llvm() {
    for simulator in Simulator::all() {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["bits_on_each_device", "--nocapture"]).env("OXY_LLVM", "no-such-library");
        let output = simulator.prepare(&mut command).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            output.status.success() && said.contains(&format!("ran on {}", simulator.backend)),
            "{said}"
        );
        assert_eq!(simulator.findings(), "");
    }
}
