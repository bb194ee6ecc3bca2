//! The pipeline as a graph, with estimates of its regions and its work.

mod access;
mod block;
mod body;
mod build;
mod convert;
mod cycles;
mod form;
mod inline;
mod layout;
mod nodes;
mod sizes;
mod span;
mod work;

pub(crate) use access::Access;
pub(crate) use block::{Block, Sizes};
pub(crate) use body::Body;
pub(crate) use cycles::{Innermost, TURNING};
pub(crate) use layout::Layout;
pub(crate) use span::{Region, Span, include, points};

use crate::script::Name;
use crate::{Order, Problem, Variation};
use oxyhalide_ir::{ExprId, Ir, Scalar};

/// A function's dimensions and a domain's, at their limits.
pub(crate) const MAX_AXES: usize = 64;

/// A set of a stage's axes, which are its function's dimensions and then its domain's.
pub(crate) type Axes = u64;
pub(crate) type NodeId = usize;
pub(crate) type StageId = (NodeId, usize);

pub(crate) struct Graph<'a> {
    pub problem: &'a Problem<'a>,
    pub variation: &'a Variation,
    ir: Ir,
    /// Indexed by `VarId`.
    typical: Vec<f64>,
    /// By node and element, the values that it can have.
    values: Vec<Vec<Span>>,
    /// The inputs, the functions, and then the stand-ins that the scheduler adds.
    pub nodes: Vec<Node>,
    /// The functions that are not inlined, each before those that it reads.
    pub order: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Output,
    Stored,
    Inlined,
    /// An extern stage, which is computed at the root.
    Extern,
}

/// How a node that is not in the program comes about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StandIn {
    Clone(NodeId),
    /// A copy that the search may leave out. Its readers' definitions name the original.
    Copy(NodeId),
}

#[derive(Clone)]
pub(crate) struct Node {
    pub name: String,
    /// A stand-in has that of its original.
    pub label: usize,
    pub role: Role,
    /// It gets no directives: the user has scheduled it, or something that counts on its loops.
    pub is_kept: bool,
    pub has_stand_ins: bool,
    pub stand_in: Option<StandIn>,
    /// The node that may copy this one for all its readers.
    pub copy: Option<NodeId>,
    pub types: Vec<Scalar>,
    pub dims: Vec<Dim>,
    pub stages: Vec<Stage>,
    /// All that is needed of it, or all of an input.
    pub whole: Region,
    /// The other functions whose definitions name it, with the stages that do.
    pub callers: Vec<StageId>,
    /// The stages that read it once functions are inlined, whether or not the reads simplify away.
    pub readers: Vec<StageId>,
    /// The nodes that it reads in the same sense.
    pub producers: Vec<NodeId>,
}

#[derive(Clone)]
pub(crate) struct Dim {
    pub name: Name,
    /// The region, if the user has bounded it or it is an output's and constrained.
    pub bound: Option<Span>,
    /// The extent that lowering is sure to know.
    pub constant_extent: Option<u32>,
    /// What the updates read and write, wherever the function is computed.
    pub least: Option<Span>,
    /// The region does not seem to depend on the call.
    pub is_fixed: bool,
    /// The user has aligned the region, to multiples of this or else (1) in some other way.
    pub alignment: Option<u32>,
    /// Computing more than is needed could be seen, or refused.
    pub is_rigid: bool,
    /// Of a buffer whose constant strides leave no room for more than the caller asks for.
    pub is_capped: bool,
    /// Computing more than is needed could reach outside an input.
    pub is_tight: bool,
    /// Of an input or an output, if it is compiled in.
    pub stride: Option<f64>,
}

#[derive(Clone)]
pub(crate) struct Stage {
    args: Vec<ExprId>,
    values: Vec<ExprId>,
    /// The predicate and the test for an early exit.
    gates: Vec<ExprId>,
    /// A dimension that is not pure has none.
    pub axes: Vec<Option<Axis>>,
    pub domain: Vec<Span>,
    /// The axes as their loops now stand, innermost first.
    pub nesting: Vec<usize>,
    pub stops: bool,
    pub is_exact_fold: bool,
    /// It calls the host for an answer, which a device cannot do.
    pub needs_host: bool,
    /// The first is for loops that are not unrolled.
    pub bodies: Vec<Body>,
}

#[derive(Clone)]
pub(crate) struct Axis {
    pub name: Name,
    pub order: Order,
    pub is_fixed: bool,
    pub constant_extent: Option<u32>,
}

fn axes_in(ir: &Ir, e: ExprId) -> Axes {
    let axes = ir.vars_in(e).iter().filter(|var| var.index() < MAX_AXES);
    axes.fold(0, |all, var| all | 1 << var.index())
}

pub(crate) fn has(axes: Axes, axis: usize) -> bool {
    axes >> axis & 1 == 1
}

impl Graph<'_> {
    pub fn stage(&self, (node, stage): StageId) -> &Stage {
        &self.nodes[node].stages[stage]
    }

    pub fn whole_stage(&self, id: StageId) -> Region {
        self.stage(id).over(&self.nodes[id.0].whole)
    }
}

impl Node {
    pub fn bytes(&self) -> f64 {
        self.types.iter().map(|ty| f64::from(ty.bytes())).sum()
    }

    /// The region that is computed when this much is asked for.
    pub fn covering(&self, mut asked: Region) -> Region {
        for (span, dim) in asked.iter_mut().zip(&self.dims) {
            *span = dim.bound.unwrap_or(dim.least.map_or(*span, |least| least.union(*span)));
        }
        asked
    }

    pub fn is_pure_in_all_stages(&self, dim: usize) -> bool {
        self.stages.iter().all(|stage| stage.axes[dim].is_some())
    }

    /// Whether any stage has a loop that must run in order.
    pub fn reduces(&self) -> bool {
        self.stages.iter().any(|stage| stage.ordered().next().is_some())
    }
}

impl Stage {
    /// The spans of the axes, when the function is computed over `region`.
    pub fn over(&self, region: &[Span]) -> Region {
        let pure = region
            .iter()
            .zip(&self.axes)
            .map(|(&span, axis)| if axis.is_some() { span } else { Span::ZERO });
        pure.chain(self.domain.iter().copied()).collect()
    }

    pub fn axis(&self, axis: usize) -> &Axis {
        self.axes[axis].as_ref().expect("only axes that have loops are scheduled")
    }

    pub fn is_free(&self, axis: usize) -> bool {
        self.axes[axis].as_ref().is_some_and(|axis| axis.order == Order::Free)
    }

    pub fn free(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.axes.len()).filter(|&axis| self.is_free(axis))
    }

    /// The other axes, innermost first.
    pub fn ordered(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.nesting.iter().copied().filter(|&axis| !self.is_free(axis))
    }

    /// What it reads of a node, for bounds.
    pub fn reads(&self, source: NodeId) -> impl Iterator<Item = &Access> + Clone {
        self.bodies[0].loads.iter().filter(move |load| load.source == source)
    }

    /// The region of `source` that bounds inference finds, while the axes stay in `spans`.
    pub fn needs(&self, source: NodeId, spans: &[Span], into: &mut Option<Region>) {
        self.reads(source).for_each(|load| include(into, load.inferred(spans)));
    }

    fn exprs(&self) -> impl Iterator<Item = ExprId> {
        self.args.iter().chain(&self.values).chain(&self.gates).copied()
    }
}
