//! `oxy run` on many files, into a folder.

use crate::{Folder, npy};
use expect_test::expect;
use oxyhalide_catalog::{ENTRIES, FILTERS};
use oxyhalide_imaging::photo::{Channels, Depth, Photo};
use serde_json::Value;
use std::fs;

fn photo(size: [usize; 2], channels: Channels, depth: Depth) -> Photo {
    let samples = 0..size[0] * size[1] * channels.count();
    let samples = samples.map(|i| (i * i * 257 / 7) as u16 & depth.white()).collect();
    Photo::new(size, channels, depth, samples).unwrap()
}

impl Folder {
    /// Adds a small photograph under each name, no two of one width.
    fn with_photos(self, names: &[&str]) -> Folder {
        for (index, name) in names.iter().enumerate() {
            fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            self.write_photo(name, &photo([index + 1, 3], Channels::Rgb, Depth::Eight));
        }
        self
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap);
        let mut names: Vec<_> = entries.map(|e| e.file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }
}

/// Gives how many of the files needed a compile.
fn run_on_every_kind(request: &str) -> usize {
    let folder = Folder::new();
    fs::create_dir(folder.path("kinds")).unwrap();
    let kinds = [
        ([40, 30], Channels::Rgb, Depth::Eight),
        ([1, 1], Channels::Grey, Depth::Eight),
        ([9, 70], Channels::Rgba, Depth::Sixteen),
        ([33, 5], Channels::Rgb, Depth::Eight),
        ([64, 64], Channels::Rgb, Depth::Eight),
    ];
    for (index, (size, channels, depth)) in kinds.into_iter().enumerate() {
        folder.write_photo(&format!("kinds/{index}.png"), &photo(size, channels, depth));
    }
    let lines = folder.succeed(&format!("run {request} kinds -o new/out --json --threads 3"));
    let lines: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.len(), kinds.len());
    for line in &lines[1..4] {
        let [input, output] = ["input", "output"].map(|key| line[key].as_str().unwrap());
        folder.succeed(&format!("run {request} {input} -o alone.png"));
        assert!(folder.read(output) == folder.read("alone.png"), "{request} {input}");
    }
    lines.iter().filter(|line| line["compile_ms"] != 0.0).count()
}

#[test]
fn each_form_of_a_pipeline_is_compiled_once() {
    assert_eq!(run_on_every_kind("unsharp"), 1);
    assert_eq!(run_on_every_kind("blur --schedule auto"), 1);
    assert_eq!(run_on_every_kind("hist_equalize"), 2);
    assert_eq!(run_on_every_kind("resize_to --set width=20 --set kernel=bilinear"), 3);
}

#[test]
fn slow_every_pipeline_gives_what_it_gives_for_one_photograph() {
    let entries = ENTRIES.iter().filter(|entry| entry.takes_photos()).map(|entry| entry.name);
    for name in entries.chain([FILTERS[0].name]) {
        assert!(run_on_every_kind(name) <= 3, "{name}");
    }
}

