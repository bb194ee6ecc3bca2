//! Turns gathers and scatters into dense accesses and shuffles, where the accesses of neighbouring
//! statements together allow it: strided and interleaved data, and transposes.
//!
//! Runs after vectorising. A wider load reads only between elements that are read anyway.

use oxyhalide_ir::{BufId, ExprId, ExprMap, Ir, Op, Scalar, Sharing, Stmt, Store};
use std::collections::BTreeMap;

/// The widest stride that is still cheaper to load densely and pick from.
pub(super) const MAX_STRIDE: i64 = 4;
/// Processors shuffle fastest within blocks of this size.
pub(super) const BLOCK_BYTES: i64 = 16;

pub(crate) fn regroup(ir: &mut Ir, stmt: Stmt) -> Stmt {
    let parts = match stmt {
        Stmt::Block(parts) => parts,
        Stmt::Store { .. } => vec![stmt],
        other => return other.map_children(ir, regroup),
    };
    let (mut out, mut run) = (Vec::new(), Vec::new());
    for part in parts {
        if matches!(part, Stmt::Store { .. }) {
            run.push(part);
        } else {
            out.extend(regroup_run(ir, std::mem::take(&mut run)));
            out.push(regroup(ir, part));
        }
    }
    out.extend(regroup_run(ir, run));
    Stmt::block(out)
}

fn regroup_run(ir: &mut Ir, run: Vec<Stmt>) -> Vec<Stmt> {
    let mut groups: BTreeMap<(BufId, ExprId), Vec<Access>> = BTreeMap::new();
    for read in ir.reads_in(run.iter().flat_map(Stmt::own_exprs)) {
        if let (Op::Gather(buf), &[index, offsets]) = (ir.op(read), ir.args(read)) {
            let (base, at) = base_and_constant(ir, index);
            groups.entry((buf, base)).or_default().push(Access { read, at, offsets });
        }
    }
    let mut better = ExprMap::default();
    for ((buf, base), accesses) in groups {
        Group { buf, base }.improve(ir, accesses, &mut better);
    }
    let mut done = ExprMap::default();
    let run = run.into_iter().map(|mut stmt| {
        stmt.map_own_exprs(|e| replace(ir, e, &better, &mut done));
        stmt
    });
    let run = run.collect();
    merge_scatters(ir, run)
}

fn replace(ir: &mut Ir, e: ExprId, better: &ExprMap, done: &mut ExprMap) -> ExprId {
    if better.is_empty() || !ir.reads(e) {
        return e;
    }
    if let Some(&known) = done.get(&e) {
        return known;
    }
    let result = match better.get(&e) {
        Some(&other) => replace(ir, other, better, done),
        None => ir.map_args(e, |ir, arg| replace(ir, arg, better, done)),
    };
    done.insert(e, result);
    result
}

fn base_and_constant(ir: &mut Ir, index: ExprId) -> (ExprId, i64) {
    let mut form = ir.linear(index);
    let constant = std::mem::take(&mut form.constant) as i64;
    (ir.sum(&form), constant)
}

fn constant_lanes(ir: &Ir, e: ExprId) -> Option<Vec<i64>> {
    match ir.op(e) {
        Op::Lanes(list) => Some(ir.list(list).to_vec()),
        _ => ir.as_i64(e).map(|value| vec![value; ir.ty(e).lanes as usize]),
    }
}

/// A gather at `base + at + offsets`.
#[derive(Clone, Copy)]
struct Access {
    read: ExprId,
    at: i64,
    offsets: ExprId,
}

/// Gathers from one buffer whose indices differ by constants.
struct Group {
    buf: BufId,
    base: ExprId,
}

impl Group {
    fn improve(&self, ir: &mut Ir, accesses: Vec<Access>, better: &mut ExprMap) {
        let places = |ir: &Ir, a: &Access| {
            Some(constant_lanes(ir, a.offsets)?.iter().map(|o| o + a.at).collect::<Vec<_>>())
        };
        let known: Vec<i64> =
            accesses.iter().filter_map(|access| places(ir, access)).flatten().collect();
        let mut sparse: BTreeMap<ExprId, BTreeMap<i64, ExprId>> = BTreeMap::new();
        for access in accesses {
            match places(ir, &access).and_then(|places| self.pick_from_dense(ir, &places, &known)) {
                Some(picked) => _ = better.insert(access.read, picked),
                None => {
                    _ = sparse.entry(access.offsets).or_default().insert(access.at, access.read)
                }
            }
        }
        for (offsets, by_constant) in sparse {
            self.transpose_runs(ir, offsets, by_constant, better);
        }
    }

    fn load(&self, ir: &mut Ir, at: i64, lanes: i64) -> ExprId {
        let index = ir.offset(self.base, at);
        ir.intern(Op::Load(self.buf), ir.buffer(self.buf).ty.lanes(lanes as u32), &[index])
    }

