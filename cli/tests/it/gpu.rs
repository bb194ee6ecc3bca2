//! `oxy devices`, and the pipelines on GPUs.

use crate::{Folder, npy};
use oxyhalide::{Backend, Type};
use oxyhalide_catalog::{ENTRIES, Entry};
use oxyhalide_gpu_checks::{Simulator, assemble_ptx, check_opencl, skip, skip_without};
use oxyhalide_imaging::photo::{Channels, Depth, Photo};

/// Writes noise for each input, for an output of about this size. Returns the files' names.
fn write_inputs(folder: &Folder, entry: &Entry, [width, height]: [usize; 2]) -> String {
    let (border, mut state) = (entry.inputs[0].least_side, 1u32);
    let length = |axis: &&str| match *axis {
        "W" => width + border,
        "H" => height + border,
        "N" if entry.inputs.len() == 3 => 2,
        "N" | "CO" => width,
        "M" => height,
        "K" | "CI" => (width + height) % 23,
        number => number.parse().unwrap(),
    };
    let mut names = Vec::new();
    for input in entry.inputs {
        let shape: Vec<usize> = input.axes.iter().map(length).collect();
        let element = |_| {
            state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
            let bits =
                if input.ty == Type::F32 { (state as f32 / 4e9).to_bits() } else { state >> 16 };
            bits.to_le_bytes().into_iter().take(input.ty.bytes())
        };
        let data: Vec<u8> = (0..shape.iter().product()).flat_map(element).collect();
        let dtype = format!("<{}{}", if input.ty.is_float() { 'f' } else { 'u' }, input.ty.bytes());
        let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
        names.push(format!("{}.npy", input.name));
        folder.write(&names[names.len() - 1], npy(&dtype, &format!("({shape})"), &data));
    }
    names.join(" ")
}

#[track_caller]
fn same_as_processor(folder: &Folder, backend: &str, line: &str, extension: &str) {
    // A target with a GPU always fuses multiply-adds.
    let processor = if oxyhalide::Target::host().has_fma() { "host" } else { "evaluator-cuda" };
    folder.succeed(&format!("run {line} -o cpu.{extension} --target {processor}"));
    folder.succeed(&format!("run {line} -o gpu.{extension} --target {backend}"));
    assert!(
        folder.read(&format!("cpu.{extension}")) == folder.read(&format!("gpu.{extension}")),
        "{line} on {backend}"
    );
}

fn the_twelve(folder: &Folder, backend: &str, sizes: &[[usize; 2]], settings: &[(&str, &str)]) {
    for (entry, &size) in
        ENTRIES.iter().flat_map(|entry| sizes.iter().map(move |size| (entry, size)))
    {
        let own = settings.iter().filter(|each| each.0 == entry.name);
        let own: String = own.map(|each| format!(" --set {}", each.1)).collect();
        println!("{} at {size:?}", entry.name);
        same_as_processor(
            folder,
            backend,
            &format!("{} {}{own}", entry.name, write_inputs(folder, entry, size)),
            "npy",
        );
    }
}

const SIZES: [[usize; 2]; 4] = [[133, 35], [1, 1], [3, 2], [0, 5]];
/// Each keeps the schedule's shape, with less work for a simulator.
const LIGHTER: [(&str, &str); 3] = [
    ("local_laplacian", "levels=3"),
    ("nl_means", "search_radius=1"),
    ("stencil_chain", "stages=2"),
];

#[test]
fn slow_the_twelve_give_the_processors_bits_on_each_driver() {
    for &backend in Backend::ALL {
        match backend.devices() {
            Ok(_) => the_twelve(&Folder::new(), backend.name(), &SIZES, &[]),
            Err(_) if backend == Backend::OpenCl => skip_without("an OpenCL driver"),
            Err(_) => skip("there is no CUDA device"),
        }
    }
}

#[test]
fn slow_the_twelve_have_no_race_and_no_stray_access() {
    let Some(simulator) = Simulator::oclgrind() else { return };
    the_twelve(
        &Folder { simulator: Some(simulator), ..Folder::new() },
        "opencl",
        &[[9, 5]],
        &LIGHTER,
    );
}

