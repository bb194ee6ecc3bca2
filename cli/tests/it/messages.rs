//! Each mistake gets one message and the exit status 2, and no file changes.

use crate::{Folder, npy};
use expect_test::{Expect, expect};

/// Runs `oxy run` with each line of arguments. The outputs exist already.
#[track_caller]
fn check(folder: &Folder, lines: &[&str], expected: Expect) {
    for name in ["o.npy", "o.png", "o.jpg"] {
        folder.write(name, "old");
    }
    let messages = lines.iter().map(|line| folder.fail(&format!("run {line}")));
    expected.assert_eq(&messages.collect::<String>());
}

#[test]
fn names_and_settings() {
    let lines = [
        "blurr in.png -o o.png",
        "blur in.png -o o.png --set sigma=2",
        "unsharp in.png -o o.png --set radius=2",
        "unsharp in.png -o o.png --set sigma",
        "unsharp in.png -o o.png --set sigma=1,5",
        "unsharp in.png -o o.png --set sigma=nan",
        "resize in.png -o o.png --set scale=0",
        "stencil_chain in.png -o o.png --set stages=2.5",
        "blur in.png -o o.png --threads 100000",
        "matmul in.npy -o o.npy",
        "blur in.png in.png -o o.png",
    ];
    check(
        &Folder::new(),
        &lines,
        expect![[r#"
        error: no pipeline is called "blurr"; use one of bilateral_grid, blur, conv_layer, harris, hist_equalize, iir_blur, local_laplacian, matmul, nl_means, resize, stencil_chain, unsharp, gaussian_blur, resize_to
        error: --set sigma=2: blur has no parameters; leave --set out
        error: --set radius=2: unsharp has no such parameter; use sigma, strength
        error: --set sigma: sigma is a number from 0.1 to 50, as in sigma=1.5
        error: --set sigma=1,5: sigma is a number from 0.1 to 50, as in sigma=1.5
        error: --set sigma=nan: sigma is a number from 0.1 to 50, as in sigma=1.5
        error: --set scale=0: scale is a number from 0.001 to 1000, as in scale=0.4
        error: --set stages=2.5: stages is a whole number from 1 to 64, as in stages=16
        error: --threads 100000: too many; use at most 256
        error: matmul takes one file for each of its inputs (a, b), but got 1
        error: o.png: 2 inputs need a folder; name one, as in -o out/
    "#]],
    );
}

#[test]
fn options_that_are_missing_or_wrong_are_named() {
    let folder = Folder::new();
    let foreign = if cfg!(target_arch = "x86_64") { "arm-64-linux" } else { "x86-64-linux" };
    for (options, named) in [
        ("", "--output"),
        (" -o o.png --repeat 0", "--repeat"),
        (" -o o.png --threads many", "--threads"),
        (" -o o.png --fast", "--fast"),
        (" -o o.png --target avx3", "--target avx3: "),
        (&format!(" -o o.png --target {foreign}"), "this machine cannot run that; use "),
    ] {
        let message = folder.fail(&format!("run blur in.png{options}"));
        assert!(message.contains(named), "{message}");
    }
}

#[cfg(unix)] // The system words some of these.
#[test]
fn files() {
    let folder = Folder::new();
    folder.write("empty.png", "");
    folder.write("text.png", "<html>");
    folder.write("cut.png", &folder.read("in.png")[..60]);
    std::fs::create_dir(folder.path("folder.png")).unwrap();
    let lines = [
        "blur missing.png -o o.png",
        "blur folder.png -o o.png",
        "blur empty.png -o o.png",
        "blur text.png -o o.png",
        "blur cut.png -o o.png",
        "blur in.png -o missing/o.png",
        "blur in.png -o /dev/null",
        "blur in.png -o o.npy",
        "blur in.png -o o.jpg",
        "blur in.npy -o o.png",
        "matmul in.png in.png -o o.npy",
    ];
    check(
        &folder,
        &lines,
        expect![[r#"
        error: missing.png: cannot read it: No such file or directory (os error 2); check the name and its permissions
        error: o.png: a folder of inputs needs a folder of results; name one, as in -o out/
        error: empty.png: the file is empty; copy or export it again
        error: text.png: this is not a PNG, JPEG, TIFF, WebP or .npy file; convert it
        error: cut.png: the file is cut short; copy or download it again
        error: missing/o.png: cannot write it: its folder does not exist; choose another place with -o
        error: /dev/null: cannot write it: it is not a regular file; choose another place with -o
        error: o.npy: a photograph gives a photograph; end this name in .png, .jpg, .tif or .webp
        error: o.jpg: JPEG cannot hold transparent pixels; write a .png or .tif file
        error: o.png: a .npy input gives an array; end this name in .npy
        error: in.png: this is not a .npy file; matmul needs float32 (M, K) from numpy.save
    "#]],
    );
}

#[test]
fn arrays() {
    let folder = Folder::new();
    let whole = folder.read("in.npy");
    folder.write("header.npy", &whole[..40]);
    folder.write("cut.npy", &whole[..whole.len() - 1]);
    folder.write("two.npy", whole.repeat(2));
    folder.write("bad.npy", npy("<u2", "(3, -4)", &[]));
    folder.write("double.npy", npy("<f8", "(3, 3)", &[0; 72]));
    folder.write("thin.npy", npy("<u2", "(1, 5)", &[0; 10]));
    folder.write("flat.npy", npy("<u2", "(5,)", &[0; 10]));
    folder.write("last.npy", npy("<f4", "(1, 2, 3)", &[0; 24]));
    folder.write("a.npy", npy("<f4", "(2, 3)", &[0; 24]));
    let lines = [
        "blur header.npy -o o.npy",
        "blur cut.npy -o o.npy",
        "blur two.npy -o o.npy",
        "blur bad.npy -o o.npy",
        "blur double.npy -o o.npy",
        "blur thin.npy -o o.npy",
        "blur flat.npy -o o.npy",
        "unsharp last.npy -o o.npy",
        "matmul a.npy a.npy -o o.npy",
    ];
    check(
        &folder,
        &lines,
        expect![[r#"
        error: header.npy: the file is cut short; copy or save it again
        error: cut.npy: the file is cut short; copy or save it again
        error: two.npy: more data follows the array; save one array a file
        error: bad.npy: its header is damaged; save it again
        error: double.npy: it holds float64, but blur needs uint16 (H, W); convert it with .astype(numpy.uint16)
        error: thin.npy: its shape is (1, 5), but blur needs uint16 (H, W) with H and W at least 2; pad it
        error: flat.npy: its shape is (5,), but blur needs uint16 (H, W); reshape or transpose it
        error: last.npy: its shape is (1, 2, 3), but unsharp needs float32 (3, H, W); reshape or transpose it
        error: a.npy: its shape is (2, 3), but matmul needs float32 (K, N) with K = 3, to match a.npy
    "#]],
    );
}

#[test]
fn sizes_past_a_limit() {
    let folder = Folder::new();
    folder.write("huge.npy", npy("<u2", "(4000000000, 4000000000)", &[]));
    folder.write("tall.npy", npy("<f4", "(100000, 0)", &[]));
    folder.write("wide.npy", npy("<f4", "(0, 100000)", &[]));
    folder.succeed("run resize in.png -o big.png --set scale=10");
    let lines = [
        "blur huge.npy -o o.npy",
        "matmul tall.npy wide.npy -o o.npy",
        "resize big.png -o o.png --set scale=1000",
    ];
    check(
        &folder,
        &lines,
        expect![[r#"
        error: huge.npy: the shape (4000000000, 4000000000) is past the limit of 1073741824 elements; work on smaller parts
        error: o.npy: the shape (100000, 100000) is past the limit of 1073741824 elements; work on smaller parts
        error: --set scale=1000: 60000x50000 is past the limit of 268435456 pixels and 262144 a side; use a smaller picture or a smaller scale
    "#]],
    );
}

#[test]
fn an_unusable_llvm_or_environment_is_named() {
    for (variable, value) in [
        ("OXY_LLVM", "in.png"),
        ("OXY_LLVM", "missing"),
        ("OXY_TARGET", "z80"),
        ("OXY_NUM_THREADS", "x"),
    ] {
        let message = Folder::new().with(variable, value).fail("run blur in.png -o o.png");
        assert!(message.contains(variable) && message.lines().count() == 1, "{message}");
    }
}
