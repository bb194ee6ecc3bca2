//! What the scheduler needs to know that an exported program does not say.

use crate::export::{Exported, Found};
use crate::schedule::{Fold, StagePlan};
use crate::{Dimension, Func, LoopVar, MemoryType, Partition, Source};
use oxyhalide_autosched::script::Name;
use oxyhalide_autosched::{Order, StageFacts};
use oxyhalide_ir::{Ir, LoopKind, VarId};
use oxyhalide_lower::schedule::Origin;
use rustc_hash::{FxHashMap, FxHashSet};

/// Real arguments, which come before any estimate. Keyed by the ids of their handles.
#[derive(Default)]
pub(super) struct Sizes {
    pub params: FxHashMap<u64, u64>,
    /// The `(min, extent)` of each dimension of an input or an output function.
    pub regions: FxHashMap<u64, Vec<(i32, i32)>>,
}

impl Sizes {
    pub fn typical(&self, exported: &Exported) -> FxHashMap<VarId, f64> {
        let (program, mut typical, mut ir) = (&exported.program, FxHashMap::default(), Ir::new());
        for (param, plain) in exported.params.iter().zip(&program.params) {
            let given =
                self.params.get(&param.id()).copied().or(param.estimate_bits()).or(param.bits());
            let value = given.map(|bits| ir.constant(crate::export::scalar(param.ty()), bits));
            let value = value.and_then(|e| ir.as_int(e).map(|n| n as f64).or(ir.as_float(e)));
            typical.extend(value.filter(|value| value.is_finite()).map(|value| (plain.var, value)));
        }
        let mut shape = |id: u64,
                         dims: &[oxyhalide_lower::algorithm::ImageDim],
                         own: &dyn Fn(usize) -> Option<(i32, i32)>| {
            for (index, dim) in dims.iter().enumerate() {
                let given = self.regions.get(&id).and_then(|region| region.get(index).copied());
                if let Some((min, extent)) = given.or_else(|| own(index)) {
                    typical.extend([(dim.min, min.into()), (dim.extent, extent.into())]);
                }
            }
        };
        for (input, image) in exported.inputs.iter().zip(&program.inputs) {
            let set = |dim| input.get().map(|buffer| (buffer.dim(dim).min, buffer.dim(dim).extent));
            shape(input.id(), &image.dims, &|dim| input.dim(dim).estimate().or_else(|| set(dim)));
        }
        for (func, output) in exported.outputs.iter().zip(&program.outputs) {
            let estimate = |dim| {
                func.output_buffers()
                    .iter()
                    .map(|buffer| buffer.dim(dim))
                    .find_map(|dim| Dimension::estimate(&dim))
            };
            output.buffers.iter().for_each(|image| shape(func.id(), &image.dims, &estimate));
        }
        typical
    }
}

/// Bounds and alignments describe the region, and leave the loops to be chosen.
pub(super) fn is_scheduled(func: &Func) -> bool {
    let state = func.state();
    let plan = &state.plan;
    let has_site =
        [&plan.compute, &plan.store, &plan.hoist_storage].iter().any(|site| site.is_some());
    let has_storage = !plan.storage_order.is_sorted()
        || plan.memory != MemoryType::Auto
        || plan.dims.iter().any(|dim| {
            dim.fold.is_some()
                || dim.storage_extent.is_some()
                || dim.extent.is_some() && dim.min.is_none()
        });
    let has_loops = |(own, stored): (&StagePlan, _)| {
        let fresh = StagePlan::new(func.vars(), stored);
        let vars = |plan: &StagePlan| {
            (0..plan.loops.len()).map(|at| plan.axis(at).var).collect::<Vec<_>>()
        };
        vars(own) != vars(&fresh)
            || !own.transforms.is_empty()
            || own
                .loops
                .iter()
                .any(|each| each.kind != LoopKind::Serial || each.partition != Partition::Auto)
            || own.atomic
            || own.races_allowed
            || own.single_thread.is_some()
            || own.compute_with.is_some()
            || !own.prefetches.is_empty()
            || !own.specializations.is_empty()
            || own.otherwise.is_some()
    };
    has_site
        || has_storage
        || plan.memoize.is_some()
        || plan.asynchronous
        || state.external.is_none() && plan.stages.iter().zip(&state.stages).any(has_loops)
}

/// The ids of the functions and images that are, have or read a stand-in.
pub(super) fn with_stand_ins(found: &[Found]) -> FxHashSet<u64> {
    let mut ids = FxHashSet::default();
    for each in found {
        for (&named, read) in &each.reads {
            ids.extend([read.id(), each.func.id()].into_iter().filter(|_| named != read.id()));
            ids.extend((Source::wrappers(read).count() > 0).then_some(read.id()));
        }
    }
    ids
}

pub(super) fn stages(found: &Found, name: impl Fn(LoopVar) -> Name) -> Vec<StageFacts> {
    let (state, rank) = (found.func.state(), found.func.rank());
    let facts = |(plan, stored): (&StagePlan, _)| {
        let reducing = plan.axes.iter().filter(|axis| matches!(axis.origin, Origin::Reduction(_)));
        let order = |ordered, serial| match (ordered, serial) {
            (false, _) => Order::Free,
            (true, false) => Order::InStep,
            (true, true) => Order::Serial,
        };
        let nesting = (0..plan.loops.len()).filter_map(|at| match plan.axis(at).origin {
            Origin::Pure(dim) => Some(dim),
            Origin::Reduction(index) => Some(rank + index),
            Origin::Derived => None,
        });
        StageFacts {
            domain: reducing
                .map(|axis| (name(axis.var), order(axis.ordered, axis.serial)))
                .collect(),
            nesting: nesting.collect(),
            is_exact_fold: Fold::of(stored)
                .is_some_and(|fold| fold.is_commutative() && fold.is_exact()),
        }
    };
    state.plan.stages.iter().zip(&state.stages).map(facts).collect()
}
