//! Kernels whose buffers are pieces of larger images.
//!
//! The variables that held a buffer's shape go, with their constraints, to an added input that is
//! never read and has the shape of the whole. The piece gets new ones. Lowering, the evaluator and
//! the call driver then see an ordinary program, and keep within the piece as within any buffer.

use super::call::unused;
use super::realize::build_or_reuse;
use super::{Kernel, export_for};
use crate::error::{count, refuse};
use crate::export::Exported;
use crate::location::here;
use crate::{AnyBuffer, Dim, ImageParam, Pipeline, Result, Target, Type};
use oxyhalide_ir::{ExprId, Ir, Scalar, Substitution};
use oxyhalide_lower::algorithm::{Image, ImageDim, Program};
use std::mem::replace;

/// A loop may be unrolled or vectorized over a constant extent up to this, as over channels.
const LARGEST_KEPT_BOUND: i64 = 256;

impl Pipeline {
    /// Compiles for images too large for one call. It takes the `(min, extent)` of each dimension
    /// of each whole input, and of each whole output.
    ///
    /// A call then computes any piece of the outputs, from pieces of those inputs that cover its
    /// [`needed_regions`](crate::Call::needed_regions). A piece's mins say where it lies. Shapes,
    /// and so boundary conditions and constraints, are those of the wholes, so the pieces have the
    /// bits that one call would give. An input that is not listed is passed whole.
    ///
    /// The machine code does not depend on the regions, and is reused as by
    /// [`compile_or_reuse`](Self::compile_or_reuse).
    ///
    /// ```
    /// use oxyhalide::prelude::*;
    ///
    /// let (x, src) = (Var::new("x"), ImageParam::new("src", Type::I32, 1));
    /// let edged = boundary::repeat_edge(&src);
    /// let sums = Pipeline::new(func("sums", x, edged.at(x - 1) + edged.at(x + 1)));
    /// let whole = [(0, 1_000_000)];
    /// let kernel = sums.compile_for_pieces(&Target::host(), &[(&src, &whole)], &[&whole])?;
    ///
    /// assert_eq!(kernel.call().needed_regions(&[&[(500, 2)]])?[0].1, [(499, 4)]);
    /// let piece = View::from_slice(&[1, 2, 4, 8], [4])?.with_mins([499])?;
    /// let mut result = Buffer::<i32>::new([2])?.with_mins([500])?;
    /// kernel.call().input(&src, &piece).output(&mut result).run()?;
    /// assert_eq!(result.to_vec(), [5, 10]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn compile_for_pieces(
        &self,
        target: &Target,
        inputs: &[(&ImageParam, &[(i32, i32)])],
        outputs: &[&[(i32, i32)]],
    ) -> Result<Kernel> {
        here(|| {
            target.check_runs_here()?;
            let mut exported = export_for(self, target)?;
            let wholes = by_image(&exported, inputs, outputs)?;
            refuse_strides(&exported, &wholes)?;
            keep_only_small_bounds(&mut exported);
            add_wholes(&mut exported, &wholes)?;
            build_or_reuse(exported, target)
        })
    }
}

/// For each of `Program::images`, the region of its whole if it is a piece.
type Wholes<'a> = Vec<Option<&'a [(i32, i32)]>>;

fn by_image<'a>(
    exported: &Exported,
    inputs: &[(&ImageParam, &'a [(i32, i32)])],
    outputs: &[&'a [(i32, i32)]],
) -> Result<Wholes<'a>> {
    let mut wholes = vec![None; exported.inputs.len()];
    for &(input, region) in inputs {
        let found = exported.inputs.iter().position(|own| own == input && !own.is_embedded());
        let used = exported.inputs.iter().filter(|own| !own.is_embedded()).map(ImageParam::name);
        let index = found.ok_or_else(|| unused(input.name(), "inputs", used))?;
        if wholes[index].replace(region).is_some() {
            refuse!(Argument, "`{}` is listed twice", input.name(); "give it one region");
        }
    }
    if outputs.len() != exported.outputs.len() {
        refuse!(Argument, "the pipeline has {}, but was given {}",
            count(exported.outputs.len(), "output"), count(outputs.len(), "region");
            "give a region for each output");
    }
    for (output, &region) in exported.program.outputs.iter().zip(outputs) {
        wholes.extend(output.buffers.iter().map(|_| Some(region)));
    }
    for (image, region) in pieces(&exported.program, &wholes) {
        if region.len() != image.dims.len() {
            refuse!(Rank, "`{}` has {}, but its region has {}", image.name,
                count(image.dims.len(), "dimension"), region.len();
                "give a (min, extent) pair for each");
        }
    }
    Ok(wholes)
}

fn pieces<'a>(
    program: &'a Program,
    wholes: &'a Wholes,
) -> impl Iterator<Item = (&'a Image, &'a [(i32, i32)])> {
    program.images().zip(wholes).filter_map(|(image, &whole)| Some((image, whole?)))
}

