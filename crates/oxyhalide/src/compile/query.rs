//! Bounds queries: what a call would need of its inputs.

use super::Call;
use super::call::Held;
use super::explain::Failed;
use super::kernel::RunError;
use crate::error::{count, refuse};
use crate::{Dim, ImageParam, Result, Type};
use oxyhalide_lower::{Check, ShapeField};
use oxyhalide_runtime::internal::{CallError, Context, Raw};

/// A needed region may depend on the input's own shape, so it is sought until it stops changing.
const MAX_ROUNDS: usize = 64;

/// An input, and the min and extent of each of its dimensions.
type InputRegion = (ImageParam, Vec<(i32, i32)>);

/// A dense shape with no memory behind it.
fn shape(ty: Type, region: impl IntoIterator<Item = (i32, i32)>) -> Raw {
    let mut stride = 1i64;
    let dims = region.into_iter().map(|(min, extent)| {
        let dim = Dim { min, extent, stride };
        stride = stride.saturating_mul(extent.into());
        dim
    });
    Raw { first: std::ptr::null_mut(), ty, dims: dims.collect() }
}

impl Call<'_> {
    /// The region that each input must cover, given a region for each output. A region is a min
    /// and an extent for each dimension. Nothing is computed.
    ///
    /// An input with a buffer is taken to have that shape, which matters to boundary conditions.
    /// One without is given the shape that it needs and that its constraints require. An input
    /// that is not read needs extents of 0.
    #[track_caller]
    pub fn needed_regions(&self, outputs: &[&[(i32, i32)]]) -> Result<Vec<InputRegion>> {
        let kernel = self.kernel;
        let (program, signature) = (&kernel.exported.program, &kernel.signature);
        let Some(machine) = &kernel.code else {
            refuse!(Target, "the evaluator infers no bounds"; "compile for a processor to ask this");
        };
        if outputs.len() != program.outputs.len() {
            refuse!(Argument, "the kernel has {}, but was given {}",
                count(program.outputs.len(), "output"), count(outputs.len(), "region");
                "give a region for each output");
        }
        let mut dims = outputs.iter().copied().flatten();
        if let Some((min, extent)) = dims.find(|(min, n)| *n < 0 || min.checked_add(*n).is_none()) {
            refuse!(Argument, "a region cannot have the min {min} and the extent {extent}";
                "an extent is at least 0, and coordinates fit an i32");
        }
        let params = self.param_values()?;
        let given = |index| self.input_value(index, &mut Held::new());
        let given: Vec<_> = (0..signature.inputs).map(given).collect();
        let mut buffers: Vec<_> = (given.iter().zip(&signature.buffers))
            .map(|(given, spec)| {
                given.clone().unwrap_or(shape(spec.ty, vec![(0, 0); spec.strides.len()]))
            })
            .collect();
        let regions = program.outputs.iter().zip(outputs);
        let regions =
            regions.flat_map(|(output, region)| output.buffers.iter().map(move |_| region));
        for (spec, region) in kernel.output_specs().iter().zip(regions) {
            buffers.push(shape(spec.ty, region.iter().copied()));
        }

        // SAFETY: only the queries below are given this.
        let host = |id, args: &[u64]| unsafe { kernel.answer(id, args) };
        let context = Context::new(&host, self.options)?;
        let is_free = |image: usize| given.get(image).is_some_and(Option::is_none);
        let mut constrained: Vec<(usize, usize, ShapeField, i64)> = Vec::new();
        for _ in 0..MAX_ROUNDS + 3 * buffers.iter().map(|raw| raw.dims.len()).sum::<usize>() {
            let failed = Failed { kernel, params: &params, buffers: &buffers };
            if let Err(error) = signature.check_shapes(&params, &buffers) {
                return Err(failed.explain(RunError::Call(error)));
            }
            // SAFETY: the code is this signature's, and types and ranks have been checked.
            let (needed, outcome) =
                unsafe { machine.code.query(signature, &context, &params, &buffers) };
            let mut regions = Vec::new();
            for (index, needed) in needed.into_iter().take(signature.inputs).enumerate() {
                let narrow = |&(min, max): &(i64, i64)| {
                    let (min, end) =
                        (i32::try_from(min).ok()?, i32::try_from(max.checked_add(1)?).ok()?);
                    Some((min, end.checked_sub(min)?))
                };
                let unread = || Some(vec![(0, 0); buffers[index].dims.len()]);
                regions
                    .push(needed.map_or_else(unread, |needed| needed.iter().map(narrow).collect()));
            }
            if let Err(CallError::Check { check, values }) = &outcome
                && let Check::Shape { image, dim, field } = machine.checks[*check]
                && (is_free(image) || (image >= signature.inputs && field == ShapeField::Stride))
            {
                constrained.push((image, dim, field, values[1]));
            }

            let mut next = buffers.clone();
            for (index, region) in regions.iter().enumerate().filter(|(index, _)| is_free(*index)) {
                if let Some(region) = region {
                    next[index] = shape(next[index].ty, region.iter().copied());
                }
            }
            for &(image, dim, field, value) in &constrained {
                let dim = &mut next[image].dims[dim];
                match field {
                    ShapeField::Min => dim.min = value as i32,
                    ShapeField::Extent => dim.extent = value as i32,
                    ShapeField::Stride => dim.stride = value,
                }
                dim.extent = dim.extent.clamp(0, i32::MAX.saturating_sub(dim.min));
            }
            if next.iter().zip(&buffers).any(|(new, old)| new.dims != old.dims) {
                buffers = next;
                continue;
            }

            if let Err(error) = outcome {
                return Err(failed.explain(RunError::Call(error)));
            }
            let mut answer = Vec::new();
            for (index, (input, region)) in kernel.exported.inputs.iter().zip(regions).enumerate() {
                let Some(region) = region else {
                    refuse!(Bounds, "the region needed of `{}` does not fit an i32", input.name();
                        "clamp the coordinates at which it is read");
                };
                let settled = buffers[index].dims.iter().map(|dim| (dim.min, dim.extent));
                answer
                    .push((input.clone(), if is_free(index) { settled.collect() } else { region }));
            }
            answer.retain(|(input, _)| !input.is_embedded());
            return Ok(answer);
        }
        refuse!(Bounds, "the regions needed of the inputs keep changing with their own shapes";
            "give a buffer for each input whose shape the algorithm uses")
    }
}
