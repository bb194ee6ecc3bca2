//! The weights along one axis, as `Resample` takes them.

use oxyhalide_runtime::{AnyBuffer, Buffer, KernelError};
use std::ops::Range;

/// Steps and offsets are multiples of this, so that no processor rounds `b * step + offset`.
const GRAIN: f64 = 1.0 / (1 << 20) as f64;

pub struct Table {
    /// `f32`, until they are put in fixed point.
    pub weights: AnyBuffer,
    pub step: f64,
    pub offset: f64,
    /// The most inputs that one output reads.
    pub(super) terms: usize,
    /// The greatest sum of the magnitudes of one output's weights.
    pub(super) gain: f64,
}

impl Table {
    /// For `count` outputs, whose windows of inputs move by about `scale` from one to the next.
    /// The weights of each are made to sum to 1. Past `count`, the last block's repeat.
    pub(super) fn new(
        block: usize,
        count: usize,
        scale: f64,
        window: impl Fn(usize) -> Range<i64>,
        weight: impl Fn(usize, i64) -> f64,
    ) -> Result<Table, KernelError> {
        let step = (block as f64 * scale / GRAIN).round() * GRAIN;
        let moved = |output: usize| (output / block) as f64 * step;
        let latest = |output| (window(output).start + 1) as f64 - GRAIN - moved(output);
        let offset = (0..count).map(latest).fold(f64::INFINITY, f64::min);
        let first = |output| (moved(output) + offset).floor() as i64;
        let taps = (0..count).map(|output| window(output).end - first(output)).fold(1, i64::max);

        let extents = [block as i64, taps, count.div_ceil(block) as i64];
        let mut weights = Buffer::new(extents.map(|extent| extent.try_into().unwrap_or(i32::MAX)))?;
        let (all, mut row) = (weights.as_mut_slice().unwrap_or_default(), Vec::new());
        let (mut terms, mut gain) = (0, 1f64);
        for output in 0..count {
            let window = window(output);
            let skipped = output / block * taps as usize + (window.start - first(output)) as usize;
            row.clear();
            row.extend(window.map(|input| weight(output, input)));
            let unit = row.iter().sum::<f64>().recip();
            let places = all[skipped * block + output % block..].iter_mut().step_by(block);
            places.zip(&row).for_each(|(place, weight)| *place = (weight * unit) as f32);
            terms = terms.max(row.len());
            gain = gain.max(row.iter().map(|weight| weight.abs()).sum::<f64>() * unit);
        }
        Ok(Table { weights: weights.untyped(), step, offset, terms, gain })
    }

    /// With 15 binary places, unless a weight is too large for that.
    pub(super) fn in_fixed_point(&self) -> Option<Table> {
        let (block, floats) = (self.weights.width() as usize, self.weights.view().typed().ok()?);
        let floats: &[f32] = floats.as_slice()?;
        if floats.iter().any(|weight| weight.abs() > 1.0) {
            return None;
        }
        let (mut fixed, length) = (vec![0i16; floats.len()], block * self.taps());
        for (fixed, floats) in fixed.chunks_mut(length).zip(floats.chunks(length)) {
            for output in 0..block {
                // Rounding the running total keeps the whole at 1. The bias makes `as` round down.
                let (mut total, mut given) = (65536.5, 65536);
                for at in (output..length).step_by(block) {
                    total += f64::from(floats[at]) * 32768.0;
                    fixed[at] = (total as i32 - given).min(i16::MAX.into()) as i16;
                    given = total as i32;
                }
            }
        }
        let weights = Buffer::from_vec(fixed, self.weights.extents()).ok()?.untyped();
        Some(Table { weights, ..*self })
    }

    pub(super) fn identity(block: usize) -> Result<Table, KernelError> {
        Table::new(block, block, 1.0, |output| output as i64..output as i64 + 1, |_, _| 1.0)
    }

    pub(super) fn taps(&self) -> usize {
        self.weights.dim(1).extent as usize
    }

    /// Inputs for each output.
    pub(super) fn scale(&self) -> f64 {
        self.step / f64::from(self.weights.dim(0).extent)
    }
}
