//! Runs one pipeline on many files, into a folder.

use crate::files::prepare_folder;
use crate::run::Runner;
use crate::{Error, Job, Report, Request, Result, naming, shown};
use std::sync::mpsc::sync_channel;
use std::thread;

/// The most files in memory at once. Decoding and encoding take one core each, and usually far
/// longer than the pipeline.
const MOST_WORKERS: usize = 4;

pub struct Batch<'a> {
    runner: Runner<'a>,
    jobs: Vec<Job>,
    workers: usize,
}

impl<'a> Batch<'a> {
    /// Names the results and makes their folder, unless `request.output` means a file.
    ///
    /// With an `extension`, photographs are written in that format and not in their own.
    pub fn plan(request: &'a Request, extension: Option<&str>) -> Result<Option<Batch<'a>>> {
        let Request { inputs, output, execution, .. } = request;
        let runner = Runner::new(request)?;
        let for_many = inputs.len() > runner.arity() || inputs.iter().any(|input| input.is_dir());
        if !naming::is_folder(output, for_many) {
            let problem =
                "a file's extension chooses its format; leave --format out, or name a folder";
            return extension.map_or(Ok(None), |_| Err(Error::file(output, problem)));
        }
        let groups = match runner.arity() {
            1 => naming::expand(inputs)?.into_iter().map(|input| vec![input]).collect(),
            _ => vec![inputs.clone()],
        };
        let jobs = naming::jobs(groups, output, extension)?;
        let threads = match execution.threads {
            0 => oxyhalide::thread_count().map_err(|error| Error::Request(error.to_string()))?,
            given => given,
        };
        // Calls that are repeated or profiled are being timed, so nothing runs beside them.
        let workers = if execution.repeat.get() > 1 || execution.profiles {
            1
        } else {
            threads.min(MOST_WORKERS)
        };
        if !execution.target.is_evaluator() {
            oxyhalide::preload()?;
        }
        prepare_folder(output)?;
        Ok(Some(Batch { runner, jobs, workers }))
    }

    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    /// Gives `observe` each job's outcome, in order. It stops early only if `observe` fails, or for
    /// a fault in the request, which every file would meet.
    pub fn run<E: From<Error>>(
        &self,
        mut observe: impl FnMut(&Job, Result<Report>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        thread::scope(|scope| {
            let start = |worker| {
                let (sender, receiver) = sync_channel(1);
                let mut jobs = self.jobs.iter().skip(worker).step_by(self.workers);
                scope.spawn(move || jobs.all(|job| sender.send(self.attempt(job)).is_ok()));
                receiver
            };
            let outcomes: Vec<_> = (0..self.workers).map(start).collect();
            for (job, outcomes) in self.jobs.iter().zip(outcomes.iter().cycle()) {
                match outcomes.recv().expect("no worker panics") {
                    Err(error @ Error::Request(_)) => return Err(error.into()),
                    outcome => observe(job, outcome)?,
                }
            }
            Ok(())
        })
    }

    /// A failure that is the job's own starts with the name of an input.
    fn attempt(&self, job: &Job) -> Result<Report> {
        self.runner.run(&job.inputs, &job.output).map_err(|error| match &error {
            Error::Request(_) => error,
            Error::File { path, .. } if job.inputs.iter().any(|input| shown(input) == *path) => {
                error
            }
            _ => Error::file(&job.inputs[0], error),
        })
    }
}
