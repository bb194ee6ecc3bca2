//! Zassenhaus's Round 2, which enlarges an order until it is maximal at a prime.
//!
//! As Buchmann and Lenstra noted, the modulus need not be known to be prime. With one that has no
//! factor below 11, every step still gives an order, or else a factor.

use super::polynomial::{DEGREE, Element, basis_element, combine, shifts};
use crate::quadratic::Decic;
use dashu_int::ops::{ExtendedGcd, RemEuclid};
use dashu_int::{IBig, UBig};
use std::array;

pub(super) struct Order {
    /// The products of the basis.
    table: Vec<Vec<Element>>,
    /// Of the order that the polynomial's root generates.
    pub index: UBig,
}

/// How the enlarging at a modulus ended.
pub(super) enum End {
    /// The modulus is prime to the discriminant.
    Unramified,
    /// It is not. If it is a prime, the order is maximal there.
    Stalled,
    /// The modulus has this proper factor.
    Split(UBig),
}

/// Independent vectors. Each has 1 at its own place, and 0 at the places of the others.
type Basis = Vec<(usize, Vec<IBig>)>;

impl Order {
    pub fn new(f: &Decic) -> Order {
        let powers: Vec<Element> = shifts(f, basis_element(0)).take(2 * DEGREE - 1).collect();
        Order { table: powers.windows(DEGREE).map(<[_]>::to_vec).collect(), index: UBig::ONE }
    }

    pub fn enlarge(&mut self, modulus: &UBig) -> End {
        let m = modulus.as_ibig();
        loop {
            let step = self.radical(m).and_then(|radical| self.multipliers(&radical, m));
            match step {
                Ok(multipliers) => self.adjoin(&multipliers, modulus),
                Err(end) => return end,
            }
        }
    }

    /// An element times each member of the basis.
    fn multiples(&self, element: &[IBig]) -> Vec<Element> {
        self.table.iter().map(|products| combine(element, products)).collect()
    }

    /// The nilpotent elements modulo `m`.
    fn radical(&self, m: &IBig) -> Result<Basis, End> {
        let reduced = |element: Element| element.map(|c| c % m);
        let images: Vec<Element> = match usize::try_from(m) {
            // They are the kernel of a power of Frobenius,
            Ok(p @ ..=DEGREE) => {
                let power = |at: usize| {
                    (1..p).fold(basis_element(at), |power, _| {
                        reduced(combine(&power, &self.table[at]))
                    })
                };
                let frobenius: Vec<Element> = (0..DEGREE).map(power).collect();
                let again = |row: Element, _| reduced(combine(&row, &frobenius));
                frobenius.iter().map(|row| (0..DEGREE.ilog(p)).fold(row.clone(), again)).collect()
            }
            // or, beyond the degree, of the trace form.
            _ => {
                let trace = |rows: &Vec<Element>| (0..DEGREE).map(|at| &rows[at][at]).sum::<IBig>();
                let traces: Vec<IBig> = self.table.iter().map(|rows| trace(rows) % m).collect();
                let trace = |e: &Element| e.iter().zip(&traces).map(|(c, t)| c * t).sum::<IBig>();
                self.table.iter().map(|rows| array::from_fn(|at| trace(&rows[at]))).collect()
            }
        };
        let equations = (0..DEGREE).map(|at| images.iter().map(|row| row[at].clone()).collect());
        Some(kernel(equations, DEGREE, m)?).filter(|basis| !basis.is_empty()).ok_or(End::Unramified)
    }

    /// The elements that take the radical into `m` times itself. They lie in it.
    fn multipliers(&self, radical: &Basis, m: &IBig) -> Result<Basis, End> {
        // The radical's basis is completed by `m` times the members at the other places.
        let coordinates = |element: Element| {
            let mut own = eliminated(&element, radical).map(|c| c / m);
            radical.iter().for_each(|&(place, _)| own[place] = element[place].clone());
            own
        };
        let equations = radical.iter().flat_map(|(_, member)| {
            let multiples = self.multiples(member);
            let products = radical.iter().map(|(_, other)| coordinates(combine(other, &multiples)));
            let products: Vec<Element> = products.collect();
            (0..DEGREE).map(move |at| products.iter().map(|product| product[at].clone()).collect())
        });
        let in_order = |(at, factors): (usize, Vec<IBig>)| {
            let entry =
                |k: usize| factors.iter().zip(radical).map(|(f, v)| f * &v.1[k]).sum::<IBig>();
            (radical[at].0, (0..DEGREE).map(|k| entry(k) % m).collect())
        };
        let basis: Basis = kernel(equations, radical.len(), m)?.into_iter().map(in_order).collect();
        if basis.is_empty() { Err(End::Stalled) } else { Ok(basis) }
    }

    /// Puts each of these, divided by the modulus, at its place in the basis.
    fn adjoin(&mut self, numerators: &Basis, modulus: &UBig) {
        let m = modulus.as_ibig();
        let numerator = |at: usize| numerators.iter().find(|new| new.0 == at).map(|new| &new.1);
        let mut lower: Vec<Vec<Element>> = Vec::new();
        for a in 0..DEGREE {
            let multiples =
                numerator(a).map_or_else(|| self.table[a].clone(), |n| self.multiples(n));
            let product = |b: usize| {
                let old =
                    numerator(b).map_or_else(|| multiples[b].clone(), |n| combine(n, &multiples));
                let mut new = eliminated(&old, numerators);
                numerators.iter().for_each(|&(place, _)| new[place] = &old[place] * m);
                for _ in [a, b].into_iter().filter_map(numerator) {
                    new.iter_mut().for_each(|c| *c /= m);
                }
                new
            };
            lower.push((0..=a).map(product).collect());
        }
        let row = |a: usize| (0..DEGREE).map(|b| lower[a.max(b)][a.min(b)].clone()).collect();
        self.table = (0..DEGREE).map(row).collect();
        self.index *= modulus.pow(numerators.len());
    }
}

/// An element less the combination of `basis` that clears its places.
fn eliminated(element: &Element, basis: &Basis) -> Element {
    let mut rest = element.clone();
    for (place, vector) in basis {
        rest.iter_mut().zip(vector).for_each(|(c, entry)| *c -= &element[*place] * entry);
    }
    rest
}

/// The solutions modulo `m` of homogeneous linear equations.
fn kernel(
    equations: impl Iterator<Item = Vec<IBig>>,
    unknowns: usize,
    m: &IBig,
) -> Result<Basis, End> {
    let unit = |at: usize| (at, (0..unknowns).map(|k| IBig::from(k == at)).collect());
    let mut basis: Basis = (0..unknowns).map(unit).collect();
    for equation in equations {
        let value = |v: &[IBig]| v.iter().zip(&equation).map(|(a, b)| a * b).sum::<IBig>() % m;
        let Some(first) = basis.iter().position(|(_, v)| !value(v).is_zero()) else { continue };
        let (_, pivot) = basis.remove(first);
        let (gcd, inverse, _) = value(&pivot).gcd_ext(m);
        if !gcd.is_one() {
            return Err(End::Split(gcd));
        }
        for (_, vector) in &mut basis[first..] {
            let factor = value(vector) * &inverse % m;
            let entries = vector.iter_mut().zip(&pivot);
            entries.for_each(|(c, entry)| *c = (&*c - &factor * entry).rem_euclid(m).into());
        }
        if basis.is_empty() {
            break;
        }
    }
    Ok(basis)
}
