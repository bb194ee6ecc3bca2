//! Calls kernels that a build script compiled, from the tables that it wrote about them.
#![allow(missing_docs)]

mod text;

pub use crate::device::Backend;
pub use crate::device::program::{DeviceBuffer, DeviceKernel, KernelMemory::*, Manifest, Needs};
pub use text::{Failure, Piece};

use crate::buffer::raw::Raw;
use crate::call::{BufferSpec, CallError, Code, Context, HostError, Options, Signature};
use crate::device::Device;
use crate::device::program::DeviceProgram;
use crate::device::session::Session;
use crate::memo::Memo;
use crate::{Dim, ErrorKind, KernelError, Type};
use smallvec::SmallVec;
use std::io::Write;
use std::sync::OnceLock;

/// The x86 levels, the oldest first.
const LEVELS: [&str; 5] = ["sse2", "sse41", "avx", "avx2", "avx512"];

/// Declares the functions that a build script wrote with `oxyhalide::build::Kernels::new(name)`.
///
/// Give them a module of their own: `mod kernels { include_kernels!("kernels"); }`.
#[macro_export]
macro_rules! include_kernels {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
}

/// The release of this crate, which must be that of the compiler.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Stops the build of code that another release wrote.
pub const fn check_version(compiler: &str) {
    let (ours, theirs) = (VERSION.as_bytes(), compiler.as_bytes());
    let mut same = 0;
    while same < ours.len() && same < theirs.len() && ours[same] == theirs[same] {
        same += 1;
    }
    let agree = same == ours.len() && same == theirs.len();
    assert!(agree, "oxyhalide and oxyhalide-runtime must have the same version");
}

/// A pipeline compiled for one instruction set.
pub struct Variant {
    /// One of `LEVELS` or, on other processors, empty.
    pub level: &'static str,
    pub runs_here: fn() -> bool,
    pub code: Code,
    /// For each parameter of the code, its place among the function's scalars.
    pub params: &'static [usize],
    /// As in `Signature`.
    pub buffers: &'static [Slot],
    pub inputs: usize,
    pub checks: &'static [&'static Failure],
    pub hosts: &'static [Host],
    /// Its kernels, if it is for a device.
    pub kernels: Option<(Backend, fn() -> Manifest)>,
}

pub struct Slot {
    pub name: &'static str,
    pub ty: Type,
    pub strides: &'static [Option<i64>],
    pub same_shape_as: Option<usize>,
    pub memory: Memory,
}

pub enum Memory {
    /// Its place among the function's buffers.
    Given(usize),
    Embedded(&'static Aligned<[u8]>, &'static [Dim]),
}

#[repr(C, align(64))]
pub struct Aligned<T: ?Sized>(pub T);

