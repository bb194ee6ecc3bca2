//! The quadratic field K, its integers, and quintics over them.

use crate::primes::{Prime, small_factors};
use crate::text;
use dashu_int::ops::SquareRoot;
use dashu_int::{IBig, UBig};
use std::fmt;
use std::ops::{Add, Mul, Sub};

/// No search of a field with a larger discriminant could keep within the greatest bound.
const MAX_DISCRIMINANT: i128 = 100_000_000;

/// `x + y w`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Number<T = i64> {
    pub x: T,
    pub y: T,
}

/// The coefficients `a1` to `a5` of a monic quintic.
pub(crate) type Quintic = [Number; 5];

/// The coefficients of a monic polynomial of degree 10, from the constant up.
pub(crate) type Decic = [i128; 11];

impl Number {
    pub const ZERO: Number = Number { x: 0, y: 0 };
    pub const ONE: Number = Number { x: 1, y: 0 };

    /// The residue modulo the ideal over `prime` at which `w` is `root`.
    pub fn residue(self, prime: Prime, root: u64) -> u64 {
        prime.reduce(i128::from(self.y) * i128::from(root) + i128::from(self.x))
    }
}

impl<T> Number<T> {
    pub fn widen<U: From<T>>(self) -> Number<U> {
        Number { x: self.x.into(), y: self.y.into() }
    }
}

impl<T: Add<Output = T>> Add for Number<T> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Number { x: self.x + other.x, y: self.y + other.y }
    }
}

impl<T: Sub<Output = T>> Sub for Number<T> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Number { x: self.x - other.x, y: self.y - other.y }
    }
}

impl Mul<i64> for Number {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        Number { x: self.x * factor, y: self.y * factor }
    }
}

/// The field of a root `w` of `x^2 - t x + n`, whose integers are `Z + Z w`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Quadratic {
    pub t: i64,
    pub n: i64,
    /// For each embedding, the coefficients of `xy` and of `y^2` in a squared size.
    size_forms: [[f64; 2]; 2],
}

impl Quadratic {
    /// The field that any irreducible `x^2 + bx + c` defines.
    pub fn of_polynomial([c, b, _]: [i128; 3]) -> Result<Quadratic, String> {
        let discriminant = b.saturating_mul(b).saturating_sub(c.saturating_mul(4));
        if [b, c, discriminant].iter().any(|n| n.unsigned_abs() > MAX_DISCRIMINANT as u128) {
            return Err(format!("the discriminant or a coefficient is beyond {MAX_DISCRIMINANT}"));
        }
        let factors = small_factors(discriminant.unsigned_abs() as u64);
        let odd_powers = factors.iter().map(|&(p, exponent)| (p as i64).pow(exponent % 2));
        match odd_powers.product::<i64>() * discriminant.signum() as i64 {
            0 | 1 => Err("the polynomial is reducible, so it defines no quadratic field".into()),
            core if core.rem_euclid(4) == 1 => Ok(Quadratic::new(1, (1 - core) / 4)),
            core => Ok(Quadratic::new(0, -core)),
        }
    }

    fn new(t: i64, n: i64) -> Quadratic {
        let d = t * t - 4 * n;
        let size_forms = [-1, 1].map(|sign| {
            if d < 0 {
                return [t as f64, n as f64];
            }
            let root = IBig::from((UBig::from(d as u64) << (2 * FRACTION_BITS)).sqrt()) * sign;
            let fixed = |whole: i64| IBig::from(whole) << FRACTION_BITS;
            [rounded(fixed(t) + &root), rounded(fixed(t * t + d) + root * (2 * t)) / 4.0]
        });
        Quadratic { t, n, size_forms }
    }

    pub fn polynomial(&self) -> [i128; 3] {
        [self.n.into(), (-self.t).into(), 1]
    }

    pub fn discriminant(&self) -> i64 {
        self.t * self.t - 4 * self.n
    }

    pub fn is_real(&self) -> bool {
        self.discriminant() > 0
    }