#[cfg(unix)] // The system words one of these.
#[test]
fn bad_files_are_named_in_order_and_the_rest_are_written() {
    let folder = Folder::new().with_photos(&["a.png", "z.tif"]);
    folder.write("cut.png", &folder.read("in.png")[..60]);
    folder.write("line\nbreak\x1b.png", "");
    let line = "run blur a.png cut.png gone.png in.png line\nbreak\x1b.png in.npy z.tif -o out --format jpg";
    let output = folder.oxy(line);
    let errors = String::from_utf8(output.stderr).unwrap();
    expect![[r#"
        error: cut.png: the file is cut short; copy or download it again
        error: gone.png: cannot read it: No such file or directory (os error 2); check the name and its permissions
        error: in.png: out/in.jpg: JPEG cannot hold transparent pixels; write a .png or .tif file
        error: line\nbreak\u{1b}.png: the file is empty; copy or export it again
        error: 4 of 7 failed; wrote 3 files to out"#]]
    .assert_eq(errors.rsplit_once(" in ").unwrap().0);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    assert_eq!(folder.names_in("out"), ["a.jpg", "in.npy", "z.jpg"]);

    let output = folder.oxy("run blur cut.png a.png -o out --json");
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let failures: Vec<_> = lines.map(|line| line.unwrap()["error"].is_string()).collect();
    assert_eq!(failures, [true, false]);
}

#[test]
fn a_folder_gives_its_visible_photographs_and_each_counts_once() {
    let names = ["my/b.JPG", "my/a.v2.webp", "my/._a.png", "my/deeper.png/c.png"];
    let folder = Folder::new().with_photos(&names);
    folder.write("my/notes.txt", "not a photograph");
    folder.write("scan.001", folder.read("in.png"));
    folder.write("array", folder.read("in.npy"));
    let summary = folder.succeed("run blur my ./my/b.JPG scan.001 array -o out.v2");
    assert!(summary.starts_with("wrote 4 files to out.v2 in "), "{summary}");
    assert_eq!(folder.names_in("out.v2"), ["a.v2.webp", "array.npy", "b.JPG", "scan.001.png"]);
}

#[test]
fn one_result_may_go_to_a_folder_and_replaces_an_earlier_one() {
    let folder = Folder::new();
    for output in ["bare", "slash.d/", "slash.d"] {
        folder.succeed(&format!("run blur in.png -o {output}"));
        assert_eq!(folder.names_in(output), ["in.png"]);
    }
    folder.write("a.npy", npy("<f4", "(1, 1)", &3f32.to_le_bytes()));
    folder.succeed("run matmul a.npy a.npy -o product");
    assert!(folder.read("product/a.npy").ends_with(&9f32.to_le_bytes()));
}

#[test]
fn no_original_and_no_result_is_lost() {
    let folder = Folder::new().with_photos(&["a/1.png", "b/1.png", "in.tif", "x.png"]);
    let lines = [
        "blur a b -o out",
        "blur in.png in.tif -o out --format webp",
        "blur x.png in.png -o .",
        "blur in.tif -o a/.. --format png",
        "blur in.png -o x.png --format png",
        "matmul in.npy in.npy in.npy in.npy -o products",
        "resize_to a x.png -o sizes",
    ];
    let messages = lines.map(|line| folder.fail(&format!("run {line}")).replace('\\', "/"));
    expect![[r#"
        error: a/1.png and b/1.png would both be written to out/1.png; rename one, or run them into different folders
        error: in.png and in.tif would both be written to out/in.webp; rename one, or run them into different folders
        error: ./x.png: a result would replace this file, which is in a folder of inputs; choose another folder with -o
        error: a/../in.png: a result would replace this file, which is in a folder of inputs; choose another folder with -o
        error: x.png: a file's extension chooses its format; leave --format out, or name a folder
        error: matmul takes one file for each of its inputs (a, b), but got 4
        error: resize_to needs a size; add --set width=800, or a height
    "#]]
    .assert_eq(&messages.concat());
    assert!(!folder.path("out").exists());
    folder.succeed("run blur a -o a --format tif");
    assert_eq!(folder.names_in("a"), ["1.png", "1.tif"]);
}

#[test]
fn a_fault_that_every_file_would_meet_is_reported_once() {
    for (variable, value) in [("OXY_LLVM", "missing"), ("OXY_NUM_THREADS", "x")] {
        let folder = Folder::new().with_photos(&["a.png"]).with(variable, value);
        let message = folder.fail("run gaussian_blur a.png in.png -o out");
        assert!(message.contains(variable) && message.lines().count() == 1, "{message}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn links_and_names_that_are_not_text() {
    use std::os::unix::ffi::OsStrExt;
    let folder = Folder::new().with_photos(&["my/a.png"]);
    let name = std::ffi::OsStr::from_bytes(b"-caf\xe9 $(x).png");
    fs::copy(folder.path("in.png"), folder.path("my").join(name)).unwrap();
    folder.succeed("run blur my -o out");
    assert!(folder.path("out").join(name).is_file());

    fs::remove_file(folder.path("out/a.png")).unwrap();
    std::os::unix::fs::symlink("../my/a.png", folder.path("out/a.png")).unwrap();
    assert!(folder.fail("run blur my -o out").contains("out/a.png: a result would replace"));
}

#[cfg(unix)]
#[test]
fn an_interruption_leaves_only_whole_files() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};
    let folder = Folder::new();
    fs::create_dir(folder.path("my")).unwrap();
    folder.write_photo("big.tif", &photo([1000, 1000], Channels::Rgb, Depth::Eight));
    for index in 0..200 {
        fs::hard_link(folder.path("big.tif"), folder.path(&format!("my/{index}.tif"))).unwrap();
    }
    let mut command = folder.command();
    command.args("run blur my -o out --format jpg".split(' ')).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    while !(folder.path("out/0.jpg").exists() && folder.names_in("out")[0].starts_with('.')) {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(15));
    assert!(output.stderr.starts_with(b"stopped at my/"));
    for name in folder.names_in("out") {
        assert!(name.ends_with(".jpg"), "{name}");
        assert_eq!(folder.read_photo(&format!("out/{name}")).size(), [1000, 1000]);
    }
}

#[cfg(unix)]
#[test]
fn no_file_beside_a_link_to_an_input_is_replaced() {
    let folder = Folder::new();
    fs::create_dir(folder.path("links")).unwrap();
    std::os::unix::fs::symlink("../in.png", folder.path("links/a.png")).unwrap();
    folder.write("links/a.tif", "mine");
    let message = folder.fail("run blur links/a.png -o links/ --format tif");
    assert!(message.contains("in a folder of inputs") && folder.read("links/a.tif") == b"mine");
}
