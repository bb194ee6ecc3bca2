//! What the compiler does unasked: that it happens, and that the bits stay the evaluator's.

use crate::support::{Checked, image};
use oxyhalide::boundary::repeat_edge;
use oxyhalide::*;

fn noise<T: Element>(name: &str, convert: fn(i32) -> T) -> ImageParam {
    image(name, [300, 12], |[x, y]| convert((x * 7919 + y * 104_729 + x * x * 31) >> 3))
}

/// Runs `out` for each target that this machine can run, and looks for `mark` in its AVX-512 code.
#[track_caller]
fn check(out: &Func, mark: &str) {
    let target = |level: &str| format!("x86-64-linux-{level}").parse::<Target>().unwrap();
    let code =
        out.statements(&target("avx512")).unwrap() + &out.assembly(&target("avx512")).unwrap();
    assert!(code.contains(mark), "no `{mark}` in {code}");
    for target in Target::runnable().into_iter().chain([Target::host()]) {
        let checked = Checked::for_target(out, target);
        for extents in [[1, 1], [67, 3], [259, 9]] {
            checked.run(&extents);
        }
    }
}

#[test]
fn a_small_table_is_looked_up_by_permutes() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| v as u8));
    let (bytes, words) = (noise("bytes", |v| v as u8), noise("words", |v| v as i16));
    let floats = image("floats", [21], |[x]| x as f32 / 3.0);
    let place = i32(src.at((x, y)));
    let found = f32(bytes.at((&place, y))) + f32(words.at((&place / 2 + 7, 1)));
    let out = func("out", (x, y), found + floats.at(clamp(&place - 99, 0, 20)));
    check(out.vectorize_by(x, 32), "permute");
}

#[test]
fn a_table_is_read_only_as_far_as_its_index_reaches() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| v as u8 % 16));
    let (short, long) = (image("short", [16], |[x]| x as u8), image("long", [256], |[x]| x as u8));
    let [a, b] = [0, 1].map(|i| src.at((x + i, y)));
    // SAFETY: the samples are below 16.
    let promised = short.at(unsafe { unsafe_promise_clamped(i32(&a), 0, 15) });
    let distances = long.at(i32(absd(i32(&a), i32(&b)))) + long.at(i32(absd(u16(&a), u16(&b))));
    let out = func("out", (x, y), promised + distances + long.at(!i32(a) + 256));
    check(out.vectorize_by(x, 64), "permute");
}

#[test]
fn a_clamped_or_divided_row_is_one_masked_load() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| v as u16));
    let edged = repeat_edge(&src);
    let out = func("out", (x, y), edged.at((2 * x - 5, y)) + src.at((x / 5, y)));
    check(out.vectorize_by(x, 32), "permute");
}

#[test]
fn small_integers_are_narrowed_to_sixteen_bits() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| v as u8));
    let [a, b, c] = [0, 1, 2].map(|i| i32(src.at((x + i, y))));
    let slope = (3 * &a - 5 * &b + &c) / 7;
    let out = func("out", (x, y), select(lt(&slope, -9), max(&slope, -99) >> 1, (a + b + c) % 11));
    check(out.vectorize_by(x, 32), "vpmulhuw");
}

#[test]
fn the_high_half_of_a_product_is_one_instruction() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| (v * 9) as u16));
    let (a, b) = (src.at((x, y)), src.at((5, y)));
    let signed = i16((i32(i16(&a)) * i32(i16(&b))) >> 16);
    let out = func("out", (x, y), (u16((u32(a) * u32(b)) >> 16), signed));
    check(out.vectorize_by(x, 64), "vpmulhw");
    assert!(!out.assembly(&"x86-64-linux-avx512".parse().unwrap()).unwrap().contains("vpmovdw"));
}

#[test]
fn a_rounded_product_of_fractions_is_one_instruction() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| (v * 9) as i16));
    // The square of the least value is the one product that wraps.
    let factor = |dx: i32| i32(select(eq(y, 1), i16(i16::MIN), src.at((x + dx, y))));
    let out = func("out", (x, y), i16((factor(0) * factor(1) + (1 << 14)) >> 15));
    check(out.vectorize_by(x, 64), "vpmulhrsw");
}

#[test]
fn a_tent_of_weights_takes_one_product() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| v as i16));
    let terms = [11, 12, 13, 12, 11].into_iter().zip(0..).map(|(k, i)| src.at((x + i, y)) * k);
    let out = func("out", (x, y), terms.sum::<Expr>());
    check(out.vectorize_by(x, 32), "* 11");
    assert!(!out.statements(&Target::host()).unwrap().contains("* 12"));
}

#[test]
fn a_scan_keeps_its_last_value_in_a_register() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| v as f32));
    let r = RDom::new("r", [(1, src.width() - 41)]).x();
    let scan = func("scan", (x, y), src.at((x, y)));
    scan.assign((&r, y), scan.at((&r - 1, y)) * 0.5 + scan.at((&r, y)));
    scan.compute_root();
    check(&func("out", (x, y), scan.at((x, y))), "carried");
}

