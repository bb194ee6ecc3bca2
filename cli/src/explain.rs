//! `oxy explain`.

use crate::Outcome;
use crate::interrupt::leave_no_partial_files;
use crate::options::PipelineOptions;
use clap::{ArgGroup, Args};
use oxyhalide_catalog::shown;
use std::io::Write;
use std::num::NonZeroU32;
use std::path::PathBuf;

const MAX_SIDE: usize = 1024;

#[derive(Args)]
#[command(group(ArgGroup::new("result").required(true).multiple(true).args(["output", "animate"])))]
pub struct Explain {
    #[command(flatten)]
    pipeline: PipelineOptions,
    /// A typical photograph, or a .npy file for each input, to profile the pipeline on
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The page to write
    #[arg(short, long, value_name = "FILE.html", display_order = 0)]
    output: Option<PathBuf>,
    /// Draw the order in which the points of a small image are computed
    #[arg(long, value_name = "FILE.gif")]
    animate: Option<PathBuf>,
    /// That image's size
    #[arg(long, value_name = "WxH", default_value = "64x48", value_parser = size, requires = "animate")]
    size: [usize; 2],
    /// Use the autoscheduler, or a schedule from `oxy tune` [default: the library's schedule]
    #[arg(long, value_name = "auto|FILE")]
    schedule: Option<PathBuf>,
}

fn size(text: &str) -> Result<[usize; 2], String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let sides = text.split_once(['x', 'X', '×']).and_then(|(w, h)| Some([side(w)?, side(h)?]));
    sides.ok_or(format!("give a width and a height from 1 to {MAX_SIDE}, as in 64x48"))
}

pub fn explain(arguments: Explain, out: &mut impl Write) -> Outcome {
    let Explain { pipeline, inputs, output, animate, size, schedule } = arguments;
    let page = output.clone().unwrap_or_default();
    let repeat = (animate.is_some() || !inputs.is_empty()).then_some(NonZeroU32::MIN);
    let request = pipeline.request(inputs, page, schedule.as_deref(), repeat)?;
    leave_no_partial_files(|| ())?;
    if let Some(path) = &animate {
        oxyhalide_catalog::animate(&request, size, path)?;
    }
    if output.is_some() {
        let (explanation, profile) = oxyhalide_catalog::explain(&request)?;
        profile.iter().try_for_each(|profile| writeln!(out, "{profile}\n"))?;
        explanation.remarks().iter().try_for_each(|remark| writeln!(out, "- {remark}"))?;
    }
    let mut written = output.iter().chain(&animate);
    Ok(written.try_for_each(|path| writeln!(out, "wrote {}", shown(path)))?)
}
