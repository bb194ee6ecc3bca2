//! What each reduction keeps while it runs, and how it takes in an element.

use super::{Scope, Term};
use crate::arrays::op::{Fold, Op};
use crate::arrays::{Binary, DType, Kind};
use oxyhalide::{Expr, Type, cast, eq, f64, gt, is_finite, le, lt, select};

/// A reduction of elements of one type. Its state is a list of values.
#[derive(Clone, Copy)]
pub(crate) struct Accumulator {
    pub fold: Fold,
    pub operand: DType,
}

impl Accumulator {
    /// Floats are multiplied in order, since a subset of the factors may overflow where all do not.
    pub fn may_reorder(self) -> bool {
        self.fold != Fold::Product || !self.operand.is_inexact()
    }

    fn dtype(self) -> DType {
        match self.fold {
            Fold::Sum | Fold::Mean | Fold::Product => self.operand.widest(),
            _ if self.operand == DType::Bool => DType::U8,
            _ => self.operand.working(),
        }
    }

    /// No type is wider than `f64`, so its sums keep what each addition rounded off.
    fn is_compensated(self) -> bool {
        matches!(self.fold, Fold::Sum | Fold::Mean) && self.operand.real() == DType::F64
    }

    pub fn start(self) -> Vec<Expr> {
        let (ty, mut state) = (self.dtype().ty(), Term::zero(self.dtype()).parts);
        match self.fold {
            Fold::Sum | Fold::Mean if self.is_compensated() => state.extend_from_within(..),
            Fold::Sum | Fold::Mean => {}
            Fold::Product => state[0] = cast(ty, 1),
            Fold::Max | Fold::ArgMax => state[0] = Expr::least(ty),
            Fold::Min | Fold::ArgMin => state[0] = Expr::greatest(ty),
        }
        if matches!(self.fold, Fold::ArgMax | Fold::ArgMin) {
            state.push(Expr::from_bits(Type::I32, 0));
        }
        state
    }

    /// The state after an element, which comes later than all that it has taken so far.
    pub fn take(self, state: &[Expr], element: &Term, position: &Expr) -> Vec<Expr> {
        let new = element.cast(self.dtype()).parts;
        let op = match self.fold {
            Fold::Sum | Fold::Mean if self.is_compensated() => return add_exactly(state, &new),
            Fold::Sum | Fold::Mean => Binary::Add,
            Fold::Product => Binary::Multiply,
            Fold::Max => Binary::Maximum,
            Fold::Min => Binary::Minimum,
            Fold::ArgMax | Fold::ArgMin => {
                return choose(
                    self.beats(&new[0], &state[0]),
                    &[new[0].clone(), position.clone()],
                    state,
                );
            }
        };
        let terms = [state.to_vec(), new].map(|parts| Term { dtype: self.dtype(), parts });
        Scope(&[]).operation(Op::Binary(op), self.dtype(), &terms).parts
    }

    /// One state from two that have taken different elements.
    pub fn merge(self, state: &[Expr], other: &[Expr]) -> Vec<Expr> {
        if let Fold::ArgMax | Fold::ArgMin = self.fold {
            let is_earlier_tie = !self.beats(&state[0], &other[0]) & lt(&other[1], &state[1]);
            return choose(self.beats(&other[0], &state[0]) | is_earlier_tie, other, state);
        }
        let (parts, errors) = other.split_at(self.dtype().parts());
        let term = Term { dtype: self.dtype(), parts: parts.to_vec() };
        let mut merged = self.take(state, &term, &0.into());
        for (own, error) in merged[parts.len()..].iter_mut().zip(errors) {
            *own = &*own + error;
        }
        merged
    }

    pub fn finish(self, state: &[Expr], divisor: Expr, dtype: DType) -> Term {
        let (parts, rest) = state.split_at(self.dtype().parts());
        let mut total = Term { dtype: self.dtype(), parts: parts.to_vec() };
        if let Fold::ArgMax | Fold::ArgMin = self.fold {
            return Term::real(DType::I32, rest[0].clone()).cast(dtype);
        }
        for (sum, error) in total.parts.iter_mut().zip(rest) {
            *sum = select(is_finite(error), &*sum + error, &*sum);
        }
        if self.fold == Fold::Mean {
            total.parts.iter_mut().for_each(|sum| *sum = &*sum / f64(&divisor));
        }
        total.cast(dtype)
    }

    /// NaN beats every number, and nothing beats NaN.
    fn beats(self, challenger: &Expr, holder: &Expr) -> Expr {
        let (a, b) =
            if self.fold == Fold::ArgMax { (challenger, holder) } else { (holder, challenger) };
        if self.operand.kind() == Kind::Float { !le(a, b) & eq(holder, holder) } else { gt(a, b) }
    }
}

fn choose(condition: Expr, then: &[Expr], otherwise: &[Expr]) -> Vec<Expr> {
    then.iter().zip(otherwise).map(|(a, b)| select(&condition, a, b)).collect()
}

/// Knuth's two-sum. The state is the sums, and then their errors.
fn add_exactly(state: &[Expr], terms: &[Expr]) -> Vec<Expr> {
    let mut state = state.to_vec();
    for (part, term) in terms.iter().enumerate() {
        let (old, error) = (state[part].clone(), terms.len() + part);
        let sum = &old + term;
        let added = &sum - &old;
        state[error] = &state[error] + ((old - (&sum - &added)) + (term - added));
        state[part] = sum;
    }
    state
}
