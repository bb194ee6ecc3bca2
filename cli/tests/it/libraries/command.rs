//! Kinds of file, several targets in one library, names, and refusals.

use super::platform::{Platform, is_installed, output};
use super::results::{self, Case};
use crate::Folder;
use oxyhalide::prelude::*;
use oxyhalide_catalog::find;

fn blur() -> [Case; 1] {
    [Case::bundled(find("blur").unwrap())]
}

#[test]
fn by_default_it_writes_a_header_and_an_archive() {
    let folder = Folder::new();
    assert_eq!(
        folder.succeed("compile unsharp -o new/lib"),
        "new/lib/unsharp.h\nnew/lib/unsharp.a\n"
    );
    let header = String::from_utf8(folder.read("new/lib/unsharp.h")).unwrap();
    let prototype = "int unsharp(struct halide_buffer_t *src_buffer, float sigma_value, \
                     float strength_value, struct halide_buffer_t *out_buffer);";
    assert!(header.contains(prototype), "{header}");
}

#[test]
fn every_kind_of_file_is_usable() {
    let Some(platform) = Platform::native("host").if_installed() else { return };
    let folder = Folder::new();
    folder.succeed("compile blur --emit object,shared,assembly,llvm,bitcode,stmt -o .");
    let text = |name| String::from_utf8(folder.read(name)).unwrap();
    assert!(text("blur.ll").contains("i32 @blur_argv(") && text("blur.stmt").contains("parallel"));
    assert!(folder.read("blur.bc").starts_with(b"BC\xC0\xDE"));
    for file in ["blur.o", "blur.s", "./blur.so -Wl,-rpath,."] {
        let platform =
            Platform { options: format!("{file} {}", platform.options), ..platform.clone() };
        folder.write("blur.a", "!<arch>\n");
        results::link(&platform, folder.root.path(), &blur());
        results::compare(&platform, folder.root.path(), &blur(), &Target::host());
    }
}

/// Each level's kernel returns its own number, so the output tells which one ran.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_library_for_several_targets_runs_the_newest_that_the_processor_has() -> Result<()> {
    let native = Platform { cc: "cc -static".into(), ..Platform::native("host") };
    if !is_installed("cc") || !is_installed("qemu-x86_64") {
        return Ok(());
    }
    let (folder, x) = (Folder::new(), Var::new("x"));
    let numbered = |number: i32| Pipeline::new(func("out", x, x + number));
    let mut library = Library::new("level", &numbered(2), (), &"avx".parse()?)?;
    for (number, target) in [(1, "sse41"), (4, "avx512"), (3, "avx2")] {
        library = library.with_target(&numbered(number), (), &target.parse()?)?;
    }
    library.write(&folder.root, &[FileKind::Header, FileKind::StaticLibrary])?;
    folder.succeed("compile unsharp --target x86-64-linux,x86-64-linux-avx2,host -o .");
    let cases = |number| {
        let calls = vec![vec![vec![4]]];
        let level = Case { name: "level", pipeline: numbered(number), inputs: Vec::new(), calls };
        [level, Case::bundled(find("unsharp").unwrap())]
    };
    results::link(&native, folder.root.path(), &cases(0));
    let emulated =
        |model| Platform { runner: format!("qemu-x86_64 -cpu {model}"), ..native.clone() };
    for (model, number, target) in [
        ("Nehalem", 1, "sse41"),
        ("SandyBridge", 2, "avx"),
        ("Haswell,-fma", 2, "avx"),
        ("Haswell", 3, "avx2"),
    ] {
        results::compare(&emulated(model), folder.root.path(), &cases(number), &target.parse()?);
    }
    let best = Target::runnable().len() as i32 - 1;
    results::compare(&native, folder.root.path(), &cases(best), &Target::host());
    assert!(emulated("core2duo").run(folder.root.path(), "level 4").starts_with("level -1 "));
    Ok(())
}

#[test]
fn a_program_may_define_a_hook_itself_and_a_library_may_leave_the_runtime_to_another() {
    let folder = Folder::new();
    folder.succeed("compile blur -o .");
    folder.succeed("compile matmul --target host-no_runtime -o .");
    let program = "#include \"blur.h\"\n#include \"matmul.h\"\n#include <stdio.h>\n\
        void halide_error(void *context, const char *text) { (void)context; printf(\"%.14s;\", text); }\n\
        int main(void) { return matmul(0, 0, 0) != -12; }\n";
    folder.write("main.c", program);
    if is_installed("cc") && is_installed("nm") {
        assert!(output(folder.root.path(), "nm matmul.a").contains("U halide_malloc"));
        output(folder.root.path(), "cc main.c matmul.a blur.a -lpthread -lm -ldl");
        assert_eq!(output(folder.root.path(), "./a.out"), "the buffer for;");
    }
}

