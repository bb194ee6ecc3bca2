//! A buffer's address and shape, with no claim on the memory.

#![allow(missing_docs)]

use super::{Buffer, BufferError, Dim, MAX_RANK};
use crate::device::mirror::Mirror;
use crate::{KernelError, Type};
use smallvec::SmallVec;

pub type Dims = SmallVec<[Dim; 4]>;

pub struct Raw {
    /// The element at the mins.
    pub first: *mut u8,
    pub ty: Type,
    pub dims: Dims,
    /// That of the memory's owner. Null for memory that we only borrow.
    pub mirror: *const Mirror,
}

impl<T, S> From<&Buffer<T, S>> for Raw {
    #[inline]
    fn from(buffer: &Buffer<T, S>) -> Raw {
        buffer.raw.clone()
    }
}

impl Clone for Raw {
    #[inline]
    fn clone(&self) -> Raw {
        Raw { dims: Dims::from_slice(&self.dims), ..*self }
    }
}

pub(crate) fn check_dims(dims: &[Dim]) -> Result<(), BufferError> {
    if dims.len() > MAX_RANK {
        return Err(BufferError::TooManyDimensions { rank: dims.len() });
    }
    for (dim, &Dim { min, extent, .. }) in dims.iter().enumerate() {
        if extent < 0 {
            return Err(BufferError::NegativeExtent { dim, extent });
        }
        min.checked_add(extent).ok_or(BufferError::CoordinateOverflow { dim })?;
    }
    Ok(())
}

/// Packs the dimensions, the first innermost, and counts their elements.
pub(crate) fn dense_dims(
    region: impl IntoIterator<Item = (i32, i32)>,
) -> Result<(Dims, u128), BufferError> {
    let mut count = 1u128;
    let mut dims = Dims::new();
    for (min, extent) in region {
        dims.push(Dim::new(min, extent, count.try_into().unwrap_or(i64::MAX)));
        count = count.saturating_mul(extent.max(0) as u128);
    }
    check_dims(&dims)?;
    Ok((dims, count))
}

/// The least and greatest offset of an element from the one at the mins, if there are any.
#[inline]
pub(crate) fn offset_span(dims: &[Dim]) -> Option<(i128, i128)> {
    dims.iter().try_fold((0, 0), |(low, high), dim| {
        let reach = (i128::from(dim.extent) - 1) * i128::from(dim.stride);
        (dim.extent > 0).then_some((low + reach.min(0), high + reach.max(0)))
    })
}

/// Calls `visit` with each point of `dims`, dimension 0 changing fastest.
pub(crate) fn for_each_point(dims: &[Dim], mut visit: impl FnMut(&[i32])) {
    if dims.iter().any(|dim| dim.extent == 0) {
        return;
    }
    let mut point: SmallVec<[i32; 4]> = dims.iter().map(|dim| dim.min).collect();
    'points: loop {
        visit(&point);
        for (coordinate, dim) in point.iter_mut().zip(dims) {
            *coordinate += 1;
            if *coordinate < dim.min + dim.extent {
                continue 'points;
            }
            *coordinate = dim.min;
        }
        return;
    }
}

impl Raw {
    /// Over memory that is only ever on the host.
    #[inline]
    pub fn borrowed(first: *mut u8, ty: Type, dims: Dims) -> Raw {
        Raw { first, ty, dims, mirror: std::ptr::null() }
    }

    /// Brings the newest values to the host, which may be about to change them.
    ///
    /// # Safety
    /// The buffer that this came from is still borrowed.
    #[inline]
    pub unsafe fn to_host(&self, writes: bool) -> Result<(), KernelError> {
        // SAFETY: a mirror lives as long as its buffer.
        unsafe { self.mirror.as_ref() }.map_or(Ok(()), |mirror| mirror.to_host(writes))
    }

    /// Brings memory that another library shares on a device up to date, and takes it as the newest.
    ///
    /// # Safety
    /// The buffer that this came from is still borrowed.
    #[inline]
    pub unsafe fn settle(&self) -> Result<(), KernelError> {
        // SAFETY: a mirror lives as long as its buffer.
        unsafe { self.mirror.as_ref() }.map_or(Ok(()), Mirror::settle)
    }

