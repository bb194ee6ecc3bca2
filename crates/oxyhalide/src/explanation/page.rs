//! Lays out the page. Whatever may hold a user's name goes through `escape`.

use super::loops::HotLoop;
use super::markup::escape;
use super::remarks::Finding;
use super::{Subject, graph};
use crate::Profile;
use crate::error::count;
use crate::profile::table::{COLUMNS, bytes, percent, printable};
use oxyhalide_ir::FuncId;
use rustc_hash::FxHashMap;

const STYLE: &str = include_str!("page.css");
/// This many of the first loops are shown open.
const OPEN_LOOPS: usize = 3;
const KEYWORDS: [&str; 7] =
    ["parallel", "vectorized", "unrolled", "allocate", "gpu_block", "gpu_thread", "gpu_lane"];

pub(super) fn write(subject: &Subject, remarks: &[Finding]) -> String {
    let program = subject.program;
    let outputs: Vec<_> = program.outputs.iter().map(|out| &*program.func(out.func).name).collect();
    let title = escape(&printable(&outputs.join(", ")));
    let inlined = subject.survey.funcs.iter().filter(|facts| facts.is_inlined).count();
    let sections = [
        ("remarks", "What may be slow", Some(list(subject, remarks))),
        ("profile", "Profile", subject.profile.map(table)),
        ("graph", "Functions", Some(functions(subject))),
        ("nest", "Loop nest", Some(loop_nest(subject))),
        ("loops", "Hot loops", Some(hot_loops(subject))),
        ("statements", "Lowered code", Some(lowered_code(subject))),
    ];
    let (mut links, mut body) = (String::new(), String::new());
    for (id, heading, content) in sections {
        let Some(content) = content else { continue };
        links += &format!("<a href=\"#{id}\">{heading}</a> ");
        body += &format!("<section id=\"{id}\"><h2>{heading}</h2>\n{content}</section>\n");
    }
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title} - oxyhalide</title>\n<style>\n{STYLE}</style>\n<h1>{title}</h1>\n\
         <p class=\"faint\">{}, {inlined} inlined, compiled for <code>{}</code></p>\n\
         <nav>{links}</nav>\n{body}</html>\n",
        count(program.funcs.len(), "function"),
        subject.target,
    )
}

fn faint(text: &str) -> String {
    format!("<p class=\"faint\">{text}</p>\n")
}

fn list(subject: &Subject, remarks: &[Finding]) -> String {
    let item = |Finding { kind, sentence, share, hot_loop }: &Finding| {
        let share =
            share.map_or(String::new(), |share| format!(" ({} of the time)", percent(share)));
        let link =
            hot_loop.map_or(String::new(), |n| format!(" <a href=\"#loop{n}\">Assembly</a>"));
        format!("<li><b>{kind}</b>{share}. {}{link}</li>\n", sentence.html)
    };
    let found = match remarks.is_empty() {
        true => "<p>Nothing stands out in the processor's loops.</p>\n".to_owned(),
        false => format!("<ul>\n{}</ul>\n", remarks.iter().map(item).collect::<String>()),
    };
    let note = "Nothing was run, so some of this may not matter. A profile would tell.";
    found + &if subject.profile.is_none() { faint(note) } else { String::new() }
}

fn table(profile: &Profile) -> String {
    let head: String = COLUMNS.map(|name| format!("<th>{name}</th>")).concat();
    let row = |(cells, share): ([String; 7], f64)| {
        let bar = format!(" class=\"share\" style=\"--share: {}\"", percent(share));
        let cell = |(name, text): (&&str, &String)| {
            format!("<td{}>{}</td>", if *name == "share" { &bar } else { "" }, escape(text))
        };
        format!("<tr>{}</tr>\n", COLUMNS.iter().zip(&cells).map(cell).collect::<String>())
    };
    let rows: String = profile.rows().into_iter().map(row).collect();
    let legend = "<i>Threads</i> is how many were at work meanwhile. <i>Memory</i> adds up each \
        thread's largest allocation. <i>Computed</i> is the values computed over those needed. A \
        function's time <i>includes</i> those that are inlined or too brief to time.";
    let table = format!("<div class=\"scroll\"><table>\n<tr>{head}</tr>\n{rows}</table></div>\n");
    format!("<p>{}.</p>\n{table}{}", profile.summary(), faint(legend))
}

fn functions(subject: &Subject) -> String {
    let legend = "Inputs are rounded, inlined functions dashed, and outputs bold.";
    format!("<div class=\"scroll\">{}</div>\n{}", graph::svg(subject), faint(legend))
}

fn loop_nest(subject: &Subject) -> String {
    let funcs = subject.program.funcs.iter().zip(0..);
    let ids: FxHashMap<_, _> = funcs.map(|(func, id)| (&*func.name, FuncId(id))).collect();
    let note = |allocated: &str| {
        let id = *ids.get(allocated.rsplit_once('[')?.0)?;
        let each: u32 = subject.program.func(id).types.iter().map(|ty| ty.bytes()).sum();
        let peak = subject.measured(id).map(|func| format!(", {} in all", bytes(func.peak_bytes)));
        let size = count(each as usize, "byte");
        Some(format!("  <span class=\"faint\">{size} a point{}</span>", peak.unwrap_or_default()))
    };
    let line = |line: &str| {
        let indent = &line[..line.len() - line.trim_start_matches(' ').len()];
        match line[indent.len()..].split_once(' ').filter(|parts| KEYWORDS.contains(&parts.0)) {
            Some((word, rest)) => {
                let note = note(rest).filter(|_| word == "allocate").unwrap_or_default();
                format!("{indent}<span class=\"{word}\">{word}</span> {}{note}\n", escape(rest))
            }
            None => escape(line) + "\n",
        }
    };
    let nest: String = subject.loop_nest.lines().map(line).collect();
    format!("<pre>{nest}</pre>\n{}", faint("An extent of <code>?</code> depends on the call."))
}

fn hot_loops(subject: &Subject) -> String {
    let line = |line: &str| match line.ends_with("Spill") || line.ends_with("Reload") {
        true => format!("<mark>{}</mark>\n", escape(line)),
        false => escape(line) + "\n",
    };
    let details = |(number, HotLoop { facts, listing, share }): (usize, &HotLoop)| {
        let share =
            share.map_or(String::new(), |share| format!("about {} of the time, ", percent(share)));
        format!(
            "<details id=\"loop{number}\"{}><summary><code>{}</code> <span class=\"faint\">{share}{}, \
             {}</span></summary><pre>{}</pre></details>\n",
            if number < OPEN_LOOPS { " open" } else { "" },
            escape(&facts.name),
            count(listing.instructions, "instruction"),
            count(listing.spills, "spill"),
            listing.text.lines().map(line).collect::<String>(),
        )
    };
    let note = match (subject.loops.is_empty(), subject.profile) {
        (true, _) => "The processor has no loop that does much.",
        (_, Some(_)) => {
            "The loops with 1% of the time or more, each without those inside it. A function's time is divided among its loops by the operations that they ran."
        }
        (_, None) => "The innermost loop of each stage, without its copies for edges and tails.",
    };
    faint(note) + &subject.loops.iter().enumerate().map(details).collect::<String>()
}

fn lowered_code(subject: &Subject) -> String {
    let texts = [
        ("Statements, after vectorising", &subject.statements),
        ("GPU kernels", &subject.device_code),
    ];
    let folded = |(name, text): &(&str, &String)| {
        format!("<details><summary>{name}</summary><pre>{}</pre></details>\n", escape(text))
    };
    texts.iter().filter(|(_, text)| !text.is_empty()).map(folded).collect()
}
