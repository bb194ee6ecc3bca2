//! Stored caches and datasets: their bytes, and what becomes of wrong ones.

use crate::plain::{self, Tiny};
use crate::{skip, tiny_epoch};
use oxyhalide_ethash::{Chain, Engine, Epoch, Error, Event, Task};
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

const MAGIC: &[u8] = b"\xfe\xca\xdd\xba\xad\xde\xe1\xfe";
const CACHE: &str = "cache-R23-290decd9548b62a8-test";
const DATASET: &str = "full-R23-290decd9548b62a8-test";
pub const ATTRIBUTE: &str = "user.oxyhalide.ethash";

struct Folder {
    root: tempfile::TempDir,
    engine: Engine,
    events: Arc<Mutex<Vec<String>>>,
}

impl Folder {
    fn new() -> Folder {
        let (root, events) = (tempfile::tempdir().unwrap(), Arc::<Mutex<Vec<String>>>::default());
        let log = events.clone();
        let engine = Engine::new().with_folder(root.path()).with_observer(move |event| {
            log.lock().unwrap().push(match event {
                Event::BadFile { cause, .. } => cause.to_owned(),
                Event::Progress { task: Task::Dataset, .. } => "built".to_owned(),
                _ => return,
            });
        });
        Folder { root, engine, events }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// A new file, as another program would write it.
    fn put(&self, name: &str, bytes: &[u8]) {
        _ = fs::remove_file(self.path(name));
        fs::write(self.path(name), bytes).unwrap();
    }

    fn events(&self) -> Vec<String> {
        std::mem::take(&mut self.events.lock().unwrap())
    }
}

fn dataset_file(epoch: u64) -> Vec<u8> {
    [MAGIC, bytemuck::cast_slice(&Tiny::new(epoch).0)].concat()
}

fn cache_file() -> Vec<u8> {
    [MAGIC, bytemuck::cast_slice(&plain::cache(plain::seed(1), 16))].concat()
}

fn flipped(mut bytes: Vec<u8>, at: usize) -> Vec<u8> {
    bytes[at] ^= 1;
    bytes
}

#[test]
fn files_are_the_magic_and_the_items_and_are_read_back() {
    let folder = Folder::new();
    folder.put(&format!(".{DATASET}.abcdef.unfinished"), b"from a writer that was killed");
    folder.engine.dataset(tiny_epoch(1)).unwrap();
    assert_eq!(folder.events(), ["built"]);
    assert_eq!(fs::read(folder.path(CACHE)).unwrap(), cache_file());
    assert_eq!(fs::read(folder.path(DATASET)).unwrap(), dataset_file(1));
    assert_eq!(fs::read_dir(folder.root.path()).unwrap().count(), 2);

    folder.put(DATASET, &dataset_file(1));
    assert_eq!(folder.engine.dataset(tiny_epoch(1)).unwrap().as_bytes(), &dataset_file(1)[8..]);
    assert_eq!(folder.events(), ["built"]);
    if xattr::set(folder.path(CACHE), "user.trial", b"").is_err() {
        return skip("this file system has no extended attributes");
    }
    assert_eq!(folder.engine.dataset(tiny_epoch(1)).unwrap().as_bytes(), &dataset_file(1)[8..]);
    assert_eq!(folder.events(), [""; 0], "it is checked only once");
}

#[test]
fn a_wrong_dataset_is_noticed_and_replaced() {
    let (folder, right) = (Folder::new(), dataset_file(1));
    let compared = ["built", "its contents are wrong"];
    for (wrong, events) in [
        (right[..1000].to_vec(), ["it has 1000 bytes, not 32776", "built"]),
        (flipped(right.clone(), 0), ["it does not start with Ethash's magic bytes", "built"]),
        (dataset_file(2), compared),
        (flipped(right.clone(), 8 + 64), compared),
        ([&right[..right.len() - 64], &[0; 64]].concat(), compared),
        ([&right[..8192], &[0; 4096], &right[12_288..]].concat(), compared),
    ] {
        folder.put(DATASET, &wrong);
        assert_eq!(folder.engine.dataset(tiny_epoch(1)).unwrap().as_bytes(), &right[8..]);
        assert_eq!(folder.events(), events);
        assert_eq!(fs::read(folder.path(DATASET)).unwrap(), right);
    }
}

#[test]
fn one_wrong_bit_in_the_file_of_another_program_is_found() {
    let folder = Folder::new();
    folder.put(CACHE, &flipped(cache_file(), 500));
    folder.put(DATASET, &flipped(dataset_file(1), 100));
    folder.engine.dataset(tiny_epoch(1)).unwrap();
    assert_eq!(folder.events(), ["its contents are wrong", "built", "its contents are wrong"]);
    assert_eq!(fs::read(folder.path(CACHE)).unwrap(), cache_file());
    assert_eq!(fs::read(folder.path(DATASET)).unwrap(), dataset_file(1));
}

#[test]
fn a_checksum_of_version_1_spares_a_rebuild_and_finds_any_damage() {
    let folder = Folder::new();
    folder.put(DATASET, &dataset_file(1));
    if xattr::set(folder.path(DATASET), ATTRIBUTE, b"1:06f1eccd").is_err() {
        return skip("this file system has no extended attributes");
    }
    folder.engine.dataset(tiny_epoch(1)).unwrap();
    assert_eq!(folder.events(), [""; 0]);
    fs::write(folder.path(DATASET), flipped(dataset_file(1), 100)).unwrap();
    for expected in [&["its checksum is wrong", "built"][..], &[]] {
        folder.engine.dataset(tiny_epoch(1)).unwrap();
        assert_eq!(folder.events(), expected);
    }
}

#[test]
fn what_cannot_be_finished_is_not_started() {
    let folder = Folder::new();
    fs::create_dir(folder.path(DATASET)).unwrap();
    let error = folder.engine.dataset(tiny_epoch(1)).err().unwrap().to_string();
    assert!(error.ends_with("it is not a plain file"), "{error}");
    assert_eq!(folder.events(), [""; 0]);

    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let last = Epoch::new(Chain::Mainnet, Epoch::MAX.into()).unwrap();
    if system.total_memory() > last.dataset_bytes() {
        return skip("this machine has memory for the largest dataset");
    }
    assert!(matches!(folder.engine.dataset(last), Err(Error::NoRoom(_))));
}
