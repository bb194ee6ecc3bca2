//! Schedules for the kernels of plans. None touches a point that is not needed, so no buffer is
//! ever padded.

use super::define::{Algorithm, depths};
use super::grain::{lanes, streams};
use super::rows::{Partials, Pass};
use super::{Body, Order, Pace};
use crate::arrays::plan::Action;
use oxyhalide::TailStrategy::{GuardWithIf, RoundUp, ShiftInwards};
use oxyhalide::{Func, LoopVar, Partition, Stage, Target, Var, vars};

/// The rounds that a partial state takes in while it is in a register, where rows are side by side.
const BURST: i32 = 6;
const GPU_THREADS: i32 = 128;

pub(super) fn schedule(algorithm: &Algorithm, target: &Target) {
    if target.gpu().is_some() {
        return on_gpu(algorithm);
    }
    let Algorithm { structure, at, out, passes, .. } = algorithm;
    let cpu = Cpu { algorithm, lanes: lanes(&structure.steps, structure.order) as i32 };
    match (structure.body, structure.order) {
        (Body::Map, Order::Tiled) => cpu.tiles(),
        (Body::Map, _) if passes.is_empty() => {
            let run = cpu.vectors(&out.pure_stage(), at[0]);
            cpu.share(&out.pure_stage(), Some(run), &at[1..]);
        }
        (Body::Scan(_), _) => cpu.scan(),
        (_, Order::Along) => cpu.along_rows(),
        _ => cpu.across_rows(),
    }
}

struct Cpu<'a> {
    algorithm: &'a Algorithm<'a>,
    lanes: i32,
}

