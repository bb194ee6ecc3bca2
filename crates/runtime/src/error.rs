//! Why a call of a kernel failed, in words.

use crate::buffer::raw::Raw;
use crate::call::{CallError, Signature};
use crate::{BufferError, ThreadCountError};
use std::fmt;

/// The broad cause of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value has the wrong type, or a literal does not fit.
    Type,
    /// A call or a buffer has the wrong number of dimensions or tuple elements.
    Rank,
    /// A function is undefined, redefined, circular or malformed.
    Definition,
    /// A coordinate has no bounds, so the region that it reads or writes is unknown.
    Unbounded,
    /// A schedule is illegal.
    Schedule,
    /// Something is past one of the documented limits.
    Limit,
    /// An argument of a call is missing or unsuitable.
    Argument,
    /// A buffer or a bound is smaller than the region needed.
    Bounds,
    /// A `require`, a pipeline's requirement or a `specialize_fail` stopped the run.
    Requirement,
    /// An extern function failed or panicked.
    Extern,
    /// Memory could not be allocated.
    Allocation,
    /// The target is unknown, or this machine cannot run it.
    Target,
    /// No usable LLVM was found, or it failed.
    Backend,
    /// A GPU or its driver is missing, lacks something, or failed.
    Device,
    /// A file cannot be read or written, or is damaged.
    File,
    /// A fault in oxyhalide itself.
    Internal,
}

/// Why a call of a kernel that was compiled ahead of time failed, and how to fix it.
#[derive(Clone, PartialEq, Eq)]
pub struct KernelError {
    kind: ErrorKind,
    message: String,
    help: String,
}

macro_rules! kernel_error {
    ($kind:ident, $($message:expr),+; $($help:expr),+) => {
        $crate::KernelError::new($crate::ErrorKind::$kind, format!($($message),+), format!($($help),+))
    };
}

pub(crate) use kernel_error;

impl KernelError {
    /// An error with this message. `help` says what to do about it, and may be empty.
    pub fn new(kind: ErrorKind, message: impl Into<String>, help: impl Into<String>) -> Self {
        KernelError { kind, message: message.into(), help: help.into() }
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What went wrong, without the fix.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn fix(&self) -> Option<&str> {
        Some(&*self.help).filter(|help| !help.is_empty())
    }
}

impl fmt::Display for KernelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.fix().map_or(Ok(()), |fix| write!(f, "\nhelp: {fix}"))
    }
}

/// The same as `Display`, so that `main` may return an error.
impl fmt::Debug for KernelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for KernelError {}

impl From<BufferError> for KernelError {
    fn from(error: BufferError) -> KernelError {
        let no_memory = matches!(error, BufferError::OutOfMemory { .. });
        let kind = if no_memory { ErrorKind::Allocation } else { ErrorKind::Argument };
        KernelError::new(kind, error.to_string(), "")
    }
}

impl From<ThreadCountError> for KernelError {
    fn from(error: ThreadCountError) -> KernelError {
        kernel_error!(Argument, "{error}"; "set it to a whole number, or to 0 to use every core")
    }
}

/// Inclusive bounds, written as Rust's half-open ranges.
fn ranges(region: &[(i64, i64)]) -> String {
    let ranges = region.iter().map(|&(min, max)| min..max.saturating_add(1));
    format!("{:?}", ranges.collect::<Vec<_>>())
}

/// What to do about an input that is too small.
pub fn too_small_help(is_embedded: bool) -> &'static str {
    match is_embedded {
        true => "embed a larger buffer, or clamp the coordinates at which it is read",
        false => "pass a larger input, ask for less output, or add a boundary condition",
    }
}

/// A fault in oxyhalide.
pub fn internal_error(what: impl fmt::Display) -> KernelError {
    kernel_error!(Internal, "internal error: {what}";
        "this is a fault in oxyhalide: please report it, with the pipeline that shows it")
}

impl CallError {
    /// Puts what the call driver found into words. `about` gives a buffer's name, and whether it
    /// is embedded. Checks and host calls have words of their own, which the caller knows.
    #[cold]
    pub fn explain<'a>(
        self,
        signature: &Signature,
        buffers: &[Raw],
        about: impl Fn(usize) -> (&'a str, bool),
    ) -> KernelError {
        let name = |buffer| about(buffer).0;
        let given = |buffer: usize| {
            format!("{:?}", buffers[buffer].dims.iter().map(|dim| dim.range()).collect::<Vec<_>>())
        };
        match self {
            CallError::WrongType { buffer, found } => {
                let (name, ty) = (name(buffer), signature.buffers[buffer].ty);
                kernel_error!(Type, "`{name}` holds {ty}, but the buffer given holds {found}";
                    "pass a buffer of {ty}, or make `{name}` {found}")
            }
            CallError::WrongRank { buffer, found } => {
                let rank = signature.buffers[buffer].strides.len();
                let dimensions = format!("{rank} dimension{}", if rank == 1 { "" } else { "s" });
                kernel_error!(Rank, "`{}` has {dimensions}, but was given {found}", name(buffer);
                    "give it {dimensions}; a buffer's `slice` and `embed` remove and add one")
            }
            CallError::Overlap { output, other } if output == other => {
                kernel_error!(Argument, "elements of the output `{}` share an address", name(output);
                    "pass a buffer whose strides keep its elements apart")
            }
            CallError::Overlap { output, other } => {
                kernel_error!(Argument, "the output `{}` overlaps `{}` in memory",
                    name(output), name(other);
                    "give it a buffer of its own; to update one in place, start from `undef`")
            }
            CallError::TupleShape { buffer, first } => {
                kernel_error!(Argument, "`{}` covers {}, but `{}` covers {}",
                    name(buffer), given(buffer), name(first), given(first);
                    "give the elements of a tuple buffers with the same mins and extents")
            }
            CallError::TooSmall { buffer, needed } => {
                kernel_error!(Bounds, "`{}` is needed over {}, but its buffer covers {}",
                    name(buffer), ranges(&needed), given(buffer);
                    "{}", too_small_help(about(buffer).1))
            }
            CallError::StridesTooTight { buffer, region } => {
                kernel_error!(Argument, "the strides that were set on `{}` cannot hold {}, which the \
                    schedule touches", name(buffer), ranges(&region);
                    "leave a stride free, or split with `TailStrategy::GuardWithIf`")
            }
            CallError::NoMemoryForCopy { buffer, region } => {
                kernel_error!(Allocation, "there is not enough memory for a padded copy of `{}` over {}",
                    name(buffer), ranges(&region);
                    "pass a buffer with that region and the compiled strides, or use smaller splits")
            }
            CallError::Check { check, .. } => {
                internal_error(format_args!("the unknown check {check} failed"))
            }
            CallError::Device(error) => error,
            CallError::Host { error, .. } => internal_error(error),
            CallError::HostPanic { message, .. } => internal_error(message),
            CallError::Status(status) => {
                internal_error(format_args!("the kernel returned {status}"))
            }
        }
    }
}
