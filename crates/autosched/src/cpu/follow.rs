//! Follows a choice through the next few functions, to see what it costs them.

use super::options::Wanted;
use super::state::{Placed, Slot, State};
use crate::model::{NodeId, Span, StandIn};
use std::rc::Rc;

/// How many functions a choice is followed through.
const HORIZON: usize = 10;
/// A reduction that sweeps needs a region this large each way, or its sources overlap too much.
const TILE_SIDE: f64 = 8.0;

impl State<'_> {
    /// The nearest open functions that it reads, with the others that read those.
    pub fn horizon(&self, node: NodeId) -> Vec<NodeId> {
        let (mut found, mut next) = (vec![node], 0);
        while let Some(&from) = found.get(next) {
            let from = &self.graph.nodes[from];
            let readers =
                from.readers.iter().map(|reader| reader.0).chain(from.copy).filter(|_| next > 0);
            for near in readers.chain(from.producers.iter().copied()).take(4 * HORIZON) {
                if found.len() <= HORIZON && self.is_open(near) && !found.contains(&near) {
                    found.push(near);
                }
            }
            next += 1;
        }
        found.split_off(1)
    }

    /// False for an optional copy that does not pay for itself and for what it copies.
    fn is_worth_making(&mut self, placed: &Rc<Placed>) -> bool {
        let Some(StandIn::Copy(source)) = self.graph.nodes[placed.node].stand_in else {
            return true;
        };
        if !self.is_open(source) {
            return placed.cost < 0.0;
        }
        let [with, without] = [Slot::Placed(placed.clone()), Slot::Absent].map(|slot| {
            self.slots[placed.node] = slot;
            self.options(source, &self.demand(source), Wanted::Best)[0].cost
        });
        placed.cost + with < without
    }

    /// The cost of placing these as suits each. One reduction may also try what suits its sources.
    pub fn follow(&mut self, horizon: &[NodeId], may_branch: bool) -> f64 {
        let Some((&next, rest)) = horizon.split_first() else { return 0.0 };
        if !self.is_ready(next) {
            return self.follow(rest, may_branch);
        }
        let node = &self.graph.nodes[next];
        let reads_stored = || {
            node.producers
                .iter()
                .any(|&p| rest.contains(&p) && self.graph.nodes[p].stand_in.is_none())
        };
        let branches = may_branch && node.reduces() && reads_stored();
        let options = self.options(
            next,
            &self.demand(next),
            if branches { Wanted::All } else { Wanted::Best },
        );
        let sweeps = |placed: &&Rc<Placed>| {
            branches
                && placed.choice.depth > 0
                && placed.choice.shapes.iter().any(|shape| shape.sweeps)
        };
        let long_sides = |region: &[Span]| {
            region.iter().filter(|span| span.extent() >= TILE_SIDE).count().min(2)
        };
        let deepest_tile = options[1..]
            .iter()
            .filter(sweeps)
            .filter(|placed| long_sides(&placed.region) == long_sides(&node.whole));
        let mut least = f64::MAX;
        for placed in
            options[..1].iter().chain(deepest_tile.max_by_key(|placed| placed.choice.depth))
        {
            let is_left_out = !self.is_worth_making(placed);
            self.slots[next] =
                if is_left_out { Slot::Absent } else { Slot::Placed(placed.clone()) };
            least = least.min(
                if is_left_out { 0.0 } else { placed.cost }
                    + self.follow(rest, may_branch && !branches),
            );
        }
        self.slots[next] = Slot::Open;
        least
    }
}
