//! Saved pipelines: old files keep loading, and bad ones are refused.

mod everything;

use everything::{everything, triple};
use oxyhalide::*;
use serde_json::{Value, json};

/// Written by the first release. Never change it: a new version of the format gets a new file.
const VERSION_1: &str = include_str!("version-1.oxy");

fn load(saved: impl AsRef<[u8]>) -> Result<Pipeline> {
    Ok(Loader::new().function(&triple()).deserialize(saved)?.pipeline)
}

fn refusal(saved: impl AsRef<[u8]>) -> String {
    load(saved).unwrap_err().to_string()
}

/// A file with these steps and the right checksum.
fn sealed(steps: impl IntoIterator<Item = impl ToString>) -> String {
    let mut text = "[\"oxyhalide pipeline\",1]\n".to_owned();
    text.extend(steps.into_iter().map(|step| step.to_string() + "\n"));
    format!("{text}[\"end\",\"{}\"]\n", blake3::hash(text.as_bytes()))
}

fn steps(saved: &str) -> Vec<Value> {
    let steps: Vec<Value> = saved.lines().map(|line| line.parse().unwrap()).collect();
    steps[1..steps.len() - 1].to_vec()
}

fn run(pipeline: &Pipeline, target: &Target, gain: i32) -> Result<(Vec<u32>, Vec<i32>)> {
    let kernel = pipeline.compile(target)?;
    let src = Buffer::from_fn([11, 6], |[x, y]| (x * 23 + y * 7) as u8)?;
    let (mut out, mut stats) = (Buffer::<u32>::new([11, 6])?, Buffer::<i32>::new([4])?);
    let param = kernel.params().iter().find(|param| param.name() == "gain").unwrap();
    let call = kernel.call().param(param, gain).input(kernel.inputs().next().unwrap(), &src);
    call.output(&mut out).output(&mut stats).run()?;
    Ok((out.to_vec(), stats.to_vec()))
}

#[test]
fn version_1_gives_the_results_and_the_loops_of_its_source() {
    let (original, host) = (everything(), Target::host());
    let loaded = load(VERSION_1).unwrap();
    assert_eq!(loaded.loop_nest(&host).unwrap(), original.loop_nest(&host).unwrap());
    assert_eq!(run(&loaded, &host, 3).unwrap(), run(&original, &Target::evaluator(), 3).unwrap());

    let unlucky = run(&loaded, &Target::evaluator(), 13).unwrap_err();
    assert_eq!(unlucky.message(), "requirement failed: 13 is unlucky");
    assert!(unlucky.location().unwrap().file().ends_with("everything.rs"));
    let (params, images) = loaded.arguments().unwrap();
    let gain = params.iter().find(|param| param.name() == "gain").unwrap();
    assert_eq!((gain.get::<i32>(), gain.estimate().unwrap().as_int()), (Some(3), Some(2)));
    assert_eq!(gain.max_value().unwrap().to_string(), "src.dim(0).extent() * 10");
    assert_eq!(images[0].dim(0).estimate(), Some((0, 640)));
}

#[test]
fn a_file_is_replaced_whole_and_loads_again() {
    let folder = tempfile::tempdir().unwrap();
    let (x, path) = (Var::new("x"), folder.path().join("ramp.oxy"));
    for step in [2, 5] {
        Pipeline::new(func("ramp\n\"", x, x * step)).save(&path).unwrap();
    }
    let loaded = Pipeline::load(&path).unwrap();
    assert_eq!(loaded.outputs()[0].name(), "ramp\n\"");
    assert_eq!(loaded.outputs()[0].realize::<i32>([3]).unwrap().to_vec(), [0, 5, 10]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);

    let missing = folder.path().join("none/ramp.oxy");
    for error in [loaded.save(&missing).unwrap_err(), Pipeline::load(&missing).unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::File);
        assert!(error.message().contains("ramp.oxy"), "{error}");
    }
}

#[test]
fn a_loaded_pipeline_can_be_scheduled_further() {
    let loaded = load(everything().serialize().unwrap()).unwrap();
    let mixed = loaded.funcs().unwrap().into_iter().find(|f| f.name() == "mixed").unwrap();
    let before = loaded.loop_nest(&Target::host()).unwrap();
    mixed.parallel(Var::new("y"));
    let after = loaded.loop_nest(&Target::host()).unwrap();
    assert_eq!(after.matches("parallel").count(), before.matches("parallel").count() + 1);
}

