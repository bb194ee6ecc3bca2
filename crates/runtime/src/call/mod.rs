//! Calls generated code: checks the buffers, pads those that need it, and runs the body.
//!
//! `docs/runtime.md` describes the interface.
#![allow(missing_docs)]

mod binding;
mod context;
mod imports;
mod layout;
mod overlap;
mod padding;
mod signature;

pub use context::{Context, Host, HostError, Options, Report, panic_message};
pub use imports::imports;
pub use signature::{BufferSpec, Signature};

use crate::Type;
use crate::buffer::raw::Raw;
use padding::PaddedCopy;
use smallvec::SmallVec;
use std::ffi::c_void;

pub type BoundsFn = unsafe extern "C" fn(&Context, *const u64, *mut i64) -> i32;
pub type BodyFn = unsafe extern "C" fn(&Context, *const u64) -> i32;
type LinkedBounds = unsafe extern "C" fn(*const c_void, *const u64, *mut i64) -> i32;
type LinkedBody = unsafe extern "C" fn(*const c_void, *const u64) -> i32;

/// The least and greatest coordinate of each dimension.
pub type Region = SmallVec<[(i64, i64); 4]>;

type Args = SmallVec<[u64; 128]>;
type Table = SmallVec<[i64; 128]>;

/// Why a call failed. Buffers are counted as in `Signature::buffers`.
#[derive(Debug)]
pub enum CallError {
    WrongType {
        buffer: usize,
        found: Type,
    },
    WrongRank {
        buffer: usize,
        found: usize,
    },
    /// `other` is the same buffer if two of its elements have one address.
    Overlap {
        output: usize,
        other: usize,
    },
    TupleShape {
        buffer: usize,
        first: usize,
    },
    TooSmall {
        buffer: usize,
        needed: Region,
    },
    /// The compiled constant strides leave too little room for a padded copy.
    StridesTooTight {
        buffer: usize,
        region: Region,
    },
    NoMemoryForCopy {
        buffer: usize,
        region: Region,
    },
    Check {
        check: usize,
        values: Vec<i64>,
    },
    Host {
        id: u32,
        error: HostError,
    },
    HostPanic {
        id: u32,
        message: String,
    },
    Device(crate::KernelError),
    /// Generated code returned this without recording why.
    Status(i32),
}

/// The entry points of a compiled pipeline.
#[derive(Clone, Copy)]
pub struct Code {
    pub bounds: BoundsFn,
    pub body: BodyFn,
}

/// One buffer's part of the table that `oxy_bounds` fills.
#[derive(Clone, Copy)]
struct Bounds<'a>(&'a [i64]);

impl Bounds<'_> {
    fn each<'a>(mut table: &'a [i64], buffers: &'a [Raw]) -> impl Iterator<Item = Bounds<'a>> {
        buffers.iter().map(move |buffer| {
            let own;
            (own, table) = table.split_at(4 * buffer.dims.len() + 1);
            Bounds(own)
        })
    }

    fn region(self, column: usize) -> Option<impl Iterator<Item = (i64, i64)> + Clone> {
        let region = self.0.chunks_exact(4).map(move |dim| (dim[column], dim[column + 1]));
        region.clone().all(|(min, max)| min <= max).then_some(region)
    }

    fn needed(self) -> Option<impl Iterator<Item = (i64, i64)> + Clone> {
        self.region(0).filter(|_| self.0.last() != Some(&0))
    }

    fn touched(self) -> Option<impl Iterator<Item = (i64, i64)> + Clone> {
        self.region(2)
    }
}

pub fn covers(buffer: &Raw, region: impl Iterator<Item = (i64, i64)>) -> bool {
    region.zip(&buffer.dims).all(|((min, max), dim)| {
        i64::from(dim.min) <= min && max < i64::from(dim.min) + i64::from(dim.extent)
    })
}

/// Sets a buffer's origin and steps, given the address of one point.
fn point_at(slots: &mut [u64], ty: Type, at: *mut u8, dims: impl Iterator<Item = (i64, i64)>) {
    let mut elements = 0i64;
    for (slots, (coordinate, step)) in slots[1..].chunks_exact_mut(4).zip(dims) {
        slots[3] = step as u64;
        elements = elements.wrapping_add(coordinate.wrapping_mul(step));
    }
    slots[0] = (at as u64).wrapping_sub(elements.wrapping_mul(ty.bytes() as i64) as u64);
}

/// Uses the caller's own memory if it has the touched region in the compiled layout.
fn use_in_place(
    slots: &mut [u64],
    buffer: &Raw,
    spec: &BufferSpec,
    touched: impl Iterator<Item = (i64, i64)> + Clone,
) -> bool {
    let dims = touched.clone().zip(&buffer.dims).zip(&spec.strides);
    let laid_out = dims
        .clone()
        .all(|(((min, max), dim), stride)| min == max || stride.is_none_or(|s| s == dim.stride));
    if !laid_out || !covers(buffer, touched) {
        return false;
    }
    let corner = dims.clone().fold(buffer.first, |address, (((min, _), &dim), _)| {
        buffer.step(address, dim, min - i64::from(dim.min))
    });
    let steps = dims.map(|(((min, _), dim), stride)| (min, stride.unwrap_or(dim.stride)));
    point_at(slots, buffer.ty, corner, steps);
    true
}

impl Code {
    /// From entry points that were declared without naming the context's type.
    pub const fn linked(bounds: LinkedBounds, body: LinkedBody) -> Code {
        // SAFETY: a reference is passed as a pointer is.
        unsafe {
            Code {
                bounds: std::mem::transmute::<LinkedBounds, BoundsFn>(bounds),
                body: std::mem::transmute::<LinkedBody, BodyFn>(body),
            }
        }
    }

