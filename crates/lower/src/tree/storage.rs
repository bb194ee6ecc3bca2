//! Where an instance is stored and how its coordinates map to a flat buffer, with storage folding.

use super::{InstanceId, LevelId, ROOT, Tree};
use crate::limits::MAX_ALLOCATION_BYTES;
use crate::region::Region;
use crate::schedule::{LoopKind, Memory};
use crate::{Check, LowerError};
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{BinOp, BufId, ExprId, ExprMap, Ir, Linear, Op, Place, Scalar, Source, Stmt};

/// An extent with a constant bound this small is stored at that bound, to get constant strides.
const SMALL_EXTENT: i128 = 1024;
const SMALL_STORAGE: i128 = 1 << 20;
const CACHE_LINE_BYTES: i64 = 64;
const PAGE_BYTES: i64 = 4096;

pub(super) struct Storage {
    /// Values last for one iteration of this. `hoist_storage` may allocate further out.
    pub level: LevelId,
    /// The coordinates that it is for.
    pub region: Region,
    /// One for each tuple element.
    pub layouts: Vec<Layout>,
    /// An output has none.
    pub allocation: Option<Allocation>,
}

pub(super) struct Allocation {
    pub level: LevelId,
    /// For each dimension.
    pub extents: Vec<ExprId>,
    pub size: ExprId,
    pub checks: Vec<Stmt>,
}

#[derive(Clone)]
pub(super) struct Layout {
    pub buf: BufId,
    pub dims: Vec<DimLayout>,
}

#[derive(Clone, Copy)]
pub(super) struct DimLayout {
    pub min: ExprId,
    pub stride: ExprId,
    pub fold: Option<ExprId>,
}

impl Layout {
    pub fn index(&self, ir: &mut Ir, coordinates: &[ExprId]) -> ExprId {
        let mut total = Linear::default();
        for (dim, &coordinate) in self.dims.iter().zip(coordinates) {
            let place = match dim.fold {
                Some(fold) => ir.rem(coordinate, fold),
                None => ir.sub(coordinate, dim.min),
            };
            let offset = ir.mul(place, dim.stride);
            total = total.plus(&ir.linear(offset), 1);
        }
        let total = rejoined(ir, total);
        ir.sum(&total)
    }
}

/// Turns `k * (a / k) + a % k` back into `a`: a fused loop over dense dimensions is dense.
fn rejoined(ir: &mut Ir, mut form: Linear) -> Linear {
    for (atom, factor) in form.terms.clone() {
        let Some((dividend, divisor)) = ir.as_binary(atom, BinOp::Div) else { continue };
        let Some(times) = ir.as_int(divisor).filter(|k| factor % k == 0).map(|k| factor / k) else {
            continue;
        };
        let remainder = ir.rem(dividend, divisor);
        if form.factor_of(remainder) == times && form.factor_of(atom) == factor {
            form.add_term(atom, -factor);
            form.add_term(remainder, -times);
            form = form.plus(&ir.linear(dividend), times);
        }
    }
    form
}

impl Tree<'_, '_> {
    pub(super) fn image_layout(&mut self, image: usize) -> Layout {
        let (argument, min) = (&self.plan.arguments.images[image], self.cx.ir.index(0));
        let dims =
            argument.dims.iter().map(|shape| DimLayout { min, stride: shape.step, fold: None });
        Layout { buf: argument.buf, dims: dims.collect() }
    }

