//! Sieves whole cells with the small primes, whose symbols over a sheet make short patterns.

use super::census::Basis;
use super::classes::{Classes, Tester};
use super::engine::{Engine, list, run};
use crate::Result;
use crate::kernels::{CELL, NODES, PATTERN_BATCH, PATTERN_PRIME_LIMIT, PATTERN_WORDS};
use crate::quadratic::Quintic;
use oxyhalide_runtime::{Buffer, Dim, Type, ViewMut};
use std::ops::Range;
use std::sync::OnceLock;

/// What the choice of primes weighs, in cycles.
const PER_PRIME: f64 = 6000.0;
const PER_WORD: f64 = 3.0;
const PER_STRIKE: f64 = 12.0;
const PER_SURVIVOR: f64 = 150.0;

/// As the kernel `strike` describes. The label is the number of its block.
pub(super) type Cell = [i32; 7];

/// A prime that has patterns.
struct SmallPrime {
    tester: Tester,
    /// The words of a pattern, and the patterns of an ideal.
    extents: [usize; 2],
    /// Where its patterns are.
    words: Range<usize>,
    /// For each ideal, the steps along a row that one across is worth.
    slopes: [u64; 2],
    tables: OnceLock<Tables>,
}

/// As the kernel `patterns` describes.
struct Tables {
    halves: Buffer<u32>,
    phases: Buffer<u8>,
    weights: Buffer<f32>,
}

/// The primes that a unit can use, in order.
pub(super) struct SmallPrimes {
    primes: Vec<SmallPrime>,
    basis: Basis,
}

/// The patterns of a sheet.
pub(super) struct Patterns {
    words: Buffer<u32>,
    ideals: Buffer<u32>,
    good: usize,
    depth: usize,
}

impl SmallPrimes {
    pub fn new(basis: Basis, classes: &Classes) -> SmallPrimes {
        let steps =
            |q: &Tester| q.roots.map(|root| basis.0.map(|step| step.residue(q.prime, root)));
        let all = classes.testers(3..PATTERN_PRIME_LIMIT as u64);
        let mut testers = Vec::from_iter(all.filter(|q| !steps(q).as_flattened().contains(&0)));
        // Beside the good primes, the kernel can follow one other character: the commonest.
        let count = |q: &&Tester| testers.iter().filter(|r| r.character == q.character).count();
        let twist = testers.iter().rev().filter(|q| !q.is_good()).max_by_key(count);
        let twist = twist.map(|q| q.character.clone());
        testers.retain(|q| q.is_good() || twist.as_ref() == Some(&q.character));

        let mut end = 0;
        let place = |tester: Tester| {
            let (prime, q) = (tester.prime, tester.prime.0 as usize);
            let extents = [q + CELL - 1, q].map(|n| n.next_multiple_of(PATTERN_BATCH));
            let words = end..end + 2 * extents[0] * extents[1];
            end = words.end;
            let slopes =
                steps(&tester).map(|[along, across]| across * prime.inverse(along) % prime.0);
            (end <= PATTERN_WORDS).then(|| SmallPrime {
                tester,
                extents,
                words,
                slopes,
                tables: OnceLock::new(),
            })
        };
        SmallPrimes { primes: testers.into_iter().map_while(place).collect(), basis }
    }

    pub fn len(&self) -> usize {
        self.primes.len()
    }

    /// How many of the primes repay their patterns, for this many cells and points.
    pub fn best_depth(&self, cells: f64, points: f64) -> usize {
        let (mut best, mut least) = (0, points * PER_SURVIVOR);
        let (mut cost, mut share, mut kinds) = (PER_PRIME, 1.0, 1.0);
        for (SmallPrime { tester, words, .. }, depth) in self.primes.iter().zip(1..) {
            cost += PER_PRIME + words.len() as f64 * PER_WORD + cells * PER_STRIKE;
            if cost > least {
                break;
            }
            share *= 0.5 + 1.0 / tester.prime.0 as f64;
            kinds = if tester.is_good() { kinds } else { 2.0 };
            let total = cost + points * f64::min(share * kinds, 1.0) * PER_SURVIVOR;
            if total < least {
                (best, least) = (depth, total);
            }
        }
        best
    }

