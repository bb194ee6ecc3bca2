//! Places in the user's source, which errors point at.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

/// A file and line of the program that built part of a pipeline.
///
/// Rust callers get theirs recorded without asking. A binding for another language wraps its calls
/// in [`Location::scope`].
#[derive(Clone)]
pub struct Location(Place);

#[derive(Clone)]
enum Place {
    Rust(&'static std::panic::Location<'static>),
    Foreign(Arc<(String, u32)>),
}

thread_local! {
    static SCOPE: RefCell<Option<Location>> = const { RefCell::new(None) };
}

impl Location {
    /// A place in any source file.
    pub fn new(file: &str, line: u32) -> Location {
        Location(Place::Foreign(Arc::new((file.to_owned(), line))))
    }

    /// The location of the enclosing [`Location::scope`] or, outside any, of the Rust caller.
    #[track_caller]
    pub fn caller() -> Location {
        let rust = std::panic::Location::caller();
        SCOPE.with_borrow(Clone::clone).unwrap_or(Location(Place::Rust(rust)))
    }

    /// Runs `build`, attributing everything that it makes on this thread to this location.
    pub fn scope<T>(&self, build: impl FnOnce() -> T) -> T {
        struct Restore(Option<Location>);
        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPE.set(self.0.take());
            }
        }
        let _restore = Restore(SCOPE.replace(Some(self.clone())));
        build()
    }

    /// The path of the source file.
    pub fn file(&self) -> &str {
        match &self.0 {
            Place::Rust(place) => place.file(),
            Place::Foreign(place) => &place.0,
        }
    }

    /// The line, counted from 1.
    pub fn line(&self) -> u32 {
        match &self.0 {
            Place::Rust(place) => place.line(),
            Place::Foreign(place) => place.1,
        }
    }
}

/// Attributes all that `build` makes to the user's call, which closures would otherwise hide.
#[track_caller]
pub(crate) fn here<T>(build: impl FnOnce() -> T) -> T {
    Location::caller().scope(build)
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line())
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
