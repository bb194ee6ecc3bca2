//! `oxy run --profile` and `oxy explain`.

use crate::Folder;
use oxyhalide_catalog::ENTRIES;

fn page(folder: &Folder) -> String {
    String::from_utf8(folder.read("report.html")).unwrap()
}

#[test]
fn a_profile_is_a_table_and_changes_no_result() {
    let folder = Folder::new();
    for (name, tables) in [("unsharp", 1..=1), ("gaussian_blur", 1..=2)] {
        folder.succeed(&format!("run {name} in.png -o plain.png"));
        let printed = folder.succeed(&format!("run {name} in.png -o profiled.png --profile"));
        assert_eq!(folder.read("plain.png"), folder.read("profiled.png"));
        let headings = printed.lines().filter(|line| line.starts_with("function  "));
        assert!(tables.contains(&headings.count()), "{printed}");
    }
    let message = folder.fail("run blur in.npy -o out.npy --profile --target evaluator");
    assert!(message.contains("nothing to profile"), "{message}");
}

#[test]
fn a_report_has_a_profile_if_there_is_an_input() {
    let folder = Folder::new();
    for schedule in ["", " --schedule auto"] {
        for (input, is_profiled) in [("", false), (" in.png", true), (" in.npy", true)] {
            let printed = folder.succeed(&format!("explain blur{input} -o report.html{schedule}"));
            assert!(printed.ends_with("wrote report.html\n") && page(&folder).contains("<svg"));
            assert_eq!(printed.contains(" ms a run on "), is_profiled);
            assert_eq!(page(&folder).contains(" ms a run on "), is_profiled);
        }
    }
}

#[test]
fn an_animation_has_the_form_that_suits_the_input() {
    let folder = Folder::new();
    for input in ["", " in.png", " in.npy"] {
        let printed = folder.succeed(&format!("explain blur{input} --animate a.gif --size 12x6"));
        assert_eq!(printed, "wrote a.gif\n");
        assert!(folder.read("a.gif").starts_with(b"GIF89a"));
    }
}

#[test]
fn slow_every_pipeline_is_explained_and_animated() {
    let folder = Folder::new();
    for name in ENTRIES.iter().map(|entry| entry.name) {
        // With all its levels, a pixel of this one depends on more than can be drawn.
        let set = if name == "local_laplacian" { " --set levels=4" } else { "" };
        let results = format!("-o report.html --animate {name}.gif --size 8x8");
        folder.succeed(&format!("explain {name} {results}{set}"));
        assert!(page(&folder).contains("<details id=\"loop"), "{name}");
        assert!(folder.read(&format!("{name}.gif")).starts_with(b"GIF89a"));
    }
}

#[test]
fn mistakes_are_named_and_replace_no_file() {
    let folder = Folder::new();
    for (line, cause) in [
        ("explain blur", "--output <FILE.html>|--animate <FILE.gif>"),
        ("explain blur -o in.png", "in.png: end this name in .html"),
        ("explain blur --animate in.png", "in.png: end this name in .gif"),
        ("explain blur --animate a.gif --size 0x9", "a width and a height from 1 to 1024"),
        ("explain blur missing.png -o report.html", "missing.png: cannot read it"),
        ("explain blur -o report.html --target evaluator", "nothing to explain"),
        ("explain blur --animate a.gif --target evaluator", "only a processor's loops"),
        ("explain resize --animate a.gif --size 1x1", "computes nothing; raise --size"),
        ("run blur . -o out.png", "a folder of inputs needs a folder of results"),
        ("compile gaussian_blur -o lib", "made of several pipelines"),
        ("explain gaussian_blur -o report.html", "made of several pipelines"),
    ] {
        let message = folder.fail(line);
        assert!(message.contains(cause), "{line}: {message}");
    }
}

#[test]
fn a_report_without_inputs_may_be_for_any_machine() {
    let folder = Folder::new();
    for (target, code) in
        [("arm-64-linux", ".8h"), ("wasm-32-wasmrt", "<svg"), ("cuda", "GPU kernels")]
    {
        folder.succeed(&format!("explain blur -o report.html --target {target}"));
        assert!(page(&folder).contains(code), "{target}");
    }
}
