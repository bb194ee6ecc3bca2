//! Picks the loops that are worth looking at.

use crate::Profile;
use oxyhalide_codegen::listing::Listing;
use oxyhalide_ir::FuncId;
use oxyhalide_lower::{InnerLoop, Survey};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// With a profile, a loop with less of the time is left out.
const LEAST_SHARE: f64 = 0.01;
/// Without one, a loop that is known to do less work than this is.
const LEAST_OPERATIONS: i128 = 100_000;

pub(super) struct HotLoop {
    pub facts: InnerLoop,
    pub listing: Listing,
    /// Each function's share of the time is divided among loops by the operations that they ran.
    pub share: Option<f64>,
}

pub(super) fn choose(
    survey: &Survey,
    listings: BTreeMap<usize, Listing>,
    profile: Option<&Profile>,
) -> Vec<HotLoop> {
    let all = listings.into_iter().map(|(number, listing)| {
        (number, HotLoop { facts: survey.loops[number].clone(), listing, share: None })
    });
    match profile.filter(|profile| profile.samples > 0) {
        Some(profile) => by_time(all.collect(), profile),
        None => interiors(all.map(|(_, each)| each).collect()),
    }
}

fn by_time(all: Vec<(usize, HotLoop)>, profile: &Profile) -> Vec<HotLoop> {
    let work = |number: usize, operations: usize| profile.trips[number] as f64 * operations as f64;
    let mut totals: BTreeMap<FuncId, f64> = BTreeMap::new();
    for (number, each) in &all {
        for (&func, &operations) in &each.facts.operations {
            *totals.entry(func).or_default() += work(*number, operations);
        }
    }
    let shares: BTreeMap<_, _> = profile.funcs.iter().map(|func| (func.id, func.share)).collect();
    let weigh = |(number, each): (usize, HotLoop)| {
        let part =
            |(func, &operations)| shares[func] * work(number, operations) / totals[func].max(1.0);
        let share = each.facts.operations.iter().map(part).sum();
        (share >= LEAST_SHARE).then_some(HotLoop { share: Some(share), ..each })
    };
    let mut hot: Vec<_> = all.into_iter().filter_map(weigh).collect();
    hot.sort_by(|a, b| b.share.partial_cmp(&a.share).expect("shares are numbers"));
    hot
}

/// A stage's loop is copied for edges and tails. The copy for the interior has the widest vectors
/// and the least to do.
fn interiors(all: Vec<HotLoop>) -> Vec<HotLoop> {
    let operations = |each: &HotLoop| each.facts.operations.values().sum::<usize>();
    let rank = |each: &HotLoop| {
        (Reverse(each.facts.is_innermost), Reverse(each.facts.stored_lanes), operations(each))
    };
    let mut best: BTreeMap<(FuncId, String), HotLoop> = BTreeMap::new();
    for each in all {
        let InnerLoop { func, name, total_trips, .. } = &each.facts;
        // A loop's name is its stage's, and then its variable's.
        let stage = (*func, name.rsplit_once('.').map_or("", |parts| parts.0).to_owned());
        let work = total_trips.map(|trips| trips.saturating_mul(operations(&each) as i128));
        if work.is_none_or(|work| work >= LEAST_OPERATIONS)
            && best.get(&stage).is_none_or(|old| rank(&each) < rank(old))
        {
            best.insert(stage, each);
        }
    }
    best.into_values().collect()
}
