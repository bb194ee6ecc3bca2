//! What a finished loop nest does with each function, for the profiler and for explaining it.

use crate::context::Context;
use crate::prepare::{Plan, called};
use oxyhalide_ir::{BufId, FuncId, Ir, Loop, LoopKind, Op, Scalar, Source, Stmt};
use std::collections::{BTreeMap, BTreeSet};

/// A production in a loop that has fewer operations is timed with what surrounds it, since marking
/// its ends would slow it.
const LEAST_TIMED_WORK: i128 = 64;
/// A mark may push a value out of its register, which only one of this many operations can afford.
const LEAST_WORK_OF_A_REGISTER: usize = 32;

#[derive(Clone, Debug)]
pub struct Survey {
    /// Indexed by `FuncId`.
    pub funcs: Vec<FuncFacts>,
    /// The loops for which `Loop::has_own_work` holds, in the order in which they are written.
    pub loops: Vec<InnerLoop>,
}

#[derive(Clone, Debug, Default)]
pub struct FuncFacts {
    /// What its definitions name, before inlining.
    pub reads: BTreeSet<Source>,
    pub is_inlined: bool,
    /// The other functions whose work the profiler takes for this one's.
    pub includes: BTreeSet<FuncId>,
}

/// What a loop does outside the loops within it.
#[derive(Clone, Debug)]
pub struct InnerLoop {
    pub func: FuncId,
    pub name: String,
    pub is_innermost: bool,
    pub has_vectors: bool,
    /// Of the widest value that it writes.
    pub stored_lanes: u32,
    /// By the function that the profiler gives their time to.
    pub operations: BTreeMap<FuncId, usize>,
    /// `None` unless it is a constant for this loop and all around it.
    pub total_trips: Option<i128>,
    pub is_in_parallel: bool,
    /// It was to be a vector, and goes through the lanes.
    pub is_lane_by_lane: bool,
    /// The buffer of each vector that is read, or written, a lane at a time.
    pub gathers: Vec<String>,
    pub scatters: Vec<String>,
}

/// The work of one run of a statement, counted no further than `LEAST_TIMED_WORK`.
fn work(ir: &Ir, stmt: &Stmt, is_repeated: bool) -> i128 {
    if stmt.own_exprs().iter().any(|&e| ir.has_effects(e)) {
        return LEAST_TIMED_WORK;
    }
    if !is_repeated && fills_registers(ir, stmt) && !is_costly(ir, stmt) {
        return 0;
    }
    let mut total = operations(ir, stmt) as i128;
    let trips = if let Stmt::For(l) = stmt { trips(ir, l) } else { Some(1) };
    for child in stmt.children() {
        match trips.filter(|_| total < LEAST_TIMED_WORK) {
            Some(trips) => total += trips * work(ir, child, is_repeated || trips > 1),
            None => return LEAST_TIMED_WORK,
        }
    }
    total.min(LEAST_TIMED_WORK)
}

pub(crate) fn fills_registers(ir: &Ir, stmt: &Stmt) -> bool {
    let Stmt::Store { stores, .. } = stmt else { return false };
    stores.iter().all(|store| ir.as_int(store.index).is_some())
}

pub(crate) fn is_costly(ir: &Ir, stmt: &Stmt) -> bool {
    operations(ir, stmt) >= LEAST_WORK_OF_A_REGISTER
}

/// Those of the statement itself, on data.
fn operations(ir: &Ir, stmt: &Stmt) -> usize {
    let mut count = 0;
    ir.visit(stmt.own_exprs(), |e| {
        let is_free = matches!(ir.op(e), Op::Const(_) | Op::Var(_) | Op::Broadcast | Op::Lanes(_));
        count += usize::from(!is_free && ir.scalar(e) != Scalar::Index);
        true
    });
    count
}

fn trips(ir: &Ir, l: &Loop) -> Option<i128> {
    ir.difference(l.end, l.start).as_constant()
}

/// Whether the profiler tells this production's time from that of the statements around it.
pub(crate) fn is_timed(ir: &Ir, body: &Stmt, is_in_loop: bool) -> bool {
    !is_in_loop || work(ir, body, false) >= LEAST_TIMED_WORK
}

/// The function whose values a buffer holds.
pub(crate) fn owner(cx: &Context, plan: &Plan, buf: BufId) -> Option<FuncId> {
    cx.buffer_owners.get(&buf).copied().or_else(|| {
        let mut outputs = cx.program.outputs.iter().flat_map(|o| o.buffers.iter().map(|_| o.func));
        let images = &plan.arguments.images[cx.program.inputs.len()..];
        outputs.nth(images.iter().position(|image| image.buf == buf)?)
    })
}

#[derive(Clone, Copy)]
struct Around {
    produced: FuncId,
    timed: FuncId,
    trips: Option<i128>,
    is_in_loop: bool,
    is_in_parallel: bool,
}

