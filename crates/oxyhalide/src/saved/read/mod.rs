//! Builds a pipeline from its saved steps, trusting nothing in them.

mod algorithm;
mod exprs;
mod schedule;
mod step;

use super::{file_error, lines};
use crate::limits::{MAX_SAVED_BYTES, MAX_SAVED_WORK};
use crate::shape::Image;
use crate::{
    Error, ErrorKind, Expr, ExternFn, Func, ImageParam, Location, LoopLevel, LoopVar, Param,
};
use crate::{Pipeline, RDom, RVar, Result, Stage, Var, attempt};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::Cell;
use std::io::Read;
use std::path::Path;
use step::Step;

/// Loads saved pipelines, with choices that [`Pipeline::load`] does not offer.
///
/// ```
/// use oxyhalide::{Loader, prelude::*};
///
/// let x = Var::new("x");
/// let text = Pipeline::new(func("ramp", x, x * Param::new("step", Type::I32))).serialize()?;
///
/// let step = Param::with_value("mine", 3);
/// let loaded = Loader::new().param("step", &step).deserialize(&text)?;
/// assert_eq!(loaded.pipeline.outputs()[0].realize::<i32>([3])?.to_vec(), [0, 3, 6]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Loader {
    params: FxHashMap<String, Param>,
    inputs: FxHashMap<String, ImageParam>,
    functions: FxHashMap<String, ExternFn>,
    is_trusting: bool,
}

/// A loaded pipeline, and the handles that it was built from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// It can be scheduled further, like any other.
    pub pipeline: Pipeline,
    /// The parameters, each under the name that it was saved with.
    pub params: Vec<(String, Param)>,
    /// The images that a call supplies, likewise.
    pub inputs: Vec<(String, ImageParam)>,
}

impl Loader {
    /// A loader that makes new parameters and inputs, and admits nothing unsafe.
    pub fn new() -> Loader {
        Loader::default()
    }

    /// Uses `param` for the parameter saved as `name`. It keeps its own value and limits.
    pub fn param(mut self, name: &str, param: &Param) -> Loader {
        self.params.insert(name.to_owned(), param.clone());
        self
    }

    /// Uses `image` for the input saved as `name`. It keeps its own constraints.
    pub fn input(mut self, name: &str, image: &ImageParam) -> Loader {
        self.inputs.insert(name.to_owned(), image.clone());
        self
    }

    /// Supplies the extern function that was saved under this one's name.
    pub fn function(mut self, function: &ExternFn) -> Loader {
        self.functions.insert(function.name().to_owned(), function.clone());
        self
    }

    /// Admits what was made by the API's unsafe calls. Otherwise a promise about a value's range
    /// becomes a clamp to that range, and unchecked races are refused, as is [`Func::debug_to_file`].
    ///
    /// # Safety
    ///
    /// Every file given to this loader must keep the contracts of
    /// [`unsafe_promise_clamped`](crate::unsafe_promise_clamped), [`Stage::atomic_unchecked`] and
    /// [`Stage::allow_race_conditions`].
    pub unsafe fn trusting(self) -> Loader {
        Loader { is_trusting: true, ..self }
    }

    /// Loads what [`Pipeline::serialize`] wrote.
    pub fn deserialize(&self, saved: impl AsRef<[u8]>) -> Result<Loaded> {
        self.replay(saved.as_ref()).map_err(|error| in_file("the saved pipeline", &error))
    }

    /// Loads what [`Pipeline::save`] wrote.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Loaded> {
        let (path, mut saved) = (path.as_ref(), Vec::new());
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_SAVED_BYTES as u64 + 1).read_to_end(&mut saved))
            .map_err(|error| file_error(error.to_string()).help("name a file that can be read"))
            .and_then(|_| self.replay(&saved))
            .map_err(|error| in_file(path.display(), &error))
    }

    fn replay(&self, saved: &[u8]) -> Result<Loaded> {
        let mut reader = Reader::new(self);
        for (line, number) in lines::open(saved)?.into_iter().zip(2..) {
            let at = reader.at.clone();
            // The API's first error is the cause of any that follows it.
            let made = at.scope(|| attempt(|| reader.step(line))).and_then(|made| made);
            let made = made.map_err(|error| reader.explain(number, &error))?;
            reader.items.push(made);
        }
        let Reader { pipeline, params, inputs, .. } = reader;
        let pipeline = pipeline.ok_or_else(|| malformed("it names no outputs"))?;
        pipeline.funcs()?;
        let handles = params.iter().map(|(_, param)| Expr::from(param));
        let shapes = inputs.iter().filter(|(_, image)| image.rank() > 0);
        pipeline.keep(handles.chain(shapes.map(|(_, image)| image.dim(0).stride())).collect());
        Ok(Loaded { pipeline, params, inputs })
    }
}

