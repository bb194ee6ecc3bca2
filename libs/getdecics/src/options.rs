//! The command line, which a project's server may have written for the original.

use std::num::NonZeroUsize;

pub const USAGE: &str = "\
Searches the work unit `in` for number fields, and writes the result `out`. It runs under a BOINC
client, or alone in the current folder. Diagnostics go to stderr.txt.

Usage: getdecics [OPTIONS]

  --nthreads N         Threads to use [default: the cores that the client assigns, else 1]
  --target T           host, cuda or opencl [default: by the GPU that the client assigns, else host]
  --device N           Which GPU [default: the one that the client assigns, else 0]
  --numBlocks N, --threadsPerBlock N
                       Accepted as by the original, with no effect";

#[derive(Default)]
pub struct Options {
    pub wants_help: bool,
    pub threads: Option<NonZeroUsize>,
    pub target: Option<String>,
    pub device: Option<usize>,
    pub unknown: Vec<String>,
}

impl Options {
    pub fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Options, String> {
        let mut options = Options::default();
        while let Some(argument) = arguments.next() {
            let (name, joined) =
                argument.split_once('=').map_or((&*argument, None), |(a, b)| (a, Some(b)));
            let mut value =
                || joined.map(String::from).or_else(|| arguments.next()).unwrap_or_default();
            let wants = |what: &str| format!("{name} needs {what}");
            match name.trim_start_matches('-') {
                "h" | "help" => options.wants_help = true,
                "nthreads" | "threads" => {
                    options.threads = Some(value().parse().map_err(|_| wants("a positive number"))?)
                }
                "device" => options.device = Some(value().parse().map_err(|_| wants("a number"))?),
                "target" => options.target = Some(value()),
                "numBlocks" | "threadsPerBlock" => drop(value()),
                _ => options.unknown.push(argument.clone()),
            }
        }
        Ok(options)
    }
}
