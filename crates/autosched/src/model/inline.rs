//! Settles which functions are inlined, from the outputs back, and finds the regions on the way.
//!
//! By the time that a function is judged, its readers have absorbed all that lies between, so the
//! reads that they share count once.

use super::convert::{at, call_of};
use super::nodes::MAX_POINTS;
use super::points;
use super::{Graph, Node, NodeId, Region, Role, Span, Stage, StageId, StandIn};
use crate::variation::Term;
use oxyhalide_ir::{ExprId, ExprMap, Op, Source};

/// Inlining stops when a stage has this many operations, which also keeps the time linear.
const MAX_SIZE: usize = 1200;
/// A function that does no arithmetic may go further, and one that must be inlined further still.
const MAX_SIZE_FOR_COPIES: usize = 4 * MAX_SIZE;
const MAX_FORCED_SIZE: usize = 100_000;
/// The cycles for each byte stored and read again, in a tile and in main memory.
const NEAR: f64 = 0.05;
const MIDDLING: f64 = 0.12;
const FAR: f64 = 0.3;
/// A function is near its readers while one point of their group needs no more of it than this.
const MAX_REACH: f64 = 20_000.0;
/// A stored function's guess at the function that it will be computed within.
#[derive(Clone)]
struct Group {
    head: NodeId,
    /// What one point of that needs of this.
    reach: Region,
}

/// What one stored function would gain or lose by absorbing another.
struct Trial {
    host: NodeId,
    stages: Vec<(usize, Stage)>,
    inlined: f64,
    /// The cost of a stored copy for this host alone.
    private: f64,
}

struct Inliner<'g, 'a> {
    graph: &'g mut Graph<'a>,
    /// For each function so far, the stages that it has been inlined into.
    hosts: Vec<Vec<StageId>>,
    groups: Vec<Option<Group>>,
}

impl Graph<'_> {
    pub(super) fn settle_inlining(&mut self) {
        let count = self.nodes.len();
        let mut inliner =
            Inliner { graph: self, hosts: vec![Vec::new(); count], groups: vec![None; count] };
        (0..count).rev().for_each(|node| inliner.settle(node));
        for id in (0..self.nodes.len()).rev() {
            if self.nodes[id].role != Role::Inlined {
                for (reader, _) in self.nodes[id].readers.clone() {
                    let producers = &mut self.nodes[reader].producers;
                    producers.extend((producers.last() != Some(&id)).then_some(id));
                }
            }
        }
    }

    /// A stage with its calls of `source` replaced.
    fn with_calls_replaced(
        &mut self,
        id: StageId,
        source: NodeId,
        mut replace: impl FnMut(&mut oxyhalide_ir::Ir, ExprId, u32) -> ExprId,
    ) -> Stage {
        let (mut stage, mut done) = (self.stage(id).clone(), ExprMap::default());
        for e in stage.args.iter_mut().chain(&mut stage.values).chain(&mut stage.gates) {
            *e = self.ir.rewrite(*e, &mut done, &mut |ir, e| match ir.op(e) {
                Op::Call(Source::Func(called), element) if called.index() == source => {
                    replace(ir, e, element)
                }
                _ => e,
            });
        }
        stage.bodies = self.bodies(id.0, &stage, &self.whole_stage(id));
        stage
    }
}

