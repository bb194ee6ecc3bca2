//! One call of a kernel: gathering its arguments, and running it.

use super::explain::Failed;
use super::kernel::Compiled;
use super::machine_code::internal_error;
use crate::error::{count, listed, refuse};
use crate::{
    AnyBuffer, AnyView, AnyViewMut, Buffer, Device, Element, Error, ErrorKind, Expr, Guard,
    ImageParam, Param, Result,
};
use oxyhalide_runtime::internal::{Context, Options, Raw, Session};
use smallvec::{SmallVec, smallvec};
use std::marker::PhantomData;
use std::sync::Arc;

pub(super) type Params = SmallVec<[u64; 8]>;

/// The arguments for a [`Kernel`](crate::Kernel), which can then be run any number of times.
///
/// A parameter or input that is not given here has the value last `set` on it. A mistake in an
/// argument is returned when the call is run.
#[must_use = "a call does nothing until it is run"]
pub struct Call<'a> {
    pub(crate) kernel: &'a Compiled,
    params: SmallVec<[Option<u64>; 4]>,
    pub(super) inputs: SmallVec<[Option<Raw>; 3]>,
    pub(crate) outputs: SmallVec<[Raw; 1]>,
    pub(super) options: Options,
    device: Option<Device>,
    error: Option<Error>,
    buffers: PhantomData<&'a mut ()>,
}

// SAFETY: each `Raw` stands for a view that lasts for `'a`, and views may be sent.
unsafe impl Send for Call<'_> {}

/// What a run cost besides time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measurement {
    /// The most heap memory that the kernel's own functions held at once, over all threads.
    pub peak_scratch_bytes: usize,
    /// How many buffers were copied, because they lacked the compiled layout or the whole region
    /// that the schedule touches.
    pub padded_copies: usize,
}

