//! Turns a TIFF's samples into grey or RGB, with straight alpha.

use super::decoding_error;
use super::raster::{Raster, open};
use crate::photo::read::Stored;
use crate::photo::{Channels, Error, check_size};
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, Pixel};
use std::io::{Read, Seek};
use tiff::ColorType;
use tiff::tags::{CompressionMethod, ExtraSamples, PhotometricInterpretation, Tag};

/// What the samples before any alpha stand for.
enum Model {
    Grey,
    Rgb,
    Cmyk,
    /// As in a JPEG file.
    YCbCr,
    /// All the reds, then the greens, then the blues, each in 16 bits.
    Palette(Vec<u16>),
}

pub fn is_tiff(start: &[u8]) -> bool {
    matches!(start, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

pub fn read(mut file: impl Read + Seek) -> Result<Stored, Error> {
    let mut decoder = open(&mut file)?;
    let (width, height) = decoder.dimensions().map_err(decoding_error)?;
    let size = [width as usize, height as usize];
    check_size(size)?;
    let profile = decoder.get_tag_u8_vec(Tag::IccProfile).ok();
    let mut numbers =
        |tag| decoder.find_tag_unsigned_vec::<u16>(tag).ok().flatten().unwrap_or_default();
    let is_jpeg = numbers(Tag::Compression) == [CompressionMethod::ModernJPEG.to_u16()];
    let extra = numbers(Tag::ExtraSamples).first().and_then(|&code| ExtraSamples::from_u16(code));
    let orientation = numbers(Tag::Orientation)
        .first()
        .and_then(|&code| Orientation::from_exif(u8::try_from(code).ok()?))
        .unwrap_or(Orientation::NoTransforms);

    let indexed = [PhotometricInterpretation::RGBPalette.to_u16()];
    let (model, raster) = if numbers(Tag::PhotometricInterpretation) == indexed {
        (Model::Palette(numbers(Tag::ColorMap)), Raster::read_indices(file, size)?)
    } else {
        let model = match decoder.colortype().map_err(decoding_error)? {
            ColorType::Gray(_) | ColorType::Multiband { num_samples: 2, .. } => Model::Grey,
            ColorType::RGB(_) | ColorType::RGBA(_) => Model::Rgb,
            ColorType::CMYK(_) | ColorType::CMYKA(_) => Model::Cmyk,
            ColorType::YCbCr(8) if is_jpeg => Model::YCbCr,
            other => return Err(Error::Unsupported(format!("its pixels are {other:?}"))),
        };
        (model, Raster::read(&mut decoder, size)?)
    };
    Ok(Stored { image: interpret(&raster, &model, extra, [width, height])?, orientation, profile })
}

fn interpret(
    raster: &Raster,
    model: &Model,
    extra: Option<ExtraSamples>,
    size: [u32; 2],
) -> Result<DynamicImage, Error> {
    let (bits, count) = (raster.kind.bit_depth(), usize::from(raster.kind.num_samples()));
    if matches!(model, Model::Palette(colours) if colours.len() != 3 << bits) {
        return Err(Error::Damaged("its palette does not match its pixels".into()));
    }
    let has_alpha = count > model.samples() && extra != Some(ExtraSamples::Unspecified);
    let channels = Channels::of(!matches!(model, Model::Grey), has_alpha);
    let full = ((1 << bits) - 1) as f32;
    let values = raster.samples.chunks_exact(count).flat_map(|pixel| {
        let alpha = if has_alpha { f32::from(pixel[model.samples()]) / full } else { 1.0 };
        let weight = if extra == Some(ExtraSamples::AssociatedAlpha) { alpha } else { 1.0 };
        let colour = model.colour(pixel, full * weight.max(f32::MIN_POSITIVE));
        colour.into_iter().take(channels.colours()).chain(has_alpha.then_some(alpha))
    });

    fn image<P: Pixel>(
        [width, height]: [u32; 2],
        samples: impl Iterator<Item = P::Subpixel>,
    ) -> ImageBuffer<P, Vec<P::Subpixel>> {
        ImageBuffer::from_raw(width, height, samples.collect()).expect("each pixel has its samples")
    }
    // The casts saturate.
    let (narrow, wide) = (|v: f32| (v * 255.0 + 0.5) as u8, |v: f32| (v * 65535.0 + 0.5) as u16);
    use DynamicImage::*;
    Ok(match (channels, bits) {
        (Channels::Grey, 16) => ImageLuma16(image(size, values.map(wide))),
        (Channels::GreyAlpha, 16) => ImageLumaA16(image(size, values.map(wide))),
        (Channels::Rgb, 16) => ImageRgb16(image(size, values.map(wide))),
        (Channels::Rgba, 16) => ImageRgba16(image(size, values.map(wide))),
        (Channels::Grey, _) => ImageLuma8(image(size, values.map(narrow))),
        (Channels::GreyAlpha, _) => ImageLumaA8(image(size, values.map(narrow))),
        (Channels::Rgb, _) => ImageRgb8(image(size, values.map(narrow))),
        (Channels::Rgba, _) => ImageRgba8(image(size, values.map(narrow))),
    })
}

impl Model {
    fn samples(&self) -> usize {
        match self {
            Model::Grey | Model::Palette(_) => 1,
            Model::Rgb | Model::YCbCr => 3,
            Model::Cmyk => 4,
        }
    }

    /// Red, green and blue from 0 to 1, where a sample of `full` stands for 1.
    fn colour(&self, pixel: &[u16], full: f32) -> [f32; 3] {
        let at = |i: usize| f32::from(pixel[i]) / full;
        match self {
            Model::Grey => [at(0); 3],
            Model::Rgb => [0, 1, 2].map(at),
            Model::Cmyk => [0, 1, 2].map(|i| (1.0 - at(i)) * (1.0 - at(3))),
            Model::YCbCr => {
                let [blue, red] = [1, 2].map(|i| at(i) - 128.0 / 255.0);
                [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue].map(|d| at(0) + d)
            }
            // Writers scale 8-bit colours by 256 or by 257, and the high byte is right for both.
            Model::Palette(colours) => [0, 1, 2].map(|i| {
                f32::from(colours[i * colours.len() / 3 + usize::from(pixel[0])] >> 8) / 255.0
            }),
        }
    }
}
