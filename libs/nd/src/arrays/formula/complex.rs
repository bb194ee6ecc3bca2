//! Operations on complex numbers, with the special cases and branch cuts of C's. The inverse
//! functions follow Kahan's "Branch Cuts for Complex Elementary Functions".

use super::angle::{cos, sin, tan};
use super::float::{copysign, expm1, flip, is_negative, log1p};
use super::{Binary, Term, Unary};
use oxyhalide::{Expr, abs, asinh, atan2, cosh, eq, exp, f64, ge, gt, hypot, is_finite, is_inf};
use oxyhalide::{is_nan, log, lt, round, select, sinh, sqrt, strict_float};
use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

/// The real and the imaginary part.
#[derive(Clone)]
pub(super) struct Complex(Expr, Expr);

impl Complex {
    pub fn of(term: &Term) -> Complex {
        Complex(term.parts[0].clone(), term.parts[1].clone())
    }

    fn map(&self, part: impl Fn(&Expr) -> Expr) -> Complex {
        Complex(part(&self.0), part(&self.1))
    }

    fn any(&self, test: impl Fn(&Expr) -> Expr) -> Expr {
        test(&self.0) | test(&self.1)
    }

    fn wide(&self) -> Complex {
        self.map(|part| f64(part))
    }

    fn swapped(self) -> Complex {
        Complex(self.1, self.0)
    }

    /// This number, except where the condition holds.
    fn unless(self, condition: Expr, re: impl Into<Expr>, im: impl Into<Expr>) -> Complex {
        Complex(select(&condition, re, self.0), select(condition, im, self.1))
    }

    fn is_zero(&self) -> Expr {
        eq(&self.0, 0) & eq(&self.1, 0)
    }

    /// Whether squares could overflow. Past here, the inverse functions are their asymptotes.
    fn is_huge(&self) -> Expr {
        self.any(|part| gt(abs(part), 1e150))
    }

    fn times(&self, Complex(c, d): &Complex) -> Complex {
        let Complex(a, b) = self;
        // Fused, the product of a number and its conjugate would not be real.
        Complex(a * c - b * d, a * d + b * c).map(|part| strict_float(part))
    }

    /// Smith's method.
    fn over(&self, divisor: &Complex) -> Complex {
        let (Complex(a, b), Complex(c, d)) = (self, divisor);
        let (flat, steep) = (d / c, c / d);
        let by_real = Complex(a + b * &flat, b - a * &flat).map(|part| part / (c + d * &flat));
        let by_imaginary =
            Complex(a * &steep + b, b * &steep - a).map(|part| part / (d + c * &steep));
        let quotient = by_imaginary.unless(ge(abs(c), abs(d)), by_real.0, by_real.1);
        quotient.unless(divisor.is_zero(), a / abs(c), b / abs(c)).map(|part| strict_float(part))
    }

    fn sign(&self) -> Complex {
        let (Complex(x, y), scaled) = (self, self.rescaled().0);
        let unit = scaled.map(|part| part / hypot(&scaled.0, &scaled.1));
        let unit = unit.unless(is_inf(x) & !is_inf(y), copysign(1, x), 0);
        unit.unless(is_inf(y) & !is_inf(x), 0, copysign(1, y)).unless(self.is_zero(), 0, 0)
    }

    /// The number times 2^`n`, and `n`: an even number that keeps the modulus normal and finite.
    fn rescaled(&self) -> (Complex, Expr) {
        let (is_tiny, is_huge) = (!self.any(|part| gt(abs(part), 1e-290)), self.is_huge());
        let by_size =
            |huge, tiny, other| select(&is_huge, f64(huge), select(&is_tiny, f64(tiny), other));
        (self.map(|part| part * by_size(0.25, 2f64.powi(108), 1)), by_size(-2.0, 108.0, 0))
    }

    fn sqrt(&self) -> Complex {
        let (Complex(x, y), (Complex(a, b), doublings)) = (self, self.rescaled());
        let undo =
            select(lt(&doublings, 0), f64(2), select(gt(doublings, 0), f64(2f64.powi(-54)), 1));
        let root = sqrt((abs(&a) + hypot(a, b)) / 2) * undo;
        let other = y / (2 * &root);
        let right = Complex(root.clone(), other.clone());
        let result = right.unless(lt(x, 0), abs(other), copysign(root, y));
        result.unless(self.is_zero(), 0, y).unless(is_inf(y), f64::INFINITY, y)
    }

