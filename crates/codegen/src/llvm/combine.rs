//! Joins modules, which may be for several processors of one family, into one file.

use super::api::{self, Api, Ref, c_string};
use super::compile::{PASSES, optimize, parse, write};
use super::worker::Worker;
use super::{Emit, Llvm, LlvmError, failed};
use crate::cpu::{Cpu, Family, System};

pub struct Part {
    pub text: String,
    pub cpu: Cpu,
    /// Whether this is ordinary code, which needs more passes than the emitter's.
    pub is_support: bool,
}

/// Touches each page of a large frame of `rax` bytes, as Windows needs. MinGW and Visual Studio
/// have different names for theirs, so an object that suits both brings its own.
const STACK_PROBE: &str = "module asm \".text; oxy_probe_stack: push %rcx; push %rax; \
    lea 24(%rsp), %rcx; 1: sub $4096, %rcx; test %rcx, (%rcx); sub $4096, %rax; jg 1b; \
    pop %rax; pop %rcx; ret\"\n";

/// The ABI that Linux has on RISC-V, which no triple implies.
const RISCV_ABI: &str = "!llvm.module.flags = !{!0} !0 = !{i32 1, !\"target-abi\", !\"lp64d\"}";

impl Llvm {
    /// One file of the kind `emit`, for `base` except where a part says otherwise. The only
    /// functions visible outside it are `exports` and the weak ones.
    pub fn combine(
        &'static self,
        parts: Vec<Part>,
        base: &Cpu,
        exports: &[String],
        emit: Emit,
    ) -> Result<Vec<u8>, LlvmError> {
        let (api, base, exports) = (&self.api, base.clone(), exports.to_vec());
        let probes = (base.isa.family(), base.system) == (Family::X86, System::Windows);
        let start = match base.isa.family() {
            _ if probes => STACK_PROBE,
            Family::RiscV => RISCV_ABI,
            _ => "",
        };
        let work = move || {
            let machine = self.take_machine(&base)?;
            // SAFETY: the context and the machine are this thread's. Linking frees each part.
            let output = self.in_context(|context| unsafe {
                let whole = parse(api, context, &[&machine.header, start].concat())?;
                for Part { text, cpu, is_support } in &parts {
                    let part = parse(api, context, &[&*machine.header, text].concat())?;
                    let (name, features) = self.processor(cpu);
                    let mut attributes = vec![("target-cpu", name), ("target-features", features)];
                    attributes.extend(probes.then_some(("probe-stack", "oxy_probe_stack")));
                    for function in definitions(api, part) {
                        for &(key, value) in &attributes {
                            let [key, value] = [key, value].map(c_string);
                            let add = api.LLVMAddTargetDependentFunctionAttr;
                            add(function, key.as_ptr(), value.as_ptr());
                        }
                    }
                    let passes = if *is_support { c"default<Os>" } else { PASSES };
                    optimize(api, part, machine.machine, passes)?;
                    if (api.LLVMLinkModules2)(whole, part) != 0 {
                        return Err(failed("linking")("the modules disagree".to_owned()));
                    }
                }
                hide(api, whole, &exports);
                write(api, whole, machine.machine, emit)
            });
            self.return_machine(machine);
            output
        };
        Worker::start("generating code", work).finish()
    }
}

/// # Safety
/// The module is this thread's.
unsafe fn definitions(api: &Api, module: Ref) -> Vec<Ref> {
    let found = |function: Ref| (function != Ref::NULL).then_some(function);
    // SAFETY: the caller's promise.
    unsafe {
        let next = |&function: &Ref| found((api.LLVMGetNextFunction)(function));
        std::iter::successors(found((api.LLVMGetFirstFunction)(module)), next)
            .filter(|&function| (api.LLVMIsDeclaration)(function) == 0)
            .collect()
    }
}

/// # Safety
/// The module is this thread's.
unsafe fn hide(api: &Api, module: Ref, exports: &[String]) {
    // SAFETY: the caller's promise. A name lasts as long as its function.
    unsafe {
        for function in definitions(api, module) {
            let mut length = 0;
            let name = (api.LLVMGetValueName2)(function, &mut length);
            let name = std::slice::from_raw_parts(name, length);
            if (api.LLVMGetLinkage)(function) == api::EXTERNAL_LINKAGE
                && !exports.iter().any(|export| export.as_bytes() == name)
            {
                (api.LLVMSetLinkage)(function, api::INTERNAL_LINKAGE);
            }
        }
    }
}
