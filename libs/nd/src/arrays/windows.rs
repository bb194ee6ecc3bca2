//! Windows that slide over images of shape `(count, channels, height, width)`.

use super::error::{refuse, tuple};
use super::gather::Place;
use super::layout::{Layout, Run, checked_size};
use super::{Array, DType, Result, Scalar, tape};

/// How a window slides. Each pair is a height and a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// Its size.
    pub kernel: [usize; 2],
    /// How far it moves at a time.
    pub stride: [usize; 2],
    /// The margin on each side of the image.
    pub padding: [usize; 2],
    /// Whether a last window runs past the margin, where whole ones would not reach its end.
    pub cover_all: bool,
}

impl Window {
    /// One that stops at the last place where it is whole.
    pub const fn new(kernel: [usize; 2], stride: [usize; 2], padding: [usize; 2]) -> Window {
        Window { kernel, stride, padding, cover_all: false }
    }

    /// Sets [`cover_all`](Self#structfield.cover_all).
    #[must_use]
    pub const fn with_cover_all(self, cover_all: bool) -> Window {
        Window { cover_all, ..self }
    }

    /// How many places it has along an axis of this length, and the margins that they need.
    fn places(self, axis: usize, length: usize) -> Result<(usize, [usize; 2])> {
        let [kernel, stride, padding] =
            [self.kernel, self.stride, self.padding].map(|pair| pair[axis]);
        if kernel == 0 || stride == 0 {
            refuse!(Value, "the size and the stride of a window must be at least 1");
        }
        let padded = checked_size(&[padding.saturating_mul(2).saturating_add(length)])?;
        let Some(room) = padded.checked_sub(kernel) else {
            refuse!(
                Value,
                "a window of {kernel} does not fit a length of {length} with a padding of {padding}"
            )
        };
        let steps = if self.cover_all { room.div_ceil(stride) } else { room / stride };
        let beyond = steps.saturating_mul(stride).saturating_sub(room);
        Ok((steps + 1, [padding, padding.saturating_add(beyond)]))
    }
}

fn axes<const N: usize>(array: &Array, what: &str) -> Result<[usize; N]> {
    let Ok(shape) = array.shape().try_into() else {
        refuse!(
            Value,
            "the array has shape {}, but must have the axes ({what})",
            tuple(array.shape())
        )
    };
    Ok(shape)
}

const IMAGES: &str = "count, channels, height, width";

impl Array {
    /// The window at each of its places, with zeros in the margin. The shape is `(count, channels,
    /// window height, window width, places down, places across)`.
    pub fn im2col(&self, window: Window) -> Result<Array> {
        self.windows(window, 0.into())
    }

    fn windows(&self, window: Window, margin: Scalar) -> Result<Array> {
        let [_, _, height, width] = axes(self, IMAGES)?;
        let ((down, above), (across, beside)) =
            (window.places(0, height)?, window.places(1, width)?);
        let columns = tape::paused(|| {
            let padded = self.padded(3, beside, margin)?.padded(2, above, margin)?;
            let (own, [high, wide]) = (&padded.layout, window.kernel);
            let run = |axis: usize, length, step: usize| Run {
                length,
                stride: if length > 1 { own.strides[axis] * step as isize } else { 0 },
            };
            let within = [own.axis(0), own.axis(1), run(2, high, 1), run(3, wide, 1)];
            let places = [run(2, down, window.stride[0]), run(3, across, window.stride[1])];
            let layout = Layout::from_runs(within.into_iter().chain(places), own.offset);
            checked_size(&layout.shape)?;
            padded.view(layout).copy()
        })?;
        tape::note(columns, [self], move |saved, _| {
            saved.adjoint.col2im([height, width], window.stride, window.padding)
        })
    }

