//! For the project's own tests: vendors' compilers, and simulators to run kernels on.

mod compilers;
mod cuda;
mod simulator;

pub use compilers::{assemble_ptx, check_opencl};
pub use simulator::Simulator;

use std::io::Write;

/// Says why the current test leaves something out.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    // Unlike `eprintln!`, this is shown when the test passes.
    _ = writeln!(std::io::stderr(), "skipped {test}: {reason}");
}

/// As [`skip`], for something that CI installs, and so a failure there.
pub fn skip_without(tool: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{tool} is not installed");
    skip(&format!("{tool} is not installed"));
}
