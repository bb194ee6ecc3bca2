//! Trace events, as the arguments of a Python callback.

use crate::externs::attached;
use crate::scalars::{index_of, value};
use oxyhalide::{ExternError, TraceEvent};
use pyo3::prelude::*;

/// `callback` gets the event's text, and then its fields.
pub fn deliver(callback: &Py<PyAny>, event: &TraceEvent) -> Result<(), ExternError> {
    let TraceEvent { kind, name, element, ty, points, region, window, tag, thread, .. } = event;
    attached(|py| {
        let values = event.bits.iter().map(|&bits| value(py, *ty, bits));
        let values = values.collect::<PyResult<Vec<_>>>()?;
        let (text, kind, ty) = (event.to_string(), format!("{kind:?}"), index_of(*ty));
        let fields = (text, kind, name, element, ty, points, values, region, window, tag, thread);
        callback.call1(py, fields).map(drop)
    })
}
