//! Times each bundled pipeline as a library for C and through the JIT, in turns in one process.
//!
//! `cargo bench -p oxyhalide-cli --bench libraries [-- NAME...]`

use oxyhalide::prelude::*;
use oxyhalide_catalog::{ENTRIES, Entry, Settings};
use std::error::Error;
use std::ffi::c_void;
use std::time::{Duration, Instant};

const TURNS: usize = 6;
const TURN: Duration = Duration::from_millis(60);

/// A `halide_buffer_t`, with its dimensions after it.
#[repr(C)]
struct CBuffer {
    device: [usize; 2],
    host: *const u8,
    flags: u64,
    ty: [u8; 4],
    rank: i32,
    dim: *const [i32; 4],
    padding: usize,
    dims: Vec<[i32; 4]>,
}

fn describe(buffer: &AnyBuffer) -> CBuffer {
    let dims: Vec<_> =
        buffer.dims().iter().map(|d| [d.min, d.extent, d.stride as i32, 0]).collect();
    let ty = [if buffer.ty().is_float() { 2 } else { 1 }, buffer.ty().bits() as u8, 1, 0];
    let (host, rank, dim) = (buffer.as_ptr(), dims.len() as i32, dims.as_ptr());
    CBuffer { device: [0; 2], host, flags: 0, ty, rank, dim, padding: 0, dims }
}

fn noise(ty: Type, shape: &[usize]) -> Result<AnyBuffer> {
    let axes: Vec<_> = shape.iter().map(|_| Var::fresh()).collect();
    let value = if ty.is_float() { random_float(()) } else { cast(ty, random_uint(())) };
    let extents: Vec<_> = shape.iter().rev().map(|&length| length as i32).collect();
    Ok(func("noise", axes, value).compile(&Target::host())?.call().realize_all(extents)?.remove(0))
}

/// The fastest call of one turn, in milliseconds.
fn best(mut call: impl FnMut()) -> f64 {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    for _ in (0..).take_while(|&calls| calls < 2 || start.elapsed() < TURN) {
        let before = Instant::now();
        call();
        best = best.min(before.elapsed());
    }
    best.as_secs_f64() * 1e3
}

/// The JIT's time and the library's.
fn race(entry: &Entry) -> Result<[f64; 2], Box<dyn Error>> {
    let (settings, target) = (Settings::parse(entry, &[""; 0])?, Target::host());
    let built = (entry.build)(&settings, None)?;
    (built.schedule)(&target);
    let length = |axis: &&str| match (entry.name, *axis) {
        ("conv_layer", "N") => 4,
        ("conv_layer", "H" | "W") => 82,
        (_, "CI" | "CO") => 128,
        (_, "W") => 2560,
        (_, "H") => 1536,
        _ => axis.parse().unwrap_or(1024),
    };
    let shapes: Vec<Vec<_>> =
        entry.inputs.iter().map(|i| i.axes.iter().map(length).collect()).collect();
    let inputs = entry.inputs.iter().zip(&shapes).map(|(input, shape)| noise(input.ty, shape));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let shape =
        (entry.output_shape)(&shapes.iter().map(Vec::as_slice).collect::<Vec<_>>(), &settings);
    let mut output = noise(entry.output_type, &shape)?;

    let (pipeline, folder) = (Pipeline::new(&built.output), tempfile::tempdir()?);
    let kernel = pipeline.compile(&target)?;
    let arguments = kernel.params().iter().map(Argument::from);
    let arguments: Vec<_> = arguments.chain(built.inputs.iter().map(Argument::from)).collect();
    let library = Library::new(entry.name, &pipeline, arguments, &target)?;
    let path = library.write(&folder, &[FileKind::SharedLibrary])?.remove(0);
    // SAFETY: the library runs nothing as it loads, and has this function with this type.
    let (function, _library) = unsafe {
        let library = libloading::Library::new(path)?;
        let name = format!("{}_argv", entry.name);
        (*library.get::<unsafe extern "C" fn(*const *mut c_void) -> i32>(name.as_bytes())?, library)
    };
    // The low bytes come first on every processor that has a JIT.
    let mut params: Vec<u64> = kernel.params().iter().filter_map(Param::bits).collect();
    let mut buffers: Vec<_> = inputs.iter().chain([&output]).map(describe).collect();
    let args = params.iter_mut().map(|bits| (&raw mut *bits).cast());
    let args: Vec<_> = args.chain(buffers.iter_mut().map(|b| (&raw mut *b).cast())).collect();

    let mut call = kernel.call().output(output.view_mut());
    for (input, buffer) in built.inputs.iter().zip(&inputs) {
        call = call.input(input, buffer.view());
    }
    let mut times = [f64::MAX; 2];
    for _ in 0..TURNS {
        times[0] = times[0].min(best(|| call.run().unwrap()));
        // SAFETY: the arguments are those that the library was made for, and are all alive.
        times[1] = times[1].min(best(|| assert_eq!(unsafe { function(args.as_ptr()) }, 0)));
    }
    Ok(times)
}

fn main() -> Result<(), Box<dyn Error>> {
    let names: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("{:16} {:>9} {:>11} {:>6}", "pipeline", "JIT ms", "library ms", "ratio");
    for entry in ENTRIES.iter().filter(|e| names.is_empty() || names.iter().any(|n| n == e.name)) {
        let [jit, library] = race(entry)?;
        println!("{:16} {jit:9.3} {library:11.3} {:6.3}", entry.name, library / jit);
    }
    Ok(())
}
