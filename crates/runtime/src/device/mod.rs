//! GPUs, through CUDA or OpenCL. Both drivers are loaded at run time, so a program starts and says
//! what is missing on a machine that has neither.
//!
//! ```no_run
//! use oxyhalide_runtime::device::{Backend, Device};
//!
//! let device = Device::open(Backend::OpenCl, 0)?;
//! println!("{} has {} bytes", device.info().name, device.info().memory_bytes);
//! # Ok::<(), oxyhalide_runtime::KernelError>(())
//! ```

#[cfg(feature = "gpu")]
mod cuda;
#[cfg_attr(not(feature = "gpu"), allow(dead_code))]
mod driver;
pub(crate) mod memory;
pub(crate) mod mirror;
#[cfg(feature = "gpu")]
mod opencl;
pub(crate) mod program;
pub(crate) mod session;

pub use crate::buffer::CudaPointer;

use crate::KernelError;
use crate::error::kernel_error;
use crate::process::lock;
use driver::{Driver, Fault, Found};
use memory::Pool;
use std::fmt;
use std::sync::Mutex;

/// A way to reach GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA's driver.
    Cuda,
    /// Any driver of OpenCL 1.2 or later.
    OpenCl,
}

impl Backend {
    /// Every back end.
    pub const ALL: &[Backend] = &[Backend::Cuda, Backend::OpenCl];

    /// Its name in a target: `cuda` or `opencl`.
    pub fn name(self) -> &'static str {
        match self {
            Backend::Cuda => "cuda",
            Backend::OpenCl => "opencl",
        }
    }

    /// Its devices, of which there is at least one, or why it has none. GPUs come first.
    pub fn devices(self) -> Result<Vec<DeviceInfo>, KernelError> {
        Ok(self.find()?.into_iter().map(|found| found.info).collect())
    }

    #[cfg(feature = "gpu")]
    fn find(self) -> Result<Vec<Found>, KernelError> {
        match self {
            Backend::Cuda => cuda::find(),
            Backend::OpenCl => opencl::find(),
        }
    }

    #[cfg(not(feature = "gpu"))]
    fn find(self) -> Result<Vec<Found>, KernelError> {
        Err(
            kernel_error!(Device, "this program was built without {self}"; "turn on the `gpu` feature of `oxyhalide-runtime`"),
        )
    }
}

/// Prints `CUDA` or `OpenCL`.
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Backend::Cuda => "CUDA",
            Backend::OpenCl => "OpenCL",
        })
    }
}

/// What a device is and what it can do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The back end that reaches it.
    pub backend: Backend,
    /// Its number there.
    pub index: usize,
    /// The name that its driver gives it.
    pub name: String,
    /// The driver, with its version.
    pub driver: String,
    /// False for a processor that an OpenCL driver runs kernels on.
    pub is_gpu: bool,
    /// Its multiprocessors or cores.
    pub compute_units: u32,
    /// All its memory.
    pub memory_bytes: u64,
    /// The size of the largest buffer.
    pub max_buffer_bytes: u64,
    /// The most threads in a block.
    pub max_threads: u64,
    /// The most memory that a block can share.
    pub shared_bytes: u64,
    /// Whether it computes with `f64`.
    pub has_f64: bool,
    /// Whether it updates 64-bit values atomically.
    pub has_wide_atomics: bool,
    /// Whether it rounds the division and square root of `f32` correctly, if need be by way of `f64`.
    pub has_exact_division: bool,
    /// If false, results that pass through a subnormal `f32` differ from a processor's.
    pub keeps_subnormals: bool,
}

/// An open device. It stays open until the process ends, and any thread may use it.
///
/// Work is queued in order, and a call returns without waiting for it unless it has to copy a
/// result back.
#[derive(Clone, Copy)]
pub struct Device(&'static Open);

struct Open {
    info: DeviceInfo,
    driver: Box<dyn Driver>,
    pool: Mutex<Pool>,
}

impl Device {
    /// The device of this number among [`Backend::devices`].
    pub fn open(backend: Backend, index: usize) -> Result<Device, KernelError> {
        static OPEN: Mutex<Vec<Device>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some(&device) =
            open.iter().find(|d| (d.backend(), d.info().index) == (backend, index))
        {
            return Ok(device);
        }
        let mut found = backend.find()?;
        if index >= found.len() {
            let known: Vec<_> =
                found.iter().map(|f| format!("{} ({})", f.info.index, f.info.name)).collect();
            return Err(
                kernel_error!(Device, "{backend} has no device {index}"; "its devices are: {}", known.join(", ")),
            );
        }
        let Found { info, open: start } = found.swap_remove(index);
        let driver = start().map_err(|fault| fault.explain(&info, "starting"))?;
        open.push(Device(Box::leak(Box::new(Open { info, driver, pool: Mutex::default() }))));
        Ok(open[open.len() - 1])
    }

    /// The device whose number is in `OXY_DEVICE`, else in `HL_GPU_DEVICE`, else device 0.
    pub fn from_env(backend: Backend) -> Result<Device, KernelError> {
        for variable in ["OXY_DEVICE", "HL_GPU_DEVICE"] {
            let text = std::env::var_os(variable).unwrap_or_default().display().to_string();
            if !text.trim().is_empty() {
                let index = text.trim().parse().map_err(|_| {
                    kernel_error!(Device, "{variable} is {text:?}, which is not the number of a {backend} device"; "unset it, or set it to 0 for the first")
                })?;
                return Device::open(backend, index);
            }
        }
        Device::open(backend, 0)
    }

    /// What it is and what it can do.
    pub fn info(&self) -> &'static DeviceInfo {
        &self.0.info
    }

    /// The back end that reaches it.
    pub fn backend(&self) -> Backend {
        self.0.info.backend
    }

    /// Returns once all the work queued so far is done, as a measurement of time needs.
    pub fn wait(&self) -> Result<(), KernelError> {
        self.0.driver.wait().map_err(|fault| fault.explain(self.info(), "running kernels"))
    }

    /// Gives the driver back the memory that is being kept for later calls.
    pub fn release_memory(&self) {
        lock(&self.0.pool).trim(&*self.0.driver, 0);
    }

    /// Some drivers find memory for a buffer only at its first use, so that is where they run out.
    fn with_room(&self, work: impl Fn() -> Result<(), Fault>) -> Result<(), Fault> {
        match work() {
            Err(Fault::OutOfMemory) => {
                self.release_memory();
                self.0.driver.wait().and_then(|()| work())
            }
            outcome => outcome,
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

/// Prints, for example, `CUDA device 0 (NVIDIA H100)`.
impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} device {} ({})", self.backend, self.index, self.name)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.info(), f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.info(), f)
    }
}
