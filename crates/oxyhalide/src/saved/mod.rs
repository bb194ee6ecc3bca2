//! Saved pipelines. `docs/saved-pipelines.md` specifies the format.
//!
//! A file is a list of steps, each of which stands for a call of the public API. Loading makes
//! those calls, so it checks what they check, and no layout in memory is part of the format.

mod lines;
mod read;
mod words;
mod write;

pub use read::{Loaded, Loader};

use crate::location::here;
use crate::{Error, ErrorKind, Location, Pipeline, Result};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

impl Pipeline {
    /// The algorithm and its schedule, as text that every later release can load.
    ///
    /// Embedded buffers and the values of parameters are included. Buffers that were `set` on
    /// inputs are not. An [`ExternFn`](crate::ExternFn) is saved by name, and an extern stage
    /// cannot be saved.
    ///
    /// ```
    /// use oxyhalide::prelude::*;
    ///
    /// let x = Var::new("x");
    /// let text = Pipeline::new(func("squares", x, x * x)).serialize()?;
    ///
    /// let pipeline = Pipeline::deserialize(&text)?;
    /// let squares = pipeline.outputs()[0].vectorize_by(x, 4);
    /// assert_eq!(squares.realize::<i32>([4])?.to_vec(), [0, 1, 4, 9]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn serialize(&self) -> Result<String> {
        here(|| write::pipeline(self))
    }

    /// Writes [`serialize`](Self::serialize)'s text to a file, which is replaced only once all of
    /// it has been written.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        replace_file(path.as_ref(), self.serialize()?)
    }

    /// The pipeline that [`serialize`](Self::serialize) wrote. [`Loader`] has more choices.
    pub fn deserialize(saved: impl AsRef<[u8]>) -> Result<Pipeline> {
        Ok(Loader::new().deserialize(saved)?.pipeline)
    }

    /// The pipeline that [`save`](Self::save) wrote. [`Loader`] has more choices.
    pub fn load(path: impl AsRef<Path>) -> Result<Pipeline> {
        Ok(Loader::new().load(path)?.pipeline)
    }
}

/// Replaces the file only once all of the content has been written.
pub(crate) fn replace_file(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        // A symbolic link stays one.
        let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().unwrap_or(path);
        let mut file = tempfile::Builder::new().make_in(folder, |new| File::create_new(new))?;
        file.write_all(content.as_ref())?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| {
        file_error(format!("cannot write {}: {error}", path.display()))
            .help("name a file in a folder that exists and can be written")
    })
}

/// No line of the user's source is at fault.
pub(crate) fn file_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::File, message).at(None::<Location>)
}
