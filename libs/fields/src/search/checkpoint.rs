//! Saves and restores how far a search has come.

use super::original;
use super::slices::{Position, position};
use crate::enumeration::Enumeration;
use crate::unit::digest;
use crate::{Counts, Error, Result, text};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

const FORMAT: &str = "oxyhalide-fields checkpoint";
const VERSION: u32 = 1;

/// All that a search has done. The result file is written from this, and never read back.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    /// The unit's fingerprint.
    pub unit: String,
    pub next: Position,
    pub counts: Counts,
    pub milliseconds: u64,
    pub polynomials: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    format: String,
    version: u32,
    checksum: String,
    state: T,
}

impl State {
    pub fn new(enumeration: &Enumeration) -> State {
        let (unit, next) = (enumeration.unit.fingerprint(), position(&[0]));
        State { unit, next, counts: Counts::default(), milliseconds: 0, polynomials: Vec::new() }
    }

    fn checksum(&self) -> String {
        digest(&serde_json::to_vec(self).expect("it is plain data"))
    }

    /// From a checkpoint of ours, or from one of GetDecics and the result that it had written.
    pub fn load(path: &Path, result: &Path, enumeration: &Enumeration) -> Result<State> {
        let text = text::read(path)?;
        if !text.trim_start().starts_with('{') {
            return original::resume(&text, path, result, enumeration);
        }
        let damaged = |cause: String| Error::DamagedCheckpoint { path: path.into(), cause };
        let unreadable = |error: serde_json::Error| damaged(error.to_string());
        let saved: Saved<serde_json::Value> = serde_json::from_str(&text).map_err(unreadable)?;
        if (saved.format.as_str(), saved.version) != (FORMAT, VERSION) {
            let found = format!("{:?}, version {}", saved.format, saved.version);
            return Err(damaged(format!("its format is {found}, which this release cannot read")));
        }
        let state: State = serde_json::from_value(saved.state).map_err(unreadable)?;
        if state.checksum() != saved.checksum {
            Err(damaged("its checksum is wrong".into()))
        } else if state.unit != enumeration.unit.fingerprint() {
            Err(Error::ForeignCheckpoint { path: path.into() })
        } else {
            Ok(state)
        }
    }

    /// Whenever the process or the machine stops, the file is the old one or the new one.
    pub fn save(&self, path: &Path) -> Result<()> {
        let saved = Saved {
            format: FORMAT.into(),
            version: VERSION,
            checksum: self.checksum(),
            state: self,
        };
        let text = serde_json::to_string(&saved).expect("it is plain data") + "\n";
        let replace = || -> io::Result<()> {
            let mut draft = path.as_os_str().to_owned();
            draft.push(".new");
            let mut file = File::create(&draft)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            fs::rename(&draft, path)
        };
        replace().map_err(Error::file(path, "write"))
    }
}
