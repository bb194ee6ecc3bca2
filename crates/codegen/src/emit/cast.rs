//! Conversions between types.

use super::Emitter;
use super::value::{Ty, Value};
use super::writer::Writer;
use oxyhalide_ir::{BinOp, ExprId, Scalar, Type};

impl Emitter<'_> {
    pub(super) fn cast(&mut self, e: ExprId, to: Scalar) -> Value {
        if matches!(to, Scalar::U16 | Scalar::I16)
            && let Some(high) = self.high_product(e)
        {
            return high;
        }
        let (from, range) = (self.ir.scalar(e), self.ir.range(e));
        let (value, ty) = (self.expr(e), self.ir.ty(e).of(to));
        match (from.is_float(), to.is_float()) {
            (false, false) => self.out.resize(value, from.is_signed(), to),
            // Only this conversion is one instruction everywhere.
            (false, true) if Scalar::I32.range().contains(range) => {
                let narrow = self.out.resize(value, from.is_signed(), Scalar::I32);
                self.out.pure(ty, "sitofp $0 to $T", &[narrow])
            }
            (false, true) if from.is_signed() => self.out.pure(ty, "sitofp $0 to $T", &[value]),
            (false, true) => self.out.pure(ty, "uitofp $0 to $T", &[value]),
            (true, true) if from == to => value,
            (true, true) if to == Scalar::F64 => self.out.pure(ty, "fpext $0 to $T", &[value]),
            (true, true) => self.out.pure(ty, "fptrunc $0 to $T", &[value]),
            (true, false) if to == Scalar::Bool => {
                self.out.pure(ty, "fcmp une $0, zeroinitializer", &[value])
            }
            (true, false) => self.saturate(e, if to == Scalar::Index { Scalar::I64 } else { to }),
        }
    }

    /// Clamps and then converts, since LLVM's own saturating conversion goes lane by lane.
    fn saturate(&mut self, e: ExprId, to: Scalar) -> Value {
        let (float, range, limits) = (self.ir.ty(e), self.ir.range(e), to.range());
        let (given, may_be_nan, out) = (self.expr(e), self.ir.may_be_nan(e), &mut self.out);
        let mut value = given;
        if may_be_nan && to.is_signed() {
            let (ordered, zero) = (out.compare("fcmp ord", value, value), out.constant(float, 0));
            value = out.select(ordered, value, zero);
        }
        // For an unsigned type this also turns NaN into 0.
        if range.lo < limits.lo || (may_be_nan && !to.is_signed()) {
            let least = out.whole_float(float, limits.lo);
            value = out.binary(BinOp::Max, float.scalar, value, least);
        }
        let digits =
            if float.scalar == Scalar::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let lost = (limits.hi.ilog2() + 1).saturating_sub(digits);
        if range.hi > limits.hi {
            let greatest = out.whole_float(float, limits.hi >> lost << lost);
            value = out.binary(BinOp::Min, float.scalar, value, greatest);
        }
        let fits_i32 = range.lo.max(limits.lo) >= i32::MIN.into()
            && range.hi.min(limits.hi) <= i32::MAX.into();
        let whole = match to.is_signed() {
            _ if fits_i32 => out.pure(float.of(Scalar::I32), "fptosi $0 to $T", &[value]),
            true => out.pure(float.of(to), "fptosi $0 to $T", &[value]),
            false => out.pure(float.of(to), "fptoui $0 to $T", &[value]),
        };
        let whole = out.resize(whole, true, to);
        if range.hi <= limits.hi || lost == 0 {
            return whole;
        }
        let (past, most) = (out.whole_float(float, limits.hi + 1), limits.hi as u64);
        let (is_past, most) =
            (out.compare("fcmp oge", given, past), out.constant(float.of(to), most));
        out.select(is_past, most, whole)
    }
}

impl Writer {
    fn whole_float(&mut self, ty: Type, value: i128) -> Value {
        let narrow = (value as f32).to_bits().into();
        self.constant(ty, if ty.scalar == Scalar::F32 { narrow } else { (value as f64).to_bits() })
    }

    /// An integer in another width.
    pub(super) fn resize(&mut self, value: Value, is_signed: bool, to: Scalar) -> Value {
        let from = self.data_type(value);
        let template = match from.scalar.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => "trunc $0 to $T",
            std::cmp::Ordering::Less if is_signed => "sext $0 to $T",
            std::cmp::Ordering::Less => "zext $0 to $T",
        };
        self.pure(from.of(to), template, &[value])
    }

    pub(super) fn bitcast(&mut self, value: Value, to: Type) -> Value {
        let is_same = self.ty(value).to_string() == Ty::from(to).to_string();
        if is_same { value } else { self.pure(to, "bitcast $0 to $T", &[value]) }
    }

    /// A scalar's bits, zero-extended to 64.
    pub(super) fn pack_word(&mut self, value: Value) -> Value {
        let ty = self.data_type(value).scalar;
        let bits = if ty.is_float() { Scalar::integer(false, ty.bits()) } else { ty };
        let bits = self.bitcast(value, bits.into());
        self.resize(bits, false, Scalar::U64)
    }

    pub(super) fn unpack_word(&mut self, word: Value, ty: Scalar) -> Value {
        let bits = if ty.is_float() { Scalar::integer(false, ty.bits()) } else { ty };
        let bits = self.resize(word, false, bits);
        self.bitcast(bits, ty.into())
    }
}
