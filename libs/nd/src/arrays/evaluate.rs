//! Computes nodes: plans a kernel, computes what blocks it, and runs it.

use super::graph::{Node, Task, Value, WRITES};
use super::kernel::{self, Body, Destination, LONG_ROW};
use super::layout::{Layout, Shape};
use super::memory::Memory;
use super::plan::Plan;
use super::{Array, Device, Result};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// More reductions than this in one pass would not keep their states in registers.
const MAX_SIBLINGS: usize = 4;

/// The shape that the node reduces, if it is a reduction that has yet to run.
fn rows_of(node: &Node) -> Option<Shape> {
    match node.value() {
        Value::Pending(work) if matches!(work.task, Task::Fold(..)) => {
            Some(work.operands[0].layout.shape.clone())
        }
        _ => None,
    }
}

/// Gives memory to nodes on one device. Reductions of the same shape share a pass.
pub(crate) fn together(nodes: &[Arc<Node>]) -> Result<()> {
    for (place, node) in nodes.iter().enumerate() {
        if node.size() == 0 {
            node.finish(Memory::new(node.dtype, 0, node.device)?);
        } else if let Some(rows) = rows_of(node) {
            let mut siblings = SmallVec::<[&Arc<Node>; MAX_SIBLINGS]>::from_slice(&[node]);
            for other in &nodes[place + 1..] {
                let is_new = !siblings.iter().any(|sibling| Arc::ptr_eq(sibling, other));
                if is_new && siblings.len() < MAX_SIBLINGS && rows_of(other).as_ref() == Some(&rows)
                {
                    siblings.push(other);
                }
            }
            reduce(siblings, &rows)?;
        } else if !node.is_ready() {
            let plan = of_map(node.device, &node.shape, |plan| plan.add_node(node))?;
            let (memory, layout) =
                (Memory::new(node.dtype, node.size(), node.device)?, Layout::dense(&node.shape));
            // SAFETY: the memory is new, and has the layout's elements.
            unsafe {
                kernel::run(&plan, Body::Map, &[Destination { memory: &memory, layout: &layout }])
            }?;
            node.finish(memory);
        }
    }
    Ok(())
}

fn reduce(mut nodes: SmallVec<[&Arc<Node>; MAX_SIBLINGS]>, rows: &[usize]) -> Result<()> {
    let device = nodes[0].device;
    let plan = unblocked(device, rows, device == Device::Cpu, |plan| {
        // One may have blocked another, and so be computed by now.
        nodes.retain(|node| match node.value() {
            Value::Pending(work) => {
                plan.add_work(node, &work);
                true
            }
            _ => false,
        });
    })?;
    let Some(first) = nodes.first() else { return Ok(()) };
    let mut layout = Layout::dense(&first.shape);
    layout.insert(first.shape.len(), rows[first.shape.len()], 0);
    let memories = nodes.iter().map(|node| Memory::new(node.dtype, node.size(), device));
    let memories = memories.collect::<Result<SmallVec<[Memory; 1]>>>()?;
    let destinations: SmallVec<[_; 1]> =
        memories.iter().map(|memory| Destination { memory, layout: &layout }).collect();
    // SAFETY: each memory is new, and has an element for each row.
    unsafe { kernel::run(&plan, Body::Fold, &destinations) }?;
    drop(destinations);
    nodes.iter().zip(memories).for_each(|(node, memory)| node.finish(memory));
    Ok(())
}

/// A plan that gives each element of an array that is not empty.
pub(crate) fn of_view(array: &Array) -> Result<Plan> {
    unblocked(array.device(), array.shape(), false, |plan| plan.add_view(array))
}

/// Reductions join a map only if it then reads each long row from memory once, and in order.
fn of_map(device: Device, shape: &[usize], add: impl Fn(&mut Plan)) -> Result<Plan> {
    let has_long_rows = device == Device::Cpu && shape.last().is_some_and(|&n| n >= LONG_ROW);
    let plan = unblocked(device, shape, has_long_rows, &add)?;
    if plan.has_folds() && kernel::crosses_rows(&plan) {
        return unblocked(device, shape, false, add);
    }
    Ok(plan)
}

fn unblocked(
    device: Device,
    shape: &[usize],
    fuses_rows: bool,
    mut add: impl FnMut(&mut Plan),
) -> Result<Plan> {
    loop {
        let writes = WRITES.load(SeqCst);
        let mut plan = Plan::new(device, shape, fuses_rows);
        add(&mut plan);
        if !plan.blockers.is_empty() {
            let blockers = std::mem::take(&mut plan.blockers);
            drop(plan);
            together(&blockers)?;
        } else if WRITES.load(SeqCst) == writes {
            return Ok(plan);
        }
    }
}