#[test]
fn loops_that_swapped_names_and_were_fused_out_of_order_load() {
    let [x, y, t] = vars(["x", "y", "t"]);
    let r = RDom::new("r", [(0, 4), (0, 3)]);
    let f = func("f", (x, y), 1.0);
    f.rename(x, t).rename(y, x).split(t, y, t, 2);
    let update = f.assign((x, y), f.at((x, y)) * 0.5 + f32(r.x() + r.y()));
    update.reorder((x, r.x(), r.y())).fuse(x, r.x(), t);
    let loaded = load(Pipeline::new(&f).serialize().unwrap()).unwrap();
    assert_eq!(loaded.loop_nest(&Target::host()).unwrap(), f.loop_nest(&Target::host()).unwrap());
}

#[test]
fn arguments_that_only_constraints_mention_stay_alive() {
    let (x, size) = (Var::new("x"), Param::with_value("size", 5));
    let most = Param::with_value("most", 4);
    size.set_max_value(&most);
    let saved = Pipeline::new(func("f", x, &size)).serialize().unwrap();
    // Loaded in the other order, the limit is the younger handle, which is held weakly.
    let error = load(saved).unwrap().outputs()[0].realize::<i32>([1]).unwrap_err();
    assert_eq!(error.message(), "`size` is 5, but must be at most most");
}

#[test]
fn the_callers_handles_are_used_and_left_as_they_are() {
    let (gain, src) = (Param::with_value("mine", 1), ImageParam::new("photo", Type::U8, 2));
    let loader = Loader::new().function(&triple()).param("gain", &gain).input("src", &src);
    let loaded = loader.deserialize(VERSION_1).unwrap();
    assert_eq!(loaded.inputs, [("src".to_owned(), src.clone())]);
    assert!(loaded.pipeline.arguments().unwrap().0.contains(&gain));
    assert_eq!((gain.get::<i32>(), src.dim(0).estimate()), (Some(1), None));

    let error = loader.param("gain", &Param::new("wrong", Type::F32)).deserialize(VERSION_1);
    assert!(error.unwrap_err().message().contains("`gain` was saved as i32"));
    let error = Pipeline::deserialize(VERSION_1).unwrap_err();
    assert!(error.message().contains("calls the extern function `triple(i32) -> i32`"), "{error}");
}

#[test]
fn nothing_unsafe_comes_in_through_a_safe_load() {
    let (x, src) = (Var::new("x"), ImageParam::new("src", Type::I32, 1));
    // SAFETY: this one is only saved.
    let lie = func("lie", x, src.at(unsafe { unsafe_promise_clamped(x * 1_000_000, 0, 1) }));
    let loaded = load(Pipeline::new(&lie).serialize().unwrap()).unwrap();
    loaded.arguments().unwrap().1[0].set(Buffer::from_vec(vec![7, 8], [2]).unwrap()).unwrap();
    assert_eq!(loaded.outputs()[0].realize::<i32>([3]).unwrap().to_vec(), [7, 8, 8]);

    // SAFETY: these are not run.
    let permits: [fn(&Stage) -> &Stage; 2] =
        unsafe { [|s| s.atomic_unchecked(), |s| s.allow_race_conditions()] };
    for permit in permits {
        let (f, r) = (func("f", x, 1), RDom::new("r", [(0, 9)]));
        permit(&f.assign(0, f.at(0) * 3 + r.x())).parallel(r.x());
        let saved = Pipeline::new(&f).serialize().unwrap();
        assert!(refusal(&saved).contains("which is unsafe"));
        // SAFETY: nor is this.
        unsafe { Loader::new().trusting() }.deserialize(&saved).unwrap();

        let mut steps = steps(&saved);
        let at = steps
            .iter()
            .position(|step| step[0] == "atomic_unchecked" || step[0] == "allow_race_conditions");
        steps[at.unwrap()] = json!(["root"]);
        assert!(refusal(sealed(steps)).contains("one iteration may depend on another"));
    }
}

#[test]
fn an_extern_stage_is_refused_when_saving() {
    let f = Func::new("f");
    f.define_extern(Var::new("x"), &[Type::U8], ExternStage::new(|_| Ok(())));
    let error = Pipeline::new(&f).serialize().unwrap_err();
    assert_eq!(error.message(), "the extern stage `f` cannot be saved");
}

