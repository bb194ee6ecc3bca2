//! Update definitions: folds, scans, scatters and searches, with predicates and early exits.

use super::algorithm::tuple;
use super::{Generator, Source, Theme, VARS};
use oxyhalide::Type;

impl Generator {
    pub(super) fn update(&mut self, func: usize, callees: &[usize]) {
        let Source { name, types, rank, .. } = self.sources[func].clone();
        self.domain_vars.clear();
        if self.theme == Theme::DotProducts {
            return self.dot_product(func, callees);
        }
        let domain = self.chance_in(Theme::Reductions, 95, 70).then(|| self.domain());
        let is_pure: Vec<bool> = (0..rank).map(|_| self.chance(75)).collect();
        self.pure_vars = (0..rank).filter(|&d| is_pure[d]).map(|d| VARS[d]).collect();
        let written: Vec<String> =
            (0..rank).map(|d| if is_pure[d] { VARS[d].into() } else { self.written() }).collect();
        // A scan reads other points than it writes.
        let is_scan = self.chance_in(Theme::Reductions, 15, 50);
        let read = (0..rank).map(|d| match is_scan && !is_pure[d] {
            true => format!("{} + {}", written[d], self.pick(&[-1, -1, -2, 1])),
            false => written[d].clone(),
        });
        let own = format!("{name}({})", read.collect::<Vec<_>>().join(", "));
        let old = |element: usize| {
            if types.len() == 1 { own.clone() } else { format!("{own}[{element}]") }
        };

        let mut conditions = 0;
        if let Some(domain) = &domain {
            while conditions < 2 && self.chance_in(Theme::Reductions, 45, 25) {
                let predicate = self.predicate();
                self.define(format!("{domain}.only_if({predicate})"));
                conditions += 1;
            }
            if self.chance(12) {
                let stop = match self.chance(50) {
                    true => format!("eq(u8({}) % 4, 1)", old(0)),
                    false => self.predicate(),
                };
                self.define(format!("{domain}.stop_when({stop})"));
                conditions += 1;
            }
        }

        let new: Vec<String> = types.iter().map(|&ty| self.operand(ty, callees)).collect();
        let is_search = types.len() > 1 && self.chance(50);
        let contest = format!("{}({}, {})", self.word("lt gt"), new[0], old(0));
        let values = types.iter().enumerate().map(|(element, &ty)| match () {
            _ if is_search => format!("select({contest}, {}, {})", new[element], old(element)),
            _ if element > 0 && self.chance(15) => format!("undef({ty})"),
            _ if element > 0 && self.chance(20) => format!("{ty}({})", old(element - 1)),
            _ => self.fold(ty, &old(element), &new[element]),
        });
        let mut values = tuple(values.collect());
        if let Some(domain) = domain {
            values = format!("over({domain}, {values})");
        }
        self.add_stage(func, format!("{name}({}) = {values}", written.join(", ")), conditions);
        if is_pure.contains(&false) {
            self.is_local = false;
            self.sources[func].spread += 10;
        }
    }

    fn dot_product(&mut self, func: usize, callees: &[usize]) {
        let Source { name, types, rank, .. } = self.sources[func].clone();
        let (domain, extent) = (self.new_name("r"), self.word("2 4 4 8 16 16 32 35 64 n"));
        self.define(format!("{domain} = rdom([0, {extent}])"));
        let along =
            self.pick(&["", "", "x + ", "x * 2 + ", "x * 4 + "][..if rank > 0 { 5 } else { 1 }]);
        let [a, b] = [callees[0], callees[callees.len() - 1]].map(|callee| {
            let first = format!("{}{domain}.x", if self.chance(70) { along } else { "" });
            let rest = (1..3).map(|dim| if dim < rank { VARS[dim].into() } else { "0".into() });
            let at = [first].into_iter().chain(rest).take(self.sources[callee].rank).collect();
            self.sources[callee].spread = 20;
            self.call_at(types[0], callee, at)
        });
        let own = format!("{name}({})", VARS[..rank].join(", "));
        self.add_stage(func, format!("{own} = over({domain}, {own} + {a} * {b})"), 0);
        self.is_local = false;
    }

    fn domain(&mut self) -> String {
        let (name, rank) = (self.new_name("r"), self.pick(&[1, 1, 1, 2, 2, 3]));
        let extents = match rank {
            1 => "0 1 2 3 3 4 5 7 8 16 19 32 n n k",
            2 => "1 2 3 3 4 5 8 n k",
            _ => "1 2 2 3 k",
        };
        let ranges = (0..rank)
            .map(|_| format!("[{}, {}]", self.word("0 0 0 0 1 -1 -2 p"), self.word(extents)));
        let ranges = ranges.collect::<Vec<_>>().join(", ");
        self.define(format!("{name} = rdom({ranges})"));
        self.domain_vars = VARS[..rank].iter().map(|var| format!("{name}.{var}")).collect();
        name
    }

    /// A coordinate to write at, other than the dimension's own variable.
    fn written(&mut self) -> String {
        if self.domain_vars.is_empty() {
            return self.word("0 1 2 5 -1 p").into();
        }
        let vars = self.domain_vars.clone();
        let (r, other) = (self.pick(&vars), self.pick(&vars));
        match self.rng.u32(..12) {
            0..=4 => r,
            5 => format!("{} - {r}", self.rng.i32(0..12)),
            6 => format!("{r} * {} + {other}", self.rng.i32(2..5)),
            7 => format!("{r} {} {}", self.word("/ %"), self.rng.i32(2..5)),
            8 => self.word("0 1 p").into(),
            _ => self.data_dependent(),
        }
    }

    fn predicate(&mut self) -> String {
        let r = self.pick(&self.domain_vars.clone());
        let (other, compare) = (self.variable(), self.word("lt le gt ge lt le eq ne"));
        match self.rng.u32(..8) {
            0..=2 => format!("{compare}({r}, {other} + {})", self.rng.i32(-2..3)),
            3 => format!(
                "{compare}({r} * {} + {other}, {})",
                self.rng.i32(-2..4),
                self.word("2 5 n p")
            ),
            4 => format!("ne(({r} + {other}) % {}, 0)", self.rng.i32(2..4)),
            5 => format!("le({r} * {r} + {other} * {other}, {})", self.rng.i32(1..60)),
            _ => self.value(Type::Bool, 1),
        }
    }

    fn operand(&mut self, ty: Type, callees: &[usize]) -> String {
        if !(ty.is_integer() && ty.bits() >= 16 && self.chance(20)) {
            return self.mixture(ty, callees);
        }
        // The shape of a dot product.
        let [a, b] = [(); 2].map(|()| {
            let (narrow, callee) =
                (self.pick(&[Type::U8, Type::I8, Type::I16]), self.pick(callees));
            self.call(narrow, callee)
        });
        format!("{ty}({a}) * {ty}({b})")
    }

    fn fold(&mut self, ty: Type, old: &str, new: &str) -> String {
        match self.rng.u32(..16) {
            _ if ty == Type::Bool => format!("{old} {} ({new})", self.word("^ ^ & |")),
            0..=6 => format!("{old} + ({new})"),
            7 => format!("{old} - ({new})"),
            8 => format!("({new}) {} {old}", self.word("+ - *")),
            9 | 10 => format!("{}({old}, {new})", self.word("min max")),
            11 if ty.is_integer() => format!("{old} {} ({new})", self.word("^ ^ & |")),
            12 if ty.is_integer() => format!("saturating_add({old}, {new})"),
            13 => new.into(),
            _ => format!("{old} * 3 + ({new})"),
        }
    }
}