    /// Storage that nothing slides through is made where the instance is computed, whatever its
    /// `store_at` says: no value would be reused, and threads cannot then meet in it.
    pub(super) fn lay_out(&mut self, id: InstanceId) -> Result<Storage, LowerError> {
        let func = self[id].func;
        let (types, schedule) = (&self.cx.program.func(func).types, self.cx.schedule.func(func));
        if let Some(first) = self.plan.func(func).output {
            let layouts = (first..first + types.len()).map(|image| self.image_layout(image));
            let (layouts, region) = (layouts.collect(), self.plan.given[first].clone());
            return Ok(Storage { level: ROOT, region, layouts, allocation: None });
        }
        let level =
            self[id].slide.and_then(|(slid, _)| self[slid].parent).unwrap_or(self[id].level);
        let (touched, mut done) = (self.touched(id, level)?, ExprMap::default());
        let bytes = types.iter().map(|ty| i64::from(ty.bytes())).max().unwrap_or(1);
        let is_on_device = self.is_on_device(level);
        let (mut size, mut checks) = (self.cx.ir.index(1), Vec::new());
        let mut dims = vec![DimLayout { min: size, stride: size, fold: None }; touched.len()];
        let mut extents = vec![size; touched.len()];
        for (position, &d) in schedule.storage_order.iter().enumerate() {
            let dim = touched[d].map(|end| self.cx.ir.strip(Op::Promise, end, &mut done));
            let fold = self.fold(id, d, position == 0)?;
            let mut extent = match fold {
                Some(fold) => fold,
                None => self.stored_extent(id, d, dim, size, &mut checks),
            };
            if let Some(alignment) = schedule.dims[d].storage_alignment {
                let alignment = self.factor(func, alignment, schedule.dims[d].at);
                extent = round_up(&mut self.cx.ir, extent, alignment);
            }
            let is_fixed = fold.or(schedule.dims[d].storage_extent).is_some();
            // The padding suits a processor's caches, and would waste a GPU's small memories.
            if position + 1 < touched.len() && !is_fixed && !is_on_device {
                let ir = &mut self.cx.ir;
                extent = match (ir.as_i64(size), ir.as_i64(extent)) {
                    (Some(inner), Some(own)) => ir.index(padded_constant(inner, own, bytes)),
                    (_, None) if position == 0 => padded_row(ir, extent, bytes),
                    _ => extent,
                };
            }
            (dims[d], extents[d]) = (DimLayout { min: dim.lo, stride: size, fold }, extent);
            size = self.cx.ir.mul(size, extent);
        }
        let place = match schedule.memory {
            Memory::Heap => Place::Heap,
            Memory::GpuShared => Place::Shared,
            _ => Place::Scratch,
        };
        let layouts = types.iter().enumerate().map(|(element, &ty)| {
            let name = self.cx.name(func);
            let name = if types.len() == 1 { name.to_owned() } else { format!("{name}.{element}") };
            Layout { buf: self.cx.ir.new_buffer(&name, ty, place), dims: dims.clone() }
        });
        let layouts: Vec<_> = layouts.collect();
        self.cx.buffer_owners.extend(layouts.iter().map(|layout| (layout.buf, func)));
        let mut allocation = Allocation { level, extents, size, checks };
        self.hoist(id, &mut allocation, bytes)?;
        Ok(Storage { level, region: touched, layouts, allocation: Some(allocation) })
    }

    /// How many coordinates of a dimension are stored, inside `inner_size` elements of the others.
    fn stored_extent(
        &mut self,
        id: InstanceId,
        d: usize,
        dim: Interval,
        inner_size: ExprId,
        checks: &mut Vec<Stmt>,
    ) -> ExprId {
        let func = self[id].func;
        let extent = dim.extent(&mut self.cx.ir);
        if let Some(bound) = self.cx.schedule.func(func).dims[d].storage_extent {
            let bound = self.plan.scheduled[&bound];
            let fits = self.cx.ir.le(extent, bound);
            checks.push(self.cx.assert(
                fits,
                Check::StorageTooSmall { func, dim: d },
                &[extent, bound],
            ));
            return self.cx.ir.at_least(bound, 0);
        }
        let ir = &mut self.cx.ir;
        let most = ir.greatest(extent).max(0);
        let modest =
            most <= 16 || ir.as_int(inner_size).is_none_or(|size| size * most <= SMALL_STORAGE);
        if most <= SMALL_EXTENT && modest { ir.index(most as i64) } else { ir.at_least(extent, 0) }
    }

    /// The period with which a dimension's storage is reused, if it is.
    fn fold(
        &mut self,
        id: InstanceId,
        d: usize,
        innermost: bool,
    ) -> Result<Option<ExprId>, LowerError> {
        let (func, slide) = (self[id].func, self[id].slide);
        let schedule = &self.cx.schedule.func(func).dims[d];
        let asked = schedule.fold.map(|fold| self.factor(func, fold, schedule.at));
        if let Some(fold) = asked {
            self.refuse_small_fold(id, d, fold)?;
        }
        let Some((level, _)) = slide.filter(|&(_, dim)| dim == d || asked.is_some()) else {
            return Ok(None);
        };
        let touched = self.touched(id, level)?;
        let Some(window) = self.unslid(level, &touched[d..=d]) else { return Ok(None) };
        let extent = window[0].extent(&mut self.cx.ir);
        let most = self.cx.ir.greatest(extent).max(1);
        // Folding the innermost dimension would turn vector loads into gathers.
        let vectorized = self[id].nests.iter().chain(&self[id].readers).any(|&nest| {
            self[nest].levels.iter().any(|&level| self.kind(level) == Some(LoopKind::Vectorized))
        });
        let ir = &mut self.cx.ir;
        Ok(match asked {
            // The first iteration may need more at once than the steady state does.
            Some(fold) if most <= SMALL_EXTENT => Some(ir.at_least(fold, most as i64)),
            Some(fold) => {
                let fits = ir.le(extent, fold);
                let check =
                    self.cx.assert(fits, Check::FoldTooSmall { func, dim: d }, &[extent, fold]);
                self[id].checks.push(check);
                Some(fold)
            }
            None if most > SMALL_EXTENT || (innermost && vectorized) => None,
            None if innermost => Some(ir.index((most as u64).next_power_of_two() as i64)),
            None => Some(ir.index(most as i64)),
        })
    }

