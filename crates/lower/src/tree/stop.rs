//! Early exits: a flag for each reduction that is still going, and loops that end when none is.

use super::leaf::for_each_point;
use super::storage::{DimLayout, Layout};
use super::{LevelId, NestId, Tree};
use crate::region::Region;
use crate::schedule::LoopKind;
use crate::{Check, LowerError};
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{ExprId, Op, Place, Scalar, Source, Stmt, Store};

/// A loop tests at most this many stop flags before each iteration.
const MAX_EXIT_FLAGS: i64 = 64;

/// For each point of a nest's pure variables at one level, whether its reduction is still going.
#[derive(Clone)]
pub(super) struct StopFlags {
    level: LevelId,
    layout: Layout,
    region: Region,
    size: ExprId,
}

impl Tree<'_, '_> {
    /// The store that sets the flag of the nest's current point, if it has a stop condition.
    pub(super) fn stop_flag(&mut self, nest: NestId) -> Result<Option<Store>, LowerError> {
        let stage = self[nest].stage.get(self.plan).1;
        if stage.stop.is_none() {
            return Ok(None);
        }
        let first_reduction =
            self[nest].schedule.loops.iter().rev().position(|l| self[nest].reduces[l.axis.index()]);
        let level = self[nest].levels[first_reduction.unwrap_or(self[nest].levels.len() - 1)];
        let pure = stage.pure.iter().filter(|pure| **pure).count();
        let region: Region = self.ranging(nest, level)?[..pure].iter().map(|r| r.1).collect();
        let at: Vec<ExprId> = self[nest].coordinates[..pure].iter().map(|c| c.value).collect();
        let ir = &mut self.cx.ir;
        let (mut size, mut dims) = (ir.index(1), Vec::new());
        for dim in &region {
            dims.push(DimLayout { min: dim.lo, stride: size, fold: None });
            let extent = dim.extent(ir);
            let most = ir.greatest(extent).max(0);
            let extent = if most <= MAX_EXIT_FLAGS.into() {
                ir.index(most as i64)
            } else {
                ir.at_least(extent, 0)
            };
            size = ir.mul(size, extent);
        }
        let layout = Layout { buf: ir.new_buffer("going", Scalar::Bool, Place::Scratch), dims };
        let flag = Store::new(layout.buf, layout.index(ir, &at), ir.boolean(true));
        self[nest].stop_flags = Some(StopFlags { level, layout, region, size });
        Ok(Some(flag))
    }

    pub(super) fn with_stop_flags(&mut self, level: LevelId, mut body: Stmt) -> Stmt {
        for (nest, _) in self[level].owners.clone() {
            let Some(flags) = self[nest].stop_flags.clone().filter(|flags| flags.level == level)
            else {
                continue;
            };
            let check =
                self.cx.check(Check::Allocation { source: Source::Func(self[nest].stage.func) });
            let (ir, buf) = (&mut self.cx.ir, flags.layout.buf);
            let zero = ir.index(0);
            let all = Interval::from_extent(ir, zero, flags.size);
            let clear = for_each_point(ir, &[all], &[], |ir, at| {
                Store::new(buf, at[0], ir.boolean(false)).into()
            });
            let set = for_each_point(ir, &flags.region, &[], |ir, at| {
                Store::new(buf, flags.layout.index(ir, at), ir.boolean(true)).into()
            });
            body = Stmt::Allocate {
                buf,
                size: flags.size,
                check,
                body: Box::new(Stmt::block([clear, set, body])),
            };
        }
        body
    }

    /// That every reduction in this loop has stopped.
    pub(super) fn exit_test(&mut self, level: LevelId) -> Option<ExprId> {
        let [(nest, _)] = self[level].owners[..] else { return None };
        let flags = self[nest]
            .stop_flags
            .clone()
            .filter(|flags| self[flags.level].depth < self[level].depth)?;
        let ir = &mut self.cx.ir;
        let count = ir.as_i64(flags.size).filter(|&count| count <= MAX_EXIT_FLAGS)?;
        let stopped: Vec<ExprId> = (0..count)
            .map(|i| {
                let index = ir.index(i);
                let going = ir.intern(Op::Load(flags.layout.buf), Scalar::Bool, &[index]);
                ir.not(going)
            })
            .collect();
        Some(ir.all(stopped)).filter(|_| self.kind(level) == Some(LoopKind::Serial))
    }
}
