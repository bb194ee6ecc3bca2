//! Records element-wise operations: promotion, broadcasting, and Rust's operators.

use super::array::common_device;
use super::error::refuse;
use super::graph::{Operands, Task};
use super::layout::common_shape;
use super::op::{Formula, Op};
use super::record::record;
use super::{Array, Binary, DType, Device, Kind, Operand, Result, Scalar, Unary, tape};

/// The type that arrays of these types and these numbers promote to, unless there are neither.
pub fn result_type(
    dtypes: impl IntoIterator<Item = DType>,
    scalars: impl IntoIterator<Item = Scalar>,
) -> Option<DType> {
    let typed = dtypes.into_iter().reduce(DType::promote);
    let add = |dtype: Option<DType>, scalar: Scalar| {
        Some(dtype.map_or(scalar.dtype(), |dtype| dtype.promote_scalar(scalar)))
    };
    scalars.into_iter().fold(typed, add)
}

/// The type that two operands promote to, and their device if either is an array.
fn common(a: Operand, b: Operand) -> (DType, Option<Device>) {
    match (a, b) {
        (Operand::Array(a), Operand::Array(b)) => (a.dtype().promote(b.dtype()), Some(a.device())),
        (Operand::Array(array), Operand::Scalar(scalar))
        | (Operand::Scalar(scalar), Operand::Array(array)) => {
            (array.dtype().promote_scalar(scalar), Some(array.device()))
        }
        (Operand::Scalar(a), Operand::Scalar(b)) => (a.dtype().promote_scalar(b), None),
    }
}

/// Records a formula of operands that have the types that it takes.
pub(crate) fn map(
    formula: impl Into<Formula>,
    dtype: DType,
    mut operands: Operands,
) -> Result<Array> {
    let formula = formula.into();
    common_device(&operands)?;
    let shape = common_shape(operands.iter().map(Array::shape))?;
    for operand in operands.iter_mut().filter(|operand| *operand.shape() != *shape) {
        operand.layout = operand.layout.broadcast(&shape).expect("the shape is common to all");
    }
    if !tape::is_recording() {
        return record(Task::Map(formula), dtype, &shape, operands);
    }
    let result = record(Task::Map(formula), dtype, &shape, operands.clone())?;
    tape::note(result, &operands, move |saved, by| {
        let (adjoint, dtype) = (&saved.adjoint, saved.operands[by].dtype());
        if formula.passes_adjoint(by) {
            return adjoint.cast(dtype);
        }
        map(
            formula.derivative(by)?,
            dtype,
            saved.operands.iter().chain([adjoint]).cloned().collect(),
        )
    })
}

impl Binary {
    /// Applies the operation to operands that broadcast together, of which one is an array.
    pub fn apply<'a>(self, x: impl Into<Operand<'a>>, y: impl Into<Operand<'a>>) -> Result<Array> {
        self.apply_to(x.into(), y.into())
    }

    fn apply_to(self, x: Operand, y: Operand) -> Result<Array> {
        let (dtype, Some(device)) = common(x, y) else {
            refuse!(Type, "`{}` needs at least one array", self.name())
        };
        let dtype =
            self.operand_dtype(if self == Binary::Divide { dtype.inexact() } else { dtype })?;
        if self.is_comparison()
            && let Some(exact) = self.compare_beyond_range(x, y, dtype)
        {
            return exact;
        }
        if let (Binary::Pow, Operand::Scalar(exponent)) = (self, y) {
            // Users expect `x ** 2` to have the bits and the speed of `x * x`.
            if exponent.parts() == (2.0, 0.0) {
                return x.to_array(dtype, device)?.unary(Unary::Square);
            } else if dtype.is_integer() && exponent.parts().0 < 0.0 {
                refuse!(
                    Value,
                    "integers cannot be raised to a negative power; cast them to a float"
                );
            }
        }
        let operands = [x.to_array(dtype, device)?, y.to_array(dtype, device)?];
        map(
            Op::Binary(self),
            if self.is_comparison() { DType::Bool } else { dtype },
            operands.into(),
        )
    }

    /// Compares integers that no one type holds, which is still exact.
    fn compare_beyond_range(self, x: Operand, y: Operand, dtype: DType) -> Option<Result<Array>> {
        let infinite = |operand| match (operand, dtype.range()) {
            (Operand::Scalar(Scalar::Int(value)), Some((least, greatest))) => {
                (value < least || value > greatest).then_some(value as f64 * f64::INFINITY)
            }
            _ => None,
        };
        match (x, y) {
            (Operand::Scalar(_), _) => Some(self.apply(infinite(x)?, y)),
            (_, Operand::Scalar(_)) => Some(self.apply(x, infinite(y)?)),
            (Operand::Array(a), Operand::Array(b)) => {
                let is_lossy =
                    dtype == DType::F64 && a.dtype().is_integer() && b.dtype().is_integer();
                is_lossy.then(|| {
                    let signed = if a.dtype().kind() == Kind::Signed { a } else { b };
                    let as_floats = self.apply(&a.cast(dtype)?, &b.cast(dtype)?)?;
                    let as_unsigned = self.apply(&a.cast(DType::U64)?, &b.cast(DType::U64)?)?;
                    signed.binary(Binary::Less, 0)?.select(&as_floats, &as_unsigned)
                })
            }
        }
    }
}

