//! The state of one call, which generated code passes back to the runtime.

use super::CallError;
use super::imports::{IMPORTS, Imports};
use crate::block::{ALIGNMENT, Block};
use crate::device::session::{ALLOCATE, Session};
use crate::process::lock;
use crate::{Guard, MAX_THREADS, ThreadCountError, scratch, thread_count};
use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// Answers the host call of this id.
pub type Host<'a> = dyn Fn(u32, &[u64]) -> Result<u64, HostError> + Sync + 'a;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// 0 is the process's count.
    pub threads: usize,
    /// Puts guard pages by every scratch block and padded copy.
    pub guard: Option<Guard>,
    /// Fills in `Report::peak_scratch_bytes`, at the cost of a lock for each allocation.
    pub measure: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub peak_scratch_bytes: usize,
    pub padded_copies: usize,
}

const LARGEST_SPARE: usize = 64 << 10;

#[repr(C)]
pub struct Context<'a> {
    /// Code that was compiled ahead of time finds the runtime through this.
    imports: &'static Imports,
    host: &'a Host<'a>,
    pub(super) session: Option<&'a Session<'a>>,
    pub(super) threads: usize,
    guard: Option<Guard>,
    tracked: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    error: Option<CallError>,
    report: Report,
    /// When tracking: the size of each scratch block by address, and the block if it is guarded.
    live: BTreeMap<usize, (usize, Option<Block>)>,
    live_bytes: usize,
    /// Guarded blocks that were freed, by size. Mapping new ones would take most of a run's time.
    spare: BTreeMap<usize, Vec<Block>>,
}

/// The text of a panic.
pub fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied();
    text.or(payload.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message").to_owned()
}

impl<'a> Context<'a> {
    #[inline]
    pub fn new(host: &'a Host<'a>, options: Options) -> Result<Context<'a>, ThreadCountError> {
        let Options { threads, guard, measure } = options;
        let threads = if threads == 0 { thread_count()? } else { threads.min(MAX_THREADS) };
        let tracked = measure || guard.is_some();
        Ok(Context {
            imports: &IMPORTS,
            host,
            session: None,
            threads,
            guard,
            tracked,
            state: Mutex::default(),
        })
    }

    /// For code that was compiled for a device.
    #[inline]
    pub fn with_session(self, session: Option<&'a Session<'a>>) -> Context<'a> {
        Context { session, ..self }
    }

    pub fn report(&self) -> Report {
        lock(&self.state).report
    }

    /// Turns what generated code returned into the first error recorded, which is then forgotten.
    #[inline]
    pub fn outcome(&self, status: i32) -> Result<(), CallError> {
        match status {
            0 => Ok(()),
            _ => Err(lock(&self.state).error.take().unwrap_or(CallError::Status(status))),
        }
    }

    pub(super) fn fail(&self, error: CallError) {
        lock(&self.state).error.get_or_insert(error);
    }

    /// `None` means that an error has been recorded.
    pub fn host_call(&self, id: u32, args: &[u64]) -> Option<u64> {
        if let Some(session) = self.session.filter(|_| id >= ALLOCATE) {
            let mut is_going = true;
            let answer = session.answer(id, args, &mut |id, args| {
                is_going = self.host_call(id, args).is_some();
                is_going
            });
            return answer
                .map_err(|error| self.fail(CallError::Device(error)))
                .ok()
                .filter(|()| is_going)
                .map(|()| 0);
        }
        self.fail(match catch_unwind(AssertUnwindSafe(|| (self.host)(id, args))) {
            Ok(Ok(result)) => return Some(result),
            Ok(Err(error)) => CallError::Host { id, error },
            Err(payload) => CallError::HostPanic { id, message: panic_message(&*payload) },
        });
        None
    }

    /// Zeroed memory for a padded copy.
    pub(super) fn padding(&self, bytes: usize) -> Option<Block> {
        lock(&self.state).report.padded_copies += 1;
        self.guard.map_or_else(|| Block::zeroed(bytes), |guard| Block::guarded(bytes, guard))
    }

    #[inline]
    pub(super) fn allocate(&self, bytes: usize) -> Option<*mut u8> {
        if self.tracked { self.allocate_tracked(bytes) } else { scratch::allocate(bytes) }
    }

    #[cold]
    fn allocate_tracked(&self, bytes: usize) -> Option<*mut u8> {
        let (memory, block) = match self.guard {
            Some(guard) => {
                let size = bytes.checked_next_multiple_of(ALIGNMENT)?;
                let spare = lock(&self.state).spare.get_mut(&size).and_then(Vec::pop);
                let block = spare.or_else(|| Block::guarded(size, guard))?;
                // Zeros would hide a read of something never written.
                // SAFETY: the block has this many bytes.
                unsafe { block.start().write_bytes(0xA5, bytes) };
                (block.start(), Some(block))
            }
            None => (scratch::allocate(bytes)?, None),
        };
        let mut state = lock(&self.state);
        state.live.insert(memory.addr(), (bytes, block));
        state.live_bytes += bytes;
        state.report.peak_scratch_bytes = state.report.peak_scratch_bytes.max(state.live_bytes);
        Some(memory)
    }

    /// # Safety
    /// `memory` came from `allocate` and is not used again.
    #[inline]
    pub(super) unsafe fn free(&self, memory: *mut u8) {
        if self.tracked {
            let mut state = lock(&self.state);
            let (bytes, block) = state.live.remove(&memory.addr()).expect("scratch is freed once");
            state.live_bytes -= bytes;
            if let Some(block) = block {
                // SAFETY: the block has this many bytes, and nothing is meant to read them again.
                unsafe { block.start().write_bytes(0x5A, bytes) };
                if bytes <= LARGEST_SPARE {
                    state.spare.entry(bytes.next_multiple_of(ALIGNMENT)).or_default().push(block);
                }
                return;
            }
        }
        // SAFETY: memory that is not guarded came from `scratch::allocate`.
        unsafe { scratch::free(memory) };
    }

    /// Scratch blocks not yet freed, when they are being tracked.
    pub fn live_blocks(&self) -> usize {
        if self.tracked { lock(&self.state).live.len() } else { 0 }
    }
}
