//! Maths functions as formulas in the IR's own operations.

use crate::expr::MathOp;
use crate::{Error, ErrorKind, Expr};

pub(crate) fn expand(op: MathOp, _args: &[Expr], _fused: bool) -> Expr {
    Expr::or_error(Err(Error::new(ErrorKind::Internal, format!("{op:?} has no formula yet"))))
}
