//! The methods of functions, stages, images and domains, by name.

use super::{Scope, Value};
use crate::Result;
use oxyhalide::{Func, LoopLevel, LoopVar, MemoryType, Partition, Stage, TailStrategy, Var};

pub(crate) const TAILS: &[TailStrategy] = {
    use TailStrategy::*;
    &[
        Auto,
        RoundUp,
        GuardWithIf,
        ShiftInwards,
        Predicate,
        PredicateLoads,
        PredicateStores,
        ShiftInwardsAndBlend,
        RoundUpAndBlend,
    ]
};

/// `None` when the receiver has no such method.
type Applied = Result<Option<()>>;

fn applied<T>(_: T) -> Applied {
    Ok(Some(()))
}

/// The loop of one of these stages that prints as `name`, or a new variable.
fn loop_var(stages: &[Stage], name: &Value) -> Result<LoopVar> {
    let name = match name {
        Value::RVar(var) => var.name(),
        _ => name.word()?.into(),
    };
    let new = if name == "outermost" { Var::outermost() } else { Var::new(&name) };
    let mut loops = stages.iter().flat_map(Stage::loops);
    Ok(loops.find(|var| var.to_string() == name).unwrap_or(new.into()))
}

fn level(owner: &Value, name: &Value) -> Result<LoopLevel> {
    if let Value::Stage(stage) = owner {
        return Ok(LoopLevel::of_stage(stage, loop_var(std::slice::from_ref(stage), name)?));
    }
    let func = owner.func()?;
    let updates = (0..func.update_count()).map(|index| func.update(index));
    let stages: Vec<_> = updates.chain([func.pure_stage()]).collect();
    Ok(LoopLevel::new(&func, loop_var(&stages, name)?))
}

impl Scope {
    /// Gives what the method makes, or else its receiver.
    pub(super) fn direct(&mut self, on: &Value, method: &str, args: &[Value]) -> Result<Value> {
        let has_floats = || Ok(on.stage()?.func().types().iter().any(|ty| ty.is_float()));
        let has_floats: Result<bool> = has_floats();
        let known = match (on, method, args) {
            (Value::Image(image), "dim", [d]) => {
                return Ok(Value::Dimension(image.dim(d.count()?)));
            }
            (Value::Func(func), "dim", [d]) => {
                return Ok(Value::Dimension(func.output_buffer().dim(d.count()?)));
            }
            (Value::Dimension(dim), "min", []) => return Ok(Value::Expr(dim.min())),
            (Value::Dimension(dim), "extent", []) => return Ok(Value::Expr(dim.extent())),
            (Value::Dimension(dim), "set_any_stride", []) => applied(dim.set_any_stride()),
            (Value::Domain(r), "only_if", [condition]) => applied(r.only_if(condition.expr()?)),
            (Value::Domain(r), "stop_when", [condition]) => applied(r.stop_when(condition.expr()?)),
            (Value::Param(p), "set_range", [a, b]) => applied(p.set_range(a.expr()?, b.expr()?)),
            (Value::Image(image), "in_", [f]) => return Ok(Value::Func(image.in_(f.func()?))),
            (Value::Image(image), "in_all", []) => return Ok(Value::Func(image.in_all())),
            (Value::Func(func), "in_", [f]) => return Ok(Value::Func(func.in_(f.func()?))),
            (Value::Func(func), "in_all", []) => return Ok(Value::Func(func.in_all())),
            (Value::Func(func), "clone_in", [f]) => {
                return Ok(Value::Func(func.clone_in(f.func()?)));
            }
            (Value::Func(func), "update", [n]) => return Ok(Value::Stage(func.update(n.count()?))),
            (_, "specialize", [condition]) => {
                return Ok(Value::Stage(on.stage()?.specialize(condition.expr()?)));
            }
            (Value::Stage(stage), "rfactor", [loops, vars]) => {
                self.regroups_floats |= has_floats?;
                let loops = loops.each(|name| loop_var(std::slice::from_ref(stage), name))?;
                return Ok(Value::Func(stage.rfactor(loops, vars.each(Value::var)?)));
            }
            (_, "atomic", []) if has_floats? => Err("atomic floats round in any order".into()),
            (Value::Func(func), ..) => match of_func(func, method, args)? {
                None => of_stage(&func.pure_stage(), method, args),
                known => Ok(known),
            },
            _ => of_stage(&on.stage()?, method, args),
        };
        known?.ok_or_else(|| format!("`{method}` does not take {} operands here", args.len()))?;
        Ok(on.clone())
    }
}

