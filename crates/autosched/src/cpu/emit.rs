//! Writes the choices as directives, with their reasons.

use super::cost::PARALLEL_LOOP;
use super::state::{Level, Placed, Slot, State};
use crate::Order;
use crate::model::{Axes, Role, StageId, has};
use crate::script::{Directive, Name, Step, Tail};
use crate::writer::{Draft, Writer};
use rustc_hash::{FxHashMap, FxHashSet};

/// An innermost reduction of up to this many steps is unrolled, if that makes no more operations.
const MAX_TAPS: u32 = 9;
const MAX_TAPS_SIZE: f64 = 600.0;

/// A loop of a stage, by its index among those of the nest.
type LoopId = (StageId, usize);

struct Emitter<'a> {
    state: &'a State<'a>,
    writer: Writer<'a>,
    /// The tile loops that cut up the blocks of a function inside them, and so need whole tiles.
    shifted: FxHashSet<LoopId>,
    /// The loops in which a function is computed.
    sites: FxHashSet<LoopId>,
    names: FxHashMap<LoopId, Name>,
}

pub(super) fn steps(state: &State) -> Vec<Step> {
    let graph = state.graph;
    let placed = graph.order.iter().filter_map(|&node| match &state.slots[node] {
        Slot::Placed(placed) => Some(&**placed),
        _ => None,
    });
    let writer = Writer::new(graph, |node| matches!(state.slots[node], Slot::Placed(_)));
    let shifted = placed.clone().flat_map(cutting_loops).collect();
    let sites = placed
        .clone()
        .filter_map(|placed| placed.demand.levels[placed.choice.depth].owner)
        .collect();
    let mut emitter = Emitter { state, writer, shifted, sites, names: FxHashMap::default() };
    placed.for_each(|placed| emitter.func(placed));
    emitter.writer.steps
}

fn cutting_loops(placed: &Placed) -> impl Iterator<Item = LoopId> {
    let (regions, sizes) = (&placed.demand.regions, &placed.choice.shapes[0].block.sizes);
    let cuts = move |&depth: &usize| {
        let mut dims = regions[depth].iter().zip(&regions[depth - 1]).zip(sizes);
        dims.any(|((inner, outer), &size)| size > 1 && inner.extent() < outer.extent())
    };
    (1..=placed.choice.depth).filter(cuts).filter_map(|depth| placed.demand.levels[depth].owner)
}

