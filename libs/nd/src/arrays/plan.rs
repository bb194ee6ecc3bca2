//! Chooses which recorded operations go into one kernel.
//!
//! A plan is a list of steps, each with a value at every point of one shape. Views pass through
//! operations to the memory behind them. A node that is better computed apart is a *blocker*.

use super::graph::{Node, Task, Value, Work};
use super::kernel::LONG_ROW;
use super::layout::{Layout, Shape};
use super::memory::Memory;
use super::op::{Fold, Formula, MAX_OPERANDS, Op};
use super::{Array, DType, Device};
use smallvec::SmallVec;
use std::sync::Arc;

/// A node is given memory once kernels have computed all of it this many times.
const MAX_RECOMPUTATIONS: usize = 2;

pub(crate) type StepId = u16;
pub(crate) type Steps = SmallVec<[Step; 8]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub dtype: DType,
    pub action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    /// These two take the next source.
    Load,
    Position,
    /// Takes the next constant for each part.
    Constant,
    /// The operands, and how many there are.
    Map(Formula, [StepId; MAX_OPERANDS], u8),
    /// Along the last axis. The second operand is the divisor.
    Fold(Fold, [StepId; 2]),
}

impl Step {
    pub fn operands(&self) -> &[StepId] {
        match &self.action {
            Action::Map(_, operands, count) => &operands[..usize::from(*count)],
            Action::Fold(_, operands) => operands,
            _ => &[],
        }
    }

    pub fn is_fold(&self) -> bool {
        matches!(self.action, Action::Fold(..))
    }
}

pub(crate) struct Source {
    /// Positions have none.
    pub memory: Option<Arc<Memory>>,
    pub dtype: DType,
    pub layout: Layout,
}

pub(crate) struct Plan {
    pub device: Device,
    pub shape: Shape,
    pub steps: Steps,
    pub sources: SmallVec<[Source; 3]>,
    pub constants: SmallVec<[u64; 4]>,
    pub results: SmallVec<[StepId; 2]>,
    pub blockers: Vec<Arc<Node>>,
    /// Whether reductions along the last axis may be steps for others to use.
    pub fuses_rows: bool,
    /// How many times the result has been fused, and with it all that is behind it.
    inherited: usize,
    seen: SmallVec<[Seen; 4]>,
}

struct Seen {
    node: Arc<Node>,
    layout: Layout,
    step: StepId,
    is_fused: bool,
}

impl Plan {
    pub fn new(device: Device, shape: &[usize], fuses_rows: bool) -> Plan {
        let (steps, sources, constants, results, blockers, inherited, seen) = Default::default();
        let shape = Shape::from_slice(shape);
        Plan {
            device,
            shape,
            steps,
            sources,
            constants,
            results,
            blockers,
            fuses_rows,
            inherited,
            seen,
        }
    }

    /// Adds as a result an array of the plan's shape.
    pub fn add_view(&mut self, array: &Array) {
        let step = self.visit(&array.node, array.layout.clone());
        self.results.push(step);
    }

    /// Adds as a result a node that is to be given memory.
    pub fn add_node(&mut self, node: &Arc<Node>) {
        match node.value() {
            Value::Pending(work) => self.add_work(node, &work),
            _ => self.add_view(&node.whole()),
        }
    }

    /// As `add_node`, for one that has this work to do.
    pub fn add_work(&mut self, node: &Node, work: &Work) {
        let layouts = work.operands.iter().map(|operand| operand.layout.clone());
        self.inherited = node.times_fused();
        let step = self.work(node, work, layouts);
        self.results.push(step);
    }

    pub fn has_folds(&self) -> bool {
        self.steps.iter().any(Step::is_fold)
    }

    /// Counts the work that running the plan does for nodes that will not keep it.
    pub fn charge(&self) {
        let size = self.shape.iter().product();
        for seen in self.seen.iter().filter(|seen| seen.is_fused) {
            seen.node.count_fused(size);
        }
    }