    /// Refuses a set of primes that lacks one that ramifies.
    pub fn check_ramified(&self, primes: &[Prime]) -> Result<(), String> {
        let ramified = small_factors(self.discriminant().unsigned_abs());
        match ramified.iter().find(|(p, _)| !primes.contains(&Prime(*p))) {
            Some((p, _)) => Err(format!("the primes must include {p}, which ramifies in {self}")),
            None => Ok(()),
        }
    }

    /// The residues of `w` modulo the prime ideals of degree 1 over a prime, in order.
    pub fn roots_modulo(&self, prime: Prime) -> Vec<u64> {
        let is_root = |&r: &u64| prime.reduce((r as i64 - self.t) * r as i64 + self.n) == 0;
        let mut roots = match prime.0 {
            2 => (0..2).filter(is_root).collect(),
            _ => prime.roots(&prime.radical(&prime.polynomial(self.polynomial()))),
        };
        roots.sort();
        roots
    }

    /// Those residues, if there are two, for an odd prime.
    pub fn split_roots(&self, prime: Prime) -> Option<[u64; 2]> {
        (prime.symbol(self.discriminant()) == 1).then(|| self.roots_modulo(prime))?.try_into().ok()
    }

    pub fn product<T>(&self, a: &Number<T>, b: &Number<T>) -> Number<T>
    where
        T: From<i64> + Add<Output = T> + Sub<Output = T>,
        for<'a> &'a T: Mul<Output = T>,
    {
        let (both, mixed) = (&a.y * &b.y, &a.x * &b.y + &a.y * &b.x);
        let x = &a.x * &b.x - &both * &T::from(self.n);
        Number { x, y: if self.t == 0 { mixed } else { mixed + both } }
    }

    pub fn times(&self, a: Number, b: Number) -> Number {
        self.product::<i64>(&a, &b)
    }

    pub fn trace(&self, a: Number) -> i64 {
        2 * a.x + self.t * a.y
    }

    pub fn norm(&self, a: Number) -> i128 {
        self.pairing(a, a) / 2
    }

    /// The trace of `a` times the conjugate of `b`.
    pub fn pairing(&self, a: Number, b: Number) -> i128 {
        let wide = |a: i64, b: i64| i128::from(a) * i128::from(b);
        wide(a.x, self.trace(b)) + wide(a.y, self.t * b.x + 2 * self.n * b.y)
    }

    /// The inner product whose square is the sum of the squared sizes of the conjugates.
    pub fn gram(&self, a: Number, b: Number) -> i128 {
        let conjugate = Number { x: b.x + self.t * b.y, y: -b.y };
        self.pairing(a, if self.is_real() { conjugate } else { b })
    }

    /// The squared sizes of the two conjugates.
    #[inline]
    pub fn sizes(&self, a: Number) -> [f64; 2] {
        let (x, y) = (a.x as f64, a.y as f64);
        let sizes = self.size_forms.map(|[xy, yy]| x * x + xy * (x * y) + yy * (y * y));
        let larger = sizes[0].max(sizes[1]);
        // The smaller can cancel to nothing or less, but their product is known.
        let recovered = || (self.norm(a) as f64).powi(2) / larger;
        sizes.map(|size| if size > 0.0 || larger == 0.0 { size } else { recovered() })
    }

    /// A quintic times its conjugate.
    pub fn decic(&self, [a1, a2, a3, a4, a5]: &Quintic) -> Decic {
        let (a, mut decic) = ([*a5, *a4, *a3, *a2, *a1, Number::ONE], [0; 11]);
        for i in 0..6 {
            decic[2 * i] += self.norm(a[i]);
            (0..i).for_each(|j| decic[i + j] += self.pairing(a[i], a[j]));
        }
        decic
    }
}

impl fmt::Display for Quadratic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&text::polynomial(&self.polynomial()))
    }
}

/// The precision of constants that are rounded to doubles only once.
pub(crate) const FRACTION_BITS: usize = 160;

pub(crate) fn rounded(fixed_point: IBig) -> f64 {
    fixed_point.to_f64().value() * 0.5f64.powi(FRACTION_BITS as i32)
}
