//! Calling compiled kernels: arguments, errors, bounds queries and memory.

use oxyhalide::*;
use std::sync::{Arc, Mutex};

struct Smooth {
    src: ImageParam,
    gain: Param,
    row: Func,
    out: Func,
    x: Var,
    y: Var,
}

fn smooth() -> Smooth {
    let [x, y] = vars(["x", "y"]);
    let (src, gain) = (ImageParam::new("src", Type::I32, 2), Param::new("gain", Type::I32));
    let row = func("row", (x, y), src.at((x, y)) + src.at((x + 1, y)));
    let out = func("out", (x, y), (row.at((x, y)) + row.at((x, y + 1))) * &gain);
    Smooth { src, gain, row, out, x, y }
}

fn ramp(width: i32, height: i32) -> Buffer<i32> {
    Buffer::from_fn([width, height], |[x, y]| x + 10 * y).unwrap()
}

fn smoothed(width: i32, height: i32, gain: i32) -> Buffer<i32> {
    Buffer::from_fn([width, height], |[x, y]| (4 * x + 40 * y + 22) * gain).unwrap()
}

fn both_targets() -> [Target; 2] {
    [Target::evaluator(), Target::host()]
}

/// The message of an error that points into this file and offers a fix.
#[track_caller]
fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    let error = result.unwrap_err();
    assert_eq!(error.location().map(Location::file), Some(file!()), "{error}");
    assert!(error.fix().is_some(), "{error}");
    error.message().to_owned()
}

#[test]
fn arguments_of_a_call_come_before_values_that_were_set() -> Result<()> {
    let Smooth { src, gain, out, .. } = smooth();
    gain.set(2)?;
    src.set(Buffer::<i32>::new([4, 3])?)?;
    let input = ramp(4, 3);
    for target in both_targets() {
        let kernel = out.compile(&target)?;
        assert_eq!(kernel.call().realize::<i32>([3, 2])?, smoothed(3, 2, 0));
        let mut call = kernel.call().input(&src, &input);
        assert_eq!(call.realize::<i32>([3, 2])?, smoothed(3, 2, 2));
        assert_eq!(call.param(&gain, -5).realize::<i32>([3, 2])?, smoothed(3, 2, -5));
    }
    Ok(())
}

#[test]
fn each_bad_argument_is_named() -> Result<()> {
    let Smooth { src, gain, out, .. } = smooth();
    gain.set_range(0, 9);
    src.dim(1).set_min(0);
    let (input, bytes) = (ramp(4, 3), Buffer::<u8>::new([4, 3])?);
    let (line, shifted) = (input.view().slice(1, 0)?, ramp(4, 9).translate(1, -1)?);
    for target in both_targets() {
        let kernel = out.compile(&target)?;
        let good = || kernel.call().param(&gain, 1).input(&src, &input);
        let refusal = |mut call: Call| message(call.realize_all([3, 2]));
        assert_eq!(refusal(kernel.call()), "the parameter `gain` has no value");
        assert_eq!(refusal(kernel.call().param(&gain, 1)), "the input `src` has no buffer");
        assert_eq!(
            refusal(good().param(&Param::new("other", Type::I32), 1)),
            "`other` is not one of this kernel's parameters"
        );
        assert_eq!(
            refusal(good().input(&ImageParam::new("other", Type::I32, 2), &input)),
            "`other` is not one of this kernel's inputs"
        );
        assert!(refusal(good().param(&gain, 0.5)).contains("0.5"));
        assert_eq!(
            refusal(good().param(&gain, 10)),
            "`gain` is 10, but must be at least 0 and at most 9"
        );
        assert_eq!(
            refusal(good().input(&src, &bytes)),
            "`src` holds i32, but the buffer given holds u8"
        );
        assert_eq!(refusal(good().input(&src, &line)), "`src` has 2 dimensions, but was given 1");
        assert_eq!(
            refusal(good().input(&src, &shifted)),
            "dimension 1 of `src` must have the min 0, but has -1"
        );
        assert_eq!(message(good().run()), "the kernel writes 1 buffer, but the call has 0");
        assert_eq!(message(good().realize_all([3])), "`out` has 2 dimensions, but was given 1");
        assert!(message(good().realize_all([3, -1])).contains("negative extent"));
        assert_eq!(
            message(good().realize::<f32>([3, 2])),
            "`out` is i32, but a buffer of f32 was asked for"
        );
        assert_eq!(
            message(good().realize_all([4, 2])),
            match target.is_evaluator() {
                true => "`row` reads `src` at [4, 0], but the buffer given covers [0..4, 0..3]",
                false => "`src` is needed over [0..5, 0..3], but its buffer covers [0..4, 0..3]",
            }
        );

        let mut data = [0; 3];
        let folded = ViewMut::from_strided(&mut data, &[Dim::new(0, 3, 1), Dim::new(0, 2, 0)])?;
        let refused = message(good().output(folded).run());
        assert_eq!(refused, "elements of the output `out` share an address");
        // SAFETY: the call refuses the view before anything uses it.
        let alias = unsafe {
            AnyViewMut::from_raw_parts(input.as_ptr().cast_mut(), Type::I32, input.dims())?
        };
        assert_eq!(
            message(good().output(alias).run()),
            "the output `out` overlaps `src` in memory"
        );
    }
    Ok(())
}

