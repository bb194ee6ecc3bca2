//! Reverse-mode differentiation.

use crate::arguments::Param;
use crate::errors::{detached, raise};
use crate::expr::Operand;
use crate::func::{Func, Readable};
use crate::stage::Stage;
use pyo3::prelude::*;

/// The derivatives of one output.
#[pyclass(frozen, module = "oxyhalide._native")]
pub struct Derivative(oxyhalide::Derivative);

#[pymethods]
impl Derivative {
    /// With no `adjoint`, the output is a loss.
    #[new]
    fn new(
        py: Python<'_>,
        output: &Func,
        adjoint: Option<Readable>,
        region: Vec<(Operand, Operand)>,
    ) -> PyResult<Derivative> {
        let derive = || match adjoint {
            Some(adjoint) => oxyhalide::propagate_adjoints(&output.0, adjoint.0, region),
            None => oxyhalide::gradients(&output.0),
        };
        detached(py, derive).map(Derivative)
    }

    /// By a `Param`, a `Stage` or an `Image`.
    fn of(&self, by: &Bound<'_, PyAny>) -> PyResult<Func> {
        let found = match (by.cast::<Param>(), by.cast::<Stage>()) {
            (Ok(param), _) => self.0.of_param(&param.get().0),
            (_, Ok(stage)) => self.0.of_stage(&stage.get().0),
            _ => self.0.of(by.extract::<Readable>()?.0),
        };
        found.map(Func).map_err(|error| raise(by.py(), &error))
    }
}
