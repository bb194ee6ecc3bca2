//! Exports parameters and buffers, with their constraints.

use super::{Exporter, scalar};
use crate::shape::{Field, Image, Role};
use crate::shared::lock;
use crate::{Error, ErrorKind, Expr, Func, ImageParam, Param, Result};
use oxyhalide_ir::{ExprId, InputId, Scalar, VarId};
use oxyhalide_lower::algorithm::{self as plain, ImageDim};

impl Exporter {
    pub(super) fn param(&mut self, param: &Param) -> Result<VarId> {
        if let Some(&var) = self.params.get(&param.id()) {
            return Ok(var);
        }
        param.error().cloned().map_or(Ok(()), Err)?;
        let var = self.out.program.ir.new_var(param.name(), scalar(param.ty()));
        self.params.insert(param.id(), var);
        self.out.program.params.push(plain::Param { var, min: None, max: None });
        self.out.params.push(param.clone());
        Ok(var)
    }

    pub(super) fn input(&mut self, image: &ImageParam) -> Result<InputId> {
        if let Some(&id) = self.inputs.get(&image.id()) {
            return Ok(id);
        }
        let (id, declared) = (InputId(self.out.inputs.len() as u32), self.declare(&image.0)?);
        self.inputs.insert(image.id(), id);
        self.out.program.inputs.push(declared);
        self.out.inputs.push(image.clone());
        Ok(id)
    }

    pub(super) fn shape(
        &mut self,
        image: &Image,
        dim: usize,
        field: Field,
        at: &Expr,
    ) -> Result<VarId> {
        if image.0.role != Role::Output {
            self.input(&ImageParam(image.clone()))?;
        }
        let Some(shape) = self.shapes.get(&image.id()) else {
            let name = image.name();
            let message =
                format!("`{name}` is not an output of this pipeline, so it has no {field}");
            return Err(Error::new(ErrorKind::Definition, message)
                .help(format!("make `{name}` an output, or use a parameter"))
                .at(at.location().clone()));
        };
        Ok(shape[dim][field as usize])
    }

    pub(super) fn declare_outputs(&mut self, outputs: &[Func]) -> Result<()> {
        for func in outputs {
            let buffers = func.output_buffers();
            let buffers =
                buffers.iter().map(|buffer| self.declare(&buffer.0)).collect::<Result<_>>()?;
            self.out.program.outputs.push(plain::Output { func: self.funcs[&func.id()], buffers });
            self.out.outputs.push(func.clone());
        }
        Ok(())
    }

    fn declare(&mut self, image: &Image) -> Result<plain::Image> {
        image.0.error.check()?;
        let (ir, name) = (&mut self.out.program.ir, image.name().to_owned());
        let fields = [Field::Min, Field::Extent, Field::Stride];
        let shape =
            |dim| fields.map(|field| ir.new_var(&format!("{name}.{field}.{dim}"), Scalar::I32));
        let shape: Vec<_> = (0..image.0.rank).map(shape).collect();
        let dims = shape.iter().map(|&[min, extent, stride]| ImageDim {
            min,
            extent,
            stride,
            required_min: None,
            required_extent: None,
            required_stride: None,
        });
        let declared = plain::Image { name, ty: scalar(image.0.ty), dims: dims.collect() };
        self.shapes.insert(image.id(), shape);
        Ok(declared)
    }

    /// Comes last, and goes on for as long as constraints bring in more arguments.
    pub(super) fn constrain_arguments(&mut self) -> Result<()> {
        for (index, func) in self.out.outputs.clone().iter().enumerate() {
            for (element, buffer) in func.output_buffers().iter().enumerate() {
                let required = self.required(&buffer.0)?;
                constrain(&mut self.out.program.outputs[index].buffers[element], required);
            }
        }
        let (mut params, mut inputs) = (0, 0);
        loop {
            if let Some(param) = self.out.params.get(params).cloned() {
                self.out.program.params[params].min = self.optional(param.min_value().as_ref())?;
                self.out.program.params[params].max = self.optional(param.max_value().as_ref())?;
                params += 1;
            } else if let Some(image) = self.out.inputs.get(inputs).cloned() {
                let required = self.required(&image.0)?;
                constrain(&mut self.out.program.inputs[inputs], required);
                inputs += 1;
            } else {
                return Ok(());
            }
        }
    }

    fn required(&mut self, image: &Image) -> Result<Vec<[Option<ExprId>; 3]>> {
        let dims = lock(&image.0.dims).clone();
        let mut required = vec![[None; 3]; dims.len()];
        for (rules, exported) in dims.iter().zip(&mut required) {
            for (rule, slot) in rules.required.iter().zip(exported) {
                *slot =
                    self.optional(rule.as_ref().map(|rule| rule.get()).transpose()?.as_ref())?;
            }
        }
        Ok(required)
    }
}

fn constrain(image: &mut plain::Image, required: Vec<[Option<ExprId>; 3]>) {
    for (dim, required) in image.dims.iter_mut().zip(required) {
        [dim.required_min, dim.required_extent, dim.required_stride] = required;
    }
}
