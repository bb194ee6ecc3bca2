//! The `oxy` command: arguments and printing.

mod compile;
mod devices;
mod ethash;
mod fields;
mod tune;

use clap::{Args, Parser, Subcommand};
use oxyhalide_catalog::doctor::{self, Finding, State};
use oxyhalide_catalog::{ENTRIES, Execution, FILTERS, Request, Setting};
use std::error::Error;
use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;

/// Runs image and array pipelines compiled by oxyhalide.
#[derive(Parser)]
#[command(name = "oxy", version)]
enum Command {
    /// List the pipelines, with their inputs and parameters
    List,
    /// Run a pipeline on a photograph or on .npy files
    Run(Run),
    /// Search for a faster schedule on your own inputs, and save it
    Tune(tune::Tune),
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
    Cache(Cache),
    /// Check the LLVM, processor, devices and cache, and say how to fix what is missing
    Doctor,
}

#[derive(Args)]
struct Run {
    /// A pipeline from `oxy list`
    name: String,
    /// A PNG, JPEG, TIFF or WebP photograph, or a .npy file for each input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write; its extension chooses the format
    #[arg(short, long)]
    output: PathBuf,
    /// Change a parameter; may be given several times
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// What to compile for, such as cuda, opencl, x86-64-linux-sse41 or evaluator [default: this machine]
    #[arg(long, value_name = "T")]
    target: Option<String>,
    /// The GPU's number in `oxy devices` [default: OXY_DEVICE, else 0]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// Threads to use [default: OXY_NUM_THREADS, else HL_NUM_THREADS, else the cores allowed]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Use the autoscheduler, or a schedule from `oxy tune` [default: the library's schedule]
    #[arg(long, value_name = "auto|FILE")]
    schedule: Option<PathBuf>,
    /// Call the pipeline this many times, to time it
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Print best_ms and compile_ms as a JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Cache {
    /// Show where the cache is and how much it holds
    Info,
    /// Remove everything in the cache
    Clear,
}

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    let out = &mut io::stdout();
    let outcome = match Command::parse() {
        Command::List => list(out),
        Command::Run(arguments) => run(arguments, out),
        Command::Tune(arguments) => tune::tune(arguments, out),
        Command::Compile(arguments) => compile::compile(arguments, out),
        Command::Ethash(arguments) => match ethash::run(arguments, out) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Command::Fields(command) => fields::fields(command, out),
        Command::Cache(action) => cache(action, out),
        Command::Doctor => doctor(out),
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

fn list(out: &mut impl Write) -> Outcome {
    for entry in ENTRIES {
        writeln!(out, "{:17}{}", entry.name, entry.summary)?;
        let arrays: Vec<_> = entry.inputs.iter().map(ToString::to_string).collect();
        let photo = if entry.takes_photos() { "a photograph, or " } else { "" };
        writeln!(out, "    {:21}{photo}{}", "reads", arrays.join(", "))?;
        list_settings(entry.settings, out)?;
    }
    for filter in FILTERS {
        writeln!(out, "{:17}{}\n    {:21}a photograph", filter.name, filter.summary, "reads")?;
        list_settings(filter.settings, out)?;
    }
    Ok(())
}

fn list_settings(settings: &[Setting], out: &mut impl Write) -> Outcome {
    for setting in settings {
        writeln!(out, "    {:21}{} ({})", setting.example(), setting.help, setting.values())?;
    }
    Ok(())
}

fn doctor(out: &mut impl Write) -> Outcome {
    let findings = doctor::examine();
    for Finding { subject, text, state } in &findings {
        let mark = match state {
            State::Good => "ok",
            State::Impaired => "warn",
            State::Broken => "FAIL",
        };
        writeln!(out, "{mark:6}{subject:11}{}", text.replace('\n', &format!("\n{:17}", "")))?;
    }
    match findings.iter().any(|finding| finding.state == State::Broken) {
        true => Err("pipelines cannot run; apply the fixes above".into()),
        false => Ok(()),
    }
}

fn run(arguments: Run, out: &mut impl Write) -> Outcome {
    let Run { name, inputs, output, settings, target, device, threads, schedule, repeat, json } =
        arguments;
    let mut execution = Execution::new(target.as_deref(), device, threads, repeat)?;
    if let Some(note) = schedule.map(|choice| execution.schedule_by(&choice)).transpose()?.flatten()
    {
        writeln!(io::stderr(), "note: {note}")?;
    }
    let request = Request { name, inputs, output, settings, execution };
    let report = oxyhalide_catalog::run(&request)?;
    if !report.changes.is_empty() {
        let (output, changes) = (request.output.display(), report.changes.join("; "));
        writeln!(io::stderr(), "note: {output}: {changes}; .png and .tif keep everything")?;
    }
    let [best, compile] = [report.times.best, report.times.compile].map(|t| t.as_secs_f64() * 1e3);
    if json {
        writeln!(out, r#"{{"best_ms": {best:.6}, "compile_ms": {compile:.3}}}"#)?;
    } else if repeat.get() > 1 {
        writeln!(out, "best of {repeat} calls: {best:.3} ms")?;
    }
    Ok(())
}

fn cache(action: Cache, out: &mut impl Write) -> Outcome {
    let info = oxyhalide::cache::info().ok_or("there is no cache folder; set OXY_CACHE_DIR")?;
    let folder = info.folder.display();
    match action {
        Cache::Info => {
            let state = match (info.enabled, info.trusted) {
                (false, _) => "off, because OXY_NO_CACHE is set",
                (_, false) => "off, because other users can write to the folder",
                _ => "on",
            };
            let [size, limit] = [info.bytes, info.limit].map(|bytes| bytes as f64 / 1048576.0);
            writeln!(out, "folder:  {folder}\nstate:   {state}\nentries: {}", info.entries)?;
            writeln!(out, "size:    {size:.1} MiB of {limit:.0} MiB")?;
        }
        Cache::Clear => {
            oxyhalide::cache::clear().map_err(|error| {
                format!("{folder}: cannot empty it: {error}; check its permissions")
            })?;
            writeln!(out, "emptied {folder}")?;
        }
    }
    Ok(())
}
