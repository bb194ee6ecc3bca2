//! Recorded operations, and the rules that keep recording invisible.
//!
//! A node is the storage that an array and its views share. It starts as work to do, and becomes
//! memory when a value is needed. Before memory is written, the nodes that still have to read it
//! are computed. No node's lock is held while another's is taken, or while an operand is dropped.

use super::error::refuse;
use super::layout::{Layout, Shape};
use super::memory::Memory;
use super::op::{Fold, Formula};
use super::scalar::Bits;
use super::{Array, DType, Device, Result, evaluate, lock};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

/// Counts writes in place, so that a plan can tell whether one overtook it.
pub(crate) static WRITES: AtomicUsize = AtomicUsize::new(0);

pub(crate) type Operands = SmallVec<[Array; 2]>;

pub(crate) struct Node {
    pub dtype: DType,
    pub device: Device,
    /// The elements are dense, in this shape.
    pub shape: Shape,
    /// How many elements kernels have computed without keeping them.
    fused: AtomicUsize,
    state: Mutex<State>,
}

struct State {
    value: Value,
    readers: SmallVec<[Weak<Node>; 2]>,
}

#[derive(Clone)]
pub(crate) enum Value {
    Ready(Arc<Memory>),
    /// Every element has these bits.
    Constant(Bits),
    /// Each element is its own offset, as an `I64`.
    Positions,
    Pending(Arc<Work>),
}

pub(crate) struct Work {
    pub task: Task,
    /// Those of a map have the node's shape. That of a fold has one more axis, which it reduces.
    pub operands: Operands,
    /// At least the weight of all that is behind the node.
    pub weight: usize,
    /// Whether computing an element again costs much more than loading it.
    pub is_costly: bool,
    /// Whether all the work behind the node is on small arrays.
    pub is_small: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Task {
    Map(Formula),
    /// With what a mean is divided by.
    Fold(Fold, f64),
}

impl Node {
    pub fn array(dtype: DType, device: Device, shape: &[usize], value: Value) -> Array {
        let state = Mutex::new(State { value, readers: SmallVec::new() });
        let (layout, shape) = (Layout::dense(shape), Shape::from_slice(shape));
        let node = Node { dtype, device, shape, fused: AtomicUsize::new(0), state };
        Array { node: Arc::new(node), layout }
    }

    pub fn whole(self: &Arc<Node>) -> Array {
        Array { node: self.clone(), layout: Layout::dense(&self.shape) }
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// Counts a kernel of this many points that computes the node without keeping it.
    pub fn count_fused(&self, points: usize) {
        self.fused.fetch_add(points.min(self.size()), SeqCst);
    }

    /// How many times kernels have computed all of it.
    pub fn times_fused(&self) -> usize {
        self.fused.load(SeqCst) / self.size().max(1)
    }

    pub fn value(&self) -> Value {
        lock(&self.state).value.clone()
    }

    /// As `value`, without the clone. `look` takes no lock.
    pub fn inspect<T>(&self, look: impl FnOnce(&Value) -> T) -> T {
        look(&lock(&self.state).value)
    }

    pub fn is_ready(&self) -> bool {
        matches!(lock(&self.state).value, Value::Ready(_))
    }

    /// Whether others know the address of the elements, which must therefore stay where they are.
    pub fn is_pinned(&self) -> bool {
        matches!(&lock(&self.state).value, Value::Ready(memory) if memory.is_pinned())
    }

    /// The elements, which are computed now if they have not been.
    pub fn memory(self: &Arc<Node>) -> Result<Arc<Memory>> {
        loop {
            if let Value::Ready(memory) = &lock(&self.state).value {
                return Ok(memory.clone());
            }
            evaluate::together(std::slice::from_ref(self))?;
        }
    }

    /// As `memory`, for Rust to read.
    pub fn host_memory(self: &Arc<Node>) -> Result<Arc<Memory>> {
        let memory = self.memory()?;
        memory.fetch(false)?;
        Ok(memory)
    }

    /// Keeps the computed elements, unless another thread was quicker: those may have changed since.
    pub fn finish(&self, memory: Memory) {
        let mut state = lock(&self.state);
        if !matches!(state.value, Value::Ready(_)) {
            let work = std::mem::replace(&mut state.value, Value::Ready(Arc::new(memory)));
            drop(state);
            drop(work);
        }
    }

    /// Computes the nodes that need the present elements, which are about to change.
    pub fn settle(&self) -> Result<()> {
        self.readers().iter().try_for_each(|reader| reader.memory().map(drop))?;
        lock(&self.state).readers.clear();
        Ok(())
    }

    /// Gives `change` the elements of a settled node, in memory that no other node has.
    pub fn with_own_memory<T>(
        self: &Arc<Node>,
        change: impl FnOnce(&Arc<Memory>) -> Result<T>,
    ) -> Result<T> {
        self.memory()?;
        let mut state = lock(&self.state);
        WRITES.fetch_add(1, SeqCst);
        let Value::Ready(memory) = &mut state.value else { unreachable!("it was computed above") };
        if !memory.is_pinned() && Arc::get_mut(memory).is_none() {
            *memory = Arc::new(memory.duplicate(self.device)?);
        }
        change(memory)
    }

    /// Gives a settled node other elements. Its own are not pinned.
    pub fn replace(&self, memory: Arc<Memory>) {
        let mut state = lock(&self.state);
        WRITES.fetch_add(1, SeqCst);
        let old = std::mem::replace(&mut state.value, Value::Ready(memory));
        drop(state);
        drop(old);
    }

    pub fn check_writable(&self) -> Result<()> {
        if matches!(&lock(&self.state).value, Value::Ready(memory) if !memory.is_writable()) {
            refuse!(Value, "the array shares read-only memory; assign to a copy of it");
        }
        Ok(())
    }

    /// The nodes that have yet to read this one.
    pub fn readers(&self) -> Vec<Arc<Node>> {
        let readers = lock(&self.state).readers.clone();
        let mut alive: Vec<_> = readers.iter().filter_map(Weak::upgrade).collect();
        alive.dedup_by(|a, b| Arc::ptr_eq(a, b));
        alive.retain(|reader| !reader.is_ready());
        alive
    }

    pub fn add_reader(&self, reader: &Arc<Node>) {
        let readers = &mut lock(&self.state).readers;
        if readers.len() == readers.capacity() {
            readers.retain(|reader| reader.strong_count() > 0);
            readers.reserve(readers.len());
        }
        readers.push(Arc::downgrade(reader));
    }
}