    /// Where the element at the mins really is, which for shared memory is on a device.
    #[inline]
    pub(crate) fn true_address(&self) -> u64 {
        // SAFETY: a `Raw` is only passed to a call while its buffer is borrowed.
        let mirror = unsafe { self.mirror.as_ref() };
        mirror.map_or(self.first.addr() as u64, |mirror| mirror.true_address(self.first))
    }

    /// Whether nothing but its elements lies between the lowest of them and the highest.
    pub fn is_gapless(&self) -> bool {
        let mut dims: Dims = self.dims.iter().copied().filter(|dim| dim.extent > 1).collect();
        dims.sort_unstable_by_key(|dim| dim.stride.unsigned_abs());
        let mut filled = 1;
        dims.iter().all(|dim| {
            let (stride, before) = (i128::from(dim.stride).abs(), filled);
            filled += stride * i128::from(dim.extent - 1);
            stride <= before
        })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.dims.iter().any(|dim| dim.extent == 0)
    }

    /// Whether the elements fill one run of memory, in the order of `for_each_point`.
    pub fn is_dense(&self) -> bool {
        let mut count = 1i64;
        self.is_empty()
            || self.dims.iter().all(|dim| {
                let packed = dim.extent == 1 || dim.stride == count;
                count = count.saturating_mul(dim.extent.into());
                packed
            })
    }

    /// The address `steps` coordinates along `dim` from `from`.
    #[inline]
    pub fn step(&self, from: *mut u8, dim: Dim, steps: i64) -> *mut u8 {
        let elements = steps.wrapping_mul(dim.stride);
        from.wrapping_offset(elements.wrapping_mul(self.ty.bytes() as i64) as isize)
    }

    #[inline]
    pub fn address(&self, point: &[i32]) -> Option<*mut u8> {
        if point.len() != self.dims.len() {
            return None;
        }
        point.iter().zip(&self.dims).try_fold(self.first, |address, (&coordinate, &dim)| {
            let steps = i64::from(coordinate) - i64::from(dim.min);
            (0..dim.extent.into()).contains(&steps).then(|| self.step(address, dim, steps))
        })
    }

    /// Copies the elements that both have.
    ///
    /// # Safety
    /// The two have one type and rank and share no memory, and `self` may be written.
    pub unsafe fn copy_from(&self, source: &Raw) {
        let (mut to, mut from) = (self.first, source.first);
        let mut axes = SmallVec::<[Axis; 4]>::new();
        for (&a, &b) in self.dims.iter().zip(&source.dims) {
            let min = i64::from(a.min.max(b.min));
            let count = i64::from(a.range().end.min(b.range().end)) - min;
            if count <= 0 {
                return;
            }
            to = self.step(to, a, min - i64::from(a.min));
            from = source.step(from, b, min - i64::from(b.min));
            if count > 1 {
                axes.push(Axis { count: count as isize, to: a.stride as _, from: b.stride as _ });
            }
        }
        axes.sort_by_key(|axis| axis.to.unsigned_abs());
        // SAFETY: the axes walk only elements that both buffers have.
        unsafe {
            match self.ty.bytes() {
                1 => copy::<u8>(to, from, &axes),
                2 => copy::<u16>(to.cast(), from.cast(), &axes),
                4 => copy::<u32>(to.cast(), from.cast(), &axes),
                _ => copy::<u64>(to.cast(), from.cast(), &axes),
            }
        }
    }
}

struct Axis {
    count: isize,
    to: isize,
    from: isize,
}

unsafe fn copy<T: Copy>(to: *mut T, from: *const T, axes: &[Axis]) {
    // SAFETY: the caller vouches for every element that the axes reach.
    unsafe {
        match axes {
            [] => to.write(from.read()),
            [Axis { count, to: 1, from: 1 }] => to.copy_from_nonoverlapping(from, *count as usize),
            [axis] => {
                for i in 0..axis.count {
                    to.offset(i * axis.to).write(from.offset(i * axis.from).read());
                }
            }
            [inner @ .., axis] => {
                for i in 0..axis.count {
                    copy(to.offset(i * axis.to), from.offset(i * axis.from), inner);
                }
            }
        }
    }
}