fn of_func(func: &Func, method: &str, args: &[Value]) -> Applied {
    use MemoryType::*;
    match (method, args) {
        ("compute_root", []) => func.compute_root(),
        ("compute_at", [owner, var]) => func.compute_at_level(&level(owner, var)?),
        ("store_root", []) => func.store_root(),
        ("store_at", [owner, var]) => func.store_at_level(&level(owner, var)?),
        ("hoist_storage_root", []) => func.hoist_storage_root(),
        ("hoist_storage", [owner, var]) => func.hoist_storage_level(&level(owner, var)?),
        ("store_in", [kind]) => {
            func.store_in(kind.choice(&[Auto, Heap, Stack, Register, GpuShared])?)
        }
        ("memoize", []) => func.memoize(),
        ("async_", []) => func.async_(),
        ("reorder_storage", vars) => {
            func.reorder_storage(vars.iter().map(Value::var).collect::<Result<Vec<_>>>()?)
        }
        ("bound", [var, min, extent]) => func.bound(var.var()?, min.expr()?, extent.expr()?),
        ("align_bounds", [var, m, r]) => func.align_bounds(var.var()?, m.expr()?, r.expr()?),
        ("bound_extent", [var, n]) => func.bound_extent(var.var()?, n.expr()?),
        ("align_extent", [var, n]) => func.align_extent(var.var()?, n.expr()?),
        ("align_storage", [var, n]) => func.align_storage(var.var()?, n.expr()?),
        ("bound_storage", [var, n]) => func.bound_storage(var.var()?, n.expr()?),
        ("fold_storage", [var, n]) => func.fold_storage(var.var()?, n.expr()?),
        _ => return Ok(None),
    };
    applied(())
}

fn of_stage(stage: &Stage, method: &str, args: &[Value]) -> Applied {
    let var = |name: &Value| loop_var(std::slice::from_ref(stage), name);
    let tail = |rest: &[Value]| rest.first().map_or(Ok(TailStrategy::Auto), |t| t.choice(TAILS));
    let policy =
        |name: &Value| name.choice(&[Partition::Auto, Partition::Never, Partition::Always]);
    match (method, args) {
        ("split", [old, outer, inner, by, rest @ ..]) => {
            stage.split_with(var(old)?, var(outer)?, var(inner)?, by.expr()?, tail(rest)?)
        }
        ("tile", [old, outer, inner, by, rest @ ..]) => {
            let (old, outer, inner) = (old.each(var)?, outer.each(var)?, inner.each(var)?);
            stage.tile_with(old, outer, inner, by.each(Value::expr)?, tail(rest)?)
        }
        ("fuse", [inner, outer, fused]) => stage.fuse(var(inner)?, var(outer)?, var(fused)?),
        ("reorder", vars) => stage.reorder(vars.iter().map(var).collect::<Result<Vec<_>>>()?),
        ("rename", [old, new]) => stage.rename(var(old)?, var(new)?),
        ("serial", [v]) => stage.serial(var(v)?),
        ("parallel", [v]) => stage.parallel(var(v)?),
        ("vectorize", [v]) => stage.vectorize(var(v)?),
        ("unroll", [v]) => stage.unroll(var(v)?),
        ("parallel", [v, by, rest @ ..]) => stage.parallel_with(var(v)?, by.expr()?, tail(rest)?),
        ("vectorize", [v, by, rest @ ..]) => stage.vectorize_with(var(v)?, by.expr()?, tail(rest)?),
        ("unroll", [v, by, rest @ ..]) => stage.unroll_with(var(v)?, by.expr()?, tail(rest)?),
        ("partition", [v, choice]) => stage.partition(var(v)?, policy(choice)?),
        ("partition_all", [choice]) => stage.partition_all(policy(choice)?),
        ("gpu_blocks", vars) => stage.gpu_blocks(vars.iter().map(var).collect::<Result<Vec<_>>>()?),
        ("gpu_threads", vars) => {
            stage.gpu_threads(vars.iter().map(var).collect::<Result<Vec<_>>>()?)
        }
        ("gpu_lanes", [v]) => stage.gpu_lanes(var(v)?),
        ("gpu_single_thread", []) => stage.gpu_single_thread(),
        ("gpu_tile", [old, outer, inner, by, rest @ ..]) => {
            let (old, outer, inner) = (old.each(var)?, outer.each(var)?, inner.each(var)?);
            stage.gpu_tile_with(old, outer, inner, by.each(Value::expr)?, tail(rest)?)
        }
        ("atomic", []) => stage.atomic(),
        ("specialize_fail", []) => stage.specialize_fail("no specialization holds"),
        ("compute_with", [other, v]) => stage.compute_with(other.stage()?, var(v)?),
        ("prefetch", [source, within, from, offset]) => {
            stage.prefetch(source.source()?, var(within)?, var(from)?, offset.expr()?)
        }
        _ => return Ok(None),
    };
    applied(())
}
