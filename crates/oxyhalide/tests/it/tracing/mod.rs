//! Traces show what a schedule really does, and change nothing.

mod files;

use crate::support::{list, refused};
use expect_test::expect;
use oxyhalide::*;
use std::collections::HashSet;
use std::sync::{Arc, Barrier, Mutex};

/// The events of one call on one thread, which gives the results of the definitions.
#[track_caller]
fn events_for(pipeline: &Pipeline, target: &str, extents: &[i32]) -> Vec<TraceEvent> {
    let (send, receive) = std::sync::mpsc::channel();
    pipeline.on_trace(move |event| Ok(send.send(event.clone())?));
    let kernel = pipeline.compile(&target.parse().unwrap()).unwrap();
    kernel.call().threads(1).guard_pages(Guard::End).realize_all(extents).unwrap();
    receive.try_iter().collect()
}

#[track_caller]
fn events(output: &Func, extents: &[i32]) -> Vec<TraceEvent> {
    events_for(&Pipeline::new(output), "host", extents)
}

/// Without the pipeline's own start and end.
fn lines(events: &[TraceEvent]) -> String {
    let [first, middle @ .., last] = events else { panic!("{events:?}") };
    assert_eq!([first.kind, last.kind], [TraceKind::BeginPipeline, TraceKind::EndPipeline]);
    middle.iter().map(|event| format!("{event}\n")).collect()
}

fn stored<T: Element>(events: &[TraceEvent]) -> Vec<(i32, T)> {
    let stores = events.iter().filter(|event| event.kind == TraceKind::Store);
    let lanes = stores.flat_map(|e| (0..e.points.len()).map(move |lane| (e, lane)));
    lanes.map(|(event, lane)| (event.points[lane][0], event.value(lane).unwrap())).collect()
}

