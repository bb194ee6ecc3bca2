//! Targets and their text.

use oxyhalide::*;

fn parse(text: &str) -> Target {
    text.parse().unwrap()
}

#[test]
fn halides_strings_name_the_best_level_that_they_list() {
    for (text, canonical, bytes, fma) in [
        ("x86-64-linux", "x86-64-linux", 16, false),
        ("x86-64-osx-sse41-jit", "x86-64-osx-sse41", 16, false),
        ("x86-64-linux-avx-sse41", "x86-64-linux-avx", 32, false),
        (" X86-64-Linux-AVX2\r\n", "x86-64-linux-avx2", 32, true),
        (
            "x86-64-linux-avx-avx2-avx512-avx512_zen4-f16c-fma-sse41-tune_znver4",
            "x86-64-linux-avx512_skylake",
            64,
            true,
        ),
        ("strict_float-arm-64-windows", "arm-64-windows-strict_float", 16, true),
    ] {
        let target = parse(text);
        assert_eq!(target.to_string(), canonical);
        assert_eq!((4 * target.natural_vector_size(Type::F32), target.has_fma()), (bytes, fma));
    }
    assert_eq!(parse("avx").natural_vector_size(Type::U8), 16);
    assert_eq!(parse("evaluator"), Target::evaluator());
}

#[test]
fn every_target_survives_being_printed() {
    for target in Target::runnable().into_iter().chain([Target::host()]) {
        for target in [target.clone(), target.clone().with_strict_float(), target.with_evaluator()]
        {
            assert!(target.runs_here());
            assert_eq!(parse(&target.to_string()), target);
        }
    }
}

#[test]
fn bad_targets_are_explained() {
    let refusal = |text: &str| text.parse::<Target>().unwrap_err().to_string();
    assert!(refusal("host-avx3").starts_with("the target `host-avx3` has the unknown name `avx3`"));
    assert!(refusal("").contains("`sse41`, `avx`, `avx2`"));
    assert!(refusal("arm-64-avx2").contains("`avx2` contradicts"));
    assert!(refusal("linux-osx").contains("`osx` contradicts"));

    let foreign = parse(if cfg!(target_arch = "aarch64") { "avx2" } else { "neon" });
    let x = Var::new("x");
    let error = func("f", x, x).compile(&foreign).unwrap_err();
    assert_eq!(error.message(), format!("this machine cannot run code for `{foreign}`"));
    assert_eq!(error.location().unwrap().file(), file!());
}
