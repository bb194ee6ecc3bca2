//! Exports schedules.

use super::Exporter;
use super::gather::Found;
use crate::error::refuse;
use crate::host::Host;
use crate::schedule::{DimPlan, Place, StagePlan, Transform};
use crate::{Location, LoopLevel, LoopVar, MemoryType, Partition, Result, TailStrategy};
use oxyhalide_ir::{FuncId, Scalar, Source};
use oxyhalide_lower::schedule::{self as plain, AxisId, LoopName, LoopRef, Site, Tail};

fn axis(index: usize) -> AxisId {
    AxisId(index as u32)
}

impl Exporter {
    pub(super) fn func_schedule(&mut self, found: &Found, all: &[Found]) -> Result<()> {
        let plan = &found.plan;
        let memoize = plan.memoize.as_ref().map(|at| at.scope(|| self.memoize(found, all)));
        // An inlined function has no values to keep.
        let has_site =
            [&plan.compute, &plan.store, &plan.hoist_storage].iter().any(|s| s.is_some());
        let root = plan.memoize.clone().filter(|_| !has_site).map(|at| (LoopLevel::root(), at));
        let schedule = plain::FuncSchedule {
            compute: self.site(found, &plan.compute.clone().or(root))?,
            store: self.site(found, &plan.store)?,
            hoist_storage: self.site(found, &plan.hoist_storage)?,
            dims: plan.dims.iter().map(|dim| self.dim(dim)).collect::<Result<_>>()?,
            storage_order: plan.storage_order.clone(),
            memory: match plan.memory {
                MemoryType::Auto => plain::Memory::Auto,
                MemoryType::Heap => plain::Memory::Heap,
                MemoryType::Stack => plain::Memory::Stack,
                MemoryType::Register => plain::Memory::Register,
                MemoryType::GpuShared => plain::Memory::GpuShared,
            },
            memoize: memoize.transpose()?,
            dump: plan.watch.dump.as_ref().map(|dump| self.dump(found, dump)).transpose()?,
            asynchronous: plan.asynchronous,
            stages: plan
                .stages
                .iter()
                .map(|stage| self.stage(found, stage))
                .collect::<Result<_>>()?,
        };
        self.out.schedule.funcs.push(schedule);
        Ok(())
    }

    fn loop_name(&mut self, var: LoopVar) -> LoopName {
        let names = &mut self.out.schedule.loop_names;
        *self.loop_names.entry(var).or_insert_with(|| {
            names.push(var.stable_name());
            LoopName(names.len() as u32 - 1)
        })
    }

    fn owner_of_loop(&self, found: &Found, id: u64, name: &str) -> Result<FuncId> {
        let Some(&func) = self.funcs.get(&id) else {
            refuse!(Schedule, "`{}` is scheduled in a loop of `{name}`, which is not part of this \
                pipeline", found.func.name(); "choose a loop of a function that reads it");
        };
        Ok(func)
    }

    fn site(
        &mut self,
        found: &Found,
        level: &Option<(LoopLevel, Location)>,
    ) -> Result<Option<Site>> {
        let Some((level, at)) = level else { return Ok(None) };
        let within = match level.place() {
            Place::Inlined => return Ok(None),
            Place::Root => None,
            Place::Loop { func, name, stage, var } => Some(LoopRef {
                func: at.scope(|| self.owner_of_loop(found, func, &name))?,
                stage,
                name: (!var.is_outermost()).then(|| self.loop_name(var)),
            }),
        };
        Ok(Some(Site { within, at: self.loc(at) }))
    }

    fn dim(&mut self, dim: &DimPlan) -> Result<plain::DimSchedule> {
        Ok(plain::DimSchedule {
            min: self.optional(dim.min.as_ref())?,
            extent: self.optional(dim.extent.as_ref())?,
            modulus: self.optional(dim.modulus.as_ref())?,
            remainder: self.optional(dim.remainder.as_ref())?,
            storage_alignment: self.optional(dim.storage_alignment.as_ref())?,
            storage_extent: self.optional(dim.storage_extent.as_ref())?,
            fold: self.optional(dim.fold.as_ref())?,
            at: dim.at.as_ref().map(|at| self.loc(at)).unwrap_or_default(),
        })
    }

