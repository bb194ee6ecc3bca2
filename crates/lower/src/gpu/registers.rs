//! Keeps a block's buffer in its threads' registers, where each element belongs to one thread.
//!
//! Either no other thread ever touches the element, or those that read it are lanes beside the
//! owner and get it by a shuffle. Runs on regions, once their vector loops are unrolled.

use super::access::{Access, accesses, private, redirect};
use super::regions::{Parts, Region, map_regions, regions};
use oxyhalide_ir::{BufId, ExprId, ExprMap, Ir, Op, Place, Scalar, Stmt, Store};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Past these, a buffer is not worth examining.
const MAX_THREADS: i64 = 1024;
const MAX_OWNED: usize = 256;
/// A read from another lane takes a shuffle for each element that a lane holds.
const MAX_SHUFFLED: i64 = 8;
const WARP: i64 = 32;

pub(super) fn into_registers(
    ir: &mut Ir,
    stmt: Stmt,
    parts: &FxHashMap<BufId, Parts>,
    has_shuffles: bool,
) -> Stmt {
    if Region::is_start(&stmt) {
        return stmt;
    }
    let stmt = stmt.map_children(ir, |ir, child| into_registers(ir, child, parts, has_shuffles));
    let Stmt::Allocate { buf, body, .. } = &stmt else { return stmt };
    if ir.buffer(*buf).place != Place::Scratch {
        return stmt;
    }
    let shuffled = |ir: &mut Ir| has_shuffles.then(|| shuffled(ir, *buf, parts[buf], body))?;
    owned(ir, *buf, body).or_else(|| shuffled(ir)).unwrap_or(stmt)
}

fn accesses_of(ir: &Ir, buf: BufId, stmt: &Stmt) -> Vec<Access> {
    accesses(ir, stmt).into_iter().filter(|access| access.buf == buf).collect()
}

fn register_like(ir: &mut Ir, buf: BufId) -> BufId {
    let buffer = ir.buffer(buf).clone();
    ir.new_buffer(&buffer.name, buffer.ty, Place::Register)
}

/// Every access is at a constant from a place that the thread alone decides, in the same way.
fn owned(ir: &mut Ir, buf: BufId, body: &Stmt) -> Option<Stmt> {
    let (mut layout, mut constants) = (None, BTreeSet::new());
    for (region, work) in regions(body) {
        for access in accesses_of(ir, buf, work) {
            let mut form = ir.linear(access.index);
            let steps = region.loops.iter().map(|l| form.factor_of(ir.var(l.0)));
            let mut own: Vec<(i64, i128)> = region.extents(ir)?.into_iter().zip(steps).collect();
            own.retain(|&(extent, _)| extent > 1);
            form.take(|atom, _| region.loops.iter().any(|l| ir.var(l.0) == atom));
            constants.insert(form.as_constant()?);
            (region.threads(ir)? <= MAX_THREADS && *layout.get_or_insert(own.clone()) == own)
                .then_some(())?;
        }
    }
    let mut places: Vec<i128> = constants.iter().copied().collect();
    (places.len() <= MAX_OWNED).then_some(())?;
    for (extent, step) in layout? {
        let each = |place: i128| (0..extent).map(move |i| place + i128::from(i) * step);
        places = places.into_iter().flat_map(each).collect();
    }
    (places.iter().collect::<FxHashSet<_>>().len() == places.len()).then_some(())?;

    let own = register_like(ir, buf);
    let body = redirect(ir, body.clone(), &mut |ir, b, index| {
        (b == buf)
            .then(|| (own, ir.index(constants.range(..ir.linear(index).constant).count() as i64)))
    });
    Some(private(ir, own, constants.len(), body))
}

/// Element `i` of each part is written by lane `i % lanes` alone.
fn shuffled(ir: &mut Ir, buf: BufId, parts: Parts, body: &Stmt) -> Option<Stmt> {
    let mut width = None;
    for (region, work) in regions(body) {
        let all = accesses_of(ir, buf, work);
        if all.is_empty() {
            continue;
        }
        let lanes = *region.extents(ir)?.last()?;
        let is_warp =
            region.has_lanes && WARP % lanes == 0 && region.loops.len() == parts.depth + 1;
        (is_warp && *width.get_or_insert(lanes) == lanes).then_some(())?;
        // Shuffles happen before the region, where no lane has yet gone its own way.
        let (writes, mut inner) = (all.iter().any(|access| access.writes), Vec::new());
        work.visit(&mut |s| inner.extend(if let Stmt::For(l) = s { Some(l.var) } else { None }));
        for Access { index, .. } in all {
            let is_early = !writes && ir.is_pure(index) && !ir.depends_on_any(index, &inner);
            (is_early || own_slot(ir, &region, parts, index).is_some()).then_some(())?;
        }
    }
    let lanes = width?;
    let slots =
        Some((ir.as_i64(parts.size)? + lanes - 1) / lanes).filter(|&n| n <= MAX_SHUFFLED)?;

    let own = register_like(ir, buf);
    let body = map_regions(ir, body.clone(), &mut |ir, region, work| {
        let (mut fetched, mut places, copies) =
            (Vec::new(), ExprMap::default(), register_like(ir, buf));
        let work = redirect(ir, work, &mut |ir, b, index| {
            let slot = (b == buf).then(|| own_slot(ir, &region, parts, index))?;
            if let Some(slot) = slot {
                return Some((own, ir.index(slot.clamp(0, slots - 1))));
            }
            let place = *places.entry(index).or_insert_with(|| {
                let (place, within) = (ir.index(fetched.len() as i64), ir.sub(index, parts.start));
                fetched.push(
                    Store::new(copies, place, from_its_lane(ir, own, within, lanes, slots)).into(),
                );
                place
            });
            Some((copies, place))
        });
        let (count, steps) = (fetched.len(), [Stmt::block(fetched), work]);
        let steps = Stmt::block(steps.map(|step| region.around(ir, step)));
        if count == 0 { steps } else { private(ir, copies, count, steps) }
    });

    Some(private(ir, own, slots as usize, body))
}

/// Which of the lane's own elements an index names, if it always names the same one.
fn own_slot(ir: &Ir, region: &Region, parts: Parts, index: ExprId) -> Option<i64> {
    let &(lane, lanes) = region.loops.last()?;
    let skipped =
        ir.difference(index, parts.start).plus(&ir.linear(ir.var(lane)), -1).as_constant()?;
    let lanes = ir.as_int(lanes)?;
    (skipped % lanes == 0).then_some((skipped / lanes) as i64)
}

fn from_its_lane(ir: &mut Ir, own: BufId, index: ExprId, lanes: i64, slots: i64) -> ExprId {
    let (ty, width) = (ir.buffer(own).ty, ir.index(lanes));
    let (lane, slot) = (ir.rem(index, width), ir.div(index, width));
    let lane = ir.cast(Scalar::I32, lane);
    let [first, last] =
        [ir.least(slot), ir.greatest(slot)].map(|end| end.clamp(0, (slots - 1).into()) as i64);
    let mut value = None;
    for candidate in first..=last.max(first) {
        let candidate = ir.index(candidate);
        let held = ir.intern(Op::Load(own), ty, &[candidate]);
        let (theirs, is_it) =
            (ir.intern(Op::Exchange(lanes as u32), ty, &[held, lane]), ir.eq(slot, candidate));
        value = Some(value.map_or(theirs, |other| ir.select(is_it, theirs, other)));
    }
    value.expect("there is a slot")
}
