//! Places the panels, and draws all that stays the same: their labels, and the legend.

use crate::canvas::{Canvas, Ink, LETTER_WIDTH, LINE_HEIGHT};
use crate::panel::{Grid, Panel, extent};
use crate::record::Subject;
use std::cmp::Reverse;

const MAX_PANELS: usize = 48;
const MAX_SIZE: [usize; 2] = [960, 720];
const MAX_LETTERS: usize = 17;
const MARGIN: usize = 10;
const LABEL_HEIGHT: usize = 2 * LINE_HEIGHT + 2;
const SWATCH: usize = 9;

/// The pixels for a point and for a panel's side, from the most generous. The last always fits.
fn scales() -> impl Iterator<Item = (usize, usize)> {
    (1..=14).rev().map(|zoom| (zoom, 288)).chain([192, 128, 96, 64].map(|side| (1, side)))
}

/// The name, and the extent of what is read or written.
fn label(subject: &Subject) -> [String; 2] {
    let extents: Vec<String> = subject.reach.iter().map(|ends| extent(ends).to_string()).collect();
    [subject.name.replace(char::is_control, "?"), extents.join("×")].map(|line| {
        // Names that differ tend to do so at the end.
        let letters: Vec<char> = line.chars().collect();
        match letters.len() {
            ..=MAX_LETTERS => line,
            n => [&letters[..9], &['.'; 2], &letters[n - 6..]].concat().into_iter().collect(),
        }
    })
}

fn text_width(text: &str) -> usize {
    text.chars().count() * LETTER_WIDTH
}

/// Where each label starts, in rows, and the size of them all with their margins.
fn flow(shown: &[&Subject], grids: &[Grid]) -> (Vec<[usize; 2]>, [usize; 2]) {
    let (mut corners, mut next, mut size) = (Vec::new(), [MARGIN; 2], [0; 2]);
    for (subject, grid) in shown.iter().zip(grids) {
        let [width, height] = grid.size();
        let width = label(subject).iter().fold(width, |width, line| width.max(text_width(line)));
        if next[0] + width + MARGIN > MAX_SIZE[0] {
            next = [MARGIN, size[1]];
        }
        corners.push(next);
        next[0] += width + MARGIN;
        size = [size[0].max(next[0]), size[1].max(next[1] + LABEL_HEIGHT + height + MARGIN)];
    }
    (corners, size)
}

fn legend(threads: u8, hidden: usize) -> Vec<(Vec<Ink>, String)> {
    let held = if threads > 1 { "held, by thread" } else { "held" };
    let entries = [
        (vec![Ink::STORED], "store"),
        (vec![Ink::LOADED], "load"),
        (vec![Ink::ALLOCATED], "allocated"),
        ((0..threads).map(Ink::held).collect(), held),
        (vec![Ink::GONE], "gone"),
    ];
    let note = (hidden > 0).then(|| (Vec::new(), format!("({hidden} more not shown)")));
    entries.into_iter().map(|(inks, text)| (inks, text.to_owned())).chain(note).collect()
}

/// The background, and a panel for each subject but the least busy of too many.
pub(crate) fn lay_out(subjects: &[Subject], threads: u8) -> (Canvas, Vec<Option<Panel<'_>>>) {
    let mut numbers: Vec<usize> =
        (0..subjects.len()).filter(|&n| subjects[n].accesses > 0).collect();
    numbers.sort_by_key(|&number| Reverse(subjects[number].accesses));
    let legend = legend(threads, numbers.len().saturating_sub(MAX_PANELS));
    numbers.truncate(MAX_PANELS);
    numbers.sort_by_key(|&number| subjects[number].debut);
    let shown: Vec<&Subject> = numbers.iter().map(|&number| &subjects[number]).collect();

    let legend_height = LINE_HEIGHT + MARGIN;
    let (mut grids, mut corners, mut size) = Default::default();
    for (zoom, side) in scales() {
        grids = shown.iter().map(|subject| Grid::new(subject, zoom, side)).collect::<Vec<_>>();
        (corners, size) = flow(&shown, &grids);
        if size[1] + legend_height <= MAX_SIZE[1] {
            break;
        }
    }
    let entry_width = |(inks, text): &(Vec<Ink>, String)| {
        inks.len() * (SWATCH + 2) + 2 + text_width(text) + MARGIN
    };
    let legend_width = MARGIN + legend.iter().map(entry_width).sum::<usize>();
    let mut canvas = Canvas::new([size[0].max(legend_width), size[1] + legend_height]);

    let mut left = MARGIN;
    for entry @ (inks, text) in &legend {
        for (place, &ink) in inks.iter().enumerate() {
            canvas.fill([left + place * (SWATCH + 2), size[1] + 2], [SWATCH; 2], ink);
        }
        canvas.write([left + inks.len() * (SWATCH + 2) + 2, size[1]], text, Ink::FAINT_TEXT);
        left += entry_width(entry);
    }
    let mut panels: Vec<Option<Panel>> = subjects.iter().map(|_| None).collect();
    for ((number, grid), [left, top]) in numbers.into_iter().zip(grids).zip(corners) {
        let [name, extents] = label(&subjects[number]);
        canvas.write([left, top], &name, Ink::TEXT);
        canvas.write([left, top + LINE_HEIGHT], &extents, Ink::FAINT_TEXT);
        panels[number] = Some(Panel::new(&subjects[number], grid, [left, top + LABEL_HEIGHT]));
    }
    (canvas, panels)
}
