//! `oxy cache`.

use crate::Outcome;
use clap::Subcommand;
use std::io::Write;

#[derive(Subcommand)]
pub enum Cache {
    /// Show where the cache is and how much it holds
    Info,
    /// Remove everything in the cache
    Clear,
}

pub fn cache(action: Cache, out: &mut impl Write) -> Outcome {
    let info = oxyhalide::cache::info().ok_or("there is no cache folder; set OXY_CACHE_DIR")?;
    let folder = info.folder.display();
    match action {
        Cache::Info => {
            let state = match (info.enabled, info.trusted) {
                (false, _) => "off, because OXY_NO_CACHE is set",
                (_, false) => "off, because other users can write to the folder",
                _ => "on",
            };
            let [size, limit] = [info.bytes, info.limit].map(|bytes| bytes as f64 / 1048576.0);
            writeln!(out, "folder:  {folder}\nstate:   {state}\nentries: {}", info.entries)?;
            writeln!(out, "size:    {size:.1} MiB of {limit:.0} MiB")?;
        }
        Cache::Clear => {
            oxyhalide::cache::clear().map_err(|error| {
                format!("{folder}: cannot empty it: {error}; check its permissions")
            })?;
            writeln!(out, "emptied {folder}")?;
        }
    }
    Ok(())
}
