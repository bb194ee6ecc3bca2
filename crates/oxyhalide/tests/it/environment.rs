//! Settings that a process takes from its environment. Each case runs `child` in a new process.

use oxyhalide::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const RECIPE: &str = "OXY_TEST_RECIPE";

/// Prints the values of the pipeline that `RECIPE` describes: a constant and a vector width.
#[test]
#[ignore = "run by the other tests here"]
fn child() {
    let Ok(recipe) = std::env::var(RECIPE) else { return };
    let numbers: Vec<i32> = recipe.split(' ').map(|number| number.parse().unwrap()).collect();
    let x = Var::new("x");
    let out = func("../out", x, x + numbers[0]);
    out.vectorize_by(x, numbers[1]);
    match out.realize::<i32>([2]) {
        Ok(values) => println!("result: {:?}", values.to_vec()),
        Err(error) => println!("result: {}", error.message()),
    }
}

fn run(cache: &Path, recipe: &str, settings: &[(&str, &str)]) -> String {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["environment::child", "--exact", "--ignored", "--nocapture"]);
    for variable in ["OXY_NO_CACHE", "OXY_TARGET", "HL_JIT_TARGET", "OXY_DUMP_DIR"] {
        command.env_remove(variable);
    }
    command.env("OXY_CACHE_DIR", cache).env(RECIPE, recipe).envs(settings.iter().copied());
    let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
    output.lines().find_map(|line| Some(line.split_once("result: ")?.1.to_owned())).expect(&output)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn the_cache_serves_only_the_same_pipeline_and_mends_itself() {
    let folder = TempDir::new().unwrap();
    let cache = &folder.path().join("cache");
    assert_eq!(run(cache, "5 4", &[("OXY_NO_CACHE", "1")]), "[5, 6]");
    assert_eq!(files(cache).len(), 0);

    assert_eq!(run(cache, "5 4", &[]), "[5, 6]");
    let [entry] = &files(cache)[..] else { panic!("expected one entry") };
    let good = fs::read(entry).unwrap();
    // A hit leaves the file in place, so a second link to it stays the same file.
    let link = folder.path().join("link");
    fs::hard_link(entry, &link).unwrap();
    assert_eq!(run(cache, "5 4", &[]), "[5, 6]");
    fs::write(&link, &good[..good.len() / 2]).unwrap();
    assert_eq!(fs::read(entry).unwrap().len(), good.len() / 2);
    assert_eq!(run(cache, "5 4", &[]), "[5, 6]");
    assert_eq!(fs::read(entry).unwrap(), good);

    let oldest = Target::runnable()[0].to_string();
    assert_eq!(run(cache, "6 4", &[]), "[6, 7]");
    assert_eq!(run(cache, "5 8", &[]), "[5, 6]");
    assert_eq!(run(cache, "5 4", &[("OXY_TARGET", &oldest)]), "[5, 6]");
    assert_eq!(files(cache).len(), 4);
    assert_eq!(run(&link, "5 4", &[]), "[5, 6]", "a cache that cannot be made costs nothing");
}

#[test]
fn a_dump_stays_in_its_folder_whatever_the_functions_are_called() {
    let folder = TempDir::new().unwrap();
    let (cache, dump) = (folder.path().join("cache"), folder.path().join("dump"));
    assert_eq!(run(&cache, "1 4", &[("OXY_DUMP_DIR", dump.to_str().unwrap())]), "[1, 2]");
    for ending in ["stmt", "0.ll", "0.opt.ll", "0.s"] {
        assert!(fs::read(dump.join(format!("___out-0.{ending}"))).unwrap().len() > 20);
    }
}

#[test]
fn bad_settings_are_named() {
    let folder = TempDir::new().unwrap();
    let with = |settings: &[_]| run(folder.path(), "1 4", settings);
    assert_eq!(
        with(&[("HL_JIT_TARGET", "fast")]),
        "HL_JIT_TARGET: the target `fast` has the unknown name `fast`"
    );
    assert_eq!(
        with(&[("OXY_NUM_THREADS", "many"), ("OXY_TARGET", "evaluator")]),
        "OXY_NUM_THREADS is \"many\", which is not a number of threads"
    );
    let no_llvm = ("OXY_LLVM", "no-such-file");
    assert!(with(&[no_llvm]).starts_with("cannot use the LLVM that OXY_LLVM names"));
    assert_eq!(with(&[no_llvm, ("OXY_TARGET", "evaluator")]), "[1, 2]");
}
