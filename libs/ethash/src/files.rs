//! go-ethereum's files: eight magic bytes, then the items.
//!
//! The format has no checksum, and other programs must find it unchanged. So ours goes in an
//! extended attribute, and a file without one is only trusted once its contents have been checked.

use crate::{Engine, Error, Event, Hash, Result, room};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const MAGIC: [u8; 8] = 0xFEE1_DEAD_BADD_CAFE_u64.to_le_bytes();
const ATTRIBUTE: &str = "user.oxyhalide.ethash";
/// Starts the attribute's value. A value of another version counts as none.
const VERSION: &str = "1:";
const UNFINISHED: &str = ".unfinished";

/// The place of one cache or dataset in an engine's folder.
pub(crate) struct Stored<'a> {
    engine: &'a Engine,
    folder: &'a Path,
    name: String,
    seed: Hash,
}

pub(crate) enum Found {
    /// No file, or a wrong one.
    Nothing,
    Sound,
    /// It has the right form, and contents with this checksum.
    Unchecked(String),
}

/// A file that is about to be written, and goes if it is not.
pub(crate) struct Draft<'a> {
    stored: &'a Stored<'a>,
    file: NamedTempFile,
}

impl<'a> Stored<'a> {
    /// Nothing if the engine keeps no files.
    pub fn new(engine: &'a Engine, name: String, seed: Hash) -> Option<Stored<'a>> {
        Some(Stored { engine, folder: engine.folder.as_deref()?, name, seed })
    }

    fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }

    /// It covers the seed, so that a sound file under another epoch's name is wrong.
    fn checksum(&self, contents: &[u8]) -> String {
        let mut crc = crc32fast::Hasher::new();
        crc.update(&self.seed.0);
        crc.update(contents);
        format!("{VERSION}{:08x}", crc.finalize())
    }

    fn condemn(&self, cause: &str) -> Found {
        self.engine.tell(Event::BadFile { path: &self.path(), cause });
        Found::Nothing
    }

    pub fn read(&self, contents: &mut [u8]) -> Result<Found> {
        let path = self.path();
        let found = match fs::metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Found::Nothing),
            Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a plain file")),
            _ => File::open(&path).and_then(|file| self.examine(file, contents)),
        };
        found.map_err(Error::in_file(&path))
    }

    fn examine(&self, mut file: File, contents: &mut [u8]) -> io::Result<Found> {
        let (found, expected) = (file.metadata()?.len(), (MAGIC.len() + contents.len()) as u64);
        if found != expected {
            return Ok(self.condemn(&format!("it has {found} bytes, not {expected}")));
        }
        let mut magic = [0; MAGIC.len()];
        file.read_exact(&mut magic)?;
        if magic != MAGIC {
            return Ok(self.condemn("it does not start with Ethash's magic bytes"));
        }
        file.read_exact(contents)?;
        let (checksum, noted) = (self.checksum(contents), xattr::get_deref(self.path(), ATTRIBUTE));
        let noted = noted.ok().flatten().filter(|_| !self.engine.doubts_checksums);
        Ok(match noted.filter(|noted| noted.starts_with(VERSION.as_bytes())) {
            Some(noted) if noted == checksum.as_bytes() => Found::Sound,
            Some(_) => self.condemn("its checksum is wrong"),
            None => Found::Unchecked(checksum),
        })
    }

    /// Where this fails, as on a file system without attributes, the file stays unchecked.
    fn vouch(path: &Path, checksum: &str) {
        _ = xattr::set_deref(path, ATTRIBUTE, checksum.as_bytes());
    }

    /// Makes sure that a file of `bytes` can be written, unless one that may be right is there.
    pub fn prepare(&self, found: &Found, bytes: u64) -> Result<Option<Draft<'_>>> {
        matches!(found, Found::Nothing).then(|| self.draft(bytes)).transpose()
    }

    /// Leaves a file with these contents, which have just been built.
    pub fn settle(&self, found: Found, draft: Option<Draft>, contents: &[u8]) -> Result<()> {
        let checksum = self.checksum(contents);
        if let Found::Unchecked(found) = found {
            if found == checksum {
                Stored::vouch(&self.path(), &checksum);
                return Ok(());
            }
            self.condemn("its contents are wrong");
        }
        let draft = draft.map_or_else(|| self.draft(contents.len() as u64), Ok)?;
        draft.finish(contents, &checksum).map_err(Error::in_file(&self.path()))
    }

    fn draft(&self, bytes: u64) -> Result<Draft<'_>> {
        let in_folder = Error::in_file(self.folder);
        fs::create_dir_all(self.folder).map_err(&in_folder)?;
        self.remove_abandoned_drafts().map_err(&in_folder)?;
        room::check_disk(self.folder, bytes)?;
        // Unlike the default, this lets the umask decide who may read the file.
        let create = |path: &Path| File::create_new(path);
        let (prefix, mut builder) = (format!(".{}.", self.name), tempfile::Builder::new());
        let file = builder.prefix(&prefix).suffix(UNFINISHED).make_in(self.folder, create);
        let file = file.map_err(&in_folder)?;
        _ = fs4::FileExt::try_lock(file.as_file());
        Ok(Draft { stored: self, file })
    }

    /// A writer keeps its draft locked for as long as it lives.
    fn remove_abandoned_drafts(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.folder)? {
            let entry = entry?;
            let name = entry.file_name().display().to_string();
            if name.starts_with(&format!(".{}.", self.name))
                && name.ends_with(UNFINISHED)
                && File::open(entry.path()).is_ok_and(|file| fs4::FileExt::try_lock(&file).is_ok())
            {
                _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

impl Draft<'_> {
    fn finish(mut self, contents: &[u8], checksum: &str) -> io::Result<()> {
        self.file.as_file_mut().write_all(&MAGIC)?;
        self.file.as_file_mut().write_all(contents)?;
        Stored::vouch(self.file.path(), checksum);
        self.file.as_file().sync_all()?;
        self.file.persist(self.stored.path())?;
        Ok(())
    }
}
