//! Arrays from Rust's values, and back.

use super::array::reserved;
use super::error::{refuse, tuple};
use super::graph::{Node, Value};
use super::layout::checked_size;
use super::memory::Memory;
use super::{Array, DType, Device, Result, Scalar};

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that holds one element. A complex number is its real and its imaginary part.
pub trait Element: sealed::Sealed + Copy + Send + Sync + 'static {
    /// The type of an array of these.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($element:ty => $dtype:ident),*) => {$(
        impl sealed::Sealed for $element {}
        impl Element for $element {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64);
elements!(u8 => U8, u16 => U16, u32 => U32, u64 => U64);
elements!(half::f16 => F16, half::bf16 => BF16, f32 => F32, f64 => F64);
elements!([f32; 2] => C64, [f64; 2] => C128);

fn check_count(count: usize, each: usize, shape: &[usize], what: &str) -> Result<()> {
    let needed = checked_size(shape)? * each;
    if count != needed {
        refuse!(Value, "an array of shape {} needs {needed} {what}, not {count}", tuple(shape));
    }
    Ok(())
}

impl Array {
    /// An array with one value throughout. It takes no memory until it is written or evaluated.
    pub fn full(
        shape: &[usize],
        value: impl Into<Scalar>,
        dtype: DType,
        device: Device,
    ) -> Result<Array> {
        checked_size(shape)?;
        device.check()?;
        Ok(Node::array(dtype, device, shape, Value::Constant(value.into().encode(dtype)?)))
    }

    /// The `I64` numbers from 0 upwards, in row-major order. They take no memory either.
    pub fn positions(shape: &[usize], device: Device) -> Result<Array> {
        checked_size(shape)?;
        device.check()?;
        Ok(Node::array(DType::I64, device, shape, Value::Positions))
    }

    /// Takes over values that are in row-major order, without a copy.
    pub fn from_vec<T: Element>(mut values: Vec<T>, shape: &[usize]) -> Result<Array> {
        check_count(values.len(), 1, shape, "elements")?;
        let (start, bytes) = (values.as_mut_ptr().cast(), size_of_val(&values[..]));
        // SAFETY: the vector's memory does not move with it, and nothing else has it.
        let memory = unsafe { Memory::given(start, bytes, None, values) };
        Ok(Array::from_memory(memory, T::DTYPE, Device::Cpu, shape))
    }

    /// Converts numbers that are in row-major order. An integer that does not fit is an error.
    pub fn from_scalars(values: &[Scalar], shape: &[usize], dtype: DType) -> Result<Array> {
        check_count(values.len(), 1, shape, "elements")?;
        let memory = Memory::new(dtype, values.len(), Device::Cpu)?;
        for (offset, value) in (0..).zip(values) {
            // SAFETY: the memory is new.
            unsafe { memory.set_bits(dtype, offset, value.encode(dtype)?) };
        }
        Ok(Array::from_memory(memory, dtype, Device::Cpu, shape))
    }

    /// Copies elements that are in row-major order, and in this machine's byte order.
    pub fn from_bytes(bytes: &[u8], shape: &[usize], dtype: DType) -> Result<Array> {
        check_count(bytes.len(), dtype.bytes(), shape, "bytes")?;
        let memory = Memory::new(DType::U8, bytes.len(), Device::Cpu)?;
        // SAFETY: the memory is new, and has this many bytes.
        unsafe { memory.address(dtype, 0).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(Array::from_memory(memory, dtype, Device::Cpu, shape))
    }

    /// The elements in row-major order. `T` must be their type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if T::DTYPE != self.dtype() {
            refuse!(Type, "the array holds {}, not {}; `cast` it first", self.dtype(), T::DTYPE);
        }
        // SAFETY: `T` is the type of an element.
        unsafe { self.collect() }
    }

    /// The elements in row-major order, and in this machine's byte order.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        // SAFETY: any byte is a `u8`.
        unsafe { self.collect() }
    }

    /// The elements in row-major order.
    pub fn to_scalars(&self) -> Result<Vec<Scalar>> {
        let (mut values, dtype) = (reserved(self.size())?, self.dtype());
        let memory = self.node.host_memory()?;
        self.layout
            .for_each(|offset| values.push(Scalar::decode(dtype, memory.bits(dtype, offset))));
        Ok(values)
    }

    /// # Safety
    /// The bytes of an element are those of a whole number of `T`.
    unsafe fn collect<T>(&self) -> Result<Vec<T>> {
        let (dtype, each) = (self.dtype(), self.dtype().bytes());
        let count = self.size() * each / size_of::<T>();
        let mut values = reserved::<T>(count)?;
        if count == 0 {
            return Ok(values);
        }
        let (memory, start) = (self.node.host_memory()?, values.as_mut_ptr().cast::<u8>());
        let (mut next, mut runs) = (start, self.layout.runs());
        let row =
            if runs.first().is_some_and(|run| run.stride == 1) { runs.remove(0).length } else { 1 };
        // SAFETY: each row lies within the memory, and together they fill the list. Foreign memory
        // may have any byte for true, which is put right before the list is used.
        unsafe {
            super::layout::walk(&runs, self.layout.offset, &mut |offset| {
                next.copy_from_nonoverlapping(memory.address(dtype, offset), row * each);
                next = next.add(row * each);
            });
            if dtype == DType::Bool {
                let bytes = std::slice::from_raw_parts_mut(start, count);
                bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
            }
            values.set_len(count);
        }
        Ok(values)
    }
}
