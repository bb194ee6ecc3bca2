//! Runs the program where no LLVM can be found.

use std::process::{Command, Output};

const PROGRAM: &str = env!("CARGO_BIN_EXE_vignette");

fn run(strength: &str, level: &str) -> Output {
    let mut command = Command::new(PROGRAM);
    command.env("PATH", "").env("OXY_LLVM", "/nowhere").env_remove("LD_LIBRARY_PATH");
    command.env("OXY_MAX_LEVEL", level).arg(strength).output().unwrap()
}

#[test]
fn every_level_darkens_the_corners_with_llvm_hidden() {
    for level in ["", "sse2", "avx2"] {
        let output = run("0.5", level);
        assert!(output.status.success(), "{output:?}");
        let picture = String::from_utf8(output.stdout).unwrap();
        let samples: Vec<_> = picture.lines().skip(1).collect();
        // In a corner: 250 * (1 - (31.5 / 64)^2 - (23.5 / 48)^2).
        assert_eq!((samples.len(), samples[0], samples[24 * 64 + 32]), (64 * 48, "130", "150"));
    }
}

#[test]
fn the_program_holds_no_compiler() {
    let program = std::fs::read(PROGRAM).unwrap();
    let has = |text: &str| program.windows(text.len()).any(|bytes| bytes == text.as_bytes());
    assert!(has("oxyhalide_runtime") || has("OXY_MAX_LEVEL"));
    assert!(!has("LLVMGetVersion") && !has("oxyhalide_lower"));
}

#[test]
fn mistakes_are_errors() {
    let message = |strength, level| String::from_utf8(run(strength, level).stderr).unwrap();
    assert!(
        message("2", "").contains("`strength` is 2.0, but must be at least 0.0 and at most 1.0")
    );
    assert!(message("1", "mmx").contains("OXY_MAX_LEVEL is \"mmx\", which is not an x86 level"));
}
