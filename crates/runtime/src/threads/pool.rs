//! The workers, and the fork and join of a parallel loop.
//!
//! A loop lives on its caller's stack and is announced in one of the pool's slots. Threads enter
//! the slot to help, and the caller leaves only when the slot is closed and empty. Idle threads
//! spin for a while, so that back-to-back loops need no system call.
//!
//! The thread that calls a kernel has seat 0 and worker `n` has seat `n`. A call of `t` threads
//! admits only the seats below `t`, which also bounds its nested loops.

use super::MAX_THREADS;
use super::job::{Job, Run, Runs};
use crate::process::{PerProcess, lock};
use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

const STACK_BYTES: usize = 16 << 20;
/// An idle thread starts to yield its core after the first, and sleeps after the second.
const SPIN_ALONE: Duration = Duration::from_micros(20);
const SPIN: Duration = Duration::from_micros(500);
/// How many sleepers one thread wakes. Those wake the rest.
const WAKE_FAN_OUT: usize = 4;
/// In `Slot::state`, above the number of helpers inside.
const OPEN: usize = 1 << 16;

static POOL: PerProcess<Pool> = PerProcess::new();

/// Where a thread is in the loops of a call.
#[derive(Clone, Copy)]
struct Place {
    call: usize,
    seat: usize,
    depth: usize,
}

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(Place { call: 0, seat: 0, depth: 0 }) };
}

#[derive(Default)]
#[repr(align(128))]
struct Slot {
    state: AtomicUsize,
    // These change only while the slot is closed and empty.
    job: AtomicPtr<()>,
    call: AtomicUsize,
    depth: AtomicUsize,
    seats: AtomicUsize,
}

#[derive(Default)]
#[repr(align(128))]
struct Bits(AtomicU64);

struct Pool {
    slots: [Slot; 64],
    /// The slots that have an owner.
    taken: Bits,
    /// The slots that may have unclaimed work.
    announced: Bits,
    /// The seats of the workers that are asleep.
    asleep: [AtomicU64; MAX_THREADS / 64],
    workers: [OnceLock<Thread>; MAX_THREADS],
    /// Every seat below this has had its worker started.
    seats: AtomicUsize,
    sleeping_owners: AtomicUsize,
    owners_lock: Mutex<()>,
    owners_wake: Condvar,
}

impl Default for Pool {
    fn default() -> Pool {
        Pool {
            slots: std::array::from_fn(|_| Slot::default()),
            taken: Bits::default(),
            announced: Bits::default(),
            asleep: Default::default(),
            workers: [const { OnceLock::new() }; MAX_THREADS],
            seats: AtomicUsize::new(1),
            sleeping_owners: AtomicUsize::new(0),
            owners_lock: Mutex::new(()),
            owners_wake: Condvar::new(),
        }
    }
}

fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

/// Polls `ready` for a short while, and says whether it came true.
fn spin_until(ready: impl Fn() -> bool) -> bool {
    let mut started = None;
    loop {
        for _ in 0..32 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        match started.get_or_insert_with(Instant::now).elapsed() {
            waited if waited > SPIN => return false,
            waited if waited > SPIN_ALONE => thread::yield_now(),
            _ => {}
        }
    }
}

/// Runs `task` on `0..count`, and returns 0 or what a task that failed returned.
///
/// Every loop of one call passes the same `call`, unique and not 0, and the same `threads`, at
/// most `MAX_THREADS`. `task` must not unwind.
pub(crate) fn parallel_for(
    call: usize,
    threads: usize,
    count: u32,
    task: &(dyn Fn(u32) -> i32 + Sync),
) -> i32 {
    let shared = (threads > 1 && count > 1).then(|| POOL.get().run(call, threads, count, task));
    shared.flatten().or_else(|| (0..count).map(task).find(|&status| status != 0)).unwrap_or(0)
}

