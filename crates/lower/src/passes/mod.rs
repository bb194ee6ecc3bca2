//! Passes over the flat loop nest. `lower` lists them in order.

mod lookahead;
mod partition;
mod pieces;
mod regroup;
mod steady;
mod unroll;
mod vectorize;

pub(crate) use lookahead::look_ahead;
pub(crate) use partition::partition;
pub(crate) use pieces::cut_odd_vectors;
pub(crate) use regroup::regroup;
pub(crate) use unroll::unroll;
pub(crate) use vectorize::vectorize;
