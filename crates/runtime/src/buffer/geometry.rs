//! Changes of shape that copy nothing.

use super::raw::{Dims, check_dims};
use super::{Buffer, BufferError, Dim, Storage};

impl<T, S: Storage> Buffer<T, S> {
    fn checked_dim(&self, dim: usize) -> Result<Dim, BufferError> {
        self.dims().get(dim).copied().ok_or(BufferError::NoSuchDimension { dim, rank: self.rank() })
    }

    fn check_rank(&self, found: usize) -> Result<(), BufferError> {
        let expected = self.rank();
        if found == expected { Ok(()) } else { Err(BufferError::WrongRank { expected, found }) }
    }

    /// Keeps `extent` coordinates of `dim`, from `min`. Elements keep their coordinates.
    pub fn crop(mut self, dim: usize, min: i32, extent: i32) -> Result<Self, BufferError> {
        let old = self.checked_dim(dim)?;
        let (asked, covered) = (i64::from(min)..i64::from(min) + i64::from(extent), old.range());
        if extent < 0 {
            return Err(BufferError::NegativeExtent { dim, extent });
        }
        if min < covered.start || asked.end > covered.end.into() {
            return Err(BufferError::OutOfRange { dim, asked, covered });
        }
        self.raw.first = self.raw.step(self.raw.first, old, asked.start - i64::from(old.min));
        self.raw.dims[dim] = Dim { min, extent, ..old };
        Ok(self)
    }

    /// Removes `dim`, keeping the elements whose coordinate there is `at`.
    pub fn slice(self, dim: usize, at: i32) -> Result<Self, BufferError> {
        let mut buffer = self.crop(dim, at, 1)?;
        buffer.raw.dims.remove(dim);
        Ok(buffer)
    }

    /// Inserts a dimension at `dim` whose only coordinate is `at`.
    pub fn embed(mut self, dim: usize, at: i32) -> Result<Self, BufferError> {
        let stride = match dim.checked_sub(1) {
            Some(inner) => {
                let inner = self.checked_dim(inner)?;
                inner.stride.saturating_mul(inner.extent.into())
            }
            None => 1,
        };
        self.raw.dims.insert(dim, Dim::new(at, 1, stride));
        check_dims(self.dims())?;
        Ok(self)
    }

    /// Swaps two dimensions.
    pub fn transpose(mut self, a: usize, b: usize) -> Result<Self, BufferError> {
        self.checked_dim(a.max(b))?;
        self.raw.dims.swap(a, b);
        Ok(self)
    }

    /// Reorders the dimensions: the new dimension `d` is the old `order[d]`.
    pub fn permute(mut self, order: impl AsRef<[usize]>) -> Result<Self, BufferError> {
        let order = order.as_ref();
        self.check_rank(order.len())?;
        let mut dims = Dims::new();
        for (place, &dim) in order.iter().enumerate() {
            if order[..place].contains(&dim) {
                return Err(BufferError::RepeatedDimension { dim });
            }
            dims.push(self.checked_dim(dim)?);
        }
        self.raw.dims = dims;
        Ok(self)
    }

    /// Reverses the order of the elements along `dim`, which keeps its range of coordinates.
    pub fn flip(mut self, dim: usize) -> Result<Self, BufferError> {
        let old = self.checked_dim(dim)?;
        self.raw.first = self.raw.step(self.raw.first, old, (old.extent - 1).max(0).into());
        self.raw.dims[dim].stride = old.stride.wrapping_neg();
        Ok(self)
    }

    /// Adds `offset` to every coordinate of `dim`.
    pub fn translate(mut self, dim: usize, offset: i32) -> Result<Self, BufferError> {
        let min = self.checked_dim(dim)?.min.checked_add(offset);
        self.raw.dims[dim].min = min.ok_or(BufferError::CoordinateOverflow { dim })?;
        check_dims(self.dims())?;
        Ok(self)
    }

    /// Translates every dimension so that it starts at the coordinate given.
    pub fn with_mins(mut self, mins: impl AsRef<[i32]>) -> Result<Self, BufferError> {
        let mins = mins.as_ref();
        self.check_rank(mins.len())?;
        for (dim, &min) in self.raw.dims.iter_mut().zip(mins) {
            dim.min = min;
        }
        check_dims(self.dims())?;
        Ok(self)
    }
}
