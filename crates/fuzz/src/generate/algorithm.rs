//! The inputs, the functions and their pure definitions.

use super::{Generator, Source, Theme, VARS};
use crate::term::Term;
use oxyhalide::Type;

impl Generator {
    pub(super) fn algorithm(&mut self) {
        // `n` is a count, `k` a factor and `p` any small number.
        for name in ["n", "k", "p"] {
            self.define(format!("{name} = param(i32)"));
        }
        if self.chance(30) {
            self.define("k.set_range(1, 5)".into());
        }
        let rank = match self.theme {
            Theme::Arithmetic => 1,
            _ => self.pick(&[1, 1, 2, 2, 2, 2, 2, 3]),
        };
        let inputs = if self.theme == Theme::Arithmetic { 3 } else { self.rng.usize(1..=2) };
        for name in &["a", "b", "c"][..inputs] {
            self.input(name, rank);
        }
        if self.chance_in(Theme::Arithmetic, 35, 8) {
            self.lookup_table();
        }
        let count = match self.theme {
            Theme::Arithmetic | Theme::DotProducts => 1,
            Theme::Reductions | Theme::Bounds => self.rng.usize(1..=3),
            Theme::Sharing => self.rng.usize(3..=4),
            Theme::Anything | Theme::Sliding => self.rng.usize(2..=4),
        };
        let mut unread = self.callable.clone();
        let mut outputs = Vec::new();
        for left in (0..count).rev() {
            let is_sibling = self.chance_in(Theme::Sharing, 75, 15) && left > 0;
            let callees = match unread.is_empty() || (is_sibling && unread.len() < 3) {
                true => vec![self.pick(&self.callable.clone())],
                false => std::mem::take(&mut unread),
            };
            let mut func = self.function(rank, callees, left == 0);
            if left == 0 || self.chance(8) {
                self.sources[func].is_output = true;
                outputs.push(self.sources[func].name.clone());
            } else if self.chance(8) {
                func = self.stand_in(func);
            }
            if !(self.sources[func].is_output && self.chance(50)) {
                unread.push(func);
                // Siblings leave each other alone, so that they can share loops.
                if self.theme != Theme::Sharing || self.chance(30) {
                    self.callable.push(func);
                }
            }
        }
        self.define(format!("outputs({})", outputs.join(", ")));
    }

    fn near(&mut self, rank: usize) -> usize {
        if self.chance(88) { rank } else { self.rng.usize(..=3) }
    }

    fn input(&mut self, name: &str, rank: usize) {
        let (mut ty, rank, is_extended) = (self.value_type(), self.near(rank), self.chance(40));
        if self.widens {
            ty = self.pick(&[Type::U8, Type::U8, Type::I8, Type::I16]);
        }
        self.define(format!("{name} = input({ty}, {rank})"));
        let (name, types) = (name.to_owned(), vec![ty]);
        self.sources.push(Source {
            name,
            types,
            rank,
            is_image: true,
            is_extended,
            ..Source::default()
        });
        let image = self.sources.len() - 1;
        let read = if is_extended { self.extend(image, "") } else { image };
        self.callable.push(read);
    }

    fn lookup_table(&mut self) {
        let (ty, is_image) = (self.value_type(), self.chance(50));
        self.define(match is_image {
            true => format!("t = input({ty}, 1)"),
            false => format!("t(x) = {ty}(x * x * 37 + p)"),
        });
        let (name, types, stages) =
            ("t".into(), vec![ty], vec![Vec::new(); usize::from(!is_image)]);
        self.sources.push(Source {
            name,
            types,
            rank: 1,
            is_image,
            stages,
            spread: 256,
            ..Source::default()
        });
        self.table = Some(self.sources.len() - 1);
    }

