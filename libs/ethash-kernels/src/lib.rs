//! Not a stable interface: the pipelines behind `oxyhalide-ethash`. Each function defines one,
//! schedules it for a target, and names its inputs in order.
//!
//! A *word* has 32 bits and a *lane* 64, both little-endian. A cache is 16 words by its items, and
//! a dataset 32 words by its pages. An *evaluation* is 16 words: the mix hash, then the result.
#![warn(missing_docs)]

mod hashimoto;
mod items;
mod keccak;
mod serial;
mod stages;
mod walk;

pub use hashimoto::{full_hashes, light_finish, light_start, light_step, search};
pub use items::items;
pub use serial::{chain, sponge};

use oxyhalide::prelude::*;

const ITEM_WORDS: i32 = 16;
const PAGE_WORDS: i32 = 32;

/// An input of dense rows, counted from 0.
fn rows(name: &str, ty: Type, width: i32) -> ImageParam {
    let image = ImageParam::new(name, ty, 2);
    image.dim(0).set_bounds(0, width);
    image.dim(1).set_min(0).set_stride(width);
    image
}

/// Gives an output the shape of `rows`.
fn in_rows(out: &Func, width: i32) {
    out.output_buffer().dim(0).set_bounds(0, width);
    out.output_buffer().dim(1).set_min(0).set_stride(width);
}
