//! Each pipeline gives the evaluator's bits, whatever its schedule, target, size and threads.

use crate::{arrays, build};
use oxyhalide::{AnyBuffer, Guard, ImageParam, Kernel, Pipeline, Target};
use oxyhalide_catalog::{ENTRIES, Entry, Settings, find};

/// Empty, less than a vector, thin, and more than two of the widest and of the tallest tiles.
const SIZES: [[usize; 2]; 9] =
    [[0, 0], [0, 5], [5, 0], [1, 1], [7, 3], [1, 70], [64, 16], [261, 17], [67, 131]];
const QUICK_SIZES: [[usize; 2]; 2] = [[0, 0], [71, 19]];

#[derive(Clone, Copy, Debug)]
enum Schedule {
    Own,
    EveryFunctionAtRoot,
}

struct Compiled {
    kernel: Kernel,
    inputs: Vec<ImageParam>,
}

impl Compiled {
    fn new(entry: &Entry, settings: &Settings, schedule: Schedule, target: &Target) -> Compiled {
        let built = build(entry, settings);
        match schedule {
            Schedule::Own => (built.schedule)(target),
            Schedule::EveryFunctionAtRoot => {
                for func in Pipeline::new(&built.output).funcs().unwrap() {
                    func.compute_root();
                }
            }
        }
        let kernel = built.output.compile(target).unwrap_or_else(|error| panic!("{error}"));
        Compiled { kernel, inputs: built.inputs }
    }

    /// Every buffer lies against a page that faults: below it on one thread, above it on several.
    fn run(&self, (inputs, output): &(Vec<AnyBuffer>, AnyBuffer), threads: usize) -> AnyBuffer {
        let guard = if threads == 1 { Guard::Start } else { Guard::End };
        let inputs: Vec<_> = inputs.iter().map(|input| input.to_guarded(guard).unwrap()).collect();
        let mut output = output.to_guarded(guard).unwrap();
        let mut call = self.kernel.call().threads(threads).guard_pages(guard);
        for (input, buffer) in self.inputs.iter().zip(&inputs) {
            call = call.input(input, buffer.view());
        }
        call.output(output.view_mut()).run().unwrap_or_else(|error| panic!("{error}"));
        output
    }
}

fn check(
    name: &str,
    settings: &[&str],
    schedules: &[Schedule],
    targets: &[Target],
    sizes: &[[usize; 2]],
) {
    let entry = find(name).unwrap();
    let settings = Settings::parse(entry, settings).unwrap();
    let cases: Vec<_> = sizes.iter().map(|&size| arrays(entry, &settings, size)).collect();
    // Targets differ in their bits only by whether they fuse multiplications with additions.
    for alike in targets.chunk_by(|a, b| a.has_fma() == b.has_fma()) {
        let oracle = alike[0].clone().with_evaluator();
        let oracle = Compiled::new(entry, &settings, Schedule::EveryFunctionAtRoot, &oracle);
        let expected: Vec<_> = cases.iter().map(|case| oracle.run(case, 1)).collect();
        for (target, &schedule) in alike.iter().flat_map(|t| schedules.iter().map(move |s| (t, s)))
        {
            let compiled = Compiled::new(entry, &settings, schedule, target);
            for ((case, want), size) in cases.iter().zip(&expected).zip(sizes) {
                for threads in [1, 4] {
                    let got = compiled.run(case, threads);
                    want.for_each_point(|point| {
                        assert_eq!(
                            got.get_raw(point),
                            want.get_raw(point),
                            "{name} at {point:?} of {size:?}: {schedule:?}, {target}, {threads} threads"
                        );
                    });
                }
            }
        }
    }
}

/// The x86 targets that run here or, on another processor, the host.
fn targets(name: &str) -> Vec<Target> {
    let wanted = ["sse41", "avx2", "avx512"].map(|text| text.parse::<Target>().unwrap());
    let (usable, skipped): (Vec<_>, _) = wanted.into_iter().partition(Target::runs_here);
    for target in skipped {
        oxyhalide_gpu_checks::skip(&format!("{name} for {target}, which this processor lacks"));
    }
    if usable.is_empty() { vec![Target::host()] } else { usable }
}

/// Each pipeline comes with lists of settings, at and near the ends of their ranges.
macro_rules! pipelines {
    ($($name:ident: $([$($setting:literal),+]),*;)+) => {
        $(mod $name {
            use super::*;
            const NAME: &str = stringify!($name);

            #[test]
            fn on_the_host() {
                check(NAME, &[], &[Schedule::Own], &[Target::host()], &QUICK_SIZES);
            }

            #[test]
            fn slow_on_every_target_and_size_and_with_other_settings() {
                let schedules = [Schedule::Own, Schedule::EveryFunctionAtRoot];
                check(NAME, &[], &schedules, &targets(NAME), &SIZES);
                $(check(NAME, &[$($setting),+], &[Schedule::Own], &[Target::host()], &[[35, 9]]);)*
            }
        })+

        #[test]
        fn no_pipeline_is_left_out() {
            let names: Vec<_> = ENTRIES.iter().map(|entry| entry.name).collect();
            assert_eq!(names, [$(stringify!($name)),+]);
        }
    };
}

pipelines! {
    bilateral_grid: ["cell=2", "bins=1"], ["cell=13", "bins=64"];
    blur: ;
    conv_layer: ;
    harris: ["k=0.25"];
    hist_equalize: ["strength=0.3"];
    iir_blur: ["weight=0.001"];
    local_laplacian: ["levels=2", "tones=2", "strength=-1"], ["levels=4", "tones=32", "strength=10"];
    matmul: ;
    nl_means: ["patch_radius=0", "search_radius=0"], ["patch_radius=10", "search_radius=1", "sigma=1"];
    resize: ["scale=0.05"], ["scale=1"], ["scale=2.7"];
    stencil_chain: ["stages=1"], ["stages=6"];
    unsharp: ["sigma=0.1"], ["sigma=20", "strength=10"];
}

#[test]
fn inlining_a_whole_stencil_chain_is_refused_with_a_function_to_compute() {
    let entry = find("stencil_chain").unwrap();
    let built = build(entry, &Settings::parse(entry, &["stages=64"]).unwrap());
    let error = built.output.compile(&Target::host()).unwrap_err();
    let fix = error.fix().unwrap();
    assert!(fix.contains("stage") && fix.contains("compute_root"), "{error}");
}
