//! The functions that generated code calls, with Rust functions in its place.

use oxyhalide_runtime::internal::{
    BufferSpec, CallError, Code, Context, Host, Options, Report, Signature, imports,
};
use oxyhalide_runtime::{Buffer, Guard, Type};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes everything on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

type Task = unsafe extern "C" fn(&Context, *const u64, i64) -> i32;

/// # Safety
/// `F` is the function's type.
unsafe fn import<F>(name: &str) -> F {
    static IMPORTS: LazyLock<Vec<(&str, usize)>> = LazyLock::new(imports);
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&IMPORTS.iter().find(|import| import.0 == name).unwrap().1) }
}

unsafe extern "C" fn bounds(_: &Context, _: *const u64, _: *mut i64) -> i32 {
    0
}

/// For each of ten indices, allocates `args[0]` bytes, writes the one at `args[1]` and calls the
/// host.
unsafe extern "C" fn body(context: &Context, args: *const u64) -> i32 {
    unsafe extern "C" fn task(context: &Context, args: *const u64, index: i64) -> i32 {
        type Allocate = extern "C" fn(&Context, u64) -> *mut u8;
        type Fail = extern "C" fn(&Context, i32, *const u64, i32) -> i32;
        type HostCall = extern "C" fn(&Context, i32, &i64, i32, &mut u64) -> i32;
        // SAFETY: these are the documented types. A write past the block is for a guard to catch.
        unsafe {
            let memory = import::<Allocate>("oxy_allocate")(context, *args);
            if memory.is_null() {
                return import::<Fail>("oxy_fail")(context, 7, args, 1);
            }
            memory.wrapping_add(*args.add(1) as usize).write_volatile(1);
            let status = import::<HostCall>("oxy_host_call")(context, 3, &index, 1, &mut 0);
            import::<extern "C" fn(&Context, *mut u8)>("oxy_free")(context, memory);
            status
        }
    }
    type ParallelFor = extern "C" fn(&Context, Task, *const u64, i64) -> i32;
    // SAFETY: this is the documented type.
    unsafe { import::<ParallelFor>("oxy_parallel_for")(context, task, args, 10) }
}

/// Also returns how often this thread allocated during the call itself.
fn call(params: [u64; 2], options: Options, host: &Host) -> Result<(Report, usize), CallError> {
    let spec = BufferSpec { ty: Type::U8, strides: Vec::new(), same_shape_as: None };
    let signature = Signature { params: 2, buffers: vec![spec], inputs: 0 };
    let (output, before) = (Buffer::<u8>::new([]).unwrap(), ALLOCATIONS.get());
    let context = Context::new(host, options).unwrap();
    // SAFETY: the functions above follow the signature.
    unsafe { Code { bounds, body }.run(&signature, &context, &params, &[(&output).into()]) }?;
    assert_eq!(context.live_blocks(), 0);
    Ok((context.report(), ALLOCATIONS.get() - before))
}

fn threads(threads: usize) -> Options {
    Options { threads, ..Options::default() }
}

#[test]
fn a_warm_call_allocates_nothing() {
    let seen = AtomicU64::new(0);
    let host = |_, args: &[u64]| Ok(seen.fetch_add(1 << args[0], Relaxed));
    for count in [1, 4, 1, 4] {
        call([5000, 4999], threads(count), &host).unwrap();
    }
    for count in [1, 4] {
        seen.store(0, Relaxed);
        assert_eq!(call([5000, 4999], threads(count), &host).unwrap().1, 0);
        assert_eq!(seen.load(Relaxed), 1023);
    }
}

#[test]
fn the_peak_counts_only_blocks_that_are_held_together() {
    let options = Options { measure: true, ..threads(1) };
    assert_eq!(call([5000, 0], options, &|_, _| Ok(0)).unwrap().0.peak_scratch_bytes, 5000);
}

#[test]
fn failures_come_back_from_any_thread() {
    let error =
        |bytes, host: &Host| format!("{:?}", call([bytes, 0], threads(4), host).unwrap_err());
    let huge = 1 << 62;
    assert_eq!(error(huge, &|_, _| Ok(0)), format!("Check {{ check: 7, values: [{huge}] }}"));
    let refuse = |_, args: &[u64]| if args == [9] { Err("no".into()) } else { Ok(0) };
    assert_eq!(error(1, &refuse), r#"Host { id: 3, error: "no" }"#);
    assert_eq!(error(1, &|_, _| panic!("oops")), r#"HostPanic { id: 3, message: "oops" }"#);
}

#[cfg(unix)]
#[test]
fn a_guard_page_stops_the_first_byte_outside() {
    let survives = |guard, offset: i64| {
        let options = Options { guard: Some(guard), ..threads(1) };
        // SAFETY: the child makes one call and exits, without leaving a core file.
        unsafe {
            import::<usize>("oxy_free");
            let child = libc::fork();
            if child == 0 {
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
                libc::_exit(call([128, offset as u64], options, &|_, _| Ok(0)).is_err().into());
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            status == 0
        }
    };
    assert_eq!([0, -1].map(|offset| survives(Guard::Start, offset)), [true, false]);
    assert_eq!([127, 128].map(|offset| survives(Guard::End, offset)), [true, false]);
}
