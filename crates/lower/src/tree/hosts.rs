//! The host calls that stand for whole regions: extern stages, the cache of `memoize`, and
//! `debug_to_file`.

use super::storage::Layout;
use super::{InstanceId, NestId, Tree};
use crate::LowerError;
use crate::algorithm::ExternStage;
use crate::context::Context;
use crate::prepare::Plan;
use crate::region::{self, Region};
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{ExprId, HostId, Ir, Op, Scalar, Source, Stmt};

impl Tree<'_, '_> {
    pub(super) fn extern_call(
        &mut self,
        nest: NestId,
        external: &ExternStage,
    ) -> Result<Stmt, LowerError> {
        let id = self[nest].stage;
        let ranging = self.ranging(nest, self.innermost(nest))?;
        let region: Region = ranging.iter().map(|r| r.1).collect();
        let mut args = external.scalars.clone();
        for (input, read) in
            external.inputs.iter().zip(region::extern_reads(&mut self.cx.ir, external, &ranging))
        {
            let layouts = self.layouts(nest, input.source);
            args.extend(describe(&mut self.cx.ir, &layouts, &read));
        }
        let layouts = self.layouts(nest, Source::Func(id.func));
        let ir = &mut self.cx.ir;
        args.extend(describe(ir, &layouts, &region));
        let when = region::is_inhabited(ir, region);
        Ok(Stmt::Evaluate(host_call(ir, external.host, Scalar::I32, when, &args)))
    }

    pub(super) fn memoized(&mut self, id: InstanceId, compute: Stmt) -> Result<Stmt, LowerError> {
        let Some(memoize) = &self.cx.schedule.func(self[id].func).memoize else {
            return Ok(compute);
        };
        let stages = self.required(id, self[id].level)?;
        let (region, ir) = (&stages[stages.len() - 1].0, &mut self.cx.ir);
        let mut args: Vec<ExprId> = memoize.key.iter().map(|e| self.plan.scheduled[e]).collect();
        args.extend(
            self.instances[id.0]
                .storage
                .iter()
                .flat_map(|storage| describe(ir, &storage.layouts, region)),
        );
        let when = region::is_inhabited(ir, region.iter().copied());
        let found = host_call(ir, memoize.lookup, Scalar::Bool, when, &args);
        let insert = Stmt::Evaluate(host_call(ir, memoize.insert, Scalar::I32, when, &args));
        let missing = ir.not(found);
        Ok(Stmt::when(ir, missing, Stmt::block([compute, insert])))
    }

    /// Hands over what an instance has just computed, if `debug_to_file` asks for it.
    pub(super) fn dump(&mut self, id: InstanceId) -> Result<Stmt, LowerError> {
        let (func, level) = (self[id].func, self[id].level);
        let Some((host, at)) = self.cx.schedule.func(func).dump else { return Ok(Stmt::default()) };
        if self.is_on_device(level) {
            let name = self.cx.name(func);
            let message =
                format!("`{name}` is computed within GPU loops, which cannot write a file");
            return Err(LowerError::schedule(at, message, "compute it with `compute_root`"));
        }
        let stages = self.required(id, level)?;
        let (region, ir) = (&stages[stages.len() - 1].0, &mut self.cx.ir);
        let storage = self.instances[id.0].storage.as_ref().expect("every instance is laid out");
        let args = describe(ir, &storage.layouts, region);
        let when = region::is_inhabited(ir, region.iter().copied());
        Ok(Stmt::Evaluate(host_call(ir, host, Scalar::I32, when, &args)))
    }
}

pub(super) fn refuse_inlined_dumps(cx: &Context, plan: &Plan) -> Result<(), LowerError> {
    let mut inlined = cx.func_ids().filter(|&id| plan.func(id).inlined);
    match inlined.find_map(|id| Some((cx.name(id), cx.schedule.func(id).dump?.1))) {
        Some((name, at)) => Err(LowerError::schedule(
            at,
            format!("`{name}` is inlined, so it has no values to write to a file"),
            "store it with `compute_root`",
        )),
        None => Ok(()),
    }
}

fn host_call(ir: &mut Ir, host: HostId, result: Scalar, when: ExprId, args: &[ExprId]) -> ExprId {
    ir.make(Op::Host(host), result, &[&[when], args].concat())
}

/// A region of each buffer, as the host expects it.
fn describe(ir: &mut Ir, layouts: &[Layout], region: &[Interval]) -> Vec<ExprId> {
    let mins: Vec<ExprId> = region.iter().map(|dim| dim.lo).collect();
    let mut fields = Vec::new();
    for layout in layouts {
        let index = layout.index(ir, &mins);
        fields.push(ir.intern(Op::AddressOf(layout.buf), Scalar::U64, &[index]));
        for (dim, stored) in region.iter().zip(&layout.dims) {
            let extent = dim.extent(ir);
            fields.extend([dim.lo, ir.at_least(extent, 0), stored.stride]);
        }
    }
    fields
}
