//! The steps that are directives.

use super::{Reader, Step};
use crate::saved::file_error;
use crate::saved::lines::too_large;
use crate::saved::words::Word;
use crate::{Func, Result, Source, Stage};
use oxyhalide_ir::LoopKind;

/// Lowering and dropping recurse through nested specializations.
const MAX_NESTING: usize = 64;

/// A directive, given the stage or the function that it is for.
type Directive<T> = fn(&Reader, &T, &mut Step) -> Result<()>;

macro_rules! directives {
    ($name:expr, $reader:ident, $owner:ident, $step:ident; $($word:pat => $call:expr,)*) => {
        match $name {
            $(#[allow(unused_variables)] $word => Some(|$reader, $owner, $step| {
                $call;
                Ok(())
            }),)*
            _ => None,
        }
    };
}

fn func_directive(name: &str) -> Option<Directive<Func>> {
    directives! { name, r, f, s;
        "compute_at" => f.compute_at_level(&r.level(s)?),
        "store_at" => f.store_at_level(&r.level(s)?),
        "hoist_storage" => f.hoist_storage_level(&r.level(s)?),
        "store_in" => f.store_in(s.word()?),
        "memoize" => f.memoize(),
        "async" => f.async_(),
        "trace_stores" => f.trace_stores(),
        "trace_realizations" => f.trace_realizations(),
        "add_trace_tag" => f.add_trace_tag(&s.text()?),
        "debug_to_file" => {
            r.check_trusting(f.name(), s, "can replace any file")?;
            f.debug_to_file(s.text()?)
        },
        "bound" => f.bound(r.var(s)?, r.expr(s)?, r.expr(s)?),
        "bound_extent" => f.bound_extent(r.var(s)?, r.expr(s)?),
        "align_bounds" => f.align_bounds(r.var(s)?, r.expr(s)?, r.expr(s)?),
        "align_extent" => f.align_extent(r.var(s)?, r.expr(s)?),
        "align_storage" => f.align_storage(r.var(s)?, r.expr(s)?),
        "bound_storage" => f.bound_storage(r.var(s)?, r.expr(s)?),
        "fold_storage" => f.fold_storage(r.var(s)?, r.expr(s)?),
        "reorder_storage" => f.reorder_storage(s.list(|s| r.var(s))?),
    }
}

fn stage_directive(name: &str) -> Option<Directive<Stage>> {
    directives! { name, r, stage, s;
        "split" => {
            let [old, outer, inner] = [r.loop_var(s)?, r.loop_var(s)?, r.loop_var(s)?];
            stage.split_with(old, outer, inner, r.expr(s)?, s.word()?)
        },
        "fuse" => stage.fuse(r.loop_var(s)?, r.loop_var(s)?, r.loop_var(s)?),
        "rename" => stage.rename(r.loop_var(s)?, r.loop_var(s)?),
        "reorder" => {
            let vars = s.list(|s| r.loop_var(s))?;
            r.charge(vars.len() * stage.loops().len().max(vars.len()) / 16)?;
            stage.reorder(vars)
        },
        "gpu_single_thread" => stage.gpu_single_thread(),
        "serial" | "parallel" | "vectorize" | "unroll" | "gpu_blocks" | "gpu_threads" | "gpu_lanes" => {
            let var = r.loop_var(s)?;
            match LoopKind::parse(&s.name) {
                None | Some(LoopKind::Serial) => stage.serial(var),
                Some(LoopKind::Parallel) => stage.parallel(var),
                Some(LoopKind::Vectorized) => stage.vectorize(var),
                Some(LoopKind::Unrolled) => stage.unroll(var),
                Some(LoopKind::GpuBlock) => stage.gpu_blocks(var),
                Some(LoopKind::GpuThread) => stage.gpu_threads(var),
                Some(LoopKind::GpuLane) => stage.gpu_lanes(var),
            }
        },
        "partition" => stage.partition(r.loop_var(s)?, s.word()?),
        "compute_with" => stage.compute_with_level(&r.level(s)?),
        "prefetch" => stage.prefetch(r.source(s)?, r.loop_var(s)?, r.loop_var(s)?, r.expr(s)?),
        "specialize_fail" => stage.specialize_fail(&s.text()?),
        "atomic" => stage.atomic(),
        "atomic_unchecked" => {
            r.check_trusting(&stage.name(), s, "is unsafe")?;
            // SAFETY: whoever called `Loader::trusting` answers for the file.
            unsafe { stage.atomic_unchecked() }
        },
        "allow_race_conditions" => {
            r.check_trusting(&stage.name(), s, "is unsafe")?;
            // SAFETY: as above.
            unsafe { stage.allow_race_conditions() }
        },
    }
}

impl Reader<'_> {
    /// False if this is not such a step.
    pub(super) fn directive(&mut self, name: &str, step: &mut Step) -> Result<bool> {
        if let Some(apply) = func_directive(name) {
            apply(self, &self.func(step)?, step)?;
        } else if let Some(apply) = stage_directive(name) {
            let stage = self.stage(step)?;
            self.charge_edit(&stage, 1)?;
            apply(self, &stage, step)?;
        } else if name == "trace_loads" {
            match self.source(step)? {
                Source::Func(func) => _ = func.trace_loads(),
                Source::Image(image) if self.borrowed.contains(&image.id()) => {}
                Source::Image(image) => _ = image.trace_loads(),
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn specialize(&mut self, step: &mut Step) -> Result<Stage> {
        let (stage, before) = (self.stage(step)?, self.work.get());
        if stage.nesting() == MAX_NESTING {
            return Err(too_large(format_args!("specializations more than {MAX_NESTING} deep")));
        }
        let condition = self.expr(step)?;
        // The copy has all the stage's loops, and later conditions are compared with this one.
        self.charge_edit(&stage, self.work.get() - before + stage.plan_size())?;
        Ok(stage.specialize(condition))
    }

    /// Each edit copies the stage's schedule, which it leaves larger, and may read its definition.
    fn charge_edit(&mut self, stage: &Stage, growth: usize) -> Result<()> {
        let size = self.sizes.entry(stage.func().id()).or_default();
        *size += growth + stage.func().name().len() / 64;
        let size = *size;
        self.charge(size / 4)
    }

    fn check_trusting(&self, owner: &str, step: &Step, danger: &str) -> Result<()> {
        if self.loader.is_trusting {
            return Ok(());
        }
        Err(file_error(format!("`{owner}` uses `{}`, which {danger}", step.name))
            .help("if you trust the file, load it with `Loader::trusting`"))
    }
}
