//! Strided arrays, owned or borrowed, typed or not.

mod access;
#[cfg(feature = "ndarray")]
mod arrays;
mod create;
mod error;
mod geometry;
pub(crate) mod raw;
mod residence;

pub use error::BufferError;
pub use residence::CudaPointer;

use crate::device::mirror::Mirror;
use crate::{Element, Type};
use raw::Raw;
use std::marker::PhantomData;
use std::sync::Arc;

/// The greatest number of dimensions that a buffer may have.
pub const MAX_RANK: usize = 32;

/// The coordinates that a buffer has in one dimension, and how far apart they are in memory.
///
/// In a buffer, `extent` is never negative and `min + extent` fits an `i32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dim {
    /// The least coordinate.
    pub min: i32,
    /// The number of coordinates.
    pub extent: i32,
    /// The distance between neighbours, in elements.
    pub stride: i64,
}

impl Dim {
    /// A dimension with these fields.
    pub const fn new(min: i32, extent: i32, stride: i64) -> Dim {
        Dim { min, extent, stride }
    }

    /// The coordinates, from `min` up to but not including `min + extent`.
    pub const fn range(self) -> std::ops::Range<i32> {
        self.min..self.min.saturating_add(self.extent)
    }
}

/// An array of any rank, whose coordinates may start anywhere.
///
/// Dimension 0 is the innermost, so an image is indexed `[x, y]`. `T` is an [`Element`] or
/// [`Untyped`], and `S` says who owns the memory. Each combination has a name:
///
/// | | Owned | Borrowed | Borrowed for writing |
/// |---|---|---|---|
/// | Typed | `Buffer<T>` | [`View`] | [`ViewMut`] |
/// | Untyped | [`AnyBuffer`] | [`AnyView`] | [`AnyViewMut`] |
///
/// Methods that change the shape, such as [`crop`](Self::crop), take the buffer by value and copy
/// nothing. Call them on a [`view`](Self::view) to keep the original.
///
/// What a GPU writes to an owned buffer stays there until the host reads it, which brings it back.
/// Reading panics if the device has failed; [`copy_to_host`](Self::copy_to_host) returns that.
pub struct Buffer<T, S = Owned> {
    // Every element that `raw` describes is initialised, aligned and lent by `storage`. When `T`
    // is an `Element`, `raw.ty` is its type.
    raw: Raw,
    storage: S,
    element: PhantomData<T>,
}

/// A buffer that borrows its elements.
pub type View<'a, T> = Buffer<T, Shared<'a>>;
/// A buffer that borrows its elements for writing.
pub type ViewMut<'a, T> = Buffer<T, Exclusive<'a>>;
/// An owned buffer whose element type is known only at run time.
pub type AnyBuffer = Buffer<Untyped>;
/// A [`View`] of any element type: what a kernel takes as an input.
pub type AnyView<'a> = Buffer<Untyped, Shared<'a>>;
/// A [`ViewMut`] of any element type: what a kernel takes as an output.
pub type AnyViewMut<'a> = Buffer<Untyped, Exclusive<'a>>;

/// Stands for the element type of a buffer when that is known only at run time.
#[derive(Clone, Copy, Debug)]
pub enum Untyped {}

/// The storage of a buffer that owns its elements.
pub struct Owned {
    /// Not a box, since `Raw` points into it.
    _owner: Arc<dyn Send + Sync>,
}

impl<T> Buffer<T> {
    /// Over `bytes` of memory from `start` on, which `owner` holds for this buffer alone.
    ///
    /// # Safety
    /// That range is initialised, and has every element of `raw`.
    pub(crate) unsafe fn owning(
        raw: Raw,
        start: *mut u8,
        bytes: usize,
        owner: impl Send + Sync + 'static,
    ) -> Self {
        // SAFETY: the range lives as long as the mirror.
        let held = Arc::new((unsafe { Mirror::new(start, bytes) }, owner));
        Buffer::assemble(Raw { mirror: &held.0, ..raw }, Owned { _owner: held })
    }

    /// Another owner of the same elements, for languages in which arrays share memory.
    ///
    /// # Safety
    /// The elements are never written through one while they are in use through another.
    #[doc(hidden)]
    pub unsafe fn co_owner(&self) -> Self {
        Buffer::assemble(self.raw.clone(), Owned { _owner: self.storage._owner.clone() })
    }
}

/// The storage of a [`View`].
#[derive(Clone, Copy)]
pub struct Shared<'a>(PhantomData<&'a ()>);

/// The storage of a [`ViewMut`].
pub struct Exclusive<'a>(PhantomData<&'a mut ()>);

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Owned {}
    impl Sealed for super::Shared<'_> {}
    impl Sealed for super::Exclusive<'_> {}
}

