//! Compiles a case, makes its calls, and compares each with the evaluator.

use crate::buffers::{Guarded, Region, layout};
use crate::build::Scope;
use crate::term::Term;
use crate::traced::Log;
use crate::{Case, Malformed, Result};
use oxyhalide::{Call, Dim, Error, ErrorKind, Guard, Kernel, Pipeline};
use std::collections::BTreeMap;
use std::mem::take;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// How a case went.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// This many calls matched the evaluator. Any others were refused.
    Passed(usize),
    /// It did not compile, or none of its calls could be made, for a reason that users are given.
    Refused(String),
    /// A fault in oxyhalide. The text up to the first colon is its kind.
    Failed(String),
}

impl Verdict {
    /// The verdict without its names and numbers: what two cases with one cause are likely to share.
    pub fn kind(&self) -> Verdict {
        match self {
            Verdict::Passed(_) => Verdict::Passed(0),
            Verdict::Refused(why) => {
                let unnamed = why.split('`').step_by(2).collect::<Vec<_>>().join("_");
                Verdict::Refused(unnamed.replace(|c: char| c.is_ascii_digit() || c == '-', ""))
            }
            Verdict::Failed(why) => Verdict::Failed(why.split(':').take(1).collect()),
        }
    }
}

impl From<Malformed> for Verdict {
    fn from(cause: Malformed) -> Verdict {
        cause.downcast::<Error>().map_or_else(|e| Verdict::Refused(e.to_string()), |e| (*e).into())
    }
}

impl From<Error> for Verdict {
    fn from(error: Error) -> Verdict {
        let message = error.message().lines().take(2).collect::<Vec<_>>().join(" ");
        match error.kind() {
            ErrorKind::Internal | ErrorKind::Backend | ErrorKind::Extern | ErrorKind::Device => {
                let words = message.split(|c: char| !c.is_alphabetic()).filter(|w| w.len() > 2);
                Verdict::Failed(format!(
                    "{}: {message}",
                    words.take(7).collect::<Vec<_>>().join(" ")
                ))
            }
            _ => Verdict::Refused(message),
        }
    }
}

type Inputs = BTreeMap<String, Guarded>;
type Checked<T> = std::result::Result<T, Verdict>;

/// A fault may crash this process.
pub(crate) fn check(case: &Case) -> Verdict {
    let passes = |case: Case| matches!(check_calls(&case), Verdict::Passed(_));
    match check_calls(case) {
        Verdict::Refused(why) if case.before_autoschedule().is_some_and(passes) => {
            Verdict::Failed(format!("only the automatic schedule is refused: {why}"))
        }
        verdict => verdict,
    }
}

fn check_calls(case: &Case) -> Verdict {
    let kernels = match Kernels::new(case) {
        Ok(kernels) => kernels,
        Err(verdict) => return verdict,
    };
    let (mut passed, mut refusal) = (0, Verdict::Refused("it has no calls".into()));
    for (index, call) in case.calls.iter().enumerate() {
        match kernels.compare(&Settings(call.operands())) {
            Ok(()) => passed += 1,
            Err(Verdict::Failed(text)) => {
                return Verdict::Failed(format!("{text}, in call {index}"));
            }
            Err(refused) => refusal = refused,
        }
    }
    if passed > 0 { Verdict::Passed(passed) } else { refusal }
}

impl Case {
    /// Its kernels, as a driver is given them.
    pub fn device_code(&self) -> Result<String> {
        let mut scope = Scope::default();
        scope.run_all(&self.algorithm)?;
        scope.run_all(&self.schedule)?;
        Ok(Pipeline::new(&scope.outputs).device_code(&scope.target)?)
    }
}

/// The `name = value` operands of a call.
struct Settings<'a>(&'a [Term]);

