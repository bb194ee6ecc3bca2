//! Names the files in an output folder, so that no result replaces an original or another result.

use crate::files::InputFile;
use crate::{Error, Result, npy, shown};
use oxyhalide_imaging::photo::Format;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf, is_separator};

/// One result, and the files that it is made of.
pub struct Job {
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
}

/// Whether `-o` means a folder. A name with no extension does, so that a pattern that matches one
/// file works like one that matches many.
pub(crate) fn is_folder(output: &Path, for_many: bool) -> bool {
    match fs::metadata(output) {
        _ if output.to_string_lossy().ends_with(is_separator) => true,
        Ok(known) => known.is_dir(),
        Err(_) => output.extension().is_none() || (for_many && !has_known_extension(output)),
    }
}

fn has_known_extension(path: &Path) -> bool {
    Format::from_path(path).is_some() || npy::has_extension(path)
}

/// Replaces each folder with its photographs and arrays, in order of name.
pub(crate) fn expand(inputs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for input in inputs {
        if !input.is_dir() {
            files.push(input.clone());
            continue;
        }
        let (start, failed) = (files.len(), |error| Error::reading(input, &error));
        for entry in fs::read_dir(input).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            files.extend(
                Some(entry.path()).filter(|p| !is_hidden && has_known_extension(p) && !p.is_dir()),
            );
        }
        if files.len() == start {
            let problem =
                "it holds no .png, .jpg, .tif, .webp or .npy file; name the files themselves";
            return Err(Error::file(input, problem));
        }
        files[start..].sort();
    }
    Ok(files)
}

/// A job for each group of inputs, named after the first of it. A group given twice counts once.
pub(crate) fn jobs(
    groups: Vec<Vec<PathBuf>>,
    folder: &Path,
    extension: Option<&str>,
) -> Result<Vec<Job>> {
    let sources: HashSet<PathBuf> = (groups.iter().flatten())
        // A link's own folder, and that of the file that it leads to.
        .flat_map(|input| [std::path::absolute(input), input.canonicalize()])
        .filter_map(|path| path.ok()?.parent()?.canonicalize().ok())
        .collect();
    let (mut jobs, mut taken) = (Vec::<Job>::new(), HashMap::<OsString, usize>::new());
    for inputs in groups {
        let output = folder.join(result_name(&inputs[0], extension));
        let old = output.canonicalize().ok().filter(|old| old.is_file());
        if old.as_deref().and_then(Path::parent).is_some_and(|parent| sources.contains(parent)) {
            let problem = "a result would replace this file, which is in a folder of inputs; \
                           choose another folder with -o";
            return Err(Error::file(&output, problem));
        }
        let first = *taken.entry(identity(old.as_ref().unwrap_or(&output))).or_insert(jobs.len());
        match jobs.get(first).map(|job| &job.inputs[0]) {
            None => jobs.push(Job { inputs, output }),
            Some(other) if real(other) == real(&inputs[0]) => {}
            Some(other) => {
                let (other, input, output) = (shown(other), shown(&inputs[0]), shown(&output));
                return Err(Error::Request(format!(
                    "{other} and {input} would both be written to {output}; \
                     rename one, or run them into different folders"
                )));
            }
        }
    }
    Ok(jobs)
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The same for two paths that this system's usual disks take for one file.
fn identity(path: &Path) -> OsString {
    match cfg!(any(windows, target_os = "macos")) {
        true => path.to_string_lossy().to_lowercase().into(),
        false => path.into(),
    }
}

fn result_name(input: &Path, extension: Option<&str>) -> PathBuf {
    let name = PathBuf::from(input.file_name().unwrap_or_default());
    if has_known_extension(&name) {
        let extension = extension.filter(|_| !npy::has_extension(&name));
        return extension.map_or(name.clone(), |extension| name.with_extension(extension));
    }
    let is_npy = input.is_file() && InputFile::open(input).is_ok_and(|file| file.is_npy);
    let mut name = name.into_os_string();
    name.extend([".", if is_npy { "npy" } else { extension.unwrap_or("png") }].map(OsString::from));
    name.into()
}