impl Array {
    /// A function of each element.
    pub fn unary(&self, op: Unary) -> Result<Array> {
        let given = if op == Unary::Reciprocal { self.dtype().inexact() } else { self.dtype() };
        let dtype = op.operand_dtype(given)?;
        map(Op::Unary(op), op.result_dtype(dtype), Operands::from_iter([self.cast(dtype)?]))
    }

    /// A function of each element and the matching one of `other`.
    pub fn binary<'a>(&self, op: Binary, other: impl Into<Operand<'a>>) -> Result<Array> {
        op.apply_to(self.into(), other.into())
    }

    /// The elements as another type, or a view of them if they have it already. Floats that become
    /// integers lose their fraction and saturate, and NaN gives 0.
    pub fn cast(&self, dtype: DType) -> Result<Array> {
        if dtype == self.dtype() {
            return Ok(self.clone());
        }
        if self.dtype().is_complex() && !dtype.is_complex() && dtype != DType::Bool {
            refuse!(Type, "{} cannot become {dtype}; take `real` or `abs` first", self.dtype());
        }
        map(Op::Cast, dtype, Operands::from_iter([self.clone()]))
    }

    /// An array with the same values, which shares no elements with this one.
    pub fn copy(&self) -> Result<Array> {
        map(Op::Cast, self.dtype(), Operands::from_iter([self.clone()]))
    }

    /// `then` where this array is not zero, and `otherwise` elsewhere: the standard's `where`.
    pub fn select<'a>(
        &self,
        then: impl Into<Operand<'a>>,
        otherwise: impl Into<Operand<'a>>,
    ) -> Result<Array> {
        let (then, otherwise) = (then.into(), otherwise.into());
        let (dtype, device) = (common(then, otherwise).0, self.device());
        let values = [then.to_array(dtype, device)?, otherwise.to_array(dtype, device)?];
        map(Op::Where, dtype, [self.cast(DType::Bool)?].into_iter().chain(values).collect())
    }

    /// The elements held between the bounds that are given. NaN in any of the three gives NaN.
    pub fn clip(&self, min: Option<Operand>, max: Option<Operand>) -> Result<Array> {
        let dtype = Binary::Maximum.operand_dtype(self.dtype())?;
        let mut clipped = self.copy()?;
        for (op, bound) in [(Binary::Maximum, min), (Binary::Minimum, max)] {
            clipped = match (bound, dtype.range()) {
                (Some(Operand::Scalar(Scalar::Int(bound))), Some((least, greatest))) => {
                    clipped.binary(op, Scalar::Int(bound.clamp(least, greatest)))?
                }
                (Some(bound), _) => clipped.binary(op, bound)?,
                (None, _) => clipped,
            };
        }
        let is_same_family =
            clipped.dtype().is_inexact() == dtype.is_inexact() && dtype != DType::Bool;
        if is_same_family { clipped.cast(dtype) } else { Ok(clipped) }
    }

    /// libnd4j's `SetRange`. Elements from `low` to `high` stay. The others become
    /// `floor(x * (high - low)) + low`, held to that range; for 0 to 1, `x` is their sigmoid.
    pub fn set_range(&self, low: f64, high: f64) -> Result<Array> {
        if low > high || low.is_nan() || high.is_nan() {
            refuse!(Value, "there are no numbers from {low} to {high}");
        }
        let x = self.cast(self.dtype().inexact())?;
        let source = if (low, high) == (0.0, 1.0) { x.unary(Unary::Sigmoid)? } else { x.clone() };
        let moved = ((source * (high - low))?.unary(Unary::Floor)? + low)?;
        let is_inside =
            (x.binary(Binary::GreaterEqual, low)? & &x.binary(Binary::LessEqual, high)?)?;
        is_inside.select(&x, &moved.clip(Some(low.into()), Some(high.into()))?)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        operators!(@each $trait $method $op: Array, &Array);
    )*};
    (@each $trait:ident $method:ident $op:ident: $($left:ty),*) => {$(
        impl<'a, T: Into<Operand<'a>>> std::ops::$trait<T> for $left {
            type Output = Result<Array>;

            fn $method(self, other: T) -> Result<Array> {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    BitAnd bitand BitwiseAnd,
    BitOr bitor BitwiseOr,
    BitXor bitxor BitwiseXor,
}
