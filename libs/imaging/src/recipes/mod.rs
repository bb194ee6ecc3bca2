//! Not a stable interface: how each planar pipeline is applied to a photograph. The compiled
//! filters and `oxy run` both follow these.
//!
//! The result has the input's size and alpha, and the colour hidden under a transparent pixel never
//! reaches a visible one.
#![allow(missing_docs)]

mod corners;
mod planes;

pub use planes::quantize;

use crate::photo::{Depth, Photo};
use oxyhalide_runtime::{AnyView, AnyViewMut, Buffer, BufferError, Element, View};
use planes::Planes;

/// Calls a pipeline of one input.
pub type Run<'a, E> = &'a mut dyn FnMut(AnyView, AnyViewMut) -> Result<(), E>;

/// The samples of the result.
type Samples<E> = Result<Vec<u16>, E>;

pub type Recipe<E> = fn(&Photo, Run<E>) -> Samples<E>;

/// Calls a pipeline on dense data, with the extents of the input and the output.
pub fn map<T: Element, U: Element, E: From<BufferError>>(
    run: Run<E>,
    input: &[T],
    from: &[usize],
    to: &[usize],
) -> Result<Vec<U>, E> {
    let extents = |sizes: &[usize]| sizes.iter().map(|&size| size as i32).collect::<Vec<_>>();
    let mut output = Buffer::<U>::new(extents(to))?;
    run(View::from_slice(input, extents(from))?.untyped(), output.view_mut().untyped())?;
    Ok(output.to_vec())
}

/// For a weighted mean that needs one more pixel on every side.
pub fn blur<E: From<BufferError>>(photo: &Photo, run: Run<E>) -> Samples<E> {
    let padded = Planes::premultiplied(photo).padded(1);
    Ok(padded.map_each(photo.size(), run)?.unpremultiplied().into_samples(photo))
}

/// For a weighted mean of one plane.
pub fn average_planes<E: From<BufferError>>(photo: &Photo, run: Run<E>) -> Samples<E> {
    let planes = Planes::premultiplied(photo);
    Ok(planes.map_each(photo.size(), run)?.unpremultiplied().into_samples(photo))
}

/// For a weighted mean of any number of planes.
pub fn average_stack<E: From<BufferError>>(photo: &Photo, run: Run<E>) -> Samples<E> {
    Ok(Planes::premultiplied(photo).map_all(run)?.unpremultiplied().into_samples(photo))
}

/// For any other filter of one plane.
pub fn filter_planes<E: From<BufferError>>(photo: &Photo, run: Run<E>) -> Samples<E> {
    Ok(Planes::visible(photo).map_each(photo.size(), run)?.into_samples(photo))
}

/// For any other filter of red, green and blue.
pub fn filter_rgb<E: From<BufferError>>(photo: &Photo, run: Run<E>) -> Samples<E> {
    Ok(Planes::visible(photo).into_rgb().map_all(run)?.into_samples(photo))
}

pub fn filter_rgb16<E: From<BufferError>>(photo: &Photo, run: Run<E>) -> Samples<E> {
    let mut planes = Planes::visible(photo).into_rgb();
    let input: Vec<u16> = planes.data.iter().map(|&v| quantize(v, Depth::Sixteen)).collect();
    let output: Vec<u16> = map(run, &input, &planes.extents(), &planes.extents())?;
    planes.data.iter_mut().zip(output).for_each(|(to, from)| *to = f32::from(from) / 65535.0);
    Ok(planes.into_samples(photo))
}

pub fn harris<E: From<BufferError>>(photo: &Photo, run: Run<E>) -> Samples<E> {
    let planes = Planes::visible(photo);
    let padded = planes.padded(2).into_rgb();
    let response = map(run, &padded.data, &padded.extents(), &photo.size())?;
    Ok(corners::mark(planes, &response).into_samples(photo))
}

/// Equalises the visible pixels alone, so that a transparent background has no say.
pub fn hist_equalize<E: From<BufferError>>(photo: &Photo, run: Run<E>) -> Samples<E> {
    fn equalize<T: Element + Into<u16>, E: From<BufferError>>(
        photo: &Photo,
        run: Run<E>,
        narrow: fn(u16) -> T,
    ) -> Samples<E> {
        let (count, colours) = (photo.channels().count(), photo.channels().colours());
        let is_visible = |pixel: &[u16]| pixel.get(colours) != Some(&0);
        let visible = || photo.samples().chunks_exact(count).filter(|pixel| is_visible(pixel));
        let first = visible().next().map(|pixel| &pixel[..colours]);
        if visible().all(|pixel| Some(&pixel[..colours]) == first) {
            return Ok(photo.samples().to_vec()); // One colour has no contrast to spread, and would turn white.
        }
        let planes = (0..3).flat_map(|c| visible().map(move |pixel| narrow(pixel[c % colours])));
        let input: Vec<T> = planes.collect();
        let (pixels, [width, height]) = (input.len() / 3, photo.size());
        let extents = if pixels == width * height { [width, height, 3] } else { [pixels, 1, 3] };
        let output: Vec<T> = map(run, &input, &extents, &extents)?;

        let mut samples = photo.samples().to_vec();
        for (i, pixel) in samples.chunks_exact_mut(count).filter(|p| is_visible(p)).enumerate() {
            (0..colours).for_each(|c| pixel[c] = output[c * pixels + i].into());
        }
        Ok(samples)
    }
    match photo.depth() {
        Depth::Eight => equalize(photo, run, |sample| sample as u8),
        _ => equalize(photo, run, |sample| sample),
    }
}
