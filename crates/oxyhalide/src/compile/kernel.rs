//! A compiled pipeline, and the callbacks that answer it while it runs.

use super::machine_code::MachineCode;
use super::{Call, Probed, export_for};
use crate::evaluator::{self, Failure};
use crate::export::Exported;
use crate::host::Host;
use crate::location::here;
use crate::profile::Recorder;
use crate::{Func, ImageParam, Param, Pipeline, Result, Target, Type};
use oxyhalide_ir::{HostId, Op};
use oxyhalide_lower::algorithm::{Image, ImageDim};
use oxyhalide_runtime::internal::{
    BufferSpec, CallError, Context, HostError, Memo, Raw, Signature,
};
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A compiled pipeline. Clones share the machine code, which is freed with the last of them.
///
/// Any number of threads may call it at once. Later changes to the pipeline do not affect it.
///
/// ```
/// use oxyhalide::prelude::*;
///
/// let x = Var::new("x");
/// let (src, gain) = (ImageParam::new("src", Type::F32, 1), Param::new("gain", Type::F32));
/// let kernel = func("louder", x, src.at(x) * &gain).compile(&Target::host())?;
///
/// let sound = View::from_slice(&[0.25f32, -0.5], [2])?;
/// let louder = kernel.call().input(&src, &sound).param(&gain, 2.0).realize::<f32>([2])?;
/// assert_eq!(louder.to_vec(), [0.5, -1.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel(pub(super) Arc<Compiled>);

/// By the id of the function.
pub(super) type Memos = FxHashMap<u64, Arc<Memo>>;

pub(crate) struct Compiled {
    pub exported: Arc<Exported>,
    pub signature: Signature,
    /// The evaluator has none.
    pub(super) code: Option<Arc<MachineCode>>,
    pub memos: Memos,
    pub target: Target,
    /// Made by the first profile: without the counts, and with them.
    pub(super) probed: [OnceLock<Probed>; 2],
    /// Only code with probes has one.
    pub(super) recorder: Option<Arc<Recorder>>,
}

/// Why a run failed, before it is put into words.
pub(super) enum RunError {
    Call(CallError),
    Evaluator(Failure),
}

impl Pipeline {
    /// Compiles for `target`, which this machine must be able to run.
    #[track_caller]
    pub fn compile(&self, target: &Target) -> Result<Kernel> {
        here(|| {
            target.check_runs_here()?;
            let exported = export_for(self, target)?;
            if target.is_evaluator() {
                exported.refuse_watching("the evaluator")?;
            }
            let code = (!target.is_evaluator()).then(|| MachineCode::build(&exported, target));
            Ok(Kernel::new(exported, target, code.transpose()?.map(Arc::new), &Memos::default()))
        })
    }
}

impl Func {
    /// Compiles the pipeline whose only output this is.
    #[track_caller]
    pub fn compile(&self, target: &Target) -> Result<Kernel> {
        Pipeline::new(self).compile(target)
    }
}

impl Kernel {
    /// Memoized values carry over from `earlier`, which belongs to an equal program.
    pub(super) fn new(
        exported: Exported,
        target: &Target,
        code: Option<Arc<MachineCode>>,
        earlier: &Memos,
    ) -> Kernel {
        let memos = exported.hosts.iter().filter_map(|host| {
            let Host::MemoLookup(func) = host else { return None };
            let new = || Arc::new(Memo::new(func.types.clone(), func.rank));
            Some((func.func, earlier.get(&func.func).cloned().unwrap_or_else(new)))
        });
        let (memos, signature) = (memos.collect(), signature(&exported));
        let (exported, target, probed) = (Arc::new(exported), target.clone(), Default::default());
        Kernel(Arc::new(Compiled {
            exported,
            signature,
            code,
            memos,
            target,
            probed,
            recorder: None,
        }))
    }

