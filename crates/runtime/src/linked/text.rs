//! Messages that were written when compiling, with holes for what only a run knows.

use crate::{Element, ErrorKind, KernelError, Type};

pub enum Piece {
    Text(&'static str),
    /// One of the values that the code reports.
    Value(usize, Type),
    /// Such a float with six decimals.
    Fixed(usize, Type),
    /// One more than such an `i64`: the end of a range.
    End(usize),
    /// The value of one of the code's parameters.
    Param(usize, Type),
}

/// The kind, the message and the help.
pub struct Failure(pub ErrorKind, pub &'static [Piece], pub &'static [Piece]);

impl Failure {
    pub(super) fn error(&self, values: &[u64], params: &[u64]) -> KernelError {
        KernelError::new(self.0, fill(self.1, values, params), fill(self.2, values, params))
    }
}

pub(super) fn fill(pieces: &[Piece], values: &[u64], params: &[u64]) -> String {
    let piece = |piece: &Piece| match *piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Value(index, ty) => show(ty, values[index]),
        Piece::Fixed(index, ty) => match float(ty, values[index]) {
            Some(value) => format!("{value:.6}").to_lowercase(),
            None => show(ty, values[index]),
        },
        Piece::End(index) => (values[index] as i64).saturating_add(1).to_string(),
        Piece::Param(index, ty) => show(ty, params[index]),
    };
    pieces.iter().map(piece).collect()
}

fn show(ty: Type, bits: u64) -> String {
    let unused = 64 - ty.bits();
    match ty {
        Type::Bool => bool::from_raw(bits).to_string(),
        Type::F64 => format!("{:?}", f64::from_raw(bits)),
        _ if ty.is_int() => ((bits as i64) << unused >> unused).to_string(),
        _ if ty.is_uint() => bits.to_string(),
        _ => float(ty, bits).map_or(format!("{bits:#x}"), |value| format!("{:?}", value as f32)),
    }
}

fn float(ty: Type, bits: u64) -> Option<f64> {
    Some(match ty {
        Type::F32 => f32::from_raw(bits).into(),
        Type::F64 => f64::from_raw(bits),
        #[cfg(feature = "half")]
        Type::F16 => half::f16::from_raw(bits).into(),
        #[cfg(feature = "half")]
        Type::BF16 => half::bf16::from_raw(bits).into(),
        _ => return None,
    })
}
