//! The directives that shape a stage's loops. A function's own apply to its pure definition.

use super::loops::{Editor, Prefetch};
use crate::TailStrategy;
use crate::error::refuse;
use crate::expr::typing;
use crate::location::here;
use crate::{Expr, Func, List, Location, LoopLevel, LoopVar, Partition, Result, Source, Stage};
use oxyhalide_ir::LoopKind;

/// Each entry gives the argument's Rust type, and how it becomes what the body uses.
macro_rules! directives {
    ($($(#[$doc:meta])* fn $name:ident($editor:ident $(, $arg:ident: $ty:ty $(=> $convert:ident)?)*) $body:block)*) => {
        impl Stage {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self $(, $arg: $ty)*) -> &Self {
                $($(let $arg = here(|| $arg.$convert());)?)*
                self.edit(|$editor| $body)
            }
        )*}

        impl Func {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self $(, $arg: $ty)*) -> &Self {
                self.pure_stage().$name($($arg),*);
                self
            }
        )*}
    };
}

directives! {
    /// Replaces the loop over `old` with one over `outer` around one of `factor` iterations over
    /// `inner`. Either may reuse the old name.
    fn split(e, old: impl Into<LoopVar> => into, outer: impl Into<LoopVar> => into,
        inner: impl Into<LoopVar> => into, factor: impl Into<Expr> => into) {
        e.split([old, outer, inner], factor, TailStrategy::Auto)
    }

    /// As `split`, choosing what happens when the factor does not divide the extent.
    fn split_with(e, old: impl Into<LoopVar> => into, outer: impl Into<LoopVar> => into,
        inner: impl Into<LoopVar> => into, factor: impl Into<Expr> => into, tail: TailStrategy) {
        e.split([old, outer, inner], factor, tail)
    }

    /// Splits several loops, and puts all the inner ones inside all the outer ones:
    /// `tile((x, y), (xo, yo), (xi, yi), (8, 4))`.
    fn tile(e, old: impl List<LoopVar> => into_vec, outer: impl List<LoopVar> => into_vec,
        inner: impl List<LoopVar> => into_vec, factors: impl List<Expr> => into_vec) {
        e.tile([old, outer, inner], factors, &[TailStrategy::Auto])
    }

    /// As `tile`, with one tail strategy for every split, or one for each.
    fn tile_with(e, old: impl List<LoopVar> => into_vec, outer: impl List<LoopVar> => into_vec,
        inner: impl List<LoopVar> => into_vec, factors: impl List<Expr> => into_vec,
        tails: impl List<TailStrategy> => into_vec) {
        e.tile([old, outer, inner], factors, &tails)
    }

    /// Replaces two loops with one over both, in the place of `inner`.
    fn fuse(e, inner: impl Into<LoopVar> => into, outer: impl Into<LoopVar> => into,
        fused: impl Into<LoopVar> => into) {
        e.fuse(inner, outer, fused)
    }

    /// Puts the named loops in this order, innermost first. The others stay where they are.
    fn reorder(e, vars: impl List<LoopVar> => into_vec) { e.reorder(&vars) }

    /// Gives a loop another name.
    fn rename(e, old: impl Into<LoopVar> => into, new: impl Into<LoopVar> => into) {
        e.rename(old, new)
    }

    /// Runs a loop's iterations one after another, which is the default.
    fn serial(e, var: impl Into<LoopVar> => into) { e.set_kind(var, LoopKind::Serial) }

    /// Shares a loop's iterations among threads.
    fn parallel(e, var: impl Into<LoopVar> => into) { e.set_kind(var, LoopKind::Parallel) }

    /// Shares a loop among threads in tasks of `size` iterations. `var` then names the loop over
    /// the tasks.
    fn parallel_by(e, var: impl Into<LoopVar> => into, size: impl Into<Expr> => into) {
        e.split_as(var, size, TailStrategy::Auto, LoopKind::Parallel)
    }

    /// As `parallel_by`, with a tail strategy.
    fn parallel_with(e, var: impl Into<LoopVar> => into, size: impl Into<Expr> => into,
        tail: TailStrategy) {
        e.split_as(var, size, tail, LoopKind::Parallel)
    }

    /// Runs all of a loop, whose extent must be constant, as one vector.
    fn vectorize(e, var: impl Into<LoopVar> => into) { e.set_kind(var, LoopKind::Vectorized) }

    /// Runs a loop as vectors of `lanes`. `var` then names the loop over the vectors.
    fn vectorize_by(e, var: impl Into<LoopVar> => into, lanes: impl Into<Expr> => into) {
        e.split_as(var, lanes, TailStrategy::Auto, LoopKind::Vectorized)
    }

    /// As `vectorize_by`, with a tail strategy.
    fn vectorize_with(e, var: impl Into<LoopVar> => into, lanes: impl Into<Expr> => into,
        tail: TailStrategy) {
        e.split_as(var, lanes, tail, LoopKind::Vectorized)
    }

    /// Replaces a loop, whose extent must be constant, with a copy of its body for each iteration.
    fn unroll(e, var: impl Into<LoopVar> => into) { e.set_kind(var, LoopKind::Unrolled) }

    /// Unrolls a loop `copies` iterations at a time. `var` then names the loop that remains.
    fn unroll_by(e, var: impl Into<LoopVar> => into, copies: impl Into<Expr> => into) {
        e.split_as(var, copies, TailStrategy::Auto, LoopKind::Unrolled)
    }

    /// As `unroll_by`, with a tail strategy.
    fn unroll_with(e, var: impl Into<LoopVar> => into, copies: impl Into<Expr> => into,
        tail: TailStrategy) {
        e.split_as(var, copies, tail, LoopKind::Unrolled)
    }

    /// Shares these loops among a GPU's blocks. Those that are not next to the outermost of them run
    /// one after another in each block.
    fn gpu_blocks(e, vars: impl List<LoopVar> => into_vec) { e.set_kinds(&vars, LoopKind::GpuBlock) }

    /// Shares these loops among the threads of a GPU's block.
    fn gpu_threads(e, vars: impl List<LoopVar> => into_vec) { e.set_kinds(&vars, LoopKind::GpuThread) }

    /// As `gpu_threads`, for the innermost thread loop. On CUDA, up to 32 lanes then read each
    /// other's registers by shuffles, where that saves shared memory and a barrier.
    fn gpu_lanes(e, var: impl Into<LoopVar> => into) { e.set_kind(var, LoopKind::GpuLane) }

    /// Runs the stage on one thread of a GPU, which saves a small stage a trip to the host.
    fn gpu_single_thread(e) {
        e.plan.single_thread = Some(Location::caller());
        Ok(())
    }

    /// As `tile`, with a block of a GPU for each tile and a thread for each point of it:
    /// `gpu_tile((x, y), (bx, by), (tx, ty), (32, 8))`.
    fn gpu_tile(e, old: impl List<LoopVar> => into_vec, blocks: impl List<LoopVar> => into_vec,
                threads: impl List<LoopVar> => into_vec, factors: impl List<Expr> => into_vec) {
        e.gpu_tile([old, blocks, threads], factors, &[TailStrategy::Auto])
    }

    /// As `gpu_tile`, with one tail strategy for every split, or one for each.
    fn gpu_tile_with(e, old: impl List<LoopVar> => into_vec, blocks: impl List<LoopVar> => into_vec,
                     threads: impl List<LoopVar> => into_vec, factors: impl List<Expr> => into_vec,
                     tails: impl List<TailStrategy> => into_vec) {
        e.gpu_tile([old, blocks, threads], factors, &tails)
    }

    /// Chooses whether these loops get a second body for their interior.
    fn partition(e, vars: impl List<LoopVar> => into_vec, policy: Partition) {
        for var in vars.into_iter().filter(|var| !var.is_outermost()) {
            let position = e.find(var)?;
            e.plan.loops[position].partition = policy;
        }
        Ok(())
    }

    /// As `partition`, for every loop.
    fn partition_all(e, policy: Partition) {
        e.plan.loops.iter_mut().for_each(|each| each.partition = policy);
        Ok(())
    }

    /// Shares the loops of `other`, from the outermost to `var`, rather than running after it.
    /// Neither may read the other, and both must have the same loops in that span.
    fn compute_with(e, other: impl Into<Stage> => into, var: impl Into<LoopVar> => into) {
        let other: Stage = other;
        e.find(var)?;
        e.plan.compute_with = Some((LoopLevel::of_stage(&other, var), Location::caller()));
        Ok(())
    }

    /// As `compute_with`, at a level made by [`LoopLevel::of_stage`].
    fn compute_with_level(e, level: &LoopLevel) {
        e.plan.compute_with = Some((level.clone(), Location::caller()));
        Ok(())
    }

    /// In each iteration of `within`, asks the processor for the part of `source` that will be
    /// read once `from` has gone `offset` further. `from` is `within`, or a loop around it.
    ///
    /// Coordinates that come from data are worked out at the end of the iteration, from the values
    /// stored by then.
    fn prefetch(e, source: impl Into<Source> => into, within: impl Into<LoopVar> => into,
        from: impl Into<LoopVar> => into, offset: impl Into<Expr> => into) {
        e.prefetch(source, within, from, offset)
    }
}

