//! Runs a case's statements against the public API.

mod directives;
mod operations;
mod value;

pub(crate) use directives::TAILS;
pub(crate) use value::Value;

use crate::Result;
use crate::term::{ELEMENT, LIST, Term};
use oxyhalide::{
    Expr, ExternStage, Func, ImageParam, Param, Pipeline, RDom, Target, Type, attempt, boundary,
};
use std::collections::HashMap;

/// What the statements so far have made.
#[derive(Default)]
pub(crate) struct Scope {
    names: HashMap<String, Value>,
    pub outputs: Vec<Func>,
    pub target: Target,
    /// Whether the schedule regroups a reduction of floats, which changes how it rounds.
    pub regroups_floats: bool,
    /// Whether LLVM is to leave the code as lowering wrote it, which is several times quicker.
    pub is_unoptimized: bool,
    /// Whether everything is traced, which must change no result.
    pub is_traced: bool,
    /// Whether calls are profiled, which must not either, and the pipeline explained.
    pub is_profiled: bool,
    /// Whether a read outside an input gives some number rather than an error. The evaluator makes
    /// reads that the compiler proves not to matter, such as those of `a(x) - a(x)`.
    pub extends_inputs: bool,
}

impl Scope {
    pub fn run_all(&mut self, statements: &[Term]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.run(statement))
    }

    /// A directive that is refused changes nothing.
    pub fn run(&mut self, statement: &Term) -> Result<()> {
        attempt(|| match (statement.head(), statement.operands()) {
            ("=", [Term::Name(name), value]) => self.bind(name, value),
            ("=", [Term::Apply(name, args), values]) => self.define(name, args, values),
            ("outputs", funcs) => {
                self.outputs = self.each(funcs, Value::func)?;
                Ok(())
            }
            ("unoptimized", []) => {
                self.is_unoptimized = true;
                Ok(())
            }
            ("traced", []) => {
                self.is_traced = true;
                Ok(())
            }
            ("profiled", []) => {
                self.is_profiled = true;
                Ok(())
            }
            ("autoschedule", [threads, extents @ ..]) => {
                for output in &self.outputs {
                    for (&var, extent) in output.vars().iter().zip(extents) {
                        output.set_estimate(var, 0, extent.int()?);
                    }
                }
                let threads = threads.int()?.try_into()?;
                Pipeline::new(&self.outputs).autoschedule_for_threads(&self.target, threads)?;
                Ok(())
            }
            ("target", words) => {
                let words: Vec<_> = words.iter().map(Term::head).collect();
                self.target = words.join("-").parse()?;
                Ok(())
            }
            _ => self.evaluate(statement).map(drop),
        })?
    }

    fn each<T>(&mut self, terms: &[Term], to: fn(&Value) -> Result<T>) -> Result<Vec<T>> {
        terms.iter().map(|term| to(&self.evaluate(term)?)).collect()
    }

    fn bind(&mut self, name: &str, term: &Term) -> Result<()> {
        let value = match (term.head(), &self.each(term.operands(), |v| Ok(v.clone()))?[..]) {
            ("input", [ty, rank]) => Value::Image(ImageParam::new(name, ty.ty()?, rank.count()?)),
            ("param", [ty]) => Value::Param(Param::new(name, ty.ty()?)),
            ("rdom", ranges) => {
                let ranges = ranges.iter().map(Value::pair).collect::<Result<Vec<_>>>()?;
                let domain = RDom::new(name, ranges);
                self.names.extend(domain.vars().into_iter().map(|v| (v.name(), Value::RVar(v))));
                Value::Domain(domain)
            }
            ("extern_pairs", [source]) => Value::Func(extern_pairs(name, &source.func()?)),
            (head, operands) if !operands.is_empty() => self.apply(head, operands)?,
            _ => self.evaluate(term)?,
        };
        self.names.insert(name.into(), value);
        Ok(())
    }

    fn define(&mut self, name: &str, args: &[Term], values: &Term) -> Result<()> {
        // `over(r, values)` visits a domain that nothing else mentions.
        let (domain, values) = match (values.head(), values.operands()) {
            ("over", [domain, values]) => (Some(self.evaluate(domain)?.domain()?), values),
            _ => (None, values),
        };
        let values = self.evaluate(values)?.each(Value::expr)?;
        let Some(Value::Func(func)) = self.names.get(name).cloned() else {
            let func = oxyhalide::func(name, self.each(args, Value::var)?, values);
            self.names.insert(name.into(), Value::Func(func));
            return Ok(());
        };
        let args = self.each(args, Value::expr)?;
        match domain {
            Some(domain) => func.assign_over(&domain, args, values),
            None => func.assign(args, values),
        };
        Ok(())
    }

    pub fn evaluate(&mut self, term: &Term) -> Result<Value> {
        Ok(match term {
            Term::Int(number) => Value::Expr(Expr::int_literal(*number)),
            Term::Float(number) => Value::Expr(Expr::from(*number)),
            Term::Name(name) => self.names.get(name).cloned().unwrap_or(Value::Word(name.clone())),
            Term::Apply(head, operands) => {
                let operands = self.each(operands, |value| Ok(value.clone()))?;
                self.apply(head, &operands)?
            }
        })
    }

    fn apply(&mut self, head: &str, operands: &[Value]) -> Result<Value> {
        if let (Some(method), [receiver, rest @ ..]) = (head.strip_prefix('.'), operands) {
            return self.direct(receiver, method, rest);
        }
        if let Some(callee) = self.names.get(head) {
            let coordinates = operands.iter().map(Value::expr).collect::<Result<Vec<_>>>()?;
            let values = match callee {
                Value::Image(image) if self.extends_inputs => vec![extended(image, coordinates)],
                _ => callee.source()?.values_at(coordinates),
            };
            let mut values: Vec<_> = values.into_iter().map(Value::Expr).collect();
            return Ok(if values.len() == 1 { values.remove(0) } else { Value::List(values) });
        }
        let extension = match (head, operands) {
            (LIST, items) => return Ok(Value::List(items.to_vec())),
            (ELEMENT, [Value::List(items), index]) => {
                return Ok(items.get(index.count()?).ok_or("no such element")?.clone());
            }
            ("repeat_edge", _) => boundary::Boundary::RepeatEdge,
            ("repeat_image", _) => boundary::Boundary::RepeatImage,
            ("mirror_image", _) => boundary::Boundary::MirrorImage,
            ("mirror_interior", _) => boundary::Boundary::MirrorInterior,
            ("constant_exterior", [.., outside]) => {
                boundary::Boundary::ConstantExterior(outside.each(Value::expr)?)
            }
            _ => return operations::apply(head, operands).map(Value::Expr),
        };
        let (source, region) = match operands {
            [image @ Value::Image(own), ..] => (image, own.region()),
            [func, region, ..] => (func, region.each(Value::pair)?),
            _ => return Err(format!("`{head}` needs a region").into()),
        };
        let region: Vec<_> = region.into_iter().map(Some).collect();
        Ok(Value::Func(extension.apply(source.source()?, &region)))
    }
}

