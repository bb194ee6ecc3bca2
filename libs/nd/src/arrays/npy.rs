//! NumPy's `.npy` files, and the `.npz` archives of them.

use super::error::refuse;
use super::layout::checked_size;
use super::memory::Memory;
use super::{Array, DType, Device, Error, ErrorKind, Kind, Result};
use ndarray_npy::npy::header::{Header, Layout, ReadHeaderError};
use std::io::{self, Read, Seek, Write};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const LETTERS: [(Kind, &str); 5] = [
    (Kind::Bool, "b"),
    (Kind::Signed, "i"),
    (Kind::Unsigned, "u"),
    (Kind::Float, "f"),
    (Kind::Complex, "c"),
];
/// The marks of this machine's byte order and of the other.
const ORDERS: [char; 2] = if cfg!(target_endian = "little") { ['<', '>'] } else { ['>', '<'] };
/// NumPy's own limit. The header of an array of numbers has at most 1,500 bytes.
const LONGEST_HEADER: u64 = 10_000;

impl Array {
    /// Reads one array in the `.npy` format, in either byte order and either order of axes.
    pub fn read_npy(mut reader: impl Read) -> Result<Array> {
        read(&mut reader)
    }

    /// Writes the array in the `.npy` format, which has every type but `BF16`.
    pub fn write_npy(&self, mut writer: impl Write) -> Result<()> {
        write(self, &mut writer)
    }

    /// Reads the arrays of an `.npz` archive, with their names.
    pub fn read_npz(reader: impl Read + Seek) -> Result<Vec<(String, Array)>> {
        let mut archive = ZipArchive::new(reader).map_err(archive_error)?;
        let members = 0..archive.len();
        let member = |index| {
            let mut file = archive.by_index(index).map_err(archive_error)?;
            let name = file.name().to_owned();
            // The checksum is only compared at the member's end.
            let array = read(&mut file).and_then(|array| {
                match file.read(&mut [0]).map_err(reading_error)? {
                    0 => Ok(array),
                    _ => refuse!(Value, "more data follows the array"),
                }
            });
            let array = array.map_err(|e| Error::new(e.kind(), format_args!("{name:?}: {e}")))?;
            Ok((name.strip_suffix(".npy").unwrap_or(&name).to_owned(), array))
        };
        members.map(member).collect()
    }

    /// Writes named arrays as an `.npz` archive, deflated if `compress` is set.
    pub fn write_npz(
        writer: impl Write + Seek,
        arrays: &[(impl AsRef<str>, Array)],
        compress: bool,
    ) -> Result<()> {
        let method = if compress { CompressionMethod::Deflated } else { CompressionMethod::Stored };
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        let mut archive = ZipWriter::new(writer);
        for (name, array) in arrays {
            archive.start_file(format!("{}.npy", name.as_ref()), options).map_err(archive_error)?;
            write(array, &mut archive)?;
        }
        Ok(archive.finish().map_err(archive_error)?.flush()?)
    }
}

fn archive_error(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => reading_error(error),
        other => Error::new(ErrorKind::Value, other),
    }
}

fn reading_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            Error::new(ErrorKind::Value, "the file is cut short; copy or save it again")
        }
        io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => {
            Error::new(ErrorKind::Value, format_args!("the file is damaged: {error}"))
        }
        _ => error.into(),
    }
}

fn dtype_of(descriptor: &str) -> Option<DType> {
    let (letter, bytes) =
        descriptor.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1)?;
    DType::of(LETTERS.iter().find(|entry| entry.1 == letter)?.0, bytes.parse().ok()?)
}

fn read(reader: &mut dyn Read) -> Result<Array> {
    let mut start = reader.take(LONGEST_HEADER);
    let Header { type_descriptor, layout, mut shape } = match Header::from_reader(&mut start) {
        Ok(header) => header,
        Err(ReadHeaderError::Io(error)) if start.limit() > 0 => return Err(reading_error(error)),
        Err(_) => refuse!(Value, "this is not a .npy file, or its header is damaged"),
    };
    let descriptor = type_descriptor.as_string().map_or("", String::as_str);
    let Some(dtype) = dtype_of(descriptor) else {
        refuse!(Value, "an array cannot hold elements of type {:.80}", type_descriptor.to_string())
    };
    let size = checked_size(&shape)?;
    let memory = Memory::new(dtype, size, Device::Cpu)?;
    // SAFETY: the memory is new and initialised, and has this many bytes.
    let bytes =
        unsafe { std::slice::from_raw_parts_mut(memory.address(dtype, 0), size * dtype.bytes()) };
    reader.read_exact(bytes).map_err(reading_error)?;
    if dtype == DType::Bool {
        bytes.iter_mut().for_each(|byte| *byte = (*byte != 0).into());
    } else if descriptor.starts_with(ORDERS[1]) {
        bytes.chunks_exact_mut(dtype.real().bytes()).for_each(<[u8]>::reverse);
    }
    if !layout.is_fortran() {
        return Ok(Array::from_memory(memory, dtype, Device::Cpu, &shape));
    }
    shape.reverse();
    Array::from_memory(memory, dtype, Device::Cpu, &shape).transpose()
}

fn write(array: &Array, writer: &mut dyn Write) -> Result<()> {
    let dtype = array.dtype();
    if dtype == DType::BF16 {
        refuse!(Type, "the .npy format has no bfloat16; cast the array to float32");
    }
    let order = if dtype.bytes() == 1 { '|' } else { ORDERS[0] };
    let letter = LETTERS.iter().find(|entry| entry.0 == dtype.kind()).expect("all are listed").1;
    let header = Header {
        type_descriptor: format!("'{order}{letter}{}'", dtype.bytes()).parse().expect("a string"),
        layout: Layout::Standard,
        shape: array.shape().to_vec(),
    };
    let memory = array.dense_memory()?;
    memory.fetch(false)?;
    writer.write_all(&header.to_bytes().expect("the header is short"))?;
    // SAFETY: the memory holds exactly these elements, and is not written while we hold it.
    let bytes = unsafe {
        std::slice::from_raw_parts(memory.address(dtype, 0), array.size() * dtype.bytes())
    };
    Ok(writer.write_all(bytes)?)
}
