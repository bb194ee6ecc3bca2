//! Replaces GetDecics under a BOINC client, or runs alone on the files `in` and `out`.

#[cfg(unix)]
mod client;
mod device;
mod options;
mod slot;

use options::{Options, USAGE};
use oxyhalide_fields::{Outcome, Search, Unit};
use slot::InitData;
use std::error::Error;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::process::ExitCode;

type Exit = Result<ExitCode, Box<dyn Error>>;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        log(format_args!("error: {error}"));
        ExitCode::FAILURE
    })
}

/// No task fails for want of its diagnostics.
fn log(message: impl Display) {
    let line = format!("{message}\n");
    let file = File::options().append(true).create(true).open("stderr.txt");
    if file.and_then(|mut file| file.write_all(line.as_bytes())).is_err()
        || io::stderr().is_terminal()
    {
        _ = io::stderr().write_all(line.as_bytes());
    }
}

fn run() -> Exit {
    let options =
        Options::parse(std::env::args_os().skip(1).map(|word| word.display().to_string()))?;
    if options.wants_help {
        return Ok(writeln!(io::stdout(), "{USAGE}").map(|()| ExitCode::SUCCESS)?);
    }
    log(format_args!("getdecics {}, of oxyhalide", env!("CARGO_PKG_VERSION")));
    options.unknown.iter().for_each(|word| log(format_args!("Ignoring the argument {word:?}.")));

    let (init, unit) = (InitData::read(), Unit::read(slot::resolve("in"))?);
    log(&unit);
    unit.ignored_scale().inspect(|note| log(note));
    let assigned = init.get::<f64>("ncpus").and_then(|cores| NonZeroUsize::new(cores as usize));
    let mut search = Search::new(&unit, slot::resolve("out"))
        .threads(options.threads.or(assigned).unwrap_or(NonZeroUsize::MIN))
        .checkpoint(init.checkpoint(), init.checkpoint_period());
    if let Some(device) = device::choose(&options, &init)? {
        log(format_args!("Using {device}."));
        search = search.device(device);
    }
    log("Now starting the targeted Martinet search:");
    supervise(&search, &init)
}

#[cfg(unix)]
fn supervise(search: &Search, init: &InitData) -> Exit {
    use client::{Client, Stop};
    /// `EXIT_ABORTED_BY_CLIENT` in BOINC's `error_numbers.h`.
    const ABORTED: u8 = 194;

    let Some(mut client) = Client::attach(init)? else {
        return finish(search.run(|_| ControlFlow::Continue(()))?);
    };
    let Some(_lock) = client::lock_slot()? else {
        log("Another process is using the slot. Trying again later.");
        fs::write("boinc_temporary_exit", "600\nAnother process is using the slot.\n")?;
        return Ok(ExitCode::SUCCESS);
    };
    let (mut stop, mut fraction) = (None, 1.0);
    let outcome = search.run(|progress| {
        (stop, fraction) = (client.attend(progress), progress.fraction);
        stop.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
    })?;
    client.leave(fraction);
    match (stop, outcome) {
        (Some(Stop::Abort), _) => {
            log("The client has aborted the task.");
            return Ok(ExitCode::from(ABORTED));
        }
        (Some(Stop::Quit), Outcome::Stopped) => log("The client has asked the task to quit."),
        (Some(Stop::ClientGone), Outcome::Stopped) => log("There is no heartbeat from the client."),
        _ => {}
    }
    finish(outcome)
}

#[cfg(not(unix))]
fn supervise(search: &Search, init: &InitData) -> Exit {
    if init.get::<u32>("client_pid").is_some() {
        return Err("this program works with a BOINC client only on Unix".into());
    }
    finish(search.run(|_| ControlFlow::Continue(()))?)
}

/// A task that exits with 0 and no finish file is started again later.
fn finish(outcome: Outcome) -> Exit {
    if outcome != Outcome::Stopped {
        log("The search has finished.");
        fs::write("boinc_finish_called", "0\n")
            .map_err(|error| format!("boinc_finish_called: {error}"))?;
    }
    Ok(ExitCode::SUCCESS)
}
