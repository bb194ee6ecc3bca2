//! Functions that the embedding program computes, a region at a time.

use super::ExternError;
use crate::error::{count, refuse};
use crate::expr::{Kind, Uses, typing, walk};
use crate::host::guarded;
use crate::schedule::StagePlan;
use crate::{AnyView, AnyViewMut, Dim, Element, Expr, Func, List, Location, Region};
use crate::{Result, Source, Type, Var};
use std::sync::Arc;

type Compute = dyn Fn(ExternCall) -> Result<(), ExternError> + Send + Sync;
type Needs = dyn FnOnce(&[(Expr, Expr)]) -> Vec<(Expr, Expr)> + Send + Sync;

/// How the embedding program computes a function. See [`Func::define_extern`].
///
/// The value at each point must not depend on which region is asked for: the schedule decides
/// that, and may ask for several at once from different threads. If the callback panics, the run
/// fails with an error.
///
/// ```
/// use oxyhalide::prelude::*;
///
/// let x = Var::new("x");
/// let src = ImageParam::new("src", Type::F32, 1);
/// let stage = ExternStage::new(|mut call| {
///     let (src, mut out) = (call.input::<f32>(0)?, call.output::<f32>(0)?);
///     out.fill_with(|point| src[point].cbrt());
///     Ok(())
/// });
/// let roots = Func::new("roots");
/// roots.define_extern(x, &[Type::F32], stage.input(&src, |asked| asked.to_vec()));
/// assert!(roots.error().is_none());
/// ```
pub struct ExternStage {
    compute: Box<Compute>,
    scalars: Vec<Expr>,
    inputs: Vec<(Source, Box<Needs>)>,
}

/// The arguments of one call of an [`ExternStage`]. A tuple has one buffer for each element.
#[derive(Debug)]
#[non_exhaustive]
pub struct ExternCall<'a> {
    /// The type and the bits of each scalar, in the order given.
    pub scalars: Vec<(Type, u64)>,
    /// Each covers at least the region that the stage said it needs.
    pub inputs: Vec<AnyView<'a>>,
    /// The region to compute, filled with zeros.
    pub outputs: Vec<AnyViewMut<'a>>,
}

impl ExternCall<'_> {
    /// One scalar, which must have type `T`.
    pub fn scalar<T: Element>(&self, index: usize) -> Result<T, ExternError> {
        match self.scalars.get(index) {
            Some(&(ty, bits)) if ty == T::TYPE => Ok(T::from_raw(bits)),
            _ => Err(format!("it has no scalar {index} of type {}", T::TYPE).into()),
        }
    }
}

impl<'a> ExternCall<'a> {
    /// One input, which must have type `T`.
    pub fn input<T: Element>(&self, index: usize) -> Result<crate::View<'a, T>, ExternError> {
        let input = self.inputs.get(index).ok_or_else(|| format!("it has no input {index}"))?;
        Ok(input.clone().typed()?)
    }

    /// One output, which must have type `T`.
    pub fn output<T: Element>(
        &mut self,
        index: usize,
    ) -> Result<crate::ViewMut<'_, T>, ExternError> {
        let output =
            self.outputs.get_mut(index).ok_or_else(|| format!("it has no output {index}"))?;
        Ok(output.view_mut().typed()?)
    }
}

impl ExternStage {
    /// A stage that `compute` fills in.
    pub fn new(
        compute: impl Fn(ExternCall) -> Result<(), ExternError> + Send + Sync + 'static,
    ) -> ExternStage {
        ExternStage { compute: Box::new(compute), scalars: Vec::new(), inputs: Vec::new() }
    }

