//! Sieves single polynomials with good primes that are too large for patterns.

use super::classes::{Classes, Tester};
use super::engine::{Engine, elements, list, run};
use crate::Result;
use crate::kernels::{BATCH, PATTERN_PRIME_LIMIT, SCREEN_PRIME_LIMIT};
use oxyhalide_runtime::{Buffer, View};

/// The primes in each pass. Each prime halves the list, which is packed again after each pass.
const PASSES: [usize; 5] = [2, 2, 3, 5, 6];

/// The `x` and `y` of `a1` to `a5`, and a label.
pub(super) type Record = [i32; 11];

pub(super) struct Screen {
    primes: Vec<[f64; 5]>,
    squares: Vec<u8>,
}

impl Screen {
    pub fn new(classes: &Classes) -> Screen {
        let testers = classes.testers(PATTERN_PRIME_LIMIT as u64..SCREEN_PRIME_LIMIT as u64);
        let (mut primes, mut squares) = (Vec::new(), Vec::new());
        for Tester { prime, roots, .. } in testers.filter(Tester::is_good).take(PASSES.iter().sum())
        {
            let (q, zero) = (prime.0 as f64, squares.len() as i64 + prime.0 as i64 / 2);
            primes.push([q, 1.0 / q, roots[0] as f64, roots[1] as f64, zero as f64]);
            squares.resize(squares.len() + prime.0 as usize, 0);
            for n in 0..=prime.0 / 2 {
                squares[(zero + prime.balanced(n * n % prime.0)) as usize] = 1;
            }
        }
        Screen { primes, squares }
    }

    /// Removes quintics that cannot pass the first filter.
    pub fn apply(&self, engine: &Engine, quintics: &mut Vec<Record>) -> Result<()> {
        let squares = View::from_slice(&self.squares, [self.squares.len() as i32])?;
        let mut rest = &self.primes[..];
        for count in PASSES {
            let (primes, length) = (&rest[..count.min(rest.len())], quintics.len());
            if primes.is_empty() || length == 0 {
                break;
            }
            rest = &rest[primes.len()..];
            quintics.resize(length.next_multiple_of(BATCH), Record::default());
            let mut verdicts = Buffer::new([quintics.len() as i32])?;
            run!(engine, screen(&list(quintics)?, &list(primes)?, &squares, &mut verdicts))?;

            // A branch here would be taken at random.
            let mut kept = 0;
            for (at, &verdict) in elements(&verdicts)?[..length].iter().enumerate() {
                quintics[kept] = quintics[at];
                kept += usize::from(verdict);
            }
            quintics.truncate(kept);
        }
        Ok(())
    }
}
