//! What is known so far of each function, and what must run to learn more.

use super::grid::Grid;
use super::{Failure, View};
use oxyhalide_ir::{FuncId, Source};
use oxyhalide_lower::algorithm::Program;

/// One stage of one function.
#[derive(Clone, Copy)]
pub(super) struct StageId {
    pub func: FuncId,
    pub stage: usize,
}

/// Why a value cannot be had now.
pub(super) enum Interruption {
    /// This stage must first run for the point that was asked for.
    Needs(StageId),
    Failed(Box<Failure>),
}

impl From<Failure> for Interruption {
    fn from(failure: Failure) -> Interruption {
        Interruption::Failed(Box::new(failure))
    }
}

struct StageValues {
    /// What the stage has stored in each tuple element, unless it leaves that element alone.
    stored: Vec<Option<Grid>>,
    pure_dims: Vec<usize>,
    /// The pure coordinates for which an update has run, or is running.
    started: Grid,
}

pub(super) struct Values<'a> {
    program: &'a Program,
    images: &'a [View],
    stages: Vec<Vec<StageValues>>,
    /// The buffers of each function that is an output.
    outputs: Vec<Option<&'a [View]>>,
    slice: Vec<i32>,
}

impl<'a> Values<'a> {
    /// # Safety
    /// As for [`super::run`], for as long as the result lives.
    pub unsafe fn new(program: &'a Program, images: &'a [View]) -> Values<'a> {
        let stages = program.funcs.iter().map(|func| {
            let stages = func.stages.iter().enumerate().map(|(stage, definition)| StageValues {
                stored: (definition.values.iter())
                    .map(|value| value.is_some() || (stage == 0 && func.external.is_some()))
                    .map(|is_stored| is_stored.then(Grid::default))
                    .collect(),
                pure_dims: (0..func.vars.len())
                    .filter(|&dim| func.is_pure_dim(&program.ir, stage, dim))
                    .collect(),
                started: Grid::default(),
            });
            stages.collect()
        });
        let mut outputs = vec![None; program.funcs.len()];
        let mut rest = &images[program.inputs.len()..];
        for output in &program.outputs {
            outputs[output.func.index()] = rest.split_off(..output.buffers.len());
        }
        Values { program, images, stages: stages.collect(), outputs, slice: Vec::new() }
    }

    pub fn output(&self, func: FuncId) -> Option<&'a [View]> {
        self.outputs[func.index()]
    }

    /// Records that an update is about to run over the slice that holds `point`.
    pub fn start(&mut self, id: StageId, point: &[i32]) {
        if id.stage > 0 {
            let stage = &mut self.stages[id.func.index()][id.stage];
            self.slice.clear();
            self.slice.extend(stage.pure_dims.iter().map(|&dim| point[dim]));
            stage.started.set(&self.slice, 1);
        }
    }

    pub fn store(&mut self, id: StageId, element: usize, point: &[i32], value: u64) {
        let stored = &mut self.stages[id.func.index()][id.stage].stored[element];
        stored.as_mut().expect("the stage defines this element").set(point, value);
    }

    /// A value as `reader` sees it: its own function as it stands, and any other when finished.
    #[inline]
    pub fn read(
        &mut self,
        reader: StageId,
        source: Source,
        element: usize,
        point: &[i32],
    ) -> Result<u64, Interruption> {
        match source {
            Source::Func(func) if func == reader.func => {
                self.after(func, reader.stage + 1, element, point)
            }
            Source::Func(func) => self.finished(func, element, point),
            Source::Input(input) => {
                let ty = self.program.inputs[input.index()].ty;
                // SAFETY: promised by the caller of `new`.
                let value = unsafe { self.images[input.index()].read(ty, point) };
                value.ok_or_else(|| {
                    Failure::OutOfRange { input, reader: reader.func, point: point.into() }.into()
                })
            }
        }
    }

    pub fn finished(
        &mut self,
        func: FuncId,
        element: usize,
        point: &[i32],
    ) -> Result<u64, Interruption> {
        self.after(func, self.stages[func.index()].len(), element, point)
    }

    /// What the last of a function's first `count` stages to write this point left there.
    #[inline]
    fn after(
        &mut self,
        func: FuncId,
        count: usize,
        element: usize,
        point: &[i32],
    ) -> Result<u64, Interruption> {
        let mut stage = count;
        while stage > 0 {
            stage -= 1;
            let values = &mut self.stages[func.index()][stage];
            let Some(stored) = &mut values.stored[element] else { continue };
            if let Some(value) = stored.get(point) {
                return Ok(value);
            }
            let has_run = stage > 0 && {
                self.slice.clear();
                self.slice.extend(values.pure_dims.iter().map(|&dim| point[dim]));
                values.started.get(&self.slice).is_some()
            };
            if !has_run {
                return Err(Interruption::Needs(StageId { func, stage }));
            }
        }
        // No stage defines it: an output keeps what it held, and anything else may be anything.
        let ty = self.program.func(func).types[element];
        // SAFETY: promised by the caller of `new`.
        let held = self.output(func).and_then(|views| unsafe { views[element].read(ty, point) });
        Ok(held.unwrap_or(0))
    }
}