/// A whole has no memory, so no value may depend on its strides.
fn refuse_strides(exported: &Exported, wholes: &Wholes) -> Result<()> {
    let program = &exported.program;
    for (image, _) in pieces(program, wholes) {
        let strides: Vec<_> = image.dims.iter().map(|dim| dim.stride).collect();
        for func in &program.funcs {
            let domains = func.stages.iter().flat_map(|stage| &stage.domain);
            let mut exprs = (func.stages.iter().flat_map(|stage| stage.exprs()))
                .chain(domains.flat_map(|r| [r.min, r.extent]))
                .chain(func.external.iter().flat_map(|stage| stage.scalars.iter().copied()));
            if exprs.any(|e| program.ir.depends_on_any(e, &strides)) {
                refuse!(Definition, "`{}` uses a stride of `{}`, which differs from piece to piece",
                    func.name, image.name; "use its extents, or a parameter");
            }
        }
    }
    Ok(())
}

/// A `bound` over a whole image would have every piece compute all of it. A small constant one may
/// be what a schedule unrolls over, and so may an output's required extent, which becomes one.
fn keep_only_small_bounds(Exported { program, schedule, .. }: &mut Exported) {
    let mut ir = program.ir.clone();
    let dims = program.images().flat_map(|image| &image.dims);
    let required = dims.filter_map(|dim| Some((dim.extent, dim.required_extent?)));
    let mut constrained = Substitution::new(&ir, required);
    let mut is_small = |extent: ExprId| {
        let extent = constrained.apply(&mut ir, extent);
        ir.as_i64(extent).is_some_and(|extent| extent <= LARGEST_KEPT_BOUND)
    };
    for (index, func) in schedule.funcs.iter_mut().enumerate() {
        let output = program.outputs.iter().find(|output| output.func.index() == index);
        for (d, dim) in func.dims.iter_mut().enumerate() {
            let is_of_image = dim.min.is_some() || output.is_some();
            if is_of_image && !dim.extent.is_some_and(&mut is_small) {
                (dim.min, dim.extent) = (None, None);
            }
            if let Some(whole) = output.map(|output| &output.buffers[0].dims[d])
                && dim.min.is_none()
                && let [min, extent] = [whole.min, whole.extent].map(|var| program.ir.var(var))
                && (dim.extent.is_some() || is_small(extent))
            {
                (dim.min, dim.extent) = (Some(min), dim.extent.or(Some(extent)));
            }
        }
    }
}

fn add_wholes(exported: &mut Exported, wholes: &Wholes) -> Result<()> {
    let Program { ir, inputs, outputs, .. } = &mut exported.program;
    let images = inputs.iter_mut().chain(outputs.iter_mut().flat_map(|output| &mut output.buffers));
    let mut added = Vec::new();
    for (piece, region) in images.zip(wholes).filter_map(|(image, &whole)| Some((image, whole?))) {
        let dims = piece.dims.iter_mut().map(|dim| take_shape(ir, dim)).collect();
        added.push(Image { name: piece.name.clone(), ty: Scalar::U8, dims });
        exported.inputs.push(ImageParam::embed(&piece.name, zeros_over(region)?));
    }
    inputs.extend(added);
    Ok(())
}

/// Leaves a piece only its strides, and the layout that is compiled in.
fn take_shape(ir: &mut Ir, piece: &mut ImageDim) -> ImageDim {
    let [min, extent, stride] = ["min", "extent", "stride"].map(|n| ir.new_var(n, Scalar::I32));
    piece.required_stride.take_if(|&mut required| ir.as_bits(required).is_none());
    ImageDim {
        min: replace(&mut piece.min, min),
        extent: replace(&mut piece.extent, extent),
        stride,
        required_min: piece.required_min.take(),
        required_extent: piece.required_extent.take(),
        required_stride: None,
    }
}

fn zeros_over(region: &[(i32, i32)]) -> Result<AnyBuffer> {
    let dims: Vec<_> = region.iter().map(|&(min, extent)| Dim::new(min, extent, 0)).collect();
    let mut zero = vec![0u8];
    // SAFETY: with strides of 0 every element is the one byte, which the buffer then owns.
    Ok(unsafe { AnyBuffer::from_raw_parts(zero.as_mut_ptr(), Type::U8, &dims, zero) }?)
}
