//! What may be slow, in plain words.

use super::Subject;
use super::loops::HotLoop;
use super::markup::Sentence;
use crate::error::count;
use crate::{FuncProfile, Profile};
use oxyhalide_ir::{FuncId, Op, Source};
use std::collections::{BTreeMap, BTreeSet};

/// With a profile, nothing is said of what has less of the time.
const LEAST_SHARE: f64 = 0.02;
const MUCH_RECOMPUTATION: f64 = 1.5;
/// A function is costly to inline with this many operations, in this many places.
const COSTLY_INLINING: (usize, usize) = (20, 3);
const MUCH_OTHER_TIME: f64 = 0.25;
/// Spills matter once the stack takes one instruction in this many.
const SPILL_INTERVAL: usize = 10;

pub(super) struct Finding {
    pub kind: &'static str,
    pub sentence: Sentence,
    pub share: Option<f64>,
    /// Its place in `Subject::loops`.
    pub hot_loop: Option<usize>,
}

impl Finding {
    fn new(kind: &'static str, template: &str, names: &[&str], share: Option<f64>) -> Finding {
        Finding { kind, sentence: Sentence::new(template, names), share, hot_loop: None }
    }
}

pub(super) fn all(subject: &Subject) -> Vec<Finding> {
    let (mut remarks, mut said) = (Vec::<Finding>::new(), BTreeMap::new());
    for (place, hot) in subject.loops.iter().enumerate() {
        for remark in on_loop(hot) {
            // The copies of a loop for edges and tails often have the same fault.
            let first = *said.entry(remark.sentence.plain.clone()).or_insert(remarks.len());
            match remarks.get_mut(first) {
                Some(Finding { share, .. }) => *share = share.zip(remark.share).map(|(a, b)| a + b),
                None => remarks.push(Finding { hot_loop: Some(place), ..remark }),
            }
        }
    }
    remarks.extend(on_inlining(subject));
    remarks.extend(on_serial_loops(subject));
    if let Some(profile) = subject.profile {
        remarks.extend(profile.funcs.iter().filter_map(on_recomputation));
        remarks.extend(on_idle_threads(subject, profile));
        remarks.extend(on_call(profile));
    }
    remarks.retain(|remark| remark.share.is_none_or(|share| share >= LEAST_SHARE));
    remarks.sort_by(|a, b| b.share.unwrap_or(1.0).total_cmp(&a.share.unwrap_or(1.0)));
    remarks
}

fn on_loop(HotLoop { facts, listing, share }: &HotLoop) -> Vec<Finding> {
    let mut remarks = Vec::new();
    let mut say = |kind, text: &str, buffer: &str| {
        remarks.push(Finding::new(
            kind,
            &format!("The loop `{{}}` {text}"),
            &[&facts.name, buffer],
            *share,
        ));
    };
    let lane_by_lane = [
        (
            "Gather",
            &facts.gathers,
            "gathers from `{}`: it loads",
            "Vectorise along the dimension that is adjacent in memory, or `reorder_storage`. A lookup by data has to gather, unless its table is small.",
        ),
        (
            "Scatter",
            &facts.scatters,
            "scatters into `{}`: it stores",
            "Vectorise along the dimension that is adjacent in memory, or `unroll` the one inside it.",
        ),
    ];
    for (kind, buffers, verb, remedy) in lane_by_lane {
        for buffer in buffers.iter().collect::<BTreeSet<_>>() {
            let vectors = count(buffers.iter().filter(|each| *each == buffer).count(), "vector");
            say(kind, &format!("{verb} {vectors} one lane at a time. {remedy}"), buffer);
        }
    }
    if facts.is_lane_by_lane {
        let text = "was to be a vector, but is scalarised: it runs one lane at a time. The usual \
            causes are a call of the host, lanes that may write one place, and a tail that this \
            processor cannot mask. Vectorise another loop, or choose another tail.";
        say("Scalarised", text, "");
    } else if !facts.has_vectors {
        say(
            "Scalar",
            "uses no vectors. Call `vectorize` on a pure variable, or `rfactor` a reduction.",
            "",
        );
    } else if listing.integer_divisions > 1 {
        let text = format!(
            "has {} integer divisions that are scalarised: no vector instruction does them. Divide by a constant, or in 32 bits.",
            listing.integer_divisions
        );
        say("Scalarised", &text, "");
    } else if listing.calls > 1 {
        let text = format!(
            "makes {} calls, for operations that are scalarised because the target has no instruction for them. Compile for a newer processor.",
            listing.calls
        );
        say("Scalarised", &text, "");
    }
    let spilt = listing.spills + listing.reloads;
    if listing.spills > 0 && spilt * SPILL_INTERVAL >= listing.instructions {
        let text = format!(
            "spills: it runs out of registers, so {spilt} of its {} instructions move values to and from the stack. Unroll less, use narrower vectors, or store a function that is inlined here.",
            listing.instructions
        );
        say("Spills", &text, "");
    }
    remarks
}

