//! The ways in which one prime of K can ramify, and what each implies of the quintic.

use crate::ideal::Ideal;
use crate::primes::Prime;
use crate::quadratic::{Number, Quadratic, Quintic};
use std::collections::{BTreeMap, BTreeSet};

/// Modulo the prime, the quintic is a product of powers `g^e`, listed as `(e, degree of g)`. Two
/// primes with one `e` count as one, since `g` need not be irreducible.
type Pattern = &'static [(u32, usize)];

const RAMIFIED: [Pattern; 6] = [
    &[(2, 1), (1, 3)],
    &[(3, 1), (1, 2)],
    &[(2, 2), (1, 1)],
    &[(4, 1), (1, 1)],
    &[(3, 1), (2, 1)],
    &[(5, 1)],
];

/// A prime ideal of K.
pub(super) struct Place {
    pub ideal: Ideal,
    prime: Prime,
    /// In PARI's notation.
    pub text: String,
    /// The patterns, by the greatest exponent that they give it in the relative discriminant.
    pub cases: BTreeMap<u32, Vec<Pattern>>,
}

impl Place {
    pub fn over(field: &Quadratic, prime: Prime) -> Vec<Place> {
        let (p, roots) = (prime.0 as i64, field.roots_modulo(prime));
        let index = if roots.len() == 1 { 2 } else { 1 };
        let different = |e: u32| {
            let wildness = (1..=2).filter(|&k| u64::from(e).is_multiple_of(prime.0.pow(k))).count();
            e - 1 + e * index * wildness as u32
        };
        let mut cases = BTreeMap::from([(0, Vec::new())]);
        for pattern in RAMIFIED {
            let exponent = pattern.iter().map(|&(e, degree)| degree as u32 * different(e)).sum();
            cases.entry(exponent).or_default().push(pattern);
        }
        let place = |generator: Number, text: String| {
            let ideal = Ideal::prime(field, prime, generator).expect("it comes from a root");
            Place { ideal, prime, text, cases: cases.clone() }
        };
        let of_degree_one = |&root: &u64| {
            // PARI wants a generator of valuation 1, and then the table of one that cancels it.
            let mut choices =
                [0, -p, p].map(|shift| Number { x: shift - root as i64, y: 1 }).into_iter();
            let generator = choices.find(|&a| field.norm(a) % i128::from(p * p) != 0);
            let generator = generator.expect("a shift by the prime changes the valuation");
            let (u, other) = (generator.x, root as i64 - field.t);
            let table = format!("[{other}, {}; 1, {root}]", -field.n);
            place(generator, format!("[{p}, [{u}, 1]~, {index}, 1, {table}]"))
        };
        match roots.is_empty() {
            true => vec![place(Number::ONE * p, format!("[{p}, [{p}, 0]~, 1, 2, 1]"))],
            false => roots.iter().map(of_degree_one).collect(),
        }
    }

    /// About how many classes a case has for one `a1`.
    pub fn class_count(&self, exponent: u32) -> f64 {
        let free =
            |pattern: &Pattern| pattern.iter().map(|factor| factor.1 as i32).sum::<i32>() - 1;
        self.cases[&exponent]
            .iter()
            .map(|pattern| (self.ideal.norm() as f64).powi(free(pattern)))
            .sum()
    }

    /// The quintics of a case modulo this prime that agree with `a1`.
    pub fn classes(&self, field: &Quadratic, exponent: u32, a1: Number) -> Vec<Quintic> {
        let mut classes = BTreeSet::new();
        for pattern in &self.cases[&exponent] {
            self.products(field, pattern, vec![Number::ONE, Number::ZERO], a1, &mut classes);
        }
        classes.into_iter().collect()
    }

    /// Multiplies `so_far`, which is listed from the top with a spare 0, by the remaining factors.
    fn products(
        &self,
        field: &Quadratic,
        pattern: &[(u32, usize)],
        so_far: Vec<Number>,
        a1: Number,
        classes: &mut BTreeSet<Quintic>,
    ) {
        let reduce = |a: Number| self.ideal.reduce(a);
        let Some((&(e, degree), rest)) = pattern.split_first() else {
            classes
                .extend((so_far[1] == reduce(a1)).then(|| std::array::from_fn(|k| so_far[k + 1])));
            return;
        };
        // In the last factor, `a1` leaves one choice of the second coefficient, if `e` is a unit.
        let unit = Some(self.prime.reduce(e)).filter(|&e| e != 0 && rest.is_empty());
        let forced = unit.map(|e| reduce(reduce(a1 - so_far[1]) * self.prime.inverse(e) as i64));
        let mut factors = vec![Vec::from_iter([Number::ONE].into_iter().chain(forced))];
        while factors[0].len() <= degree {
            let longer =
                factors.iter().flat_map(|g| self.ideal.residues().map(|c| [g, &[c][..]].concat()));
            factors = longer.collect();
        }
        for g in factors {
            let times_g = |f: Vec<Number>, _| {
                let mut product = vec![Number::ZERO; f.len() + degree];
                for (at, &a) in f.iter().enumerate() {
                    let sums = product[at..].iter_mut().zip(&g);
                    sums.for_each(|(sum, &b)| *sum = reduce(*sum + field.times(a, b)));
                }
                product
            };
            self.products(field, rest, (0..e).fold(so_far.clone(), times_g), a1, classes);
        }
    }

    /// Gives the number that agrees with its first argument modulo `others`, and with its second
    /// modulo this prime.
    pub fn joiner(&self, field: &Quadratic, others: Ideal) -> impl Fn(Number, Number) -> Number {
        let times =
            move |a, b| self.ideal.reduce(field.times(self.ideal.reduce(a), self.ideal.reduce(b)));
        let step = others.basis().into_iter().find(|&a| self.ideal.reduce(a) != Number::ZERO);
        let (step, exponent) = (step.expect("the ideals are coprime"), self.ideal.norm() - 2);
        let inverse = (0..i64::BITS).rev().fold(Number::ONE, |power, bit| {
            times(times(power, power), if exponent >> bit & 1 == 1 { step } else { Number::ONE })
        });
        move |old, new| old + field.times(step, times(new - old, inverse))
    }
}
