//! The blocks of each stage that are worth trying, whatever its site.

use crate::model::{Block, Graph, Innermost, NodeId, Region, Span, Stage, StageId, points};

/// How many of the best blocks a search tries, besides the best of each kind.
const BEST: usize = 10;
const KINDS: usize = 6;

#[derive(Clone, Default)]
pub(super) struct Shortlist {
    /// The best of each kind, then more. The first is the best of all.
    pub entries: Vec<Entry>,
    pub kinds: usize,
    /// The least cycles for each point.
    pub floor: f64,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub block: Block,
    /// For each point, the cycles of the reductions that would be computed within the block.
    pub hosted: f64,
}

/// By node and stage.
pub(super) fn shortlists(graph: &Graph) -> Vec<Vec<Shortlist>> {
    let mut all = vec![Vec::new(); graph.nodes.len()];
    for &node in graph.order.iter().rev() {
        all[node] = (0..graph.nodes[node].stages.len())
            .map(|stage| shortlist(graph, (node, stage), &all))
            .collect();
    }
    all
}

fn best_cycles(graph: &Graph, id: StageId, block: &Block, spans: &[Span]) -> f64 {
    let stage = graph.stage(id);
    let around =
        Innermost::accumulating(stage, block, spans).unwrap_or(Innermost::sweeping(stage, block));
    graph.ideal_cycles(id, stage, block, around)
}

fn block_spans(block: &Block, whole: &[Span]) -> Region {
    let middle = |(span, &size): (&Span, &u32)| {
        let size = f64::from(size);
        Span::from_extent(span.lo + size * (span.extent() / size / 2.0).floor(), size)
    };
    whole.iter().zip(&block.sizes).map(middle).collect()
}

/// What `guest` would have to compute for these points of its only reader.
fn guest_region(graph: &Graph, stage: &Stage, guest: NodeId, spans: &[Span]) -> Option<Region> {
    let mut asked = None;
    stage.needs(guest, spans, &mut asked);
    Some(graph.nodes[guest].covering(asked?))
}

fn shortlist(graph: &Graph, id: StageId, known: &[Vec<Shortlist>]) -> Shortlist {
    let (stage, whole) = (graph.stage(id), graph.whole_stage(id));
    // A reduction that each point reads apart from the others, or nearly, can stay in registers.
    let is_guest = |&guest: &NodeId| {
        let (node, mut sample) = (&graph.nodes[guest], Block::scalar(stage));
        sample.sizes.iter_mut().zip(&whole).for_each(|(size, span)| {
            *size = if span.extent() <= 4.0 { span.extent() as u32 } else { 1 }
        });
        let region = guest_region(graph, stage, guest, &block_spans(&sample, &whole));
        let work =
            region.map_or(f64::MAX, |region| points(&region) * points(&whole) / sample.points());
        node.reduces()
            && !node.is_kept
            && (node.readers == [id] || node.copy == Some(id.0))
            && work <= 1.3 * points(&node.whole)
    };
    let guests: Vec<NodeId> =
        graph.nodes[id.0].producers.iter().copied().filter(is_guest).collect();
    let hosted = |block: &Block| {
        let mut cycles = 0.0;
        for &guest in &guests {
            let Some(region) = guest_region(graph, stage, guest, &block_spans(block, &whole))
            else {
                continue;
            };
            for (index, list) in known[guest].iter().enumerate().skip(1) {
                let own = graph.stage((guest, index));
                let spans = own.over(&region);
                let kinds = list.entries[..list.kinds]
                    .iter()
                    .filter_map(|entry| entry.block.clipped(own, &spans));
                let fitted = kinds
                    .map(|block| block.covering(own, &spans).unwrap_or(block))
                    .chain([Block::scalar(own)]);
                let each = fitted.map(|block| best_cycles(graph, (guest, index), &block, &spans));
                cycles += each.fold(f64::MAX, f64::min) * points(&spans);
            }
        }
        cycles / block.points()
    };
    let accumulates = stage.ordered().next().is_some() || !guests.is_empty();
    let mut floor = f64::MAX;
    let mut rated: Vec<(f64, Entry)> = Vec::new();
    for block in graph.blocks(stage, &whole, accumulates) {
        let sweeping = graph.ideal_cycles(id, stage, &block, Innermost::sweeping(stage, &block));
        let own = best_cycles(graph, id, &block, &whole);
        let covered = block
            .sizes
            .iter()
            .zip(&whole)
            .map(|(&size, span)| (span.extent() / f64::from(size)).ceil());
        let waste = covered.product::<f64>() * block.points() / points(&whole);
        let entry = Entry { hosted: hosted(&block), block };
        floor = floor.min(own).min(sweeping);
        rated.push(((own.min(1.5 * sweeping) + entry.hosted) * waste, entry));
    }
    rated.sort_by(|a, b| a.0.total_cmp(&b.0));

    let kind = |block: &Block| {
        let is_unrolled = block.unrolled(&stage.bodies[block.body]).next().is_some();
        (block.body, block.vector, block.minor, is_unrolled)
    };
    let (mut entries, mut others) = (Vec::<Entry>::new(), Vec::new());
    for (_, entry) in rated {
        let is_like = |old: &&Entry| old.block.vector == entry.block.vector;
        let alike = entries.iter().filter(is_like).count();
        let is_new = entries.iter().all(|old| kind(&old.block) != kind(&entry.block));
        match is_new
            && (alike == 0 || alike < 4 && entries.len() < KINDS && entry.block.vector.is_some())
        {
            true => entries.push(entry),
            false if others.len() < BEST => others.push(entry),
            false => {}
        }
    }
    let kinds = entries.len();
    entries.extend(others);
    Shortlist { entries, kinds, floor }
}
