//! Makes the loops of a production: its stages in order, their specialisations, and the loops
//! that `compute_with` shares between them.

use super::axes::Axes;
use super::{Child, Counter, InstanceId, Level, LevelId, Nest, NestId, Step, Tree};
use crate::limits::{MAX_LANES, MAX_UNROLLED_OPERATIONS};
use crate::region::StageId;
use crate::schedule::{ComputeWith, Loop, LoopKind, StageSchedule};
use crate::{LowerError, LowerErrorKind};
use oxyhalide_ir::{ExprId, Source};

/// A stage whose loops are about to be made.
#[derive(Clone, Copy)]
struct Member<'a> {
    instance: InstanceId,
    index: usize,
    schedule: &'a StageSchedule,
    /// An earlier member, and how many of its levels this one shares.
    parent: Option<(usize, usize)>,
}

impl<'a> Tree<'a, '_> {
    pub(super) fn build_steps(
        &mut self,
        level: LevelId,
        instances: &[InstanceId],
    ) -> Result<Vec<Step>, LowerError> {
        let mut pending = self.families(instances)?;
        let mut next: Vec<(InstanceId, usize)> = instances.iter().map(|&id| (id, 0)).collect();
        let mut steps = Vec::new();
        while !pending.is_empty() {
            // Stages of one function may be in one family only if each follows the last.
            let ready = pending
                .iter()
                .position(|f| f.iter().all(|m| next.contains(&(m.instance, m.index))));
            let Some(family) = ready.map(|i| pending.remove(i)) else {
                return Err(self.crossed(&pending));
            };
            next.extend(family.iter().map(|member| (member.instance, member.index + 1)));
            steps.push(self.build_step(level, &family, 0)?);
        }
        Ok(steps)
    }

    /// The stages, in sets that share loops, each with its parents first.
    fn families(&self, instances: &[InstanceId]) -> Result<Vec<Vec<Member<'a>>>, LowerError> {
        let mut waiting: Vec<(Member, Option<ComputeWith>)> = Vec::new();
        for &instance in instances {
            let func = self[instance].func;
            for (index, schedule) in self.cx.schedule.func(func).stages.iter().enumerate() {
                // Sharing loops is only ever faster, so it is dropped where it could change a result.
                let with = schedule
                    .compute_with
                    .filter(|with| with.func != func && schedule.specializations.is_empty());
                let with = with.filter(|with| {
                    self.cx.schedule.func(with.func).stages[with.stage].specializations.is_empty()
                });
                if let Some(with) =
                    with.filter(|with| instances.iter().all(|&i| self[i].func != with.func))
                {
                    self.refuse_apart(instance, with)?;
                }
                let with = with.filter(|with| instances.iter().any(|&i| self[i].func == with.func));
                waiting.push((Member { instance, index, schedule, parent: None }, with));
            }
        }
        let mut families: Vec<Vec<Member>> =
            waiting.extract_if(.., |w| w.1.is_none()).map(|w| vec![w.0]).collect();
        while let Some((w, f, parent)) = waiting.iter().enumerate().find_map(|(w, (_, with))| {
            let is_parent = |m: &Member| {
                with.is_some_and(|with| (with.func, with.stage) == (self[m.instance].func, m.index))
            };
            families
                .iter()
                .enumerate()
                .find_map(|(f, family)| Some((w, f, family.iter().position(is_parent)?)))
        }) {
            let (member, with) = waiting.remove(w);
            let mut loops = member.schedule.loops.iter().rev();
            let named = loops.position(|l| {
                with.is_some_and(|with| member.schedule.axes[l.axis.index()].name == with.name)
            });
            let shared = named.map_or(0, |i| i + 1).min(families[f][parent].schedule.loops.len());
            families[f].push(Member { parent: Some((parent, shared + 1)), ..member });
        }
        match waiting.is_empty() {
            true => Ok(families),
            false => Err(self.crossed(&[waiting.into_iter().map(|w| w.0).collect()])),
        }
    }

    fn refuse_apart(&self, id: InstanceId, with: ComputeWith) -> Result<(), LowerError> {
        let site = |func| self.cx.schedule.func(func).compute.and_then(|site| site.within);
        let func = self[id].func;
        if site(func) == site(with.func) && !self.plan.func(with.func).inlined {
            return Ok(());
        }
        let (name, other) = (self.cx.name(func), self.cx.name(with.func));
        Err(LowerError::schedule(
            with.at,
            format!(
                "cannot compute `{name}` with `{other}`: they are computed at different places"
            ),
            "give both the same `compute_at` or `compute_root`",
        ))
    }

    fn crossed(&self, families: &[Vec<Member>]) -> LowerError {
        let mut members =
            families.iter().flatten().filter_map(|m| Some((m, m.schedule.compute_with?)));
        let (member, with) = members.next().expect("stages on their own are always in order");
        let stage = StageId { func: self[member.instance].func, index: member.index }.name(self.cx);
        LowerError::schedule(
            with.at,
            format!(
                "cannot compute `{stage}` with `{}`: the stages would have no order",
                self.cx.name(with.func)
            ),
            "pair the stages of two functions in the order in which they are defined",
        )
    }

    /// The family's loops under its specialisations from `first` on.
    fn build_step(
        &mut self,
        level: LevelId,
        family: &[Member<'a>],
        first: usize,
    ) -> Result<Step, LowerError> {
        let Some(special) = family[0].schedule.specializations.get(first) else {
            return Ok(Step::Loops(self.build_loops(level, family)?));
        };
        let then = match &special.then {
            Ok(schedule) => self.build_step(level, &[Member { schedule, ..family[0] }], 0)?,
            Err(host) => Step::Fail(*host),
        };
        if self.cx.ir.as_bool(self.plan.scheduled[&special.condition]) == Some(true) {
            return Ok(then);
        }
        let otherwise = Box::new(self.build_step(level, family, first + 1)?);
        Ok(Step::Branch {
            condition: self.plan.scheduled[&special.condition],
            then: Box::new(then),
            otherwise,
        })
    }

    fn build_loops(
        &mut self,
        level: LevelId,
        family: &[Member<'a>],
    ) -> Result<LevelId, LowerError> {
        let mut nests: Vec<(NestId, Axes)> = Vec::new();
        // For each member and depth, the member that makes that level.
        let mut makers: Vec<Vec<usize>> = Vec::new();
        for (m, member) in family.iter().enumerate() {
            let nest = self.new_nest(member);
            let stages = self.required(member.instance, level)?;
            nests.push((nest, self.axes(nest, &stages[member.index].0)));
            let mut own = member
                .parent
                .map_or(Vec::new(), |(parent, shared)| makers[parent][..shared].to_vec());
            own.resize(member.schedule.loops.len() + 1, m);
            makers.push(own);
        }
        let loop_at = |m: usize, depth: usize| {
            family[m].schedule.loops.iter().rev().nth(depth.checked_sub(1)?)
        };
        for (m, &(nest, _)) in nests.iter().enumerate() {
            for (depth, &maker) in makers[m].iter().enumerate() {
                let id = if maker == m {
                    let sharers =
                        (m..family.len()).filter(|&other| makers[other].get(depth) == Some(&m));
                    let extents = sharers
                        .filter_map(|s| Some(nests[s].1.extents[loop_at(s, depth)?.axis.index()]));
                    let extent = extents.reduce(|a, b| self.cx.ir.max(a, b));
                    let parent = self[nest].levels.last().copied().unwrap_or(level);
                    self.new_level(parent, nest, loop_at(m, depth).zip(extent))?
                } else {
                    self[nests[maker].0].levels[depth]
                };
                let name = loop_at(m, depth).map(|l| family[m].schedule.axes[l.axis.index()].name);
                self[id].owners.push((nest, name));
                self[nest].levels.push(id);
            }
            let innermost = self.innermost(nest);
            self[innermost].children.push(Child::Leaf(nest));
        }
        nests.iter().for_each(|(nest, axes)| self.bind(*nest, axes));
        Ok(self[nests[0].0].levels[0])
    }

    fn new_nest(&mut self, member: &Member<'a>) -> NestId {
        let (id, func) = (NestId(self.nests.len()), self[member.instance].func);
        let (instance, schedule, stage) =
            (member.instance, member.schedule, StageId { func, index: member.index });
        for source in self.plan.func(func).sources(&self.cx.ir, stage.index) {
            if source != Source::Func(func) {
                self.readers.entry(source).or_default().push(id);
            }
        }
        let (levels, coordinates, reduces, leaf_guards, stop_flags) = Default::default();
        let callees = [(func, instance)].into_iter().collect();
        self.nests.push(Nest {
            instance,
            stage,
            schedule,
            levels,
            coordinates,
            reduces,
            leaf_guards,
            callees,
            stop_flags,
        });
        self[instance].nests.push(id);
        id
    }

    fn new_level(
        &mut self,
        parent: LevelId,
        nest: NestId,
        of: Option<(&Loop, ExprId)>,
    ) -> Result<LevelId, LowerError> {
        let id = LevelId(self.levels.len());
        let counter =
            of.map(|(l, extent)| self.new_counter(parent, nest, l, extent)).transpose()?;
        if counter.is_some() {
            self[parent].children.push(Child::Loop(id));
        }
        self.levels.push(Level {
            parent: Some(parent),
            depth: self[parent].depth + 1,
            counter,
            ..Level::default()
        });
        Ok(id)
    }

    fn new_counter(
        &mut self,
        parent: LevelId,
        nest: NestId,
        l: &Loop,
        mut extent: ExprId,
    ) -> Result<Counter, LowerError> {
        let axis = self.cx.schedule.loop_name(self[nest].schedule.axes[l.axis.index()].name);
        let name = format!("{}.{axis}", self[nest].stage.name(self.cx));
        if let LoopKind::Vectorized | LoopKind::Unrolled = l.kind {
            let most = self.cx.ir.greatest(extent).max(0);
            self.refuse_extent(parent, l, &name, extent, most)?;
            extent = self.cx.ir.index(most as i64);
        }
        let ir = &mut self.cx.ir;
        let (zero, last) = (ir.index(0), ir.offset(extent, -1));
        let var = ir.new_bounded_var(&name, zero, last);
        self.cx.loop_locs.insert(var, l.at);
        // An atomic update that is more than one compare-and-swap takes its turns in order.
        let contended = self[nest].schedule.atomic && self[nest].reduces[l.axis.index()];
        let is_concurrent = l.kind == LoopKind::Parallel || l.kind.is_gpu();
        let in_turn = is_concurrent && contended && !self.updates_one_element(nest);
        if in_turn && l.kind.is_gpu() {
            return Err(LowerError::schedule(
                l.at,
                format!(
                    "cannot share `{name}` among GPU threads: one atomic operation cannot do its update"
                ),
                "use `rfactor`; a GPU's atomic update changes one value, and reads no other of its function",
            ));
        }
        let kind = if in_turn { LoopKind::Serial } else { l.kind };
        Ok(Counter { var, extent, kind, partition: l.partition, first: None })
    }

    /// A vector or unrolled loop runs to the `most` that its extent can be, which must be small.
    fn refuse_extent(
        &self,
        parent: LevelId,
        l: &Loop,
        name: &str,
        extent: ExprId,
        most: i128,
    ) -> Result<(), LowerError> {
        let around = self.outwards(parent).filter_map(|level| self[level].counter);
        let lanes = around
            .filter(|c| c.kind == LoopKind::Vectorized)
            .filter_map(|c| self.cx.ir.as_int(c.extent));
        let (verb, total, limit) = match l.kind {
            LoopKind::Vectorized => {
                ("vectorize", lanes.fold(most, i128::saturating_mul), MAX_LANES.into())
            }
            _ => ("unroll", most, MAX_UNROLLED_OPERATIONS as i128),
        };
        if total <= limit {
            return Ok(());
        }
        let (kind, cause) = match self.cx.ir.as_int(extent) {
            Some(_) => (
                LowerErrorKind::Limit,
                format!("that makes {total} iterations, and the limit is {limit}"),
            ),
            None => (LowerErrorKind::Schedule, "its extent is not a constant".to_owned()),
        };
        let help = format!(
            "split it by a small constant and {verb} the inner loop, or `bound` the dimension"
        );
        Err(LowerError::new(kind, l.at, format!("cannot {verb} `{name}`: {cause}"), help))
    }
}
