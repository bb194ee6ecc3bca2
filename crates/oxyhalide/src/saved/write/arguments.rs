//! Saves parameters and buffers, with their constraints and estimates.

use super::{Word, Writer, lines, step};
use crate::export::{Exported, Found};
use crate::shape::{Field, Image};
use crate::shared::lock;
use crate::{Expr, ImageParam, Param, Result};
use std::fmt::Write;

/// A multiple of every element's digits.
const DIGITS_IN_A_STEP: usize = 4096;

pub(super) fn has_estimates(image: &Image) -> bool {
    lock(&image.0.dims).iter().any(|dim| dim.estimate.is_some())
}

impl Writer {
    pub(super) fn declare_param(&mut self, param: &Param) {
        let made = step!(self.at(param.location()), "param", param.name(), param.ty().word());
        self.handles.insert(param.id(), made);
    }

    pub(super) fn declare_image(&mut self, image: &ImageParam) -> Result<()> {
        let (name, ty, at) = (image.name(), image.ty(), image.location());
        let made = match image.get().filter(|_| image.is_embedded()) {
            None => step!(self.at(at), "image", name, ty.word(), image.rank()),
            Some(buffer) => {
                let width = 2 * ty.bytes();
                lines::check_bytes(buffer.len().saturating_mul(width))?;
                let (mut digits, mut data) = (String::new(), Vec::new());
                buffer.for_each_point(|point| {
                    _ = write!(digits, "{:0width$x}", buffer.get_raw(point).unwrap_or(0));
                    if digits.len() == DIGITS_IN_A_STEP {
                        data.push(step!(self, "data", std::mem::take(&mut digits)));
                    }
                });
                data.extend((!digits.is_empty()).then(|| step!(self, "data", digits)));
                step!(self.at(at), "embed", name, ty.word(), buffer.mins(), buffer.extents(), data)
            }
        };
        self.handles.insert(image.id(), made);
        if image.is_traced() {
            step!(self, "trace_loads", made);
        }
        Ok(())
    }

    pub(super) fn constrain_arguments(&mut self, exported: &Exported, all: &[Found]) -> Result<()> {
        for param in &exported.params {
            param.location().scope(|| self.constrain_param(param))?;
        }
        let outputs = exported.outputs.iter().flat_map(|func| func.output_buffers());
        for image in exported.inputs.iter().map(|input| input.0.clone()).chain(outputs.map(|b| b.0))
        {
            self.constrain(&image)?;
        }
        let buffers = all.iter().flat_map(|found| found.func.output_buffers()).map(|b| b.0);
        for image in exported.inputs.iter().map(|input| input.0.clone()).chain(buffers) {
            for (dim, rules) in lock(&image.0.dims).iter().enumerate() {
                if let Some((min, extent)) = rules.estimate {
                    step!(self, "set_estimate", self.handles[&image.id()], dim, min, extent);
                }
            }
        }
        Ok(())
    }

    fn constrain_param(&mut self, param: &Param) -> Result<()> {
        let settings = [
            ("set", param.bits().map(|bits| Expr::from_bits(param.ty(), bits))),
            ("set_min_value", param.min_value()),
            ("set_max_value", param.max_value()),
            ("set_param_estimate", param.estimate()),
        ];
        for (word, value) in settings {
            if let Some(value) = self.optional(&value)? {
                step!(self, word, self.handles[&param.id()], value);
            }
        }
        Ok(())
    }

    fn constrain(&mut self, image: &Image) -> Result<()> {
        let (made, dims) = (self.handles[&image.id()], lock(&image.0.dims).clone());
        for (dim, rules) in dims.iter().enumerate() {
            for field in [Field::Min, Field::Extent, Field::Stride] {
                let rule = rules.required[field as usize].as_ref();
                let value = rule.map(|rule| rule.get()).transpose()?;
                let is_default = match (dim, field, &value) {
                    (0, Field::Stride, value) => {
                        value.as_ref().is_some_and(|one| one.as_int() == Some(1))
                    }
                    (_, _, value) => value.is_none(),
                };
                if !is_default {
                    step!(self, "constrain", made, dim, field.word(), self.optional(&value)?);
                }
            }
        }
        Ok(())
    }
}
