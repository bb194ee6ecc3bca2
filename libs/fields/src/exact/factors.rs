//! Takes big integers apart.

use crate::primes::{Prime, primes_from};
use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::{BitTest, Gcd, NthRoot};
use std::sync::LazyLock;

const TRIAL_BITS: usize = 12;
/// Enough to find a factor of about 44 bits.
const RHO_STEPS: u64 = 1 << 23;

static TRIAL_PRIMES: LazyLock<Vec<Prime>> =
    LazyLock::new(|| primes_from(2).take_while(|prime| prime.0 >> TRIAL_BITS == 0).collect());

/// A number whose factors were needed and not found.
#[derive(Debug, thiserror::Error)]
#[error("its discriminant has the factor {0}, which is too hard to split")]
pub(crate) struct TooHard(UBig);

/// The small primes that divide a positive number, in order, and then the rest of it, with no
/// exponent and unless that is 1.
pub(super) fn pieces(mut n: UBig) -> impl Iterator<Item = UBig> {
    let mut primes = TRIAL_PRIMES.iter();
    std::iter::from_fn(move || {
        if n.is_one() {
            return None;
        }
        let divisor = match u64::try_from(&n) {
            Ok(word) => primes.find(|prime| word.is_multiple_of(prime.0)),
            Err(_) => primes.find(|prime| &n % prime.0 == 0),
        };
        let piece = match divisor {
            Some(prime) => prime.0.into(),
            None => least_root(n.clone()),
        };
        n.remove(&piece);
        Some(piece)
    })
}

/// For a number with no small prime factor.
pub(super) fn least_root(n: UBig) -> UBig {
    let exponents = TRIAL_PRIMES.iter().map(|prime| prime.0 as usize);
    let mut roots = exponents
        .take_while(|k| k * TRIAL_BITS < n.bit_len())
        .map(|k| (NthRoot::nth_root(&n, k), k));
    roots.find(|(root, k)| root.pow(*k) == n).map_or(n, |(root, _)| least_root(root))
}

/// For a piece. Miller's test is a proof below 2 * 10^12 with 5 bases, and below 3 * 10^24 with 13.
pub(super) fn is_prime_piece(n: &UBig) -> bool {
    if n.bit_len() <= 2 * TRIAL_BITS {
        return true;
    }
    let (ring, below) = (ConstDivisor::new(n.clone()), n - 1u8);
    let twos = below.trailing_zeros().unwrap_or(0);
    TRIAL_PRIMES[..if n.bit_len() <= 40 { 5 } else { 24 }].iter().all(|base| {
        let first = ring.reduce(base.0).pow(&(&below >> twos));
        let mut squares = std::iter::successors(Some(first.clone()), |power| Some(power * power));
        first.residue().is_one()
            || squares.by_ref().take(twos).any(|power| power.residue() == below)
    })
}

/// A proper factor of a composite piece, by Pollard's rho method.
pub(super) fn proper_factor(n: &UBig) -> Result<UBig, TooHard> {
    const GATHERED: u64 = 64;
    let ring = ConstDivisor::new(n.clone());
    let (mut offset, mut walker) = (ring.reduce(1u8), ring.reduce(2u8));
    let (mut marker, mut product) = (walker.clone(), offset.clone());
    for step in 1..RHO_STEPS {
        walker = &walker * &walker + &offset;
        let next = &product * (&walker - &marker);
        if next.is_zero() {
            // Every factor has shown at once, unless one did earlier.
            offset += ring.reduce(1u8);
        } else {
            product = next;
        }
        if step % GATHERED == 0 {
            let factor = product.residue().gcd(n);
            if !factor.is_one() {
                return Ok(factor);
            }
        }
        if step.is_power_of_two() {
            marker = walker.clone();
        }
    }
    Err(TooHard(n.clone()))
}
