//! Which primes ramify in the field of an irreducible decic.

use super::factors::{TooHard, is_prime_piece, least_root, pieces, proper_factor};
use super::order::{End, Order};
use super::polynomial::discriminant;
use crate::primes::Prime;
use crate::quadratic::Decic;
use dashu_int::UBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

/// Up to this size, splitting a number takes less time than Round 2.
const QUICKLY_SPLIT_BITS: usize = 52;

/// Whether no prime factor of `suspects` ramifies.
pub(super) fn is_unramified_at(f: &Decic, suspects: UBig) -> Result<bool, TooHard> {
    let mut undecided = Vec::new();
    for piece in pieces(suspects) {
        let mut parts = vec![piece];
        while let Some(part) = parts.pop() {
            if part.bit_len() <= QUICKLY_SPLIT_BITS && !is_prime_piece(&part) {
                let factor = proper_factor(&part)?;
                parts.extend([part / &factor, factor]);
            } else if u32::try_from(&part)
                .is_ok_and(|p| dedekind_shows_ramification(f, Prime(p.into())))
            {
                return Ok(false);
            } else {
                undecided.push(part);
            }
        }
    }
    Ok(undecided.is_empty() || next_ramified(&mut Order::new(f), &mut undecided)?.is_none())
}

/// The primes that ramify, in order, each with its exponent in the field's discriminant.
pub(crate) fn field_discriminant(f: &Decic) -> Result<Vec<(UBig, usize)>, TooHard> {
    let (of_polynomial, mut order) = (discriminant(f).unsigned_abs(), Order::new(f));
    let (mut undecided, mut primes) = (pieces(of_polynomial.clone()).collect(), Vec::new());
    while let Some(prime) = next_ramified(&mut order, &mut undecided)? {
        primes.push(prime);
    }
    primes.sort();
    primes.dedup();
    let mut rest = of_polynomial / order.index.pow(2);
    Ok(primes.into_iter().map(|prime| (prime.clone(), rest.remove(&prime).unwrap_or(0))).collect())
}

/// Makes an order maximal at pieces from a list, until it comes to a prime that ramifies.
fn next_ramified(order: &mut Order, pieces: &mut Vec<UBig>) -> Result<Option<UBig>, TooHard> {
    while let Some(piece) = pieces.pop() {
        let factor = match order.enlarge(&piece) {
            End::Unramified => continue,
            End::Stalled if is_prime_piece(&piece) => return Ok(Some(piece)),
            End::Stalled => proper_factor(&piece)?,
            End::Split(factor) => factor,
        };
        pieces.extend([piece / &factor, factor].map(least_root));
    }
    Ok(None)
}

/// Write `f = g k + p h`, with `g` the radical of `f` modulo `p`. A repeated factor that does not
/// divide `h` belongs to a prime that ramifies.
fn dedekind_shows_ramification(f: &Decic, prime: Prime) -> bool {
    let reduced = prime.polynomial(*f);
    let g = prime.radical(&reduced);
    let k = prime.divide(reduced, &g).0;
    let mut rest = *f;
    for (at, &a) in g.iter().enumerate() {
        rest[at..].iter_mut().zip(&k).for_each(|(c, &b)| *c -= i128::from(a * b));
    }
    let h = prime.polynomial(rest.map(|c| c / i128::from(prime.0)));
    !prime.divide(h, &prime.gcd(&g, &k)).1.is_empty()
}