    /// Starts a call, to which arguments are then added.
    #[inline]
    pub fn call(&self) -> Call<'_> {
        Call::new(&self.0)
    }

    /// What it was compiled for.
    pub fn target(&self) -> &Target {
        &self.0.target
    }

    /// The parameters that it uses.
    pub fn params(&self) -> &[Param] {
        &self.0.exported.params
    }

    /// The images that a call supplies. Embedded ones are not among them.
    pub fn inputs(&self) -> impl Iterator<Item = &ImageParam> {
        self.0.exported.inputs.iter().filter(|input| !input.is_embedded())
    }

    /// The functions that it computes.
    pub fn outputs(&self) -> &[Func] {
        &self.0.exported.outputs
    }

    /// The element type and rank of each buffer that it writes: each tuple element of each output.
    pub fn output_buffers(&self) -> impl Iterator<Item = (Type, usize)> {
        self.0.output_specs().iter().map(|spec| (spec.ty, spec.strides.len()))
    }

    /// Zeros in the compiled layout, for each buffer that it writes and its region.
    pub(crate) fn new_outputs<'a>(
        &self,
        regions: impl Iterator<Item = &'a Vec<(i32, i32)>>,
    ) -> Result<Vec<crate::AnyBuffer>> {
        let specs = self.0.output_specs().iter();
        specs.zip(regions).map(|(spec, region)| Ok(spec.allocate(region)?)).collect()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.outputs()).field(self.target()).finish()
    }
}

pub(crate) fn signature(exported: &Exported) -> Signature {
    let program = &exported.program;
    let constant_stride = |dim: &ImageDim| match program.ir.op(dim.required_stride?) {
        Op::Const(bits) => Some(i64::from(bits as i32)),
        _ => None,
    };
    let spec = |image: &Image, ty, same_shape_as| BufferSpec {
        ty,
        strides: image.dims.iter().map(constant_stride).collect(),
        same_shape_as,
    };
    let inputs = program.inputs.iter().zip(&exported.inputs);
    let mut buffers: Vec<_> = inputs.map(|(image, input)| spec(image, input.ty(), None)).collect();
    for (output, func) in program.outputs.iter().zip(&exported.outputs) {
        let first = buffers.len();
        for (image, &ty) in output.buffers.iter().zip(func.types()) {
            buffers.push(spec(image, ty, (buffers.len() > first).then_some(first)));
        }
    }
    Signature { params: program.params.len(), buffers, inputs: program.inputs.len() }
}

pub(super) fn evaluator_views(buffers: &[Raw]) -> Vec<evaluator::View> {
    let dim = |dim: &crate::Dim| evaluator::ViewDim {
        min: dim.min.into(),
        extent: dim.extent.into(),
        stride: dim.stride,
    };
    let view =
        |raw: &Raw| evaluator::View { origin: raw.first, dims: raw.dims.iter().map(dim).collect() };
    buffers.iter().map(view).collect()
}

impl Compiled {
    pub fn output_specs(&self) -> &[BufferSpec] {
        &self.signature.buffers[self.signature.inputs..]
    }

    /// # Safety
    /// This kernel's code, or the evaluator running its program, is making the call.
    pub unsafe fn answer(&self, id: u32, args: &[u64]) -> Result<u64, HostError> {
        if let Some(answer) = self.answer_probe(id) {
            return answer;
        }
        // SAFETY: both pass what each kind of host call is documented to get.
        unsafe {
            match &self.exported.hosts[id as usize] {
                Host::MemoLookup(func) => Ok(self.memos[&func.func].lookup(args).into()),
                Host::MemoInsert(func) => {
                    self.memos[&func.func].insert(args);
                    Ok(0)
                }
                host => Ok(host.call(args)?),
            }
        }
    }

    /// # Safety
    /// `params` holds valid bits, the buffers may be read, and the outputs written.
    pub(super) unsafe fn run(
        &self,
        context: &Context,
        params: &[u64],
        buffers: &[Raw],
    ) -> Result<(), RunError> {
        if let Some(machine) = &self.code {
            // SAFETY: the code was compiled for this signature and a target that runs here.
            let outcome = unsafe { machine.code.run(&self.signature, context, params, buffers) };
            return outcome.map_err(RunError::Call);
        }
        self.signature.check(params, buffers).map_err(RunError::Call)?;
        for (index, buffer) in buffers.iter().enumerate() {
            // SAFETY: the buffers are borrowed for the call.
            let fetched = unsafe { buffer.to_host(index >= self.signature.inputs) };
            fetched.map_err(|error| RunError::Call(CallError::Device(error)))?;
        }
        let (program, views) = (&self.exported.program, evaluator_views(buffers));
        let mut host = |id: HostId, args: &[u64]| context.host_call(id.0, args);
        // SAFETY: types and ranks have been checked.
        match unsafe { evaluator::run(program, params, &views, &mut host) } {
            Err(Failure::Host) => context.outcome(-1).map_err(RunError::Call),
            outcome => outcome.map_err(RunError::Evaluator),
        }
    }
}
