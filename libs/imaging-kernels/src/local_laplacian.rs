//! Shows a pipeline of many stages, built by ordinary Rust loops over the levels of a pyramid.

use crate::gpu::{in_tiles, staged};
use oxyhalide::TailStrategy::GuardWithIf;
use oxyhalide::prelude::*;

/// A local Laplacian filter: more local contrast, without halos around edges.
///
/// The luminance is remapped around each of a few tones, and each remapping gets a pyramid. The
/// result's pyramid takes its detail from the two tones nearest to the brightness at each place.
#[derive(Debug)]
pub struct LocalLaplacian {
    /// Planar `u16` RGB.
    pub src: ImageParam,
    /// How much contrast is added: an `f32`, at first 1. Below 0 it smooths.
    pub strength: Param,
    /// Like `src`.
    pub out: Func,
    luma: Func,
    boost: Func,
    greys: Pyramid,
    tones: Pyramid,
    /// The finest first.
    results: Vec<Func>,
    gain: Func,
}

/// An image at ever smaller sizes.
#[derive(Debug)]
struct Pyramid {
    levels: Vec<Func>,
    /// Each level but the last, halved along y and not yet along x.
    halves: Vec<Func>,
}

impl Pyramid {
    fn new(name: &str, finest: Func, depth: usize) -> Pyramid {
        let vars = finest.vars().to_vec();
        let halve = |name: String, f: &Func, axis: usize| {
            let at = |i: i32| {
                let mut point: Vec<Expr> = vars.iter().map(|&v| v.into()).collect();
                point[axis] = 2 * vars[axis] + i;
                f.at(point)
            };
            func(&name, &vars[..], (at(-1) + at(2) + 3 * (at(0) + at(1))) * 0.125)
        };
        let (mut levels, mut halves) = (vec![finest], Vec::new());
        for j in 1..depth {
            halves.push(halve(format!("{name}{j}_half"), &levels[j - 1], 1));
            levels.push(halve(format!("{name}{j}"), &halves[j - 1], 0));
        }
        Pyramid { levels, halves }
    }
}

/// The value at `(x, y)` of an image enlarged to twice its size.
fn doubled(x: Var, y: Var, at: impl Fn(Expr, Expr) -> Expr) -> Expr {
    let between = |v: Var, at: &dyn Fn(Expr) -> Expr| {
        lerp(at((v - 1) / 2), at((v + 1) / 2), f32(v % 2) * -0.5 + 0.75)
    };
    between(y, &|j| between(x, &|i| at(i, j.clone())))
}

impl LocalLaplacian {
    /// A filter with `levels` sizes (held between 2 and 12) and `tones` remappings (between 2 and
    /// 64). 8 suits both.
    pub fn new(levels: u8, tones: u8) -> LocalLaplacian {
        let (depth, steps) = (usize::from(levels.clamp(2, 12)), i32::from(tones.clamp(2, 64)) - 1);
        let [x, y, c, k] = vars(["x", "y", "c", "k"]);
        let src = ImageParam::new("src", Type::U16, 3);
        let strength = Param::with_value("strength", 1.0);

        let edged = boundary::repeat_edge_within(&src, [(0, src.width()), (0, src.height())]);
        let [red, green, blue] = [0, 1, 2].map(|c| i32(edged.at((x, y, c))));
        let luma = func("luma", (x, y), 77 * red + 150 * green + 29 * blue);
        let grey = func("grey0", (x, y), f32(luma.at((x, y))) * (1.0 / (256.0 * 65535.0)));
        // How far a brightness is from tone k, in steps between tones, each of 256 parts.
        let t = f32(x - 256 * k) * (1.0 / 256.0);
        let boost = func("boost", (x, k), &t * exp(&t * &t * -0.5) * (&strength / steps));
        let remapped = grey.at((x, y)) + boost.at(((steps * luma.at((x, y))) >> 16, k));
        let tones = Pyramid::new("tone", func("tone0", (x, y, k), remapped), depth);
        let greys = Pyramid::new("grey", grey, depth);

        let mut results: Vec<Func> = Vec::new();
        for j in (0..depth).rev() {
            let position = steps * greys.levels[j].at((x, y));
            let below = clamp(i32(&position), 0, steps - 1);
            let [low, high] = [below.clone(), &below + 1].map(|k| {
                let value = tones.levels[j].at((x, y, &k));
                match tones.levels.get(j + 1) {
                    Some(coarser) => value - doubled(x, y, |i, j| coarser.at((i, j, &k))),
                    None => value,
                }
            });
            let mut value = lerp(low, high, position - below);
            if let Some(coarser) = results.first() {
                value += doubled(x, y, |i, j| coarser.at((i, j)));
            }
            results.insert(0, func(&format!("result{j}"), (x, y), value));
        }

        let (after, before) = (results[0].at((x, y)), greys.levels[0].at((x, y)));
        let gain = func("gain", (x, y), (after + 0.01) / (before + 0.01));
        // A cast from a float saturates.
        let out = func("out", (x, y, c), u16(f32(src.at((x, y, c))) * gain.at((x, y))));
        out.bound(c, 0, 3);
        LocalLaplacian { src, strength, out, luma, boost, greys, tones, results, gain }
    }

