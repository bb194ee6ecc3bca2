//! The choices that suit a function on its own: one for each site and order of storage.

use super::cost::Site;
use super::nest::{Loops, Shape};
use super::state::{Choice, Demand, Placed, State};
use crate::model::{Block, Layout, NodeId, Role, Span, Stage, StageId, points};
use smallvec::SmallVec;
use std::rc::Rc;

/// Which options are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    /// Sites that cannot beat the best may be left out.
    Best,
    /// Also with reductions that sweep, which suits what they read.
    All,
}

impl State<'_> {
    /// Cheapest first. There is always one at the root.
    pub fn options(&self, id: NodeId, demand: &Rc<Demand>, wanted: Wanted) -> Vec<Rc<Placed>> {
        let node = &self.graph.nodes[id];
        let least = |site: &Site| {
            let stages = node.stages.iter().zip(&self.shortlists[id]);
            let each: f64 = stages
                .map(|(stage, list)| {
                    (list.floor + list.entries[0].hosted) * points(&stage.over(&site.region))
                })
                .sum();
            each * site.productions
                * if site.depth == 0 { 1.0 / self.cores } else { demand.levels[site.depth].share }
        };
        let sites = (0..demand.levels.len())
            .flat_map(|depth| [false, true].map(|slides| self.site(id, demand, depth, slides)));
        let mut sites: Vec<(f64, Site)> =
            sites.flatten().map(|site| (least(&site), site)).collect();
        sites.sort_by(|a, b| a.0.total_cmp(&b.0));
        let paid = demand.readers.iter().flat_map(|(reader, stage)| &reader.nests[*stage].paid);
        let refund: f64 = paid.filter(|paid| paid.0 == demand.named).map(|paid| paid.1).sum();

        let (mut found, mut best) = (Vec::new(), f64::MAX);
        let firsts = self.firsts(id, demand);
        for (least, site) in sites {
            if site.depth > 0
                && least > (best + refund) * if wanted == Wanted::Best { 1.0 } else { 2.0 }
            {
                continue;
            }
            for &first in firsts.iter().filter(|&&first| site.slide != Some(first)) {
                for choice in self.choices(id, demand, &site, first, wanted) {
                    found.extend(
                        self.place(id, demand, choice)
                            .inspect(|placed| best = best.min(self.promise(placed))),
                    );
                }
            }
        }
        found.sort_by(|a, b| self.promise(a).total_cmp(&self.promise(b)));
        found
    }

    /// The cost, with that of the reductions that its blocks would host.
    fn promise(&self, placed: &Placed) -> f64 {
        let hosted = |(index, shape): (usize, &Shape)| {
            let (entries, stage) = (
                &self.shortlists[placed.node][index].entries,
                self.graph.stage((placed.node, index)),
            );
            let like = entries.iter().find(|entry| entry.block == shape.block);
            // A block that was cut down to a small region has few sums to overlap.
            let each = like.map_or(
                entries[0].hosted
                    * (entries[0].block.points() / shape.block.points()).max(1.0).sqrt(),
                |entry| entry.hosted,
            );
            each * points(&stage.over(&placed.region)) * placed.nests[index].share
        };
        placed.cost
            + placed.productions * placed.choice.shapes.iter().enumerate().map(hosted).sum::<f64>()
    }

    /// The dimensions that might best be innermost: its own first, and those of its readers' vectors.
    pub fn firsts(&self, id: NodeId, demand: &Demand) -> SmallVec<[usize; 4]> {
        let mut firsts: SmallVec<[usize; 4]> = [0].into_iter().collect();
        let is_free = self.graph.nodes[id].role == Role::Stored && !demand.has_opaque_reader;
        for (reader, stage) in demand.readers.iter().filter(|_| is_free) {
            let block = &reader.choice.shapes[*stage].block;
            let Some(axis) = block.minor.or(block.vector) else { continue };
            for load in self.graph.stage((reader.node, *stage)).reads(demand.named) {
                let dim = load.coordinates.iter().position(|form| form.slope(axis) != 0.0);
                firsts.extend(dim.filter(|dim| !firsts.contains(dim)));
            }
        }
        firsts
    }

    fn choices(
        &self,
        id: NodeId,
        demand: &Rc<Demand>,
        site: &Site,
        first: usize,
        wanted: Wanted,
    ) -> SmallVec<[Choice; 2]> {
        if site.depth == 0 {
            return [self.plain_root(id, demand, first)].into_iter().collect();
        }
        let stages = 0..self.graph.nodes[id].stages.len();
        let layout = || self.layout(id, demand, site.depth, first);
        let lists: SmallVec<[_; 2]> =
            stages.map(|stage| self.untiled((id, stage), &site.region, first, layout)).collect();
        let with = |pick: fn(&[Shape]) -> &Shape| {
            let shapes = lists.iter().map(|shapes| pick(shapes).clone()).collect();
            Choice { depth: site.depth, slides: site.slide.is_some(), first, shapes }
        };
        let mut choices: SmallVec<[Choice; 2]> = [with(|shapes| &shapes[0])].into_iter().collect();
        if wanted == Wanted::All && lists.iter().any(|shapes| shapes.len() > 1) {
            choices.push(with(|shapes| &shapes[shapes.len() - 1]));
        }
        choices
    }

    /// The blocks that fit these spans, from the first `count` of the shortlist.
    pub fn fitting(&self, id: StageId, spans: &[Span], count: usize) -> Vec<(Block, f64)> {
        let (stage, mut blocks) = (self.graph.stage(id), Vec::<(Block, f64)>::new());
        for entry in self.shortlists[id.0][id.1].entries.iter().take(count) {
            let Some(block) = entry.block.clipped(stage, spans) else { continue };
            for block in block.covering(stage, spans).into_iter().chain([block]) {
                if blocks.iter().all(|old| old.0 != block) {
                    blocks.push((block, entry.hosted));
                }
            }
        }
        if blocks.is_empty() {
            blocks.push((Block::scalar(stage), 0.0));
        }
        blocks
    }

    pub fn ways_to_reduce(stage: &Stage) -> &'static [bool] {
        if stage.stops || stage.ordered().next().is_none() { &[false] } else { &[false, true] }
    }

    /// The best shape and, if that differs from it, the best with its ordered loops the other way.
    fn untiled(
        &self,
        id: StageId,
        region: &[Span],
        first: usize,
        layout: impl Fn() -> Layout,
    ) -> Rc<[Shape]> {
        let key = (id, first, region.iter().map(|span| span.extent() as u64).collect());
        if let Some(known) = self.shapes.borrow().get(&key) {
            return known.clone();
        }
        let (stage, layout) = (self.graph.stage(id), layout());
        let spans = stage.over(region);
        let (blocks, sources) =
            (self.fitting(id, &spans, self.shortlists[id.0][id.1].kinds + 3), self.sources(id));
        let best = |&sweeps: &bool| {
            let rate = |(block, hosted): &(Block, f64)| {
                let shape = Shape::untiled(block.clone(), sweeps);
                let loops = Loops::new(stage, &shape, &spans, &layout, 1.0);
                let shuffles =
                    sources.iter().map(|&source| self.least_shuffles(id, &shape, &loops, source));
                let cycles =
                    self.work(id, &shape, &loops, &spans, &layout, true) + shuffles.sum::<f64>();
                let share = points(region) / points(&self.graph.nodes[id.0].whole);
                (cycles + hosted * points(&spans) + self.code(id, block) * share, shape)
            };
            blocks.iter().map(rate).min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let mut rated: Vec<(f64, Shape)> =
            Self::ways_to_reduce(stage).iter().filter_map(best).collect();
        rated.sort_by(|a, b| a.0.total_cmp(&b.0));
        let shapes: Rc<[Shape]> = rated.into_iter().map(|rated| rated.1).collect();
        self.shapes.borrow_mut().insert(key, shapes.clone());
        shapes
    }
}
