//! The loops of one stage: tiles outermost, then the walk through a tile, then its block.

use crate::model::{Block, Innermost, Layout, Region, Sizes, Span, Stage, has};
use smallvec::SmallVec;

/// An axis this short may go inside the rows.
pub(super) const SHORT: f64 = 16.0;
/// Enough tasks for each core to even out their speeds.
pub(super) const TASKS_PER_CORE: f64 = 8.0;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub block: Block,
    /// For each axis, a multiple of the block's size, or 0 to leave it whole.
    pub tile: Sizes,
    pub walk: Walk,
    /// Each step of the ordered loops goes over the whole tile. Otherwise they are innermost.
    pub sweeps: bool,
}

/// The order of the loops within a tile, from the innermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Walk {
    /// Along the vector, then as the function is stored.
    Rows,
    /// Along the vector, then the short axes, then the rest.
    ShortInside,
    Storage,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Loop {
    pub axis: usize,
    /// The points of the axis in the whole loop, and in one iteration.
    pub extent: f64,
    pub step: f64,
    pub trips: f64,
    /// Its iterations in one production of the function.
    pub count: f64,
    pub is_tile: bool,
    pub is_parallel: bool,
}

/// Outermost first. A free axis that one block or tile covers has no loop.
#[derive(Clone)]
pub(super) struct Loops(pub SmallVec<[Loop; 8]>);

impl Shape {
    pub fn untiled(block: Block, sweeps: bool) -> Shape {
        Shape { tile: block.sizes.iter().map(|_| 0).collect(), block, walk: Walk::Rows, sweeps }
    }
}

impl Loops {
    pub fn new(stage: &Stage, shape: &Shape, spans: &[Span], layout: &Layout, cores: f64) -> Loops {
        let (block, store) = (&shape.block, stage.bodies[0].stores.first());
        let place = |axis: usize| {
            let moves =
                |&dim: &usize| store.is_some_and(|store| has(store.coordinates[dim].axes(), axis));
            layout.order.iter().position(moves).unwrap_or(axis)
        };
        let mut free: SmallVec<[usize; 8]> = stage.free().collect();
        free.sort_by_key(|&axis| place(axis));
        let mut walked = free.clone();
        walked.sort_by_key(|&axis| match shape.walk {
            Walk::Storage => 0,
            _ if block.vector == Some(axis) => 0,
            Walk::ShortInside if spans[axis].extent() <= SHORT => 1,
            _ => 2,
        });

        let mut extents: SmallVec<[f64; 8]> = spans.iter().map(|span| span.extent()).collect();
        let (mut loops, mut count) = (SmallVec::new(), 1.0);
        let mut add = |axis: usize, step: u32, is_tile: bool| {
            let (step, extent) = (f64::from(step), extents[axis]);
            if step > 0.0 && extent > step || !stage.is_free(axis) && !is_tile {
                let trips = (extent / step).ceil();
                let is_parallel = is_tile && cores > 1.0 && count < TASKS_PER_CORE * cores;
                count *= if block.sizes[axis] > 1 { trips } else { extent / step };
                extents[axis] = step;
                loops.push(Loop { axis, extent, step, trips, count, is_tile, is_parallel });
            }
        };
        free.iter().rev().for_each(|&axis| add(axis, shape.tile[axis], true));
        let (before, after) =
            (stage.ordered().filter(|_| shape.sweeps), stage.ordered().filter(|_| !shape.sweeps));
        for axis in before.rev().chain(walked.into_iter().rev()).chain(after.rev()) {
            add(axis, block.sizes[axis], false);
        }
        Loops(loops)
    }

    pub fn blocks(&self) -> f64 {
        self.0.last().map_or(1.0, |innermost| innermost.count)
    }

    pub fn tasks(&self) -> f64 {
        self.0.iter().filter(|each| each.is_parallel).map(|each| each.trips).product()
    }

    /// The same, with a short last one counted as a fraction.
    pub fn whole_tasks(&self) -> f64 {
        self.0.iter().rfind(|each| each.is_parallel).map_or(1.0, |each| each.count)
    }

    pub fn innermost(&self, stage: &Stage, is_private: bool) -> Innermost {
        let inwards = || self.0.iter().rev().filter(|each| !each.is_tile && each.trips > 1.0);
        let run = |is_free: bool| {
            inwards()
                .take_while(|each| stage.is_free(each.axis) == is_free)
                .map(|each| each.trips)
                .product()
        };
        let innermost = self.0.iter().rfind(|each| each.trips > 1.0);
        let (axis, trips) =
            (innermost.map(|each| each.axis), innermost.map_or(1.0, |each| each.trips));
        let is_whole = !self.0.iter().any(|each| stage.is_free(each.axis));
        Innermost { axis, trips, steps: run(false), between_steps: run(true), is_private, is_whole }
    }

    /// The spans of the axes in a middling iteration of each loop.
    pub fn boxes(&self, spans: &Region) -> Vec<Region> {
        let narrow = |spans: &mut Region, each: &Loop| {
            let lo = spans[each.axis].lo + each.step * ((each.trips - 1.0) / 2.0).floor();
            spans[each.axis] = Span::from_extent(lo, each.step);
            Some(spans.clone())
        };
        self.0.iter().scan(spans.clone(), narrow).collect()
    }
}
