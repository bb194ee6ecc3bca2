//! The directives that shape a stage's loops.

use crate::arguments::Domain;
use crate::errors::{edit, edited};
use crate::expr::{Node, Operand, PureVar};
use crate::func::{Func, Level, Readable};
use crate::{named, unknown};
use oxyhalide::{self as oxy, Expr, LoopVar, Partition, TailStrategy};
use pyo3::prelude::*;

/// A variable's [`Node`], or a [`Domain`] and one of its dimensions.
pub struct Loop(LoopVar);

impl FromPyObject<'_, '_> for Loop {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Loop> {
        if value.is_instance_of::<Node>() {
            return Ok(Loop(value.extract::<PureVar>()?.0.into()));
        }
        let (domain, index): (Bound<'_, Domain>, usize) = value.extract()?;
        Ok(Loop(domain.get().0.var(index).into()))
    }
}

impl From<Loop> for LoopVar {
    fn from(var: Loop) -> LoopVar {
        var.0
    }
}

const TAILS: &[(&str, TailStrategy)] = &[
    ("Auto", TailStrategy::Auto),
    ("RoundUp", TailStrategy::RoundUp),
    ("GuardWithIf", TailStrategy::GuardWithIf),
    ("ShiftInwards", TailStrategy::ShiftInwards),
    ("Predicate", TailStrategy::Predicate),
    ("PredicateLoads", TailStrategy::PredicateLoads),
    ("PredicateStores", TailStrategy::PredicateStores),
    ("ShiftInwardsAndBlend", TailStrategy::ShiftInwardsAndBlend),
    ("RoundUpAndBlend", TailStrategy::RoundUpAndBlend),
];

/// One definition of a function.
#[pyclass(frozen, module = "oxyhalide._native")]
pub struct Stage(pub oxy::Stage);

#[pymethods]
impl Stage {
    fn name(&self) -> String {
        self.0.name()
    }

    fn loops(&self) -> Vec<String> {
        self.0.loops().iter().map(ToString::to_string).collect()
    }

    fn direct(
        &self,
        py: Python<'_>,
        name: &str,
        vars: Vec<Loop>,
        factors: Vec<Operand>,
        tail: &str,
    ) -> PyResult<()> {
        let vars: Vec<_> = vars.into_iter().map(LoopVar::from).collect();
        let factors: Vec<_> = factors.into_iter().map(Expr::from).collect();
        let (s, tail) = (&self.0, named(TAILS, tail)?);
        match (name, &vars[..], &factors[..]) {
            ("split", [old, outer, inner], [by]) => {
                edit(py, || s.split_with(old, outer, inner, by, tail))
            }
            ("tile", vars, factors) if vars.len() == 3 * factors.len() => {
                let part = |index: usize| &vars[index * factors.len()..][..factors.len()];
                edit(py, || s.tile_with(part(0), part(1), part(2), factors, tail))
            }
            ("fuse", [inner, outer, fused], []) => edit(py, || s.fuse(inner, outer, fused)),
            ("reorder", vars, []) => edit(py, || s.reorder(vars)),
            ("rename", [old, new], []) => edit(py, || s.rename(old, new)),
            ("serial", [var], []) => edit(py, || s.serial(var)),
            ("parallel", [var], []) => edit(py, || s.parallel(var)),
            ("parallel", [var], [by]) => edit(py, || s.parallel_with(var, by, tail)),
            ("vectorize", [var], []) => edit(py, || s.vectorize(var)),
            ("vectorize", [var], [by]) => edit(py, || s.vectorize_with(var, by, tail)),
            ("unroll", [var], []) => edit(py, || s.unroll(var)),
            ("unroll", [var], [by]) => edit(py, || s.unroll_with(var, by, tail)),
            ("gpu_blocks", vars, []) => edit(py, || s.gpu_blocks(vars)),
            ("gpu_threads", vars, []) => edit(py, || s.gpu_threads(vars)),
            ("gpu_lanes", [var], []) => edit(py, || s.gpu_lanes(var)),
            ("gpu_single_thread", [], []) => edit(py, || s.gpu_single_thread()),
            ("atomic", [], []) => edit(py, || s.atomic()),
            // SAFETY: the Python method has `race` in its name, and passes the promise on.
            ("allow_race_conditions", [], []) => edit(py, || unsafe { s.allow_race_conditions() }),
            _ => Err(unknown(name)),
        }
    }

    /// With no `vars`, every loop.
    fn partition(&self, py: Python<'_>, vars: Option<Vec<Loop>>, policy: &str) -> PyResult<()> {
        use Partition::*;
        let policy = named(&[("Auto", Auto), ("Never", Never), ("Always", Always)], policy)?;
        edit(py, || match vars {
            Some(vars) => self.0.partition(vars, policy),
            None => self.0.partition_all(policy),
        })
    }

    fn compute_with(&self, py: Python<'_>, level: &Level) -> PyResult<()> {
        edit(py, || self.0.compute_with_level(&level.0))
    }

    fn prefetch(
        &self,
        py: Python<'_>,
        source: Readable,
        within: Loop,
        start: Loop,
        offset: Operand,
    ) -> PyResult<()> {
        edit(py, || self.0.prefetch(source.0, within, start, offset))
    }

    fn specialize(&self, py: Python<'_>, condition: Operand) -> PyResult<Stage> {
        edited(py, || Stage(self.0.specialize(condition)))
    }

    fn specialize_fail(&self, py: Python<'_>, message: &str) -> PyResult<()> {
        edit(py, || self.0.specialize_fail(message))
    }

    fn rfactor(&self, py: Python<'_>, preserved: Vec<Loop>, vars: Vec<PureVar>) -> PyResult<Func> {
        edited(py, || Func(self.0.rfactor(preserved, vars)))
    }
}
