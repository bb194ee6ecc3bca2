//! Notes the operations that a gradient will have to go back through.
//!
//! A *version* is a node between two writes to it. Views need no notes, since each operand is kept
//! as a version and a layout.

use super::error::refuse;
use super::graph::{Node, Value};
use super::layout::{Layout, Shape};
use super::{Array, Kind, Result};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

thread_local! {
    /// One for each gradient that is being taken, the outermost first.
    static TAPES: RefCell<Vec<Tape>> = const { RefCell::new(Vec::new()) };
}

/// What a rule is given.
pub(crate) struct Saved {
    pub operands: Vec<Array>,
    pub result: Array,
    /// The derivative of the loss by the result.
    pub adjoint: Array,
}

/// Gives the adjoint of the operand with this number.
pub(crate) type Rule = Rc<dyn Fn(&Saved, usize) -> Result<Array>>;

pub(crate) struct Entry {
    pub result: usize,
    pub shape: Shape,
    pub operands: Vec<(usize, Layout)>,
    pub rule: Rule,
}

pub(crate) struct Version {
    pub node: Arc<Node>,
    /// Whether it depends on what is being differentiated by.
    pub is_tracked: bool,
}

#[derive(Default)]
pub(crate) struct Tape {
    pub entries: Vec<Entry>,
    pub versions: Vec<Version>,
    present: FxHashMap<*const Node, usize>,
}

impl Tape {
    pub fn find(&self, node: &Arc<Node>) -> Option<usize> {
        self.present.get(&Arc::as_ptr(node)).copied()
    }

    pub fn add(&mut self, node: &Arc<Node>, is_tracked: bool) -> usize {
        self.present.insert(Arc::as_ptr(node), self.versions.len());
        self.versions.push(Version { node: node.clone(), is_tracked });
        self.versions.len() - 1
    }

    fn tracks(&self, array: &Array) -> bool {
        self.find(&array.node).is_some_and(|version| self.versions[version].is_tracked)
    }

    /// Calls `function` with this tape recording, as well as any that are already.
    pub fn record<T>(self, function: impl FnOnce() -> T) -> (T, Tape) {
        let depth = TAPES.with_borrow_mut(|tapes| {
            tapes.push(self);
            tapes.len() - 1
        });
        let _also_on_panic =
            OnDrop(move || drop(TAPES.with_borrow_mut(|tapes| tapes.split_off(depth))));
        (function(), TAPES.with_borrow_mut(Vec::pop).expect("it was pushed above"))
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

pub(crate) fn is_recording() -> bool {
    TAPES.with_borrow(|tapes| !tapes.is_empty())
}

/// Calls `function` without noting what it does. It writes to no array that a tape has.
pub(crate) fn paused<T>(function: impl FnOnce() -> T) -> T {
    if !is_recording() {
        return function();
    }
    let mut tapes = TAPES.take();
    let _resume = OnDrop(move || TAPES.set(std::mem::take(&mut tapes)));
    function()
}

/// Notes how `result`, whose node no tape has yet, came from the operands, and gives it back.
pub(crate) fn note<'a>(
    result: Array,
    operands: impl IntoIterator<Item = &'a Array> + Clone,
    rule: impl Fn(&Saved, usize) -> Result<Array> + 'static,
) -> Result<Array> {
    let follows = |tape: &Tape| operands.clone().into_iter().any(|operand| tape.tracks(operand));
    if !result.dtype().is_inexact() || !TAPES.with_borrow(|tapes| tapes.iter().any(follows)) {
        return Ok(result);
    } else if result.dtype().kind() == Kind::Complex {
        refuse!(Type, "a gradient cannot pass through complex numbers");
    }
    let (result, rule): (_, Rule) = (paused(|| result.compact())?, Rc::new(rule));
    // Others can write to shared memory without telling a tape.
    let lasting = |operand: &Array| match operand.node.is_pinned() && !is_tracked(operand) {
        true => paused(|| operand.copy()),
        false => Ok(operand.clone()),
    };
    let kept = operands.clone().into_iter().map(lasting).collect::<Result<Vec<_>>>()?;
    TAPES.with_borrow_mut(|tapes| {
        for tape in tapes.iter_mut().filter(|tape| follows(tape)) {
            let keep = |operand: &Array| {
                let version =
                    tape.find(&operand.node).unwrap_or_else(|| tape.add(&operand.node, false));
                (version, operand.layout.clone())
            };
            let operands = kept.iter().map(keep).collect();
            let (shape, rule) = (result.layout.shape.clone(), rule.clone());
            let result = tape.add(&result.node, true);
            tape.entries.push(Entry { result, shape, operands, rule });
        }
    });
    Ok(result)
}

fn is_tracked(array: &Array) -> bool {
    TAPES.with_borrow(|tapes| tapes.iter().any(|tape| tape.tracks(array)))
}

/// Leaves the tapes their own version of a constant whose memory is about to be lent.
pub(crate) fn before_export(array: &Array) -> Result<()> {
    if is_tracked(array) { Ok(()) } else { before_write(&array.node, array).map(drop) }
}

/// If a write concerns a tape, moves the node's present version to another node and gives that.
pub(crate) fn before_write(node: &Arc<Node>, value: &Array) -> Result<Option<Array>> {
    let minds = |tape: &Tape| tape.find(node).is_some() || tape.tracks(value);
    if !TAPES.with_borrow(|tapes| tapes.iter().any(minds)) {
        return Ok(None);
    }
    let memory = Value::Ready(node.whole().dense_memory()?);
    let before = Node::array(node.dtype, node.device, &node.shape, memory);
    TAPES.with_borrow_mut(|tapes| {
        for tape in tapes {
            if let Some(version) = tape.present.remove(&Arc::as_ptr(node)) {
                tape.present.insert(Arc::as_ptr(&before.node), version);
                tape.versions[version].node = before.node.clone();
            }
        }
    });
    Ok(Some(before))
}
