//! Turns a pipeline into the steps that build it again.
//!
//! Each call is saved as a call of what it really reads, so wrappers and clones become ordinary
//! functions, as do the results of `rfactor`.

mod arguments;
mod exprs;
mod schedule;

use super::lines;
use super::words::Word;
use crate::error::refuse;
use crate::export::{Found, export, gather};
use crate::expr::{Kind, Uses};
use crate::func::Definition;
use crate::{Expr, Func, Location, LoopVar, Pipeline, RDom, Result, Var};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

/// The number of the step that made something.
type Ref = usize;

/// Appends a step, and gives its number. The arguments may append steps of their own first.
macro_rules! step {
    ($writer:expr, $($item:expr),+) => {{
        let step = vec![$(serde_json::Value::from($item)),+];
        $writer.push(step)
    }};
}
use step;

#[derive(Default)]
struct Writer {
    steps: Vec<String>,
    /// Where the next step is said to have been written.
    wanted: Option<Location>,
    /// The file and line of the last `at` step.
    stated: Option<(Ref, u32)>,
    files: FxHashMap<String, Ref>,
    /// Functions, parameters, images and domains, by their ids.
    handles: FxHashMap<u64, Ref>,
    loops: FxHashMap<LoopVar, Ref>,
    /// Holding each node keeps its id from being reused.
    exprs: FxHashMap<usize, (Expr, Ref)>,
    /// Operations by their steps' text, so that each is saved once.
    operations: FxHashMap<String, Ref>,
    externs: FxHashMap<usize, Ref>,
}

pub(super) fn pipeline(pipeline: &Pipeline) -> Result<String> {
    let exported = export(pipeline, Default::default())?;
    let all = gather(pipeline, true)?;
    let mut out = Writer::default();
    exported.inputs.iter().try_for_each(|image| out.declare_image(image))?;
    exported.params.iter().for_each(|param| out.declare_param(param));
    for found in &all {
        out.declare_func(found, pipeline.outputs().contains(&found.func))?;
    }
    all.iter().try_for_each(|found| out.define(found))?;
    out.constrain_arguments(&exported, &all)?;
    all.iter().try_for_each(|found| out.schedule(found))?;

    let outputs: Vec<Ref> = pipeline.outputs().iter().map(|func| out.func(func)).collect();
    step!(out.at(pipeline.location()), "pipeline", outputs);
    pipeline.requirements()?.iter().try_for_each(|check| out.requirement(check))?;
    lines::seal(out.steps)
}

impl Writer {
    /// Says where the next step was written.
    fn at(&mut self, location: &Location) -> &mut Writer {
        self.wanted = Some(location.clone());
        self
    }

    fn push(&mut self, step: Vec<Value>) -> Ref {
        self.push_text(Value::Array(step).to_string())
    }

    fn push_text(&mut self, step: String) -> Ref {
        if let Some(at) = self.wanted.take() {
            let file = self.files.get(at.file()).copied();
            let file = file.unwrap_or_else(|| step!(self, "file", at.file()));
            self.files.insert(at.file().to_owned(), file);
            if self.stated.replace((file, at.line())) != self.stated {
                self.steps.push(json!(["at", file, at.line()]).to_string());
            }
        }
        self.steps.push(step);
        self.steps.len() + 1
    }

    fn func(&self, func: &Func) -> Ref {
        self.handles[&func.id()]
    }

    fn var(&mut self, var: Var) -> Ref {
        self.loop_var(var.into())
    }

    fn loop_var(&mut self, name: LoopVar) -> Ref {
        if let Some(&known) = self.loops.get(&name) {
            return known;
        }
        let label = name.label().stable_name();
        let made = match name.label() {
            _ if name.is_outermost() => step!(self, "outermost"),
            _ if name.is_unnamed() => step!(self, "inner_loop", label),
            // It belonged to a domain that `rfactor` has replaced.
            var if LoopVar::from(var) != name => step!(self, "private_loop", label),
            var if var.name() != label => step!(self, "fresh_var"),
            _ => step!(self, "var", label),
        };
        self.loops.insert(name, made);
        made
    }

    fn domain(&mut self, domain: &RDom) -> Result<Ref> {
        if let Some(&known) = self.handles.get(&domain.id()) {
            return Ok(known);
        }
        let (mut labels, mut mins, mut extents) = (Vec::new(), Vec::new(), Vec::new());
        for (var, (min, extent)) in domain.vars().iter().zip(domain.region()) {
            labels.push(var.loop_var().stable_name());
            mins.push(self.expr(min)?);
            extents.push(self.expr(extent)?);
        }
        let made = step!(self.at(domain.location()), "rdom", domain.name(), labels, mins, extents);
        self.handles.insert(domain.id(), made);
        for var in domain.vars() {
            let coordinate = step!(self, "rvar", made, var.index());
            self.loops.insert(var.loop_var(), coordinate);
        }
        Ok(made)
    }

    fn declare_func(&mut self, found: &Found, is_output: bool) -> Result<()> {
        let func = &found.func;
        if found.external.is_some() {
            refuse!(Definition, "the extern stage `{}` cannot be saved", func.name();
                "save the pipelines before and after it, with an image in its place");
        }
        let types: Vec<_> = func.types().iter().map(|ty| ty.word()).collect();
        let made = step!(self.at(func.location()), "func", func.name(), types, func.rank());
        self.handles.insert(func.id(), made);
        for (element, buffer) in func.output_buffers().iter().enumerate() {
            if is_output || arguments::has_estimates(&buffer.0) {
                let image = step!(self, "output_buffer", made, element);
                self.handles.insert(buffer.id(), image);
            }
        }
        Ok(())
    }

    fn define(&mut self, found: &Found) -> Result<()> {
        let func = self.func(&found.func);
        for (index, stage) in found.stages.iter().enumerate() {
            let stage = with_stand_ins(stage, found);
            let values = self.exprs(&stage.values)?;
            if index == 0 {
                let vars: Vec<Ref> = found.func.vars().iter().map(|&var| self.var(var)).collect();
                step!(self.at(&stage.at), "define", func, vars, values);
                continue;
            }
            let args = self.exprs(&stage.args)?;
            let domain = stage.domain.as_ref().map(|domain| self.domain(domain)).transpose()?;
            let (only_if, stop) = (self.optional(&stage.predicate)?, self.optional(&stage.stop)?);
            step!(self.at(&stage.at), "assign", func, args, values, domain, only_if, stop);
        }
        Ok(())
    }
}

fn with_stand_ins(stage: &Definition, reader: &Found) -> Definition {
    stage.rewrite(Uses::FUNC | Uses::IMAGE, |expr| {
        let (named, &Kind::Call(_, element)) = (expr.as_call()?, expr.kind()) else { return None };
        let read = reader.reads.get(&named.id()).filter(|read| **read != named)?;
        Some(expr.with_kind(Kind::Call(read.callee(), element), expr.args().to_vec()))
    })
}