    fn visit(&mut self, node: &Arc<Node>, mut layout: Layout) -> StepId {
        for (stride, _) in layout.strides.iter_mut().zip(&layout.shape).filter(|(_, n)| **n == 1) {
            *stride = 0;
        }
        let mut is_shifted = false;
        for seen in self.seen.iter().filter(|seen| Arc::ptr_eq(&seen.node, node)) {
            if seen.layout == layout {
                return seen.step;
            }
            is_shifted = true;
        }
        let (dtype, value) = (node.dtype, node.value());
        let is_fused = matches!(value, Value::Pending(_));
        let step = match value {
            Value::Constant(bits) => return self.constant(dtype, &bits[..dtype.parts()]),
            Value::Ready(memory) => self.source(Some(memory), dtype, layout.clone()),
            Value::Positions => self.source(None, dtype, layout.clone()),
            Value::Pending(work) => {
                // A stencil would compute its operand once for each tap.
                let fused = (!is_shifted).then(|| self.fuse(node, &work, &layout));
                fused.flatten().unwrap_or_else(|| {
                    self.blockers.push(node.clone());
                    0
                })
            }
        };
        self.seen.push(Seen { node: node.clone(), layout, step, is_fused });
        step
    }

    fn fuse(&mut self, node: &Node, work: &Work, view: &Layout) -> Option<StepId> {
        let repeats = node.times_fused().saturating_sub(self.inherited);
        let layouts: SmallVec<[Layout; 2]> = match work.task {
            Task::Map(_) => {
                // What stays the same along a long row is computed once for the row.
                let last = view.axes().next_back();
                let is_per_row =
                    last.is_some_and(|last| last.stride == 0 && last.length >= LONG_ROW);
                if repeats >= MAX_RECOMPUTATIONS
                    || (work.is_costly && view.repeats() && !is_per_row)
                {
                    return None;
                }
                work.operands
                    .iter()
                    .map(|operand| operand.layout.compose(view))
                    .collect::<Option<_>>()?
            }
            Task::Fold(..) => {
                let rows = &work.operands[0].layout;
                let fits = self.fuses_rows && rows.shape == self.shape && is_one_for_each_row(view);
                (fits && repeats == 0).then(|| SmallVec::from_iter([rows.clone()]))?
            }
        };
        Some(self.work(node, work, layouts))
    }

    fn work(
        &mut self,
        node: &Node,
        work: &Work,
        layouts: impl IntoIterator<Item = Layout>,
    ) -> StepId {
        let (mut operands, first) = ([0; MAX_OPERANDS], &work.operands[0]);
        for ((step, operand), layout) in operands.iter_mut().zip(&work.operands).zip(layouts) {
            *step = self.visit(&operand.node, layout);
        }
        let action = match work.task {
            Task::Map(formula) if formula == Op::Cast.into() && first.dtype() == node.dtype => {
                return operands[0];
            }
            Task::Map(formula) => Action::Map(formula, operands, work.operands.len() as u8),
            Task::Fold(fold, divisor) => {
                Action::Fold(fold, [operands[0], self.constant(DType::F64, &[divisor.to_bits()])])
            }
        };
        self.push(node.dtype, action)
    }

    fn source(&mut self, memory: Option<Arc<Memory>>, dtype: DType, layout: Layout) -> StepId {
        let action = if memory.is_some() { Action::Load } else { Action::Position };
        self.sources.push(Source { memory, dtype, layout });
        self.push(dtype, action)
    }

    fn constant(&mut self, dtype: DType, parts: &[u64]) -> StepId {
        self.constants.extend_from_slice(parts);
        self.push(dtype, Action::Constant)
    }

    fn push(&mut self, dtype: DType, action: Action) -> StepId {
        self.steps.push(Step { dtype, action });
        (self.steps.len() - 1) as StepId
    }
}

/// Whether the view shows its node's elements in order, each along all of the last axis.
fn is_one_for_each_row(view: &Layout) -> bool {
    let rows = view.select(0..view.shape.len() - 1);
    view.offset == 0 && view.strides.last() == Some(&0) && rows.is_dense()
}