    /// A boundary condition around a source.
    fn extend(&mut self, source: usize, region: &str) -> usize {
        let Source { name: inner, types, .. } = self.sources[source].clone();
        let kind = self.word(
            "repeat_edge repeat_edge repeat_edge constant_exterior constant_exterior \
             repeat_image mirror_image mirror_interior",
        );
        let outside: Vec<_> = types.iter().map(|&ty| self.constant(ty)).collect();
        let outside = if kind == "constant_exterior" {
            format!(", [{}]", outside.join(", "))
        } else {
            String::new()
        };
        let name = self.new_name("e");
        self.define(format!("{name} = {kind}({inner}{region}{outside})"));
        self.sources[source].spread = if kind.starts_with("repeat_edge") { 1 } else { 8 };
        self.add_copy(source, name)
    }

    /// Records a function that has the type of a source, and only reads that.
    pub(super) fn add_copy(&mut self, source: usize, name: String) -> usize {
        let Source { types, rank, .. } = self.sources[source].clone();
        self.sources.push(Source {
            name,
            types,
            rank,
            stages: vec![vec![source]],
            ..Source::default()
        });
        self.sources.len() - 1
    }

    /// A boundary condition or an extern stage that later functions read instead.
    fn stand_in(&mut self, func: usize) -> usize {
        let Source { name: inner, types, rank, .. } = self.sources[func].clone();
        if types == [Type::I32] && rank > 0 {
            let name = self.new_name("e");
            self.define(format!("{name} = extern_pairs({inner})"));
            let stage = self.add_copy(func, name);
            self.sources[stage].is_extern = true;
            return stage;
        }
        let ranges =
            (0..rank).map(|_| format!("[{}, {}]", self.rng.i32(-3..4), self.word("1 4 9 k")));
        let region = format!(", [{}]", ranges.collect::<Vec<_>>().join(", "));
        self.extend(func, &region)
    }

    fn function(&mut self, rank: usize, callees: Vec<usize>, is_last: bool) -> usize {
        let (name, rank) = (self.new_name("f"), self.near(rank));
        let width =
            if self.chance_in(Theme::Arithmetic, 60, 14) { self.rng.usize(2..=3) } else { 1 };
        let types: Vec<Type> = (0..width).map(|_| self.value_type()).collect();
        let is_dot = self.theme == Theme::DotProducts;
        let types = if is_dot {
            vec![self.pick(&[Type::I32, Type::I32, Type::U32, Type::I16])]
        } else {
            types
        };
        let updates = match self.chance_in(Theme::Reductions, 75, 22) {
            _ if is_dot => 1,
            true => self.pick(&[1, 1, 1, 2]),
            false => 0,
        };
        (self.pure_vars, self.domain_vars) = (VARS[..rank].to_vec(), Vec::new());
        let starts_plain = updates > 0 && self.chance(55);
        let in_place = starts_plain && is_last && self.chance(25);
        let values = types.iter().map(|&ty| match () {
            _ if in_place => format!("undef({ty})"),
            _ if starts_plain => self.constant(ty),
            _ => self.mixture(ty, &callees),
        });
        let values = tuple(values.collect());
        self.sources.push(Source { name: name.clone(), types, rank, ..Source::default() });
        let func = self.sources.len() - 1;
        self.add_stage(func, format!("{name}({}) = {values}", VARS[..rank].join(", ")), 0);
        (0..updates).for_each(|_| self.update(func, &callees));
        func
    }

    /// Defines a stage, and notes what it and the `conditions` lines before it call.
    pub(super) fn add_stage(&mut self, func: usize, text: String, conditions: usize) {
        self.define(text);
        let terms = self.case.algorithm.iter().rev().take(1 + conditions).flat_map(Term::walk);
        let calls = terms.filter(|term| matches!(term, Term::Apply(..)));
        let callees =
            calls.filter_map(|call| self.sources.iter().position(|s| s.name == call.head()));
        let callees = callees.filter(|&callee| callee != func).collect();
        self.sources[func].stages.push(callees);
    }
}

pub(super) fn tuple(values: Vec<String>) -> String {
    if values.len() == 1 { values.concat() } else { format!("[{}]", values.join(", ")) }
}
