//! Hands a pipeline's kernels from the compiler to the runtime, neither of which knows the other.

use super::machine_code::llvm_error;
use crate::export::Exported;
use crate::{Backend, Result, Target};
use oxyhalide_codegen::device::DeviceCode;
use oxyhalide_lower::Lowered;
use oxyhalide_lower::gpu::{BufferSpec, KernelSpec, LOG_RECORDS, Memory};
use oxyhalide_runtime::internal::{DeviceBuffer, DeviceKernel, KernelMemory, Manifest, Needs};

pub(crate) fn device_code(lowered: &Lowered, target: &Target) -> Result<DeviceCode> {
    DeviceCode::new(lowered, target.language()).map_err(llvm_error)
}

pub(crate) fn manifest(code: DeviceCode, backend: Backend, exported: &Exported) -> Manifest {
    let memory = |memory| match memory {
        Memory::Read(buffer) => KernelMemory::Read(buffer),
        Memory::Written(buffer) => KernelMemory::Written(buffer),
        Memory::Shared => KernelMemory::Shared,
        Memory::Scratch => KernelMemory::Scratch,
        Memory::Log => KernelMemory::Log,
    };
    let kernel = |KernelSpec { func, at, threads, memories, has_table }| {
        let name = format!("`{}` ({})", exported.program.func(func).name, exported.location(at));
        DeviceKernel {
            name: name.into(),
            threads,
            memories: memories.into_iter().map(memory).collect(),
            has_table,
        }
    };
    let buffer = |BufferSpec { name, is_overwritten }| DeviceBuffer {
        name: format!("`{name}`").into(),
        is_overwritten,
    };
    let needs = code.needs;
    Manifest {
        backend,
        text: code.text.into(),
        kernels: code.kernels.into_iter().map(kernel).collect(),
        buffers: code.buffers.into_iter().map(buffer).collect(),
        needs: Needs {
            doubles: needs.doubles,
            wide_atomics: needs.wide_atomics,
            exact_division: needs.exact_division,
        },
        log_records: LOG_RECORDS,
        record_words: code.record_words,
    }
}
