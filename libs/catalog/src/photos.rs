//! Applies the imaging pipelines to photographs, keeping their channels, depth and profile.

use crate::entry::{Caller, PhotoRecipe};
use crate::kernel::Kernel;
use crate::{Entry, Error, Execution, Result, Settings, Times};
use oxyhalide_imaging::photo::{self, Photo};
use oxyhalide_imaging::recipes::{self, quantize};
use oxyhalide_imaging_kernels::Resize;

impl Entry {
    /// Compiles the pipeline in the form that suits `photo`, and applies it.
    pub fn filter(
        &self,
        photo: &Photo,
        settings: &Settings,
        execution: &Execution,
    ) -> Result<(Photo, Times)> {
        self.filter_by(
            &mut Kernel::compile(self, settings, Some(photo), execution)?,
            photo,
            settings,
        )
    }

    pub(crate) fn recipe(&self) -> Result<PhotoRecipe> {
        self.on_photo.ok_or_else(|| Error::Request(format!("{} takes .npy files only", self.name)))
    }

    pub(crate) fn filter_by(
        &self,
        kernel: &mut Kernel,
        photo: &Photo,
        settings: &Settings,
    ) -> Result<(Photo, Times)> {
        let recipe = self.recipe()?;
        let result = recipe(photo, settings, &mut |inputs, output| kernel.call(inputs, output));
        let times = kernel.take_times();
        Ok((result?, times))
    }
}

macro_rules! from_library {
    ($($recipe:ident),*) => {$(
        pub(crate) fn $recipe(photo: &Photo, _: &Settings, call: &mut Caller) -> Result<Photo> {
            let samples = recipes::$recipe(photo, &mut |src, out| call(&[src], out))?;
            like(photo, photo.size(), samples)
        }
    )*};
}

from_library!(
    blur,
    average_planes,
    average_stack,
    filter_planes,
    filter_rgb,
    filter_rgb16,
    harris,
    hist_equalize
);

pub(crate) fn resize(photo: &Photo, settings: &Settings, call: &mut Caller) -> Result<Photo> {
    let scale = settings.f64("scale");
    let size = photo.size().map(|side| Resize::scaled(side, scale).max(1));
    photo::check_size(size).map_err(|error| {
        Error::TooLarge(format!("--set scale={scale}: {error} or a smaller scale"))
    })?;
    let (count, colours) = (photo.channels().count(), photo.channels().colours());
    let white = f32::from(photo.depth().white());
    let mut input: Vec<f32> = photo.samples().iter().map(|&v| f32::from(v) / white).collect();
    if photo.channels().has_alpha() {
        for pixel in input.chunks_exact_mut(count) {
            (0..colours).for_each(|c| pixel[c] *= pixel[colours]);
        }
    }
    let [width, height] = photo.size();
    let mut output: Vec<f32> = recipes::map(
        &mut |src, out| call(&[src], out),
        &input,
        &[count, width, height],
        &[count, size[0], size[1]],
    )?;
    if photo.channels().has_alpha() {
        for pixel in output.chunks_exact_mut(count) {
            (0..colours).for_each(|c| pixel[c] /= pixel[colours].max(f32::MIN_POSITIVE));
        }
    }
    like(photo, size, output.iter().map(|&v| quantize(v, photo.depth())).collect())
}

/// A photograph of the same kind as `model`.
pub(crate) fn like(model: &Photo, size: [usize; 2], samples: Vec<u16>) -> Result<Photo> {
    Ok(Photo::new(size, model.channels(), model.depth(), samples)?.with_profile(model.profile()))
}
