//! What can go wrong, in words for the user.

use oxyhalide_runtime::{BufferError, KernelError};
use std::io;
use std::path::{Path, PathBuf};

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a search, a plan or a merge failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: cannot {action} it: {source}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// A verb.
        action: &'static str,
        /// What the system said.
        source: io::Error,
    },
    /// A unit or a result has a mistake.
    #[error("{}: line {line}, column {column}: {cause}", path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// Counted from 1.
        line: usize,
        /// Counted from 1, in characters.
        column: usize,
        /// What is wrong there.
        cause: String,
    },
    /// A checkpoint cannot be understood, or has changed since it was saved.
    #[error("{}: the checkpoint is damaged: {cause}\n\
             help: delete it to start the unit again", path.display())]
    DamagedCheckpoint {
        /// The checkpoint.
        path: PathBuf,
        /// How that shows.
        cause: String,
    },
    /// A checkpoint is sound, but not of the unit being searched.
    #[error("{}: the checkpoint is from another unit\n\
             help: give each unit a checkpoint file of its own", path.display())]
    ForeignCheckpoint {
        /// The checkpoint.
        path: PathBuf,
    },
    /// The request cannot be carried out as it stands.
    #[error("{0}")]
    Refused(String),
    /// A kernel or its device failed.
    #[error(transparent)]
    Kernel(#[from] KernelError),
    /// There is no memory for a kernel's buffer.
    #[error(transparent)]
    Buffer(#[from] BufferError),
}

impl Error {
    pub(crate) fn file(path: &Path, action: &'static str) -> impl FnOnce(io::Error) -> Error {
        move |source| Error::File { path: path.into(), action, source }
    }
}
