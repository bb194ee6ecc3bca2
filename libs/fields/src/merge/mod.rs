//! Lists each field of some results once.

mod coverage;
mod isomorphism;
mod lattice;

pub use coverage::{Gap, GapKind};

use crate::exact::field_discriminant;
use crate::exact::polynomial::{DEGREE, real_roots};
use crate::plan::manifest::{self, Manifest};
use crate::quadratic::Decic;
use crate::result::ResultFile;
use crate::{Error, Result, text};
use dashu_int::UBig;
use isomorphism::Generator;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A number field of degree 10.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// Of its polynomials in the results, the one with the smallest coefficients.
    pub polynomial: String,
    /// In decimal.
    pub discriminant: String,
    /// The same, as in `-2^10*5^9`.
    pub factored: String,
    /// The number of real places, and of complex ones.
    pub signature: [usize; 2],
    /// The lines of the results that define it.
    pub lines: u64,
}

/// The fields that a plan searches for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Scope {
    /// They have a root of this quadratic polynomial.
    pub field: String,
    /// They are unramified outside these.
    pub primes: Vec<u64>,
}

/// What some results come to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Merged {
    /// No two are isomorphic. They are in order of the size of the discriminant.
    pub fields: Vec<Field>,
    /// What the plan searches for, if there is one.
    pub plan: Option<Scope>,
    /// What is left to do.
    pub gaps: Vec<Gap>,
    /// Whether there is a plan, and no gap in it.
    pub complete: bool,
}

/// A result, once read.
struct Source {
    path: PathBuf,
    is_finished: bool,
    ramified: BTreeSet<UBig>,
}

/// Where a polynomial was found: the number of each source, and the line there.
type Sightings = Vec<(usize, usize)>;

/// Merges result files. A folder stands for the `.out` files in it.
///
/// `plan` is a plan's folder or manifest. Without it, a single such path among `results` counts as
/// the plan. A result belongs to the unit whose name, without its extension, is in its own.
pub fn merge(results: &[impl AsRef<Path>], plan: Option<&Path>) -> Result<Merged> {
    let in_folder =
        |path: &Path| if path.is_dir() { path.join(manifest::FILE_NAME) } else { path.into() };
    let given = results.iter().map(|path| in_folder(path.as_ref()));
    let mut manifests = given.filter(|path| path.ends_with(manifest::FILE_NAME) && path.exists());
    let plan = match (plan, manifests.next(), manifests.next()) {
        (Some(plan), ..) => Some(in_folder(plan)),
        (None, first, second) if second.is_none() || first == second => first,
        // Units of different plans have the same names.
        _ => None,
    };
    let manifest = plan.as_deref().map(Manifest::read).transpose()?;

    let (mut sources, mut sightings) = (Vec::new(), BTreeMap::<Decic, Sightings>::new());
    for path in files(results)? {
        let ResultFile { polynomials, summary } = ResultFile::read(&path)?;
        let is_finished = summary.is_some_and(|counts| counts.found <= polynomials.len() as u64);
        for (line, f) in polynomials {
            sightings.entry(f).or_default().push((sources.len(), line));
        }
        sources.push(Source { path, is_finished, ramified: BTreeSet::new() });
    }
    let fields = fields(sightings, &mut sources)?;

    let gaps =
        coverage::gaps(&sources, plan.as_deref().and_then(Path::parent).zip(manifest.as_ref()));
    let complete = manifest.is_some() && gaps.is_empty();
    Ok(Merged {
        fields,
        plan: manifest.map(|plan| Scope { field: plan.field, primes: plan.primes }),
        gaps,
        complete,
    })
}

fn files(paths: &[impl AsRef<Path>]) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if !path.is_dir() {
            files.extend((!path.ends_with(manifest::FILE_NAME)).then(|| path.into()));
            continue;
        }
        for entry in path.read_dir().map_err(Error::file(path, "read"))? {
            let file = entry.map_err(Error::file(path, "read"))?.path();
            files.extend(file.extension().is_some_and(|end| end == "out").then_some(file));
        }
    }
    Ok(files)
}

fn fields(sightings: BTreeMap<Decic, Sightings>, sources: &mut [Source]) -> Result<Vec<Field>> {
    let mut sightings = Vec::from_iter(sightings);
    sightings
        .sort_by_cached_key(|(f, _)| f.iter().map(|c| UBig::from(c.unsigned_abs())).sum::<UBig>());

    let mut by_invariants = BTreeMap::<(UBig, usize), Vec<(Generator, Field)>>::new();
    for (f, places) in sightings {
        let (path, line) = (&sources[places[0].0].path, places[0].1);
        let refuse =
            |cause: String| Error::Malformed { path: path.clone(), line, column: 1, cause };
        let generator = Generator::new(f);
        let mut generator = generator.ok_or_else(|| {
            refuse("no search prints this: it is reducible, or has no quadratic subfield".into())
        })?;
        let factors = field_discriminant(&f).map_err(|cause| refuse(cause.to_string()))?;
        let (size, real) = (
            factors.iter().map(|(p, exponent)| p.pow(*exponent)).product::<UBig>(),
            real_roots(&f),
        );

        let (known, mut same) = (by_invariants.entry((size.clone(), real)).or_default(), None);
        for (other, field) in known.iter_mut() {
            let undecided = || {
                refuse(format!("cannot decide whether this has the field of {}", field.polynomial))
            };
            if other.has_field_of(&mut generator).ok_or_else(undecided)? {
                same = Some(field);
                break;
            }
        }
        match same {
            Some(field) => field.lines += places.len() as u64,
            None => known.push((generator, Field::new(&f, &size, &factors, real, places.len()))),
        }
        for (source, _) in places {
            sources[source].ramified.extend(factors.iter().map(|(p, _)| p.clone()));
        }
    }
    Ok(by_invariants.into_values().flatten().map(|(_, field)| field).collect())
}

impl Field {
    fn new(f: &Decic, size: &UBig, factors: &[(UBig, usize)], real: usize, lines: usize) -> Field {
        let complex = (DEGREE - real) / 2;
        let sign = if complex % 2 == 1 { "-" } else { "" };
        let power =
            |(p, k): &(UBig, usize)| if *k == 1 { p.to_string() } else { format!("{p}^{k}") };
        Field {
            polynomial: text::polynomial(f),
            discriminant: format!("{sign}{size}"),
            factored: format!("{sign}{}", Vec::from_iter(factors.iter().map(power)).join("*")),
            signature: [real, complex],
            lines: lines as u64,
        }
    }
}

#[cfg(test)]
mod tests;
