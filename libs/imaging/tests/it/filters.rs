//! The compiled filters, against their definitions.

use crate::exact::Picture;
use oxyhalide_imaging::Layout::{self, *};
use oxyhalide_imaging::*;

const LAYOUTS: [Layout; 5] = [Grey, GreyAlpha, Rgb, Rgba, PremultipliedRgba];
const KERNELS: [Kernel; 4] = [Kernel::Lanczos, Kernel::Bicubic, Kernel::Bilinear, Kernel::Box];

/// Blocks of black and white with noise between them, which is the worst case for every error.
fn scene<T: Sample>(size: [usize; 2], layout: Layout) -> Picture<T> {
    let (mut random, white) = (fastrand::Rng::with_seed(7), (1 << T::TYPE.bits()) - 1);
    let block = 3 + size[0].max(size[1]) / 5;
    Picture::from_fn(size, layout, |c, x, y| {
        let value = [0, white, random.u64(..=white)][(x / block + 2 * (y / block) + c) % 3];
        // Where a mean is all but transparent, its colour depends on the last digits of the weights.
        let is_alpha = matches!((layout, c), (GreyAlpha, 1) | (Rgba, 3));
        T::from_raw(if is_alpha { white - value / 2 } else { value })
    })
}

fn blank<T: Sample>(size: [usize; 2], layout: Layout) -> Picture<T> {
    Picture::from_fn(size, layout, |_, _, _| T::from_raw(77))
}

/// The greatest error at the corners and at points all over the picture.
fn error<T: Sample>(result: &Picture<T>, exact: impl Fn(usize, usize) -> Vec<f64>) -> f64 {
    let ([width, height], mut random) = (result.size, fastrand::Rng::with_seed(1));
    let corners = [(0, 0), (width - 1, 0), (0, height - 1), (width - 1, height - 1)];
    let others = (0..40).map(|_| (random.usize(..width), random.usize(..height)));
    let differences = corners.into_iter().chain(others).flat_map(|(x, y)| {
        result.pixel(x, y).iter().zip(exact(x, y)).map(|(&a, b)| (f64::from(a.into()) - b).abs())
    });
    differences.fold(0.0, f64::max)
}

fn check_blurs<T: Sample>(layouts: &[Layout], sizes: &[[usize; 2]], sigmas: &[f64]) {
    for (&layout, &size) in layouts.iter().flat_map(|l| sizes.iter().map(move |s| (l, s))) {
        let (src, mut dst) = (scene::<T>(size, layout), blank(size, layout));
        for &sigma in sigmas {
            gaussian_blur(src.image(), dst.image_mut(), sigma).unwrap();
            let error = error(&dst, |x, y| src.blurred(sigma, x, y));
            let limit = if matches!(layout, GreyAlpha | Rgba) { 1.5 } else { 1.0 };
            assert!(error < limit, "{} {layout:?} {size:?}, sigma {sigma}: {error}", T::TYPE);
        }
    }
}

fn check_resizes<T: Sample>(layouts: &[Layout], kernels: &[Kernel], sizes: &[[[usize; 2]; 2]]) {
    for (&layout, &[from, to]) in layouts.iter().flat_map(|l| sizes.iter().map(move |s| (l, s))) {
        let (src, mut dst) = (scene::<T>(from, layout), blank(to, layout));
        for &kernel in kernels {
            resize(src.image(), dst.image_mut(), kernel).unwrap();
            let error = error(&dst, |x, y| src.resized(kernel, to, x, y));
            let may_be_fixed = T::TYPE.bits() == 8 && !matches!(layout, GreyAlpha | Rgba);
            let limit = if may_be_fixed { 0.75 } else { 0.6 };
            assert!(
                error < limit,
                "{} {layout:?} {from:?} to {to:?}, {kernel:?}: {error}",
                T::TYPE
            );
        }
    }
}

#[test]
fn every_kind_of_pixel_is_blurred_to_within_a_level() {
    let sigmas = [0.0, 0.3, 1.0, 1.3, 1.5, 2.4, 2.6, 3.5, 5.0, 11.0, 99.0, 100.0, 3000.0];
    check_blurs::<u8>(&LAYOUTS, &[[1, 1], [3, 2], [131, 67]], &sigmas);
    check_blurs::<u16>(&LAYOUTS, &[[1, 1], [3, 2], [131, 67]], &sigmas);
}

#[test]
fn slow_blurs_have_no_seams_between_tiles() {
    let (sizes, sigmas) = ([[1301, 211], [1, 2500], [2500, 1]], [1.7, 4.0, 30.0, 130.0]);
    check_blurs::<u8>(&[Rgb], &sizes, &sigmas);
    check_blurs::<u16>(&[Grey], &sizes, &sigmas);
}

