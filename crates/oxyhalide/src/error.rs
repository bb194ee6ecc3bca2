//! The one error type of the public API.

use crate::Location;
pub use oxyhalide_runtime::ErrorKind;
use oxyhalide_runtime::KernelError;
use std::fmt;
use std::sync::Arc;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where in the user's source, and how to fix it.
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    at: Option<Location>,
    message: String,
    help: Option<String>,
}

impl Error {
    /// An error at the user's current call.
    #[track_caller]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        let at = Some(Location::caller());
        Error(Arc::new(Details { kind, at, message: message.into(), help: None }))
    }

    pub(crate) fn help(mut self, fix: impl Into<String>) -> Error {
        Arc::make_mut(&mut self.0).help = Some(fix.into());
        self
    }

    pub(crate) fn at(mut self, location: impl Into<Option<Location>>) -> Error {
        Arc::make_mut(&mut self.0).at = location.into();
        self
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The line that made the mistake, if one did.
    pub fn location(&self) -> Option<&Location> {
        self.0.at.as_ref()
    }

    /// What went wrong, without the location or the fix.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn fix(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(at) = self.location() {
            write!(f, "{at}: ")?;
        }
        f.write_str(self.message())?;
        self.fix().map_or(Ok(()), |fix| write!(f, "\nhelp: {fix}"))
    }
}

/// The same as `Display`, so that `main` may return an error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Returns an error at the user's call: `refuse!(Kind, "what", args...; "fix", args...)`.
macro_rules! refuse {
    ($kind:ident, $($message:expr),+; $($help:expr),+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message),+))
            .help(format!($($help),+)))
    };
}
pub(crate) use refuse;

/// "1 dimension", "2 dimensions".
pub(crate) fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// "`x`, `y`", or "none".
pub(crate) fn listed(names: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

impl From<crate::BufferError> for Error {
    #[track_caller]
    fn from(error: crate::BufferError) -> Error {
        use crate::BufferError::*;
        let (kind, help) = match error {
            OutOfMemory { .. } => (ErrorKind::Allocation, "work on a smaller region at a time"),
            WrongType { .. } => (ErrorKind::Type, "ask for the type that it holds"),
            _ => (ErrorKind::Argument, "check the extents and dimensions given"),
        };
        Error::new(kind, error.to_string()).help(help)
    }
}

impl From<KernelError> for Error {
    #[track_caller]
    fn from(error: KernelError) -> Error {
        let new = Error::new(error.kind(), error.message());
        error.fix().map_or(new.clone(), |fix| new.help(fix))
    }
}
