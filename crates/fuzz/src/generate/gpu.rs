//! The directives that put a stage's loops on a GPU.

use super::Generator;
use super::loops::{Nest, Widening};

/// Few enough for any device, and for a simulator's patience.
const MAX_THREADS: usize = 64;

impl Generator {
    pub(super) fn onto_gpu(&mut self, nest: &mut Nest) {
        let loops = self.plain_loops(nest);
        match (nest.total.is_on_gpu, self.rng.u32(..20)) {
            (true, 0..=15) => self.choose_threads(nest, &loops),
            (false, 0..=11) if !loops.is_empty() => self.gpu_tile(nest, &loops),
            (false, 12..=15) if !loops.is_empty() => {
                let (inner, outer) = loops.split_at(self.rng.usize(..loops.len()));
                if self.apply(nest, format!("gpu_blocks({})", outer.join(", "))) {
                    outer.iter().for_each(|var| mark(nest, var, 1));
                    self.choose_threads(nest, inner);
                }
            }
            (false, 0..=16) => _ = self.apply(nest, "gpu_single_thread()".into()),
            _ => {}
        }
    }

    fn gpu_tile(&mut self, nest: &mut Nest, loops: &[String]) {
        let first = loops.len() - self.rng.usize(1..=loops.len().min(3));
        let (old, rest) = loops[first..].split_at(self.rng.usize(1..=2).min(loops.len() - first));
        let sizes: Vec<usize> = old.iter().map(|_| self.pick(&[1, 2, 3, 4, 4, 8])).collect();
        let threads: Vec<String> = old.iter().map(|_| self.new_name("v")).collect();
        let (blocks, tail) = (old.join(", "), self.tail());
        if !self.apply(
            nest,
            format!("gpu_tile([{blocks}], [{blocks}], [{}], {sizes:?}{tail})", threads.join(", ")),
        ) {
            return;
        }
        old.iter().for_each(|var| mark(nest, var, 1));
        threads.iter().zip(sizes).for_each(|(var, size)| mark(nest, var, size));
        if self.chance(30) {
            self.apply(nest, format!("gpu_lanes({})", threads[0]));
        }
        for var in rest {
            if self.chance(70) && self.apply(nest, format!("gpu_blocks({var})")) {
                mark(nest, var, 1);
            }
        }
    }

    /// Some loops are threads as they are, whatever their extents, and some after a split.
    fn choose_threads(&mut self, nest: &mut Nest, loops: &[String]) {
        for (position, var) in loops.iter().enumerate().take(3) {
            let (mut var, mut size) = (var.clone(), nest.extents.get(var).copied().unwrap_or(8));
            if self.chance(25) || nest.total.threads * size > MAX_THREADS {
                continue;
            }
            if self.chance(50) {
                let (inner, by, tail) = (self.new_name("v"), self.pick(&[2, 4, 4, 8]), self.tail());
                if self.apply(nest, format!("split({var}, {var}, {inner}, {by}{tail})")) {
                    (var, size) = (inner, by);
                }
            }
            let kind = if position == 0 && self.chance(40) { "gpu_lanes" } else { "gpu_threads" };
            if self.apply(nest, format!("{kind}({var})")) {
                mark(nest, &var, size);
            }
        }
    }
}

fn mark(nest: &mut Nest, var: &str, threads: usize) {
    let widening = Widening { threads, is_on_gpu: true, ..Widening::NONE };
    nest.total = nest.total.times(widening);
    nest.widened.insert(var.into(), widening);
}
