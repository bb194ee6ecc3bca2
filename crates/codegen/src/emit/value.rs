//! How LLVM spells types and constants.

use oxyhalide_ir::{Scalar, Type};
use std::fmt;

/// An operand: a constant, or the result of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Value(pub u32);

/// LLVM's integers have no sign, so only the width of an integer `Data` means anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ty {
    Data(Type),
    Pointer,
}

impl From<Type> for Ty {
    fn from(ty: Type) -> Ty {
        Ty::Data(ty)
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Ty {
        Ty::Data(scalar.into())
    }
}

impl Ty {
    pub fn is_vector(self) -> bool {
        matches!(self, Ty::Data(ty) if ty.is_vector())
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ty::Pointer => f.write_str("ptr"),
            Ty::Data(ty) if ty.is_vector() => write!(f, "<{} x {}>", ty.lanes, Ty::from(ty.scalar)),
            Ty::Data(Type { scalar: Scalar::F32, .. }) => f.write_str("float"),
            Ty::Data(Type { scalar: Scalar::F64, .. }) => f.write_str("double"),
            Ty::Data(ty) => write!(f, "i{}", ty.scalar.bits()),
        }
    }
}

/// The type as it appears in the name of an overloaded intrinsic.
pub(super) fn mangled(ty: Type) -> String {
    let lane = format!("{}{}", if ty.scalar.is_float() { 'f' } else { 'i' }, ty.scalar.bits());
    if ty.is_vector() { format!("v{}{lane}", ty.lanes) } else { lane }
}

/// A constant with these bits in every lane.
pub(super) fn constant_text(ty: Type, bits: u64) -> String {
    let (scalar, bits) = (ty.scalar, bits & ty.scalar.mask());
    match scalar {
        _ if bits == 0 => "zeroinitializer".to_owned(),
        _ if ty.is_vector() => {
            format!("splat ({} {})", Ty::from(scalar), constant_text(scalar.into(), bits))
        }
        Scalar::Bool => "true".to_owned(),
        Scalar::F32 | Scalar::F64 => {
            format!("bitcast (i{} {bits} to {})", scalar.bits(), Ty::from(scalar))
        }
        _ => Scalar::integer(true, scalar.bits()).decode(bits).to_string(),
    }
}

pub(super) fn lanes_text(scalar: Scalar, values: &[i64]) -> String {
    let lane = Ty::from(scalar);
    let lanes: Vec<String> = values.iter().map(|value| format!("{lane} {value}")).collect();
    format!("<{}>", lanes.join(", "))
}

/// The type that memory holds: a `Bool` takes a byte.
pub(super) fn stored(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { ty.of(Scalar::U8) } else { ty }
}
