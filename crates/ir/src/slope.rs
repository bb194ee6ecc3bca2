//! How fast an index moves. It is an estimate, for choices that cannot change a result.

use crate::{BinOp, ExprId, Ir, Op, VarId};

/// Indices are DAGs, so the walk is cut short instead of being remembered.
const STEPS: u32 = 64;

impl Ir {
    /// How far an index moves with each step of `var`, away from any boundary.
    pub fn slope(&self, index: ExprId, var: VarId) -> Option<f64> {
        self.slope_within(index, var, &mut { STEPS })
    }

    fn slope_within(&self, e: ExprId, var: VarId, steps: &mut u32) -> Option<f64> {
        if !self.depends_on(e, var) {
            return Some(0.0);
        }
        *steps = steps.checked_sub(1)?;
        let (args, mut slope) = (self.args(e), |e| self.slope_within(e, var, steps));
        match self.op(e) {
            Op::Var(_) => Some(1.0),
            Op::Sum(list) => {
                let terms = args.iter().zip(self.list(list));
                terms.map(|(&atom, &factor)| Some(slope(atom)? * factor as f64)).sum()
            }
            Op::Binary(BinOp::Div) => Some(slope(args[0])? / self.as_i64(args[1])? as f64),
            Op::Likely | Op::Promise | Op::Binary(BinOp::Min | BinOp::Max) => {
                slope(*args.iter().find(|&&arg| self.depends_on(arg, var))?)
            }
            Op::Select if self.is_index_comparison(args[0]) => slope(args[2]),
            _ => None,
        }
    }
}