impl Cpu<'_> {
    /// Cuts a dimension into pieces of vectors, and gives the loop over the pieces.
    fn vectors(&self, stage: &Stage, along: Var) -> Var {
        let piece = Var::new("piece");
        stage.vectorize_with(along, self.lanes, GuardWithIf);
        stage.split_with(along, piece, along, &self.algorithm.grain.vectors, GuardWithIf);
        piece
    }

    /// Makes a task of each iteration of `run`, for some points of the last of the outer loops.
    fn share(&self, stage: &Stage, run: Option<Var>, outer: &[Var]) {
        let [band, task] = vars(["band", "task"]);
        if let Some(last) = outer.last() {
            stage.split_with(last, band, last, &self.algorithm.grain.rows, GuardWithIf);
        }
        match run {
            Some(run) if outer.is_empty() => stage.parallel(run),
            Some(run) => {
                stage.reorder([outer, &[run, band]].concat()).fuse(run, band, task).parallel(task)
            }
            None => stage.parallel(band),
        };
    }

    /// Turns each tile of a transposed source into scratch memory, and then goes along rows.
    fn tiles(&self) {
        let Algorithm { at, out, funcs, paces, grain, .. } = self.algorithm;
        let ([x, y], [row, tile, lane]) = ([at[0], at[1]], vars(["row", "tile", "lane"]));
        let column = self.vectors(&out.pure_stage(), x);
        out.split_with(y, row, y, &grain.pieces, GuardWithIf)
            .reorder((y, column))
            .fuse(column, row, tile);
        self.share(&out.pure_stage(), Some(tile), &at[2..]);
        let turned =
            funcs.iter().zip(paces).filter(|(_, own)| **own == Some([Pace::Any, Pace::Unit]));
        for (func, _) in turned {
            func.compute_at(out, at.get(2).copied().unwrap_or(tile));
            func.split_with(x, x, lane, self.lanes.min(8), GuardWithIf)
                .reorder((lane, y, x))
                .vectorize(lane);
        }
    }

    /// Finishes with each row, or each few that are read in turns, while it is in the cache.
    fn along_rows(&self) {
        let Algorithm { structure, at, out, passes, .. } = self.algorithm;
        let (side, streams) = (at[1], streams(&structure.steps, structure.body));
        let site = if streams > 1 { Var::new("group") } else { side };
        if streams > 1 {
            out.split_with(side, site, side, streams, GuardWithIf)
                .partition(side, Partition::Never);
        } else if structure.body == Body::Map {
            out.vectorize_with(at[0], self.lanes, GuardWithIf);
        }
        self.share(&out.pure_stage(), None, &[&[site], &at[2..]].concat());
        for func in self.worth_keeping() {
            func.compute_at(out, site).vectorize_with(at[0], self.lanes, GuardWithIf);
        }
        // Short loops are left as loops, which compile sooner.
        let rolled = |func: &Func| {
            func.compute_at(out, site).partition_all(Partition::Never);
            (0..func.update_count())
                .for_each(|n| _ = func.update(n).partition_all(Partition::Never));
        };
        for Pass { partials, total, .. } in passes {
            rolled(total);
            let Some(Partials { func, round, .. }) = partials else { continue };
            rolled(func.vectorize(at[0]));
            let update = func.update(0);
            update.reorder((at[0], round)).vectorize(at[0]);
            if streams > 1 {
                update.reorder((side, round));
            }
        }
    }

    /// The costly steps that more than one pass along a row would compute.
    fn worth_keeping(&self) -> Vec<&Func> {
        let Algorithm { structure, funcs, paces, .. } = self.algorithm;
        let (steps, depths) = (&structure.steps, depths(&structure.steps));
        // A bit for each pass. The one that stores the result is bit 0.
        let (mut readers, mut is_last) = (vec![0u64; steps.len()], vec![false; steps.len()]);
        readers[usize::from(structure.results[0])] = 1;
        let passed_on = |step: usize, readers: &[u64]| match steps[step].is_fold() {
            true => 1 << depths[step].min(63),
            false => readers[step],
        };
        let edges = || {
            let operands =
                |step: usize| steps[step].operands().iter().map(move |&id| (step, usize::from(id)));
            (0..steps.len()).rev().flat_map(operands)
        };
        edges().for_each(|(step, operand)| readers[operand] |= passed_on(step, &readers));
        edges().for_each(|(step, operand)| {
            is_last[operand] |= readers[operand] != passed_on(step, &readers)
        });

        let (mut varies, mut is_costly, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for (place, step) in steps.iter().enumerate() {
            let any = |of: &[bool]| step.operands().iter().any(|&operand| of[usize::from(operand)]);
            let (moves, costs) = match step.action {
                Action::Map(formula, ..) => {
                    (any(&varies), any(&is_costly) || formula.is_costly(step.dtype))
                }
                Action::Position => (true, false),
                _ => (paces[place].is_some_and(|[along, _]| along != Pace::Still), false),
            };
            let keeps = moves && costs && is_last[place];
            kept.extend(keeps.then_some(&funcs[place]));
            varies.push(moves);
            is_costly.push(moves && costs && !keeps);
        }
        kept
    }

    /// Reduces a band of rows side by side. Every band is whole vectors.
    fn across_rows(&self) {
        let Algorithm { at, out, passes, grain, .. } = self.algorithm;
        let (side, [lane, piece, run]) = (at[1], vars(["lane", "piece", "run"]));
        let [burst, round] = vars(["burst", "round"]);
        out.split_with(side, piece, side, &grain.vectors * self.lanes, ShiftInwards);
        out.vectorize_with(side, self.lanes, RoundUp).split_with(
            piece,
            run,
            piece,
            &grain.pieces,
            GuardWithIf,
        );
        self.share(&out.pure_stage(), Some(run), &at[2..]);
        let vectors = |stage: Stage, outer: &[LoopVar]| {
            stage.split_with(side, side, lane, self.lanes, RoundUp).vectorize(lane);
            stage.reorder([&[lane.into(), side.into()], outer].concat());
        };
        for Pass { partials, total, rest } in passes {
            vectors(total.compute_at(out, piece).pure_stage(), &[]);
            vectors(total.update(total.update_count() - 1), &[rest.into()]);
            let Some(partials) = partials else { continue };
            vectors(total.update(0), &[(&partials.each).into()]);
            let states = partials.func.compute_at(out, piece).reorder_storage((side, at[0]));
            vectors(states.pure_stage(), &[at[0].into()]);
            let update = states.update(0);
            update.split_with(&partials.round, burst, round, BURST, GuardWithIf);
            vectors(update.clone(), &[round.into(), at[0].into(), burst.into()]);
            update.reorder((round, side));
        }
    }

    fn scan(&self) {
        let Algorithm { structure, at, out, scan, grain, .. } = self.algorithm;
        let (stage, along) = (out.update(1), scan.as_ref().expect("the body is a scan"));
        if structure.order == Order::Along {
            return self.share(&stage, None, &at[1..]);
        }
        let (piece, run) = (self.vectors(stage.reorder((at[1], along)), at[1]), Var::new("run"));
        stage.reorder((at[1], along, piece)).split_with(
            piece,
            run,
            piece,
            &grain.pieces,
            GuardWithIf,
        );
        self.share(&stage, Some(run), &at[2..]);
    }
}

/// A thread for each point, and for each partial state of a reduction.
fn on_gpu(algorithm: &Algorithm) {
    let Algorithm { structure, at, out, passes, .. } = algorithm;
    match structure.body {
        Body::Map => threads(&out.pure_stage(), at),
        Body::Fold => threads(&out.pure_stage(), &at[1..]),
        Body::Scan(_) => (0..2).for_each(|update| threads(&out.update(update), &at[1..])),
    }
    for partials in passes.iter().filter_map(|pass| pass.partials.as_ref()) {
        let mut order = at.clone();
        if structure.order == Order::Across {
            order.swap(0, 1);
        }
        let stored = partials.func.in_all();
        stored.compute_root().reorder_storage(&order).reorder(&order);
        threads(&stored.pure_stage(), &order);
    }
}

/// Short inner dimensions would leave threads idle, so all are counted as one.
fn threads(stage: &Stage, loops: &[Var]) {
    let [point, block, thread] = vars(["point", "block", "thread"]);
    stage.rename(loops[0], point);
    for &outer in &loops[1..] {
        stage.fuse(point, outer, point);
    }
    stage.gpu_tile_with(point, block, thread, GPU_THREADS, GuardWithIf);
}