/// One for each function with hot loops outside every parallel one.
fn on_serial_loops(subject: &Subject) -> Vec<Finding> {
    let mut shares = BTreeMap::new();
    for hot in subject.loops.iter().filter(|hot| !hot.facts.is_in_parallel) {
        let total = shares.entry(hot.facts.func).or_insert(Some(0.0));
        *total = total.zip(hot.share).map(|(total, share)| total + share);
    }
    let text = "`{}` is serial: it runs on one thread while any others wait. Call `parallel` on an \
        outer loop of each of its stages, or compute it inside a parallel loop of its reader.";
    let remark =
        |(func, share)| Finding::new("Serial", text, &[&subject.program.func(func).name], share);
    shares.into_iter().map(remark).collect()
}

/// The profile cannot count what inlining repeats, so this goes by the definitions.
fn on_inlining(subject: &Subject) -> Vec<Finding> {
    let (program, ir, mut remarks) = (subject.program, &subject.program.ir, Vec::new());
    let exprs = |id: FuncId| program.func(id).stages.iter().flat_map(|stage| stage.exprs());
    let is_costly = |id: FuncId| {
        let mut operations = 0;
        ir.visit(exprs(id), |e| {
            operations += usize::from(!matches!(ir.op(e), Op::Const(_) | Op::Var(_)));
            !matches!(ir.op(e), Op::Call(..))
        });
        operations >= COSTLY_INLINING.0
    };
    for reader in (0..program.funcs.len() as u32).map(FuncId) {
        let mut places: BTreeMap<FuncId, BTreeSet<Vec<_>>> = BTreeMap::new();
        for call in ir.reads_in(exprs(reader)) {
            if let Op::Call(Source::Func(read), _) = ir.op(call)
                && subject.survey.funcs[read.index()].is_inlined
            {
                // Reads that differ only in a channel repeat nothing.
                let moving = ir.args(call).iter().copied().filter(|&e| ir.as_bits(e).is_none());
                places.entry(read).or_default().insert(moving.collect());
            }
        }
        for (read, count) in places.into_iter().map(|(read, places)| (read, places.len())) {
            if count >= COSTLY_INLINING.1 && is_costly(read) {
                let names = [read, reader].map(|id| &*program.func(id).name);
                let text = format!(
                    "`{{}}` is inlined at {count} places in `{{}}`, so each value may be computed that many times. Store it, with `compute_at` or `compute_root`."
                );
                let share = subject.profile.map(|profile| {
                    let is_host =
                        |func: &&FuncProfile| func.includes.iter().any(|name| name == names[0]);
                    profile.funcs.iter().filter(is_host).map(|func| func.share).sum()
                });
                remarks.push(Finding::new("Inlined", &text, &names, share));
            }
        }
    }
    remarks
}

fn on_recomputation(func: &FuncProfile) -> Option<Finding> {
    let times = func.recomputation.filter(|&times| times >= MUCH_RECOMPUTATION)?;
    let text = format!(
        "Each value of `{{}}` is computed {times:.1} times. Use larger tiles, compute it further out, or let it slide with `store_at`."
    );
    Some(Finding::new("Recomputed", &text, &[&func.name], Some(func.share)))
}

/// Only of the slowest such function, since those in one parallel loop have one cause.
fn on_idle_threads(subject: &Subject, profile: &Profile) -> Option<Finding> {
    let is_starved = |func: &&FuncProfile| {
        let mut loops = subject.loops.iter().filter(|hot| hot.facts.func == func.id).peekable();
        let is_parallel = loops.peek().is_some() && loops.all(|hot| hot.facts.is_in_parallel);
        is_parallel && func.threads_busy < 0.6 * profile.threads as f64
    };
    let func = profile.funcs.iter().filter(is_starved).max_by_key(|func| func.time)?;
    let text = format!(
        "`{{}}` keeps {:.1} of {} threads busy. Its parallel loop has too few iterations or too little work, or other programs are using the cores.",
        func.threads_busy, profile.threads
    );
    Some(Finding::new("Idle threads", &text, &[&func.name], Some(func.share)))
}

fn on_call(profile: &Profile) -> Option<Finding> {
    let share = profile.other_share();
    let (kind, text) = match profile.padded_copies {
        0 if share < MUCH_OTHER_TIME => return None,
        0 => (
            "Overhead",
            "Much of the call goes on checks, allocating and waking threads. Use fewer and larger parallel loops, or give each call more to do.",
        ),
        _ => (
            "Padded copy",
            "A buffer is copied on each call, because it lacks the compiled strides or all that the schedule touches. Guard the tails with `GuardWithIf`, and declare layouts with `set_stride`.",
        ),
    };
    Some(Finding::new(kind, text, &[], Some(share).filter(|&share| share >= LEAST_SHARE)))
}
