//! The steps that turn a GPU loop into a kernel, in order.

use super::access::{Access, map_all, outside_uses, reads, redirect};
use super::grid::{self, take_grid};
use super::program::{Gpu, Ids, Kernel, KernelSpec, MAX_PARAMETERS, Memory};
use super::regions::{Cutter, map_regions};
use super::scalars::Hoister;
use super::storage::{Placer, Sized};
use super::{barriers, registers, threads, wide};
use crate::algorithm::Loc;
use crate::context::Context;
use crate::{LowerError, LowerErrorKind, passes};
use oxyhalide_ir::verify::{Form, verify};
use oxyhalide_ir::{
    BufId, ExprId, ExprMap, FuncId, Ir, Loop, LoopKind, Op, Place, Range, Scalar, Sharing, Stmt,
    Store, VarId,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The stage and the directive that a kernel comes from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub func: FuncId,
    pub at: Loc,
}

/// The kernel, and the arguments of its launch after its number. `ids` numbers the buffers.
pub(super) fn build(
    cx: &mut Context,
    gpu: Gpu,
    origin: Origin,
    ids: &FxHashMap<BufId, u32>,
    root: Stmt,
) -> Result<(Kernel, Vec<ExprId>), LowerError> {
    refuse_host_calls(cx, origin, &root)?;
    let (name, one_way_hosts) = (cx.name(origin.func), &cx.program.one_way_hosts);
    let unbounded = || {
        let message = format!("a size inside the GPU loops of `{name}` has no bound");
        LowerError::new(
            LowerErrorKind::Unbounded,
            origin.at,
            message,
            "compute that function outside those loops",
        )
    };
    let ir = &mut cx.ir;
    let root = map_all(ir, root, &mut without_the_hosts_part);
    let (grid, body) = take_grid(ir, root);
    let body = map_all(ir, body, &mut serial_unless_threads);

    let mut cutter = Cutter::default();
    let body = cutter.cut(ir, body).ok_or_else(unbounded)?;
    let body = map_regions(ir, body, &mut |ir, region, work| {
        let threads = grid::ranges(ir, &region.loops);
        let work = passes::partition_for_threads(ir, work, threads);
        let work = map_all(ir, work, &mut unroll_vector_loop);
        region.around(ir, work)
    });
    let body = map_all(ir, body, &mut without_lanes);
    let mut plain = ExprMap::default();
    let body = body.map_exprs(ir, &mut |ir, e| ir.strip(Op::Likely, e, &mut plain));
    let body = registers::into_registers(ir, body, &cutter.parts, gpu.has_shuffles);

    let block_size = threads::block_size(ir, &body);
    let threads = ir.index(block_size);
    let own = Ids {
        block: [2, 1, 0].map(|dim| grid[dim].0),
        number: ir.new_ranged_var("block", Scalar::Index, Range::new(0, i32::MAX.into())),
        thread: grid::counter(ir, "thread", threads),
    };
    let mut placer = Placer::new(own, threads, grid::ranges(ir, &grid));
    let body = placer.place(ir, body, false).ok_or_else(unbounded)?;
    let body = barriers::place_barriers(ir, body);
    let mut body = threads::share_out(ir, body, own.thread, threads);
    if gpu.needs_plain_barriers {
        body = barriers::straighten(ir, body);
    }

    let spec = KernelSpec {
        func: origin.func,
        at: origin.at,
        threads: block_size as u64,
        memories: Vec::new(),
        has_table: false,
    };
    let mut kernel = Kernel { spec, buffers: Vec::new(), words: Vec::new(), ids: own, body };
    let mut args: Vec<ExprId> = grid.iter().rev().map(|l| l.1).collect();
    bind_buffers(ir, &mut kernel, ids);
    for Sized { buf, size } in placer.sized {
        let buffer = ir.buffer(buf);
        kernel.bind(
            buf,
            if buffer.place == Place::Shared { Memory::Shared } else { Memory::Scratch },
        );
        args.push(ir.scale(size, buffer.ty.bytes().into()));
    }

    let body = passes::carry_scans(ir, std::mem::take(&mut kernel.body));
    let mut local = loop_vars(&body);
    local.extend(own.all());
    let body = wide::widen(ir, body, &local);
    local.extend(&kernel.words);
    let mut hoister = Hoister::new(&local, one_way_hosts);
    kernel.body = body.map_exprs(ir, &mut |ir, e| hoister.expr(ir, e));
    kernel.words.extend(hoister.scalars.iter().map(|scalar| scalar.0));
    args.extend(hoister.scalars.iter().map(|scalar| scalar.1));
    if kernel.body.all_exprs().iter().any(|&e| ir.has_effects(e)) {
        kernel.bind(ir.new_buffer("log", Scalar::U64, Place::Global), Memory::Log);
    }
    kernel.spec.has_table =
        kernel.buffers.len() + own.block.len() + kernel.words.len() > MAX_PARAMETERS;

    let given: Vec<VarId> = own.all().chain(kernel.words.iter().copied()).collect();
    if cfg!(debug_assertions)
        && let Err(fault) = verify(ir, &kernel.body, &given, Form::Vectorized)
    {
        panic!("lowering made a bad kernel: {fault}");
    }
    Ok((kernel, args))
}

