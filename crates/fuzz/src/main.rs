//! The fuzzer's command line.

use clap::{Parser, Subcommand};
use oxyhalide_fuzz::{
    Campaign, Case, Malformed, Place, Verdict, Worker, generate_for, serve, shrink,
};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// Checks the compiler against the evaluator, on random pipelines and schedules.
#[derive(Parser)]
struct Arguments {
    /// Where the cases run, which also decides what a seed gives.
    #[arg(long, global = true, value_enum, default_value_t)]
    on: Place,
    /// Leaves the schedules to the autoscheduler.
    #[arg(long, global = true)]
    auto: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Checks the cases of a range of seeds, and prints each failure and a tally.
    Run {
        /// The first seed.
        #[arg(long, default_value_t = 0)]
        from: u64,
        /// The number of seeds.
        #[arg(long, default_value_t = 1000)]
        count: u64,
        /// How many cases to check at once.
        #[arg(long, default_value_t = 1)]
        jobs: usize,
        /// Starts no case after this many seconds.
        #[arg(long)]
        seconds: Option<u64>,
        /// How many failures of each kind to shrink.
        #[arg(long, default_value_t = 2)]
        shrink: usize,
        /// Has LLVM optimise only the cases whose seeds are multiples of this, to save time.
        #[arg(long, default_value_t = 1)]
        optimized_every: u64,
    },
    /// Prints the case of a seed.
    Show { seed: u64 },
    /// Checks the case in a file, or that of a seed.
    Check {
        case: PathBuf,
        /// Spends up to this many seconds shrinking it, if it fails or is refused.
        #[arg(long, default_value_t = 0)]
        shrink: u64,
    },
    /// Checks the cases on standard input, in this process.
    Serve {
        /// Gives each case only a few seconds.
        #[arg(long)]
        simulated: bool,
    },
}

fn main() -> Result<ExitCode, Malformed> {
    let program = std::env::current_exe()?;
    let mut failed = false;
    let Arguments { on: place, auto: automatic, command } = Arguments::parse();
    let generate = |seed| {
        let mut case = generate_for(seed, place.gpu());
        if automatic {
            case.autoschedule(seed);
        }
        case
    };
    match command {
        Command::Run { from, count, jobs, seconds, shrink, optimized_every } => {
            let (seeds, time_limit) = (from..from + count, seconds.map(Duration::from_secs));
            let campaign = Campaign {
                program,
                place,
                automatic,
                seeds,
                jobs,
                time_limit,
                shrunk_per_kind: shrink,
                optimized_every,
            };
            let tally = campaign.run(|failure| println!("{failure}"))?;
            println!("{tally}");
            failed = !tally.failures.is_empty();
        }
        Command::Show { seed } => print!("{}", generate(seed)),
        Command::Check { case, shrink: seconds } => {
            let mut case: Case = match case.to_string_lossy().parse() {
                Ok(seed) => generate(seed),
                Err(_) => std::fs::read_to_string(case)?.parse()?,
            };
            let mut worker = Worker::new(&program, place)?;
            let mut verdict = worker.check(&case)?;
            failed = matches!(verdict, Verdict::Failed(_));
            if !matches!(verdict, Verdict::Passed(_)) && seconds > 0 {
                (case, verdict) = shrink(&mut worker, case, verdict, Duration::from_secs(seconds))?;
                print!("{case}");
            }
            println!("# {verdict:?}");
        }
        Command::Serve { simulated } => serve(simulated)?,
    }
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
