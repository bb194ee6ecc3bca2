//! Blocks: the points that one iteration of a stage's innermost serial loop computes, as vectors
//! and unrolled copies.

use super::body::MAX_UNROLLED;
use super::{Access, Axes, Body, Graph, Span, Stage, has};
use crate::Order;
use smallvec::SmallVec;

/// One for each axis.
pub(crate) type Sizes = SmallVec<[u32; 8]>;

/// An axis this short may be the inner part of a vector, or be unrolled whole.
const CHANNELS: f64 = 4.0;
/// The most vectors in a block that covers a whole region, at 32 bytes each.
const MAX_VECTORS: f64 = 32.0;
const MAX_LANES: f64 = 128.0;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Block {
    /// An index into the stage's bodies.
    pub body: usize,
    pub sizes: Sizes,
    pub vector: Option<usize>,
    /// A short axis that the vector covers too, inside the other.
    pub minor: Option<usize>,
}

impl Block {
    pub fn scalar(stage: &Stage) -> Block {
        Block { body: 0, sizes: stage.bodies[0].copies.clone(), vector: None, minor: None }
    }

    pub fn points(&self) -> f64 {
        self.sizes.iter().map(|&size| f64::from(size)).product()
    }

    pub fn lane_axes(&self) -> Axes {
        self.vector.iter().chain(&self.minor).fold(0, |axes, axis| axes | 1 << axis)
    }

    pub fn lanes(&self, body: &Body) -> f64 {
        self.vector
            .iter()
            .chain(&self.minor)
            .map(|&axis| f64::from(self.sizes[axis] / body.copies[axis]))
            .product()
    }

    /// The axes along which the body is repeated, and how often.
    pub fn unrolled(&self, body: &Body) -> impl Iterator<Item = (usize, f64)> {
        let lanes = self.lane_axes();
        let sizes = self.sizes.iter().zip(&body.copies).enumerate();
        let repeated =
            sizes.filter(move |&(axis, (size, copies))| size > copies && !has(lanes, axis));
        repeated.map(|(axis, (size, copies))| (axis, f64::from(size / copies)))
    }

    /// How many copies there are of something that depends on `axes`.
    pub fn copies_of(&self, body: &Body, axes: Axes) -> f64 {
        self.unrolled(body).filter(|&(axis, _)| has(axes, axis)).map(|(_, times)| times).product()
    }

    /// How many different accesses of a class the block makes, and how many of them lie side by side
    /// along `dim`. The copies of a stencil share theirs.
    pub fn repeated(&self, body: &Body, access: &Access, dim: usize) -> (f64, f64) {
        let (mut count, mut run) = (access.count, access.runs.get(dim).copied().unwrap_or(1.0));
        for (axis, times) in self.unrolled(body).filter(|&(axis, _)| has(access.axes, axis)) {
            let mut moved =
                access.coordinates.iter().enumerate().filter(|(_, form)| has(form.axes(), axis));
            count *= match (moved.next(), moved.next()) {
                (Some((along, form)), None) if !has(form.irregular, axis) => {
                    let (step, own) = (form.slope(axis).abs().max(1.0), access.runs[along]);
                    let growth = (1.0 + (times - 1.0) * step / own).min(times);
                    run *= if along == dim && step <= own { growth } else { 1.0 };
                    growth
                }
                _ => times,
            };
        }
        (count, run)
    }

    /// The block cut down to a region, unless that leaves nothing of its kind.
    pub fn clipped(&self, stage: &Stage, spans: &[Span]) -> Option<Block> {
        let (mut block, body) = (self.clone(), &stage.bodies[self.body]);
        for (axis, size) in block.sizes.iter_mut().enumerate() {
            let (extent, copies) = (spans[axis].extent(), body.copies[axis]);
            if extent < f64::from(*size) {
                *size = extent as u32 / copies * copies;
                let least = if has(self.lane_axes(), axis) { 2 * copies } else { copies };
                (*size >= least).then_some(())?;
            }
        }
        Some(block)
    }