#[test]
fn with_no_handler_events_are_printed_as_halide_prints_them() {
    let [x, y] = vars(["x", "y"]);
    let src = list("src", &[7u8, 200]);
    let pair = func("pair", (x, y), (i8(src.at(x)), f32(x) / 3, gt(x, y)));
    let [a, b, c] = pair.unpack((x, y));
    let out = func("out", (x, y), select(c, f32(a), b));
    src.trace_loads();
    pair.compute_root().vectorize_by(x, 2).trace_stores().trace_realizations().add_trace_tag("hi");
    out.trace_stores().parallel(y).trace_realizations();

    let printed = Arc::new(Mutex::new(String::new()));
    let (pipeline, sink) = (Pipeline::new(&out), printed.clone());
    pipeline.on_print(move |line| *sink.lock().unwrap() += &format!("{line}\n"));
    pipeline.realize::<f32>([2, 1]).unwrap();
    expect![[r#"
        Begin pipeline out.0()
        Tag pair.0() tag = "hi"
        Begin realization pair.0(0, 2, 0, 1)
        Produce pair.0(0, 2, 0, 1)
        Load src.0(<0, 1>) = <7, 200>
        Store pair.0(<0, 1>, <0, 0>) = <7, -56>
        Store pair.1(<0, 1>, <0, 0>) = <0.000000, 0.333333>
        Store pair.2(<0, 1>, <0, 0>) = <0, 1>
        End produce pair.0(0, 2, 0, 1)
        Consume pair.0(0, 2, 0, 1)
        Begin realization out.0(0, 2, 0, 1)
        Produce out.0(0, 2, 0, 1)
        Store out.0(0, 0) = 0.000000
        Store out.0(1, 0) = -56.000000
        End produce out.0(0, 2, 0, 1)
        End consume pair.0(0, 2, 0, 1)
        End realization pair.0(0, 2, 0, 1)
        End realization out.0(0, 2, 0, 1)
        End pipeline out.0()
    "#]]
    .assert_eq(&printed.lock().unwrap());
}

#[test]
fn a_sliding_window_computes_each_point_once_in_folded_storage() {
    let x = Var::new("x");
    let squares = func("squares", x, x * x);
    let out = func("out", x, squares.at(x) + squares.at(x + 1));
    squares.store_root().compute_at(&out, x).trace_loads().trace_stores().trace_realizations();
    let slid = events(&out, &[2]);
    expect![[r#"
        Begin realization squares.0(0, 3)
        Produce squares.0(0, 2)
        Store squares.0(0) = 0
        Store squares.0(1) = 1
        End produce squares.0(0, 2)
        Consume squares.0(0, 2)
        Load squares.0(0) = 0
        Load squares.0(1) = 1
        End consume squares.0(0, 2)
        Produce squares.0(2, 1)
        Store squares.0(2) = 4
        End produce squares.0(2, 1)
        Consume squares.0(2, 1)
        Load squares.0(1) = 1
        Load squares.0(2) = 4
        End consume squares.0(2, 1)
        End realization squares.0(0, 3)
    "#]]
    .assert_eq(&lines(&slid));

    let storage = &events(&out, &[9])[1];
    assert_eq!((&storage.region[..], &storage.window[..]), (&[(0, 10)][..], &[2][..]));

    squares.store_at(&out, x);
    assert_eq!(stored(&events(&out, &[2])), [(0, 0), (1, 1), (1, 1), (2, 4)]);
}

#[test]
fn storage_ends_after_its_last_reader_wherever_it_is_allocated() {
    let [x, y] = vars(["x", "y"]);
    let a = func("a", (x, y), x + y);
    let b = func("b", (x, y), a.at((x + 1, y)));
    let out = func("out", (x, y), b.at((x, y)));
    a.compute_at(&out, y).hoist_storage_root();
    b.compute_at(&out, y);
    let events = events_for(&Pipeline::new(&out), "host-trace_realizations", &[4, 1]);
    expect![[r#"
        Begin realization out.0(0, 4, 0, 1)
        Produce out.0(0, 4, 0, 1)
        Begin realization a.0(1, 4, 0, 1)
        Produce a.0(1, 4, 0, 1)
        End produce a.0(1, 4, 0, 1)
        Consume a.0(1, 4, 0, 1)
        Begin realization b.0(0, 4, 0, 1)
        Produce b.0(0, 4, 0, 1)
        End produce b.0(0, 4, 0, 1)
        Consume b.0(0, 4, 0, 1)
        End consume a.0(1, 4, 0, 1)
        End realization a.0(1, 4, 0, 1)
        End consume b.0(0, 4, 0, 1)
        End realization b.0(0, 4, 0, 1)
        End produce out.0(0, 4, 0, 1)
        End realization out.0(0, 4, 0, 1)
    "#]]
    .assert_eq(&lines(&events));
}

#[test]
fn a_tail_shows_the_lanes_that_it_really_computes() {
    let x = Var::new("x");
    let traced = |tail| {
        let f = func("f", x, x * 10);
        f.vectorize_with(x, 4, tail).trace_stores();
        events(&f, &[6])
    };
    expect![[r#"
        Store f.0(<0, 1, 2, 3>) = <0, 10, 20, 30>
        Store f.0(<2, 3, 4, 5>) = <20, 30, 40, 50>
    "#]]
    .assert_eq(&lines(&traced(TailStrategy::ShiftInwards)));
    let guarded = traced(TailStrategy::GuardWithIf);
    assert_eq!(guarded[1].points.len(), 4);
    assert_eq!(stored(&guarded), [0, 1, 2, 3, 4, 5].map(|x| (x, x * 10)));
}

#[test]
fn updates_report_their_conditions_then_their_coordinates_then_their_values() {
    let x = Var::new("x");
    let src = list("src", &[1u8, 0, 1, 9, 1]);
    let r = RDom::new("r", [(0, 5)]);
    r.only_if(ne(src.at(r.x()), 0)).stop_when(eq(r.x(), 3));
    let counts = func("counts", x, 0);
    counts.add_assign(min(i32(src.at(r.x())), 1), 1);
    counts.trace_loads().trace_stores();
    src.trace_loads();
    expect![[r#"
        Store counts.0(0) = 0
        Store counts.0(1) = 0
        Load src.0(0) = 1
        Load src.0(0) = 1
        Load counts.0(1) = 0
        Store counts.0(1) = 1
        Load src.0(1) = 0
        Load src.0(2) = 1
        Load src.0(2) = 1
        Load counts.0(1) = 1
        Store counts.0(1) = 2
    "#]]
    .assert_eq(&lines(&events(&counts, &[2])));
}

#[test]
fn a_store_that_moves_its_own_coordinate_reports_where_it_went() {
    let (x, r) = (Var::new("x"), RDom::new("r", [(0, 3)]));
    let f = func("f", x, 0);
    f.assign(clamp(f.at(0), 0, 2), r.x() + 1);
    f.trace_stores();
    assert_eq!(stored(&events(&f, &[3]))[3..], [(0, 1), (1, 2), (1, 3)]);
}

#[test]
fn tracing_repeats_none_of_the_users_calls() {
    let (x, calls) = (Var::new("x"), Arc::new(Mutex::new(Vec::new())));
    let (log, src) = (calls.clone(), list("src", &[5, 6, 7]));
    let back = ExternFn::new("back", move |n: i32| (log.lock().unwrap().push(n), 2 - n).1);
    let f = func("f", x, src.at(clamp(back.call(x), 0, 2)));
    f.vectorize_by(x, 3);
    let events = events_for(&Pipeline::new(&f), "host-trace_loads-trace_stores", &[3]);
    expect![[r#"
        Load src.0(2) = 7
        Load src.0(1) = 6
        Load src.0(0) = 5
        Store f.0(<0, 1, 2>) = <7, 6, 5>
    "#]]
    .assert_eq(&lines(&events));
    assert_eq!(*calls.lock().unwrap(), [0, 1, 2]);
}

#[test]
fn lanes_that_add_to_one_float_still_round_as_they_did() {
    let values: Vec<f32> = (0..64).map(|n| 1e8 / (n * n * n + 1) as f32).collect();
    let (src, r) = (list("src", &values), RDom::new("r", [(0, 64)]));
    let total = func("total", (), 0f32);
    total.add_assign((), src.at(r.x())).atomic().vectorize_by(r.x(), 16);
    let plain = total.realize::<f32>([]).unwrap().to_vec()[0];
    assert_ne!(plain, values.iter().sum::<f32>(), "the order of the additions shows");

    let events = events_for(&Pipeline::new(&total), "host-trace_all", &[]);
    let last = events.iter().rfind(|event| event.kind == TraceKind::Store).unwrap();
    assert_eq!((last.value(0), last.value::<u32>(0)), (Some(plain), None));
}

#[test]
fn each_task_of_a_parallel_loop_says_which_thread_ran_it() {
    let [x, y] = vars(["x", "y"]);
    let f = func("f", (x, y), x + y);
    f.parallel(y).trace_stores().trace_realizations();
    let serial = events(&f, &[1, 2]);
    expect![[r#"
        Begin realization f.0(0, 1, 0, 2)
        Produce f.0(0, 1, 0, 2)
        Begin task f.0(0)
        Store f.0(0, 0) = 0
        End task f.0(0)
        Begin task f.0(1)
        Store f.0(0, 1) = 1
        End task f.0(1)
        End produce f.0(0, 1, 0, 2)
        End realization f.0(0, 1, 0, 2)
    "#]]
    .assert_eq(&lines(&serial));

    // Neither task can go on until another thread has started the other.
    let (both, (send, receive)) = (Barrier::new(2), std::sync::mpsc::channel());
    let pipeline = Pipeline::new(&f);
    pipeline.on_trace(move |event| {
        (event.kind == TraceKind::BeginTask).then(|| both.wait());
        Ok(send.send(event.clone())?)
    });
    pipeline.compile(&Target::host()).unwrap().call().threads(2).realize_all([3, 2]).unwrap();
    let stores = receive.try_iter().filter(|event| event.kind == TraceKind::Store);
    let rows: HashSet<_> = stores.map(|event| (event.points[0][1], event.thread)).collect();
    assert_eq!((rows.len(), rows.iter().map(|row| row.1).collect::<HashSet<_>>().len()), (2, 2));
}

#[test]
fn a_handler_that_fails_or_panics_ends_the_call() {
    let [x, y] = vars(["x", "y"]);
    let f = func("f", (x, y), x + y);
    f.parallel(y).vectorize_by(x, 4).trace_stores();
    let pipeline = Pipeline::new(&f);
    pipeline.on_trace(|event| if event.bits.contains(&9) { Err("nine".into()) } else { Ok(()) });
    let error = pipeline.realize::<i32>([8, 8]).unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::Extern, "the trace handler failed: nine")
    );
    assert!(pipeline.realize::<i32>([4, 4]).is_ok());

    pipeline.on_trace(|event| if event.points.is_empty() { Ok(()) } else { panic!("no points") });
    let error = pipeline.realize::<i32>([8, 8]).unwrap_err();
    assert_eq!(error.message(), "the trace handler panicked: no points");
}

#[test]
fn a_traced_kernel_leaves_the_pipeline_and_its_cached_code_as_they_were() {
    let (x, src) = (Var::new("x"), list("f", &[3, 4]));
    let (f, limit) = (func("f", x, src.at(x) + 1), Param::with_value("limit", 1));
    let (pipeline, host) = (Pipeline::new(&f), Target::host());
    pipeline.add_requirement(lt(&limit, 2), "too high", ()).on_trace(|_| Err("traced".into()));
    let before = pipeline.statements(&host).unwrap();
    assert_eq!(pipeline.realize::<i32>([2]).unwrap().to_vec(), [4, 5]);

    let (send, receive) = std::sync::mpsc::channel();
    let traced =
        pipeline.compile_traced(&host, move |event| Ok(send.send(event.clone())?)).unwrap();
    assert_eq!(traced.call().realize::<i32>([1]).unwrap().to_vec(), [4]);
    expect![[r#"
        Begin realization f.0(0, 1)
        Produce f.0(0, 1)
        Load f$1.0(0) = 3
        Store f.0(0) = 4
        End produce f.0(0, 1)
        End realization f.0(0, 1)
    "#]]
    .assert_eq(&lines(&receive.try_iter().collect::<Vec<_>>()));
    assert!(traced.call().param(&limit, 2).realize::<i32>([1]).is_err());

    assert_eq!(pipeline.statements(&host).unwrap(), before);
    assert!(pipeline.realize::<i32>([2]).is_ok());
    src.trace_loads();
    assert!(pipeline.realize::<i32>([2]).is_err());
}

#[test]
fn what_is_traced_is_saved() {
    let x = Var::new("x");
    let table = ImageParam::embed("table", Buffer::from_vec(vec![2u16, 3], [2]).unwrap());
    let f = func("f", x, table.at(x) * 2);
    let (g, h) = (func("g", x, f.at(x)), Func::new("h"));
    h.trace_realizations().define(x, g.at(x));
    f.compute_root().trace_loads().add_trace_tag("one").add_trace_tag("\"two\"");
    g.compute_root().trace_stores();
    table.trace_loads();
    let loaded = Pipeline::deserialize(Pipeline::new(&h).serialize().unwrap()).unwrap();
    let original = lines(&events(&h, &[1]));
    expect![[r#"
        Tag f.0() tag = "one"
        Tag f.0() tag = ""two""
        Load table.0(0) = 2
        Load f.0(0) = 4
        Store g.0(0) = 4
        Begin realization h.0(0, 1)
        Produce h.0(0, 1)
        End produce h.0(0, 1)
        End realization h.0(0, 1)
    "#]]
    .assert_eq(&original);
    assert_eq!(lines(&events_for(&loaded, "host", &[1])), original);
}

#[test]
fn targets_name_what_they_trace() {
    let all: Target = "trace_pipeline-trace_all".parse().unwrap();
    assert_eq!(all.to_string(), "host-trace_loads-trace_stores-trace_realizations-trace_pipeline");
    assert_eq!(all.to_string().parse::<Target>().unwrap(), all);
    let f = func("f", Var::new("x"), 1);
    assert_eq!(lines(&events_for(&Pipeline::new(&f), "trace_pipeline", &[3])), "");
    assert_eq!(events(&f, &[3]), []);
}

#[test]
fn what_cannot_report_says_so() {
    let [x, xo, xi] = vars(["x", "xo", "xi"]);
    let f = func("f", x, x);
    f.trace_stores();
    refused!(
        f.compile(&Target::evaluator()),
        expect![[r#"
            at: f.compile(&Target::evaluator()),
            Target: the evaluator cannot trace a pipeline
            help: leave out the `trace_` directives and target features, or compile it for `host` and call it in this process
        "#]]
    );
    f.gpu_tile(x, xo, xi, 8);
    refused!(
        f.statements(&"opencl".parse().unwrap()),
        expect![[r#"
        at: let f = func("f", x, x);
        Schedule: `f` is computed in GPU loops, which cannot be traced
        help: trace only what the processor computes, or use `print` or `debug_to_file`
    "#]]
    );
}
