//! Where each function matters to a loss, as bounds inference finds it.

use super::terms::Counter;
use crate::compile::on_deep_stack;
use crate::error::refuse;
use crate::export::{ExportOptions, Exported, export, scalar};
use crate::expr::Kind;
use crate::expr::typing::{binary, convert};
use crate::{Expr, Func, Pipeline, Result, Type};
use oxyhalide_ir::{ExprId, FuncId, Op, Scalar, VarId};
use oxyhalide_lower::schedule::{FuncSchedule, Site};
use oxyhalide_lower::{StageRegions, stage_regions};
use rustc_hash::FxHashMap;

pub(super) struct Regions {
    inferred: StageRegions,
    /// Producers first.
    funcs: Vec<Func>,
    ids: FxHashMap<u64, FuncId>,
    arguments: FxHashMap<VarId, Expr>,
    imported: FxHashMap<ExprId, Expr>,
}

impl Regions {
    /// Of all that `loss`, which has no dimensions, reads.
    pub fn behind(loss: &Func) -> Result<Regions> {
        let options = ExportOptions { is_unscheduled: true, ..Default::default() };
        let mut exported = export(&Pipeline::new(loss), options)?;
        // The adjoint of a function is stored, so its region must be bounded even if it is inlined.
        let stored = exported.program.funcs.iter().zip(&exported.funcs).map(|(plain, func)| {
            let has_adjoint = func.types().iter().any(|ty| ty.is_float());
            let compute = has_adjoint.then_some(Site { within: None, at: plain.at });
            FuncSchedule { compute, ..Default::default() }
        });
        exported.schedule.funcs = stored.collect();
        let (program, schedule) = (&exported.program, &exported.schedule);
        let inferred = on_deep_stack(|| stage_regions(program, schedule), || ())?;
        let inferred = inferred.map_err(|error| exported.lower_error(error))?;

        let table = argument_table(&exported);
        let slots = inferred.arguments.iter();
        let arguments =
            slots.filter_map(|&(var, slot)| Some((var, table.get(slot as usize)?.clone()?)));
        let ids = exported.funcs.iter().map(Func::id).zip((0..).map(FuncId)).collect();
        let (arguments, funcs) = (arguments.collect(), exported.funcs);
        Ok(Regions { inferred, funcs, ids, arguments, imported: FxHashMap::default() })
    }

    pub fn funcs(&self) -> Vec<Func> {
        self.funcs.clone()
    }

    /// The function's variables, over the points whose values after a stage matter.
    pub fn after(&mut self, func: &Func, stage: usize) -> Result<Vec<Counter>> {
        let region = self.inferred.regions.get(&(self.ids[&func.id()], stage)).cloned();
        let dims = func.vars().iter().enumerate().map(|(dim, var)| {
            // Simplifying may have removed every read of the function.
            let (min, extent) = match &region {
                Some(region) => {
                    (self.import(func, region[dim].0)?, self.import(func, region[dim].1)?)
                }
                None => (crate::i32(0), crate::i32(0)),
            };
            Ok(Counter { var: var.into(), min, extent })
        });
        dims.collect()
    }

    fn import(&mut self, func: &Func, root: ExprId) -> Result<Expr> {
        let (ir, imported) = (&self.inferred.ir, &mut self.imported);
        let mut stack = vec![root];
        while let Some(&e) = stack.last() {
            if let Some(&operand) = ir.args(e).iter().find(|arg| !imported.contains_key(arg)) {
                stack.push(operand);
                continue;
            }
            let args: Vec<Expr> = ir.args(e).iter().map(|arg| imported[arg].clone()).collect();
            let ty = public_type(ir.scalar(e));
            let expr = match ir.op(e) {
                Op::Const(bits) => Expr::from_bits(ty, bits),
                Op::Var(var) if self.arguments.contains_key(&var) => {
                    crate::reinterpret(ty, &self.arguments[&var])
                }
                Op::Sum(list) => {
                    let mut factors = ir.list(list).iter().map(|&n| Expr::int(ty, n.into()));
                    let terms: Expr = args.iter().zip(&mut factors).map(|(a, k)| a * k).sum();
                    factors.fold(terms, |terms, constant| terms + constant)
                }
                Op::Binary(op) => args[1..].iter().fold(args[0].clone(), |a, b| binary(op, a, b)),
                Op::Unary(op) => Expr::node(Kind::Unary(op), ty, args),
                Op::Cast => convert(ty, &args[0]),
                Op::Reinterpret => crate::reinterpret(ty, &args[0]),
                Op::Select => Expr::node(Kind::Select, ty, args),
                Op::Fma => Expr::node(Kind::Fma, ty, args),
                Op::Likely | Op::Promise => args[0].clone(),
                _ => {
                    refuse!(Definition, "`{}` cannot be differentiated, because the region needed \
                    of it depends on an extern call", func.name();
                    "pass that call's result as a parameter")
                }
            };
            imported.insert(e, expr);
            stack.pop();
        }
        imported[&root].clone().checked()
    }
}

/// What the first slots of a kernel's argument table hold, where an expression can say it.
fn argument_table(exported: &Exported) -> Vec<Option<Expr>> {
    let mut table: Vec<_> = exported.params.iter().map(|param| Some(param.into())).collect();
    for input in &exported.inputs {
        table.push(None);
        for dim in (0..input.rank()).map(|dim| input.dim(dim)) {
            table.extend([Some(dim.min()), Some(dim.extent()), Some(dim.stride()), None]);
        }
    }
    table
}

fn public_type(of: Scalar) -> Type {
    use Type::*;
    let mut types = [Bool, I8, I16, I64, U8, U16, U32, U64, F32, F64].into_iter();
    types.find(|&ty| scalar(ty) == of).unwrap_or(I32)
}
