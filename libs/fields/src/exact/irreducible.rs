//! Whether a quintic is irreducible over the quadratic field.

use crate::primes::{Prime, Residues, primes_from};
use crate::quadratic::{Number, Quadratic, Quintic};
use dashu_int::IBig;

/// For a quintic with the given discriminant, which is not 0. `ideals` are small odd primes of
/// degree 1, which settle most cases.
pub(super) fn is_irreducible(
    field: &Quadratic,
    quintic: &Quintic,
    discriminant: &Number<IBig>,
    ideals: &[(Prime, u64)],
) -> bool {
    let (mut lacks_linear, mut lacks_quadratic) = (false, false);
    for &(prime, root) in ideals.iter().filter(|(prime, _)| prime.0 < 1000) {
        let [x, y] = [&discriminant.x, &discriminant.y].map(|c| c % prime.0 as i64);
        let symbol = prime.symbol(Number { x, y }.residue(prime, root));
        if symbol == 0 {
            continue;
        }
        let residues = quintic.map(|a| a.residue(prime, root));
        let value = |x: u64| residues.iter().fold(1, |value, a| value * x + a) % prime.0;
        let roots = (0..prime.0).filter(|&x| value(x) == 0).count();
        // By Stickelberger, the number of factors is odd just when the discriminant is a square.
        lacks_linear |= roots == 0;
        lacks_quadratic |= matches!((roots, symbol), (0, 1) | (1, -1));
        if lacks_linear && lacks_quadratic {
            return true;
        }
    }
    !has_small_factor(field, quintic)
}

/// Looks for a factor of degree 1 or 2 modulo both ideals over a prime that is large enough to
/// show its coefficients.
fn has_small_factor(field: &Quadratic, quintic: &Quintic) -> bool {
    let radius = |(&a, k): (&Number, i32)| (field.gram(a, a) as f64).powf(0.5 / f64::from(k));
    // Fujiwara's bound on the roots. No coordinate of a factor is beyond twice its square.
    let radius = 2.0 * quintic.iter().zip(1..).map(radius).fold(1.0, f64::max);
    let suitable = primes_from((4.1 * radius * radius) as u64).find_map(|prime| {
        let roots = field.split_roots(prime)?;
        let image =
            |root| quintic.iter().rev().map(|a| a.residue(prime, root)).chain([1]).collect();
        let images: [Residues; 2] = roots.map(image);
        images.iter().all(|f| prime.is_squarefree(f)).then_some((prime, roots, images))
    });
    let (prime, roots, images) = suitable.expect("a discriminant has few prime factors");

    let [firsts, seconds] = images.map(|f| small_divisors(prime, &f));
    let inverse = prime.inverse(roots[1] - roots[0]);
    let lift = |(&first, &second): (&u64, &u64)| {
        let y = prime.balanced((second + prime.0 - first) * inverse % prime.0);
        Number { x: prime.balanced(prime.reduce(first as i64 - y * roots[0] as i64)), y }
    };
    let pairs = firsts.iter().flat_map(|a| seconds.iter().map(move |b| (a, b)));
    pairs.filter(|(a, b)| a.len() == b.len()).any(|(a, b)| {
        let factor: Vec<Number> = a.iter().zip(b).rev().skip(1).map(lift).collect();
        divides(field, &factor, quintic)
    })
}

/// The monic divisors of degree 1 and 2 of a squarefree polynomial.
fn small_divisors(prime: Prime, f: &[u64]) -> Vec<Residues> {
    let mut parts = prime.factors_by_degree(f).zip(1..).map(|(part, k)| prime.split(part, k));
    let (linear, mut divisors) =
        (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    for (at, factor) in linear.iter().enumerate() {
        divisors.extend(linear[..at].iter().map(|other| prime.product(factor, other)));
    }
    divisors.extend(linear);
    divisors
}

/// Both are monic, and listed from the second-highest coefficient down.
fn divides(field: &Quadratic, factor: &[Number], quintic: &Quintic) -> bool {
    let mut rest: Vec<Number<IBig>> =
        [Number::ONE].iter().chain(quintic).map(|a| a.widen()).collect();
    let steps = rest.len() - factor.len();
    for top in 0..steps {
        for (below, c) in (top + 1..).zip(factor) {
            rest[below] = rest[below].clone() - field.product::<IBig>(&rest[top], &c.widen());
        }
    }
    rest[steps..].iter().all(|c| *c == Number::default())
}
