//! NumPy's `.npy` files. A buffer's dimensions are NumPy's axes reversed.

use crate::entry::tuple;
use crate::files::{InputFile, OutputFile};
use crate::{Error, Input, Result};
use ndarray::{ArrayD, ArrayViewD, ShapeBuilder};
use ndarray_npy::npy::header::{Header, ReadHeaderError};
use ndarray_npy::{ReadNpyError, ReadableElement, WritableElement, WriteNpyExt};
use oxyhalide::{AnyBuffer, Buffer, Element, Type};
use std::io::{ErrorKind, Read, Seek};
use std::path::Path;

/// The most elements in an array, or along an axis of an empty one.
const MAX_ELEMENTS: usize = 1 << 30;
const TRUNCATED: &str = "the file is cut short; copy or save it again";

/// Calls a function that is generic in the element type, for the types that entries use.
macro_rules! with_element {
    ($ty:expr, $function:ident($($argument:expr),*)) => {
        match $ty {
            Type::U8 => $function::<u8>($($argument),*),
            Type::U16 => $function::<u16>($($argument),*),
            Type::F32 => $function::<f32>($($argument),*),
            other => unreachable!("no entry has arrays of {other}"),
        }
    };
}

pub(crate) fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// NumPy's name for a type.
pub(crate) fn dtype_name(ty: Type) -> String {
    spell_out(&ty.to_string())
}

/// Turns `u16` into `uint16`, and `f32` into `float32`.
fn spell_out(short: &str) -> String {
    short.replacen('i', "int", 1).replacen('u', "uint", 1).replacen('f', "float", 1)
}

/// NumPy's name for the type that a header describes, such as `float64` for `<f8`.
fn stored_dtype(header: &Header) -> String {
    let number = header.type_descriptor.as_string().and_then(|text| {
        let (kind, bytes) = text.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1)?;
        let bits = bytes.parse::<u32>().ok()?.checked_mul(8)?;
        "iuf".contains(kind).then(|| spell_out(&format!("{kind}{bits}")))
    });
    number.unwrap_or_else(|| format!("{:.40}", header.type_descriptor.to_string()))
}

/// Reads the header only, and checks the type, the size and that the file holds what it promises.
pub(crate) fn read_shape(
    file: &mut InputFile,
    input: &Input,
    pipeline: &str,
) -> Result<Vec<usize>> {
    let path = file.path;
    let header = Header::from_reader(&mut file.reader).map_err(|error| match error {
        ReadHeaderError::Io(e) if e.kind() == ErrorKind::UnexpectedEof => {
            Error::file(path, TRUNCATED)
        }
        ReadHeaderError::Io(e) => Error::reading(path, &e),
        ReadHeaderError::Parse(_) => Error::file(path, "its header is damaged; save it again"),
    })?;
    let (stored, needed) = (stored_dtype(&header), dtype_name(input.ty));
    if stored != needed {
        let fix = format!("convert it with .astype(numpy.{needed})");
        return Err(Error::file(
            path,
            format!("it holds {stored}, but {pipeline} needs {input}; {fix}"),
        ));
    }
    let elements = count(&header.shape).map_err(|problem| Error::file(path, problem))?;
    let failed = |error| Error::reading(path, &error);
    let start = file.reader.stream_position().map_err(failed)?;
    let end = start + elements as u64 * input.ty.bytes() as u64;
    match file.reader.get_ref().metadata().map_err(failed)?.len() {
        length if length < end => Err(Error::file(path, TRUNCATED)),
        length if length > end => {
            Err(Error::file(path, "more data follows the array; save one array a file"))
        }
        _ => Ok(header.shape),
    }
}

/// The elements in an array of this shape, unless that is past the limit.
pub(crate) fn count(shape: &[usize]) -> std::result::Result<usize, String> {
    let nonempty = shape.iter().fold(1, |total: usize, &n| total.saturating_mul(n.max(1)));
    if nonempty > MAX_ELEMENTS {
        let shape = tuple(shape);
        return Err(format!(
            "the shape {shape} is past the limit of {MAX_ELEMENTS} elements; work on smaller parts"
        ));
    }
    Ok(shape.iter().product())
}

/// The extents of the buffer for a shape that is within the limit.
pub(crate) fn extents(shape: &[usize]) -> Vec<i32> {
    shape.iter().rev().map(|&length| length as i32).collect()
}

/// Reads a file that `read_shape` accepted into a dense, aligned buffer.
pub(crate) fn read(file: InputFile, ty: Type) -> Result<AnyBuffer> {
    fn array<T: ReadableElement + WritableElement>(
        mut reader: impl Read,
    ) -> std::result::Result<ArrayD<T>, ReadNpyError> {
        let Header { type_descriptor, layout, shape } = Header::from_reader(&mut reader)?;
        // Some writers give bytes an order, as `<u1`, which NumPy reads but `ndarray_npy` refuses.
        let descriptor = if size_of::<T>() == 1 { T::type_descriptor() } else { type_descriptor };
        let elements = T::read_to_end_exact_vec(reader, &descriptor, shape.iter().product())?;
        ArrayD::from_shape_vec(shape.set_f(layout.is_fortran()), elements)
            .map_err(|_| ReadNpyError::LengthOverflow)
    }

    fn read_as<T: Element + ReadableElement + WritableElement>(
        mut file: InputFile,
    ) -> Result<AnyBuffer> {
        file.reader.rewind().map_err(|error| Error::reading(file.path, &error))?;
        let array = array::<T>(file.reader).map_err(|error| {
            Error::file(file.path, format!("{error}; save it again with numpy.save"))
        })?;
        let mut buffer = Buffer::<T>::new(extents(array.shape()))?;
        let elements = buffer.as_mut_slice().expect("a new buffer is dense");
        elements.iter_mut().zip(&array).for_each(|(to, from)| *to = *from);
        Ok(buffer.untyped())
    }
    with_element!(ty, read_as(file))
}

pub(crate) fn write(file: &OutputFile, buffer: AnyBuffer) -> Result<()> {
    fn write_as<T: Element + WritableElement>(file: &OutputFile, buffer: AnyBuffer) -> Result<()> {
        let buffer = buffer.typed::<T>()?;
        let shape: Vec<_> = buffer.extents().iter().rev().map(|&n| n as usize).collect();
        let elements = buffer.as_slice().expect("outputs are dense");
        let array = ArrayViewD::from_shape(shape, elements).expect("the shape is the buffer's");
        file.replace(|writer| array.write_npy(writer))
    }
    with_element!(buffer.ty(), write_as(file, buffer))
}
