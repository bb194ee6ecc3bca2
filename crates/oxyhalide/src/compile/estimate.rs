//! Roughly what a call costs, for choosing how to cut an image into pieces.

use super::{Kernel, on_deep_stack};
use crate::Result;
use crate::export::Exported;
use oxyhalide_ir::{FuncId, Ir, Substitution};
use oxyhalide_lower::{StageRegions, stage_regions};

/// The min and extent of each dimension.
type Region = Vec<(i32, i32)>;

impl Kernel {
    /// Not stable. For each region, taken as that of every output: the points that each stage
    /// computes, and the bytes that the outputs and the functions at the root take.
    ///
    /// Parameters have the values `set` on them, and an input with no buffer is empty.
    #[doc(hidden)]
    #[track_caller]
    pub fn estimate(&self, regions: &[Region]) -> Result<Vec<(Vec<f64>, f64)>> {
        let (exported, params) = (&self.0.exported, self.call().param_values()?);
        let estimate_all = || {
            let mut inferred = stage_regions(&exported.program, &exported.schedule)?;
            Ok(regions.iter().map(|at| estimate(exported, &mut inferred, &params, at)).collect())
        };
        on_deep_stack(estimate_all, || ())?.map_err(|error| exported.lower_error(error))
    }
}

fn estimate(
    exported: &Exported,
    inferred: &mut StageRegions,
    params: &[u64],
    region: &Region,
) -> (Vec<f64>, f64) {
    let (program, mut values) = (&exported.program, arguments(exported, inferred, params, region));
    let StageRegions { ir, regions, .. } = inferred;
    // An extent that only an extern call can tell counts as 1.
    let mut size = |ir: &mut Ir, extent| {
        let value = values.apply(ir, extent);
        ir.as_i64(value).map_or(1.0, |extent| extent.max(0) as f64)
    };
    let (mut points, mut output_bytes, mut root_bytes) = (Vec::new(), 0.0, Vec::new());
    for ((func, schedule), id) in program.funcs.iter().zip(&exported.schedule.funcs).zip(0..) {
        let is_output = program.outputs.iter().any(|output| output.func == FuncId(id));
        if func.stages.len() == 1 && schedule.compute.is_none() && !is_output {
            continue;
        }
        for (index, stage) in func.stages.iter().enumerate() {
            let needed = regions.get(&(FuncId(id), index)).into_iter().flatten();
            let pure = (needed.zip(&schedule.dims).enumerate())
                .filter(|&(dim, _)| func.is_pure_dim(&program.ir, index, dim))
                .map(|(_, (needed, bound))| bound.min.and(bound.extent).unwrap_or(needed.1));
            let extents = pure.chain(stage.domain.iter().map(|r| r.extent));
            points.push(extents.map(|extent| size(ir, extent)).product());
        }
        let element_bytes: f64 = func.types.iter().map(|ty| f64::from(ty.bytes())).sum();
        let stored: f64 = points[points.len() - func.stages.len()];
        if is_output {
            let piece: f64 = region.iter().map(|&(_, extent)| f64::from(extent)).product();
            let padded_copy = if stored > piece { stored } else { 0.0 };
            output_bytes += (piece + padded_copy) * element_bytes;
        } else if schedule.compute.is_some_and(|site| site.within.is_none()) {
            root_bytes.push(stored * element_bytes);
        }
    }
    // A function is freed after its last reader, so a chain of them holds two at a time.
    root_bytes.sort_by(f64::total_cmp);
    (points, output_bytes + root_bytes.iter().rev().take(2).sum::<f64>())
}

/// Gives parameters and shapes their values, both as written and as lowering names them.
fn arguments(
    exported: &Exported,
    StageRegions { ir, arguments, .. }: &mut StageRegions,
    params: &[u64],
    output: &Region,
) -> Substitution {
    let (mut table, mut known) = (params.to_vec(), Vec::new());
    for (index, image) in exported.program.images().enumerate() {
        let region = match exported.inputs.get(index).map(|input| input.get()) {
            Some(Some(buffer)) => buffer.dims().iter().map(|dim| (dim.min, dim.extent)).collect(),
            Some(None) => vec![(0, 0); image.dims.len()],
            None => output.clone(),
        };
        table.push(0);
        for (dim, (min, extent)) in image.dims.iter().zip(region) {
            let [min, extent] = [min, extent].map(|value| i64::from(value) as u64);
            table.extend([min, extent, 0, 0]);
            known.extend([(dim.min, min), (dim.extent, extent)]);
        }
    }
    known.extend(arguments.iter().filter_map(|&(var, at)| Some((var, *table.get(at as usize)?))));
    let constant = |(var, bits)| (var, ir.constant(ir.scalar(ir.var(var)), bits));
    let constants: Vec<_> = known.into_iter().map(constant).collect();
    Substitution::new(ir, constants)
}