pub enum Host {
    Print(&'static [Piece]),
    Fail(&'static Failure),
    /// The types and rank of a memoized function.
    MemoLookup(&'static [Type], usize),
    /// The id of the lookup of the same function.
    MemoInsert(usize),
}

pub struct Function {
    /// The newest first, and the last runs wherever the program does. Or one for each back end.
    variants: &'static [Variant],
    /// By back end, or the first alone.
    chosen: [OnceLock<Result<Chosen, KernelError>>; Backend::ALL.len()],
}

struct Chosen {
    variant: &'static Variant,
    signature: Signature,
    /// By the id of the host call.
    memos: Vec<Option<Memo>>,
    program: Option<DeviceProgram>,
}

impl Function {
    pub const fn new(variants: &'static [Variant]) -> Function {
        Function { variants, chosen: [const { OnceLock::new() }; Backend::ALL.len()] }
    }

    /// # Safety
    /// The variants describe their code truly. The arguments are the function's, with valid bits
    /// in each scalar, and a device if it has kernels. The buffers may be read, and the outputs
    /// written.
    pub unsafe fn call(
        &self,
        device: Option<&Device>,
        scalars: &[u64],
        given: &[Raw],
    ) -> Result<(), KernelError> {
        let backend = device.map(Device::backend);
        let chosen = &self.chosen[backend.map_or(0, |backend| backend as usize)];
        let chosen = chosen.get_or_init(|| self.choose(backend)).as_ref().map_err(Clone::clone)?;
        let Chosen { variant, signature, .. } = chosen;
        let params: SmallVec<[u64; 8]> = variant.params.iter().map(|&at| scalars[at]).collect();
        let buffer = |slot: &Slot| match slot.memory {
            Memory::Given(at) => given[at].clone(),
            Memory::Embedded(bytes, dims) => {
                Raw::borrowed(bytes.0.as_ptr().cast_mut(), slot.ty, dims.into())
            }
        };
        let buffers: SmallVec<[Raw; 8]> = variant.buffers.iter().map(buffer).collect();
        // SAFETY: only the run below is given this.
        let host = |id, args: &[u64]| unsafe { chosen.answer(id as usize, args) };
        let session = device
            .zip(chosen.program.as_ref())
            .map(|(device, program)| Session::new(*device, program, false));
        let session = session.transpose()?;
        let context = Context::new(&host, Options::default())?.with_session(session.as_ref());
        // SAFETY: our caller's promise; and the processor has what the variant needs.
        let outcome = unsafe { variant.code.run(signature, &context, &params, &buffers) };
        outcome.map_err(|error| chosen.explain(error, &params, &buffers))
    }

    #[cold]
    fn choose(&self, backend: Option<Backend>) -> Result<Chosen, KernelError> {
        let too_new = levels_above(&std::env::var_os("OXY_MAX_LEVEL").unwrap_or_default())?;
        let suits = |variant: &&Variant| match variant.kernels {
            Some((own, _)) => Some(own) == backend,
            None => !too_new.contains(&variant.level) && (variant.runs_here)(),
        };
        let variant = self.variants.iter().find(suits);
        let variant = variant.unwrap_or(&self.variants[self.variants.len() - 1]);
        let spec = |slot: &Slot| BufferSpec {
            ty: slot.ty,
            strides: slot.strides.into(),
            same_shape_as: slot.same_shape_as,
        };
        let buffers = variant.buffers.iter().map(spec).collect();
        let signature = Signature { params: variant.params.len(), buffers, inputs: variant.inputs };
        let memo = |host: &Host| match *host {
            Host::MemoLookup(types, rank) => Some(Memo::new(types.into(), rank)),
            _ => None,
        };
        let program = variant.kernels.map(|(_, manifest)| DeviceProgram::new(manifest()));
        Ok(Chosen { variant, signature, memos: variant.hosts.iter().map(memo).collect(), program })
    }
}

fn levels_above(limit: &std::ffi::OsStr) -> Result<&'static [&'static str], KernelError> {
    let limit = limit.display().to_string().trim().to_lowercase();
    match LEVELS.iter().position(|level| *level == limit) {
        Some(at) => Ok(&LEVELS[at + 1..]),
        None if limit.is_empty() => Ok(&[]),
        None => Err(KernelError::new(
            ErrorKind::Target,
            format!("OXY_MAX_LEVEL is {limit:?}, which is not an x86 level"),
            format!("unset it, or set it to one of {}", LEVELS.join(", ")),
        )),
    }
}

impl Chosen {
    /// # Safety
    /// The variant's code is making the call.
    unsafe fn answer(&self, id: usize, args: &[u64]) -> Result<u64, HostError> {
        let memo = |id: usize| self.memos[id].as_ref().ok_or("the function is not memoized");
        match self.variant.hosts[id] {
            // A closed standard output is no reason to fail the run.
            Host::Print(line) => _ = writeln!(std::io::stdout(), "{}", text::fill(line, args, &[])),
            Host::Fail(failure) => return Err(failure.error(args, &[]).into()),
            // SAFETY: generated code describes its own buffers of that function.
            Host::MemoLookup(..) => return Ok(unsafe { memo(id)?.lookup(args) }.into()),
            // SAFETY: as above.
            Host::MemoInsert(lookup) => unsafe { memo(lookup)?.insert(args) },
        }
        Ok(0)
    }

    #[cold]
    fn explain(&self, error: CallError, params: &[u64], buffers: &[Raw]) -> KernelError {
        match error {
            CallError::Check { check, values } => {
                let values: Vec<u64> = values.into_iter().map(|value| value as u64).collect();
                self.variant.checks[check].error(&values, params)
            }
            CallError::Host { error, .. } => {
                error.downcast().map_or_else(crate::error::internal_error, |error| *error)
            }
            error => error.explain(&self.signature, buffers, |buffer| {
                let slot = &self.variant.buffers[buffer];
                (slot.name, matches!(slot.memory, Memory::Embedded(..)))
            }),
        }
    }
}
