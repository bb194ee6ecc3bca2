//! The one move that the GPU schedules are made of.

use oxyhalide::prelude::*;

const THREADS: i32 = 128;

/// Gives a thread to each of the `lanes` lanes of each record. Other loops stay inside the threads.
pub(crate) fn thread_per_lane(out: &Func, (lane, lanes): (Var, i32), record: Var) {
    let [block, member] = vars(["gpu_block", "gpu_member"]);
    out.split_with(record, block, member, THREADS / lanes, TailStrategy::GuardWithIf);
    out.gpu_blocks(block).gpu_threads((lane, member));
}

/// Gives a thread to each record, and gives the loop over those threads.
pub(crate) fn thread_per_record(out: &Func, record: Var) -> Var {
    let [block, thread] = vars(["gpu_block", "gpu_member"]);
    out.split_with(record, block, thread, THREADS, TailStrategy::GuardWithIf);
    out.gpu_blocks(block).gpu_threads(thread);
    thread
}
