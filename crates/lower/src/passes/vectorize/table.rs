//! Lookups in small tables, as shuffles of the table's vectors in place of one load for each lane.

use super::widen::Widener;
use crate::Permute;
use oxyhalide_ir::interval::Intervals;
use oxyhalide_ir::{BinOp, BufId, ExprId, Ir, Op, Scalar};

impl Widener {
    /// For an index that comes from data.
    pub fn load_from_table(&mut self, ir: &mut Ir, buf: BufId, index: ExprId) -> Option<ExprId> {
        let (shared, own) = self.split(ir, index);
        let (first, entries) = readable(ir, own)?;
        let (permute, ty) = (self.permute_for(ir, buf, entries)?, ir.buffer(buf).ty);
        let chunk = |start: i64| {
            let length = (entries - start).min(permute.entries.into());
            let at = ir.offset(shared, first + start);
            ir.intern(Op::Load(buf), ty.lanes(length as u32), &[at])
        };
        let chunks = (0..entries).step_by(permute.entries as usize).map(chunk).collect();
        let places = ir.offset(own, -first);
        self.look_up(ir, chunks, places, permute)
    }

    /// For an index that creeps up along the lanes, as a clamped or divided coordinate does: the
    /// table is what lies between the first lane's element and the last one's.
    pub fn load_from_window(&mut self, ir: &mut Ir, buf: BufId, index: ExprId) -> Option<ExprId> {
        let ((shared, own), ty) = (self.split(ir, index), ir.buffer(buf).ty);
        let has_masks = self.masked_element_bytes.is_some_and(|least| ty.bytes() >= least);
        if !has_masks || !self.never_falls(ir, own, 8) || self.constants(ir, own).is_some() {
            return None;
        }
        let (first, last) = self.in_first_and_last_lane(ir, own);
        let span = ir.sub(last, first);
        let entries =
            i64::try_from(ir.greatest(span) + 1).ok().filter(|n| (1..4096).contains(n))?;
        let permute = self.permute_for(ir, buf, entries)?;
        let (start, span) = (ir.add(shared, first), ir.cast(Scalar::I32, span));
        let chunk = |skipped: i64| {
            let length = ((entries - skipped) as u32).next_power_of_two().clamp(2, permute.entries);
            let places: Vec<i64> = (skipped..skipped + i64::from(length)).collect();
            let (places, span) = (ir.lanes(Scalar::I32, &places), ir.broadcast(span, length));
            let args = [ir.offset(start, skipped), ir.le(places, span)];
            ir.intern(Op::Load(buf), ty.lanes(length), &args)
        };
        let chunks = (0..entries).step_by(permute.entries as usize).map(chunk).collect();
        let places = ir.sub(own, first);
        self.look_up(ir, chunks, places, permute)
    }

    /// Whether an index is pure, and does not fall as any lane variable rises.
    fn never_falls(&self, ir: &Ir, e: ExprId, depth: u32) -> bool {
        let rises = |&arg: &ExprId| depth > 0 && self.never_falls(ir, arg, depth - 1);
        let args = ir.args(e);
        match ir.op(e) {
            _ if !self.lanes.vary(ir, e) => ir.is_pure(e),
            Op::Var(_) => true,
            Op::Sum(list) => (args.iter().zip(ir.list(list)))
                .all(|(atom, &factor)| (factor > 0 || !self.lanes.vary(ir, *atom)) && rises(atom)),
            Op::Binary(BinOp::Min | BinOp::Max) => args.iter().all(rises),
            Op::Binary(BinOp::Div) => ir.as_int(args[1]).is_some_and(|k| k > 0) && rises(&args[0]),
            _ => false,
        }
    }

    /// The instruction to use, if it beats a load for each lane at about two cycles for a chunk.
    fn permute_for(&self, ir: &Ir, buf: BufId, entries: i64) -> Option<Permute> {
        let (ty, lanes) = (ir.buffer(buf).ty, self.lanes.count());
        let permute = *self.permutes.iter().find(|permute| permute.bytes >= ty.bytes())?;
        let uses = lanes.div_ceil(permute.lanes) * (entries as u32).div_ceil(permute.entries);
        let can = self.mask.is_none() && ty != Scalar::Bool && entries <= 1 << (8 * permute.bytes);
        (can && 2 * uses <= lanes).then_some(permute)
    }

    fn look_up(
        &mut self,
        ir: &mut Ir,
        chunks: Vec<ExprId>,
        places: ExprId,
        permute: Permute,
    ) -> Option<ExprId> {
        let (ty, lanes) = (ir.scalar(chunks[0]), self.lanes.count());
        let [word, bits] = [8 * permute.bytes, ty.bits()].map(|bits| Scalar::integer(false, bits));
        let as_words = |chunk: ExprId| {
            let padded = stretch(ir, chunk, 0, permute.entries.into());
            let raw = ir.make(Op::Reinterpret, bits.lanes(permute.entries), &[padded]);
            ir.cast(word, raw)
        };
        let table: Vec<ExprId> = chunks.into_iter().map(as_words).collect();
        let places = self.index(ir, places, Scalar::I32)?;
        let (places, all) = (ir.cast(word, places), 0..i64::from(lanes));
        let find = |start: i64| {
            let places = stretch(ir, places, start, permute.lanes.into());
            choose(ir, &table, places, permute)
        };
        let found: Vec<ExprId> = all.clone().step_by(permute.lanes as usize).map(find).collect();
        let found = ir.shuffle(&found, &all.collect::<Vec<_>>());
        let raw = ir.cast(bits, found);
        Some(ir.make(Op::Reinterpret, ty.lanes(lanes), &[raw]))
    }
}

/// The least value of an index that depends on data alone, and how many it can take.
///
/// Bounds inference has made the same analysis of it, so the buffer has all those elements.
fn readable(ir: &mut Ir, index: ExprId) -> Option<(i64, i64)> {
    let mut is_data = true;
    ir.visit([index], |e| {
        is_data &= !matches!(ir.op(e), Op::Var(_));
        !matches!(ir.op(e), Op::Load(_))
    });
    let ends = is_data.then(|| Intervals::new(ir, []).integer(ir, index).both())??;
    let (lo, hi) = (ir.as_i64(ends.lo)?, ir.as_i64(ends.hi)?);
    Some((lo, hi.checked_sub(lo).filter(|span| (1..4096).contains(span))? + 1))
}

/// `count` lanes from `start` on, with the last one repeated past the end.
fn stretch(ir: &mut Ir, vector: ExprId, start: i64, count: i64) -> ExprId {
    let last = i64::from(ir.ty(vector).lanes) - 1;
    ir.shuffle(&[vector], &(start..start + count).map(|lane| lane.min(last)).collect::<Vec<_>>())
}

/// Looks in every chunk, and lets the high bits of each place pick among the answers.
fn choose(ir: &mut Ir, chunks: &[ExprId], places: ExprId, permute: Permute) -> ExprId {
    let ty = ir.ty(places);
    if let [only] = chunks {
        return ir.intern(Op::Permute, ty, &[*only, places]);
    }
    let half = chunks.len().next_power_of_two() / 2;
    let [low, high] =
        [&chunks[..half], &chunks[half..]].map(|part| choose(ir, part, places, permute));
    let (bit, zero) =
        (ir.constant(ty, half as u64 * u64::from(permute.entries)), ir.constant(ty, 0));
    let masked = ir.and(places, bit);
    let is_low = ir.eq(masked, zero);
    ir.select(is_low, low, high)
}