#[cold]
#[track_caller]
pub(super) fn unused<'a>(name: &str, kind: &str, used: impl Iterator<Item = &'a str>) -> Error {
    Error::new(ErrorKind::Argument, format!("`{name}` is not one of this kernel's {kind}"))
        .help(format!("pass the handles that the pipeline was built from: {}", listed(used)))
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn new(kernel: &'a Compiled) -> Call<'a> {
        Call {
            kernel,
            params: smallvec![None; kernel.signature.params],
            inputs: smallvec![None; kernel.signature.inputs],
            outputs: SmallVec::new(),
            options: Options::default(),
            device: None,
            error: None,
            buffers: PhantomData,
        }
    }

    /// Gives a parameter its value, which must be a constant that fits its type.
    #[track_caller]
    pub fn param(mut self, param: &Param, value: impl Into<Expr>) -> Self {
        match param.bits_of(value.into()) {
            Ok(bits) => return self.param_raw(param, bits),
            Err(error) => self.error.get_or_insert(error),
        };
        self
    }

    /// Gives a parameter the value whose bits are the low ones of `bits`.
    #[track_caller]
    #[inline]
    pub fn param_raw(mut self, param: &Param, bits: u64) -> Self {
        let params = &self.kernel.exported.params;
        match params.iter().position(|own| own == param) {
            Some(index) => self.params[index] = Some(bits & u64::MAX >> (64 - param.ty().bits())),
            None => {
                let error = unused(param.name(), "parameters", params.iter().map(Param::name));
                self.error.get_or_insert(error);
            }
        }
        self
    }

    /// Gives an input its buffer.
    #[track_caller]
    #[inline]
    pub fn input(mut self, input: &ImageParam, buffer: impl Into<AnyView<'a>>) -> Self {
        let inputs = &self.kernel.exported.inputs;
        match inputs.iter().position(|own| own == input && !own.is_embedded()) {
            Some(index) => self.inputs[index] = Some(Raw::from(&buffer.into())),
            None => {
                let used = inputs.iter().filter(|own| !own.is_embedded()).map(ImageParam::name);
                self.error.get_or_insert(unused(input.name(), "inputs", used));
            }
        }
        self
    }

    /// Adds the next buffer to write: one for each tuple element of each output, in order.
    #[inline]
    pub fn output(mut self, buffer: impl Into<AnyViewMut<'a>>) -> Self {
        self.outputs.push(Raw::from(&buffer.into()));
        self
    }

    /// Uses this many threads, the caller's among them. 0 means
    /// [`thread_count`](crate::thread_count).
    pub fn threads(mut self, count: usize) -> Self {
        self.options.threads = count;
        self
    }

    /// Runs the GPU loops on this device, in place of [`Device::from_env`]. It must be one of the
    /// target's back end. The evaluator ignores it.
    #[track_caller]
    pub fn device(mut self, device: &Device) -> Self {
        let target = &self.kernel.target;
        if target.gpu().is_none() && !target.is_evaluator() {
            let error = Error::new(
                ErrorKind::Device,
                format!("the kernel was compiled for `{target}`, but was given {device}"),
            );
            self.error
                .get_or_insert(error.help(format!("compile for `{}`", device.backend().name())));
        }
        self.device = Some(*device);
        self
    }

    /// Puts a page that faults against every scratch block and padded copy, to catch stray
    /// accesses in tests.
    pub fn guard_pages(mut self, guard: Guard) -> Self {
        self.options.guard = Some(guard);
        self
    }

    /// Fills the buffers that were given to [`output`](Self::output).
    #[track_caller]
    pub fn run(&mut self) -> Result<()> {
        self.run_into(&self.outputs, false).map(drop)
    }

    /// As [`run`](Self::run) but a little slower, and says what memory it used.
    #[track_caller]
    pub fn run_measured(&mut self) -> Result<Measurement> {
        self.run_into(&self.outputs, true)
    }

    /// Computes the kernel's only output into a new buffer, whose mins are 0.
    #[track_caller]
    pub fn realize<T: Element>(&mut self, extents: impl AsRef<[i32]>) -> Result<Buffer<T>> {
        let name = self.kernel.exported.outputs[0].name();
        let specs = self.kernel.output_specs();
        let [spec] = specs else {
            refuse!(Rank, "the pipeline of `{name}` writes {} buffers, not one", specs.len();
                "use `realize_all`");
        };
        if spec.ty != T::TYPE {
            refuse!(Type, "`{name}` is {}, but a buffer of {} was asked for", spec.ty, T::TYPE;
                "ask for {}, or cast the function's value", spec.ty);
        }
        Ok(self.realize_all(extents)?.remove(0).typed()?)
    }

    /// Computes each tuple element of each output into a new buffer, whose mins are 0.
    #[track_caller]
    pub fn realize_all(&mut self, extents: impl AsRef<[i32]>) -> Result<Vec<AnyBuffer>> {
        if !self.outputs.is_empty() {
            refuse!(Argument, "the call already has buffers to write";
                "use `run` to fill them, or leave out `output`");
        }
        let region: Vec<_> = extents.as_ref().iter().map(|&extent| (0, extent)).collect();
        let mut buffers = Vec::new();
        for spec in self.kernel.output_specs() {
            buffers.push(spec.allocate(&region)?);
        }
        self.run_into(&buffers.iter().map(Raw::from).collect::<Vec<_>>(), false)?;
        Ok(buffers)
    }

    #[track_caller]
    pub(super) fn param_values(&self) -> Result<Params> {
        self.error.clone().map_or(Ok(()), Err)?;
        let mut values = Params::new();
        for (given, param) in self.params.iter().zip(&self.kernel.exported.params) {
            let Some(bits) = given.or_else(|| param.bits()) else {
                refuse!(Argument, "the parameter `{}` has no value", param.name();
                    "pass one with `Call::param`, or `set` it first");
            };
            values.push(bits);
        }
        Ok(values)
    }

    /// The buffer of an input. One that was `set` is kept alive in `held`.
    pub(super) fn input_value(&self, index: usize, held: &mut Held) -> Option<Raw> {
        self.inputs[index].clone().or_else(|| {
            held.push(self.kernel.exported.inputs[index].get()?);
            held.last().map(|buffer| Raw::from(&**buffer))
        })
    }

    /// The same arguments, for a kernel of the same pipeline.
    pub(crate) fn on<'b>(&'b self, kernel: &'b Compiled) -> Call<'b> {
        let (params, inputs, error) =
            (self.params.clone(), self.inputs.clone(), self.error.clone());
        Call { kernel, params, inputs, outputs: SmallVec::new(), error, ..*self }
    }

    pub(crate) fn thread_limit(&self) -> Result<usize> {
        let asked = self.options.threads.min(crate::MAX_THREADS);
        Ok(if asked == 0 { crate::thread_count()? } else { asked })
    }

    pub(crate) fn chosen_device(&self) -> Result<Option<Device>> {
        let chosen = |backend| self.device.map_or_else(|| Device::from_env(backend), Ok);
        Ok(self.kernel.target.gpu().map(chosen).transpose()?)
    }

    #[track_caller]
    #[inline]
    fn session(&self) -> Result<Option<Session<'a>>> {
        let Some(program) = self.kernel.code.as_ref().and_then(|code| code.kernels.as_ref()) else {
            return Ok(None);
        };
        let device = self.device.map_or_else(|| Device::from_env(program.manifest.backend), Ok)?;
        Ok(Some(Session::new(device, program, self.options.guard.is_some())?))
    }

    /// `outputs` are borrowed exclusively by the caller.
    #[track_caller]
    pub(crate) fn run_into(&self, outputs: &[Raw], measure: bool) -> Result<Measurement> {
        let kernel = self.kernel;
        if kernel.target.profile && kernel.recorder.is_none() {
            return self.print_profile(outputs);
        }
        let params = self.param_values()?;
        let (mut buffers, mut held) = (SmallVec::<[Raw; 8]>::new(), Held::new());
        for (index, input) in kernel.exported.inputs.iter().enumerate() {
            let Some(buffer) = self.input_value(index, &mut held) else {
                refuse!(Argument, "the input `{}` has no buffer", input.name();
                    "pass one with `Call::input`, or `set` it first");
            };
            buffers.push(buffer);
        }
        if outputs.len() != kernel.output_specs().len() {
            let images = kernel.exported.program.images().skip(buffers.len());
            refuse!(Argument, "the kernel writes {}, but the call has {}",
                count(kernel.output_specs().len(), "buffer"), outputs.len();
                "call `output` once for each of {}", listed(images.map(|image| &image.name)));
        }
        buffers.extend(outputs.iter().cloned());

        // SAFETY: only the run below is given this.
        let host = |id, args: &[u64]| unsafe { kernel.answer(id, args) };
        let session = self.session()?;
        let context = Context::new(&host, Options { measure, ..self.options })?
            .with_session(session.as_ref());
        // SAFETY: each buffer is borrowed for `'a` or held, the outputs exclusively.
        let outcome = unsafe { kernel.run(&context, &params, &buffers) };
        if context.live_blocks() > 0 {
            return Err(internal_error("the kernel did not free all its scratch memory"));
        }
        if let Err(error) = outcome {
            return Err(Failed { kernel, params: &params, buffers: &buffers }.explain(error));
        }
        let report = if measure { context.report() } else { Default::default() };
        Ok(Measurement {
            peak_scratch_bytes: report.peak_scratch_bytes,
            padded_copies: report.padded_copies,
        })
    }
}

pub(super) type Held = SmallVec<[Arc<AnyBuffer>; 4]>;
