//! NVIDIA's driver.
//!
//! Work goes to the default stream of a device's primary context, so it is in order with that of
//! other libraries in the process, and their memory is ours to use.

use super::driver::{Address, Arg, Driver, Fault, Found, Module, kernel_symbol};
use super::program::Manifest;
use super::{Backend, DeviceInfo};
use crate::KernelError;
use crate::error::kernel_error;
use cudarc::driver::sys::{self, CUdevice_attribute, CUfunction_attribute, CUjit_option, CUresult};
use smallvec::SmallVec;
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;

/// That of the PTX that the compiler writes.
const OLDEST_CAPABILITY: i32 = 6;

fn check(result: CUresult) -> Result<(), Fault> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Fault::OutOfMemory),
        other => Err(Fault::Other(format!("{other:?}"))),
    }
}

/// What a call writes through its first argument, which starts as `value`.
fn answer<T>(mut value: T, call: impl FnOnce(*mut T) -> CUresult) -> Result<T, Fault> {
    check(call(&mut value)).map(|()| value)
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn find() -> Result<Vec<Found>, KernelError> {
    // SAFETY: this loads NVIDIA's library, without which every other call would panic.
    if !unsafe { sys::is_culib_present() } {
        return Err(
            kernel_error!(Device, "CUDA is not installed: the driver's library, libcuda, was not found"; "install NVIDIA's driver; no toolkit is needed"),
        );
    }
    // SAFETY: the library is there, and each call is given room for its answer.
    let count = unsafe {
        check(sys::cuInit(0)).and_then(|()| answer(0, |count| sys::cuDeviceGetCount(count)))
    };
    let found = count.and_then(|count| (0..count).map(describe).collect::<Result<Vec<_>, _>>());
    let cause = match found {
        Ok(found) if !found.is_empty() => return Ok(found),
        Err(Fault::Other(words)) => format!(" ({words})"),
        _ => String::new(),
    };
    Err(
        kernel_error!(Device, "CUDA is installed, but its driver finds no device{cause}"; "check that `nvidia-smi` lists a card, and that CUDA_VISIBLE_DEVICES does not hide it"),
    )
}

fn describe(ordinal: i32) -> Result<Found, Fault> {
    use CUdevice_attribute::*;
    // SAFETY: the driver is initialised, and each call is given room for its answer.
    let (device, name, memory_bytes, version) = unsafe {
        let device = answer(0, |device| sys::cuDeviceGet(device, ordinal))?;
        let name = answer([0u8; 256], |name| sys::cuDeviceGetName(name.cast(), 255, device))?;
        let bytes = answer(0, |bytes| sys::cuDeviceTotalMem_v2(bytes, device))?;
        (device, name, bytes as u64, answer(0, |version| sys::cuDriverGetVersion(version))?)
    };
    // SAFETY: as above.
    let attribute =
        |which| answer(0, |value| unsafe { sys::cuDeviceGetAttribute(value, which, device) });
    let usual_shared = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
    let shared =
        attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?.max(usual_shared);
    let capability = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let info = DeviceInfo {
        backend: Backend::Cuda,
        index: ordinal as usize,
        name: text(&name),
        driver: format!("CUDA {}.{}", version / 1000, version % 1000 / 10),
        is_gpu: true,
        compute_units: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
        memory_bytes,
        max_buffer_bytes: memory_bytes,
        max_threads: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u64,
        shared_bytes: shared as u64,
        has_f64: true,
        has_wide_atomics: true,
        has_exact_division: true,
        keeps_subnormals: true,
    };
    let open = move || {
        if capability < OLDEST_CAPABILITY {
            return Err(Fault::Other(format!(
                "its compute capability is {capability}, and {OLDEST_CAPABILITY} is the oldest supported"
            )));
        }
        // SAFETY: the device exists. Its context is never released.
        let context = answer(null_mut(), |context| unsafe {
            sys::cuDevicePrimaryCtxRetain(context, device)
        })?;
        Ok(Box::new(Cuda { context, more_shared: (shared > usual_shared).then_some(shared) })
            as Box<dyn Driver>)
    };
    Ok(Found { info, open: Box::new(open) })
}

struct Cuda {
    context: sys::CUcontext,
    /// The shared memory that a kernel can have by asking for it.
    more_shared: Option<i32>,
}

// SAFETY: any thread may make a context current, and the driver's calls are thread-safe.
unsafe impl Send for Cuda {}
// SAFETY: as above.
unsafe impl Sync for Cuda {}

impl Cuda {
    /// Leaves the thread's current context as it was, since another library may have set it.
    fn within<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        // SAFETY: the context is retained.
        check(unsafe { sys::cuCtxPushCurrent_v2(self.context) })?;
        let result = work();
        // SAFETY: this pops what was pushed above.
        _ = answer(null_mut(), |popped| unsafe { sys::cuCtxPopCurrent_v2(popped) });
        result
    }

    fn function(
        &self,
        module: sys::CUmodule,
        number: usize,
    ) -> Result<(sys::CUfunction, u64), Fault> {
        use CUfunction_attribute::*;
        let name = CString::new(kernel_symbol(number)).unwrap_or_default();
        // SAFETY: the module is loaded in the current context, and each call has room for its answer.
        unsafe {
            let function = answer(null_mut(), |function| {
                sys::cuModuleGetFunction(function, module, name.as_ptr())
            })?;
            if let Some(bytes) = self.more_shared {
                check(sys::cuFuncSetAttribute(
                    function,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    bytes,
                ))?;
            }
            let threads = answer(0, |most| {
                sys::cuFuncGetAttribute(most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function)
            })?;
            Ok((function, threads as u64))
        }
    }
}

