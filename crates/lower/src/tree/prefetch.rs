//! The `prefetch` directive.

use super::leaf::for_each_point;
use super::{LevelId, NestId, Tree};
use crate::LowerError;
use crate::region::Region;
use crate::schedule::Prefetch;
use oxyhalide_ir::{ExprId, Source, Stmt, Substitution};

/// A directive, with its loops found.
pub(super) struct Request {
    pub source: Source,
    /// Those inside the loop that holds the hints. There is at least one.
    pub readers: Vec<NestId>,
    pub from: LevelId,
    pub offset: ExprId,
}

impl Tree<'_, '_> {
    pub(super) fn prefetches(&mut self, level: LevelId) -> Result<Vec<Stmt>, LowerError> {
        let mut hints = Vec::new();
        for request in self.requests(level) {
            if !self.is_indirect(&request) {
                hints.push(self.prefetch(level, &request)?);
            }
        }
        Ok(hints)
    }

    /// The directives whose `within` is this level, if they can be followed.
    pub(super) fn requests(&self, level: LevelId) -> Vec<Request> {
        let each = self[level].owners.iter().flat_map(|&(nest, _)| {
            let prefetches = self[nest].schedule.prefetches.iter();
            prefetches.filter_map(move |prefetch| self.request(nest, level, prefetch))
        });
        each.collect()
    }

    fn level_of_axis(&self, nest: NestId, axis: crate::schedule::AxisId) -> Option<LevelId> {
        let depth = self[nest].schedule.loops.iter().rev().position(|l| l.axis == axis)?;
        Some(self[nest].levels[depth + 1])
    }

    fn request(&self, nest: NestId, level: LevelId, prefetch: &Prefetch) -> Option<Request> {
        self.level_of_axis(nest, prefetch.within).filter(|&within| within == level)?;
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
        readers.first().filter(|r| stored_outside(r))?;
        let offset = self.plan.scheduled[&prefetch.offset];
        Some(Request { source: prefetch.source, readers, from: from?, offset })
    }

    /// One hint for each cache line that a later iteration will read.
    fn prefetch(&mut self, level: LevelId, request: &Request) -> Result<Stmt, LowerError> {
        let from = self[request.from].counter.expect("an axis is a loop");
        let mut read = None;
        self.include_reads(&mut read, request.source, &request.readers, level)?;
        let (layouts, ir) = (self.layouts(request.readers[0], request.source), &mut self.cx.ir);
        let ahead = ir.add(ir.var(from.var), request.offset);
        let mut later = Substitution::new(ir, [(from.var, ahead)]);
        let region: Region =
            read.into_iter().flatten().map(|dim| dim.map(|e| later.apply(ir, e))).collect();
        let hints = layouts.iter().map(|layout| {
            let line = 64 / i64::from(ir.buffer(layout.buf).ty.bytes());
            let step = |stride| ir.as_i64(stride).map_or(1, |n| (line / n.abs().max(1)).max(1));
            let steps: Vec<_> = layout.dims.iter().map(|dim| step(dim.stride)).collect();
            for_each_point(ir, &region, &steps, |ir, at| Stmt::Prefetch {
                buf: layout.buf,
                index: layout.index(ir, at),
            })
        });
        Ok(Stmt::block(hints.collect::<Vec<_>>()))
    }
}
