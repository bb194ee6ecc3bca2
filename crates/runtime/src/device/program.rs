//! A pipeline's kernels as the compiler describes them, and their code on each device.
//!
//! `docs/runtime.md` describes the interface.

#![allow(missing_docs)]

use super::driver::Module;
use super::{Backend, Device};
use crate::KernelError;
use crate::error::kernel_error;
use crate::process::lock;
use std::borrow::Cow;
use std::sync::{Arc, Mutex};

#[derive(Debug)]
pub struct Manifest {
    pub backend: Backend,
    /// PTX or OpenCL C.
    pub text: Cow<'static, str>,
    pub kernels: Vec<DeviceKernel>,
    /// The call's buffers, and then scratch.
    pub buffers: Vec<DeviceBuffer>,
    pub needs: Needs,
    pub log_records: u32,
    pub record_words: u32,
}

#[derive(Clone, Debug)]
pub struct DeviceKernel {
    /// The function and the line that errors name.
    pub name: Cow<'static, str>,
    pub threads: u64,
    pub memories: Vec<KernelMemory>,
    pub has_table: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KernelMemory {
    Read(u32),
    Written(u32),
    Shared,
    Scratch,
    Log,
}

#[derive(Clone, Debug)]
pub struct DeviceBuffer {
    /// In quotes.
    pub name: Cow<'static, str>,
    pub is_overwritten: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub doubles: bool,
    pub wide_atomics: bool,
    pub exact_division: bool,
}

pub struct DeviceProgram {
    pub manifest: Manifest,
    /// For each buffer, whether any kernel has it.
    pub(super) is_used: Vec<bool>,
    modules: Mutex<Vec<(Device, Arc<dyn Module>)>>,
}

impl DeviceProgram {
    pub fn new(manifest: Manifest) -> DeviceProgram {
        let mut is_used = vec![false; manifest.buffers.len()];
        for memory in manifest.kernels.iter().flat_map(|kernel| &kernel.memories) {
            if let KernelMemory::Read(buffer) | KernelMemory::Written(buffer) = *memory {
                is_used[buffer as usize] = true;
            }
        }
        DeviceProgram { manifest, is_used, modules: Mutex::default() }
    }

    /// Compiles on first use. Nothing if there is no kernel.
    pub(super) fn module(&self, device: Device) -> Result<Option<Arc<dyn Module>>, KernelError> {
        let (manifest, mut modules) = (&self.manifest, lock(&self.modules));
        if let Some((_, module)) = modules.iter().find(|module| module.0 == device) {
            return Ok(Some(module.clone()));
        }
        if device.backend() != manifest.backend {
            return Err(
                kernel_error!(Device, "the kernel was compiled for {}, but was given {device}", manifest.backend; "open a device of the target's back end"),
            );
        }
        if manifest.kernels.is_empty() {
            return Ok(None);
        }
        manifest.check_needs(device)?;
        manifest.check_threads(device, |_| device.info().max_threads)?;
        let module = device
            .0
            .driver
            .load(manifest)
            .map_err(|fault| fault.explain(device.info(), "compiling kernels"))?;
        manifest.check_threads(device, |kernel| module.max_threads(kernel))?;
        modules.push((device, module.into()));
        Ok(modules.last().map(|module| module.1.clone()))
    }
}

impl Manifest {
    fn check_needs(&self, device: Device) -> Result<(), KernelError> {
        let (needs, info) = (self.needs, device.info());
        let all = [
            (needs.doubles && !info.has_f64, "f64"),
            (needs.wide_atomics && !info.has_wide_atomics, "atomic updates of 64-bit values"),
            (
                needs.exact_division && !info.has_exact_division,
                "correctly rounded division and square roots of f32",
            ),
        ];
        let missing: Vec<_> = all.iter().filter(|need| need.0).map(|need| need.1).collect();
        match missing.is_empty() {
            true => Ok(()),
            false => Err(
                kernel_error!(Device, "the pipeline needs {}, which {device} lacks", missing.join(" and "); "choose another device, or leave those functions on the processor"),
            ),
        }
    }

    fn check_threads(
        &self,
        device: Device,
        limit: impl Fn(usize) -> u64,
    ) -> Result<(), KernelError> {
        match self
            .kernels
            .iter()
            .enumerate()
            .find(|(number, kernel)| kernel.threads > limit(*number))
        {
            None => Ok(()),
            Some((number, DeviceKernel { name, threads, .. })) => Err(
                kernel_error!(Schedule, "the schedule of {name} needs {threads} threads in a block, but {device} has at most {}", limit(number);
                    "use smaller tiles, or give each thread several points"),
            ),
        }
    }
}
