//! Runs the inner loops and the sieve through the kernels.
//!
//! The words *group*, *block*, *sheet* and *cell* are as in `oxyhalide-fields-kernels`. The count
//! and the sieve are apart: the sieve takes every point of a block's frame, and the few that it
//! keeps are then tested against the bounds one by one.

mod blocks;
mod census;
mod classes;
mod engine;
mod patterns;
mod screen;

pub(crate) use engine::Engine;

use crate::Result;
use crate::enumeration::{EVERY_ROW, Enumeration};
use crate::kernels::{CELL, CELL_REACH};
use crate::quadratic::{Number, Quintic};
use blocks::{Block, Blocks, Group, Sheet};
use census::{Basis, Census, Frame};
use classes::Classes;
use engine::elements;
use patterns::{Cell, Patterns, SmallPrimes};
use screen::{Record, Screen};
use std::array;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};

/// One `a5` and one `a2` of a vector, with some of the rows of `a3`.
pub(crate) struct Job {
    pub vector: usize,
    pub a5: Number,
    pub a2: Number,
    pub rows: RangeInclusive<i64>,
}

pub(crate) struct Sieve<'a> {
    enumeration: &'a Enumeration<'a>,
    engine: Engine,
    basis: Basis,
    small_primes: SmallPrimes,
    screen: Screen,
    /// The small primes to use, in place of the number that pays best.
    depth: Option<usize>,
}

impl<'a> Sieve<'a> {
    pub fn new(enumeration: &'a Enumeration, engine: Engine) -> Sieve<'a> {
        let unit = enumeration.unit;
        let (classes, basis) = (Classes::new(&unit.field, &unit.primes), Basis::new(unit));
        let (small_primes, screen) = (SmallPrimes::new(basis, &classes), Screen::new(&classes));
        Sieve { enumeration, engine, basis, small_primes, screen, depth: None }
    }

    /// Counts the polynomials that some jobs inspect, and passes on every one that may pass the
    /// first filter, with its vector's number, in no order. Once `abandon` is set, it ends soon
    /// with a count of no use.
    pub fn run(
        &self,
        jobs: &[Job],
        abandon: &AtomicBool,
        survivor: &mut dyn FnMut(usize, Quintic) -> Result<()>,
    ) -> Result<u64> {
        let (field, all) =
            (&self.enumeration.unit.field, &Blocks::new(self.enumeration, self.basis, jobs));
        let census = Census::take(&self.engine, field, self.basis, &all.groups, &all.blocks)?;
        let mut pass =
            Pass { sieve: self, all, patterns: None, pending: Vec::new(), abandon, survivor };
        for sheet in &all.sheets {
            pass.sweep(sheet, &census.frames[sheet.blocks.clone()])?;
        }
        let settled =
            census.doubtful.iter().map(|&block| pass.settle(block)).sum::<Result<u64>>()?;
        pass.screen()?;
        Ok(census.points + settled)
    }
}

/// The state of one call of [`Sieve::run`].
struct Pass<'a> {
    sieve: &'a Sieve<'a>,
    all: &'a Blocks<'a>,
    patterns: Option<Patterns>,
    /// Quintics that wait for the screen, each labelled with its group.
    pending: Vec<Record>,
    abandon: &'a AtomicBool,
    survivor: &'a mut dyn FnMut(usize, Quintic) -> Result<()>,
}

