//! `oxy run gaussian_blur` and `oxy run resize_to`.

use crate::Folder;
use oxyhalide_imaging::photo::{Channels, Depth, Photo};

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
fn mistakes_name_their_fix() {
    let folder = Folder::new();
    for (line, fix) in [
        ("resize_to in.png -o out.png", "add --set width=800"),
        ("resize_to in.png -o out.png --set kernel=1", "lanczos, bicubic, bilinear or box"),
        ("resize_to in.png -o out.png --set width=200000", "past the limit"),
        ("gaussian_blur in.png -o out.png --set sigma=-1", "from 0 to 1000000"),
        ("gaussian_blur in.npy -o out.npy", "takes only photographs"),
        ("gaussian_blur in.png in.png -o out.png", "but got 2"),
        ("gaussian in.png -o out.png", "gaussian_blur"),
    ] {
        let message = folder.fail(&format!("run {line}"));
        assert!(message.contains(fix), "{message}");
    }
}
