//! A target, with the tools that link and run programs for it.

use oxyhalide::{FileKind, Target};
use std::path::Path;
use std::process::Command;

#[derive(Clone)]
pub struct Platform {
    pub target: &'static str,
    /// Command lines. Programs run by themselves if there is no runner.
    pub cc: String,
    pub runner: String,
    pub options: String,
    pub kind: FileKind,
}

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/libraries");

impl Platform {
    pub fn native(target: &'static str) -> Platform {
        let (cc, options) = ("cc".to_owned(), "-lpthread -lm -ldl".to_owned());
        Platform { target, cc, runner: String::new(), options, kind: FileKind::StaticLibrary }
    }

    pub fn qemu(target: &'static str, triple: &str, emulator: &str) -> Platform {
        let (cc, runner) = (format!("{triple}-gcc -static"), format!("qemu-{emulator}"));
        Platform { cc, runner, ..Platform::native(target) }
    }

    pub fn wasm(target: &'static str) -> Platform {
        let cc = "clang --target=wasm32-wasi --sysroot=/usr -Wl,-z,stack-size=1048576".to_owned();
        let runner = "node --no-warnings --experimental-wasi-unstable-preview1 wasi.js".to_owned();
        Platform { cc, runner, options: String::new(), ..Platform::native(target) }
    }

    pub fn wine(target: &'static str) -> Platform {
        let (cc, runner) = ("x86_64-w64-mingw32-gcc".to_owned(), "wine".to_owned());
        Platform { cc, runner, options: String::new(), ..Platform::native(target) }
    }

    /// Pipelines become C, and the target only decides their schedules and their bits.
    pub fn portable(self, options: &str) -> Platform {
        Platform {
            kind: FileKind::PortableC,
            options: format!("{} {options}", self.options),
            ..self
        }
    }

    pub fn target(&self) -> Target {
        self.target.parse().unwrap()
    }

    pub fn if_installed(self) -> Option<Platform> {
        let tools = [&self.cc, &self.runner].map(|line| line.split_whitespace().next());
        let is_ready = tools.into_iter().flatten().all(is_installed);
        is_ready.then_some(self)
    }

    /// Links one of our C files with the libraries of these names in `folder`. No warning passes.
    pub fn link(&self, folder: &Path, source: &str, libraries: &[&str]) {
        let extension = if self.kind == FileKind::PortableC { "c" } else { "a" };
        let files: Vec<_> = libraries.iter().map(|name| format!("{name}.{extension}")).collect();
        for file in [source, "wasi.js"] {
            std::fs::copy(Path::new(SOURCES).join(file), folder.join(file)).unwrap();
        }
        // Windows has no weak symbols, so only the first file there brings the runtime.
        for file in files.iter().skip(1).filter(|_| extension == "c" && self.runner == "wine") {
            let text = std::fs::read_to_string(folder.join(file)).unwrap();
            std::fs::write(folder.join(file), format!("#define OXY_NO_RUNTIME\n{text}")).unwrap();
        }
        let (Platform { cc, options, .. }, files) = (self, files.join(" "));
        output(
            folder,
            &format!("{cc} -Wall -Wextra -Werror -o program.exe {source} {files} {options}"),
        );
    }

    /// What the program that was linked last prints.
    pub fn run(&self, folder: &Path, arguments: &str) -> String {
        output(folder, &format!("{} ./program.exe {arguments}", self.runner))
    }
}

/// Says why a test is skipped, and in CI fails it instead.
pub fn is_installed(tool: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).any(|folder| folder.join(tool).is_file());
    if !found {
        oxyhalide_gpu_checks::skip_without(&format!("`{tool}`"));
    }
    found
}

/// What a command prints, which must succeed.
#[track_caller]
pub fn output(folder: &Path, line: &str) -> String {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(folder).env("OXY_NUM_THREADS", "3").env("WINEDEBUG", "-all");
    let result =
        command.env("WINEPREFIX", concat!(env!("CARGO_TARGET_TMPDIR"), "/wine")).output().unwrap();
    let [stdout, stderr] =
        [&result.stdout, &result.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(result.status.success(), "{line}: {}\n{stdout}\n{stderr}", result.status);
    stdout.replace('\r', "")
}
