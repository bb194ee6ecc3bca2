//! The `oxy` command: arguments and printing.

mod cache;
mod compile;
mod completions;
mod devices;
mod doctor;
mod ethash;
mod explain;
mod fields;
mod interrupt;
mod list;
mod options;
mod run;
mod tune;

use clap::Parser;
use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

/// Runs image and array pipelines compiled by oxyhalide.
#[derive(Parser)]
#[command(name = "oxy", version)]
enum Command {
    /// List the pipelines, with their inputs and parameters
    List,
    /// Run a pipeline on photographs or on .npy files
    Run(run::Run),
    /// Search for a faster schedule on your own inputs, and save it
    Tune(tune::Tune),
    /// Show what a schedule does, and what may be slow, in a page or an animation
    Explain(explain::Explain),
    /// Compile a pipeline into a library for C and C++
    Compile(compile::Compile),
    /// Search for number fields of degree 10, as NumberFields@home does
    #[command(subcommand)]
    Fields(fields::Fields),
    /// List the CUDA and OpenCL devices, or say why there are none
    Devices {
        /// Print them as a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Verify headers, build datasets and seal blocks with Ethash and Etchash
    Ethash(ethash::Ethash),
    /// Show or empty the cache of compiled code
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Check the LLVM, processor, devices and cache, and say how to fix what is missing
    Doctor,
    /// Print a script that completes commands, options and pipelines in a shell
    Completions { shell: clap_complete::Shell },
}

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    let out = &mut io::stdout();
    let outcome = match Command::parse() {
        Command::List => list::list(out),
        Command::Run(arguments) => run::run(arguments, out),
        Command::Tune(arguments) => tune::tune(arguments, out),
        Command::Explain(arguments) => explain::explain(arguments, out),
        Command::Compile(arguments) => compile::compile(arguments, out),
        Command::Ethash(arguments) => match ethash::run(arguments, out) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Command::Fields(command) => fields::fields(command, out),
        Command::Cache(action) => cache::cache(action, out),
        Command::Doctor => doctor::doctor(out),
        Command::Completions { shell } => completions::completions(shell, out),
        Command::Devices { json } => devices::devices(json, out),
    };
    match outcome {
        Err(error) if !reader_left(&*error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::from(2)
        }
        _ => ExitCode::SUCCESS,
    }
}

/// As in `oxy list | head -1`.
fn reader_left(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
