//! The graph of functions as SVG, in layers from the inputs down to the outputs.
//!
//! An edge that skips layers runs along its source's trunk, which has a narrow slot in each of
//! them, so no edge crosses a box.

use super::Subject;
use super::markup::escape;
use crate::profile::table::{percent, printable};
use oxyhalide_ir::{FuncId, InputId, Source};
use std::collections::BTreeMap;
use std::fmt::Write;

const BOX_HEIGHT: f64 = 26.0;
const LAYER_HEIGHT: f64 = 56.0;
const LETTER_WIDTH: f64 = 7.3;
const GAP: f64 = 12.0;
const LONGEST_LABEL: usize = 28;
const SWEEPS: usize = 4;
/// Past this many slots for trunks, edges are drawn straight through.
const MAX_TRUNK_SLOTS: usize = 20_000;

/// A box, or a piece of a trunk.
#[derive(Default)]
struct Slot {
    source: Option<Source>,
    label: String,
    layer: usize,
    width: f64,
    x: f64,
    above: Vec<usize>,
    below: Vec<usize>,
}

struct Graph {
    slots: Vec<Slot>,
    layers: Vec<Vec<usize>>,
}

pub(super) fn svg(subject: &Subject) -> String {
    let mut graph = Graph::new(subject);
    let width = graph.arrange();
    let height = graph.layers.len() as f64 * LAYER_HEIGHT - LAYER_HEIGHT + BOX_HEIGHT + 2.0;
    let mut svg = format!(
        "<svg role=\"img\" aria-label=\"The graph of functions\" width=\"{width:.0}\" height=\"{height:.0}\">\n\
         <marker id=\"arrow\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"7\" markerHeight=\"7\" \
         orient=\"auto\"><path d=\"M0 0L8 4L0 8z\"/></marker>\n"
    );
    for slot in &graph.slots {
        slot.above.iter().for_each(|&from| svg += &edge(&graph.slots[from], slot));
    }
    graph.slots.iter().for_each(|slot| draw_box(&mut svg, subject, slot));
    svg + "</svg>"
}

impl Slot {
    fn of(subject: &Subject, source: Source, layer: usize) -> Slot {
        let name = printable(subject.program.source_name(source));
        let mut label: String = name.chars().take(LONGEST_LABEL).collect();
        label.extend((label.len() < name.len()).then_some('…'));
        if let Some(share) = share(subject, source).filter(|&share| share >= 0.005) {
            _ = write!(label, " {:.0}%", 100.0 * share);
        }
        // Scripts beyond the first few blocks of Unicode are mostly twice as wide.
        let letters: u32 = label.chars().map(|c| 1 + u32::from(c >= '\u{2e80}')).sum();
        let width = 16.0 + LETTER_WIDTH * f64::from(letters);
        Slot { source: Some(source), label, layer, width, ..Slot::default() }
    }

    fn top(&self) -> f64 {
        1.0 + self.layer as f64 * LAYER_HEIGHT
    }
}

fn share(subject: &Subject, source: Source) -> Option<f64> {
    let Source::Func(func) = source else { return None };
    Some(subject.measured(func)?.share)
}

impl Graph {
    fn new(subject: &Subject) -> Graph {
        let (program, funcs) = (subject.program, &subject.survey.funcs);
        // Each source is just above its first reader, so a table stands beside its use.
        let mut heights: BTreeMap<Source, usize> = BTreeMap::new();
        for (index, facts) in funcs.iter().enumerate().rev() {
            let own = *heights.entry(Source::Func(FuncId(index as u32))).or_default();
            for &read in &facts.reads {
                let height = heights.entry(read).or_default();
                *height = (own + 1).max(*height);
            }
        }
        for input in 0..program.inputs.len() as u32 {
            heights.entry(Source::Input(InputId(input))).or_default();
        }
        let top = heights.values().copied().max().unwrap_or(0);
        let mut graph = Graph { slots: Vec::new(), layers: vec![Vec::new(); top + 1] };
        let mut trunks = BTreeMap::new();
        for (&source, height) in &heights {
            trunks.insert(source, vec![graph.add(Slot::of(subject, source, top - height))]);
        }
        for (index, facts) in funcs.iter().enumerate() {
            let reader = trunks[&Source::Func(FuncId(index as u32))][0];
            for read in &facts.reads {
                let trunk = trunks.get_mut(read).expect("every source has a box");
                let start = graph.slots[trunk[0]].layer;
                let length = graph.slots[reader].layer - start;
                while trunk.len() < length && graph.slots.len() < heights.len() + MAX_TRUNK_SLOTS {
                    let piece = graph.add(Slot { layer: start + trunk.len(), ..Slot::default() });
                    graph.join(trunk[trunk.len() - 1], piece);
                    trunk.push(piece);
                }
                graph.join(trunk[length.min(trunk.len()) - 1], reader);
            }
        }
        graph
    }

