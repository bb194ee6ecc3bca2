//! The types of a buffer's elements.

use std::fmt;

/// The type of a value or of a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Type {
    /// Stored as one byte, 0 or 1.
    Bool,
    /// An 8-bit signed integer.
    I8,
    /// A 16-bit signed integer.
    I16,
    /// A 32-bit signed integer.
    I32,
    /// A 64-bit signed integer.
    I64,
    /// An 8-bit unsigned integer.
    U8,
    /// A 16-bit unsigned integer.
    U16,
    /// A 32-bit unsigned integer.
    U32,
    /// A 64-bit unsigned integer.
    U64,
    /// IEEE 754 half precision.
    F16,
    /// The upper 16 bits of an `F32`.
    BF16,
    /// IEEE 754 single precision.
    F32,
    /// IEEE 754 double precision.
    F64,
    /// 64 opaque bits, such as an address, that a kernel only passes along.
    Handle,
}

impl Type {
    /// Every type.
    pub const ALL: &[Type] = {
        use Type::*;
        &[Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, Handle]
    };

    /// The type that stands for `T`.
    pub const fn of<T: Element>() -> Type {
        T::TYPE
    }

    /// The width of a value, which is 1 for `Bool`.
    pub const fn bits(self) -> u32 {
        use Type::*;
        match self {
            Bool => 1,
            I8 | U8 => 8,
            I16 | U16 | F16 | BF16 => 16,
            I32 | U32 | F32 => 32,
            I64 | U64 | F64 | Handle => 64,
        }
    }

    /// The size of an element in memory.
    pub const fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// Whether this is a signed integer type.
    pub const fn is_int(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    /// Whether this is an unsigned integer type. `Bool` is not.
    pub const fn is_uint(self) -> bool {
        matches!(self, Type::U8 | Type::U16 | Type::U32 | Type::U64)
    }

    /// Whether this is a signed or unsigned integer type.
    pub const fn is_integer(self) -> bool {
        self.is_int() || self.is_uint()
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::BF16 | Type::F32 | Type::F64)
    }
}

/// Prints the name that Rust uses: `u8`, `f32`, `bool`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A value of [`Type::Handle`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub u64);

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that stands for a [`Type`].
///
/// With the `half` feature this includes `half::f16` and `half::bf16`.
pub trait Element:
    sealed::Sealed + Copy + Default + PartialEq + fmt::Debug + Send + Sync + 'static
{
    /// The type that this stands for.
    const TYPE: Type;

    /// The value's bits, zero-extended.
    fn to_raw(self) -> u64;

    /// The value that the low [`Type::bits`] of `bits` stand for.
    fn from_raw(bits: u64) -> Self;
}

macro_rules! elements {
    ($($rust:ty: $ty:ident, |$value:ident| $to:expr, |$bits:ident| $from:expr;)*) => {$(
        impl sealed::Sealed for $rust {}

        impl Element for $rust {
            const TYPE: Type = Type::$ty;

            #[inline]
            fn to_raw(self) -> u64 {
                let $value = self;
                u64::from($to)
            }

            #[inline]
            fn from_raw($bits: u64) -> Self {
                $from
            }
        }
    )*};
}

elements! {
    bool: Bool, |v| v, |b| b & 1 == 1;
    i8: I8, |v| v as u8, |b| b as i8;
    i16: I16, |v| v as u16, |b| b as i16;
    i32: I32, |v| v as u32, |b| b as i32;
    i64: I64, |v| v as u64, |b| b as i64;
    u8: U8, |v| v, |b| b as u8;
    u16: U16, |v| v, |b| b as u16;
    u32: U32, |v| v, |b| b as u32;
    u64: U64, |v| v, |b| b;
    f32: F32, |v| v.to_bits(), |b| f32::from_bits(b as u32);
    f64: F64, |v| v.to_bits(), |b| f64::from_bits(b);
    Handle: Handle, |v| v.0, |b| Handle(b);
}

#[cfg(feature = "half")]
elements! {
    half::f16: F16, |v| v.to_bits(), |b| half::f16::from_bits(b as u16);
    half::bf16: BF16, |v| v.to_bits(), |b| half::bf16::from_bits(b as u16);
}
