//! Reading and writing a buffer's elements.

use super::raw::for_each_point;
use super::{Buffer, BufferError, Storage, StorageMut};
use crate::{Element, Type};
use std::ops::{Index, IndexMut};

impl<T, S: Storage> Buffer<T, S> {
    /// Whether the buffer has an element at `point`.
    pub fn contains(&self, point: impl AsRef<[i32]>) -> bool {
        self.raw.address(point.as_ref()).is_some()
    }

    /// Calls `visit` with each point of the buffer, dimension 0 changing fastest.
    pub fn for_each_point(&self, visit: impl FnMut(&[i32])) {
        for_each_point(self.dims(), visit);
    }

    /// The bits of the element at `point`, zero-extended, if there is one.
    #[inline]
    pub fn get_raw(&self, point: impl AsRef<[i32]>) -> Option<u64> {
        let address = self.raw.address(point.as_ref())?;
        self.on_host(false);
        // SAFETY: the address is that of an element of this size.
        Some(unsafe {
            match self.ty().bytes() {
                1 => address.read().into(),
                2 => address.cast::<u16>().read().into(),
                4 => address.cast::<u32>().read().into(),
                _ => address.cast::<u64>().read(),
            }
        })
    }

    #[track_caller]
    #[inline]
    fn expect_address(&self, point: &[i32], writes: bool) -> *mut u8 {
        self.on_host(writes);
        match self.raw.address(point) {
            Some(address) => address,
            None => panic!("{point:?} is outside {self:?}"),
        }
    }
}

impl<T, S: StorageMut> Buffer<T, S> {
    /// Sets the element at `point` from the low bits of `bits`. Panics if there is none.
    #[track_caller]
    #[inline]
    pub fn set_raw(&mut self, point: impl AsRef<[i32]>, bits: u64) {
        let address = self.expect_address(point.as_ref(), true);
        // SAFETY: the address is that of an element of this size, and a bool stays 0 or 1.
        unsafe {
            match self.ty().bytes() {
                1 if self.ty() == Type::Bool => address.write(bits as u8 & 1),
                1 => address.write(bits as u8),
                2 => address.cast::<u16>().write(bits as u16),
                4 => address.cast::<u32>().write(bits as u32),
                _ => address.cast::<u64>().write(bits),
            }
        }
    }

    /// Copies the elements at the coordinates that both buffers have, and leaves the rest.
    pub fn copy_from<U>(&mut self, source: &Buffer<U, impl Storage>) -> Result<(), BufferError> {
        if source.ty() != self.ty() {
            return Err(BufferError::WrongType { expected: self.ty(), found: source.ty() });
        }
        if source.rank() != self.rank() {
            return Err(BufferError::WrongRank { expected: self.rank(), found: source.rank() });
        }
        source.on_host(false);
        self.on_host(true);
        // SAFETY: types and ranks agree, and `self` is borrowed exclusively.
        unsafe { self.raw.copy_from(&source.raw) };
        Ok(())
    }
}

impl<T: Element, S: Storage> Buffer<T, S> {
    /// The element at `point`, if there is one.
    #[inline]
    pub fn get(&self, point: impl AsRef<[i32]>) -> Option<T> {
        self.get_raw(point).map(T::from_raw)
    }

    /// The elements, dimension 0 changing fastest, if that is how they lie in memory.
    pub fn as_slice(&self) -> Option<&[T]> {
        if self.is_empty() {
            return Some(&[]);
        }
        // SAFETY: a dense buffer's elements are one run that starts at the first.
        let slice = || unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), self.len()) };
        self.raw.is_dense().then(slice)
    }

    /// A copy of the elements, dimension 0 changing fastest.
    pub fn to_vec(&self) -> Vec<T> {
        if let Some(elements) = self.as_slice() {
            return elements.to_vec();
        }
        let mut elements = vec![T::default(); self.len()];
        super::ViewMut::from_slice(&mut elements, self.extents())
            .and_then(|dense| dense.with_mins(self.mins())?.copy_from(self))
            .expect("the shape is that of a buffer");
        elements
    }
}

impl<T: Element, S: StorageMut> Buffer<T, S> {
    /// The elements, dimension 0 changing fastest, if that is how they lie in memory.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        if self.is_empty() {
            return Some(&mut []);
        }
        let (first, len) = (self.as_mut_ptr().cast(), self.len());
        // SAFETY: a dense buffer's elements are one run that starts at the first.
        self.raw.is_dense().then(|| unsafe { std::slice::from_raw_parts_mut(first, len) })
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) {
        match self.as_mut_slice() {
            Some(elements) => elements.fill(value),
            None => self.fill_with(|_| value),
        }
    }

    /// Sets each element to `value` of its point, dimension 0 changing fastest.
    pub fn fill_with(&mut self, mut value: impl FnMut(&[i32]) -> T) {
        for_each_point(&self.raw.dims.clone(), |point| self[point] = value(point));
    }
}

/// Takes an array or slice of coordinates. Panics if the buffer has no such point.
impl<T: Element, S: Storage, P: AsRef<[i32]>> Index<P> for Buffer<T, S> {
    type Output = T;

    #[inline]
    fn index(&self, point: P) -> &T {
        // SAFETY: the address is that of an element, which is a `T`.
        unsafe { &*self.expect_address(point.as_ref(), false).cast() }
    }
}

impl<T: Element, S: StorageMut, P: AsRef<[i32]>> IndexMut<P> for Buffer<T, S> {
    #[inline]
    fn index_mut(&mut self, point: P) -> &mut T {
        // SAFETY: the address is that of an element, which is a `T`, and `self` is exclusive.
        unsafe { &mut *self.expect_address(point.as_ref(), true).cast() }
    }
}

/// Buffers are equal when they have the same coordinates and equal elements, whatever the strides.
impl<T: Element, S: Storage, R: Storage> PartialEq<Buffer<T, R>> for Buffer<T, S> {
    fn eq(&self, other: &Buffer<T, R>) -> bool {
        let mut equal = self.mins() == other.mins() && self.extents() == other.extents();
        if equal {
            self.for_each_point(|point| equal &= self[point] == other[point]);
        }
        equal
    }
}