#[test]
fn a_tuple_takes_a_buffer_for_each_element() -> Result<()> {
    let x = Var::new("x");
    let pair = func("pair", x, (x * 2, f32(x)));
    for target in both_targets() {
        let kernel = pair.compile(&target)?;
        let mut whole = Buffer::<i32>::new([2])?.with_mins([3])?;
        let mut real = Buffer::<f32>::new([2])?;
        let refused = message(kernel.call().output(&mut whole).output(&mut real).run());
        assert!(refused.contains("covers [0..2], but") && refused.ends_with("covers [3..5]"));
        kernel.call().output(&mut whole).output(real.view_mut().with_mins([3])?).run()?;
        assert_eq!((whole.to_vec(), real.to_vec()), (vec![6, 8], vec![3.0, 4.0]));
        assert!(message(kernel.call().realize::<i32>([2])).contains("writes 2 buffers"));
    }
    Ok(())
}

#[test]
fn a_directive_that_fails_as_it_runs_is_pointed_at() -> Result<()> {
    type Directive = fn(&Smooth) -> u32;
    #[rustfmt::skip]
    let cases: [(Directive, &str); 3] = [
        (|p| { p.row.compute_root().bound(p.y, 0, &p.gain + 2); line!() },
            "`row` is needed for `y` in 0..3, but is bounded to 0..2"),
        (|p| { p.row.compute_root().bound_storage(p.y, &p.gain + 2); line!() },
            "`row` needs storage for 3 values of `y`, but is bounded to 2"),
        (|p| { p.out.split(p.x, p.x, Var::new("xi"), &p.gain); line!() },
            "a factor or an alignment in the schedule of `out` is 0"),
    ];
    for (directive, expected) in cases {
        let pipeline = smooth();
        let line = directive(&pipeline);
        pipeline.gain.set(0)?;
        pipeline.src.set(ramp(4, 3))?;
        let error = pipeline.out.realize::<i32>([3, 2]).unwrap_err();
        assert_eq!((error.message(), error.location().map(Location::line)), (expected, Some(line)));
    }
    Ok(())
}

#[test]
fn coordinates_and_allocations_that_are_too_large_are_refused() -> Result<()> {
    let [x, y] = vars(["x", "y"]);
    let step = Param::new("step", Type::I32);
    let table = func("table", (x, y), x + y);
    let out = func("out", x, table.at((x * &step, x * &step)));
    table.compute_root();
    let kernel = out.compile(&Target::host())?;
    let refusal = |size| message(kernel.call().param(&step, 1 << 29).realize_all([size]));
    assert!(refusal(2).starts_with("cannot allocate "), "{}", refusal(2));
    assert!(refusal(2).contains("for `table`: the limit is"));
    assert!(refusal(9).ends_with("which does not fit an i32"), "{}", refusal(9));
    Ok(())
}

#[test]
fn a_failure_on_a_worker_ends_the_run_and_frees_its_memory() -> Result<()> {
    let [x, y] = vars(["x", "y"]);
    let checked = func("checked", (x, y), require(ne(y, 37), x, "row {} is bad", y));
    let out = func("out", (x, y), checked.at((x, y)) + checked.at((x + 1, y)));
    out.parallel(y);
    checked.compute_at(&out, y).store_in(MemoryType::Heap);
    for target in both_targets() {
        let kernel = out.compile(&target)?;
        let mut call = kernel.call().threads(4).guard_pages(Guard::End);
        let error = call.realize_all([5, 64]).unwrap_err();
        assert_eq!(error.message(), "requirement failed: row 37 is bad");
        assert_eq!(call.realize::<i32>([2, 1])?.to_vec(), [1, 3]);
    }
    Ok(())
}

#[test]
fn a_bounds_query_gives_what_the_algorithm_needs_and_constraints_require() -> Result<()> {
    let Smooth { src, gain, out, x, .. } = smooth();
    out.vectorize_by(x, 8);
    let query = |region: &[(i32, i32)]| {
        let kernel = out.compile(&Target::host())?;
        Ok::<_, Error>(kernel.call().param(&gain, 1).needed_regions(&[region])?.remove(0).1)
    };
    assert_eq!(query(&[(-2, 3), (5, 1)])?, [(-2, 4), (5, 2)]);
    assert_eq!(query(&[(-2, 0), (5, 1)])?, [(0, 0), (0, 0)]);
    assert!(message(query(&[(0, -1), (0, 1)])).contains("the extent -1"));
    src.dim(1).set_bounds(0, 100);
    assert_eq!(query(&[(-2, 3), (5, 1)])?, [(-2, 4), (0, 100)]);
    src.dim(1).set_bounds(6, 100);
    assert_eq!(
        message(query(&[(-2, 3), (5, 1)])),
        "`src` is needed over [-2..2, 5..7], but its buffer covers [-2..2, 6..106]"
    );
    Ok(())
}

