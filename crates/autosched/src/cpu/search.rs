//! Decides one function at a time, from the outputs back.
//!
//! A choice is judged by its own cost and by that of the next few functions, each placed as suits it
//! alone. The choices tried are a few starting points, improved one move at a time.

use super::cuts::Cut;
use super::nest::{SHORT, Shape, Walk};
use super::options::Wanted;
use super::state::{Choice, Demand, Placed, Slot, State};
use crate::model::{NodeId, StandIn, points};
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// A function gets the full search if it and those have this share of the pipeline's work.
const MATERIAL_SHARE: f64 = 0.004;
const MATERIAL_CYCLES: f64 = 10_000.0;
/// A start is improved only if it is within this factor of the best.
const PROMISING: f64 = 1.3;
/// A tuner is offered the choices within this factor of the best.
const PLAUSIBLE: f64 = 1.5;
/// A tile that may be shifted inwards is no larger, since smaller images would need padded copies.
const MAX_COLUMNS: u32 = 1024;
const MAX_ROWS: u32 = 128;
const MAX_RUN: u32 = 16_384;

struct Search<'s, 'a> {
    state: &'s mut State<'a>,
    node: NodeId,
    demand: Rc<Demand>,
    horizon: Vec<NodeId>,
    /// The least that all of these could cost, and what their readers have paid for them.
    floor: f64,
    seen: FxHashSet<Choice>,
    tried: Vec<(f64, Rc<Placed>)>,
}

impl State<'_> {
    pub fn decide_all(&mut self) {
        let order = &self.graph.order;
        let mut places = vec![usize::MAX; self.slots.len()];
        order.iter().enumerate().for_each(|(place, &node)| places[node] = place);
        let total: f64 = order.iter().map(|&node| self.weight(node)).sum();
        for &node in order {
            if !self.is_open(node) {
                continue;
            }
            let mut horizon = self.horizon(node);
            horizon.sort_by_key(|&node| places[node]);
            let weight: f64 = horizon.iter().chain([&node]).map(|&node| self.weight(node)).sum();
            let (demand, floor) = (self.demand(node), weight / self.cores);
            let (seen, tried) = Default::default();
            let search = Search { state: self, node, demand, horizon, floor, seen, tried };
            self.slots[node] = search.decide(weight > MATERIAL_CYCLES.max(MATERIAL_SHARE * total));
        }
    }

    fn weight(&self, node: NodeId) -> f64 {
        let stages = self.shortlists[node].iter().enumerate();
        stages
            .map(|(stage, list)| list.floor * points(&self.graph.whole_stage((node, stage))))
            .sum()
    }
}

