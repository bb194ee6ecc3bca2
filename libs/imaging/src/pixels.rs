//! Borrowed pictures: what the filters read and write.

use oxyhalide_runtime::{Dim, Element, ErrorKind, KernelError, View, ViewMut};

/// `u8` or `u16`.
pub trait Sample: Element + Into<u16> + sealed::Sealed {}

impl Sample for u8 {}
impl Sample for u16 {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for u8 {}
    impl Sealed for u16 {}
}

/// The samples of one pixel. The order of the colours matters only to filters that find brightness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Brightness.
    Grey,
    /// Brightness and opacity.
    GreyAlpha,
    /// Red, green and blue.
    Rgb,
    /// Red, green, blue and opacity. Blurring and resizing weigh each colour by its opacity.
    Rgba,
    /// Four channels to filter alike: colours already multiplied by opacity, RGBX or CMYK. Only
    /// blurring and resizing take this.
    PremultipliedRgba,
}

impl Layout {
    /// The samples in a pixel.
    pub fn channels(self) -> usize {
        match self {
            Layout::Grey => 1,
            Layout::GreyAlpha => 2,
            Layout::Rgb => 3,
            Layout::Rgba | Layout::PremultipliedRgba => 4,
        }
    }
}

/// How a resized pixel is made from those around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernel {
    /// Three lobes: the sharpest, with slight ringing.
    #[default]
    Lanczos,
    /// Catmull-Rom.
    Bicubic,
    /// A triangle: soft, with no ringing.
    Bilinear,
    /// The mean of the pixels covered, which when growing is the nearest one.
    Box,
}

#[derive(Clone, Copy, Debug)]
struct Shape {
    size: [usize; 2],
    layout: Layout,
    row_stride: usize,
}

/// Interleaved samples to read, row by row from the top left.
///
/// With the `image` feature, a reference to an `image::ImageBuffer` converts to this.
#[derive(Clone, Copy)]
pub struct Image<'a, T> {
    samples: &'a [T],
    shape: Shape,
}

/// Interleaved samples to write, row by row from the top left.
///
/// With the `image` feature, a mutable reference to an `image::ImageBuffer` converts to this.
pub struct ImageMut<'a, T> {
    samples: &'a mut [T],
    shape: Shape,
}

macro_rules! methods {
    ($image:ident, $samples:ty) => {
        impl<'a, T: Sample> $image<'a, T> {
            /// A picture of `[width, height]` pixels. A filter refuses it if `samples` is too short.
            pub fn new(samples: $samples, size: [usize; 2], layout: Layout) -> Self {
                let row_stride = size[0].saturating_mul(layout.channels());
                $image { samples, shape: Shape { size, layout, row_stride } }
            }

            /// The same picture, with this many samples from the start of one row to the next.
            #[must_use]
            pub fn with_row_stride(self, row_stride: usize) -> Self {
                $image { shape: Shape { row_stride, ..self.shape }, ..self }
            }

            /// The width and height, in pixels.
            pub fn size(&self) -> [usize; 2] {
                self.shape.size
            }

            /// What the samples of a pixel mean.
            pub fn layout(&self) -> Layout {
                self.shape.layout
            }
        }

        impl<T> std::fmt::Debug for $image<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($image)).field(&self.shape).finish()
            }
        }
    };
}

methods!(Image, &'a [T]);
methods!(ImageMut, &'a mut [T]);

fn refusal(message: String, help: &str) -> KernelError {
    KernelError::new(ErrorKind::Argument, message, help)
}

impl Shape {
    /// Indexed `(channel, x, y)`.
    fn dims(self) -> Result<[Dim; 3], KernelError> {
        const MAX_SIDE: usize = 1 << 24;
        let Shape { size: [width, height], layout, row_stride } = self;
        if width.max(height) > MAX_SIDE {
            let message = format!("{width}x{height} is past the limit of {MAX_SIDE} pixels a side");
            return Err(KernelError::new(ErrorKind::Limit, message, "use a smaller picture"));
        }
        let (channels, stride) = (layout.channels(), i64::try_from(row_stride).unwrap_or(i64::MAX));
        if row_stride < width * channels {
            let message =
                format!("rows {row_stride} samples apart cannot hold {width} pixels of {channels}");
            return Err(refusal(message, "count the stride in samples, not in pixels"));
        }
        let column = Dim::new(0, width as i32, channels as i64);
        Ok([Dim::new(0, channels as i32, 1), column, Dim::new(0, height as i32, stride)])
    }
}

impl<'a, T: Sample> Image<'a, T> {
    pub(crate) fn view(&self) -> Result<View<'a, T>, KernelError> {
        Ok(View::from_strided(self.samples, &self.shape.dims()?)?)
    }

    pub(crate) fn check_layout(&self, dst: &ImageMut<T>) -> Result<(), KernelError> {
        if self.layout() != dst.layout() {
            let message = format!(
                "the source is {:?}, but the destination is {:?}",
                self.layout(),
                dst.layout()
            );
            return Err(refusal(message, "give both the same layout"));
        }
        Ok(())
    }

    pub(crate) fn check_like(&self, dst: &ImageMut<T>) -> Result<(), KernelError> {
        let ([width, height], [other_width, other_height]) = (self.size(), dst.size());
        if self.size() != dst.size() {
            let message = format!(
                "the source is {width}x{height}, but the destination is {other_width}x{other_height}"
            );
            return Err(refusal(message, "give both the same size"));
        }
        self.check_layout(dst)
    }
}

impl<T: Sample> ImageMut<'_, T> {
    pub(crate) fn view(&mut self) -> Result<ViewMut<'_, T>, KernelError> {
        Ok(ViewMut::from_strided(self.samples, &self.shape.dims()?)?)
    }
}

#[cfg(feature = "image")]
macro_rules! image_buffers {
    ($($pixel:ident $layout:ident),*) => {$(
        impl<'a, T: Sample, C> From<&'a image::ImageBuffer<image::$pixel<T>, C>> for Image<'a, T>
        where
            image::$pixel<T>: image::Pixel<Subpixel = T>,
            C: std::ops::Deref<Target = [T]>,
        {
            fn from(buffer: &'a image::ImageBuffer<image::$pixel<T>, C>) -> Self {
                let size = [buffer.width() as usize, buffer.height() as usize];
                Image::new(buffer, size, Layout::$layout)
            }
        }

        impl<'a, T: Sample, C> From<&'a mut image::ImageBuffer<image::$pixel<T>, C>> for ImageMut<'a, T>
        where
            image::$pixel<T>: image::Pixel<Subpixel = T>,
            C: std::ops::DerefMut<Target = [T]>,
        {
            fn from(buffer: &'a mut image::ImageBuffer<image::$pixel<T>, C>) -> Self {
                let size = [buffer.width() as usize, buffer.height() as usize];
                ImageMut::new(buffer, size, Layout::$layout)
            }
        }
    )*};
}

#[cfg(feature = "image")]
image_buffers!(Luma Grey, LumaA GreyAlpha, Rgb Rgb, Rgba Rgba);