    /// The elements at `places`, if they are close together. All of `known` are safe to read.
    fn pick_from_dense(&self, ir: &mut Ir, places: &[i64], known: &[i64]) -> Option<ExprId> {
        let (lo, hi, lanes) = (*places.iter().min()?, *places.iter().max()?, places.len() as i64);
        let span = hi - lo + 1;
        if span > MAX_STRIDE * lanes {
            return None;
        }
        // The channels of an interleaved pixel then share one load of whole vectors.
        let (least, greatest) = (*known.iter().min()?, *known.iter().max()?);
        let stride = (span + lanes - 1) / lanes;
        let width =
            if span < lanes { (span as u64).next_power_of_two() as i64 } else { stride * lanes };
        let aligned = lo - (lo - least) % stride;
        let start = if aligned + width > hi { aligned } else { lo }.min(greatest - width + 1);
        let (starts, piece) = if start >= least {
            (vec![start], width)
        } else {
            // Two or more loads, of which the last overlaps the one before.
            let piece = lanes.min(1 << span.ilog2());
            ((lo..=hi).step_by(piece as usize).map(|at| at.min(hi - piece + 1)).collect(), piece)
        };
        let vectors: Vec<ExprId> = starts.iter().map(|&at| self.load(ir, at, piece)).collect();
        let picks = places.iter().map(|&place| {
            let i = starts.partition_point(|&at| at + piece <= place);
            i as i64 * piece + place - starts[i]
        });
        Some(ir.shuffle(&vectors, &picks.collect::<Vec<_>>()))
    }

    /// Where gathers read neighbouring elements in each lane, loads those together and transposes.
    fn transpose_runs(
        &self,
        ir: &mut Ir,
        offsets: ExprId,
        mut left: BTreeMap<i64, ExprId>,
        better: &mut ExprMap,
    ) {
        let (lanes, ty) = (i64::from(ir.ty(offsets).lanes), ir.buffer(self.buf).ty);
        let widest = (BLOCK_BYTES / i64::from(ty.bytes())).min(1 << lanes.trailing_zeros());
        while let Some((&first, _)) = left.first_key_value() {
            let run = (first..first + widest).take_while(|at| left.contains_key(at)).count();
            let side = 1 << run.ilog2();
            let reads: Vec<ExprId> =
                (first..first + side).filter_map(|at| left.remove(&at)).collect();
            if side == 1 || ty == Scalar::Bool {
                continue;
            }
            let rows: Vec<ExprId> = (0..lanes)
                .map(|lane| {
                    let offset = ir.shuffle(&[offsets], &[lane]);
                    let offset = ir.cast(Scalar::Index, offset);
                    Group { base: ir.add(self.base, offset), ..*self }.load(ir, first, side)
                })
                .collect();
            better.extend(reads.into_iter().zip(transposed(ir, &rows, side)));
        }
    }
}

/// The `side` columns of rows that each have `side` lanes.
fn transposed(ir: &mut Ir, rows: &[ExprId], side: i64) -> Vec<ExprId> {
    let (lanes, half) = (rows.len() as i64, side / 2);
    let all: Vec<i64> = (0..lanes).collect();
    let mut vectors: Vec<ExprId> = (0..side as usize)
        .map(|j| {
            ir.shuffle(
                &rows.iter().skip(j).step_by(side as usize).copied().collect::<Vec<_>>(),
                &all,
            )
        })
        .collect();
    // Zipping the first half with the second, once for each bit of `side`, transposes each block.
    for _ in 0..side.ilog2() {
        let zipped = (0..side).map(|j| {
            let pick = |i: &i64| i / side * side + j % 2 * half + i % side / 2 + i % 2 * lanes;
            let pair = [vectors[(j / 2) as usize], vectors[(j / 2 + half) as usize]];
            ir.shuffle(&pair, &all.iter().map(pick).collect::<Vec<_>>())
        });
        vectors = zipped.collect();
    }
    vectors
}

/// Joins neighbouring scatters that together fill a dense span exactly once.
fn merge_scatters(ir: &mut Ir, run: Vec<Stmt>) -> Vec<Stmt> {
    let (mut out, mut next) = (Vec::new(), 0);
    while next < run.len() {
        let (stmt, used) = merged(ir, &run[next..]).unwrap_or_else(|| (run[next].clone(), 1));
        out.push(stmt);
        next += used;
    }
    out
}

/// The first few statements as one dense store, and how many they are.
fn merged(ir: &mut Ir, run: &[Stmt]) -> Option<(Stmt, usize)> {
    let (mut places, mut values, mut target) = (Vec::new(), Vec::new(), None);
    for stmt in run.iter().take(64) {
        let Stmt::Store { stores, sharing: Sharing::None } = stmt else { return None };
        let [store @ Store { offsets: Some(offsets), mask: None, buf, .. }] = stores[..] else {
            return None;
        };
        let (base, at) = base_and_constant(ir, store.index);
        let reads_target =
            |&read: &ExprId| matches!(ir.op(read), Op::Load(b) | Op::Gather(b) if b == buf);
        // A later statement would otherwise see what an earlier one has not yet stored.
        let waits = !values.is_empty() && ir.reads_in(store.exprs()).iter().any(reads_target);
        if *target.get_or_insert((buf, base)) != (buf, base) || waits {
            return None;
        }
        places.extend(constant_lanes(ir, offsets)?.into_iter().map(|offset| offset + at));
        values.push(store.value);
        let mut picks: Vec<i64> = (0..places.len() as i64).collect();
        picks.sort_by_key(|&lane| places[lane as usize]);
        let least = places[picks[0] as usize];
        if picks.iter().zip(least..).all(|(&lane, expected)| places[lane as usize] == expected) {
            let store = Store::new(buf, ir.offset(base, least), ir.shuffle(&values, &picks));
            return Some((store.into(), values.len()));
        }
    }
    None
}
