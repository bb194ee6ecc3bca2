//! Writes the units of a complete search.
//!
//! A field L of degree 5 over K has a generator within Martinet's bound, with one of nine traces.
//! At each prime of K, its minimal polynomial is a product of powers that follow the ramification,
//! which also bounds the discriminant. A plan has every such pattern at every prime, and so every
//! conjugate pattern too. It uses no congruence modulo a higher power of a prime.

mod case;
mod local;
pub(crate) mod manifest;
mod split;

use crate::enumeration::Enumeration;
use crate::estimate::Work;
use crate::primes::{Prime, is_prime};
use crate::quadratic::{Quadratic, Quintic};
use crate::text::Cursor;
use crate::unit::{MAX_BOUND, MAX_PRIMES, first_coefficients, hermite_term, martinet_bound};
use crate::{Error, Result, Unit};
use case::Case;
use local::Place;
use manifest::{Entry, Manifest};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;
use std::time::Duration;

/// As in the largest units of NumberFields@home.
const MAX_VECTORS: usize = 20_000;
const MAX_UNITS: f64 = 1e6;
const MAX_CASES: usize = 200_000;
const YEAR_SECONDS: f64 = 365.25 * 86_400.0;

/// The complete search for one quadratic field and one set of primes.
pub struct Plan {
    field: Quadratic,
    primes: Vec<Prime>,
    places: Vec<Place>,
    cases: Vec<Case>,
    unit_seconds: f64,
}

/// The size of a plan, from a rough model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The polynomials to inspect.
    pub polynomials: f64,
    /// The time on one core with AVX2.
    pub seconds: f64,
    /// The files to write.
    pub units: f64,
}

impl Estimate {
    /// Whether it is within a year on one core, and 100,000 units.
    pub fn is_feasible(&self) -> bool {
        self.seconds <= YEAR_SECONDS && self.units <= MAX_UNITS / 10.0
    }
}

impl Plan {
    /// For the decic fields that contain a root of `polynomial`, such as `x^2 + 1`, and are
    /// unramified outside `primes`. Each unit is to take about `unit_time` or less.
    pub fn new(polynomial: &str, primes: &[u64], unit_time: Duration) -> Result<Plan> {
        let refuse = |cause: String| Error::Refused(format!("the field {polynomial:?}: {cause}"));
        let coefficients = Cursor::new(polynomial).monic();
        let coefficients =
            coefficients.map_err(|m| refuse(format!("column {}: {}", m.column, m.cause)))?;
        let field = Quadratic::of_polynomial(coefficients).map_err(refuse)?;
        let primes = checked_primes(&field, primes).map_err(Error::Refused)?;
        if unit_time.is_zero() {
            return Err(Error::Refused("the time for a unit must be positive".into()));
        }
        let places: Vec<Place> = primes.iter().flat_map(|&p| Place::over(&field, p)).collect();
        let cases = cases(&field, &places).map_err(|cause| {
            Error::Refused(format!(
                "this search is infeasible: {cause}\nhelp: choose fewer or smaller primes"
            ))
        })?;
        Ok(Plan { field, primes, places, cases, unit_seconds: unit_time.as_secs_f64() })
    }

    /// The polynomial by which the units give the field.
    pub fn polynomial(&self) -> String {
        self.field.to_string()
    }

    /// What the plan comes to. It takes no time to speak of, however large that is.
    pub fn estimate(&self) -> Estimate {
        let works = self.cases.iter().map(|case| (case.work(&self.field), case.vectors));
        let units = |(work, vectors): (Work, f64)| {
            (work.seconds / self.unit_seconds).max(vectors / MAX_VECTORS as f64).ceil()
        };
        let Work { polynomials, seconds } = works.clone().map(|(work, _)| work).sum();
        Estimate { polynomials, seconds, units: works.map(units).sum() }
    }

