//! OpenCL's drivers, through the system's loader.

use super::driver::{Address, Arg, Driver, Fault, Found, Module, kernel_symbol};
use super::program::Manifest;
use super::{Backend, DeviceInfo};
use crate::KernelError;
use crate::error::kernel_error;
use crate::process::lock;
use opencl3::command_queue::{self, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{self, Device};
use opencl3::error_codes::{self, ClError};
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory;
use opencl3::platform::{Platform, get_platforms};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_mem};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

/// Some drivers queue without limit, so we wait after this many launches.
const MAX_QUEUED: u32 = 1024;

impl From<ClError> for Fault {
    fn from(error: ClError) -> Fault {
        match error.0 {
            error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | error_codes::CL_OUT_OF_HOST_MEMORY => {
                Fault::OutOfMemory
            }
            _ => Fault::Other(error.to_string()),
        }
    }
}

pub(super) fn find() -> Result<Vec<Found>, KernelError> {
    // Some loaders and drivers are not safe to start from two threads.
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = lock(&STARTING);
    let help = "install your GPU's OpenCL driver or, to run on the processor, PoCL (Debian's `pocl-opencl-icd`)";
    let platforms = match get_platforms() {
        Err(ClError(error_codes::DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(
                kernel_error!(Device, "OpenCL is not installed: its library, libOpenCL, was not found"; "{help}"),
            );
        }
        Ok(platforms) if !platforms.is_empty() => platforms,
        _ => {
            return Err(
                kernel_error!(Device, "OpenCL's library is installed, but there is no platform behind it"; "{help}"),
            );
        }
    };
    // A driver whose card is gone must not hide the others.
    let mut found = Vec::new();
    for platform in &platforms {
        let ids = platform.get_devices(device::CL_DEVICE_TYPE_ALL).unwrap_or_default();
        found.extend(ids.into_iter().filter_map(|id| describe(platform, Device::new(id)).ok()));
    }
    if found.is_empty() {
        let names: Vec<_> = platforms.iter().filter_map(|platform| platform.name().ok()).collect();
        return Err(
            kernel_error!(Device, "OpenCL is installed, but its platforms ({}) have no device", names.join(", "); "{help}"),
        );
    }
    found.sort_by_key(|found| !found.info.is_gpu);
    found.iter_mut().enumerate().for_each(|(index, found)| found.info.index = index);
    Ok(found)
}

fn describe(platform: &Platform, device: Device) -> Result<Found, ClError> {
    let (extensions, floats) = (device.extensions()?, device.single_fp_config()?);
    let has = |name| extensions.split_whitespace().any(|extension| extension == name);
    let widest = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
    let divides_exactly = floats & device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
    let info = DeviceInfo {
        backend: Backend::OpenCl,
        index: 0,
        name: device.name()?.trim().to_owned(),
        driver: format!("{} {}", platform.name()?.trim(), device.driver_version()?.trim()),
        is_gpu: device.dev_type()? & device::CL_DEVICE_TYPE_CPU == 0,
        compute_units: device.max_compute_units()?,
        memory_bytes: device.global_mem_size()?,
        max_buffer_bytes: device.max_mem_alloc_size()?,
        max_threads: device.max_work_group_size()?.min(widest) as u64,
        shared_bytes: device.local_mem_size()?,
        has_f64: has("cl_khr_fp64"),
        has_wide_atomics: has("cl_khr_int64_base_atomics"),
        has_exact_division: divides_exactly || has("cl_khr_fp64"),
        keeps_subnormals: floats & device::CL_FP_DENORM != 0,
    };
    let open = move || {
        let context = Context::from_device(&device)?;
        let queue = Mutex::new(CommandQueue::create_default(&context, 0)?);
        Ok(Box::new(OpenCl { device, queue, context, divides_exactly, queued: AtomicU32::new(0) })
            as Box<dyn Driver>)
    };
    Ok(Found { info, open: Box::new(open) })
}

struct OpenCl {
    device: Device,
    /// Not every driver lets two threads into one queue.
    queue: Mutex<CommandQueue>,
    context: Context,
    divides_exactly: bool,
    queued: AtomicU32,
}

fn handle(memory: Address) -> cl_mem {
    std::ptr::with_exposed_provenance_mut(memory as usize)
}

impl Driver for OpenCl {
    fn allocate(&self, bytes: usize) -> Result<Address, Fault> {
        // SAFETY: no memory of the host's is involved.
        match unsafe {
            memory::create_buffer(self.context.get(), memory::CL_MEM_READ_WRITE, bytes, null_mut())
        } {
            Ok(buffer) => Ok(buffer.expose_provenance() as Address),
            Err(error_codes::CL_INVALID_BUFFER_SIZE | error_codes::CL_OUT_OF_RESOURCES) => {
                Err(Fault::OutOfMemory)
            }
            Err(code) => Err(ClError(code).into()),
        }
    }

    unsafe fn free(&self, memory: Address) {
        // SAFETY: our caller's promise. The driver keeps it for the work that is queued.
        _ = unsafe { memory::release_mem_object(handle(memory)) };
    }

    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<(), Fault> {
        let queue = lock(&self.queue);
        // SAFETY: our caller's promise, and the call blocks.
        let event = unsafe {
            command_queue::enqueue_write_buffer(
                queue.get(),
                handle(to),
                CL_BLOCKING,
                0,
                bytes,
                from.cast(),
                0,
                null(),
            )
        };
        Ok(Event::new(event.map_err(ClError)?).wait()?)
    }

    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<(), Fault> {
        let queue = lock(&self.queue);
        // SAFETY: our caller's promise, and the call blocks.
        let event = unsafe {
            command_queue::enqueue_read_buffer(
                queue.get(),
                handle(from),
                CL_BLOCKING,
                0,
                bytes,
                to.cast(),
                0,
                null(),
            )
        };
        Ok(Event::new(event.map_err(ClError)?).wait()?)
    }

    fn load(&'static self, manifest: &Manifest) -> Result<Box<dyn Module>, Fault> {
        let mut program = Program::create_from_source(&self.context, &manifest.text)?;
        let rounding = if self.divides_exactly {
            " -cl-fp32-correctly-rounded-divide-sqrt"
        } else {
            " -D OXY_THROUGH_F64"
        };
        let built = program.build(&[self.device.id()], &format!("-cl-std=CL1.2{rounding}"));
        let log = program.get_build_log(self.device.id()).unwrap_or_default();
        // The tests set this, to hold every driver's compiler to silence.
        let is_strict = std::env::var_os("OXY_OPENCL_STRICT").is_some();
        if built.is_err() || (is_strict && !log.trim().is_empty()) {
            return Err(Fault::Other(format!(
                "{}\n{}",
                ClError(built.err().map_or(0, |error| error.0)),
                log.trim()
            )));
        }
        let kernel = |number| {
            let kernel = Kernel::create(&program, &kernel_symbol(number))?;
            Ok((kernel.get_work_group_size(self.device.id())? as u64, Mutex::new((kernel, false))))
        };
        let kernels = (0..manifest.kernels.len()).map(kernel).collect::<Result<_, Fault>>()?;
        Ok(Box::new(Built { opencl: self, kernels, _program: program }))
    }

    fn wait(&self) -> Result<(), Fault> {
        self.queued.store(0, Ordering::Relaxed);
        Ok(lock(&self.queue).finish()?)
    }
}

struct Built {
    opencl: &'static OpenCl,
    /// The most threads of each kernel, the kernel, which holds its arguments, and whether it has run.
    kernels: Vec<(u64, Mutex<(Kernel, bool)>)>,
    _program: Program,
}

impl Module for Built {
    fn max_threads(&self, kernel: usize) -> u64 {
        self.kernels[kernel].0
    }

    unsafe fn launch(
        &self,
        kernel: usize,
        blocks: [u64; 3],
        threads: u64,
        args: &[Arg],
    ) -> Result<(), Fault> {
        let (OpenCl { queue, queued, .. }, (kernel, has_run)) =
            (self.opencl, &mut *lock(&self.kernels[kernel].1));
        let (all, each) = (
            [blocks[0] * threads, blocks[1], blocks[2]].map(|side| side as usize),
            [threads as usize, 1, 1],
        );
        let queue = lock(queue);
        // SAFETY: our caller's promise; the two sizes have three sides each.
        unsafe {
            for (index, arg) in (0..).zip(args) {
                match *arg {
                    Arg::Memory(memory) => kernel.set_arg(index, &handle(memory))?,
                    Arg::Shared(bytes) => kernel.set_arg_local_buffer(index, bytes as usize)?,
                    Arg::Word(word) => kernel.set_arg(index, &word)?,
                }
            }
            queue.enqueue_nd_range_kernel(
                kernel.get(),
                3,
                null(),
                all.as_ptr(),
                each.as_ptr(),
                &[],
            )?;
        }
        // A driver may finish compiling at the first launch, and crash if the process ends meanwhile.
        let is_first = !std::mem::replace(has_run, true);
        match is_first || queued.fetch_add(1, Ordering::Relaxed) >= MAX_QUEUED {
            true => {
                queued.store(0, Ordering::Relaxed);
                Ok(queue.finish()?)
            }
            false => Ok(queue.flush()?),
        }
    }
}

impl Drop for Built {
    fn drop(&mut self) {
        _ = self.opencl.wait();
    }
}
