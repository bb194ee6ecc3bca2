//! The cycles that one block takes, when its data is dense and in the nearest cache.

use super::{Access, Block, Graph, Role, Span, Stage, StageId, has, points};
use crate::variation::Term;

/// From a store to a load of the same place.
const FORWARDING: f64 = 7.0;
/// Sums in a larger buffer stay in registers only if LLVM can move their loads and stores.
const PROMOTED: f64 = 1.3;
const IN_MEMORY: f64 = 1.4;
/// For each point that is stored in another order than it is computed in.
pub(crate) const TURNING: f64 = 0.25;
/// About how many cycles of work a processor looks ahead.
const WINDOW: f64 = 40.0;

/// The loop around a block.
#[derive(Clone, Copy)]
pub(crate) struct Innermost {
    pub axis: Option<usize>,
    pub trips: f64,
    /// How many blocks run, one after another, over the ordered loops that lie innermost.
    pub steps: f64,
    /// How many blocks run before the next step of the ordered loops.
    pub between_steps: f64,
    /// The compiler can tell that nothing else points into the function's storage.
    pub is_private: bool,
    /// The block is all that is stored.
    pub is_whole: bool,
}

impl Innermost {
    /// Along the vector, with the ordered loops outside.
    pub fn sweeping(stage: &Stage, block: &Block) -> Innermost {
        let axis = block.vector.or(stage.free().next()).or(stage.ordered().next());
        let between_steps = if axis.is_some_and(|axis| stage.is_free(axis)) { 64.0 } else { 1.0 };
        Innermost {
            axis,
            trips: 16.0,
            steps: 64.0,
            between_steps,
            is_private: true,
            is_whole: true,
        }
    }

    /// With the ordered loops innermost, if there are any.
    pub fn accumulating(stage: &Stage, block: &Block, spans: &[Span]) -> Option<Innermost> {
        let trips = |axis: usize| (spans[axis].extent() / f64::from(block.sizes[axis])).ceil();
        let (axis, steps) = (stage.ordered().next()?, stage.ordered().map(trips).product());
        Some(Innermost {
            axis: Some(axis),
            trips: trips(axis),
            steps,
            between_steps: 1.0,
            is_private: true,
            is_whole: true,
        })
    }
}

