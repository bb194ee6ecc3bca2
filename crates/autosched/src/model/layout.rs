//! How a function lies in memory, and what its loads and stores then cost beyond dense vectors.

use super::{Access, Block, Body, Graph, NodeId, Region, Role, Span, has, points};
use crate::variation::Term;
use smallvec::{SmallVec, smallvec};

/// Lowering loads elements up to this far apart densely, and picks from them.
const MAX_DENSE_STEP: f64 = 4.0;
/// It transposes in blocks of this many bytes, in bodies with up to this many loads by itself.
const TRANSPOSE_BYTES: f64 = 16.0;
const TRANSPOSED_LOADS: f64 = 8.0;
/// An extent up to this is stored as a constant, if it has a constant bound.
const SHORT: f64 = 16.0;

#[derive(Clone)]
pub(crate) struct Layout {
    /// The dimensions, innermost first.
    pub order: SmallVec<[usize; 6]>,
    /// By dimension, those that the compiler will know.
    strides: SmallVec<[Option<f64>; 6]>,
    pub extents: SmallVec<[f64; 6]>,
    /// Of all the elements of a point.
    pub point_bytes: f64,
    /// The caller chose its strides, so its rows may compete for the same few places in a cache.
    pub is_foreign: bool,
}

impl Layout {
    pub fn bytes(&self) -> f64 {
        self.extents.iter().product::<f64>() * self.point_bytes
    }

    /// How many elements apart neighbours along an axis are, unless that varies or is unknown.
    fn step(&self, access: &Access, axis: usize) -> Option<f64> {
        let mut step = 0.0;
        for (form, stride) in access.coordinates.iter().zip(&self.strides) {
            let slope = (!has(form.irregular, axis)).then(|| form.slope(axis))?;
            step += if slope == 0.0 { 0.0 } else { slope * (*stride)? };
        }
        Some(step)
    }
}

