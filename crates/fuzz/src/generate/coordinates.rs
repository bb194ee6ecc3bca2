//! Calls, and the coordinates that they read at. Every coordinate has bounds, and modest ones.

use super::{Generator, Source, Theme, VARS};
use oxyhalide::Type;

impl Generator {
    /// One element of a source near the current point, as a `ty`.
    pub(super) fn call(&mut self, ty: Type, callee: usize) -> String {
        let mut spread = 1;
        let coordinates = (0..self.sources[callee].rank).map(|dim| {
            let (coordinate, width) = self.coordinate(dim);
            spread *= width;
            coordinate
        });
        let coordinates = coordinates.collect();
        self.sources[callee].spread = self.sources[callee].spread.max(spread);
        self.call_at(ty, callee, coordinates)
    }

    pub(super) fn call_at(&mut self, ty: Type, callee: usize, coordinates: Vec<String>) -> String {
        let Source { name, types, .. } = &self.sources[callee];
        let (element, mut call) =
            (self.rng.usize(..types.len()), format!("{name}({})", coordinates.join(", ")));
        if types.len() > 1 {
            call += &format!("[{element}]");
        }
        if types[element] == ty { call } else { format!("{ty}({call})") }
    }

    /// An entry of the table, if the case has one, at an index that is data.
    pub(super) fn lookup(&mut self, ty: Type) -> Option<String> {
        let (table, callee) = (self.table?, self.pick(&self.callable.clone()));
        let (data, size) =
            (self.call(Type::I32, callee), self.pick(&[2, 4, 5, 8, 16, 17, 32, 50, 64, 128]));
        let index = match self.rng.u8(..6) {
            0 => format!("i32(u8({data}))"),
            1 => format!("i32(u8({data}) >> {})", self.rng.u8(1..7)),
            2 => format!("{data} % {size}"),
            3 => format!("i32(i8({data}) / 16)"),
            _ => format!("clamp({data}, {}, {})", self.word("0 0 -3"), size - 1),
        };
        Some(self.call_at(ty, table, vec![index]))
    }

    /// Any variable of the current definition, or a parameter if it has none.
    pub(super) fn variable(&mut self) -> String {
        let pure = self.pure_vars.iter().map(|&var| var.to_owned());
        let all: Vec<String> = pure.chain(self.domain_vars.clone()).collect();
        if all.is_empty() { "p".into() } else { self.pick(&all) }
    }

    /// The variable of this dimension, with one of the domain if there is any.
    fn natural(&mut self, dim: usize) -> (String, usize) {
        let r = self.domain_vars.get(dim).cloned();
        let r =
            r.or_else(|| self.rng.choice(&self.domain_vars).cloned().filter(|_| self.rng.bool()));
        match (self.pure_vars.contains(&VARS[dim]), r) {
            (true, None) => (VARS[dim].into(), 1),
            (true, Some(r)) if self.chance(75) => (format!("({} + {r})", VARS[dim]), 6),
            (_, r) => {
                self.is_local = false;
                (r.unwrap_or_else(|| self.variable()), 8)
            }
        }
    }

    /// A coordinate, and roughly how many values it adds to the region of a point.
    fn coordinate(&mut self, dim: usize) -> (String, usize) {
        let (var, width) = self.natural(dim);
        let unusual = match self.theme {
            Theme::Arithmetic => return (var, width),
            Theme::Bounds => 55,
            Theme::Anything => 18,
            _ => 7,
        };
        if !self.chance(unusual) {
            return match self.pick(&[0, 0, 0, 0, -1, -1, 1, 1, -2, 2, 3]) {
                0 => (var, width),
                ..0 => (format!("{var} - {}", self.rng.i32(1..=2)), width + 2),
                offset => (format!("{var} + {offset}"), width + 2),
            };
        }
        self.is_local = false;
        let depth = u32::from(self.chance_in(Theme::Bounds, 50, 15));
        (self.distorted(var, depth), width + 7)
    }

    fn distorted(&mut self, mut v: String, depth: u32) -> String {
        if depth > 0 {
            v = format!("({})", self.distorted(v, depth - 1));
        }
        let (c, m, other) = (self.rng.i32(-3..=3), self.rng.i32(2..=4), self.variable());
        match self.rng.u32(..30) {
            0..=2 => format!("{v} * 2 + {c}"),
            3..=6 => format!("({v} + {c}) / {m}"),
            7 => format!("{c} - {v}"),
            8 => format!("{v} {} {other}", self.word("+ -")),
            9 => other,
            10 => format!("{v} % {}", self.word("2 3 8 -3 k p")),
            11 => format!("{v} / {}", self.word("-1 -2 k p")),
            12 => format!("{v} {} 0 + {other}", self.word("/ %")),
            13 => format!(
                "{v} {}",
                self.pick(&["+ p", "- n", "* clamp(p, -1, 2)", "/ 2 * 2", ">> 1", "<< 1"])
            ),
            14 => self.word("0 1 -2 p").into(),
            15 => format!("{}({v}, {})", self.word("min max"), self.pick(&["0", "5", "n", &other])),
            16 => {
                format!("clamp({}({v}), {c}, {})", self.word("likely i32"), self.word("4 9 20 n"))
            }
            17..=19 => {
                let (compare, edge) =
                    (self.word("lt le gt ge eq ne"), self.pick(&["0", "3", "p", &other]));
                let otherwise =
                    self.pick(&[format!("{v} - 2"), format!("{m} - {v}"), c.to_string()]);
                format!("select({compare}({v}, {edge}), {v} + {c}, {otherwise})")
            }
            20 => format!("select({}, {v} + {c}, {v} / {m})", self.value(Type::Bool, 0)),
            21 | 22 => {
                let (narrow, offset) = (self.word("u8 i8"), self.pick(&[0, 3, 120, 250, -125]));
                format!("i32({narrow}({v} + {offset})) {}", self.pick(&["/ 16", "% 11", ">> 5"]))
            }
            23 => format!("i32({}({v}) * {m} + 1) % 13", self.word("u8 i8 u16 i16 u32 i64 u64")),
            24 => {
                format!("i32({})", self.pick(&[format!("abs({v})"), format!("absd({v}, {other})")]))
            }
            25 => format!("{v} & {}", self.word("1 6 7 15")),
            26 => {
                let rounding = self.word("floor ceil round trunc f32");
                format!("i32({rounding}(f32({v}) * {} + 0.5))", self.word("0.7 1.5 -0.3"))
            }
            27 => format!("{v} + {}", self.data_dependent()),
            _ => self.data_dependent(),
        }
    }

    /// A coordinate that is read from a source.
    pub(super) fn data_dependent(&mut self) -> String {
        self.is_local = false;
        let callee = self.pick(&self.callable.clone());
        let at = (0..self.sources[callee].rank).map(|dim| self.natural(dim).0).collect();
        let data = self.call_at(Type::I32, callee, at);
        match self.rng.u32(..8) {
            0 | 1 => format!("clamp({data}, {}, {})", self.word("0 -2 p"), self.word("3 9 n")),
            2 | 3 => format!("{data} % {}", self.word("2 5 8 k")),
            4 => format!("({data} & 7)"),
            5 => format!("i32(u8({data}) {})", self.pick(&[">> 5", "/ 40", "% 6"])),
            6 => format!("i32(min(u16({data}), 6))"),
            _ => format!("i32(clamp(f32(i16({data})) * 0.5, -2, 6))"),
        }
    }
}
