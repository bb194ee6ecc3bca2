//! What `oxy doctor` looks for.

use crate::error::plain;
use oxyhalide::{Target, Var, cache, func, preload, thread_count};

pub struct Finding {
    pub subject: &'static str,
    pub text: String,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Good,
    /// Pipelines run, but could run better. The text has the fix.
    Impaired,
    /// Pipelines cannot run. The text has the fix.
    Broken,
}

pub fn examine() -> Vec<Finding> {
    let finding = |subject, outcome: oxyhalide::Result<String>| match outcome {
        Ok(text) => Finding { subject, text, state: State::Good },
        Err(error) => {
            let fix = error.fix().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
            Finding { subject, text: error.message().to_owned() + &fix, state: State::Broken }
        }
    };
    let llvm = preload().map(|llvm| {
        let [major, minor, patch] = llvm.version;
        format!("{major}.{minor}.{patch}, at {}", llvm.path.display())
    });
    let mut findings = vec![
        finding("LLVM", llvm),
        finding("processor", Ok(processor())),
        finding("target", Target::from_env().map(|target| target.to_string())),
        finding("threads", thread_count().map(|count| count.to_string()).map_err(Into::into)),
        finding("devices", Ok(devices())),
        cache(),
    ];
    if findings.iter().all(|finding| finding.state != State::Broken) {
        findings.push(trial());
    }
    findings
}

fn processor() -> String {
    let targets: Vec<_> = Target::runnable().iter().map(Target::to_string).collect();
    let (host, arch) = (Target::host(), std::env::consts::ARCH);
    let bits = 32 * host.natural_vector_size(oxyhalide::Type::F32);
    let fma = if host.has_fma() { "with" } else { "without" };
    format!("{arch}, {bits}-bit vectors, {fma} FMA\nruns {}", targets.join(", "))
}

/// Having none is no fault, since every pipeline runs on the processor too.
fn devices() -> String {
    let lines = crate::devices::survey().into_iter().flat_map(|(_, found)| match found {
        Ok(devices) => devices.iter().map(ToString::to_string).collect(),
        Err(why) => vec![why],
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn cache() -> Finding {
    let finding = |state, text| Finding { subject: "cache", text, state };
    let Some(info) = cache::info() else {
        return finding(
            State::Impaired,
            "there is no folder for it\nfix: set OXY_CACHE_DIR".into(),
        );
    };
    let existing = info.folder.ancestors().find(|folder| folder.exists());
    let problem = match tempfile::tempfile_in(existing.unwrap_or(".".as_ref())) {
        _ if !info.enabled => "is not used\nfix: unset OXY_NO_CACHE".to_owned(),
        Err(error) => {
            format!("cannot be written: {}\nfix: set OXY_CACHE_DIR to another folder", error.kind())
        }
        _ if !info.trusted => "is not used, because other users can write to it\n\
            fix: make it yours alone, with chown and chmod go-w"
            .to_owned(),
        _ => {
            let (folder, size) = (info.folder.display(), info.bytes as f64 / 1048576.0);
            return finding(
                State::Good,
                format!("{folder}, with {} entries in {size:.1} MiB", info.entries),
            );
        }
    };
    finding(State::Impaired, format!("{} {problem}", info.folder.display()))
}

/// Leaves the cache off, so that the compiler really runs.
fn trial() -> Finding {
    cache::set_enabled(false);
    let x = Var::new("x");
    let squares = func("squares", x, x * x);
    squares.vectorize_by(x, 8).parallel(x);
    let (state, text) = match squares.realize::<i32>([100]) {
        Ok(result) if result.to_vec().into_iter().eq((0..100).map(|x| x * x)) => {
            (State::Good, "a small pipeline compiles and runs".to_owned())
        }
        Ok(_) => (State::Broken, "a small pipeline gives wrong values\nfix: report this".into()),
        Err(error) => (State::Broken, plain(&error)),
    };
    Finding { subject: "trial", text, state }
}