    /// Stores every level but the finest, which is cheaper to compute again.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let LocalLaplacian { out, luma, boost, greys, tones, results, gain, .. } = self;
        let [x, y, c, k, xi, yo, yi] = vars(["x", "y", "c", "k", "xi", "yo", "yi"]);
        let lanes = target.natural_vector_size(Type::F32);
        out.split_with(y, yo, yi, 32, GuardWithIf).reorder((c, x, yi, yo));
        out.unroll(c).vectorize_by(x, lanes).parallel(yo);
        // Even and odd columns each have constant weights in `doubled`.
        gain.compute_at(out, yi).align_bounds(x, 2, 0).split(x, x, xi, 2).unroll(xi);
        gain.vectorize_by(x, lanes);
        luma.compute_root().parallel_by(y, 32).vectorize_by(x, lanes);

        // With a pixel's tones side by side, its remappings are one load from the table.
        boost.compute_root().reorder_storage((k, x)).reorder((k, x)).vectorize_by(k, 8);
        let across_tones =
            |f: &Func| _ = f.reorder_storage((k, x, y)).reorder((k, x, y)).vectorize_by(k, 8);
        for (j, result) in results.iter().enumerate().skip(1) {
            let (grey, tone) = (&greys.levels[j], &tones.levels[j]);
            for f in [grey, result] {
                f.compute_root().vectorize_by(x, lanes);
            }
            across_tones(tone.compute_root());
            if j >= 5 {
                continue; // Too small to share among threads.
            }
            for f in [grey, tone] {
                f.split(y, yo, yi, 16).parallel(yo);
            }
            greys.halves[j - 1].store_at(grey, yo).compute_at(grey, yi).vectorize_by(x, lanes);
            across_tones(tones.halves[j - 1].compute_at(tone, yi));
            if j > 1 {
                result.parallel_by(y, 8);
            }
        }
        results[1].compute_at(out, yo);
    }

    /// Makes each level a kernel, but for the finest.
    fn schedule_gpu(&self) {
        let LocalLaplacian { out, luma, greys, tones, results, .. } = self;
        let [x, y, c, k, bx] = vars(["x", "y", "c", "k", "bx"]);

        in_tiles(out.reorder((c, x, y)).unroll(c), (1, 1), GuardWithIf);
        in_tiles(luma.compute_root(), (1, 1), GuardWithIf);
        for (j, result) in results.iter().enumerate().skip(1) {
            in_tiles(result.compute_root(), (1, 1), GuardWithIf);
            in_tiles(greys.levels[j].compute_root(), (1, 1), GuardWithIf);
            let tail = if j == 1 { TailStrategy::RoundUp } else { GuardWithIf };
            in_tiles(tones.levels[j].compute_root(), (1, 1), tail).gpu_blocks(k);
        }
        // Each remapped pixel is read by four of the next level.
        staged(&tones.levels[0].clone_in(&tones.halves[0]), &tones.levels[1], bx);
    }
}
