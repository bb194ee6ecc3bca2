//! The autoscheduler and the tuner. `crates/fuzz` checks their results on random pipelines.

mod files;
mod tuning;

use crate::support::{Checked, image};
use oxyhalide::*;

/// Another machine, so that its caches and cores are the same wherever the tests run.
fn elsewhere() -> Target {
    "riscv-64-linux-rvv".parse().unwrap()
}

fn picture(width: i32, height: i32) -> ImageParam {
    let src = image("src", [width, height], |[x, y]| (x * 7 + y * y) as u8);
    src.set_estimates([(0, 2048), (0, 2048)]);
    src
}

/// Stencils in a row, which read `2 * count` more of `src` each way than they give.
fn stencils(src: &ImageParam, count: usize) -> Vec<Func> {
    let [x, y] = vars(["x", "y"]);
    let mut stages = vec![func("wide", (x, y), f32(src.at((x, y))))];
    for _ in 0..count {
        let old = &stages[stages.len() - 1];
        let taps = (0..9).map(|tap| old.at((x + tap % 3, y + tap / 3)) * (tap + 1));
        stages.push(func("stencil", (x, y), taps.reduce(|a, b| a + b).unwrap() / 45));
    }
    stages[count].set_estimates([(0, 2000), (0, 2000)]);
    stages
}

fn source(output: &Func, target: &Target) -> String {
    Pipeline::new(output).autoschedule(target).unwrap().to_rust()
}

#[test]
fn stencils_are_fused_and_right_at_sizes_far_from_the_estimates() {
    let stages = stencils(&picture(320, 90), 3);
    let text = source(&stages[3], &Target::host());
    for directive in [".parallel(", ".vectorize(", ".compute_at("] {
        assert!(text.contains(directive), "{text}");
    }
    let checked = Checked::new(&stages[3]);
    for extents in [[0, 5], [1, 1], [7, 3], [301, 83]] {
        checked.run(&extents);
    }
}

#[test]
fn large_buffers_of_odd_sizes_are_not_copied() {
    let src = picture(1109, 607);
    let stages = stencils(&src, 3);
    source(&stages[3], &Target::host());
    let (kernel, mut out) =
        (stages[3].compile(&Target::host()).unwrap(), Buffer::<f32>::new([1103, 601]).unwrap());
    assert_eq!(kernel.call().output(&mut out).run_measured().unwrap().padded_copies, 0);
}

#[test]
fn a_matrix_product_gets_a_register_tile_and_a_packed_panel() {
    let [x, y] = vars(["x", "y"]);
    let [a, b] = [("a", [19, 40]), ("b", [40, 19])]
        .map(|(name, size)| image(name, size, |[x, y]| 1.0 / (x + 3 * y + 1) as f32));
    let k = RDom::new("k", [(0, a.width())]).x();
    let out = func("out", (x, y), f32(x) / 7);
    out.add_assign((x, y), a.at((&k, y)) * b.at((x, &k)));
    let expected = Checked::new(&out).values::<f32>(&[40, 40]);
    for image in [&a, &b] {
        image.set_estimates([(0, 2048), (0, 2048)]);
    }
    out.set_estimates([(0, 2048), (0, 2048)]);
    let text = source(&out, &elsewhere());
    assert!(text.contains("b.in_(out_moved)") && text.contains(".unroll(yi)"), "{text}");
    let checked = Checked::new(&out);
    assert_eq!(checked.values::<f32>(&[40, 40]), expected);
    checked.run(&[3, 1]);
}

#[test]
fn only_integer_folds_are_regrouped() {
    for ty in [Type::I32, Type::F32] {
        let src = picture(50, 700);
        let pixel = RDom::new("pixel", [(0, src.width()), (0, src.height())]);
        let counts = func("counts", Var::new("bin"), cast(ty, 0));
        counts.add_assign(i32(src.at((pixel.x(), pixel.y()))), cast(ty, pixel.x()) / 3);
        counts.set_estimates([(0, 256)]);
        let expected = Checked::new(&counts).run(&[256]);
        let text = source(&counts, &Target::host());
        assert_eq!(
            text.contains(".rfactor(") || text.contains(".atomic("),
            ty == Type::I32,
            "{text}"
        );
        let found = Checked::new(&counts).run(&[256]);
        (0..256).for_each(|bin| assert_eq!(found[0].get_raw([bin]), expected[0].get_raw([bin])));
    }
}

