//! The types of elements, and how they combine.

use super::Scalar;
use oxyhalide::Type;
use std::fmt;

/// The families of [`DType`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

macro_rules! dtypes {
    ($($dtype:ident $name:literal $kind:ident $part:ident;)*) => {
        /// The type of an array's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {$(
            #[doc = concat!("`", $name, "`")]
            $dtype,
        )*}

        impl DType {
            /// Every type.
            pub const ALL: &[DType] = &[$(DType::$dtype),*];

            /// The name that NumPy uses.
            pub const fn name(self) -> &'static str {
                match self { $(DType::$dtype => $name,)* }
            }

            /// The family that the type belongs to.
            pub const fn kind(self) -> Kind {
                match self { $(DType::$dtype => Kind::$kind,)* }
            }

            /// What a kernel calls an element, or each part of a complex one.
            pub(crate) const fn ty(self) -> Type {
                match self { $(DType::$dtype => Type::$part,)* }
            }
        }
    };
}

dtypes! {
    Bool "bool" Bool Bool;
    I8 "int8" Signed I8;
    I16 "int16" Signed I16;
    I32 "int32" Signed I32;
    I64 "int64" Signed I64;
    U8 "uint8" Unsigned U8;
    U16 "uint16" Unsigned U16;
    U32 "uint32" Unsigned U32;
    U64 "uint64" Unsigned U64;
    F16 "float16" Float F16;
    BF16 "bfloat16" Float BF16;
    F32 "float32" Float F32;
    F64 "float64" Float F64;
    C64 "complex64" Complex F32;
    C128 "complex128" Complex F64;
}

impl DType {
    /// The type of this kind and size, if there is one. Of the two half floats it is `F16`.
    pub fn of(kind: Kind, bytes: usize) -> Option<DType> {
        DType::ALL.iter().copied().find(|dtype| dtype.kind() == kind && dtype.bytes() == bytes)
    }

    /// The size of an element.
    pub const fn bytes(self) -> usize {
        self.ty().bytes() * self.parts()
    }

    /// The type of each part of a complex type, and any other type itself.
    pub fn real(self) -> DType {
        match self {
            DType::C64 => DType::F32,
            DType::C128 => DType::F64,
            real => real,
        }
    }

    /// The type of a result with operands of these types. Where the array API standard leaves that
    /// open, it is NumPy's.
    pub fn promote(self, other: DType) -> DType {
        let (low, high) = if self.rung() <= other.rung() { (self, other) } else { (other, self) };
        let (low_bytes, high_bytes) = (low.real().bytes(), high.real().bytes());
        let part = match (low.kind(), high.kind()) {
            _ if low == high || low == DType::Bool => return high,
            (Kind::Float, Kind::Float) if low_bytes == high_bytes => return DType::F32,
            (Kind::Unsigned, Kind::Signed) | (Kind::Unsigned | Kind::Signed, Kind::Float) => {
                2 * low_bytes
            }
            (Kind::Unsigned | Kind::Signed, Kind::Complex) => (2 * low_bytes).min(8),
            _ => low_bytes,
        };
        if part <= high_bytes {
            return high;
        }
        DType::of(high.kind(), part * high.parts()).unwrap_or(DType::F64)
    }

    /// The type of a result with an array of this type and a plain number, which never widens it.
    #[doc(hidden)]
    pub fn promote_scalar(self, scalar: Scalar) -> DType {
        match scalar {
            Scalar::Int(_) if self == DType::Bool => DType::I64,
            Scalar::Float(_) if !self.is_inexact() => DType::F64,
            Scalar::Complex(..) if self.is_inexact() => self.promote(DType::C64),
            Scalar::Complex(..) => DType::C128,
            _ => self,
        }
    }

    /// Whether the standard's rules of promotion lead from this type to `other`.
    pub fn can_cast(self, other: DType) -> bool {
        let family = |dtype: DType| (dtype.is_integer(), dtype.is_inexact());
        family(self) == family(other) && self.promote(other) == other
    }

    /// The least and greatest value of an integer type.
    pub fn range(self) -> Option<(i128, i128)> {
        let values = || 1i128 << self.ty().bits();
        match self.kind() {
            Kind::Signed => Some((-values() / 2, values() / 2 - 1)),
            Kind::Unsigned => Some((0, values() - 1)),
            _ => None,
        }
    }

    /// The limits of a floating-point type, or of each part of a complex one.
    pub fn limits(self) -> Option<FloatLimits> {
        let fraction = self.is_inexact().then(|| self.fraction_bits())?;
        let bias = (1 << (self.ty().bits() as i32 - fraction - 2)) - 1;
        let epsilon = 2f64.powi(-fraction);
        let (max, smallest_normal) = ((2.0 - epsilon) * 2f64.powi(bias), 2f64.powi(1 - bias));
        Some(FloatLimits { epsilon, max, smallest_normal })
    }

    pub(crate) fn fraction_bits(self) -> i32 {
        match self.real() {
            DType::BF16 => 7,
            DType::F16 => 10,
            DType::F32 => 23,
            _ => 52,
        }
    }

    pub(crate) const fn parts(self) -> usize {
        if self.is_complex() { 2 } else { 1 }
    }

    pub(crate) const fn is_complex(self) -> bool {
        matches!(self.kind(), Kind::Complex)
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    pub(crate) fn is_inexact(self) -> bool {
        matches!(self.kind(), Kind::Float | Kind::Complex)
    }

    /// The type of a mean or a quotient.
    pub(crate) fn inexact(self) -> DType {
        if self.is_inexact() { self } else { DType::F64 }
    }

    /// The type in which a formula of several steps is computed.
    pub(crate) fn working(self) -> DType {
        if matches!(self, DType::F16 | DType::BF16) { DType::F32 } else { self }
    }

    /// The widest type of the same kind, in which sums and products are gathered.
    pub(crate) fn widest(self) -> DType {
        match self.kind() {
            Kind::Bool | Kind::Signed => DType::I64,
            Kind::Unsigned => DType::U64,
            Kind::Float => DType::F64,
            Kind::Complex => DType::C128,
        }
    }

    /// The type of a sum or a product.
    pub(crate) fn total(self) -> DType {
        if self.is_inexact() { self } else { self.widest() }
    }

    fn rung(self) -> u8 {
        match self.kind() {
            Kind::Bool => 0,
            Kind::Unsigned => 1,
            Kind::Signed => 2,
            Kind::Float => 3,
            Kind::Complex => 4,
        }
    }
}

/// What [`DType::limits`] gives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FloatLimits {
    /// The distance from 1 to the next number.
    pub epsilon: f64,
    /// The greatest finite number.
    pub max: f64,
    /// The least positive number that has full precision.
    pub smallest_normal: f64,
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
