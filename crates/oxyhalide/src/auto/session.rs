//! Applies the scheduler's steps to a pipeline, and takes them back unless they are committed.

use super::facts::{self, Sizes};
use super::{Schedule, processor};
use crate::compile::{export_for, on_deep_stack};
use crate::error::{count, refuse};
use crate::export::gather;
use crate::func::State;
use crate::{
    Func, ImageParam, LoopVar, Pipeline, Result, Source, Stage, TailStrategy, Target, Var, attempt,
};
use oxyhalide_autosched::script::{Action, Directive, Name, Script, Step, Subject, Tail};
use oxyhalide_autosched::{Advice, FuncFacts, ImageFacts, Problem, Variation, advise};
use rustc_hash::FxHashMap;

pub(super) struct Session<'a> {
    pipeline: &'a Pipeline,
    /// By label. Those that steps have made follow the pipeline's own.
    funcs: Vec<Func>,
    images: Vec<ImageParam>,
    /// What each of the pipeline's own functions was, and whether the user had scheduled it.
    before: Vec<(State, bool)>,
    /// How many stand-ins each function and image had.
    stand_ins: Vec<(Source, usize)>,
    /// The loops that `Var::new` cannot name.
    unnamed: FxHashMap<Name, LoopVar>,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.undo();
    }
}