    /// For the first `depth` primes, and the sheet in which one coefficient of `first` varies.
    /// Those of an earlier sheet lend their memory.
    pub fn patterns(
        &self,
        engine: &Engine,
        (first, varying): (&Quintic, usize),
        depth: usize,
        earlier: Option<Patterns>,
    ) -> Result<Patterns> {
        let mut patterns = match earlier {
            Some(earlier) if earlier.depth == depth => earlier,
            Some(earlier) => self.arrange(earlier.words, depth)?,
            None => self.arrange(Buffer::new([(PATTERN_WORDS + CELL) as i32])?, depth)?,
        };
        for small in &self.primes[..depth] {
            let Tester { prime, roots, .. } = small.tester;
            let quintics = roots.map(|root| {
                let [a1, a2, a3, a4, a5] = first.map(|a| a.residue(prime, root) as i32);
                let step = self.basis.0[0].residue(prime, root) as i32;
                [a1, a2, a3, a4, a5, step, (varying == 2).into(), (varying == 4).into()]
            });
            let (Tables { halves, phases, weights }, mut out) =
                (small.tables()?, small.part_of(&mut patterns.words)?);
            run!(
                engine,
                patterns(&list(&quintics)?, halves, phases, weights, prime.0 as i32, &mut out)
            )?;
        }
        Ok(patterns)
    }

    fn arrange(&self, words: Buffer<u32>, depth: usize) -> Result<Patterns> {
        let mut primes = Vec::from_iter(&self.primes[..depth]);
        primes.sort_by_key(|small| !small.tester.is_good());
        let ideal = |[at, field]: [i32; 2]| {
            let (small, which) = (primes[at as usize / 2 % depth], at as usize % 2);
            let Tester { prime, roots, .. } = small.tester;
            let share = |steps: u64| (((steps << 32) + prime.0 / 2) / prime.0) as u32;
            match field {
                0 | 3 => share(1),
                1 => share(roots[which]),
                2 => share(prime.inverse(small.slopes[which])),
                4 => prime.0 as u32,
                5 => small.extents[0] as u32,
                7 => share(1) / 2,
                _ => (small.words.start + which * small.words.len() / 2) as u32,
            }
        };
        let ideals =
            Buffer::from_fn([(2 * depth).next_multiple_of(PATTERN_BATCH) as i32, 8], ideal)?;
        let good = primes.iter().filter(|small| small.tester.is_good()).count();
        Ok(Patterns { words, ideals, good, depth })
    }
}

impl SmallPrime {
    /// Its own among the words of a sheet, without bringing those back from a device.
    fn part_of<'a>(&self, words: &'a mut Buffer<u32>) -> Result<ViewMut<'a, u32>> {
        let [length, count] = self.extents;
        assert!(self.words.start + 2 * length * count <= words.len());
        let dims = [(length, 1), (count, length), (2, length * count)];
        let dims = dims.map(|(extent, stride)| Dim {
            min: 0,
            extent: extent as i32,
            stride: stride as i64,
        });
        // SAFETY: the buffer is dense, has these words, and is borrowed exclusively.
        Ok(unsafe { words.alias(4 * self.words.start as isize, Type::U32, &dims) }?.typed()?)
    }

    fn tables(&self) -> Result<&Tables> {
        if let Some(tables) = self.tables.get() {
            return Ok(tables);
        }
        let (prime, length) = (self.tester.prime, self.extents[0] as i32);
        let halves = Buffer::from_fn([5, 2], |[word, ideal]| {
            let is_high = |bit: i32| (prime.symbol(word * 32 + bit) < 0) == (ideal == 0);
            match word {
                4 => u32::from(prime.symbol(-1) < 0) << 31,
                _ => (0..32).map(|bit| u32::from(is_high(bit)) << (31 - bit)).sum(),
            }
        })?;
        let phases = Buffer::from_fn([length, 2], |[word, ideal]| {
            (word as u64 * self.slopes[ideal as usize] % prime.0) as u8
        })?;
        let weights = Buffer::from_fn([length, NODES as i32], |[point, node]| {
            let others = (0..NODES as i32).filter(|&other| other != node);
            let product =
                |x: i32| others.clone().map(|other| i64::from(x - other)).product::<i64>();
            prime.balanced(prime.reduce(product(point) / product(node))) as f32
        })?;
        Ok(self.tables.get_or_init(|| Tables { halves, phases, weights }))
    }
}

impl Patterns {
    /// The rows of some cells, less the points that the patterns rule out.
    pub fn strike(&self, engine: &Engine, cells: &[Cell]) -> Result<Buffer<u16>> {
        let (mut kept, cells) = (Buffer::new([CELL as i32, cells.len() as i32])?, list(cells)?);
        let Patterns { words, ideals, good, depth } = self;
        run!(engine, strike(&cells, ideals, words, *good as i32, *depth as i32, &mut kept))?;
        Ok(kept)
    }
}
