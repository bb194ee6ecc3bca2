//! The directives that shape one stage's loops.

use super::{Generator, Theme};
use crate::build::TAILS;
use crate::parse::parse;
use std::collections::HashMap;

/// How many times over vectors and unrolling may multiply a body.
const MAX_LANES: usize = 64;
const MAX_COPIES: usize = 8;
/// In a kernel, each lane is a copy.
const MAX_GPU_LANES: usize = 8;

/// What the loops around a place do to the code there.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Widening {
    pub lanes: usize,
    pub copies: usize,
    pub threads: usize,
    pub is_on_gpu: bool,
}

impl Widening {
    pub const NONE: Widening = Widening { lanes: 1, copies: 1, threads: 1, is_on_gpu: false };

    pub fn times(self, other: Widening) -> Widening {
        Widening {
            lanes: self.lanes * other.lanes,
            copies: self.copies * other.copies,
            threads: self.threads * other.threads,
            is_on_gpu: self.is_on_gpu || other.is_on_gpu,
        }
    }
}

/// One stage as it is being scheduled.
#[derive(Clone)]
pub(super) struct Nest {
    /// As a case names it, such as `f1.update(0)`.
    pub stage: String,
    /// The loops whose extents are small constants.
    pub extents: HashMap<String, usize>,
    /// The loops that are vectors, unrolled or on a GPU.
    pub widened: HashMap<String, Widening>,
    /// Those and the loops around the stage, together.
    pub total: Widening,
    /// The directives that were accepted.
    pub history: Vec<String>,
}

impl Nest {
    pub fn new(stage: String, around: Widening) -> Nest {
        let (extents, widened, history) = Default::default();
        Nest { stage, extents, widened, total: around, history }
    }
}

impl Generator {
    /// Innermost first, with the inner loops that have no name.
    pub(super) fn all_loops(&mut self, nest: &Nest) -> Vec<String> {
        let stage = parse(&nest.stage).and_then(|term| self.scope.evaluate(&term)?.stage());
        stage.expect("it was defined").loops().iter().map(ToString::to_string).collect()
    }

    /// The loops that can be named, and are neither vectors nor unrolled.
    pub(super) fn plain_loops(&mut self, nest: &Nest) -> Vec<String> {
        let mut loops = self.all_loops(nest);
        loops.retain(|name| !name.contains(".inner") && !nest.widened.contains_key(name));
        loops
    }

    pub(super) fn apply(&mut self, nest: &mut Nest, directive: String) -> bool {
        let is_legal = self.direct(format!("{}.{directive}", nest.stage));
        nest.history.extend(is_legal.then_some(directive));
        is_legal
    }

    pub(super) fn tail(&mut self) -> String {
        match self.rng.u32(..10) {
            0..=2 => String::new(),
            3..=8 => format!(", {:?}", self.pick(&TAILS[1..4])),
            _ => format!(", {:?}", self.pick(TAILS)),
        }
    }

    /// Splits, fuses and reorders.
    pub(super) fn reshape(&mut self, nest: &mut Nest, steps: usize) {
        for _ in 0..steps {
            let mut loops = self.plain_loops(nest);
            let (in_order, tail) = (loops.clone(), self.tail());
            self.rng.shuffle(&mut loops);
            let [outer, inner] = [(); 2].map(|()| self.new_name("v"));
            let by = self.word("1 2 2 3 3 4 4 5 7 8 8 16 k");
            match (self.rng.u32(..20), &loops[..]) {
                (0..=3, [_, _, ..]) => {
                    let named = self.rng.usize(2..=loops.len());
                    self.apply(nest, format!("reorder({})", loops[..named].join(", ")));
                }
                (4 | 5, [a, b, ..]) => {
                    let first = self.rng.usize(..loops.len() - 1);
                    let (a, b) = if self.chance(70) {
                        (&in_order[first], &in_order[first + 1])
                    } else {
                        (a, b)
                    };
                    if self.apply(nest, format!("fuse({a}, {b}, {outer})")) {
                        let both = nest.extents.get(a).zip(nest.extents.get(b)).map(|(a, b)| a * b);
                        nest.extents.extend(both.map(|extent| (outer, extent)));
                    }
                }
                (6..=8, [_, _, ..]) => {
                    let [a, b] = [2, 1].map(|back| &in_order[loops.len() - back]);
                    let (height, rows) = (self.rng.usize(2..=4), self.new_name("v"));
                    let tile = format!(
                        "tile([{a}, {b}], [{a}, {b}], [{inner}, {rows}], [{by}, {height}]{tail})"
                    );
                    if self.apply(nest, tile) {
                        nest.extents.extend(by.parse().ok().map(|extent| (inner, extent)));
                        nest.extents.insert(rows, height);
                    }
                }
                (9, [old, ..]) => _ = self.apply(nest, format!("rename({old}, {outer})")),
                (_, [old, ..]) => {
                    let split = format!("split({old}, {outer}, {inner}, {by}{tail})");
                    if self.apply(nest, split) {
                        let by: Option<usize> = by.parse().ok();
                        let blocks =
                            nest.extents.get(old).zip(by).map(|(all, by)| all.div_ceil(by));
                        nest.extents.extend(by.map(|extent| (inner, extent)));
                        nest.extents.extend(blocks.map(|extent| (outer, extent)));
                    }
                }
                _ => {}
            }
        }
    }

