//! Runs the built program alone, under a stand-in for a client, and under a real one.
#![cfg(unix)]

mod project;
mod real_client;
mod slot;

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

const PROGRAM: &str = env!("CARGO_BIN_EXE_getdecics");
const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fields/tests/units/p13_s2-13");

/// The sample unit, with its vectors repeated so that it takes longer.
fn unit(copies: usize) -> String {
    let text = fs::read_to_string(format!("{SAMPLE}.dat")).unwrap();
    let (head, vectors) = text.trim_end().strip_suffix(']').unwrap().split_once("7311616").unwrap();
    format!("{head}7311616{}]\n", vectors.repeat(copies))
}

/// The original's result for that unit has its lines and its counts repeated.
#[track_caller]
fn assert_is_result(result: &str, copies: usize) {
    let once = fs::read_to_string(format!("{SAMPLE}.out")).unwrap();
    let (lines, summary) = once.split_once("#   Elapsed").unwrap().0.split_once('#').unwrap();
    let word = |word: &str| word.parse::<usize>().map_or(word.into(), |n| (n * copies).to_string());
    let summary = Vec::from_iter(summary.split(' ').map(word)).join(" ");
    let before_time = result.split_once("#   Elapsed").unwrap().0;
    assert_eq!(before_time, format!("{}#{summary}", lines.repeat(copies)));
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

#[track_caller]
fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(240), "timed out waiting for {what}");
        sleep(Duration::from_millis(20));
    }
}

/// The text of the first element with this name.
fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0.trim())
}

/// A process that ends with its test.
struct Running(std::process::Child);

impl Running {
    fn code(mut self) -> Option<i32> {
        wait_for("the process to end", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