impl Survey {
    pub(crate) fn new(cx: &Context, plan: &Plan, body: &Stmt) -> Survey {
        let facts = |id: FuncId| {
            let (func, ir) = (cx.program.func(id), &cx.program.ir);
            let calls = ir.reads_in(func.stages.iter().flat_map(|stage| stage.exprs()));
            let passed = func.external.iter().flat_map(|stage| &stage.inputs).map(|i| i.source);
            let reads = calls.into_iter().map(|call| called(ir, call)).chain(passed);
            FuncFacts {
                reads: reads.filter(|&source| source != Source::Func(id)).collect(),
                is_inlined: plan.func(id).inlined,
                includes: BTreeSet::new(),
            }
        };
        let mut survey = Survey { funcs: cx.func_ids().map(facts).collect(), loops: Vec::new() };
        let output = cx.program.outputs[0].func;
        let outside = Around {
            produced: output,
            timed: output,
            trips: Some(1),
            is_in_loop: false,
            is_in_parallel: false,
        };
        survey.walk(cx, plan, body, outside);
        cx.func_ids().filter(|&id| !plan.func(id).inlined).for_each(|id| survey.add_inlined(id));
        survey
    }

    fn walk(&mut self, cx: &Context, plan: &Plan, stmt: &Stmt, mut around: Around) {
        match stmt {
            Stmt::Produce { func, body } => {
                around.produced = *func;
                if is_timed(&cx.ir, body, around.is_in_loop) {
                    around.timed = *func;
                }
            }
            Stmt::For(l) => {
                around.trips =
                    around.trips.zip(trips(&cx.ir, l)).and_then(|(a, b)| a.checked_mul(b));
                around.is_in_loop = true;
                around.is_in_parallel |= l.kind == LoopKind::Parallel;
                if l.has_own_work() {
                    self.loops.push(InnerLoop::new(cx, l, around));
                }
            }
            Stmt::Store { stores, .. } => {
                let owners = stores.iter().filter_map(|store| owner(cx, plan, store.buf));
                let others = owners.filter(|&func| func != around.timed);
                self.funcs[around.timed.index()].includes.extend(others);
            }
            _ => {}
        }
        stmt.children().into_iter().for_each(|child| self.walk(cx, plan, child, around));
    }

    fn add_inlined(&mut self, id: FuncId) {
        let mut includes = std::mem::take(&mut self.funcs[id.index()].includes);
        let mut pending: Vec<FuncId> = includes.iter().copied().chain([id]).collect();
        while let Some(reader) = pending.pop() {
            for &source in &self.funcs[reader.index()].reads {
                if let Source::Func(read) = source
                    && self.funcs[read.index()].is_inlined
                    && includes.insert(read)
                {
                    pending.push(read);
                }
            }
        }
        self.funcs[id.index()].includes = includes;
    }
}

/// The statements outside any loop in `stmt`, each with the function whose time it counts as.
fn outside_loops<'s>(ir: &Ir, stmt: &'s Stmt, timed: FuncId, found: &mut Vec<(&'s Stmt, FuncId)>) {
    let timed = match stmt {
        Stmt::For(_) => return,
        Stmt::Produce { func, body } if is_timed(ir, body, true) => *func,
        _ => timed,
    };
    found.push((stmt, timed));
    stmt.children().into_iter().for_each(|child| outside_loops(ir, child, timed, found));
}

impl InnerLoop {
    fn new(cx: &Context, l: &Loop, around: Around) -> InnerLoop {
        let (ir, name, mut own) = (&cx.ir, |buf| cx.ir.buffer(buf).name.clone(), Vec::new());
        outside_loops(ir, &l.body, around.timed, &mut own);
        let (mut has_vectors, mut stored_lanes, mut counts) = (false, 1, BTreeMap::new());
        let (mut gathers, mut scatters) = (Vec::new(), Vec::new());
        ir.visit(own.iter().flat_map(|(stmt, _)| stmt.own_exprs()), |e| {
            has_vectors |= ir.ty(e).is_vector();
            gathers.extend(if let Op::Gather(buf) = ir.op(e) { Some(name(buf)) } else { None });
            true
        });
        for (stmt, timed) in own {
            *counts.entry(timed).or_default() += operations(ir, stmt);
            let Stmt::Store { stores, .. } = stmt else { continue };
            *counts.entry(timed).or_default() += stores.len();
            stored_lanes = stores.iter().map(|s| ir.ty(s.value).lanes).fold(stored_lanes, u32::max);
            scatters.extend(stores.iter().filter_map(|s| s.offsets.map(|_| name(s.buf))));
        }
        InnerLoop {
            func: around.produced,
            name: ir.var_name(l.var).to_owned(),
            is_innermost: !l.body.any(&mut |stmt| matches!(stmt, Stmt::For(_))),
            has_vectors,
            stored_lanes,
            operations: counts,
            total_trips: around.trips,
            is_in_parallel: around.is_in_parallel,
            is_lane_by_lane: cx.lane_vars.contains(&l.var),
            gathers,
            scatters,
        }
    }
}
