//! The wall time that one choice adds to a pipeline.

use super::nest::{Loop, Loops, Shape};
use super::state::{Choice, Demand, Nest, Placed, State, View};
use super::traffic::{Home, LINE_BYTES, Path, traffic};
use crate::model::{
    Access, Block, Layout, NodeId, Region, Role, Span, Stage, StageId, TURNING, has, points,
};
use crate::variation::Term;
use smallvec::SmallVec;
use std::rc::Rc;

/// Cycles to start a loop, a production that has loops, and a block of the heap.
const LOOP: f64 = 8.0;
const PRODUCTION: f64 = 12.0;
const ALLOCATION: f64 = 60.0;
const STACK_BYTES: f64 = 16_384.0;
/// Cycles to wake the threads, and to hand out one task.
pub(super) const PARALLEL_LOOP: f64 = 6000.0;
const TASK: f64 = 150.0;
const INSTRUCTION: f64 = 30.0;
/// A load that straddles two stores which are still in flight waits for both.
const STRADDLING: f64 = 14.0;
/// A line that is written is first fetched, and later written back.
const WRITING: f64 = 1.5;

/// Where a function is computed and stored, before its loops are chosen.
pub(super) struct Site {
    pub depth: usize,
    /// The dimension that it slides along.
    pub slide: Option<usize>,
    pub region: Region,
    pub productions: f64,
}

/// Whether neighbouring tasks keep writing to the same cache lines.
fn shares_lines(loops: &Loops, layout: &Layout) -> bool {
    let is_narrow = |each: &&Loop| each.is_parallel && each.step * layout.point_bytes < LINE_BYTES;
    let mut narrow = loops.0.iter().filter(is_narrow);
    layout.order.len() > 1 && narrow.any(|each| each.axis == layout.order[0])
}