impl Inliner<'_, '_> {
    fn settle(&mut self, id: NodeId) {
        let mut readers: Vec<StageId> =
            self.graph.nodes[id].callers.iter().flat_map(|&caller| self.hosts_of(caller)).collect();
        readers.sort_unstable();
        readers.dedup();
        self.graph.nodes[id].readers = readers;
        if self.graph.nodes[id].role == Role::Input {
            return;
        }
        self.graph.find_region(id);
        let (graph, node) = (&*self.graph, &self.graph.nodes[id]);
        let feeds_host =
            node.readers.iter().any(|reader| graph.nodes[reader.0].role == Role::Extern);
        let func = id - graph.problem.program.inputs.len();
        let has_site = graph.problem.schedule.funcs[func].compute.is_some();
        if node.role != Role::Stored || node.stages.len() > 1 || feeds_host || has_site {
            return self.store(id);
        }

        let Some(trials) = self.trials(id) else { return self.store(id) };
        let node = &self.graph.nodes[id];
        let is_near = self.group(id).is_some();
        let shared = self.stored_cost(id, points(&node.whole), is_near);
        let upstream = if is_near || trials.len() < 2 {
            0.0
        } else {
            self.keeping_sources(id).min(shared) * 0.7
        };
        let inlined = upstream + trials.iter().map(|trial| trial.inlined).sum::<f64>();
        let apart =
            upstream + trials.iter().map(|trial| trial.inlined.min(trial.private)).sum::<f64>();
        let may_clone = !is_near
            && trials.len() > 1
            && !node.has_stand_ins
            && !self.graph.problem.is_for_gpu
            && node
                .callers
                .iter()
                .all(|&caller| self.hosts_of(caller).windows(2).all(|pair| pair[0].0 == pair[1].0));
        let is_flipped = self.graph.variation.flips(node.label) && inlined < 8.0 * shared;
        // The search offers a copy where one would help, so a plain one is never kept.
        let body = &node.stages[0].bodies[0];
        let is_plain = body.work.is_empty()
            && body
                .loads
                .iter()
                .flat_map(|load| &load.coordinates)
                .all(|form| !form.is_clamped && !form.wraps);
        if self.must_inline(id)
            || is_plain && !is_flipped
            || (inlined <= shared) != is_flipped && (!may_clone || inlined <= 1.2 * apart)
        {
            self.inline(id, trials);
        } else if may_clone && apart < 0.8 * shared && !is_flipped {
            let (mut private, absorbed): (Vec<_>, Vec<_>) =
                trials.into_iter().partition(|trial| trial.private < trial.inlined);
            let keeps_original = absorbed.is_empty() && private.pop().is_some();
            private.iter().for_each(|trial| self.clone_for(id, trial.host));
            match keeps_original {
                true => {
                    self.graph.find_region(id);
                    self.store(id);
                }
                false => self.inline(id, absorbed),
            }
        } else {
            self.store(id);
        }
    }

    fn hosts_of(&self, caller: StageId) -> Vec<StageId> {
        match self.graph.nodes[caller.0].role {
            Role::Inlined => self.hosts[caller.0].clone(),
            _ => vec![caller],
        }
    }

    fn must_inline(&self, id: NodeId) -> bool {
        let node = &self.graph.nodes[id];
        node.is_kept
            || points(&node.whole) > MAX_POINTS
                && node.readers.iter().all(|&reader| {
                    points(&self.graph.whole_stage(reader)) < points(&node.whole) / 64.0
                })
            || node.whole.iter().any(|span| span.extent() > MAX_POINTS / 2.0)
    }

    fn stored_cost(&self, id: NodeId, count: f64, is_near: bool) -> f64 {
        let (graph, node) = (&*self.graph, &self.graph.nodes[id]);
        let memory = self.keeping(count * node.bytes(), is_near);
        count * graph.point_cycles((id, 0), &node.stages[0]) + memory + 100.0
    }

    /// The cycles for storing this much and reading it again.
    fn keeping(&self, bytes: f64, is_near: bool) -> f64 {
        let problem = self.graph.problem;
        let fits = |cache: usize| bytes < problem.processor.caches[cache] as f64 / 4.0;
        bytes
            * self.graph.variation.scale(Term::Storing)
            * match () {
                () if problem.is_for_gpu => FAR,
                () if is_near || fits(1) => NEAR,
                () if fits(2) => MIDDLING,
                () => FAR,
            }
    }

    /// If distant hosts each compute a function, what it reads has to be kept for them instead.
    fn keeping_sources(&self, id: NodeId) -> f64 {
        let (graph, whole) = (&*self.graph, self.graph.whole_stage((id, 0)));
        let loads = graph.stage((id, 0)).bodies[0]
            .loads
            .iter()
            .filter(|load| graph.nodes[load.source].role != Role::Input);
        loads.map(|load| self.keeping(points(&load.touched(&whole)) * load.bytes, false)).sum()
    }

