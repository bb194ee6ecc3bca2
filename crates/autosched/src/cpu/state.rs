//! A schedule in the making: the functions placed so far, and what they ask of the next.

use super::nest::{Loops, Shape};
use super::shortlist::Shortlist;
use super::traffic::Path;
use crate::model::{Graph, Layout, NodeId, Region, Role, StageId, StandIn};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;

/// Nothing is computed inside more loops than this.
const MAX_DEPTH: usize = 14;

/// A stage, its function's innermost dimension, and the extents of its region.
type Setting = (StageId, usize, SmallVec<[u64; 6]>);

pub(super) struct State<'a> {
    pub graph: &'a Graph<'a>,
    pub cores: f64,
    pub slots: Vec<Slot>,
    /// By node, as it would be at the root.
    pub natural: Vec<Layout>,
    /// By node and stage.
    pub shortlists: Vec<Vec<Shortlist>>,
    /// The best untiled shapes found so far.
    pub shapes: RefCell<FxHashMap<Setting, Rc<[Shape]>>>,
    /// The best plain choice at the root, by node and innermost dimension.
    pub at_root: RefCell<FxHashMap<(NodeId, usize), Choice>>,
}

#[derive(Clone)]
pub(super) enum Slot {
    Open,
    /// An optional copy that is not made.
    Absent,
    /// Its loops are not ours to choose.
    Opaque,
    Placed(Rc<Placed>),
}

/// All that is chosen for one function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Choice {
    /// Its site among the levels around its readers. 0 is the root.
    pub depth: usize,
    /// It is stored one level further out, and computes only what is new.
    pub slides: bool,
    /// The dimension that is innermost in memory.
    pub first: usize,
    pub shapes: SmallVec<[Shape; 2]>,
}

pub(super) struct Placed {
    pub node: NodeId,
    pub choice: Choice,
    pub demand: Rc<Demand>,
    /// What one production computes, and how many there are.
    pub region: Region,
    pub productions: f64,
    pub nests: SmallVec<[Nest; 2]>,
    /// The storage of the chain of sliding windows that ends with it.
    pub window_bytes: f64,
    /// What it adds to the wall time, in cycles. Its readers have paid as if it were at the root, so
    /// this may be negative.
    pub cost: f64,
}

pub(super) struct Nest {
    pub loops: Loops,
    pub boxes: Vec<Region>,
    /// The cycles that it computes for in all.
    pub work: f64,
    /// The wall time for each cycle of work.
    pub share: f64,
    /// What it has paid for reading each other node.
    pub paid: SmallVec<[(NodeId, f64); 4]>,
}

#[derive(Clone, Copy)]
pub(super) struct Level {
    /// The stage and the index of its loop. The root has none.
    pub owner: Option<(StageId, usize)>,
    pub count: f64,
    /// How many steps span the loop's extent, of which the last may be a part.
    pub steps: f64,
    pub share: f64,
    pub is_site: bool,
    pub may_slide: bool,
}

/// The levels that are around all of a function's readers, and what one iteration of each needs.
pub(super) struct Demand {
    /// The node that the readers' definitions name.
    pub named: NodeId,
    pub readers: Vec<(Rc<Placed>, usize)>,
    pub levels: Vec<Level>,
    pub regions: Vec<Region>,
    /// Someone else has chosen a reader's loops, for storage in the function's own order.
    pub has_opaque_reader: bool,
}

/// One stage of a function, as far as its loops are known.
pub(super) struct View<'a> {
    pub stage: &'a crate::model::Stage,
    pub demand: &'a Demand,
    pub depth: usize,
    pub region: &'a Region,
    pub productions: f64,
    pub loops: &'a Loops,
    pub boxes: &'a [Region],
    pub work: f64,
}

impl Path for View<'_> {
    fn work(&self) -> f64 {
        self.work
    }

    fn innermost(&self) -> usize {
        self.depth + self.boxes.len()
    }

    fn level(&self, depth: usize) -> (f64, Region) {
        match depth.checked_sub(self.depth + 1) {
            Some(own) => (self.productions * self.loops.0[own].count, self.boxes[own].clone()),
            None if depth == self.depth => (self.productions, self.stage.over(self.region)),
            None => (self.demand.levels[depth].count, self.stage.over(&self.demand.regions[depth])),
        }
    }
}

