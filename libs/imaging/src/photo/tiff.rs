//! The kinds of TIFF that the `image` crate lacks: with a palette, grey with alpha, and with
//! premultiplied alpha.

use super::read::{self, MAX_DECODER_BYTES, Stored, next};
use super::{Depth, Error, Photo, check_size, io_error};
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageFormat};
use std::io::{self, BufRead, Cursor, Read, Seek, SeekFrom, Write};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::encoder::{TiffEncoder, TiffValue, colortype};
use tiff::tags::{ExtraSamples, PhotometricInterpretation, Tag};
use tiff::{ColorType, TiffError, TiffResult};

pub(super) fn read(mut file: impl BufRead + Seek) -> Result<Stored, Error> {
    let mut tags = open(&mut file)?;
    let (width, height) = tags.dimensions().map_err(decoding_error)?;
    check_size([width as usize, height as usize])?;
    let mut numbers = |tag| tags.find_tag_unsigned_vec::<u16>(tag).ok().flatten();
    let palette = numbers(Tag::ColorMap).filter(|_| {
        numbers(Tag::PhotometricInterpretation)
            == Some(vec![PhotometricInterpretation::RGBPalette.to_u16()])
    });
    let alpha =
        numbers(Tag::ExtraSamples).and_then(|extra| ExtraSamples::from_u16(*extra.first()?));
    let orientation = numbers(Tag::Orientation)
        .and_then(|value| Orientation::from_exif(u8::try_from(*value.first()?).ok()?))
        .unwrap_or(Orientation::NoTransforms);
    let profile = tags.get_tag_u8_vec(Tag::IccProfile).ok();

    let mut image = if let Some(palette) = palette {
        read_indexed(file, &palette)?
    } else if let Ok(ColorType::Multiband { num_samples: 2, bit_depth: 8 | 16 }) = tags.colortype()
    {
        read_grey_alpha(tags)?
    } else {
        read::decode(file, ImageFormat::Tiff)?.image
    };
    if alpha == Some(ExtraSamples::AssociatedAlpha) {
        match &mut image {
            DynamicImage::ImageLumaA8(image) => unpremultiply(image, 2, u8::MAX),
            DynamicImage::ImageRgba8(image) => unpremultiply(image, 4, u8::MAX),
            DynamicImage::ImageLumaA16(image) => unpremultiply(image, 2, u16::MAX),
            DynamicImage::ImageRgba16(image) => unpremultiply(image, 4, u16::MAX),
            _ => {}
        }
    }
    Ok(Stored { image, orientation, profile })
}

fn open<R: Read + Seek>(file: R) -> Result<Decoder<R>, Error> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = usize::try_from(MAX_DECODER_BYTES).unwrap_or(usize::MAX);
    limits.intermediate_buffer_size = limits.decoding_buffer_size;
    Ok(Decoder::new(file).map_err(decoding_error)?.with_limits(limits))
}

fn read_grey_alpha(mut decoder: Decoder<impl Read + Seek>) -> Result<DynamicImage, Error> {
    let (width, height) = decoder.dimensions().map_err(decoding_error)?;
    let image = match decoder.read_image().map_err(decoding_error)? {
        DecodingResult::U8(v) => {
            ImageBuffer::from_raw(width, height, v).map(DynamicImage::ImageLumaA8)
        }
        DecodingResult::U16(v) => {
            ImageBuffer::from_raw(width, height, v).map(DynamicImage::ImageLumaA16)
        }
        _ => None,
    };
    image.ok_or_else(|| Error::Unsupported("grey and alpha are signed or stored apart".into()))
}

