//! Sorting, searching and sets. These run at once on the processor, over keys that compare as the
//! elements do: the two zeros are equal, and NaN is greatest.

use super::array::{common_device, reserved};
use super::error::{refuse, tuple};
use super::memory::Memory;
use super::scalar::Bits;
use super::{Array, DType, Device, Kind, Result, Scalar, tape};

const NAN_KEY: u64 = u64::MAX;

/// What [`Array::unique`] gives. Positions count in row-major order, and are `I64` like the counts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unique {
    /// The distinct elements in ascending order. Each NaN differs from every other.
    pub values: Array,
    /// Where each first occurs.
    pub indices: Array,
    /// For each element of the array, its position in `values`.
    pub inverse_indices: Array,
    /// How often each occurs.
    pub counts: Array,
}

impl Array {
    /// The elements in order along an axis. Equal ones keep their order, and NaN is greatest.
    pub fn sort(&self, axis: isize, descending: bool) -> Result<Array> {
        if tape::is_recording() {
            return self.take_along_axis(&self.argsort(axis, descending)?, axis);
        }
        let (rows, dtype) = (self.moveaxis(&[axis], &[-1])?, self.dtype());
        let (key, flip) = (real_key(dtype)?, if descending { !0 } else { 0 });
        let mut elements = rows.keys_by(|[bits, _]| bits)?;
        for row in elements.chunks_mut(rows.row_length()) {
            row.sort_by_key(|&bits| key(bits) ^ flip);
        }
        let memory = Memory::new(dtype, elements.len(), Device::Cpu)?;
        for (offset, bits) in (0..).zip(elements) {
            // SAFETY: the memory is new.
            unsafe { memory.set_bits(dtype, offset, [bits, 0]) };
        }
        let sorted = Array::from_memory(memory, dtype, Device::Cpu, rows.shape());
        sorted.to_device(self.device())?.moveaxis(&[-1], &[axis])
    }

    /// The positions along an axis from which [`sort`](Array::sort) takes its elements.
    pub fn argsort(&self, axis: isize, descending: bool) -> Result<Array> {
        let rows = self.moveaxis(&[axis], &[-1])?;
        let length = rows.row_length();
        let (mut order, mut pairs) = (reserved(rows.size())?, reserved(length)?);
        for row in rows.keys()?.chunks(length) {
            pairs.extend(row.iter().map(|&key| if descending { !key } else { key }).zip(0i64..));
            pairs.sort_unstable();
            order.extend(pairs.drain(..).map(|(_, at)| at));
        }
        self.positions_from(order, rows.shape())?.moveaxis(&[-1], &[axis])
    }

    /// Where each of `values` would go in this ascending vector: before any equal elements, or
    /// after them if `is_right` is set.
    pub fn searchsorted(&self, values: &Array, is_right: bool) -> Result<Array> {
        if self.ndim() != 1 {
            refuse!(Value, "only a vector can be searched, not shape {}", tuple(self.shape()));
        }
        common_device([self, values])?;
        let dtype = self.dtype().promote(values.dtype());
        let (known, sought) = (self.cast(dtype)?.keys()?, values.cast(dtype)?.keys()?);
        let place = |key| known.partition_point(|&own| own < key || is_right && own == key) as i64;
        self.positions_from(sought.into_iter().map(place).collect(), values.shape())
    }

    /// The distinct elements. Complex ones are ordered by their real parts first.
    pub fn unique(&self) -> Result<Unique> {
        if !self.dtype().is_complex() {
            let nan = self.dtype().is_inexact().then_some(NAN_KEY);
            return self.distinct(self.keys()?, nan);
        }
        let key = real_key(self.dtype().real())?;
        let keys = self.keys_by(|parts| {
            let pair = parts.map(&key);
            if pair.contains(&NAN_KEY) { [NAN_KEY; 2] } else { pair }
        })?;
        self.distinct(keys, Some([NAN_KEY; 2]))
    }

    fn distinct<K: Ord + Copy>(&self, keys: Vec<K>, nan: Option<K>) -> Result<Unique> {
        let (mut pairs, mut inverse) = (reserved(keys.len())?, reserved(keys.len())?);
        pairs.extend(keys.into_iter().zip(0i64..));
        pairs.sort_unstable();
        inverse.resize(pairs.len(), 0);
        let (mut firsts, mut counts) = (Vec::new(), Vec::new());
        for group in pairs.chunk_by(|a, b| a.0 == b.0 && Some(a.0) != nan) {
            group.iter().for_each(|&(_, at)| inverse[at as usize] = firsts.len() as i64);
            firsts.push(group[0].1);
            counts.push(group.len() as i64);
        }
        let shape = [firsts.len()];
        let indices = self.positions_from(firsts, &shape)?;
        Ok(Unique {
            values: self.flatten()?.take(&indices, 0)?,
            indices,
            inverse_indices: self.positions_from(inverse, self.shape())?,
            counts: self.positions_from(counts, &shape)?,
        })
    }

    fn positions_from(&self, positions: Vec<i64>, shape: &[usize]) -> Result<Array> {
        Array::from_vec(positions, shape)?.to_device(self.device())
    }

    /// The length of the last axis, or 1 if there are no elements to cut into rows.
    fn row_length(&self) -> usize {
        if self.size() == 0 { 1 } else { self.shape()[self.ndim() - 1] }
    }

    fn keys(&self) -> Result<Vec<u64>> {
        let key = real_key(self.dtype())?;
        self.keys_by(|[bits, _]| key(bits))
    }

    fn keys_by<K>(&self, key: impl Fn(Bits) -> K) -> Result<Vec<K>> {
        let (mut keys, dtype) = (reserved(self.size())?, self.dtype());
        let memory = self.node.host_memory()?;
        self.layout.for_each(|at| keys.push(key(memory.bits(dtype, at))));
        Ok(keys)
    }
}

/// The function from an element's bits to its key.
fn real_key(dtype: DType) -> Result<impl Fn(u64) -> u64> {
    let top = 1u64 << (8 * dtype.real().bytes() - 1);
    let (sign, infinity) = match dtype.kind() {
        Kind::Complex => refuse!(Type, "complex numbers have no order; take `real` or `abs` first"),
        Kind::Float => (top, Some(Scalar::Float(f64::INFINITY).encode(dtype)?[0])),
        Kind::Signed => (top, None),
        Kind::Bool | Kind::Unsigned => (0, None),
    };
    Ok(move |bits: u64| {
        let Some(infinity) = infinity else { return bits ^ sign };
        let magnitude = bits & !sign;
        let key = if bits & sign == 0 { sign + magnitude } else { sign - magnitude };
        if magnitude > infinity { NAN_KEY } else { key }
    })
}
