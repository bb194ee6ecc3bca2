//! One choice of ramification at every prime: a discriminant, a modulus, and congruence vectors.

use super::local::Place;
use crate::estimate::{Density, Work};
use crate::ideal::Ideal;
use crate::quadratic::{Number, Quadratic, Quintic};
use crate::unit::{first_coefficients, hermite_term, martinet_bound};

/// A case with more gives up the congruences that cost more in vectors than they save.
const MANY_VECTORS: f64 = 100_000.0;
/// What a vector is charged in that choice. It keeps a plan near a megabyte for ten seconds.
const SECONDS_PER_VECTOR: f64 = 1e-3;

pub(super) struct Case {
    pub target: u128,
    hermite_term: f64,
    pub modulus: Ideal,
    /// The places in the modulus, each with its exponent in the discriminant.
    congruences: Vec<(usize, u32)>,
    pub vectors: f64,
}

impl Case {
    /// `exponents` has one for each place.
    pub fn new(field: &Quadratic, places: &[Place], exponents: &[u32], target: u128) -> Case {
        let hermite_term = hermite_term(field, target);
        let bare = Case {
            target,
            hermite_term,
            modulus: Ideal::WHOLE,
            congruences: Vec::new(),
            vectors: 9.0,
        };
        let with = |case: &Case, at: usize| {
            Some(Case {
                modulus: case.modulus.times(places[at].ideal, field)?,
                congruences: [&case.congruences[..], &[(at, exponents[at])]].concat(),
                vectors: case.vectors * places[at].class_count(exponents[at]),
                ..*case
            })
        };
        let ramified = || (0..places.len()).filter(|&at| exponents[at] > 0);
        let full = ramified()
            .try_fold(Case { congruences: Vec::new(), ..bare }, |case, at| with(&case, at));
        if let Some(full) = full.filter(|full| full.vectors <= MANY_VECTORS) {
            return full;
        }
        // Leaving a congruence out only enlarges the search.
        let cost = |case: &Case| case.work(field).seconds + case.vectors * SECONDS_PER_VECTOR;
        let mut best = bare;
        loop {
            let unused = ramified().filter(|at| best.congruences.iter().all(|used| used.0 != *at));
            match unused.filter_map(|at| with(&best, at)).min_by(|a, b| cost(a).total_cmp(&cost(b)))
            {
                Some(next) if cost(&next) < cost(&best) => best = next,
                _ => return best,
            }
        }
    }

    pub fn vector_work(&self, field: &Quadratic, a1: Number) -> Work {
        let bound = martinet_bound(field, self.hermite_term, a1);
        Density::new(field, self.modulus, bound, a1).work()
            * if a1 == Number::ZERO { 0.5 } else { 1.0 }
    }

    pub fn work(&self, field: &Quadratic) -> Work {
        let each = first_coefficients(field).into_iter().map(|a1| self.vector_work(field, a1));
        each.sum::<Work>() * (self.vectors / 9.0)
    }

    /// In the notation of a unit, which cannot be empty.
    pub fn modulus_text(&self, places: &[Place]) -> String {
        let rows: Vec<String> =
            self.congruences.iter().map(|&(at, _)| format!("{}, 1", places[at].text)).collect();
        match &rows[..] {
            [] => format!("Mat([{}, 0])", places[0].text),
            [row] => format!("Mat([{row}])"),
            _ => format!("[{}]", rows.join("; ")),
        }
    }

    /// The congruence vectors with one `a1`, by the Chinese remainder theorem.
    pub fn vectors<'a>(
        &self,
        field: &'a Quadratic,
        places: &'a [Place],
        a1: Number,
    ) -> impl Iterator<Item = Quintic> + use<'a> {
        let mut vectors: Box<dyn Iterator<Item = Quintic>> =
            Box::new([[Number::ZERO; 5]].into_iter());
        let mut modulus = Ideal::WHOLE;
        for &(at, exponent) in &self.congruences {
            let (place, classes) = (&places[at], places[at].classes(field, exponent, a1));
            let join = place.joiner(field, modulus);
            modulus = modulus.times(place.ideal, field).expect("it was formed before");
            vectors = Box::new(vectors.flat_map(move |old| {
                let joined =
                    |new: &Quintic| std::array::from_fn(|k| modulus.reduce(join(old[k], new[k])));
                classes.iter().map(joined).collect::<Vec<Quintic>>()
            }));
        }
        vectors.map(move |[_, a2, a3, a4, a5]| [a1, a2, a3, a4, a5])
    }
}
