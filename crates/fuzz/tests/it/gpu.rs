//! Random pipelines with GPU schedules, on each device and simulator that is present.

use oxyhalide::Backend;
use oxyhalide_fuzz::{Campaign, Place, Tally, Verdict, Worker, generate_for};
use oxyhalide_gpu_checks::{Simulator, assemble_ptx, check_opencl, skip, skip_without};
use std::ops::Range;

const PROGRAM: &str = env!("CARGO_BIN_EXE_oxy-fuzz");

fn passes(place: Place, seeds: Range<u64>) -> Tally {
    let program = PROGRAM.into();
    let campaign = Campaign {
        program,
        place,
        automatic: false,
        seeds,
        jobs: 1,
        time_limit: None,
        shrunk_per_kind: 1,
        optimized_every: 2,
    };
    let tally = campaign.run(|failure| println!("{failure}")).unwrap();
    assert!(tally.failures.is_empty(), "see the cases above");
    assert!(tally.refused() * 2 < tally.passed, "too many schedules were refused: {tally}");
    tally
}

#[test]
fn slow_gpu_schedules_never_change_a_result_on_the_cuda_simulator() {
    let Some(_) = Simulator::cuda() else { return };
    let tally = passes(Place::CudaSimulator, 0..crate::seeds(80));
    for directive in "gpu_blocks gpu_threads gpu_tile gpu_lanes gpu_single_thread atomic".split(' ')
    {
        assert!(tally.directives.contains_key(directive), "no case that ran used `{directive}`");
    }
}

#[test]
fn slow_gpu_schedules_have_no_race_and_no_stray_access() {
    let Some(_) = Simulator::oclgrind() else { return };
    passes(Place::Oclgrind, 0..crate::seeds(20));
}

#[test]
fn slow_gpu_schedules_never_change_a_result_on_a_driver() {
    for (backend, place) in [(Backend::OpenCl, Place::Opencl), (Backend::Cuda, Place::Cuda)] {
        match backend.devices() {
            Ok(_) => _ = passes(place, 30..30 + crate::seeds(8)),
            Err(_) if backend == Backend::OpenCl => skip_without("an OpenCL driver"),
            Err(_) => skip("there is no CUDA device"),
        }
    }
}

#[test]
fn slow_other_compilers_accept_random_kernels() {
    let code = |seed, backend| generate_for(seed, Some(backend)).device_code().unwrap_or_default();
    let mut kernels = 0;
    for seed in 0..crate::seeds(12) {
        let (opencl, ptx) = (code(seed, Backend::OpenCl), code(seed, Backend::Cuda));
        kernels += opencl.matches("__kernel").count().min(ptx.matches(".entry").count());
        check_opencl(&opencl);
        assemble_ptx(&ptx, true);
    }
    assert!(kernels > 10, "{kernels}");
}

#[test]
fn slow_cases_that_once_failed_on_opencl_pass() {
    if Backend::OpenCl.devices().is_err() {
        return skip_without("an OpenCL driver");
    }
    let mut worker = Worker::new(PROGRAM.as_ref(), Place::Opencl).unwrap();
    for text in include_str!("../opencl_cases.txt").split("\n\n") {
        let calls = text.matches("  call(").count();
        assert_eq!(worker.check(&text.parse().unwrap()).unwrap(), Verdict::Passed(calls), "{text}");
    }
}
