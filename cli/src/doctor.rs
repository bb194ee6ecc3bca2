//! `oxy doctor`.

use crate::Outcome;
use oxyhalide_catalog::doctor::{self, Finding, State};
use std::io::Write;

pub fn doctor(out: &mut impl Write) -> Outcome {
    let findings = doctor::examine();
    for Finding { subject, text, state } in &findings {
        let mark = match state {
            State::Good => "ok",
            State::Impaired => "warn",
            State::Broken => "FAIL",
        };
        writeln!(out, "{mark:6}{subject:11}{}", text.replace('\n', &format!("\n{:17}", "")))?;
    }
    match findings.iter().any(|finding| finding.state == State::Broken) {
        true => Err("pipelines cannot run; apply the fixes above".into()),
        false => Ok(()),
    }
}
