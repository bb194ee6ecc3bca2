//! Work units.

mod parse;

use crate::ideal::Ideal;
use crate::primes::Prime;
use crate::quadratic::{FRACTION_BITS, Number, Quadratic, Quintic, rounded};
use crate::{Result, text};
use dashu_int::UBig;
use dashu_int::ops::SquareRoot;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// The greatest bound on the squared sizes of the roots. Within it, every coefficient that is
/// inspected fits 32 bits. Production units stay under 1,000.
pub(crate) const MAX_BOUND: f64 = 20_000.0;
/// Each prime makes those that can sieve twice as rare.
pub(crate) const MAX_PRIMES: usize = 8;
/// The indices of a loop that a unit does not limit.
pub(crate) const UNLIMITED: RangeInclusive<i64> = -1_000_000_000..=1_000_000_000;

/// A work unit: a quadratic field, a set of primes, and some residue classes of quintics.
///
/// It displays as a few lines that describe it.
#[derive(Clone, Debug)]
pub struct Unit {
    pub(crate) path: PathBuf,
    pub(crate) field: Quadratic,
    pub(crate) primes: Vec<Prime>,
    pub(crate) modulus: Ideal,
    /// Of the modulus's prime ideals.
    pub(crate) exponents: Vec<i64>,
    /// The norm of the relative discriminant.
    pub(crate) target: u128,
    pub(crate) vectors: Vec<Quintic>,
    pub(crate) scale: f64,
    /// On N2, N1, k2 and k1.
    pub(crate) limits: [RangeInclusive<i64>; 4],
    pub(crate) ignored_scale: Option<String>,
}

impl Unit {
    /// Reads a unit in the format of GetDecics.
    pub fn read(path: impl AsRef<Path>) -> Result<Unit> {
        Unit::parse(&text::read(path.as_ref())?, path.as_ref())
    }

    pub(crate) fn parse(text: &str, path: &Path) -> Result<Unit> {
        parse::unit(text, path).map_err(|mistake| mistake.in_file(path))
    }

    /// The factor on the bound. Below 1, the search may miss fields.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// Why the file's SCALE counts as 1, if it does although it says otherwise.
    pub fn ignored_scale(&self) -> Option<&str> {
        self.ignored_scale.as_deref()
    }

    /// The same for files that ask for the same search, however they are laid out.
    pub(crate) fn fingerprint(&self) -> String {
        let Ideal { m11, m12, m22 } = self.modulus;
        let sizes = [self.primes.len() as i64, self.scale.to_bits() as i64];
        let words = [self.field.t, self.field.n, m11, m12, m22].into_iter().chain(sizes);
        let words = words.chain(self.primes.iter().map(|prime| prime.0 as i64));
        let words =
            words.chain(self.limits.iter().flat_map(|range| [*range.start(), *range.end()]));
        let words = words.chain(self.vectors.as_flattened().iter().flat_map(|a| [a.x, a.y]));
        let bytes = words.flat_map(i64::to_le_bytes).chain(self.target.to_le_bytes());
        digest(&bytes.collect::<Vec<u8>>())
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let primes: Vec<u64> = self.primes.iter().map(|prime| prime.0).collect();
        let powers = ('P'..='Z').cycle().zip(&self.exponents).map(|(p, r)| format!("({p}^{r})"));
        writeln!(f, "K = {}\nS = {primes:?}\nDisc Bound = {}", self.field, self.target)?;
        writeln!(f, "Skip = {}", powers.collect::<Vec<_>>().join("*"))?;
        writeln!(f, "Num Congruences = {}\nSCALE = {}", self.vectors.len(), self.scale)?;
        let signature = if self.field.is_real() { [2, 0] } else { [0, 1] };
        write!(f, "|dK| = {}\nSignature = {signature:?}", self.field.discriminant().abs())
    }
}

/// 128 bits of a hash, in hexadecimal.
pub(crate) fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

/// Up to translation, sign and conjugation, every `a1` is one of these.
pub(crate) fn first_coefficients(field: &Quadratic) -> [Number; 9] {
    std::array::from_fn(|at| match at as i64 {
        8 if field.t == 1 => Number { x: -1, y: 2 },
        at => Number { x: at / 3, y: at % 3 },
    })
}

/// The part of Martinet's bound that comes from the discriminants.
pub(crate) fn hermite_term(field: &Quadratic, target: u128) -> f64 {
    let product = UBig::from(field.discriminant().unsigned_abs()).pow(4) * target;
    2.0 * rounded(((product << (8 * FRACTION_BITS)) / 25u8).sqrt().sqrt().sqrt().into())
}

/// Martinet's bound on the sum of the squared sizes of the ten roots.
pub(crate) fn martinet_bound(field: &Quadratic, hermite_term: f64, a1: Number) -> f64 {
    field.gram(a1, a1) as f64 / 5.0 + hermite_term
}

#[cfg(test)]
mod tests;
