//! Not a stable interface: works out the calls of `Convolve` and `Resample` that make a Gaussian
//! blur or a resize. The compiled filters and `oxy run` both make these calls.
#![allow(missing_docs)]

mod blur;
mod resize;
mod table;

pub use blur::gaussian_blur;
pub use resize::resize;
pub use table::Table;

use crate::Layout;
use oxyhalide_runtime::{Buffer, KernelError, View, ViewMut};

/// The arguments of one call, other than its pixels.
#[expect(clippy::large_enum_variant, reason = "one exists at a time")]
pub enum Plan {
    Convolve { weights: Buffer<f32> },
    Resample { passes: [Table; 3], tile: [i32; 2] },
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
/// Rows that the pass along x takes at once, on the widest vectors.
const STRIP: usize = 16;

impl Plan {
    /// Chooses tiles that fit a core's second-level cache, unless their margins would then be
    /// most of the work.
    fn resample(passes: [Table; 3], width: usize, most_rows: usize) -> Plan {
        let [_, across, up] = &passes;
        let columns_read = 1024.max(4 * across.taps()) as f64;
        let columns = (columns_read / across.scale()).min(512.max(4 * across.taps()) as f64);
        let tiles = width.div_ceil((columns as usize).max(TILE_UNIT));
        let rows = match up.taps() {
            1 if up.scale() == 1.0 => STRIP,
            // One row is lost to starting on an even one, and one to rounding.
            taps => ((3 * STRIP).saturating_sub(taps + 2) as f64 / up.scale()) as usize,
        };
        let tile = [width.div_ceil(tiles * TILE_UNIT), rows.clamp(1, most_rows)];
        Plan::Resample { passes, tile: tile.map(|size| size.min(1 << 24) as i32) }
    }
}
