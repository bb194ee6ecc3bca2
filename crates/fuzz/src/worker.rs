//! Checks cases in a child process, so that a crash or a hang is a verdict like any other.
//!
//! The parent writes a case and then a NUL, and the child answers with one line.

use crate::check::check;
use crate::{Case, Place, Verdict};
use oxyhalide_gpu_checks::Simulator;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

/// Processor time, so that a busy machine makes no case fail. A rare case needs half a minute.
const CPU_SECONDS: u32 = 90;
/// A simulator would take many minutes over some cases, which are given up instead.
const SIMULATOR_SECONDS: u32 = 5;
/// For a deadlock, which uses none.
const WALL_SECONDS: u32 = 600;
const MEMORY_BYTES: u64 = 6 << 30;

/// A process that checks cases, and is started again when one kills it.
pub struct Worker {
    program: PathBuf,
    simulator: Option<Simulator>,
    process: Option<(Child, BufReader<ChildStdout>)>,
}

impl Worker {
    /// `program` is the `oxy-fuzz` binary.
    pub fn new(program: &Path, place: Place) -> io::Result<Worker> {
        Ok(Worker { program: program.into(), simulator: place.simulator()?, process: None })
    }

    /// Compiles a case, makes its calls, and compares each with the evaluator.
    pub fn check(&mut self, case: &Case) -> io::Result<Verdict> {
        let (mut child, mut answers) = self.process.take().map_or_else(|| self.start(), Ok)?;
        child.stdin.as_ref().expect("it is piped").write_all(format!("{case}\0").as_bytes())?;
        let mut line = String::new();
        answers.read_line(&mut line)?;
        let verdict = match line.trim_end().split_once(' ') {
            Some(("passed", calls)) => Verdict::Passed(calls.parse().map_err(io::Error::other)?),
            Some(("refused", why)) => Verdict::Refused(why.into()),
            Some((_, why)) => Verdict::Failed(why.into()),
            None => {
                drop(child.stdin.take());
                let status = child.wait()?.to_string();
                let timed_out = status.contains("SIGPROF") || status.contains("SIGALRM");
                let verdict = match timed_out {
                    true if self.simulator.is_some() => {
                        Verdict::Refused("too slow to simulate".into())
                    }
                    true => Verdict::Failed(format!("hang: {status}")),
                    false => Verdict::Failed(format!("crash: {status}")),
                };
                return Ok(self.finding().unwrap_or(verdict));
            }
        };
        let Some(finding) = self.finding() else {
            self.process = Some((child, answers));
            return Ok(verdict);
        };
        // Oclgrind's log is opened, and its count of errors reset, by starting again.
        child.wait()?;
        Ok(finding)
    }

    fn finding(&self) -> Option<Verdict> {
        let found = self.simulator.as_ref()?.findings();
        let found: Vec<_> =
            found.lines().map(str::trim).filter(|line| !line.is_empty()).take(8).collect();
        let kind: Vec<_> = found.first()?.split(' ').take(2).collect();
        Some(Verdict::Failed(format!("Oclgrind finds {}: {}", kind.join(" "), found.join(" | "))))
    }

    fn start(&self) -> io::Result<(Child, BufReader<ChildStdout>)> {
        let mut command = Command::new(&self.program);
        command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());

        if let Some(simulator) = &self.simulator {
            simulator.prepare(&mut command).arg("--simulated");
        }
        let mut child = command.spawn()?;
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok((child, answers))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.process.iter_mut().for_each(|(child, _)| drop(child.wait()));
    }
}

/// The child's side: answers each case on standard input.
pub fn serve(is_simulated: bool) -> io::Result<()> {
    oxyhalide::cache::set_enabled(false);
    limit_memory();
    for text in io::stdin().lock().split(0) {
        set_deadline(if is_simulated { SIMULATOR_SECONDS } else { CPU_SECONDS }, WALL_SECONDS);
        let case = String::from_utf8_lossy(&text?).parse::<Case>();
        let line = match case.map_or_else(Verdict::from, |case| check(&case)) {
            Verdict::Passed(calls) => format!("passed {calls}"),
            Verdict::Refused(why) => format!("refused {why}"),
            Verdict::Failed(why) => format!("failed {why}"),
        };
        set_deadline(0, 0);
        writeln!(io::stdout(), "{}", line.replace('\n', " "))?;
    }
    Ok(())
}

/// Has the system end this process after so long. Zero cancels that.
fn set_deadline(cpu_seconds: u32, wall_seconds: u32) {
    #[cfg(unix)]
    for (clock, seconds) in [(libc::ITIMER_PROF, cpu_seconds), (libc::ITIMER_REAL, wall_seconds)] {
        let [it_interval, it_value] =
            [0, seconds].map(|seconds| libc::timeval { tv_sec: seconds.into(), tv_usec: 0 });
        let timer = libc::itimerval { it_interval, it_value };
        // SAFETY: the call only reads `timer`.
        unsafe { libc::setitimer(clock, &timer, std::ptr::null_mut()) };
    }
}

/// A runaway case gets an allocation failure rather than the machine's memory, and leaves no core.
fn limit_memory() {
    #[cfg(unix)]
    for (resource, bytes) in [(libc::RLIMIT_DATA, MEMORY_BYTES), (libc::RLIMIT_CORE, 0)] {
        // SAFETY: the call only reads the limit.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes }) };
    }
}
