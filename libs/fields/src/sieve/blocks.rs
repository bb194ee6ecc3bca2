//! The third loop, with its blocks gathered into sheets.

use super::Job;
use super::census::Basis;
use crate::enumeration::{Bounds, Enumeration, Loops};
use crate::quadratic::{Number, Quintic};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The quintics of one vector with one `a2` and one `a5`.
pub(super) struct Group<'a> {
    pub vector: usize,
    pub loops: Loops<'a>,
    pub a2: Number,
    /// The `a4` from which the kernels count.
    pub origin: Number,
    pub a5: Number,
    pub bounds: Bounds,
}

/// Its group's number, and `a3`.
pub(super) type Block = [i32; 3];

/// Blocks of one vector that differ in one coefficient only, and so share their patterns.
pub(super) struct Sheet {
    /// The place of that coefficient in a quintic.
    pub varying: usize,
    pub blocks: Range<usize>,
}

#[derive(Default)]
pub(super) struct Blocks<'a> {
    pub groups: Vec<Group<'a>>,
    /// Of the groups, close together.
    a5s: Vec<Number<i32>>,
    pub blocks: Vec<Block>,
    pub sheets: Vec<Sheet>,
}

impl<'a> Blocks<'a> {
    pub fn new(enumeration: &'a Enumeration, basis: Basis, jobs: &[Job]) -> Blocks<'a> {
        let mut all = Blocks { groups: Vec::with_capacity(jobs.len()), ..Blocks::default() };
        for jobs in jobs.chunk_by(|a, b| a.vector == b.vector) {
            let (first_group, start) = (all.groups.len(), all.blocks.len());
            let loops = enumeration.loops(&enumeration.unit.vectors[jobs[0].vector]);
            let origin = basis.origin(loops.classes[3]);
            jobs.chunk_by(|a, b| a.a5 == b.a5).for_each(|jobs| all.add(loops, origin, jobs));
            all.gather(start, all.groups.len() - first_group);
        }
        all
    }

    /// For jobs with one `a5`.
    fn add(&mut self, loops: Loops<'a>, origin: Number, jobs: &[Job]) {
        let Job { vector, a5, .. } = jobs[0];
        let (quintic, mut known) = (loops.quintic_bounds(a5), None);
        for Job { a2, rows, .. } in jobs {
            let (before, group, keeps) =
                (self.blocks.len(), self.groups.len() as i32, loops.a3_test(*a2));
            loops.a3(*a2, &quintic).points(rows.clone()).for_each(|a3| {
                if keeps(a3, known.get_or_insert_with(|| loops.bounds(a5, quintic))) {
                    self.blocks.push([group, a3.x as i32, a3.y as i32]);
                }
            });
            if let Some(bounds) = known.filter(|_| self.blocks.len() > before) {
                self.groups.push(Group { vector, loops, a2: *a2, origin, a5, bounds });
                self.a5s.push(Number { x: a5.x as i32, y: a5.y as i32 });
            }
        }
    }

    /// Makes as few sheets as it can of the last blocks, which are those of the last `groups`.
    fn gather(&mut self, start: usize, groups: usize) {
        let (mut numbers, mut sizes) = (FxHashMap::default(), Vec::new());
        let blocks = &mut self.blocks[start..];
        let sheet_by_a3 = |&[group, x, y]: &Block| {
            let a2 = self.groups[group as usize].a2;
            let number = *numbers
                .entry([a2.x << 32 ^ a2.y, i64::from(x) << 32 ^ i64::from(y)])
                .or_insert_with(|| {
                    sizes.push(0);
                    sizes.len() as u32 - 1
                });
            sizes[number as usize] += 1;
            (sizes.len() < groups).then_some(number)
        };
        let by_a3: Option<Vec<u32>> = blocks.iter().map(sheet_by_a3).collect();
        let varying = if by_a3.is_some() { 4 } else { 2 };
        if by_a3.is_none() {
            sizes = blocks.chunk_by(|a, b| a[0] == b[0]).map(<[_]>::len).collect();
        }
        let mut next = Vec::new();
        sizes.into_iter().fold(0, |first, size| {
            self.sheets.push(Sheet { varying, blocks: start + first..start + first + size });
            next.push(first);
            first + size
        });
        if let Some(by_a3) = by_a3 {
            let by_group = blocks.to_vec();
            for (block, sheet) in by_group.into_iter().zip(by_a3) {
                blocks[next[sheet as usize]] = block;
                next[sheet as usize] += 1;
            }
        }
    }

    /// The quintic at the origin of a block.
    pub fn quintic(&self, [group, x, y]: Block) -> Quintic {
        let Group { loops, a2, origin, a5, .. } = &self.groups[group as usize];
        [loops.classes[0], *a2, Number { x, y }.widen(), *origin, *a5]
    }

    /// The coefficient that varies over a sheet.
    pub fn varying(&self, sheet: &Sheet, [group, x, y]: Block) -> Number {
        if sheet.varying == 4 { self.a5s[group as usize] } else { Number { x, y } }.widen()
    }
}