impl<'a> Session<'a> {
    pub fn new(pipeline: &'a Pipeline) -> Result<Session<'a>> {
        // A second schedule would hold only what the first left to do.
        if let Some(output) = pipeline.outputs().iter().find(|f| f.state().is_autoscheduled) {
            refuse!(Schedule, "`{}` already has an automatic or saved schedule", output.name();
                "build the pipeline again, and schedule that");
        }
        let (funcs, images) =
            (pipeline.funcs()?, crate::export::export(pipeline, Default::default())?.inputs);
        let mut unnamed = FxHashMap::default();
        for (func, own) in funcs.iter().enumerate() {
            for (dim, &var) in own.vars().iter().enumerate().filter(|(_, var)| var.is_fresh()) {
                unnamed.insert(Name::Pure { func, dim }, var.into());
            }
            for stage in 1..=own.update_count() {
                let domain =
                    own.update_rvars(stage - 1).unwrap_or_default().into_iter().enumerate();
                unnamed.extend(
                    domain.map(|(index, var)| (Name::Reduction { func, stage, index }, var.into())),
                );
            }
        }
        let remembered = |func: &Func| {
            let is_scheduled = facts::is_scheduled(func);
            (func.state().clone(), is_scheduled)
        };
        let before = funcs.iter().map(remembered).collect();
        let sources = funcs.iter().map(Source::from).chain(images.iter().map(Source::from));
        let stand_ins = sources.map(|source| (source.clone(), source.wrappers().count())).collect();
        Ok(Session { pipeline, funcs, images, before, stand_ins, unnamed })
    }

    pub fn commit(mut self, applied: &Schedule) {
        for output in self.pipeline.outputs() {
            output.state().is_autoscheduled = !applied.is_empty();
        }
        (self.before, self.stand_ins) = Default::default();
    }

    pub fn undo(&mut self) {
        for (func, (state, _)) in self.funcs.iter().zip(&self.before) {
            *func.state() = state.clone();
        }
        self.stand_ins.iter().for_each(|(source, count)| source.wrappers().truncate(*count));
        self.funcs.truncate(self.before.len());
    }

    /// A script for this pipeline, with no steps.
    pub fn blank(&self) -> Script {
        let subject = |func: &Func| Subject {
            name: func.name().into(),
            rank: func.rank(),
            updates: func.update_count(),
        };
        let funcs = self.funcs[..self.before.len()].iter().map(subject).collect();
        let images = self.images.iter().map(|image| image.name().to_owned()).collect();
        Script { funcs, images, steps: Vec::new() }
    }

    /// Chooses a schedule, and applies it.
    pub fn schedule(
        &mut self,
        target: &Target,
        threads: usize,
        sizes: &Sizes,
        variation: &Variation,
    ) -> Result<Schedule> {
        let mut script = self.blank();
        loop {
            let (steps, is_last) = match self.advice(target, threads, sizes, variation)? {
                Advice::Factor(steps) => (steps, false),
                Advice::Schedule(steps) => (steps, true),
            };
            steps.iter().try_for_each(|step| self.apply(step))?;
            script.steps.extend(steps);
            if is_last {
                return Ok(Schedule { script, processor: processor::kind(target) });
            }
        }
    }

    fn advice(
        &self,
        target: &Target,
        threads: usize,
        sizes: &Sizes,
        variation: &Variation,
    ) -> Result<Advice> {
        let (exported, found) = (export_for(self.pipeline, target)?, gather(self.pipeline, true)?);
        let ids = self
            .funcs
            .iter()
            .map(Func::id)
            .enumerate()
            .chain(self.images.iter().map(ImageParam::id).enumerate());
        let labels: FxHashMap<u64, usize> = ids.map(|(label, id)| (id, label)).collect();
        // A variable that several functions use goes by the first, whatever order the map has.
        let mut unnamed: Vec<(&Name, &LoopVar)> = self.unnamed.iter().collect();
        unnamed.sort_by(|a, b| b.0.cmp(a.0));
        let names: FxHashMap<LoopVar, &Name> =
            unnamed.into_iter().map(|(name, &var)| (var, name)).collect();
        let name = |var: LoopVar| {
            names.get(&var).map_or_else(|| Name::Given(var.to_string()), |&name| name.clone())
        };
        let with_stand_ins = facts::with_stand_ins(&found);
        let func = |found: &crate::export::Found| {
            let (func, label) = (&found.func, labels[&found.func.id()]);
            FuncFacts {
                label,
                is_scheduled: self.before.get(label).is_some_and(|before| before.1),
                has_stand_ins: with_stand_ins.contains(&func.id()),
                vars: func.vars().iter().map(|&var| name(var.into())).collect(),
                stages: facts::stages(found, name),
            }
        };
        let image = |image: &ImageParam| ImageFacts {
            label: labels[&image.id()],
            has_stand_ins: with_stand_ins.contains(&image.id()),
        };
        let problem = Problem {
            program: &exported.program,
            schedule: &exported.schedule,
            funcs: found.iter().map(func).collect(),
            inputs: exported.inputs.iter().map(image).collect(),
            next_label: self.funcs.len(),
            typical: sizes.typical(&exported),
            processor: processor::describe(target, threads)?,
            is_for_gpu: target.gpu().is_some(),
            may_factor: self.funcs.len() == self.before.len(),
        };
        on_deep_stack(|| advise(&problem, variation), || ())
    }

    /// Applies a script whose labels are in range, if it is for this pipeline.
    pub fn replay(&mut self, script: &Script) -> Result<()> {
        let (own, fix) =
            (self.blank().funcs, "make a schedule for this pipeline, with these settings");
        // Python numbers the functions and images that have no name, counting through the process.
        let key =
            |f: &Subject| (f.name.replace(|c: char| c.is_ascii_digit(), ""), f.rank, f.updates);
        if let Some((theirs, ours)) =
            script.funcs.iter().zip(&own).find(|(theirs, ours)| key(theirs) != key(ours))
        {
            let text = |func: &Subject| {
                format!(
                    "`{}` with {} and {}",
                    func.name.escape_debug(),
                    count(func.rank, "dimension"),
                    count(func.updates, "update")
                )
            };
            refuse!(Schedule, "the schedule is for another pipeline: it has {} where this has {}", text(theirs), text(ours); "{fix}");
        }
        if (script.funcs.len(), script.images.len()) != (own.len(), self.images.len()) {
            refuse!(Schedule, "the schedule is for a pipeline of {} and {}, but this has {} and {}",
                count(script.funcs.len(), "function"), count(script.images.len(), "input"), own.len(), self.images.len(); "{fix}");
        }
        script.steps.iter().try_for_each(|step| self.apply(step))
    }

    fn apply(&mut self, step: &Step) -> Result<()> {
        let readers = |labels: &[usize]| {
            labels.iter().map(|&label| self.funcs[label].clone()).collect::<Vec<_>>()
        };
        let made = attempt(|| {
            Ok(Some(match &step.action {
                Action::Direct { func, stage, directives } => {
                    let stage = Stage::new(&self.funcs[*func], *stage);
                    return directives
                        .iter()
                        .try_for_each(|directive| self.direct(&stage, directive))
                        .map(|()| None);
                }
                Action::WrapFunc { func, readers: labels } => {
                    self.funcs[*func].in_(readers(labels))
                }
                Action::WrapImage { image, readers: labels } => {
                    self.images[*image].in_(readers(labels))
                }
                Action::Clone { func, readers: labels } => {
                    self.funcs[*func].clone_in(readers(labels))
                }
                Action::MoveDefinitions { func } => self.funcs[*func].move_definitions(),
                Action::Rfactor { func, stage, preserved, var } => {
                    Stage::new(&self.funcs[*func], *stage)
                        .rfactor(self.loop_var(preserved)?, self.var(var)?)
                }
            }))
        });
        self.funcs.extend(made??);
        Ok(())
    }

    fn loop_var(&self, name: &Name) -> Result<LoopVar> {
        match (name, self.unnamed.get(name)) {
            (Name::Given(text), _) => Ok(Var::new(text).into()),
            (_, Some(&var)) => Ok(var),
            _ => {
                refuse!(Schedule, "the schedule names a variable that this pipeline does not have";
                "make a schedule for this pipeline")
            }
        }
    }

    fn var(&self, name: &Name) -> Result<Var> {
        self.loop_var(name).map(LoopVar::label)
    }

    fn direct(&self, stage: &Stage, directive: &Directive) -> Result<()> {
        let (func, one) = (stage.func(), |name| self.loop_var(name));
        let all = |names: &[Name]| {
            names.iter().map(|name| self.loop_var(name)).collect::<Result<Vec<_>>>()
        };
        let number = |n: u32| i32::try_from(n).unwrap_or(i32::MAX);
        match directive {
            Directive::ComputeRoot => _ = func.compute_root(),
            Directive::ComputeAt(host, name) => _ = func.compute_at(&self.funcs[*host], one(name)?),
            Directive::StoreRoot => _ = func.store_root(),
            Directive::StoreAt(host, name) => _ = func.store_at(&self.funcs[*host], one(name)?),
            Directive::ReorderStorage(names) => {
                _ = func.reorder_storage(
                    all(names)?.into_iter().map(LoopVar::label).collect::<Vec<_>>(),
                )
            }
            Directive::AlignBounds(name, modulus) => {
                _ = func.align_bounds(self.var(name)?, number(*modulus), 0)
            }
            Directive::Split([old, outer, inner], factor, tail) => {
                let tail = if *tail == Tail::Shift {
                    TailStrategy::Auto
                } else {
                    TailStrategy::GuardWithIf
                };
                stage.split_with(one(old)?, one(outer)?, one(inner)?, number(*factor), tail);
            }
            Directive::Fuse([inner, outer, fused]) => {
                _ = stage.fuse(one(inner)?, one(outer)?, one(fused)?)
            }
            Directive::Reorder(names) => _ = stage.reorder(all(names)?),
            Directive::Parallel(name) => _ = stage.parallel(one(name)?),
            Directive::Vectorize(name) => _ = stage.vectorize(one(name)?),
            Directive::Unroll(name) => _ = stage.unroll(one(name)?),
            Directive::Atomic => _ = stage.atomic(),
            Directive::GpuBlocks(names) => _ = stage.gpu_blocks(all(names)?),
            Directive::GpuThreads(names) => _ = stage.gpu_threads(all(names)?),
            Directive::GpuSingleThread => _ = stage.gpu_single_thread(),
        }
        Ok(())
    }
}
