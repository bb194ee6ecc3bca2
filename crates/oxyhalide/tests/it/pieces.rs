//! Computing an image a piece at a time.

use crate::support::{image, refused};
use expect_test::expect;
use oxyhalide::boundary::{
    constant_exterior, mirror_image, mirror_interior, repeat_edge, repeat_image,
};
use oxyhalide::*;

const WHOLE: [(i32, i32); 2] = [(0, 23), (0, 11)];

fn source() -> ImageParam {
    image("src", [23, 11], |[x, y]| (x * 37 + y * 101) % 64)
}

fn for_pieces(out: &Func, src: &ImageParam, target: &Target) -> Result<Kernel> {
    Pipeline::new(out).compile_for_pieces(target, &[(src, &WHOLE)], &[&WHOLE])
}

fn needed(kernel: &Kernel, region: &[(i32, i32)]) -> Vec<(i32, i32)> {
    kernel.call().needed_regions(&[region]).unwrap().remove(0).1
}

/// Uneven pieces, each given only what it needs and between guard pages, equal one call.
#[track_caller]
fn check(out: &Func, src: &ImageParam) -> Kernel {
    let (expected, all) = (out.realize::<i32>([23, 11]).unwrap(), src.get().unwrap());
    let kernels = [Target::host(), Target::evaluator()].map(|t| for_pieces(out, src, &t).unwrap());
    for (x, width) in [(0, 1), (1, 9), (10, 2), (12, 11)] {
        for (y, height) in [(0, 4), (4, 1), (5, 6)] {
            let needs = needed(&kernels[0], &[(x, width), (y, height)]);
            let piece = (needs.iter().enumerate())
                .fold(all.view(), |view, (dim, &(min, n))| view.crop(dim, min, n).unwrap());
            let expected = expected.view().crop(0, x, width).unwrap().crop(1, y, height).unwrap();
            for (kernel, guard) in [(0, Guard::Start), (0, Guard::End), (1, Guard::End)] {
                let piece = piece.to_guarded(guard).unwrap();
                let mut found =
                    Buffer::<i32>::new([width, height]).unwrap().with_mins([x, y]).unwrap();
                let call = kernels[kernel].call().input(src, &piece).guard_pages(guard);
                call.output(&mut found).run().unwrap();
                assert_eq!(found.to_vec(), expected.to_vec(), "at {x}, {y} by kernel {kernel}");
            }
        }
    }
    kernels[0].clone()
}

#[test]
fn boundary_conditions_apply_only_at_the_edges_of_the_whole() {
    let ([x, y], src) = (vars(["x", "y"]), source());
    for (edged, in_the_middle, in_the_corner) in [
        (repeat_edge(&src), [(7, 6), (3, 2)], [(0, 2), (10, 1)]),
        (constant_exterior(&src, 9), [(7, 6), (3, 2)], [(0, 2), (10, 1)]),
        (mirror_image(&src), [(7, 6), (3, 2)], [(0, 3), (10, 1)]),
        (mirror_interior(&src), [(7, 6), (3, 2)], [(0, 4), (9, 2)]),
        (repeat_image(&src), WHOLE, WHOLE),
    ] {
        let out = func("out", (x, y), edged.at((x - 3, y)) + 64 * edged.at((x + 1, y + 1)));
        let kernel = check(out.vectorize_by(x, 8), &src);
        assert_eq!(needed(&kernel, &[(10, 2), (3, 1)]), in_the_middle);
        assert_eq!(needed(&kernel, &[(0, 1), (10, 1)]), in_the_corner);
    }
}

#[test]
fn mirrors_reflect_any_number_of_times() {
    let x = Var::new("x");
    for extent in 1..5 {
        let src = image("src", [extent], |[x]| x);
        let places = [i32::MIN, i32::MIN + 1, i32::MAX].into_iter().chain(-20..20);
        let places: Vec<i32> = places.collect();
        let at = image("at", [places.len() as i32], |[x]| places[x as usize]);
        let there: Vec<i32> = (0..extent).collect();
        let interior = (1..extent - 1).rev();
        for (edged, period) in [
            (mirror_image(&src), there.iter().copied().chain((0..extent).rev()).collect()),
            (mirror_interior(&src), there.iter().copied().chain(interior).collect::<Vec<_>>()),
        ] {
            let expected =
                places.iter().map(|x| period[x.rem_euclid(period.len() as i32) as usize]);
            let both = func("both", x, (edged.at(at.at(x)), edged.at(x - 23)));
            let found = both.realize_all([places.len() as i32]).unwrap();
            let [gathered, swept] =
                [0, 1].map(|i| found[i].view().typed::<i32>().unwrap().to_vec());
            assert_eq!(gathered, expected.collect::<Vec<i32>>());
            assert_eq!(swept[3..], gathered[3..]);
        }
    }
}

