//! Passes over the flat loop nest. `lower` lists them in order.

mod carry;
mod lookahead;
mod narrow;
mod partition;
mod pieces;
mod regroup;
mod spread;
mod steady;
mod transposes;
mod unroll;
mod vectorize;
mod weights;

pub(crate) use carry::carry_scans;
pub(crate) use lookahead::look_ahead;
pub(crate) use narrow::narrow;
pub(crate) use partition::{partition, partition_for_threads};
pub(crate) use pieces::cut_odd_vectors;
pub(crate) use regroup::regroup;
pub(crate) use spread::spread_over_lanes;
pub(crate) use transposes::unroll_transposes;
pub(crate) use unroll::unroll;
pub(crate) use vectorize::vectorize;
pub(crate) use weights::share_weights;
