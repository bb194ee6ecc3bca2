//! Not a stable interface: the pipelines behind `oxyhalide-imaging` and `oxy run`. Each file is also
//! an example of the language, to copy from. A crate that depends on this one pins its exact version.
//!
//! Every filter has the same shape. `new` defines the algorithm, from the values that fix its
//! structure. The public fields are its input, its output and the parameters that can change
//! between calls. `schedule` makes it fast on a target, with a GPU or without; call it once, or write your own.
//!
//! Images start at coordinate 0. *Planar* ones are indexed `(x, y, channel)`.
//!
//! ```
//! use oxyhalide::{Buffer, Target};
//! use oxyhalide_imaging_kernels::Unsharp;
//!
//! let filter = Unsharp::new(3);
//! filter.schedule(&Target::host());
//! let kernel = filter.out.compile(&Target::host())?;
//!
//! let step = Buffer::from_fn([64, 48, 3], |[x, _, _]| if x < 32 { 0.25f32 } else { 0.5 })?;
//! let mut call = kernel.call().input(&filter.src, &step).param(&filter.strength, 2.0);
//! let sharp = call.realize::<f32>([64, 48, 3])?;
//! assert!(sharp.get([31, 0, 0]) < Some(0.1) && sharp.get([32, 0, 0]) > Some(0.65));
//! # Ok::<(), oxyhalide::Error>(())
//! ```
#![warn(missing_docs)]

mod bilateral_grid;
mod blur;
mod convolve;
mod gpu;
mod harris;
mod hist_equalize;
mod iir_blur;
mod local_laplacian;
mod minima;
mod nl_means;
mod pixels;
mod resample;
mod resize;
mod stencil_chain;
mod unsharp;

pub use bilateral_grid::BilateralGrid;
pub use blur::Blur;
pub use convolve::Convolve;
pub use harris::Harris;
pub use hist_equalize::HistEqualize;
pub use iir_blur::IirBlur;
pub use local_laplacian::LocalLaplacian;
pub use minima::Minima;
pub use nl_means::NlMeans;
pub use pixels::Pixels;
pub use resample::{Resample, Taps};
pub use resize::Resize;
pub use stencil_chain::StencilChain;
pub use unsharp::Unsharp;

use oxyhalide::Expr;

/// Adds from left to right. Unlike `oxyhalide::sum`, it writes out every term.
fn total(terms: impl IntoIterator<Item = Expr>) -> Expr {
    terms.into_iter().reduce(|sum, term| sum + term).unwrap_or_else(|| 0.into())
}
