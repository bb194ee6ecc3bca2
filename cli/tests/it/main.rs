//! Runs the built command in an empty folder.

mod batches;
mod cache;
mod completions;
mod doctor;
mod ethash;
mod explanations;
mod fields;
mod filters;
mod gpu;
mod libraries;
mod messages;
mod results;
mod saved;
mod schedules;

use oxyhalide_gpu_checks::Simulator;
use oxyhalide_imaging::photo::{Channels, Depth, Format, Photo};
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

struct Folder {
    root: tempfile::TempDir,
    environment: Vec<(&'static str, &'static str)>,
    simulator: Option<Simulator>,
}

impl Folder {
    /// It holds a 6x5 `in.png`, and a 4x3 `in.npy` of `uint16`.
    fn new() -> Folder {
        let folder =
            Folder { root: tempfile::tempdir().unwrap(), environment: Vec::new(), simulator: None };
        let samples = (0..6 * 5 * 4).map(|i| 2 * i).collect();
        let photo = Photo::new([6, 5], Channels::Rgba, Depth::Eight, samples).unwrap();
        folder.write_photo("in.png", &photo);
        let values = [9u16, 18, 27, 36, 45, 54, 63, 72, 81, 90, 99, 108];
        folder.write("in.npy", npy("<u2", "(3, 4)", values.map(u16::to_le_bytes).as_flattened()));
        folder
    }

    fn with(mut self, variable: &'static str, value: &'static str) -> Folder {
        self.environment.push((variable, value));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write_photo(&self, name: &str, photo: &Photo) {
        let format = Format::from_path(Path::new(name)).unwrap();
        photo.write(File::create(self.path(name)).unwrap(), format).unwrap();
    }

    fn read_photo(&self, name: &str) -> Photo {
        Photo::read(BufReader::new(File::open(self.path(name)).unwrap())).unwrap()
    }

    fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_oxy"));
        for variable in ["OXY_NO_CACHE", "OXY_TARGET", "HL_JIT_TARGET"] {
            command.env_remove(variable);
        }
        command.env("OXY_CACHE_DIR", self.path("cache")).envs(self.environment.iter().copied());
        if let Some(simulator) = &self.simulator {
            simulator.prepare(&mut command);
        }
        command.current_dir(self.root.path());
        command
    }

    fn oxy(&self, line: &str) -> Output {
        let output = self.command().args(line.split(' ')).output().unwrap();
        assert_eq!(self.simulator.as_ref().map(Simulator::findings).unwrap_or_default(), "");
        output
    }

    /// What a command prints, which must succeed with nothing on standard error.
    #[track_caller]
    fn succeed(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.oxy(line);
        assert_eq!((status.code(), &*String::from_utf8_lossy(&stderr)), (Some(0), ""), "{line}");
        String::from_utf8(stdout).unwrap()
    }

    /// The message of a command, which must exit with 2 and leave every file as it was.
    #[track_caller]
    fn fail(&self, line: &str) -> String {
        let before = self.files();
        let Output { status, stdout, stderr } = self.oxy(line);
        let message = String::from_utf8(stderr).unwrap();
        assert_eq!((status.code(), stdout.len()), (Some(2), 0), "{line}: {message}");
        assert!(self.files() == before, "{line} changed a file");
        message
    }

    fn files(&self) -> std::collections::BTreeMap<PathBuf, Vec<u8>> {
        let paths = fs::read_dir(self.root.path()).unwrap().map(|entry| entry.unwrap().path());
        paths.filter_map(|path| fs::read(&path).ok().map(|bytes| (path, bytes))).collect()
    }
}

/// A file as `numpy.save` writes it.
fn npy(dtype: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\0\x76\0", format!("{header:117}\n").as_bytes(), data].concat()
}
