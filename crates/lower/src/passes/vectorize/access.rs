//! Vector loads and stores: dense where the lanes are consecutive, and otherwise gathers and
//! scatters, many of which `regroup` turns into shuffles.

use super::widen::{Widener, width_for};
use oxyhalide_ir::{BinOp, BufId, ExprId, Ir, Linear, Op, Scalar, Store};

/// Up to this many, a load for each phase beats a table.
const FEW_PHASES: usize = 3;

/// Where the lanes of an access lie.
struct Address {
    index: ExprId,
    /// None if they are consecutive.
    offsets: Option<ExprId>,
}

fn is_ramp(offsets: &[i64]) -> bool {
    offsets.iter().zip(offsets[0]..).all(|(&offset, expected)| offset == expected)
}

/// The access at constant offsets from `base`, counted from the least.
fn at_offsets(ir: &mut Ir, base: ExprId, offsets: &[i64]) -> Address {
    let least = offsets.iter().copied().fold(i64::MAX, i64::min);
    let relative: Vec<i64> = offsets.iter().map(|offset| offset - least).collect();
    Address {
        index: ir.offset(base, least),
        offsets: (!is_ramp(offsets)).then(|| ir.lanes(Scalar::I64, &relative)),
    }
}

fn read(ir: &mut Ir, buf: BufId, lanes: u32, address: Address, mask: Option<ExprId>) -> ExprId {
    let op = if address.offsets.is_some() { Op::Gather(buf) } else { Op::Load(buf) };
    let args: Vec<ExprId> =
        [Some(address.index), address.offsets, mask].into_iter().flatten().collect();
    ir.intern(op, ir.buffer(buf).ty.lanes(lanes), &args)
}

impl Widener {
    fn address(&mut self, ir: &mut Ir, index: ExprId) -> Option<Address> {
        let (shared, own) = self.split(ir, index);
        match self.constants(ir, own) {
            Some(offsets) => Some(at_offsets(ir, shared, &offsets)),
            None => Some(Address {
                index: shared,
                offsets: Some(self.index(ir, own, width_for(ir, &[own]))?),
            }),
        }
    }

    /// The mask for an access, if the target has masks for it.
    fn mask_for(&mut self, ir: &mut Ir, buf: BufId, address: &Address) -> Option<Option<ExprId>> {
        let bytes = ir.buffer(buf).ty.bytes();
        let cheap = address.offsets.is_none()
            && self.masked_element_bytes.is_some_and(|least| bytes >= least);
        (cheap || self.mask.is_none()).then(|| self.wide_mask(ir))?
    }

    pub fn load(&mut self, ir: &mut Ir, buf: BufId, index: ExprId) -> Option<ExprId> {
        let shuffled = (self.load_in_phases(ir, buf, index, FEW_PHASES))
            .or_else(|| self.load_from_window(ir, buf, index))
            .or_else(|| self.load_in_phases(ir, buf, index, self.lanes.count() as usize / 2))
            .or_else(|| self.load_of_two(ir, buf, index))
            .or_else(|| self.load_from_table(ir, buf, index));
        if let Some(shuffled) = shuffled {
            return Some(shuffled);
        }
        let address = self.address(ir, index)?;
        let mask = self.mask_for(ir, buf, &address)?;
        Some(read(ir, buf, self.lanes.count(), address, mask))
    }

    /// For indices such as `x / 2`: the even lanes are consecutive, and so are the odd ones,
    /// wherever the vector starts.
    fn load_in_phases(
        &mut self,
        ir: &mut Ir,
        buf: BufId,
        index: ExprId,
        most: usize,
    ) -> Option<ExprId> {
        let (shared, own) = self.split(ir, index);
        let divides = |&(atom, _): &(ExprId, i128)| {
            matches!(ir.op(atom), Op::Binary(BinOp::Div | BinOp::Mod))
        };
        let promising =
            self.mask.is_none() && ir.is_pure(own) && ir.linear(own).terms.iter().any(divides);
        if !promising || self.constants(ir, own).is_some() {
            return None;
        }
        let mut phases: Vec<(Linear, Vec<i64>)> = Vec::new();
        let mut places = Vec::new();
        for in_lane in self.in_each_lane(ir, own) {
            let mut form = ir.linear(in_lane);
            let offset = std::mem::take(&mut form.constant) as i64;
            let phase = phases.iter().position(|phase| phase.0 == form).unwrap_or(phases.len());
            phases.resize(phases.len().max(phase + 1), (form, Vec::new()));
            phases[phase].1.push(offset);
            places.push((phase, offset));
            if phases.len() > most {
                return None;
            }
        }
        if phases.len() * 2 > places.len() {
            return None;
        }
        let (mut vectors, mut starts) = (Vec::new(), vec![0]);
        for (form, offsets) in &mut phases {
            offsets.sort_unstable();
            offsets.dedup();
            let base = ir.sum(&ir.linear(shared).plus(form, 1));
            let address = at_offsets(ir, base, offsets);
            vectors.push(read(ir, buf, offsets.len() as u32, address, None));
            starts.push(starts[starts.len() - 1] + offsets.len());
        }
        let picks = places
            .iter()
            .map(|&(p, offset)| (starts[p] + phases[p].1.partition_point(|&o| o < offset)) as i64);
        Some(ir.shuffle(&vectors, &picks.collect::<Vec<_>>()))
    }

