//! Exchange with the `ndarray` crate.

use super::error::refuse;
use super::{Array, DType, Element, Loan, Result};
use ndarray::{ArrayD, ArrayViewD, Dimension};

impl Array {
    /// Takes over the memory of an `ndarray` array, whatever its strides. For a view, pass
    /// `view.to_owned()`.
    pub fn from_ndarray<T: Element, D: Dimension + 'static>(
        mut array: ndarray::Array<T, D>,
    ) -> Result<Array> {
        let (first, shape) = (array.as_mut_ptr().cast(), array.shape().to_vec());
        let in_bytes = |stride: &isize| stride.wrapping_mul(size_of::<T>() as isize);
        let strides: Vec<_> = array.strides().iter().map(in_bytes).collect();
        let loan = Loan { is_writable: true, may_change: false };
        // SAFETY: the array owns these elements, which stay where they are when it moves.
        unsafe { Array::from_raw(first, T::DTYPE, &shape, &strides, loan, array) }
    }

    /// A copy of the elements, which must be of type `T`.
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayD<T>> {
        Ok(ArrayD::from_shape_vec(self.shape(), self.to_vec()?).expect("the sizes agree"))
    }

    /// Calls `read` with the elements, which must be of type `T`. Numbers that fill the array's own
    /// memory in row-major order are not copied. Assignments made meanwhile do not show.
    pub fn with_ndarray<T: Element, R>(&self, read: impl FnOnce(ArrayViewD<T>) -> R) -> Result<R> {
        if self.dtype() != T::DTYPE {
            refuse!(Type, "the array holds {}, not {}", self.dtype(), T::DTYPE);
        }
        // Foreign memory may have brought in bytes that are not valid as `bool`.
        if T::DTYPE == DType::Bool || self.size() == 0 {
            return Ok(read(self.to_ndarray()?.view()));
        }
        let memory = self.dense_memory()?;
        memory.fetch(false)?;
        let first = memory.address(T::DTYPE, 0).cast_const().cast();
        // SAFETY: the memory holds exactly these elements, and is not written while we hold it.
        Ok(read(unsafe { ArrayViewD::from_shape_ptr(self.shape(), first) }))
    }
}
