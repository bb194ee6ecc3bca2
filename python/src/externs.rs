//! Extern stages whose work, and whose needs, are Python callbacks.

use crate::errors::{edit, keep_as_cause};
use crate::expr::{Operand, PureVar};
use crate::func::{Func, Readable};
use crate::scalars::{Ty, index_of, value};
use oxyhalide::{Buffer, Expr, ExternCall, ExternError, ExternFn, ExternStage};
use oxyhalide::{Source, Storage, Type, Untyped};
use pyo3::prelude::*;
use std::sync::Arc;

/// The address, the type, and each dimension's min, extent and stride.
type Description = (usize, usize, Vec<(i32, i32, i64)>);

fn describe(buffer: &Buffer<Untyped, impl Storage>) -> Description {
    let dims = buffer.dims().iter().map(|dim| (dim.min, dim.extent, dim.stride)).collect();
    (buffer.as_ptr().expose_provenance(), index_of(buffer.ty()), dims)
}

pub fn attached<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, ExternError> {
    let call = |py: Python<'_>| call(py).map_err(|error| keep_as_cause(py, error));
    Ok(Python::try_attach(call).ok_or("Python is shutting down")??)
}

fn values<'py>(
    py: Python<'py>,
    scalars: impl Iterator<Item = (Type, u64)>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    scalars.map(|(ty, bits)| value(py, ty, bits)).collect()
}

/// `compute` gets the scalars, and descriptions of the inputs and of the outputs.
///
/// An image is passed whole. For a function, `needs` gets its position among the inputs, a
/// dimension, 0 for the min or 1 for the extent, the scalars, and each min and extent to compute.
#[pyfunction]
pub fn define_extern(
    func: &Bound<'_, Func>,
    vars: Vec<PureVar>,
    types: Vec<Ty>,
    scalars: Vec<Operand>,
    inputs: Vec<Readable>,
    compute: Py<PyAny>,
    needs: Py<PyAny>,
) -> PyResult<()> {
    let mut stage = ExternStage::new(move |call: ExternCall| {
        let inputs: Vec<_> = call.inputs.iter().map(describe).collect();
        let outputs: Vec<_> = call.outputs.iter().map(describe).collect();
        attached(|py| {
            compute
                .call1(py, (values(py, call.scalars.iter().copied())?, inputs, outputs))
                .map(drop)
        })
    });
    let (needs, scalars) =
        (Arc::new(needs), scalars.into_iter().map(Expr::from).collect::<Vec<_>>());
    stage = scalars.iter().fold(stage, ExternStage::scalar);
    for (position, Readable(source)) in inputs.into_iter().enumerate() {
        let (needs, scalars, read) = (needs.clone(), scalars.clone(), source.clone());
        stage = stage.input(source, move |asked| match read {
            Source::Image(image) => image.region(),
            Source::Func(func) => {
                let asked = asked.iter().flat_map(|(min, extent)| [min, extent]);
                let args: Vec<_> = scalars.iter().chain(asked).cloned().collect();
                let bound = |dim, field| query(needs.clone(), [position, dim, field], &args);
                (0..func.rank()).map(|dim| (bound(dim, 0), bound(dim, 1))).collect()
            }
        });
    }
    let types: Vec<_> = types.iter().map(|ty| ty.0).collect();
    edit(func.py(), || func.get().0.define_extern(vars, &types, stage))
}

fn query(needs: Arc<Py<PyAny>>, [position, dim, field]: [usize; 3], args: &[Expr]) -> Expr {
    let types: Vec<_> = args.iter().map(Expr::ty).collect();
    let query = ExternFn::untyped("bounds query", &types.clone(), Type::I32, move |bits| {
        attached(|py| {
            let args = values(py, types.iter().copied().zip(bits.iter().copied()))?;
            Ok(needs.call1(py, (position, dim, field, args))?.extract::<i32>(py)? as u64)
        })
    });
    query.call(args)
}
