//! Plain numbers, and their bits as elements.

use super::error::refuse;
use super::{DType, Kind, Result};
use half::{bf16, f16};

/// A number with no type of its own, like Python's: it takes that of the array that it meets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool(bool),
    Int(i128),
    Float(f64),
    /// The real and the imaginary part.
    Complex(f64, f64),
}

/// An element, or the real and the imaginary part of one, zero-extended.
pub(crate) type Bits = [u64; 2];

impl Scalar {
    /// The type of an array that is made from this alone.
    pub fn dtype(self) -> DType {
        match self {
            Scalar::Int(value) if value > i64::MAX.into() => DType::U64,
            _ => DType::Bool.promote_scalar(self),
        }
    }

    /// Whether the number is not zero.
    #[doc(hidden)]
    pub fn is_nonzero(self) -> bool {
        self.parts() != (0.0, 0.0)
    }

    /// The real and the imaginary part.
    pub fn parts(self) -> (f64, f64) {
        match self {
            Scalar::Bool(value) => (value.into(), 0.0),
            Scalar::Int(value) => (value as f64, 0.0),
            Scalar::Float(value) => (value, 0.0),
            Scalar::Complex(re, im) => (re, im),
        }
    }

    pub(crate) fn encode(self, dtype: DType) -> Result<Bits> {
        let (re, im) = match (dtype.kind(), self) {
            (Kind::Bool, _) => return Ok([self.is_nonzero().into(), 0]),
            (Kind::Signed | Kind::Unsigned | Kind::Float, Scalar::Complex(..)) => {
                refuse!(Type, "a complex number cannot become {dtype}")
            }
            (Kind::Signed | Kind::Unsigned, _) => return self.encode_integer(dtype),
            _ => self.parts(),
        };
        Ok([re, im].map(|part| match dtype.real() {
            DType::F16 => f16::from_f32(round_to_odd(part)).to_bits().into(),
            DType::BF16 => bf16::from_f32(round_to_odd(part)).to_bits().into(),
            DType::F32 => (part as f32).to_bits().into(),
            _ => part.to_bits(),
        }))
    }

    fn encode_integer(self, dtype: DType) -> Result<Bits> {
        let value = match self {
            Scalar::Int(value) => value,
            Scalar::Float(value) if !value.is_finite() => {
                refuse!(Value, "{value} cannot become {dtype}")
            }
            _ => self.parts().0 as i128,
        };
        if dtype.range().is_some_and(|(least, greatest)| value < least || value > greatest) {
            refuse!(Overflow, "the integer {value} is out of bounds for {dtype}");
        }
        Ok([value as u64 & u64::MAX >> (64 - dtype.ty().bits()), 0])
    }

    #[inline]
    pub(crate) fn decode(dtype: DType, [re, im]: Bits) -> Scalar {
        let float = |bits: u64| match dtype.real() {
            DType::F16 => f16::from_bits(bits as u16).into(),
            DType::BF16 => bf16::from_bits(bits as u16).into(),
            DType::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        };
        let unused = 64 - dtype.ty().bits();
        match dtype.kind() {
            Kind::Bool => Scalar::Bool(re != 0),
            Kind::Signed => Scalar::Int(((re << unused) as i64 >> unused).into()),
            Kind::Unsigned => Scalar::Int(re.into()),
            Kind::Float => Scalar::Float(float(re)),
            Kind::Complex => Scalar::Complex(float(re), float(im)),
        }
    }
}

/// Keeps a second rounding, to a half float, from mistaking an inexact value for a tie.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let is_inexact = nearest.is_finite() && f64::from(nearest) != value;
    let went_outwards = is_inexact && f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(went_outwards)) | u32::from(is_inexact))
}

macro_rules! from_numbers {
    ($($variant:ident as $wide:ty: $($number:ty)*;)*) => {$($(
        impl From<$number> for Scalar {
            fn from(value: $number) -> Scalar {
                Scalar::$variant(value as $wide)
            }
        }
    )*)*};
}

from_numbers! {
    Bool as bool: bool;
    Int as i128: i8 i16 i32 i64 isize u8 u16 u32 u64 usize;
    Float as f64: f32 f64;
}
