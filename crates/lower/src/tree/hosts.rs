//! The host calls that stand for whole regions: extern stages, and the cache of `memoize`.

use super::storage::Layout;
use super::{InstanceId, NestId, Tree};
use crate::LowerError;
use crate::algorithm::ExternStage;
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
