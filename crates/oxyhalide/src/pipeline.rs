//! A set of functions to compute together.

use crate::expr::typing;
use crate::host::{Host, PrintHandler};
use crate::ops::{effect, message};
use crate::shared::lock;
use crate::sticky::Sticky;
use crate::{Error, Expr, Func, ImageParam, List, Location, Param, Result, Type};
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
    /// Keeps alive the arguments of a loaded pipeline that only constraints mention.
    kept: Mutex<Vec<Expr>>,
}

impl Pipeline {
    /// A pipeline of one output, or of a list of them.
    #[track_caller]
    pub fn new(outputs: impl List<Func>) -> Pipeline {
        let (outputs, at) = (outputs.into_vec(), Location::caller());
        let (error, requirements, print_handler, kept) = Default::default();
        Pipeline(Arc::new(Inner { outputs, at, error, requirements, print_handler, kept }))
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
