//! Moves GPU loops into kernels, and leaves the host's code to launch them and to fetch what it
//! reads. The runtime tracks where each buffer's newest copy is, so a fetch often does nothing.
//!
//! Runs after unrolling. Afterwards no GPU loop remains.

mod access;
mod barriers;
mod checks;
mod grid;
mod kernel;
mod program;
mod regions;
mod registers;
mod scalars;
mod storage;
mod threads;
mod wide;

pub use program::{BufferSpec, DeviceProgram, Gpu, Ids, Kernel, KernelSpec, LOG_RECORDS, Memory};

use crate::LowerError;
use crate::context::Context;
use crate::prepare::Plan;
use access::{Uses, map_all, outside_uses};
use oxyhalide_ir::{BufId, ExprId, FuncId, HostId, Ir, Loop, LoopKind, Op, Scalar, Stmt};
use program::DeviceCall;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) fn offload(
    cx: &mut Context,
    plan: &Plan,
    stmt: Stmt,
    gpu: Option<Gpu>,
) -> Result<(Stmt, DeviceProgram), LowerError> {
    let Some(first) = first_kernel(&stmt) else { return Ok((stmt, DeviceProgram::default())) };
    let Some(gpu) = gpu else {
        return Err(LowerError::schedule(
            cx.loop_locs[&first.var],
            "this schedule is for a GPU, but the target has none".to_owned(),
            "compile for `cuda` or `opencl`, or choose the schedule by `Target::gpu`",
        ));
    };
    let (program, ids, on_device, on_host) = Default::default();
    let func = cx.program.outputs[0].func;
    let mut host = Host { cx, gpu, program, ids, on_device, on_host, func };
    host.number_images(plan);
    host.survey(&stmt);
    let stmt = host.stmt(stmt)?;
    Ok((host.with_frees(stmt), host.program))
}

fn first_kernel(stmt: &Stmt) -> Option<&Loop> {
    match stmt {
        Stmt::For(l) if l.kind.is_gpu() => Some(l),
        _ => stmt.children().into_iter().find_map(first_kernel),
    }
}

fn device_call(ir: &mut Ir, call: DeviceCall, args: &[ExprId]) -> Stmt {
    let args = [&[ir.boolean(true)], args].concat();
    Stmt::Evaluate(ir.intern(Op::Host(HostId(call as u32)), Scalar::I32, &args))
}

struct Host<'a, 'p> {
    cx: &'a mut Context<'p>,
    gpu: Gpu,
    program: DeviceProgram,
    /// Indices into the program's buffers.
    ids: FxHashMap<BufId, u32>,
    on_device: FxHashSet<BufId>,
    on_host: FxHashSet<BufId>,
    /// The function being computed.
    func: FuncId,
}

impl Host<'_, '_> {
    fn number(&mut self, buf: BufId, is_overwritten: bool) {
        self.ids.entry(buf).or_insert_with(|| {
            let name = self.cx.ir.buffer(buf).name.clone();
            self.program.buffers.push(BufferSpec { name, is_overwritten });
            self.program.buffers.len() as u32 - 1
        });
    }

    fn number_images(&mut self, plan: &Plan) {
        let program = self.cx.program;
        let values = program.outputs.iter().flat_map(|o| &program.func(o.func).stages[0].values);
        let overwritten = program.inputs.iter().map(|_| false).chain(values.map(Option::is_some));
        for (image, is_overwritten) in plan.arguments.images.iter().zip(overwritten) {
            self.number(image.buf, is_overwritten);
        }
    }