    /// The reverse of [`im2col`](Self::im2col): adds each entry to the pixel that it stands for, in
    /// images of this height and width. Entries in the margin are dropped.
    pub fn col2im(
        &self,
        size: [usize; 2],
        stride: [usize; 2],
        padding: [usize; 2],
    ) -> Result<Array> {
        let [_, _, high, wide, down, across] =
            axes(self, "count, channels, window height, window width, places down, places across")?;
        let places = |cover_all| -> Result<[usize; 2]> {
            let window = Window { kernel: [high, wide], stride, padding, cover_all };
            Ok([window.places(0, size[0])?.0, window.places(1, size[1])?.0])
        };
        let cover_all = places(false)? != [down, across];
        if places(cover_all)? != [down, across] {
            let (found, fitting) = (tuple(&[down, across]), tuple(&places(false)?));
            refuse!(
                Value,
                "the window has {fitting} places in images of size {}, not {found}",
                tuple(&size)
            );
        }
        let images = tape::paused(|| {
            let rows =
                self.cast(self.dtype().working())?.overlap(2, 4, size[0], stride[0], padding[0])?;
            rows.overlap(2, 4, size[1], stride[1], padding[1])?.cast(self.dtype())
        })?;
        let window = Window { kernel: [high, wide], stride, padding, cover_all };
        tape::note(images, [self], move |saved, _| saved.adjoint.im2col(window))
    }

    /// Removes the axis of positions `within` a window, and turns the axis of its `places` into one
    /// of `length` pixels.
    fn overlap(
        &self,
        within: usize,
        places: usize,
        length: usize,
        stride: usize,
        padding: usize,
    ) -> Result<Array> {
        let others = || (0..self.ndim()).filter(|&axis| axis != within);
        let (mut shape, pixels) = (self.layout.select(others()).shape, places - 1);
        shape[pixels] = length;
        let sums = Array::full(&shape, 0, self.dtype(), self.device())?;
        if self.size() == 0 {
            return Ok(sums);
        }
        for position in 0..self.shape()[within] {
            let first = padding.saturating_sub(position).div_ceil(stride);
            let end = (length + padding)
                .saturating_sub(position)
                .div_ceil(stride)
                .min(self.shape()[places]);
            if first < end {
                let terms = self.narrow(within, position, 1).narrow(places, first, end - first);
                let start = first * stride + position - padding;
                let layout = sums.layout.clone().slice(pixels, start, end - first, stride as isize);
                let added =
                    (sums.view(layout.clone()) + &terms.view(terms.layout.select(others())))?;
                sums.write(Place::View(layout), &added)?;
            }
        }
        Ok(sums)
    }

    /// A neural network's convolution, which does not flip the window. The weights have the shape
    /// `(output channels, channels, height, width)`.
    pub fn conv2d(
        &self,
        weights: &Array,
        stride: [usize; 2],
        padding: [usize; 2],
    ) -> Result<Array> {
        let [count, channels, ..] = axes::<4>(self, IMAGES)?;
        let [outputs, inputs, high, wide] =
            axes(weights, "output channels, channels, height, width")?;
        if inputs != channels {
            refuse!(Value, "the images have {channels} channels, but the weights are for {inputs}");
        }
        let columns =
            self.im2col(Window { kernel: [high, wide], stride, padding, cover_all: false })?;
        let (depth, down, across) =
            (channels * high * wide, columns.shape()[4], columns.shape()[5]);
        let columns = columns.reshaped(&[count, depth, down * across])?;
        weights
            .reshaped(&[outputs, depth])?
            .matmul(&columns)?
            .reshaped(&[count, outputs, down, across])
    }

    /// The greatest element at each place of the window. The margin never wins.
    pub fn max_pool2d(&self, window: Window) -> Result<Array> {
        let least = match self.dtype().range() {
            Some((least, _)) => Scalar::Int(least),
            None if self.dtype() == DType::Bool => false.into(),
            None => f64::NEG_INFINITY.into(),
        };
        // One axis at a time, so that the windows stay a view.
        self.windows(window, least)?.max(Some(&[2]), false)?.max(Some(&[2]), false)
    }

    /// The mean at each place of the window, in which the margin counts as zeros.
    pub fn avg_pool2d(&self, window: Window) -> Result<Array> {
        let dtype = self.dtype().inexact();
        let windows = self.cast(dtype.working())?.im2col(window)?;
        windows.mean(Some(&[2]), false)?.mean(Some(&[2]), false)?.cast(dtype)
    }
}
