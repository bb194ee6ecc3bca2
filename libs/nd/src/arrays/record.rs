//! Records an operation, and keeps what is waiting to run within bounds.

use super::graph::{Node, Operands, Task, Value, Work};
use super::layout::checked_size;
use super::{Array, DType, Result};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

/// Bounds the work behind one node, and with it compile time, recursion and the memory kept alive.
const MAX_WEIGHT: usize = 128;
/// The same for work on small arrays, which past this runs an operation at a time. Compiling each
/// stretch of a long loop would cost more than fusing it could save.
const MAX_SMALL_WEIGHT: usize = 56;
const SMALL: usize = 1 << 14;
/// What an operand that has memory weighs, and a costly operation. A cheap operation weighs 1.
const HEAVY: usize = 6;
/// A reduction keeps alive far more than its result, so a thread leaves only this many waiting.
const MAX_WAITING_FOLDS: usize = 12;

thread_local! {
    static WAITING: RefCell<VecDeque<Weak<Node>>> = const { RefCell::new(VecDeque::new()) };
}

impl Task {
    fn weight(self, dtype: DType) -> usize {
        match self {
            Task::Map(formula) if !formula.is_costly(dtype) => 1,
            _ => HEAVY,
        }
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

/// Lists the nodes that computing this one would fuse, each after its operands.
fn waiting_behind(node: &Arc<Node>, found: &mut Vec<Arc<Node>>) {
    if let Value::Pending(work) = node.value()
        && !found.iter().any(|other| Arc::ptr_eq(other, node))
    {
        work.operands.iter().for_each(|operand| waiting_behind(&operand.node, found));
        found.push(node.clone());
    }
}

/// Computes a node that has too much work behind it.
///
/// Where other results need part of that work, as in a loop that updates several arrays, it is cut
/// at each value that is read twice. The kernels are then the same in every round.
fn unburden(node: &Arc<Node>, is_small: bool) -> Result<()> {
    let mut nodes = Vec::new();
    waiting_behind(node, &mut nodes);
    if !is_small {
        let is_outside = |reader: &Arc<Node>| !nodes.iter().any(|own| Arc::ptr_eq(own, reader));
        let is_needed_elsewhere = nodes.iter().any(|own| own.readers().iter().any(is_outside));
        nodes.retain(|own| is_needed_elsewhere && own.readers().len() > 1);
    }
    // Each is let go once it is computed, so that its memory is freed with its last reader.
    nodes.into_iter().chain([node.clone()]).try_for_each(|own| own.memory().map(drop))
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
    let (mut weight, mut is_urgent, mut is_small) = (own, false, operands[0].size() <= SMALL);
    for operand in &operands {
        operand.node.inspect(|value| match value {
            Value::Ready(memory) => {
                weight += HEAVY;
                is_urgent |= memory.may_change();
            }
            Value::Pending(work) => {
                weight += work.weight;
                is_small &= work.is_small;
                is_costly |= work.is_costly && matches!(work.task, Task::Map(_));
            }
            _ => {}
        });
    }
    let limit = if is_small { MAX_SMALL_WEIGHT } else { MAX_WEIGHT };
    if weight > limit {
        weight = own + exact_weight(&operands, &mut Vec::new());
    }
    let device = operands[0].device();
    let work = Arc::new(Work { task, operands, weight, is_costly, is_small });
    let array = Node::array(dtype, device, shape, Value::Pending(work.clone()));
    work.operands.iter().for_each(|operand| operand.node.add_reader(&array.node));
    drop(work);
    if weight > limit {
        unburden(&array.node, is_small)?;
    } else if is_urgent {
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
