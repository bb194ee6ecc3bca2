//! What `explain` points out. The Python package's tests open the page in a browser.

use crate::profiles::{chain, profile};
use oxyhalide::*;
use std::time::Duration;

fn explain(out: &Func, target: &str) -> Explanation {
    Pipeline::new(out).explain(&target.parse().unwrap(), None).unwrap()
}

fn kinds(explanation: &Explanation) -> Vec<&str> {
    explanation.remarks().iter().map(|remark| remark.kind).collect()
}

/// Of a function with parallel rows and vectors along them.
fn remarks_on(
    value: impl Fn(&ImageParam, Var, Var) -> Expr,
    ty: Type,
    target: &str,
) -> Vec<String> {
    let [x, y] = vars(["x", "y"]);
    let out = func("out", (x, y), value(&ImageParam::new("src", ty, 2), x, y));
    out.parallel(y).vectorize_by(x, 8);
    let explanation = explain(&out, target);
    assert_eq!(explanation.html().matches("<details id=\"loop").count(), 1);
    kinds(&explanation).into_iter().map(str::to_owned).collect()
}

#[test]
fn each_slow_thing_is_pointed_out_and_a_good_schedule_has_none() {
    for target in ["x86-64-linux-avx2", "arm-64-linux", "arm-64-osx", "x86-64-windows-avx512"] {
        let edged = |src: &ImageParam, x: Var, y| boundary::repeat_edge(src).at((x - 1, y)) * 2.0;
        assert_eq!(remarks_on(edged, Type::F32, target), [""; 0], "{target}");
        assert_eq!(remarks_on(|src, x, y| src.at((y, x)), Type::F32, target), ["Gather"]);
        let quotient = |src: &ImageParam, x: Var, y| src.at((x, y)) / src.at((x + 1, y));
        assert_eq!(remarks_on(quotient, Type::U64, target), ["Scalarised"], "{target}");
        // Each of many values is used early and again late.
        let crowded = |src: &ImageParam, x: Var, y: Var| {
            let values: Vec<_> = (0..80).map(|dx| sqrt(src.at((x + dx, y)))).collect();
            let total = values.iter().fold(Expr::from(0.0f32), |total, value| total + value);
            values.iter().fold(total, |total, value| total / value)
        };
        assert_eq!(remarks_on(crowded, Type::F32, target), ["Spills"], "{target}");
    }
    let printed = |src: &ImageParam, x, y| print("{}", [src.at((x, y))]);
    assert_eq!(remarks_on(printed, Type::F32, "avx2"), ["Scalarised"]);
}

#[test]
fn serial_stages_scalar_sums_and_scatters_are_pointed_out() {
    let ([x, y], src) = (vars(["x", "y"]), ImageParam::new("src", Type::F32, 2));
    let r = RDom::new("r", [(0, src.width())]);
    let sums = func("sums", y, 0.0f32);
    sums.assign(y, sums.at(y) + src.at((r.x(), y)));
    let out = func("out", (x, y), sums.at(y) * cast(Type::F32, x));
    sums.compute_root();
    out.reorder([y, x]).vectorize_by(y, 8).parallel(x);
    let explanation = explain(&out, "avx2");
    assert_eq!(kinds(&explanation), ["Scalar", "Scatter", "Serial"]);
    assert!(explanation.remarks()[2].text.contains("`sums` is serial"));
}

#[test]
fn a_profile_ranks_the_remarks_and_must_be_of_the_same_schedule() {
    let ([first, _, out], [x, y], target) = (chain(0), vars(["x", "y"]), Target::host());
    first.compute_at(&out, y).vectorize_by(x, 8);
    out.vectorize_by(x, 8);
    let profile = profile(&out, &target, [256, 256], Duration::from_millis(200));
    let explanation = Pipeline::new(&out).explain(&target, Some(&profile)).unwrap();
    let says = |words: &str| explanation.remarks().iter().any(|remark| remark.text.contains(words));
    assert!(
        says("Each value of `first` is computed 3.0 times") && says("`first` is serial"),
        "{:?}",
        explanation.remarks()
    );
    assert!(explanation.html().contains("<details id=\"loop0\" open><summary><code>first.x"));

    out.parallel(y);
    let error = Pipeline::new(&out).explain(&target, Some(&profile)).unwrap_err();
    assert!(error.message().contains("another pipeline, schedule or target"));
}

#[test]
fn names_stay_text_and_long_pipelines_stay_small() {
    let hostile = "</pre></title><script>alert('`{}`')</script>&amp;\"";
    let (x, src) = (Var::new(hostile), ImageParam::new(hostile, Type::F32, 1));
    let mut last = func(hostile, x, src.at(x * 9));
    for _ in 0..300 {
        last = func(hostile, x, last.at(x) + src.at(x));
    }
    let out = func(hostile, x, last.compute_root().vectorize_by(x, 8).at(x));
    let explanation = explain(&out, "avx2");
    let page = explanation.html();
    assert!(!page.contains("<script") && !page.contains("&amp;\""));
    assert_eq!(page.matches("<g class=").count(), 303);
    assert!(page.len() < 500_000, "{}", page.len());
    assert!(explanation.remarks()[0].text.contains(&format!("gathers from `{hostile}`")));
}

#[test]
fn work_around_an_inner_loop_is_examined_too() {
    let ([x, y], src) = (vars(["x", "y"]), crate::profiles::source());
    let (r, target) = (RDom::new("r", [(0, src.width() / 100)]), Target::host());
    let slow = (0..6).fold(src.at((y, x)), |value, _| sin(value));
    let out = func("out", (x, y), slow * sum(src.at((x + r.x(), y))));
    out.parallel(y).vectorize_by(x, 8);
    let profile = profile(&out, &target, [256, 256], Duration::from_millis(200));
    for profile in [None, Some(&profile)] {
        let explanation = Pipeline::new(&out).explain(&target, profile).unwrap();
        let gather = explanation.remarks().iter().find(|remark| remark.kind == "Gather");
        assert!(gather.unwrap().text.starts_with("The loop `out.x` gathers from `src`"));
    }
}

#[test]
fn a_costly_function_that_inlining_repeats_is_pointed_out() {
    let ([x, y], src) = (vars(["x", "y"]), ImageParam::new("src", Type::F32, 2));
    for (is_costly, moves) in [(true, true), (false, true), (true, false)] {
        let value = src.at((x, y));
        let inner = func("inner", (x, y), if is_costly { sin(value) } else { value * 2 });
        let at = |i: i32| if moves { inner.at((x, y + i)) } else { inner.at((x, i)) };
        let out = func("out", (x, y), at(0) + at(1) + at(2));
        let explanation = explain(out.parallel(y).vectorize_by(x, 8), "avx2");
        assert_eq!(kinds(&explanation).contains(&"Inlined"), is_costly && moves);
    }
}
