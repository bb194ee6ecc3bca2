//! Pohst's bounds on power sums.

use std::array;

/// Bounds on the power sums of complex numbers, for the powers from -2 to 9.
#[derive(Clone, Copy)]
pub(crate) struct Pohst([f64; 12]);

impl Pohst {
    /// For `M + 1` numbers whose squared sizes add up to at most `sum`, and whose product has the
    /// size `product`. Each array has a place for each `m`, so that their iterations overlap.
    pub fn new<const M: usize>(sum: f64, product: f64) -> Pohst {
        let nu = (M + 1) as f64;
        let mean_square = product.powf(2.0 / nu);
        let r = sum / mean_square;
        let (m, rest): ([f64; M], [f64; M]) =
            (array::from_fn(|at| (at + 1) as f64), array::from_fn(|at| (M - at) as f64));

        let mut z: [f64; M] = array::from_fn(|at| (m[at] / r).powf(1.0 / rest[at]));
        let mut is_moving = [true; M];
        while is_moving.contains(&true) {
            let (p, q) = (powers(z, |at| at), powers(z, |_| M + 1));
            for at in 0..M {
                let excess = r - z[at] * p[at] * (rest[at] + m[at] / q[at]);
                let step = excess / (m[at] * rest[at] * p[at] * (1.0 - 1.0 / q[at]));
                // At the double root z = 1, the step is 0 / 0.
                z[at] += if is_moving[at] && step.is_finite() { step } else { 0.0 };
                is_moving[at] &= step > 1e-7 && step.is_finite();
            }
        }

        // At each extreme, m numbers have one size and the rest another.
        let (root, mean) = (z.map(f64::sqrt), mean_square.sqrt());
        let large = powers(root, |at| M - at).map(|power| mean / power);
        let small = powers(root, |at| at + 1).map(|power| mean * power);
        let mut bounds = [0.0f64; 12];
        for at in 0..M {
            let (large, small) = (large[at], small[at]);
            let mut terms = (m[at] / (large * large), rest[at] / (small * small));
            for bound in &mut bounds {
                let sum = terms.0 + terms.1;
                *bound = if sum > *bound { sum } else { *bound };
                terms = (terms.0 * large, terms.1 * small);
            }
        }
        Pohst(bounds)
    }

    pub fn of(&self, power: isize) -> f64 {
        self.0[(power + 2) as usize]
    }
}

/// For exponents below 16. Inlined, their bits are constants.
#[inline(always)]
fn powers<const M: usize>(bases: [f64; M], exponent: impl Fn(usize) -> usize) -> [f64; M] {
    let (mut squares, mut results) = (bases, [1.0; M]);
    for bit in 0..4 {
        for at in 0..M {
            results[at] *= if exponent(at) >> bit & 1 == 1 { squares[at] } else { 1.0 };
            squares[at] *= squares[at];
        }
    }
    results
}
