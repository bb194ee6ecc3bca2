//! Ways to get other good schedules than the one that the cost model likes best, for a tuner.

use crate::script::{Action, Script};
use std::collections::{BTreeMap, BTreeSet};

/// The terms of the cost model that a variation can scale.
#[derive(Clone, Copy)]
pub(crate) enum Term {
    CacheSize,
    NearTraffic,
    FarTraffic,
    ShortRuns,
    Gather,
    Loops,
    Tasks,
    Unrolling,
    Storing,
    Latency,
}

const TERMS: usize = Term::Latency as usize + 1;

/// The default is the cost model's own opinion.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variation {
    /// Each term is scaled by this power of two.
    powers: [i8; TERMS],
    /// By label: the functions that take a runner-up among their options, and a number to pick it.
    picks: BTreeMap<usize, u64>,
    /// The functions that are inlined if the model would store them, and the reverse.
    flips: BTreeSet<usize>,
}

impl Variation {
    /// One small change away, to a pipeline that is now scheduled by `script`. `seed` picks it.
    #[must_use]
    pub fn nearby(&self, seed: u64, script: &Script) -> Variation {
        let (mut next, draw) = (self.clone(), |salt: u64| mix(mix(seed) ^ salt));
        // A stage with more directives has more to get wrong.
        let mut labels: Vec<usize> =
            (0..script.funcs.len()).filter(|_| draw(2) % 10 == 9).collect();
        for step in &script.steps {
            if let Action::Direct { func, directives, .. } = &step.action {
                labels.extend(directives.iter().map(|_| *func));
            }
        }
        let label =
            labels.get((draw(1) % labels.len().max(1) as u64) as usize).copied().unwrap_or(0);
        match draw(2) % 10 {
            0..=3 => {
                let power = &mut next.powers[(draw(3) % TERMS as u64) as usize];
                *power = (*power + [-2, -1, 1, 2][(draw(4) % 4) as usize]).clamp(-4, 4);
            }
            4..=8 => _ = next.picks.insert(label, draw(3)),
            _ if next.flips.remove(&label) => {}
            _ => _ = next.flips.insert(label),
        }
        next
    }

    pub(crate) fn scale(&self, term: Term) -> f64 {
        f64::from(1 << (self.powers[term as usize] + 4)) / 16.0
    }

    /// Which of `count` options to take, the best being 0. Better ones are likelier.
    pub(crate) fn pick(&self, label: usize, count: usize) -> usize {
        let Some(&number) = self.picks.get(&label) else { return 0 };
        (number % count as u64).min(mix(number) % count as u64) as usize
    }

    pub(crate) fn flips(&self, label: usize) -> bool {
        self.flips.contains(&label)
    }
}

/// Spreads every bit of a number over the whole of the result.
fn mix(number: u64) -> u64 {
    let round = |bits: u64, _| (bits ^ (bits >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (0..3).fold(number.wrapping_add(1), round) >> 8
}
