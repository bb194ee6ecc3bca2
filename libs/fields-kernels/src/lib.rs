//! Not a stable interface: the pipelines behind `oxyhalide-fields`.
//!
//! A quintic `x^5 + a1 x^4 + ... + a5` has coefficients `x + y w` in a quadratic ring. A *group*
//! fixes `a1`, `a2` and `a5`. A *block* also fixes `a3`, and leaves `a4` to run over the points
//! `(i, j)` of a lattice. A *row* has one `j`, and a *cell* is a square of 16 by 16 points. The
//! blocks of a *sheet* differ only in `a5`, or only in `a3`.
//!
//! | Pipeline | Gives |
//! |---|---|
//! | [`census`] | How many points of each block meet the bounds, and a frame around them |
//! | [`patterns`] | The discriminant's quadratic character over a sheet, modulo a small prime |
//! | [`strike`] | The points of each cell that no pattern rules out |
//! | [`screen`] | The single polynomials that larger primes do not rule out |

mod census;
mod conics;
mod gpu;
mod modular;
mod patterns;
mod records;
mod region;
mod screen;
mod strike;

pub use census::{census, plain_census};
pub use patterns::patterns;
pub use screen::screen;
pub use strike::strike;

macro_rules! layout {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* const $name: i32 = $value;)*

        /// The constants that a caller needs to fill and read the buffers, by name.
        pub const LAYOUT: &[(&str, i32)] = &[$((stringify!($name), $name)),*];
    };
}

layout! {
    /// The numbers that describe a group.
    GROUP_FIELDS = 19;
    /// Blocks and single polynomials come in multiples of this.
    BATCH = 16;
    /// The side of a cell.
    CELL = 16;
    /// Patterns, their words and prime ideals come in multiples of this.
    PATTERN_BATCH = 8;
    /// The primes that have patterns are below this.
    PATTERN_PRIME_LIMIT = 256;
    /// The words of a sheet's patterns. Their buffer has a cell's rows to spare.
    PATTERN_WORDS = 1 << 18;
    /// Within this, a cell's coordinates give their residues in fixed point.
    CELL_REACH = 1 << 22;
    /// The discriminant has degree 5 in `a3`, `a4` and `a5` or less, so this many values give it.
    NODES = 6;
    /// Below this, the products in a discriminant stay exact in doubles.
    SCREEN_PRIME_LIMIT = 8192;
}
