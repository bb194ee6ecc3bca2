//! Calls the functions that the build script generated.

mod gpu;
mod pipelines;
mod scripts;

use oxyhalide::Target;
use oxyhalide_runtime::{Buffer, ErrorKind, KernelError};
use std::process::Command;

mod kernels {
    oxyhalide_runtime::include_kernels!("kernels");
}

mod strict {
    oxyhalide_runtime::include_kernels!("strict");
}

fn lanes() -> i32 {
    let mut lanes = Buffer::new([]).unwrap();
    kernels::lanes(&mut lanes).unwrap();
    lanes.to_vec()[0]
}

/// What one of these tests prints when it runs alone, at a level no higher than `level`.
fn alone(test: &str, level: &str) -> String {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output =
        command.args(["--exact", test, "--nocapture"]).env("OXY_MAX_LEVEL", level).output();
    let output = output.unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    text
}

#[test]
fn a_function_gives_the_bits_of_the_jit() {
    println!("lanes: {};", lanes());
    let mut levels = Target::runnable().into_iter();
    let target = levels.find(|target| target.natural_vector_size(oxyhalide::Type::I32) == lanes());
    let target = target.unwrap();
    for [width, height] in [[1, 1], [3, 2], [101, 37]] {
        let src =
            Buffer::from_fn([width + 1, height], |[x, y]| (x * 7 - y * 13) as f32 / 9.0).unwrap();
        let jit = |target: &Target| {
            let (out, input, gain) = pipelines::waves(target);
            let kernel = out.compile(target).unwrap();
            kernel
                .call()
                .input(&input, &src)
                .param(&gain, 1.7f32)
                .realize::<f32>([width, height])
                .unwrap()
        };
        let mut out = Buffer::new([width, height]).unwrap();
        kernels::waves(1.7, &src, &mut out).unwrap();
        assert_eq!(out, jit(&target));
        strict::waves(1.7, &src.view(), &mut out.view_mut()).unwrap();
        assert_eq!(out, jit(&Target::evaluator().with_strict_float()));
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_newest_level_that_is_allowed_and_runs_here_is_chosen() {
    let best = Target::host().natural_vector_size(oxyhalide::Type::I32);
    for (level, most) in [("", 16), ("AVX2 ", 8), ("avx", 4)] {
        let text = alone("a_function_gives_the_bits_of_the_jit", level);
        assert!(text.contains(&format!("lanes: {};", best.min(most))), "{level}: {text}");
    }
}

type Outputs = (Vec<i16>, Vec<u64>, Vec<f64>);

fn everything(small: i8, count: i32) -> Result<Outputs, KernelError> {
    let (mut kept, mut checked, mut half) =
        (Buffer::new([count])?, Buffer::new([count])?, Buffer::new([])?);
    kernels::everything(2.5, f32::NAN, u64::MAX, small, true, &mut kept, &mut checked, &mut half)?;
    Ok((kept.to_vec(), checked.to_vec(), half.to_vec()))
}

#[test]
fn scalars_tuples_and_embedded_buffers_arrive_in_order() {
    for _ in 0..2 {
        assert_eq!(everything(-2, 3).unwrap(), (vec![-3, 5, 700], vec![u64::MAX; 3], vec![1.25]));
    }
}

#[test]
fn a_memoized_function_prints_once() {
    let text = alone("scalars_tuples_and_embedded_buffers_arrive_in_order", "");
    assert_eq!(text.matches("computing -3 of -2\n").count(), 1, "{text}");
}

#[test]
fn failures_have_the_words_of_the_jit() {
    let error = everything(-7, 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Requirement);
    assert!(error.message().contains("build.rs:"), "{error}");
    assert!(error.message().ends_with("requirement failed: -7 and 2.5 clash"), "{error}");
    assert!(everything(0, 4).unwrap_err().fix().unwrap().starts_with("embed a larger buffer"));

    let (src, mut out) = (Buffer::new([4, 4]).unwrap(), Buffer::new([4, 4]).unwrap());
    let error = kernels::waves(1.0, &src, &mut out).unwrap_err();
    assert_eq!(
        error.message(),
        "`src` is needed over [0..5, 0..4], but its buffer covers [0..4, 0..4]"
    );
    let error = kernels::waves(1.0, &src.slice(1, 0).unwrap(), &mut out).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Rank);
}

#[test]
fn any_name_stays_a_name() {
    let mut digits = Buffer::new([]).unwrap();
    kernels::r#match(1, 2, 3, 4, 5, 6, 7, &mut digits).unwrap();
    assert_eq!(digits.to_vec(), [1_234_567]);
    let error = kernels::r#match(0, 0, 0, 0, 0, 0, 10, &mut digits).unwrap_err();
    assert!(error.message().starts_with("`a\"; */ } \u{202e}\n```\n{x} \\` is 10"), "{error}");
}
