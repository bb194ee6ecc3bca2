//! Not a stable interface: works out the calls of the kernels that make a Gaussian
//! blur or a resize. The compiled filters and `oxy run` both make these calls.
#![allow(missing_docs)]

mod blur;
mod resize;
mod table;

pub use blur::gaussian_blur;
pub use resize::resize;
pub use table::Table;

use crate::{Layout, Sample};
use oxyhalide_runtime::{Buffer, KernelError, Type, View, ViewMut};

/// The arguments of one call, other than its pixels.
#[expect(clippy::large_enum_variant, reason = "one exists at a time")]
pub enum Plan {
    /// In fixed point if it has a radius.
    Convolve {
        weights: Buffer<f32>,
        radius: Option<u8>,
    },
    /// In fixed point if the weights are integers.
    Resample {
        passes: [Table; 3],
        tile: [i32; 2],
    },
    Minima,
}

/// Makes a call on pixels that are indexed `(channel, x, y)`.
pub trait Backend<T> {
    type Error: From<KernelError>;

    fn call(
        &mut self,
        plan: &Plan,
        layout: Layout,
        src: &View<T>,
        out: &mut ViewMut<T>,
    ) -> Result<(), Self::Error>;
}

/// The columns of a tile are counted in these.
const TILE_UNIT: usize = 64;
/// Rows of floats that the pass along x takes at once, on the widest vectors.
const STRIP: usize = 16;
/// In fixed point, the errors of this many products stay within half a level.
const MOST_TERMS: usize = 64;
/// Up to this gain, a sum of bytes stays within the 512 of fixed point.
const MOST_GAIN: f64 = 3.0;

/// Dividing by a small alpha would magnify the errors of fixed point.
fn has_fixed_point<T: Sample>(layout: Layout) -> bool {
    T::TYPE == Type::U8 && !matches!(layout, Layout::GreyAlpha | Layout::Rgba)
}

/// Most photographs with alpha are opaque, and a filter that ignores it takes half the time.
fn plainest_layout<T: Sample, B: Backend<T>>(
    backend: &mut B,
    layout: Layout,
    src: &View<T>,
) -> Result<Layout, B::Error> {
    let is_solid = |alpha: T| alpha.into() == 255;
    let [width, height] = [1, 2].map(|dim| src.dim(dim).extent);
    // A few pixels tell most other pictures apart at once.
    let mut probes = (0..=32).map(|i| [3, (width - 1) * (i * 13 % 33) / 32, (height - 1) * i / 32]);
    if (layout, T::TYPE) != (Layout::Rgba, Type::U8)
        || width < 16
        || !probes.all(|point| src.get(point).is_some_and(is_solid))
    {
        return Ok(layout);
    }
    let mut minima = Buffer::<T>::new([4, 16, (height + 31) / 32]).map_err(KernelError::from)?;
    backend.call(&Plan::Minima, layout, src, &mut minima.view_mut())?;
    let is_opaque = minima.to_vec().chunks(4).all(|pixel| is_solid(pixel[3]));
    Ok(if is_opaque { Layout::PremultipliedRgba } else { layout })
}

/// The passes in fixed point, if that is precise enough.
fn in_fixed_point<T: Sample>(layout: Layout, passes: &[Table; 3]) -> Option<[Table; 3]> {
    let suits = has_fixed_point::<T>(layout)
        && passes.iter().map(|pass| pass.terms).sum::<usize>() <= MOST_TERMS
        && passes.iter().map(|pass| pass.gain).product::<f64>() < MOST_GAIN;
    let [down, across, up] = suits.then_some(passes)?;
    Some([down.in_fixed_point()?, across.in_fixed_point()?, up.in_fixed_point()?])
}

impl Plan {
    /// Chooses tiles that fit a core's second-level cache, unless their margins would then be
    /// most of the work.
    fn resample<T: Sample>(
        layout: Layout,
        passes: [Table; 3],
        width: usize,
        most_rows: usize,
    ) -> Plan {
        let (passes, strip) = in_fixed_point::<T>(layout, &passes)
            .map_or((passes, STRIP), |fixed| (fixed, 2 * STRIP));
        let [_, across, up] = &passes;
        let columns_read = 2048.max(4 * across.taps()) as f64;
        let columns = (columns_read / across.scale()).min(1024.max(4 * across.taps()) as f64);
        let tiles = width.div_ceil((columns as usize).max(TILE_UNIT));
        let rows = match up.taps() {
            1 if up.scale() == 1.0 => strip,
            // One row is lost to starting on an even one, and one to rounding.
            taps => ((3 * strip).saturating_sub(taps + 2) as f64 / up.scale()) as usize,
        };
        let tile = [width.div_ceil(tiles * TILE_UNIT), rows.clamp(1, most_rows)];
        Plan::Resample { passes, tile: tile.map(|size| size.min(1 << 24) as i32) }
    }
}