    /// A stage that a C function fills in, returning 0 on success.
    ///
    /// It gets an array of 64-bit words and its length: the bits of each scalar, then each input,
    /// then each output. A buffer is the address of the element at its mins, then the min, extent
    /// and stride (in elements) of each dimension.
    ///
    /// # Safety
    ///
    /// `compute` must only read those buffers and write valid values to the outputs, must not keep
    /// their addresses, and must be safe to call from several threads at once.
    pub unsafe fn from_c(compute: unsafe extern "C" fn(*const u64, usize) -> i32) -> ExternStage {
        ExternStage::new(move |mut call| {
            let mut words: Vec<u64> = call.scalars.iter().map(|&(_, bits)| bits).collect();
            let mut push = |first: *const u8, dims: &[Dim]| {
                words.push(first.expose_provenance() as u64);
                let fields = dims.iter().flat_map(|d| [d.min.into(), d.extent.into(), d.stride]);
                words.extend(fields.map(|field| field as u64));
            };
            call.inputs.iter().for_each(|input| push(input.as_ptr(), input.dims()));
            call.outputs.iter_mut().for_each(|output| push(output.as_mut_ptr(), output.dims()));
            // SAFETY: the words describe live buffers, and our caller answers for the rest.
            match unsafe { compute(words.as_ptr(), words.len()) } {
                0 => Ok(()),
                code => Err(format!("it returned {code}").into()),
            }
        })
    }

    /// Adds a scalar argument, made of constants, parameters and shapes.
    #[track_caller]
    pub fn scalar(mut self, value: impl Into<Expr>) -> ExternStage {
        self.scalars.push(value.into());
        self
    }

    /// Adds an input. `needs` maps the `(min, extent)` pairs of a region to compute to those of the
    /// region read. It may use parameters and shapes and, if the stage is computed at the root,
    /// call an [`ExternFn`](crate::ExternFn).
    pub fn input<R: Region>(
        mut self,
        source: impl Into<Source>,
        needs: impl FnOnce(&[(Expr, Expr)]) -> R + Send + Sync + 'static,
    ) -> ExternStage {
        self.inputs.push((source.into(), Box::new(|asked| needs(asked).into_pairs())));
        self
    }
}

/// Has the meaning of `oxyhalide_lower::algorithm::ExternStage`.
pub(crate) struct ExternDefinition {
    pub callback: Arc<StageCallback>,
    pub scalars: Vec<Expr>,
    pub region: Vec<(Var, Var)>,
    /// A call with no coordinates names the source, so that walks and drops see it as any other.
    pub inputs: Vec<(Expr, Vec<(Expr, Expr)>)>,
}

impl ExternDefinition {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let regions = self.inputs.iter().flat_map(|(_, region)| region).flat_map(|(a, b)| [a, b]);
        self.scalars.iter().chain(self.inputs.iter().map(|(call, _)| call)).chain(regions)
    }
}

pub(crate) struct StageCallback {
    pub name: String,
    at: Location,
    scalars: Vec<Type>,
    /// The type and rank of each buffer.
    inputs: Vec<(Type, usize)>,
    outputs: Vec<(Type, usize)>,
    compute: Box<Compute>,
}

impl Func {
    /// Defines the function as one that the embedding program computes. It has no loops to
    /// schedule and takes no updates. By default it is computed at the root.
    #[track_caller]
    pub fn define_extern(&self, vars: impl List<Var>, types: &[Type], stage: ExternStage) -> &Self {
        self.data.error.run(|| {
            let vars = vars.into_vec();
            let external = self.extern_definition(vars.len(), types, stage)?;
            let values = types.iter().map(|&ty| crate::undef(ty)).collect();
            let callees = walk::called_funcs(external.exprs());
            self.try_define(vars, values)?;
            let mut state = self.state();
            state.external = Some(Arc::new(external));
            state.plan.stages[0] = StagePlan::without_loops();
            drop(state);
            self.mark_used(callees);
            Ok(())
        });
        self
    }

    /// Whether it was defined by [`Func::define_extern`].
    pub fn is_extern(&self) -> bool {
        self.state().external.is_some()
    }

