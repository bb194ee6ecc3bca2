//! Schedule files: JSON, with a step to a line.

use super::Schedule;
use crate::limits::MAX_SCHEDULE_BYTES;
use crate::saved::{file_error, replace_file};
use crate::{Error, Result};
use oxyhalide_autosched::script::Script;
use serde_json::{Value, json};
use std::io::Read;
use std::path::Path;

const FORMAT: &str = "oxyhalide schedule";
const VERSION: u64 = 1;

fn malformed(problem: impl std::fmt::Display) -> Error {
    file_error(format!("this is not a schedule that can be read: {problem}"))
        .help("name a file that `oxy tune` or `Schedule::save` wrote")
}

impl Schedule {
    /// Text that every later release can load.
    pub fn serialize(&self) -> String {
        let Script { funcs, images, steps } = &self.script;
        let lines = |items: Vec<Value>| {
            items.iter().map(|item| format!("\n{item}")).collect::<Vec<_>>().join(",")
        };
        let (funcs, steps) =
            (funcs.iter().map(|func| json!(func)), steps.iter().map(|step| json!(step)));
        format!(
            "{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\n\"processor\":{},\n\"images\":{},\n\"funcs\":[{}],\n\"steps\":[{}]}}\n",
            json!(self.processor),
            json!(images),
            lines(funcs.collect()),
            lines(steps.collect())
        )
    }

    /// The schedule that [`serialize`](Self::serialize) wrote.
    pub fn deserialize(saved: impl AsRef<[u8]>) -> Result<Schedule> {
        let saved = saved.as_ref();
        if saved.len() > MAX_SCHEDULE_BYTES {
            return Err(malformed(format!("it is larger than {MAX_SCHEDULE_BYTES} bytes")));
        }
        let text = str::from_utf8(saved).map_err(|_| malformed("it is not UTF-8 text"))?;
        let mut fields: serde_json::Map<String, Value> =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(malformed)?;
        if fields.remove("format").is_none_or(|format| format != FORMAT) {
            return Err(malformed(format!("its `format` is not \"{FORMAT}\"")));
        }
        match fields.remove("version").and_then(|version| version.as_u64()) {
            Some(VERSION) => {}
            Some(other) if other > VERSION => {
                let message = format!(
                    "this schedule is of version {other}, and the newest known is {VERSION}"
                );
                return Err(file_error(message).help("use a newer oxyhalide, or tune again"));
            }
            _ => return Err(malformed("it has no valid `version`")),
        }
        let Some(Value::String(processor)) = fields.remove("processor") else {
            return Err(malformed("it names no `processor`"));
        };
        let script: Script = serde_json::from_value(fields.into()).map_err(malformed)?;
        match script.first_stray_step() {
            Some(index) => Err(malformed(format!(
                "step {} names a function, stage or input that is not listed",
                index + 1
            ))),
            None => Ok(Schedule { script, processor }),
        }
    }

    /// Writes [`serialize`](Self::serialize)'s text to a file, which is replaced only once all of
    /// it has been written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        replace_file(path.as_ref(), self.serialize())
    }

    /// The schedule that [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Schedule> {
        let (path, mut saved) = (path.as_ref(), Vec::new());
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_SCHEDULE_BYTES as u64 + 1).read_to_end(&mut saved))
            .map_err(|error| file_error(error.to_string()).help("name a file that can be read"))
            .and_then(|_| Schedule::deserialize(&saved))
            .map_err(|error| {
                file_error(format!("{}: {}", path.display(), error.message()))
                    .help(error.fix().unwrap_or_default())
            })
    }
}
