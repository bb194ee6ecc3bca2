//! What the imaging pipelines do to photographs.

use oxyhalide_catalog::{ENTRIES, Execution, Settings, find};
use oxyhalide_imaging::photo::Channels::{self, Grey, GreyAlpha, Rgb, Rgba};
use oxyhalide_imaging::photo::Depth::{self, Eight, Sixteen};
use oxyhalide_imaging::photo::Photo;
use std::num::NonZeroU32;

fn filter_on(target: &str, name: &str, settings: &[&str], photo: &Photo) -> Photo {
    let entry = find(name).unwrap();
    let execution = Execution::new(Some(target), None, None, NonZeroU32::MIN).unwrap();
    let result = entry.filter(photo, &Settings::parse(entry, settings).unwrap(), &execution);
    result.unwrap_or_else(|error| panic!("{name} on {photo:?}: {error}")).0
}

fn filter(name: &str, settings: &[&str], photo: &Photo) -> Photo {
    filter_on("host", name, settings, photo)
}

fn filters() -> impl Iterator<Item = &'static str> {
    ENTRIES.iter().filter(|entry| entry.takes_photos()).map(|entry| entry.name)
}

/// `sample` is given `(x, y, channel)`.
fn photo(
    size: [usize; 2],
    channels: Channels,
    depth: Depth,
    mut sample: impl FnMut(usize, usize, usize) -> u16,
) -> Photo {
    let count = channels.count();
    let samples = (0..size[0] * size[1] * count)
        .map(|i| sample(i / count % size[0], i / count / size[0], i % count));
    Photo::new(size, channels, depth, samples.collect()).unwrap()
}

fn noise(size: [usize; 2], channels: Channels, depth: Depth) -> Photo {
    let mut random = fastrand::Rng::with_seed(1);
    let white = depth.white();
    // Faint enough for a denoiser to take it for noise. Alpha has any value.
    photo(size, channels, depth, |_, _, c| {
        random.u16(if c < channels.colours() { white / 3..=white / 2 } else { 0..=white })
    })
}

fn pixels(photo: &Photo) -> impl Iterator<Item = &[u16]> {
    photo.samples().chunks_exact(photo.channels().count())
}

#[test]
fn slow_every_filter_keeps_the_kind_size_alpha_and_profile() {
    let kinds = [Grey, GreyAlpha, Rgb, Rgba].into_iter().flat_map(|c| [(c, Eight), (c, Sixteen)]);
    for (name, (channels, depth)) in filters().flat_map(|n| kinds.clone().map(move |k| (n, k))) {
        for (size, resized) in [([1, 1], [1, 1]), ([2, 9], [1, 3]), ([37, 23], [14, 9])] {
            let before = noise(size, channels, depth).with_profile(Some(b"profile"));
            let after = filter(name, &[], &before);
            let what = format!("{name} on {before:?}");
            assert_eq!((after.channels(), after.depth()), (channels, depth), "{what}");
            assert_eq!(after.profile(), before.profile(), "{what}");
            assert_eq!(after.size(), if name == "resize" { resized } else { size }, "{what}");
            if channels.has_alpha() && name != "resize" {
                assert!(pixels(&after).zip(pixels(&before)).all(|(a, b)| a.last() == b.last()));
            }
            assert!(size[0] < 37 || after != before, "{what} changed nothing");
        }
    }
}

#[test]
fn slow_the_forms_for_photographs_equal_the_evaluator() {
    for name in ["blur", "hist_equalize", "iir_blur", "resize", "stencil_chain"] {
        for channels in [Grey, GreyAlpha, Rgb, Rgba] {
            let before = noise([70, 21], channels, Sixteen);
            let expected = filter_on("evaluator", name, &[], &before);
            assert!(filter(name, &[], &before) == expected, "{name} on {before:?}");
        }
    }
}

