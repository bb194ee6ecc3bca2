//! Resizing, with the conventions of Pillow: pixels are squares, a kernel widens when shrinking,
//! and what falls outside the picture is left out of the mean.

use super::{Backend, Plan, Table, plainest_layout};
use crate::{Image, ImageMut, Kernel, Sample};
use oxyhalide_runtime::{ErrorKind, KernelError};
use std::f64::consts::PI;

/// Leaves enough tasks when a few rows grow into many.
const MOST_ROWS: usize = 256;

impl Kernel {
    fn diameter(self) -> usize {
        match self {
            Kernel::Box => 1,
            Kernel::Bilinear => 2,
            Kernel::Bicubic => 4,
            Kernel::Lanczos => 6,
        }
    }

    /// Within the diameter, and up to a constant factor.
    fn weight(self, distance: f64) -> f64 {
        let d = distance.abs();
        match self {
            Kernel::Box => 1.0,
            Kernel::Bilinear => 1.0 - d,
            Kernel::Bicubic if d < 1.0 => (1.5 * d - 2.5) * d * d + 1.0,
            Kernel::Bicubic => ((-0.5 * d + 2.5) * d - 4.0) * d + 2.0,
            Kernel::Lanczos if d < 1e-9 => PI * PI / 3.0,
            Kernel::Lanczos => {
                let third = (d * (PI / 3.0)).sin();
                // sin(3a) = sin(a) * (3 - 4 sin(a)^2)
                third * third * (3.0 - 4.0 * third * third) / (d * d)
            }
        }
    }

    fn table(self, block: usize, from: usize, to: usize) -> Result<Table, KernelError> {
        if from == to {
            return Table::identity(block);
        }
        let scale = from as f64 / to as f64;
        let (centre, width) = (|output| (output as f64 + 0.5) * scale, scale.max(1.0));
        // Whole numbers, so that the edge of a box falls on the right side of a pixel.
        let reach = self.diameter() as i64 * from.max(to) as i64;
        let end = |output: usize, reach: i64| {
            let [output, from, to] = [output, from, to].map(|number| number as i64);
            ((2 * output + 1) * from + reach + to).div_euclid(2 * to)
        };
        let window = |output| end(output, -reach)..end(output, reach);
        Table::new(block, to, scale, window, |output, input| {
            match (0..from as i64).contains(&input) {
                true => self.weight((input as f64 + 0.5 - centre(output)) / width),
                false => 0.0,
            }
        })
    }
}

pub fn resize<T: Sample, B: Backend<T>>(
    backend: &mut B,
    src: Image<T>,
    mut dst: ImageMut<T>,
    kernel: Kernel,
) -> Result<(), B::Error> {
    src.check_layout(&dst)?;
    let ([width, height], [new_width, new_height]) = (src.size(), dst.size());
    let (from, mut to) = (src.view()?, dst.view()?);
    if to.is_empty() {
        return Ok(());
    }
    if from.is_empty() {
        let message = format!("a picture of {width}x{height} has no pixels to resize");
        return Err(KernelError::new(ErrorKind::Argument, message, "give it at least one").into());
    }
    let least = height.min(new_height);
    let passes = [
        kernel.table(2, height, least)?,
        kernel.table(2, width, new_width)?,
        kernel.table(1, least, new_height)?,
    ];
    let layout = plainest_layout(backend, src.layout(), &from)?;
    backend.call(&Plan::resample::<T>(layout, passes, new_width, MOST_ROWS), layout, &from, &mut to)
}