    /// Fills `args`, but for origins and steps, and has generated code fill `table`.
    unsafe fn run_bounds(
        &self,
        context: &Context,
        params: &[u64],
        buffers: &[Raw],
        args: &mut Args,
        table: &mut Table,
    ) -> Result<(), CallError> {
        args.extend_from_slice(params);
        for buffer in buffers {
            args.push(0);
            for dim in &buffer.dims {
                let stride = dim.stride.clamp(i32::MIN.into(), i32::MAX.into());
                let shape = [dim.min.into(), dim.extent.into(), stride, dim.stride];
                args.extend_from_slice(&shape.map(|field: i64| field as u64));
            }
        }
        table.resize(args.len() - params.len(), 0);
        // SAFETY: the caller has checked that both have the sizes that the code expects.
        context.outcome(unsafe { (self.bounds)(context, args.as_ptr(), table.as_mut_ptr()) })
    }

    /// The region needed of each buffer, if any is, and whether the call passed its checks.
    /// No element is read or written.
    ///
    /// # Safety
    /// The code is loaded and was compiled for `signature`, whose types and ranks `buffers` have.
    pub unsafe fn query(
        &self,
        signature: &Signature,
        context: &Context,
        params: &[u64],
        buffers: &[Raw],
    ) -> (Vec<Option<Region>>, Result<(), CallError>) {
        if signature.has_nothing_to_do(buffers) {
            return (vec![None; buffers.len()], Ok(()));
        }
        let (mut args, mut table) = (Args::new(), Table::new());
        // SAFETY: the caller's promise.
        let outcome = unsafe { self.run_bounds(context, params, buffers, &mut args, &mut table) };
        let needed = Bounds::each(&table, buffers).map(|bounds| Some(bounds.needed()?.collect()));
        (needed.collect(), outcome)
    }

    /// Computes the outputs.
    ///
    /// # Safety
    /// The code is loaded and was compiled for `signature` and this processor. `params` holds
    /// valid bits of each parameter. The buffers may be read, and the outputs written.
    pub unsafe fn run(
        &self,
        signature: &Signature,
        context: &Context,
        params: &[u64],
        buffers: &[Raw],
    ) -> Result<(), CallError> {
        signature.check(params, buffers)?;
        if signature.has_nothing_to_do(buffers) {
            return Ok(());
        }
        let (mut args, mut table) = (Args::new(), Table::new());
        // SAFETY: the arguments match the signature.
        unsafe { self.run_bounds(context, params, buffers, &mut args, &mut table) }?;
        let each = || buffers.iter().zip(Bounds::each(&table, buffers)).enumerate();
        for (index, (buffer, bounds)) in each().take(signature.inputs) {
            if let Some(needed) = bounds.needed()
                && !covers(buffer, needed.clone())
            {
                return Err(CallError::TooSmall { buffer: index, needed: needed.collect() });
            }
        }

        // SAFETY: the buffers are borrowed for the call.
        let settle_one = |buffer: &Raw| unsafe { buffer.settle() };
        let settle = || buffers.iter().try_for_each(settle_one).map_err(CallError::Device);
        settle()?;
        let mut copies = Vec::new();
        let mut rest = &mut args[params.len()..];
        for (index, (buffer, bounds)) in each() {
            let slots;
            (slots, rest) = rest.split_at_mut(bounds.0.len());
            let Some(touched) = bounds.touched() else { continue };
            let (spec, is_output) = (&signature.buffers[index], index >= signature.inputs);
            let session = context.session.filter(|session| session.uses(index));
            // SAFETY: the buffer is borrowed for the call.
            let mirror = session.and_then(|_| unsafe { binding::lasting_mirror(buffer) });
            // The gaps in borrowed memory are not ours to copy to a device and back.
            let is_ours = session.is_none() || mirror.is_some() || buffer.is_gapless();
            let in_place = is_ours && use_in_place(slots, buffer, spec, touched.clone());
            if !in_place || mirror.is_none() {
                // SAFETY: as above.
                unsafe { buffer.to_host(is_output) }.map_err(CallError::Device)?;
            }
            if !in_place {
                // SAFETY: the buffer may be read.
                let copy =
                    unsafe { PaddedCopy::new(signature, index, buffer, touched.clone(), context) }?;
                copy.describe(slots);
                copies.push((index, copy));
            }
            if let Some(session) = session {
                let binding = match copies.last().filter(|_| !in_place) {
                    Some((_, copy)) => binding::of_copy(copy, slots[0], is_output),
                    None => binding::in_place(buffer, mirror, touched, slots[0], is_output),
                };
                // SAFETY: the buffer and its copy outlive the body, after which the session ends.
                unsafe { session.bind(index, binding) };
            }
        }

        // SAFETY: each buffer's memory now has its touched region, in the compiled layout.
        let outcome = context.outcome(unsafe { (self.body)(context, args.as_ptr()) });
        let returned = context.session.map_or(Ok(()), |session| session.finish(outcome.is_ok()));
        outcome.and(returned.map_err(CallError::Device))?;
        for (index, copy) in copies.iter().filter(|(index, _)| *index >= signature.inputs) {
            // SAFETY: the buffer is borrowed for the call.
            unsafe { buffers[*index].to_host(true) }.map_err(CallError::Device)?;
            // SAFETY: the output may be written, and the copy was made from it.
            unsafe { buffers[*index].copy_from(&copy.given) };
        }
        settle()
    }
}