#[test]
fn a_flat_picture_stays_flat_even_when_it_is_white_in_16_bits() {
    for name in filters().filter(|&name| name != "harris") {
        for level in [0, 40_000, 65_535] {
            let after = filter(name, &[], &photo([20, 11], Rgb, Sixteen, |_, _, _| level));
            // The local Laplacian filter interpolates between a few tones.
            let tolerance = if name == "local_laplacian" { 400 } else { 1 };
            let error = after.samples().iter().map(|sample| sample.abs_diff(level)).max();
            assert!(error <= Some(tolerance), "{name} moved {level} by {error:?}");
        }
    }
}

#[test]
fn white_beside_black_does_not_wrap_around() {
    let before = photo([120, 5], Rgb, Sixteen, |x, _, _| if x < 60 { 65_535 } else { 0 });
    for name in filters().filter(|name| !["harris", "hist_equalize"].contains(name)) {
        let after = filter(name, &[], &before);
        let width = after.size()[0];
        for (i, pixel) in pixels(&after).enumerate() {
            let (is_left, is_right) = (i % width < width * 9 / 20, i % width >= width * 11 / 20);
            assert!(!is_left || pixel[0] > 32_768, "{name}: {pixel:?} at {i}");
            assert!(!is_right || pixel[0] < 32_768, "{name}: {pixel:?} at {i}");
        }
    }
}

#[test]
fn the_colour_under_transparent_pixels_never_shows() {
    let scene = |hidden| {
        photo([40, 20], Rgba, Eight, |x, y, c| match (x < 25, c) {
            (true, 3) => 255,
            (true, _) => (60 + 3 * x + 20 * c + y % 3) as u16,
            (false, 3) => 0,
            (false, _) => hidden,
        })
    };
    for name in filters() {
        let [dark, light] = [0, 255].map(|hidden| filter(name, &[], &scene(hidden)));
        assert!(pixels(&dark).zip(pixels(&light)).all(|(a, b)| a[3] == 0 || a == b), "{name}");
    }
}

#[test]
fn harris_marks_the_corners_of_a_square_and_not_its_sides() {
    let inside = |v| (10..30).contains(&v);
    let square =
        photo([40, 40], Rgb, Eight, |x, y, _| if inside(x) && inside(y) { 200 } else { 0 });
    let marked = filter("harris", &[], &square);
    let is_marked = |x: usize, y: usize| pixels(&marked).nth(y * 40 + x).unwrap() == [0, 255, 0];
    for (x, y) in [(10, 10), (29, 10), (10, 29), (29, 29)] {
        assert!(is_marked(x, y), "({x}, {y})");
    }
    assert_eq!(pixels(&marked).filter(|&pixel| pixel == [0, 255, 0]).count(), 4 * 9);
}

#[test]
fn equalising_spreads_a_narrow_range_evenly_at_either_depth() {
    for (depth, step) in [(Eight, 51), (Sixteen, 13_107)] {
        let after =
            filter("hist_equalize", &[], &photo([5, 1], Grey, depth, |x, _, _| 100 + x as u16));
        assert_eq!(after.samples(), [1, 2, 3, 4, 5].map(|rank| rank * step));
    }
}

#[test]
fn resizing_keeps_a_ramp_in_its_place_and_a_scale_of_one_changes_nothing() {
    let before = noise([33, 18], Rgb, Sixteen);
    assert_eq!(filter("resize", &["scale=1"], &before), before);

    let ramp = photo([100, 10], Grey, Sixteen, |x, _, _| 500 * x as u16);
    for scale in [0.29, 0.5, 3.0] {
        let after = filter("resize", &[&format!("scale={scale}")], &ramp);
        let width = after.size()[0];
        assert_eq!(width, (100.0 * scale + 0.5) as usize);
        for x in width / 4..width * 3 / 4 {
            let expected = 500.0 * ((x as f64 + 0.5) / scale - 0.5);
            assert!((f64::from(after.samples()[x]) - expected).abs() < 40.0, "{scale}: {x}");
        }
    }
}
