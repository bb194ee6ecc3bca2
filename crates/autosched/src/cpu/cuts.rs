//! Plain ways to cut up a stage at the root.

use super::nest::{SHORT, Shape, TASKS_PER_CORE};
use super::state::{Choice, Demand, State};
use super::traffic::LINE_BYTES;
use crate::model::{Axes, Block, NodeId, StageId, has, points};
use std::rc::Rc;

/// Ways to cut up a stage at the root, from which a search starts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cut {
    Strips,
    Tiles,
    /// One block wide.
    Panels,
    /// Whole along the axes that a source is scanned along, and narrow along the others.
    AcrossScans,
    None,
}

const STRIP_ROWS: f64 = 32.0;
const TILE_COLUMNS: f64 = 128.0;
const RUN_POINTS: f64 = 4096.0;

/// A power of two times `size`, at most `most` if it can be.
fn multiple(size: u32, most: f64) -> u32 {
    size << ((most / f64::from(size)).clamp(1.0, 1e6) as u32).ilog2()
}

impl State<'_> {
    /// The best at the root for the function's own sake, improved one stage at a time.
    pub fn plain_root(&self, id: NodeId, demand: &Rc<Demand>, first: usize) -> Choice {
        if let Some(known) = self.at_root.borrow().get(&(id, first)) {
            return known.clone();
        }
        let stages = &self.graph.nodes[id].stages;
        let shapes =
            stages.iter().map(|stage| Shape::untiled(Block::scalar(stage), false)).collect();
        let mut best = Choice { depth: 0, slides: false, first, shapes };
        for (index, stage) in stages.iter().enumerate() {
            let (whole, mut least) = (self.graph.whole_stage((id, index)), f64::MAX);
            for (block, hosted) in
                self.fitting((id, index), &whole, self.shortlists[id][index].kinds)
            {
                for &sweeps in Self::ways_to_reduce(stage) {
                    let reads_scan = self.scanned((id, index)) != 0;
                    for cut in if reads_scan {
                        vec![Cut::None, Cut::AcrossScans]
                    } else {
                        vec![Cut::None, Cut::Strips, Cut::Tiles]
                    } {
                        let mut choice = best.clone();
                        choice.shapes[index] = self.cut((id, index), block.clone(), sweeps, cut);
                        let cost = self
                            .place(id, demand, choice.clone())
                            .map_or(f64::MAX, |placed| placed.cost);
                        let cost = cost + hosted * points(&whole) / self.cores;
                        if cost < least {
                            (least, best) = (cost, choice);
                        }
                    }
                }
            }
        }
        self.at_root.borrow_mut().insert((id, first), best.clone());
        best
    }

    /// The axes along which a stage reads a function that cannot be computed in parts that way.
    fn scanned(&self, id: StageId) -> Axes {
        let mut axes = 0;
        for load in &self.graph.stage(id).bodies[0].loads {
            let source = &self.graph.nodes[load.source];
            if source.readers == [id] && !source.is_kept || source.copy == Some(id.0) {
                let whole = load
                    .coordinates
                    .iter()
                    .enumerate()
                    .filter(|&(dim, _)| !source.is_pure_in_all_stages(dim));
                axes = whole.fold(axes, |axes, (_, form)| axes | form.axes() & !form.irregular);
            }
        }
        axes
    }

    pub fn cut(&self, id: StageId, block: Block, sweeps: bool, cut: Cut) -> Shape {
        let (stage, whole) = (self.graph.stage(id), self.graph.whole_stage(id));
        let mut shape = Shape::untiled(block, sweeps);
        let (sizes, vector) =
            (&shape.block.sizes, shape.block.vector.filter(|&axis| stage.is_free(axis)));
        let blocks = |axis: usize| (whole[axis].extent() / f64::from(sizes[axis])).ceil();
        if cut == Cut::AcrossScans {
            // Strips across the innermost axis must not share cache lines.
            let line = 2.0 * LINE_BYTES / self.graph.nodes[id.0].bytes();
            let scanned = self.scanned(id);
            let mut side = if has(scanned, 0) { STRIP_ROWS } else { STRIP_ROWS.max(line) };
            for axis in stage.free().filter(|&axis| !has(scanned, axis) && blocks(axis) > 1.0) {
                let is_long = whole[axis].extent() > SHORT;
                shape.tile[axis] =
                    multiple(sizes[axis], if is_long { std::mem::take(&mut side) } else { 1.0 });
            }
            return shape;
        }
        let across = stage
            .free()
            .filter(|&axis| blocks(axis) > 1.0 && Some(axis) != vector && cut != Cut::None);
        let rows = across.clone().find(|&axis| whole[axis].extent() > SHORT);
        let mut wanted = TASKS_PER_CORE * self.cores;
        for axis in across.filter(|&axis| Some(axis) != rows) {
            if cut != Cut::Tiles || whole[axis].extent() > SHORT {
                shape.tile[axis] = sizes[axis];
                wanted /= blocks(axis);
            }
        }
        if let Some(axis) = rows.filter(|_| cut != Cut::Panels) {
            shape.tile[axis] = multiple(sizes[axis], STRIP_ROWS.min(whole[axis].extent() / wanted));
            wanted /= whole[axis].extent() / f64::from(shape.tile[axis]);
        }
        if let Some(axis) = vector {
            shape.tile[axis] = match cut {
                Cut::Panels => sizes[axis],
                Cut::Tiles if whole[axis].extent() >= 2.0 * TILE_COLUMNS => {
                    multiple(sizes[axis], TILE_COLUMNS)
                }
                Cut::Strips | Cut::Tiles if wanted > 2.0 => {
                    multiple(sizes[axis], RUN_POINTS.min(whole[axis].extent() / wanted))
                }
                _ => 0,
            };
        }
        shape
    }
}