impl Search<'_, '_> {
    fn decide(mut self, is_material: bool) -> Slot {
        let (state, id) = (&*self.state, self.node);
        let (graph, options) = (state.graph, state.options(id, &self.demand, Wanted::All));
        let node = &graph.nodes[id];
        let paid =
            self.demand.readers.iter().flat_map(|(reader, stage)| &reader.nests[*stage].paid);
        self.floor +=
            paid.filter(|paid| paid.0 == self.demand.named).map(|paid| paid.1).sum::<f64>();
        let (at_root, inside): (Vec<_>, Vec<_>) =
            options.iter().partition(|placed| placed.choice.depth == 0);
        for placed in inside.iter().take(if is_material { 5 } else { 2 }).chain(&at_root[..1]) {
            self.judge(placed.choice.clone());
        }
        let starts = self.tried.len();
        if is_material {
            // A scan fits in a tile only if that is cut the right way.
            let reads_reduction =
                node.producers.iter().any(|&producer| graph.nodes[producer].reduces());
            if reads_reduction || self.is_promising(starts - 1, 1.1) {
                at_root.iter().for_each(|plain| self.cut_in_every_way(&plain.choice));
            }
            let mut ranked: Vec<usize> = (0..self.tried.len()).collect();
            ranked.sort_by(|&a, &b| self.tried[a].0.total_cmp(&self.tried[b].0));
            let mut kinds = Vec::new();
            for start in ranked {
                let choice = &self.tried[start].1.choice;
                let tiled = |shape: &Shape| {
                    (
                        shape.block.vector,
                        shape.sweeps,
                        shape.block.vector.map(|axis| shape.tile[axis] > 0),
                    )
                };
                let kind = (choice.depth, choice.shapes.iter().map(tiled).collect::<Vec<_>>());
                let most = if choice.depth == 0 { 3 } else { 2 };
                if kinds.len() < most
                    && !kinds.contains(&kind)
                    && self.is_promising(start, PROMISING)
                {
                    kinds.push(kind);
                    self.improve(start);
                }
            }
        }

        let mut ranked: Vec<(f64, Slot)> =
            self.tried.drain(..).map(|(cost, placed)| (cost, Slot::Placed(placed))).collect();
        if let Some(StandIn::Copy(_)) = node.stand_in {
            self.state.slots[id] = Slot::Absent;
            ranked.insert(0, (self.state.follow(&self.horizon, true), Slot::Absent));
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let limit = ranked[0].0 + (PLAUSIBLE - 1.0) * ranked[0].0.max(self.floor);
        let plausible = ranked.partition_point(|option| option.0 <= limit).max(1);
        ranked.swap_remove(graph.variation.pick(node.label, plausible)).1
    }

    fn is_promising(&self, start: usize, factor: f64) -> bool {
        let best = self.tried.iter().map(|tried| tried.0).fold(f64::MAX, f64::min);
        self.tried[start].0 <= best + (factor - 1.0) * best.max(self.floor)
    }

    /// Gives its place among those tried, if it is new and fits.
    fn judge(&mut self, choice: Choice) -> Option<usize> {
        self.seen.insert(choice.clone()).then_some(())?;
        let placed = self.state.place(self.node, &self.demand, choice)?;
        self.state.slots[self.node] = Slot::Placed(placed.clone());
        let cost = placed.cost + self.state.follow(&self.horizon, true);
        self.state.slots[self.node] = Slot::Open;
        self.tried.push((cost, placed));
        Some(self.tried.len() - 1)
    }

    fn cut_in_every_way(&mut self, plain: &Choice) {
        for (index, stage) in self.state.graph.nodes[self.node].stages.iter().enumerate() {
            let (id, list) = ((self.node, index), &self.state.shortlists[self.node][index]);
            for (block, _) in self.state.fitting(id, &self.state.graph.whole_stage(id), list.kinds)
            {
                for &sweeps in State::ways_to_reduce(stage) {
                    for cut in [Cut::Strips, Cut::Tiles, Cut::Panels, Cut::AcrossScans] {
                        let mut choice = plain.clone();
                        choice.shapes[index] = self.state.cut(id, block.clone(), sweeps, cut);
                        self.judge(choice);
                    }
                }
            }
        }
    }

    fn improve(&mut self, mut best: usize) {
        let node = &self.state.graph.nodes[self.node];
        for _ in 0..2 {
            let before = best;
            for (index, stage) in node.stages.iter().enumerate() {
                let axes =
                    stage.free().filter(|_| self.tried[before].1.choice.depth == 0).map(Move::Tile);
                for change in axes.chain([Move::Order, Move::Block]).collect::<Vec<_>>() {
                    for choice in self.moves(&self.tried[best].1, index, change) {
                        let tried = self.judge(choice);
                        best = tried
                            .filter(|&new| self.tried[new].0 < self.tried[best].0)
                            .unwrap_or(best);
                    }
                }
            }
            if best == before {
                return;
            }
        }
    }

    fn moves(&self, from: &Placed, index: usize, change: Move) -> Vec<Choice> {
        let (id, old) = ((self.node, index), &from.choice.shapes[index]);
        let stage = self.state.graph.stage(id);
        let spans = stage.over(&from.region);
        let with = |shape: Shape| {
            let mut choice = from.choice.clone();
            choice.shapes[index] = shape;
            choice
        };
        match change {
            Move::Tile(axis) => {
                let (size, extent) = (old.block.sizes[axis], spans[axis].extent());
                let is_alone =
                    stage.free().all(|other| other == axis || spans[other].extent() <= SHORT);
                let most = match () {
                    () if is_alone => MAX_RUN,
                    () if old.block.vector == Some(axis) => MAX_COLUMNS,
                    () => MAX_ROWS,
                };
                let sizes = (0..15).map(|power| size << power).filter(|&tile| {
                    tile <= most && f64::from(2 * tile) <= extent + f64::from(size)
                });
                let retile = |tile| {
                    let mut shape = old.clone();
                    shape.tile[axis] = tile;
                    with(shape)
                };
                sizes.chain([0]).map(retile).collect()
            }
            Move::Order => {
                let has_short = stage.free().any(|axis| {
                    spans[axis].extent() <= SHORT
                        && spans[axis].extent() > old.block.sizes[axis].into()
                });
                let is_across = old.block.vector.is_some_and(|axis| axis != from.choice.first);
                let walks = [
                    Some(Walk::Rows),
                    has_short.then_some(Walk::ShortInside),
                    is_across.then_some(Walk::Storage),
                ];
                let walks =
                    walks.into_iter().flatten().map(|walk| with(Shape { walk, ..old.clone() }));
                let sweeps = State::ways_to_reduce(stage)
                    .iter()
                    .map(|&sweeps| with(Shape { sweeps, ..old.clone() }));
                let firsts = self.state.firsts(self.node, &self.demand).into_iter();
                walks
                    .chain(sweeps)
                    .chain(firsts.map(|first| Choice { first, ..from.choice.clone() }))
                    .collect()
            }
            Move::Block => {
                let reblock = |(block, _): (crate::model::Block, f64)| {
                    let tiles = old.tile.iter().zip(&old.block.sizes).zip(&block.sizes);
                    let tile =
                        tiles.map(
                            |((&tile, &was), &size)| {
                                if tile == was { size } else { tile.next_multiple_of(size) }
                            },
                        );
                    with(Shape { tile: tile.collect(), block, ..*old })
                };
                self.state.fitting(id, &spans, usize::MAX).into_iter().map(reblock).collect()
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Move {
    Tile(usize),
    Order,
    Block,
}
