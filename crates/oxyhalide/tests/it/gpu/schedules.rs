//! What each directive makes, and that none changes a result.

use super::{check, code, devices, target_of};
use crate::support::{Checked, image, refused};
use expect_test::expect;
use oxyhalide::*;
use std::sync::{Arc, Mutex};

/// The two passes of a blur.
fn blur() -> (Func, Func) {
    let [x, y] = vars(["x", "y"]);
    let src = image("src", [44, 44], |[x, y]| ((x * 37 + y * 101) % 256) as f32 / 7.0);
    let row = func("row", (x, y), src.at((x, y)) * 0.3 + src.at((x + 1, y)));
    let out = func("out", (x, y), row.at((x, y)) / 3 + row.at((x + 1, y + 2)));
    (row, out)
}

#[test]
fn a_producer_in_a_block_is_shared_behind_a_barrier() {
    let ((row, out), [x, y, bx, by, tx, ty]) = (blur(), vars(["x", "y", "bx", "by", "tx", "ty"]));
    out.gpu_tile((x, y), (bx, by), (tx, ty), (8, 4));
    row.compute_at(&out, bx).gpu_threads((x, y));
    let [ptx, opencl] = check(&out);
    assert!(ptx.contains("st.shared") && ptx.matches("bar.sync").count() == 1, "{ptx}");
    assert!(opencl.contains("__local float") && opencl.matches("barrier(").count() == 1);
}

#[test]
fn a_producer_in_a_thread_stays_in_registers() {
    let ((row, out), [x, y, bx, by, tx, ty]) = (blur(), vars(["x", "y", "bx", "by", "tx", "ty"]));
    out.gpu_tile((x, y), (bx, by), (tx, ty), (8, 4));
    row.compute_at(&out, tx).unroll(x).unroll(y);
    let [ptx, _] = check(&out);
    assert!(
        ![".shared.b32", ".shared.f32", ".local", "bar.sync"].iter().any(|word| ptx.contains(word)),
        "{ptx}"
    );
}

#[test]
fn lanes_read_each_other_by_shuffles() {
    let [x, y, bx, tx] = vars(["x", "y", "bx", "tx"]);
    let made = func("made", (x, y), sqrt(f64(x * 3 + y)));
    let out = func("out", (x, y), made.at((x, y)) - made.at((x + 5, y)));
    out.split(x, bx, tx, 16).gpu_blocks((bx, y)).gpu_lanes(tx);
    made.compute_at(&out, bx)
        .split_with(x, x, tx, 16, TailStrategy::RoundUp)
        .unroll(x)
        .gpu_lanes(tx);
    let [ptx, _] = check(&out);
    assert!(ptx.contains("shfl.sync") && !ptx.contains("bar.sync"), "{ptx}");
}

#[test]
fn vectors_are_loaded_whole_and_any_alignment_is_right() -> Result<()> {
    let [x, xi, bx, tx] = vars(["x", "xi", "bx", "tx"]);
    let src = ImageParam::new("src", Type::I32, 1);
    let out = func("out", x, src.at(x) * 3);
    out.split(x, x, xi, 4).vectorize(xi).gpu_tile(x, bx, tx, 4);
    let [ptx, opencl] = code(&out);
    assert!(ptx.contains("ld.global.nc.v4") && ptx.contains("st.global.v4"), "{ptx}");
    assert!(opencl.contains("int4"), "{opencl}");
    let all = Buffer::from_fn([70], |[x]| x * x)?;
    for (target, _) in devices() {
        let kernel = out.compile(&target)?;
        for (skipped, first) in [(0, 0), (1, 0), (0, 3), (2, 2)] {
            let input = all.view().crop(0, skipped, 64)?.with_mins([0])?;
            let mut output = Buffer::<i32>::new([60])?;
            let part = output.view_mut().crop(0, first, 50)?;
            kernel.call().input(&src, input).output(part).run()?;
            let value =
                |x: i32| i32::from((first..first + 50).contains(&x)) * 3 * (x + skipped).pow(2);
            assert_eq!(output.to_vec(), (0..60).map(value).collect::<Vec<_>>());
        }
    }
    Ok(())
}

#[test]
fn atomic_updates_of_every_width_lose_nothing() {
    let [x, block, thread] = vars(["x", "block", "thread"]);
    let counts = [Type::U8, Type::I16, Type::I32, Type::U64, Type::F32, Type::F64].map(|ty| {
        let (r, counts) = (RDom::new("r", [(0, 700)]), func("counts", x, cast(ty, 0)));
        let bin = r.x() * r.x() % 5;
        counts.assign(&bin, counts.at(&bin) + cast(ty, r.x() % 3));
        counts.compute_root().update(0).atomic().gpu_tile(r.x(), block, thread, 64);
        counts
    });
    let out = func("out", x, counts.iter().map(|f| f.at(x)).collect::<Vec<_>>());
    let [ptx, _] = check(&out);
    assert!(ptx.contains("atom.") && ptx.contains(".cas."), "{ptx}");
}

#[test]
fn a_tail_is_guarded_in_a_loop_of_atomic_rounds() {
    let [x, y, round, thread] = vars(["x", "y", "round", "thread"]);
    let (r, counts) = (RDom::new("r", [(0, 45)]), func("counts", (x, y), 0.0));
    let bin = (r.x() * r.x() % 4, y);
    counts.assign(bin.clone(), counts.at(bin) + 1.0);
    let out = func("out", (x, y), counts.at((x % 32, y)));
    out.gpu_blocks(y).gpu_threads(x);
    counts.compute_at(&out, y).gpu_threads(x);
    counts.update(0).atomic().split(r.x(), round, thread, 32).gpu_threads(thread);
    check(&out);
}

