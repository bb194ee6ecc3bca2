//! Expressions, and the operations that build them.

use crate::errors::{HalideError, build, refuse};
use crate::scalars::{Ty, index_of};
use crate::unknown;
use oxyhalide::{self as oxy, Expr, Var};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyTuple};
use smallvec::SmallVec;

/// An expression that carries no error. A variable is one too.
#[pyclass(frozen, module = "oxyhalide._native")]
pub struct Node(pub Expr);

/// A [`Node`], or a Python number as a literal.
pub struct Operand(pub Expr);

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Operand> {
        Ok(Operand(if let Ok(node) = value.cast::<Node>() {
            node.get().0.clone()
        } else if let Ok(float) = value.cast::<PyFloat>() {
            float.value().into()
        } else {
            Expr::int_literal(value.extract()?)
        }))
    }
}

impl From<Operand> for Expr {
    fn from(operand: Operand) -> Expr {
        operand.0
    }
}

/// A [`Node`] that is a variable.
pub struct PureVar(pub Var);

impl FromPyObject<'_, '_> for PureVar {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<PureVar> {
        let expr = value.extract::<Operand>()?.0;
        let mistake = || refuse::<HalideError>(value.py(), format!("`{expr}` is not a Var"));
        expr.as_var().map(PureVar).ok_or_else(mistake)
    }
}

impl From<PureVar> for Var {
    fn from(var: PureVar) -> Var {
        var.0
    }
}

pub fn nodes(exprs: impl IntoIterator<Item = impl Into<Expr>>) -> Vec<Node> {
    exprs.into_iter().map(|expr| Node(expr.into())).collect()
}

#[pymethods]
impl Node {
    /// With no name, a variable unlike every other.
    #[staticmethod]
    fn var(py: Python<'_>, name: Option<&str>) -> PyResult<Node> {
        build(py, || Node(name.map_or_else(Var::fresh, Var::new).into()))
    }

    #[staticmethod]
    fn outermost() -> Node {
        Node(Var::outermost().into())
    }

    fn type_index(&self) -> usize {
        index_of(self.0.ty())
    }

    fn as_int(&self) -> Option<i128> {
        self.0.as_int()
    }

    fn same_as(&self, other: &Node) -> bool {
        self.0.same_as(&other.0)
    }

    fn __str__(&self) -> String {
        format!("{:#}", self.0)
    }
}

macro_rules! by_name {
    ($name:ident, $args:tt: $($function:ident)*) => {
        match $name {
            $(stringify!($function) => oxy::$function $args,)*
            _ => return None,
        }
    };
}

fn unary(name: &str, a: &Expr) -> Option<Expr> {
    Some(match name {
        "neg" => -a,
        "not" => !a,
        _ => by_name!(name, (a): abs acos acosh asin asinh atan atanh ceil cos cosh
            count_leading_zeros count_trailing_zeros erf exp fast_cos fast_exp fast_inverse
            fast_inverse_sqrt fast_log fast_sin floor fract is_finite is_inf is_nan likely log
            popcount round sin sinh sqrt strict_float tan tanh trunc),
    })
}

fn binary(name: &str, a: &Expr, b: &Expr) -> Option<Expr> {
    Some(match name {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "%" => a % b,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => a << b,
        ">>" => a >> b,
        _ => by_name!(name, (a, b): eq ne lt le gt ge min max absd atan2 div_round_to_zero fast_pow
            halving_add halving_sub hypot mod_round_to_zero pow rounding_halving_add
            rounding_shift_left rounding_shift_right saturating_add saturating_sub widen_right_add
            widen_right_mul widen_right_sub widening_add widening_mul widening_shift_left
            widening_shift_right widening_sub),
    })
}

fn operation(name: &str, operands: &[Expr]) -> Option<Expr> {
    Some(match (name, operands) {
        ("mux", [index, values @ ..]) => oxy::mux(index, values),
        ("memoize_tag", [value, key @ ..]) => oxy::memoize_tag(value, key),
        ("random_float", seeds) => oxy::random_float(seeds),
        ("random_int", seeds) => oxy::random_int(seeds),
        ("random_uint", seeds) => oxy::random_uint(seeds),
        ("unsafe_promise_clamped", [value, lo, hi]) => {
            // SAFETY: the Python function has `unsafe` in its name, and passes the promise on.
            unsafe { oxy::unsafe_promise_clamped(value, lo, hi) }
        }
        (_, [a]) => unary(name, a)?,
        (_, [a, b]) => binary(name, a, b)?,
        (_, [a, b, c]) => {
            by_name!(name, (a, b, c): clamp lerp mul_shift_right rounding_mul_shift_right select)
        }
        _ => return None,
    })
}

/// The operator or function of this name.
#[pyfunction]
#[pyo3(signature = (name, *operands))]
pub fn apply(py: Python<'_>, name: &str, operands: &Bound<'_, PyTuple>) -> PyResult<Node> {
    let operands = operands.iter_borrowed().map(|operand| Ok(operand.extract::<Operand>()?.0));
    let operands = operands.collect::<PyResult<SmallVec<[Expr; 3]>>>()?;
    build(py, || operation(name, &operands))?.map(Node).ok_or_else(|| unknown(name))
}

/// `cast`, `saturating_cast` or `reinterpret`.
#[pyfunction]
pub fn convert(py: Python<'_>, name: &str, ty: Ty, value: Operand) -> PyResult<Node> {
    let make = || Some(by_name!(name, (ty.0, value): cast saturating_cast reinterpret));
    build(py, make)?.map(Node).ok_or_else(|| unknown(name))
}

/// `undef`, `least` or `greatest`.
#[pyfunction]
pub fn of_type(py: Python<'_>, name: &str, ty: Ty) -> PyResult<Node> {
    let table: [(_, fn(_) -> _); 3] =
        [("undef", oxy::undef), ("least", Expr::least), ("greatest", Expr::greatest)];
    let make = crate::named(&table, name)?;
    build(py, || Node(make(ty.0)))
}

/// With a `result`, a requirement. Without, a print that gives the first of `values`.
#[pyfunction]
pub fn format(
    py: Python<'_>,
    condition: Operand,
    text: &str,
    values: Vec<Operand>,
    result: Option<Operand>,
) -> PyResult<Node> {
    build(py, || match result {
        Some(result) => Node(oxy::require(condition, result, text, values)),
        None => Node(oxy::print_when(condition, text, values)),
    })
}
