//! How a call's work is cut into vectors and tasks. No result depends on it.

use super::arrange::{Dimension, FEW};
use super::{Body, Order, Pace};
use crate::arrays::layout::Layout;
use crate::arrays::op::Fold;
use crate::arrays::plan::{Action, Plan, Step};
use oxyhalide::{Target, Type, thread_count};
use std::sync::LazyLock;

/// About how many elements are worth a thread's while.
const TASK: usize = 1 << 15;
/// Of a kernel that reads some sources down their columns.
const TILE: (usize, usize) = (256, 128);
/// How many rows are reduced side by side, if each is a stream of its own and if together they are.
const BAND: (usize, usize) = (32, 2048);

static VECTOR_BYTES: LazyLock<usize> =
    LazyLock::new(|| Target::host().natural_vector_size(Type::U8) as usize);

pub(super) fn lanes(steps: &[Step], order: Order) -> usize {
    let widest = steps.iter().map(|step| step.dtype.working().bytes()).max().unwrap_or(1);
    if order.is_across() { FEW } else { *VECTOR_BYTES / widest.min(4) }
}

/// How many rows a reduction reads in turns. Memory serves one stream alone more slowly than
/// several, but the states then leave their registers, which only the lightest work can afford.
pub(super) fn streams(steps: &[Step], body: Body) -> usize {
    let mut work =
        steps.iter().filter(|step| step.action != Action::Constant).map(|step| step.action);
    match (body, work.next(), work.next(), work.next()) {
        (_, _, Some(Action::Fold(Fold::ArgMax | Fold::ArgMin, _)), _) => 1,
        (Body::Fold, Some(Action::Load), Some(_), None) => 4,
        _ => 1,
    }
}

/// The factors that a schedule splits by. A loop runs its whole factor even past the end, so each
/// is chosen to leave little over.
pub(super) struct Grain<T> {
    /// Vectors in a piece of the dimension that they lie along.
    pub vectors: T,
    /// Pieces of that dimension in a task or, in a tile, points of dimension 1.
    pub pieces: T,
    /// Points of the outermost dimension in a task.
    pub rows: T,
}

/// The size of the fewest equal parts of `count` that are no larger than `most`.
fn even(count: usize, most: usize) -> usize {
    if count <= most { count } else { count.div_ceil(count.div_ceil(most.max(1))) }
}

impl Grain<usize> {
    pub fn of(
        plan: &Plan,
        body: Body,
        order: Order,
        dimensions: &[Dimension],
        stored: &Layout,
    ) -> Self {
        let (lanes, extent) = (lanes(&plan.steps, order), |dim: usize| dimensions[dim].extent);
        let beyond = |dim: usize| dimensions[dim + 1..].iter().map(|own| own.extent);
        let (vectors, pieces, dim, elements) = match order {
            Order::Along if body == Body::Fold => {
                let streams = streams(&plan.steps, body);
                let mut counts = beyond(1).rev().chain([extent(1).div_ceil(streams)]);
                let last = counts.next().unwrap_or(1);
                let most = counts.fold(TASK / extent(0) / streams, |left, count| left / count);
                return Grain { vectors: 1, pieces: 1, rows: even(last, most) };
            }
            Order::Along if body != Body::Map || plan.has_folds() => (1, 1, 0, extent(0)),
            Order::Along => {
                // Strided points share their cache lines with those of other rows.
                let is_dense = dimensions[0].pace(stored) == Pace::Unit;
                let points =
                    if is_dense { TASK } else { (TASK / beyond(0).product::<usize>()).max(TILE.0) };
                let vectors = even(extent(0).div_ceil(lanes), points / lanes);
                (vectors, 1, 0, vectors * lanes)
            }
            Order::Tiled => {
                let (vectors, height) =
                    (even(extent(0).div_ceil(lanes), TILE.0 / lanes), even(extent(1), TILE.1));
                (vectors, height, 1, vectors * lanes * height)
            }
            Order::Across | Order::AcrossShort => {
                let [row, side] = [dimensions[0], dimensions[1]];
                let is_apart = |layout| side.stride(layout).abs() > row.stride(layout).abs().max(1);
                let threads = if plan.shape.iter().product::<usize>() > TASK {
                    thread_count().unwrap_or(1)
                } else {
                    1
                };
                let most = match body == Body::Fold
                    && plan.sources.iter().all(|own| is_apart(&own.layout))
                {
                    true => BAND.0,
                    false => side
                        .extent
                        .div_ceil(threads.div_ceil(beyond(1).product()))
                        .clamp(BAND.0, BAND.1),
                };
                // The last band moves back to end at the end, so it cannot be wider than all.
                let vectors = even(
                    side.extent.div_ceil(lanes),
                    most.div_ceil(lanes).min(side.extent / lanes),
                );
                let band = vectors * lanes * row.extent;
                let pieces = even(side.extent.div_ceil(vectors * lanes), TASK / band);
                (vectors, pieces, 1, band * pieces)
            }
        };
        let mut outer = beyond(dim);
        let rows = outer
            .next_back()
            .map_or(1, |last| even(last, outer.fold(TASK / elements, |left, n| left / n)));
        Grain { vectors, pieces, rows }
    }
}
