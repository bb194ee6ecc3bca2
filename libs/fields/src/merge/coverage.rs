//! Compares results with the plan that they are meant to carry out.

use super::Source;
use crate::Unit;
use crate::plan::manifest::{Entry, Manifest};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::fmt;
use std::path::Path;

/// A part of a search that the results do not cover.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// The file name of the plan's unit or, for a result of no plan, the result's path.
    pub unit: String,
    /// What is wrong with it.
    pub kind: GapKind,
}

/// Why a unit does not count as done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GapKind {
    /// No result has its name.
    Missing,
    /// Its result lacks the summary, or lines that the summary counts.
    Unfinished,
    /// Its file has been given a SCALE below 1.
    ScaledDown,
    /// Its file is gone, or asks for another search than was planned.
    Changed,
    /// Its result has a field that is ramified outside the plan's primes.
    Foreign,
}

impl fmt::Display for GapKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            GapKind::Missing => "missing: no result has its name",
            GapKind::Unfinished => "unfinished: the result lacks its summary or some of its lines",
            GapKind::ScaledDown => "scaled down: its SCALE is below 1",
            GapKind::Changed => "changed: its file is gone, or is not what was planned",
            GapKind::Foreign => "foreign: its result is from a search with other primes",
        })
    }
}

/// The `unit-0000001-0123abcd` in a file's name.
fn label(name: &str) -> Option<&str> {
    let rest = &name[name.find("unit-")?..];
    let numbered = 5 + rest[5..].bytes().take_while(u8::is_ascii_digit).count();
    let tag = rest[numbered..].strip_prefix('-').and_then(|tag| tag.get(..8));
    let has_tag = tag.is_some_and(|tag| tag.bytes().all(|digit| digit.is_ascii_hexdigit()));
    Some(&rest[..numbered + if has_tag { 9 } else { 0 }])
}

pub(super) fn gaps(sources: &[Source], plan: Option<(&Path, &Manifest)>) -> Vec<Gap> {
    let mut by_label: FxHashMap<&str, Vec<&Source>> = FxHashMap::default();
    let units = plan.iter().flat_map(|(_, manifest)| &manifest.units);
    by_label.extend(units.filter_map(|entry| Some((label(&entry.file)?, Vec::new()))));
    let mut gaps = Vec::new();
    for source in sources {
        let label = source.path.file_name().and_then(|name| label(name.to_str()?));
        match label.and_then(|label| by_label.get_mut(label)) {
            Some(results) => results.push(source),
            None if source.is_finished => {}
            None => gaps
                .push(Gap { unit: source.path.display().to_string(), kind: GapKind::Unfinished }),
        }
    }
    if let Some((folder, manifest)) = plan {
        for entry in &manifest.units {
            let results =
                label(&entry.file).and_then(|label| by_label.get(label)).map_or(&[][..], |all| all);
            let kinds = [change(folder, entry), shortfall(results, &manifest.primes)];
            gaps.extend(
                kinds.into_iter().flatten().map(|kind| Gap { unit: entry.file.clone(), kind }),
            );
        }
    }
    gaps
}

fn change(folder: &Path, entry: &Entry) -> Option<GapKind> {
    match Unit::read(folder.join(&entry.file)) {
        Ok(unit) if unit.fingerprint() == entry.fingerprint => None,
        Ok(unit) if unit.scale < 1.0 => Some(GapKind::ScaledDown),
        _ => Some(GapKind::Changed),
    }
}

fn shortfall(results: &[&Source], primes: &[u64]) -> Option<GapKind> {
    let is_foreign = |result: &&Source| {
        result.ramified.iter().any(|p| !primes.iter().any(|q| *p == (*q).into()))
    };
    if results.is_empty() {
        Some(GapKind::Missing)
    } else if results.iter().any(is_foreign) {
        Some(GapKind::Foreign)
    } else {
        results.iter().all(|result| !result.is_finished).then_some(GapKind::Unfinished)
    }
}
