//! What to compute, as plain data.
//!
//! The front end has checked types and ranks, expanded the maths functions and formed the fused
//! multiply-adds. Every coordinate, variable, shape and bound here is `I32`.

use oxyhalide_ir::{ExprId, FuncId, HostId, Ir, Scalar, Source, VarId};

/// A place in the user's source: an index into a table that the front end keeps.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Loc(pub u32);

/// A kernel's arguments are `params`, then `inputs`, then each buffer of each of `outputs`.
#[derive(Clone, Debug, Default, Hash)]
pub struct Program {
    pub ir: Ir,
    /// Indexed by `FuncId`. A function calls only earlier ones and, in updates, itself.
    pub funcs: Vec<Func>,
    pub params: Vec<Param>,
    /// Indexed by `InputId`. Images embedded in the algorithm are inputs too.
    pub inputs: Vec<Image>,
    /// No function appears twice.
    pub outputs: Vec<Output>,
    /// Host calls over parameters and shapes, evaluated once at entry.
    pub requirements: Vec<ExprId>,
    /// The host calls that give no answer, such as prints, which a device can leave for later.
    pub one_way_hosts: Vec<HostId>,
}

#[derive(Clone, Debug, Hash)]
pub struct Param {
    pub var: VarId,
    /// Inclusive limits, which entry checks.
    pub min: Option<ExprId>,
    pub max: Option<ExprId>,
}

/// A buffer that the caller passes.
#[derive(Clone, Debug, Hash)]
pub struct Image {
    pub name: String,
    pub ty: Scalar,
    pub dims: Vec<ImageDim>,
}

/// The variables that hold the caller's shape in one dimension, and what they must equal.
#[derive(Clone, Debug, Hash)]
pub struct ImageDim {
    pub min: VarId,
    pub extent: VarId,
    pub stride: VarId,
    pub required_min: Option<ExprId>,
    pub required_extent: Option<ExprId>,
    /// A constant is compiled in as the layout, and a buffer with another is copied. Any other
    /// expression is checked at entry. By default dimension 0 has the constant 1.
    pub required_stride: Option<ExprId>,
}

#[derive(Clone, Debug, Hash)]
pub struct Output {
    pub func: FuncId,
    /// One for each tuple element. The caller guarantees equal mins and extents.
    pub buffers: Vec<Image>,
}

#[derive(Clone, Debug, Hash)]
pub struct Func {
    pub name: String,
    pub at: Loc,
    /// Distinct within a function; other functions may use the same ones.
    pub vars: Vec<VarId>,
    /// One for each tuple element.
    pub types: Vec<Scalar>,
    /// The pure definition, then the updates. An extern stage has one, all of it undefined.
    pub stages: Vec<Definition>,
    pub external: Option<ExternStage>,
}

/// `f(args) = values`, at each point of the pure variables and then of `domain` in order.
///
/// Dimension `d` is pure when `args[d]` is the function's own `vars[d]`; every call of the
/// function to itself then has that variable there too. No other pure variable appears.
#[derive(Clone, Debug, Hash)]
pub struct Definition {
    pub at: Loc,
    pub args: Vec<ExprId>,
    /// All are evaluated before any is stored. `None` leaves that element as it is.
    pub values: Vec<Option<ExprId>>,
    /// Innermost first.
    pub domain: Vec<ReductionVar>,
    /// Points where this is false are skipped, and their arguments and values are not evaluated.
    pub predicate: Option<ExprId>,
    /// Tested at each point of `domain`, before the predicate. Once it is true, that point and
    /// the rest of the domain are skipped, for those values of the pure variables.
    pub stop: Option<ExprId>,
}

/// Its bounds use only parameters and shapes. An extent below 1 makes the domain empty.
#[derive(Clone, Debug, Hash)]
pub struct ReductionVar {
    pub var: VarId,
    pub min: ExprId,
    pub extent: ExprId,
}

/// A function that the host computes, a region at a time.
///
/// The host call gets `scalars`, then each tuple element of each input, then each of the
/// function's own. A buffer is the address of the element at its mins, then the min, extent and
/// stride of each dimension as `i64`. It is never called for an empty region.
#[derive(Clone, Debug, Hash)]
pub struct ExternStage {
    pub host: HostId,
    /// Over parameters and shapes.
    pub scalars: Vec<ExprId>,
    /// For each dimension, variables that stand for the least and greatest coordinate asked for.
    pub region: Vec<(VarId, VarId)>,
    pub inputs: Vec<ExternInput>,
}

#[derive(Clone, Debug, Hash)]
pub struct ExternInput {
    pub source: Source,
    /// The least and greatest coordinate read, over `ExternStage::region`, parameters and shapes.
    /// These may hold host calls (a bounds query) when the stage is computed at the root.
    pub region: Vec<(ExprId, ExprId)>,
}

impl Program {
    pub fn func(&self, id: FuncId) -> &Func {
        &self.funcs[id.index()]
    }

    /// Every buffer argument, in the order of the kernel's arguments.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.inputs.iter().chain(self.outputs.iter().flat_map(|output| &output.buffers))
    }

    pub fn source_name(&self, source: Source) -> &str {
        match source {
            Source::Func(id) => &self.func(id).name,
            Source::Input(id) => &self.inputs[id.index()].name,
        }
    }
}

impl Func {
    pub fn is_pure_dim(&self, ir: &Ir, stage: usize, dim: usize) -> bool {
        self.stages[stage].args[dim] == ir.var(self.vars[dim])
    }
}

impl Definition {
    /// Every expression that is evaluated at each point.
    pub fn exprs(&self) -> impl Iterator<Item = ExprId> {
        let values = self.values.iter().chain([&self.predicate, &self.stop]).flatten();
        self.args.iter().chain(values).copied()
    }
}