    /// Nothing if a reader would grow too large.
    fn trials(&mut self, id: NodeId) -> Option<Vec<Trial>> {
        let Node { readers, stages, .. } = self.graph.nodes[id].clone();
        let (values, own) = (&stages[0].values, &stages[0].bodies[0]);
        let limit = match own.work.is_empty() {
            _ if self.must_inline(id) => MAX_FORCED_SIZE,
            true => MAX_SIZE_FOR_COPIES,
            false => MAX_SIZE,
        };
        let mut trials = Vec::new();
        for of_host in readers.chunk_by(|a, b| a.0 == b.0) {
            let count = self
                .graph
                .asked_by(id, of_host.iter().copied())
                .map_or(0.0, |asked| points(&asked));
            let private = self.stored_cost(id, count, true);
            let mut trial = Trial { host: of_host[0].0, stages: Vec::new(), inlined: 0.0, private };
            for &reader in of_host {
                let before = self.graph.stage(reader);
                let calls: f64 = before.reads(id).map(|load| load.count).sum();
                let (size, cycles) =
                    (before.bodies[0].size, self.graph.point_cycles(reader, before));
                (calls * own.size as f64 <= 4.0 * limit as f64).then_some(())?;
                let after = self.graph.with_calls_replaced(reader, id, |ir, call, element| {
                    let args = ir.args(call).to_vec();
                    at(ir, values[element as usize], &args)
                });
                (after.bodies[0].size <= limit.max(size)).then_some(())?;
                trial.inlined += (self.graph.point_cycles(reader, &after) - cycles)
                    * points(&self.graph.whole_stage(reader));
                trial.stages.push((reader.1, after));
            }
            trials.push(trial);
        }
        Some(trials)
    }

    fn inline(&mut self, id: NodeId, trials: Vec<Trial>) {
        for trial in trials {
            for (index, stage) in trial.stages {
                self.graph.nodes[trial.host].stages[index] = stage;
                self.hosts[id].push((trial.host, index));
            }
        }
        self.graph.nodes[id].role = Role::Inlined;
    }

    fn store(&mut self, id: NodeId) {
        let node = &self.graph.nodes[id];
        let centre = |span: &Span| Span::point(((span.lo + span.hi) / 2.0).floor());
        let own = || Group { head: id, reach: node.whole.iter().map(centre).collect() };
        self.groups[id] = Some(self.group(id).unwrap_or_else(own));
        self.graph.order.push(id);
    }

    /// The group that all its readers are in, if a point of that needs little of it.
    fn group(&self, id: NodeId) -> Option<Group> {
        let (node, mut head, mut reach) = (&self.graph.nodes[id], None, None);
        for &reader in &node.readers {
            let group = self.groups[reader.0].as_ref()?;
            (*head.get_or_insert(group.head) == group.head && !self.graph.nodes[reader.0].is_kept)
                .then_some(())?;
            let stage = self.graph.stage(reader);
            stage.needs(id, &stage.over(&group.reach), &mut reach);
        }
        let reach = node.covering(reach?);
        (node.role == Role::Stored && points(&reach) <= MAX_REACH)
            .then_some(Group { head: head?, reach })
    }

    /// Gives one host a stored function of its own in place of this one.
    fn clone_for(&mut self, id: NodeId, host: NodeId) {
        let (new, mut clone) = (self.graph.nodes.len(), self.graph.nodes[id].clone());
        let is_in_host =
            |caller: &StageId| self.hosts_of(*caller).iter().any(|stage| stage.0 == host);
        let (callers, others) = clone.callers.iter().partition(|caller| is_in_host(caller));
        (clone.callers, self.graph.nodes[id].callers) = (callers, others);
        clone.readers.retain(|reader| reader.0 == host);
        self.graph.nodes[id].readers.retain(|reader| reader.0 != host);
        (clone.stand_in, clone.has_stand_ins) = (Some(StandIn::Clone(id)), true);
        self.graph.nodes[id].has_stand_ins = true;
        for producer in &mut self.graph.nodes[..id] {
            let is_read = producer.callers.contains(&(id, 0));
            producer.callers.extend(is_read.then_some((new, 0)));
        }
        self.graph.values.resize(new, Vec::new());
        self.graph.values.push(self.graph.values[id].clone());
        self.graph.nodes.push(clone);
        self.hosts.push(Vec::new());
        self.groups.push(None);
        for reader in self.graph.nodes[new].readers.clone() {
            self.graph.nodes[host].stages[reader.1] =
                self.graph.with_calls_replaced(reader, id, |ir, call, element| {
                    let (ty, args) = (ir.ty(call), ir.args(call).to_vec());
                    ir.intern(call_of(new, element), ty, &args)
                });
        }
        self.graph.find_region(new);
        self.store(new);
    }
}
