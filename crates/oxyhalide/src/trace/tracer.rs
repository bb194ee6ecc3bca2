//! Turns the reports of generated code (see `oxyhalide_lower::trace`) into events, and delivers them.

use super::{TraceEvent, TraceKind};
use crate::host::{PrintHandler, guarded, print_line};
use crate::{ExternError, Location, Result, Type};
use oxyhalide_ir::Source;
use oxyhalide_lower::trace::{Event, Header};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) type TraceHandler = Arc<dyn Fn(&TraceEvent) -> Result<(), ExternError> + Send + Sync>;

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static THREAD: usize = THREADS_SEEN.fetch_add(1, Ordering::Relaxed);
    /// The lanes so far of a vector's event.
    static UNFINISHED: Cell<Option<TraceEvent>> = const { Cell::new(None) };
}

pub(crate) struct Tracer {
    /// The name and types of each function and image.
    pub subjects: BTreeMap<Source, (String, Vec<Type>)>,
    pub tags: Vec<(Source, String)>,
    /// With none, events are printed.
    pub handler: Option<TraceHandler>,
    pub printer: Option<PrintHandler>,
    pub at: Location,
}

impl Tracer {
    pub fn report(&self, args: &[u64]) -> Result<()> {
        let mut event = UNFINISHED.take();
        if let [is_last, header, fields @ ..] = args {
            let header = Header::from_bits(*header);
            let new = || self.event(kind(header.event), header.source, header.element as usize);
            add_lane(event.get_or_insert_with(new), fields);
            if *is_last == 0 {
                UNFINISHED.set(event);
                return Ok(());
            }
        }
        let Some(event) = event else { return Ok(()) };
        self.deliver(&event)?;
        if event.kind == TraceKind::BeginPipeline {
            for (source, tag) in &self.tags {
                let tag = tag.clone();
                self.deliver(&TraceEvent { tag, ..self.event(TraceKind::Tag, *source, 0) })?;
            }
        }
        Ok(())
    }

    fn event(&self, kind: TraceKind, source: Source, element: usize) -> TraceEvent {
        let (name, types) = &self.subjects[&source];
        let (name, ty, thread) = (name.clone(), types[element], THREAD.with(|&number| number));
        let (points, bits, region, window, tag) = Default::default();
        TraceEvent { kind, name, element, ty, points, bits, region, window, tag, thread }
    }

    fn deliver(&self, event: &TraceEvent) -> Result<()> {
        match &self.handler {
            Some(handler) => guarded("the trace handler", &self.at, || handler(event)),
            // Halide has no such lines, and tools that read its traces do not expect them.
            None if matches!(event.kind, TraceKind::BeginTask | TraceKind::EndTask) => Ok(()),
            None => print_line(self.printer.as_ref(), &event.to_string(), &self.at),
        }
    }
}

fn kind(event: Event) -> TraceKind {
    match event {
        Event::Load => TraceKind::Load,
        Event::Store => TraceKind::Store,
        Event::BeginRealization => TraceKind::BeginRealization,
        Event::EndRealization => TraceKind::EndRealization,
        Event::Produce => TraceKind::Produce,
        Event::EndProduce => TraceKind::EndProduce,
        Event::Consume => TraceKind::Consume,
        Event::EndConsume => TraceKind::EndConsume,
        Event::BeginTask => TraceKind::BeginTask,
        Event::EndTask => TraceKind::EndTask,
        Event::BeginPipeline => TraceKind::BeginPipeline,
        Event::EndPipeline => TraceKind::EndPipeline,
    }
}

fn add_lane(event: &mut TraceEvent, fields: &[u64]) {
    let point = |fields: &[u64]| fields.iter().map(|&field| field as i32).collect();
    match event.kind {
        TraceKind::Load | TraceKind::Store => {
            event.bits.push(fields[0] & u64::MAX >> (64 - event.ty.bits()));
            event.points.push(point(&fields[1..]));
        }
        TraceKind::BeginTask | TraceKind::EndTask => event.points.push(point(fields)),
        _ => add_region(event, fields),
    }
}

/// The lanes of a vector share one region, which is the box around all of theirs.
fn add_region(event: &mut TraceEvent, fields: &[u64]) {
    let narrow = |value: i64| value.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    let (others, _) = (std::mem::take(&mut event.region), std::mem::take(&mut event.window));
    for (dim, fields) in fields.chunks(3).enumerate() {
        let [mut min, mut max, fold] = [0, 1, 2].map(|at| i64::from(narrow(fields[at] as i64)));
        if let Some(&(other, extent)) = others.get(dim).filter(|(_, extent)| *extent > 0) {
            (min, max) = (min.min(other.into()), max.max(i64::from(other) + i64::from(extent) - 1));
        }
        let extent = narrow(max - min + 1).max(0);
        event.region.push((narrow(min), extent));
        event.window.push(if fold > 0 { narrow(fold).min(extent) } else { extent });
    }
}