    /// `(along * cos(y), across * sin(y))`, where both are `share * exp(growth)` if that is large.
    fn turned(&self, along: Expr, across: Expr, growth: &Expr, share: f64) -> Complex {
        let (y, root) = (&self.1, exp(growth / 2));
        let scaled = |size: Expr, by: Expr| {
            select(gt(growth, 700), copysign(&root, &size) * &by * share * &root, size * by)
        };
        Complex(scaled(along, cos(y)), scaled(across, sin(y)))
    }

    fn exp(&self) -> Complex {
        let Complex(x, y) = self;
        let has_no_angle = is_inf(x) & !is_finite(y);
        let result = self.turned(exp(x), exp(x), x, 1.0).unless(eq(y, 0), exp(x), y);
        result.unless(has_no_angle, exp(x), select(lt(x, 0), f64(0), f64::NAN))
    }

    fn expm1(&self) -> Complex {
        let (Complex(x, y), Complex(re, im), half) = (self, self.exp(), sin(&(&self.1 / 2)));
        Complex(select(lt(abs(x), 1), expm1(x) * cos(y) - 2 * &half * half, re - 1), im)
    }

    fn log_modulus(&self) -> Expr {
        let (Complex(a, b), doublings) = self.rescaled();
        log(hypot(a, b)) - doublings * LN_2
    }

    fn log(&self) -> Complex {
        let Complex(x, y) = self;
        let Complex(long, short) =
            self.map(|part| abs(part)).unless(lt(abs(x), abs(y)), abs(y), abs(x));
        let excess = (&long - 1) * (&long + 1) + &short * &short;
        Complex(select(lt(abs(&excess), 0.5), log1p(&excess) / 2, self.log_modulus()), atan2(y, x))
    }

    fn log1p(&self) -> Complex {
        let (Complex(x, y), shifted) = (self, Complex(&self.0 + 1, self.1.clone()));
        let excess = x * (x + 2) + y * y;
        let re = select(lt(abs(&excess), 0.5), log1p(&excess) / 2, shifted.log_modulus());
        Complex(re, atan2(y, shifted.0))
    }

    fn pow(&self, exponent: &Complex) -> Complex {
        let of_zero = select(gt(&exponent.0, 0), f64(0), f64::NAN);
        let power = self.log().times(exponent).exp().unless(self.is_zero(), &of_zero, &of_zero);
        power.unless(exponent.is_zero(), 1, 0)
    }

    fn sinh(&self) -> Complex {
        let Complex(x, y) = self;
        let result = self.turned(sinh(x), cosh(x), &abs(x), 0.5).unless(eq(y, 0), sinh(x), y);
        result.unless((eq(x, 0) | is_inf(x)) & !is_finite(y), x, f64::NAN)
    }

    fn cosh(&self) -> Complex {
        let Complex(x, y) = self;
        let result = self.turned(cosh(x), sinh(x), &abs(x), 0.5);
        let result = result.unless(eq(y, 0), cosh(x), flip(y, is_negative(x)));
        let result = result.unless(eq(x, 0) & !is_finite(y), f64::NAN, 0);
        result.unless(is_inf(x) & !is_finite(y), f64::INFINITY, f64::NAN)
    }

    fn tanh(&self) -> Complex {
        let (Complex(x, y), t, s) = (self, tan(&self.1), sinh(&self.0));
        let secant_squared = 1 + &t * &t;
        let divisor = 1 + &secant_squared * &s * &s;
        let near = Complex(&secant_squared * sqrt(1 + &s * &s) * &s / &divisor, &t / divisor);
        let fading = select(is_finite(y), 4 * t / secant_squared * exp(-2 * abs(x)), 0);
        let is_far = gt(abs(x), 22) & (is_finite(y) | is_inf(x));
        let Complex(re, im) = near.unless(is_far, copysign(1, x), fading);
        Complex(select(eq(x, 0), x, re), select(eq(y, 0), y, im))
    }

