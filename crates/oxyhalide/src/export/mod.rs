//! The front step: a pipeline as the plain data that lowering and the evaluator take.
//!
//! It expands maths and half floats, forms fused multiply-adds, and applies wrappers. The result
//! depends on nothing but the pipeline's structure and names, so its hash can key a cache.

mod algorithm;
mod arguments;
mod exprs;
mod gather;
mod halves;
mod memo_key;
mod schedule;
mod trace;

pub(crate) use gather::{Found, gather};

use crate::host::{Host, PrintHandler};
use crate::trace::Traced;
use crate::{Error, ErrorKind, Func, ImageParam, Location, LoopVar, Param, Pipeline, Result};
use crate::{Type, Var};
use oxyhalide_ir::{FuncId, HostId, InputId, Scalar, VarId};
use oxyhalide_lower::algorithm::{Loc, Program};
use oxyhalide_lower::schedule::{LoopName, Schedule};
use oxyhalide_lower::{LowerError, LowerErrorKind};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ExportOptions {
    /// The target has a fused multiply-add.
    pub fma: bool,
    pub strict_float: bool,
    /// Leaves out the schedule, wrappers included.
    pub is_unscheduled: bool,
    /// What is traced of every function and image.
    pub traced: Traced,
}

#[derive(Default)]
pub(crate) struct Exported {
    pub program: Program,
    pub schedule: Schedule,
    /// Indexed by `Loc`.
    pub locations: Vec<Location>,
    /// Indexed by `HostId`.
    pub hosts: Vec<Host>,
    /// Indexed by `FuncId`, and only kept of a pipeline that is exported unscheduled.
    pub funcs: Vec<Func>,
    /// The next three are in the program's order, which is that of a kernel's arguments.
    pub params: Vec<Param>,
    pub inputs: Vec<ImageParam>,
    pub outputs: Vec<Func>,
}

impl Exported {
    pub fn location(&self, loc: Loc) -> &Location {
        &self.locations[loc.0 as usize]
    }

    pub fn lower_error(&self, error: LowerError) -> Error {
        let kind = match error.kind {
            LowerErrorKind::Unbounded => ErrorKind::Unbounded,
            LowerErrorKind::Schedule => ErrorKind::Schedule,
            LowerErrorKind::Limit => ErrorKind::Limit,
        };
        Error::new(kind, error.message).help(error.help).at(self.location(error.at).clone())
    }
}

pub(crate) fn export(pipeline: &Pipeline, options: ExportOptions) -> Result<Exported> {
    let found = gather(pipeline, !options.is_unscheduled)?;
    let mut exporter = Exporter {
        fuses: options.fma && !options.strict_float,
        print_handler: pipeline.print_handler(),
        funcs: found.iter().zip(0..).map(|(each, id)| (each.func.id(), FuncId(id))).collect(),
        ..Exporter::default()
    };
    // `Loc::default()` is the pipeline itself.
    exporter.loc(pipeline.location());
    exporter.declare_outputs(pipeline.outputs())?;
    for each in &found {
        exporter.func(each, pipeline.outputs().contains(&each.func))?;
    }
    for requirement in pipeline.requirements()? {
        let requirement = exporter.uniform(&requirement)?;
        exporter.out.program.requirements.push(requirement);
    }
    for each in &found {
        match options.is_unscheduled {
            true => exporter.out.funcs.push(each.func.clone()),
            false => exporter.func_schedule(each, &found)?,
        }
    }
    exporter.constrain_arguments()?;
    exporter.trace(pipeline, &found, options.traced);
    Ok(exporter.out)
}

/// Handles are keyed by their ids.
#[derive(Default)]
struct Exporter {
    out: Exported,
    fuses: bool,
    print_handler: Option<PrintHandler>,
    funcs: FxHashMap<u64, FuncId>,
    inputs: FxHashMap<u64, InputId>,
    params: FxHashMap<u64, VarId>,
    /// Each dimension's min, extent and stride.
    shapes: FxHashMap<u64, Vec<[VarId; 3]>>,
    vars: FxHashMap<Var, VarId>,
    rvars: FxHashMap<LoopVar, VarId>,
    hosts: FxHashMap<usize, HostId>,
    loop_names: FxHashMap<LoopVar, LoopName>,
    names: Names,
}

/// How many functions have each name so far.
#[derive(Default)]
struct Names(FxHashMap<String, usize>);

impl Names {
    fn unique(&mut self, name: &str) -> String {
        let earlier = self.0.entry(name.to_owned()).or_default();
        match std::mem::replace(earlier, *earlier + 1) {
            0 => name.to_owned(),
            count => format!("{name}${count}"),
        }
    }
}

impl Exporter {
    /// A new entry each time, so that the numbering says nothing about lines.
    fn loc(&mut self, location: &Location) -> Loc {
        self.out.locations.push(location.clone());
        Loc(self.out.locations.len() as u32 - 1)
    }

    fn host(&mut self, host: &Host) -> HostId {
        let next = HostId(self.out.hosts.len() as u32);
        let id = host.identity().map_or(next, |key| *self.hosts.entry(key).or_insert(next));
        if id == next {
            self.out.hosts.push(host.printing_to(self.print_handler.as_ref()));
            let is_one_way = matches!(host, Host::Print(_) | Host::Require(_));
            self.out.program.one_way_hosts.extend(is_one_way.then_some(id));
        }
        id
    }
}

/// The IR's type for the same bits.
pub(crate) fn scalar(ty: Type) -> Scalar {
    match ty {
        Type::Bool => Scalar::Bool,
        Type::F32 => Scalar::F32,
        Type::F64 => Scalar::F64,
        _ => Scalar::integer(ty.is_int(), ty.bits()),
    }
}
