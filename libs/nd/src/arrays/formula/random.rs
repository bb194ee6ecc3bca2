//! Random numbers as a hash of a key and a position, so that they fuse and need no state.

use super::DType;
use oxyhalide::{Expr, Type, cast, cos, i64, log, sqrt, u64};

/// SplitMix64: its output function, on the state that it has after `position` steps.
fn hash(position: &Expr, key: &Expr) -> Expr {
    mix(mix(key.clone()) + (u64(position) + 1) * 0x9e37_79b9_7f4a_7c15u64)
}

fn mix(word: Expr) -> Expr {
    let word = (&word ^ (&word >> 30)) * 0xbf58_476d_1ce4_e5b9u64;
    let word = (&word ^ (&word >> 27)) * 0x94d0_49bb_1331_11ebu64;
    &word ^ (&word >> 31)
}

/// The top bits of a word as a number that is at least 0 and below 1.
fn fraction(ty: Type, word: &Expr, bits: i32) -> Expr {
    cast(ty, i64(word >> (64 - bits))) * 2f64.powi(-bits)
}

pub(super) fn uniform(dtype: DType, position: &Expr, key: &Expr) -> Expr {
    cast(
        dtype.ty(),
        fraction(dtype.working().ty(), &hash(position, key), dtype.fraction_bits() + 1),
    )
}

/// The Box-Muller transform.
pub(super) fn normal(dtype: DType, position: &Expr, key: &Expr) -> Expr {
    let (ty, word) = (dtype.working().ty(), hash(position, key));
    let radius = sqrt(-2 * log(fraction(ty, &word, 53) + 2f64.powi(-53)));
    cast(dtype.ty(), radius * cos(fraction(ty, &mix(word), 53) * std::f64::consts::TAU))
}
