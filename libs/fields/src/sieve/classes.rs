//! The square classes that the norm of a wanted discriminant can have, and the primes that test it.

use crate::primes::{Prime, primes_from};
use crate::quadratic::Quadratic;
use std::ops::Range;

/// A prime that splits in the field, with its symbol on each allowed class.
pub(super) struct Tester {
    pub prime: Prime,
    pub roots: [u64; 2],
    /// Whether each class is a non-square. With none, the prime is *good*.
    pub character: Vec<bool>,
}

impl Tester {
    pub fn is_good(&self) -> bool {
        !self.character.contains(&true)
    }
}

pub(super) struct Classes<'a> {
    field: &'a Quadratic,
    primes: &'a [Prime],
    /// Each is a product of some of -1 and the primes, and is a norm from the field.
    allowed: Vec<Vec<i64>>,
}

impl<'a> Classes<'a> {
    /// `primes` has those that ramify.
    pub fn new(field: &'a Quadratic, primes: &'a [Prime]) -> Classes<'a> {
        let sign = field.is_real().then_some(-1);
        let factors: Vec<i64> = primes.iter().map(|prime| prime.0 as i64).chain(sign).collect();
        let subset = |bits: u32| {
            let chosen = factors.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1);
            chosen.map(|(_, &factor)| factor).collect::<Vec<i64>>()
        };
        // By Hasse, a norm is what has Hilbert symbol 1 everywhere. The others imply that at 2.
        let is_norm = |class: &Vec<i64>| {
            let symbol = |p| class.iter().map(|&c| hilbert(c, field.discriminant(), p)).product();
            primes.iter().all(|&p| p.0 == 2 || matches!(symbol(p), 1i64))
        };
        Classes {
            field,
            primes,
            allowed: (0..1 << factors.len()).map(subset).filter(is_norm).collect(),
        }
    }

    pub fn testers(&self, range: Range<u64>) -> impl Iterator<Item = Tester> {
        // The kernels compute 125 times the discriminant.
        let candidates = primes_from(range.start).take_while(move |q| q.0 < range.end);
        candidates.filter(|q| q.0 != 5 && !self.primes.contains(q)).filter_map(|prime| {
            let roots = self.field.split_roots(prime)?;
            let is_odd =
                |class: &Vec<i64>| class.iter().fold(false, |odd, &c| odd ^ (prime.symbol(c) < 0));
            Some(Tester { prime, roots, character: self.allowed.iter().map(is_odd).collect() })
        })
    }
}

/// Hilbert's symbol at an odd prime, whose square divides neither number.
fn hilbert(a: i64, b: i64, prime: Prime) -> i64 {
    let p = prime.0 as i64;
    match (a % p == 0, b % p == 0) {
        (false, false) => 1,
        (true, false) => prime.symbol(b),
        (false, true) => prime.symbol(a),
        (true, true) => prime.symbol(-(a / p) * (b / p)),
    }
}
