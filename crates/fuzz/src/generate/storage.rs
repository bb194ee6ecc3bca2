//! The directives that say what a function covers and how it is stored.

use super::sites::Site;
use super::{Generator, Theme};
use crate::term::Term;

impl Generator {
    /// `around` holds the loops around the function, innermost first.
    pub(super) fn choose_storage(&mut self, func: usize, around: &[Site]) {
        let (name, is_output) = (self.sources[func].name.clone(), self.sources[func].is_output);
        let mut outer: Vec<&Site> =
            around.iter().filter(|site| !site.var.contains(".inner")).collect();
        let slides = !outer.is_empty() && self.chance_in(Theme::Sliding, 90, 35);
        if slides {
            outer.drain(..self.rng.usize(1..=outer.len()).max(self.rng.usize(1..=outer.len())));
            self.direct(match outer.first() {
                Some(Site { owner, var, .. }) => format!("{name}.store_at({owner}, {var})"),
                None => format!("{name}.store_root()"),
            });
        }
        if !around.is_empty() && self.chance(12) {
            let site = outer.get(self.rng.usize(..=outer.len()));
            self.direct(match site {
                Some(Site { owner, var, .. }) => format!("{name}.hoist_storage({owner}, {var})"),
                None => format!("{name}.hoist_storage_root()"),
            });
        }
        if !is_output {
            // Only the heap has guard pages.
            if self.chance(45) {
                let memory = self.word(match self.gpu {
                    Some(_) => "Heap Auto GpuShared Register",
                    None => "Heap Heap Heap Heap Heap Heap Stack Register",
                });
                self.direct(format!("{name}.store_in({memory})"));
            }
            if self.chance(6) {
                self.direct(format!("{name}.async_()"));
            }
            let is_on_gpu = around.first().is_some_and(|site| site.widening.is_on_gpu);
            if !is_on_gpu && self.reads_no_image(func) && self.chance(40) {
                self.direct(format!("{name}.memoize()"));
            }
        }
        self.shape_dimensions(&name, is_output, slides);
    }

    fn reads_no_image(&self, func: usize) -> bool {
        let source = &self.sources[func];
        !source.is_image
            && source.stages.iter().flatten().all(|&callee| self.reads_no_image(callee))
    }

    fn shape_dimensions(&mut self, name: &str, is_output: bool, slides: bool) {
        let func = self.scope.evaluate(&Term::Name(name.into())).and_then(|value| value.func());
        let mut vars: Vec<String> =
            func.expect("it was defined").vars().iter().map(|var| var.name()).collect();
        let Some(outermost) = vars.last().cloned() else { return };
        if slides && self.chance(30) {
            let var = if self.chance(60) { outermost } else { self.pick(&vars) };
            let fold = self.word("5 6 8 8 11 16 16 24 32");
            self.direct(format!("{name}.fold_storage({var}, {fold})"));
        }
        self.rng.shuffle(&mut vars);
        let (var, by, remainder) = (&vars[0], self.word("2 3 4 8 k"), self.word("0 0 1 p"));
        let directive = match self.rng.u32(..60) {
            0..=2 => format!("align_bounds({var}, {by}, {remainder})"),
            3 | 4 => format!("align_extent({var}, {by})"),
            _ if is_output => return,
            5..=7 => format!("align_storage({var}, {by})"),
            8..=13 if vars.len() > 1 => format!("reorder_storage({})", vars.join(", ")),
            14 => format!("bound({var}, -30, 90)"),
            15 => format!("bound_extent({var}, {})", self.word("16 23 50")),
            16 => format!("bound_storage({var}, {})", self.word("16 40 100")),
            _ => return,
        };
        self.direct(format!("{name}.{directive}"));
    }
}
