//! Bounds inference: the required and the touched region of a function, seen from any level.

use super::{InstanceId, LevelId, NestId, ROOT, Tree};
use crate::algorithm::Loc;
use crate::limits::MAX_FACTOR;
use crate::region::{self, Footprint, Ranging, Region};
use crate::{Check, LowerError};
use oxyhalide_ir::interval::{Interval, Intervals};
use oxyhalide_ir::{ExprId, FuncId, InputId, Source};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub(super) type Stages = Rc<Vec<(Region, Footprint)>>;

impl Tree<'_, '_> {
    /// Fixes what an instance computes each time that it is reached.
    pub(super) fn settle_region(&mut self, id: InstanceId) -> Result<(), LowerError> {
        let (func, level) = (self[id].func, self[id].level);
        let asked = self.asked_of(id, level)?;
        for (dim, schedule) in self.cx.schedule.func(func).dims.iter().enumerate() {
            let (None, Some(extent), ir) = (schedule.min, schedule.extent, &mut self.cx.ir) else {
                continue;
            };
            let Interval { lo, hi } = asked[dim];
            let bound = Interval::from_extent(ir, lo, self.plan.scheduled[&extent]);
            let (fits, check) = (ir.le(hi, bound.hi), Check::BoundTooSmall { func, dim });
            let check = self.cx.assert(fits, check, &[lo, hi, lo, bound.hi]);
            self[id].checks.push(check);
        }
        let whole = self.with_directives(func, asked, true);
        let fresh = self.slide(id, whole)?;
        let stages = region::stage_regions(self.cx, self.plan, func, fresh)?;
        self.required.insert((id, level), Rc::new(stages));
        Ok(())
    }

    /// For each stage, what it must cover in one iteration of `level`, and what that reads.
    pub(super) fn required(
        &mut self,
        id: InstanceId,
        level: LevelId,
    ) -> Result<Stages, LowerError> {
        if let Some(known) = self.required.get(&(id, level)) {
            return Ok(known.clone());
        }
        let asked = self.asked_of(id, level)?;
        let region = self.with_directives(self[id].func, asked, false);
        let stages = Rc::new(region::stage_regions(self.cx, self.plan, self[id].func, region)?);
        self.required.insert((id, level), stages.clone());
        Ok(stages)
    }

    /// What the readers of an instance require in one iteration of `level`.
    pub(super) fn asked_of(
        &mut self,
        id: InstanceId,
        level: LevelId,
    ) -> Result<Region, LowerError> {
        let source = Source::Func(self[id].func);
        let mut all =
            self.plan.func(self[id].func).output.map(|image| self.plan.given[image].clone());
        for reader in self[id].readers.clone() {
            let region = match self[reader].levels.contains(&level) {
                true => self.touched_reads(reader, level)?[&source].clone(),
                false => {
                    let stages = self.required(self[reader].instance, level)?;
                    stages[self[reader].stage.index].1[&source].clone()
                }
            };
            region::include(&mut self.cx.ir, &mut all, &region);
        }
        Ok(all.expect("an instance is an output or has a reader"))
    }

    /// Applies `bound` and `align_bounds`. A fixed extent is for one computation (`own_level`),
    /// and several of them together may span more.
    fn with_directives(&mut self, func: FuncId, mut region: Region, own_level: bool) -> Region {
        for (dim, schedule) in region.iter_mut().zip(&self.cx.schedule.func(func).dims) {
            let converted = |e: Option<ExprId>| e.map(|e| self.plan.scheduled[&e]);
            let (min, remainder) = (converted(schedule.min), converted(schedule.remainder));
            if let Some(extent) = converted(schedule.extent) {
                let ir = &mut self.cx.ir;
                let bound = Interval::from_extent(ir, min.unwrap_or(dim.lo), extent);
                *dim = if own_level || min.is_some() { bound } else { bound.union(ir, *dim) };
            }
            let Some(modulus) = schedule.modulus else { continue };
            let modulus = self.factor(func, modulus, schedule.at);
            let ir = &mut self.cx.ir;
            let origin = remainder.unwrap_or(dim.lo);
            let [start, last] = [dim.lo, dim.hi].map(|end| {
                let offset = ir.sub(end, origin);
                let blocks = ir.div(offset, modulus);
                let rounded = ir.mul(blocks, modulus);
                ir.add(origin, rounded)
            });
            *dim = Interval { lo: start, hi: Interval::from_extent(ir, last, modulus).hi };
        }
        region
    }

    /// A split factor, fold or alignment, which entry checks unless it is a good constant.
    pub(super) fn factor(&mut self, func: FuncId, written: ExprId, at: Loc) -> ExprId {
        let (value, ir) = (self.plan.scheduled[&written], &mut self.cx.ir);
        let (largest, positive) = (ir.index(MAX_FACTOR), ir.is_positive(value));
        let (moderate, capped) = (ir.le(value, largest), ir.min(value, largest));
        let (fine, clamped) = (ir.and(positive, moderate), ir.at_least(capped, 1));
        let check = self.cx.assert(fine, Check::BadFactor { func, at }, &[value]);
        self.entry_checks.push(check);
        clamped
    }

