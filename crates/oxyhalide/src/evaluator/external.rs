//! Runs an extern stage: gathers its inputs, calls the host and keeps what it wrote.
//!
//! With no bounds inference, the only regions known to be needed are an output's buffer and the
//! single point being asked for, so those are what the host is asked to compute.

use super::task::Context;
use super::values::{Interruption, StageId};
use super::{Failure, View};
use oxyhalide_ir::{Scalar, Source};
use oxyhalide_lower::Check;
use oxyhalide_lower::algorithm::ExternStage;

/// One tuple element of a source, over a region.
struct Operand {
    source: Source,
    element: usize,
    ty: Scalar,
    view: View,
    values: Vec<u64>,
}

pub(super) struct ExternTask<'a> {
    id: StageId,
    stage: &'a ExternStage,
    inputs: Vec<Operand>,
    outputs: Vec<Operand>,
}

impl<'a> ExternTask<'a> {
    pub fn new(id: StageId, stage: &'a ExternStage) -> ExternTask<'a> {
        ExternTask { id, stage, inputs: Vec::new(), outputs: Vec::new() }
    }

    /// Chooses a region around the point last asked for, and finds what it needs of each input.
    pub fn start(&mut self, context: &mut Context) -> Result<(), Failure> {
        let point = context.point.iter().map(|&coordinate| i64::from(coordinate));
        let buffer = context.values.output(self.id.func).map(|views| &views[0].dims);
        let holding_buffer = buffer.filter(|dims| {
            dims.iter().zip(point.clone()).all(|(d, at)| (d.min..d.min + d.extent).contains(&at))
        });
        let region: Vec<(i64, i64)> = match holding_buffer {
            Some(dims) => dims.iter().map(|dim| (dim.min, dim.min + dim.extent - 1)).collect(),
            None => point.map(|at| (at, at)).collect(),
        };
        for (&(min_var, max_var), &(min, max)) in self.stage.region.iter().zip(&region) {
            context.variables[min_var.index()] = (min as u32).into();
            context.variables[max_var.index()] = (max as u32).into();
        }
        self.outputs = operands(context, Source::Func(self.id.func), &region)?;
        self.inputs.clear();
        for input in &self.stage.inputs {
            let mut bound = |e| context.invariant(e).map(|bits| i64::from(bits as i32));
            let region = input.region.iter().map(|&(min, max)| Ok((bound(min)?, bound(max)?)));
            let region = region.collect::<Result<Vec<_>, Failure>>()?;
            self.inputs.extend(operands(context, input.source, &region)?);
        }
        Ok(())
    }

    pub fn resume(&mut self, context: &mut Context) -> Result<(), Interruption> {
        for input in &mut self.inputs {
            while input.values.len() < input.view.len() {
                input.view.nth_point(input.values.len(), &mut context.point);
                let value =
                    context.values.read(self.id, input.source, input.element, &context.point);
                input.values.push(value?);
            }
        }
        let scalars = self.stage.scalars.iter().map(|&scalar| context.invariant(scalar));
        let mut arguments = scalars.collect::<Result<Vec<_>, _>>()?;
        let mut memories = Vec::new();
        for operand in self.inputs.iter_mut().chain(&mut self.outputs) {
            let mut memory = vec![0u64; operand.view.len()];
            operand.view.origin = memory.as_mut_ptr().cast();
            memories.push(memory);
            // SAFETY: the view is dense, and no element is larger than a `u64`.
            unsafe { operand.view.fill(operand.ty, &operand.values) };
            arguments.push(operand.view.origin as u64);
            let shape = operand.view.dims.iter().flat_map(|dim| [dim.min, dim.extent, dim.stride]);
            arguments.extend(shape.map(|field| field as u64));
        }
        (context.host)(self.stage.host, &arguments).ok_or(Failure::Host)?;
        for output in &self.outputs {
            for n in 0..output.view.len() {
                output.view.nth_point(n, &mut context.point);
                // SAFETY: the view points into `memories`, which is still alive.
                let value = unsafe { output.view.read(output.ty, &context.point) };
                let value = value.expect("the point is the view's own");
                context.values.store(self.id, output.element, &context.point, value);
            }
        }
        Ok(())
    }
}

fn operands(
    context: &Context,
    source: Source,
    region: &[(i64, i64)],
) -> Result<Vec<Operand>, Failure> {
    let types = match source {
        Source::Func(func) => context.program.func(func).types.as_slice(),
        Source::Input(input) => std::slice::from_ref(&context.program.inputs[input.index()].ty),
    };
    let view = View::dense(region.iter().copied());
    let operand = |(element, &ty): (usize, &Scalar)| {
        let mut values = Vec::new();
        values.try_reserve_exact(view.len()).map_err(|_| {
            let bytes = view.len().saturating_mul(8).try_into().unwrap_or(i64::MAX);
            Failure::Check(Check::Allocation { source }, vec![bytes])
        })?;
        Ok(Operand { source, element, ty, view: view.clone(), values })
    };
    types.iter().enumerate().map(operand).collect()
}