    fn survey(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::For(l) if l.kind.is_gpu() => {
                for buf in outside_uses(&self.cx.ir, stmt).into_keys() {
                    self.on_device.insert(buf);
                    self.number(buf, true);
                }
            }
            _ if first_kernel(stmt).is_none() => {
                self.on_host.extend(access::accesses(&self.cx.ir, stmt).iter().map(|a| a.buf));
            }
            _ => {
                self.on_host
                    .extend(access::reads(&self.cx.ir, stmt.own_exprs()).iter().map(|a| a.buf));
                stmt.children().into_iter().for_each(|child| self.survey(child));
            }
        }
    }

    fn stmt(&mut self, stmt: Stmt) -> Result<Stmt, LowerError> {
        if first_kernel(&stmt).is_none() {
            return Ok(self.after_fetching(outside_uses(&self.cx.ir, &stmt), stmt));
        }
        Ok(match stmt {
            Stmt::For(l) if l.kind.is_gpu() => self.launch(*l)?,
            // The device has one queue, so the host's threads would gain nothing.
            Stmt::For(l) => {
                let body = self.stmt(l.body)?;
                Loop { kind: LoopKind::Serial, exit: None, independent: false, body, ..*l }
                    .finish(&mut self.cx.ir)
            }
            Stmt::Block(parts) => Stmt::block(
                parts.into_iter().map(|part| self.stmt(part)).collect::<Result<Vec<_>, _>>()?,
            ),
            Stmt::If { condition, then, otherwise } => {
                let (then, otherwise) = (self.stmt(*then)?, self.stmt(*otherwise)?);
                let uses = access::summary(access::reads(&self.cx.ir, [condition]));
                self.after_fetching(uses, Stmt::branch(&self.cx.ir, condition, then, otherwise))
            }
            Stmt::Produce { func, body } => {
                let outer = std::mem::replace(&mut self.func, func);
                let body = Box::new(self.stmt(*body)?);
                self.func = outer;
                Stmt::Produce { func, body }
            }
            Stmt::Allocate { buf, size, check, body } => {
                let body = self.stmt(*body)?;
                self.allocate(buf, size, check, body)
            }
            _ => unreachable!("a leaf holds no loop"),
        })
    }

    fn id(&mut self, buf: BufId) -> ExprId {
        self.cx.ir.index(self.ids[&buf].into())
    }

    fn address(&mut self, buf: BufId) -> ExprId {
        let zero = self.cx.ir.index(0);
        self.cx.ir.intern(Op::AddressOf(buf), Scalar::U64, &[zero])
    }

    fn after_fetching(&mut self, mut uses: Uses, stmt: Stmt) -> Stmt {
        uses.retain(|buf, _| self.on_device.contains(buf));
        let fetch = |(buf, writes)| {
            let args = [self.id(buf), self.cx.ir.boolean(writes), self.address(buf)];
            device_call(&mut self.cx.ir, DeviceCall::ToHost, &args)
        };
        Stmt::block(uses.into_iter().map(fetch).chain([stmt]).collect::<Vec<_>>())
    }

    /// Scratch that only kernels use has no copy on the host.
    fn allocate(&mut self, buf: BufId, size: ExprId, check: u32, mut body: Stmt) -> Stmt {
        if self.on_device.contains(&buf) {
            let address =
                if self.on_host.contains(&buf) { self.address(buf) } else { self.cx.ir.index(0) };
            let (id, ir) = (self.id(buf), &mut self.cx.ir);
            let bytes = ir.scale(size, ir.buffer(buf).ty.bytes().into());
            let allocate = device_call(ir, DeviceCall::Allocate, &[id, address, bytes]);
            body = Stmt::block([allocate, body, device_call(ir, DeviceCall::Free, &[id])]);
        }
        match self.on_host.contains(&buf) {
            true => Stmt::Allocate { buf, size, check, body: Box::new(body) },
            false => body,
        }
    }

    fn with_frees(&mut self, stmt: Stmt) -> Stmt {
        let own = access::allocated(&stmt);
        let is_gone = |ir: &Ir, buf: BufId| {
            !own.contains(&buf) && !matches!(ir.buffer(buf).place, oxyhalide_ir::Place::Argument(_))
        };
        map_all(&mut self.cx.ir, stmt, &mut |ir, stmt| match stmt {
            Stmt::Prefetch { buf, .. } if is_gone(ir, buf) => Stmt::default(),
            Stmt::Free(buf) => {
                let id = self.ids.get(&buf).map(|&id| ir.index(id.into()));
                let on_device = id.map(|id| device_call(ir, DeviceCall::Free, &[id]));
                Stmt::block(on_device.into_iter().chain(own.contains(&buf).then_some(stmt)))
            }
            other => other,
        })
    }

    fn launch(&mut self, root: Loop) -> Result<Stmt, LowerError> {
        let origin = kernel::Origin { func: self.func, at: self.cx.loop_locs[&root.var] };
        let root = Stmt::For(Box::new(root));
        let checks = checks::on_the_host(&mut self.cx.ir, &root);
        let (kernel, args) = kernel::build(self.cx, self.gpu, origin, &self.ids, root)?;
        let ir = &mut self.cx.ir;
        ir.visit(kernel.body.all_exprs(), |e| {
            if let Op::Host(_) = ir.op(e) {
                self.program.record_words = self.program.record_words.max(ir.args(e).len() as u32);
            }
            ir.has_effects(e)
        });
        let args = [vec![ir.index(self.program.kernels.len() as i64)], args].concat();
        self.program.kernels.push(kernel);
        Ok(Stmt::block([checks, device_call(ir, DeviceCall::Launch, &args)]))
    }
}
