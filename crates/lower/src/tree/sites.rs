//! Finds the levels that `compute_at`, `store_at` and `hoist_storage` name.

use super::{InstanceId, LevelId, NestId, ROOT, Tree};
use crate::LowerError;
use crate::schedule::{LoopRef, Site};
use oxyhalide_ir::{FuncId, Source};
use std::collections::BTreeMap;

impl Tree<'_, '_> {
    /// Each level at which the function is computed, with the readers inside it.
    pub(super) fn compute_sites(
        &self,
        func: FuncId,
    ) -> Result<BTreeMap<LevelId, Vec<NestId>>, LowerError> {
        let readers = self.readers.get(&Source::Func(func)).map_or(&[][..], |readers| readers);
        let function = self.plan.func(func);
        let mut sites: BTreeMap<LevelId, Vec<NestId>> = BTreeMap::new();
        if function.output.is_some() {
            return Ok([(ROOT, readers.to_vec())].into());
        }
        let feeds_host =
            |&reader: &NestId| self.plan.func(self[reader].stage.func).external.is_some();
        let rooted = function.external.is_some() || readers.iter().any(feeds_host);
        for &reader in readers {
            let level = match self.cx.schedule.func(func).compute {
                None if rooted => ROOT,
                None => self.innermost(reader),
                Some(site) => self
                    .find(site, self.innermost(reader))
                    .ok_or_else(|| self.reader_outside(func, site, reader, readers))?,
            };
            sites.entry(level).or_default().push(reader);
        }
        Ok(sites)
    }

    /// The level of a `store_at` or `hoist_storage`, which must be `inner` or one around it.
    pub(super) fn storage_site(
        &self,
        id: InstanceId,
        site: Site,
        inner: LevelId,
    ) -> Result<LevelId, LowerError> {
        self.find(site, inner).ok_or_else(|| {
            let (name, place) = (self.cx.name(self[id].func), self.site_name(site));
            let message = format!(
                "cannot store `{name}` at {place}: that is not around {}, where it is used",
                self.level_name(inner)
            );
            LowerError::schedule(site.at, message, self.legal_places(self.outwards(inner)))
        })
    }

    fn find(&self, site: Site, from: LevelId) -> Option<LevelId> {
        let Some(LoopRef { func, stage, name }) = site.within else { return Some(ROOT) };
        self.outwards(from).find(|&level| {
            self[level].owners.iter().any(|&(nest, own_name)| {
                let own = self[nest].stage;
                own.func == func && stage.is_none_or(|stage| stage == own.index) && own_name == name
            })
        })
    }

    fn reader_outside(
        &self,
        func: FuncId,
        site: Site,
        reader: NestId,
        readers: &[NestId],
    ) -> LowerError {
        let around_all = self.outwards(self.innermost(reader)).filter(|&level| {
            readers.iter().all(|&other| self.outwards(self.innermost(other)).any(|l| l == level))
        });
        let (name, place) = (self.cx.name(func), self.site_name(site));
        let reader = self[reader].stage.name(self.cx);
        let exists = site.within.is_some_and(|within| {
            let stages = &self.cx.schedule.func(within.func).stages;
            let has_loop = |stage: &crate::schedule::StageSchedule| {
                stage.loops.iter().any(|l| Some(stage.axes[l.axis.index()].name) == within.name)
            };
            !self.plan.func(within.func).inlined
                && (within.name.is_none() || stages.iter().any(has_loop))
        });
        let cause = match exists {
            true => format!("`{reader}` reads it outside that loop"),
            false => "there is no such loop".to_owned(),
        };
        let message = format!("cannot compute `{name}` at {place}: {cause}");
        LowerError::schedule(site.at, message, self.legal_places(around_all))
    }

    fn legal_places(&self, levels: impl Iterator<Item = LevelId>) -> String {
        let named = levels.filter(|&level| level == ROOT || self[level].counter.is_some());
        let names: Vec<String> = named.map(|level| self.level_name(level)).collect();
        format!("the legal places, from the innermost out, are: {}", names.join(", "))
    }

    fn site_name(&self, site: Site) -> String {
        site.within.map_or("the root".to_owned(), |within| {
            let name = within.name.map_or("outermost", |name| self.cx.schedule.loop_name(name));
            format!("`{}.{name}`", self.cx.name(within.func))
        })
    }

    fn level_name(&self, level: LevelId) -> String {
        match (self[level].counter, self[level].owners.first()) {
            (Some(counter), _) => format!("`{}`", self.cx.ir.var_name(counter.var)),
            (None, Some(&(nest, _))) => format!("`{}.outermost`", self[nest].stage.name(self.cx)),
            (None, None) => "the root".to_owned(),
        }
    }
}
