//! Functions: their definitions, and the directives that place and store them.

use crate::arguments::{Domain, Image, Role};
use crate::errors::{build, edit, edited};
use crate::expr::{Node, Operand, PureVar, nodes};
use crate::scalars::{Ty, index_of};
use crate::stage::{Loop, Stage};
use crate::{named, unknown};
use oxyhalide::boundary::Boundary;
use oxyhalide::{self as oxy, Expr, LoopLevel, MemoryType, Reduction, Source};
use pyo3::prelude::*;

/// A function.
#[pyclass(frozen, eq, hash, from_py_object, module = "oxyhalide._native")]
#[derive(Clone, PartialEq, Hash)]
pub struct Func(pub oxy::Func);

impl From<Func> for oxy::Func {
    fn from(func: Func) -> oxy::Func {
        func.0
    }
}

/// A [`Func`] or an input [`Image`].
pub struct Readable(pub Source);

impl FromPyObject<'_, '_> for Readable {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Readable> {
        Ok(Readable(match value.cast::<Func>() {
            Ok(func) => (&func.get().0).into(),
            Err(_) => value.cast::<Image>()?.get().input(value.py())?.into(),
        }))
    }
}

#[pymethods]
impl Func {
    #[new]
    fn new(py: Python<'_>, name: &str, types: Vec<Ty>, rank: Option<usize>) -> PyResult<Func> {
        let types: Vec<_> = types.iter().map(|ty| ty.0).collect();
        build(py, || Func(oxy::Func::declared(name, Some(&types), rank)))
    }

    fn move_definitions(&self, py: Python<'_>) -> PyResult<Func> {
        edited(py, || Func(self.0.move_definitions()))
    }

    /// With no `consumers`, the stand-in for all of them.
    #[staticmethod]
    fn stand_in(
        py: Python<'_>,
        source: Readable,
        consumers: Option<Vec<Func>>,
        clone: bool,
    ) -> PyResult<Func> {
        let made = edited(py, || match (source.0, consumers) {
            (Source::Func(func), Some(consumers)) if clone => func.clone_in(consumers),
            (Source::Func(func), Some(consumers)) => func.in_(consumers),
            (Source::Func(func), None) => func.in_all(),
            (Source::Image(image), Some(consumers)) => image.in_(consumers),
            (Source::Image(image), None) => image.in_all(),
        });
        made.map(Func)
    }

    #[staticmethod]
    fn bounded(
        py: Python<'_>,
        kind: &str,
        source: Readable,
        region: Vec<Option<(Operand, Operand)>>,
        exterior: Vec<Operand>,
    ) -> PyResult<Func> {
        let boundary = match kind {
            "repeat_edge" => Boundary::RepeatEdge,
            "repeat_image" => Boundary::RepeatImage,
            "mirror_image" => Boundary::MirrorImage,
            "mirror_interior" => Boundary::MirrorInterior,
            "constant_exterior" => {
                Boundary::ConstantExterior(exterior.into_iter().map(Expr::from).collect())
            }
            _ => return Err(unknown(kind)),
        };
        let region: Vec<_> = region.into_iter().map(|pair| pair.map(|(a, b)| (a.0, b.0))).collect();
        build(py, || Func(boundary.apply(source.0, &region)))
    }

