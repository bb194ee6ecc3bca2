//! `oxy run gaussian_blur` and `oxy run resize_to`.

use crate::Folder;
use oxyhalide::{Backend, Func, Target, Type};
use oxyhalide_imaging::photo::{Channels, Depth, Photo};
use oxyhalide_imaging_kernels::{Convolve, Minima, Pixels, Resample};

#[test]
fn a_blur_weighs_colours_by_their_opacity() {
    let folder = Folder::new();
    let samples = vec![50_000, 65_535, 9, 0, 9, 0];
    folder.write_photo(
        "dot.png",
        &Photo::new([3, 1], Channels::GreyAlpha, Depth::Sixteen, samples).unwrap(),
    );
    folder.succeed("run gaussian_blur dot.png -o out.png --set sigma=1");
    assert_eq!(
        folder.read_photo("out.png").samples(),
        [50_000, 45_840, 50_000, 19_695, 50_000, 3838]
    );
}

#[test]
fn an_opaque_picture_is_blurred_as_one_without_alpha_is() {
    let (folder, rgb) = (Folder::new(), (0..20 * 3).map(|i| i * 37 % 256).collect::<Vec<u16>>());
    let opaque = |rgb: &[u16]| rgb.chunks(3).flat_map(|p| [p[0], p[1], p[2], 255]).collect();
    for (name, channels, samples) in
        [("a", Channels::Rgba, opaque(&rgb)), ("b", Channels::Rgb, rgb)]
    {
        let photo = Photo::new([20, 1], channels, Depth::Eight, samples).unwrap();
        folder.write_photo(&format!("{name}.png"), &photo);
        folder.succeed(&format!("run gaussian_blur {name}.png -o {name}.tif --set sigma=1"));
    }
    assert_eq!(folder.read_photo("a.tif").samples(), opaque(folder.read_photo("b.tif").samples()));
}

#[test]
fn resizing_takes_either_side_or_both_and_any_kernel() {
    let folder = Folder::new();
    for (settings, size) in
        [("width=12", [12, 10]), ("height=1", [1, 1]), ("width=2 --set height=70", [2, 70])]
    {
        folder.succeed(&format!("run resize_to in.png -o out.png --set {settings}"));
        assert_eq!(folder.read_photo("out.png").size(), size);
    }
    folder.write_photo(
        "row.png",
        &Photo::new([4, 1], Channels::Grey, Depth::Eight, vec![0, 20, 100, 200]).unwrap(),
    );
    folder.succeed("run resize_to row.png -o out.png --set width=2 --set kernel=Box");
    assert_eq!(folder.read_photo("out.png").samples(), [10, 150]);
}

#[test]
fn every_pass_is_a_kernel_on_a_gpu() {
    let target = Target::host().with_gpu(Backend::OpenCl);
    let kernels = |out: &Func| {
        let code = out.device_code(&target).unwrap();
        code.split("__kernel").skip(1).filter(|text| text.contains('{')).count()
    };
    let pixels = Pixels { sample: Type::U16, channels: 2, straight_alpha: true };
    for filter in [Convolve::new(pixels), Convolve::in_fixed_point(1, 8)] {
        filter.schedule(&target);
        assert_eq!(kernels(&filter.out), 2);
    }
    for filter in [Resample::new(pixels), Resample::in_fixed_point(1)] {
        filter.schedule(&target);
        assert_eq!(kernels(&filter.out), 3);
    }
    let filter = Minima::new(4);
    filter.schedule(&target);
    assert_eq!(kernels(&filter.out), 1);
}

#[test]
fn slow_opencl_gives_the_processors_bits() {
    if !Backend::OpenCl.devices().is_ok_and(|devices| !devices.is_empty()) {
        return oxyhalide_gpu_checks::skip_without("an OpenCL driver");
    }
    let folder = Folder::new();
    // Opaque bytes take the fixed-point kernels, and translucent ones the floats.
    for (channels, is_opaque, request) in [
        (Channels::Rgba, true, "gaussian_blur --set sigma=1"),
        (Channels::Rgba, false, "gaussian_blur --set sigma=1"),
        (Channels::Rgb, true, "resize_to --set width=19 --set height=70"),
        (Channels::Rgba, false, "gaussian_blur --set sigma=4"),
    ] {
        let count = channels.count();
        let sample = |i| if is_opaque && i % count == 3 { 255 } else { (i * i / 7 % 256) as u16 };
        let samples = (0..45 * 37 * count).map(sample).collect();
        folder
            .write_photo("a.png", &Photo::new([45, 37], channels, Depth::Eight, samples).unwrap());
        let [here, there] = ["host", "opencl"].map(|target| {
            folder.succeed(&format!("run {request} a.png -o b.png --target {target}"));
            folder.read_photo("b.png")
        });
        assert!(here.samples() == there.samples(), "{request}, {channels:?}, opaque: {is_opaque}");
    }
}

#[test]
fn mistakes_name_their_fix() {
    let folder = Folder::new();
    for (line, fix) in [
        ("resize_to in.png -o out.png", "add --set width=800"),
        ("resize_to in.png -o out.png --set kernel=1", "lanczos, bicubic, bilinear or box"),
        ("resize_to in.png -o out.png --set width=200000", "past the limit"),
        ("gaussian_blur in.png -o out.png --set sigma=-1", "from 0 to 1000000"),
        ("gaussian_blur in.npy -o out.npy", "takes only photographs"),
        ("gaussian_blur in.png in.png -o out.png", "2 inputs need a folder"),
        ("gaussian in.png -o out.png", "gaussian_blur"),
    ] {
        let message = folder.fail(&format!("run {line}"));
        assert!(message.contains(fix), "{message}");
    }
}