#[test]
fn every_kind_of_pixel_is_resized_to_within_a_level() {
    let sizes = [
        [[1, 1], [5, 3]],
        [[7, 9], [1, 1]],
        [[131, 67], [50, 101]],
        [[40, 90], [97, 31]],
        [[33, 5], [33, 5]],
    ];
    check_resizes::<u8>(&LAYOUTS, &KERNELS, &sizes);
    check_resizes::<u16>(&LAYOUTS, &KERNELS, &sizes);
}

#[test]
fn slow_random_sizes_are_resized_to_within_a_level() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut side = || 2f64.powf(random.f64() * 11.0) as usize;
    let sizes: Vec<_> = (0..40).map(|_| [[side(), side()], [side(), side()]]).collect();
    check_resizes::<u8>(&[Rgb], &[Kernel::Lanczos, Kernel::Box], &sizes);
}

#[test]
fn a_flat_picture_stays_flat_on_both_sides_of_the_limit_of_fixed_point() {
    for level in [1u8, 2, 77, 128, 254, 255] {
        let src = Picture::from_fn([160, 160], Grey, |_, _, _| level);
        for (side, kernel) in (2..40).flat_map(|side| KERNELS.map(|kernel| (side, kernel))) {
            let mut dst = blank([side; 2], Grey);
            resize(src.image(), dst.image_mut(), kernel).unwrap();
            assert!(dst.samples.iter().all(|&v| v == level), "{level}, {side}, {kernel:?}");
        }
        for sigma in (0..24).map(|quarters| f64::from(quarters) / 4.0) {
            let mut dst = blank(src.size, Grey);
            gaussian_blur(src.image(), dst.image_mut(), sigma).unwrap();
            assert!(dst.samples == src.samples, "{level}, sigma {sigma}");
        }
    }
}

#[test]
fn one_transparent_pixel_is_noticed_in_an_opaque_picture() {
    for hole in [None, Some([0, 1]), Some([50, 34]), Some([49, 0]), Some([17, 32])] {
        let src = Picture::from_fn([51, 35], Rgba, |c, x, y| match (hole == Some([x, y]), c) {
            (true, 3) | (false, 0) => 0u8,
            _ => 255,
        });
        let (mut blurred, mut resized) = (blank(src.size, Rgba), blank([30, 20], Rgba));
        gaussian_blur(src.image(), blurred.image_mut(), 1.0).unwrap();
        resize(src.image(), resized.image_mut(), Kernel::Bilinear).unwrap();
        for dst in [blurred, resized] {
            assert!(dst.samples.chunks(4).all(|pixel| pixel[..3] == [0, 255, 255]), "{hole:?}");
            assert_eq!(dst.samples.chunks(4).all(|pixel| pixel[3] == 255), hole.is_none());
        }
    }
}

#[test]
fn an_endless_blur_is_the_mean_of_the_corners() {
    let src = Picture::from_fn([50, 9], Grey, |_, x, y| if [x, y] == [0, 0] { 200u8 } else { 0 });
    let mut dst = blank(src.size, Grey);
    gaussian_blur(src.image(), dst.image_mut(), f64::MAX).unwrap();
    assert_eq!(dst.samples, [50; 450]);
}

#[test]
fn the_colour_under_transparent_pixels_never_shows() {
    let [dark, light] = [0u8, 255].map(|hidden| {
        let src = Picture::from_fn([90, 40], Rgba, |c, x, _| match (x < 45, c) {
            (true, _) => 200,
            (false, 3) => 0,
            (false, _) => hidden,
        });
        let (mut blurred, mut resized) = (blank(src.size, Rgba), blank([31, 77], Rgba));
        gaussian_blur(src.image(), blurred.image_mut(), 5.0).unwrap();
        resize(src.image(), resized.image_mut(), Kernel::Lanczos).unwrap();
        [blurred.samples, resized.samples].concat()
    });
    assert!(dark == light);
    assert!(dark.chunks(4).all(|pixel| pixel[3] == 0 || pixel[..3] == [200; 3]));
}

#[test]
fn what_lies_between_rows_is_neither_read_nor_written() {
    let (src, mut dst) = ([10u8, 10, 255, 10, 10], [1; 8]);
    let from = Image::new(&src, [2, 2], Grey).with_row_stride(3);
    gaussian_blur(from, ImageMut::new(&mut dst, [2, 2], Grey).with_row_stride(5), 9.0).unwrap();
    assert_eq!(dst, [10, 10, 1, 1, 1, 10, 10, 1]);
}

