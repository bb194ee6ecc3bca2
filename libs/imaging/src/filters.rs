//! The filters that applications call, compiled by the build script.

use crate::photo::{Channels, Depth, Photo};
use crate::plan::{self, Backend, Plan};
use crate::recipes::{self, Recipe, Run};
use crate::{Error, Image, ImageMut, Kernel, Layout, Sample};
use oxyhalide_runtime::{AnyView, AnyViewMut, ErrorKind, Type, View, ViewMut};
use std::ops::RangeInclusive;

mod kernels {
    oxyhalide_runtime::include_kernels!("kernels");
}

/// Blurs with a Gaussian whose standard deviation is `sigma` pixels, from 0 up. Edge pixels repeat.
///
/// Each result is within one level of the exact one. The time grows little past a sigma of 3.
///
/// ```
/// use oxyhalide_imaging::{Image, ImageMut, Layout, gaussian_blur};
///
/// let (sharp, mut soft) = ([0u8, 0, 0, 200, 200, 200], [0; 6]);
/// let size = [6, 1];
/// gaussian_blur(Image::new(&sharp, size, Layout::Grey), ImageMut::new(&mut soft, size, Layout::Grey), 1.0)?;
/// assert_eq!(soft, [1, 12, 60, 140, 188, 199]);
/// # Ok::<(), oxyhalide_imaging::Error>(())
/// ```
pub fn gaussian_blur<'s, 'd, T: Sample>(
    src: impl Into<Image<'s, T>>,
    dst: impl Into<ImageMut<'d, T>>,
    sigma: f64,
) -> Result<(), Error> {
    plan::gaussian_blur(&mut Compiled, src.into(), dst.into(), sigma)
}

/// Fills `dst`, which may have any width and height, with all of `src`.
///
/// Each result is within one level of the exact one.
pub fn resize<'s, 'd, T: Sample>(
    src: impl Into<Image<'s, T>>,
    dst: impl Into<ImageMut<'d, T>>,
    kernel: Kernel,
) -> Result<(), Error> {
    plan::resize(&mut Compiled, src.into(), dst.into(), kernel)
}

struct Compiled;

impl<T: Sample> Backend<T> for Compiled {
    type Error = Error;

    fn call(
        &mut self,
        plan: &Plan,
        layout: Layout,
        src: &View<T>,
        out: &mut ViewMut<T>,
    ) -> Result<(), Error> {
        call(plan, layout, src.into(), out.into())
    }
}

fn call(plan: &Plan, layout: Layout, src: AnyView, out: AnyViewMut) -> Result<(), Error> {
    use Layout::{Grey, GreyAlpha, PremultipliedRgba, Rgb, Rgba};
    macro_rules! choose {
        ($key:expr, $arguments:tt; $($pattern:pat => $kernel:ident,)*) => {
            match $key {
                $($pattern => kernels::$kernel $arguments,)*
            }
        };
    }
    let is_bytes = src.ty() == Type::U8;
    match plan {
        Plan::Minima => kernels::minima(&src.typed()?, &mut out.typed()?),
        Plan::Convolve { weights, radius: Some(radius) } => choose! {
            (layout, radius), (&src.typed()?, weights, &mut out.typed()?);
            (Grey, 2) => convolve_grey_2, (Rgb, 2) => convolve_rgb_2, (_, 2) => convolve_four_2,
            (Grey, 3) => convolve_grey_3, (Rgb, 3) => convolve_rgb_3, (_, 3) => convolve_four_3,
            (Grey, 4) => convolve_grey_4, (Rgb, 4) => convolve_rgb_4, (_, 4) => convolve_four_4,
            (Grey, 6) => convolve_grey_6, (Rgb, 6) => convolve_rgb_6, (_, 6) => convolve_four_6,
            (Grey, _) => convolve_grey_8, (Rgb, _) => convolve_rgb_8, (_, _) => convolve_four_8,
        },
        Plan::Convolve { weights, radius: None } => choose! {
            (layout, is_bytes), (&src.typed()?, weights, &mut out.typed()?);
            (GreyAlpha, true) => convolve_grey_alpha_u8, (GreyAlpha, _) => convolve_grey_alpha_u16,
            (Rgba, true) => convolve_rgba_u8, (Rgba, _) => convolve_rgba_u16,
            (Grey, _) => convolve_grey_u16, (Rgb, _) => convolve_rgb_u16,
            (PremultipliedRgba, _) => convolve_four_u16,
        },
        Plan::Resample { passes: [a, b, c], tile: [width, height] } => choose! {
            (layout, is_bytes, a.weights.ty()), (
                &src.typed()?,
                &a.weights.view().typed()?, a.step, a.offset,
                &b.weights.view().typed()?, b.step, b.offset,
                &c.weights.view().typed()?, c.step, c.offset,
                *width, *height, &mut out.typed()?,
            );
            (Grey, _, Type::I16) => resample_grey_fixed,
            (Rgb, _, Type::I16) => resample_rgb_fixed,
            (_, _, Type::I16) => resample_four_fixed,
            (Grey, true, _) => resample_grey_u8, (Grey, ..) => resample_grey_u16,
            (GreyAlpha, true, _) => resample_grey_alpha_u8,
            (GreyAlpha, ..) => resample_grey_alpha_u16,
            (Rgb, true, _) => resample_rgb_u8, (Rgb, ..) => resample_rgb_u16,
            (Rgba, true, _) => resample_rgba_u8, (Rgba, ..) => resample_rgba_u16,
            (PremultipliedRgba, true, _) => resample_four_u8,
            (PremultipliedRgba, ..) => resample_four_u16,
        },
    }
}

