//! Errors of calls that cannot return one. They stay with the handle until it is compiled.

use crate::{Error, Result};
use std::cell::RefCell;
use std::sync::OnceLock;

thread_local! {
    /// `Some` inside `attempt`.
    static CAUGHT: RefCell<Option<Option<Error>>> = const { RefCell::new(None) };
}

/// Runs `build`, and returns its first mistake at once.
///
/// A definition or directive that is refused within it changes nothing and leaves no error on its
/// function, so the function can still be used.
///
/// ```
/// use oxyhalide::{attempt, prelude::*};
///
/// let [x, y] = vars(["x", "y"]);
/// let f = func("f", x, x * 2);
/// assert!(attempt(|| f.parallel(y)).is_err());
/// assert!(f.error().is_none());
/// ```
pub fn attempt<T>(build: impl FnOnce() -> T) -> Result<T> {
    struct Restore(Option<Option<Error>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CAUGHT.set(self.0.take());
        }
    }
    let _restore = Restore(CAUGHT.replace(Some(None)));
    let built = build();
    CAUGHT.take().flatten().map_or(Ok(built), Err)
}

/// Hands an error to the enclosing `attempt`, if there is one.
pub(crate) fn caught(error: &Error) -> bool {
    CAUGHT.with_borrow_mut(|slot| {
        slot.as_mut().map(|first| first.get_or_insert_with(|| error.clone())).is_some()
    })
}

/// A handle's first error.
#[derive(Default)]
pub(crate) struct Sticky(OnceLock<Error>);

impl Sticky {
    /// Runs `call` at the user's location, and keeps its error.
    #[track_caller]
    pub fn run<T>(&self, call: impl FnOnce() -> Result<T>) -> Option<T> {
        let keep = |error| {
            if !caught(&error) {
                self.0.get_or_init(|| error);
            }
        };
        crate::location::here(call).map_err(keep).ok()
    }

    pub fn get(&self) -> Option<&Error> {
        self.0.get()
    }

    pub fn check(&self) -> Result<()> {
        self.get().cloned().map_or(Ok(()), Err)
    }
}