    fn stage(&mut self, found: &Found, plan: &StagePlan) -> Result<plain::StageSchedule> {
        let single_thread = plan.single_thread.as_ref().map(|at| self.loc(at));
        let mut stage =
            plain::StageSchedule { atomic: plan.atomic, single_thread, ..Default::default() };
        for each in &plan.axes {
            stage.axes.push(plain::Axis { name: self.loop_name(each.var), origin: each.origin });
        }
        for transform in &plan.transforms {
            stage.transforms.push(self.transform(transform)?);
        }
        for each in &plan.loops {
            let partition = match each.partition {
                Partition::Auto => plain::Partition::Auto,
                Partition::Never => plain::Partition::Never,
                Partition::Always => plain::Partition::Always,
            };
            let (axis, kind, at) = (axis(each.axis), each.kind, self.loc(&each.at));
            stage.loops.push(plain::Loop { axis, kind, partition, at });
        }
        if let Some((level, at)) = &plan.compute_with {
            stage.compute_with = at.scope(|| self.compute_with(found, level))?;
        }
        for prefetch in &plan.prefetches {
            let loop_over = |var| match plan.position(var) {
                Some(position) => Ok(axis(plan.loops[position].axis)),
                None => refuse!(Schedule, "`{}` no longer has the loop over `{var}` that this \
                    `prefetch` names", found.func.name(); "call `prefetch` after splitting"),
            };
            let (source, within, from) = prefetch.at.scope(|| -> Result<_> {
                let source = self.prefetched(&prefetch.source)?;
                Ok((source, loop_over(prefetch.within)?, loop_over(prefetch.from)?))
            })?;
            let offset = self.uniform(&prefetch.offset)?;
            stage.prefetches.push(plain::Prefetch { source, within, from, offset });
        }
        for (condition, special) in &plan.specializations {
            let (condition, then) = (self.uniform(condition)?, Ok(self.stage(found, special)?));
            stage.specializations.push(plain::Specialization { condition, then });
        }
        if let Some(message) = &plan.otherwise {
            let condition = self.out.program.ir.constant(Scalar::Bool, 1);
            let then = Err(self.host(&Host::Require(message.clone())));
            stage.specializations.push(plain::Specialization { condition, then });
        }
        Ok(stage)
    }

    fn transform(&mut self, transform: &Transform) -> Result<plain::Transform> {
        Ok(match *transform {
            Transform::Split { old, outer, inner, ref factor, tail, ref at } => {
                let tail = match tail {
                    TailStrategy::Auto => Tail::Auto,
                    TailStrategy::RoundUp => Tail::RoundUp,
                    TailStrategy::ShiftInwards => Tail::ShiftInwards,
                    _ => Tail::Guard,
                };
                let [old, outer, inner] = [old, outer, inner].map(axis);
                let (factor, at) = (self.uniform(factor)?, self.loc(at));
                plain::Transform::Split { old, outer, inner, factor, tail, at }
            }
            Transform::Fuse { inner, outer, fused } => {
                let [inner, outer, fused] = [inner, outer, fused].map(axis);
                plain::Transform::Fuse { inner, outer, fused }
            }
        })
    }

    fn compute_with(
        &mut self,
        found: &Found,
        level: &LoopLevel,
    ) -> Result<Option<plain::ComputeWith>> {
        Ok(match level.place() {
            Place::Inlined => None,
            Place::Loop { func, name, stage, var } if !var.is_outermost() => {
                Some(plain::ComputeWith {
                    func: self.owner_of_loop(found, func, &name)?,
                    stage: stage.unwrap_or(0),
                    name: self.loop_name(var),
                    at: self.loc(&Location::caller()),
                })
            }
            _ => refuse!(Schedule, "`{}` cannot be computed with `{level}`", found.func.name();
                "name a loop of another stage"),
        })
    }

    fn prefetched(&self, (id, name): &(u64, String)) -> Result<Source> {
        let func = self.funcs.get(id).map(|&func| Source::Func(func));
        let Some(source) = func.or(self.inputs.get(id).map(|&input| Source::Input(input))) else {
            refuse!(Schedule, "`{name}` cannot be prefetched, because this pipeline does not read \
                it"; "name a function or an image that is read within the loop");
        };
        Ok(source)
    }
}
