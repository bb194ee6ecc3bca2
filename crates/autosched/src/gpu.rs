//! Schedules for GPUs, by rule. A stored function is computed in the threads or in the blocks of
//! the one kernel that reads it, if that repeats little work, and is otherwise a kernel itself.

use crate::model::{Graph, NodeId, Region, Role, Span, StageId, points};
use crate::script::{Directive, Name, Step, Tail};
use crate::writer::{Draft, Writer};
use rustc_hash::FxHashMap;

/// A block's threads, over one axis or two. A row of 32 reads a run of memory.
const THREADS: [&[u32]; 2] = [&[256], &[32, 8]];
/// For a contraction: a square of threads, each with a square of sums.
const CONTRACTION_THREADS: [u32; 2] = [16, 16];
const SUMS_SIDE: u32 = 4;
/// An axis this short stays inside each thread.
const CHANNELS: f64 = 4.0;
const MAX_THREAD_POINTS: f64 = 64.0;
/// Half of the least that OpenCL promises.
const SHARED_BYTES: f64 = 16_384.0;
/// How often a point may be computed, in threads and in blocks.
const MAX_REPEATS: [f64; 2] = [1.3, 2.0];
/// A stage with fewer independent points cannot fill a block.
const FEW_POINTS: f64 = 32.0;
/// One thread does this much before a trip to the processor would be quicker.
const MAX_SERIAL_POINTS: f64 = 4096.0;

/// A stage's blocks or its threads.
#[derive(Clone)]
struct Level {
    kernel: StageId,
    name: Name,
    /// How many there are in all.
    count: f64,
    /// The spans of a stage's axes in one of them.
    spans: Region,
}

struct Planner<'a> {
    graph: &'a Graph<'a>,
    writer: Writer<'a>,
    /// For each stage on the device, the threads and the blocks that it is within.
    levels: FxHashMap<StageId, [Option<Level>; 2]>,
    shared_bytes: FxHashMap<StageId, f64>,
}

pub(crate) fn schedule(graph: &Graph) -> Vec<Step> {
    let (levels, shared_bytes) = Default::default();
    let mut planner = Planner { graph, writer: Writer::new(graph, |_| true), levels, shared_bytes };
    for &id in &graph.order {
        let node = &graph.nodes[id];
        if !node.is_kept && node.role != Role::Extern && planner.inside_reader(id).is_none() {
            (0..node.stages.len()).for_each(|stage| planner.kernel((id, stage)));
        }
    }
    planner.writer.steps
}

