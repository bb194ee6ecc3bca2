//! The files of a BOINC slot, which is the current folder.

use std::fs;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

/// The text of the first element with this name. BOINC's files and messages are flat lists of
/// these, and not always well-formed XML.
pub fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}

fn read(path: &str) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// The file that a logical name stands for.
pub fn resolve(name: &str) -> PathBuf {
    const LONGEST_LINK: u64 = 8192;
    let is_short = fs::metadata(name).is_ok_and(|file| file.is_file() && file.len() < LONGEST_LINK);
    let text = if is_short { read(name) } else { String::new() };
    let path = PathBuf::from(element(&text, "soft_link").unwrap_or(name));
    // A checkpoint is replaced by renaming, which must not replace a symbolic link to it.
    if path.is_symlink() { path.canonicalize().unwrap_or(path) } else { path }
}

/// What the client says about a task. With no client it is empty.
pub struct InitData(String);

impl InitData {
    pub fn read() -> InitData {
        InitData(read("init_data.xml"))
    }

    pub fn get<T: FromStr>(&self, name: &str) -> Option<T> {
        element(&self.0, name)?.parse().ok()
    }

    pub fn checkpoint(&self) -> PathBuf {
        match element(&self.0, "wu_name").filter(|name| name.len() >= 2) {
            Some(name) => resolve(&format!("{name}_checkpoint")),
            None => resolve("GetDecics_state"),
        }
    }

    pub fn checkpoint_period(&self) -> Duration {
        let given = self.get("checkpoint_period").and_then(|s| Duration::try_from_secs_f64(s).ok());
        given.unwrap_or_default().max(Duration::from_secs(1))
    }
}
