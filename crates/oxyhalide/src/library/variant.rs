//! A pipeline for one target, and the order in which C passes its arguments.

use crate::compile::export_for;
use crate::compile::machine_code::with_lowered;
use crate::compile::object::parts;
use crate::error::{listed, refuse};
use crate::export::Exported;
use crate::{Argument, Dimension, Expr, Param, Pipeline, Result, Target, Type};
use oxyhalide_codegen::c::portable_c;
use oxyhalide_codegen::cpu::Cpu;
use oxyhalide_codegen::llvm::Part;
use oxyhalide_lower::{Check, Lowered, Machine};

pub(super) struct Variant {
    pub target: Target,
    pub exported: Exported,
    pub slots: Vec<Slot>,
}

/// One argument of the C function.
pub(super) struct Slot {
    pub name: String,
    pub ty: Type,
    pub role: Role,
    /// A scalar's default, least, greatest and likely bits, or a buffer's likely mins and extents.
    pub hints: Vec<Option<u64>>,
}

/// With the place among the kernel's parameters or buffers, unless the pipeline does not use it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    UserContext,
    Param(Option<usize>),
    Input(Option<usize>),
    Output(usize),
}

/// A variant's code in some form, with the checks that it numbers.
pub(super) struct Code<T> {
    pub text: T,
    pub checks: Vec<Check>,
}

impl Slot {
    fn param(param: &Param, place: Option<usize>) -> Slot {
        let bits = |value: Option<Expr>| param.bits_of(value?).ok();
        let rest = [param.min_value(), param.max_value(), param.estimate()].map(bits);
        let hints = [param.bits()].into_iter().chain(rest).collect();
        Slot { name: param.name().to_owned(), ty: param.ty(), role: Role::Param(place), hints }
    }

    fn buffer(name: &str, ty: Type, role: Role, dims: impl Iterator<Item = Dimension>) -> Slot {
        let ends = |(min, extent)| [min, extent].map(|end: i32| Some(i64::from(end) as u64));
        let hints = dims.flat_map(|dim| dim.estimate().map_or([None; 2], ends)).collect();
        Slot { name: name.to_owned(), ty, role, hints }
    }

    /// Halide's `halide_argument_kind_t`.
    pub fn kind(&self) -> u32 {
        match self.role {
            Role::UserContext | Role::Param(_) => 0,
            Role::Input(_) => 1,
            Role::Output(_) => 2,
        }
    }

    pub fn is_buffer(&self) -> bool {
        self.kind() != 0
    }

    pub fn rank(&self) -> usize {
        if self.is_buffer() { self.hints.len() / 2 } else { 0 }
    }

    /// All that a caller must agree with.
    pub fn shape(&self) -> (u32, Type, usize) {
        (self.kind(), self.ty, self.rank())
    }
}

impl Variant {
    pub fn new(
        name: &str,
        pipeline: &Pipeline,
        inputs: Vec<Argument>,
        target: &Target,
    ) -> Result<Variant> {
        if target.is_evaluator() {
            refuse!(Target, "the evaluator makes no code, so it cannot make a library";
                "name a processor, such as `host`");
        }
        if target.profile {
            refuse!(Target, "a library for C has no profiler";
                "leave `profile` out of the target, and profile the same schedule through `compile`");
        }
        if let Some(backend) = target.gpu() {
            refuse!(Target, "a library for C is for processors, and cannot use {backend}";
                "leave `{}` out of the target; a Rust program can have GPU kernels from its build script", backend.name());
        }
        let exported = export_for(pipeline, target)?;
        exported.refuse_watching("a library for C")?;
        check_inputs(name, &exported, &inputs)?;
        let context = target.user_context.then(|| Slot {
            name: "__user_context".to_owned(),
            ty: Type::Handle,
            role: Role::UserContext,
            hints: Vec::new(),
        });
        let mut slots: Vec<Slot> = context.into_iter().collect();
        slots.extend(inputs.iter().map(|input| match input {
            Argument::Param(param) => {
                Slot::param(param, exported.params.iter().position(|used| used.id() == param.id()))
            }
            Argument::Image(image) => {
                let place = exported.inputs.iter().position(|used| used.id() == image.id());
                let dims = (0..image.rank()).map(|dim| image.dim(dim));
                Slot::buffer(image.name(), image.ty(), Role::Input(place), dims)
            }
        }));
        let outputs = exported.outputs.iter().flat_map(|func| func.output_buffers().to_vec());
        slots.extend(outputs.zip(exported.inputs.len()..).map(|(buffer, place)| {
            let dims = (0..buffer.rank()).map(|dim| buffer.dim(dim));
            Slot::buffer(buffer.name(), buffer.ty(), Role::Output(place), dims)
        }));
        Ok(Variant { target: target.clone(), exported, slots })
    }

    /// What starts the names of its kernel's functions and of its tables.
    pub fn prefix(&self) -> String {
        format!("oxy_{:?}", self.target.cpu().isa).to_lowercase()
    }

    fn lowered<T: Send>(
        &self,
        machine: Machine,
        print: impl FnOnce(&Lowered) -> T + Send,
    ) -> Result<Code<T>> {
        let finish = |lowered: Lowered| Code { text: print(&lowered), checks: lowered.checks };
        with_lowered(&self.exported, machine, || (), finish)
    }

    /// `host` keeps this processor's extra instructions only if it `is_alone`, since a choice
    /// among several looks at the instruction sets and no further.
    pub fn parts(&self, is_alone: bool) -> Result<Code<Vec<Part>>> {
        let cpu = Cpu { native: is_alone && self.target.cpu().native, ..*self.target.cpu() };
        let prefix = self.prefix();
        self.lowered(cpu.machine(), |lowered| parts(lowered, &cpu, &prefix, "oxy"))
    }

    pub fn portable_c(&self) -> Result<Code<String>> {
        self.lowered(Machine::SCALAR, portable_c)
    }

    pub fn statements(&self) -> Result<String> {
        Ok(self.lowered(self.target.cpu().machine(), Lowered::statements)?.text)
    }
}

/// Every input of the pipeline must be listed once. Others may be, and are ignored.
pub(crate) fn check_inputs(name: &str, exported: &Exported, inputs: &[Argument]) -> Result<()> {
    let id = |input: &Argument| match input {
        Argument::Param(param) => (false, param.id()),
        Argument::Image(image) => (true, image.id()),
    };
    let mut given = rustc_hash::FxHashSet::default();
    for input in inputs {
        if !given.insert(id(input)) {
            refuse!(Argument, "`{}` is twice among the inputs of `{name}`", input.name(); "list it once");
        }
        if matches!(input, Argument::Image(image) if image.is_embedded()) {
            refuse!(Argument, "`{}` is embedded, so `{name}` cannot take it", input.name();
                "leave it out, or declare it with `ImageParam::new`");
        }
    }
    let images = exported.inputs.iter().filter(|image| !image.is_embedded()).map(Argument::from);
    let used = images.chain(exported.params.iter().map(Argument::from));
    let missing: Vec<_> = used.filter(|input| !given.contains(&id(input))).collect();
    if !missing.is_empty() {
        refuse!(Argument, "the inputs of `{name}` lack {}", listed(missing.iter().map(Argument::name));
            "list every image and parameter that the pipeline uses");
    }
    Ok(())
}