fn extended(image: &ImageParam, mut coordinates: Vec<Expr>) -> Expr {
    let mut inside = Expr::from(true);
    for (at, (min, extent)) in coordinates.iter_mut().zip(image.region()) {
        let nearest = oxyhalide::clamp(&*at, &min, &min + extent - 1);
        inside &= oxyhalide::eq(std::mem::replace(at, nearest.clone()), nearest);
    }
    oxyhalide::select(inside, image.at(coordinates), oxyhalide::cast(image.ty(), 93))
}

/// An extern stage that mixes the bits of each point of `source` with those of the next along x.
fn extern_pairs(name: &str, source: &Func) -> Func {
    let stage = ExternStage::new(|mut call| {
        let (input, mut output) = (call.input::<i32>(0)?, call.output::<i32>(0)?);
        output.fill_with(|point| {
            let next = [&[point[0] + 1], &point[1..]].concat();
            input[point].wrapping_mul(3) ^ input[next]
        });
        Ok(())
    });
    let stage = stage.input(source, |asked| {
        let mut needed = asked.to_vec();
        needed.iter_mut().take(1).for_each(|(_, extent)| *extent += 1);
        needed
    });
    let func = Func::new(name);
    func.define_extern(source.vars(), &[Type::I32], stage);
    func
}
