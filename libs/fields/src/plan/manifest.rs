//! The list of a plan's units.

use super::Estimate;
use crate::unit::digest;
use crate::{Error, Result, text};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;

pub(crate) const FILE_NAME: &str = "manifest.json";
const FORMAT: &str = "oxyhalide-fields plan";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: String,
    version: u32,
    pub field: String,
    pub primes: Vec<u64>,
    pub estimate: Estimate,
    /// Of the field, the primes and the units' names and fingerprints.
    checksum: String,
    pub units: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub file: String,
    pub fingerprint: String,
    /// An estimate.
    pub seconds: f64,
}

impl Manifest {
    pub fn new(field: String, primes: Vec<u64>, estimate: Estimate, units: Vec<Entry>) -> Manifest {
        let (format, checksum) = (FORMAT.into(), String::new());
        let unsigned =
            Manifest { format, version: VERSION, field, primes, estimate, checksum, units };
        Manifest { checksum: unsigned.checksum(), ..unsigned }
    }

    fn checksum(&self) -> String {
        let units: Vec<_> = self.units.iter().map(|unit| (&unit.file, &unit.fingerprint)).collect();
        digest(&serde_json::to_vec(&(&self.field, &self.primes, units)).expect("it is plain data"))
    }

    pub fn read(path: &Path) -> Result<Manifest> {
        let cause = match serde_json::from_str::<Manifest>(&text::read(path)?) {
            Err(error) => error.to_string(),
            Ok(manifest) if (manifest.format.as_str(), manifest.version) != (FORMAT, VERSION) => {
                format!(
                    "this release cannot read {:?}, version {}",
                    manifest.format, manifest.version
                )
            }
            Ok(manifest) if manifest.checksum != manifest.checksum() => {
                "it has been changed".into()
            }
            Ok(manifest) => return Ok(manifest),
        };
        Err(Error::Refused(format!(
            "{}: this is not the manifest of a plan: {cause}",
            path.display()
        )))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self).expect("it is plain data") + "\n";
        fs::write(path, text).map_err(Error::file(path, "write"))
    }
}