    /// Makes loops vectors, unrolled or parallel, and chooses how they are partitioned.
    pub(super) fn choose_kinds(&mut self, nest: &mut Nest) {
        if self.theme == Theme::DotProducts || self.chance_in(Theme::Arithmetic, 90, 45) {
            self.widen(nest, true);
        }
        if self.chance_in(Theme::DotProducts, 60, 6) {
            self.widen(nest, true);
        }
        if self.chance(22) {
            self.widen(nest, false);
        }
        if self.gpu.is_some() {
            self.onto_gpu(nest);
        }
        let loops = self.plain_loops(nest);
        let Some(outermost) = loops.last() else { return };
        let any = self.pick(&loops);
        if self.chance(15) {
            let var = if self.chance(75) { outermost } else { &any };
            let tasks = if self.chance(30) {
                format!(", {}{}", self.word("2 3 k"), self.tail())
            } else {
                String::new()
            };
            if self.apply(nest, format!("parallel({var}{tasks})")) && self.chance(8) {
                self.apply(nest, format!("serial({var})"));
            }
        }
        let policy = self.word("Always Always Never Auto");
        match self.rng.u32(..20) {
            0 | 1 => self.apply(nest, format!("partition({any}, {policy})")),
            2 => self.apply(nest, format!("partition_all({policy})")),
            _ => false,
        };
    }

    fn widen(&mut self, nest: &mut Nest, is_vector: bool) {
        let loops = self.plain_loops(nest);
        let Some(innermost) = loops.first() else { return };
        let var = if self.chance(70) { innermost.clone() } else { self.pick(&loops) };
        let most = if self.gpu.is_some() { MAX_GPU_LANES } else { MAX_LANES };
        let (verb, room, sizes) = match is_vector {
            true => {
                ("vectorize", most / nest.total.lanes, &[2, 3, 4, 4, 4, 5, 8, 8, 8, 16, 16, 32][..])
            }
            false => ("unroll", MAX_COPIES / nest.total.copies, &[2, 2, 3, 4][..]),
        };
        let whole = nest.extents.get(&var).copied().filter(|_| self.chance(80));
        let (size, tail) = (whole.unwrap_or(self.pick(sizes)), self.tail());
        let (directive, name) = match whole {
            Some(_) => (format!("{verb}({var})"), var),
            None => (format!("{verb}({var}, {size}{tail})"), format!("{var}.inner")),
        };
        if size <= room && self.apply(nest, directive) {
            let (lanes, copies) = if is_vector { (size, 1) } else { (1, size) };
            nest.total = nest.total.times(Widening { lanes, copies, ..Widening::NONE });
            nest.widened.insert(name, Widening { lanes, copies, ..Widening::NONE });
        }
    }

    /// Adds a variant of the stage that keeps the names of its loops.
    pub(super) fn specialize(&mut self, nest: &Nest) {
        let condition =
            self.pick(&["eq(k, 2)", "lt(p, 1)", "gt(n, 2) & ne(p, 0)", "eq(n, 4)", "eq(p, 0)"]);
        let mut variant =
            Nest { stage: format!("{}.specialize({condition})", nest.stage), ..nest.clone() };
        // Naming a specialization again would add another.
        let name = self.new_name("s");
        if self.direct(format!("{name} = {}", variant.stage)) {
            variant.stage = name;
            self.choose_kinds(&mut variant);
            if self.chance(15) {
                self.direct(format!("{}.specialize_fail()", nest.stage));
            }
        }
    }
}