    fn add(&mut self, slot: Slot) -> usize {
        self.layers[slot.layer].push(self.slots.len());
        self.slots.push(slot);
        self.slots.len() - 1
    }

    fn join(&mut self, from: usize, to: usize) {
        self.slots[from].below.push(to);
        self.slots[to].above.push(from);
    }

    /// Moves each slot towards its neighbours, up and down in turn. Gives the whole width.
    fn arrange(&mut self) -> f64 {
        for _ in 0..SWEEPS {
            (0..self.layers.len()).rev().for_each(|layer| self.place(layer, |slot| &slot.below));
            (0..self.layers.len()).for_each(|layer| self.place(layer, |slot| &slot.above));
        }
        let left = self.slots.iter().map(|slot| slot.x - slot.width / 2.0).fold(f64::MAX, f64::min);
        self.slots.iter_mut().for_each(|slot| slot.x += 2.0 - left);
        self.slots.iter().map(|slot| slot.x + slot.width / 2.0 + 2.0).fold(0.0, f64::max)
    }

    fn place(&mut self, layer: usize, neighbours: fn(&Slot) -> &Vec<usize>) {
        let wish = |&index: &usize| {
            let near = neighbours(&self.slots[index]);
            let sum: f64 = near.iter().map(|&other| self.slots[other].x).sum();
            (if near.is_empty() { self.slots[index].x } else { sum / near.len() as f64 }, index)
        };
        let mut wishes: Vec<_> = self.layers[layer].iter().map(wish).collect();
        wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut free, mut pushed) = (f64::MIN, 0.0);
        for &(wish, index) in &wishes {
            let slot = &mut self.slots[index];
            slot.x = wish.max(free + slot.width / 2.0);
            (free, pushed) = (slot.x + slot.width / 2.0 + GAP, pushed + slot.x - wish);
        }
        wishes.iter().for_each(|&(_, index)| self.slots[index].x -= pushed / wishes.len() as f64);
    }
}

fn edge(from: &Slot, to: &Slot) -> String {
    let (start, end) = (from.top() + BOX_HEIGHT, to.top());
    // An arrow lands on the side of the box that it comes from.
    let (x0, x1) = (from.x, from.x.clamp(to.x - to.width / 4.0, to.x + to.width / 4.0));
    let middle = (start + end) / 2.0;
    let (rest, class) = match to.source {
        Some(_) => (String::new(), "edge arrow"),
        None => (format!("v{BOX_HEIGHT}"), "edge"),
    };
    format!(
        "<path class=\"{class}\" d=\"M{x0:.0} {start}C{x0:.0} {middle} {x1:.0} {middle} {x1:.0} {end}{rest}\"/>\n"
    )
}

fn draw_box(svg: &mut String, subject: &Subject, slot: &Slot) {
    let Some(source) = slot.source else { return };
    let class = match source {
        Source::Input(_) => "input",
        Source::Func(id) if subject.survey.funcs[id.index()].is_inlined => "inlined",
        Source::Func(id) if subject.program.outputs.iter().any(|out| out.func == id) => "output",
        Source::Func(_) => "stored",
    };
    let share = share(subject, source);
    let time = share.map_or(String::new(), |share| format!(", {} of the time", percent(share)));
    let place = format!(
        "x=\"{:.0}\" y=\"{}\" width=\"{:.0}\" height=\"{BOX_HEIGHT}\" rx=\"{}\"",
        slot.x - slot.width / 2.0,
        slot.top(),
        slot.width,
        if class == "input" { 13 } else { 4 }
    );
    _ = writeln!(
        svg,
        "<g class=\"{class}\"><title>{}: {class}{time}</title><rect {place}/>\
         <rect class=\"heat\" {place} opacity=\"{:.2}\"/><text x=\"{:.0}\" y=\"{}\">{}</text></g>",
        escape(subject.program.source_name(source)),
        0.7 * share.unwrap_or(0.0).sqrt(),
        slot.x,
        slot.top() + 17.0,
        escape(&slot.label)
    );
}
