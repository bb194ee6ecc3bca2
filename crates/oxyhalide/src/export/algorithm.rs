//! Exports functions and their definitions.

use super::exprs::Scope;
use super::gather::Found;
use super::{Exporter, scalar};
use crate::expr::Kind;
use crate::externs::ExternDefinition;
use crate::func::Definition;
use crate::host::Host;
use crate::{Expr, RVar, Result, Var};
use oxyhalide_ir::{Scalar, VarId};
use oxyhalide_lower::algorithm::{self as plain, ReductionVar};

impl Exporter {
    pub(super) fn func(&mut self, found: &Found, is_output: bool) -> Result<()> {
        let func = &found.func;
        let name = self.names.unique(func.name());
        let vars = func.vars().iter().map(|&var| self.var(var)).collect();
        let types: Vec<Scalar> = func.types().iter().map(|&ty| scalar(ty)).collect();
        let mut scope = Scope::of(found);
        let stages = found.stages.iter().map(|stage| self.definition(stage, &mut scope));
        let mut stages = stages.collect::<Result<Vec<_>>>()?;
        let external = found.external.as_ref().map(|stage| self.external(stage, found, &mut scope));
        let external = external.transpose()?;
        if !is_output && external.is_none() {
            // Only an output has values before its first stage.
            for (value, &ty) in stages[0].values.iter_mut().zip(&types) {
                value.get_or_insert_with(|| self.out.program.ir.constant(ty, 0));
            }
        }
        let at = self.loc(&found.stages[0].at);
        self.out.program.funcs.push(plain::Func { name, at, vars, types, stages, external });
        Ok(())
    }

    fn definition(&mut self, stage: &Definition, scope: &mut Scope) -> Result<plain::Definition> {
        let mut domain = Vec::new();
        for var in stage.domain.iter().flat_map(|domain| domain.vars()) {
            let (min, extent) = (self.expr(&var.min(), scope)?, self.expr(&var.extent(), scope)?);
            domain.push(ReductionVar { var: self.rvar(&var), min, extent });
        }
        let at = self.loc(&stage.at);
        let mut export = |expr| self.expr(expr, scope);
        let args = stage.args.iter().map(&mut export).collect::<Result<_>>()?;
        let defined =
            stage.values.iter().map(|v| Some(v).filter(|v| !matches!(v.kind(), Kind::Undef)));
        let values =
            defined.map(|value| value.map(&mut export).transpose()).collect::<Result<_>>()?;
        let predicate = stage.predicate.as_ref().map(&mut export).transpose()?;
        let stop = stage.stop.as_ref().map(&mut export).transpose()?;
        Ok(plain::Definition { at, args, values, domain, predicate, stop })
    }

    fn external(
        &mut self,
        stage: &ExternDefinition,
        found: &Found,
        scope: &mut Scope,
    ) -> Result<plain::ExternStage> {
        let scalars =
            stage.scalars.iter().map(|value| self.expr(value, scope)).collect::<Result<_>>()?;
        let region = stage.region.iter().map(|&(lo, hi)| (self.var(lo), self.var(hi))).collect();
        let mut inputs = Vec::new();
        for (named, ends) in stage.inputs.iter().filter_map(|(call, e)| Some((call.as_call()?, e)))
        {
            let source = self.source(&found.reads[&named.id()])?;
            let pair = |(lo, hi): &(Expr, Expr)| Ok((self.expr(lo, scope)?, self.expr(hi, scope)?));
            inputs.push(plain::ExternInput {
                source,
                region: ends.iter().map(pair).collect::<Result<_>>()?,
            });
        }
        let host = self.host(&Host::Stage(stage.callback.clone()));
        Ok(plain::ExternStage { host, scalars, region, inputs })
    }

    pub(super) fn var(&mut self, var: Var) -> VarId {
        let ir = &mut self.out.program.ir;
        *self.vars.entry(var).or_insert_with(|| ir.new_var(&var.stable_name(), Scalar::I32))
    }

    pub(super) fn rvar(&mut self, var: &RVar) -> VarId {
        let (ir, var) = (&mut self.out.program.ir, var.loop_var());
        *self.rvars.entry(var).or_insert_with(|| ir.new_var(&var.stable_name(), Scalar::I32))
    }
}
