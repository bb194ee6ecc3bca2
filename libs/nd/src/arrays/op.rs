//! The element-wise operations, and the types that each takes and gives.

use super::error::refuse;
use super::{DType, Kind, Result};

/// What an operation takes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Domain {
    Any,
    /// Anything but complex numbers.
    Ordered,
    /// Anything but `bool`.
    Numbers,
    Reals,
    Integers,
    /// Integers or `bool`.
    Bits,
    /// Anything, as whether it is not zero.
    Truths,
    /// Anything, with integers as floats.
    Inexact,
    /// The same, without complex numbers.
    Floats,
}

impl Domain {
    /// The type that operands of a common type are converted to.
    fn convert(self, name: &str, dtype: DType) -> Result<DType> {
        use Domain::*;
        let needs = match (self, dtype.kind()) {
            (Ordered | Reals | Floats, Kind::Complex) => "real numbers",
            (Numbers | Reals, Kind::Bool) => "numbers",
            (Integers, Kind::Bool) | (Integers | Bits, Kind::Float | Kind::Complex) => "integers",
            (Truths, _) => return Ok(DType::Bool),
            (Inexact | Floats, _) if !dtype.is_inexact() => return Ok(dtype.promote(DType::F16)),
            _ => return Ok(dtype),
        };
        refuse!(Type, "`{name}` needs {needs}, not {dtype}")
    }
}

macro_rules! operations {
    ($(#[$doc:meta])* $family:ident { $($(#[$own:meta])* $op:ident $name:ident $domain:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $family {$(
            #[doc = concat!("`", stringify!($name), "`.")]
            $(#[$own])*
            $op,
        )*}

        impl $family {
            /// Every operation.
            pub const ALL: &[$family] = &[$($family::$op),*];

            /// The name of the function in Python.
            pub fn name(self) -> &'static str {
                match self { $($family::$op => stringify!($name),)* }
            }

            pub(crate) fn operand_dtype(self, common: DType) -> Result<DType> {
                let domain = match self { $($family::$op => Domain::$domain,)* };
                domain.convert(self.name(), common)
            }
        }
    };
}

operations! {
    /// A function of each element. Those with only a name here are the array API standard's.
    Unary {
        Abs abs Any,
        Acos acos Inexact,
        Acosh acosh Inexact,
        Asin asin Inexact,
        Asinh asinh Inexact,
        Atan atan Inexact,
        Atanh atanh Inexact,
        BitwiseInvert bitwise_invert Bits,
        Ceil ceil Ordered,
        Conj conj Any,
        Cos cos Inexact,
        Cosh cosh Inexact,
        Exp exp Inexact,
        Expm1 expm1 Inexact,
        Floor floor Ordered,
        Imag imag Any,
        IsFinite isfinite Any,
        IsInf isinf Any,
        IsNan isnan Any,
        Log log Inexact,
        Log1p log1p Inexact,
        Log2 log2 Inexact,
        Log10 log10 Inexact,
        LogicalNot logical_not Truths,
        Negative negative Numbers,
        Positive positive Numbers,
        Real real Any,
        Reciprocal reciprocal Inexact,
        Round round Any,
        Sign sign Numbers,
        Signbit signbit Floats,
        Sin sin Inexact,
        Sinh sinh Inexact,
        Sqrt sqrt Inexact,
        Square square Numbers,
        Tan tan Inexact,
        Tanh tanh Inexact,
        Trunc trunc Ordered,
        /// `x` if it is not negative, else `exp(x) - 1`.
        Elu elu Floats,
        /// 1 if `x` is not negative, else `exp(x)`.
        EluDerivative elu_derivative Floats,
        /// The error function.
        Erf erf Floats,
        /// `x` held to the range from -1 to 1.
        HardTanh hard_tanh Floats,
        /// 1 from -1 to 1, ends included, else 0.
        HardTanhDerivative hard_tanh_derivative Floats,
        /// The nearest whole number, with halves away from 0.
        RoundAway round_away Ordered,
        /// `1 / (1 + exp(-x))`.
        Sigmoid sigmoid Floats,
        /// `sigmoid(x) * (1 - sigmoid(x))`.
        SigmoidDerivative sigmoid_derivative Floats,
        /// `log(1 + exp(x))`, without overflow.
        Softplus softplus Floats,
        /// `x / (1 + abs(x))`.
        Softsign softsign Floats,
        /// `1 / (1 + abs(x))^2`.
        SoftsignDerivative softsign_derivative Floats,
        /// `1 - tanh(x)^2`.
        TanhDerivative tanh_derivative Floats,
    }
}

