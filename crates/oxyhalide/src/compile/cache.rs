//! The machine code that is kept on disk, so that each pipeline is compiled once.
//!
//! It lives in `OXY_CACHE_DIR`, else in the user's cache folder, and `OXY_NO_CACHE=1` turns it
//! off. A damaged entry or a full disk costs a recompile and nothing more.

use oxyhalide_codegen::cache::Cache;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

static ENABLED: AtomicBool = AtomicBool::new(true);

/// Where the cache is and what it holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    /// The folder, which may not exist yet.
    pub folder: PathBuf,
    /// False if `OXY_NO_CACHE` or [`set_enabled`] has turned the cache off.
    pub enabled: bool,
    /// False if another user can write to the folder, which is then not used.
    pub trusted: bool,
    /// The number of pipelines.
    pub entries: usize,
    /// Their size.
    pub bytes: u64,
    /// The size that the cache stays within.
    pub limit: u64,
}

/// Describes the cache, unless the user has no cache folder and `OXY_CACHE_DIR` is not set.
pub fn info() -> Option<Info> {
    let cache = Cache::from_env()?;
    let ((entries, bytes), trusted) = (cache.usage(), cache.is_trusted());
    let Cache { folder, limit } = cache;
    Some(Info { folder, enabled: is_enabled(), trusted, entries, bytes, limit })
}

/// Removes every entry, and no other file in the folder.
pub fn clear() -> io::Result<()> {
    Cache::from_env().map_or(Ok(()), |cache| cache.clear())
}

/// Turns the cache off for this process, or back on. `OXY_NO_CACHE` overrides this.
pub fn set_enabled(enabled: bool) {
    ENABLED.store(enabled, Ordering::Relaxed);
}

fn is_enabled() -> bool {
    let setting = std::env::var("OXY_NO_CACHE").unwrap_or_default().trim().to_lowercase();
    ENABLED.load(Ordering::Relaxed) && matches!(&*setting, "" | "0" | "false" | "no" | "off")
}

pub(super) fn active() -> Option<Cache> {
    active_or(None)
}

/// `chosen` in place of the user's cache, if caching is on.
pub(crate) fn active_or(chosen: Option<Cache>) -> Option<Cache> {
    is_enabled().then(|| chosen.or_else(Cache::from_env))?
}
