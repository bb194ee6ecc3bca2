//! Runs a plan: finds its kernel, and calls it on pieces that a kernel's coordinates can span.

use super::arrange::{Dimension, arrange};
use super::cache::{Compiled, Key, compiled};
use super::define::define;
use super::grain::Grain;
use super::{Body, Destination, LONG_ROW, Order, PARTIALS, Pace, Structure};
use crate::arrays::formula::MAX_EXTENT;
use crate::arrays::layout::Layout;
use crate::arrays::memory::Memory;
use crate::arrays::plan::{Action, Plan};
use crate::arrays::{DType, Device, Result};
use oxyhalide::{AnyViewMut, Dim};
use smallvec::SmallVec;

/// Further dimensions are loops around the call.
const MAX_RANK: usize = 6;
/// Up to this many elements are filled or copied in Rust, which saves compiling a kernel.
const MAX_COPIED: usize = 512;

type Buffers<'a> = SmallVec<[AnyViewMut<'a>; 4]>;

/// Runs a plan whose shape is not empty.
///
/// # Safety
/// Each destination has its layout's elements, which nothing else is using.
pub(crate) unsafe fn run(plan: &Plan, body: Body, destinations: &[Destination]) -> Result<()> {
    plan.charge();
    let layout = destinations[0].layout;
    let is_copy =
        body == Body::Map && matches!(plan.steps[..], [step] if step.action != Action::Position);
    if is_copy && plan.device == Device::Cpu && layout.size() <= MAX_COPIED {
        // SAFETY: the caller's promise.
        return unsafe { copy(plan, &destinations[0]) };
    }

    let (dimensions, order) = arrange(plan, body, layout);
    let paces = |layout: &Layout| match order {
        Order::Along => [dimensions[0].pace(layout), Pace::Any],
        Order::Tiled => [dimensions[0].pace(layout), dimensions[1].pace(layout)],
        Order::Across | Order::AcrossShort => [Pace::Any, dimensions[1].pace(layout)],
    };
    let mut all: SmallVec<[_; 8]> =
        plan.sources.iter().map(|source| paces(&source.layout)).collect();
    all.push(match (body, order) {
        (Body::Fold, Order::Along) => [Pace::Any; 2],
        _ => paces(layout),
    });
    let (steps, results) = (SmallVec::from_slice(&plan.steps), SmallVec::from_slice(&plan.results));
    let rank = dimensions.len().min(MAX_RANK);
    let key = Key::Plan(Structure { body, order, rank, steps, results, paces: all });
    let kernel = compiled(key, plan.device, |key, target| match key {
        Key::Plan(structure) => define(structure, target),
        Key::Product(..) => unreachable!("the key was made above"),
    })?;
    Launch { plan, body, order, destinations, kernel: &kernel }.pieces(&dimensions, &[])
}

/// # Safety
/// As for [`run`].
unsafe fn copy(plan: &Plan, Destination { memory, layout }: &Destination) -> Result<()> {
    let dtype = plan.steps[0].dtype;
    let mut values = SmallVec::<[_; 32]>::new();
    match plan.sources.first().and_then(|source| Some((source.memory.as_ref()?, &source.layout))) {
        Some((source, layout)) => {
            source.fetch(false)?;
            layout.for_each(|offset| values.push(source.bits(dtype, offset)));
        }
        None => values.push([plan.constants[0], plan.constants[dtype.parts() - 1]]),
    }
    memory.fetch(true)?;
    let mut values = values.iter().cycle();
    layout.for_each(|offset| {
        // SAFETY: the caller's promise.
        unsafe { memory.set_bits(dtype, offset, *values.next().expect("the plan is not empty")) }
    });
    Ok(())
}

/// Made only by [`run`], whose caller vouches for the destinations.
struct Launch<'a> {
    plan: &'a Plan,
    body: Body,
    order: Order,
    destinations: &'a [Destination<'a>],
    kernel: &'a Compiled,
}

/// How far along some dimensions a piece starts.
type Start<'a> = &'a [(Dimension, usize)];

impl<'a> Launch<'a> {
    fn pieces(&self, dimensions: &[Dimension], start: Start) -> Result<()> {
        let (place, step) = match dimensions.iter().position(|own| own.extent > MAX_EXTENT) {
            _ if dimensions.len() > MAX_RANK => (dimensions.len() - 1, 1),
            Some(place) => (place, MAX_EXTENT),
            None => return self.call(dimensions, start),
        };
        let (whole, mut piece) = (dimensions[place], dimensions.to_vec());
        // In equal parts, since the order of the loops suits no very short dimension.
        let step = whole.extent.div_ceil(whole.extent.div_ceil(step));
        (0..whole.extent).step_by(step).try_for_each(|first| {
            piece[place].extent = step.min(whole.extent - first);
            let rank = piece.len() - usize::from(piece.len() > MAX_RANK);
            self.pieces(&piece[..rank], &[start, &[(whole, first)]].concat())
        })
    }

    fn call(&self, dimensions: &[Dimension], start: Start) -> Result<()> {
        let Launch { plan, body, order, destinations, kernel } = *self;
        let offset = |layout: &Layout| {
            layout.offset
                + start.iter().map(|(own, at)| own.stride(layout) * *at as isize).sum::<isize>()
        };
        let mut buffers = Buffers::new();
        let mut add = |memory: &'a Memory, dtype: DType, layout, dimensions: &[Dimension]| {
            let parts = dtype.parts() as isize;
            let dim = |own: &Dimension| {
                Dim::new(0, own.extent as i32, (own.stride(layout) * parts) as i64)
            };
            let dims: SmallVec<[Dim; MAX_RANK]> = dimensions.iter().map(dim).collect();
            (0..parts).try_for_each(|part| {
                // SAFETY: a layout lies within its memory, and only destinations are written.
                let buffer =
                    unsafe { memory.buffer(dtype.ty(), offset(layout) * parts + part, &dims) };
                buffer.map(|buffer| buffers.push(buffer))
            })
        };

        let length = dimensions[0].extent;
        let interleaved = if length < LONG_ROW { 0 } else { length / PARTIALS as usize };
        let mut params = SmallVec::<[u64; 16]>::new();
        let grain = Grain::of(plan, body, order, dimensions, destinations[0].layout);
        let sizes = [length, interleaved, grain.vectors, grain.pieces, grain.rows];
        params.extend_from_slice(&sizes.map(|size| size as u64));
        params.extend_from_slice(&plan.constants);
        for source in &plan.sources {
            if let Some(memory) = &source.memory {
                add(memory, source.dtype, &source.layout, dimensions)?;
            } else {
                params.push(offset(&source.layout) as u64);
                params.extend(dimensions.iter().map(|own| own.stride(&source.layout) as u64));
            }
        }
        let stored = &dimensions[usize::from(body == Body::Fold)..];
        for (Destination { memory, layout }, &result) in destinations.iter().zip(&plan.results) {
            add(memory, plan.steps[usize::from(result)].dtype, layout, stored)?;
        }
        kernel.call(plan.device, &params, &mut buffers)
    }
}
