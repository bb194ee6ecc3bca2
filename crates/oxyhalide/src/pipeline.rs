//! A set of functions to compute together.

use crate::expr::typing;
use crate::host::{Host, PrintHandler};
use crate::ops::{effect, message};
use crate::shared::lock;
use crate::sticky::Sticky;
use crate::trace::{TraceHandler, Traced};
use crate::{Error, Expr, ExternError, Func, ImageParam, Kernel, List, Location, Param, Result};
use crate::{Target, TraceEvent, Type};
use std::fmt;
use std::sync::{Arc, Mutex};

/// The outputs that one call computes, with all that they need. Clones are the same pipeline.
#[derive(Clone)]
pub struct Pipeline(Arc<Inner>);

struct Inner {
    outputs: Vec<Func>,
    at: Location,
    error: Sticky,
    requirements: Mutex<Vec<Expr>>,
    print_handler: Mutex<Option<PrintHandler>>,
    trace_handler: Mutex<Option<TraceHandler>>,
    /// Keeps alive the arguments of a loaded pipeline that only constraints mention.
    kept: Mutex<Vec<Expr>>,
}

impl Pipeline {
    /// A pipeline of one output, or of a list of them.
    #[track_caller]
    pub fn new(outputs: impl List<Func>) -> Pipeline {
        let (outputs, at) = (outputs.into_vec(), Location::caller());
        let (error, requirements, print_handler, trace_handler, kept) = Default::default();
        Pipeline(Arc::new(Inner {
            outputs,
            at,
            error,
            requirements,
            print_handler,
            trace_handler,
            kept,
        }))
    }

    /// The functions whose values the caller receives.
    pub fn outputs(&self) -> &[Func] {
        &self.0.outputs
    }

    /// Refuses calls in which `condition`, over parameters and shapes, is false. The error has
    /// `text`, each `{}` in it replaced by one of `details`.
    #[track_caller]
    pub fn add_requirement(
        &self,
        condition: impl Into<Expr>,
        text: &str,
        details: impl List<Expr>,
    ) -> &Self {
        self.0.error.run(|| {
            let uniform = |value| typing::uniform("a pipeline's requirement", value);
            let condition = typing::exactly("a requirement", Type::Bool, condition.into())?;
            let details =
                details.into_vec().into_iter().map(uniform).collect::<Result<Vec<_>>>()?;
            let failure = Host::Require(message(text, &details)?);
            lock(&self.0.requirements).push(effect(failure, !uniform(condition)?, details));
            Ok(())
        });
        self
    }

    /// Sends each line that [`print`](crate::print()) writes to `handler` rather than to standard
    /// output, in whatever is compiled from now on. Any thread may call it.
    pub fn on_print(&self, handler: impl Fn(&str) + Send + Sync + 'static) -> &Self {
        *lock(&self.0.print_handler) = Some(Arc::new(handler));
        self
    }

    /// Sends each event that is traced to `handler` rather than printing it, in whatever is
    /// compiled from now on. It runs on the thread that made the event, which waits for it. If it
    /// fails or panics, so does the call, with an error.
    pub fn on_trace(
        &self,
        handler: impl Fn(&TraceEvent) -> Result<(), ExternError> + Send + Sync + 'static,
    ) -> &Self {
        *lock(&self.0.trace_handler) = Some(Arc::new(handler));
        self
    }

    /// Compiles a kernel that traces everything, and sends its events to `handler` as
    /// [`on_trace`](Self::on_trace) would. The pipeline and its functions stay as they are.
    #[track_caller]
    pub fn compile_traced(
        &self,
        target: &Target,
        handler: impl Fn(&TraceEvent) -> Result<(), ExternError> + Send + Sync + 'static,
    ) -> Result<Kernel> {
        let (copy, mut target) = (Pipeline::new(self.outputs()), target.clone());
        *lock(&copy.0.requirements) = self.requirements()?;
        *lock(&copy.0.print_handler) = self.print_handler();
        target.traced = target.traced.and(Traced::ALL);
        copy.on_trace(handler).compile(&target)
    }

    /// Every function that the outputs need, each before those that call it. Wrappers and clones
    /// are among them.
    pub fn funcs(&self) -> Result<Vec<Func>> {
        Ok(crate::export::gather(self, true)?.into_iter().map(|found| found.func).collect())
    }

    /// The parameters and the images that a call supplies, each in order of first use.
    pub fn arguments(&self) -> Result<(Vec<Param>, Vec<ImageParam>)> {
        let exported = crate::export::export(self, Default::default())?;
        let images = exported.inputs.into_iter().filter(|image| !image.is_embedded());
        Ok((exported.params, images.collect()))
    }

    /// Where the pipeline was made.
    pub fn location(&self) -> &Location {
        &self.0.at
    }

    /// The first mistake made in a call on the pipeline itself.
    pub fn error(&self) -> Option<&Error> {
        self.0.error.get()
    }

    pub(crate) fn requirements(&self) -> Result<Vec<Expr>> {
        self.0.error.check()?;
        Ok(lock(&self.0.requirements).clone())
    }

    pub(crate) fn keep(&self, arguments: Vec<Expr>) {
        *lock(&self.0.kept) = arguments;
    }

    pub(crate) fn print_handler(&self) -> Option<PrintHandler> {
        lock(&self.0.print_handler).clone()
    }

    pub(crate) fn trace_handler(&self) -> Option<TraceHandler> {
        lock(&self.0.trace_handler).clone()
    }
}

impl From<&Func> for Pipeline {
    #[track_caller]
    fn from(output: &Func) -> Pipeline {
        Pipeline::new(output)
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pipeline").field(&self.outputs()).finish()
    }
}