impl Graph<'_> {
    /// Of a node that is stored whole, in its own order.
    pub fn natural_layout(&self, id: NodeId) -> Layout {
        let node = &self.nodes[id];
        let mut layout = self.layout(id, &node.whole, 0, false);
        if matches!(node.role, Role::Input | Role::Output) {
            layout.strides = node.dims.iter().map(|dim| dim.stride).collect();
            let stride = |dim: usize| node.dims[dim].stride.map_or(f64::MAX, f64::abs);
            layout.order.sort_by(|&a, &b| stride(a).total_cmp(&stride(b)));
            layout.is_foreign = true;
        }
        layout
    }

    /// Of storage for `region`, with dimension `first` moved innermost.
    pub fn layout(&self, id: NodeId, region: &[Span], first: usize, is_tile: bool) -> Layout {
        let (node, rank) = (&self.nodes[id], region.len());
        let order: SmallVec<[usize; 6]> =
            (first..rank).take(1).chain((0..rank).filter(|&dim| dim != first)).collect();
        let extents: SmallVec<[f64; 6]> = region.iter().map(|span| span.extent()).collect();
        let (mut strides, mut stride): (SmallVec<[Option<f64>; 6]>, _) =
            (smallvec![None; rank], Some(1.0));
        for &dim in &order {
            strides[dim] = stride;
            let is_constant = extents[dim] <= SHORT && (is_tile || node.dims[dim].is_fixed);
            stride = stride.filter(|_| is_constant).map(|stride| stride * extents[dim]);
        }
        Layout { order, strides, extents, point_bytes: node.bytes(), is_foreign: false }
    }

    /// The cycles that one block spends on shuffling and gathering for these loads. `along` is the
    /// axis of the loop around the block, and `row` the extent of the vector's axis in the image.
    pub fn load_excess(
        &self,
        access: &Access,
        (body, block): (&Body, &Block),
        layout: &Layout,
        along: Option<usize>,
        row: f64,
    ) -> f64 {
        let (Some(axis), Some(&first)) = (block.vector, layout.order.first()) else { return 0.0 };
        if access.axes & block.lane_axes() == 0 {
            return 0.0;
        }
        let (count, mut run) = block.repeated(body, access, first);
        let (lanes, machine) = (block.lanes(body), &self.problem.processor.machine);
        let vectors = self.vectors(lanes, access.bytes);
        let each =
            self.variation.scale(Term::Gather) * if access.is_data_dependent() { 1.2 } else { 1.0 };
        let step = match block.minor {
            None => layout.step(access, axis),
            Some(minor) => match (layout.step(access, minor), layout.step(access, axis)) {
                (Some(1.0), Some(step)) if step == f64::from(block.sizes[minor]) => Some(1.0),
                (Some(0.0 | 1.0), Some(0.0..=MAX_DENSE_STEP)) => Some(-1.0),
                _ => return count * lanes * each,
            },
        };
        let shuffles = match step {
            Some(1.0) => 0.0,
            Some(-1.0) => 1.0,
            Some(step) if step.abs() < 1.0 && (1.0 / step).fract() == 0.0 => 1.5,
            Some(step) if step.abs() <= MAX_DENSE_STEP && step.fract() == 0.0 => {
                let step = step.abs();
                // Narrow elements come apart by packing, unless there are three of them.
                let narrow = if step == 3.0 { 2.4 } else { 1.2 };
                (step - 1.0) * if access.bytes < 4.0 { narrow } else { 1.0 }
                    + 0.5 * (step / run.min(step) - 1.0)
            }
            _ => {
                let walks_rows = along.is_some_and(|along| layout.step(access, along) == Some(run));
                let loads = body.loads.iter().map(|load| block.repeated(body, load, 0).0);
                if walks_rows
                    && !access.is_data_dependent()
                    && loads.sum::<f64>() <= TRANSPOSED_LOADS
                {
                    run = TRANSPOSED_LOADS;
                }
                let side =
                    run.min(TRANSPOSE_BYTES / access.bytes).min(lanes).max(1.0).log2().floor();
                // The results of many transposes wait on the stack.
                let registers = f64::from(self.problem.processor.vector_registers);
                let spills = if count * vectors > 4.0 * registers { 4.0 } else { 1.0 };
                let gather = lanes * each / side.exp2() + 0.5 * side * vectors * spills;
                return count
                    * self
                        .lookup(access, layout, axis, lanes)
                        .map_or(gather, |lookup| lookup.min(gather));
            }
        };
        // The first and last vectors of a row have to clamp each lane.
        let is_clamped =
            |form: &super::form::Form| (form.is_clamped || form.wraps) && form.slope(axis) != 0.0;
        let has_masks =
            machine.masked_element_bytes.is_some_and(|least| access.bytes >= least.into());
        let edge = match access.coordinates.iter().any(is_clamped) {
            true if has_masks => 6.0 * vectors,
            true => 1.5 * lanes,
            false => 0.0,
        };
        count * (shuffles * vectors + edge * (2.0 * f64::from(block.sizes[axis]) / row).min(1.0))
    }

    /// The cost of a lookup by permutes, in a table that is small enough.
    fn lookup(&self, access: &Access, layout: &Layout, axis: usize, lanes: f64) -> Option<f64> {
        let mut moving =
            access.coordinates.iter().enumerate().filter(|(_, form)| has(form.axes(), axis));
        let (dim, form) = moving.next().filter(|_| moving.next().is_none())?;
        let entries = match form.is_data {
            true => form.range.extent(),
            false if form.irregular == 0 && access.bytes >= 4.0 => {
                form.slope(axis).abs() * lanes + 1.0
            }
            false => return None,
        } * layout.strides[dim]?;
        let permutes = self.problem.processor.machine.permutes;
        let permute = permutes.iter().find(|permute| f64::from(permute.bytes) >= access.bytes)?;
        let uses = (lanes / f64::from(permute.lanes)).ceil()
            * (entries / f64::from(permute.entries)).ceil();
        (2.0 * uses <= lanes).then_some(1.5 * uses + 1.0)
    }

    /// As `load_excess`. Only stores that together fill a span avoid a scatter.
    pub fn store_excess(
        &self,
        access: &Access,
        (body, block): (&Body, &Block),
        layout: &Layout,
    ) -> f64 {
        let (Some(axis), Some(&first)) = (block.vector, layout.order.first()) else { return 0.0 };
        let (count, run) = block.repeated(body, access, first);
        let lanes = block.lanes(body);
        let minor = block.minor.map_or(1.0, |minor| block.sizes[minor].into());
        let is_minor_dense =
            block.minor.is_none_or(|minor| layout.step(access, minor) == Some(1.0));
        count
            * match layout.step(access, axis).filter(|_| is_minor_dense).map(|step| step / minor) {
                Some(1.0) => 0.0,
                Some(0.0) => 4.0,
                Some(step) if step.abs() == run || step.abs() == access.count => {
                    step.abs().min(3.0) * self.vectors(lanes, access.bytes)
                }
                _ => 1.2 * lanes * self.variation.scale(Term::Gather),
            }
    }

    /// Lowering cuts what is left over from whole vectors into powers of two.
    pub fn vectors(&self, lanes: f64, bytes: f64) -> f64 {
        let (size, vector) = ((lanes * bytes) as u32, self.problem.processor.machine.vector_bytes);
        f64::from(size / vector + (size % vector).count_ones())
    }

    /// The layout that suits a block's vectors, and the points that then have to be transposed.
    pub fn adapted_layout(&self, access: &Access, block: &Block) -> (Layout, f64) {
        let moves = |axis| access.coordinates.iter().position(|form| form.slope(axis) != 0.0);
        let first = block.minor.or(block.vector).and_then(moves).unwrap_or(0);
        let region: Region = access.coordinates.iter().map(|form| form.range).collect();
        let is_turned = first > 0 && region[0].extent() > MAX_DENSE_STEP;
        (
            self.layout(access.source, &region, first, true),
            if is_turned { points(&region) } else { 0.0 },
        )
    }
}