/// [`Owned`], [`Shared`] or [`Exclusive`].
pub trait Storage: sealed::Sealed + Send + Sync {}
impl Storage for Owned {}
impl Storage for Shared<'_> {}
impl Storage for Exclusive<'_> {}

/// Storage that can be written: [`Owned`] or [`Exclusive`].
pub trait StorageMut: Storage {}
impl StorageMut for Owned {}
impl StorageMut for Exclusive<'_> {}

// SAFETY: elements are plain numbers, written only through `&mut` of storage that is not shared.
unsafe impl<T, S: Storage> Send for Buffer<T, S> {}
// SAFETY: as above.
unsafe impl<T, S: Storage> Sync for Buffer<T, S> {}

impl<T, S: Storage> Buffer<T, S> {
    fn assemble(raw: Raw, storage: S) -> Self {
        Buffer { raw, storage, element: PhantomData }
    }

    /// The type of the elements.
    pub fn ty(&self) -> Type {
        self.raw.ty
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.raw.dims.len()
    }

    /// Every dimension, from 0 upwards.
    pub fn dims(&self) -> &[Dim] {
        &self.raw.dims
    }

    /// One dimension. Panics if the buffer has no such dimension.
    #[track_caller]
    pub fn dim(&self, dim: usize) -> Dim {
        self.raw.dims[dim]
    }

    /// The least coordinate of each dimension.
    pub fn mins(&self) -> Vec<i32> {
        self.dims().iter().map(|dim| dim.min).collect()
    }

    /// The extent of each dimension.
    pub fn extents(&self) -> Vec<i32> {
        self.dims().iter().map(|dim| dim.extent).collect()
    }

    /// The extent of dimension 0, or 1 if there is none.
    pub fn width(&self) -> i32 {
        self.dims().first().map_or(1, |dim| dim.extent)
    }

    /// The extent of dimension 1, or 1 if there is none.
    pub fn height(&self) -> i32 {
        self.dims().get(1).map_or(1, |dim| dim.extent)
    }

    /// The extent of dimension 2, or 1 if there is none.
    pub fn channels(&self) -> i32 {
        self.dims().get(2).map_or(1, |dim| dim.extent)
    }

    /// The number of elements, which is 1 at rank 0.
    pub fn len(&self) -> usize {
        self.dims().iter().fold(1, |count, dim| count.saturating_mul(dim.extent as usize))
    }

    /// Whether some dimension has no coordinates.
    pub fn is_empty(&self) -> bool {
        self.raw.is_empty()
    }

    /// The address of the element at the mins, good until a GPU next writes the buffer.
    pub fn as_ptr(&self) -> *const u8 {
        self.on_host(false);
        self.raw.first
    }

    /// Borrows the elements.
    pub fn view(&self) -> View<'_, T> {
        Buffer::assemble(self.raw.clone(), Shared(PhantomData))
    }

    /// The same buffer, with its element type known only at run time.
    pub fn untyped(self) -> Buffer<Untyped, S> {
        Buffer::assemble(self.raw, self.storage)
    }

    /// The same buffer with its element type named, or an error if it has another.
    pub fn typed<U: Element>(self) -> Result<Buffer<U, S>, BufferError> {
        if self.ty() != U::TYPE {
            return Err(BufferError::WrongType { expected: U::TYPE, found: self.ty() });
        }
        Ok(Buffer::assemble(self.raw, self.storage))
    }
}

impl<T, S: StorageMut> Buffer<T, S> {
    /// Borrows the elements for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        Buffer::assemble(self.raw.clone(), Exclusive(PhantomData))
    }

    /// The address of the element at the mins, for writing until a GPU next uses the buffer.
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.on_host(true);
        self.raw.first
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        Buffer::assemble(self.raw.clone(), self.storage)
    }
}

impl<'a, T, S: Storage> From<&'a Buffer<T, S>> for AnyView<'a> {
    fn from(buffer: &'a Buffer<T, S>) -> Self {
        buffer.view().untyped()
    }
}

impl<'a, T, S: StorageMut> From<&'a mut Buffer<T, S>> for AnyViewMut<'a> {
    fn from(buffer: &'a mut Buffer<T, S>) -> Self {
        buffer.view_mut().untyped()
    }
}

impl<T: Element, S: Storage> From<Buffer<T, S>> for Buffer<Untyped, S> {
    fn from(buffer: Buffer<T, S>) -> Self {
        buffer.untyped()
    }
}

/// Prints the type and shape, not the elements.
impl<T, S: Storage> std::fmt::Debug for Buffer<T, S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ranges: Vec<_> = self.dims().iter().map(|dim| dim.range()).collect();
        write!(f, "Buffer<{}>{ranges:?}", self.ty())
    }
}