impl Pool {
    /// Does nothing if every slot is taken, when there is already plenty for the workers to do.
    fn run(
        &'static self,
        call: usize,
        seats: usize,
        count: u32,
        task: &(dyn Fn(u32) -> i32 + Sync),
    ) -> Option<i32> {
        if self.seats.load(Relaxed) < seats {
            self.start_workers(seats);
        }
        let take_lowest = |taken: u64| Some(taken | taken.checked_add(1)?);
        let index = self.taken.0.fetch_update(SeqCst, Relaxed, take_lowest).ok()?.trailing_ones();
        let (slot, bit) = (&self.slots[index as usize], 1 << index);

        let outer = PLACE.get();
        let (seat, depth) = if outer.call == call { (outer.seat, outer.depth + 1) } else { (0, 0) };
        let place = Place { call, seat, depth };
        // The other seats are likely to be busy during a nested loop, so it starts undivided.
        let boundary = |other: usize| match depth {
            0 => (u64::from(count) * other as u64).div_ceil(seats as u64) as u32,
            _ if other > seat => count,
            _ => 0,
        };
        let mut runs = Runs::new();
        runs.extend((0..seats).map(|seat| Run::new(boundary(seat)..boundary(seat + 1))));
        let job = Job { task, count, runs: &runs, status: AtomicI32::new(0) };

        slot.job.store(std::ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        slot.call.store(call, Relaxed);
        slot.depth.store(depth, Relaxed);
        slot.seats.store(seats, Relaxed);
        slot.state.store(OPEN, SeqCst);
        self.announced.0.fetch_or(bit, SeqCst);
        self.wake_workers(seats, count as usize - 1);
        if depth > 0 {
            self.wake_owners();
        }

        self.work(&job, place, bit);
        if slot.state.fetch_and(!OPEN, SeqCst) != OPEN {
            self.wait_until_empty(slot, place);
        }
        self.taken.0.fetch_and(!bit, SeqCst);
        Some(job.status.load(Relaxed))
    }

    fn work(&self, job: &Job, place: Place, bit: u64) {
        let outer = PLACE.replace(place);
        job.work(place.seat);
        PLACE.set(outer);
        if self.announced.0.load(SeqCst) & bit != 0 {
            self.announced.0.fetch_and(!bit, SeqCst);
        }
    }

    fn find(&self, wanted: impl Fn(&Slot) -> bool) -> Option<usize> {
        set_bits(self.announced.0.load(SeqCst)).find(|&index| wanted(&self.slots[index]))
    }

    /// Works on an announced loop that is `wanted`, and says whether there was one.
    fn help(&self, seat: usize, wanted: impl Fn(&Slot) -> bool) -> bool {
        let Some(index) = self.find(&wanted) else { return false };
        let slot = &self.slots[index];
        let enter = |state| (state & OPEN != 0).then_some(state + 1);
        let Ok(state) = slot.state.fetch_update(SeqCst, SeqCst, enter) else { return true };
        // The slot may have passed to another loop since it was found.
        if wanted(slot) {
            // SAFETY: the slot was open, and its owner keeps the job alive until we leave.
            let job = unsafe { &*slot.job.load(Relaxed).cast::<Job>() };
            let working = state - OPEN + 2;
            self.wake_workers(job.runs.len(), (job.count as usize).saturating_sub(working));
            let (call, depth) = (slot.call.load(Relaxed), slot.depth.load(Relaxed));
            self.work(job, Place { call, seat, depth }, 1 << index);
        }
        if slot.state.fetch_sub(1, SeqCst) == 1 {
            self.wake_owners();
        }
        true
    }

    /// Meanwhile helps with deeper loops of the same call, which keeps the stack bounded.
    fn wait_until_empty(&self, slot: &Slot, place: Place) {
        let deeper = |other: &Slot| {
            other.call.load(Relaxed) == place.call && other.depth.load(Relaxed) > place.depth
        };
        let empty = || slot.state.load(SeqCst) == 0;
        let ready = || empty() || self.find(deeper).is_some();
        while !empty() {
            if !self.help(place.seat, deeper) && !spin_until(ready) {
                self.sleeping_owners.fetch_add(1, SeqCst);
                let woken = self.owners_wake.wait_while(lock(&self.owners_lock), |()| !ready());
                drop(woken.unwrap_or_else(PoisonError::into_inner));
                self.sleeping_owners.fetch_sub(1, SeqCst);
            }
        }
    }

    fn wake_owners(&self) {
        if self.sleeping_owners.load(SeqCst) > 0 {
            drop(lock(&self.owners_lock));
            self.owners_wake.notify_all();
        }
    }

    fn wake_workers(&self, seats: usize, wanted: usize) {
        let words = self.asleep[..seats.div_ceil(64)].iter().enumerate();
        words
            .flat_map(|(word, bits)| set_bits(bits.load(SeqCst)).map(move |bit| 64 * word + bit))
            .filter(|&seat| seat < seats && self.clear_asleep(seat))
            .take(wanted.min(WAKE_FAN_OUT))
            .filter_map(|seat| self.workers[seat].get())
            .for_each(Thread::unpark);
    }

    fn clear_asleep(&self, seat: usize) -> bool {
        let bit = 1 << (seat % 64);
        self.asleep[seat / 64].fetch_and(!bit, SeqCst) & bit != 0
    }

    #[cold]
    fn start_workers(&'static self, seats: usize) {
        for seat in self.seats.fetch_max(seats, Relaxed)..seats {
            let builder = thread::Builder::new().name(format!("oxyhalide-{seat}"));
            // If the system has no more threads, the others take this seat's work.
            _ = builder.stack_size(STACK_BYTES).spawn(move || self.serve(seat));
        }
    }

    fn serve(&self, seat: usize) {
        self.workers[seat].get_or_init(thread::current);
        let admits = |slot: &Slot| seat < slot.seats.load(Relaxed);
        let ready = || self.find(admits).is_some();
        loop {
            if !self.help(seat, admits) && !spin_until(ready) {
                self.asleep[seat / 64].fetch_or(1 << (seat % 64), SeqCst);
                if !ready() {
                    thread::park();
                }
                self.clear_asleep(seat);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;
    use std::sync::Barrier;

    fn new_call() -> usize {
        static CALLS: AtomicUsize = AtomicUsize::new(1);
        CALLS.fetch_add(1, Relaxed)
    }

    /// Returns only if `threads` tasks run at the same time.
    fn meet(call: usize, threads: usize) -> i32 {
        let barrier = Barrier::new(threads);
        parallel_for(call, threads, threads as u32, &|_| {
            barrier.wait();
            0
        })
    }

    #[test]
    fn nested_loops_from_many_callers_visit_each_index_once() {
        let caller = |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..300 {
                let (call, threads) = (new_call(), random.usize(1..7));
                let [a, b, c] = [40, 6, 70].map(|most| random.u32(..most));
                let visits: Vec<_> = (0..a * b * c).map(|_| AtomicUsize::new(0)).collect();
                let used = Mutex::new(HashSet::new());
                let status = parallel_for(call, threads, a, &|i| {
                    parallel_for(call, threads, b, &|j| {
                        lock(&used).insert(thread::current().id());
                        parallel_for(call, threads, c, &|k| {
                            visits[((i * b + j) * c + k) as usize].fetch_add(1, Relaxed) as i32
                        })
                    })
                });
                assert_eq!(status, 0);
                assert!(visits.iter().all(|count| count.load(Relaxed) == 1));
                assert!(lock(&used).len() <= threads);
            }
        };
        thread::scope(|scope| (0..6).for_each(|seed| _ = scope.spawn(move || caller(seed))));
    }

    #[test]
    fn sleeping_workers_and_owners_are_woken() {
        let call = new_call();
        for _ in 0..5 {
            thread::sleep(10 * SPIN);
            assert_eq!(meet(call, 7), 0);
            // The nested loop needs both threads, one of which has by then gone to sleep.
            let barrier = Barrier::new(2);
            let status = parallel_for(call, 2, 2, &|_| {
                barrier.wait();
                if PLACE.get().seat == 0 {
                    return 0;
                }
                thread::sleep(10 * SPIN);
                meet(call, 2)
            });
            assert_eq!(status, 0);
        }
        #[cfg(unix)]
        works_after_fork();
    }

    #[test]
    fn a_failure_ends_the_loop() {
        for threads in [1, 4] {
            assert_eq!(parallel_for(new_call(), threads, u32::MAX, &|i| 7 * i32::from(i == 9)), 7);
        }
    }

    /// Not a test of its own: two tests that each block workers could wait for each other.
    #[cfg(unix)]
    fn works_after_fork() {
        // SAFETY: the child runs one loop and exits without unwinding.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                libc::_exit(meet(new_call(), 3));
            }
            let mut status = -1;
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
            assert_eq!(status, 0);
        }
    }
}
