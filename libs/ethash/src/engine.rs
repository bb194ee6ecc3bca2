//! The settings that all work shares: where it runs, where files are kept, and who is told of it.

use crate::kernels::Processor;
use crate::{Device, Epoch, Result};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Makes caches and datasets, and mines. Clones are cheap.
#[derive(Clone, Default)]
pub struct Engine {
    pub(crate) processor: Processor,
    pub(crate) folder: Option<PathBuf>,
    /// A checksum shows that a file is as it was written, not that it was built rightly.
    pub(crate) doubts_checksums: bool,
    observer: Option<Arc<Observer>>,
}

type Observer = dyn Fn(Event) + Send + Sync;

/// Something that a user may want to see.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A task has got this far. It is over when `done` is `total`.
    #[non_exhaustive]
    Progress {
        /// What is being done.
        task: Task,
        /// Whose cache or dataset it concerns.
        epoch: Epoch,
        /// In the task's own units.
        done: u64,
        /// In the same units.
        total: u64,
    },
    /// A file was found wrong, and is being replaced.
    #[non_exhaustive]
    BadFile {
        /// Where it is.
        path: &'a Path,
        /// What is wrong with it.
        cause: &'a str,
    },
}

/// Work that takes long enough to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Building a cache.
    Cache,
    /// Building a dataset.
    Dataset,
    /// Evaluating nonces, which are its units.
    Hashing,
}

impl std::fmt::Display for Task {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(match self {
            Task::Cache => "building the cache",
            Task::Dataset => "building the dataset",
            Task::Hashing => "hashing",
        })
    }
}

impl Engine {
    /// One that runs on the CPU, and keeps no files.
    pub fn new() -> Engine {
        Engine::default()
    }

    /// Computes dataset items and evaluates nonces on a device. Caches are still built on the CPU,
    /// since each of their hashes waits for the one before.
    pub fn with_device(self, device: Device) -> Engine {
        Engine { processor: Processor::Device(device), ..self }
    }

    /// Reads caches and datasets from this folder, and writes those that it builds there.
    pub fn with_folder(self, folder: impl Into<PathBuf>) -> Engine {
        Engine { folder: Some(folder.into()), ..self }
    }

    /// Calls `observer` with each event, on the thread that is doing the work.
    pub fn with_observer(self, observer: impl Fn(Event) + Send + Sync + 'static) -> Engine {
        Engine { observer: Some(Arc::new(observer)), ..self }
    }

    pub(crate) fn tell(&self, event: Event) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }

    pub(crate) fn progress(&self, task: Task, epoch: Epoch, done: u64, total: u64) {
        self.tell(Event::Progress { task, epoch, done, total });
    }

    /// Cuts `count` nonces into batches of `size` for each thread, and gives what `work` makes of
    /// each first nonce and length. A batch runs only once its items are wanted.
    pub(crate) fn in_batches<T>(
        &self,
        epoch: Epoch,
        (first, count): (u64, u64),
        size: usize,
        mut work: impl FnMut(u64, usize) -> Result<Vec<T>>,
    ) -> impl Iterator<Item = Result<T>> {
        let mut done = 0;
        let batches = std::iter::from_fn(move || {
            (done < count).then(|| {
                let start = std::mem::replace(&mut done, count);
                let length = ((size * self.processor.breadth()?) as u64).min(count - start);
                let items = work(first.wrapping_add(start), length as usize)?;
                done = start + length;
                self.progress(Task::Hashing, epoch, done, count);
                Ok(items)
            })
        });
        flattened(batches)
    }
}

pub(crate) fn flattened<T>(
    batches: impl Iterator<Item = Result<Vec<T>>>,
) -> impl Iterator<Item = Result<T>> {
    batches.flat_map(|batch| {
        let (items, error) =
            batch.map_or_else(|error| (Vec::new(), Some(error)), |items| (items, None));
        items.into_iter().map(Ok).chain(error.map(Err))
    })
}
