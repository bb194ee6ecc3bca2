//! LLVM's target machines. They are kept between compiles, because each builds large tables.

use super::api::{Api, CODE_MODEL_DEFAULT, CodeGenLevel, RELOC_PIC, RELOC_STATIC, Ref, c_string};
use super::compile::codegen_level;
use super::{Llvm, LlvmError, failed, lock};
use crate::cpu::{Cpu, Family, Isa};

/// This processor, in LLVM's words.
#[derive(Hash)]
pub(super) struct Host {
    triple: String,
    name: String,
    features: String,
}

impl Host {
    pub fn new(api: &Api) -> Host {
        api.initialize_target(if cfg!(target_arch = "aarch64") { "AArch64" } else { "X86" });
        let [triple, name, features] =
            [api.LLVMGetDefaultTargetTriple, api.LLVMGetHostCPUName, api.LLVMGetHostCPUFeatures]
                // SAFETY: each takes nothing and returns a message.
                .map(|get| unsafe { api.take_message(get()) });
        Host { triple, name, features }
    }
}

/// For one thread at a time.
pub(super) struct TargetMachine {
    pub machine: Ref,
    /// What a module must begin with, on one line so that LLVM's line numbers stay ours.
    pub header: String,
    pub level: CodeGenLevel,
    cpu: Cpu,
}

impl Llvm {
    /// LLVM's processor name and extra features.
    pub(super) fn processor(&self, cpu: &Cpu) -> (&str, &str) {
        if cpu.native { (&self.host.name, &self.host.features) } else { cpu.isa.llvm_processor() }
    }

    pub(super) fn take_machine(&self, cpu: &Cpu) -> Result<TargetMachine, LlvmError> {
        let (mut idle, level) = (lock(&self.idle_machines), codegen_level());
        if let Some(place) = idle.iter().rposition(|m| m.cpu == *cpu && m.level == level) {
            return Ok(idle.swap_remove(place));
        }
        let triple = match cpu.llvm_triple() {
            _ if cpu.is_local() => &self.host.triple,
            Some(triple) => triple,
            None => return Err(failed("choosing a target")(format!("{cpu:?} has no triple"))),
        };
        let (api, (name, features)) = (&self.api, self.processor(cpu));
        api.initialize_target(match cpu.isa.family() {
            Family::X86 => "X86",
            Family::Arm if cpu.isa == Isa::Neon => "AArch64",
            Family::Arm => "ARM",
            Family::RiscV => "RISCV",
            Family::PowerPc => "PowerPC",
            Family::Wasm => "WebAssembly",
            Family::Ptx => "NVPTX",
        });
        let [c_triple, name, features] = [triple, name, features].map(c_string);
        // SAFETY: the strings outlive the calls, and the lock keeps LLVM's registry still.
        unsafe {
            let mut target = Ref::NULL;
            api.check(|error| (api.LLVMGetTargetFromTriple)(c_triple.as_ptr(), &mut target, error))
                .map_err(failed("choosing a target"))?;
            drop(idle);
            let machine = (api.LLVMCreateTargetMachine)(
                target,
                c_triple.as_ptr(),
                name.as_ptr(),
                features.as_ptr(),
                level,
                if cpu.isa.family() == Family::Wasm { RELOC_STATIC } else { RELOC_PIC },
                CODE_MODEL_DEFAULT,
            );
            if machine == Ref::NULL {
                return Err(failed("choosing a target")(format!("{triple} has no back end")));
            }
            let data = (api.LLVMCreateTargetDataLayout)(machine);
            let layout = api.take_message((api.LLVMCopyStringRepOfTargetData)(data));
            (api.LLVMDisposeTargetData)(data);
            let header = format!("target datalayout = \"{layout}\" target triple = \"{triple}\" ");
            Ok(TargetMachine { machine, header, level, cpu: cpu.clone() })
        }
    }

    pub(super) fn return_machine(&self, machine: TargetMachine) {
        lock(&self.idle_machines).push(machine);
    }
}
