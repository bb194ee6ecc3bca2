//! The vector that holds an expression's value in every lane.

use super::Lanes;
use crate::{Machine, Permute};
use oxyhalide_ir::{Args, BinOp, ExprId, ExprMap, Ir, Linear, Op, Range, Scalar, Substitution};
use rustc_hash::FxHashMap;

/// Each method gives nothing where the target has no good way to honour the mask.
pub(super) struct Widener {
    pub lanes: Lanes,
    pub mask: Option<ExprId>,
    pub masked_element_bytes: Option<u32>,
    pub permutes: &'static [Permute],
    values: ExprMap,
    indices: FxHashMap<(ExprId, Scalar), ExprId>,
    in_lane: Vec<Substitution>,
}

impl Widener {
    pub fn new(lanes: Lanes, mask: Option<ExprId>, machine: &Machine) -> Widener {
        let (values, indices, in_lane) = Default::default();
        Widener {
            lanes,
            mask,
            masked_element_bytes: machine.masked_element_bytes,
            permutes: machine.permutes,
            values,
            indices,
            in_lane,
        }
    }

    /// The mask as a vector. What it reads is safe to read in every lane.
    pub fn wide_mask(&mut self, ir: &mut Ir) -> Option<Option<ExprId>> {
        let Some(mask) = self.mask.take() else { return Some(None) };
        let masked_values = std::mem::take(&mut self.values);
        let masked_indices = std::mem::take(&mut self.indices);
        let wide = self.value(ir, mask);
        (self.mask, self.values, self.indices) = (Some(mask), masked_values, masked_indices);
        wide.map(Some)
    }

    /// The scalar expression in each lane.
    pub fn in_each_lane(&mut self, ir: &mut Ir, e: ExprId) -> Vec<ExprId> {
        for lane in self.in_lane.len() as i64..self.lanes.count().into() {
            self.in_lane.push(self.lanes.substitution(ir, lane));
        }
        self.in_lane.iter_mut().map(|lane| lane.apply(ir, e)).collect()
    }

    pub fn in_first_and_last_lane(&self, ir: &mut Ir, e: ExprId) -> (ExprId, ExprId) {
        let lanes = [0, self.lanes.count() - 1];
        lanes.map(|lane| self.lanes.substitution(ir, lane.into()).apply(ir, e)).into()
    }

    /// The values of an index that depends on the lanes alone.
    pub fn constants(&mut self, ir: &mut Ir, e: ExprId) -> Option<Vec<i64>> {
        let closed = ir.is_pure(e) && ir.vars_in(e).iter().all(|var| self.lanes.vars.contains(var));
        closed.then(|| self.in_each_lane(ir, e).into_iter().map(|e| ir.as_i64(e)).collect())?
    }

    pub fn value(&mut self, ir: &mut Ir, e: ExprId) -> Option<ExprId> {
        let count = self.lanes.count();
        if !self.lanes.vary(ir, e) {
            return Some(ir.broadcast(e, count));
        }
        if let Some(&known) = self.values.get(&e) {
            return Some(known);
        }
        let node = ir.node(e).clone();
        let (ty, first) = (node.ty.scalar, node.args[0]);
        let wide = match node.op {
            Op::Load(buf) => self.load(ir, buf, first)?,
            Op::Cast if ir.scalar(first) == Scalar::Index => {
                let low_bits_suffice = !ty.is_float() && ty.bits() <= 32;
                let width = if low_bits_suffice { Scalar::I32 } else { width_for(ir, &[first]) };
                let index = self.index(ir, first, width)?;
                ir.cast(ty, index)
            }
            Op::Binary(op) if ir.scalar(first) == Scalar::Index => {
                self.comparison(ir, op, first)?
            }
            op => {
                let args =
                    node.args.iter().map(|&arg| self.value(ir, arg)).collect::<Option<Args>>()?;
                ir.make(op, ty.lanes(count), &args)
            }
        };
        self.values.insert(e, wide);
        Some(wide)
    }

    /// An index as the part that all lanes share, and the part that they do not.
    pub fn split(&self, ir: &mut Ir, index: ExprId) -> (ExprId, ExprId) {
        let mut shared = ir.linear(index);
        let mut own = Linear::default();
        for (atom, factor) in shared.take(|atom, _| self.lanes.vary(ir, atom)).terms {
            let product = ir
                .as_binary(atom, BinOp::Mul)
                .map(|(a, b)| if self.lanes.vary(ir, a) { (a, b) } else { (b, a) });
            match product.filter(|&(_, stride)| !self.lanes.vary(ir, stride)) {
                Some((coordinate, stride)) => {
                    let (base, offset) = self.split(ir, coordinate);
                    let (base, offset) = (ir.mul(base, stride), ir.mul(offset, stride));
                    shared = shared.plus(&ir.linear(base), factor);
                    own = own.plus(&ir.linear(offset), factor);
                }
                None => own.add_term(atom, factor),
            }
        }
        (ir.sum(&shared), ir.sum(&own))
    }