impl Settings<'_> {
    fn get(&self, name: &str) -> Option<&Term> {
        self.0.iter().find_map(|setting| match setting.operands() {
            [key, value] if key.head() == name => Some(value),
            _ => None,
        })
    }

    fn number(&self, name: &str, default: i32) -> Result<i32> {
        self.get(name).map_or(Ok(default), Term::int)
    }

    fn guard(&self) -> Guard {
        if self.get("guard").is_some_and(|g| g.head() == "Start") {
            Guard::Start
        } else {
            Guard::End
        }
    }

    /// A call with its parameters, and those of `inputs` that the kernel reads.
    fn call<'k>(&self, kernel: &'k Kernel, inputs: &'k Inputs) -> Result<Call<'k>> {
        let threads = self.number("threads", 1)?.try_into()?;
        let mut call = kernel.call().threads(threads).guard_pages(self.guard());
        for param in kernel.params() {
            let value =
                Scope::default().evaluate(self.get(param.name()).unwrap_or(&Term::Int(1)))?;
            call = call.param(param, value.expr()?);
        }
        for input in kernel.inputs() {
            if let Some(buffer) = inputs.get(input.name()) {
                call = call.input(input, buffer.view()?);
            }
        }
        Ok(call)
    }

    fn buffer(&self, name: &str, ty: oxyhalide::Type, dims: &[Dim]) -> Result<Guarded> {
        let data = self.number("data", 0)? as u64;
        let seed = name.bytes().fold(data, |seed, byte| seed.wrapping_mul(131) ^ u64::from(byte));
        Guarded::random(ty, dims, self.guard(), seed)
    }
}

struct Kernels {
    compiled: Kernel,
    oracle: Kernel,
    /// Of the latest call, if the case is traced.
    log: Option<Arc<Mutex<Log>>>,
    is_profiled: bool,
}

impl Kernels {
    fn new(case: &Case) -> Checked<Kernels> {
        let [mut scheduled, mut reference] = [(); 2].map(|()| Scope::default());
        scheduled.run_all(&case.algorithm)?;
        scheduled.run_all(&case.schedule)?;
        reference.extends_inputs = true;
        reference.run_all(&case.algorithm)?;
        if scheduled.regroups_floats {
            reference.run_all(&case.before_autoschedule().as_ref().unwrap_or(case).schedule)?;
        }
        let evaluator = scheduled.target.clone().with_evaluator();
        let oracle = Pipeline::new(&reference.outputs).compile(&evaluator)?;
        oxyhalide_codegen::llvm::set_optimizing(!scheduled.is_unoptimized);
        let (pipeline, target) = (Pipeline::new(&scheduled.outputs), &scheduled.target);
        let log = scheduled.is_traced.then(Arc::<Mutex<Log>>::default);
        let outputs: Vec<String> = scheduled.outputs.iter().map(|f| f.name().into()).collect();
        let compiled = match log.clone() {
            Some(log) => pipeline.compile_traced(target, move |event| {
                log.lock().expect("no handler panics").add(event, &outputs);
                Ok(())
            })?,
            None => pipeline.compile(target)?,
        };
        if scheduled.is_profiled {
            pipeline.explain(target, None)?;
        }
        Ok(Kernels { compiled, oracle, log, is_profiled: scheduled.is_profiled })
    }

