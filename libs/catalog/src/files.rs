//! Opens inputs, and replaces outputs without ever leaving half a file.

use crate::{Error, Result};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tempfile::NamedTempFile;

/// The temporary files that are being written.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every unfinished output, and lets no other begin. The process must then end.
pub fn stop_writing() {
    let paths = unfinished();
    paths.iter().for_each(|path| _ = fs::remove_file(path));
    std::mem::forget(paths);
}

/// A temporary file's place in `UNFINISHED`.
struct Listing(PathBuf);

impl Drop for Listing {
    fn drop(&mut self) {
        unfinished().retain(|path| *path != self.0);
    }
}

/// Unlike `tempfile_in`, this leaves the permissions to the umask.
fn temporary_in(folder: &Path) -> io::Result<(Listing, NamedTempFile)> {
    let mut paths = unfinished();
    let file =
        tempfile::Builder::new().prefix(".oxy-").make_in(folder, |path| File::create_new(path))?;
    paths.push(file.path().to_owned());
    Ok((Listing(file.path().to_owned()), file))
}

/// Makes the folder if need be, and checks that files can be written in it.
pub(crate) fn prepare_folder(path: &Path) -> Result<()> {
    let attempt = || {
        fs::create_dir_all(path)?;
        let (_listing, file) = temporary_in(path)?;
        file.close()
    };
    attempt().map_err(|error| Error::writing(path, error))
}

pub(crate) struct InputFile<'a> {
    pub path: &'a Path,
    pub reader: BufReader<File>,
    /// It starts as a `.npy` file does, whatever its name.
    pub is_npy: bool,
}

impl InputFile<'_> {
    pub fn open(path: &Path) -> Result<InputFile<'_>> {
        let failed = |error| Error::reading(path, &error);
        let mut reader = BufReader::new(File::open(path).map_err(failed)?);
        let start = reader.fill_buf().map_err(failed)?;
        if start.is_empty() {
            return Err(Error::file(path, "the file is empty; copy or export it again"));
        }
        Ok(InputFile { path, is_npy: start.starts_with(b"\x93NUMPY"), reader })
    }
}

pub(crate) struct OutputFile<'a> {
    pub path: &'a Path,
    /// Where `path` leads, so that a symbolic link stays one.
    real: PathBuf,
}

impl OutputFile<'_> {
    /// Checks that a file can go at `path`, before any time is spent on its content.
    pub fn check(path: &Path) -> Result<OutputFile<'_>> {
        let real = fs::canonicalize(path).or_else(|_| std::path::absolute(path));
        let file = OutputFile { path, real: real.map_err(|error| Error::writing(path, error))? };
        match fs::metadata(&file.real) {
            Ok(old) if !old.is_file() => Err(Error::writing(path, "it is not a regular file")),
            Ok(old) if old.permissions().readonly() => Err(Error::writing(path, "it is read-only")),
            _ if !file.folder().is_dir() => Err(Error::writing(path, "its folder does not exist")),
            _ => Ok(file),
        }
    }

    /// Writes under a temporary name, and renames that once all of it is on the disk.
    pub fn replace<E: std::error::Error + 'static>(
        &self,
        write: impl FnOnce(&mut BufWriter<&File>) -> std::result::Result<(), E>,
    ) -> Result<()> {
        let attempt = || -> std::result::Result<(), Box<dyn std::error::Error>> {
            let (_listing, temporary) = temporary_in(self.folder())?;
            if let Ok(old) = fs::metadata(&self.real) {
                temporary.as_file().set_permissions(old.permissions())?;
            }
            let mut writer = BufWriter::new(temporary.as_file());
            write(&mut writer)?;
            writer.into_inner().map_err(|error| error.into_error())?.sync_all()?;
            temporary.persist(&self.real).map_err(|error| error.error)?;
            Ok(())
        };
        attempt().map_err(|error| Error::writing(self.path, error))
    }

    fn folder(&self) -> &Path {
        self.real.parent().unwrap_or(&self.real)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn a_write_that_fails_halfway_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.png");
        fs::write(&path, "old").unwrap();
        let failure = OutputFile::check(&path).unwrap().replace(|writer| {
            writer.write_all(&[0; 100_000])?;
            Err(io::Error::from(io::ErrorKind::StorageFull))
        });
        assert!(failure.unwrap_err().to_string().contains("out.png: cannot write it"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
