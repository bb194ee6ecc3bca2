//! Reading files that other encoders wrote, and writing our own.

use oxyhalide_imaging::photo::Channels::{Grey, GreyAlpha, Rgb, Rgba};
use oxyhalide_imaging::photo::Depth::{Eight, Sixteen};
use oxyhalide_imaging::photo::{Error, Format, MAX_SIDE, Photo};
use std::io::Cursor;

/// The files from `make_photos.py`, by name.
fn files() -> Vec<(String, Vec<u8>)> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/photos")).unwrap();
    let mut files: Vec<_> = folder
        .map(|file| file.unwrap())
        .map(|file| (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap()))
        .collect();
    files.sort();
    assert!(files.len() >= 30);
    files
}

fn read(bytes: &[u8]) -> Result<Photo, Error> {
    Photo::read(Cursor::new(bytes))
}

fn written(photo: &Photo, format: Format) -> Result<Vec<u8>, Error> {
    let mut file = Cursor::new(Vec::new());
    photo.write(&mut file, format).map(|()| file.into_inner())
}

fn picture(name: &str) -> Photo {
    let (name, depth) = name.strip_suffix("16").map_or((name, Eight), |name| (name, Sixteen));
    let pixel = |x: u16, y: u16| {
        let (grey, alpha, index) = (6 * x + 7 * y, 255 - 5 * x, (x + y) % 16);
        let (red, green, blue) = (40 + 8 * x, 30 + 9 * y, 255 - grey);
        match name {
            "bilevel" => (Grey, vec![index / 8 * 255]),
            "grey" => (Grey, vec![grey]),
            "greya" => (GreyAlpha, vec![grey, alpha]),
            "indexed" => (Rgb, vec![17 * index, 255 - 17 * index, 5 * index]),
            "rgb" => (Rgb, vec![red, green, blue]),
            "rgba" => (Rgba, vec![red, green, blue, alpha]),
            _ => panic!("no picture is called {name}"),
        }
    };
    let samples = (0..18).flat_map(|y| (0..20).map(move |x| (x, y))).flat_map(|(x, y)| {
        pixel(x, y).1.into_iter().map(move |v| if depth == Sixteen { 256 * v + x } else { v })
    });
    Photo::new([20, 18], pixel(0, 0).0, depth, samples.collect()).unwrap()
}

#[track_caller]
fn assert_close(got: &Photo, want: &Photo, tolerance: u16, what: &str) {
    let kind = |photo: &Photo| (photo.size(), photo.channels(), photo.depth());
    assert_eq!(kind(got), kind(want), "{what}");
    let error = got.samples().iter().zip(want.samples()).map(|(a, b)| a.abs_diff(*b)).max();
    assert!(error <= Some(tolerance), "{what}: off by {error:?}");
}

#[test]
fn every_kind_of_file_gives_its_upright_picture_and_profile() {
    for (name, bytes) in files() {
        let photo = read(&bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        let rounded = name.contains("cmyk") || name.contains("premultiplied");
        let tolerance = if name.contains("jp") { 4 } else { u16::from(rounded) };
        assert_close(&photo, &picture(name.split(['-', '.']).next().unwrap()), tolerance, &name);
        let signature = photo.profile().map(|profile| &profile[36..40]);
        assert_eq!(signature, name.contains("profile").then_some(&b"acsp"[..]), "{name}");
    }
}

#[test]
fn a_file_cut_short_is_refused_unless_its_whole_picture_is_left() {
    for (name, bytes) in files() {
        let whole = read(&bytes).unwrap();
        assert!(read(&bytes[..bytes.len() / 2]).is_err(), "{name}");
        for length in (0..bytes.len()).step_by(7) {
            if let Ok(photo) = read(&bytes[..length]) {
                assert_eq!(photo, whole, "{name} cut to {length} of {} bytes", bytes.len());
            }
        }
    }
}

#[test]
fn a_damaged_file_gives_a_picture_or_one_line() {
    let mut random = fastrand::Rng::with_seed(1);
    for (name, bytes) in files() {
        for _ in 0..100 {
            let mut bytes = bytes.clone();
            // Headers are where a change does the most.
            let end = if random.bool() { bytes.len().min(200) } else { bytes.len() };
            bytes[random.usize(..end)] = random.u8(..);
            if let Err(error) = read(&bytes) {
                assert_eq!(error.to_string().lines().count(), 1, "{name}: {error}");
            }
        }
    }
}

#[test]
fn a_picture_past_the_limit_is_refused_from_its_header() {
    let mut bytes = written(&picture("rgb"), Format::Jpeg).unwrap();
    let frame = bytes.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
    bytes[frame + 5..frame + 9].fill(0xF0);
    assert!(matches!(read(&bytes), Err(Error::TooLarge(0xF0F0, 0xF0F0))));
    let long = Photo::new([MAX_SIDE + 1, 1], Grey, Eight, vec![0; MAX_SIDE + 1]);
    assert!(matches!(long, Err(Error::TooLarge(..))));
}

/// Enough of an ICC profile to name its colour space.
fn profile(space: &[u8; 4]) -> Vec<u8> {
    [&[1; 16], &space[..], &[2; 120]].concat()
}

#[test]
fn png_and_tiff_keep_everything() {
    for name in ["grey", "grey16", "greya", "greya16", "rgb", "rgb16", "rgba", "rgba16"] {
        let photo = picture(name).with_profile(Some(&profile(b"RGB ")));
        for format in [Format::Png, Format::Tiff] {
            assert!(photo.changes_for(format).unwrap().is_empty());
            assert_eq!(read(&written(&photo, format).unwrap()).unwrap(), photo, "{format}");
        }
    }
}

#[test]
fn jpeg_and_webp_keep_what_they_can_and_name_the_rest() {
    let kept = [("grey", Format::Jpeg, 3), ("rgb", Format::Jpeg, 6), ("rgba", Format::WebP, 0)];
    for (name, format, tolerance) in kept {
        let photo = picture(name).with_profile(Some(&profile(b"RGB ")));
        let back = read(&written(&photo, format).unwrap()).unwrap();
        assert_close(&back, &photo, tolerance, name);
        assert_eq!(back.profile(), photo.profile());
        assert!(photo.changes_for(format).unwrap().is_empty());
    }
    let deep = picture("rgb16");
    assert_eq!(deep.changes_for(Format::WebP).unwrap(), ["16-bit samples are rounded to 8 bits"]);
    assert_close(&read(&written(&deep, Format::WebP).unwrap()).unwrap(), &picture("rgb"), 1, "");
    let grey = picture("grey").with_profile(Some(&profile(b"GRAY")));
    assert_eq!(grey.changes_for(Format::WebP).unwrap().len(), 2);
    assert_eq!(read(&written(&grey, Format::WebP).unwrap()).unwrap().profile(), None);

    let refusal = written(&picture("rgba"), Format::Jpeg).unwrap_err().to_string();
    assert_eq!(refusal, "JPEG cannot hold transparent pixels; write a .png or .tif file");
}

#[test]
fn a_cmyk_profile_is_not_kept_with_rgb_samples() {
    let photo = picture("rgb").with_profile(Some(&profile(b"CMYK")));
    assert_eq!(read(&written(&photo, Format::Tiff).unwrap()).unwrap().profile(), None);
}