    fn compare(&self, settings: &Settings) -> Checked<()> {
        let shapes = (self.compiled.outputs().iter())
            .map(|func| layout(settings.get(func.name()).ok_or("an output has no region")?, None));
        let shapes = shapes.collect::<Result<Vec<_>>>()?;
        let inputs = self.inputs(settings, &shapes)?;
        let run = |kernel: &Kernel, inputs: &Inputs, is_profiled: bool| -> Result<_> {
            let mut outputs = Vec::new();
            for (func, dims) in kernel.outputs().iter().zip(&shapes) {
                for (element, &ty) in func.types().iter().enumerate() {
                    let name = format!("{}[{element}]", func.name());
                    outputs.push((settings.buffer(&name, ty, dims)?, name));
                }
            }
            let mut call = settings.call(kernel, inputs)?;
            for (buffer, _) in &mut outputs {
                call = call.output(buffer.view_mut()?);
            }
            let outcome =
                if is_profiled { call.profile(Duration::ZERO).map(drop) } else { call.run() };
            drop(call);
            Ok(outcome.map(|()| outputs))
        };
        let actual = run(&self.compiled, &inputs, self.is_profiled)?;
        let log = self.log.as_ref().map(|log| take(&mut *log.lock().expect("no handler panics")));
        let inputs = self.inhabited(settings, inputs)?;
        let (actual, expected) = match (actual, run(&self.oracle, &inputs, false)?) {
            (Ok(actual), Ok(expected)) => (actual, expected),
            (Ok(_), Err(error)) => {
                return Err(Verdict::Failed(format!(
                    "only the evaluator fails: {}",
                    error.message()
                )));
            }
            // The inputs cover what was asked for, so only a bound of the schedule can be too small.
            (Err(error), Ok(_)) if !blames_schedule(&error) => {
                return Err(Verdict::Failed(format!("only the kernel fails: {}", error.message())));
            }
            (Err(error), _) => return Err(error.into()),
        };
        for ((actual, name), (expected, _)) in actual.iter().zip(&expected) {
            if let Some(difference) = actual.difference(expected)? {
                return Err(Verdict::Failed(format!("wrong value: {name} {difference}")));
            }
        }
        // Threads report in any order.
        if let Some(log) = log.filter(|_| settings.number("threads", 1).is_ok_and(|n| n == 1)) {
            let funcs = self.compiled.outputs().iter();
            let elements = funcs.flat_map(|f| (0..f.types().len()).map(move |at| (f.name(), at)));
            for ((name, element), (buffer, _)) in elements.zip(&actual) {
                if let Some(fault) = log.fault(name, element, &buffer.view()?) {
                    return Err(Verdict::Failed(format!("wrong trace: {fault}")));
                }
            }
        }
        Ok(())
    }

    /// The evaluator may read an input of which the kernel needs nothing.
    fn inhabited(&self, settings: &Settings, mut inputs: Inputs) -> Result<Inputs> {
        for input in self.oracle.inputs() {
            if inputs.get(input.name()).is_none_or(Guarded::is_empty) {
                let point = vec![Dim::new(0, 1, 1); input.rank()];
                inputs.insert(input.name().into(), settings.buffer("", input.ty(), &point)?);
            }
        }
        Ok(inputs)
    }

    /// A buffer for each input: over the region given, or else the one that a bounds query names.
    fn inputs(&self, settings: &Settings, outputs: &[Vec<Dim>]) -> Result<Inputs> {
        let needed = Term::Name("needed".into());
        let shape = |name: &str| settings.get(name).unwrap_or(&needed);
        let mut inputs = Inputs::new();
        for input in self.compiled.inputs() {
            if let Ok(dims) = layout(shape(input.name()), None) {
                inputs
                    .insert(input.name().into(), settings.buffer(input.name(), input.ty(), &dims)?);
            }
        }
        let region = |dims: &Vec<Dim>| dims.iter().map(|dim| (dim.min, dim.extent)).collect();
        let regions: Vec<Region> = outputs.iter().map(region).collect();
        let regions: Vec<_> = regions.iter().map(Vec::as_slice).collect();
        let queried = settings.call(&self.compiled, &inputs)?.needed_regions(&regions)?;
        for (input, region) in queried {
            if !inputs.contains_key(input.name()) {
                let dims = layout(shape(input.name()), Some(&region))?;
                inputs
                    .insert(input.name().into(), settings.buffer(input.name(), input.ty(), &dims)?);
            }
        }
        Ok(inputs)
    }
}

fn blames_schedule(error: &Error) -> bool {
    ["bounded to", "fold", "no specialization", "in a block, but"]
        .iter()
        .any(|text| error.message().contains(text))
}
