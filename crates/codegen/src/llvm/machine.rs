//! LLVM's target machines. They are kept between compiles, because each builds large tables.

use super::api::{Api, CODE_MODEL_DEFAULT, RELOC_PIC, Ref, c_string};
use super::compile::CODEGEN_LEVEL;
use super::{Llvm, LlvmError, failed, lock};
use crate::cpu::{Cpu, Isa};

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
    cpu: Cpu,
}

impl Llvm {
    pub(super) fn take_machine(&self, cpu: &Cpu) -> Result<TargetMachine, LlvmError> {
        let mut idle = lock(&self.idle_machines);
        if let Some(place) = idle.iter().rposition(|machine| machine.cpu == *cpu) {
            return Ok(idle.swap_remove(place));
        }
        let is_arm = cpu.isa == Isa::Neon;
        let is_cross = is_arm != cfg!(target_arch = "aarch64");
        let triple = match (is_cross, is_arm) {
            (false, _) => &self.host.triple,
            (true, true) => "aarch64-unknown-linux-gnu",
            (true, false) => "x86_64-unknown-linux-gnu",
        };
        let (name, features) = match cpu.native && !is_cross {
            true => (&*self.host.name, &*self.host.features),
            false => cpu.isa.llvm_processor(),
        };
        let api = &self.api;
        if is_cross {
            api.initialize_target(if is_arm { "AArch64" } else { "X86" });
        }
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
                CODEGEN_LEVEL,
                RELOC_PIC,
                CODE_MODEL_DEFAULT,
            );
            if machine == Ref::NULL {
                return Err(failed("choosing a target")(format!("{triple} has no back end")));
            }
            let data = (api.LLVMCreateTargetDataLayout)(machine);
            let layout = api.take_message((api.LLVMCopyStringRepOfTargetData)(data));
            (api.LLVMDisposeTargetData)(data);
            let header = format!("target datalayout = \"{layout}\" target triple = \"{triple}\" ");
            Ok(TargetMachine { machine, header, cpu: cpu.clone() })
        }
    }

    pub(super) fn return_machine(&self, machine: TargetMachine) {
        lock(&self.idle_machines).push(machine);
    }
}