    /// Defines this as an inline reduction, and gives its results.
    fn reduce(
        &self,
        py: Python<'_>,
        kind: &str,
        domain: Option<&Domain>,
        value: Operand,
    ) -> PyResult<Vec<Node>> {
        let table = [
            ("sum", Reduction::Sum),
            ("product", Reduction::Product),
            ("minimum", Reduction::Minimum),
            ("maximum", Reduction::Maximum),
            ("argmin", Reduction::ArgMin),
            ("argmax", Reduction::ArgMax),
        ];
        let reduction = named(&table, kind)?;
        build(py, || nodes(reduction.over(domain.map(|domain| &domain.0), value, &self.0)))
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn is_defined(&self) -> bool {
        self.0.is_defined()
    }

    fn is_extern(&self) -> bool {
        self.0.is_extern()
    }

    fn rank(&self) -> usize {
        self.0.rank()
    }

    fn type_indices(&self) -> Vec<usize> {
        self.0.types().iter().copied().map(index_of).collect()
    }

    fn vars(&self) -> Vec<Node> {
        nodes(self.0.vars())
    }

    fn values(&self) -> Vec<Node> {
        nodes(self.0.values())
    }

    fn update_count(&self) -> usize {
        self.0.update_count()
    }

    fn update_args(&self, index: usize) -> Vec<Node> {
        nodes(self.0.update_args(index).unwrap_or_default())
    }

    fn update_values(&self, index: usize) -> Vec<Node> {
        nodes(self.0.update_values(index).unwrap_or_default())
    }

    fn update_domain(&self, index: usize) -> Option<Domain> {
        Some(Domain(self.0.update_rvars(index)?.first()?.domain().clone()))
    }

    fn output_buffers(&self, py: Python<'_>) -> PyResult<Vec<Image>> {
        build(py, || {
            self.0.output_buffers().into_iter().map(|out| Image(Role::Output(out))).collect()
        })
    }

    fn at(&self, py: Python<'_>, coordinates: Vec<Operand>) -> PyResult<Vec<Node>> {
        build(py, || nodes(self.0.values_at(coordinates)))
    }

    fn define(&self, py: Python<'_>, vars: Vec<PureVar>, values: Vec<Operand>) -> PyResult<()> {
        edit(py, || self.0.define(vars, values))
    }

    /// `operator` is `=`, or what comes before it in a compound assignment.
    fn assign(
        &self,
        py: Python<'_>,
        operator: &str,
        args: Vec<Operand>,
        values: Vec<Operand>,
    ) -> PyResult<()> {
        type Update = fn(&oxy::Func, Vec<Operand>, Vec<Operand>) -> oxy::Stage;
        let table: [(_, Update); 5] = [
            ("=", oxy::Func::assign),
            ("+", oxy::Func::add_assign),
            ("-", oxy::Func::sub_assign),
            ("*", oxy::Func::mul_assign),
            ("/", oxy::Func::div_assign),
        ];
        let update = named(&table, operator)?;
        edit(py, || update(&self.0, args, values))
    }

    /// With no `update`, the pure stage.
    fn stage(&self, py: Python<'_>, update: Option<usize>) -> PyResult<Stage> {
        match update {
            Some(index) => build(py, || Stage(self.0.update(index))),
            None => Ok(Stage(self.0.pure_stage())),
        }
    }

    fn place(&self, py: Python<'_>, what: &str, level: &Level) -> PyResult<()> {
        match what {
            "compute" => edit(py, || self.0.compute_at_level(&level.0)),
            "store" => edit(py, || self.0.store_at_level(&level.0)),
            "hoist" => edit(py, || self.0.hoist_storage_level(&level.0)),
            _ => Err(unknown(what)),
        }
    }

    fn store_in(&self, py: Python<'_>, memory: &str) -> PyResult<()> {
        use MemoryType::*;
        let memory = named(
            &[
                ("Auto", Auto),
                ("Heap", Heap),
                ("Stack", Stack),
                ("Register", Register),
                ("GPUShared", GpuShared),
            ],
            memory,
        )?;
        edit(py, || self.0.store_in(memory))
    }

    fn add_trace_tag(&self, py: Python<'_>, tag: &str) -> PyResult<()> {
        edit(py, || self.0.add_trace_tag(tag))
    }

    fn debug_to_file(&self, py: Python<'_>, path: std::path::PathBuf) -> PyResult<()> {
        edit(py, || self.0.debug_to_file(path))
    }

    fn direct(
        &self,
        py: Python<'_>,
        name: &str,
        vars: Vec<PureVar>,
        values: Vec<Operand>,
    ) -> PyResult<()> {
        let vars: Vec<_> = vars.into_iter().map(oxy::Var::from).collect();
        let values: Vec<_> = values.into_iter().map(Expr::from).collect();
        let f = &self.0;
        match (name, &vars[..], &values[..]) {
            ("async_", [], []) => edit(py, || f.async_()),
            ("memoize", [], []) => edit(py, || f.memoize()),
            ("trace_loads", [], []) => edit(py, || f.trace_loads()),
            ("trace_stores", [], []) => edit(py, || f.trace_stores()),
            ("trace_realizations", [], []) => edit(py, || f.trace_realizations()),
            ("reorder_storage", vars, []) => edit(py, || f.reorder_storage(vars)),
            ("bound", &[var], [min, extent]) => edit(py, || f.bound(var, min, extent)),
            ("set_estimate", &[var], [min, extent]) => {
                edit(py, || f.set_estimate(var, min, extent))
            }
            ("align_bounds", &[var], [modulus, rest]) => {
                edit(py, || f.align_bounds(var, modulus, rest))
            }
            ("align_extent", &[var], [value]) => edit(py, || f.align_extent(var, value)),
            ("align_storage", &[var], [value]) => edit(py, || f.align_storage(var, value)),
            ("bound_extent", &[var], [value]) => edit(py, || f.bound_extent(var, value)),
            ("bound_storage", &[var], [value]) => edit(py, || f.bound_storage(var, value)),
            ("fold_storage", &[var], [value]) => edit(py, || f.fold_storage(var, value)),
            _ => Err(unknown(name)),
        }
    }
}

/// A place in the loop nest.
#[pyclass(frozen, module = "oxyhalide._native")]
pub struct Level(pub LoopLevel);

#[pymethods]
impl Level {
    /// Outside every loop, or else inlined.
    #[new]
    fn new(root: bool) -> Level {
        Level(if root { LoopLevel::root() } else { LoopLevel::inlined() })
    }

    #[staticmethod]
    fn of_func(func: &Func, var: Loop) -> Level {
        Level(LoopLevel::new(&func.0, var))
    }

    #[staticmethod]
    fn of_stage(stage: &Stage, var: Loop) -> Level {
        Level(LoopLevel::of_stage(&stage.0, var))
    }

    fn set(&self, py: Python<'_>, other: &Level) -> PyResult<()> {
        edit(py, || self.0.set(&other.0))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