#[test]
fn line_endings_and_a_byte_order_mark_do_not_matter() {
    let plain = VERSION_1.replace('\r', "");
    for text in [
        plain.replace('\n', "\r\n"),
        format!("\u{feff}\n{}", plain.replace('\n', " \n\n")),
        plain.trim().into(),
    ] {
        assert_eq!(
            load(text).unwrap().serialize().unwrap(),
            load(&plain).unwrap().serialize().unwrap()
        );
    }
}

#[test]
fn damaged_and_newer_files_say_what_is_wrong() {
    let cases = [
        (String::new(), "not a saved oxyhalide pipeline"),
        (VERSION_1.replacen(",1]", ",2]", 1), "format version 2, and this release reads up to 1"),
        (VERSION_1[..VERSION_1.len() / 2].into(), "cut short"),
        (VERSION_1.replacen("\"add\"", "\"sub\"", 1), "checksum is wrong"),
        (
            sealed([json!(["gpu_warp", 2])]),
            "step 2: this release does not know the step \"gpu_warp\"",
        ),
        (
            sealed([json!(["var", "x"]), json!(["add", "u8", 2, 2])]),
            "\"add\" cannot make u8 of (i32, i32)",
        ),
        (sealed([json!(["not", "i32", 2])]), "argument 2 of \"not\" must be an earlier step"),
        (
            sealed([json!(["embed", "t", "u64", [0, 0], [1 << 30, 1 << 30], []])]),
            "does not fit its shape",
        ),
        (sealed(["[".repeat(100_000)]), "not a JSON array"),
        (sealed([json!(["root"])]), "it names no outputs"),
    ];
    for (text, expected) in cases {
        assert!(refusal(&text).contains(expected), "{}", refusal(&text));
    }
}

#[test]
fn slow_a_short_file_cannot_ask_for_endless_work() {
    let mut steps = vec![json!(["param", "p", "i32"])];
    steps.extend((2..9000).map(|last| json!(["add", "i32", last, last])));
    steps.extend((0..100_000).map(|_| json!(["set_min_value", 2, 9000])));
    let loader = Loader::new().param("p", &Param::new("p", Type::I32));
    assert_eq!(loader.deserialize(sealed(steps)).unwrap_err().kind(), ErrorKind::Limit);
}

/// Another value of the same sort, a value of another sort, or a list with one change in it.
fn mutate(value: &mut Value, words: &[Value], rng: &mut fastrand::Rng) {
    *value = match (&mut *value, rng.u8(..8)) {
        (_, 0) => {
            rng.choice([json!(null), json!([]), json!(-1), json!(1u64 << 31), json!("")]).unwrap()
        }
        (Value::Array(items), 1) if !items.is_empty() => return drop(items.pop()),
        (Value::Array(items), 2) if !items.is_empty() => {
            return items.push(items[items.len() - 1].clone());
        }
        (Value::Array(items), _) if !items.is_empty() => {
            let at = rng.usize(..items.len());
            return mutate(&mut items[at], words, rng);
        }
        (Value::Number(number), 1..5) => json!(rng.u64(..=number.as_u64().unwrap_or(9))),
        (Value::Number(number), _) => json!(number.as_i64().unwrap() + rng.i64(-3..3)),
        _ => rng.choice(words).unwrap().clone(),
    }
}

#[test]
fn slow_mutated_files_are_refused_or_lower_without_a_fault() {
    let original = steps(VERSION_1);
    let items = original.iter().flat_map(|step| step.as_array().unwrap());
    let words: Vec<Value> = items.filter(|item| item.is_string()).cloned().collect();
    let changeable: Vec<usize> =
        (0..original.len()).filter(|&at| original[at][0] != "at").collect();
    let (mut rng, mut loaded) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..500 {
        let mut steps = original.clone();
        mutate(&mut steps[*rng.choice(&changeable).unwrap()], &words, &mut rng);
        let outcome = load(sealed(steps)).and_then(|pipeline| {
            loaded += 1;
            pipeline.loop_nest(&Target::host())
        });
        if let Err(error) = outcome {
            assert_ne!(error.kind(), ErrorKind::Internal, "round {round}: {error}");
        }
    }
    assert!(loaded > 20, "{loaded}");
}
