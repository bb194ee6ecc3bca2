//! The circular functions of any angle. The compiler's own lose accuracy on large ones, so those
//! are first reduced exactly, in fixed point, by Payne and Hanek's method.

use super::float::{bits, either, flip};
use oxyhalide::{self as ox, Expr, Type, abs, cast, gt, i64, is_finite, lt, mux, select, u64};
use std::f64::consts::TAU;

/// The bits of 1 / 2π, after a word of zeros.
const TURNS_PER_RADIAN: [u64; 19] = [
    0,
    0x28be_60db_9391_054a,
    0x7f09_d5f4_7d4d_3770,
    0x36d8_a566_4f10_e410,
    0x7f94_58ea_f7ae_f158,
    0x6dc9_1b8e_9093_74b8,
    0x0192_4bba_8274_6487,
    0x3f87_7ac7_2c4a_69cf,
    0xba20_8d7d_4bae_d121,
    0x3a67_1c09_ad17_df90,
    0x4e64_758e_60d4_ce7d,
    0x2721_17e2_ef7e_4a0e,
    0xc7fe_25ff_f781_6603,
    0xfbcb_c462_d682_9b47,
    0xdb4d_9fb3_c9f2_c26d,
    0xd3d1_8fd9_a797_fa8b,
    0x5d49_eeb1_faf9_7c5e,
    0xcf41_ce7d_e294_a4ba,
    0x9afe_d7ec_47e3_5742,
];
const QUARTER_TURN: u64 = 1 << 62;

pub(super) fn is_large(x: &Expr) -> Expr {
    gt(abs(x), either(x, 1e5, 1e12)) & is_finite(x)
}

/// What a large `|x|` has beyond whole turns, in units of 2^-64 turns.
fn turns(x: &Expr) -> Expr {
    let (fraction_bits, bias, words) = either(x, (23, 127, 3), (52, 1023, 17));
    let magnitude = u64(bits(&abs(x)));
    let mantissa = (&magnitude & ((1u64 << fraction_bits) - 1)) | (1u64 << fraction_bits);
    // The bits before this one multiply the mantissa into whole turns.
    let first = (magnitude >> fraction_bits) - (bias + fraction_bits - 64);
    let (index, shift) = (&first >> 6, first & 63);
    let word = |at: usize| mux(&index, &TURNS_PER_RADIAN[at..at + words]);
    let window = |at: usize| (word(at) << &shift) | (word(at + 1) >> (64 - &shift));
    let whole = &mantissa * window(0);
    if x.ty() == Type::F32 {
        return whole;
    }
    let halves = |word: Expr| (&word >> 32, word & 0xffff_ffffu64);
    let ((a, b), (c, d)) = (halves(mantissa), halves(window(1)));
    whole + &a * &c + ((a * d) >> 32) + ((b * c) >> 32)
}

/// The angle from the nearest multiple of 2^-`halvings` turns, and whether that multiple is odd.
fn remainder(x: &Expr, turns: Expr, halvings: i32) -> (Expr, Expr) {
    let rest = cast(x.ty(), i64(&turns << halvings)) * (TAU * 2f64.powi(-64 - halvings));
    (rest, lt(i64((turns << (halvings - 1)) + QUARTER_TURN), 0))
}

pub(super) fn sin_of_large(x: &Expr) -> Expr {
    let (rest, is_odd) = remainder(x, turns(x), 1);
    ox::sin(flip(&rest, is_odd ^ lt(x, 0)))
}

pub(super) fn cos_of_large(x: &Expr) -> Expr {
    let (rest, is_odd) = remainder(x, turns(x) + QUARTER_TURN, 1);
    ox::sin(flip(&rest, is_odd))
}

pub(super) fn tan_of_large(x: &Expr) -> Expr {
    let (rest, is_odd) = remainder(x, turns(x), 2);
    let tangent = ox::tan(flip(&rest, lt(x, 0)));
    select(is_odd, -1 / &tangent, tangent)
}

pub(super) fn sin(x: &Expr) -> Expr {
    select(is_large(x), sin_of_large(x), ox::sin(x))
}

pub(super) fn cos(x: &Expr) -> Expr {
    select(is_large(x), cos_of_large(x), ox::cos(x))
}

pub(super) fn tan(x: &Expr) -> Expr {
    select(is_large(x), tan_of_large(x), ox::tan(x))
}