#[test]
fn image_buffers_are_taken_as_they_are() {
    let src = image::RgbaImage::from_fn(4, 2, |x, _| image::Rgba([10 * x as u8, 5, 7, 255]));
    let mut dst = image::RgbaImage::new(2, 1);
    resize(&src, &mut dst, Kernel::Box).unwrap();
    assert_eq!(dst.into_raw(), [5, 5, 7, 255, 25, 5, 7, 255]);
}

#[test]
fn mistakes_are_refused_and_nothing_is_written() {
    let (src, mut dst) = ([0u8; 12], [9u8; 12]);
    let mut blur = |from: Image<u8>, sigma| {
        let error = gaussian_blur(from, ImageMut::new(&mut dst, [2, 2], Rgb), sigma).unwrap_err();
        error.message().to_owned()
    };
    let good = Image::new(&src, [2, 2], Rgb);
    assert_eq!(blur(good, f64::NAN), "a blur's sigma cannot be NaN");
    assert_eq!(blur(good, -1.0), "a blur's sigma cannot be -1");
    assert!(blur(Image::new(&src, [4, 1], Rgb), 1.0).contains("4x1, but the destination is 2x2"));
    assert!(blur(Image::new(&src, [2, 2], Grey), 1.0).contains("Grey, but the destination is Rgb"));
    assert!(
        blur(Image::new(&src[1..], [2, 2], Rgb), 1.0).contains("12 elements, but the data has 11")
    );
    assert!(blur(good.with_row_stride(2), 1.0).contains("cannot hold 2 pixels of 3"));
    for size in [[0, 3], [usize::MAX; 2]] {
        assert!(
            resize(Image::new(&src, size, Rgb), ImageMut::new(&mut dst, [2, 2], Rgb), Kernel::Box)
                .is_err()
        );
    }
    assert!(unsharp(good, ImageMut::new(&mut dst, [2, 2], Rgb), 50.0, 1.0).is_err());
    assert_eq!(dst, [9; 12]);
    resize(good, ImageMut::new(&mut [], [0, 5], Rgb), Kernel::Box).unwrap();
}

#[test]
fn each_planar_filter_does_what_its_name_says() {
    // A bright square on a dark ground, with a little noise on both.
    let mut random = fastrand::Rng::with_seed(3);
    let src = Picture::from_fn([64, 48], Rgb, |_, x, y| {
        random.u8(..9) + if (24..56).contains(&x) && (8..40).contains(&y) { 156 } else { 96 }
    });
    type Filter = fn(Image<u8>, ImageMut<u8>) -> Result<(), Error>;
    let apply = |filter: Filter| {
        let mut dst = blank(src.size, Rgb);
        filter(src.image(), dst.image_mut()).unwrap();
        dst
    };
    let green = |picture: &Picture<u8>, x, y| i32::from(picture.pixel(x, y)[1]);
    let noise =
        |p: &Picture<u8>| (4..44).map(|y| (green(p, 8, y) - green(p, 9, y)).abs()).sum::<i32>();
    let edge = |p: &Picture<u8>| (16..32).map(|y| green(p, 24, y) - green(p, 23, y)).sum::<i32>();

    let window = (22..25).flat_map(|x| (7..10).map(move |y| (x, y)));
    let total: i32 = window.map(|(x, y)| green(&src, x, y)).sum();
    assert_eq!(green(&apply(|a, b| box_blur(a, b)), 23, 8), (total + 4) / 9);
    let soft = apply(|a, b| iir_blur(a, b, 0.2));
    assert!(noise(&soft) < noise(&src) / 2 && edge(&soft) < edge(&src) / 2);
    for clean in [apply(|a, b| bilateral_grid(a, b)), apply(|a, b| nl_means(a, b, 0.05))] {
        assert!(noise(&clean) < noise(&src) / 2 && edge(&clean) > edge(&src) / 3);
    }
    assert!(edge(&apply(|a, b| unsharp(a, b, 1.5, 1.0))) > edge(&src) * 5 / 4);
    assert!(noise(&apply(|a, b| local_laplacian(a, b, 3.0))) > noise(&src));
    let spread = apply(|a, b| hist_equalize(a, b, 1.0));
    assert!(noise(&spread) > 2 * noise(&src) && edge(&spread) > edge(&src));
    let marked = apply(|a, b| mark_corners(a, b, 0.04));
    let brightest = |at: usize| {
        (at - 2..at + 2)
            .flat_map(|x| (6..10).flat_map(|y| marked.pixel(x, y).to_vec()).collect::<Vec<_>>())
            .max()
    };
    assert!(brightest(24) > brightest(40) && green(&marked, 40, 24) < green(&src, 40, 24));
}
