//! Wrappers and clones: stand-ins for a function or an image, with schedules of their own.

use super::{Definition, Func, FuncData};
use crate::error::refuse;
use crate::expr::Uses;
use crate::location::here;
use crate::schedule::FuncPlan;
use crate::shared::lock;
use crate::{Expr, ImageParam, List, Location, Result, Source};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub(crate) struct Wrappers(Mutex<Vec<Wrapper>>);

#[derive(Clone)]
struct Wrapper {
    /// The ids of the functions that call it instead. With none, every other function does.
    consumers: Vec<u64>,
    is_clone: bool,
    data: Arc<FuncData>,
}

impl Wrappers {
    pub fn count(&self) -> usize {
        lock(&self.0).len()
    }

    /// Forgets all but the first `count` that were made.
    pub fn truncate(&self, count: usize) {
        lock(&self.0).truncate(count);
    }
}

impl Source {
    fn handle(&self, wrapper: &Wrapper) -> Func {
        let original = match self {
            Source::Func(func) if wrapper.is_clone => func.original.clone(),
            _ => Some(Arc::new(self.clone())),
        };
        Func { data: wrapper.data.clone(), original }
    }

    /// What `caller` reads where its definition names this.
    pub(crate) fn as_read_by(&self, caller: &Func) -> Source {
        let mut source = self.clone();
        loop {
            let wrappers = lock(&source.wrappers().0);
            let own = wrappers.iter().find(|wrapper| wrapper.consumers.contains(&caller.id()));
            let common = || wrappers.iter().find(|wrapper| wrapper.consumers.is_empty());
            let is_exempt = caller.id() == source.id() || caller.original() == Some(&source);
            let chosen = own.or_else(|| common().filter(|_| !is_exempt)).cloned();
            drop(wrappers);
            match chosen {
                Some(wrapper) => source = Source::Func(source.handle(&wrapper)),
                None => return source,
            }
        }
    }

    /// Each stand-in made for particular functions, with the ids of those.
    pub(crate) fn stand_ins(&self) -> Vec<(Func, Vec<u64>)> {
        let wrappers = lock(&self.wrappers().0).clone();
        wrappers.into_iter().map(|wrapper| (self.handle(&wrapper), wrapper.consumers)).collect()
    }

    /// `consumers` is `None` for every function.
    #[track_caller]
    fn wrap(&self, consumers: Option<Vec<Func>>, is_clone: bool) -> Func {
        here(|| {
            self.try_wrap(consumers, is_clone).unwrap_or_else(|error| {
                let unusable = Func::new(self.name());
                let own = match self {
                    Source::Func(func) => &func.data.error,
                    Source::Image(image) => &image.0.0.error,
                };
                for sticky in [own, &unusable.data.error] {
                    sticky.run(|| Err::<(), _>(error.clone()));
                }
                unusable
            })
        })
    }

    fn try_wrap(&self, consumers: Option<Vec<Func>>, is_clone: bool) -> Result<Func> {
        let name = self.name();
        let (vars, _) = self.signature()?;
        if consumers.as_ref().is_some_and(Vec::is_empty) {
            refuse!(Schedule, "no function is named to read this stand-in for `{name}`";
                "name at least one, or use `in_all`");
        }
        let consumers = consumers.unwrap_or_default();
        if consumers.iter().any(|consumer| consumer.id() == self.id()) {
            refuse!(Schedule, "`{name}` cannot have a stand-in within itself";
                "name the functions that call `{name}`");
        }
        let mut ids: Vec<u64> = consumers.iter().map(Func::id).collect();
        ids.sort_unstable();
        ids.dedup();
        let mut wrappers = lock(&self.wrappers().0);
        for wrapper in wrappers.iter() {
            if wrapper.consumers == ids && wrapper.is_clone == is_clone {
                return Ok(self.handle(wrapper));
            }
            if let Some(taken) = consumers.iter().find(|f| wrapper.consumers.contains(&f.id())) {
                refuse!(Schedule, "`{}` already reads `{name}` through `{}`", taken.name(),
                    wrapper.data.name; "schedule that function, or wrap it in turn");
            }
        }
        let reader = consumers.first().map_or("all", Func::name);
        let label = format!("{name}_{}_{reader}", if is_clone { "clone_in" } else { "in" });
        let wrapper = Wrapper { consumers: ids, is_clone, data: Func::new(&label).data };
        let stand_in = self.handle(&wrapper);
        match self {
            Source::Func(func) if is_clone => stand_in.copy_from(func),
            _ => {
                let args: Vec<Expr> = vars.iter().map(Expr::from).collect();
                let values = self.call(args.clone())?;
                stand_in.set_pure(vars, Definition::new(args, values))?;
            }
        }
        // A stand-in has the values of what it stands for, so it takes no updates.
        stand_in.state().used_by = Some((reader.to_owned(), Location::caller()));
        wrappers.push(wrapper);
        Ok(stand_in)
    }
}

