//! Finds the user's Python line, and turns errors into exceptions that name it.

use crate::process::Compiling;
use oxyhalide::{Error, Location, attempt};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{create_exception, ffi, intern};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

create_exception!(
    oxyhalide,
    HalideError,
    PyException,
    "A mistake in an algorithm, a schedule or a call."
);

/// What a fix says in terms of the Rust API, and what it says instead.
const SPELLINGS: &[(&str, &str)] = &[
    ("pass one with `Call::param`, or `set` it first", "`set` it first"),
    ("pass one with `Call::input`, or `set` it first", "`set` it first"),
    ("call `define` on it first", "define it first, as in `f[x] = value`"),
    ("name the domain with `Reduction::over`", "pass the RDom as the first argument"),
    ("`ne(value, 0)`", "`value != 0`"),
    ("and `!`", "and `~`"),
    ("`in_all`", "`in_()`"),
    ("::new`", "`"),
    ("`Pipeline::", "`Pipeline."),
    ("`TailStrategy::", "`TailStrategy."),
];

static PACKAGE_FOLDER: OnceLock<String> = OnceLock::new();
/// What a callback last raised, on any thread, and the text that the failed call will quote.
static CAUSE: Mutex<Option<(String, PyErr)>> = Mutex::new(None);
static EDITS: AtomicU64 = AtomicU64::new(0);

/// Frames of files in this folder are never the user's.
#[pyfunction]
pub fn set_package_folder(folder: &Bound<'_, PyString>) {
    PACKAGE_FOLDER.get_or_init(|| folder.to_string_lossy().into_owned());
}

/// While this stays the same, no pipeline has changed.
pub fn edits() -> u64 {
    EDITS.load(Ordering::Acquire)
}

/// `message`, after the user's file and line.
#[pyfunction]
pub fn locate(py: Python<'_>, message: &str) -> String {
    format!("{}: {message}", caller(py))
}

/// The innermost Python frame outside the package.
pub fn caller(py: Python<'_>) -> Location {
    let search = || {
        // SAFETY: we are attached, and the result is null or a borrowed frame.
        let mut frame =
            unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }?;
        while !frame.is_none() {
            // SAFETY: `frame` is a frame, and the result a new reference to its code.
            let code = unsafe {
                Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame.as_ptr().cast()).cast())
            };
            let file = code.getattr(intern!(py, "co_filename")).ok()?;
            let file = file.cast::<PyString>().ok()?.to_string_lossy();
            if !PACKAGE_FOLDER.get().is_some_and(|folder| file.starts_with(folder)) {
                // SAFETY: `frame` is a frame.
                let line = unsafe { ffi::PyFrame_GetLineNumber(frame.as_ptr().cast()) };
                return Some(Location::new(&file, line.max(0) as u32));
            }
            frame = frame.getattr(intern!(py, "f_back")).ok()?;
        }
        None
    };
    search().unwrap_or_else(|| Location::new("<python>", 0))
}

/// Makes something at the user's line, and raises its first mistake.
pub fn build<T>(py: Python<'_>, make: impl FnOnce() -> T) -> PyResult<T> {
    caller(py).scope(|| attempt(make)).map_err(|error| raise(py, &error))
}

/// As [`build`], for a call that may change a pipeline.
pub fn edited<T>(py: Python<'_>, change: impl FnOnce() -> T) -> PyResult<T> {
    let outcome = build(py, change);
    EDITS.fetch_add(1, Ordering::Release);
    outcome
}

/// As [`edited`], without the result.
pub fn edit<T>(py: Python<'_>, change: impl FnOnce() -> T) -> PyResult<()> {
    edited(py, change).map(drop)
}

/// Does slow work at the user's line, while other Python threads run.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> oxyhalide::Result<T> + Send,
) -> PyResult<T> {
    let (at, compiling) = (caller(py), Compiling::begin(py));
    let outcome = py.detach(move || {
        let _compiling = compiling;
        at.scope(work)
    });
    outcome.map_err(|error| raise(py, &error))
}

/// The text of a callback's exception. [`raise`] finds the exception again by it.
#[cold]
pub fn keep_as_cause(py: Python<'_>, error: PyErr) -> String {
    let text = Some(error.value(py).to_string()).filter(|text| !text.is_empty());
    let text = text.unwrap_or_else(|| error.to_string().trim_end_matches([':', ' ']).to_owned());
    // Dropped outside the lock, since that can run any Python.
    let _older =
        CAUSE.lock().unwrap_or_else(PoisonError::into_inner).replace((text.clone(), error));
    text
}

#[cold]
pub fn raise(py: Python<'_>, error: &Error) -> PyErr {
    // The call path does not look for the user's line until it has failed.
    let known = error.location().filter(|at| !at.file().ends_with(".rs"));
    let mut text = format!("{}: {}", known.cloned().unwrap_or_else(|| caller(py)), error.message());
    if let Some(fix) = error.fix() {
        let in_python = |fix: String, (rust, python): &(&str, &str)| fix.replace(rust, python);
        text = format!("{text}\nhelp: {}", SPELLINGS.iter().fold(fix.to_owned(), in_python));
    }
    let is_quoted = |(quote, _): &mut (String, PyErr)| error.message().contains(&**quote);
    let cause = CAUSE.lock().unwrap_or_else(PoisonError::into_inner).take_if(is_quoted);
    match cause.map(|(_, cause)| cause) {
        // Such as `KeyboardInterrupt`.
        Some(cause) if !cause.is_instance_of::<PyException>(py) => cause,
        cause => {
            let raised = HalideError::new_err(text);
            raised.set_cause(py, cause);
            raised
        }
    }
}

/// An exception of type `E` at the user's line.
#[cold]
pub fn refuse<E: pyo3::PyTypeInfo>(py: Python<'_>, message: impl std::fmt::Display) -> PyErr {
    PyErr::new::<E, _>(format!("{}: {message}", caller(py)))
}
