//! What can go wrong.

use oxyhalide_runtime::{BufferError, KernelError, ThreadCountError};
use std::path::{Path, PathBuf};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message gives the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Text or a header that cannot be read.
    #[error("{0}")]
    Input(String),
    /// An epoch, or the block of one, that is past [`Epoch::MAX`](crate::Epoch::MAX).
    #[error("{0}")]
    Limit(String),
    /// Too little memory or disk.
    #[error("{0}")]
    NoRoom(String),
    /// A file or folder that cannot be read or written.
    #[error("{}: {source}", path.display())]
    File {
        /// Where it is.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// Mining found a wrong solution with a cache and a dataset that it had already built again.
    #[error(
        "the dataset of {0} gave a wrong solution again after it was rebuilt; the memory or the \
        device may be faulty, so try another"
    )]
    Miscomputed(crate::Epoch),
    /// A kernel that cannot run, as when a device fails.
    #[error(transparent)]
    Kernel(#[from] KernelError),
}

impl Error {
    pub(crate) fn in_file(path: &Path) -> impl Fn(std::io::Error) -> Error {
        |source| Error::File { path: path.to_owned(), source }
    }
}

/// Our shapes are always valid, so only memory can be lacking.
impl From<BufferError> for Error {
    fn from(error: BufferError) -> Error {
        Error::NoRoom(error.to_string())
    }
}

impl From<ThreadCountError> for Error {
    fn from(error: ThreadCountError) -> Error {
        Error::Input(error.to_string())
    }
}

/// The start of some text from outside, made safe to print on one line.
pub(crate) fn excerpt(text: &str) -> String {
    const LENGTH: usize = 120;
    let printable = text.chars().take(LENGTH).map(|c| if c.is_control() { ' ' } else { c });
    printable.chain(text.chars().nth(LENGTH).map(|_| '…')).collect()
}
