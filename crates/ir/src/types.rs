//! Element types, vector types and constant integer ranges.

use std::fmt;

/// The type of one lane. Half floats and handles reach the IR as `U16` and `U64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    /// A coordinate or an offset. Its arithmetic is exact, because entry refuses a call in which
    /// it could overflow. Only lowering makes these.
    Index,
}

impl Scalar {
    pub fn bits(self) -> u32 {
        use Scalar::*;
        match self {
            Bool => 1,
            I8 | U8 => 8,
            I16 | U16 => 16,
            I32 | U32 | F32 => 32,
            I64 | U64 | F64 | Index => 64,
        }
    }

    /// The size in memory, where a `Bool` takes a byte.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::Index)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Scalar::Bool
    }

    /// The integer type of 8, 16, 32 or 64 bits.
    pub fn integer(signed: bool, bits: u32) -> Scalar {
        use Scalar::*;
        let family = if signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
        family[bits.ilog2() as usize - 3]
    }

    /// The low bits that a constant of this type occupies.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The number that the bits of an integer or `Bool` constant stand for.
    pub fn decode(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() { (((bits << unused) as i64) >> unused).into() } else { bits.into() }
    }

    /// Every value of the type; unbounded for floats and `Index`.
    pub fn range(self) -> Range {
        match self {
            Scalar::F32 | Scalar::F64 | Scalar::Index => Range::ALL,
            _ if self.is_signed() => {
                let half = 1i128 << (self.bits() - 1);
                Range::new(-half, half - 1)
            }
            _ => Range::new(0, self.mask().into()),
        }
    }

    pub fn lanes(self, lanes: u32) -> Type {
        Type { scalar: self, lanes }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A scalar (one lane) or a vector. Only the vectoriser makes vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Type {
    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The same number of lanes, of another element type.
    pub fn of(self, scalar: Scalar) -> Type {
        scalar.lanes(self.lanes)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Type {
        scalar.lanes(1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => write!(f, "{}", self.scalar),
            lanes => write!(f, "{}x{lanes}", self.scalar),
        }
    }
}

/// Inclusive constant bounds on an integer. An end at [`Range::INFINITE`] is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub lo: i128,
    pub hi: i128,
}

impl Range {
    pub const INFINITE: i128 = 1 << 100;
    pub const ALL: Range = Range { lo: -Self::INFINITE, hi: Self::INFINITE };

    /// Ends too large to matter become unknown, so that arithmetic on ranges cannot overflow.
    pub fn new(lo: i128, hi: i128) -> Range {
        const LARGE: i128 = 1 << 80;
        Range {
            lo: if lo < -LARGE { -Self::INFINITE } else { lo.min(LARGE) },
            hi: if hi > LARGE { Self::INFINITE } else { hi.max(-LARGE) },
        }
    }

    pub fn point(value: i128) -> Range {
        Range::new(value, value)
    }

    pub fn contains(self, other: Range) -> bool {
        self.lo <= other.lo && other.hi <= self.hi
    }

    pub fn union(self, other: Range) -> Range {
        Range::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    pub fn plus(self, other: Range) -> Range {
        Range::new(self.lo + other.lo, self.hi + other.hi)
    }

    pub fn times(self, other: Range) -> Range {
        let ends =
            [(self.lo, other.lo), (self.lo, other.hi), (self.hi, other.lo), (self.hi, other.hi)]
                .map(|(a, b)| a.saturating_mul(b));
        Range::new(
            ends.into_iter().fold(i128::MAX, i128::min),
            ends.into_iter().fold(i128::MIN, i128::max),
        )
    }

    /// Division, rounding down, by a positive constant.
    pub fn over(self, divisor: i128) -> Range {
        let end = |v: i128| if v.abs() == Self::INFINITE { v } else { v.div_euclid(divisor) };
        Range::new(end(self.lo), end(self.hi))
    }
}
