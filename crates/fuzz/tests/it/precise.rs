//! The maths functions to more bits than the floats that they are checked on.

use astro_float::{BigFloat, Consts, RoundingMode};

const BITS: usize = 128;
const ROUND: RoundingMode = RoundingMode::None;

unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
}

/// By the system's library: far more precise than an `f32`, and right in C's special cases.
pub fn in_f64(name: &str, x: f64, y: f64) -> f64 {
    macro_rules! methods {
        ($($unary:ident)*) => {
            match name {
                $(stringify!($unary) => x.$unary(),)*
                "log" => x.ln(),
                "erf" => erf(x),
                "pow" => x.powf(y),
                "atan2" => x.atan2(y),
                "hypot" => x.hypot(y),
                "inverse" => 1.0 / x,
                "inverse_sqrt" => 1.0 / x.sqrt(),
                _ => panic!("`{name}` has no reference"),
            }
        };
    }
    methods!(exp sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh)
}

pub struct Precise(Consts);

fn big(value: f64) -> BigFloat {
    // In two steps, so that no subnormal is converted.
    let scale = if value.abs() < 1.0 { 2f64.powi(100) } else { 1.0 };
    BigFloat::from_f64(value * scale, BITS).div(&BigFloat::from_f64(scale, BITS), BITS, ROUND)
}

impl Precise {
    pub fn new() -> Precise {
        Precise(Consts::new().unwrap())
    }

    /// How many of `unit` lie between `actual` and the true value, which is finite and not zero.
    pub fn error(&mut self, name: &str, x: f64, y: f64, actual: f64, unit: f64) -> f64 {
        let error =
            big(actual).sub(&self.value(name, x, y), BITS, ROUND).div(&big(unit), BITS, ROUND);
        let top = error.mantissa_digits().and_then(<[_]>::last).expect("the error is a number");
        *top as f64 * 2f64.powi(error.exponent().unwrap() - 64)
    }

    fn value(&mut self, name: &str, x: f64, y: f64) -> BigFloat {
        let (a, b, constants) = (big(x), big(y), &mut self.0);
        let (pi, square) = (constants.pi(BITS, ROUND), a.mul(&a, BITS, ROUND));
        macro_rules! methods {
            ($($unary:ident)*) => {
                match name {
                    // The square is far below the last place here, and the series are slow.
                    "sin" | "tan" | "asin" | "atan" | "sinh" | "tanh" | "asinh" | "atanh" if x.abs() < 1e-20 => a,
                    "tanh" if x.abs() > 50.0 => big(x.signum()),
                    $(stringify!($unary) => a.$unary(BITS, ROUND, constants),)*
                    "log" => a.ln(BITS, ROUND, constants),
                    "pow" => a.pow(&b, BITS, ROUND, constants),
                    "hypot" => square.add(&b.mul(&b, BITS, ROUND), BITS, ROUND).sqrt(BITS, ROUND),
                    "atan2" => {
                        let turns = pi.mul(&big(if y < 0.0 { x.signum() } else { 0.0 }), BITS, ROUND);
                        a.div(&b, BITS, ROUND).atan(BITS, ROUND, constants).add(&turns, BITS, ROUND)
                    }
                    "erf" if x.abs() > 7.0 => big(x.signum()),
                    "erf" => {
                        let scale = square.exp(BITS, ROUND, constants).mul(&pi.sqrt(BITS, ROUND), BITS, ROUND);
                        erf_series(&a, &square, 20 + (x * x * 4.0) as u32 + (x.abs() * 12.0) as u32).div(&scale, BITS, ROUND)
                    }
                    _ => panic!("`{name}` has no reference"),
                }
            };
        }
        methods!(exp sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh)
    }
}

/// `sqrt(π) exp(x²) erf(x)` is the sum of `2x (2x²)ⁿ / (1 · 3 ⋯ (2n + 1))`, and no term cancels.
fn erf_series(x: &BigFloat, square: &BigFloat, terms: u32) -> BigFloat {
    let mut term = x.add(x, BITS, ROUND);
    (1..=terms).fold(term.clone(), |sum, n| {
        term = term.mul(square, BITS, ROUND).div(&big(f64::from(n) + 0.5), BITS, ROUND);
        sum.add(&term, BITS, ROUND)
    })
}
