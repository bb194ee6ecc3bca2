//! TIFF, through the `tiff` crate. The `image` crate's wrapper lacks palettes, grey or CMYK with
//! alpha, premultiplied alpha, JPEG compression in YCbCr, and BigTIFF.

mod raster;
mod read;
mod write;

pub(super) use read::{is_tiff, read};
pub(super) use write::write;

use super::{Error, damaged, io_error};
use tiff::TiffError;

fn decoding_error(error: TiffError) -> Error {
    match error {
        TiffError::IoError(error) => io_error(error),
        TiffError::UnsupportedError(error) => Error::Unsupported(error.to_string()),
        other => damaged(other),
    }
}
