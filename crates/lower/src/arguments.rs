//! The argument table: one slot for each parameter, then for each buffer its origin and, for each
//! dimension, the caller's min, extent and stride, and the step of the memory really used.

use crate::algorithm::{Image, Param};
use crate::context::Context;
use oxyhalide_ir::{BufId, ExprId, Ir, Place, Range, Scalar, VarId};

pub(crate) struct Arguments {
    pub slots: Vec<(VarId, u32)>,
    /// For each parameter, a variable that is known to be within its constant limits.
    pub params: Vec<ExprId>,
    /// In the order of `Program::images`.
    pub images: Vec<ImageArgument>,
}

pub(crate) struct ImageArgument {
    pub buf: BufId,
    pub dims: Vec<Shape>,
}

/// All of `Index` type.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub min: ExprId,
    pub extent: ExprId,
    pub stride: ExprId,
    pub step: ExprId,
}

impl Arguments {
    pub fn new(cx: &mut Context) -> Arguments {
        let (ir, program) = (&mut cx.ir, cx.program);
        let mut table = Table { slots: Vec::new(), next: 0 };
        let params = program.params.iter().map(|param| table.param(ir, param)).collect();
        let images = program.images().enumerate().map(|(i, image)| {
            // The runtime returns before it calls a kernel whose outputs are all empty.
            let never_empty = i >= program.inputs.len() && program.outputs.len() == 1;
            table.image(ir, image, never_empty)
        });
        Arguments { params, images: images.collect(), slots: table.slots }
    }
}

struct Table {
    slots: Vec<(VarId, u32)>,
    next: u32,
}

impl Table {
    fn var(&mut self, ir: &mut Ir, name: &str, ty: Scalar, range: Range) -> ExprId {
        let var = ir.new_ranged_var(name, ty, range);
        self.slots.push((var, self.next));
        self.next += 1;
        ir.var(var)
    }

    fn param(&mut self, ir: &mut Ir, param: &Param) -> ExprId {
        self.slots.push((param.var, self.next));
        let ty = ir.scalar(ir.var(param.var));
        let limit = |e: Option<ExprId>| e.and_then(|e| ir.as_int(e));
        let (lo, hi) = (limit(param.min), limit(param.max));
        if lo.or(hi).is_none() {
            self.next += 1;
            return ir.var(param.var);
        }
        let lo = lo.unwrap_or(ty.range().lo);
        let range = Range::new(lo, hi.unwrap_or(ty.range().hi).max(lo));
        let name = ir.var_name(param.var).to_owned();
        self.var(ir, &name, ty, range)
    }

    fn image(&mut self, ir: &mut Ir, image: &Image, never_empty: bool) -> ImageArgument {
        let buf = ir.new_buffer(&image.name, image.ty, Place::Argument(self.next));
        self.next += 1;
        let coordinates = Scalar::I32.range();
        let extents = Range::new(never_empty.into(), coordinates.hi);
        let dims = image.dims.iter().enumerate().map(|(d, dim)| {
            let fields = [
                ("min", coordinates),
                ("extent", extents),
                ("stride", coordinates),
                ("step", Range::ALL),
            ];
            let [min, extent, stride, step] = fields.map(|(field, range)| {
                self.var(ir, &format!("{}.{field}{d}", image.name), Scalar::Index, range)
            });
            let compiled = dim.required_stride.and_then(|e| ir.as_i64(e));
            Shape { min, extent, stride, step: compiled.map_or(step, |step| ir.index(step)) }
        });
        ImageArgument { buf, dims: dims.collect() }
    }
}