impl Func {
    /// [`Stage::specialize`] for the pure definition.
    #[track_caller]
    pub fn specialize(&self, condition: impl Into<Expr>) -> Stage {
        self.pure_stage().specialize(condition)
    }

    /// [`Stage::specialize_fail`] for the pure definition.
    #[track_caller]
    pub fn specialize_fail(&self, message: &str) -> &Self {
        self.pure_stage().specialize_fail(message);
        self
    }
}

impl List<TailStrategy> for TailStrategy {
    fn into_vec(self) -> Vec<TailStrategy> {
        vec![self]
    }
}

impl Editor<'_> {
    fn split_as(
        &mut self,
        var: LoopVar,
        by: Expr,
        tail: TailStrategy,
        kind: LoopKind,
    ) -> Result<()> {
        let inner = var.unnamed_inner();
        self.split([var, var, inner], by, tail)?;
        self.set_kind(if kind == LoopKind::Parallel { var } else { inner }, kind)
    }

    fn tile(
        &mut self,
        [old, outer, inner]: [Vec<LoopVar>; 3],
        factors: Vec<Expr>,
        tails: &[TailStrategy],
    ) -> Result<()> {
        let rank = old.len();
        if [outer.len(), inner.len(), factors.len()] != [rank; 3]
            || ![1, rank].contains(&tails.len())
        {
            refuse!(Schedule, "the lists given to `tile` differ in length";
                "give each of the {rank} loops an outer variable, an inner one and a factor");
        }
        for (dim, factor) in factors.into_iter().enumerate() {
            self.split([old[dim], outer[dim], inner[dim]], factor, tails[dim % tails.len()])?;
        }
        self.reorder(&[inner, outer].concat())
    }

    fn set_kinds(&mut self, vars: &[LoopVar], kind: LoopKind) -> Result<()> {
        // A loop of one iteration, which is on the device.
        if kind == LoopKind::GpuBlock && vars.iter().any(|var| var.is_outermost()) {
            self.plan.single_thread = Some(Location::caller());
        }
        vars.iter().try_for_each(|&var| self.set_kind(var, kind))
    }

    fn gpu_tile(
        &mut self,
        vars: [Vec<LoopVar>; 3],
        factors: Vec<Expr>,
        tails: &[TailStrategy],
    ) -> Result<()> {
        self.tile(vars.clone(), factors, tails)?;
        self.set_kinds(&vars[1], LoopKind::GpuBlock)?;
        self.set_kinds(&vars[2], LoopKind::GpuThread)
    }

    fn rename(&mut self, old: LoopVar, new: LoopVar) -> Result<()> {
        let axis = self.plan.loops[self.find(old)?].axis;
        if new.is_outermost() || (new != old && self.plan.position(new).is_some()) {
            refuse!(Schedule, "`{}` already has a loop over `{new}`", self.name;
                "give the loop another variable");
        }
        self.plan.axes[axis].var = new;
        Ok(())
    }

    fn prefetch(&mut self, source: Source, within: LoopVar, from: LoopVar, by: Expr) -> Result<()> {
        if self.find(from)? < self.find(within)? {
            refuse!(Schedule, "`prefetch` cannot look ahead in `{from}`, which is inside `{within}`";
                "look ahead in `{within}` or in a loop around it");
        }
        let offset = typing::uniform_coordinate("the offset of `prefetch`", by)?;
        let (source, at) = ((source.id(), source.name().to_owned()), Location::caller());
        self.plan.prefetches.push(Prefetch { source, within, from, offset, at });
        Ok(())
    }
}
