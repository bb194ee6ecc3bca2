//! Pipelines that call back into the program: prints, requirements, externs and memoized values.

use crate::support::{Checked, image, list, refused, values};
use expect_test::expect;
use oxyhalide::*;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// The lines that a pipeline has printed since they were last taken.
fn printed(pipeline: &Pipeline) -> impl Fn() -> Vec<String> + use<> {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let sink = lines.clone();
    pipeline.on_print(move |line| sink.lock().unwrap().push(line.to_owned()));
    move || std::mem::take(&mut *lines.lock().unwrap())
}

#[test]
fn print_shows_each_type_and_skips_the_lanes_that_round_a_vector_up() -> Result<()> {
    let x = Var::new("x");
    let details = (x, i8(-x), f32(x) / 4, eq(x, 0), f16(x));
    let shown = func("shown", x, print_when(ne(x, 1), "{{{}}} {} {} {} {}", details));
    shown.compute_root().vectorize_with(x, 8, TailStrategy::RoundUp);
    let pipeline = Pipeline::new(func("out", x, shown.at(x) * 2).vectorize_by(x, 4));
    let lines = printed(&pipeline);
    for target in [Target::host(), Target::evaluator()] {
        assert_eq!(pipeline.compile(&target)?.call().realize::<i32>([3])?.to_vec(), [0, 2, 4]);
        assert_eq!(lines(), ["{0} 0 0.0 true 0.0", "{2} -2 0.5 false 2.0"]);
    }
    Ok(())
}

#[test]
fn a_requirement_fails_only_where_the_algorithm_reaches_it() -> Result<()> {
    let (x, limit) = (Var::new("x"), Param::with_value("limit", 5));
    let checked = func("checked", x, require(lt(x, &limit), x, "{} is past {}", (x, &limit)));
    checked.compute_root().align_extent(x, 16).vectorize_by(x, 4);
    let pipeline = Pipeline::new(func("out", x, checked.at(x)).vectorize_by(x, 8));
    pipeline.add_requirement(ne(&limit, 13), "{} is unlucky", &limit);
    assert_eq!(values::<i32>(&pipeline, &[5]), [0, 1, 2, 3, 4]);
    let failure = || pipeline.realize::<i32>([6]).unwrap_err().message().to_owned();
    assert_eq!(failure(), "requirement failed: 5 is past 5");
    limit.set(13)?;
    assert_eq!(failure(), "requirement failed: 13 is unlucky");
    Ok(())
}

#[test]
fn extern_calls_take_closures_and_c_functions() {
    extern "C" fn scale(value: f64, factor: i8) -> f64 {
        value * f64::from(factor)
    }
    let x = Var::new("x");
    let scale = ExternFn::new("scale", scale as extern "C" fn(f64, i8) -> f64);
    let is_square = ExternFn::new("is_square", |n: i32| n.isqrt().pow(2) == n);
    let out = func("out", x, select(is_square.call(x), scale.call((f64(x), -2)), 0.5));
    // `isqrt` panics below 0, where shifting the last vector inwards would reach.
    out.vectorize_by(x, 8).parallel(x);
    assert_eq!(values::<f64>(&out, &[5]), [-0.0, -2.0, 0.5, 0.5, -8.0]);
}

#[test]
fn an_extern_stage_is_asked_for_the_regions_that_the_schedule_chooses() -> Result<()> {
    let [x, y, yi] = vars(["x", "y", "yi"]);
    let input = image("input", [5, 7], |[x, y]| x + 10 * y);
    let doubled = func("doubled", (x, y), input.at((x, y)) * 2);
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let stage = ExternStage::new(move |mut call| {
        let (offset, rows) = (call.scalar::<i32>(0)?, call.input::<i32>(0)?);
        call.output::<i32>(0)?.fill_with(|p| rows[p] + rows[[p[0], p[1] + 1]] + offset);
        call.output::<bool>(1)?.fill_with(|p| p[0] == 1);
        log.lock().unwrap().push(call.outputs[0].dim(1).range());
        Ok(())
    });
    let needs =
        |asked: &[(Expr, Expr)]| vec![asked[0].clone(), (asked[1].0.clone(), &asked[1].1 + 1)];
    let pairs = Func::new("pairs");
    pairs.define_extern(
        (x, y),
        &[Type::I32, Type::Bool],
        stage.scalar(input.width()).input(&doubled, needs),
    );
    let [value, is_second] = pairs.unpack((x, y));
    let out = func("out", (x, y), select(is_second, -1, value));
    out.split(y, y, yi, 4).vectorize_by(x, 4);
    let expected: Vec<i32> = (0..6).flat_map(|y| [40 * y + 25, -1, 40 * y + 33]).collect();
    for regions in [vec![(0, 6)], vec![(0, 4), (4, 6)]] {
        assert_eq!(values::<i32>(&out, &[3, 6]), expected);
        asked.lock().unwrap().clear();
        out.realize::<i32>([3, 6])?;
        assert_eq!(
            asked.lock().unwrap().iter().map(|r| (r.start, r.end)).collect::<Vec<_>>(),
            regions
        );
        pairs.compute_at(&out, y);
        doubled.compute_at(&out, y);
    }
    let needed = out.compile(&Target::host())?.call().needed_regions(&[&[(1, 2), (3, 2)]])?;
    assert_eq!(needed[0].1, [(1, 2), (3, 3)]);
    Ok(())
}