#[test]
fn an_update_in_lockstep_is_applied_once() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| (v % 64) as f32 / 16.0));
    let out = func("out", (x, y), src.at((x, y)));
    out.assign((x, y), out.at((x, y)) + exp(-out.at((x, y)))).vectorize_by(x, 16);
    check(&out, "vfmadd");
    assert!(out.llvm_ir(&Target::host()).unwrap().contains(", 4\n  %more"));
}

#[test]
fn products_of_bytes_are_summed_in_fours() {
    let [x, y, xi] = vars(["x", "y", "xi"]);
    let (a, b) = (image("a", [1200, 9], |[x, y]| (x * 37 + y) as u8), noise("b", |v| v as i8));
    a.dim(0).set_min(0);
    let (r, dot) = (RDom::new("r", [(0, 4)]).x(), func("dot", (x, y), 0));
    let stage = dot.add_assign((x, y), i32(a.at((4 * x + &r, y))) * i32(b.at((&r, y))));
    stage.atomic().split(x, x, xi, 16).reorder((&r, xi)).vectorize(&r).vectorize(xi);
    check(&dot, "vpmaddwd");
}

#[test]
fn a_loop_that_transposes_loads_rows() {
    let ([x, y, xi], src) = (vars(["x", "y", "xi"]), image("src", [9, 300], |[x, y]| x * 999 + y));
    let out = func("out", (x, y), src.at((y, x)));
    check(out.split(x, x, xi, 8).reorder((xi, y, x)).vectorize(xi), "].x4");
}

#[test]
fn plain_loops_are_vectorised_and_the_next_row_is_prefetched() {
    let ([x, y], src) = (vars(["x", "y"]), noise("src", |v| v as f32));
    let out = func("out", (x, y), src.at((x, y)) * src.at((x + 1, y + 1)) + src.at((x, y + 2)));
    check(&out, "prefetch");
}

#[test]
fn a_fused_loop_over_interleaved_pixels_is_dense() {
    let [c, x, t] = vars(["c", "x", "t"]);
    let src = image("src", [3, 99], |[c, x]| (c + x * 5) as u8);
    let out = func("out", (c, x), src.at((c, x)) / 2);
    src.dim(1).set_stride(3);
    out.output_buffer().dim(1).set_stride(3);
    out.bound(c, 0, 3).fuse(c, x, t).vectorize_by(t, 16);
    Checked::new(&out).run(&[3, 99]);
    assert!(!out.statements(&Target::host()).unwrap().contains("% 3"));
}

#[test]
fn sliding_under_a_shifted_tail_reads_only_what_is_needed() -> Result<()> {
    let ([x, y, xi], src) = (vars(["x", "y", "xi"]), noise("src", |v| v as f32));
    for direction in [1, -1] {
        let at = |i: i32| if direction > 0 { x + i } else { 295 - x + i };
        let twice = func("twice", (x, y), src.at((x, y)) * 2);
        let out = func("out", (x, y), twice.at((at(0), y)) + twice.at((at(4), y)));
        out.split(x, x, xi, 64).vectorize_by(xi, 16);
        twice.store_at(&out, y).compute_at(&out, x).vectorize_by(x, 16);
        Checked::new(&out).run(&[296, 12]);
        let mut output = Buffer::<f32>::new([296, 12])?;
        let report = out.compile(&Target::host())?.call().output(&mut output).run_measured()?;
        assert_eq!(report.padded_copies, 0);
    }
    Ok(())
}

#[test]
fn a_window_that_slides_in_unrolled_steps_touches_no_more_than_it_needs() {
    let [x, y, yo, yi] = vars(["x", "y", "yo", "yi"]);
    for (step, reach) in [(2, 2), (2, 4), (4, 2), (4, 4)] {
        let src = image("src", [16, 128 + 2 * reach], |[x, y]| (x + y * y) as f32);
        let pair = func("pair", (x, y), src.at((x, y)) + src.at((x, y + reach)));
        let out = func("out", (x, y), pair.at((x, y)) + pair.at((x, y + reach)));
        out.split(y, yo, y, 64).split(y, y, yi, step).unroll(yi);
        pair.store_at(&out, yo).compute_at(&out, y).unroll_by(y, 2);
        let (kernel, mut result) =
            (out.compile(&Target::host()).unwrap(), Buffer::<f32>::new([16, 128]).unwrap());
        assert_eq!(kernel.call().output(&mut result).run_measured().unwrap().padded_copies, 0);
        let expected = out.compile(&Target::evaluator()).unwrap().call().realize::<f32>([16, 128]);
        assert_eq!(result.to_vec(), expected.unwrap().to_vec());
    }
}

#[test]
fn only_a_tight_loop_is_copied_for_the_sake_of_its_shifted_tail() {
    let ([x, y], src) = (vars(["x", "y"]), ImageParam::new("src", Type::F32, 2));
    for (value, copies) in [(src.at((x, y)) * 2, 2), (sin(src.at((x, y))), 1)] {
        let text = func("out", (x, y), value).vectorize_by(x, 8).statements(&Target::host());
        assert_eq!(
            text.unwrap().lines().filter(|line| line.trim().starts_with("out[")).count(),
            copies
        );
    }
}
