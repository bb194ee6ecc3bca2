//! One suite, for every back end that is present. It also runs itself on the simulators.

mod limits;
mod portability;
mod residence;
mod schedules;

use crate::support::{Checked, Outputs};
use oxyhalide::*;
use oxyhalide_gpu_checks::{Simulator, assemble_ptx, check_opencl, skip, skip_without};
use std::process::Command;

/// Names the one back end to test.
const ONLY: &str = "OXY_TEST_BACKEND";

fn target_of(backend: Backend) -> Target {
    Target::host().with_gpu(backend)
}

fn devices() -> Vec<(Target, Device)> {
    let only = std::env::var(ONLY).ok();
    let open = |&backend: &Backend| match (Device::from_env(backend), &only) {
        (_, Some(name)) if name != backend.name() => None,
        (Ok(device), _) => Some((target_of(backend), device)),
        (Err(error), Some(_)) => panic!("{error}"),
        (Err(_), None) if backend == Backend::OpenCl => (skip_without("an OpenCL driver"), None).1,
        (Err(_), None) => {
            (skip("there is no CUDA device, so only the simulator runs CUDA"), None).1
        }
    };
    Backend::ALL.iter().filter_map(open).collect()
}

/// The PTX and the OpenCL C, which the vendors' compilers accept.
#[track_caller]
fn code(outputs: &impl Outputs) -> [String; 2] {
    let [ptx, opencl] = [Backend::Cuda, Backend::OpenCl]
        .map(|backend| outputs.pipeline().device_code(&target_of(backend)).unwrap());
    if std::env::var(ONLY).is_err() {
        assemble_ptx(&ptx, true);
        check_opencl(&opencl);
    }
    [ptx, opencl]
}

/// As `code`, once each device has given the evaluator's bits at sizes from empty to several tiles.
/// Inputs must cover an output of 40 in each dimension.
#[track_caller]
fn check(outputs: &impl Outputs) -> [String; 2] {
    let rank = outputs.pipeline().outputs()[0].rank();
    for (target, _) in devices() {
        let checked = Checked::for_target(outputs, target);
        for extents in [[0, 3], [3, 0], [1, 1], [16, 8], [37, 11]] {
            checked.run(&extents[..rank]);
        }
    }
    code(outputs)
}

fn run_again_on(simulator: Option<Simulator>) {
    let Some(simulator) = simulator else { return };
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["gpu::", "--skip", "simulator", "--test-threads", "1"]);
    let output = simulator.prepare(&mut command).env(ONLY, simulator.backend).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && said.matches(" ... ").count() > 15, "{said}");
    assert_eq!(simulator.findings(), "");
}

#[test]
fn slow_the_suite_passes_on_the_cuda_simulator() {
    run_again_on(Simulator::cuda());
}

#[test]
fn slow_the_suite_passes_on_the_opencl_simulator() {
    run_again_on(Simulator::oclgrind());
}

#[test]
fn a_profile_waits_for_each_kernel() {
    let [x, y, xi, yi] = vars(["x", "y", "xi", "yi"]);
    let [first, _, out] = crate::profiles::chain(0);
    first.compute_root().gpu_tile((x, y), (x, y), (xi, yi), (8, 4));
    for (target, _) in devices() {
        let profile = crate::profiles::profile(&out, &target, [32, 8], std::time::Duration::ZERO);
        let counted: Vec<_> = profile.funcs.iter().map(|func| func.recomputation).collect();
        assert_eq!(counted, [None, Some(1.0)]);
        let explanation = Pipeline::new(&out).explain(&target, Some(&profile)).unwrap();
        assert!(explanation.html().contains("GPU kernels"));
    }
}
