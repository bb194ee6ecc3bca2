//! A profile as the cells of a table, for a terminal or a page.

use super::{FuncProfile, Profile};
use crate::error::count;
use std::fmt;
use std::time::Duration;

pub(crate) const COLUMNS: [&str; 7] =
    ["function", "time", "share", "threads", "memory", "computed", "includes"];
const NAMES_SHOWN: usize = 3;
const NOTHING: &str = "-";

pub(crate) fn bytes(count: usize) -> String {
    let (unit, name) = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")]
        .into_iter()
        .find(|&(unit, _)| count >= unit)
        .unwrap_or((1, "B"));
    format!("{:.*} {name}", usize::from(unit > 1), count as f64 / unit as f64)
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}

/// A name with nothing in it that would move a terminal's cursor.
pub(crate) fn printable(name: &str) -> String {
    let spell = |c: char| if c.is_control() { c.escape_debug().collect() } else { c.to_string() };
    name.chars().map(spell).collect()
}

impl FuncProfile {
    fn cells(&self) -> [String; 7] {
        let when = |is_known: bool, text: String| if is_known { text } else { NOTHING.to_owned() };
        let shown = self.includes.iter().rev().take(NAMES_SHOWN).map(|name| printable(name));
        let more = self.includes.len().saturating_sub(NAMES_SHOWN);
        let includes: Vec<_> = shown.chain((more > 0).then(|| format!("{more} more"))).collect();
        [
            printable(&self.name),
            when(self.share > 0.0, milliseconds(self.time)),
            when(self.share > 0.0, percent(self.share)),
            when(self.share > 0.0, format!("{:.1}", self.threads_busy)),
            when(self.peak_bytes > 0, bytes(self.peak_bytes)),
            self.recomputation.map_or(NOTHING.to_owned(), |times| format!("{times:.2}x")),
            includes.join(", "),
        ]
    }
}

impl Profile {
    /// The share of the time in which no thread was computing a function.
    pub(crate) fn other_share(&self) -> f64 {
        let rest = 1.0 - self.funcs.iter().map(|func| func.share).sum::<f64>();
        if self.samples == 0 { 0.0 } else { rest.max(0.0) }
    }

    /// The cells and the share of each function, the slowest first, and then of the rest.
    pub(crate) fn rows(&self) -> Vec<([String; 7], f64)> {
        let mut rows: Vec<_> = self.funcs.iter().map(|func| (func.cells(), func.share)).collect();
        rows.sort_by(|a, b| b.1.total_cmp(&a.1));
        let share = self.other_share();
        let (time, percent) = (milliseconds(self.time.mul_f64(share)), percent(share));
        let cells = ["(other)", &time, &percent, "", "", "", "checks, copies, waking threads"];
        rows.extend((share >= 0.0005).then(|| (cells.map(str::to_owned), share)));
        rows
    }

    pub(crate) fn summary(&self) -> String {
        let copies = match self.padded_copies {
            0 => String::new(),
            1 => ", 1 padded copy".to_owned(),
            many => format!(", {many} padded copies"),
        };
        format!(
            "{} a run on {}, with {} of heap{copies}; {} of {}",
            milliseconds(self.time),
            count(self.threads, "thread"),
            bytes(self.peak_scratch_bytes),
            count(self.samples, "sample"),
            count(self.runs as usize, "run"),
        )
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = self.rows().into_iter().map(|row| row.0);
        let rows: Vec<_> = [COLUMNS.map(str::to_owned)].into_iter().chain(cells).collect();
        let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: [usize; 7] = std::array::from_fn(|column| widest(column).unwrap_or(0).min(60));
        f.write_str(&self.summary())?;
        for [name, figures @ .., includes] in &rows {
            let mut line = format!("{name:0$}", widths[0]);
            line.extend(figures.iter().zip(&widths[1..]).map(|(cell, &n)| format!("  {cell:>n$}")));
            write!(f, "\n{}", format!("{line}  {includes}").trim_end())?;
        }
        Ok(())
    }
}
