//! Walks the two outer loops, and cuts the search into slices of about equal work.

use crate::enumeration::{EVERY_ROW, Ellipse, Enumeration, Loops, length, meet};
use crate::estimate::Density;
use crate::quadratic::Number;
use crate::sieve::Job;
use std::ops::{ControlFlow, RangeInclusive};

/// The time for a point of the outer loops, kept or not.
const VISIT_SECONDS: f64 = 2e-8;
/// Keeps the memory of a slice small, even if the estimate of its time is wrong.
const MAX_JOBS: usize = 20_000;

/// The vector, N2, N1, k2, k1 and L2 of the first row of `a3` that is still to be searched.
pub(super) type Position = [i64; 6];

/// Comes before every index of a loop.
const BEFORE: i64 = i64::MIN;

/// The first position with these outer indices.
pub(super) fn position(outer: &[i64]) -> Position {
    std::array::from_fn(|at| *outer.get(at).unwrap_or(&BEFORE))
}

/// The jobs from `start` on that take about `seconds`, and the position after them.
pub(super) fn cut(
    enumeration: &Enumeration,
    start: Position,
    seconds: f64,
) -> (Vec<Job>, Position) {
    let mut cutter =
        Cutter { enumeration, start, jobs: Vec::new(), budget: seconds, left: seconds };
    let count = enumeration.unit.vectors.len() as i64;
    let end = (start[0]..count).try_for_each(|vector| cutter.vector(vector));
    (cutter.jobs, end.break_value().unwrap_or(position(&[count])))
}

struct Cutter<'a> {
    enumeration: &'a Enumeration<'a>,
    start: Position,
    jobs: Vec<Job>,
    budget: f64,
    left: f64,
}

impl Cutter<'_> {
    /// The indices of the loop inside `outer` that the unit allows, and that are not yet done.
    fn range(&self, outer: &[i64], all: RangeInclusive<i64>) -> RangeInclusive<i64> {
        let all =
            meet(all, self.enumeration.unit.limits.get(outer.len() - 1).unwrap_or(&EVERY_ROW));
        let first = if self.start.starts_with(outer) { self.start[outer.len()] } else { BEFORE };
        meet(all, &(first..=i64::MAX))
    }

    /// Ends the slice at `here` if it is full. Otherwise, adds the work there to it.
    fn spend(&mut self, here: &[i64], seconds: f64) -> ControlFlow<Position> {
        if (self.left <= 0.0 || self.jobs.len() >= MAX_JOBS) && position(here) > self.start {
            return ControlFlow::Break(position(here));
        }
        self.left -= seconds;
        ControlFlow::Continue(())
    }

    fn vector(&mut self, v: i64) -> ControlFlow<Position> {
        self.spend(&[v], 10.0 * VISIT_SECONDS)?;
        let unit = self.enumeration.unit;
        let loops = self.enumeration.loops(&unit.vectors[v as usize]);
        let (a5s, a2s) = (loops.a5(), loops.a2());
        if !a2s.points(unit.limits[2].clone()).any(|a2| loops.keeps_a2(a2)) {
            return ControlFlow::Continue(());
        }
        let density = Density::new(&unit.field, unit.modulus, loops.bound, loops.classes[0]);
        let seconds = density.group_seconds();
        // The pieces of a vector would each make the same patterns.
        let count = a2s.points(unit.limits[2].clone()).take(MAX_JOBS).count() as f64;
        let whole =
            seconds * count * density.a5 * if loops.classes[0] == Number::ZERO { 0.5 } else { 1.0 };
        if whole > self.left && whole > self.budget / 8.0 && !self.jobs.is_empty() {
            return ControlFlow::Break(position(&[v]));
        }
        for n2 in self.range(&[v], loops.a5_rows(&a5s)) {
            self.spend(&[v, n2], VISIT_SECONDS)?;
            for n1 in self.range(&[v, n2], a5s.row(n2)) {
                self.spend(&[v, n2, n1], VISIT_SECONDS)?;
                let a5 = a5s.point(n1, n2);
                if loops.keeps_a5(a5) {
                    self.second_loop(&loops, &a2s, [v, n2, n1], a5, seconds)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn second_loop(
        &mut self,
        loops: &Loops,
        a2s: &Ellipse,
        [v, n2, n1]: [i64; 3],
        a5: Number,
        seconds: f64,
    ) -> ControlFlow<Position> {
        for k2 in self.range(&[v, n2, n1], a2s.rows()) {
            self.left -= VISIT_SECONDS;
            for k1 in self.range(&[v, n2, n1, k2], a2s.row(k2)) {
                let (here, a2) = ([v, n2, n1, k2, k1], a2s.point(k1, k2));
                let job = |rows| Job { vector: v as usize, a5, a2, rows };
                if !loops.keeps_a2(a2) {
                    self.left -= VISIT_SECONDS;
                } else if seconds < self.budget {
                    self.spend(&here, seconds)?;
                    self.jobs.push(job(self.range(&here, EVERY_ROW)));
                } else {
                    let rows = loops.a3(a2, &loops.quintic_bounds(a5)).rows();
                    for l2 in self.range(&here, rows.clone()) {
                        self.spend(&[v, n2, n1, k2, k1, l2], seconds / length(&rows) as f64)?;
                        self.jobs.push(job(l2..=l2));
                    }
                }
            }
        }
        ControlFlow::Continue(())
    }
}

/// The share of the four outer loops that comes before a position. It never falls.
pub(super) fn fraction(enumeration: &Enumeration, [vector, n2, n1, k2, k1, _]: Position) -> f64 {
    let unit = enumeration.unit;
    let Some(classes) = unit.vectors.get(vector as usize) else { return 1.0 };
    let loops = enumeration.loops(classes);
    let (a5s, a2s) = (loops.a5(), loops.a2());
    let share = |depth: usize, index: i64, all: &dyn Fn() -> RangeInclusive<i64>, inner: f64| {
        if index == BEFORE {
            return 0.0;
        }
        let range = meet(all(), &unit.limits[depth]);
        ((index as f64 - *range.start() as f64 + inner) / length(&range).max(1) as f64)
            .clamp(0.0, 1.0)
    };
    let of_a2 = share(2, k2, &|| a2s.rows(), share(3, k1, &|| a2s.row(k2), 0.0));
    let of_a5 = share(0, n2, &|| loops.a5_rows(&a5s), share(1, n1, &|| a5s.row(n2), of_a2));
    (vector as f64 + of_a5) / unit.vectors.len() as f64
}
