//! Arrays as `.npy` and `.npz` files, as pickles and as lists.

use super::arguments::{Given, Place, Shape, to_python};
use super::dtype::Dt;
use super::{Outcome, PyArray, ready, wrap};
use oxyhalide_nd::{Array, Scalar};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};
use std::io::{self, Read, Seek, SeekFrom, Write};

/// The most that passes through one `bytes` object.
const CHUNK: usize = 1 << 20;

/// A binary file of Python's, and the first exception that it raised.
struct File<'py>(Bound<'py, PyAny>, Option<PyErr>);

impl<'py> File<'py> {
    fn with<T>(
        file: Bound<'py, PyAny>,
        work: impl FnOnce(&mut Self) -> oxyhalide_nd::Result<T>,
    ) -> Outcome<T> {
        let mut file = File(file, None);
        work(&mut file).map_err(|error| file.1.map_or_else(|| error.into(), Into::into))
    }

    fn attempt<T>(
        &mut self,
        call: impl FnOnce(&Bound<'py, PyAny>) -> PyResult<T>,
    ) -> io::Result<T> {
        call(&self.0).map_err(|error| {
            self.1.get_or_insert(error);
            io::ErrorKind::Other.into()
        })
    }
}

impl Read for File<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.attempt(|file| {
            let bytes = file.call_method1("read", (buffer.len().min(CHUNK),))?;
            Ok(bytes.extract::<&[u8]>()?.read(buffer)?)
        })
    }
}

impl Write for File<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(CHUNK)];
        let written = self.attempt(|file| file.call_method1("write", (bytes,))?.extract())?;
        Ok(Option::unwrap_or(written, bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|file| file.call_method0("flush").map(drop))
    }
}

impl Seek for File<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let arguments: (i128, i32) = match to {
            SeekFrom::Start(offset) => (offset.into(), 0),
            SeekFrom::Current(offset) => (offset.into(), 1),
            SeekFrom::End(offset) => (offset.into(), 2),
        };
        self.attempt(|file| file.call_method1("seek", arguments)?.extract())
    }
}

#[pyfunction(name = "_read_npy")]
fn read_npy(file: Bound<'_, PyAny>) -> Outcome {
    File::with(file, |file| Array::read_npy(file)).map(PyArray)
}

#[pyfunction(name = "_write_npy")]
fn write_npy(file: Bound<'_, PyAny>, array: Given<'_>) -> Outcome<()> {
    let array = ready(file.py(), &array)?;
    File::with(file, |file| array.write_npy(file))
}

#[pyfunction(name = "_read_npz")]
fn read_npz(file: Bound<'_, PyAny>) -> Outcome<Vec<(String, PyArray)>> {
    let arrays = File::with(file, |file| Array::read_npz(file))?;
    Ok(arrays.into_iter().map(|(name, array)| (name, PyArray(array))).collect())
}

#[pyfunction(name = "_write_npz")]
fn write_npz(
    file: Bound<'_, PyAny>,
    arrays: Vec<(String, Bound<'_, PyAny>)>,
    compress: bool,
) -> Outcome<()> {
    let named = |(name, value): (String, Bound<'_, PyAny>)| {
        Ok((name, ready(value.py(), &*value.extract::<Given>()?)?.clone()))
    };
    let arrays = arrays.into_iter().map(named).collect::<Outcome<Vec<_>>>()?;
    File::with(file, |file| Array::write_npz(file, &arrays, compress))
}

/// Pickles hold little-endian elements in row-major order.
fn swap_if_big_endian(bytes: &mut [u8], dtype: Dt) {
    if cfg!(target_endian = "big") {
        bytes.chunks_exact_mut(dtype.0.real().bytes()).for_each(<[u8]>::reverse);
    }
}

pub fn pickled<'py>(py: Python<'py>, array: &Array) -> Outcome<Bound<'py, PyTuple>> {
    let (mut bytes, dtype) = (ready(py, array)?.to_bytes()?, Dt(array.dtype()));
    swap_if_big_endian(&mut bytes, dtype);
    let fields = (PyBytes::new(py, &bytes), array.shape(), dtype, array.device().to_string());
    let function = py.import("oxyhalide.nd._core")?.getattr("_unpickle_v1")?;
    Ok((function, fields).into_pyobject(py)?)
}

#[pyfunction(name = "_unpickle_v1")]
fn unpickle_v1(mut bytes: Vec<u8>, shape: Shape, dtype: Dt, device: Place) -> Outcome {
    swap_if_big_endian(&mut bytes, dtype);
    wrap(Array::from_bytes(&bytes, &shape.0, dtype.0)?.to_device(device.0))
}

/// Nested lists of this shape, filled from `scalars`.
pub fn nested<'py>(
    py: Python<'py>,
    shape: &[usize],
    scalars: &mut impl Iterator<Item = Scalar>,
) -> PyResult<Bound<'py, PyAny>> {
    let [length, inner @ ..] = shape else {
        return to_python(py, scalars.next().expect("there is a number for each place"));
    };
    let list = PyList::empty(py);
    (0..*length).try_for_each(|_| list.append(nested(py, inner, scalars)?))?;
    Ok(list.into_any())
}

functions!(read_npy read_npz unpickle_v1 write_npy write_npz);
