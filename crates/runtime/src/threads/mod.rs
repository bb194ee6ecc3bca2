//! The threads that run parallel loops, and how many of them there are.

mod job;
mod pool;

pub(crate) use pool::parallel_for;

use std::sync::atomic::{AtomicUsize, Ordering};

/// The most threads that one call uses. A greater count is lowered to this.
pub const MAX_THREADS: usize = 256;

/// 0 until it is first asked for or set.
static THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);

/// An environment variable that should hold a number of threads holds something else.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{variable} is {value:?}, which is not a number of threads")]
pub struct ThreadCountError {
    variable: &'static str,
    value: String,
}

/// The number of threads that a call uses unless it asks for another, its own thread included.
///
/// This is the last value given to [`set_thread_count`], else `OXY_NUM_THREADS`, else
/// `HL_NUM_THREADS`, else the number of cores that the process may use.
#[inline]
pub fn thread_count() -> Result<usize, ThreadCountError> {
    match THREAD_COUNT.load(Ordering::Relaxed) {
        0 => {
            let count = default_count(|name| Some(std::env::var_os(name)?.display().to_string()))?;
            let set = THREAD_COUNT.compare_exchange(0, count, Ordering::Relaxed, Ordering::Relaxed);
            Ok(set.err().unwrap_or(count))
        }
        count => Ok(count),
    }
}

/// Sets [`thread_count`] for the whole process. 0 goes back to the default.
pub fn set_thread_count(count: usize) {
    THREAD_COUNT.store(count.min(MAX_THREADS), Ordering::Relaxed);
}

#[cold]
fn default_count(env: impl Fn(&str) -> Option<String>) -> Result<usize, ThreadCountError> {
    let setting = ["OXY_NUM_THREADS", "HL_NUM_THREADS"].into_iter().find_map(|variable| {
        Some((variable, env(variable).filter(|value| !value.trim().is_empty())?))
    });
    let count = match setting {
        Some((variable, value)) => {
            value.trim().parse().map_err(|_| ThreadCountError { variable, value })?
        }
        None => 0,
    };
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    Ok(if count == 0 { cores() } else { count }.min(MAX_THREADS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_variable_comes_before_halides() {
        let count = |ours: &str, halides: &str| {
            default_count(|name| Some(if name.starts_with("OXY") { ours } else { halides }.into()))
        };
        assert_eq!(count(" 3\r", "5"), Ok(3));
        assert_eq!(count("", "5"), Ok(5));
        assert_eq!(count("9999", ""), Ok(MAX_THREADS));
        assert_eq!(count("0", "77"), default_count(|_| None));
        let message = count("", "-1").unwrap_err().to_string();
        assert!(message.starts_with("HL_NUM_THREADS is \"-1\", which is not a number of threads"));
    }
}
