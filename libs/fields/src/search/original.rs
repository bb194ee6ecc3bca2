//! Takes over a search from a checkpoint of GetDecics.

use super::checkpoint::State;
use super::slices::position;
use crate::enumeration::{EVERY_ROW, Enumeration};
use crate::exact::Filters;
use crate::quadratic::Quintic;
use crate::result::ResultFile;
use crate::{Counts, Error, Result, text};
use std::path::Path;

/// Far more polynomials or seconds than any search has, and far from overflow.
const MAX_COUNT: i64 = 1 << 53;

pub(super) fn resume(
    text: &str,
    path: &Path,
    result: &Path,
    enumeration: &Enumeration,
) -> Result<State> {
    let damaged = |cause: &str| Error::DamagedCheckpoint { path: path.into(), cause: cause.into() };
    let foreign = || Error::ForeignCheckpoint { path: path.into() };
    let numbers = text.split_whitespace().map(|word| word.parse().ok());
    let numbers =
        numbers.collect::<Option<Vec<i64>>>().and_then(|all| <[i64; 14]>::try_from(all).ok());
    let Some([vector, n1, n2, k1, k2, l1, l2, after_m1, m2, counts @ .., seconds]) = numbers else {
        return Err(damaged("it is neither in our format nor the 14 integers of GetDecics"));
    };
    let are_counts = [vector, seconds].iter().chain(&counts).all(|n| (0..MAX_COUNT).contains(n));
    if !are_counts || !counts.is_sorted_by(|a, b| a >= b) {
        return Err(damaged("its counts are impossible"));
    }

    let (unit, mut state) = (enumeration.unit, State::new(enumeration));
    let is_finished = vector == unit.vectors.len() as i64;
    let rest = if is_finished {
        state.next = position(&[vector]);
        Vec::new()
    } else {
        let indices = [n2, n1, k2, k1, l2, l1, m2, after_m1.saturating_sub(1)];
        let rest = rest_of_row(enumeration, vector as usize, indices).ok_or_else(foreign)?;
        state.next = [vector, n2, n1, k2, k1, l2 + 1];
        rest
    };
    state.counts = Counts::of_stages(counts.map(|count| count as u64));
    state.milliseconds = seconds as u64 * 1000;
    let file = if result.exists() { ResultFile::read(result)? } else { ResultFile::default() };
    // GetDecics prints lines again after a restart, and leaves its last checkpoint behind for any
    // unit to find. Neither can be told from the real thing, and a new search is quick.
    if file.polynomials.len() as u64 > state.counts.found
        || (is_finished && file.summary != Some(state.counts))
    {
        return Ok(State::new(enumeration));
    }
    state.polynomials = earlier_lines(&file, result, state.counts.found as usize)?;
    let filters = Filters::new(&unit.field, &unit.primes);
    for quintic in rest {
        state.counts.inspected += 1;
        let found = filters.apply(&quintic, &mut state.counts)?;
        state.polynomials.extend(found.map(|decic| text::polynomial(&decic)));
    }
    Ok(state)
}

/// If these are the indices of an inspected polynomial, those after it in its row of `a3`.
fn rest_of_row(
    enumeration: &Enumeration,
    vector: usize,
    indices: [i64; 8],
) -> Option<Vec<Quintic>> {
    let (unit, [n2, n1, k2, k1, l2, l1, m2, m1]) = (enumeration.unit, indices);
    let loops = enumeration.loops(unit.vectors.get(vector)?);
    unit.limits.iter().zip(&indices).all(|(limit, index)| limit.contains(index)).then_some(())?;
    let a5 = loops.a5().get(n1, n2).filter(|&a5| loops.keeps_a5(a5))?;
    loops.a5_rows(&loops.a5()).contains(&n2).then_some(())?;
    let a2 = loops.a2().get(k1, k2).filter(|&a2| loops.keeps_a2(a2))?;
    let bounds = loops.bounds(a5, loops.quintic_bounds(a5));
    let a3s = loops.a3(a2, &bounds.quintic);
    let a3 = a3s.get(l1, l2)?;
    let last = [loops.classes[0], a2, a3, loops.a4(a2, a3, &bounds).get(m1, m2)?, a5];

    let later = a3s.points(l2..=l2).filter(|&b| b.x >= a3.x && loops.a3_test(a2)(b, &bounds));
    let mut row = later.flat_map(|a3| loops.inspected([a2, a3, a5], &bounds, EVERY_ROW));
    row.find(|quintic| *quintic == last).map(|_| row.collect())
}

/// The polynomials that the checkpoint counts.
fn earlier_lines(file: &ResultFile, result: &Path, count: usize) -> Result<Vec<String>> {
    let Some(lines) = file.polynomials.get(..count) else {
        return Err(Error::Refused(format!(
            "{}: the checkpoint counts {count} polynomials, but this result has {}\n\
             help: name the result that GetDecics was writing, or delete the checkpoint to start again",
            result.display(),
            file.polynomials.len(),
        )));
    };
    Ok(lines.iter().map(|(_, decic)| text::polynomial(decic)).collect())
}
