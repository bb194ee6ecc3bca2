//! Buffers over `ndarray` views. The axes are reversed, so a row-major array has stride 1 in
//! dimension 0.

use super::raw::Dims;
use super::{AnyView, AnyViewMut, Buffer, BufferError, Dim, Storage, View, ViewMut};
use crate::Element;
use ndarray::{ArrayD, ArrayView, ArrayViewMut, Dimension};

fn reversed_dims(shape: &[usize], strides: &[isize]) -> Result<Dims, BufferError> {
    let axes = shape.iter().zip(strides).rev().enumerate();
    axes.map(|(dim, (&extent, &stride))| {
        let extent = extent.try_into().map_err(|_| BufferError::CoordinateOverflow { dim })?;
        Ok(Dim::new(0, extent, stride as i64))
    })
    .collect()
}

impl<'a, T: Element> View<'a, T> {
    /// Borrows an array with its axes reversed: `array[[y, x]]` is `view[[x, y]]`.
    pub fn from_array(array: ArrayView<'a, T, impl Dimension>) -> Result<Self, BufferError> {
        let dims = reversed_dims(array.shape(), array.strides())?;
        // SAFETY: these are the array's own elements, borrowed for `'a`.
        unsafe { AnyView::from_raw_parts(array.as_ptr().cast(), T::TYPE, &dims) }?.typed()
    }
}

impl<'a, T: Element> ViewMut<'a, T> {
    /// Borrows an array with its axes reversed: `array[[y, x]]` is `view[[x, y]]`.
    pub fn from_array(mut array: ArrayViewMut<'a, T, impl Dimension>) -> Result<Self, BufferError> {
        let dims = reversed_dims(array.shape(), array.strides())?;
        // SAFETY: these are the array's own elements, borrowed exclusively for `'a`.
        unsafe { AnyViewMut::from_raw_parts(array.as_mut_ptr().cast(), T::TYPE, &dims) }?.typed()
    }
}

impl<T: Element, S: Storage> Buffer<T, S> {
    /// A row-major copy with the axes reversed and indexed from 0.
    pub fn to_array(&self) -> ArrayD<T> {
        let shape: Vec<_> = self.dims().iter().rev().map(|dim| dim.extent as usize).collect();
        ArrayD::from_shape_vec(shape, self.to_vec()).expect("there is an element for each point")
    }
}
