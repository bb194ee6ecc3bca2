//! The envelope of a saved pipeline: a header, a JSON array on each line, and a checksum.

use super::file_error;
use crate::limits::{MAX_SAVED_BYTES, MAX_SAVED_STEPS};
use crate::{Error, ErrorKind, Location, Result};
use serde_json::{Value, json};

const MAGIC: &str = "oxyhalide pipeline";
const VERSION: u64 = 1;
/// Keeps the memory for one parsed line small. Longer data takes several steps.
pub(super) const MAX_LINE_BYTES: usize = 1 << 20;

fn checksum<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = blake3::Hasher::new();
    for line in lines {
        hasher.update(line).update(b"\n");
    }
    hasher.finalize().to_hex().to_string()
}

pub(super) fn too_large(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Limit, format!("a saved pipeline cannot have {what}"))
        .help("split it into smaller pipelines, and pass large tables as inputs")
        .at(None::<Location>)
}

pub(super) fn check_bytes(bytes: usize) -> Result<()> {
    if bytes > MAX_SAVED_BYTES {
        return Err(too_large(format_args!("more than {MAX_SAVED_BYTES} bytes")));
    }
    Ok(())
}

fn check_step(number: usize, line: &[u8]) -> Result<()> {
    if number > MAX_SAVED_STEPS {
        return Err(too_large(format_args!("more than {MAX_SAVED_STEPS} steps")));
    }
    if line.len() > MAX_LINE_BYTES {
        return Err(too_large(format_args!("a line of more than {MAX_LINE_BYTES} bytes")));
    }
    Ok(())
}

/// Step `n` becomes line `n`, so the first of `steps` is step 2.
pub(super) fn seal(steps: Vec<String>) -> Result<String> {
    let mut lines = vec![json!([MAGIC, VERSION]).to_string()];
    lines.extend(steps);
    lines.iter().zip(1..).try_for_each(|(line, number)| check_step(number, line.as_bytes()))?;
    lines.push(json!(["end", checksum(lines.iter().map(String::as_bytes))]).to_string());
    let text = lines.join("\n") + "\n";
    check_bytes(text.len())?;
    Ok(text)
}

/// The lines between the header and the checksum, once both are found to be right.
pub(super) fn open(file: &[u8]) -> Result<Vec<&[u8]>> {
    check_bytes(file.len())?;
    if file.starts_with(b"\xff\xfe") || file.starts_with(b"\xfe\xff") {
        return Err(file_error("it is UTF-16 text").help("save it as UTF-8"));
    }
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let lines = file.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    let mut lines = lines.filter(|line| !line.is_empty());
    let header = lines.next().unwrap_or_default();
    match pair(header, MAGIC).and_then(|version| version.as_u64()) {
        Some(1..=VERSION) => {}
        Some(version) if version > VERSION => {
            let message =
                format!("it has format version {version}, and this release reads up to {VERSION}");
            return Err(file_error(message).help("upgrade oxyhalide"));
        }
        _ => {
            return Err(file_error("it is not a saved oxyhalide pipeline")
                .help("make one with `Pipeline::save`; files that Halide saved cannot be read"));
        }
    }
    let mut steps = Vec::new();
    for (line, number) in lines.zip(1..) {
        check_step(number, line)?;
        steps.push(line);
    }
    let damaged = |how| Err(file_error(how).help("copy it afresh, or save the pipeline again"));
    match steps.pop().and_then(|last| pair(last, "end")) {
        None => damaged("it is cut short, or has something after its end"),
        Some(sum) if sum != checksum([header].into_iter().chain(steps.iter().copied())) => {
            damaged("it was changed after it was saved: its checksum is wrong")
        }
        Some(_) => Ok(steps),
    }
}

/// The value in a line of the form `[name, value]`.
fn pair(line: &[u8], name: &str) -> Option<Value> {
    let line = Some(line).filter(|line| line.len() <= MAX_LINE_BYTES)?;
    let mut items = serde_json::from_slice::<Vec<Value>>(line).ok()?.into_iter();
    items.next().filter(|first| first == name).and(items.next())
}