#[test]
fn slow_the_twelve_give_the_processors_bits_on_the_cuda_simulator() {
    let Some(simulator) = Simulator::cuda() else { return };
    let folder = Folder { simulator: Some(simulator), ..Folder::new() };
    the_twelve(&folder, "cuda", &SIZES, &LIGHTER);

    // Photographs have pipelines of other types, and wide settings have other schedules.
    let samples = (0..40 * 9 * 3).map(|i: u32| (i * i * 31) as u16).collect();
    folder.write_photo(
        "deep.png",
        &Photo::new([40, 9], Channels::Rgb, Depth::Sixteen, samples).unwrap(),
    );
    let lines = "blur; hist_equalize; resize --set scale=2.5; stencil_chain --set stages=1; unsharp --set sigma=9; \
        bilateral_grid --set bins=64 --set cell=3; nl_means --set patch_radius=10 --set search_radius=0";
    for line in lines.split("; ") {
        same_as_processor(&folder, "cuda", &format!("{line} deep.png"), "png");
    }
}

#[test]
fn slow_other_compilers_accept_the_twelve_with_no_spills() {
    let folder = Folder::new();
    for Entry { name, .. } in ENTRIES {
        folder.succeed(&format!("compile {name} --target cuda,opencl --emit device -o ."));
        let [ptx, opencl] = ["ptx", "cl"]
            .map(|kind| String::from_utf8(folder.read(&format!("{name}.{kind}"))).unwrap());
        assert!(ptx.contains(".entry") && opencl.contains("__kernel"), "{name}");
        assemble_ptx(&ptx, false);
        check_opencl(&opencl);
    }
}

#[test]
fn no_library_no_platform_and_no_device_are_three_messages() {
    let run = |folder: Folder, options| {
        folder.fail(&format!("run blur in.npy -o out.npy --target {options}"))
    };
    let starts = |message: String, start: &str| {
        assert!(message.starts_with(&format!("error: {start}")), "{message}")
    };
    if cfg!(target_os = "linux") {
        let folder = Folder::new().with("LD_LIBRARY_PATH", ".");
        folder.write("libOpenCL.so.1", "This hides the system's.");
        starts(run(folder, "opencl"), "OpenCL is not installed");
    }
    starts(run(Folder::new(), "host --device 0"), "--device 0: the target has no GPU");
    if Backend::OpenCl.devices().is_ok() {
        starts(
            run(Folder::new().with("OCL_ICD_VENDORS", "."), "opencl"),
            "OpenCL's library is installed, but there is no platform",
        );
        starts(run(Folder::new(), "opencl --device 99"), "OpenCL has no device 99");
    }
    if Backend::Cuda.devices().is_err() {
        starts(run(Folder::new(), "cuda"), "CUDA is ");
    }
    let Some(simulator) = Simulator::cuda() else { return };
    let hidden =
        Folder { simulator: Some(simulator), ..Folder::new() }.with("CUDA_VISIBLE_DEVICES", "");
    starts(run(hidden, "cuda"), "CUDA is installed, but its driver finds no device");
    starts(
        run(Folder { simulator: Simulator::cuda(), ..Folder::new() }, "cuda --device 2"),
        "CUDA has no device 2",
    );
}

#[test]
fn devices_lists_what_there_is_and_says_why_not() {
    let Some(simulator) = Simulator::cuda() else { return };
    let folder =
        Folder { simulator: Some(simulator), ..Folder::new() }.with("OCL_ICD_VENDORS", ".");
    let list = folder.succeed("devices");
    assert!(list.contains("cuda   1  simulator") && list.contains("opencl -  OpenCL"), "{list}");
    let json: serde_json::Value = serde_json::from_str(&folder.succeed("devices --json")).unwrap();
    assert_eq!(
        (&json["devices"][1]["index"], &json["unavailable"][0]["backend"]),
        (&1.into(), &"opencl".into())
    );
    folder.succeed("run blur in.npy -o out.npy --target cuda --device 1");
}