#[test]
fn stages_pass_between_the_processor_and_the_gpu() {
    let [x, y, bx, tx] = vars(["x", "y", "bx", "tx"]);
    let ((row, blurred), r) = (blur(), RDom::new("r", [(1, 9)]));
    let scan = func("scan", (x, y), blurred.at((x, y)));
    scan.assign((r.x(), y), scan.at((r.x() - 1, y)) + scan.at((r.x(), y)));
    let out = func("out", (x, y), scan.at((x, y)) + row.at((x, y)));
    row.compute_root().gpu_tile(x, bx, tx, 16);
    blurred.compute_root().vectorize_by(x, 4).parallel(y);
    scan.compute_root().update(0).gpu_single_thread();
    assert_eq!(check(&out)[0].matches(".entry").count(), 2);
}

#[test]
fn a_kernel_may_have_more_arguments_than_a_driver_takes() {
    let [x, bx, tx] = vars(["x", "bx", "tx"]);
    let steps = (0..600).map(|step| Param::with_value("step", step * 7 + 1));
    let out = func("out", x, steps.fold(Expr::from(x), |value, step| (value ^ step) * 3));
    out.gpu_tile(x, bx, tx, 8);
    assert!(check(&out)[0].matches(".param .").count() < 5);
}

#[test]
fn a_kernel_prints_and_fails_as_the_processor_does() -> Result<()> {
    let ([x, bx, tx], limit) = (vars(["x", "bx", "tx"]), Param::with_value("limit", 9));
    let shown = print_when(eq(x % 4, 1), "{} {}", (x, f32(x) / 4));
    let out = func("out", x, require(lt(x, &limit), shown, "{} is too far", x));
    let (pipeline, lines) =
        (Pipeline::new(out.gpu_tile(x, bx, tx, 4)), Arc::new(Mutex::new(Vec::new())));
    let sink = lines.clone();
    pipeline.on_print(move |line| sink.lock().unwrap().push(line.to_owned()));
    code(&pipeline);
    for (target, _) in devices() {
        let kernel = pipeline.compile(&target)?;
        let error = kernel.call().realize::<i32>([10]).unwrap_err();
        assert_eq!(error.message(), "requirement failed: 9 is too far");
        lines.lock().unwrap().clear();
        assert_eq!(kernel.call().realize::<i32>([7])?.to_vec(), [0, 1, 2, 3, 4, 5, 6]);
        lines.lock().unwrap().sort();
        assert_eq!(*lines.lock().unwrap(), ["1 0.25", "5 1.25"]);
    }
    Ok(())
}

#[test]
fn a_gpu_schedule_is_saved_and_loaded() -> Result<()> {
    let [x, y, bx, tx] = vars(["x", "y", "bx", "tx"]);
    let table = func("table", x, x * x);
    let made = func("made", (x, y), table.at(x) + y);
    let out = func("out", (x, y), made.at((x, y)) + made.at((x + 1, y)));
    out.gpu_tile(x, bx, tx, 8).gpu_blocks(y);
    made.compute_at(&out, bx).store_in(MemoryType::GpuShared).gpu_lanes(x);
    table.compute_root().gpu_single_thread();
    let (pipeline, target) = (Pipeline::new(&out), target_of(Backend::OpenCl));
    let loaded = Pipeline::deserialize(pipeline.serialize()?)?;
    assert_eq!(loaded.device_code(&target)?, pipeline.device_code(&target)?);
    Checked::for_target(&loaded, target.with_evaluator()).run(&[9, 2]);
    Ok(())
}

#[test]
fn nothing_falls_back_to_the_processor() {
    let [x, bx, tx] = vars(["x", "bx", "tx"]);
    let out = func("out", x, x);
    out.gpu_tile(x, bx, tx, 8);
    refused!(
        out.compile(&Target::host()),
        expect![[r#"
        at: out.gpu_tile(x, bx, tx, 8);
        Schedule: this schedule is for a GPU, but the target has none
        help: compile for `cuda` or `opencl`, or choose the schedule by `Target::gpu`
    "#]]
    );

    let called = func("called", x, ExternFn::new("twice", |n: i32| 2 * n).call(x));
    called.gpu_tile(x, bx, tx, 8);
    refused!(
        called.compile(&target_of(Backend::Cuda)),
        expect![[r#"
        at: called.gpu_tile(x, bx, tx, 8);
        Schedule: the GPU loops of `called` hold an extern or a `memoize`, which only the host can run
        help: compute the function that has it outside those loops, with `compute_root`
    "#]]
    );
}

#[test]
fn threads_may_not_race() {
    let ([x, bx, tx], r) = (vars(["x", "bx", "tx"]), RDom::new("r", [(0, 99)]));
    let total = func("total", x, 0);
    total.assign(x, total.at(x) + r.x());
    total.update(0).gpu_tile(r.x(), bx, tx, 8);
    refused!(
        total.compile(&target_of(Backend::Cuda)),
        expect![[r#"
        at: total.update(0).gpu_tile(r.x(), bx, tx, 8);
        Schedule: the loop over `tx` in `total.update(0)` cannot be shared among GPU threads, because one iteration may depend on another
        help: use `rfactor`, or call `atomic` first
    "#]]
    );
}
