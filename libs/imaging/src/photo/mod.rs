//! Photographs in PNG, JPEG, TIFF and WebP files. The files need the `photo` feature.
//!
//! Reading turns a photograph upright, and a palette or CMYK into RGB. Greyness, bit depth, alpha
//! and the colour profile are written back wherever the format can hold them.

#[cfg(feature = "photo")]
mod read;
#[cfg(feature = "photo")]
mod tiff;
#[cfg(feature = "photo")]
mod write;

use std::{fmt, io};

/// The most pixels in a photograph.
pub const MAX_PIXELS: usize = 1 << 28;
/// The greatest width or height of a photograph.
pub const MAX_SIDE: usize = 1 << 18;

/// An upright photograph in memory.
#[derive(Clone, PartialEq, Eq)]
pub struct Photo {
    width: usize,
    height: usize,
    channels: Channels,
    depth: Depth,
    samples: Vec<u16>,
    profile: Option<Vec<u8>>,
}

/// The samples of one pixel. Alpha comes last and is not premultiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channels {
    /// Brightness.
    Grey,
    /// Brightness and opacity.
    GreyAlpha,
    /// Red, green and blue.
    Rgb,
    /// Red, green, blue and opacity.
    Rgba,
}

/// The bits in one sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// Samples run from 0 to 255.
    Eight,
    /// Samples run from 0 to 65,535.
    Sixteen,
}

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Holds every photograph.
    Png,
    /// Lossy, with 8 bits and no alpha.
    Jpeg,
    /// Holds every photograph.
    Tiff,
    /// Written without loss, with 8 bits and always in colour.
    WebP,
}

/// Why a photograph could not be made, read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The reader or writer failed.
    #[error(transparent)]
    Io(io::Error),
    /// The file is in none of the four formats.
    #[error("this is not a PNG, JPEG, TIFF or WebP file; convert it to one of those")]
    UnknownFormat,
    /// The file ends before the picture does.
    #[error("the file is cut short; copy or download it again")]
    Truncated,
    /// The file breaks the rules of its format.
    #[error("the file is damaged ({0}); copy or export it again")]
    Damaged(String),
    /// The file uses a rare part of its format.
    #[error("cannot read this kind of picture ({0}); save it as an 8- or 16-bit PNG")]
    Unsupported(String),
    /// The width and height pass [`MAX_PIXELS`] or [`MAX_SIDE`].
    #[error(
        "{0}x{1} is past the limit of {MAX_PIXELS} pixels and {MAX_SIDE} a side; \
         use a smaller picture"
    )]
    TooLarge(usize, usize),
    /// The samples do not make a picture of the stated size and depth.
    #[error("the samples do not match the picture's size and depth, or there are none")]
    BadSamples,
    /// Writing this format would lose part of the picture.
    #[error("{0} cannot hold {1}; write a .png or .tif file")]
    DoesNotFit(Format, String),
}

impl Photo {
    /// Makes a photograph of interleaved samples, row by row from the top left.
    pub fn new(
        [width, height]: [usize; 2],
        channels: Channels,
        depth: Depth,
        samples: Vec<u16>,
    ) -> Result<Photo, Error> {
        check_size([width, height])?;
        if samples.len() != width * height * channels.count()
            || samples.iter().max().is_none_or(|&brightest| brightest > depth.white())
        {
            return Err(Error::BadSamples);
        }
        Ok(Photo { width, height, channels, depth, samples, profile: None })
    }

    /// Sets or removes the ICC colour profile. The samples stay as they are.
    #[must_use]
    pub fn with_profile(self, profile: Option<&[u8]>) -> Photo {
        Photo { profile: profile.map(<[u8]>::to_vec), ..self }
    }

    /// The width and height, in pixels.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }

    /// What the samples of a pixel mean.
    pub fn channels(&self) -> Channels {
        self.channels
    }

    /// The range of a sample.
    pub fn depth(&self) -> Depth {
        self.depth
    }

    /// The interleaved samples, row by row from the top left.
    pub fn samples(&self) -> &[u16] {
        &self.samples
    }

    /// The ICC colour profile.
    pub fn profile(&self) -> Option<&[u8]> {
        self.profile.as_deref()
    }

    /// Whether no pixel is transparent, even in part.
    pub fn is_opaque(&self) -> bool {
        let (count, white) = (self.channels.count(), self.depth.white());
        !self.channels.has_alpha()
            || self.samples.chunks_exact(count).all(|pixel| pixel[count - 1] == white)
    }

    /// The signature of the colour space that the profile describes, such as `RGB ` or `CMYK`.
    #[cfg(feature = "photo")]
    fn profile_space(&self) -> Option<&[u8]> {
        self.profile()?.get(16..20)
    }
}

impl fmt::Debug for Photo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Photo({}x{}, {:?}, {:?})", self.width, self.height, self.channels, self.depth)
    }
}

/// Refuses a width and height past [`MAX_PIXELS`] or [`MAX_SIDE`].
pub fn check_size([width, height]: [usize; 2]) -> Result<(), Error> {
    if width.max(height) > MAX_SIDE || width.saturating_mul(height) > MAX_PIXELS {
        return Err(Error::TooLarge(width, height));
    }
    Ok(())
}

impl Channels {
    /// The samples in a pixel.
    pub fn count(self) -> usize {
        self.colours() + usize::from(self.has_alpha())
    }

    /// The samples in a pixel, not counting alpha.
    pub fn colours(self) -> usize {
        if matches!(self, Channels::Grey | Channels::GreyAlpha) { 1 } else { 3 }
    }

    /// Whether the last sample is opacity.
    pub fn has_alpha(self) -> bool {
        matches!(self, Channels::GreyAlpha | Channels::Rgba)
    }

    #[cfg(feature = "photo")]
    fn of(colour: bool, alpha: bool) -> Channels {
        match (colour, alpha) {
            (false, false) => Channels::Grey,
            (false, true) => Channels::GreyAlpha,
            (true, false) => Channels::Rgb,
            (true, true) => Channels::Rgba,
        }
    }
}

impl Depth {
    /// The greatest sample.
    pub fn white(self) -> u16 {
        match self {
            Depth::Eight => 255,
            Depth::Sixteen => 65535,
        }
    }
}

#[cfg(feature = "photo")]
impl Format {
    /// The format that a file name's extension stands for, in upper or lower case.
    pub fn from_path(path: &std::path::Path) -> Option<Format> {
        match image::ImageFormat::from_path(path).ok()? {
            image::ImageFormat::Png => Some(Format::Png),
            image::ImageFormat::Jpeg => Some(Format::Jpeg),
            image::ImageFormat::Tiff => Some(Format::Tiff),
            image::ImageFormat::WebP => Some(Format::WebP),
            _ => None,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Format::Png => "PNG",
            Format::Jpeg => "JPEG",
            Format::Tiff => "TIFF",
            Format::WebP => "WebP",
        })
    }
}

#[cfg(feature = "photo")]
fn io_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::Truncated,
        io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => damaged(error),
        _ => Error::Io(error),
    }
}

/// Some decoders' messages have line breaks.
#[cfg(feature = "photo")]
fn damaged(error: impl fmt::Display) -> Error {
    Error::Damaged(error.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
}