    /// Writes the units, and then `manifest.json`, into a folder that holds no plan yet. Gives the
    /// number of units.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<usize> {
        let (folder, estimate) = (folder.as_ref(), self.estimate());
        let manifest = folder.join(manifest::FILE_NAME);
        if estimate.units > MAX_UNITS {
            return Err(Error::Refused(format!(
                "the plan would have about {:.1e} units, and the limit is {MAX_UNITS}\n\
                 help: give each unit more time, or choose fewer primes",
                estimate.units
            )));
        } else if manifest.exists() {
            let folder = folder.display();
            return Err(Error::Refused(format!(
                "{folder}: it holds a plan already\nhelp: name a new folder"
            )));
        }
        fs::create_dir_all(folder).map_err(Error::file(folder, "create"))?;
        let mut units = Vec::new();
        for case in &self.cases {
            self.cut(case, &mut |text, seconds| {
                let fingerprint = Unit::parse(&text, folder)?.fingerprint();
                // A result does not name its unit, so its file's name must tell it from another plan's.
                let file = format!("unit-{:07}-{fingerprint:.8}.dat", units.len() + 1);
                let path = folder.join(&file);
                units.push(Entry { file, fingerprint, seconds: (seconds * 1e3).ceil() / 1e3 });
                fs::write(&path, text).map_err(Error::file(&path, "write"))
            })?;
        }
        let (count, primes) = (units.len(), self.primes.iter().map(|prime| prime.0).collect());
        Manifest::new(self.polynomial(), primes, estimate, units).write(&manifest).map(|()| count)
    }

    /// Passes on the text and the time of each unit of a case.
    fn cut(&self, case: &Case, unit: &mut dyn FnMut(String, f64) -> Result<()>) -> Result<()> {
        let (mut packed, mut total) = (Vec::new(), 0.0);
        for a1 in first_coefficients(&self.field) {
            let seconds = case.vector_work(&self.field, a1).seconds;
            for vector in case.vectors(&self.field, &self.places, a1) {
                if seconds > self.unit_seconds {
                    let text = self.text(case, &[vector]);
                    let whole = Unit::parse(&text, Path::new("a planned unit"))?;
                    let enumeration = Enumeration::new(&whole);
                    for piece in
                        split::split(&enumeration.loops(&vector), seconds, self.unit_seconds)
                    {
                        let limits: Vec<String> = piece.limits.iter().map(i64::to_string).collect();
                        unit(format!("{text}1.0\n{}\n", limits.join("\n")), piece.seconds)?;
                    }
                    continue;
                }
                if total + seconds > self.unit_seconds || packed.len() == MAX_VECTORS {
                    unit(
                        self.text(case, &std::mem::take(&mut packed)),
                        std::mem::take(&mut total),
                    )?;
                }
                packed.push(vector);
                total += seconds;
            }
        }
        if packed.is_empty() { Ok(()) } else { unit(self.text(case, &packed), total) }
    }

    fn text(&self, case: &Case, vectors: &[Quintic]) -> String {
        let primes: Vec<u64> = self.primes.iter().map(|prime| prime.0).collect();
        let vector =
            |v: &Quintic| format!("[{}]", v.map(|a| format!("[{}, {}]~", a.x, a.y)).join(", "));
        let (modulus, vectors) =
            (case.modulus_text(&self.places), Vec::from_iter(vectors.iter().map(vector)));
        format!(
            "{}\n{primes:?}\n[{modulus}, {}, {}]\n",
            self.field,
            case.target,
            vectors.join(", ")
        )
    }
}

fn checked_primes(field: &Quadratic, given: &[u64]) -> Result<Vec<Prime>, String> {
    if let Some(n) = given.iter().find(|&&n| n > 1_000_000_000 || !is_prime(n)) {
        return Err(format!("{n} is not a prime below 10^9"));
    }
    let mut primes: Vec<Prime> = given.iter().map(|&n| Prime(n)).collect();
    primes.sort();
    primes.dedup();
    if primes.len() > MAX_PRIMES {
        return Err(format!("a search may have at most {MAX_PRIMES} primes"));
    }
    field.check_ramified(&primes).map(|()| primes)
}

/// Every choice of an exponent at each place, from the least discriminant up.
fn cases(field: &Quadratic, places: &[Place]) -> Result<Vec<Case>, String> {
    let too_large = || format!("the bound on the roots would be beyond the limit of {MAX_BOUND}");
    let mut choices = vec![(1u128, Vec::new())];
    for place in places {
        if choices.len() * place.cases.len() > MAX_CASES {
            return Err(format!("the primes can ramify in more than {MAX_CASES} ways"));
        }
        let pairs = choices.iter().flat_map(|choice| place.cases.keys().map(move |&e| (choice, e)));
        let longer = pairs.map(|((target, exponents), exponent)| {
            let target =
                (place.ideal.norm() as u128).checked_pow(exponent)?.checked_mul(*target)?;
            Some((target, [exponents, &[exponent][..]].concat()))
        });
        choices = longer.collect::<Option<_>>().ok_or_else(too_large)?;
    }
    choices.sort();
    let term = hermite_term(field, choices[choices.len() - 1].0);
    if first_coefficients(field).iter().any(|&a1| martinet_bound(field, term, a1) > MAX_BOUND) {
        return Err(too_large());
    }
    Ok(choices
        .iter()
        .map(|(target, exponents)| Case::new(field, places, exponents, *target))
        .collect())
}

#[cfg(test)]
mod tests;
