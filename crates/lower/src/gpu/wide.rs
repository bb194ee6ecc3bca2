//! Joins accesses to neighbouring elements into vector loads and stores.
//!
//! A GPU does arithmetic on scalars, so that is all that is left of a vector loop. Its vector
//! accesses must be aligned: straight code gets a second copy, chosen by a test of the origins and
//! strides that is the same for every thread.

use super::access::{base_and_constant, private, reads};
use oxyhalide_ir::{
    BinOp, BufId, ExprId, ExprMap, Ir, Op, Place, Scalar, Sharing, Stmt, Store, VarId,
};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

const VECTOR_BYTES: i64 = 16;
/// How deep into an index to look for its alignment.
const MAX_DEPTH: u32 = 6;

/// `local` lists the variables that change within a launch.
pub(super) fn widen(ir: &mut Ir, stmt: Stmt, local: &[VarId]) -> Stmt {
    match stmt {
        _ if is_straight(&stmt) => widen_run(ir, stmt, local),
        Stmt::Block(parts) => {
            let runs = parts.chunk_by(|a, b| is_straight(a) && is_straight(b));
            Stmt::block(
                runs.map(|run| widen(ir, Stmt::block(run.to_vec()), local)).collect::<Vec<_>>(),
            )
        }
        other => other.map_children(ir, |ir, child| widen(ir, child, local)),
    }
}

fn is_straight(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Store { sharing, .. } => *sharing != Sharing::Threads,
        Stmt::Block(_) | Stmt::Allocate { .. } => stmt.children().into_iter().all(is_straight),
        _ => false,
    }
}

/// Accesses whose indices differ by constants, and between which nothing gets in the way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    buf: BufId,
    base: ExprId,
    writes: bool,
    /// Tells apart groups that something lies between.
    era: usize,
}

/// One access of one of a run's store statements.
struct Member {
    step: usize,
    group: Group,
    index: ExprId,
    at: i64,
}

fn members(ir: &mut Ir, run: &Stmt) -> Vec<Member> {
    let mut steps = Vec::new();
    run.visit(&mut |s| {
        steps.extend(if let Stmt::Store { stores, .. } = s { Some(stores) } else { None })
    });
    let (mut all, mut written) = (Vec::new(), FxHashMap::<BufId, usize>::default());
    // For each buffer, the stores that could still be put off until a later one.
    let mut open = FxHashMap::<BufId, (Group, BTreeSet<i64>)>::default();
    for (step, stores) in steps.into_iter().enumerate() {
        for load in reads(ir, stores.iter().flat_map(Store::exprs)) {
            let ((base, at), buf) = (base_and_constant(ir, load.index), load.buf);
            let sources = reads(ir, [base]).into_iter().map(|access| access.buf).chain([buf]);
            let era = sources.filter_map(|buf| written.get(&buf).copied()).max().unwrap_or(0);
            all.push(Member {
                step,
                group: Group { buf, base, writes: false, era },
                index: load.index,
                at,
            });
            if open
                .get(&buf)
                .is_some_and(|(group, places)| group.base != base || places.contains(&at))
            {
                open.remove(&buf);
            }
        }
        for &Store { buf, index, .. } in stores {
            let (base, at) = base_and_constant(ir, index);
            if open
                .get(&buf)
                .is_none_or(|(group, places)| group.base != base || places.contains(&at))
            {
                open.insert(
                    buf,
                    (Group { buf, base, writes: true, era: all.len() }, BTreeSet::new()),
                );
            }
            let (group, places) = open.get_mut(&buf).expect("it was just opened");
            places.insert(at);
            all.push(Member { step, group: *group, index, at });
            written.insert(buf, step + 1);
        }
    }
    let is_wanted = |Group { buf, base, writes, .. }: Group| {
        let buffer = ir.buffer(buf);
        matches!(buffer.place, Place::Global | Place::Shared)
            && buffer.ty != Scalar::Bool
            && (!writes || ir.is_pure(base))
    };
    all.retain(|member| is_wanted(member.group));
    all
}

/// When an index is a multiple of `lanes` for every thread, if that can be so.
fn alignment(
    ir: &mut Ir,
    index: ExprId,
    lanes: i64,
    local: &[VarId],
    depth: u32,
) -> Option<ExprId> {
    let is_uniform = |ir: &Ir, e| ir.is_pure(e) && !ir.depends_on_any(e, local);
    let mut form = ir.linear(index);
    form.take(|_, factor| factor % i128::from(lanes) == 0);
    let varying = form.take(|atom, _| !is_uniform(ir, atom));
    let (rest, divisor, zero) = (ir.sum(&form), ir.index(lanes), ir.index(0));
    let excess = ir.rem(rest, divisor);
    let mut holds = ir.eq(excess, zero);
    for (atom, factor) in varying.terms {
        let (args, depth) = (ir.args(atom).to_vec(), depth.checked_sub(1)?);
        let deciding = match ir.op(atom) {
            Op::Binary(BinOp::Mul) => vec![args.into_iter().find(|&arg| is_uniform(ir, arg))?],
            Op::Binary(BinOp::Min | BinOp::Max) => args,
            _ => return None,
        };
        for arg in deciding {
            let scaled = ir.scale(arg, factor as i64);
            let own = alignment(ir, scaled, lanes, local, depth)?;
            holds = ir.and(holds, own);
        }
    }
    (ir.as_bool(holds) != Some(false)).then_some(holds)
}