operations! {
    /// A function of each pair of elements `x` and `y`. Those with only a name here are the array
    /// API standard's.
    Binary {
        Add add Any,
        Atan2 atan2 Floats,
        BitwiseAnd bitwise_and Bits,
        BitwiseLeftShift bitwise_left_shift Integers,
        BitwiseOr bitwise_or Bits,
        BitwiseRightShift bitwise_right_shift Integers,
        BitwiseXor bitwise_xor Bits,
        Copysign copysign Floats,
        Divide divide Inexact,
        Equal equal Any,
        FloorDivide floor_divide Reals,
        Greater greater Ordered,
        GreaterEqual greater_equal Ordered,
        Hypot hypot Floats,
        Less less Ordered,
        LessEqual less_equal Ordered,
        LogAddExp logaddexp Floats,
        LogicalAnd logical_and Truths,
        LogicalOr logical_or Truths,
        LogicalXor logical_xor Truths,
        Maximum maximum Ordered,
        Minimum minimum Ordered,
        Multiply multiply Any,
        NextAfter nextafter Floats,
        NotEqual not_equal Any,
        Pow pow Numbers,
        Remainder remainder Reals,
        Subtract subtract Numbers,
        /// The remainder with the sign of `x`, as in C. That of integers is 0 where `y` is.
        Fmod fmod Reals,
        /// `y * x` if `x` is negative, else `x`.
        LeakyRelu leaky_relu Floats,
        /// 1 if `x` is not negative, else `y`.
        LeakyReluDerivative leaky_relu_derivative Floats,
        /// `y` if `x < y`, else `x`.
        Relu relu Reals,
        /// `x`, held to where `exp(y * x)` is a normal `f32`.
        Stabilize stabilize Floats,
        /// 1 if `x > y`, else 0.
        Step step Reals,
    }
}

impl Unary {
    pub(crate) fn result_dtype(self, operand: DType) -> DType {
        use Unary::*;
        match self {
            IsFinite | IsInf | IsNan | Signbit => DType::Bool,
            Abs | Imag | Real => operand.real(),
            _ => operand,
        }
    }
}

impl Binary {
    pub(crate) fn is_comparison(self) -> bool {
        use Binary::*;
        matches!(self, Equal | Greater | GreaterEqual | Less | LessEqual | NotEqual)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Unary(Unary),
    Binary(Binary),
    /// Also a copy, where the types are the same.
    Cast,
    Where,
    /// From a real and an imaginary part.
    Complex,
    /// These two draw a number from a position and a key.
    Uniform,
    Normal,
}

/// What a reduction makes of the elements along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fold {
    Sum,
    Mean,
    Product,
    Max,
    Min,
    ArgMax,
    ArgMin,
}

/// How many times an operation can be differentiated.
pub(crate) const MAX_ORDER: usize = 3;
pub(crate) const MAX_OPERANDS: usize = 3 + MAX_ORDER;

/// An operation or a derivative of one. Each differentiation adds an operand: the adjoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Formula {
    pub op: Op,
    /// The operands that it has been differentiated by, in order.
    pub by: [Option<u8>; MAX_ORDER],
}

impl From<Op> for Formula {
    fn from(op: Op) -> Formula {
        Formula { op, by: [None; MAX_ORDER] }
    }
}

impl Formula {
    pub fn derivative(mut self, operand: usize) -> Result<Formula> {
        let Some(free) = self.by.iter_mut().find(|by| by.is_none()) else {
            refuse!(Value, "derivatives beyond order {MAX_ORDER} are not supported")
        };
        *free = Some(operand as u8);
        Ok(self)
    }

    /// Whether the derivative by this operand is 1.
    pub fn passes_adjoint(self, operand: usize) -> bool {
        let is_linear = matches!(
            (self.op, operand),
            (Op::Cast | Op::Binary(Binary::Add), _) | (Op::Binary(Binary::Subtract), 0)
        );
        is_linear && self.by[0].is_none()
    }

    pub fn is_costly(self, dtype: DType) -> bool {
        use {Binary::*, Unary::*};
        match self.op {
            Op::Unary(op) => {
                let is_circular = matches!(op, Acos | Asin | Atan | Cos | Sin | Tan);
                let is_hyperbolic = matches!(op, Acosh | Asinh | Atanh | Cosh | Sinh | Tanh);
                let is_logarithm = matches!(op, Log | Log1p | Log2 | Log10 | Softplus);
                let is_exponential = matches!(op, Exp | Expm1 | Erf | Elu | Sigmoid)
                    || matches!(op, EluDerivative | SigmoidDerivative | TanhDerivative);
                is_circular || is_hyperbolic || is_logarithm || is_exponential
            }
            Op::Binary(Divide) => dtype.is_complex(),
            Op::Binary(op) => {
                matches!(op, Atan2 | FloorDivide | Fmod | LogAddExp | Pow | Remainder)
            }
            Op::Uniform | Op::Normal => true,
            Op::Cast | Op::Where | Op::Complex => false,
        }
    }
}
