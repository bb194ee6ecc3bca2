//! What can go wrong with arrays.

use std::fmt;

/// The result of an operation on arrays.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of [`Error`], which follow Python's exceptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An operation does not take elements of this type.
    Type,
    /// Shapes do not fit together, or an argument or a file's contents make no sense.
    Value,
    /// An array has no such axis.
    Axis,
    /// An index is out of range or of the wrong form.
    Index,
    /// An integer does not fit the type that it is given.
    Overflow,
    /// There is not enough memory.
    Memory,
    /// A file could not be read or written.
    Io(std::io::ErrorKind),
    /// A kernel could not be compiled or run, as when LLVM or a device is missing.
    Backend,
}

/// A mistake in an operation on arrays, or a failure to compute one.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

impl Error {
    /// An error for a function given to [`value_and_grad`](crate::value_and_grad) to return.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error { kind, message: message.to_string().into() }
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<oxyhalide::Error> for Error {
    fn from(error: oxyhalide::Error) -> Error {
        let is_memory = error.kind() == oxyhalide::ErrorKind::Allocation;
        let fix = error.fix().map(|fix| format!("\nhelp: {fix}")).unwrap_or_default();
        let kind = if is_memory { ErrorKind::Memory } else { ErrorKind::Backend };
        Error::new(kind, format_args!("{}{fix}", error.message()))
    }
}

impl From<oxyhalide::BufferError> for Error {
    fn from(error: oxyhalide::BufferError) -> Error {
        oxyhalide::Error::from(error).into()
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::new(ErrorKind::Io(error.kind()), error)
    }
}

/// Returns an error of the named kind.
macro_rules! refuse {
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)*)))
    };
}
pub(crate) use refuse;

/// A shape as Python prints it.
pub(crate) fn tuple(shape: &[impl fmt::Display]) -> String {
    let items: Vec<_> = shape.iter().map(ToString::to_string).collect();
    format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}
