//! Short names for making simplified expressions.

use crate::{BinOp, ExprId, Ir, Linear, Op, Scalar, Type, UnOp};

macro_rules! binary {
    ($($name:ident $op:ident,)*) => {$(
        pub fn $name(&mut self, a: ExprId, b: ExprId) -> ExprId {
            self.binary(BinOp::$op, a, b)
        }
    )*};
}

impl Ir {
    binary! {
        add Add, sub Sub, mul Mul, div Div, rem Mod, min Min, max Max,
        and And, or Or, eq Eq, ne Ne, lt Lt, le Le,
    }

    pub fn binary(&mut self, op: BinOp, a: ExprId, b: ExprId) -> ExprId {
        let ty = self.ty(a);
        self.make(
            Op::Binary(op),
            if op.is_comparison() { ty.of(Scalar::Bool) } else { ty },
            &[a, b],
        )
    }

    pub fn unary(&mut self, op: UnOp, a: ExprId) -> ExprId {
        self.make(Op::Unary(op), self.ty(a), &[a])
    }

    pub fn not(&mut self, a: ExprId) -> ExprId {
        self.unary(UnOp::Not, a)
    }

    pub fn select(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        self.make(Op::Select, self.ty(then), &[condition, then, otherwise])
    }

    pub fn cast(&mut self, to: Scalar, a: ExprId) -> ExprId {
        self.make(Op::Cast, self.ty(a).of(to), &[a])
    }

    pub fn likely(&mut self, a: ExprId) -> ExprId {
        self.make(Op::Likely, self.ty(a), &[a])
    }

    pub fn promise(&mut self, value: ExprId, lo: ExprId, hi: ExprId) -> ExprId {
        self.make(Op::Promise, self.ty(value), &[value, lo, hi])
    }

    pub fn index(&mut self, value: i64) -> ExprId {
        self.constant(Scalar::Index, value as u64)
    }

    pub fn boolean(&mut self, value: bool) -> ExprId {
        self.constant(Scalar::Bool, value.into())
    }

    pub fn float(&mut self, ty: impl Into<Type>, value: f64) -> ExprId {
        let ty = ty.into();
        let narrow = (value as f32).to_bits().into();
        self.constant(ty, if ty.scalar == Scalar::F32 { narrow } else { value.to_bits() })
    }

    /// An `Index` plus a constant.
    pub fn offset(&mut self, e: ExprId, by: i64) -> ExprId {
        self.sum(&self.linear(e).offset(by.into()))
    }

    /// An `Index` times a constant.
    pub fn scale(&mut self, e: ExprId, by: i64) -> ExprId {
        self.sum(&self.linear(e).scaled(by.into()))
    }

    /// How many integers `lo..=hi` holds; below 1 when it is empty.
    pub fn span(&mut self, lo: ExprId, hi: ExprId) -> ExprId {
        self.sum(&self.difference(hi, lo).offset(1))
    }

    /// An `Index` divided by a positive one, rounding up.
    pub fn div_ceil(&mut self, a: ExprId, b: ExprId) -> ExprId {
        let padded = self.sum(&self.linear(a).plus(&self.linear(b), 1).offset(-1));
        self.div(padded, b)
    }

    pub fn at_least(&mut self, e: ExprId, least: i64) -> ExprId {
        let least = self.index(least);
        self.max(e, least)
    }

    /// Whether `form <= 0`.
    pub fn not_positive(&mut self, form: &Linear) -> ExprId {
        let (form, zero) = (self.sum(form), self.index(0));
        self.le(form, zero)
    }

    pub fn is_positive(&mut self, e: ExprId) -> ExprId {
        let zero = self.index(0);
        self.lt(zero, e)
    }

    pub fn all(&mut self, conditions: impl IntoIterator<Item = ExprId>) -> ExprId {
        let yes = self.boolean(true);
        conditions.into_iter().fold(yes, |all, next| self.and(all, next))
    }

    pub fn broadcast(&mut self, e: ExprId, lanes: u32) -> ExprId {
        self.make(Op::Broadcast, self.scalar(e).lanes(lanes), &[e])
    }

    pub fn lanes(&mut self, ty: Scalar, values: &[i64]) -> ExprId {
        let ty = ty.lanes(values.len() as u32);
        if values.iter().all(|&v| v == values[0]) {
            return self.constant(ty, values[0] as u64);
        }
        let list = self.new_list(values);
        self.intern(Op::Lanes(list), ty, &[])
    }

    pub fn shuffle(&mut self, vectors: &[ExprId], picks: &[i64]) -> ExprId {
        let list = self.new_list(picks);
        self.make(Op::Shuffle(list), self.scalar(vectors[0]).lanes(picks.len() as u32), vectors)
    }

    pub fn as_bits(&self, e: ExprId) -> Option<u64> {
        match self.op(e) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The value of an integer or `Bool` constant.
    pub fn as_int(&self, e: ExprId) -> Option<i128> {
        let ty = self.scalar(e);
        self.as_bits(e).filter(|_| !ty.is_float()).map(|bits| ty.decode(bits))
    }

    pub fn as_i64(&self, e: ExprId) -> Option<i64> {
        self.as_int(e)?.try_into().ok()
    }

    pub fn as_bool(&self, e: ExprId) -> Option<bool> {
        self.as_bits(e).map(|bits| bits != 0)
    }

    pub fn as_float(&self, e: ExprId) -> Option<f64> {
        match (self.as_bits(e)?, self.scalar(e)) {
            (bits, Scalar::F32) => Some(f32::from_bits(bits as u32).into()),
            (bits, Scalar::F64) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// The operands of nested `op`s, such as the terms of a conjunction, each once.
    pub fn operands_of(&self, op: BinOp, e: ExprId) -> Vec<ExprId> {
        let mut found = Vec::new();
        self.visit([e], |e| {
            let nested = self.op(e) == Op::Binary(op);
            if !nested {
                found.push(e);
            }
            nested
        });
        found
    }
}