/// The decoder refuses palettes, so this shows it the indices as grey levels and looks them up.
fn read_indexed(mut file: impl Read + Seek, palette: &[u16]) -> Result<DynamicImage, Error> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(io_error)?;
    relabel_as_grey(&mut Cursor::new(&mut bytes[..])).map_err(io_error)?;
    let mut decoder = open(Cursor::new(bytes))?;
    let (width, height) = decoder.dimensions().map_err(decoding_error)?;
    let kind = decoder.colortype().map_err(decoding_error)?;
    let (ColorType::Gray(bits @ (1 | 2 | 4 | 8)), DecodingResult::U8(packed)) =
        (kind, decoder.read_image().map_err(decoding_error)?)
    else {
        return Err(Error::Unsupported("its palette has alpha or over 256 colours".into()));
    };
    let (bits, colours) = (usize::from(bits), 1 << bits);
    let row_bytes = (width as usize * bits).div_ceil(8);
    if palette.len() != 3 * colours || packed.len() < row_bytes * height as usize {
        return Err(Error::Damaged("its palette does not match its pixels".into()));
    }
    Ok(DynamicImage::ImageRgb8(ImageBuffer::from_fn(width, height, |x, y| {
        let bit = x as usize * bits;
        let byte = packed[y as usize * row_bytes + bit / 8];
        let index = usize::from(byte >> (8 - bits - bit % 8)) % colours;
        // All the reds come first, then the greens, then the blues, each in 16 bits.
        image::Rgb([0, 1, 2].map(|channel| (palette[channel * colours + index] >> 8) as u8))
    })))
}

/// Rewrites the photometric tag of the first directory, whose entries take 12 bytes each.
fn relabel_as_grey(file: &mut Cursor<&mut [u8]>) -> io::Result<()> {
    let [order, _, _, _, directory @ ..] = next::<8>(file)?;
    let little = order == b'I';
    let short = if little { u16::from_le_bytes } else { u16::from_be_bytes };
    let long = if little { u32::from_le_bytes } else { u32::from_be_bytes };
    file.seek(SeekFrom::Start(long(directory).into()))?;
    for _ in 0..short(next(file)?) {
        let [a, b, ..] = next::<12>(file)?;
        if short([a, b]) == Tag::PhotometricInterpretation.to_u16() {
            let grey = PhotometricInterpretation::BlackIsZero.to_u16();
            file.seek_relative(-4)?;
            return file.write_all(&if little { grey.to_le_bytes() } else { grey.to_be_bytes() });
        }
    }
    Ok(())
}

fn unpremultiply<T: Copy + Into<u32> + TryFrom<u32>>(samples: &mut [T], channels: usize, white: T) {
    for pixel in samples.chunks_exact_mut(channels) {
        let alpha = pixel[channels - 1].into().max(1);
        for sample in &mut pixel[..channels - 1] {
            let straight = ((*sample).into() * white.into() + alpha / 2) / alpha;
            *sample = T::try_from(straight).unwrap_or(white);
        }
    }
}

pub(super) fn write(photo: &Photo, file: impl Write + Seek) -> Result<(), Error> {
    let narrow = || photo.samples.iter().map(|&sample| sample as u8).collect::<Vec<_>>();
    match (photo.channels.colours(), photo.depth) {
        (1, Depth::Eight) => write_as::<colortype::Gray8>(photo, &narrow(), file),
        (_, Depth::Eight) => write_as::<colortype::RGB8>(photo, &narrow(), file),
        (1, Depth::Sixteen) => write_as::<colortype::Gray16>(photo, &photo.samples, file),
        (_, Depth::Sixteen) => write_as::<colortype::RGB16>(photo, &photo.samples, file),
    }
    .map_err(|error| match error {
        TiffError::IoError(error) => Error::Io(error),
        other => Error::Io(io::Error::other(other)),
    })
}

fn write_as<C: colortype::ColorType>(
    photo: &Photo,
    samples: &[C::Inner],
    file: impl Write + Seek,
) -> TiffResult<()>
where
    [C::Inner]: TiffValue,
{
    let mut encoder = TiffEncoder::new(file)?;
    let mut image = encoder.new_image::<C>(photo.width as u32, photo.height as u32)?;
    if photo.channels.has_alpha() {
        image.extra_samples(&[ExtraSamples::UnassociatedAlpha])?;
    }
    if let Some(profile) = photo.profile() {
        // The ICC specification gives this tag the type UNDEFINED.
        let directory = image.encoder();
        let entry = directory.write_entry_bytes(tiff::tags::Type::UNDEFINED, profile)?;
        directory.extend_from(&[(Tag::IccProfile, entry)].into_iter().collect());
    }
    image.write_data(samples)
}

fn decoding_error(error: TiffError) -> Error {
    match error {
        TiffError::IoError(error) => io_error(error),
        TiffError::UnsupportedError(error) => Error::Unsupported(error.to_string()),
        other => Error::Damaged(other.to_string()),
    }
}