impl Driver for Cuda {
    fn allocate(&self, bytes: usize) -> Result<Address, Fault> {
        // SAFETY: the call is given room for its answer.
        self.within(|| answer(0, |address| unsafe { sys::cuMemAlloc_v2(address, bytes) }))
    }

    unsafe fn free(&self, memory: Address) {
        // SAFETY: our caller's promise, once the queue is empty.
        _ = self.within(|| unsafe {
            check(sys::cuCtxSynchronize()).and(check(sys::cuMemFree_v2(memory)))
        });
    }

    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<(), Fault> {
        // SAFETY: our caller's promise. The call returns once it has read the host's memory.
        self.within(|| check(unsafe { sys::cuMemcpyHtoD_v2(to, from.cast(), bytes) }))
    }

    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<(), Fault> {
        // SAFETY: our caller's promise. The call returns once the copy is done.
        self.within(|| check(unsafe { sys::cuMemcpyDtoH_v2(to.cast(), from, bytes) }))
    }

    fn load(&'static self, manifest: &Manifest) -> Result<Box<dyn Module>, Fault> {
        let (ptx, mut log) = (CString::new(&*manifest.text).unwrap_or_default(), [0u8; 4096]);
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values =
            [log.as_mut_ptr().cast::<c_void>(), std::ptr::without_provenance_mut(log.len() - 1)];
        // SAFETY: the text ends in a zero, and the log has the room that its option says.
        let load = |module| unsafe {
            sys::cuModuleLoadDataEx(
                module,
                ptx.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        let module = self.within(|| answer(null_mut(), load)).map_err(|fault| match fault {
            Fault::Other(words) => Fault::Other(format!("{words} {}", text(&log))),
            fault => fault,
        })?;
        let mut loaded = Loaded { cuda: self, module, functions: Vec::new() };
        loaded.functions = self.within(|| {
            (0..manifest.kernels.len()).map(|number| self.function(module, number)).collect()
        })?;
        Ok(Box::new(loaded))
    }

    fn wait(&self) -> Result<(), Fault> {
        // SAFETY: a context is current.
        self.within(|| check(unsafe { sys::cuCtxSynchronize() }))
    }
}

struct Loaded {
    cuda: &'static Cuda,
    module: sys::CUmodule,
    /// With the most threads of each.
    functions: Vec<(sys::CUfunction, u64)>,
}

// SAFETY: the handles never change, and the driver's calls are thread-safe.
unsafe impl Send for Loaded {}
// SAFETY: as above.
unsafe impl Sync for Loaded {}

impl Module for Loaded {
    fn max_threads(&self, kernel: usize) -> u64 {
        self.functions[kernel].1
    }

    unsafe fn launch(
        &self,
        kernel: usize,
        blocks: [u64; 3],
        threads: u64,
        args: &[Arg],
    ) -> Result<(), Fault> {
        let mut shared = 0;
        let word = |arg: &Arg| match *arg {
            Arg::Memory(word) | Arg::Word(word) => word,
            Arg::Shared(bytes) => {
                shared += bytes;
                shared - bytes
            }
        };
        let mut words: SmallVec<[u64; 32]> = args.iter().map(word).collect();
        let mut places: SmallVec<[*mut c_void; 32]> =
            words.iter_mut().map(|word| std::ptr::from_mut(word).cast()).collect();
        let (function, [x, y, z]) = (self.functions[kernel].0, blocks.map(|side| side as u32));
        self.cuda.within(|| {
            // SAFETY: our caller's promise. Each parameter takes 64 bits, which the call copies.
            check(unsafe {
                sys::cuLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    threads as u32,
                    1,
                    1,
                    shared as u32,
                    null_mut(),
                    places.as_mut_ptr(),
                    null_mut(),
                )
            })
        })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: once the queue is empty, nothing uses the module.
        _ = self.cuda.within(|| unsafe {
            check(sys::cuCtxSynchronize()).and(check(sys::cuModuleUnload(self.module)))
        });
    }
}
