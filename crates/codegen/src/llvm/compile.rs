//! Parses, verifies, optimises and emits modules, several at once.

use super::api::{self, Api, CodeGenLevel, Ref};
use super::machine::TargetMachine;
use super::worker::Worker;
use super::{Llvm, LlvmError, failed, lock};
use crate::cpu::Cpu;
use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// Lowering has vectorised and unrolled, and the emitter has hoisted, so these few passes make code
/// as fast as `default<O2>` does. Without `no-verify-fixpoint`, `instcombine` can abort.
pub(super) const PASSES: &CStr = c"function(sroa<modify-cfg>,early-cse<memssa>,simplifycfg,\
    instcombine<no-verify-fixpoint>,aggressive-instcombine,loop-mssa(licm),dse,simplifycfg)";
const CODEGEN_LEVEL: CodeGenLevel = CodeGenLevel::Default;

static OPTIMIZING: AtomicBool = AtomicBool::new(true);

/// Turns optimisation off for the whole process, or back on. It is for the fuzzer, whose time is
/// otherwise nearly all LLVM's.
pub fn set_optimizing(optimizing: bool) {
    OPTIMIZING.store(optimizing, Ordering::Relaxed);
}

pub(super) fn codegen_level() -> CodeGenLevel {
    if OPTIMIZING.load(Ordering::Relaxed) { CODEGEN_LEVEL } else { CodeGenLevel::None }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    Object,
    Assembly,
    /// With comments that name blocks, loops and spills.
    AnnotatedAssembly,
    OptimizedIr,
    Bitcode,
}

impl Llvm {
    /// Compiles each module, on up to `threads` threads. Text comes back as UTF-8.
    pub fn compile(
        &'static self,
        modules: Vec<String>,
        cpu: &Cpu,
        emit: Emit,
        threads: usize,
    ) -> Result<Vec<Vec<u8>>, LlvmError> {
        let count = modules.len();
        // The longest go first, so that no thread is left alone with one at the end.
        let mut queue: Vec<_> = modules.into_iter().enumerate().collect();
        queue.sort_by_key(|(_, module)| module.len());
        let queue = Arc::new(Mutex::new(queue));
        let start = |_| {
            let (queue, cpu) = (Arc::clone(&queue), cpu.clone());
            Worker::start("generating code", move || {
                let machine = self.take_machine(&cpu)?;
                let results = std::iter::from_fn(|| lock(&queue).pop())
                    .map(|(index, text)| Ok((index, self.compile_one(&machine, &text, emit)?)))
                    .collect::<Result<Vec<_>, LlvmError>>();
                self.return_machine(machine);
                results
            })
        };
        let workers: Vec<_> = (0..threads.max(1).min(count)).map(start).collect();
        // Waits for all before failing, so that none is still inside LLVM when the process exits.
        let results: Vec<_> = workers.into_iter().map(Worker::finish).collect();
        let mut outputs = vec![Vec::new(); count];
        for result in results {
            for (index, output) in result? {
                outputs[index] = output;
            }
        }
        Ok(outputs)
    }

    fn compile_one(
        &self,
        machine: &TargetMachine,
        text: &str,
        emit: Emit,
    ) -> Result<Vec<u8>, LlvmError> {
        let api = &self.api;
        // SAFETY: the context and the machine are this thread's.
        self.in_context(|context| unsafe {
            let module = parse(api, context, &[&machine.header, text].concat())?;
            if machine.level != CodeGenLevel::None {
                optimize(api, module, machine.machine, PASSES)?;
            }
            write(api, module, machine.machine, emit)
        })
    }

    /// Lends `work` a new context, and then frees that with its modules.
    pub(super) fn in_context<T>(
        &self,
        work: impl FnOnce(Ref) -> Result<T, LlvmError>,
    ) -> Result<T, LlvmError> {
        let api = &self.api;
        let diagnostics = Diagnostics { api, first_error: Cell::new(None) };
        // SAFETY: the context is this thread's alone, and ends before `diagnostics` does.
        let output = unsafe {
            let context = (api.LLVMContextCreate)();
            let state = std::ptr::from_ref(&diagnostics).cast_mut().cast();
            (api.LLVMContextSetDiagnosticHandler)(context, on_diagnostic, state);
            let output = work(context);
            (api.LLVMContextDispose)(context);
            output
        };
        // LLVM can report an error this way and still return success.
        diagnostics.first_error.take().map(failed("generating code")).map_or(output, Err)
    }
}