impl Graph<'_> {
    /// The cycles for each point of a stage, with the best plain vectors.
    pub fn point_cycles(&self, id: StageId, stage: &Stage) -> f64 {
        let whole = stage.over(&self.nodes[id.0].whole);
        let cycles = |block: &Block| {
            // Wider blocks will hide any waiting.
            let accumulating = Innermost::accumulating(stage, block, &whole)
                .map(|around| Innermost { between_steps: 4.0, ..around });
            self.ideal_cycles(
                id,
                stage,
                block,
                accumulating.unwrap_or(Innermost::sweeping(stage, block)),
            )
        };
        self.vector_blocks(stage, &whole, false).iter().map(cycles).fold(f64::MAX, f64::min)
    }

    /// For each point, if every function that can be stored to suit the block is.
    pub fn ideal_cycles(
        &self,
        id: StageId,
        stage: &Stage,
        block: &Block,
        around: Innermost,
    ) -> f64 {
        let (body, whole, mut turned) =
            (&stage.bodies[block.body], stage.over(&self.nodes[id.0].whole), 0.0);
        let mut layout = |access: &Access| {
            let node = &self.nodes[access.source];
            let is_ours =
                node.role == Role::Stored && (!node.is_kept || node.whole.len() < node.dims.len());
            if !is_ours && node.copy.is_none() {
                return self.natural_layout(access.source);
            }
            let (layout, moved) = self.adapted_layout(access, block);
            turned += TURNING * (moved / points(&whole)).min(1.0);
            layout
        };
        let row = block.vector.map_or(1.0, |axis| whole[axis].extent());
        let mut cycles = self.block_cycles(id, stage, block, around);
        for load in body.loads.iter().filter(|load| load.source != id.0 || load.is_data_dependent())
        {
            cycles += self.load_excess(load, (body, block), &layout(load), around.axis, row);
        }
        for store in &body.stores {
            let share = if around.axis.is_none_or(|axis| has(store.axes, axis)) {
                1.0
            } else {
                1.0 / around.steps
            };
            cycles += self.store_excess(store, (body, block), &layout(store))
                * if block.vector.is_some_and(|axis| !stage.is_free(axis)) { 1.0 } else { share };
        }
        cycles / block.points() + turned
    }

    pub fn block_cycles(
        &self,
        (node, _): StageId,
        stage: &Stage,
        block: &Block,
        around: Innermost,
    ) -> f64 {
        let body = &stage.bodies[block.body];
        let (lanes, lane_axes) = (block.lanes(body), block.lane_axes());
        let moves = |axes| around.axis.is_none_or(|axis| has(axes, axis));
        let width =
            |axes, bytes| if axes & lane_axes == 0 { 1.0 } else { self.vectors(lanes, bytes) };

        let (mut arithmetic, read) =
            (0.0, body.loads.iter().fold(0, |axes, load| axes | load.axes));
        let is_paired =
            body.is_dot_product && block.vector.is_some_and(|axis| !stage.is_free(axis));
        if is_paired {
            arithmetic += 0.8 * self.vectors(lanes, 2.0) * block.copies_of(body, read);
        }
        for work in body.work.iter().filter(|work| !is_paired || work.axes != read) {
            let [vector, lane, scalar] = work.cycles;
            let each = match work.axes & lane_axes {
                0 => scalar,
                _ => {
                    vector
                        * self.vectors(
                            lanes,
                            if is_paired { work.bytes.min(2.0) } else { work.bytes },
                        )
                        + lane * lanes
                }
            };
            let share = if work.is_pure && !moves(work.axes) { 1.0 / around.trips } else { 1.0 };
            arithmetic += each * share * block.copies_of(body, work.axes);
        }

        let is_ordered = around.axis.is_some_and(|axis| !stage.is_free(axis));
        let stays = is_ordered && body.stores.iter().all(|store| !moves(store.axes));
        let in_registers = stays && around.is_private;
        let own_share = if in_registers { 1.0 / around.steps } else { 1.0 };
        let (mut memory, mut results) = (0.0, 0.0);
        for load in &body.loads {
            let (count, run) = block.repeated(body, load, 0);
            // Neighbours along a row cannot all be aligned.
            let each = match block.vector {
                None => 0.8,
                Some(_) if run > 1.0 && load.axes & lane_axes != 0 => 0.65,
                Some(_) => 0.5,
            };
            memory += each
                * count
                * width(load.axes, load.bytes)
                * if load.source == node { own_share } else { 1.0 };
        }
        for store in &body.stores {
            let vectors =
                store.count * block.copies_of(body, store.axes) * width(store.axes, store.bytes);
            results += vectors;
            memory += 0.8 * vectors * own_share;
        }
        let mut cycles = arithmetic.max(memory)
            + 0.25 * arithmetic.min(memory)
            + 0.2 * self.variation.scale(Term::Loops);

        let widest = self.vectors(lanes, body.bytes.1.into());
        let pressure = self.variation.scale(Term::Unrolling);
        let copies = block.copies_of(body, !0);
        if in_registers {
            let temporaries = (2.0 * arithmetic / results.max(1.0)).clamp(1.0, 4.0);
            let registers = f64::from(self.problem.processor.vector_registers);
            let operands = if is_paired || copies == 1.0 { 0.0 } else { widest };
            // Vectors that are loaded before the loop, and what a long body makes of each.
            let is_held = |load: &&Access| {
                load.source != node && !moves(load.axes) && load.axes & lane_axes != 0
            };
            let held = body.loads.iter().filter(is_held);
            let held: f64 = held.map(|load| load.count * width(load.axes, load.bytes)).sum();
            cycles += 2.0 * (results + held + operands + temporaries - registers).max(0.0);
            cycles *=
                if around.is_whole { 1.0 } else { PROMOTED } + pressure * 0.03 * copies.log2();
        } else {
            let is_summed = stage
                .ordered()
                .next()
                .is_some_and(|axis| body.stores.iter().all(|store| !has(store.axes, axis)));
            cycles *= if is_summed { IN_MEMORY } else { 1.0 };
            // Wide and unrolled code runs out of registers, and takes longer to compile.
            cycles *= 1.0 + pressure * (0.02 * (widest - 1.0) + 0.08 * copies.log2());
            cycles *= 1.0 + pressure * 0.03 * f64::from(body.periodic.count_ones());
        }
        if block.vector.is_some() && body.gated & lane_axes != 0 {
            let least = self.problem.processor.machine.masked_element_bytes;
            cycles = if least.is_some_and(|least| body.bytes.0 >= least) {
                1.3 * cycles + 2.0
            } else {
                cycles * lanes
            };
        }

        if body.chain == 0.0 || stage.ordered().next().is_none() {
            return cycles;
        }
        let is_scatter = body.stores.iter().any(|store| store.is_data_dependent());
        let latency = self.variation.scale(Term::Latency)
            * match () {
                () if is_scatter => 0.3 * (body.chain + FORWARDING),
                () if in_registers => body.chain,
                () if is_ordered && !stays => body.chain + 1.0,
                () => body.chain + FORWARDING,
            };
        // A short reduction overlaps with the next.
        let exposed = if is_ordered { (around.steps * cycles / WINDOW).min(1.0) } else { 1.0 };
        let waiting = latency * exposed / around.between_steps;
        cycles.max(waiting) + 0.1 * cycles.min(waiting)
    }
}
