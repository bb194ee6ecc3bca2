//! Failures, worded for the person at the terminal.

use std::{fmt::Display, io, path::Path};

pub type Result<T> = std::result::Result<T, Error>;

/// Each message names the file or option, the cause and the fix.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No other input would fare better.
    #[error("{0}")]
    Request(String),
    /// The settings would make too much of this input.
    #[error("{0}")]
    TooLarge(String),
    #[error("{path}: {problem}")]
    File { path: String, problem: String },
    #[error("{}", plain(.0))]
    Compiler(#[from] oxyhalide::Error),
    #[error(transparent)]
    Buffer(#[from] oxyhalide::BufferError),
    #[error(transparent)]
    Photo(#[from] oxyhalide_imaging::photo::Error),
}

impl From<oxyhalide_imaging::Error> for Error {
    fn from(error: oxyhalide_imaging::Error) -> Error {
        Error::Compiler(error.into())
    }
}

impl Error {
    pub(crate) fn file(path: &Path, problem: impl Display) -> Error {
        Error::File { path: shown(path), problem: problem.to_string() }
    }

    pub(crate) fn reading(path: &Path, error: &io::Error) -> Error {
        Error::file(path, format!("cannot read it: {error}; check the name and its permissions"))
    }

    pub(crate) fn writing(path: &Path, error: impl Display) -> Error {
        Error::file(path, format!("cannot write it: {error}; choose another place with -o"))
    }
}

/// A path as one line that cannot command the terminal.
pub fn shown(path: &Path) -> String {
    let show = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    path.to_string_lossy().chars().map(show).collect()
}

/// A compiler's error without its line of source, which is ours and not the user's.
pub(crate) fn plain(error: &oxyhalide::Error) -> String {
    match error.fix() {
        Some(fix) => format!("{}; {fix}", error.message()),
        None => error.message().to_owned(),
    }
}
