//! Gaussian blur, at a cost that stops growing with sigma.
//!
//! A Gaussian is two narrower ones in a row, and the first leaves so little detail that only one
//! row in every `step` of its result is needed.

use super::{Backend, Plan, Table, has_fixed_point, plainest_layout};
use crate::{Image, ImageMut, Sample};
use oxyhalide_runtime::{Buffer, ErrorKind, KernelError};
use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

/// From here on, columns are left out too, by way of a small picture.
const VERY_WIDE: f64 = 100.0;
/// Past this, a wider blur changes no picture.
const WIDEST: f64 = 1e15;
/// Those that the build script compiles in fixed point.
const RADII: [u8; 5] = [2, 3, 4, 6, 8];

#[derive(Clone, Copy)]
struct Bell {
    sigma: f64,
    /// Where it is cut off.
    reach: f64,
}

impl Bell {
    /// What is cut off is less than a quarter of one level of `T`.
    fn new<T: Sample>(sigma: f64) -> Bell {
        Bell { sigma, reach: sigma * if T::TYPE.bits() == 8 { 3.2 } else { 4.6 } }
    }

    fn at(self, distance: f64) -> f64 {
        if distance == 0.0 { 1.0 } else { (-0.5 * (distance / self.sigma).powi(2)).exp() }
    }

    /// The samples around a pixel, each of which stands for half a pixel more on both sides.
    fn radius(self) -> i64 {
        let narrowest = i64::from(self.sigma > 0.15);
        ((self.reach - 0.5).ceil() as i64).max(narrowest)
    }

    /// For outputs centred on every `step`th input.
    fn shrink(self, step: usize) -> Result<Table, KernelError> {
        let centre = |output| (output * step) as i64;
        let window = |output| centre(output) - self.radius()..centre(output) + self.radius() + 1;
        Table::new(2, 2, step as f64, window, |output, at| self.at((at - centre(output)) as f64))
    }

    /// The samples, `step` apart from `origin`, that `output` reads.
    fn knots(self, output: usize, origin: f64, step: f64) -> Range<i64> {
        let knot = |side: f64| (output as f64 - origin + side * (self.reach + step / 2.0)) / step;
        knot(-1.0).ceil() as i64..knot(1.0).floor() as i64 + 1
    }

    fn grow(
        self,
        block: usize,
        count: usize,
        origin: f64,
        step: f64,
    ) -> Result<Table, KernelError> {
        let weight = |output, knot| self.at(origin + knot as f64 * step - output as f64);
        Table::new(block, count, 1.0 / step, |output| self.knots(output, origin, step), weight)
    }

    /// The sum of the samples at `distance` and every pixel beyond, for a very wide bell.
    fn tail(self, distance: f64) -> f64 {
        const PARTS: i32 = 2048;
        let start = (distance - 0.5).clamp(-self.reach, self.reach);
        let part = (self.reach - start) / f64::from(PARTS);
        (0..PARTS).map(|index| self.at(start + (f64::from(index) + 0.5) * part)).sum::<f64>() * part
    }

    /// As `shrink`, but no wider than the picture: its edges take the weight of all beyond them.
    fn shrink_within(
        self,
        side: usize,
        count: usize,
        origin: f64,
        step: f64,
    ) -> Result<Table, KernelError> {
        let (centre, last) = (|output| origin + output as f64 * step, side as i64 - 1);
        let is_whole = 2.0 * self.reach >= side as f64;
        let window = |output| match is_whole {
            true => 0..last + 1,
            false => (centre(output) - self.reach) as i64..(centre(output) + self.reach) as i64 + 1,
        };
        let weight = |output, input| match input as f64 - centre(output) {
            _ if last == 0 => 1.0,
            distance if is_whole && input == 0 => self.tail(-distance),
            distance if is_whole && input == last => self.tail(distance),
            distance => self.at(distance),
        };
        Table::new(2, count, if is_whole { 0.0 } else { step }, window, weight)
    }
}

pub fn gaussian_blur<T: Sample, B: Backend<T>>(
    backend: &mut B,
    src: Image<T>,
    mut dst: ImageMut<T>,
    sigma: f64,
) -> Result<(), B::Error> {
    if !(0.0..f64::INFINITY).contains(&sigma) {
        let message = format!("a blur's sigma cannot be {sigma}");
        return Err(KernelError::new(ErrorKind::Argument, message, "give 0 or more pixels").into());
    }
    src.check_like(&dst)?;
    let (layout, size @ [width, height]) = (src.layout(), src.size());
    let (from, mut to) = (src.view()?, dst.view()?);
    if to.is_empty() {
        return Ok(());
    }
    let (layout, sigma) = (plainest_layout(backend, layout, &from)?, sigma.min(WIDEST));
    let (whole, half) = (Bell::new::<T>(sigma), Bell::new::<T>(sigma * FRAC_1_SQRT_2));
    // This keeps what sampling loses below a quarter of a level.
    let step = (sigma / if T::TYPE.bits() == 8 { 1.25 } else { 1.7 }).floor();

    if step < 2.0 {
        let plan = convolution(whole, has_fixed_point::<T>(layout))?;
        return backend.call(&plan, layout, &from, &mut to);
    }
    if sigma < VERY_WIDE {
        let passes =
            [half.shrink(step as usize)?, whole.shrink(1)?, half.grow(1, height, 0.0, step)?];
        let plan = Plan::resample::<T>(layout, passes, width, height);
        return backend.call(&plan, layout, &from, &mut to);
    }
    let origin = half.knots(0, 0.0, step).start as f64 * step;
    let small_size @ [columns, rows] =
        size.map(|side| half.knots(side - 1, origin, step).end as usize);
    let mut small =
        Buffer::<T>::new([layout.channels(), columns, rows].map(|extent| extent as i32))
            .map_err(KernelError::from)?;
    let [across, down] =
        [0, 1].map(|axis| half.shrink_within(size[axis], small_size[axis], origin, step));
    let shrink = Plan::resample::<T>(layout, [down?, across?, Table::identity(1)?], columns, rows);
    backend.call(&shrink, layout, &from, &mut small.view_mut())?;
    let passes = [
        Table::identity(2)?,
        half.grow(2, width, origin, step)?,
        half.grow(1, height, origin, step)?,
    ];
    backend.call(&Plan::resample::<T>(layout, passes, width, 256), layout, &small.view(), &mut to)
}

fn convolution(bell: Bell, is_fixed: bool) -> Result<Plan, KernelError> {
    let taps = || (-bell.radius()..=bell.radius()).map(|distance| bell.at(distance as f64));
    let area: f64 = taps().sum();
    let weights: Vec<f32> =
        [0.0].into_iter().chain(taps().map(|tap| (tap / area) as f32)).chain([0.0]).collect();
    let extent = weights.len() as i32;
    let radius = RADII.into_iter().find(|&radius| is_fixed && i64::from(radius) >= bell.radius());
    Ok(Plan::Convolve { weights: Buffer::from_vec(weights, [extent])?, radius })
}