#[test]
fn shapes_and_constraints_are_those_of_the_wholes() {
    let ([x, y], src, out) = (vars(["x", "y"]), source(), Func::new("out"));
    out.define((x, y), src.at((src.width() - 1 - x, y)) + random_int(()) % 7);
    let buffer = out.output_buffer();
    out.assign((x, y), out.at((x, y)) + buffer.height() * 100 + buffer.dim(0).min());
    src.dim(0).set_min(0).dim(1).set_stride(src.width());
    buffer.dim(0).set_bounds(0, src.width()).dim(1).set_min(0);
    assert_eq!(needed(&check(&out, &src), &[(2, 3), (4, 1)]), [(18, 3), (4, 1)]);

    let narrow = [(0, 20), (0, 11)];
    let kernel =
        Pipeline::new(&out).compile_for_pieces(&Target::host(), &[(&src, &WHOLE)], &[&narrow]);
    let error = kernel.unwrap().call().needed_regions(&[&[(0, 1), (0, 1)]]).unwrap_err();
    assert_eq!(error.message(), "dimension 0 of `out` must have the extent 23, but has 20");
}

#[test]
fn small_constant_extents_stay_bounded_and_others_do_not() {
    let ([x, y], src) = (vars(["x", "y"]), source());
    let twice = func("twice", (x, y), src.at((x, y)) * 2);
    let out = func("out", (x, y), twice.at((x, y)) + y);
    twice.compute_root().bound(x, 0, src.width());
    out.bound(x, 0, src.width()).unroll(y).output_buffer().dim(1).set_bounds(0, 11);
    let kernel = check(&out, &src);
    let bytes = (3 + 3 * 11 + 3) as f64 * 4.0;
    assert_eq!(kernel.estimate(&[vec![(5, 3), (2, 1)]]).unwrap(), [(vec![3.0, 33.0], bytes)]);
}

#[test]
fn an_output_may_be_scanned_and_scattered_into() {
    let ([x, y], src) = (vars(["x", "y"]), source());
    let out = func("out", (x, y), src.at((x, y)));
    let r = RDom::new("r", [(1, out.output_buffer().width() - 1)]);
    out.assign((r.x(), y), out.at((r.x(), y)) + out.at((r.x() - 1, y)));
    let kernel = check(&out, &src);
    assert_eq!(needed(&kernel, &[(5, 3), (2, 2)]), [(0, 23), (2, 2)]);
    assert_eq!(kernel.estimate(&[vec![(5, 3), (2, 2)]]).unwrap()[0].0, [46.0, 44.0]);

    let counts = func("counts", (x, y), 0);
    let all = RDom::new("all", src.region());
    let bin = (src.at((all.x(), all.y())) % 16, all.y() / 2);
    counts.assign(bin.clone(), counts.at(bin) + 1);
    check(&counts, &src);
}

#[test]
fn a_piece_must_cover_what_is_needed() {
    let ([x, y], src) = (vars(["x", "y"]), source());
    let out = func("out", (x, y), repeat_edge(&src).at((x + 1, y)));
    let piece = Buffer::<i32>::new([4, 4]).unwrap();
    for target in [Target::host(), Target::evaluator()] {
        let kernel = for_pieces(&out, &src, &target).unwrap();
        let error = kernel.call().input(&src, &piece).realize::<i32>([4, 4]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Bounds, "{error}");
    }
}

#[test]
fn mistakes() {
    let ([x, y], src, host) = (vars(["x", "y"]), source(), &Target::host());
    let (copy, other) = (Pipeline::new(func("copy", (x, y), src.at((x, y)))), source());
    let strided = Pipeline::new(func("strided", (x, y), src.dim(1).stride()));
    let whole: (_, &[_]) = (&src, &WHOLE);
    refused!(
        strided.compile_for_pieces(host, &[whole], &[&WHOLE]),
        expect![[r#"
            at: strided.compile_for_pieces(host, &[whole], &[&WHOLE]),
            Definition: `strided` uses a stride of `src`, which differs from piece to piece
            help: use its extents, or a parameter
        "#]]
    );
    refused!(
        copy.compile_for_pieces(host, &[(&other, &WHOLE)], &[&WHOLE]),
        expect![[r#"
            at: copy.compile_for_pieces(host, &[(&other, &WHOLE)], &[&WHOLE]),
            Argument: `src` is not one of this kernel's inputs
            help: pass the handles that the pipeline was built from: `src`
        "#]]
    );
    refused!(
        copy.compile_for_pieces(host, &[whole, whole], &[&WHOLE]),
        expect![[r#"
            at: copy.compile_for_pieces(host, &[whole, whole], &[&WHOLE]),
            Argument: `src` is listed twice
            help: give it one region
        "#]]
    );
    refused!(
        copy.compile_for_pieces(host, &[whole], &[]),
        expect![[r#"
            at: copy.compile_for_pieces(host, &[whole], &[]),
            Argument: the pipeline has 1 output, but was given 0 regions
            help: give a region for each output
        "#]]
    );
    refused!(
        copy.compile_for_pieces(host, &[whole], &[&[(0, 1)]]),
        expect![[r#"
            at: copy.compile_for_pieces(host, &[whole], &[&[(0, 1)]]),
            Rank: `copy` has 2 dimensions, but its region has 1
            help: give a (min, extent) pair for each
        "#]]
    );
    refused!(
        copy.compile_for_pieces(host, &[], &[&[(0, 1), (0, -1)]]),
        expect![[r#"
            at: copy.compile_for_pieces(host, &[], &[&[(0, 1), (0, -1)]]),
            Argument: dimension 1 of a buffer cannot have the negative extent -1
            help: check the extents and dimensions given
        "#]]
    );
}
