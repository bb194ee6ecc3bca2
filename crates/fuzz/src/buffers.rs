//! The buffers of a call: any layout, random contents, and one end against a guard page.

use crate::Result;
use crate::term::{LIST, Term};
use fastrand::Rng;
use half::{bf16, f16};
use oxyhalide::{AnyBuffer, AnyView, AnyViewMut, Dim, Guard, Type};

const MAX_ELEMENTS: i64 = 1 << 18;

/// A min and an extent for each dimension.
pub(crate) type Region = Vec<(i32, i32)>;

/// The dimensions that a term such as `[[0, 5], [-1, 3]].pad(2).flip(0)` describes. In place of the
/// region it may say `needed`.
pub(crate) fn layout(term: &Term, needed: Option<&Region>) -> Result<Vec<Dim>> {
    let (mut base, mut changes) = (term, Vec::new());
    while let (Some(change), [inner, amount]) = (base.head().strip_prefix('.'), base.operands()) {
        changes.push((change, usize::try_from(amount.int()?)?));
        base = inner;
    }
    let amount = |name| changes.iter().find(|change| change.0 == name).map(|change| change.1);
    let pair = |pair: &Term| match pair.operands() {
        [min, extent] if extent.int()? >= 0 => Ok((min.int()?, extent.int()?)),
        _ => Err("expected a min and an extent".into()),
    };
    let region = match base.head() {
        LIST => base.operands().iter().map(pair).collect::<Result<_>>()?,
        _ => needed.ok_or("this buffer needs a region")?.clone(),
    };
    let [margin, pad, gap, innermost] =
        ["margin", "pad", "gap", "innermost"].map(|name| amount(name).unwrap_or(0));
    let mut dims = vec![Dim::new(0, 0, 0); region.len()];
    let mut stride = 1 + gap as i64;
    for d in (0..dims.len()).map(|step| (innermost + step) % region.len()) {
        let (min, extent) = (region[d].0 - margin as i32, region[d].1 + 2 * margin as i32);
        dims[d] = Dim::new(min, extent, if amount("flip") == Some(d) { -stride } else { stride });
        stride = stride * i64::from(extent.max(1)) + pad as i64;
        if stride > MAX_ELEMENTS {
            return Err("a buffer is too large for a quick case".into());
        }
    }
    Ok(dims)
}

/// A buffer, and all the memory from its lowest element to its highest.
pub(crate) struct Guarded {
    memory: AnyBuffer,
    dims: Vec<Dim>,
    /// Where in `memory` the element at the mins is.
    first: usize,
}

impl Guarded {
    pub fn random(ty: Type, dims: &[Dim], guard: Guard, seed: u64) -> Result<Guarded> {
        let reach = |dim: &Dim| i64::from(dim.extent - 1) * dim.stride;
        let (below, span) = match dims.iter().all(|dim| dim.extent > 0) {
            true => dims.iter().map(reach).fold((0, 1), |(b, s), r| (b - r.min(0), s + r.abs())),
            false => (0, 0),
        };
        let mut memory = AnyBuffer::zeroed(ty, [span as i32])?.to_guarded(guard)?;
        let rng = &mut Rng::with_seed(seed);
        let edges_in_64 = [0, 1, 8, 32][rng.usize(..4)];
        let small = rng.bool();
        for index in 0..span as i32 {
            let bits = match () {
                _ if rng.u8(..64) < edges_in_64 => edge_value(ty, rng),
                _ if ty.is_float() => {
                    float_bits(ty, (rng.f64() - 0.4) * if small { 4.0 } else { 600.0 })
                }
                _ if small => rng.i64(if ty.is_int() { -9..20 } else { 0..20 }) as u64,
                _ => rng.u64(..),
            };
            memory.set_raw([index], bits & mask(ty));
        }
        Ok(Guarded { memory, dims: dims.to_vec(), first: below as usize })
    }

    pub fn is_empty(&self) -> bool {
        self.memory.is_empty()
    }

    pub fn view(&self) -> Result<AnyView<'_>> {
        let ty = self.memory.ty();
        let first = self.memory.as_ptr().wrapping_add(self.first * ty.bytes());
        // SAFETY: `memory` spans every element, and stays borrowed.
        Ok(unsafe { AnyView::from_raw_parts(first, ty, &self.dims) }?)
    }

    pub fn view_mut(&mut self) -> Result<AnyViewMut<'_>> {
        let ty = self.memory.ty();
        let first = self.memory.as_mut_ptr().wrapping_add(self.first * ty.bytes());
        // SAFETY: `memory` spans every element, and stays borrowed exclusively.
        Ok(unsafe { AnyViewMut::from_raw_parts(first, ty, &self.dims) }?)
    }

    /// Where this differs from a buffer of the same layout, between the elements too.
    pub fn difference(&self, expected: &Guarded) -> Result<Option<String>> {
        let ty = self.memory.ty();
        let (own, other) = (self.view()?, expected.view()?);
        let (mut first, mut count) = (None, 0);
        own.for_each_point(|point| {
            let [a, b] = [&own, &other].map(|view| view.get_raw(point).unwrap_or(0));
            if a != b && !(is_nan(ty, a) && is_nan(ty, b)) {
                count += 1;
                first.get_or_insert_with(|| format!("at {point:?} is {a:#x}, not {b:#x}"));
            }
        });
        let differs = |index| {
            let [a, b] = [self, expected].map(|each| each.memory.get_raw([index]).unwrap_or(0));
            a != b && !(is_nan(ty, a) && is_nan(ty, b))
        };
        Ok(match first {
            Some(first) => Some(format!("{first} ({count} of {} differ)", own.len())),
            None => (0..self.memory.width()).any(differs).then(|| "has changed gaps".into()),
        })
    }
}

fn mask(ty: Type) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

fn float_bits(ty: Type, value: f64) -> u64 {
    match ty {
        Type::F16 => f16::from_f64(value).to_bits().into(),
        Type::BF16 => bf16::from_f64(value).to_bits().into(),
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

fn is_nan(ty: Type, bits: u64) -> bool {
    ty.is_float() && bits & (mask(ty) >> 1) > float_bits(ty, f64::INFINITY)
}

/// The bits of a value at which arithmetic tends to go wrong.
pub(crate) fn edge_value(ty: Type, rng: &mut Rng) -> u64 {
    let (top, nudge) = (1 << (ty.bits() - 1), rng.i64(-1..=1) as u64);
    let near = match rng.u8(..6) {
        0 | 1 => 0,
        2 if ty.is_float() => float_bits(ty, f64::INFINITY),
        3 if ty.is_float() => float_bits(ty, f64::from(rng.u8(..8)) / 2.0),
        _ if ty.is_float() => {
            float_bits(ty, 2f64.powi([7, 8, 15, 16, 23, 31, 32, 63, 64][rng.usize(..9)]))
        }
        2 | 3 => top,
        _ => 1 << rng.u32(..ty.bits()),
    };
    let sign = if ty.is_float() && rng.bool() { top } else { 0 };
    (near.wrapping_add(nudge) ^ sign) & mask(ty)
}
