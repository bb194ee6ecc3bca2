//! `oxyhalide._native`: handles to the Rust API, and the conversions that must be quick or unsafe.
//!
//! Halide's names, overloads and literal rules live in the Python files beside this crate.

mod arguments;
mod buffer;
mod call;
mod capsule;
mod derivative;
mod devices;
mod dlpack;
mod errors;
mod expr;
mod externs;
mod func;
mod library;
mod nd;
mod pieces;
mod pipeline;
mod process;
mod profile;
mod protocol;
mod saved;
mod scalars;
mod stage;
mod trace;
mod tune;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        arguments::{Domain, Image, Param},
        buffer::{Memory, Strided},
        call::Caller,
        derivative::Derivative,
        devices::has_device,
        errors::{HalideError, locate, set_package_folder},
        expr::{Node, apply, convert, format, of_type},
        externs::define_extern,
        func::{Func, Level},
        library::Library,
        nd::define_arrays,
        pieces::{Pieces, fuses_multiply_adds, set_scratch_limit, thread_count},
        pipeline::{Kernel, Pipeline, host_target, normalize_target, revision, set_bundled_llvm},
        process::{after_fork_in_child, after_fork_in_parent, before_fork},
        profile::Profile,
        saved::load,
        stage::Stage,
        tune::{apply_schedule, tune},
    };
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // SAFETY: the callback does not use Python.
        unsafe { pyo3::ffi::Py_AtExit(Some(crate::process::before_exit)) };
        let names: Vec<_> = oxyhalide::Type::ALL.iter().map(ToString::to_string).collect();
        module.add("TYPE_NAMES", names)?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}

/// The entry of `table` that the Python side asked for by name.
fn named<T: Copy>(table: &[(&str, T)], name: &str) -> PyResult<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1).ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> PyErr {
    pyo3::exceptions::PyValueError::new_err(format!("`{name}` is unknown, or has other arguments"))
}