    /// For `x / k` with `k` at least the vector's length: each lane has the first one's element or
    /// the last one's.
    fn load_of_two(&mut self, ir: &mut Ir, buf: BufId, index: ExprId) -> Option<ExprId> {
        let (shared, own) = self.split(ir, index);
        if self.mask.is_some() || !ir.is_pure(own) || self.constants(ir, own).is_some() {
            return None;
        }
        let [(quotient, _)] = ir.linear(own).terms[..] else { return None };
        let (dividend, k) = ir.as_binary(quotient, BinOp::Div)?;
        let (start, steps) = self.split(ir, dividend);
        let (values, period) = (self.constants(ir, steps)?, ir.as_i64(k)?);
        (values.is_sorted() && values[0] == 0 && values[values.len() - 1] <= period)
            .then_some(())?;
        let lanes = self.in_each_lane(ir, own);
        let [first, last] = [lanes[0], lanes[lanes.len() - 1]].map(|own| {
            let index = ir.add(shared, own);
            let element = read(ir, buf, 1, Address { index, offsets: None }, None);
            ir.broadcast(element, lanes.len() as u32)
        });
        let phase = ir.rem(start, k);
        let position = ir.add(phase, steps);
        let early = ir.lt(position, k);
        let early = self.value(ir, early)?;
        Some(ir.select(early, first, last))
    }

    pub fn store(&mut self, ir: &mut Ir, store: &Store) -> Option<Store> {
        let (value, address) = (self.value(ir, store.value)?, self.address(ir, store.index)?);
        let mask = self.mask_for(ir, store.buf, &address)?;
        Some(Store { buf: store.buf, index: address.index, offsets: address.offsets, value, mask })
    }

    /// Whether no two lanes have the same index.
    pub fn lanes_are_apart(&mut self, ir: &mut Ir, index: ExprId) -> bool {
        let (_, own) = self.split(ir, index);
        self.constants(ir, own).is_some_and(|mut offsets| {
            offsets.sort_unstable();
            offsets.windows(2).all(|pair| pair[0] != pair[1])
        })
    }

    /// An update `f = f op x` in which runs of lanes share an element, with each run combined first.
    pub fn horizontal(&mut self, ir: &mut Ir, store: &Store) -> Option<Store> {
        let (buf, ty) = (store.buf, ir.buffer(store.buf).ty);
        let old = ir.intern(Op::Load(buf), ty, &[store.index]);
        let (op, term) = match (ir.op(store.value), ir.args(store.value)) {
            (Op::Fma, &[a, b, c]) if c == old => (BinOp::Add, ir.mul(a, b)),
            (Op::Binary(op), &[a, b]) if a == old || b == old => (op, if a == old { b } else { a }),
            _ => return None,
        };
        use BinOp::*;
        let commutes = matches!(op, Add | Mul | Min | Max | And | Or | Xor);
        let independent =
            ir.reads_in([term, store.index]).iter().all(|&load| ir.op(load) != Op::Load(buf));
        let (shared, own) = self.split(ir, store.index);
        let offsets =
            self.constants(ir, own).filter(|_| commutes && independent && self.mask.is_none())?;
        let run = offsets.iter().take_while(|&&offset| offset == offsets[0]).count();
        let in_runs =
            offsets.iter().enumerate().all(|(i, &offset)| offset == offsets[0] + (i / run) as i64);
        let lanes = (in_runs && offsets.len().is_multiple_of(run))
            .then_some((offsets.len() / run) as u32)?;
        let (terms, index) = (self.value(ir, term)?, ir.offset(shared, offsets[0]));
        let combined = ir.intern(Op::Reduce(op), ty.lanes(lanes), &[terms]);
        let old = read(ir, buf, lanes, Address { index, offsets: None }, None);
        Some(Store::new(buf, index, ir.binary(op, old, combined)))
    }
}
