//! What happens before anything is computed: arguments are bound and constraints are checked.

use super::tape::Tape;
use super::task::Context;
use super::values::{Interruption, StageId};
use super::{Failure, View, scalar};
use oxyhalide_ir::{BinOp, ExprId, FuncId, Op};
use oxyhalide_lower::algorithm::Program;
use oxyhalide_lower::{Check, ShapeField};

/// The value of every parameter and shape, indexed by `VarId`.
pub(super) fn bind(program: &Program, params: &[u64], images: &[View]) -> Vec<u64> {
    let mut variables = vec![0; program.ir.var_count()];
    for (param, &bits) in program.params.iter().zip(params) {
        variables[param.var.index()] = bits;
    }
    for (image, view) in program.images().zip(images) {
        for (vars, dim) in image.dims.iter().zip(&view.dims) {
            variables[vars.min.index()] = (dim.min as u32).into();
            variables[vars.extent.index()] = (dim.extent as u32).into();
            variables[vars.stride.index()] = (dim.stride as u32).into();
        }
    }
    variables
}

impl Context<'_, '_> {
    /// The value of an expression over parameters and shapes.
    pub fn invariant(&mut self, e: ExprId) -> Result<u64, Failure> {
        let mut tape = Tape::default();
        let result = tape.add(&self.program.ir, &self.variables, e);
        let nobody = StageId { func: FuncId(0), stage: 0 };
        match self.run(nobody, &mut tape, &mut 0) {
            Ok(_) => Ok(tape.registers[result]),
            Err(Interruption::Failed(failure)) => Err(*failure),
            Err(Interruption::Needs(_)) => unreachable!("an invariant calls no function"),
        }
    }

    pub fn check_constraints(&mut self, images: &[View]) -> Result<(), Failure> {
        let (program, ir) = (self.program, &self.program.ir);
        for (index, param) in program.params.iter().enumerate() {
            let value = ir.var(param.var);
            let ordered = [param.min.map(|min| (min, value)), param.max.map(|max| (value, max))];
            for (low, high) in ordered.into_iter().flatten() {
                let (low, high) = (self.invariant(low)?, self.invariant(high)?);
                if scalar::binary(BinOp::Le, ir.scalar(value), low, high) == 0 {
                    return Err(Failure::Check(Check::ParamRange { param: index }, Vec::new()));
                }
            }
        }
        for (image, (declared, view)) in program.images().zip(images).enumerate() {
            for (dim, (wanted, given)) in declared.dims.iter().zip(&view.dims).enumerate() {
                // A constant stride is a layout, and the evaluator reads any layout.
                let stride = wanted.required_stride.filter(|&e| !matches!(ir.op(e), Op::Const(_)));
                for (field, required, given) in [
                    (ShapeField::Min, wanted.required_min, given.min),
                    (ShapeField::Extent, wanted.required_extent, given.extent),
                    (ShapeField::Stride, stride, given.stride),
                ] {
                    let Some(required) = required else { continue };
                    let required = i64::from(self.invariant(required)? as i32);
                    if given != required {
                        let check = Check::Shape { image, dim, field };
                        return Err(Failure::Check(check, vec![given, required]));
                    }
                }
            }
        }
        program.requirements.iter().try_for_each(|&required| self.invariant(required).map(drop))
    }
}
