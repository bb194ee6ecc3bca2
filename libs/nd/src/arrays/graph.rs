//! Recorded operations, and the rules that keep recording invisible.
//!
//! A node is the storage that an array and its views share. It starts as work to do, and becomes
//! memory when a value is needed. Before memory is written, the nodes that still have to read it
//! are computed. No node's lock is held while another's is taken, or while an operand is dropped.

use super::error::refuse;
use super::layout::{Layout, Shape, checked_size};
use super::memory::Memory;
use super::op::{Fold, Formula};
use super::scalar::Bits;
use super::{Array, DType, Device, Result, evaluate, lock};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

/// Bounds the work behind one node, and with it compile time, recursion and the memory kept alive.
const MAX_WEIGHT: usize = 128;
/// What an operand that has memory weighs, and a costly operation. A cheap operation weighs 1.
const HEAVY: usize = 6;
/// A reduction keeps alive far more than its result, so a thread leaves only this many waiting.
const MAX_WAITING_FOLDS: usize = 12;

/// Counts writes in place, so that a plan can tell whether one overtook it.
pub(crate) static WRITES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static WAITING: RefCell<VecDeque<Weak<Node>>> = const { RefCell::new(VecDeque::new()) };
}

pub(crate) type Operands = SmallVec<[Array; 2]>;

pub(crate) struct Node {
    pub dtype: DType,
    pub device: Device,
    /// The elements are dense, in this shape.
    pub shape: Shape,
    /// How many elements kernels have computed without keeping them.
    pub fused: AtomicUsize,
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
    weight: usize,
    /// Whether computing an element again costs much more than loading it.
    pub is_costly: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Task {
    Map(Formula),
    /// With what a mean is divided by.
    Fold(Fold, f64),
}

impl Task {
    fn weight(self, dtype: DType) -> usize {
        match self {
            Task::Map(formula) if !formula.is_costly(dtype) => 1,
            _ => HEAVY,
        }
    }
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

    pub fn value(&self) -> Value {
        lock(&self.state).value.clone()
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
        let readers = lock(&self.state).readers.clone();
        for reader in readers.iter().filter_map(Weak::upgrade) {
            reader.memory()?;
        }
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

    fn add_reader(&self, reader: &Arc<Node>) {
        let readers = &mut lock(&self.state).readers;
        if readers.len() == readers.capacity() {
            readers.retain(|reader| reader.strong_count() > 0);
            readers.reserve(readers.len());
        }
        readers.push(Arc::downgrade(reader));
    }
}

/// The weight of the operands, counting each node behind them once.
fn exact_weight(operands: &[Array], seen: &mut Vec<*const Node>) -> usize {
    let weigh = |operand: &Array| {
        if seen.contains(&Arc::as_ptr(&operand.node)) {
            return 0;
        }
        seen.push(Arc::as_ptr(&operand.node));
        match operand.node.value() {
            Value::Ready(_) => HEAVY,
            Value::Pending(work) => {
                work.task.weight(operand.dtype()) + exact_weight(&work.operands, seen)
            }
            _ => 0,
        }
    };
    operands.iter().map(weigh).sum()
}

/// An array whose elements will be computed when they are needed. The operands share a device.
pub(crate) fn record(
    task: Task,
    dtype: DType,
    shape: &[usize],
    operands: Operands,
) -> Result<Array> {
    checked_size(shape)?;
    let own = task.weight(dtype);
    let mut is_costly = matches!(task, Task::Map(_)) && own > 1;
    let (mut weight, mut is_urgent) = (own, false);
    for operand in &operands {
        match &lock(&operand.node.state).value {
            Value::Ready(memory) => {
                weight += HEAVY;
                is_urgent |= memory.may_change();
            }
            Value::Pending(work) => {
                weight += work.weight;
                is_costly |= work.is_costly && matches!(work.task, Task::Map(_));
            }
            _ => {}
        }
    }
    if weight > MAX_WEIGHT {
        weight = own + exact_weight(&operands, &mut Vec::new());
    }
    let device = operands[0].device();
    let work = Arc::new(Work { task, operands, weight, is_costly });
    let array = Node::array(dtype, device, shape, Value::Pending(work.clone()));
    work.operands.iter().for_each(|operand| operand.node.add_reader(&array.node));
    if is_urgent || weight > MAX_WEIGHT {
        array.node.memory()?;
    } else if matches!(task, Task::Fold(..)) {
        let oldest = WAITING.with_borrow_mut(|waiting| {
            waiting.push_back(Arc::downgrade(&array.node));
            (waiting.len() > MAX_WAITING_FOLDS).then(|| waiting.pop_front()?.upgrade())?
        });
        // If that fails, it fails again for whoever needs its value.
        _ = oldest.map(|node| node.memory());
    }
    Ok(array)
}