impl Func {
    /// A function that copies this one, and that `consumers` read instead. Scheduling it stages
    /// the values, for example in registers or in another layout.
    #[track_caller]
    pub fn in_(&self, consumers: impl List<Func>) -> Func {
        Source::from(self).wrap(Some(consumers.into_vec()), false)
    }

    /// As [`Func::in_`], for every function that has no stand-in of its own.
    #[track_caller]
    pub fn in_all(&self) -> Func {
        Source::from(self).wrap(None, false)
    }

    /// A function with the same definitions and, to begin with, the same schedule, that
    /// `consumers` read instead.
    #[track_caller]
    pub fn clone_in(&self, consumers: impl List<Func>) -> Func {
        Source::from(self).wrap(Some(consumers.into_vec()), true)
    }

    /// Moves the definitions, with their loops, into a new function, which is returned, and makes
    /// this one a copy of that. An output cannot have a wrapper, and this is how its sums can be
    /// computed in a tile.
    #[track_caller]
    pub fn move_definitions(&self) -> Func {
        let moved = Func::new(&format!("{}_moved", self.name()));
        if self.data.error.run(|| self.move_into(&moved)).is_none() {
            moved.data.error.run(|| self.data.error.check());
        }
        moved
    }

    fn move_into(&self, moved: &Func) -> Result<()> {
        self.check_defined()?;
        let is_undefined = self.values().iter().any(|value| value.uses(Uses::UNDEF));
        if is_undefined || self.is_extern() || self.original().is_some() {
            refuse!(Schedule, "the definitions of `{}` cannot be moved", self.name();
                "move only those of a function that defines all its own values");
        }
        moved.copy_from(self);
        let args: Vec<Expr> = self.vars().iter().map(Expr::from).collect();
        let copy = Definition::new(args.clone(), Source::from(moved).call(args)?).detach(self);
        let mut plan = FuncPlan::default();
        plan.define(self.vars(), &copy);
        let mut state = self.state();
        std::mem::swap(&mut plan.stages, &mut state.plan.stages);
        state.stages = vec![copy];
        moved.state().plan = plan;
        Ok(())
    }

    /// What this function wraps, if it is a wrapper.
    pub(crate) fn original(&self) -> Option<&Source> {
        self.original.as_deref()
    }

    fn copy_from(&self, model: &Func) {
        self.mark_used(vec![model.clone()]);
        let mut state = model.state().clone();
        // Two functions would overwrite each other's file.
        state.plan.watch.dump = None;
        *self.state() = state;
        self.data.signature.get_or_init(|| (model.vars().to_vec(), model.types().to_vec()));
    }
}

impl ImageParam {
    /// A function that copies this image, and that `consumers` read instead. Its variables are
    /// [`Var::implicit`](crate::Var::implicit).
    #[track_caller]
    pub fn in_(&self, consumers: impl List<Func>) -> Func {
        Source::from(self).wrap(Some(consumers.into_vec()), false)
    }

    /// As [`ImageParam::in_`], for every function that has no stand-in of its own.
    #[track_caller]
    pub fn in_all(&self) -> Func {
        Source::from(self).wrap(None, false)
    }
}
