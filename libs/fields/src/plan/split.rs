//! Cuts a vector that is too long for one unit, by limits on its four outer loops.

use crate::enumeration::{Loops, length};
use std::ops::RangeInclusive;

/// The points of a row of `a5` whose bounds are taken to weigh it.
const SAMPLES: i64 = 24;

/// The least and greatest N2, N1, k2 and k1, as far as they are limited.
pub(super) struct Piece {
    pub limits: Vec<i64>,
    pub seconds: f64,
}

/// Pieces that make up a vector of `seconds`, each within `budget` if it has more than one `a2`.
pub(super) fn split(loops: &Loops, seconds: f64, budget: f64) -> Vec<Piece> {
    let mut pieces = Vec::new();
    split_loop(loops, &[], seconds, budget, &mut pieces);
    pieces
}

/// The indices of the loop inside `outer`.
fn range(loops: &Loops, outer: &[i64]) -> RangeInclusive<i64> {
    match *outer {
        [] => loops.a5_rows(&loops.a5()),
        [n2] => loops.a5().row(n2),
        [_, _] => loops.a2().rows(),
        [.., k2] => loops.a2().row(k2),
    }
}

/// In proportion to the work at these indices, among those that differ only in the last.
fn weight(loops: &Loops, indices: &[i64]) -> f64 {
    match *indices {
        [n2] => {
            let row = range(loops, indices);
            let (count, samples) = (length(&row), length(&row).min(SAMPLES));
            let sample =
                |at: i64| weight(loops, &[n2, row.start() + (2 * at + 1) * count / (2 * samples)]);
            (0..samples).map(|at| sample(at) * count as f64 / samples as f64).sum()
        }
        [n2, n1] => {
            let a5 = Some(loops.a5().point(n1, n2)).filter(|&a5| loops.keeps_a5(a5));
            let bounds = a5.map(|a5| loops.quintic_bounds(a5));
            bounds.map_or(0.0, |bounds| bounds.a3_ellipse * bounds.a4_sizes[0] * bounds.a4_sizes[1])
        }
        [_, _, _] => length(&range(loops, indices)) as f64,
        _ => 1.0,
    }
}

fn split_loop(loops: &Loops, outer: &[i64], seconds: f64, budget: f64, pieces: &mut Vec<Piece>) {
    let range = range(loops, outer);
    let weights: Vec<f64> =
        range.clone().map(|index| weight(loops, &[outer, &[index]].concat())).collect();
    let per_weight = seconds / weights.iter().sum::<f64>().max(f64::MIN_POSITIVE * seconds);
    let mut open: Option<Piece> = None;
    for (index, weight) in range.zip(weights) {
        let seconds = weight * per_weight;
        pieces.extend(open.take_if(|piece| piece.seconds + seconds > budget));
        if seconds > budget && outer.len() < 3 {
            split_loop(loops, &[outer, &[index]].concat(), seconds, budget, pieces);
            continue;
        }
        let limits = || outer.iter().chain([&index]).flat_map(|&index| [index; 2]).collect();
        let piece = open.get_or_insert_with(|| Piece { limits: limits(), seconds: 0.0 });
        piece.limits[2 * outer.len() + 1] = index;
        piece.seconds += seconds;
    }
    pieces.extend(open);
}
