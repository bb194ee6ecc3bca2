//! Chooses a kernel's dimensions from a plan's axes: as few as can be, in the order of memory.

use super::{Body, LONG_ROW, Order, Pace};
use crate::arrays::layout::Layout;
use crate::arrays::plan::Plan;
use smallvec::SmallVec;

/// With fewer points than this, a dimension does not fill a vector.
pub(super) const FEW: usize = 8;
/// Threads share the outermost dimension, so one shorter than this gives way to a longer.
const ENOUGH_TO_SHARE: usize = 64;

/// One or more axes, which move as the innermost of them does.
#[derive(Clone, Copy)]
pub(super) struct Dimension {
    axis: usize,
    pub extent: usize,
}

pub(super) type Dimensions = SmallVec<[Dimension; 4]>;

impl Dimension {
    /// Stands in where a kernel needs more dimensions than the plan has.
    const SPARE: Dimension = Dimension { axis: usize::MAX, extent: 1 };

    pub fn stride(self, layout: &Layout) -> isize {
        layout.strides.get(self.axis).copied().unwrap_or(0)
    }

    pub fn pace(self, layout: &Layout) -> Pace {
        match self.stride(layout) {
            _ if self.extent == 1 => Pace::Unit,
            0 => Pace::Still,
            1 => Pace::Unit,
            _ => Pace::Any,
        }
    }
}

fn loaded(plan: &Plan) -> impl Iterator<Item = &Layout> + Clone {
    plan.sources.iter().filter(|source| source.memory.is_some()).map(|source| &source.layout)
}

/// The axis along which a layout's elements are closest, unless it is too short for vectors.
fn densest_axis(layout: &Layout) -> Option<usize> {
    let moving = (0..layout.shape.len()).filter(|&axis| layout.strides[axis] != 0);
    moving.filter(|&axis| layout.shape[axis] >= FEW).min_by_key(|&axis| layout.strides[axis].abs())
}

/// Whether going along the last axis would jump through more sources than it would stream.
pub(crate) fn crosses_rows(plan: &Plan) -> bool {
    let last = plan.shape.len() - 1;
    let moving = loaded(plan).filter(|layout| layout.strides[last] != 0);
    let vote = |layout| if densest_axis(layout).is_some_and(|axis| axis != last) { 1 } else { -1 };
    moving.map(vote).sum::<i32>() > 0
}

/// The first `count` axes, ordered as they are in `guide`, and merged where all layouts allow.
fn merged(plan: &Plan, count: usize, guide: &Layout, destination: &Layout) -> Dimensions {
    let axes = (0..count).rev().map(|axis| Dimension { axis, extent: plan.shape[axis] });
    let mut dimensions: Dimensions = axes.filter(|dimension| dimension.extent > 1).collect();
    // A stride of 0 goes last.
    dimensions.sort_by_key(|dimension| dimension.stride(guide).unsigned_abs().wrapping_sub(1));
    dimensions.dedup_by(|outer, inner| {
        let follows = |layout| outer.stride(layout) == inner.stride(layout) * inner.extent as isize;
        let merges =
            follows(destination) && plan.sources.iter().all(|source| follows(&source.layout));
        inner.extent *= if merges { outer.extent } else { 1 };
        merges
    });
    if dimensions.is_empty() {
        dimensions.push(Dimension::SPARE);
    }
    dimensions
}

pub(super) fn arrange(plan: &Plan, body: Body, destination: &Layout) -> (Dimensions, Order) {
    let has_rows = body != Body::Map || plan.has_folds();
    let (mut dimensions, order) =
        if has_rows { by_rows(plan, body, destination) } else { by_points(plan, destination) };
    let fixed = if order == Order::Along { 1 } else { 2 };
    let outer = dimensions.get_mut(fixed..).unwrap_or_default();
    if outer.last().is_some_and(|last| last.extent < ENOUGH_TO_SHARE) {
        let longest = (0..outer.len()).max_by_key(|&place| outer[place].extent).unwrap_or(0);
        outer[longest..].rotate_left(1);
    }
    (dimensions, order)
}

fn by_points(plan: &Plan, destination: &Layout) -> (Dimensions, Order) {
    let mut dimensions = merged(plan, plan.shape.len(), destination, destination);
    if dimensions[0].extent < FEW
        && let Some(long) = dimensions.iter().position(|other| other.extent >= ENOUGH_TO_SHARE)
    {
        dimensions[..=long].rotate_right(1);
    }
    let first = dimensions[0];
    let turned = loaded(plan).filter(|layout| first.pace(layout) == Pace::Any).find_map(|layout| {
        dimensions.iter().position(|other| other.extent >= FEW && other.stride(layout) == 1)
    });
    match turned {
        Some(place) if first.extent >= FEW => {
            dimensions[1..=place].rotate_right(1);
            (dimensions, Order::Tiled)
        }
        _ => (dimensions, Order::Along),
    }
}

fn by_rows(plan: &Plan, body: Body, destination: &Layout) -> (Dimensions, Order) {
    let last = plan.shape.len() - 1;
    let row = Dimension { axis: last, extent: plan.shape[last] };
    let largest = loaded(plan).find(|layout| !layout.repeats()).filter(|_| body == Body::Fold);
    let mut dimensions = merged(plan, last, largest.unwrap_or(destination), destination);
    dimensions.insert(0, row);
    let order = match body {
        _ if dimensions[1].extent < FEW => Order::Along,
        Body::Fold if row.extent < LONG_ROW => Order::AcrossShort,
        Body::Fold if crosses_rows(plan) => Order::Across,
        Body::Scan(_) if dimensions[1].pace(destination) == Pace::Unit => Order::Across,
        _ => Order::Along,
    };
    (dimensions, order)
}
