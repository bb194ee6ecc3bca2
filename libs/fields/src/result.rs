//! The result file.

use crate::quadratic::Decic;
use crate::text::{self, Cursor, Parsed};
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;

const COMPLETE: &str = "The search is complete. Stats:";
const TESTS: [&str; 3] = ["PolDisc", "irreducibility", "field disc"];

/// How many polynomials reached each stage of a search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Those that met every bound.
    pub inspected: u64,
    /// Those whose discriminant is a square, apart from its sign and the unit's primes.
    pub square: u64,
    /// Those of them that are irreducible.
    pub irreducible: u64,
    /// Those of them whose field is unramified outside the unit's primes.
    pub found: u64,
}

impl Counts {
    pub(crate) fn stages(self) -> [u64; 4] {
        [self.inspected, self.square, self.irreducible, self.found]
    }

    pub(crate) fn of_stages([inspected, square, irreducible, found]: [u64; 4]) -> Counts {
        Counts { inspected, square, irreducible, found }
    }

    pub(crate) fn add(&mut self, more: Counts) {
        *self = Counts::of_stages([0, 1, 2, 3].map(|at| self.stages()[at] + more.stages()[at]));
    }
}

/// What a result file holds.
#[derive(Default)]
pub(crate) struct ResultFile {
    /// With their line numbers.
    pub polynomials: Vec<(usize, Decic)>,
    /// The counts of the summary, if the file ends with a whole one.
    pub summary: Option<Counts>,
}

impl ResultFile {
    pub fn read(path: &Path) -> Result<ResultFile> {
        ResultFile::parse(&text::read(path)?).map_err(|mistake| -> Error { mistake.in_file(path) })
    }

    fn parse(text: &str) -> Parsed<ResultFile> {
        let mut lines: Vec<Cursor> = text::lines(text).collect();
        // A search that was killed may have left half a line, which can look like a whole one.
        let has_ended = text[text.trim_end().len()..].contains('\n');
        lines.pop_if(|last| !has_ended && last.peek() != Some('#'));

        let (mut file, mut comments) = (ResultFile::default(), Vec::new());
        for mut line in lines {
            if line.eat("#") {
                comments.push(line);
            } else {
                file.polynomials.push((line.number(), line.monic()?));
                comments.clear();
            }
        }
        file.summary = comments.windows(6).rev().find_map(summary);
        Ok(file)
    }
}

fn summary(lines: &[Cursor]) -> Option<Counts> {
    let after = |at: usize, label: &str| {
        let mut line = lines[at];
        line.eat(&label.replace(' ', "")).then_some(line)
    };
    let count = |at: usize, label: &str| after(at, label)?.within("", 0, i64::MAX).ok();
    after(0, COMPLETE)?;
    let mut stages = [count(1, "Inspected")? as u64; 4];
    for (at, test) in TESTS.iter().enumerate() {
        stages[at + 1] = count(at + 2, &format!("Num Polys passing {test} test ="))? as u64;
    }
    after(5, "Elapsed Time").map(|_| Counts::of_stages(stages))
}

/// The six lines that end a result.
pub(crate) struct Summary {
    pub counts: Counts,
    pub seconds: u64,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "#   {COMPLETE}\n#   Inspected {} polynomials.", self.counts.inspected)?;
        for (test, pair) in TESTS.iter().zip(self.counts.stages().windows(2)) {
            let share = percentage(pair[1], pair[0]);
            writeln!(f, "#   Num Polys passing {test} test = {} ({share}%).", pair[1])?;
        }
        writeln!(f, "#   Elapsed Time = {} (sec)", self.seconds)
    }
}

/// Rounded to single precision, and written as by C's `%g`.
fn percentage(part: u64, whole: u64) -> String {
    if part == 0 || whole == 0 {
        return "0".into();
    }
    let value = f64::from((100.0 * part as f64 / whole as f64) as f32);
    let scientific = format!("{value:.5e}");
    let (digits, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let short = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    match exponent.parse::<i32>().expect("an exponent is an integer") {
        exponent @ ..-4 => format!("{}e{exponent:03}", short(digits)),
        exponent => short(&format!("{value:.*}", (5 - exponent).max(1) as usize)),
    }
}

#[test]
fn percentages_are_written_as_c_writes_them() {
    let cases =
        [(145, 1831828), (108, 145), (19, 19), (1, 447258907), (1, 1000000), (0, 0), (1, 10)];
    let written = cases.map(|(part, whole)| percentage(part, whole));
    assert_eq!(written, ["0.00791559", "74.4828", "100", "2.23584e-07", "0.0001", "0", "10"]);
}
