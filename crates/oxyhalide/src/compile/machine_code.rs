//! From an exported program to code in this process: the cache, lowering, LLVM and the linker.

use super::cache;
use super::device::{device_code, manifest};
use crate::export::Exported;
use crate::{Error, ErrorKind, Location, Result, Target};
use oxyhalide_codegen::cache::{Entry, Key};
use oxyhalide_codegen::cpu::Cpu;
use oxyhalide_codegen::emit::{BODY_SYMBOL, BOUNDS_SYMBOL, llvm_modules};
use oxyhalide_codegen::llvm::{Emit, Llvm, LlvmError, Loaded};
use oxyhalide_lower::{Check, Lowered, Machine, Probes, Survey, lower, lower_and_survey};
use oxyhalide_runtime::internal::{BodyFn, BoundsFn, Code, DeviceProgram, imports, panic_message};
use oxyhalide_runtime::thread_count;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

/// Lowering recurses over expressions. Only the pages that it reaches are ever backed by memory.
const LOWERING_STACK_BYTES: usize = 1 << 30;

pub(super) struct MachineCode {
    pub code: Code,
    pub checks: Vec<Check>,
    pub kernels: Option<DeviceProgram>,
    _loaded: Loaded,
}

pub(crate) fn internal_error(what: impl std::fmt::Display) -> Error {
    oxyhalide_runtime::internal::internal_error(what).into()
}

pub(crate) fn llvm_error(error: LlvmError) -> Error {
    match error {
        LlvmError::NotFound { message, help } => {
            Error::new(ErrorKind::Backend, message).help(help).at(None::<Location>)
        }
        LlvmError::Failed { .. } => internal_error(error),
    }
}

/// Lowers on a thread with a deep stack, and passes the result to `finish` there.
pub(crate) fn with_lowered<T: Send>(
    exported: &Exported,
    machine: Machine,
    meanwhile: impl FnOnce(),
    finish: impl FnOnce(Lowered) -> T + Send,
) -> Result<T> {
    let (program, schedule) = (&exported.program, &exported.schedule);
    let lowered = on_deep_stack(|| lower(program, schedule, &machine).map(finish), meanwhile);
    lowered?.map_err(|error| exported.lower_error(error))
}

/// As `with_lowered`, for the profiler and for explaining.
pub(crate) fn with_survey<T: Send>(
    exported: &Exported,
    target: &Target,
    probes: Option<Probes>,
    finish: impl FnOnce(Lowered) -> T + Send,
) -> Result<(T, Survey)> {
    let (program, schedule) = (&exported.program, &exported.schedule);
    let work = || {
        let lowered = lower_and_survey(program, schedule, &target.machine(), probes);
        lowered.map(|(lowered, survey)| (finish(lowered), survey))
    };
    on_deep_stack(work, || ())?.map_err(|error| exported.lower_error(error))
}

pub(crate) fn on_deep_stack<T: Send>(
    work: impl FnOnce() -> T + Send,
    meanwhile: impl FnOnce(),
) -> Result<T> {
    let outcome = thread::scope(|scope| {
        let builder = thread::Builder::new().name("oxyhalide-lower".into());
        let lowering = builder.stack_size(LOWERING_STACK_BYTES).spawn_scoped(scope, work)?;
        meanwhile();
        std::io::Result::Ok(lowering.join())
    });
    match outcome {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(panic)) => Err(internal_error(panic_message(&*panic))),
        Err(error) => {
            Err(Error::new(ErrorKind::Allocation, format!("cannot start the compiler: {error}"))
                .help("raise the limits on threads and virtual memory"))
        }
    }
}

pub(crate) fn run_llvm(modules: Vec<String>, cpu: &Cpu, emit: Emit) -> Result<Vec<Vec<u8>>> {
    let threads = thread_count()?;
    Llvm::get().and_then(|llvm| llvm.compile(modules, cpu, emit, threads)).map_err(llvm_error)
}

pub(crate) fn key(exported: &Exported, target: &Target) -> Result<Key> {
    let llvm = Llvm::get().map_err(llvm_error)?;
    Ok(Key::new(&exported.program, &exported.schedule, target.cpu(), target.language(), llvm))
}

impl MachineCode {
    pub fn build(exported: &Exported, target: &Target) -> Result<MachineCode> {
        let load = |entry| MachineCode::load(entry, exported, target);
        let dump = Dump::from_env(exported);
        let Some(cache) = cache::active().filter(|_| dump.is_none()) else {
            return load(generate(exported, target, dump)?);
        };
        let key = key(exported, target)?;
        if let Some(Ok(code)) = cache.load(&key).map(load) {
            return Ok(code);
        }
        let entry = generate(exported, target, None)?;
        // A cache that cannot be written only costs time.
        _ = cache.store(&key, &entry);
        load(entry)
    }