#[test]
fn an_extern_stage_may_be_a_c_function_and_an_output() {
    unsafe extern "C" fn reverse(words: *const u64, count: usize) -> i32 {
        // SAFETY: the words describe an input and an output of one dimension and of bytes.
        unsafe {
            let &[from, _, length, _, to, min, extent, stride] =
                std::slice::from_raw_parts(words, count)
            else {
                return 1;
            };
            for i in 0..extent {
                *((to + i * stride) as *mut u8) = *((from + length - 1 - min - i) as *const u8);
            }
        }
        0
    }
    let (input, reversed) = (list("input", b"stressed"), Func::new("reversed"));
    let whole = input.region();
    // SAFETY: it touches only the buffers that it is given.
    let stage = unsafe { ExternStage::from_c(reverse) }.input(&input, |_| whole);
    reversed.define_extern(Var::new("x"), &[Type::U8], stage);
    assert_eq!(values::<u8>(&reversed, &[8]), b"desserts");
}

#[test]
fn a_panic_or_a_failure_in_an_extern_ends_the_run() {
    let [x, y] = vars(["x", "y"]);
    let faulty = Func::new("faulty");
    let stage = ExternStage::new(|call| match call.outputs[0].dim(1).range().end {
        ..=20 => Ok(()),
        _ => panic!("too far down"),
    });
    faulty.define_extern((x, y), &[Type::I32], stage);
    let out = func("out", (x, y), faulty.at((x, y)) + 1);
    faulty.compute_at(out.parallel(y), y);
    refused!(
        out.realize::<i32>([3, 40]),
        expect![[r#"
        at: faulty.define_extern((x, y), &[Type::I32], stage);
        Extern: the extern stage `faulty` panicked: too far down
        help: mend the callback, or the arguments that reach it; the outputs are incomplete
    "#]]
    );
    assert_eq!(values::<i32>(&out, &[1, 2]), [1, 1]);

    let closed = ExternFn::untyped("closed", &[], Type::I32, |_| Err("no file".into()));
    refused!(
        func("f", x, closed.call(())).realize::<i32>([1]),
        expect![[r#"
        at: let closed = ExternFn::untyped("closed", &[], Type::I32, |_| Err("no file".into()));
        Extern: `closed` failed: no file
        help: mend the callback, or the arguments that reach it; the outputs are incomplete
    "#]]
    );
}

#[test]
fn memoized_values_are_keyed_by_parameters_tags_and_region() -> Result<()> {
    let [x, y] = vars(["x", "y"]);
    let [scale, version, offset] =
        ["scale", "version", "offset"].map(|name| Param::with_value(name, 1));
    let input = list("input", &[5, 6, 7]);
    let read = memoize_tag(input.at(x), &version);
    let costly = func("costly", (x, y), print_when(eq(x, 0), "{}", read * &scale + y));
    let pipeline = Pipeline::new(func("out", (x, y), costly.at((x, y)) + &offset));
    costly.compute_at(&pipeline.outputs()[0], y).vectorize_by(x, 4).memoize();
    let lines = printed(&pipeline);
    let kernel = pipeline.compile(&Target::host())?;
    let run =
        |mut call: Call, extents| (call.realize::<i32>(extents).unwrap().to_vec(), lines().len());
    assert_eq!(run(kernel.call(), [2, 1]), (vec![6, 7], 1));
    assert_eq!(run(kernel.call().param(&offset, 0), [2, 2]), (vec![5, 6, 6, 7], 1));
    assert_eq!(run(kernel.call().param(&scale, 2), [2, 1]), (vec![11, 13], 1));
    assert_eq!(run(kernel.call(), [3, 1]), (vec![6, 7, 8], 1));
    input.set(Buffer::<i32>::new([3])?)?;
    assert_eq!(run(kernel.call(), [2, 1]), (vec![6, 7], 0));
    assert_eq!(run(kernel.call().param(&version, 2), [2, 1]), (vec![1, 1], 1));
    Ok(())
}

#[test]
fn async_functions_run_at_the_same_time() -> Result<()> {
    let x = Var::new("x");
    let arrivals = (Mutex::new(0), Condvar::new());
    let meet = ExternFn::new("meet", move |id: i32| {
        let (mut count, changed) = (arrivals.0.lock().unwrap(), &arrivals.1);
        *count += 1;
        changed.notify_all();
        let wait = changed.wait_timeout_while(count, Duration::from_secs(20), |count| *count < 2);
        if wait.unwrap().1.timed_out() { 0 } else { id }
    });
    let [left, right] = [("left", 1), ("right", 2)].map(|(name, id)| func(name, x, meet.call(id)));
    left.compute_root().async_();
    right.compute_root();
    let out = func("out", x, left.at(x) * 10 + right.at(x));
    assert_eq!(out.compile(&Target::host())?.call().threads(2).realize::<i32>([1])?.to_vec(), [12]);
    Checked::new(&out).run(&[7]);
    Ok(())
}

#[test]
fn a_memoized_function_may_be_a_tuple_with_updates_and_an_output() -> Result<()> {
    let (x, r) = (Var::new("x"), RDom::new("r", [(1, 3)]));
    let pair = func("pair", x, (x, 0.5));
    let [total, half] = pair.unpack(r.x() - 1);
    pair.assign(r.x(), (print("{}", total + r.x()), half / 2));
    let out = func("out", x, pair.memoize().values_at(x).into_iter().sum::<Expr>());
    for (pipeline, last) in [(Pipeline::new(&out), 6.0625), (Pipeline::new([&out, &pair]), 0.0625)]
    {
        let lines = printed(&pipeline);
        for expected in [&["1", "3", "6"][..], &[]] {
            let result = pipeline.realize_all([4])?.pop().unwrap().typed::<f32>()?;
            assert_eq!(result[[3]], last);
            assert_eq!(lines(), expected);
        }
    }
    Ok(())
}

#[test]
fn a_failure_beside_an_async_function_ends_the_run() {
    let [x, y] = vars(["x", "y"]);
    let good = func("good", (x, y), x + y);
    let bad = func("bad", (x, y), require(lt(y, 9), x, "too far down", ()));
    let out = func("out", (x, y), good.at((x, y)) + bad.at((x, y + 1)) + good.at((x, y + 1)));
    out.parallel_by(y, 4);
    for producer in [&good, &bad] {
        producer.compute_at(&out, y).parallel(y).async_();
    }
    let error = out.realize::<i32>([5, 20]).unwrap_err();
    assert_eq!(error.message(), "requirement failed: too far down");
    assert_eq!(values::<i32>(&out, &[1, 3]), [1, 3, 5]);
}

#[test]
fn the_region_that_an_extern_stage_reads_may_come_from_a_call() -> Result<()> {
    let x = Var::new("x");
    let (input, window) = (image("input", [9], |[x]| x), Func::new("window"));
    let stage = ExternStage::new(|mut call| {
        let input = call.input::<i32>(0)?;
        call.output::<i32>(0)?.fill_with(|point| input[[point[0] * 2]]);
        Ok(())
    });
    let twice = ExternFn::new("twice", |n: i32| 2 * n);
    let needs =
        move |asked: &[(Expr, Expr)]| [(twice.call(&asked[0].0), twice.call(&asked[0].1) - 1)];
    window.define_extern(x, &[Type::I32], stage.input(&input, needs));
    let out = func("out", x, window.at(x + 1));
    assert_eq!(values::<i32>(out.vectorize_by(x, 8), &[4]), [2, 4, 6, 8]);
    let error = out.realize::<i32>([5]).unwrap_err();
    assert_eq!(error.message(), "`input` is needed over [2..11], but its buffer covers [0..9]");
    Ok(())
}
