//! The caller's buffers, an element at a time.

use oxyhalide_ir::Scalar;

/// A buffer in host memory.
#[derive(Clone, Debug)]
pub struct View {
    /// The element at the mins.
    pub origin: *mut u8,
    /// The shape.
    pub dims: Vec<ViewDim>,
}

/// One dimension of a [`View`].
#[derive(Clone, Copy, Debug)]
pub struct ViewDim {
    /// The first coordinate.
    pub min: i64,
    /// The number of coordinates.
    pub extent: i64,
    /// In elements.
    pub stride: i64,
}

impl View {
    /// A view, with no memory yet, of inclusive ranges laid out with the first innermost.
    pub(super) fn dense(region: impl Iterator<Item = (i64, i64)>) -> View {
        let mut size = 1i64;
        let dims = region.map(|(min, max)| {
            let dim = ViewDim { min, extent: (max - min + 1).max(0), stride: size };
            size = size.saturating_mul(dim.extent);
            dim
        });
        View { origin: std::ptr::null_mut(), dims: dims.collect() }
    }

    pub(super) fn len(&self) -> usize {
        self.dims.iter().fold(1, |len, dim| len.saturating_mul(dim.extent.max(0) as usize))
    }

    /// The point at this place when counting with the first dimension fastest.
    pub(super) fn nth_point(&self, mut n: usize, point: &mut Vec<i32>) {
        point.clear();
        for dim in &self.dims {
            point.push((dim.min + (n % dim.extent as usize) as i64) as i32);
            n /= dim.extent as usize;
        }
    }

    fn address(&self, ty: Scalar, point: &[i32]) -> Option<*mut u8> {
        let mut offset = 0;
        for (dim, &coordinate) in self.dims.iter().zip(point) {
            let along = i64::from(coordinate) - dim.min;
            if along < 0 || along >= dim.extent {
                return None;
            }
            offset += along * dim.stride;
        }
        Some(self.origin.wrapping_offset((offset * i64::from(ty.bytes())) as isize))
    }

    /// `None` outside the buffer.
    ///
    /// # Safety
    /// The view must describe readable elements of type `ty`, and have the point's rank.
    pub(super) unsafe fn read(&self, ty: Scalar, point: &[i32]) -> Option<u64> {
        let address = self.address(ty, point)?;
        // SAFETY: the address is that of one of the view's elements.
        Some(unsafe {
            match ty.bits() {
                1 => (address.read() != 0).into(),
                8 => address.read().into(),
                16 => address.cast::<u16>().read_unaligned().into(),
                32 => address.cast::<u32>().read_unaligned().into(),
                _ => address.cast::<u64>().read_unaligned(),
            }
        })
    }

    /// Writes every element, in the order of [`View::nth_point`].
    ///
    /// # Safety
    /// The view must describe writable elements of type `ty`.
    pub(super) unsafe fn fill(&self, ty: Scalar, values: &[u64]) {
        let mut point = Vec::new();
        for (n, &value) in values.iter().enumerate() {
            self.nth_point(n, &mut point);
            let address = self.address(ty, &point).expect("the point is the view's own");
            // SAFETY: the address is that of one of the view's elements.
            unsafe {
                match ty.bytes() {
                    1 => address.write(value as u8),
                    2 => address.cast::<u16>().write_unaligned(value as u16),
                    4 => address.cast::<u32>().write_unaligned(value as u32),
                    _ => address.cast::<u64>().write_unaligned(value),
                }
            }
        }
    }
}