#[test]
fn a_report_counts_scratch_and_copies() -> Result<()> {
    let Smooth { src, gain, row, out, .. } = smooth();
    row.compute_root();
    let kernel = out.compile(&Target::host())?;
    let (input, mut output) = (ramp(501, 501), Buffer::<i32>::new([500, 500])?);
    let call = || kernel.call().param(&gain, 1).input(&src, &input);
    let report = call().output(&mut output).run_measured()?;
    assert!((4 * 500 * 501..2 * 4 * 500 * 501).contains(&report.peak_scratch_bytes), "{report:?}");
    assert_eq!(report.padded_copies, 0);
    assert_eq!(call().output(output.view_mut().transpose(0, 1)?).run_measured()?.padded_copies, 1);
    assert_eq!(output.transpose(0, 1)?, smoothed(500, 500, 1));
    Ok(())
}

#[test]
fn threads_share_a_kernel_while_others_are_compiled() -> Result<()> {
    let Smooth { src, gain, out, x, y, .. } = smooth();
    out.parallel(y).parallel_by(x, 4);
    let (kernel, input) = (out.compile(&Target::host())?, ramp(20, 20));
    let work = |thread: i32| {
        for round in 0..5 {
            let mut call = kernel.call().input(&src, &input).param(&gain, thread).threads(4);
            assert_eq!(call.realize::<i32>([19, 19]).unwrap(), smoothed(19, 19, thread));
            let own = func("own", x, x * thread + round).realize::<i32>([2]).unwrap();
            assert_eq!(own.to_vec(), [round, thread + round]);
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|thread| _ = scope.spawn(move || work(thread))));
    Ok(())
}

#[test]
fn equal_programs_share_code_but_not_data_or_memoized_values() -> Result<()> {
    let x = Var::new("x");
    for first in [10, 20] {
        let table = ImageParam::embed("table", Buffer::from_vec(vec![first, 1], [2])?);
        let scale = Param::new("scale", Type::I32);
        let costly = func("costly", x, print("{}", table.at(x) * &scale));
        costly.compute_root().memoize();
        let pipeline = Pipeline::new(func("out", x, costly.at(x) + 1));
        let lines = Arc::new(Mutex::new(0));
        let counter = lines.clone();
        pipeline.on_print(move |_| *counter.lock().unwrap() += 1);
        for (value, computed) in [(2, 2), (3, 4), (2, 4)] {
            scale.set(value)?;
            assert_eq!(pipeline.realize::<i32>([2])?.to_vec(), [first * value + 1, value + 1]);
            assert_eq!(*lines.lock().unwrap(), computed);
        }
    }
    Ok(())
}

#[test]
fn the_steps_of_a_compile_can_be_read_for_any_target() -> Result<()> {
    let x = Var::new("x");
    let src = ImageParam::new("src", Type::F32, 1);
    let out = func("scaled", x, src.at(x) * 3 + 1);
    out.vectorize_by(x, 16);
    let target: Target = "x86-64-linux-avx512".parse()?;
    assert!(out.loop_nest(&target)?.contains("scaled"));
    assert!(out.statements(&target)?.contains("scaled"));
    assert!(out.llvm_ir(&target)?.contains("<16 x float>"));
    let fuses = |target: &Target, fma| Ok::<_, Error>(out.assembly(target)?.contains(fma));
    assert!(fuses(&target, "vfmadd")? && !fuses(&target.with_strict_float(), "vfmadd")?);
    assert!(fuses(&"arm-64-linux".parse()?, "fmla")?);
    Ok(())
}

#[test]
fn a_producer_that_shifts_inwards_within_tiles_needs_no_padded_input() {
    let [x, xo, xi] = vars(["x", "xo", "xi"]);
    let src = ImageParam::new("src", Type::I32, 1);
    let twice = func("twice", x, src.at(x) * 2);
    let edged = |at| twice.at(clamp(at, 0, src.width() - 1));
    let out = func("out", x, edged(x - 1) + edged(x + 1));
    out.split_with(x, xo, xi, 64, TailStrategy::GuardWithIf);
    twice.compute_at(&out, xo).vectorize_with(x, 8, TailStrategy::ShiftInwards);

    let (ones, mut sums) =
        (Buffer::from_fn([999], |_| 1).unwrap(), Buffer::<i32>::new([999]).unwrap());
    let kernel = out.compile(&Target::host()).unwrap();
    let report = kernel.call().input(&src, &ones).output(&mut sums).run_measured().unwrap();
    assert_eq!((report.padded_copies, sums.to_vec()), (0, vec![4; 999]));
}
