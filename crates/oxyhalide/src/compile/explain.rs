//! Puts a failed run into words, with the user's names and lines.

use super::kernel::{Compiled, RunError, evaluator_views};
use super::machine_code::internal_error;
use super::template::{Piece, Template};
use crate::error::count;
use crate::evaluator::Failure;
use crate::location::here;
use crate::{Error, ErrorKind, Location};
use oxyhalide_lower::Check;
use oxyhalide_lower::algorithm::Program;
use oxyhalide_lower::limits::MAX_ALLOCATION_BYTES;
use oxyhalide_runtime::ThreadCountError;
use oxyhalide_runtime::internal::{CallError, Raw};

/// The arguments of a call that failed.
pub(super) struct Failed<'a> {
    pub kernel: &'a Compiled,
    pub params: &'a [u64],
    pub buffers: &'a [Raw],
}

macro_rules! error {
    ($kind:ident, $($message:expr),+; $($help:expr),+) => {
        Error::new(ErrorKind::$kind, format!($($message),+)).help(format!($($help),+))
    };
}

/// Inclusive bounds, written as Rust's half-open ranges.
fn ranges(region: &[(i64, i64)]) -> String {
    let ranges = region.iter().map(|&(min, max)| min..max.saturating_add(1));
    format!("{:?}", ranges.collect::<Vec<_>>())
}

impl From<ThreadCountError> for Error {
    fn from(error: ThreadCountError) -> Error {
        let help = "set it to a whole number, or to 0 to use every core";
        Error::new(ErrorKind::Argument, error.to_string()).help(help).at(None::<Location>)
    }
}

impl Failed<'_> {
    /// An error about an argument points at the call, and one about a directive at the directive.
    #[cold]
    #[track_caller]
    pub fn explain(&self, error: RunError) -> Error {
        here(|| match error {
            RunError::Call(error) => self.call_error(error),
            RunError::Evaluator(Failure::Check(check, values)) => self.check(check, &values),
            RunError::Evaluator(Failure::OutOfRange { input, reader, point }) => {
                let views = evaluator_views(self.buffers);
                let read = Failure::describe_read(self.program(), &views, input, reader, &point);
                Error::new(ErrorKind::Bounds, read).help(self.too_small_help(input.index()))
            }
            RunError::Evaluator(Failure::Host) => internal_error("a callback failed silently"),
        })
    }

    fn program(&self) -> &Program {
        &self.kernel.exported.program
    }

    fn name(&self, buffer: usize) -> &str {
        self.program().images().nth(buffer).map_or("", |image| &image.name)
    }

    fn given(&self, buffer: usize) -> String {
        format!("{:?}", self.buffers[buffer].dims.iter().map(|dim| dim.range()).collect::<Vec<_>>())
    }

    fn too_small_help(&self, input: usize) -> &'static str {
        match self.kernel.exported.inputs[input].is_embedded() {
            true => "embed a larger buffer, or clamp the coordinates at which it is read",
            false => "pass a larger input, ask for less output, or add a boundary condition",
        }
    }

    fn call_error(&self, error: CallError) -> Error {
        let spec = |buffer: usize| &self.kernel.signature.buffers[buffer];
        match error {
            CallError::WrongType { buffer, found } => {
                let (name, ty) = (self.name(buffer), spec(buffer).ty);
                error!(Type, "`{name}` holds {ty}, but the buffer given holds {found}";
                    "pass a buffer of {ty}, or make `{name}` {found}")
            }
            CallError::WrongRank { buffer, found } => {
                let dimensions = count(spec(buffer).strides.len(), "dimension");
                error!(Rank, "`{}` has {dimensions}, but was given {found}", self.name(buffer);
                    "give it {dimensions}; a buffer's `slice` and `embed` remove and add one")
            }
            CallError::Overlap { output, other } if output == other => {
                error!(Argument, "elements of the output `{}` share an address", self.name(output);
                    "pass a buffer whose strides keep its elements apart")
            }
            CallError::Overlap { output, other } => {
                error!(Argument, "the output `{}` overlaps `{}` in memory",
                    self.name(output), self.name(other);
                    "give it a buffer of its own; to update one in place, start from `undef`")
            }
            CallError::TupleShape { buffer, first } => {
                error!(Argument, "`{}` covers {}, but `{}` covers {}",
                    self.name(buffer), self.given(buffer), self.name(first), self.given(first);
                    "give the elements of a tuple buffers with the same mins and extents")
            }
            CallError::TooSmall { buffer, needed } => {
                error!(Bounds, "`{}` is needed over {}, but its buffer covers {}",
                    self.name(buffer), ranges(&needed), self.given(buffer);
                    "{}", self.too_small_help(buffer))
            }
            CallError::StridesTooTight { buffer, region } => {
                error!(Argument, "the strides that were set on `{}` cannot hold {}, which the \
                    schedule touches", self.name(buffer), ranges(&region);
                    "leave a stride free, or split with `TailStrategy::GuardWithIf`")
            }
            CallError::NoMemoryForCopy { buffer, region } => {
                error!(Allocation, "there is not enough memory for a padded copy of `{}` over {}",
                    self.name(buffer), ranges(&region);
                    "pass a buffer with that region and the compiled strides, or use smaller splits")
            }
            CallError::Check { check, values } => {
                match self.kernel.code.as_ref().and_then(|machine| machine.checks.get(check)) {
                    Some(&check) => self.check(check, &values),
                    None => internal_error(format!("the unknown check {check} failed")),
                }
            }
            CallError::Host { error, .. } => {
                error.downcast::<Error>().map_or_else(internal_error, |error| *error)
            }
            CallError::HostPanic { message, .. } => internal_error(message),
            CallError::Status(status) => internal_error(format!("the kernel returned {status}")),
        }
    }

    fn check(&self, check: Check, values: &[i64]) -> Error {
        let mut template = Template::of(check, &self.kernel.exported);
        if let (Check::Allocation { .. }, &[bytes]) = (check, values) {
            template.message.push(Piece::Text(match bytes > MAX_ALLOCATION_BYTES {
                true => format!(": the limit is {MAX_ALLOCATION_BYTES}"),
                false => ": the system has too little memory".to_owned(),
            }));
        }
        template.error(&values.iter().map(|&value| value as u64).collect::<Vec<_>>(), self.params)
    }
}
