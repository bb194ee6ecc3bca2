//! Encodes a photograph, converting it only as far as the format demands.

use super::{Depth, Error, Format, Photo, tiff};
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder, webp::WebPEncoder};
use image::{ExtendedColorType, ImageEncoder, ImageError};
use std::io::{self, Seek, Write};

const JPEG_QUALITY: u8 = 95;

impl Photo {
    /// Says in words what writing `format` would change, or why it would be refused: for its size,
    /// or for transparent pixels in a JPEG.
    pub fn changes_for(&self, format: Format) -> Result<Vec<&'static str>, Error> {
        let longest_side = match format {
            Format::Png | Format::Tiff => return Ok(Vec::new()),
            Format::Jpeg => 65500, // The most that libjpeg reads.
            Format::WebP => 16383,
        };
        if self.width.max(self.height) > longest_side {
            return Err(Error::DoesNotFit(format, format!("over {longest_side} pixels a side")));
        }
        if format == Format::Jpeg && !self.is_opaque() {
            return Err(Error::DoesNotFit(format, "transparent pixels".into()));
        }
        let changes = [
            (self.depth == Depth::Sixteen, "16-bit samples are rounded to 8 bits"),
            (format == Format::WebP && self.channels.colours() == 1, "grey is stored as RGB"),
            (self.loses_profile(format), "the grey colour profile is left out"),
        ];
        Ok(changes.into_iter().filter_map(|(happens, change)| happens.then_some(change)).collect())
    }

    /// Writes a whole file, with the changes that [`changes_for`](Self::changes_for) lists.
    pub fn write(&self, file: impl Write + Seek, format: Format) -> Result<(), Error> {
        self.changes_for(format)?;
        match format {
            Format::Png => self.encode(PngEncoder::new(file), format),
            Format::Jpeg => self.encode(JpegEncoder::new_with_quality(file, JPEG_QUALITY), format),
            Format::WebP => self.encode(WebPEncoder::new_lossless(file), format),
            Format::Tiff => tiff::write(self, file),
        }
    }

    fn loses_profile(&self, format: Format) -> bool {
        format == Format::WebP && self.profile_space() == Some(b"GRAY")
    }

    fn encode(&self, mut encoder: impl ImageEncoder, format: Format) -> Result<(), Error> {
        use ExtendedColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
        let count = self.channels.count();
        let kept = if format == Format::Jpeg { self.channels.colours() } else { count };
        let samples = self.samples.chunks_exact(count).flat_map(|pixel| &pixel[..kept]);
        let (bytes, kinds): (Vec<u8>, _) = if format == Format::Png && self.depth == Depth::Sixteen
        {
            (samples.flat_map(|sample| sample.to_ne_bytes()).collect(), [L16, La16, Rgb16, Rgba16])
        } else {
            let step = u32::from(self.depth.white() / 255);
            let rounded = samples.map(|&sample| ((u32::from(sample) + step / 2) / step) as u8);
            (rounded.collect(), [L8, La8, Rgb8, Rgba8])
        };
        if let Some(profile) = self.profile.clone().filter(|_| !self.loses_profile(format)) {
            encoder.set_icc_profile(profile).map_err(|error| Error::Io(io::Error::other(error)))?;
        }
        let (width, height) = (self.width as u32, self.height as u32);
        encoder.write_image(&bytes, width, height, kinds[kept - 1]).map_err(|error| match error {
            ImageError::IoError(error) => Error::Io(error),
            other => Error::Io(io::Error::other(other)),
        })
    }
}
