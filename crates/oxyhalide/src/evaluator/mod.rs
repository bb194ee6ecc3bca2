//! Computes an algorithm straight from its definitions: the oracle that compiled code must match.
//!
//! It shares nothing with lowering, the simplifier or interval analysis, and infers no bounds. A
//! value is computed when something first asks for it, and then kept. For an update that means
//! running the whole reduction domain for the point's pure coordinates, which we call a slice.
//! Stages that wait for a value sit on a stack of our own, so no pipeline is too deep.

mod entry;
mod external;
#[cfg(feature = "unstable-internals")]
pub mod formula;
mod grid;
pub mod scalar;
mod tape;
mod task;
mod values;
mod view;

pub use view::{View, ViewDim};

use external::ExternTask;
use oxyhalide_ir::{FuncId, HostId, InputId};
use oxyhalide_lower::Check;
use oxyhalide_lower::algorithm::Program;
use task::{Context, DefinitionTask};
use values::{Interruption, StageId, Values};

/// Answers a host call, or fails the run with `None`.
pub type Host<'a> = dyn FnMut(HostId, &[u64]) -> Option<u64> + 'a;

/// Why a run stopped. The outputs are then as they were.
#[derive(Debug, PartialEq)]
pub enum Failure {
    /// A check that compiled code makes too, with the values that it would report.
    Check(Check, Vec<i64>),
    /// The host failed a call.
    Host,
    /// An input was read outside its buffer.
    OutOfRange {
        /// What was read.
        input: InputId,
        /// The function that read it.
        reader: FuncId,
        /// Where.
        point: Vec<i32>,
    },
}

impl Failure {
    /// The message for a [`Failure::OutOfRange`].
    pub fn describe_read(
        program: &Program,
        images: &[View],
        input: InputId,
        reader: FuncId,
        point: &[i32],
    ) -> String {
        let dims = images[input.index()].dims.iter();
        let given: Vec<_> = dims.map(|dim| dim.min..dim.min + dim.extent).collect();
        format!(
            "`{}` reads `{}` at {point:?}, but the buffer given covers {given:?}",
            program.func(reader).name,
            program.inputs[input.index()].name,
        )
    }
}

/// Fills a program's outputs. `params` holds zero-extended bits, and `images` follows
/// [`Program::images`].
///
/// # Safety
/// Each view must have its image's rank, and describe initialised elements of its type that
/// nothing else writes during the call. The outputs must be writable.
pub unsafe fn run(
    program: &Program,
    params: &[u64],
    images: &[View],
    host: &mut Host,
) -> Result<(), Failure> {
    let output_views = &images[program.inputs.len()..];
    if output_views.iter().all(|view| view.len() == 0) {
        return Ok(());
    }
    // SAFETY: our caller's promise.
    let values = unsafe { Values::new(program, images) };
    let variables = entry::bind(program, params, images);
    let mut context = Context { program, variables, values, host, point: Vec::new() };
    context.check_constraints(images)?;
    let mut evaluation = Evaluation::new(context)?;

    // Nothing is written until all is computed, since `undef` reads what an output held.
    let mut results = Vec::new();
    let elements = (program.outputs.iter())
        .flat_map(|output| (0..output.buffers.len()).map(|element| (output.func, element)));
    for ((func, element), view) in elements.zip(output_views) {
        let ty = program.func(func).types[element];
        results.push((ty, evaluation.over(func, element, view)?));
    }
    for ((ty, values), view) in results.iter().zip(output_views) {
        // SAFETY: our caller's promise.
        unsafe { view.fill(*ty, values) };
    }
    Ok(())
}

enum Task<'a> {
    Definition(DefinitionTask),
    Extern(ExternTask<'a>),
}

struct Evaluation<'a, 'h> {
    context: Context<'a, 'h>,
    /// By function, then stage.
    tasks: Vec<Vec<Task<'a>>>,
    /// Each waits for the one after it.
    waiting: Vec<StageId>,
}

impl<'a, 'h> Evaluation<'a, 'h> {
    fn new(mut context: Context<'a, 'h>) -> Result<Self, Failure> {
        let mut tasks = Vec::new();
        for (index, func) in context.program.funcs.iter().enumerate() {
            let stages = (0..func.stages.len()).map(|stage| {
                let id = StageId { func: FuncId(index as u32), stage };
                Ok(match &func.external {
                    Some(external) if stage == 0 => Task::Extern(ExternTask::new(id, external)),
                    _ => Task::Definition(DefinitionTask::new(&mut context, id)?),
                })
            });
            tasks.push(stages.collect::<Result<_, Failure>>()?);
        }
        Ok(Evaluation { context, tasks, waiting: Vec::new() })
    }

    /// One tuple element of a function at each point of a view.
    fn over(&mut self, func: FuncId, element: usize, view: &View) -> Result<Vec<u64>, Failure> {
        let mut values = Vec::with_capacity(view.len());
        while values.len() < view.len() {
            view.nth_point(values.len(), &mut self.context.point);
            match self.context.values.finished(func, element, &self.context.point) {
                Ok(value) => values.push(value),
                Err(interruption) => self.satisfy(interruption)?,
            }
        }
        Ok(values)
    }

    /// Runs the stage that was needed, and whatever that needs in turn.
    fn satisfy(&mut self, interruption: Interruption) -> Result<(), Failure> {
        let mut outcome = Err(interruption);
        loop {
            match outcome {
                Ok(()) => drop(self.waiting.pop()),
                Err(Interruption::Failed(failure)) => return Err(*failure),
                Err(Interruption::Needs(id)) => {
                    match &mut self.tasks[id.func.index()][id.stage] {
                        Task::Definition(task) => task.start(&mut self.context),
                        Task::Extern(task) => task.start(&mut self.context)?,
                    }
                    self.waiting.push(id);
                }
            }
            let Some(id) = self.waiting.last() else { return Ok(()) };
            outcome = match &mut self.tasks[id.func.index()][id.stage] {
                Task::Definition(task) => task.resume(&mut self.context),
                Task::Extern(task) => task.resume(&mut self.context),
            };
        }
    }
}
