//! `oxy ethash verify`.

use super::quoted;
use super::screen::Screen;
use clap::Args;
use oxyhalide_ethash::{Chain, Engine, Epoch, Error, Fault, Summary, Verdict, Verifier};
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

type Failure = Box<dyn std::error::Error>;

#[derive(Args)]
pub struct Verify {
    /// Files of headers or blocks, which may be gzipped; - or none is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also check that each header is the child of the one before
    #[arg(long)]
    linked: bool,
}

impl Verify {
    pub fn run(
        &self,
        engine: &Engine,
        chain: Chain,
        json: bool,
        screen: &Screen,
        out: &mut impl Write,
    ) -> Result<ExitCode, Failure> {
        if self.files.is_empty() && io::stdin().is_terminal() {
            return Err("name a file of headers, or - to type or paste them".into());
        }
        let mut verifier = Verifier::new(engine, chain).linked(self.linked);
        let (mut printed, mut has_refused) = (0u64, false);
        let mut print = |verdict: Verdict| {
            printed += 1;
            if printed.is_multiple_of(256) {
                screen.status(format!("{printed} headers checked"));
            }
            if verdict.fault == Some(Fault::BeyondLimit)
                && !std::mem::replace(&mut has_refused, true)
                && let Err(error) = Epoch::of_block(chain, verdict.block)
            {
                screen.note(&format!("error: {error}"));
            }
            // A reader that leaves must not pass for every header being valid.
            let outcome = screen.print(out, &line(verdict, json));
            outcome.map_err(|error| Failure::from(format!("cannot print the verdicts: {error}")))
        };
        let (standard_input, mut is_all_read) = ([PathBuf::from("-")], true);
        for path in if self.files.is_empty() { &standard_input[..] } else { &self.files } {
            let outcome = open(path).and_then(|input| verifier.read(input, &mut print));
            let Err(error) = outcome else { continue };
            if !matches!(error.downcast_ref(), Some(Error::Input(_))) {
                return Err(error);
            }
            let name = if path == Path::new("-") { Path::new("standard input") } else { path };
            screen.note(&format!("error: {}: {error}", name.display()));
            is_all_read = false;
        }
        verifier.flush()?.into_iter().try_for_each(print)?;
        let summary = verifier.summary();
        if summary.headers > 0 {
            screen.note(&self.summary(summary, chain));
        }
        let is_any_invalid = summary.valid < summary.headers;
        Ok(ExitCode::from(if is_all_read && !has_refused { is_any_invalid.into() } else { 2 }))
    }

    fn summary(&self, summary: Summary, chain: Chain) -> String {
        let Summary { headers, valid, without_proof, total_work, .. } = summary;
        let invalid = headers - valid - without_proof;
        let (checked, unchecked) = match self.linked {
            true => (", parent hashes and consecutive numbers", ""),
            false => ("", "parent hashes and numbers (see --linked), "),
        };
        format!(
            "{valid} valid, {invalid} invalid and {without_proof} with no proof of work on {chain}; \
            total work {total_work}\n\
            checked: each seal against the difficulty that its header claims, each `hash` given{checked}\n\
            not checked: {unchecked}whether the difficulties follow the chain's rules, block bodies"
        )
    }
}

fn open(path: &Path) -> Result<Box<dyn Read + Send>, Failure> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|error| Error::Input(error.to_string()))?))
}

fn line(Verdict { block, fault, .. }: Verdict, json: bool) -> String {
    match (fault, json) {
        (None, false) => format!("block {block}: valid"),
        (Some(fault), false) => format!("block {block}: not valid: {fault}"),
        (None, true) => format!(r#"{{"block": {block}, "valid": true}}"#),
        (Some(fault), true) => {
            let reason = quoted(&fault.to_string());
            format!(r#"{{"block": {block}, "valid": false, "reason": {reason}}}"#)
        }
    }
}
