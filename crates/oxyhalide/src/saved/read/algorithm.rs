//! The steps that make handles, and define and constrain them.

use super::{Item, Reader, Step, malformed};
use crate::error::{count, refuse};
use crate::saved::lines::too_large;
use crate::shape::{Field, check_rank};
use crate::shared::next_id;
use crate::{AnyBuffer, Func, ImageParam, LoopLevel, LoopVar, Param, Pipeline, RDom, Result};
use crate::{Stage, Type, Var};

/// Finding the domains of an expression takes time in the square of their number.
const MAX_DOMAINS: usize = 10_000;

impl Reader<'_> {
    /// `None` if this is not such a step.
    pub(super) fn algorithm(&mut self, name: &str, step: &mut Step) -> Result<Option<Item>> {
        Ok(Some(match name {
            "var" => Item::Var(Var::new(&step.name()?)),
            "fresh_var" => Item::Var(Var::fresh()),
            "outermost" => Item::Var(Var::outermost()),
            "inner_loop" => Item::Loop(LoopVar::from(Var::new(&step.name()?)).unnamed_inner()),
            "private_loop" => Item::Loop(LoopVar::of_domain(Var::new(&step.name()?), next_id())),
            "param" => Item::Param(self.new_param(step.name()?, step.word()?)?),
            "image" => Item::Image(self.new_input(step.name()?, step.word()?, step.number()?)?.0),
            "data" => Item::Data(step.text()?),
            "embed" => Item::Image(self.embed(step)?.0),
            "extern" => self.extern_fn(step)?,
            "rdom" => Item::Domain(self.new_domain(step)?),
            "rvar" => {
                let var = self.domain(step)?.var(step.number()?);
                var.min().checked()?;
                Item::RVar(var)
            }
            "func" => {
                let (name, types) = (step.name()?, step.list(Step::word)?);
                let rank = check_rank(&name, step.number()?)?;
                if types.is_empty() {
                    return Err(malformed(format!("`{name}` has no type")));
                }
                // Each element gets a named buffer.
                self.charge(types.len() * (name.len() / 16 + 8 * (rank + 1)))?;
                Item::Func(Func::declared(&name, Some(&types), Some(rank)))
            }
            "output_buffer" => {
                let buffers = self.func(step)?.output_buffers();
                self.charge(buffers.len())?;
                let buffer = buffers.get(step.number::<usize>()?);
                Item::Image(buffer.ok_or_else(|| step.expected("an element"))?.0.clone())
            }
            "stage" => Item::Stage(Stage::new(&self.func(step)?, step.number::<u32>()? as usize)),
            "specialize" => Item::Stage(self.specialize(step)?),
            "root" => Item::Level(LoopLevel::root()),
            "level" => {
                let (func, stage) = (self.func(step)?, step.optional(Step::number::<u32>)?);
                self.charge(func.name().len() / 16)?;
                let var = self.loop_var(step)?;
                Item::Level(match stage {
                    None => LoopLevel::new(&func, var),
                    Some(0) => LoopLevel::of_stage(&func.pure_stage(), var),
                    Some(index) => LoopLevel::of_stage(&func.update(index as usize - 1), var),
                })
            }
            _ if self.statement(name, step)? => Item::Nothing,
            _ => return Ok(None),
        }))
    }

    fn statement(&mut self, name: &str, step: &mut Step) -> Result<bool> {
        match name {
            "define" | "assign" => {
                let (func, before) = (self.func(step)?, self.work.get());
                if name == "define" {
                    func.define(step.list(|item| self.var(item))?, self.exprs(step)?);
                } else {
                    self.assign(&func, step)?;
                }
                *self.sizes.entry(func.id()).or_default() += self.work.get() - before;
            }
            "set" | "set_min_value" | "set_max_value" | "set_param_estimate" => {
                let (param, value) = (self.param(step)?, self.expr(step)?);
                match name {
                    _ if self.borrowed.contains(&param.id()) => {}
                    "set" => param.set(value)?,
                    "set_min_value" => _ = param.set_min_value(value),
                    "set_max_value" => _ = param.set_max_value(value),
                    _ => _ = param.set_estimate(value),
                }
            }
            "constrain" => {
                let image = self.image(step)?;
                let (dim, field) = (image.dim(step.number()?), step.word()?);
                let value = step.optional(|step| self.expr(step))?;
                match (field, value) {
                    _ if self.borrowed.contains(&image.id()) => &dim,
                    (Field::Min, Some(value)) => dim.set_min(value),
                    (Field::Extent, Some(value)) => dim.set_extent(value),
                    (Field::Stride, Some(value)) => dim.set_stride(value),
                    (Field::Stride, None) => dim.set_any_stride(),
                    (_, None) => return Err(step.expected("an expression")),
                };
            }
            "set_estimate" => {
                let (image, dim) = (self.image(step)?, step.number()?);
                let (min, extent) = (step.number::<i32>()?, step.number::<i32>()?);
                if !self.borrowed.contains(&image.id()) {
                    image.dim(dim).set_estimate(min, extent);
                }
            }
            "pipeline" if self.pipeline.is_none() => {
                self.pipeline = Some(Pipeline::new(step.list(|item| self.func(item))?));
            }
            "pipeline" => return Err(malformed("it is a second pipeline")),
            "add_requirement" => {
                let pipeline = self.pipeline.as_ref();
                let pipeline = pipeline.ok_or_else(|| malformed("there is no pipeline yet"))?;
                pipeline.add_requirement(self.expr(step)?, &step.text()?, self.exprs(step)?);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn assign(&self, func: &Func, step: &mut Step) -> Result<()> {
        let (args, values) = (self.exprs(step)?, self.exprs(step)?);
        self.charge(func.types().len() * (func.rank() + 1))?;
        let domain = step.optional(|step| self.domain(step))?;
        let only_if = step.optional(|step| self.expr(step))?;
        let stop = step.optional(|step| self.expr(step))?;
        let Some(domain) = domain.map(|domain| domain.with_own_conditions()) else {
            return match (only_if, stop) {
                (None, None) => func.try_update(args, values, None).map(drop),
                (Some(condition), None) => func.try_update_if(condition, args, values).map(drop),
                (_, Some(_)) => Err(malformed("an update with no domain stops early")),
            };
        };
        self.charge_for(domain.region().iter().map(|(_, extent)| extent))?;
        only_if.map(|condition| domain.only_if(condition));
        stop.map(|condition| domain.stop_when(condition));
        func.assign_over(&domain, args, values);
        Ok(())
    }

    fn new_param(&mut self, name: String, ty: Type) -> Result<Param> {
        let param = self.loader.params.get(&name).cloned();
        let param = param.unwrap_or_else(|| Param::new(&name, ty));
        if param.ty() != ty {
            refuse!(Type, "`{name}` was saved as {ty}, but the parameter given for it is {}",
                param.ty(); "give a parameter of {ty}");
        }
        self.params.push((name, param.clone()));
        Ok(param)
    }

    fn new_input(&mut self, name: String, ty: Type, rank: usize) -> Result<ImageParam> {
        self.charge(8 * check_rank(&name, rank)?)?;
        let image = self.loader.inputs.get(&name).cloned();
        let image = image.unwrap_or_else(|| ImageParam::new(&name, ty, rank));
        if (image.ty(), image.rank()) != (ty, rank) {
            refuse!(Type, "`{name}` was saved as {ty} in {}, but the image given for it is {} in \
                {}", count(rank, "dimension"), image.ty(), image.rank(); "give one that agrees");
        }
        self.inputs.push((name, image.clone()));
        Ok(image)
    }

    fn extern_fn(&self, step: &mut Step) -> Result<Item> {
        let (name, args, result) = (step.name()?, step.list(Step::word)?, step.word()?);
        match self.loader.functions.get(&name) {
            Some(function) if function.signature() == (&args[..], result) => {
                Ok(Item::Extern(function.clone()))
            }
            _ => {
                let args: Vec<_> = args.iter().map(Type::to_string).collect();
                refuse!(Argument, "it calls the extern function `{name}({}) -> {result}`",
                    args.join(", "); "give one of that name and those types to `Loader::function`")
            }
        }
    }

    fn new_domain(&mut self, step: &mut Step) -> Result<RDom> {
        let (name, labels) = (step.name()?, step.list(Step::name)?);
        let (mins, extents) = (step.list(|s| self.expr(s))?, step.list(|s| self.expr(s))?);
        if [mins.len(), extents.len()] != [labels.len(); 2] {
            return Err(malformed(format!("the lists of `{name}` differ in length")));
        }
        self.domains += 1;
        if self.domains > MAX_DOMAINS {
            return Err(too_large(format_args!("more than {MAX_DOMAINS} reduction domains")));
        }
        let region = mins.into_iter().zip(extents).collect();
        // Loops that `rfactor` kept may share a label, but each needs a name of its own.
        let label = |at: usize| match labels[..at].contains(&labels[at]) {
            true => Var::fresh(),
            false => Var::new(&labels[at]),
        };
        Ok(RDom::with_names(&name, region, label))
    }

    fn embed(&mut self, step: &mut Step) -> Result<ImageParam> {
        let (name, ty): (_, Type) = (step.name()?, step.word()?);
        let (mins, extents) = (step.list(Step::number::<i32>)?, step.list(Step::number::<i32>)?);
        self.charge(16 * check_rank(&name, extents.len())?)?;
        // Data is used once, so a buffer is never larger than the file.
        let data = step.list(|item| {
            let slot = self.items.get_mut(item.number::<usize>()?);
            match slot.map(|slot| std::mem::replace(slot, Item::Nothing)) {
                Some(Item::Data(digits)) => Ok(digits),
                _ => Err(item.expected("data that nothing has used")),
            }
        })?;
        let (digits, width) = (data.concat(), 2 * ty.bytes());
        let size = |size: usize, &extent: &i32| Some(size.saturating_mul(extent.try_into().ok()?));
        if extents.iter().try_fold(width, size) != Some(digits.len())
            || !digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        {
            return Err(malformed(format!("the data of `{name}` does not fit its shape")));
        }
        let mut buffer = AnyBuffer::zeroed(ty, extents)?.with_mins(mins)?;
        let (dims, mut point) = (buffer.dims().to_vec(), buffer.mins());
        for start in (0..digits.len()).step_by(width) {
            let bits = u64::from_str_radix(&digits[start..start + width], 16).unwrap_or(0);
            buffer.set_raw(&point, bits);
            for (coordinate, dim) in point.iter_mut().zip(&dims) {
                *coordinate += 1;
                if dim.range().contains(coordinate) {
                    break;
                }
                *coordinate = dim.min;
            }
        }
        Ok(ImageParam::embed(&name, buffer))
    }
}