    /// The real parts of `asin` and `acos`, and the imaginary part of `asin`.
    fn arcs(&self) -> [Expr; 3] {
        let Complex(x, y) = self;
        let (Complex(a, b), Complex(c, d)) =
            (Complex(1 - x, -y).sqrt(), Complex(1 + x, y.clone()).sqrt());
        let by_size = |huge: Expr, other: Expr| select(self.is_huge(), huge, other);
        let of_sine = atan2(x, by_size(abs(y), &a * &c - &b * &d));
        let of_cosine = by_size(atan2(abs(y), x), 2 * atan2(&a, &c));
        let height = by_size(self.log_modulus() + LN_2, asinh(a * d - b * c));
        [select(eq(x, 0), x, of_sine), select(eq(x, 0), FRAC_PI_2, of_cosine), copysign(height, y)]
    }

    fn asin(&self) -> Complex {
        let [re, _, im] = self.arcs();
        Complex(re, im)
    }

    fn atanh(&self) -> Complex {
        let (Complex(x, y), a) = (self, abs(&self.0));
        let near = log1p(&(4 * &a / ((1 - &a) * (1 - &a) + y * y))) / 4;
        let near = select(eq(&a, 1) & lt(abs(y), 1e-100), (LN_2 - log(abs(y))) / 2, near);
        let angle = atan2(2 * y, (1 - &a) * (1 + &a) - y * y) / 2;
        let far = select(self.any(|part| is_inf(part)), 0, &a / hypot(x, y) / hypot(x, y));
        let far_angle =
            select(is_nan(y) | (is_nan(x) & !is_inf(y)), f64::NAN, copysign(FRAC_PI_2, y));
        let Complex(re, im) = Complex(near, angle).unless(self.is_huge(), far, far_angle);
        Complex(select(eq(x, 0), x, copysign(re, x)), im)
    }
}

/// Functions of many steps are computed in `f64`, whatever the operand's type.
pub(super) fn unary(op: Unary, z: Complex) -> Vec<Expr> {
    use Unary::*;
    let wide = z.wide();
    let Complex(re, im) = match op {
        Abs => return vec![hypot(z.0, z.1)],
        Real => return vec![z.0],
        Imag => return vec![z.1],
        IsFinite => return vec![is_finite(z.0) & is_finite(z.1)],
        IsInf => return vec![z.any(|part| is_inf(part))],
        IsNan => return vec![z.any(|part| is_nan(part))],
        Conj => Complex(z.0, -z.1),
        Negative => z.map(|part| -part),
        Positive => z,
        Reciprocal => Complex(f64(1), f64(0)).over(&wide),
        Round => z.map(|part| round(part)),
        Sign => wide.sign(),
        Square => z.times(&z),
        Sqrt => wide.sqrt(),
        Exp => wide.exp(),
        Expm1 => wide.expm1(),
        Log => wide.log(),
        Log1p => wide.log1p(),
        Log2 => wide.log().map(|part| part * LOG2_E),
        Log10 => wide.log().map(|part| part * LOG10_E),
        Sinh => wide.sinh(),
        Cosh => wide.cosh(),
        Tanh => wide.tanh(),
        Sin => wide.swapped().sinh().swapped(),
        Cos => Complex(-wide.1, wide.0).cosh(),
        Tan => wide.swapped().tanh().swapped(),
        Asin => wide.asin(),
        Asinh => wide.swapped().asin().swapped(),
        Atanh => wide.atanh(),
        Atan => wide.swapped().atanh().swapped(),
        Acos | Acosh => {
            let [_, angle, height] = wide.arcs();
            if op == Acos {
                Complex(angle, -height)
            } else {
                Complex(abs(height), copysign(angle, &wide.1))
            }
        }
        _ => unreachable!("`{}` takes no complex numbers", op.name()),
    };
    vec![re, im]
}

pub(super) fn binary(op: Binary, a: Complex, b: Complex) -> Vec<Expr> {
    let is_equal = || eq(&a.0, &b.0) & eq(&a.1, &b.1);
    let Complex(re, im) = match op {
        Binary::Equal => return vec![is_equal()],
        Binary::NotEqual => return vec![!is_equal()],
        Binary::Add => Complex(a.0 + b.0, a.1 + b.1),
        Binary::Subtract => Complex(a.0 - b.0, a.1 - b.1),
        Binary::Multiply => a.times(&b),
        Binary::Divide => a.wide().over(&b.wide()),
        Binary::Pow => a.wide().pow(&b.wide()),
        _ => unreachable!("`{}` takes no complex numbers", op.name()),
    };
    vec![re, im]
}
