//! Compiles and calls the passes that a Gaussian blur or a resize is made of.

use crate::kernel::Kernel;
use crate::{Built, Error, Execution, Result, Times};
use oxyhalide::{AnyView, Expr, Param, Type, View, ViewMut};
use oxyhalide_imaging::plan::{Backend, Plan};
use oxyhalide_imaging::{Layout, Sample};
use oxyhalide_imaging_kernels::{Convolve, Minima, Pixels, Resample};

/// Compiles each form of pass when it is first needed.
pub(crate) struct Jit<'a> {
    execution: &'a Execution,
    passes: Vec<Pass<'a>>,
    pub times: Times,
}

struct Pass<'a> {
    form: Form,
    kernel: Kernel<'a>,
    /// Of a resampling: each table's step and offset, and then the tile's sides.
    params: Vec<Param>,
}

/// All that a pass's code depends on.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Minima { channels: u8 },
    Convolve { samples: (Type, Layout), radius: Option<u8> },
    Resample { samples: (Type, Layout), weights: Type },
}

impl<'a> Jit<'a> {
    pub fn new(execution: &'a Execution) -> Jit<'a> {
        Jit { execution, passes: Vec::new(), times: Times::default() }
    }

    fn pass(&mut self, form: Form) -> Result<&mut Pass<'a>> {
        let index = self.passes.iter().position(|pass| pass.form == form);
        let index = index.unwrap_or(self.passes.len());
        if index == self.passes.len() {
            let mut params = Vec::new();
            let kernel = Kernel::new(|| Ok(form.build(&mut params)), self.execution)?;
            self.passes.push(Pass { form, kernel, params });
        }
        Ok(&mut self.passes[index])
    }
}

impl<T: Sample> Backend<T> for Jit<'_> {
    type Error = Error;

    fn call(
        &mut self,
        plan: &Plan,
        layout: Layout,
        src: &View<T>,
        out: &mut ViewMut<T>,
    ) -> Result<()> {
        let samples = (T::TYPE, layout);
        let mut inputs: Vec<AnyView> = vec![src.into()];
        let form = match plan {
            Plan::Minima => Form::Minima { channels: layout.channels() as u8 },
            Plan::Convolve { weights, radius } => {
                inputs.push(weights.into());
                Form::Convolve { samples, radius: *radius }
            }
            Plan::Resample { passes, .. } => {
                inputs.extend(passes.iter().map(|p| AnyView::from(&p.weights)));
                Form::Resample { samples, weights: passes[0].weights.ty() }
            }
        };
        let Pass { kernel, params, .. } = self.pass(form)?;
        if let Plan::Resample { passes, tile } = plan {
            let placings = passes.iter().flat_map(|table| [table.step, table.offset]);
            let values = placings.map(Expr::from).chain(tile.map(Expr::from));
            params.iter().zip(values).try_for_each(|(param, value)| param.set(value))?;
        }
        kernel.call(&inputs, out.into())?;
        let times = kernel.take_times();
        self.times.compile += times.compile;
        self.times.best += times.best;
        self.times.profiles.extend(times.profiles);
        Ok(())
    }
}

fn pixels((sample, layout): (Type, Layout)) -> Pixels {
    let straight_alpha = matches!(layout, Layout::GreyAlpha | Layout::Rgba);
    Pixels { sample, channels: layout.channels() as u8, straight_alpha }
}

impl Form {
    fn build(self, params: &mut Vec<Param>) -> Built {
        match self {
            Form::Minima { channels } => {
                let filter = Minima::new(channels);
                let (inputs, output) = (vec![filter.src.clone()], filter.out.clone());
                Built { inputs, output, schedule: Box::new(move |t| filter.schedule(t)) }
            }
            Form::Convolve { samples, radius } => {
                let pixels = pixels(samples);
                let in_fixed_point = |radius| Convolve::in_fixed_point(pixels.channels, radius);
                let filter = radius.map_or_else(|| Convolve::new(pixels), in_fixed_point);
                let (inputs, output) =
                    (vec![filter.src.clone(), filter.weights.clone()], filter.out.clone());
                Built { inputs, output, schedule: Box::new(move |t| filter.schedule(t)) }
            }
            Form::Resample { samples, weights } => {
                let pixels = pixels(samples);
                let filter = match weights {
                    Type::F32 => Resample::new(pixels),
                    _ => Resample::in_fixed_point(pixels.channels),
                };
                let (mut inputs, output) = (vec![filter.src.clone()], filter.out.clone());
                for taps in &filter.passes {
                    inputs.push(taps.weights.clone());
                    params.extend([taps.step.clone(), taps.offset.clone()]);
                }
                params.extend(filter.tile.clone());
                Built { inputs, output, schedule: Box::new(move |t| filter.schedule(t)) }
            }
        }
    }
}