fn loop_vars(stmt: &Stmt) -> Vec<VarId> {
    let mut vars = Vec::new();
    stmt.visit(&mut |stmt| vars.extend(if let Stmt::For(l) = stmt { Some(l.var) } else { None }));
    vars.sort_unstable();
    vars.dedup();
    vars
}

/// Any whose answer the kernel would have to wait for.
fn refuse_host_calls(cx: &Context, origin: Origin, root: &Stmt) -> Result<(), LowerError> {
    let (ir, one_way, local) = (&cx.ir, &cx.program.one_way_hosts, loop_vars(root));
    let (hoister, mut waits) = (Hoister::new(&local, one_way), false);
    ir.visit(root.all_exprs(), |e| {
        waits |= matches!(ir.op(e), Op::Host(id) if !one_way.contains(&id) && !hoister.is_uniform(ir, e));
        ir.has_effects(e)
    });
    match waits {
        true => Err(LowerError::schedule(
            origin.at,
            format!(
                "the GPU loops of `{}` hold an extern or a `memoize`, which only the host can run",
                cx.name(origin.func)
            ),
            "compute the function that has it outside those loops, with `compute_root`",
        )),
        false => Ok(()),
    }
}

fn without_the_hosts_part(_: &mut Ir, stmt: Stmt) -> Stmt {
    match stmt {
        Stmt::Assert { .. } | Stmt::Prefetch { .. } => Stmt::default(),
        Stmt::Produce { body, .. } => *body,
        other => other,
    }
}

fn serial_unless_threads(ir: &mut Ir, stmt: Stmt) -> Stmt {
    let Stmt::For(l) = stmt else { return stmt };
    let kind = if matches!(l.kind, LoopKind::GpuBlock | LoopKind::Parallel) {
        LoopKind::Serial
    } else {
        l.kind
    };
    Loop { kind, independent: false, ..*l }.finish(ir)
}

fn unroll_vector_loop(ir: &mut Ir, stmt: Stmt) -> Stmt {
    match stmt {
        Stmt::For(l) if l.kind == LoopKind::Vectorized => {
            let lanes = ir.as_i64(l.end).expect("a vector loop has a constant extent");
            let copy = |lane| {
                let lane = ir.index(lane);
                l.body.clone().substitute(ir, l.var, lane)
            };
            let copies: Vec<Stmt> = (0..lanes).map(copy).collect();
            loads_first(ir, &copies).unwrap_or_else(|| Stmt::block(copies))
        }
        other => other,
    }
}

/// The lanes' stores as one statement, if they read at addresses that come from what they write.
/// Lanes never meet, but nothing later can tell, so each would wait for the store of the one before.
fn loads_first(ir: &Ir, lanes: &[Stmt]) -> Option<Stmt> {
    let mut stores = Vec::new();
    for lane in lanes {
        let Stmt::Store { stores: own, sharing: Sharing::None } = lane else { return None };
        stores.extend(own);
    }
    let addresses = reads(ir, stores.iter().flat_map(Store::exprs)).into_iter().map(|a| a.index);
    let is_written = |read: &Access| stores.iter().any(|store| store.buf == read.buf);
    let places: FxHashSet<_> = stores.iter().map(|store| (store.buf, store.index)).collect();
    let is_walk = reads(ir, addresses).iter().any(is_written) && places.len() == stores.len();
    is_walk.then_some(Stmt::Store { stores, sharing: Sharing::None })
}

fn without_lanes(_: &mut Ir, stmt: Stmt) -> Stmt {
    match stmt {
        Stmt::Store { stores, sharing: Sharing::Lanes } => {
            Stmt::Store { stores, sharing: Sharing::None }
        }
        other => other,
    }
}

impl Kernel {
    fn bind(&mut self, buf: BufId, memory: Memory) {
        self.buffers.push(buf);
        self.spec.memories.push(memory);
    }
}

/// Gives the kernel its own names for the pipeline's buffers, and each image its origin.
fn bind_buffers(ir: &mut Ir, kernel: &mut Kernel, ids: &FxHashMap<BufId, u32>) {
    let mut own = FxHashMap::default();
    for (buf, writes) in outside_uses(ir, &kernel.body) {
        let (Some(&id), buffer) = (ids.get(&buf), ir.buffer(buf).clone()) else { continue };
        let mut origin = ir.index(0);
        if let Place::Argument(_) = buffer.place {
            let var = ir.new_var(&format!("{}.origin", buffer.name), Scalar::Index);
            kernel.words.push(var);
            origin = ir.var(var);
        }
        let global = ir.new_buffer(&buffer.name, buffer.ty, Place::Global);
        kernel.bind(global, if writes { Memory::Written(id) } else { Memory::Read(id) });
        own.insert(buf, (global, origin));
    }
    kernel.body = redirect(ir, std::mem::take(&mut kernel.body), &mut |ir, buf, index| {
        own.get(&buf).map(|&(global, origin)| (global, ir.add(origin, index)))
    });
}
