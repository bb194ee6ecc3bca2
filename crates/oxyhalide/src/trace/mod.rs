//! Watching a pipeline as it runs: what is traced, and which values go to files.

mod dump;
mod event;
mod formats;
mod tracer;

pub(crate) use dump::{Dump, Dumper};
pub use event::{TraceEvent, TraceKind};
pub(crate) use tracer::{TraceHandler, Tracer};

use crate::error::refuse;
use crate::export::Exported;
use crate::host::Host;
use crate::{Func, ImageParam, Result};
use std::path::Path;
use std::sync::atomic::Ordering;

/// Which events are reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Traced(u8);

impl Traced {
    pub const LOADS: Traced = Traced(1);
    pub const STORES: Traced = Traced(2);
    pub const REALIZATIONS: Traced = Traced(4);
    /// Only its start and end, which the others report too.
    pub const PIPELINE: Traced = Traced(8);
    pub const ALL: Traced = Traced(7);

    pub fn has(self, other: Traced) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn is_any(self) -> bool {
        self.0 != 0
    }

    #[must_use]
    pub fn and(self, other: Traced) -> Traced {
        Traced(self.0 | other.0)
    }
}

/// What the user has asked to see of one function.
#[derive(Clone, Default)]
pub(crate) struct Watch {
    pub traced: Traced,
    pub tags: Vec<String>,
    pub dump: Option<Dump>,
}

impl Func {
    /// Reports each read of the function's storage to [`Pipeline::on_trace`]'s handler, or else
    /// prints it. A function that is inlined has no storage, and so no events.
    ///
    /// [`Pipeline::on_trace`]: crate::Pipeline::on_trace
    pub fn trace_loads(&self) -> &Self {
        self.trace(Traced::LOADS)
    }

    /// As [`trace_loads`](Self::trace_loads), for each write.
    pub fn trace_stores(&self) -> &Self {
        self.trace(Traced::STORES)
    }

    /// As [`trace_loads`](Self::trace_loads), for the start and end of the function's storage, of
    /// each region's computation and use, and of each iteration of its parallel loops.
    pub fn trace_realizations(&self) -> &Self {
        self.trace(Traced::REALIZATIONS)
    }

    /// Adds text that is reported at the start of each call, if the function is traced.
    pub fn add_trace_tag(&self, tag: &str) -> &Self {
        self.state().plan.watch.tags.push(tag.to_owned());
        self
    }

    /// Writes the function's values to a file each time that a region of them has been computed.
    ///
    /// The name ends in `.npy`, `.tmp`, `.mat`, `.tif` or `.tiff`, which chooses the format. The
    /// function must have one value at each point, and not be inlined.
    #[track_caller]
    pub fn debug_to_file(&self, path: impl AsRef<Path>) -> &Self {
        if let Some(dump) = self.data.error.run(|| Dump::new(path.as_ref())) {
            self.state().plan.watch.dump = Some(dump);
        }
        self
    }

    fn trace(&self, more: Traced) -> &Self {
        let traced = &mut self.state().plan.watch.traced;
        *traced = traced.and(more);
        self
    }
}

impl ImageParam {
    /// As [`Func::trace_loads`], for each read of this image.
    pub fn trace_loads(&self) -> &Self {
        self.0.0.is_traced.store(true, Ordering::Relaxed);
        self
    }

    pub(crate) fn is_traced(&self) -> bool {
        self.0.0.is_traced.load(Ordering::Relaxed)
    }
}

impl Exported {
    /// For a way of running that has nobody to report to, such as "the evaluator".
    pub fn refuse_watching(&self, place: &str) -> Result<()> {
        for host in &self.hosts {
            match host {
                Host::Trace(_) => refuse!(Target, "{place} cannot trace a pipeline";
                    "leave out the `trace_` directives and target features, or compile it for \
                    `host` and call it in this process"),
                Host::Dump(dump) => {
                    refuse!(Target, "{place} cannot write `{}` to a file", dump.name();
                    "leave out `debug_to_file`, or compile the pipeline for `host` and call it in \
                    this process")
                }
                _ => {}
            }
        }
        Ok(())
    }
}
