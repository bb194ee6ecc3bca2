//! `oxy fields`.

use crate::Outcome;
use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use oxyhalide_fields::{self as fields, Counts, Estimate, Merged, Unit};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const SAVE_PERIOD: Duration = Duration::from_secs(2);
const BAR_STEPS: u64 = 1000;

#[derive(Subcommand)]
pub enum Fields {
    /// Search a work unit, and write the result that GetDecics would
    Search(Search),
    /// Write the work units of a complete search
    Plan(Plan),
    /// List each field of some results once
    Merge(Merge),
}

#[derive(Args)]
pub struct Search {
    /// A work unit in the format of GetDecics
    unit: PathBuf,
    /// The result file to write
    #[arg(short, long, value_name = "RESULT")]
    output: PathBuf,
    /// Threads to use [default: OXY_NUM_THREADS, else HL_NUM_THREADS, else the cores allowed]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Where to sieve: host, cuda, opencl, or an x86 level such as avx2 [default: host]
    #[arg(long, value_name = "T")]
    target: Option<String>,
    /// The GPU's number in `oxy devices` [default: OXY_DEVICE, else 0]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// Resume from this file if it exists, and save to it every 2 seconds and on Ctrl-C
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

#[derive(Args)]
pub struct Plan {
    /// A polynomial of the quadratic field, such as "x^2 + 1"
    #[arg(long, value_name = "POLYNOMIAL", allow_hyphen_values = true)]
    field: String,
    /// The primes that may ramify, such as 2,3
    #[arg(long, value_name = "P,...", required = true, value_delimiter = ',', value_parser = prime)]
    primes: Vec<u64>,
    /// The folder for the units and manifest.json
    #[arg(short, long, value_name = "DIR", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// The running time to aim at for each unit, on one core
    #[arg(long, value_name = "S", default_value = "600", value_parser = seconds)]
    unit_seconds: Duration,
    /// Print the estimate, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Write the units even of an infeasible search
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct Merge {
    /// Result files, or folders of .out files
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    /// The plan's folder or manifest, to check that the results complete it
    #[arg(long, value_name = "DIR")]
    plan: Option<PathBuf>,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

fn prime(text: &str) -> Result<u64, &'static str> {
    text.trim().parse().map_err(|_| "expected primes with commas between them, such as 2,3")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a positive number of seconds")
}

pub fn fields(command: Fields, out: &mut impl Write) -> Outcome {
    match command {
        Fields::Search(arguments) => search(arguments, out),
        Fields::Plan(arguments) => plan(arguments, out),
        Fields::Merge(arguments) => merge(arguments, out),
    }
}

fn search(arguments: Search, out: &mut impl Write) -> Outcome {
    let Search { unit: path, output, threads, target, device, checkpoint } = arguments;
    let unit = Unit::read(&path)?;
    if let Some(note) = unit.ignored_scale() {
        writeln!(io::stderr(), "note: {}: {note}", path.display())?;
    }
    let threads = threads.map_or_else(oxyhalide::thread_count, |count| Ok(count.get()))?;
    let mut search = fields::Search::new(&unit, &output).threads(threads.try_into()?);
    if let Some(device) =
        crate::options::device_for_library("the search", target.as_deref(), device)?
    {
        search = search.device(device);
    }
    let caught = Arc::new(AtomicUsize::new(0));
    if let Some(file) = &checkpoint {
        search = search.checkpoint(file, SAVE_PERIOD);
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
        }
    }

    let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed_precise} {msg}")?;
    let bar = ProgressBar::new(BAR_STEPS).with_style(style);
    let outcome = search.run(|progress| {
        bar.set_position((progress.fraction * BAR_STEPS as f64) as u64);
        bar.set_message(tally(progress.counts));
        match caught.load(Ordering::Relaxed) {
            0 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        }
    });
    bar.finish_and_clear();
    let output = output.display();
    match outcome? {
        fields::Outcome::Finished(counts) => writeln!(out, "{output}: {}", tally(counts))?,
        fields::Outcome::AlreadyFinished(counts) => {
            writeln!(out, "{output}: already finished: {}", tally(counts))?;
        }
        fields::Outcome::Stopped => {
            writeln!(io::stderr(), "stopped and saved; the same command resumes the search")?;
            std::process::exit(128 + caught.load(Ordering::Relaxed) as i32);
        }
    }
    Ok(())
}

fn tally(counts: Counts) -> String {
    format!("{} polynomials inspected, {} found", counts.inspected, counts.found)
}

fn plan(arguments: Plan, out: &mut impl Write) -> Outcome {
    let Plan { field, primes, output, unit_seconds, dry_run, force } = arguments;
    let plan = fields::Plan::new(&field, &primes, unit_seconds)?;
    let estimate @ Estimate { polynomials, seconds, units, .. } = plan.estimate();
    let work = format!("about {polynomials:.1e} polynomials, {} on one core", time(seconds));
    let folder = output.filter(|_| !dry_run);
    if !estimate.is_feasible() {
        let warning = format!("this search is infeasible: {work}, in {units:.1e} units");
        if folder.is_some() && !force {
            let help = "choose fewer or smaller primes, or add --force to write it all the same";
            return Err(format!("{warning}\nhelp: {help}").into());
        }
        writeln!(io::stderr(), "warning: {warning}")?;
    }
    let units = match folder {
        Some(folder) => format!("{} in {}", plan.write(&folder)?, folder.display()),
        None if units < 1e6 => format!("about {units:.0}"),
        None => format!("about {units:.1e}"),
    };
    Ok(writeln!(out, "field: {}\nwork:  {work}\nunits: {units}", plan.polynomial())?)
}

fn time(seconds: f64) -> String {
    let units = [("years", 31_557_600.0), ("days", 86_400.0), ("hours", 3600.0), ("minutes", 60.0)];
    let unit = units.into_iter().find(|unit| seconds >= 2.0 * unit.1);
    match unit.map_or(("seconds", seconds), |(name, length)| (name, seconds / length)) {
        (name, count @ 1e6..) => format!("{count:.1e} {name}"),
        (name, count @ 10.0..) => format!("{count:.0} {name}"),
        (name, count) => format!("{:.1} {name}", count.max(0.1)),
    }
}

fn merge(Merge { results, plan, json }: Merge, out: &mut impl Write) -> Outcome {
    let merged = fields::merge(&results, plan.as_deref())?;
    if json {
        return Ok(writeln!(out, "{}", serde_json::to_string(&merged)?)?);
    }
    let Merged { fields, plan, gaps, complete, .. } = merged;
    for field in &fields {
        let (size, factored) = (&field.discriminant, &field.factored);
        writeln!(out, "{}\t{size} = {factored}\t{:?}", field.polynomial, field.signature)?;
    }
    gaps.iter().try_for_each(|gap| writeln!(out, "# {}: {}", gap.unit, gap.kind))?;
    let verdict = match plan {
        Some(plan) if complete => format!(
            "The search is complete for the fields of degree 10 that have a root of {}, are \
             unramified outside {:?}, and have no quintic subfield.",
            plan.field, plan.primes
        ),
        Some(_) => "The search is not complete.".into(),
        None => "Without --plan, nothing shows that the search is complete.".into(),
    };
    let plural = if fields.len() == 1 { "" } else { "s" };
    Ok(writeln!(out, "# {} field{plural}. {verdict}", fields.len())?)
}
