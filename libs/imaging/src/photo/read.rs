//! Decodes a file into an upright photograph.

use super::{Channels, Depth, Error, MAX_PIXELS, Photo, check_size, damaged, io_error, tiff};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use std::io::{self, BufRead, Read, Seek, SeekFrom};

/// Room for the largest picture, at 8 bytes a pixel, and for a decoder's copy of it.
pub(super) const MAX_DECODER_BYTES: u64 = 17 * MAX_PIXELS as u64;

/// A picture as its file stores it.
pub(super) struct Stored {
    pub image: DynamicImage,
    pub orientation: Orientation,
    pub profile: Option<Vec<u8>>,
}

impl Photo {
    /// Reads a whole file, whose content tells its format. Of an animation or a TIFF with several
    /// pages, it reads the first picture.
    pub fn read(mut file: impl BufRead + Seek) -> Result<Photo, Error> {
        file.rewind().map_err(Error::Io)?;
        let mut start = Vec::new();
        file.by_ref().take(16).read_to_end(&mut start).map_err(Error::Io)?;
        file.rewind().map_err(Error::Io)?;
        let stored = match image::guess_format(&start).ok() {
            _ if tiff::is_tiff(&start) => tiff::read(file)?,
            Some(format @ (ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP)) => {
                check_complete(&mut file, format).map_err(io_error)?;
                decode(file, format)?
            }
            _ => return Err(Error::UnknownFormat),
        };
        stored.upright()
    }
}

fn decode(mut file: impl BufRead + Seek, format: ImageFormat) -> Result<Stored, Error> {
    file.rewind().map_err(Error::Io)?;
    let mut reader = ImageReader::with_format(file, format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODER_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(decoding_error)?;
    let (width, height) = decoder.dimensions();
    check_size([width as usize, height as usize])?;
    let orientation = decoder.orientation().map_err(decoding_error)?;
    let profile = decoder.icc_profile().map_err(decoding_error)?;
    let image = DynamicImage::from_decoder(decoder).map_err(decoding_error)?;
    Ok(Stored { image, orientation, profile })
}

impl Stored {
    fn upright(self) -> Result<Photo, Error> {
        let Stored { mut image, orientation, profile } = self;
        image.apply_orientation(orientation);
        let (colour, bytes) = (image.color(), image.as_bytes());
        let (depth, samples) = if colour.bytes_per_pixel() == colour.channel_count() {
            (Depth::Eight, bytes.iter().map(|&byte| byte.into()).collect())
        } else {
            let pairs = bytes.as_chunks().0;
            (Depth::Sixteen, pairs.iter().map(|&pair| u16::from_ne_bytes(pair)).collect())
        };
        let size = [image.width() as usize, image.height() as usize];
        let channels = Channels::of(colour.has_color(), colour.has_alpha());
        let mut photo = Photo { profile, ..Photo::new(size, channels, depth, samples)? };
        if photo.profile_space() == Some(b"CMYK") {
            photo.profile = None; // The samples are RGB by now.
        }
        Ok(photo)
    }
}

/// The JPEG and WebP decoders make up the pixels that a file lacks, so look for its end first.
fn check_complete(file: &mut (impl BufRead + Seek), format: ImageFormat) -> io::Result<()> {
    match format {
        ImageFormat::Jpeg => find_jpeg_end(file),
        ImageFormat::WebP => {
            let [_, _, _, _, length @ ..] = next::<8>(file)?;
            let end = 8 + u64::from(u32::from_le_bytes(length));
            let complete = file.seek(SeekFrom::End(0))? >= end;
            if complete { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
        }
        _ => Ok(()),
    }
}

/// Steps over whole segments, because a thumbnail inside one has an end marker of its own.
fn find_jpeg_end(file: &mut (impl BufRead + Seek)) -> io::Result<()> {
    loop {
        file.skip_until(0xFF)?;
        let mut marker = 0xFF;
        while marker == 0xFF {
            [marker] = next(file)?;
        }
        match marker {
            0xD9 => return Ok(()),
            // An escaped byte, restarts and the start of the image have no length.
            0x00 | 0x01 | 0xD0..=0xD8 => {}
            _ => {
                let length = u16::from_be_bytes(next(file)?);
                file.seek_relative(length.saturating_sub(2).into())?;
            }
        }
    }
}

pub(super) fn next<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

fn decoding_error(error: ImageError) -> Error {
    match error {
        ImageError::IoError(error) => io_error(error),
        ImageError::Unsupported(error) => Error::Unsupported(error.to_string()),
        ImageError::Limits(_) => Error::Unsupported("it needs too much memory".into()),
        other => damaged(other),
    }
}