impl Planner<'_> {
    /// The threads (0) or blocks (1) that hold all of a node's readers, and what one needs of it.
    fn demand(&self, id: NodeId, kind: usize) -> Option<(Level, Region)> {
        let (node, mut level, mut asked) = (&self.graph.nodes[id], None, None);
        for reader in &node.readers {
            let own = self.levels.get(reader)?[kind].as_ref()?;
            (level.get_or_insert(own).kernel == own.kernel).then_some(())?;
            self.graph.stage(*reader).needs(id, &own.spans, &mut asked);
        }
        let (level, region) = (level?.clone(), node.covering(asked?));
        let is_ours =
            node.role == Role::Stored && node.stages.iter().all(|stage| !stage.needs_host);
        (is_ours && level.count * points(&region) <= MAX_REPEATS[kind] * points(&node.whole))
            .then_some((level, region))
    }

    fn inside_reader(&mut self, id: NodeId) -> Option<()> {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let [threads, blocks] = [0, 1].map(|kind| self.demand(id, kind));
        let in_threads = threads.clone().filter(|(_, region)| points(region) <= MAX_THREAD_POINTS);
        let (level, region) = in_threads.clone().or(blocks.clone())?;
        if in_threads.is_none() {
            let (used, bytes) = (
                self.shared_bytes.entry(level.kernel).or_default(),
                points(&region) * node.bytes(),
            );
            let is_plain = node
                .stages
                .iter()
                .all(|stage| stage.domain.is_empty() && stage.free().count() == node.dims.len());
            (is_plain && !node.dims.is_empty() && *used + bytes <= SHARED_BYTES)
                .then(|| *used += bytes)?;
        }
        for (index, stage) in node.stages.iter().enumerate() {
            let (mut draft, spans) = (Draft::new(graph, (id, index)), stage.over(&region));
            let host = self.writer.label(level.kernel.0);
            draft
                .directives
                .extend((index == 0).then(|| Directive::ComputeAt(host, level.name.clone())));
            let reason = if in_threads.is_some() {
                let is_short = |&axis: &usize| {
                    (2.0..=CHANNELS).contains(&spans[axis].extent()) && !stage.stops
                };
                let short = stage.free().filter(is_short).take(2);
                let copies: Vec<Name> = short
                    .map(|axis| {
                        draft.split_off_inner(axis, "i", spans[axis].extent() as u32, Tail::Guard)
                    })
                    .collect();
                draft.reorder(copies.clone());
                draft.directives.extend(copies.into_iter().map(Directive::Unroll));
                "in the registers of each thread of"
            } else {
                let mut axes: Vec<usize> =
                    stage.free().filter(|&axis| spans[axis].extent() > CHANNELS).take(2).collect();
                axes.extend(axes.is_empty().then_some(0));
                let sizes = axes.iter().zip(THREADS[axes.len() - 1]);
                let threads: Vec<Name> = sizes
                    .map(|(&axis, &size)| draft.split_off_inner(axis, "_thread", size, Tail::Guard))
                    .collect();
                draft.reorder(
                    stage.free().map(|axis| draft.name(axis)).chain(threads.clone()).collect(),
                );
                draft.directives.push(Directive::GpuThreads(threads));
                "shared by the threads of each block of"
            };
            let within = |found: &Option<(Level, Region)>| {
                found.clone().map(|(level, region)| Level { spans: stage.over(&region), ..level })
            };
            self.levels.insert((id, index), [within(&in_threads), within(&blocks)]);
            let reason = format!("{reason} {}", self.writer.name(level.kernel.0));
            self.writer.direct((id, index), reason, draft.directives);
        }
        Some(())
    }

    /// Whether the stage reads a long sum whose neighbouring points share their operands.
    fn reads_contraction(&self, id: StageId, axes: &[usize]) -> bool {
        let is_contraction = |&producer: &NodeId| {
            let node = &self.graph.nodes[producer];
            let is_pointwise = self.graph.stage(id).reads(producer).all(|load| {
                load.count == 1.0
                    && axes.iter().all(|&axis| {
                        load.coordinates
                            .get(axis)
                            .is_some_and(|form| form.terms[..] == [(axis, 1.0)])
                    })
            });
            let shares = node.stages.iter().any(|stage| {
                let lacks = |&axis: &usize| {
                    stage.bodies[0]
                        .loads
                        .iter()
                        .any(|load| !crate::model::has(load.axes, axis) && load.axes != 0)
                };
                points(&stage.domain) >= FEW_POINTS && axes.iter().all(lacks)
            });
            node.role == Role::Stored
                && !node.is_kept
                && node.readers == [id]
                && is_pointwise
                && shares
        };
        axes.len() == 2 && self.graph.nodes[id.0].producers.iter().any(is_contraction)
    }

    fn kernel(&mut self, id: StageId) {
        let (node, stage, whole) =
            (&self.graph.nodes[id.0], self.graph.stage(id), self.graph.whole_stage(id));
        let mut draft = Draft::new(self.graph, id);
        draft
            .directives
            .extend((id.1 == 0 && node.role != Role::Output).then_some(Directive::ComputeRoot));
        let mut axes: Vec<usize> = stage.free().collect();
        let is_few = axes.iter().map(|&axis| whole[axis].extent()).product::<f64>() < FEW_POINTS;
        let is_atomic = is_few
            && points(&whole) > MAX_SERIAL_POINTS
            && stage.is_exact_fold
            && stage.bodies[0].is_plain_fold
            && node.types.len() == 1
            && node.bytes() == 4.0;
        if is_atomic {
            draft.directives.push(Directive::Atomic);
            axes = stage.nesting.clone();
        }
        let (long, short): (Vec<usize>, Vec<usize>) =
            axes.iter().partition(|&&axis| whole[axis].extent() > CHANNELS);
        let reason = if stage.needs_host {
            "on the processor, since it calls the host".to_owned()
        } else if !long.is_empty() {
            let inside: Vec<usize> = stage.ordered().filter(|_| !is_atomic).chain(short).collect();
            self.grid(id, &mut draft, &long, &inside)
                + if is_atomic { ", with atomic updates" } else { "" }
        } else if points(&whole) <= MAX_SERIAL_POINTS {
            draft.directives.push(Directive::GpuSingleThread);
            "on one thread, which saves a trip to the processor".to_owned()
        } else {
            "on the processor, since each step waits for the last".to_owned()
        };
        self.writer.direct(id, reason, draft.directives);
    }

    /// Shares the `long` axes among blocks and threads, and gives the reason.
    fn grid(&mut self, id: StageId, draft: &mut Draft, long: &[usize], inside: &[usize]) -> String {
        let (tiled, rest) = long.split_at(long.len().min(2));
        let is_contraction = id.1 == 0 && self.reads_contraction(id, tiled);
        let (sizes, side) = if is_contraction {
            (&CONTRACTION_THREADS[..], SUMS_SIDE)
        } else {
            (THREADS[tiled.len() - 1], 1)
        };
        let whole = self.graph.whole_stage(id);
        let (mut copies, mut threads, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
        let mut spans = [whole.clone(), whole.clone()];
        for (&axis, &size) in tiled.iter().zip(sizes) {
            blocks.push(draft.split_off_outer(axis, "_block", size * side, Tail::Guard));
            copies.extend((side > 1).then(|| draft.split_off_inner(axis, "i", side, Tail::Guard)));
            threads.push(draft.name(axis));
            for (spans, size) in spans.iter_mut().zip([side, size * side]) {
                spans[axis] = middle(whole[axis], size.into());
            }
        }
        for &axis in rest {
            blocks.push(draft.name(axis));
            spans.iter_mut().for_each(|spans| spans[axis] = middle(whole[axis], 1.0));
        }
        let serial = inside.iter().map(|&axis| draft.name(axis));
        draft.reorder(
            copies
                .iter()
                .cloned()
                .chain(serial)
                .chain(threads.clone())
                .chain(blocks.clone())
                .collect(),
        );
        let level = |name: &Name, spans: Region| {
            Some(Level {
                kernel: id,
                name: name.clone(),
                count: points(&whole) / points(&spans),
                spans,
            })
        };
        let [in_thread, in_block] = spans;
        self.levels.insert(id, [level(&threads[0], in_thread), level(&blocks[0], in_block)]);
        draft.directives.extend([Directive::GpuBlocks(blocks), Directive::GpuThreads(threads)]);
        draft.directives.extend(copies.into_iter().map(Directive::Unroll));
        match is_contraction {
            true => format!("a kernel whose threads each keep {side} x {side} sums"),
            false => "a kernel with a thread for each point".to_owned(),
        }
    }
}

fn middle(span: Span, size: f64) -> Span {
    Span::from_extent(
        span.lo + size * (span.extent() / size / 2.0 - 0.5).floor().max(0.0),
        size.min(span.extent()),
    )
}
