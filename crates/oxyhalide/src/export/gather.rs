//! Finds the functions of a pipeline, and puts them in an order in which they can be computed.

use crate::error::refuse;
use crate::expr::{Uses, walk};
use crate::externs::ExternDefinition;
use crate::func::Definition;
use crate::schedule::FuncPlan;
use crate::{Error, ErrorKind, Expr, Func, Pipeline, Result, Source};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// One function as it was at one moment.
pub(crate) struct Found {
    pub func: Func,
    pub stages: Vec<Definition>,
    pub external: Option<Arc<ExternDefinition>>,
    pub plan: FuncPlan,
    /// For each source that the definitions name, by id: what is read once wrappers are applied.
    pub reads: FxHashMap<u64, Source>,
    /// The sources that the definitions name, in order.
    named: Vec<Source>,
}

impl Found {
    fn new(func: Func, applies_wrappers: bool) -> Result<Found> {
        func.location().scope(|| func.check_defined())?;
        let state = func.state().clone();
        let stages: Vec<_> = state.stages.iter().map(|stage| stage.attach(&func)).collect();
        let external = state.external.iter().flat_map(|external| external.exprs());
        let exprs = stages.iter().flat_map(Definition::exprs).chain(external);
        let calls = walk::using(exprs, Uses::FUNC | Uses::IMAGE);
        let mut reads = FxHashMap::default();
        let mut named = Vec::new();
        for source in calls.into_iter().filter_map(Expr::as_call) {
            reads.entry(source.id()).or_insert_with(|| {
                named.push(source.clone());
                if applies_wrappers { source.as_read_by(&func) } else { source.clone() }
            });
        }
        Ok(Found { func, stages, external: state.external, plan: state.plan, reads, named })
    }

    /// The other functions that this one reads.
    pub fn producers(&self) -> impl DoubleEndedIterator<Item = &Func> {
        self.named.iter().filter_map(|source| match &self.reads[&source.id()] {
            Source::Func(func) if *func != self.func => Some(func),
            _ => None,
        })
    }
}

/// Each function comes after those that it reads.
pub(crate) fn gather(pipeline: &Pipeline, applies_wrappers: bool) -> Result<Vec<Found>> {
    enum Step {
        Enter(Func),
        Finish(Box<Found>),
    }
    pipeline.location().scope(|| check_outputs(pipeline.outputs()))?;
    let mut steps: Vec<_> = pipeline.outputs().iter().rev().cloned().map(Step::Enter).collect();
    let mut seen = FxHashSet::default();
    let mut order = Vec::new();
    while let Some(step) = steps.pop() {
        match step {
            Step::Enter(func) if seen.insert(func.id()) => {
                let found = Found::new(func, applies_wrappers)?;
                let producers: Vec<_> = found.producers().rev().cloned().map(Step::Enter).collect();
                steps.push(Step::Finish(Box::new(found)));
                steps.extend(producers);
            }
            Step::Enter(_) => {}
            Step::Finish(found) => order.push(*found),
        }
    }
    if applies_wrappers {
        check_wrappers(&order)?;
    }
    Ok(order)
}

fn check_outputs(outputs: &[Func]) -> Result<()> {
    if outputs.is_empty() {
        refuse!(Definition, "this pipeline has no outputs"; "give `Pipeline::new` a function");
    }
    let mut seen = FxHashSet::default();
    if let Some(twice) = outputs.iter().find(|output| !seen.insert(output.id())) {
        refuse!(Definition, "`{}` is an output of this pipeline twice", twice.name();
            "list it once");
    }
    outputs.iter().try_for_each(Func::check_defined)
}

/// Refuses errors left on what was wrapped, and a stand-in made for a function that does not read
/// what it stands for.
fn check_wrappers(order: &[Found]) -> Result<()> {
    let by_id: FxHashMap<u64, &Found> = order.iter().map(|each| (each.func.id(), each)).collect();
    let mut seen = FxHashSet::default();
    for source in order.iter().flat_map(|each| &each.named).filter(|named| seen.insert(named.id()))
    {
        source.signature()?;
        for (stand_in, consumers) in source.stand_ins() {
            let reads_it = |consumer: &&&Found| consumer.reads.contains_key(&source.id());
            if let Some(idle) =
                consumers.iter().filter_map(|id| by_id.get(id)).find(|c| !reads_it(c))
                && !by_id.contains_key(&stand_in.id())
            {
                let (name, reader) = (source.name(), idle.func.name());
                let message = format!(
                    "`{reader}` does not call `{name}`, so it cannot read it \
                    through `{}`",
                    stand_in.name()
                );
                return Err(Error::new(ErrorKind::Schedule, message)
                    .help(format!("name a function whose own definition calls `{name}`"))
                    .at(stand_in.location().clone()));
            }
        }
    }
    Ok(())
}
