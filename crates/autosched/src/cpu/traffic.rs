//! The cycles spent on moving one buffer's data between the caches.

use crate::model::{Access, Graph, Layout, Region, has};
use crate::variation::Term;

pub(super) const LINE_BYTES: f64 = 64.0;
/// For each byte that misses the first, second and last cache.
const CYCLES: [f64; 3] = [0.01, 0.045, 0.08];
/// The bytes that could have been fetched while the prefetcher was finding a new run, and the most
/// as a multiple of the run.
const RUN_BYTES: [f64; 3] = [150.0, 1000.0, 1200.0];
const MAX_RUN_WASTE: [f64; 3] = [4.0, 3.0, 1.5];
/// What each further row that advances side by side with the first adds, for as many as can be followed.
const STREAM: f64 = 0.25;
const MAX_STREAMS: f64 = 16.0;
const MAX_SLOWDOWN: f64 = 2.2;
/// The share of a cache that one buffer can count on.
const SHARE: f64 = 0.5;
/// What a short run takes from a cache if its neighbours may be a multiple of a page apart.
const CROWDED_RUN_BYTES: f64 = 1024.0;

/// The loops around a stage, from the root at depth 0.
pub(super) trait Path {
    /// The cycles that the stage computes for in all.
    fn work(&self) -> f64;
    fn innermost(&self) -> usize;
    /// How often a level runs in all, and the spans of the stage's axes in one iteration.
    fn level(&self, depth: usize) -> (f64, Region);
}

/// Where a buffer lives.
#[derive(Clone, Copy)]
pub(super) struct Home<'a> {
    pub layout: &'a Layout,
    /// The level at which it is stored.
    pub depth: usize,
    /// All that is touched between writing a value and reading it.
    pub live_bytes: f64,
}

struct Footprint {
    bytes: f64,
    runs: f64,
    /// What it takes from a cache.
    room: f64,
}

fn footprint(extents: &[f64], layout: &Layout) -> Footprint {
    let (mut run, mut runs, mut stride, mut is_whole) =
        (layout.point_bytes, 1.0, layout.point_bytes, true);
    for &dim in &layout.order {
        let extent = extents[dim].min(layout.extents[dim]);
        if is_whole {
            (run, stride) = (run * extent, stride * layout.extents[dim]);
            is_whole = extent * 1.05 >= layout.extents[dim];
        } else {
            runs *= extent;
        }
    }
    let run = (run + LINE_BYTES / 4.0).max(LINE_BYTES);
    let room = if layout.is_foreign { run.max(stride.min(CROWDED_RUN_BYTES)) } else { run };
    Footprint { bytes: run * runs, runs, room: room * runs }
}

/// How many rows advance side by side, and the bytes after which a row is left for too long. A
/// stencil's rows count as one, since only the last is new.
fn streams(access: &Access, path: &impl Path, home: Home) -> (f64, f64) {
    let layout = home.layout;
    let mut long =
        layout.order.iter().filter(|&&dim| layout.extents[dim] * layout.point_bytes > LINE_BYTES);
    let along = long.next().map_or(0, |&dim| access.coordinates[dim].axes());
    let across = long.filter_map(|&dim| access.coordinates[dim].terms.first());
    let (mut inner, mut side_by_side) = (path.level(path.innermost()).1, None);
    for depth in (home.depth..path.innermost()).rev().filter(|_| along != 0) {
        let outer = path.level(depth).1;
        if (0..inner.len())
            .any(|axis| has(along, axis) && outer[axis].extent() > inner[axis].extent())
        {
            let Footprint { bytes, runs, .. } = footprint(&access.extents(&inner), layout);
            let rows =
                across.clone().map(|&(axis, _)| inner[axis].extent()).product::<f64>().min(runs);
            if rows > if side_by_side.is_some() { MAX_STREAMS / 4.0 } else { MAX_STREAMS } {
                return (side_by_side.unwrap_or(1.0), bytes / runs);
            }
            side_by_side.get_or_insert(rows);
        }
        inner = outer;
    }
    (side_by_side.unwrap_or(1.0), f64::MAX)
}

/// Data is fetched again in each iteration of the innermost loop that touches more than fits.
/// `most` is the bytes that it would move if no line were ever used twice.
pub(super) fn traffic(
    graph: &Graph,
    access: &Access,
    path: &impl Path,
    home: Home,
    most: f64,
) -> f64 {
    let scale = |term| graph.variation.scale(term);
    let (mut depth, mut reached, mut found) = (path.innermost(), None, None);
    let (mut exposed, mut crowding) = (0.0, 0.0);
    for (tier, &size) in graph.problem.processor.caches.iter().enumerate() {
        let size = size as f64 * scale(Term::CacheSize);
        let misses = (home.live_bytes / size - SHARE).min(1.0);
        if misses <= 0.0 {
            break;
        }
        let at = |depth| {
            let (count, spans) = path.level(depth);
            (count, footprint(&access.extents(&spans), home.layout))
        };
        let mut level = reached.take().unwrap_or_else(|| at(depth));
        while depth > home.depth && level.1.room <= SHARE * size {
            depth -= 1;
            level = at(depth);
        }
        let (count, Footprint { bytes, runs, .. }) = level;
        let (streams, piece) = *found.get_or_insert_with(|| streams(access, path, home));
        let run = piece.min(bytes / runs);
        let slowdown =
            if tier == 0 { 1.0 } else { (1.0 + STREAM * (streams - 1.0)).min(MAX_SLOWDOWN) };
        let cycles = misses
            * (count * bytes).min(most)
            * CYCLES[tier]
            * scale(if tier == 0 { Term::NearTraffic } else { Term::FarTraffic });
        crowding += cycles * (slowdown - 1.0);
        exposed += cycles
            * (1.0 + (RUN_BYTES[tier] / run).min(MAX_RUN_WASTE[tier]) * scale(Term::ShortRuns));
        reached = Some(level);
    }
    // Streams that advance slowly, between long spells of work, do not get in each other's way.
    exposed + crowding * crowding / (crowding + 0.5 * path.work() + 1.0)
}