/// `lanes` neighbours from the constant `first` on.
#[derive(Clone, Copy)]
struct Vector {
    first: i64,
    lanes: i64,
    /// For a store, where the lanes wait, and how many have come.
    waiting: Option<(BufId, i64)>,
}

fn widen_run(ir: &mut Ir, run: Stmt, local: &[VarId]) -> Stmt {
    let members = members(ir, &run);
    let mut groups: BTreeMap<Group, BTreeSet<i64>> = BTreeMap::new();
    members.iter().for_each(|member| _ = groups.entry(member.group).or_default().insert(member.at));
    let (mut vectors, mut chosen, mut aligned) = (Vec::new(), BTreeMap::new(), ir.boolean(true));
    for (group, mut left) in groups {
        let ty = ir.buffer(group.buf).ty;
        let widths =
            std::iter::successors(Some(VECTOR_BYTES / i64::from(ty.bytes())), |n| Some(n / 2));
        for lanes in widths.take_while(|&lanes| lanes > 1) {
            let is_whole = |&first: &i64| {
                first % lanes == 0 && left.range(first..first + lanes).count() as i64 == lanes
            };
            let firsts: Vec<i64> = left.iter().copied().filter(is_whole).collect();
            let holds =
                (!firsts.is_empty()).then(|| alignment(ir, group.base, lanes, local, MAX_DEPTH));
            let Some(holds) = holds.flatten() else { continue };
            aligned = ir.and(aligned, holds);
            for first in firsts {
                for at in first..first + lanes {
                    left.remove(&at);
                    chosen.insert((group, at), vectors.len());
                }
                let waiting =
                    group.writes.then(|| (ir.new_buffer("lanes", ty, Place::Register), 0));
                vectors.push(Vector { first, lanes, waiting });
            }
        }
    }
    if vectors.is_empty() {
        return run;
    }
    let of_member = |m: &Member| {
        Some(((m.step, m.group.buf, m.index, m.group.writes), *chosen.get(&(m.group, m.at))?))
    };
    let mut joiner =
        Joiner { chosen: members.iter().filter_map(of_member).collect(), vectors, step: 0 };
    let mut wide = joiner.stmt(ir, run.clone());
    for Vector { lanes, waiting, .. } in joiner.vectors {
        if let Some((buf, _)) = waiting {
            wide = private(ir, buf, lanes as usize, wide);
        }
    }
    Stmt::branch(ir, aligned, wide, run)
}

struct Joiner {
    /// By step, buffer, index, and whether it is a store.
    chosen: FxHashMap<(usize, BufId, ExprId, bool), usize>,
    vectors: Vec<Vector>,
    step: usize,
}

impl Joiner {
    fn stmt(&mut self, ir: &mut Ir, stmt: Stmt) -> Stmt {
        let Stmt::Store { mut stores, sharing } = stmt else {
            return stmt.map_children(ir, |ir, child| self.stmt(ir, child));
        };
        let (mut done, mut whole) = (ExprMap::default(), Vec::new());
        for store in &mut stores {
            let vector = self.chosen.get(&(self.step, store.buf, store.index, true)).copied();
            (store.index, store.value) =
                (self.expr(ir, store.index, &mut done), self.expr(ir, store.value, &mut done));
            let Some(Vector { first, lanes, waiting: Some((waiting, count)) }) =
                vector.map(|v| &mut self.vectors[v])
            else {
                continue;
            };
            let ((base, at), ty) = (base_and_constant(ir, store.index), ir.scalar(store.value));
            *count += 1;
            if count == lanes {
                let picks: Vec<i64> = (0..*lanes).collect();
                let lane = |&lane: &i64| {
                    let lane = ir.index(lane);
                    ir.intern(Op::Load(*waiting), ty, &[lane])
                };
                let (values, picks): (Vec<ExprId>, _) =
                    (picks.iter().map(lane).collect(), ir.new_list(&picks));
                let value = ir.intern(Op::Shuffle(picks), ty.lanes(*lanes as u32), &values);
                whole.push(Store::new(store.buf, ir.offset(base, *first), value).into());
            }
            *store = Store::new(*waiting, ir.index(at - *first), store.value);
        }
        self.step += 1;
        Stmt::block([Stmt::Store { stores, sharing }].into_iter().chain(whole))
    }

    /// Nothing is simplified, which would turn a lane of a load back into a load.
    fn expr(&self, ir: &mut Ir, e: ExprId, done: &mut ExprMap) -> ExprId {
        if !ir.reads(e) {
            return e;
        }
        if let Some(&known) = done.get(&e) {
            return known;
        }
        let node = ir.node(e).clone();
        let args: Vec<ExprId> = node.args.iter().map(|&arg| self.expr(ir, arg, done)).collect();
        let vector = if let Op::Load(buf) = node.op {
            self.chosen.get(&(self.step, buf, node.args[0], false))
        } else {
            None
        };
        let result = match (node.op, vector.map(|&vector| self.vectors[vector])) {
            (_, Some(Vector { first, lanes, .. })) => {
                let lane = ir.linear(node.args[0]).constant as i64 - first;
                let (start, pick) = (ir.offset(args[0], -lane), ir.new_list(&[lane]));
                let all = ir.intern(node.op, node.ty.scalar.lanes(lanes as u32), &[start]);
                ir.intern(Op::Shuffle(pick), node.ty, &[all])
            }
            (Op::Sum(list), _) => super::scalars::sum_of(ir, list, &args),
            (op, _) => ir.intern(op, node.ty, &args),
        };
        done.insert(e, result);
        result
    }
}
