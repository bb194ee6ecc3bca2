//! What the tests share.

use crate::{Outcome, Search, Unit};
use std::io::{Seek, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const GENERATED: [&str; 7] =
    ["m11_s11_tiny", "p3_s2-3_tiny", "p13_s2-13", "m15_s2-3-5", "m7_s2-7", "m3_s2-3", "p5_s3-5"];

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

pub fn unit(name: &str) -> Unit {
    Unit::read(fixture(&format!("units/{name}.dat"))).unwrap()
}

pub fn expected(name: &str) -> Vec<String> {
    without_time(&fixture(&format!("units/{name}.out")))
}

pub fn without_time(result: &Path) -> Vec<String> {
    let mut lines =
        Vec::from_iter(std::fs::read_to_string(result).unwrap().lines().map(String::from));
    assert!(lines.pop().unwrap().starts_with("#   Elapsed Time = "));
    lines
}

pub fn finish(search: Search) -> Outcome {
    search.run(|_| ControlFlow::Continue(())).unwrap()
}

/// What PARI/GP prints for a script, if it is installed.
pub fn gp(script: &str) -> Option<String> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(script.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let Ok(output) = Command::new("gp").args(["-q", "-f", "-s", "200M"]).stdin(input).output()
    else {
        oxyhalide_gpu_checks::skip_without("`gp`");
        return None;
    };
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    Some(String::from_utf8(output.stdout).unwrap())
}
