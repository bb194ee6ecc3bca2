//! `oxy tune`.

use crate::Outcome;
use crate::interrupt::leave_no_partial_files;
use crate::options::PipelineOptions;
use clap::{Args, ValueEnum};
use oxyhalide::Tuning;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

const MAX_SECONDS: f64 = 86_400.0;

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    pipeline: PipelineOptions,
    /// A typical photograph, or a .npy file for each input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The schedule to write, for `oxy run --schedule`; tuning goes on from one that is there
    #[arg(short, long, value_name = "FILE", display_order = 0)]
    output: PathBuf,
    /// How long to search; the best so far is always in FILE, so Ctrl-C loses nothing
    #[arg(long, value_name = "S", default_value = "60", value_parser = seconds)]
    seconds: Duration,
    /// Also print the best schedule found, as source
    #[arg(long, value_name = "LANGUAGE")]
    print: Option<Language>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Rust,
    Python,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.0..=MAX_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or(format!("give a number from 0 to {MAX_SECONDS}"))
}

fn times(tuning: &Tuning, by_hand: Duration) -> String {
    let [best, first, by_hand] =
        [tuning.best, tuning.first, by_hand].map(|time| time.as_secs_f64() * 1e3);
    format!(
        "{} tried: best {best:.3} ms, first {first:.3} ms, the library's {by_hand:.3} ms",
        tuning.tried
    )
}

pub fn tune(arguments: Tune, out: &mut impl Write) -> Outcome {
    let Tune { pipeline, inputs, output, seconds, print } = arguments;
    let request = pipeline.request(inputs, output, None, Some(NonZeroU32::MIN))?;
    leave_no_partial_files(|| ())?;
    let (is_terminal, mut shown) = (io::stderr().is_terminal(), None);
    // A terminal has one line that is rewritten, and a log a line for each new best.
    let mut show = |tuning: &Tuning, by_hand| {
        let line = format!(
            "{:.0} of {:.0} s, {}",
            tuning.elapsed.as_secs_f64(),
            seconds.as_secs_f64(),
            times(tuning, by_hand)
        );
        let is_new =
            shown.replace(tuning.schedule.clone()).is_none_or(|old| old != tuning.schedule);
        let _ = match is_terminal {
            true => write!(io::stderr(), "\r{line}\x1b[K"),
            false if is_new => writeln!(io::stderr(), "{line}"),
            false => Ok(()),
        };
    };
    let tuned = oxyhalide_catalog::tune(&request, seconds, &mut show);
    if is_terminal {
        write!(io::stderr(), "\r\x1b[K")?;
    }
    let (tuned, file) = (tuned?, request.output.display());
    let kept =
        if tuned.keeps_library { "says to use the library's schedule" } else { "holds the best" };
    let summary = format!("{}\n{file} {kept}", times(&tuned.tuning, tuned.by_hand));
    if tuned.tuning.rejected > 0 {
        writeln!(
            io::stderr(),
            "note: {} of them failed or gave other results, and were left out",
            tuned.tuning.rejected
        )?;
    }
    if print.is_some() && tuned.keeps_library {
        writeln!(
            io::stderr(),
            "note: this is the best that was found, but the library's is faster"
        )?;
    }
    match print {
        None => return Ok(writeln!(out, "{summary}")?),
        Some(Language::Rust) => write!(out, "{}", tuned.tuning.schedule.to_rust())?,
        Some(Language::Python) => write!(out, "{}", tuned.tuning.schedule.to_python())?,
    }
    Ok(writeln!(io::stderr(), "{summary}")?)
}