impl Emitter<'_> {
    fn place(&self, level: Level) -> Option<(usize, Name)> {
        level.owner.map(|id| (self.writer.label(id.0.0), self.names[&id].clone()))
    }

    fn func(&mut self, placed: &Placed) {
        let (node, choice) = (&self.state.graph.nodes[placed.node], &placed.choice);
        let (levels, mut directives) = (&placed.demand.levels, Vec::new());
        if choice.slides {
            let outer = self.place(levels[choice.depth - 1]);
            directives.push(
                outer.map_or(Directive::StoreRoot, |(host, name)| Directive::StoreAt(host, name)),
            );
        }
        let site = self.place(levels[choice.depth]);
        let site =
            site.map_or(Directive::ComputeRoot, |(host, name)| Directive::ComputeAt(host, name));
        directives.extend((node.role != Role::Output).then_some(site));
        if choice.first > 0 {
            let others = node.dims[..choice.first].iter();
            let order =
                [&node.dims[choice.first]].into_iter().chain(others).map(|dim| dim.name.clone());
            directives.push(Directive::ReorderStorage(order.collect()));
        }
        for (index, dim) in node
            .dims
            .iter()
            .enumerate()
            .filter(|(_, dim)| dim.alignment.is_none() && dim.bound.is_none())
        {
            let bodies = choice
                .shapes
                .iter()
                .zip(&node.stages)
                .map(|(shape, stage)| &stage.bodies[shape.block.body]);
            let period = bodies
                .filter(|body| has(body.periodic, index))
                .map(|body| body.copies[index])
                .max();
            directives
                .extend(period.map(|period| Directive::AlignBounds(dim.name.clone(), period)));
        }
        for stage in 0..node.stages.len() {
            let (own, mut reasons) = self.stage(placed, stage);
            if stage == 0 {
                reasons.splice(..0, self.site_reasons(placed));
            }
            directives.extend(own);
            let reason = if reasons.is_empty() {
                "too little to share out".into()
            } else {
                reasons.join("; ")
            };
            self.writer.direct((placed.node, stage), reason, std::mem::take(&mut directives));
        }
    }

    fn site_reasons(&self, placed: &Placed) -> Vec<String> {
        let (node, choice) = (&self.state.graph.nodes[placed.node], &placed.choice);
        let extents =
            placed.demand.regions[choice.depth].iter().map(|span| span.extent().to_string());
        let size = extents.collect::<Vec<_>>().join(" x ");
        let has_loops = placed.nests[0].loops.blocks() > 1.0;
        let site = match placed.demand.levels[choice.depth].owner.map(|id| self.writer.name(id.0.0))
        {
            None if node.role == Role::Output => None,
            None if placed.demand.levels.len() == 1 => {
                Some("stored whole, since no one loop holds its readers".into())
            }
            None => Some("stored whole, which costs less than computing it in parts".into()),
            Some(host) if choice.slides => {
                Some(format!("slides through {host} in a window of {size}"))
            }
            Some(host) if has_loops => {
                Some(format!("computed {size} at a time, so that {host} finds it in the cache"))
            }
            Some(host) => Some(format!("kept in registers for {host}")),
        };
        let turned = (choice.first > 0).then(|| "stored to suit its readers' vectors".to_owned());
        site.into_iter().chain(turned).collect()
    }

    fn stage(&mut self, placed: &Placed, index: usize) -> (Vec<Directive>, Vec<String>) {
        let (id, shape, loops) =
            ((placed.node, index), &placed.choice.shapes[index], &placed.nests[index].loops.0);
        let (stage, block) = (self.state.graph.stage(id), &shape.block);
        let (body, spans) = (&stage.bodies[block.body], stage.over(&placed.region));
        let mut draft = Draft::new(self.state.graph, id);
        let tail = |axis: usize, shifts: bool| {
            let dim = self.state.graph.nodes[placed.node].dims.get(axis);
            let has_room = dim.is_none_or(|dim| !dim.is_capped || dim.is_fixed);
            if shifts && has_room && index == 0 && !stage.stops { Tail::Shift } else { Tail::Guard }
        };
        let (mut unrolled, mut vectors, mut tiles) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut walked: Axes = 0;
        loops.iter().filter(|each| !each.is_tile).for_each(|each| walked |= 1 << each.axis);
        for axis in (0..spans.len()).filter(|&axis| stage.axes[axis].is_some()) {
            let period = if has(body.periodic, axis) { body.copies[axis] } else { 1 };
            unrolled.extend(
                (period > 1).then(|| draft.split_off_inner(axis, "p", period, Tail::Guard)),
            );
            let size = block.sizes[axis] / period;
            let tile = loops.iter().position(|each| each.is_tile && each.axis == axis);
            if let Some(at) = tile.filter(|_| has(walked, axis)) {
                let shifts = block.sizes[axis] > 1 || self.shifted.contains(&(id, at));
                tiles.insert(
                    at,
                    draft.split_off_outer(
                        axis,
                        "o",
                        loops[at].step as u32 / period,
                        tail(axis, shifts),
                    ),
                );
            }
            if size > 1 {
                // A guard costs nothing where the extent is a constant, and is safe where it is not.
                let is_whole = tile.is_none() && !has(walked, axis);
                let name = match stage.axis(axis).constant_extent == Some(block.sizes[axis])
                    && period == 1
                {
                    true => draft.name(axis),
                    false => draft.split_off_inner(axis, "i", size, tail(axis, !is_whole)),
                };
                match has(block.lane_axes(), axis) {
                    true => vectors
                        .insert(if block.minor == Some(axis) { 0 } else { vectors.len() }, name),
                    false => unrolled.push(name),
                }
            }
        }
        let names: Vec<Name> = (0..loops.len())
            .map(|at| tiles.remove(&at).unwrap_or_else(|| draft.name(loops[at].axis)))
            .collect();
        let inside_vector = stage.ordered().filter(|_| stage.stops).map(|axis| draft.name(axis));
        let mut order: Vec<Name> =
            inside_vector.chain(vectors.clone()).chain(unrolled.clone()).collect();
        order.extend(
            names.iter().rev().filter(|name| !order.contains(name)).cloned().collect::<Vec<_>>(),
        );
        draft.reorder(order);

        let folds = block.vector.is_some_and(|axis| stage.axis(axis).order == Order::Serial);
        draft.directives.extend(folds.then_some(Directive::Atomic));
        draft.directives.extend(vectors.into_iter().map(Directive::Vectorize));
        draft.directives.extend(unrolled.into_iter().map(Directive::Unroll));
        if let Some(last) = loops.last().filter(|last| {
            !stage.is_free(last.axis)
                && !stage.stops
                && !self.sites.contains(&(id, loops.len() - 1))
        }) {
            let size = last.trips * block.copies_of(body, !0) * body.size as f64;
            let is_short = stage
                .axis(last.axis)
                .constant_extent
                .is_some_and(|taps| (2..=MAX_TAPS).contains(&taps));
            if is_short && block.sizes[last.axis] == 1 && size <= MAX_TAPS_SIZE {
                draft.directives.push(Directive::Unroll(draft.name(last.axis)));
            }
        }
        // Its tasks may have been meant for functions that were then computed elsewhere.
        let hosts = (0..loops.len()).any(|at| self.sites.contains(&(id, at)));
        let is_worthwhile = hosts || placed.nests[index].work > PARALLEL_LOOP;
        let parallel = loops.iter().take_while(|each| each.is_parallel && is_worthwhile).count();
        let task = draft.fuse(&names[..parallel].iter().rev().cloned().collect::<Vec<_>>(), "task");
        for (at, name) in names.into_iter().enumerate() {
            self.names.insert((id, at), task.clone().filter(|_| at < parallel).unwrap_or(name));
        }
        draft.directives.extend(task.map(Directive::Parallel));

        let mut reasons = Vec::new();
        let sizes = |is_wanted: &dyn Fn(usize) -> Option<f64>| {
            let sizes = (0..spans.len())
                .filter_map(|axis| Some(format!("{} {}", is_wanted(axis)?, draft.stem(axis))));
            Some(sizes.collect::<Vec<_>>().join(" by ")).filter(|text| !text.is_empty())
        };
        let (shared, serial) = loops.split_at(parallel);
        for (how, loops) in [("threads take", shared), ("in tiles of", serial)] {
            let tile = |axis| {
                loops.iter().find(|each| each.is_tile && each.axis == axis).map(|each| each.step)
            };
            reasons.extend(sizes(&tile).map(|sizes| format!("{how} {sizes}")));
        }
        let lanes = |axis| {
            has(block.lane_axes(), axis).then(|| (block.sizes[axis] / body.copies[axis]).into())
        };
        let how = if folds { ", summed across since the order cannot matter" } else { "" };
        reasons.extend(sizes(&lanes).map(|sizes| format!("vectors of {sizes}{how}")));
        let copies = |axis: usize| {
            let copies =
                if has(block.lane_axes(), axis) { body.copies[axis] } else { block.sizes[axis] };
            (copies > 1).then_some(copies.into())
        };
        reasons.extend(sizes(&copies).map(|sizes| format!("{sizes} unrolled together")));
        if stage.ordered().next().is_some()
            && loops.iter().any(|each| !each.is_tile && stage.is_free(each.axis))
        {
            reasons.push(
                if shape.sweeps {
                    "each step goes over all the points"
                } else {
                    "each block takes all its steps at once"
                }
                .into(),
            );
        }
        (draft.directives, reasons)
    }
}
