//! `Index` expressions as a constant plus multiples of atoms: the form in which they cancel.

use crate::{ExprId, Ir, Op, Range, Scalar};
use smallvec::SmallVec;

/// Terms are sorted by atom and none has a zero factor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub terms: SmallVec<[(ExprId, i128); 4]>,
    pub constant: i128,
}

impl Linear {
    pub fn constant(constant: i128) -> Linear {
        Linear { terms: SmallVec::new(), constant }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The atom, if this is one atom taken once, plus a constant.
    pub fn as_offset_atom(&self) -> Option<ExprId> {
        match self.terms[..] {
            [(atom, 1)] => Some(atom),
            _ => None,
        }
    }

    pub fn add_term(&mut self, atom: ExprId, factor: i128) {
        match self.terms.binary_search_by_key(&atom, |term| term.0) {
            Ok(i) => {
                self.terms[i].1 = self.terms[i].1.saturating_add(factor);
                if self.terms[i].1 == 0 {
                    self.terms.remove(i);
                }
            }
            Err(i) if factor != 0 => self.terms.insert(i, (atom, factor)),
            Err(_) => {}
        }
    }

    /// Adds `factor` times `other`.
    pub fn plus(mut self, other: &Linear, factor: i128) -> Linear {
        for &(atom, c) in &other.terms {
            self.add_term(atom, c.saturating_mul(factor));
        }
        self.offset(other.constant.saturating_mul(factor))
    }

    pub fn offset(mut self, by: i128) -> Linear {
        self.constant = self.constant.saturating_add(by);
        self
    }

    pub fn scaled(&self, factor: i128) -> Linear {
        Linear::default().plus(self, factor)
    }

    pub fn factor_of(&self, atom: ExprId) -> i128 {
        self.terms.iter().find(|term| term.0 == atom).map_or(0, |term| term.1)
    }

    /// Moves out the terms that `wanted` picks, and leaves the constant.
    pub fn take(&mut self, mut wanted: impl FnMut(ExprId, i128) -> bool) -> Linear {
        let (taken, left) = self.terms.iter().copied().partition(|&(atom, c)| wanted(atom, c));
        self.terms = left;
        Linear { terms: taken, constant: 0 }
    }

    /// The greatest common divisor of the factors; 0 if there are none.
    pub fn common_factor(&self) -> i128 {
        self.terms.iter().fold(0, |g, term| gcd(g, term.1))
    }

    /// Divides the factors, which must be multiples of `divisor`, and rounds the constant down.
    pub fn divided(mut self, divisor: i128) -> Linear {
        self.terms.iter_mut().for_each(|term| term.1 /= divisor);
        self.constant = self.constant.div_euclid(divisor);
        self
    }

    pub(crate) fn fits_64_bits(&self) -> bool {
        let fits = |v: i128| v.unsigned_abs() <= i64::MAX as u128;
        fits(self.constant) && self.terms.iter().all(|term| fits(term.1))
    }
}

pub(crate) fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.saturating_abs() } else { gcd(b, a % b) }
}

impl Ir {
    pub fn linear(&self, e: ExprId) -> Linear {
        debug_assert_eq!(self.ty(e), Scalar::Index.into(), "{}", self.show(e));
        match self.op(e) {
            Op::Const(bits) => Linear::constant((bits as i64).into()),
            Op::Sum(list) => {
                let list = self.list(list);
                let terms = self.args(e).iter().zip(list).map(|(&a, &c)| (a, c.into())).collect();
                Linear { terms, constant: list[list.len() - 1].into() }
            }
            Op::Var(_) if self.range(e).lo == self.range(e).hi => {
                Linear::constant(self.range(e).lo)
            }
            _ => Linear { terms: [(e, 1)].into_iter().collect(), constant: 0 },
        }
    }

    /// `a - b`.
    pub fn difference(&self, a: ExprId, b: ExprId) -> Linear {
        self.linear(a).plus(&self.linear(b), -1)
    }

    pub fn sum(&mut self, form: &Linear) -> ExprId {
        if !form.fits_64_bits() {
            self.overflowed = true;
            return self.index(0);
        }
        match (form.as_constant(), form.as_offset_atom()) {
            (Some(constant), _) => self.index(constant as i64),
            (_, Some(atom)) if form.constant == 0 => atom,
            _ => {
                let factors = form.terms.iter().map(|term| term.1).chain([form.constant]);
                let factors: SmallVec<[i64; 8]> = factors.map(|c| c as i64).collect();
                let atoms: SmallVec<[ExprId; 8]> = form.terms.iter().map(|term| term.0).collect();
                let list = self.new_list(&factors);
                self.intern(Op::Sum(list), Scalar::Index, &atoms)
            }
        }
    }

    pub fn linear_range(&self, form: &Linear) -> Range {
        let terms = form.terms.iter().map(|&(atom, c)| self.range(atom).times(Range::point(c)));
        terms.fold(Range::point(form.constant), Range::plus)
    }
}
