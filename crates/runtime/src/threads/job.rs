//! How the indices of one parallel loop are shared out.
//!
//! Each thread of a call has a seat, and each seat a run of indices. A thread works from the
//! front of its own run and then takes the back half of another's, so neighbouring indices tend
//! to stay on one core, and on the same core from one loop to the next.

use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};

/// A range of `u32`, packed so that both ends change at once.
#[repr(align(64))]
pub(super) struct Run(AtomicU64);

pub(super) type Runs = SmallVec<[Run; 32]>;

fn pack(range: Range<u32>) -> u64 {
    u64::from(range.start) | u64::from(range.end) << 32
}

impl Run {
    pub fn new(range: Range<u32>) -> Run {
        Run(AtomicU64::new(pack(range)))
    }

    /// Removes the second of the two parts that `split` makes.
    fn take(&self, split: impl Fn(u32, u32) -> [Range<u32>; 2]) -> Option<Range<u32>> {
        let mut taken = 0..0;
        let update = self.0.fetch_update(Relaxed, Relaxed, |packed| {
            let (start, end) = (packed as u32, (packed >> 32) as u32);
            (start < end).then(|| {
                let kept;
                [kept, taken] = split(start, end);
                pack(kept)
            })
        });
        update.ok().map(|_| taken)
    }

    fn take_front(&self) -> Option<Range<u32>> {
        self.take(|start, end| {
            let cut = start + (end - start).div_ceil(32);
            [cut..end, start..cut]
        })
    }

    fn take_back_half(&self) -> Option<Range<u32>> {
        self.take(|start, end| {
            let cut = start + (end - start) / 2;
            [start..cut, cut..end]
        })
    }
}

pub(super) struct Job<'a> {
    pub task: &'a (dyn Fn(u32) -> i32 + Sync),
    pub count: u32,
    /// One for each seat.
    pub runs: &'a [Run],
    /// What a task that failed returned, else 0.
    pub status: AtomicI32,
}

impl Job<'_> {
    /// Runs tasks until one fails or none is left to claim. One thread at a time has each seat.
    pub fn work(&self, seat: usize) {
        let own = &self.runs[seat];
        loop {
            while let Some(indices) = own.take_front() {
                for index in indices {
                    if self.status.load(Relaxed) != 0 {
                        return;
                    }
                    match (self.task)(index) {
                        0 => {}
                        status => return self.status.store(status, Relaxed),
                    }
                }
            }
            let mut others = self.runs[seat + 1..].iter().chain(&self.runs[..seat]);
            let Some(stolen) = others.find_map(Run::take_back_half) else { return };
            // The first index is run at once, so that two idle threads cannot pass it to and fro.
            own.0.store(pack(stolen.start + 1..stolen.end), Relaxed);
            match (self.task)(stolen.start) {
                0 => {}
                status => return self.status.store(status, Relaxed),
            }
        }
    }
}
