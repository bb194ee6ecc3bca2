//! Expressions of a given type.

use super::{Generator, Theme};
use crate::buffers::edge_value;
use oxyhalide::Type::{self, *};

const NUMBERS: [Type; 12] = [I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64];

fn integer(is_signed: bool, bits: u32) -> Option<Type> {
    NUMBERS.into_iter().find(|ty| ty.is_integer() && ty.is_int() == is_signed && ty.bits() == bits)
}

impl Generator {
    pub(super) fn value_type(&mut self) -> Type {
        match self.chance_in(Theme::Arithmetic, 90, 30) {
            _ if self.widens && self.chance(70) => self.pick(&[I32, I32, I32, U32, U16, U8]),
            true if self.chance(8) => Bool,
            true => self.pick(&NUMBERS),
            false => self.pick(&[I32, I32, I32, U8, U16, U32, I16, F32]),
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> String {
        match self.rng.u32(..4) {
            0 => format!("bits({ty}, {})", edge_value(ty, &mut self.rng)),
            1 if ty.is_float() => format!("{ty}({})", self.word("0.5 -0.0 0.1 -2.5 0.25")),
            _ if ty.is_int() || ty.is_float() => format!("{ty}({})", self.rng.i32(-4..10)),
            _ if ty == Bool => format!("bits(bool, {})", self.rng.u8(..2)),
            _ => format!("{ty}({})", self.rng.i32(0..12)),
        }
    }

    /// A value that depends on each of the callees, so that a wrong point of any of them shows.
    pub(super) fn mixture(&mut self, ty: Type, callees: &[usize]) -> String {
        if self.theme == Theme::Arithmetic {
            return self.value(ty, 3);
        }
        let mut terms = Vec::new();
        for &callee in callees {
            let taps =
                if callees.len() > 1 { self.pick(&[1, 1, 2]) } else { self.pick(&[1, 2, 2, 3]) };
            terms.extend((0..taps).map(|_| self.call(ty, callee)));
        }
        if terms.is_empty() || self.chance_in(Theme::Anything, 45, 15) {
            let depth = self.rng.u32(..3);
            terms.push(format!("({})", self.value(ty, depth)));
        }
        terms.extend(self.chance(40).then(|| self.lookup(ty)).flatten());
        if ty == F32 && self.chance(20) {
            // A long chain of dependent operations.
            terms[0] = format!("{}({} * 0.01)", self.word("exp exp fast_exp tanh"), terms[0]);
        }
        let mut sum = terms.remove(0);
        for term in terms {
            sum = match ty {
                Bool => format!("{sum} ^ {term}"),
                _ => format!(
                    "{sum} {} {term}{}",
                    self.word("+ + -"),
                    self.pick(&["", "", " * 2", " * 3", " * 3", " * 4", " * 5"])
                ),
            };
        }
        sum
    }

    pub(super) fn value(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let (from, kind) = (self.value_type(), self.rng.u32(..16));
        match kind {
            0 => self.leaf(ty),
            1 => format!("{ty}({})", self.value(from, depth)),
            2 => format!("saturating_cast({ty}, {})", self.value(from, depth)),
            3 => {
                let condition = self.value(Bool, depth);
                let condition =
                    if self.chance(20) { format!("likely({condition})") } else { condition };
                format!("select({condition}, {}, {})", self.value(ty, depth), self.value(ty, depth))
            }
            _ if ty == Bool => self.condition(depth),
            4 if self.chance(40) => self.oddity(ty, depth),
            _ if ty.is_float() => self.float(ty, depth),
            _ => self.whole(ty, depth),
        }
    }

    fn leaf(&mut self, ty: Type) -> String {
        let callee = self.pick(&self.callable.clone());
        if let Some(entry) = self.chance(20).then(|| self.lookup(ty)).flatten() {
            return entry;
        }
        match self.rng.u32(..8) {
            0 if ty != Bool => self.constant(ty),
            1 if ty != Bool => format!("{ty}({})", self.variable()),
            0..=2 if ty == Bool => {
                let (compare, var) = (self.word("lt le gt ge eq ne"), self.variable());
                let other = self.variable();
                format!("{compare}({var}, {})", self.pick(&["0", "4", "9", "n", "p", &other]))
            }
            _ => self.call(ty, callee),
        }
    }

    /// Two operands, the second often a constant.
    fn pair(&mut self, ty: Type, depth: u32) -> (String, String) {
        let first = self.value(ty, depth);
        (first, if self.chance(35) { self.constant(ty) } else { self.value(ty, depth) })
    }

    fn condition(&mut self, depth: u32) -> String {
        let (kind, float) = (self.rng.u32(..8), self.pick(&[F16, BF16, F32, F64]));
        let compared = if kind < 2 { Bool } else { self.value_type() };
        let (a, b) = self.pair(compared, depth);
        match kind {
            0 => format!("(({a}) {} ({b}))", self.word("& | ^")),
            1 => format!("not({a})"),
            2 => format!("{}({})", self.word("is_nan is_inf is_finite"), self.value(float, depth)),
            _ => format!("{}({a}, {b})", self.word("lt le gt ge eq ne")),
        }
    }

    fn oddity(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = self.pair(ty, depth);
        let alike: Vec<Type> = NUMBERS.into_iter().filter(|t| t.bits() == ty.bits()).collect();
        let other = self.pick(&alike);
        match self.rng.u32(..7) {
            0 | 1 => format!("reinterpret({ty}, {})", self.value(other, depth)),
            2 => format!("mux({}, [{a}, {b}, {}])", self.variable(), self.constant(ty)),
            3 => format!("{ty}(extern_call(i32({a})))"),
            4 => format!("require(ne(u8({}) * 2, 1), {a})", self.variable()),
            _ if self.domain_vars.is_empty() && self.chance(50) => {
                format!("{ty}(random_int({}))", self.variable())
            }
            _ => format!("clamp({a}, {b}, {})", self.constant(ty)),
        }
    }

    fn float(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = self.pair(ty, depth);
        match self.rng.u32(..24) {
            0..=9 => format!("(({a}) {} ({b}))", self.word("+ + - - * * * / / %")),
            10..=12 => format!("{}({a}, {b})", self.word("min max min max absd")),
            13..=18 => {
                let name =
                    self.word("neg abs sqrt floor ceil round trunc fract strict_float likely");
                format!("{name}({a})")
            }
            19 if ty.bits() >= 32 => format!("fma({a}, {b}, {})", self.leaf(ty)),
            20 => format!("lerp({a}, {b}, {})", self.leaf(ty)),
            // These expand into much code, and so are rare.
            21 if self.theme == Theme::Arithmetic => {
                let name = self.word(
                    "exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf \
                     fast_exp fast_log fast_sin fast_cos fast_inverse fast_inverse_sqrt",
                );
                format!("{name}({a})")
            }
            22 if self.chance_in(Theme::Arithmetic, 30, 0) => {
                format!("{}({a}, {b})", self.word("atan2 hypot pow fast_pow"))
            }
            _ => format!("(({a}) * ({b}) + {})", self.leaf(ty)),
        }
    }

    fn whole(&mut self, ty: Type, depth: u32) -> String {
        let kind = self.rng.u32(..24);
        if let (0 | 1, Some(narrow)) = (kind, integer(self.chance(50), ty.bits() / 2)) {
            let (a, b) = self.pair(narrow, depth);
            return format!(
                "{ty}({}({a}, {b}))",
                self.word("widening_add widening_sub widening_mul")
            );
        }
        let (a, b) = self.pair(ty, depth);
        let count = self.rng.u32(..ty.bits());
        match kind {
            0..=7 => format!("(({a}) {} ({b}))", self.word("+ + - - * * & | ^")),
            8 | 9 => format!("(({a}) {} ({b}))", self.word("/ %")),
            10 | 11 => {
                format!("(({a}) {} {})", self.word("/ %"), self.word("0 1 2 3 7 8 10 64 100 127"))
            }
            12 => format!("(({a}) {} {count})", self.word("<< >> >>")),
            13 => {
                let callee = self.pick(&self.callable.clone());
                format!("(({a}) {} ({} % 70 - 3))", self.word("<< >>"), self.call(ty, callee))
            }
            14 | 15 => format!("{}({a}, {b})", self.word("min max")),
            16..=18 => {
                let name = self.word(
                    "absd saturating_add saturating_sub halving_add halving_sub rounding_halving_add \
                     rotate_left rotate_right div_round_to_zero mod_round_to_zero",
                );
                format!("{ty}({name}({a}, {b}))")
            }
            19 => format!(
                "{}({a}, {count})",
                self.word("rounding_shift_right rounding_shift_left rotate_left")
            ),
            20 if ty.bits() < 64 => {
                format!(
                    "{}({a}, {b}, {})",
                    self.word("mul_shift_right rounding_mul_shift_right"),
                    count + 1
                )
            }
            21 if ty.bits() < 64 => {
                let weight = self.pick(&[U8, U16, F32]);
                format!("lerp({a}, {b}, {})", self.leaf(weight))
            }
            _ => {
                let name =
                    self.word("neg not abs popcount count_leading_zeros count_trailing_zeros");
                format!("{ty}({name}({a}))")
            }
        }
    }
}
