//! Puts a failed run into words, with the user's names and lines.

use super::kernel::{Compiled, RunError, evaluator_views};
use super::machine_code::internal_error;
use super::template::{Piece, Template};
use crate::evaluator::Failure;
use crate::location::here;
use crate::{Error, ErrorKind, Location};
use oxyhalide_lower::Check;
use oxyhalide_lower::algorithm::Program;
use oxyhalide_lower::limits::MAX_ALLOCATION_BYTES;
use oxyhalide_runtime::internal::{CallError, Raw, too_small_help};
use oxyhalide_runtime::{KernelError, ThreadCountError};

/// The arguments of a call that failed.
pub(super) struct Failed<'a> {
    pub kernel: &'a Compiled,
    pub params: &'a [u64],
    pub buffers: &'a [Raw],
}

impl From<ThreadCountError> for Error {
    fn from(error: ThreadCountError) -> Error {
        Error::from(KernelError::from(error)).at(None::<Location>)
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
                Error::new(ErrorKind::Bounds, read)
                    .help(too_small_help(self.is_embedded(input.index())))
            }
            RunError::Evaluator(Failure::Host) => internal_error("a callback failed silently"),
        })
    }

    fn program(&self) -> &Program {
        &self.kernel.exported.program
    }

    fn is_embedded(&self, buffer: usize) -> bool {
        self.kernel.exported.inputs.get(buffer).is_some_and(|input| input.is_embedded())
    }

    fn call_error(&self, error: CallError) -> Error {
        let checks = self.kernel.code.as_ref().map_or(&[][..], |machine| &machine.checks);
        match error {
            CallError::Check { check, values } if check < checks.len() => {
                self.check(checks[check], &values)
            }
            CallError::Host { error, .. } => {
                error.downcast::<Error>().map_or_else(internal_error, |error| *error)
            }
            error => Error::from(error.explain(&self.kernel.signature, self.buffers, |buffer| {
                let name = self.program().images().nth(buffer).map_or("", |image| &image.name);
                (name, self.is_embedded(buffer))
            })),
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