    /// An interval around all that `of` covers as the loop at `level` runs.
    pub(super) fn across(&mut self, level: LevelId, of: Interval) -> Option<Interval> {
        let Some(counter) = self[level].counter else { return Some(of) };
        let ir = &mut self.cx.ir;
        let eliminator = self.eliminators.entry(level).or_insert_with(|| {
            let zero = ir.index(0);
            let all = Interval::from_extent(ir, zero, counter.extent);
            Intervals::eliminating(
                ir,
                counter.first.into_iter().chain([counter.var]).map(|var| (var, all)),
            )
        });
        eliminator.hull(ir, of)
    }

    /// The same over every loop from `inner` out to, but without, `outer`.
    pub(super) fn lifted(
        &mut self,
        of: Interval,
        inner: LevelId,
        outer: LevelId,
    ) -> Option<Interval> {
        let between: Vec<LevelId> =
            self.outwards(inner).take_while(|&level| level != outer).collect();
        between.into_iter().try_fold(of, |interval, level| self.across(level, interval))
    }

    /// The values that a nest's variables take in one iteration of `level`.
    pub(super) fn ranging(&mut self, nest: NestId, level: LevelId) -> Result<Ranging, LowerError> {
        if let Some(known) = self.rangings.get(&(nest, level)) {
            return Ok(known.clone());
        }
        let inner = self.outwards(self.innermost(nest)).take_while(|&l| l != level).last();
        let ranging: Ranging = match inner {
            None => self[nest].coordinates.iter().map(|c| (c.var, c.bounds)).collect(),
            Some(inner) => {
                let stage = self[nest].stage;
                let wider =
                    self.ranging(nest, inner)?.into_iter().enumerate().map(|(d, (var, over))| {
                        let over = self.across(inner, over);
                        Ok((
                            var,
                            over.ok_or_else(|| {
                                stage.unbounded(self.cx, Source::Func(stage.func), d)
                            })?,
                        ))
                    });
                wider.collect::<Result<_, _>>()?
            }
        };
        self.rangings.insert((nest, level), ranging.clone());
        Ok(ranging)
    }

    pub(super) fn touched_reads(
        &mut self,
        nest: NestId,
        level: LevelId,
    ) -> Result<Rc<Footprint>, LowerError> {
        if let Some(known) = self.touched_reads.get(&(nest, level)) {
            return Ok(known.clone());
        }
        let stage = self[nest].stage;
        // What the host reads need not grow with what it is asked for, so that is lifted instead.
        let from =
            if stage.get(self.plan).0.external.is_some() { self.innermost(nest) } else { level };
        let ranging = self.ranging(nest, from)?;
        let mut reads = stage.reads(self.cx, self.plan, &ranging)?;
        for (&source, region) in &mut reads {
            for (d, dim) in region.iter_mut().enumerate() {
                *dim = self
                    .lifted(*dim, from, level)
                    .ok_or_else(|| stage.unbounded(self.cx, source, d))?;
            }
        }
        Ok(self.touched_reads.entry((nest, level)).or_insert(Rc::new(reads)).clone())
    }

    /// All that is read or written of an instance in one iteration of `level`.
    pub(super) fn touched(&mut self, id: InstanceId, level: LevelId) -> Result<Region, LowerError> {
        let (source, mut all) = (Source::Func(self[id].func), None);
        for nest in self[id].nests.clone() {
            let ranging = self.ranging(nest, level)?;
            let written = self[nest].stage.writes(self.cx, self.plan, &ranging)?;
            region::include(&mut self.cx.ir, &mut all, &written);
        }
        let readers = [&self[id].nests[..], &self[id].readers].concat();
        self.include_reads(&mut all, source, &readers, level)?;
        // Only a stage that fails under every specialisation has no nest.
        all.map_or_else(|| self.asked_of(id, level), Ok)
    }

    pub(super) fn include_reads(
        &mut self,
        all: &mut Option<Region>,
        source: Source,
        readers: &[NestId],
        level: LevelId,
    ) -> Result<(), LowerError> {
        for &reader in readers {
            if let Some(region) = self.touched_reads(reader, level)?.get(&source) {
                region::include(&mut self.cx.ir, all, region);
            }
        }
        Ok(())
    }

    pub(super) fn touched_images(&mut self) -> Result<FxHashMap<Source, Region>, LowerError> {
        let mut touched = FxHashMap::default();
        for source in (0..self.cx.program.inputs.len() as u32).map(|i| Source::Input(InputId(i))) {
            let (mut all, readers) = (None, self.readers.get(&source).cloned().unwrap_or_default());
            self.include_reads(&mut all, source, &readers, ROOT)?;
            touched.extend(all.map(|region| (source, region)));
        }
        for id in (0..self.instances.len()).map(InstanceId) {
            if self.plan.func(self[id].func).output.is_some() {
                touched.insert(Source::Func(self[id].func), self.touched(id, ROOT)?);
            }
        }
        Ok(touched)
    }

    pub(super) fn bounded_funcs(&mut self) -> Result<Vec<(FuncId, Region)>, LowerError> {
        let mut bounded = Vec::new();
        for id in (0..self.instances.len()).map(InstanceId) {
            let func = self[id].func;
            if self.cx.schedule.func(func).dims.iter().any(|dim| dim.min.is_some()) {
                bounded.push((func, self.asked_of(id, ROOT)?));
            }
        }
        Ok(bounded)
    }
}
