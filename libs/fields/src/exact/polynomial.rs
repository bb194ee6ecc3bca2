//! Monic polynomials of degree 10 over the integers, and the ring that each defines.

use crate::quadratic::Decic;
use dashu_int::ops::{Abs, Gcd};
use dashu_int::{IBig, Sign, UBig};
use std::array;

pub(crate) const DEGREE: usize = 10;

/// Coordinates in a basis of an order, such as the powers of a root.
pub(crate) type Element = [IBig; DEGREE];

pub(crate) fn basis_element(index: usize) -> Element {
    array::from_fn(|at| IBig::from(at == index))
}

/// The sum of `rows`, each times its factor.
pub(crate) fn combine<'a>(
    factors: &[IBig],
    rows: impl IntoIterator<Item = &'a Element>,
) -> Element {
    let mut sum = Element::default();
    for (factor, row) in factors.iter().zip(rows).filter(|(factor, _)| !factor.is_zero()) {
        sum.iter_mut().zip(row).for_each(|(sum, entry)| *sum += factor * entry);
    }
    sum
}

/// An element times each power of the root, from the zeroth.
pub(crate) fn shifts(f: &Decic, element: Element) -> impl Iterator<Item = Element> {
    std::iter::successors(Some(element), |last| {
        let below = |at: usize| at.checked_sub(1).map_or(IBig::ZERO, |at| last[at].clone());
        Some(array::from_fn(|at| below(at) - &last[DEGREE - 1] * f[at]))
    })
}

pub(crate) fn derivative(f: &Decic) -> Element {
    array::from_fn(|at| IBig::from(f[at + 1]) * (at + 1))
}

/// The norm of the derivative, by Bareiss's elimination, with the sign for degree 10.
pub(crate) fn discriminant(f: &Decic) -> IBig {
    let mut rows: Vec<Element> = shifts(f, derivative(f)).take(DEGREE).collect();
    let (mut sign, mut divisor) = (Sign::Negative, IBig::ONE);
    for k in 0..DEGREE {
        match (k..DEGREE).find(|&at| !rows[at][k].is_zero()) {
            None => return IBig::ZERO,
            Some(at) if at != k => {
                rows.swap(at, k);
                sign = -sign;
            }
            Some(_) => {}
        }
        let pivot = rows[k].clone();
        for row in &mut rows[k + 1..] {
            for at in k + 1..DEGREE {
                row[at] = (&row[at] * &pivot[k] - &row[k] * &pivot[at]) / &divisor;
            }
        }
        divisor = pivot[k].clone();
    }
    divisor * sign
}

/// By Sturm's theorem, for a squarefree polynomial.
pub(crate) fn real_roots(f: &Decic) -> usize {
    let (mut a, mut b) = (f.map(IBig::from).to_vec(), derivative(f).to_vec());
    let mut count = 0;
    while let Some(top) = b.last() {
        // Neighbours whose signs differ at one infinity and not at the other.
        if (a.len() - b.len()) % 2 == 1 {
            count += if a[a.len() - 1].sign() == top.sign() { 1 } else { -1 };
        }
        while a.len() >= b.len() {
            let (factor, shift) = (&a[a.len() - 1] * top.signum(), a.len() - b.len());
            a.iter_mut().for_each(|c| *c *= top.clone().abs());
            a[shift..].iter_mut().zip(&b).for_each(|(c, d)| *c -= &factor * d);
            while a.pop_if(|c| c.is_zero()).is_some() {}
        }
        let content = a.iter().filter(|c| !c.is_zero()).fold(UBig::ZERO, |gcd, c| c.gcd(&gcd));
        let rest = a.iter().map(|c| -c / &content).collect();
        (a, b) = (b, rest);
    }
    count as usize
}