impl State<'_> {
    pub fn site(&self, id: NodeId, demand: &Demand, depth: usize, slides: bool) -> Option<Site> {
        let (level, mut region) = (demand.levels[depth], demand.regions[depth].clone());
        if !slides {
            return level.is_site.then_some(Site {
                depth,
                slide: None,
                region,
                productions: level.count,
            });
        }
        (level.is_site && level.may_slide).then_some(())?;
        let (outer, count) = (&demand.regions[depth - 1], demand.levels[depth - 1].count);
        let mut moving =
            (0..region.len()).filter(|&dim| region[dim].extent() < outer[dim].extent());
        let dim = moving.next().filter(|_| moving.next().is_none())?;
        let (window, all) = (region[dim].extent(), outer[dim].extent());
        let step = (all - window) / (level.steps - 1.0).max(0.1);
        let overlaps = window > step + 0.25 && window <= 1024.0;
        (overlaps && self.graph.nodes[id].is_pure_in_all_stages(dim)).then_some(())?;
        region[dim] = Span::from_extent(region[dim].lo, step.round());
        Some(Site {
            depth,
            slide: Some(dim),
            productions: count * all / region[dim].extent(),
            region,
        })
    }

    pub fn layout(&self, id: NodeId, demand: &Demand, depth: usize, first: usize) -> Layout {
        match (depth, first) {
            (0, 0) => self.natural[id].clone(),
            _ => self.graph.layout(id, &demand.regions[depth], first, depth > 0),
        }
    }

    /// Nothing if the choice does not fit the demand.
    pub fn place(&self, id: NodeId, demand: &Rc<Demand>, choice: Choice) -> Option<Rc<Placed>> {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let Site { depth, slide, region, productions } =
            self.site(id, demand, choice.depth, choice.slides)?;
        let is_periodic = |(shape, stage): (&Shape, &Stage)| {
            slide.is_some_and(|dim| stage.bodies[shape.block.body].copies[dim] > 1)
        };
        if slide == Some(choice.first) || choice.shapes.iter().zip(&node.stages).any(is_periodic) {
            return None;
        }
        let layout = self.layout(id, demand, depth, choice.first);
        let sliding_readers = demand.readers.iter().filter(|reader| reader.0.choice.depth == depth);
        let beside = sliding_readers.map(|reader| reader.0.window_bytes).fold(0.0, f64::max);
        let window_bytes = if choice.slides { layout.bytes() + beside } else { 0.0 };
        let live_bytes = if depth == 0 { 2.0 } else { 1.5 } * layout.bytes() + beside;
        let home = Home { layout: &layout, depth: depth - usize::from(choice.slides), live_bytes };

        let mut cost = 0.0;
        for (reader, stage) in &demand.readers {
            let (nest, view) = (&reader.nests[*stage], reader.view(graph, *stage));
            let paid =
                nest.paid.iter().find(|paid| paid.0 == demand.named).map_or(0.0, |paid| paid.1);
            let (id, shape) = ((reader.node, *stage), &reader.choice.shapes[*stage]);
            let shuffles =
                self.shuffles(id, shape, view.loops, demand.named, &layout) * view.productions;
            cost += nest.share * (shuffles + self.reading(&view, demand.named, home)) - paid;
            let straddles = view.stage.reads(demand.named).any(|load| {
                let along = load
                    .coordinates
                    .get(choice.first)
                    .filter(|form| form.axes() & shape.block.lane_axes() != 0);
                along.is_some_and(|form| form.offset.extent() > 1.5 || form.terms.len() > 1)
            });
            if straddles && layout.bytes() < 1024.0 {
                cost += nest.share * productions * 2.0 * STRADDLING;
            }
        }

        let mut nests = SmallVec::new();
        for (index, (stage, shape)) in node.stages.iter().zip(&choice.shapes).enumerate() {
            let spans = stage.over(&region);
            let loops = Loops::new(stage, shape, &spans, &layout, self.cores);
            let (boxes, tasks) = (loops.boxes(&spans), loops.tasks());
            let mut share = demand.levels[depth].share;
            if tasks > 1.0 {
                let rounds = tasks / self.cores;
                share = rounds.ceil().max(rounds + 0.5) / loops.whole_tasks();
                if shares_lines(&loops, &layout) {
                    share = 1.0;
                }
                cost += (PARALLEL_LOOP + TASK * rounds) * graph.variation.scale(Term::Tasks);
            }
            let work =
                productions * self.work((id, index), shape, &loops, &spans, &layout, depth > 0);
            let view = View {
                stage,
                demand,
                depth,
                region: &region,
                productions,
                loops: &loops,
                boxes: &boxes,
                work,
            };
            cost += self.code((id, index), &shape.block);
            let mut own = work;
            for store in &stage.bodies[0].stores {
                own += WRITING * self.moving(&view, store, home);
            }
            let mut paid = SmallVec::<[(NodeId, f64); 4]>::new();
            for source in self.sources((id, index)) {
                let layout = &self.natural[source];
                let home = Home { layout, depth: 0, live_bytes: 2.0 * layout.bytes() };
                let shuffles =
                    self.shuffles((id, index), shape, &loops, source, layout) * productions;
                paid.push((source, share * (shuffles + self.reading(&view, source, home))));
            }
            cost += share * own + paid.iter().map(|paid| paid.1).sum::<f64>();
            nests.push(Nest { loops, boxes, work, share, paid });
        }
        if node.role != Role::Output && !choice.slides && layout.bytes() > STACK_BYTES {
            cost += demand.levels[depth].share * productions * ALLOCATION;
        }
        // Between equals, the plainer schedule.
        let plainness =
            0.005 * f64::from(u8::from(choice.first > 0) + u8::from(node.stand_in.is_some()));
        cost += plainness * productions * points(&region) * demand.levels[depth].share;
        let demand = demand.clone();
        Some(Rc::new(Placed {
            node: id,
            choice,
            demand,
            region,
            productions,
            nests,
            window_bytes,
            cost,
        }))
    }

    /// The cycles, once a call, for fetching a block's code. It also stands for the time to compile it.
    pub fn code(&self, id: StageId, block: &Block) -> f64 {
        let body = &self.graph.stage(id).bodies[block.body];
        let vectors = self.graph.vectors(block.lanes(body), body.bytes.1.into());
        INSTRUCTION * body.size as f64 * vectors * block.copies_of(body, !0)
    }

    /// The other nodes that a stage loads from.
    pub fn sources(&self, id: StageId) -> SmallVec<[NodeId; 4]> {
        let loads = self.graph.stage(id).bodies[0].loads.iter();
        let mut sources: SmallVec<[NodeId; 4]> =
            loads.map(|load| load.source).filter(|&source| source != id.0).collect();
        sources.sort_unstable();
        sources.dedup();
        sources
    }

    /// The cycles of one production of a stage, with its sources dense and near.
    pub fn work(
        &self,
        id: StageId,
        shape: &Shape,
        loops: &Loops,
        spans: &[Span],
        layout: &Layout,
        is_private: bool,
    ) -> f64 {
        let (graph, stage, block) = (self.graph, self.graph.stage(id), &shape.block);
        let (body, around) = (&stage.bodies[block.body], loops.innermost(stage, is_private));
        let mut each = graph.block_cycles(id, stage, block, around);
        let stores =
            body.stores.iter().map(|store| graph.store_excess(store, (body, block), layout));
        each += stores.sum::<f64>();
        let mut cycles = each * loops.blocks() + self.shuffles(id, shape, loops, id.0, layout);
        if let Some(axis) = block.vector.filter(|_| id.1 > 0) {
            // An update guards its last vector.
            let (size, extent) = (f64::from(block.sizes[axis]), spans[axis].extent());
            let least = graph.problem.processor.machine.masked_element_bytes;
            let slowdown = if least.is_some_and(|least| body.bytes.0 >= least) {
                1.0
            } else {
                0.7 * block.lanes(body)
            };
            cycles *= 1.0 + if extent % size == 0.0 { 0.0 } else { slowdown * size / extent };
        }
        let mut starts = 0.0;
        for each in loops.0.iter().filter(|each| each.trips > 1.0) {
            // Lowering unrolls the shortest reductions.
            let is_tiny = !stage.is_free(each.axis) && each.trips <= 16.0;
            starts += each.count / each.trips * if is_tiny { 0.2 * LOOP } else { LOOP };
        }
        let has_loops = loops.0.iter().any(|each| stage.is_free(each.axis));
        cycles
            + (starts + if has_loops { PRODUCTION } else { 0.0 })
                * graph.variation.scale(Term::Loops)
    }

    /// What one production of a stage spends on gathering from one source.
    pub fn shuffles(
        &self,
        id: StageId,
        shape: &Shape,
        loops: &Loops,
        source: NodeId,
        layout: &Layout,
    ) -> f64 {
        let (graph, stage, block) = (self.graph, self.graph.stage(id), &shape.block);
        let Some(axis) = block.vector else { return 0.0 };
        let (body, whole) = (&stage.bodies[block.body], &graph.nodes[id.0].whole);
        let row = whole.get(axis).unwrap_or_else(|| &stage.domain[axis - whole.len()]).extent();
        let along = loops.0.last().map(|each| each.axis);
        let loads = body.loads.iter().filter(|load| load.source == source);
        loads.map(|load| graph.load_excess(load, (body, block), layout, along, row)).sum::<f64>()
            * loops.blocks()
    }

    /// As `shuffles`, if a source that only this stage reads will be stored to suit it.
    pub fn least_shuffles(&self, id: StageId, shape: &Shape, loops: &Loops, source: NodeId) -> f64 {
        let (graph, node) = (self.graph, &self.graph.nodes[source]);
        let natural = self.shuffles(id, shape, loops, source, &self.natural[source]);
        let is_ours = node.role == Role::Stored && !node.is_kept || node.copy.is_some();
        let Some(load) = graph
            .stage(id)
            .reads(source)
            .next()
            .filter(|_| natural > 0.0 && is_ours && node.readers == [id])
        else {
            return natural;
        };
        let (layout, moved) = graph.adapted_layout(load, &shape.block);
        let share = loops.blocks() * shape.block.points() / points(&graph.whole_stage(id));
        natural
            .min(self.shuffles(id, shape, loops, source, &layout) + 2.0 * TURNING * moved * share)
    }

    fn reading(&self, view: &View, source: NodeId, home: Home) -> f64 {
        view.stage.reads(source).map(|load| self.moving(view, load, home)).sum()
    }

    fn moving(&self, view: &View, access: &Access, home: Home) -> f64 {
        if home.live_bytes < self.graph.problem.processor.caches[0] as f64 / 8.0 {
            return 0.0;
        }
        // Lookups by data tend to fall near each other. Other neighbours may each take a line.
        let (count, spans) = view.level(view.innermost());
        let irregular = access.coordinates.iter().fold(0, |axes, form| axes | form.irregular);
        let mut moving = spans
            .iter()
            .enumerate()
            .filter(|(axis, span)| has(access.axes, *axis) && span.extent() > 1.0);
        let elements: f64 = moving.clone().map(|(_, span)| span.extent()).product();
        let most = match irregular {
            0 => 64.0 * elements,
            _ if moving.any(|(axis, _)| has(irregular, axis)) => 16.0 * elements,
            _ => access.bytes * elements,
        };
        traffic(self.graph, access, view, home, count * access.count * most)
    }
}
