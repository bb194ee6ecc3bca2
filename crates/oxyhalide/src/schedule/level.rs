//! Places in a loop nest.

use crate::shared::lock;
use crate::{Func, LoopVar, Stage};
use std::fmt;
use std::sync::{Arc, Mutex};

/// A place in the loop nest at which to compute or store a function.
///
/// Clones are the same level, so one that schedules already use can still be
/// [`set`](LoopLevel::set).
#[derive(Clone)]
pub struct LoopLevel(Arc<Mutex<Place>>);

/// Names a function without owning it.
#[derive(Clone, PartialEq)]
pub(crate) enum Place {
    Inlined,
    Root,
    Loop { func: u64, name: String, stage: Option<usize>, var: LoopVar },
}

impl LoopLevel {
    /// Inside the loop over `var`, in whichever stages of `func` have one.
    pub fn new(func: &Func, var: impl Into<LoopVar>) -> LoopLevel {
        LoopLevel::within(func, None, var.into())
    }

    /// Inside one stage's loop over `var`.
    pub fn of_stage(stage: &Stage, var: impl Into<LoopVar>) -> LoopLevel {
        LoopLevel::within(stage.func(), Some(stage.index()), var.into())
    }

    /// Outside every loop.
    pub fn root() -> LoopLevel {
        LoopLevel(Arc::new(Mutex::new(Place::Root)))
    }

    /// Wherever the function is used.
    pub fn inlined() -> LoopLevel {
        LoopLevel(Arc::new(Mutex::new(Place::Inlined)))
    }

    /// Moves this level, and so all that is scheduled at it, to where `other` now is.
    pub fn set(&self, other: &LoopLevel) {
        let place = other.place();
        *lock(&self.0) = place;
    }

    /// Whether this is [`LoopLevel::root`].
    pub fn is_root(&self) -> bool {
        self.place() == Place::Root
    }

    /// Whether this is [`LoopLevel::inlined`].
    pub fn is_inlined(&self) -> bool {
        self.place() == Place::Inlined
    }

    fn within(func: &Func, stage: Option<usize>, var: LoopVar) -> LoopLevel {
        let (func, name) = (func.id(), func.name().to_owned());
        LoopLevel(Arc::new(Mutex::new(Place::Loop { func, name, stage, var })))
    }

    pub(crate) fn place(&self) -> Place {
        lock(&self.0).clone()
    }
}

/// Whether both are now at the same place.
impl PartialEq for LoopLevel {
    fn eq(&self, other: &LoopLevel) -> bool {
        self.place() == other.place()
    }
}

impl fmt::Display for LoopLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Place::Inlined => f.write_str("inlined"),
            Place::Root => f.write_str("root"),
            Place::Loop { name, var, .. } => write!(f, "{name}.{var}"),
        }
    }
}

impl fmt::Debug for LoopLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LoopLevel({self})")
    }
}
