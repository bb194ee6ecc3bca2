//! Machine code on disk, so that a pipeline is compiled once.
//!
//! An entry is a checksum and then the checks, objects and kernels. Whatever goes wrong with one costs a
//! recompile and nothing more. Entries are spread over sixteen folders, each with its share of
//! the size limit, so that keeping to the limit never lists the whole cache.

use crate::cpu::Cpu;
use crate::device::{DeviceCode, Language};
use crate::llvm::Llvm;
use oxyhalide_lower::Check;
use oxyhalide_lower::algorithm::Program;
use oxyhalide_lower::schedule::Schedule;
use std::fs::{self, File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub const DEFAULT_LIMIT: u64 = 256 << 20;
const SHARDS: u8 = 16;
/// Ends the name of every file that we make, so that no other is ever removed.
const SUFFIX: &str = ".oxykernel";

/// Names everything that decides a pipeline's machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key([u8; 32]);

impl Key {
    pub fn new(
        program: &Program,
        schedule: &Schedule,
        cpu: &Cpu,
        device: Option<Language>,
        llvm: &Llvm,
    ) -> Key {
        Key::of((env!("OXY_COMPILER_BUILD"), llvm.fingerprint(), cpu, device, program, schedule))
    }

    pub fn of(value: impl Hash) -> Key {
        struct Transcript(Vec<u8>);
        impl Hasher for Transcript {
            fn write(&mut self, bytes: &[u8]) {
                self.0.extend_from_slice(bytes);
            }
            fn finish(&self) -> u64 {
                unreachable!("only the bytes are used")
            }
        }
        let mut transcript = Transcript(Vec::new());
        value.hash(&mut transcript);
        Key(blake3::hash(&transcript.0).into())
    }

    /// Keyed, so that an entry under the wrong name is as bad as a damaged one.
    fn checksum(&self, payload: &[u8]) -> [u8; 32] {
        blake3::keyed_hash(&self.0, payload).into()
    }
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub checks: Vec<Check>,
    pub objects: Vec<Vec<u8>>,
    pub device: DeviceCode,
}

pub struct Cache {
    pub folder: PathBuf,
    pub limit: u64,
}

/// Entries are code, so only the user may be able to change them.
#[cfg(unix)]
fn is_private(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: this only reads the process's user.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}

fn files_in(shard: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    let entries = shard.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(|name| name.ends_with(SUFFIX)))
        .filter_map(|entry| Some((entry.path(), entry.metadata().ok().filter(Metadata::is_file)?)))
}

/// Another process may have got there first.
fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

impl Cache {
    /// In `OXY_CACHE_DIR`, else the user's cache folder, if there is one.
    pub fn from_env() -> Option<Cache> {
        let named = std::env::var_os("OXY_CACHE_DIR").filter(|folder| !folder.is_empty());
        let folder =
            named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("oxyhalide")));
        Some(Cache { folder: folder?, limit: DEFAULT_LIMIT })
    }

    /// False if someone else can write to the folder, which is then neither read nor written.
    pub fn is_trusted(&self) -> bool {
        self.folder.metadata().ok().is_none_or(|metadata| is_private(&metadata))
    }

    fn shard(&self, index: u8) -> PathBuf {
        self.folder.join(format!("{:x}", index % SHARDS))
    }

    pub fn path(&self, key: &Key) -> PathBuf {
        self.shard(key.0[0]).join(format!("{}{SUFFIX}", blake3::Hash::from(key.0)))
    }

    pub fn load(&self, key: &Key) -> Option<Entry> {
        let mut file = self.is_trusted().then(|| File::open(self.path(key)))?.ok()?;
        // Asked of the open file, so that swapping a folder above it gains nothing.
        file.metadata()
            .ok()
            .filter(|metadata| is_private(metadata) && metadata.len() <= self.limit)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (checksum, payload) = bytes.split_first_chunk()?;
        if *checksum != key.checksum(payload) {
            return None;
        }
        let (checks, objects, device): (_, Vec<&[u8]>, _) = postcard::from_bytes(payload).ok()?;
        _ = file.set_modified(SystemTime::now());
        Some(Entry { checks, objects: objects.into_iter().map(Vec::from).collect(), device })
    }

    /// Makes room by removing the entries that were used longest ago.
    pub fn store(&self, key: &Key, entry: &Entry) -> io::Result<()> {
        if !self.is_trusted() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let payload = postcard::to_allocvec(&(&entry.checks, &entry.objects, &entry.device))
            .map_err(io::Error::other)?;
        let bytes = [&key.checksum(&payload), &*payload].concat();
        let room = (self.limit / u64::from(SHARDS)).checked_sub(bytes.len() as u64);
        let room = room.ok_or(io::ErrorKind::FileTooLarge)?;

        let shard = self.shard(key.0[0]);
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&shard)?;

        let mut files: Vec<_> = files_in(&shard).collect();
        files.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
        let mut used = 0;
        for (path, metadata) in files {
            used += metadata.len();
            if used > room {
                remove(&path)?;
            }
        }

        // With our suffix, a file that a crash leaves behind is counted and in time removed.
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&shard)?;
        file.write_all(&bytes)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    fn files(&self) -> impl Iterator<Item = (PathBuf, Metadata)> {
        (0..SHARDS).flat_map(|index| files_in(&self.shard(index)))
    }

    /// The number of entries and their bytes.
    pub fn usage(&self) -> (usize, u64) {
        self.files().fold((0, 0), |(count, bytes), (_, file)| (count + 1, bytes + file.len()))
    }

    /// Removes every entry, and nothing else.
    pub fn clear(&self) -> io::Result<()> {
        self.files().try_for_each(|(path, _)| remove(&path))
    }
}
