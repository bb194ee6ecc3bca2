//! The part of NVIDIA's driver that the runtime calls, over an interpreter of PTX.
//!
//! It refuses stray and misaligned accesses, barriers and shuffles that not every thread reaches,
//! and calls that the driver's documents forbid. It knows nothing of caches or of speed, and is no
//! proof that a card agrees.

#![allow(non_snake_case)]

mod arithmetic;
mod block;
mod memory;
mod ptx;

use memory::Heap;
use ptx::Kernel;
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

type Status = u32;
const SUCCESS: Status = 0;
const INVALID_VALUE: Status = 1;
const OUT_OF_MEMORY: Status = 2;
const NO_DEVICE: Status = 100;
const INVALID_CONTEXT: Status = 201;
const INVALID_PTX: Status = 218;
const NOT_FOUND: Status = 500;
const ILLEGAL_ADDRESS: Status = 700;

const MAX_THREADS: u32 = 1024;
const USUAL_SHARED: u32 = 48 << 10;
const MAX_SHARED: u32 = 64 << 10;

static DEVICES: [Mutex<Heap>; 2] = [Mutex::new(Heap::new(1)), Mutex::new(Heap::new(2))];

thread_local! {
    /// A context is its device's number plus 1.
    static CONTEXTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

struct Function {
    kernel: Kernel,
    allowed_shared: AtomicU32,
}

type Module = Vec<Function>;

fn in_context(work: impl FnOnce(MutexGuard<Heap>) -> Option<Status>) -> Status {
    let current = CONTEXTS.try_with(|stack| stack.borrow().last().copied()).ok().flatten();
    match current.and_then(|context| DEVICES.get(context - 1)?.lock().ok()) {
        Some(heap) => work(heap).unwrap_or(INVALID_VALUE),
        None => INVALID_CONTEXT,
    }
}

fn give<T>(place: &mut T, value: T) -> Status {
    *place = value;
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(_flags: u32) -> Status {
    if std::env::var("CUDA_VISIBLE_DEVICES").as_deref() == Ok("") { NO_DEVICE } else { SUCCESS }
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: &mut i32) -> Status {
    give(version, 12_000)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: &mut i32) -> Status {
    give(count, DEVICES.len() as i32)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: &mut i32, ordinal: i32) -> Status {
    give(device, ordinal)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetName(name: &mut [u8; 10], room: i32, _device: i32) -> Status {
    if room < 10 { INVALID_VALUE } else { give(name, *b"simulator\0") }
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: &mut usize, _device: i32) -> Status {
    give(bytes, memory::TOTAL)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: &mut u32, attribute: u32, _device: i32) -> Status {
    let (multiprocessors, capability) = (16, 75);
    let known = [
        (1, MAX_THREADS),
        (8, USUAL_SHARED),
        (97, MAX_SHARED),
        (multiprocessors, 1),
        (capability, 7),
    ];
    known.iter().find(|each| each.0 == attribute).map_or(INVALID_VALUE, |each| give(value, each.1))
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: &mut usize, device: i32) -> Status {
    give(context, device as usize + 1)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPushCurrent_v2(context: usize) -> Status {
    CONTEXTS
        .try_with(|stack| stack.borrow_mut().push(context))
        .map_or(INVALID_CONTEXT, |()| SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPopCurrent_v2(context: &mut usize) -> Status {
    CONTEXTS.with_borrow_mut(Vec::pop).map_or(INVALID_CONTEXT, |popped| give(context, popped))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    in_context(|_| Some(SUCCESS))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: &mut u64, bytes: usize) -> Status {
    in_context(|mut heap| {
        (bytes > 0).then(|| heap.allocate(bytes).map_or(OUT_OF_MEMORY, |new| give(address, new)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Status {
    in_context(|mut heap| heap.free(address).then_some(SUCCESS))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize) -> Status {
    in_context(|mut heap| {
        // SAFETY: the caller has this many bytes.
        unsafe { from.copy_to(heap.range(to, bytes)?.as_mut_ptr(), bytes) };
        Some(SUCCESS)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize) -> Status {
    in_context(|mut heap| {
        // SAFETY: the caller has room for this many bytes.
        unsafe { to.copy_from(heap.range(from, bytes)?.as_ptr(), bytes) };
        Some(SUCCESS)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: &mut *mut Module,
    text: *const c_char,
    _count: u32,
    _options: *const c_void,
    _values: *const c_void,
) -> Status {
    // SAFETY: PTX ends in a zero.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    let function = |kernel| Function { kernel, allowed_shared: USUAL_SHARED.into() };
    in_context(|_| {
        Some(match ptx::parse(&text) {
            Ok(all) => {
                give(module, Box::into_raw(Box::new(all.into_iter().map(function).collect())))
            }
            Err(line) => {
                eprintln!("the CUDA simulator does not know `{line}`");
                INVALID_PTX
            }
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(_module: Box<Module>) -> Status {
    in_context(|_| Some(SUCCESS))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: &mut *const Function,
    module: &Module,
    name: *const c_char,
) -> Status {
    // SAFETY: a name ends in a zero.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    module.iter().find(|f| f.kernel.name == name).map_or(NOT_FOUND, |found| give(function, found))
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: &mut u32, attribute: u32, function: &Function) -> Status {
    const MOST_THREADS: u32 = 0;
    if attribute == MOST_THREADS { give(value, function.kernel.max_threads) } else { INVALID_VALUE }
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(function: &Function, attribute: u32, value: u32) -> Status {
    const DYNAMIC_SHARED: u32 = 8;
    if attribute != DYNAMIC_SHARED || value > MAX_SHARED {
        return INVALID_VALUE;
    }
    function.allowed_shared.store(value, Relaxed);
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: &Function,
    x: u32,
    y: u32,
    z: u32,
    threads: u32,
    rows: u32,
    layers: u32,
    shared_bytes: u32,
    _stream: *const c_void,
    arguments: *const &u64,
    _extra: *const c_void,
) -> Status {
    let kernel = &function.kernel;
    let ranges = [
        (x, i32::MAX as u32),
        (y, 65_535),
        (z, 65_535),
        (threads, kernel.max_threads),
        (rows, 1),
        (layers, 1),
    ];
    if ranges.iter().any(|&(value, most)| !(1..=most).contains(&value))
        || shared_bytes > function.allowed_shared.load(Relaxed)
    {
        return INVALID_VALUE;
    }
    // SAFETY: there is an argument for each parameter, and all of ours take 64 bits.
    let arguments = unsafe { std::slice::from_raw_parts(arguments, kernel.parameters) };
    let parameters = arguments.iter().flat_map(|word| word.to_le_bytes()).collect();
    in_context(|mut heap| {
        let spaces =
            memory::Spaces { heap: &mut heap, parameters, shared: vec![0; shared_bytes as usize] };
        let outcome = block::run_grid(kernel, [x, y, z], threads, spaces);
        let outcome = outcome.inspect_err(|fault| eprintln!("in {}: {fault}", kernel.name));
        Some(outcome.map_or(ILLEGAL_ADDRESS, |()| SUCCESS))
    })
}