    pub fn with_probes(
        exported: &Exported,
        target: &Target,
        probes: Probes,
    ) -> Result<(MachineCode, Survey)> {
        let print = |lowered: Lowered| {
            (device_code(&lowered, target), llvm_modules(&lowered, target.cpu()), lowered.checks)
        };
        let ((device, modules, checks), survey) =
            with_survey(exported, target, Some(probes), print)?;
        let objects = run_llvm(modules, target.cpu(), Emit::Object)?;
        Ok((
            MachineCode::load(Entry { checks, objects, device: device? }, exported, target)?,
            survey,
        ))
    }

    fn load(entry: Entry, exported: &Exported, target: &Target) -> Result<MachineCode> {
        let Entry { checks, objects, device } = entry;
        let llvm = Llvm::get().map_err(llvm_error)?;
        // SAFETY: this LLVM made the objects, just now or, as their key and checksum show, earlier.
        let loaded = unsafe { llvm.load(objects, imports, &[BOUNDS_SYMBOL, BODY_SYMBOL]) };
        let loaded = loaded.map_err(llvm_error)?;
        // SAFETY: generated code defines the two symbols with these types.
        let code = unsafe {
            Code {
                bounds: std::mem::transmute::<usize, BoundsFn>(loaded.addresses()[0]),
                body: std::mem::transmute::<usize, BodyFn>(loaded.addresses()[1]),
            }
        };
        let kernels =
            target.gpu().map(|backend| DeviceProgram::new(manifest(device, backend, exported)));
        Ok(MachineCode { code, checks, kernels, _loaded: loaded })
    }
}

fn generate(exported: &Exported, target: &Target, dump: Option<Dump>) -> Result<Entry> {
    let cpu = target.cpu();
    let (written, device, modules, checks) = with_lowered(
        exported,
        target.machine(),
        || _ = Llvm::get(),
        |lowered| {
            // Each file is written before the next step, which may be the one that fails.
            let written =
                dump.as_ref().map(|dump| dump.write("stmt", lowered.statements().as_bytes()));
            (written, device_code(&lowered, target), llvm_modules(&lowered, cpu), lowered.checks)
        },
    )?;
    written.transpose()?;
    let device = device?;
    if let Some(dump) = dump {
        if let Some(language) = target.language() {
            dump.write(language.extension(), device.text.as_bytes())?;
        }
        dump.write_each("ll", &modules)?;
        dump.write_each("opt.ll", &run_llvm(modules.clone(), cpu, Emit::OptimizedIr)?)?;
        dump.write_each("s", &run_llvm(modules.clone(), cpu, Emit::Assembly)?)?;
    }
    Ok(Entry { checks, objects: run_llvm(modules, cpu, Emit::Object)?, device })
}

/// Where `OXY_DUMP_DIR` asks for the steps of one compile.
struct Dump {
    folder: PathBuf,
    stem: String,
}

impl Dump {
    fn from_env(exported: &Exported) -> Option<Dump> {
        static COMPILES: AtomicUsize = AtomicUsize::new(0);
        let folder = std::env::var_os("OXY_DUMP_DIR").filter(|folder| !folder.is_empty())?.into();
        let name = &exported.program.func(exported.program.outputs.first()?.func).name;
        let name: String = name
            .chars()
            .take(64)
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
            .collect();
        Some(Dump { folder, stem: format!("{name}-{}", COMPILES.fetch_add(1, Ordering::Relaxed)) })
    }

    fn write(&self, extension: &str, text: &[u8]) -> Result<()> {
        let path = self.folder.join(Path::new(&self.stem).with_extension(extension));
        fs::create_dir_all(&self.folder).and_then(|()| fs::write(&path, text)).map_err(|error| {
            Error::new(ErrorKind::Argument, format!("cannot write {}: {error}", path.display()))
                .help("set OXY_DUMP_DIR to a folder that can be written, or unset it")
                .at(None::<Location>)
        })
    }

    fn write_each(&self, extension: &str, modules: &[impl AsRef<[u8]>]) -> Result<()> {
        let mut modules = modules.iter().enumerate();
        modules.try_for_each(|(index, text)| {
            self.write(&format!("{index}.{extension}"), text.as_ref())
        })
    }
}
