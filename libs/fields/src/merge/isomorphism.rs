//! Proves that two decics define the same field, or that they do not.
//!
//! The proof of sameness is a root of one in the field of the other, checked exactly. The proof of
//! difference is a prime modulo which they have different numbers of roots. In degree 10, fields
//! that no prime tells apart are isomorphic (Bosma and de Smit), so one of the two searches ends.

use super::lattice::ReducedLattice;
use crate::exact::polynomial::{DEGREE, Element, basis_element, combine, derivative, shifts};
use crate::primes::{Prime, primes_from};
use crate::quadratic::Decic;
use dashu_int::IBig;
use dashu_int::ops::{BitTest, ExtendedGcd};

/// The primes that are compared before each attempt at a root, at first.
const PRIMES: usize = 24;
/// Each attempt has twice the primes and twice the precision of the one before.
const ATTEMPTS: usize = 6;

/// An irreducible decic, and what has been worked out about it.
pub(super) struct Generator {
    pub f: Decic,
    /// The number of roots modulo each of the first test primes, unless some are repeated.
    root_counts: Vec<Option<usize>>,
    embeddings: Vec<Embedding>,
}

fn test_primes() -> impl Iterator<Item = Prime> {
    primes_from(100)
}

fn simple(f: &Decic, prime: Prime) -> Option<Vec<u64>> {
    Some(prime.polynomial(*f)).filter(|f| prime.is_squarefree(f))
}

impl Generator {
    /// Unless the degrees of its factors modulo many primes leave room for a proper factor. For an
    /// irreducible decic with a quadratic subfield, a fixed share of primes rules out each degree.
    pub fn new(f: Decic) -> Option<Generator> {
        let mut possible = !0u32;
        let mut reductions = test_primes().take(1000).filter_map(|p| Some((p, simple(&f, p)?)));
        let is_irreducible = reductions.any(|(prime, f)| {
            let parts = prime.factors_by_degree(&f).zip(1..);
            let degrees = parts.flat_map(|(part, k)| std::iter::repeat_n(k, (part.len() - 1) / k));
            possible &= degrees.fold(1, |sums, degree| sums | sums << degree);
            possible == 1 | 1 << DEGREE
        });
        is_irreducible.then_some(Generator { f, root_counts: Vec::new(), embeddings: Vec::new() })
    }

    fn root_counts(&mut self, count: usize) -> &[Option<usize>] {
        if self.root_counts.len() < count {
            let roots =
                |p: Prime| Some(p.factors_by_degree(&simple(&self.f, p)?).next()?.len() - 1);
            let more = test_primes().take(count).skip(self.root_counts.len()).map(roots);
            self.root_counts.extend(more);
        }
        &self.root_counts[..count]
    }

    /// `None` if neither proof was found.
    pub fn has_field_of(&mut self, other: &mut Generator) -> Option<bool> {
        let is_mirror =
            |k: usize| self.f[k] == other.f[k] * if k.is_multiple_of(2) { 1 } else { -1 };
        if (0..DEGREE).all(is_mirror) {
            return Some(true);
        }
        (0..ATTEMPTS).find_map(|attempt| {
            let count = PRIMES << attempt;
            let mut pairs = self.root_counts(count).iter().zip(other.root_counts(count));
            if pairs.any(|(ours, theirs)| ours.zip(*theirs).is_some_and(|(a, b)| a != b)) {
                return Some(false);
            }
            if self.embeddings.len() == attempt {
                self.embeddings.push(Embedding::new(&self.f, attempt));
            }
            self.embeddings[attempt].finds_root(&self.f, &other.f).then_some(true)
        })
    }
}

/// The field inside the p-adic numbers, to some precision.
struct Embedding {
    prime: Prime,
    modulus: IBig,
    /// The derivative at the root. Times any integer of the field, it is a polynomial in the root.
    slope: IBig,
    /// The polynomials that vanish at the root.
    kernel: ReducedLattice,
}

impl Embedding {
    fn new(f: &Decic, attempt: usize) -> Embedding {
        let roots =
            primes_from(1 << (20 + attempt)).map(|p| Some((p, *p.roots(&simple(f, p)?).first()?)));
        let (prime, root) = roots.flatten().next().expect("a tenth of all primes have a root");
        let size = f.iter().map(|&c| IBig::from(c).bit_len()).max().unwrap_or(0);
        let digits = ((DEGREE * (size + 12)) << attempt) / 20;
        let modulus = IBig::from(prime.0).pow(digits);
        let root = lift(f, root, &modulus);
        let power = |k: usize| root.pow(k) % &modulus;
        let basis = (0..DEGREE).map(|k| {
            let mut vector = basis_element(k);
            vector[0] = if k == 0 { modulus.clone() } else { -power(k) };
            vector
        });
        let kernel = ReducedLattice::new(basis);
        Embedding { prime, slope: value(&derivative(f), &root, &modulus), modulus, kernel }
    }

    fn finds_root(&self, f: &Decic, g: &Decic) -> bool {
        let roots = simple(g, self.prime).map_or(Vec::new(), |g| self.prime.roots(&g));
        roots.into_iter().any(|root| {
            let mut numerator = Element::default();
            numerator[0] = lift(g, root, &self.modulus) * &self.slope % &self.modulus;
            is_root(f, g, self.kernel.shorten(numerator))
        })
    }
}

fn value(f: &[IBig], at: &IBig, modulus: &IBig) -> IBig {
    f.iter().rev().fold(IBig::ZERO, |value, c| (value * at + c) % modulus)
}

/// A simple root modulo a prime, refined by Newton's method to one modulo a power of it.
fn lift(f: &Decic, root: u64, modulus: &IBig) -> IBig {
    let (slope, f, mut root) = (derivative(f), f.map(IBig::from), IBig::from(root));
    loop {
        let excess = value(&f, &root, modulus);
        if excess.is_zero() {
            return root;
        }
        root = (&root - excess * value(&slope, &root, modulus).gcd_ext(modulus).1) % modulus;
    }
}

/// Whether `numerator` over the derivative of `f` is a root of `g`, in the field of `f`.
fn is_root(f: &Decic, g: &Decic, numerator: Element) -> bool {
    let [above, below] =
        [numerator, derivative(f)].map(|e| Vec::from_iter(shifts(f, e).take(DEGREE)));
    let (mut sum, mut power) = (basis_element(0), basis_element(0));
    for &coefficient in g.iter().rev().skip(1) {
        (sum, power) = (combine(&sum, &above), combine(&power, &below));
        sum.iter_mut().zip(&power).for_each(|(sum, c)| *sum += c * coefficient);
    }
    sum.iter().all(IBig::is_zero)
}
