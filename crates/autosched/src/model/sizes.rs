//! Typical values for the parameters and shapes that have no estimate.

use super::convert::Converter;
use super::form::Estimator;
use crate::Problem;
use oxyhalide_ir::{ExprId, VarId};
use oxyhalide_lower::algorithm::Image;

const SIDE: f64 = 1024.0;
const TENSOR_SIDE: f64 = 64.0;
const LENGTH: f64 = 262_144.0;
const CHANNELS: f64 = 4.0;
const WHOLE_PARAMETER: f64 = 4.0;

/// Indexed by the converter's variables.
pub(super) fn typical_values(problem: &Problem, converter: &mut Converter) -> Vec<f64> {
    let program = problem.program;
    let mut given: Vec<(VarId, f64)> = Vec::new();
    for param in &program.params {
        let is_float = program.ir.scalar(program.ir.var(param.var)).is_float();
        let guess = if is_float { 1.0 } else { WHOLE_PARAMETER };
        given.push((param.var, problem.typical.get(&param.var).copied().unwrap_or(guess)));
    }
    for image in program.images() {
        let mut stride = 1.0;
        for (dim, extent) in image.dims.iter().zip(extents(problem, image)) {
            let min = problem.typical.get(&dim.min).copied().unwrap_or(0.0);
            given.extend([(dim.min, min), (dim.extent, extent), (dim.stride, stride)]);
            stride *= extent;
        }
    }
    let mut typical = Vec::new();
    for (var, value) in given {
        let var = converter.argument(var);
        typical.resize(typical.len().max(var.index() + 1), 0.0);
        typical[var.index()] = value;
    }
    for dim in program.images().flat_map(|image| &image.dims) {
        for (var, required) in [(dim.min, dim.required_min), (dim.extent, dim.required_extent)] {
            if let Some(value) = required.and_then(|e| value_of(converter, &typical, e)) {
                typical[converter.argument(var).index()] = value;
            }
        }
    }
    typical
}

/// Of an `i32` over parameters and shapes.
pub(super) fn value_of(converter: &mut Converter, typical: &[f64], e: ExprId) -> Option<f64> {
    let index = converter.index(e);
    Estimator::new(&converter.ir, typical, &[], &[]).form(index).constant()
}

/// An image with no estimates is like another of its rank, or else a picture with a few channels.
fn extents(problem: &Problem, image: &Image) -> Vec<f64> {
    let program = problem.program;
    let known = |image: &Image, dim: usize| {
        let required = image.dims[dim].required_extent.and_then(|e| program.ir.as_int(e));
        required.map(|n| n as f64).or(problem.typical.get(&image.dims[dim].extent).copied())
    };
    let rank = image.dims.len();
    let is_estimated = |other: &&Image| {
        other.dims.len() == rank
            && other.dims.iter().all(|dim| problem.typical.contains_key(&dim.extent))
    };
    let model = program.images().find(is_estimated);
    let (side, mut sides) = match rank {
        1 if program.images().all(|image| image.dims.len() <= 1) => (LENGTH, 1),
        ..=3 => (SIDE, 2),
        _ => (TENSOR_SIDE, 3),
    };
    let extent = |dim| {
        let extent = known(image, dim).or_else(|| known(model?, dim));
        let extent = extent.unwrap_or(if sides > 0 { side } else { CHANNELS });
        sides -= i32::from(extent > CHANNELS);
        extent.max(1.0)
    };
    (0..rank).map(extent).collect()
}