#[test]
fn a_costly_function_at_unbounded_coordinates_is_inlined() {
    let [x, v] = vars(["x", "v"]);
    let places = image("places", [9], |[x]| x * 200_000_000);
    let wave = func("wave", v, sin(f32(v)) * exp(cos(f32(v))));
    let out = func("out", x, wave.at(places.at(x)) + wave.at(places.at(x + 1)));
    assert!(source(&out, &Target::host()).contains("// wave: inlined"));
    Checked::new(&out).run(&[8]);
}

#[test]
fn the_users_schedule_and_the_loops_that_it_names_are_left_alone() {
    let stages = stencils(&picture(60, 60), 4);
    stages[1].compute_at(&stages[3], Var::new("y"));
    stages[3].compute_root();
    let text = source(&stages[4], &Target::host());
    assert_eq!(text.matches("left as it is").count(), 3, "{text}");
    assert!(
        !text.contains("funcs[1]") && !text.contains("funcs[2]") && !text.contains("funcs[3]"),
        "{text}"
    );
    Checked::new(&stages[4]).run(&[45, 37]);

    let nest = stages[4].loop_nest(&Target::host()).unwrap();
    let error = Pipeline::new(&stages[4]).autoschedule(&Target::host()).unwrap_err();
    assert!(error.message().contains("already has an automatic or saved schedule"));
    assert_eq!(stages[4].loop_nest(&Target::host()).unwrap(), nest);
}

#[test]
fn the_same_pipeline_gets_the_same_schedule() {
    let schedule =
        || Pipeline::new(&stencils(&picture(1, 1), 12)[12]).autoschedule(&elsewhere()).unwrap();
    assert_eq!(schedule(), schedule());
}

#[test]
fn a_gpu_schedule_has_kernels_and_shared_memory() {
    let (stages, target) = (stencils(&picture(1, 1), 2), "cuda".parse().unwrap());
    let text = source(&stages[2], &target);
    assert!(text.contains(".gpu_blocks(") && !text.contains(".parallel("), "{text}");
    assert!(stages[2].device_code(&target).unwrap().contains(".shared"), "{text}");
}

#[test]
fn names_stay_text_in_printed_source() {
    let x = Var::new("x\"); panic!(\"é\n");
    let first = func("for", x, sin(f32(x)));
    let out = func("a\nb\u{2028}()", x, first.at(x) + first.at(x + 1));
    let schedule = Pipeline::new(&out).autoschedule(&elsewhere()).unwrap();
    let (rust, python) = (schedule.to_rust(), schedule.to_python());
    assert!(rust.contains(r#"Var::new("x\u{22}); panic!(\u{22}\u{e9}\u{a}");"#), "{rust}");
    assert!(
        python.contains(r#"hl.Var("x\U00000022); panic!(\U00000022\U000000e9\U0000000a")"#),
        "{python}"
    );
    assert!(rust.contains("let for_2 = &funcs[0];") && rust.contains("\n// a b (): "), "{rust}");
}

#[test]
fn counts_at_places_that_data_chooses_and_sums_over_blocks_need_no_gathers() {
    let ([x, y, n], src) = (vars(["x", "y", "n"]), ImageParam::new("src", Type::U16, 3));
    let r = RDom::new("r", [(0, 16), (0, 16)]);
    let pixel = |n: Expr| src.at((16 * x + r.x(), 16 * y + r.y(), n));
    let (counts, errors) = (func("counts", (n, x, y), u32(0)), func("errors", (x, y, n), u32(0)));
    counts.add_assign((i32(pixel(0.into()) % 6), x, y), 1);
    errors.add_assign((x, y, n), u32(absd(pixel(n.into()), pixel(0.into()))));
    for value in [counts.at((n, x, y)), errors.at((x, y, n))] {
        let pipeline = Pipeline::new(func("out", (x, y, n), f32(value)));
        pipeline.outputs()[0].set_estimates([(0, 96), (0, 64), (0, 6)]);
        let target = "x86-64-osx-avx512".parse().unwrap();
        pipeline.autoschedule(&target).unwrap();
        let explanation = pipeline.explain(&target, None).unwrap();
        let mut of_updates = explanation.remarks().iter().filter(|r| r.text.contains("update(0)"));
        assert!(of_updates.all(|remark| remark.kind != "Gather"), "{:?}", explanation.remarks());
    }
}
