//! Counter-based random numbers: a hash of the point, so that no schedule changes them.

use crate::expr::typing::{self, convert};
use crate::expr::{Kind, Uses, walk};
use crate::{Expr, List, Type, reinterpret};

/// Uniform random bits, different at each point of the definition that uses them.
///
/// The values depend only on the seeds (any number of integers; `()` for none), the function's
/// name, the stage, the point, and which of the definition's calls this is. They are the same in
/// every run and under every schedule, and are not fit for cryptography.
#[track_caller]
pub fn random_uint(seeds: impl List<Expr>) -> Expr {
    Expr::build(seeds.into_vec(), |seeds| {
        seeds.iter().try_for_each(|seed| typing::whole("a random seed", seed))?;
        Ok(Expr::node(Kind::Random, Type::U32, seeds))
    })
}

/// As [`random_uint`], over every `i32`.
#[track_caller]
pub fn random_int(seeds: impl List<Expr>) -> Expr {
    reinterpret(Type::I32, random_uint(seeds))
}

/// As [`random_uint`], as an `f32` that is at least 0 and less than 1.
#[track_caller]
pub fn random_float(seeds: impl List<Expr>) -> Expr {
    crate::f32(crate::i32(random_uint(seeds) >> 8)) * (1.0 / f64::from(1 << 24))
}

/// Replaces each random number in a stage's expressions by the hash that it stands for.
pub(crate) fn bind(exprs: &[Expr], func: &str, stage: usize, point: &[Expr]) -> Vec<Expr> {
    let mut stream = Fnv(0x811c_9dc5);
    stream.write(func.as_bytes());
    stream.write(&(stage as u32).to_le_bytes());
    walk::rewrite(exprs, Uses::RANDOM, |expr| {
        let Kind::Random = expr.kind() else { return None };
        stream.write(&[1]);
        let mut state = Expr::from(stream.0);
        // The innermost coordinate goes last, so that the rest is invariant in its loop.
        for word in expr.args().iter().chain(point.iter().rev()) {
            if word.ty().bits() == 64 {
                state = mix(state + convert(Type::U32, word >> 32));
            }
            state = mix(state + convert(Type::U32, word) * 0x9e37_79b9u32);
        }
        Some(mix(state ^ Expr::from(stream.0)))
    })
}

/// MurmurHash3's finaliser: a bijection in which each input bit flips about half the output.
fn mix(word: Expr) -> Expr {
    let word = (&word ^ (&word >> 16)) * 0x85eb_ca6bu32;
    let word = (&word ^ (&word >> 13)) * 0xc2b2_ae35u32;
    &word ^ (&word >> 16)
}

/// FNV-1a. Unlike the standard library's hash, it is the same in every release.
struct Fnv(u32);

impl Fnv {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        }
    }
}
