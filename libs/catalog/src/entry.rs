//! What the catalogue knows about one pipeline.

use crate::{Error, Result, Setting, Settings};
use oxyhalide::{AnyView, AnyViewMut, Dim, Func, ImageParam, Target, Type};
use oxyhalide_imaging::photo::Photo;
use std::{fmt, path::Path};

pub struct Entry {
    pub name: &'static str,
    pub summary: &'static str,
    pub inputs: &'static [Input],
    pub output_type: Type,
    pub settings: &'static [Setting],
    /// Defines the pipeline for arrays or, given a photograph, the form of it that suits that.
    pub build: fn(&Settings, Option<&Photo>) -> oxyhalide::Result<Built>,
    /// The output's NumPy shape, for inputs whose shapes fit.
    pub output_shape: fn(&[&[usize]], &Settings) -> Vec<usize>,
    pub(crate) on_photo: Option<PhotoRecipe>,
    /// Photographs that give the same number here get the same pipeline from `build`.
    pub(crate) form: fn(&Photo) -> usize,
}

pub(crate) type PhotoRecipe = fn(&Photo, &Settings, &mut Caller) -> Result<Photo>;

/// Runs the pipeline on these inputs.
pub(crate) type Caller<'a> = dyn FnMut(&[AnyView], AnyViewMut) -> Result<()> + 'a;

/// An array that a pipeline reads.
pub struct Input {
    pub name: &'static str,
    pub ty: Type,
    /// NumPy's axes. Each is a length, or a name that stands for one length in all the inputs.
    pub axes: &'static [&'static str],
    /// The least length of the axes `H` and `W`.
    pub least_side: usize,
}

/// A pipeline with its parameters set, and its schedule not yet applied.
pub struct Built {
    pub inputs: Vec<ImageParam>,
    pub output: Func,
    pub schedule: Box<Scheduler>,
}

type Scheduler = dyn Fn(&Target) + Send;

impl Built {
    /// Tells the autoscheduler that these are typical.
    pub(crate) fn estimate(&self, inputs: &[AnyView], output: &AnyViewMut) {
        let region =
            |dims: &[Dim]| dims.iter().map(|dim| (dim.min, dim.extent)).collect::<Vec<_>>();
        for (image, buffer) in self.inputs.iter().zip(inputs) {
            image.set_estimates(region(buffer.dims()));
        }
        self.output.set_estimates(region(output.dims()));
    }
}

impl Entry {
    pub fn takes_photos(&self) -> bool {
        self.on_photo.is_some()
    }

    /// Refuses the first file whose shape does not fit its input, or the files before it.
    pub(crate) fn check_shapes(&self, files: &[(&Path, &[usize])]) -> Result<()> {
        let mut lengths: Vec<(&str, usize, &Path)> = Vec::new();
        for (input, &(path, shape)) in self.inputs.iter().zip(files) {
            let refuse = |detail: String| {
                let (name, shape) = (self.name, tuple(shape));
                let problem = format!("its shape is {shape}, but {name} needs {input}{detail}");
                Err(Error::file(path, problem))
            };
            let mut axes = input.axes.iter().zip(shape);
            if shape.len() != input.axes.len()
                || axes.any(|(axis, &length)| axis.parse().is_ok_and(|n: usize| n != length))
            {
                return refuse("; reshape or transpose it".into());
            }
            for (&axis, &length) in input.axes.iter().zip(shape) {
                if matches!(axis, "H" | "W") && length < input.least_side {
                    return refuse(format!(" with H and W at least {}; pad it", input.least_side));
                }
                if let Some((_, known, other)) =
                    lengths.iter().find(|l| l.0 == axis && l.1 != length)
                {
                    return refuse(format!(" with {axis} = {known}, to match {}", other.display()));
                }
                lengths.push((axis, length, path));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", crate::npy::dtype_name(self.ty), tuple(self.axes))
    }
}

/// A shape as Python prints it.
pub(crate) fn tuple(items: &[impl ToString]) -> String {
    let texts: Vec<_> = items.iter().map(ToString::to_string).collect();
    format!("({}{})", texts.join(", "), if items.len() == 1 { "," } else { "" })
}
