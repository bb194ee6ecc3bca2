//! The `prefetch` directive.

use super::leaf::for_each_point;
use super::{LevelId, NestId, Tree};
use crate::LowerError;
use crate::region::Region;
use crate::schedule::Prefetch;
use oxyhalide_ir::{Source, Stmt, Substitution};

impl Tree<'_, '_> {
    pub(super) fn prefetches(&mut self, level: LevelId) -> Result<Vec<Stmt>, LowerError> {
        let mut hints = Vec::new();
        for (nest, _) in self[level].owners.clone() {
            for prefetch in &self[nest].schedule.prefetches {
                if self.level_of_axis(nest, prefetch.within) == Some(level) {
                    hints.extend(self.prefetch(nest, level, prefetch)?);
                }
            }
        }
        Ok(hints)
    }

    fn level_of_axis(&self, nest: NestId, axis: crate::schedule::AxisId) -> Option<LevelId> {
        let depth = self[nest].schedule.loops.iter().rev().position(|l| l.axis == axis)?;
        Some(self[nest].levels[depth + 1])
    }

    /// One hint for each cache line that a later iteration will read.
    fn prefetch(
        &mut self,
        nest: NestId,
        level: LevelId,
        prefetch: &Prefetch,
    ) -> Result<Option<Stmt>, LowerError> {
        let inside = |tree: &Self, reader: &NestId| {
            tree.outwards(tree.innermost(*reader)).any(|l| l == level)
        };
        let readers: Vec<NestId> = self
            .readers
            .get(&prefetch.source)
            .into_iter()
            .flatten()
            .copied()
            .filter(|r| inside(self, r))
            .collect();
        let stored_outside = |&reader: &NestId| match prefetch.source {
            Source::Func(func) => {
                self[self[self[reader].callees[&func]].level].depth < self[level].depth
            }
            Source::Input(_) => true,
        };
        let from = self
            .level_of_axis(nest, prefetch.from)
            .filter(|&from| self[from].depth <= self[level].depth);
        let (Some(from), Some(&reader)) = (
            from.and_then(|from| self[from].counter),
            readers.first().filter(|r| stored_outside(r)),
        ) else {
            return Ok(None);
        };
        let mut read = None;
        self.include_reads(&mut read, prefetch.source, &readers, level)?;
        let (layouts, ir) = (self.layouts(reader, prefetch.source), &mut self.cx.ir);
        let ahead = ir.add(ir.var(from.var), self.plan.scheduled[&prefetch.offset]);
        let mut later = Substitution::new(ir, [(from.var, ahead)]);
        let region: Region =
            read.into_iter().flatten().map(|dim| dim.map(|e| later.apply(ir, e))).collect();
        let hints = layouts.iter().map(|layout| {
            let stride = layout
                .dims
                .first()
                .and_then(|dim| ir.as_i64(dim.stride))
                .unwrap_or(64)
                .abs()
                .max(1);
            let step = (64 / (stride * i64::from(ir.buffer(layout.buf).ty.bytes()))).max(1);
            for_each_point(ir, &region, step, |ir, at| Stmt::Prefetch {
                buf: layout.buf,
                index: layout.index(ir, at),
            })
        });
        Ok(Some(Stmt::block(hints.collect::<Vec<_>>())))
    }
}
