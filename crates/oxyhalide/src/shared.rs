//! What every shared handle needs: an identity and a lock.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Never zero, and greater than every earlier one. Ids never reach an exported program.
pub(crate) fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A panic on another thread does not make a handle unusable.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes handles equal when their `id()` is, and prints them by `name()`.
macro_rules! identity {
    ($handle:ident) => {
        /// Whether both are handles to the same object.
        impl PartialEq for $handle {
            fn eq(&self, other: &Self) -> bool {
                self.id() == other.id()
            }
        }

        impl Eq for $handle {}

        impl std::hash::Hash for $handle {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.id().hash(state);
            }
        }

        impl std::fmt::Debug for $handle {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($handle), self.name())
            }
        }

        impl From<&$handle> for $handle {
            fn from(handle: &$handle) -> $handle {
                handle.clone()
            }
        }
    };
}
pub(crate) use identity;