fn reworded(error: &Error, message: String) -> Error {
    let new = Error::new(error.kind(), message).at(None::<Location>);
    error.fix().map_or(new.clone(), |fix| new.help(fix))
}

fn in_file(name: impl std::fmt::Display, error: &Error) -> Error {
    reworded(error, format!("cannot load {name}: {}", error.message()))
}

/// For what oxyhalide never writes.
fn malformed(what: impl Into<String>) -> Error {
    file_error(what).help("save the pipeline again; if a later release wrote it, upgrade oxyhalide")
}

/// What a step made.
#[derive(Clone)]
enum Item {
    Nothing,
    File(Location),
    Data(String),
    Var(Var),
    RVar(RVar),
    Loop(LoopVar),
    Expr(Expr),
    Param(Param),
    Image(Image),
    Func(Func),
    Extern(ExternFn),
    Domain(RDom),
    Stage(Stage),
    Level(LoopLevel),
}

struct Reader<'a> {
    loader: &'a Loader,
    /// By the number of the step.
    items: Vec<Item>,
    at: Location,
    work: Cell<usize>,
    /// By function: how much its definitions and schedule hold, which each directive may walk.
    sizes: FxHashMap<u64, usize>,
    /// The ids of the caller's own handles, which a file must not change.
    borrowed: FxHashSet<u64>,
    domains: usize,
    /// Whether a promise has become a clamp.
    has_clamped: Cell<bool>,
    params: Vec<(String, Param)>,
    inputs: Vec<(String, ImageParam)>,
    pipeline: Option<Pipeline>,
}

impl<'a> Reader<'a> {
    fn new(loader: &'a Loader) -> Reader<'a> {
        let params = loader.params.values().map(Param::id);
        Reader {
            loader,
            items: vec![Item::Nothing; 2],
            at: Location::new("saved pipeline", 0),
            work: Cell::new(0),
            sizes: FxHashMap::default(),
            borrowed: params.chain(loader.inputs.values().map(ImageParam::id)).collect(),
            domains: 0,
            has_clamped: Cell::new(false),
            params: Vec::new(),
            inputs: Vec::new(),
            pipeline: None,
        }
    }

    fn step(&mut self, line: &[u8]) -> Result<Item> {
        let mut step = Step::parse(line)?;
        let made = match step.name.clone().as_str() {
            "file" => Item::File(Location::new(&step.name()?, 0)),
            "at" => {
                let Item::File(file) = self.item(&mut step)? else {
                    return Err(step.expected("a file"));
                };
                self.charge(file.file().len() / 16)?;
                self.at = Location::new(file.file(), step.number()?);
                Item::Nothing
            }
            name => match self.algorithm(name, &mut step)? {
                Some(made) => made,
                None if self.directive(name, &mut step)? => Item::Nothing,
                None => Item::Expr(self.operation(name, &mut step)?.checked()?),
            },
        };
        step.finish()?;
        Ok(made)
    }

    fn explain(&self, step: usize, error: &Error) -> Error {
        let error = reworded(error, format!("step {step}: {}", error.message()));
        if error.kind() == ErrorKind::Schedule && self.has_clamped.get() {
            let fix = "the schedule rests on a promise that a safe load does not believe; if you \
                trust the file, load it with `Loader::trusting`";
            return error.help(fix);
        }
        error
    }

    /// Steps may share what they walk or copy, so a file's size alone does not bound the work.
    fn charge(&self, work: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(work));
        if self.work.get() > MAX_SAVED_WORK {
            return Err(lines::too_large(format_args!("more than {MAX_SAVED_WORK} operations")));
        }
        Ok(())
    }
}