    /// The block grown to cover the free axes of a small region, which then needs no loop.
    pub fn covering(&self, stage: &Stage, spans: &[Span]) -> Option<Block> {
        let (mut block, body) = (self.clone(), &stage.bodies[self.body]);
        for axis in stage.free() {
            let (extent, copies) = (spans[axis].extent().min(1e6) as u32, body.copies[axis]);
            let is_whole = extent == copies
                || extent % copies == 0 && (copies == 1 || has(self.lane_axes(), axis));
            block.sizes[axis] = is_whole.then_some(extent)?;
        }
        let copies = block.copies_of(body, !0);
        let lanes = block.lanes(body);
        let vectors = copies * (lanes * f64::from(body.bytes.1) / 32.0).ceil();
        let is_modest = vectors <= MAX_VECTORS
            && lanes <= MAX_LANES
            && vectors * body.size as f64 <= MAX_UNROLLED as f64;
        (is_modest && (lanes > 1.0 || block.vector.is_none()) && !stage.stops).then_some(block)
    }
}

impl Graph<'_> {
    /// The blocks that only vectorize, at each useful width. A stage that `accumulates` may want
    /// several vectors, so that they do not wait for each other.
    pub fn vector_blocks(&self, stage: &Stage, whole: &[Span], accumulates: bool) -> Vec<Block> {
        let mut blocks = Vec::new();
        let vector_bytes = self.problem.processor.machine.vector_bytes;
        for (index, body) in stage.bodies.iter().enumerate() {
            let plain =
                Block { body: index, sizes: body.copies.clone(), vector: None, minor: None };
            blocks.push(plain.clone());
            let groups = |axis: usize| whole[axis].extent() / f64::from(body.copies[axis]);
            let short =
                stage.free().next().filter(|&axis| (2.0..=CHANNELS).contains(&groups(axis)));
            // Moving each lane out of a vector and back costs more than a count does.
            let places = body.stores.iter().flat_map(|store| &store.coordinates);
            let scattered =
                places.filter(|form| form.is_data).fold(0, |all, form| all | form.axes());
            let long = stage
                .free()
                .filter(|&axis| groups(axis) > CHANNELS && !has(scattered, axis))
                .take(3);
            let reducing = stage.ordered().next().filter(|&axis| {
                let is_fold = stage.is_exact_fold
                    && body.is_plain_fold
                    && body.stores.iter().all(|store| !has(store.axes, axis));
                groups(axis) > CHANNELS
                    && (is_fold && body.gated == 0 || stage.axis(axis).order == Order::InStep)
            });
            let least = vector_bytes / body.bytes.1;
            let mut widths: Vec<u32> = (0..4)
                .map(|power| least << power)
                .filter(|lanes| lanes * body.bytes.0 <= vector_bytes)
                .collect();
            widths.extend([2, 3, 4].map(|vectors| vectors * least).iter().filter(|_| accumulates));
            widths.sort_unstable();
            widths.dedup();
            for axis in long.chain(short).chain(reducing) {
                // A long vector shares out the cost of adding its lanes together.
                let longer = [8, 16, 32]
                    .map(|vectors| vectors * least)
                    .into_iter()
                    .filter(|_| !stage.is_free(axis) && stage.is_exact_fold);
                for lanes in widths.iter().copied().chain(longer) {
                    let mut block = Block { vector: Some(axis), ..plain.clone() };
                    block.sizes[axis] *= f64::from(lanes).min(groups(axis)) as u32;
                    blocks.push(block.clone());
                    if let Some(minor) = short.filter(|&minor| {
                        axis == minor + 1 && stage.is_free(axis) && body.copies[axis] == 1
                    }) {
                        block.sizes[minor] = whole[minor].extent() as u32;
                        blocks.push(Block { minor: Some(minor), ..block });
                    }
                    if f64::from(lanes) >= groups(axis) {
                        break;
                    }
                }
            }
        }
        blocks
    }

    /// Those blocks, and each of them unrolled along another axis.
    pub fn blocks(&self, stage: &Stage, whole: &[Span], accumulates: bool) -> Vec<Block> {
        let mut blocks = self.vector_blocks(stage, whole, accumulates);
        let factors: &[u32] = if accumulates { &[2, 3, 4, 5, 6, 8] } else { &[2, 4, 8] };
        for block in blocks.clone().into_iter().filter(|_| !stage.stops) {
            let body = &stage.bodies[block.body];
            let is_open = |&axis: &usize| block.sizes[axis] == 1 && whole[axis].extent() > 1.0;
            for axis in stage.free().filter(is_open).take(3) {
                let extent = whole[axis].extent();
                let all = [extent as u32];
                for &times in if extent <= CHANNELS { &all[..] } else { factors } {
                    if f64::from(times) <= extent && times as usize * body.size <= MAX_UNROLLED / 4
                    {
                        blocks.push(block.clone());
                        blocks.last_mut().expect("it was just added").sizes[axis] = times;
                    }
                }
            }
        }
        blocks
    }
}
