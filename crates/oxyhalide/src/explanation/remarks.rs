//! What may be slow, in plain words.

use super::Subject;
use super::loops::HotLoop;
use super::markup::Sentence;
use crate::error::count;
use crate::profile::table::percent;
use crate::{FuncProfile, Profile};
use std::collections::{BTreeMap, BTreeSet};

/// With a profile, nothing is said of what has less of the time.
const LEAST_SHARE: f64 = 0.02;
const MUCH_RECOMPUTATION: f64 = 1.5;
const MUCH_OTHER_TIME: f64 = 0.25;
/// Spills matter once the stack takes one instruction in this many.
const SPILL_INTERVAL: usize = 10;

pub(super) struct Remark {
    pub kind: &'static str,
    pub sentence: Sentence,
    pub share: Option<f64>,
    /// Its place in `Subject::loops`.
    pub hot_loop: Option<usize>,
}

impl Remark {
    fn new(kind: &'static str, template: &str, names: &[&str], share: Option<f64>) -> Remark {
        Remark { kind, sentence: Sentence::new(template, names), share, hot_loop: None }
    }

    pub fn plain(&self) -> String {
        let share = self.share.map_or(String::new(), |share| format!(", {}", percent(share)));
        format!("{}{share}: {}", self.kind, self.sentence.plain)
    }
}

pub(super) fn all(subject: &Subject) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (place, hot) in subject.loops.iter().enumerate() {
        remarks.extend(on_loop(hot).into_iter().map(|r| Remark { hot_loop: Some(place), ..r }));
    }
    remarks.extend(on_serial_loops(subject));
    if let Some(profile) = subject.profile {
        remarks.extend(profile.funcs.iter().flat_map(|func| on_func(subject, profile, func)));
        remarks.extend(on_call(profile));
    }
    remarks.retain(|remark| remark.share.is_none_or(|share| share >= LEAST_SHARE));
    remarks.sort_by(|a, b| b.share.unwrap_or(1.0).total_cmp(&a.share.unwrap_or(1.0)));
    remarks
}

fn on_loop(HotLoop { facts, listing, share }: &HotLoop) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let mut say = |kind, text: &str, buffer: &str| {
        remarks.push(Remark::new(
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
fn on_serial_loops(subject: &Subject) -> Vec<Remark> {
    let mut shares = BTreeMap::new();
    for hot in subject.loops.iter().filter(|hot| !hot.facts.is_in_parallel) {
        let total = shares.entry(hot.facts.func).or_insert(Some(0.0));
        *total = total.zip(hot.share).map(|(total, share)| total + share);
    }
    let text = "`{}` is serial: it runs on one thread while any others wait. Call `parallel` on an \
        outer loop of each of its stages, or compute it inside a parallel loop of its reader.";
    let remark =
        |(func, share)| Remark::new("Serial", text, &[&subject.program.func(func).name], share);
    shares.into_iter().map(remark).collect()
}

fn on_func(subject: &Subject, profile: &Profile, func: &FuncProfile) -> Vec<Remark> {
    let remark = |kind, text: String| Remark::new(kind, &text, &[&func.name], Some(func.share));
    let recomputed = func.recomputation.filter(|&times| times >= MUCH_RECOMPUTATION).map(|times| {
        remark("Recomputed", format!("Each value of `{{}}` is computed {times:.1} times. Use larger tiles, compute it further out, or let it slide with `store_at`."))
    });
    let mut loops = subject.loops.iter().filter(|hot| hot.facts.func == func.id).peekable();
    let is_parallel = loops.peek().is_some() && loops.all(|hot| hot.facts.is_in_parallel);
    let is_starved = is_parallel && func.threads_busy < 0.6 * profile.threads as f64;
    let starved = is_starved.then(|| {
        remark("Idle threads", format!("`{{}}` keeps {:.1} of {} threads busy. Give its parallel loop more iterations, or make an outer one parallel.", func.threads_busy, profile.threads))
    });
    recomputed.into_iter().chain(starved).collect()
}

fn on_call(profile: &Profile) -> Option<Remark> {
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
    Some(Remark::new(kind, text, &[], Some(share).filter(|&share| share >= LEAST_SHARE)))
}
