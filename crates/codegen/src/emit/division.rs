//! Euclidean division of integers, by way of unsigned division.
//!
//! With `s` all ones for a negative `a`, the quotient by a positive `d` is `((a ^ s) / d) ^ s`.

use super::Emitter;
use super::value::Value;
use super::writer::Writer;
use oxyhalide_ir::{BinOp, ExprId, Scalar, Type, UnOp};

/// The least `shift`, and its `factor`, with which `n * factor >> shift` is `n / divisor` for every
/// `n` up to `greatest`.
fn reciprocal(divisor: u128, greatest: u128) -> Option<(u128, u32)> {
    (0..64).find_map(|shift| {
        let factor = (1u128 << shift).div_ceil(divisor);
        let excess = factor * divisor - (1 << shift);
        (excess.checked_mul(greatest)? < 1 << shift).then_some((factor, shift))
    })
}

impl Emitter<'_> {
    pub(super) fn divide(&mut self, op: BinOp, dividend: ExprId, divisor: ExprId) -> Value {
        let (ir, ty) = (self.ir, self.ir.ty(dividend));
        let (range, divisors) = (ir.range(dividend), ir.range(divisor));
        let (a, d, out) = (self.expr(dividend), self.expr(divisor), &mut self.out);
        let constant = ir.as_int(divisor).map(|d| d.unsigned_abs() as u64).filter(|&d| d > 0);
        let [zero, one] = [0, 1].map(|bits| out.constant(ty, bits));
        let may_be_zero = divisors.lo <= 0 && 0 <= divisors.hi;
        let mut size = if divisors.lo < 0 { out.unary(UnOp::Abs, ty, d) } else { d };
        if may_be_zero {
            size = out.overloaded("umax", &[size, one]);
        }
        let quotient = match constant.filter(|d| d.is_power_of_two()) {
            Some(d) if op == BinOp::Mod => return out.op_constant("and", a, d - 1),
            Some(d) => {
                let shift = if ty.scalar.is_signed() { "ashr" } else { "lshr" };
                out.op_constant(shift, a, d.ilog2().into())
            }
            None => {
                let top = u64::from(ty.scalar.bits() - 1);
                let sign = (range.lo < 0).then(|| out.op_constant("ashr", a, top));
                let folded = sign.map_or(a, |sign| out.op("xor", a, sign));
                let greatest = range.hi.max(-1 - range.lo).min(ty.scalar.mask().into()) as u128;
                let is_reused = !ty.is_vector() && ty.scalar.bits() == 32 && out.outlasts(size, a);
                if is_reused && constant.is_none() && op == BinOp::Mod && sign.is_none() {
                    if divisors.lo >= 0 && divisors.hi <= 1 << 31 {
                        return out.remainder_by_fraction(a, size);
                    }
                    let (_, rest) = out.divide_nearly(a, size);
                    let less = out.op("sub", rest, size);
                    return out.overloaded("umin", &[rest, less]);
                }
                let quotient = match constant {
                    Some(d) => out.divide_by_constant(ty, folded, greatest, d),
                    None if is_reused => out.divide_by_reciprocal(folded, size),
                    None => out.divide_unsigned(ty, folded, size),
                };
                sign.map_or(quotient, |sign| out.op("xor", quotient, sign))
            }
        };
        if op == BinOp::Mod {
            // By 0 this divides by 1, which leaves nothing.
            let whole = out.op("mul", quotient, size);
            return out.op("sub", a, whole);
        }
        let mut result = quotient;
        if divisors.lo < 0 {
            let (negative, opposite) =
                (out.compare("icmp slt", d, zero), out.op("sub", zero, result));
            result = out.select(negative, opposite, result);
        }
        if may_be_zero {
            let is_zero = out.compare("icmp eq", d, zero);
            result = out.select(is_zero, zero, result);
        }
        result
    }
}

impl Writer {
    /// A dividend known to be small needs a shorter factor than LLVM would find.
    fn divide_by_constant(&mut self, ty: Type, a: Value, greatest: u128, divisor: u64) -> Value {
        let bits = ty.scalar.bits();
        let fits = |&(factor, shift): &(u128, u32)| {
            bits >= 32 && shift < bits && factor.saturating_mul(greatest) >> bits == 0
        };
        let Some((factor, shift)) = reciprocal(divisor.into(), greatest).filter(fits) else {
            return self.op_constant("udiv", a, divisor);
        };
        let product = self.op_constant("mul", a, factor as u64);
        self.op_constant("lshr", product, shift.into())
    }

    /// A 32-bit quotient that may be one too small, and what it leaves. The one real division
    /// depends on the divisor alone, and so leaves the loop.
    fn divide_nearly(&mut self, a: Value, divisor: Value) -> (Value, Value) {
        let ty = self.data_type(a);
        let greatest = self.constant(ty, u64::MAX);
        let reciprocal = self.op("udiv", greatest, divisor);
        let [wide, factor] = [a, reciprocal].map(|value| self.resize(value, false, Scalar::U64));
        let product = self.op("mul", wide, factor);
        let high = self.op_constant("lshr", product, 32);
        let quotient = self.resize(high, false, ty.scalar);
        let whole = self.op("mul", quotient, divisor);
        (quotient, self.op("sub", a, whole))
    }

    fn divide_by_reciprocal(&mut self, a: Value, divisor: Value) -> Value {
        let (quotient, rest) = self.divide_nearly(a, divisor);
        let is_short = self.compare("icmp uge", rest, divisor);
        let next = self.op_constant("add", quotient, 1);
        self.select(is_short, next, quotient)
    }

    /// For 32 bits, and a divisor of at most 2^31. The quotient's fraction, rounded up to 32 bits,
    /// times the divisor, is then less than 1 above the remainder.
    fn remainder_by_fraction(&mut self, a: Value, divisor: Value) -> Value {
        let ty = self.data_type(a);
        let [a, divisor] = [a, divisor].map(|value| self.resize(value, false, Scalar::U64));
        let greatest = self.constant(Scalar::U64, u64::MAX);
        let rounded_down = self.op("udiv", greatest, divisor);
        let reciprocal = self.op_constant("add", rounded_down, 1);
        let fraction = self.op("mul", a, reciprocal);
        let leading = self.op_constant("lshr", fraction, 32);
        let rounded_up = self.op_constant("add", leading, 1);
        let product = self.op("mul", rounded_up, divisor);
        let whole = self.op_constant("lshr", product, 32);
        self.resize(whole, false, ty.scalar)
    }

    /// Processors divide vectors only as floats, which is exact where those hold the operands.
    fn divide_unsigned(&mut self, ty: Type, a: Value, divisor: Value) -> Value {
        if !ty.is_vector() || ty.scalar.bits() == 64 {
            return self.op("udiv", a, divisor);
        }
        let is_narrow = ty.scalar.bits() <= 16;
        let float = ty.of(if is_narrow { Scalar::F32 } else { Scalar::F64 });
        let [a, divisor] = [a, divisor].map(|value| self.pure(float, "uitofp $0 to $T", &[value]));
        let quotient = self.op("fdiv", a, divisor);
        let convert = if is_narrow { "fptosi $0 to $T" } else { "fptoui $0 to $T" };
        let whole = self.pure(ty.of(Scalar::I32), convert, &[quotient]);
        self.resize(whole, false, ty.scalar)
    }
}
