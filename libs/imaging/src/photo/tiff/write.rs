//! Encodes any photograph as an uncompressed TIFF.

use crate::photo::{Depth, Error, Photo};
use std::io::{self, Seek, Write};
use tiff::encoder::{TiffEncoder, TiffValue, colortype};
use tiff::tags::{ExtraSamples, Tag};
use tiff::{TiffError, TiffResult};

pub fn write(photo: &Photo, file: impl Write + Seek) -> Result<(), Error> {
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
