//! The functions that generated code calls.

use super::{CallError, Context};
use crate::threads;
use std::ffi::{c_int, c_void};

const FAILED: i32 = -1;

type Task = unsafe extern "C" fn(&Context, usize, i64) -> i32;

/// The compiler knows the order of these.
#[repr(C)]
pub(super) struct Imports {
    parallel_for: unsafe extern "C" fn(&Context, Task, usize, i64) -> i32,
    allocate: extern "C" fn(&Context, i64) -> *mut u8,
    free: unsafe extern "C" fn(&Context, *mut u8),
    fail: unsafe extern "C" fn(&Context, u32, *const i64, i32) -> i32,
    host_call: unsafe extern "C" fn(&Context, u32, *const u64, i32, *mut u64) -> i32,
}

pub(super) static IMPORTS: Imports = Imports { parallel_for, allocate, free, fail, host_call };

// The closure is a pointer that only the task looks behind.
unsafe extern "C" fn parallel_for(
    context: &Context,
    task: Task,
    closure: usize,
    count: i64,
) -> i32 {
    let call = std::ptr::from_ref(context).addr();
    let mut start = 0;
    while start < count {
        let batch = u32::try_from(count - start).unwrap_or(u32::MAX);
        // SAFETY: generated code passes a task that may run for each index on any thread.
        let task = |index| unsafe { task(context, closure, start + i64::from(index)) };
        match threads::parallel_for(call, context.threads, batch, &task) {
            0 => start += i64::from(batch),
            status => return status,
        }
    }
    0
}

extern "C" fn allocate(context: &Context, bytes: i64) -> *mut u8 {
    let memory = usize::try_from(bytes).ok().and_then(|bytes| context.allocate(bytes));
    memory.unwrap_or(std::ptr::null_mut())
}

unsafe extern "C" fn free(context: &Context, memory: *mut u8) {
    if !memory.is_null() {
        // SAFETY: generated code frees each of its allocations once.
        unsafe { context.free(memory) };
    }
}

/// # Safety
/// `start` points at `count` values, unless that is 0.
unsafe fn list<'a, T>(start: *const T, count: i32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count > 0 { unsafe { std::slice::from_raw_parts(start, count as usize) } } else { &[] }
}

unsafe extern "C" fn fail(context: &Context, check: u32, values: *const i64, count: i32) -> i32 {
    // SAFETY: generated code passes this many values.
    let values = unsafe { list(values, count) }.to_vec();
    context.fail(CallError::Check { check: check as usize, values });
    FAILED
}

unsafe extern "C" fn host_call(
    context: &Context,
    id: u32,
    args: *const u64,
    count: i32,
    result: *mut u64,
) -> i32 {
    // SAFETY: generated code passes this many arguments.
    let Some(value) = context.host_call(id, unsafe { list(args, count) }) else { return FAILED };
    // SAFETY: and somewhere to put the result.
    unsafe { result.write(value) };
    0
}

unsafe extern "C" {
    fn memcpy(to: *mut c_void, from: *const c_void, bytes: usize) -> *mut c_void;
    fn memmove(to: *mut c_void, from: *const c_void, bytes: usize) -> *mut c_void;
    fn memset(to: *mut c_void, byte: c_int, bytes: usize) -> *mut c_void;
}

/// The name and address of every function that generated code may call.
pub fn imports() -> Vec<(&'static str, usize)> {
    macro_rules! maths {
        ($float:ty, $method:ident($($arg:ident),*)) => {{
            extern "C" fn wrapper($($arg: $float),*) -> $float {
                <$float>::$method($($arg),*)
            }
            wrapper as *const ()
        }};
    }
    let symbols = [
        ("oxy_parallel_for", parallel_for as *const ()),
        ("oxy_allocate", allocate as *const ()),
        ("oxy_free", free as *const ()),
        ("oxy_fail", fail as *const ()),
        ("oxy_host_call", host_call as *const ()),
        // LLVM calls these where the processor has no instruction.
        ("memcpy", memcpy as *const ()),
        ("memmove", memmove as *const ()),
        ("memset", memset as *const ()),
        ("ceil", maths!(f64, ceil(x))),
        ("ceilf", maths!(f32, ceil(x))),
        ("floor", maths!(f64, floor(x))),
        ("floorf", maths!(f32, floor(x))),
        ("fma", maths!(f64, mul_add(x, y, z))),
        ("fmaf", maths!(f32, mul_add(x, y, z))),
        ("nearbyint", maths!(f64, round_ties_even(x))),
        ("nearbyintf", maths!(f32, round_ties_even(x))),
        ("rint", maths!(f64, round_ties_even(x))),
        ("rintf", maths!(f32, round_ties_even(x))),
        ("roundeven", maths!(f64, round_ties_even(x))),
        ("roundevenf", maths!(f32, round_ties_even(x))),
        ("trunc", maths!(f64, trunc(x))),
        ("truncf", maths!(f32, trunc(x))),
    ];
    symbols.map(|(name, function)| (name, function as usize)).into()
}
