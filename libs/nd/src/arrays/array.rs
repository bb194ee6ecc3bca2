//! The array itself.

use super::error::{refuse, tuple};
use super::graph::{Node, Value};
use super::layout::Layout;
use super::memory::Memory;
use super::{DType, Device, Result, Scalar, tape};
use std::fmt;
use std::sync::Arc;

/// An array of any rank, with NumPy's order of axes and its broadcasting.
///
/// Operations are recorded, and run as fused kernels when a value is needed. They return errors of
/// shape and type at once. A clone is a view of the same elements, as a slice is; use
/// [`copy`](Array::copy) for separate ones.
///
/// ```
/// use oxyhalide_nd::{Array, Unary};
///
/// let x = Array::from_vec(vec![1f32, 4.0, 9.0, 16.0], &[2, 2])?;
/// let roots = x.unary(Unary::Sqrt)?;
/// let sums = (&roots * 10)?.sum(Some(&[1]), false)?;
/// assert_eq!(sums.to_vec::<f32>()?, [30.0, 70.0]);
/// # Ok::<(), oxyhalide_nd::Error>(())
/// ```
#[derive(Clone)]
pub struct Array {
    pub(crate) node: Arc<Node>,
    pub(crate) layout: Layout,
}

/// An array or a plain number.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Operand<'a> {
    Array(&'a Array),
    Scalar(Scalar),
}

impl<'a> From<&'a Array> for Operand<'a> {
    fn from(array: &'a Array) -> Self {
        Operand::Array(array)
    }
}

impl<T: Into<Scalar>> From<T> for Operand<'_> {
    fn from(scalar: T) -> Self {
        Operand::Scalar(scalar.into())
    }
}

impl Operand<'_> {
    pub(crate) fn to_array(self, dtype: DType, device: Device) -> Result<Array> {
        match self {
            Operand::Array(array) => array.cast(dtype),
            Operand::Scalar(value) => {
                Ok(Node::array(dtype, device, &[], Value::Constant(value.encode(dtype)?)))
            }
        }
    }
}

/// The device that all the arrays are on.
pub(crate) fn common_device<'a>(arrays: impl IntoIterator<Item = &'a Array>) -> Result<Device> {
    let mut devices = arrays.into_iter().map(Array::device);
    let first = devices.next().unwrap_or_default();
    if let Some(other) = devices.find(|&device| device != first) {
        refuse!(
            Value,
            "the arrays are on different devices, {first} and {other}; move one with `to_device`"
        );
    }
    Ok(first)
}

impl Array {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.node.dtype
    }

    /// Where operations on the array run.
    pub fn device(&self) -> Device {
        self.node.device
    }

    /// Computes the elements now, if they have not been.
    pub fn eval(&self) -> Result<&Array> {
        self.node.memory().map(|_| self)
    }

    /// Whether the elements have been computed.
    pub fn is_ready(&self) -> bool {
        self.node.is_ready()
    }

    /// The only element.
    pub fn item(&self) -> Result<Scalar> {
        if self.size() != 1 {
            refuse!(Value, "an array of shape {} is not a single number", tuple(self.shape()));
        }
        let bits = self.node.host_memory()?.bits(self.dtype(), self.layout.offset);
        Ok(Scalar::decode(self.dtype(), bits))
    }

    /// The array on another device, or a view of it if it is there already.
    pub fn to_device(&self, device: Device) -> Result<Array> {
        let from = self.device();
        if device == from {
            return Ok(self.clone());
        }
        device.check()?;
        let memory = self.dense_memory()?.duplicate(device)?;
        let moved = Array::from_memory(memory, self.dtype(), device, self.shape());
        tape::note(moved, [self], move |saved, _| saved.adjoint.to_device(from))
    }

    pub(crate) fn from_memory(
        memory: Memory,
        dtype: DType,
        device: Device,
        shape: &[usize],
    ) -> Array {
        Node::array(dtype, device, shape, Value::Ready(Arc::new(memory)))
    }

    /// Another view of the same node.
    pub(crate) fn view(&self, layout: Layout) -> Array {
        Array { node: self.node.clone(), layout }
    }

    /// Whether the view is all of its node, in order.
    pub(crate) fn is_whole(&self) -> bool {
        self.layout.offset == 0 && self.size() == self.node.size() && self.layout.is_dense()
    }

    /// The same values as all of a node, in order.
    pub(crate) fn compact(&self) -> Result<Array> {
        if self.is_whole() { Ok(self.clone()) } else { self.copy() }
    }

    /// Memory that is not pinned, with exactly these elements in row-major order.
    pub(crate) fn dense_memory(&self) -> Result<Arc<Memory>> {
        if self.is_whole() && !self.node.is_pinned() {
            return self.node.memory();
        }
        tape::paused(|| self.copy())?.node.memory()
    }
}

/// Gives the type and the shape, and computes nothing.
impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}>{} on {}", self.dtype(), tuple(self.shape()), self.device())
    }
}

/// An empty list with room for `count` items, or an error where Rust would abort.
pub(crate) fn reserved<T>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    if items.try_reserve_exact(count).is_err() {
        refuse!(Memory, "cannot allocate room to work on {count} elements");
    }
    Ok(items)
}