macro_rules! planar_filters {
    ($($(#[$doc:meta])* fn $name:ident($($param:ident in $range:expr),*) = $recipe:ident, $kernel:path;)*) => {$(
        $(#[$doc])*
        pub fn $name<'s, 'd, T: Sample>(
            src: impl Into<Image<'s, T>>,
            dst: impl Into<ImageMut<'d, T>>,
            $($param: f32,)*
        ) -> Result<(), Error> {
            $(check_range(stringify!($param), $param, $range)?;)*
            let run: Run<Error> = &mut |src, out| $kernel(&src.typed()?, $($param,)* &mut out.typed()?);
            apply(recipes::$recipe, run, src.into(), dst.into())
        }
    )*};
}

planar_filters! {
    /// Smooths each colour, but keeps edges.
    fn bilateral_grid() = filter_planes, kernels::bilateral_grid;
    /// The mean of 3x3 pixels.
    fn box_blur() = blur, kernels::blur;
    /// Dims the picture, and draws a cross on each corner that Harris's detector finds. `k`, from 0
    /// to 0.25, is how much an edge counts against a corner; 0.04 is usual.
    fn mark_corners(k in 0.0..=0.25) = harris, kernels::harris;
    /// A wide exponential blur. `weight`, from 0.001 to 1, is a pixel's own share.
    fn iir_blur(weight in 0.001..=1.0) = average_stack, kernels::iir_blur;
    /// Raises local contrast without halos. `strength` is from -1, which smooths, to 10.
    fn local_laplacian(strength in -1.0..=10.0) = filter_rgb16, kernels::local_laplacian;
    /// Removes noise by non-local means. `sigma`, from 0.001 to 10, is the noise where white is 1.
    fn nl_means(sigma in 0.001..=10.0) = filter_rgb, kernels::nl_means;
    /// Sharpens detail of `sigma` pixels, from 0.1 to 3, by `strength`, from 0 to 10.
    fn unsharp(sigma in 0.1..=3.0, strength in 0.0..=10.0) = filter_rgb, kernels::unsharp;
}

/// Spreads brightness evenly from black to white. `strength` is from 0 to 1.
pub fn hist_equalize<'s, 'd, T: Sample>(
    src: impl Into<Image<'s, T>>,
    dst: impl Into<ImageMut<'d, T>>,
    strength: f32,
) -> Result<(), Error> {
    check_range("strength", strength, 0.0..=1.0)?;
    let run: Run<Error> = &mut |src, out| match src.ty() {
        Type::U8 => kernels::hist_equalize_u8(&src.typed()?, strength, &mut out.typed()?),
        _ => kernels::hist_equalize_u16(&src.typed()?, strength, &mut out.typed()?),
    };
    apply(recipes::hist_equalize, run, src.into(), dst.into())
}

fn check_range(name: &str, value: f32, range: RangeInclusive<f32>) -> Result<(), Error> {
    if !range.contains(&value) {
        let help = format!("give one from {} to {}", range.start(), range.end());
        return Err(Error::new(ErrorKind::Argument, format!("`{name}` cannot be {value}"), help));
    }
    Ok(())
}

fn apply<T: Sample>(
    recipe: Recipe<Error>,
    run: Run<Error>,
    src: Image<T>,
    mut dst: ImageMut<T>,
) -> Result<(), Error> {
    src.check_like(&dst)?;
    let channels = match src.layout() {
        Layout::Grey => Channels::Grey,
        Layout::GreyAlpha => Channels::GreyAlpha,
        Layout::Rgb => Channels::Rgb,
        Layout::Rgba => Channels::Rgba,
        Layout::PremultipliedRgba => {
            let message = "only blurring and resizing take premultiplied pixels";
            return Err(Error::new(ErrorKind::Argument, message, "divide the colours by alpha"));
        }
    };
    let (from, mut to) = (src.view()?, dst.view()?);
    if to.is_empty() {
        return Ok(());
    }
    let depth = if T::TYPE == Type::U8 { Depth::Eight } else { Depth::Sixteen };
    let samples = from.to_vec().into_iter().map(Into::into).collect();
    let photo = Photo::new(src.size(), channels, depth, samples)
        .map_err(|error| Error::new(ErrorKind::Limit, error.to_string(), ""))?;
    let samples: Vec<T> = recipe(&photo, run)?.into_iter().map(|v| T::from_raw(v.into())).collect();
    Ok(to.copy_from(&View::from_slice(&samples, from.extents())?)?)
}
