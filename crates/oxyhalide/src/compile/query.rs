//! Bounds queries: what a call would need of its inputs.

use super::Call;
use super::call::Held;
use super::explain::Failed;
use super::kernel::RunError;
use crate::error::{count, refuse};
use crate::{Dim, ImageParam, Result, Type};
use oxyhalide_lower::{Check, ShapeField};
use oxyhalide_runtime::internal::{CallError, Context, Raw, Region, covers};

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
    Raw::borrowed(std::ptr::null_mut(), ty, dims.collect())
}

/// Mins and extents, if they fit an `i32`.
fn narrow(region: &Region) -> Option<Vec<(i32, i32)>> {
    let dim = |&(min, max): &(i64, i64)| {
        let (min, end) = (i32::try_from(min).ok()?, i32::try_from(max.checked_add(1)?).ok()?);
        Some((min, end.checked_sub(min)?))
    };
    region.iter().map(dim).collect()
}

/// What a failed check said that part of a shape must be.
struct Constraint {
    buffer: usize,
    dim: usize,
    field: ShapeField,
    value: i64,
}

impl Constraint {
    fn apply(&self, buffers: &mut [Raw]) {
        let dim = &mut buffers[self.buffer].dims[self.dim];
        match self.field {
            ShapeField::Min => dim.min = self.value as i32,
            ShapeField::Extent => dim.extent = self.value as i32,
            ShapeField::Stride => dim.stride = self.value,
        }
        dim.extent = dim.extent.clamp(0, i32::MAX.saturating_sub(dim.min));
    }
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
        let (kernel, params) = (self.kernel, self.param_values()?);
        let given = |index| self.input_value(index, &mut Held::new());
        let given: Vec<_> = (0..kernel.signature.inputs).map(given).collect();
        let is_free: Vec<_> = given.iter().map(Option::is_none).collect();
        let empty = |input: &ImageParam| shape(input.ty(), vec![(0, 0); input.rank()]);
        let inputs = given.into_iter().zip(&kernel.exported.inputs);
        let mut buffers: Vec<_> =
            inputs.map(|(given, input)| given.unwrap_or(empty(input))).collect();
        buffers.extend(self.output_shapes(outputs)?);

        let needed = self.settle(&params, &mut buffers, &is_free)?;
        let mut answer = Vec::new();
        for (index, (input, needed)) in kernel.exported.inputs.iter().zip(needed).enumerate() {
            let buffer = &buffers[index];
            let region = match needed {
                Some(needed) if is_free[index] && !covers(buffer, needed.iter().copied()) => {
                    let error = RunError::Call(CallError::TooSmall { buffer: index, needed });
                    return Err(
                        Failed { kernel, params: &params, buffers: &buffers }.explain(error)
                    );
                }
                _ if is_free[index] => {
                    Some(buffer.dims.iter().map(|d| (d.min, d.extent)).collect())
                }
                Some(needed) => narrow(&needed),
                None => Some(vec![(0, 0); input.rank()]),
            };
            let Some(region) = region else {
                refuse!(Bounds, "the region needed of `{}` does not fit an i32", input.name();
                    "clamp the coordinates at which it is read");
            };
            answer.extend((!input.is_embedded()).then(|| (input.clone(), region)));
        }
        Ok(answer)
    }

    #[track_caller]
    fn output_shapes(&self, regions: &[&[(i32, i32)]]) -> Result<Vec<Raw>> {
        let outputs = &self.kernel.exported.program.outputs;
        if regions.len() != outputs.len() {
            refuse!(Argument, "the kernel has {}, but was given {}",
                count(outputs.len(), "output"), count(regions.len(), "region");
                "give a region for each output");
        }
        let mut dims = regions.iter().copied().flatten();
        if let Some((min, extent)) = dims.find(|(min, n)| *n < 0 || min.checked_add(*n).is_none()) {
            refuse!(Argument, "a region cannot have the min {min} and the extent {extent}";
                "an extent is at least 0, and coordinates fit an i32");
        }
        let repeated = outputs.iter().zip(regions);
        let repeated = repeated.flat_map(|(output, region)| vec![region; output.buffers.len()]);
        let specs = self.kernel.output_specs().iter().zip(repeated);
        Ok(specs.map(|(spec, region)| shape(spec.ty, region.iter().copied())).collect())
    }

    /// Reshapes the free inputs until they stop changing, and returns what is then needed.
    #[track_caller]
    fn settle(
        &self,
        params: &[u64],
        buffers: &mut Vec<Raw>,
        is_free: &[bool],
    ) -> Result<Vec<Option<Region>>> {
        let (kernel, signature) = (self.kernel, &self.kernel.signature);
        let Some(machine) = &kernel.code else {
            refuse!(Target, "the evaluator infers no bounds"; "compile for a processor to ask this");
        };
        if let Err(error) = signature.check_shapes(params, buffers) {
            return Err(Failed { kernel, params, buffers }.explain(RunError::Call(error)));
        }
        // SAFETY: only the queries below are given this.
        let host = |id, args: &[u64]| unsafe { kernel.answer(id, args) };
        let context = Context::new(&host, self.options)?;
        let mut constraints = Vec::new();
        for _ in 0..MAX_ROUNDS + 3 * buffers.iter().map(|raw| raw.dims.len()).sum::<usize>() {
            // SAFETY: the code is this signature's, and types and ranks have been checked.
            let (needed, outcome) =
                unsafe { machine.code.query(signature, &context, params, buffers) };
            // The outputs' strides are ours to choose too.
            if let Err(CallError::Check { check, values }) = &outcome
                && let Check::Shape { image, dim, field } = machine.checks[*check]
                && *is_free.get(image).unwrap_or(&(field == ShapeField::Stride))
            {
                constraints.push(Constraint { buffer: image, dim, field, value: values[1] });
            }
            let mut next = buffers.clone();
            for ((buffer, needed), &is_free) in next.iter_mut().zip(&needed).zip(is_free) {
                if let Some(region) = needed.as_ref().filter(|_| is_free).and_then(narrow) {
                    *buffer = shape(buffer.ty, region);
                }
            }
            constraints.iter().for_each(|constraint| constraint.apply(&mut next));
            if next.iter().zip(&*buffers).all(|(new, old)| new.dims == old.dims) {
                return match outcome {
                    Ok(()) => Ok(needed),
                    Err(error) => {
                        Err(Failed { kernel, params, buffers }.explain(RunError::Call(error)))
                    }
                };
            }
            *buffers = next;
        }
        refuse!(Bounds, "the regions needed of the inputs keep changing with their own shapes";
            "give a buffer for each input whose shape the algorithm uses")
    }
}
