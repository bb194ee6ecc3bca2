//! Makes a random case from a seed.
//!
//! Statements are written as text and run at once, so a directive that the API refuses is left out.

mod algorithm;
mod calls;
mod coordinates;
mod gpu;
mod loops;
mod sites;
mod storage;
mod updates;
mod values;

use crate::Case;
use crate::build::Scope;
use crate::parse::parse;
use crate::term::Term;
use fastrand::Rng;
use oxyhalide::{Backend, Target, Type};

/// The same seed gives the same case, on machines with the same instruction sets.
pub fn generate(seed: u64) -> Case {
    generate_for(seed, None)
}

/// With a back end, most stages are scheduled on its GPU. Both back ends get the same schedule.
pub fn generate_for(seed: u64, gpu: Option<Backend>) -> Case {
    let mut generator = Generator { gpu, ..Generator::new(seed) };
    generator.algorithm();
    generator.schedule();
    generator.calls();
    generator.case
}

/// What a case leans towards.
#[derive(Clone, Copy, PartialEq)]
enum Theme {
    Anything,
    /// A chain of stencils, stored outside the loops that they are computed in.
    Sliding,
    /// Siblings that share loops.
    Sharing,
    /// Folds with predicates, split by `rfactor` or made atomic.
    Reductions,
    /// Sums of products of narrow integers, atomic and in vectors.
    DotProducts,
    /// Coordinates whose bounds are hard to infer.
    Bounds,
    /// Deep expressions of every type, in vectors.
    Arithmetic,
}

const VARS: [&str; 3] = ["x", "y", "z"];

/// An input or a function.
#[derive(Clone, Default)]
struct Source {
    name: String,
    types: Vec<Type>,
    rank: usize,
    is_image: bool,
    /// An image that is read through a boundary condition, so that any size will do.
    is_extended: bool,
    is_extern: bool,
    is_output: bool,
    /// For each stage, the sources that it calls, once for each call.
    stages: Vec<Vec<usize>>,
    /// Roughly how many of its points one point of a reader needs.
    spread: usize,
    placed: sites::Placed,
}

struct Generator {
    rng: Rng,
    theme: Theme,
    gpu: Option<Backend>,
    case: Case,
    scope: Scope,
    sources: Vec<Source>,
    /// The variables of the definition being written.
    pure_vars: Vec<&'static str>,
    domain_vars: Vec<String>,
    /// The sources that it may call.
    callable: Vec<usize>,
    /// A source of one dimension that is only ever read at a coordinate made from data.
    table: Option<usize>,
    /// Whether every coordinate so far stays near the variable of its dimension.
    is_local: bool,
    /// Whether narrow inputs feed wide arithmetic, as in most work on images.
    widens: bool,
    names_made: usize,
}

impl Generator {
    fn new(seed: u64) -> Generator {
        use Theme::*;
        let mut rng = Rng::with_seed(seed);
        let themes = [
            Anything, Anything, Sliding, Sliding, Sliding, Sharing, Reductions, Reductions, Bounds,
            Arithmetic,
        ];
        let theme = if rng.u8(..25) == 0 { DotProducts } else { themes[rng.usize(..themes.len())] };
        let widens = theme == DotProducts || rng.u8(..4) == 0;
        let (case, scope, sources, pure_vars, domain_vars, callable, names_made) =
            Default::default();
        Generator {
            rng,
            theme,
            gpu: None,
            case,
            scope,
            sources,
            pure_vars,
            domain_vars,
            callable,
            table: None,
            is_local: true,
            widens,
            names_made,
        }
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    /// `often` under this theme, and `seldom` under the others.
    fn chance_in(&mut self, theme: Theme, often: u32, seldom: u32) -> bool {
        self.chance(if self.theme == theme { often } else { seldom })
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// One of the words of `choices`.
    fn word(&mut self, choices: &'static str) -> &'static str {
        self.pick(&choices.split_whitespace().collect::<Vec<_>>())
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.names_made += 1;
        format!("{stem}{}", self.names_made)
    }

    fn run(&mut self, text: &str) -> crate::Result<Term> {
        let line = parse(text).expect("the generator writes what it can read");
        self.scope.run(&line).map(|()| line)
    }

    fn define(&mut self, text: String) {
        let line = self.run(&text).unwrap_or_else(|error| panic!("`{text}` is refused: {error}"));
        self.case.algorithm.push(line);
    }

    /// Adds a directive to the schedule if it is legal.
    fn direct(&mut self, text: String) -> bool {
        self.run(&text).map(|line| self.case.schedule.push(line)).is_ok()
    }

    fn choose_target(&mut self) {
        let target = self.pick(&[Target::runnable(), vec![Target::host()]].concat()).to_string();
        let target = self.gpu.map_or(target, |backend| backend.name().into());
        let name = target.rsplit('-').next().filter(|&name| name != std::env::consts::OS);
        let name = name.unwrap_or(if target.starts_with("x86") { "sse2" } else { "neon" });
        let option = if self.chance(10) { ", strict_float" } else { "" };
        self.direct(format!("target({name}{option})"));
    }
}
