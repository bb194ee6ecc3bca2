//! Checks a call's trace against its results.

use oxyhalide::{AnyView, TraceEvent, TraceKind};
use std::collections::HashMap;

/// What the events of one call have said.
#[derive(Default)]
pub(crate) struct Log {
    /// By the function and element, then the point.
    last_stores: HashMap<(String, usize), HashMap<Vec<i32>, u64>>,
    /// How many things have begun, less how many have ended.
    open: i64,
    events: usize,
}

impl Log {
    /// Only the stores of `outputs` are kept.
    pub fn add(&mut self, event: &TraceEvent, outputs: &[String]) {
        use TraceKind::*;
        self.events += 1;
        match event.kind {
            Store if outputs.contains(&event.name) => {
                let stores = self.last_stores.entry((event.name.clone(), event.element));
                stores.or_default().extend(event.points.iter().cloned().zip(event.bits.clone()));
            }
            BeginPipeline | BeginRealization | Produce | Consume | BeginTask => self.open += 1,
            EndPipeline | EndRealization | EndProduce | EndConsume | EndTask => self.open -= 1,
            _ => {}
        }
    }

    /// How the trace of a call on one thread disagrees with one of its outputs, if it does.
    pub fn fault(&self, name: &str, element: usize, output: &AnyView) -> Option<String> {
        if self.open != 0 || (self.events == 0 && !output.is_empty()) {
            return Some(format!("{} of {} events are not ended", self.open, self.events));
        }
        let mut stores = self.last_stores.get(&(name.to_owned(), element))?.iter();
        let (point, bits) = stores
            .find(|(point, bits)| output.get_raw(point).is_some_and(|held| held != **bits))?;
        Some(format!("{name}[{element}] at {point:?} is not {bits:#x}"))
    }
}
