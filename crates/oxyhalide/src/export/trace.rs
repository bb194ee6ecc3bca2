//! Exports what is traced, and what is written to files.

use super::Exporter;
use super::gather::Found;
use crate::host::Host;
use crate::trace::{Dump, Traced, Tracer};
use crate::{Pipeline, Result, Type};
use oxyhalide_ir::{FuncId, HostId, InputId, Source};
use oxyhalide_lower::algorithm::Loc;
use oxyhalide_lower::trace::Trace;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

impl Exporter {
    pub(super) fn dump(&mut self, found: &Found, dump: &Dump) -> Result<(HostId, Loc)> {
        Ok((self.host(&Host::Dump(Arc::new(dump.for_func(&found.func)?))), self.loc(&dump.at)))
    }

    /// `everywhere` is what the target traces of every function and image.
    pub(super) fn trace(&mut self, pipeline: &Pipeline, all: &[Found], everywhere: Traced) {
        let funcs = || all.iter().zip((0..).map(FuncId));
        let with = |kind| -> BTreeSet<FuncId> {
            let is_chosen = |found: &Found| found.plan.watch.traced.and(everywhere).has(kind);
            funcs().filter(|(found, _)| is_chosen(found)).map(|(_, id)| id).collect()
        };
        let (stores, realizations) = (with(Traced::STORES), with(Traced::REALIZATIONS));
        let images = self.out.inputs.iter().zip((0..).map(InputId).map(Source::Input));
        let read = images.clone().filter(|(i, _)| i.is_traced() || everywhere.has(Traced::LOADS));
        let mut loads: BTreeSet<Source> = read.map(|(_, source)| source).collect();
        loads.extend(with(Traced::LOADS).into_iter().map(Source::Func));
        if !everywhere.is_any() && loads.len() + stores.len() + realizations.len() == 0 {
            return;
        }

        let mut subjects: BTreeMap<Source, (String, Vec<Type>)> = BTreeMap::new();
        let mut tags = Vec::new();
        for (found, id) in funcs() {
            let (name, source) = (self.out.program.func(id).name.clone(), Source::Func(id));
            subjects.insert(source, (name, found.func.types().to_vec()));
            if found.plan.watch.traced.and(everywhere).is_any() {
                tags.extend(found.plan.watch.tags.iter().map(|tag| (source, tag.clone())));
            }
        }
        for (image, source) in images {
            subjects.insert(source, (self.names.unique(image.name()), vec![image.ty()]));
        }
        let (handler, printer) = (pipeline.trace_handler(), self.print_handler.clone());
        let tracer = Tracer { subjects, tags, handler, printer, at: pipeline.location().clone() };
        let host = self.host(&Host::Trace(Arc::new(tracer)));
        self.out.schedule.trace = Some(Trace { host, loads, stores, realizations });
    }
}