struct Diagnostics<'a> {
    api: &'a Api,
    first_error: Cell<Option<String>>,
}

unsafe extern "C" fn on_diagnostic(info: Ref, state: *mut c_void) {
    // SAFETY: `state` is what `in_context` registered, and `info` is LLVM's.
    unsafe {
        let Diagnostics { api, first_error } = &*state.cast();
        if (api.LLVMGetDiagInfoSeverity)(info) == api::SEVERITY_ERROR {
            let message = api.take_message((api.LLVMGetDiagInfoDescription)(info));
            first_error.set(first_error.take().or(Some(message)));
        }
    }
}

/// Always verifies, because LLVM can hang on bad IR.
pub(super) unsafe fn parse(api: &Api, context: Ref, text: &str) -> Result<Ref, LlvmError> {
    let (buffer, mut module) = (api.buffer(text.as_bytes(), c"kernel"), Ref::NULL);
    // SAFETY: the parser takes over the buffer, and sets the module if it succeeds.
    unsafe {
        api.check(|error| (api.LLVMParseIRInContext)(context, buffer, &mut module, error))
            .map_err(failed("parsing"))?;
        api.check(|error| (api.LLVMVerifyModule)(module, api::VERIFIER_RETURNS_STATUS, error))
            .map_err(failed("verifying"))?;
    }
    Ok(module)
}

pub(super) unsafe fn optimize(
    api: &Api,
    module: Ref,
    machine: Ref,
    passes: &CStr,
) -> Result<(), LlvmError> {
    // SAFETY: the module is verified, and it and the machine are this thread's.
    unsafe {
        let options = (api.LLVMCreatePassBuilderOptions)();
        for set in [
            api.LLVMPassBuilderOptionsSetLoopInterleaving,
            api.LLVMPassBuilderOptionsSetLoopVectorization,
            api.LLVMPassBuilderOptionsSetSLPVectorization,
            api.LLVMPassBuilderOptionsSetLoopUnrolling,
            api.LLVMPassBuilderOptionsSetCallGraphProfile,
        ] {
            set(options, 0);
        }
        let error = (api.LLVMRunPasses)(module, passes.as_ptr(), machine, options);
        (api.LLVMDisposePassBuilderOptions)(options);
        api.take_error(error).map_err(failed("optimising"))
    }
}

pub(super) unsafe fn write(
    api: &Api,
    module: Ref,
    machine: Ref,
    emit: Emit,
) -> Result<Vec<u8>, LlvmError> {
    // SAFETY: the module and machine are this thread's, and the buffer is read before it is freed.
    unsafe {
        let mut buffer = Ref::NULL;
        match emit {
            Emit::OptimizedIr => {
                return Ok(api.take_message((api.LLVMPrintModuleToString)(module)).into_bytes());
            }
            Emit::Bitcode => buffer = (api.LLVMWriteBitcodeToMemoryBuffer)(module),
            Emit::Object | Emit::Assembly | Emit::AnnotatedAssembly => {
                (api.LLVMSetTargetMachineAsmVerbosity)(
                    machine,
                    (emit == Emit::AnnotatedAssembly).into(),
                );
                let kind = if emit == Emit::Object { api::OBJECT_FILE } else { api::ASSEMBLY_FILE };
                let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
                api.check(|error| emit(machine, module, kind, error, &mut buffer))
                    .map_err(failed("generating code"))?;
            }
        }
        let (start, size) = ((api.LLVMGetBufferStart)(buffer), (api.LLVMGetBufferSize)(buffer));
        let bytes = std::slice::from_raw_parts(start, size).to_vec();
        (api.LLVMDisposeMemoryBuffer)(buffer);
        Ok(bytes)
    }
}
