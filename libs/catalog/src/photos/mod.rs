//! How each imaging pipeline is applied to a photograph.
//!
//! The result has the input's channels, depth and profile. Only `resize` changes the size or the
//! alpha, and the colour hidden under a transparent pixel never reaches a visible one.

mod corners;
mod planes;

use crate::kernel::Kernel;
use crate::{Entry, Error, Execution, Result, Settings, Times};
use oxyhalide::Element;
use oxyhalide_imaging::Resize;
use oxyhalide_imaging::photo::{self, Depth, Photo};
use planes::{Planes, quantize};

impl Entry {
    /// Compiles the pipeline in the form that suits `photo`, and applies it.
    pub fn filter(
        &self,
        photo: &Photo,
        settings: &Settings,
        execution: &Execution,
    ) -> Result<(Photo, Times)> {
        let recipe = self
            .on_photo
            .ok_or_else(|| Error::Request(format!("{} takes .npy files only", self.name)))?;
        let mut kernel = Kernel::compile(self, settings, Some(photo), execution)?;
        Ok((recipe(photo, settings, &mut kernel)?, kernel.times))
    }
}

/// For a weighted mean that needs one more pixel on every side.
pub(crate) fn blur(photo: &Photo, _: &Settings, kernel: &mut Kernel) -> Result<Photo> {
    let padded = Planes::premultiplied(photo).padded(1);
    padded.map_each(photo.size(), kernel)?.unpremultiplied().into_photo(photo)
}

/// For a weighted mean of one plane.
pub(crate) fn average_planes(photo: &Photo, _: &Settings, kernel: &mut Kernel) -> Result<Photo> {
    let planes = Planes::premultiplied(photo);
    planes.map_each(photo.size(), kernel)?.unpremultiplied().into_photo(photo)
}

/// For a weighted mean of any number of planes.
pub(crate) fn average_stack(photo: &Photo, _: &Settings, kernel: &mut Kernel) -> Result<Photo> {
    Planes::premultiplied(photo).map_all(kernel)?.unpremultiplied().into_photo(photo)
}

/// For any other filter of one plane.
pub(crate) fn filter_planes(photo: &Photo, _: &Settings, kernel: &mut Kernel) -> Result<Photo> {
    Planes::visible(photo).map_each(photo.size(), kernel)?.into_photo(photo)
}

/// For any other filter of red, green and blue.
pub(crate) fn filter_rgb(photo: &Photo, _: &Settings, kernel: &mut Kernel) -> Result<Photo> {
    Planes::visible(photo).into_rgb().map_all(kernel)?.into_photo(photo)
}

pub(crate) fn filter_rgb16(photo: &Photo, _: &Settings, kernel: &mut Kernel) -> Result<Photo> {
    let mut planes = Planes::visible(photo).into_rgb();
    let input: Vec<u16> = planes.data.iter().map(|&v| quantize(v, Depth::Sixteen)).collect();
    let output: Vec<u16> = kernel.map(&input, &planes.extents(), &planes.extents())?;
    planes.data.iter_mut().zip(output).for_each(|(to, from)| *to = f32::from(from) / 65535.0);
    planes.into_photo(photo)
}

pub(crate) fn harris(photo: &Photo, _: &Settings, kernel: &mut Kernel) -> Result<Photo> {
    let planes = Planes::visible(photo);
    let padded = planes.padded(2).into_rgb();
    let response = kernel.map(&padded.data, &padded.extents(), &photo.size())?;
    corners::mark(planes, &response).into_photo(photo)
}

/// Equalises the visible pixels alone, so that a transparent background has no say.
pub(crate) fn hist_equalize(photo: &Photo, _: &Settings, kernel: &mut Kernel) -> Result<Photo> {
    fn equalize<T: Element + Into<u16>>(
        photo: &Photo,
        kernel: &mut Kernel,
        narrow: fn(u16) -> T,
    ) -> Result<Photo> {
        let (count, colours) = (photo.channels().count(), photo.channels().colours());
        let is_visible = |pixel: &[u16]| pixel.get(colours) != Some(&0);
        let visible = || photo.samples().chunks_exact(count).filter(|pixel| is_visible(pixel));
        let first = visible().next().map(|pixel| &pixel[..colours]);
        if visible().all(|pixel| Some(&pixel[..colours]) == first) {
            return Ok(photo.clone()); // One colour has no contrast to spread, and would turn white.
        }
        let planes = (0..3).flat_map(|c| visible().map(move |pixel| narrow(pixel[c % colours])));
        let input: Vec<T> = planes.collect();
        let (pixels, [width, height]) = (input.len() / 3, photo.size());
        let extents = if pixels == width * height { [width, height, 3] } else { [pixels, 1, 3] };
        let output: Vec<T> = kernel.map(&input, &extents, &extents)?;

        let mut samples = photo.samples().to_vec();
        for (i, pixel) in samples.chunks_exact_mut(count).filter(|p| is_visible(p)).enumerate() {
            (0..colours).for_each(|c| pixel[c] = output[c * pixels + i].into());
        }
        like(photo, photo.size(), samples)
    }
    match photo.depth() {
        Depth::Eight => equalize(photo, kernel, |sample| sample as u8),
        _ => equalize(photo, kernel, |sample| sample),
    }
}

pub(crate) fn resize(photo: &Photo, settings: &Settings, kernel: &mut Kernel) -> Result<Photo> {
    let scale = settings.f64("scale");
    let size = photo.size().map(|side| Resize::scaled(side, scale).max(1));
    photo::check_size(size).map_err(|error| {
        Error::Request(format!("--set scale={scale}: {error} or a smaller scale"))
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
    let mut output: Vec<f32> =
        kernel.map(&input, &[count, width, height], &[count, size[0], size[1]])?;
    if photo.channels().has_alpha() {
        for pixel in output.chunks_exact_mut(count) {
            (0..colours).for_each(|c| pixel[c] /= pixel[colours].max(f32::MIN_POSITIVE));
        }
    }
    like(photo, size, output.iter().map(|&v| quantize(v, photo.depth())).collect())
}

/// A photograph of the same kind as `model`.
fn like(model: &Photo, size: [usize; 2], samples: Vec<u16>) -> Result<Photo> {
    Ok(Photo::new(size, model.channels(), model.depth(), samples)?.with_profile(model.profile()))
}