impl Pass<'_> {
    fn goes_on(&self) -> bool {
        !self.abandon.load(Ordering::Relaxed)
    }

    /// Sieves the frames of a sheet.
    fn sweep(&mut self, sheet: &Sheet, frames: &[Frame]) -> Result<()> {
        let (Sieve { engine, small_primes, depth, .. }, all) = (self.sieve, self.all);
        let area = |[columns, rows]: [i32; 2]| f64::from(columns) * f64::from(rows);
        let cells = frames.iter().map(|frame| area(frame.size.map(|side| (side + 15) >> 4))).sum();
        let points = frames.iter().map(|frame| area(frame.size)).sum();
        let depth =
            depth.unwrap_or_else(|| small_primes.best_depth(cells, points)).min(small_primes.len());
        if points == 0.0 || !self.goes_on() {
            return Ok(());
        }
        let blocks = &all.blocks[sheet.blocks.clone()];
        let first = all.quintic(blocks[0]);
        if depth > 0 {
            let earlier = self.patterns.take();
            self.patterns =
                Some(small_primes.patterns(engine, (&first, sheet.varying), depth, earlier)?);
        }

        let mut cells = Vec::new();
        for ((&block, frame), label) in blocks.iter().zip(frames).zip(0..) {
            let Number { x, y } = all.varying(sheet, block) - first[sheet.varying];
            let ([left, bottom], [columns, rows]) = (frame.corner, frame.size);
            let reach = [left, bottom, left + columns, bottom + rows].map(i32::unsigned_abs);
            let reach = reach
                .into_iter()
                .fold(x.unsigned_abs() | y.unsigned_abs(), |all, n| all | u64::from(n));
            if depth == 0 || reach >= CELL_REACH as u64 {
                self.queue_frame(block, frame)?;
                continue;
            }
            for j in (0..rows).step_by(CELL) {
                for i in (0..columns).step_by(CELL) {
                    let width = (columns - i).min(CELL as i32);
                    cells.push([x as i32, y as i32, left + i, bottom + j, width, rows - j, label]);
                }
                if cells.len() >= engine.batch() && self.goes_on() {
                    self.strike(&first, sheet, &cells)?;
                    cells.clear();
                } else if cells.len() >= engine.batch() {
                    return Ok(());
                }
            }
        }
        if cells.is_empty() { Ok(()) } else { self.strike(&first, sheet, &cells) }
    }

    /// Queues the points of some cells that the patterns leave.
    fn strike(&mut self, first: &Quintic, sheet: &Sheet, cells: &[Cell]) -> Result<()> {
        let patterns = self.patterns.as_ref().expect("a sheet with cells has patterns");
        let kept = patterns.strike(&self.sieve.engine, cells)?;
        let quarters = elements(&kept)?.as_chunks::<4>().0;
        let word =
            |rows: &[u16; 4]| rows.iter().rev().fold(0, |word, &row| word << 16 | u64::from(row));

        // Few words are left, at random. Listing them first saves a missed branch for each.
        let (mut places, mut count) = (vec![0; quarters.len()], 0);
        for (at, rows) in quarters.iter().enumerate() {
            places[count] = at as u32;
            count += usize::from(word(rows) != 0);
        }
        for at in places[..count].iter().map(|&at| at as usize) {
            let [x, y, left, bottom, _, _, label] = cells[at / 4];
            let (mut quintic, mut bits) = (*first, word(&quarters[at]));
            quintic[sheet.varying] = first[sheet.varying] + Number { x, y }.widen();
            let group = self.all.blocks[sheet.blocks.start + label as usize][0];
            while bits != 0 {
                let place = (at % 4 * 64) as i32 + bits.trailing_zeros() as i32;
                let point = [left + 15 - place % 16, bottom + place / 16];
                quintic[3] = self.sieve.basis.point(first[3], point);
                self.queue(group, quintic)?;
                bits &= bits - 1;
            }
        }
        Ok(())
    }

    fn queue_frame(
        &mut self,
        block: Block,
        &Frame { corner: [left, bottom], size }: &Frame,
    ) -> Result<()> {
        let [a1, a2, a3, origin, a5] = self.all.quintic(block);
        for j in bottom..bottom + size[1] {
            for i in left..left + size[0] * i32::from(self.goes_on()) {
                self.queue(block[0], [a1, a2, a3, self.sieve.basis.point(origin, [i, j]), a5])?;
            }
        }
        Ok(())
    }

    /// Tests the points of a block one by one, and counts them.
    fn settle(&mut self, block: Block) -> Result<u64> {
        let (all, abandon, mut count) = (self.all, self.abandon, 0);
        let (Group { loops, bounds, .. }, [_, a2, a3, _, a5]) =
            (&all.groups[block[0] as usize], all.quintic(block));
        let quintics = loops.inspected([a2, a3, a5], bounds, EVERY_ROW);
        for quintic in quintics.take_while(|_| !abandon.load(Ordering::Relaxed)) {
            self.queue(block[0], quintic)?;
            count += 1;
        }
        Ok(count)
    }

    #[inline]
    fn queue(&mut self, group: i32, [a1, a2, a3, a4, a5]: Quintic) -> Result<()> {
        let record = [a1.x, a1.y, a2.x, a2.y, a3.x, a3.y, a4.x, a4.y, a5.x, a5.y, group.into()];
        self.pending.push(record.map(|n| n as i32));
        if self.pending.len() < 2 * self.sieve.engine.batch() { Ok(()) } else { self.screen() }
    }

    fn screen(&mut self) -> Result<()> {
        self.sieve.screen.apply(&self.sieve.engine, &mut self.pending)?;
        for record in self.pending.drain(..) {
            let quintic =
                array::from_fn(|k| Number { x: record[2 * k], y: record[2 * k + 1] }.widen());
            let Group { vector, loops, bounds, .. } = &self.all.groups[record[10] as usize];
            if loops.inspects(&quintic, bounds) {
                (self.survivor)(*vector, quintic)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