/// No such system is at hand, so a linker for it stands in: it must find our symbols in the index.
#[test]
fn archives_for_apple_windows_and_android_are_read_by_their_linkers() {
    let apple = "darwin -dylib -undefined dynamic_lookup -u _blur -o linked -platform_version";
    let windows = "link /dll /noentry /export:blur /force:unresolved /out:linked /machine:";
    let android = "gnu -shared -u blur -o linked -m";
    if !is_installed("lld") {
        return;
    }
    for (target, options) in [
        ("arm-64-osx", format!("{apple} macos 11 11 -arch arm64")),
        ("x86-64-osx-avx2,x86-64-osx", format!("{apple} macos 11 11 -arch x86_64")),
        ("arm-64-ios", format!("{apple} ios 12 12 -arch arm64")),
        ("x86-64-windows", format!("{windows}x64")),
        ("arm-64-windows", format!("{windows}arm64")),
        ("arm-64-android", format!("{android} aarch64linux")),
        ("arm-32-android", format!("{android} armelf_linux_eabi")),
        ("x86-64-android", format!("{android} elf_x86_64")),
        ("x86-32-android", format!("{android} elf_i386")),
    ] {
        let folder = Folder::new();
        folder.succeed(&format!("compile blur --target {target} -o ."));
        output(folder.root.path(), &format!("lld -flavor {options} blur.a"));
        let linked = String::from_utf8_lossy(&folder.read("linked")).into_owned();
        assert!(linked.contains("help: pass a halide_buffer_t"), "{target}");
    }
}

#[test]
fn the_command_explains_what_it_refuses() {
    let folder = Folder::new().with("CC", "no-such-cc");
    for (options, expected) in [
        (
            "--target mips-32-linux -o .",
            "the unknown name `mips`; join names with `-`; the known ones are `host`",
        ),
        (
            "--target riscv-32-linux -o .",
            "no back end for `riscv-32-linux`; emit portable C for it, or use one of `x86-64-linux`",
        ),
        (
            "--target arm-64-linux,x86-64-linux -o .",
            "cannot hold both `arm-64-linux` and `x86-64-linux`",
        ),
        ("--target evaluator -o .", "the evaluator makes no code"),
        ("--emit pdf -o .", "possible values: header, static, object"),
        ("--emit static,shared -o .", "`no-such-cc` cannot link a shared library"),
        ("--emit c -o in.png", "cannot write in.png"),
    ] {
        let message = folder.fail(&format!("compile blur {options}"));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn names_and_inputs_that_c_cannot_take_are_refused() {
    let (x, target) = (Var::new("x"), Target::host());
    let (gain, src) = (Param::new("gain", Type::I32), ImageParam::new("src", Type::I32, 1));
    let pipeline = Pipeline::new(func("out", x, src.at(x) * &gain));
    let refusal = |name: &str, inputs: Vec<Argument>| {
        let error = Library::new(name, &pipeline, inputs, &target).unwrap_err();
        assert_eq!(error.location().unwrap().file(), file!());
        error.message().to_owned()
    };
    for name in ["", "3d", "a b", "f(){} int g", "../up", "é", "_start", "a\0", &"a".repeat(201)] {
        assert!(refusal(name, vec![]).ends_with("cannot be the name of a C function"), "{name}");
    }
    for name in [
        "int",
        "class",
        "main",
        "free",
        "expf",
        "gamma",
        "size_t",
        "oxy_run",
        "halide_error",
        "CreateThread",
        "INT32_MAX",
    ] {
        assert!(refusal(name, vec![]).contains("already means something"), "{name}");
    }
    assert_eq!(refusal("f", vec![]), "the inputs of `f` lack `src`, `gain`");
    assert!(refusal("f", vec![(&gain).into(); 2]).starts_with("`gain` is twice"));

    let library = Library::new("f", &pipeline, (&src, &gain), &"sse41".parse().unwrap()).unwrap();
    let error =
        library.with_target(&pipeline, (&gain, &src), &"avx2".parse().unwrap()).unwrap_err();
    assert!(error.message().starts_with("`f` takes other arguments"));
    for (name, expected) in [("g(); int h", "cannot be the name"), ("f_argv", "two functions")] {
        let pipeline = Pipeline::new(func("out", x, ExternFn::new(name, |x: i32| x).call(x)));
        let error =
            Library::new("f", &pipeline, (), &target).unwrap().contents(FileKind::PortableC);
        assert!(error.unwrap_err().message().contains(expected));
    }
}

/// They are locals or fields of the support code, or are declared by the system's headers.
#[test]
fn slow_names_that_the_support_code_has_too_still_work() {
    let Some(native) = Platform::native("host").if_installed() else { return };
    for platform in [native.clone(), native.portable("")] {
        let (folder, x) = (Folder::new(), Var::new("x"));
        let cases = ["buffer", "v1", "call", "pivot_root", "nice", "define"].map(|name| {
            let (pipeline, calls) =
                (Pipeline::new(func("*/ \"\n#error", x, x)), vec![vec![vec![3]]]);
            let library = Library::new(name, &pipeline, (), &Target::host()).unwrap();
            library.write(&folder.root, &[FileKind::Header, platform.kind]).unwrap();
            Case { name, pipeline, inputs: Vec::new(), calls }
        });
        results::link(&platform, folder.root.path(), &cases);
        results::compare(&platform, folder.root.path(), &cases, &Target::host());
    }
}