    fn extern_definition(
        &self,
        rank: usize,
        types: &[Type],
        stage: ExternStage,
    ) -> Result<ExternDefinition> {
        let name = self.name();
        let scalar = |value| typing::uniform(&format!("a scalar of `{name}`"), value);
        let scalars = stage.scalars.into_iter().map(scalar).collect::<Result<Vec<_>>>()?;
        let region: Vec<_> = (0..rank).map(|_| (Var::fresh(), Var::fresh())).collect();
        let asked: Vec<_> = region.iter().map(|&(lo, hi)| (lo.into(), hi - lo + 1)).collect();
        let (mut inputs, mut buffers) = (Vec::new(), Vec::new());
        for (source, needs) in stage.inputs {
            let ((vars, types), needed) = (source.signature()?, needs(&asked));
            if needed.len() != vars.len() {
                refuse!(Rank, "`{}` has {}, but `{name}` needs a region of {}", source.name(),
                    count(vars.len(), "dimension"), needed.len(); "give a (min, extent) pair for each");
            }
            let mut ends = Vec::new();
            for (min, extent) in needed {
                let (min, extent) = (needed_bound(min, &region)?, needed_bound(extent, &region)?);
                ends.push((min.clone(), min + extent - 1));
            }
            inputs.push((Expr::node(Kind::Call(source.callee(), 0), types[0], []), ends));
            buffers.extend(types.into_iter().map(|ty| (ty, vars.len())));
        }
        let callback = Arc::new(StageCallback {
            name: name.to_owned(),
            at: Location::caller(),
            scalars: scalars.iter().map(Expr::ty).collect(),
            inputs: buffers,
            outputs: types.iter().map(|&ty| (ty, rank)).collect(),
            compute: stage.compute,
        });
        Ok(ExternDefinition { callback, scalars, region, inputs })
    }
}

fn needed_bound(value: Expr, region: &[(Var, Var)]) -> Result<Expr> {
    let value = typing::coordinate("a bound of an extern stage's input", value)?;
    let is_own = |var| region.iter().any(|&(lo, hi)| var == lo || var == hi);
    let foreign = Uses::RVAR | Uses::FUNC | Uses::IMAGE | Uses::UNDEF | Uses::RANDOM;
    if value.uses(foreign) || !walk::free_vars([&value]).into_iter().all(is_own) {
        refuse!(Definition, "`{value}` cannot bound an extern stage's input";
            "use only the region asked for, constants, parameters and shapes");
    }
    Ok(value)
}

impl StageCallback {
    /// # Safety
    ///
    /// As for `Host::call`.
    pub unsafe fn run(&self, args: &[u64]) -> Result<()> {
        let (scalars, mut rest) = args.split_at(self.scalars.len());
        let mut next = |rank: usize| {
            let words;
            (words, rest) = rest.split_at(1 + 3 * rank);
            let dim =
                |fields: &[u64]| Dim::new(fields[0] as i32, fields[1] as i32, fields[2] as i64);
            let dims: Vec<Dim> = words[1..].chunks(3).map(dim).collect();
            (std::ptr::with_exposed_provenance_mut::<u8>(words[0] as usize), dims)
        };
        let scalars = self.scalars.iter().copied().zip(scalars.iter().copied()).collect();
        let mut call = ExternCall { scalars, inputs: Vec::new(), outputs: Vec::new() };
        for &(ty, rank) in &self.inputs {
            let (first, dims) = next(rank);
            // SAFETY: our caller's promise.
            call.inputs.push(unsafe { AnyView::from_raw_parts(first, ty, &dims) }?);
        }
        for &(ty, rank) in &self.outputs {
            let (first, dims) = next(rank);
            // SAFETY: our caller's promise; and zeros are a value of every type.
            call.outputs.push(unsafe {
                zero(first, ty, &dims)?;
                AnyViewMut::from_raw_parts(first, ty, &dims)?
            });
        }
        guarded(format_args!("the extern stage `{}`", self.name), &self.at, || (self.compute)(call))
    }
}

/// Scratch memory holds whatever was there before, which need not be a valid `bool`.
unsafe fn zero(first: *mut u8, ty: Type, dims: &[Dim]) -> Result<()> {
    // SAFETY: the caller owns the memory, and any bits are an unsigned integer.
    let bits = unsafe { AnyViewMut::from_raw_parts(first, typing::unsigned(ty), dims) }?;
    match ty.bytes() {
        1 => bits.typed()?.fill(0u8),
        2 => bits.typed()?.fill(0u16),
        4 => bits.typed()?.fill(0u32),
        _ => bits.typed()?.fill(0u64),
    }
    Ok(())
}