impl Placed {
    pub fn view<'a>(&'a self, graph: &'a Graph, stage: usize) -> View<'a> {
        let (Placed { demand, region, productions, .. }, Nest { loops, boxes, work, .. }) =
            (self, &self.nests[stage]);
        let (stage, depth) = (graph.stage((self.node, stage)), self.choice.depth);
        View { stage, demand, depth, region, productions: *productions, loops, boxes, work: *work }
    }

    fn level(&self, graph: &Graph, index: usize, depth: usize) -> Option<Level> {
        let Some(own) = depth.checked_sub(self.choice.depth + 1) else {
            return Some(self.demand.levels[depth]);
        };
        let (nest, stage) = (&self.nests[index], graph.stage((self.node, index)));
        let each = nest.loops.0.get(own).filter(|each| !stage.stops || stage.is_free(each.axis))?;
        // The parallel loops are fused into one.
        let is_fused = nest.loops.0.get(own + 1).is_some_and(|next| next.is_parallel);
        Some(Level {
            owner: Some(((self.node, index), own)),
            count: self.productions * each.count,
            steps: each.extent / each.step,
            share: nest.share,
            is_site: !is_fused && each.trips > 1.0,
            may_slide: !each.is_parallel && !stage.stops,
        })
    }
}

impl State<'_> {
    /// The stages that read a node, given whether it is copied.
    fn readers(&self, id: NodeId) -> SmallVec<[StageId; 4]> {
        let node = &self.graph.nodes[id];
        match node.copy.filter(|&copy| matches!(self.slots[copy], Slot::Placed(_))) {
            Some(copy) => [(copy, 0)].into_iter().collect(),
            None => node.readers.iter().copied().collect(),
        }
    }

    pub fn is_open(&self, id: NodeId) -> bool {
        matches!(self.slots[id], Slot::Open)
    }

    pub fn is_ready(&self, id: NodeId) -> bool {
        let node = &self.graph.nodes[id];
        !node
            .readers
            .iter()
            .map(|reader| reader.0)
            .chain(node.copy)
            .any(|reader| self.is_open(reader))
    }

    pub fn demand(&self, id: NodeId) -> Rc<Demand> {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let named = if let Some(StandIn::Copy(source)) = node.stand_in { source } else { id };
        let (all, mut readers) = (self.readers(id), Vec::new());
        for &(reader, stage) in &all {
            if let Slot::Placed(placed) = &self.slots[reader] {
                readers.push((placed.clone(), stage));
            }
        }
        let has_opaque_reader = readers.len() < all.len();
        let root = Level {
            owner: None,
            count: 1.0,
            steps: 1.0,
            share: 1.0,
            is_site: true,
            may_slide: false,
        };
        let (mut levels, mut regions) = (vec![root], vec![node.whole.clone()]);
        for depth in (1..=MAX_DEPTH).filter(|_| !has_opaque_reader && node.role != Role::Output) {
            let mut each = readers.iter().map(|(placed, stage)| placed.level(graph, *stage, depth));
            let Some(level) = each.next().flatten() else { break };
            if !each.all(|other| other.is_some_and(|other| other.owner == level.owner)) {
                break;
            }
            let mut asked = None;
            for (placed, index) in &readers {
                let stage = graph.stage((placed.node, *index));
                match depth.checked_sub(placed.choice.depth + 1) {
                    Some(own) => stage.needs(named, &placed.nests[*index].boxes[own], &mut asked),
                    None => {
                        stage.needs(named, &stage.over(&placed.demand.regions[depth]), &mut asked)
                    }
                }
            }
            let Some(asked) = asked else { break };
            levels.push(level);
            regions.push(
                node.covering(asked)
                    .iter()
                    .zip(&node.whole)
                    .map(
                        |(span, whole)| {
                            if span.extent() > 2.0 * whole.extent() + 64.0 { *whole } else { *span }
                        },
                    )
                    .collect(),
            );
        }
        Rc::new(Demand { named, readers, levels, regions, has_opaque_reader })
    }
}