    /// Compares `form` with 0, in 32 bits wherever the lanes differ by little.
    fn comparison(&mut self, ir: &mut Ir, op: BinOp, form: ExprId) -> Option<ExprId> {
        let (shared, own) = self.split(ir, form);
        let (mut limit, range) = (ir.scale(shared, -1), ir.range(own));
        let narrow = Scalar::I32.range().contains(Range::new(range.lo - 1, range.hi + 1));
        if narrow {
            let above = ir.index(range.hi as i64 + 1);
            let capped = ir.min(limit, above);
            limit = ir.at_least(capped, range.lo as i64 - 1);
        }
        let width = if narrow { Scalar::I32 } else { Scalar::I64 };
        let (own, limit) = (self.index(ir, own, width)?, self.index(ir, limit, width)?);
        Some(ir.binary(op, own, limit))
    }

    /// The low bits of an index, as `I32` or `I64`.
    pub fn index(&mut self, ir: &mut Ir, e: ExprId, width: Scalar) -> Option<ExprId> {
        if !self.lanes.vary(ir, e) {
            let narrowed = ir.cast(width, e);
            return Some(ir.broadcast(narrowed, self.lanes.count()));
        }
        if let Some(&known) = self.indices.get(&(e, width)) {
            return Some(known);
        }
        let wide = match self.constants(ir, e) {
            Some(values) if width == Scalar::I32 => {
                ir.lanes(width, &values.iter().map(|&v| i64::from(v as i32)).collect::<Vec<_>>())
            }
            Some(values) => ir.lanes(width, &values),
            None if width == Scalar::I64 && width_for(ir, &[e]) == Scalar::I32 => {
                let narrow = self.index(ir, e, Scalar::I32)?;
                ir.cast(width, narrow)
            }
            None => self.varying_index(ir, e, width)?,
        };
        self.indices.insert((e, width), wide);
        Some(wide)
    }

    fn varying_index(&mut self, ir: &mut Ir, e: ExprId, width: Scalar) -> Option<ExprId> {
        let node = ir.node(e).clone();
        let args = &node.args;
        Some(match node.op {
            Op::Sum(_) => {
                let mut shared = ir.linear(e);
                let mut own = shared.take(|atom, _| self.lanes.vary(ir, atom));
                let ramp = own.take(|atom, _| matches!(ir.op(atom), Op::Var(_)));
                let (shared, ramp) = (ir.sum(&shared), ir.sum(&ramp));
                let (shared, ramp) = (self.index(ir, shared, width)?, self.index(ir, ramp, width)?);
                let mut total = None;
                for (atom, factor) in own.terms {
                    let (atom, factor) =
                        (self.index(ir, atom, width)?, ir.constant(ir.ty(ramp), factor as u64));
                    let term = ir.mul(atom, factor);
                    total = Some(total.map_or(term, |total| ir.add(total, term)));
                }
                let start = ir.add(shared, ramp);
                total.map_or(start, |total| ir.add(total, start))
            }
            Op::Cast => {
                let data = self.value(ir, args[0])?;
                ir.cast(width, data)
            }
            Op::Select => {
                let condition = self.value(ir, args[0])?;
                let (then, otherwise) =
                    (self.index(ir, args[1], width)?, self.index(ir, args[2], width)?);
                ir.select(condition, then, otherwise)
            }
            Op::Binary(op) => {
                match self.with_small_dividend(ir, op, args).filter(|&same| same != e) {
                    Some(same) => self.index(ir, same, width)?,
                    None => {
                        let exact = if op == BinOp::Mul {
                            width
                        } else {
                            width_for(ir, &[&args[..], &[e]].concat())
                        };
                        let operands = args
                            .iter()
                            .map(|&arg| self.index(ir, arg, exact))
                            .collect::<Option<Vec<_>>>()?;
                        let result = operands.into_iter().reduce(|a, b| ir.binary(op, a, b))?;
                        ir.cast(width, result)
                    }
                }
            }
            other => unreachable!("{other:?} in an index"),
        })
    }

    /// `(u + v) / k` as `u / k + (u % k + v) / k`, which leaves only small numbers in the lanes.
    fn with_small_dividend(&self, ir: &mut Ir, op: BinOp, args: &[ExprId]) -> Option<ExprId> {
        ir.as_i64(args[1]).filter(|_| {
            matches!(op, BinOp::Div | BinOp::Mod) && width_for(ir, args) == Scalar::I64
        })?;
        let (shared, own) = self.split(ir, args[0]);
        let phase = ir.rem(shared, args[1]);
        let small =
            Some(ir.add(phase, own)).filter(|&small| width_for(ir, &[small]) == Scalar::I32)?;
        let (fine, coarse) = (ir.binary(op, small, args[1]), ir.div(shared, args[1]));
        Some(if op == BinOp::Div { ir.add(coarse, fine) } else { fine })
    }
}

/// The narrowest lanes that hold these indices exactly.
pub(super) fn width_for(ir: &Ir, indices: &[ExprId]) -> Scalar {
    let narrow = indices.iter().all(|&e| Scalar::I32.range().contains(ir.range(e)));
    if narrow { Scalar::I32 } else { Scalar::I64 }
}
