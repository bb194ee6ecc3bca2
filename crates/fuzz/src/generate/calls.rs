//! The calls of a case: sizes, layouts, parameters and threads.

use super::{Generator, Source, Theme};
use crate::parse::parse;

const CALLS: usize = 4;

impl Generator {
    pub(super) fn calls(&mut self) {
        for call in 0..CALLS {
            // Far from the origin only if the regions stay small there.
            let is_far = self.is_local
                && self.sources.iter().all(|s| !s.is_extended && !s.name.starts_with('e'));
            let origin =
                if is_far && self.chance(10) { self.pick(&[1 << 30, -1 << 30, 65_530]) } else { 0 };
            let mut settings = vec![
                format!("data = {}", self.rng.u16(1..1000)),
                format!("n = {}", self.word("0 1 2 3 4 4 5 7 9 -1")),
                format!("k = {}", self.rng.u8(1..=5)),
                format!("p = {}", self.rng.i8(-3..=4)),
            ];
            settings.extend(self.chance(40).then(|| "guard = Start".into()));
            settings.extend(self.chance(30).then(|| format!("threads = {}", self.rng.u8(2..=4))));
            for Source { name, rank, is_image, is_extended, is_output, .. } in self.sources.clone()
            {
                let region = match () {
                    _ if is_output => self.region(rank, origin, call),
                    _ if is_extended => self.region(rank, 0, 1),
                    _ if is_image && self.chance(25) => {
                        format!("needed.margin({})", self.word("1 2 9"))
                    }
                    _ if is_image => "needed".into(),
                    _ => continue,
                };
                let layout = self.layout(rank);
                settings.push(format!("{name} = {region}{layout}"));
            }
            self.case.calls.extend(parse(&format!("call({})", settings.join(", "))));
        }
    }

    /// Call 0 is large enough for loops to reach their steady state, and only the last is ever empty.
    fn region(&mut self, rank: usize, origin: i32, call: usize) -> String {
        let ranges = (0..rank).map(|dim| {
            let extents = match (call, rank, dim) {
                (0, ..) if self.theme == Theme::Arithmetic => "257 300",
                (0, 1, _) => "37 64 67 101",
                (0, 2, 0) => "17 19 24 32 37",
                (0, 2, _) => "9 11 13 16 17",
                (0, _, 0) => "9 13 17",
                (0, ..) => "4 5 7",
                (_, 1, _) => "1 1 2 3 4 5 7 8 9 13 15 16 17 31 33",
                (_, 2, _) | (_, _, 0) => "1 1 2 3 3 4 5 7 8 11 16",
                _ => "1 2 3 5",
            };
            let extent = if call == CALLS - 1 && self.chance(8) { "0" } else { self.word(extents) };
            let min = if self.chance(45) { 0 } else { self.rng.i32(-9..=9) };
            format!("[{}, {extent}]", origin + min)
        });
        format!("[{}]", ranges.collect::<Vec<_>>().join(", "))
    }

    fn layout(&mut self, rank: usize) -> String {
        let dim = self.rng.usize(..rank.max(1));
        let changes = [
            ("pad", 20, self.rng.usize(1..4)),
            ("gap", 6, 1),
            ("flip", 12, dim),
            ("innermost", 8, dim),
        ];
        let chosen = changes.into_iter().filter(|change| self.chance(change.1));
        chosen.map(|(name, _, amount)| format!(".{name}({amount})")).collect()
    }
}