    fn refuse_small_fold(
        &mut self,
        id: InstanceId,
        d: usize,
        fold: ExprId,
    ) -> Result<(), LowerError> {
        let (func, level) = (self[id].func, self[id].level);
        let mut extent = self.asked_of(id, level)?[d].extent(&mut self.cx.ir);
        for first in self.outwards(level).filter_map(|l| self[l].counter?.first).collect::<Vec<_>>()
        {
            let later = self.cx.ir.boolean(false);
            extent = self.cx.ir.substitute(extent, first, later);
        }
        let (ir, least) = (&self.cx.ir, self.cx.ir.least(extent));
        let Some(fold) = ir.as_int(fold).filter(|&fold| fold < least) else { return Ok(()) };
        let (name, var) = (self.cx.name(func), ir.var_name(self.plan.func(func).vars[d]));
        Err(LowerError::schedule(
            self.cx.schedule.func(func).dims[d].at,
            format!(
                "cannot fold `{name}` by {fold} along `{var}`: {least} coordinates are in use at once"
            ),
            format!("fold by {least} or more"),
        ))
    }

    /// Applies `hoist_storage`, as far as the nearest parallel or vector loop, and adds the check
    /// of the size.
    fn hoist(
        &mut self,
        id: InstanceId,
        allocation: &mut Allocation,
        bytes: i64,
    ) -> Result<(), LowerError> {
        let func = self[id].func;
        if let Some(site) = self.cx.schedule.func(func).hoist_storage {
            let outer = self.storage_site(id, site, allocation.level)?;
            let in_order = |kind| matches!(kind, LoopKind::Serial | LoopKind::Unrolled);
            let shared = |level| !self.kind(level).is_none_or(in_order);
            let outer =
                self.outwards(allocation.level).find(|&l| l == outer || shared(l)).unwrap_or(outer);
            let lifted = allocation
                .extents
                .iter()
                .map(|&e| Some(self.lifted(Interval::point(e), allocation.level, outer)?.hi));
            if let Some(extents) = lifted.collect::<Option<Vec<_>>>() {
                let ir = &mut self.cx.ir;
                allocation.extents = extents.into_iter().map(|e| ir.at_least(e, 0)).collect();
                allocation.size =
                    allocation.extents.iter().fold(ir.index(1), |size, &e| ir.mul(size, e));
                allocation.level = outer;
                let inner_checks = std::mem::take(&mut allocation.checks);
                self[id].checks.extend(inner_checks);
            }
        }
        // In floats, because the product of the extents may overflow.
        let ir = &mut self.cx.ir;
        let most =
            allocation.extents.iter().fold(bytes as f64, |most, &e| most * ir.range(e).hi as f64);
        if most > MAX_ALLOCATION_BYTES as f64 {
            let total =
                allocation.extents.iter().fold(ir.float(Scalar::F64, bytes as f64), |total, &e| {
                    let extent = ir.cast(Scalar::F64, e);
                    ir.mul(total, extent)
                });
            let limit = ir.float(Scalar::F64, MAX_ALLOCATION_BYTES as f64);
            let (fits, total) = (ir.le(total, limit), ir.cast(Scalar::I64, total));
            let check = Check::Allocation { source: Source::Func(func) };
            allocation.checks.push(self.cx.assert(fits, check, &[total]));
        }
        Ok(())
    }
}

fn round_up(ir: &mut Ir, extent: ExprId, multiple: ExprId) -> ExprId {
    let blocks = ir.div_ceil(extent, multiple);
    ir.mul(blocks, multiple)
}

/// A long row takes an odd number of cache lines: rows then start on a line, and a column of them
/// spreads over every set of the cache.
fn padded_row(ir: &mut Ir, extent: ExprId, bytes: i64) -> ExprId {
    let line = CACHE_LINE_BYTES / bytes;
    let (two_lines, long) = (ir.index(2 * line), ir.index(8 * line));
    let beyond_one = ir.offset(extent, -line);
    let even = round_up(ir, beyond_one, two_lines);
    let (odd, is_long) = (ir.offset(even, line), ir.le(long, extent));
    ir.select(is_long, odd, extent)
}

/// The extent to store for `extent` blocks of `inner` elements. Rows of a few lines start on one.
/// Blocks are not whole pages apart, where a load waits for a store to the same place in another.
fn padded_constant(inner: i64, extent: i64, bytes: i64) -> i64 {
    let line = CACHE_LINE_BYTES / bytes;
    let is_row = inner == 1 && extent > 2 * line;
    let extent = if is_row { (extent + line - 1) / line * line } else { extent };
    match inner.wrapping_mul(extent).wrapping_mul(bytes) % PAGE_BYTES {
        0 if is_row => extent + 5 * line,
        0 if extent >= 8 => extent + 1,
        _ => extent,
    }
}
