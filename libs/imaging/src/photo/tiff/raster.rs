//! Gathers a TIFF's strips or tiles, of one sample or of all, into interleaved samples.

use super::decoding_error;
use crate::photo::read::{MAX_DECODER_BYTES, next};
use crate::photo::{Error, io_error};
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{PhotometricInterpretation, PlanarConfiguration, Tag};

/// CMYK and alpha.
const MAX_SAMPLES: usize = 5;

pub struct Raster {
    pub kind: ColorType,
    /// `kind.num_samples()` for each pixel, row by row.
    pub samples: Vec<u16>,
}

pub fn open<R: Read + Seek>(file: R) -> Result<Decoder<R>, Error> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = usize::try_from(MAX_DECODER_BYTES).unwrap_or(usize::MAX);
    limits.intermediate_buffer_size = limits.decoding_buffer_size;
    Ok(Decoder::new(file).map_err(decoding_error)?.with_limits(limits))
}

impl Raster {
    /// Goes chunk by chunk, because the decoder's `read_image` panics on planes stored in tiles.
    pub fn read(
        decoder: &mut Decoder<impl Read + Seek>,
        [width, height]: [usize; 2],
    ) -> Result<Raster, Error> {
        let kind = decoder.colortype().map_err(decoding_error)?;
        let (bits, count) = (usize::from(kind.bit_depth()), usize::from(kind.num_samples()));
        if count > MAX_SAMPLES {
            return Err(Error::Unsupported(format!("it has {count} channels")));
        }
        let layout = decoder.find_tag_unsigned(Tag::PlanarConfiguration).map_err(decoding_error)?;
        let planar = layout == Some(PlanarConfiguration::Planar.to_u16());
        let (planes, together) = if planar { (count, 1) } else { (1, count) };
        let (wide, tall) = decoder.chunk_dimensions();
        let (wide, tall) = (wide as usize, tall as usize);
        let (across, down) = (width.div_ceil(wide), height.div_ceil(tall));

        let mut samples = vec![0; width * height * count];
        for index in 0..planes * down * across {
            let (plane, top, left) =
                (index / across / down, index / across % down * tall, index % across * wide);
            let row_length = wide.min(width - left) * together;
            let chunk = decoder.read_chunk(index as u32).map_err(decoding_error)?;
            let chunk = unpack(chunk, bits, row_length)?;
            for (y, row) in (top..height).zip(chunk.chunks_exact(row_length)) {
                let places = samples[(y * width + left) * count + plane..].iter_mut();
                places.step_by(planes).zip(row).for_each(|(to, &from)| *to = from);
            }
        }
        Ok(Raster { kind, samples })
    }

    /// The decoder refuses palettes, so this shows it the indices as grey levels.
    pub fn read_indices(mut file: impl Read + Seek, size: [usize; 2]) -> Result<Raster, Error> {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(io_error)?;
        relabel_as_grey(&mut Cursor::new(&mut bytes[..])).map_err(io_error)?;
        Raster::read(&mut open(Cursor::new(bytes))?, size)
    }
}

/// Each row of samples narrower than a byte starts on a whole byte.
fn unpack(chunk: DecodingResult, bits: usize, row_length: usize) -> Result<Vec<u16>, Error> {
    match (chunk, bits) {
        (DecodingResult::U16(samples), 16) => Ok(samples),
        (DecodingResult::U8(bytes), 1 | 2 | 4 | 8) => {
            let sample =
                |row: &[u8], bit: usize| u16::from(row[bit / 8] << (bit % 8) >> (8 - bits));
            let rows = bytes.chunks_exact((row_length * bits).div_ceil(8));
            Ok(rows.flat_map(|row| (0..row_length).map(|i| sample(row, i * bits))).collect())
        }
        (DecodingResult::U8(_) | DecodingResult::U16(_) | DecodingResult::U32(_), _) => {
            Err(Error::Unsupported(format!("its samples have {bits} bits")))
        }
        _ => Err(Error::Unsupported("its samples are signed or floating-point".into())),
    }
}

/// Rewrites the photometric tag of the first directory.
fn relabel_as_grey(file: &mut Cursor<&mut [u8]>) -> io::Result<()> {
    let little = next::<2>(file)? == *b"II";
    let number = |file: &mut Cursor<&mut [u8]>, length: usize| {
        let mut bytes = [0; 8];
        file.read_exact(if little { &mut bytes[..length] } else { &mut bytes[8 - length..] })?;
        io::Result::Ok(if little { u64::from_le_bytes(bytes) } else { u64::from_be_bytes(bytes) })
    };
    // BigTIFF has a longer header, and wider offsets and counts.
    let (word, count_length) = if number(file, 2)? == 43 { (8, 8) } else { (4, 2) };
    file.seek(SeekFrom::Start(word as u64))?;
    let directory = number(file, word)?;
    file.seek(SeekFrom::Start(directory))?;
    for _ in 0..number(file, count_length)? {
        // An entry is a tag, a type, a count and a value.
        let tag = number(file, 2)?;
        file.seek_relative(2 + word as i64)?;
        if tag == u64::from(Tag::PhotometricInterpretation.to_u16()) {
            let grey = PhotometricInterpretation::BlackIsZero.to_u16();
            return file.write_all(&if little { grey.to_le_bytes() } else { grey.to_be_bytes() });
        }
        file.seek_relative(word as i64)?;
    }
    Ok(())
}
