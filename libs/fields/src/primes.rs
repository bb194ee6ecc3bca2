//! Arithmetic modulo primes below 2^32, and polynomials over them.

/// By trial division.
pub(crate) fn is_prime(n: u64) -> bool {
    n >= 2 && (2..).take_while(|d| d * d <= n).all(|d| !n.is_multiple_of(d))
}

pub(crate) fn primes_from(least: u64) -> impl Iterator<Item = Prime> {
    (least..=u32::MAX.into()).filter(|&n| is_prime(n)).map(Prime)
}

/// The prime factors of a small number, with their exponents.
pub(crate) fn small_factors(mut n: u64) -> Vec<(u64, u32)> {
    let (mut factors, mut divisor) = (Vec::new(), 2);
    while n > 1 {
        divisor = if divisor * divisor > n { n } else { divisor };
        let mut exponent = 0;
        while n.is_multiple_of(divisor) {
            (n, exponent) = (n / divisor, exponent + 1);
        }
        factors.extend((exponent > 0).then_some((divisor, exponent)));
        divisor += 1;
    }
    factors
}

/// Residues from the constant term up, with no zero at the top.
pub(crate) type Residues = Vec<u64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Prime(pub u64);

impl Prime {
    pub fn reduce(self, value: impl Into<i128>) -> u64 {
        let value = value.into();
        match i64::try_from(value) {
            Ok(narrow) => narrow.rem_euclid(self.0 as i64) as u64,
            Err(_) => value.rem_euclid(self.0.into()) as u64,
        }
    }

    /// The representative of least size.
    pub fn balanced(self, residue: u64) -> i64 {
        residue as i64 - if residue > self.0 / 2 { self.0 as i64 } else { 0 }
    }

    pub fn power(self, base: u64, exponent: u64) -> u64 {
        let bits = (0..u64::BITS - exponent.leading_zeros()).rev();
        bits.fold(1, |r, bit| {
            r * r % self.0 * if exponent >> bit & 1 == 1 { base } else { 1 } % self.0
        })
    }

    /// Of a residue other than 0.
    pub fn inverse(self, residue: u64) -> u64 {
        let (mut rests, mut factors) = ((self.0 as u32, residue as u32), (0i64, 1));
        while rests.1 > 1 {
            factors = (factors.1, factors.0 - i64::from(rests.0 / rests.1) * factors.1);
            rests = (rests.1, rests.0 % rests.1);
        }
        self.reduce(factors.1)
    }

    /// Legendre's symbol, for an odd prime.
    pub fn symbol(self, value: impl Into<i128>) -> i64 {
        self.balanced(self.power(self.reduce(value), self.0 / 2))
    }

    pub fn polynomial(self, coefficients: impl IntoIterator<Item = impl Into<i128>>) -> Residues {
        trimmed(coefficients.into_iter().map(|c| self.reduce(c)).collect())
    }

    pub fn derivative(self, f: &[u64]) -> Residues {
        trimmed(f.iter().zip(0..).skip(1).map(|(c, power)| c * power % self.0).collect())
    }

    pub fn product(self, f: &[u64], g: &[u64]) -> Residues {
        let mut product = vec![0; f.len() + g.len()];
        for (i, a) in f.iter().enumerate() {
            product[i..].iter_mut().zip(g).for_each(|(sum, b)| *sum = (*sum + a * b) % self.0);
        }
        trimmed(product)
    }

    /// The quotient and the remainder, by a polynomial other than 0.
    pub fn divide(self, mut f: Residues, g: &[u64]) -> (Residues, Residues) {
        let (degree, inverse) = (g.len() - 1, self.inverse(g[g.len() - 1]));
        for top in (degree..f.len()).rev() {
            f[top] = f[top] * inverse % self.0;
            let factor = self.0 - f[top];
            let below = f[top - degree..top].iter_mut();
            below.zip(g).for_each(|(rest, c)| *rest = (*rest + factor * c) % self.0);
        }
        (f.split_off(degree.min(f.len())), trimmed(f))
    }

    /// Monic, if `f` is not 0.
    pub fn gcd(self, f: &[u64], g: &[u64]) -> Residues {
        let (mut f, mut g) = (f.to_vec(), g.to_vec());
        while !g.is_empty() {
            let rest = self.divide(f, &g).1;
            (f, g) = (g, rest);
        }
        let inverse = f.last().map_or(1, |&top| self.inverse(top));
        f.into_iter().map(|c| c * inverse % self.0).collect()
    }

    pub fn is_squarefree(self, f: &[u64]) -> bool {
        self.gcd(f, &self.derivative(f)).len() == 1
    }

    /// The product of the distinct irreducible factors of a monic polynomial.
    pub fn radical(self, f: &[u64]) -> Residues {
        let slope = self.derivative(f);
        if f.len() == 1 {
            return f.to_vec();
        } else if slope.is_empty() {
            return self.radical(&f.iter().copied().step_by(self.0 as usize).collect::<Residues>());
        }
        let repeated = self.gcd(f, &slope);
        let (some, others) = (self.divide(f.to_vec(), &repeated).0, self.radical(&repeated));
        self.divide(self.product(&some, &others), &self.gcd(&some, &others)).0
    }

    fn power_modulo(self, base: &[u64], exponent: u64, f: &[u64]) -> Residues {
        let times = |a: &[u64], b: &[u64]| self.divide(self.product(a, b), f).1;
        (0..u64::BITS - exponent.leading_zeros()).rev().fold(vec![1], |power, bit| {
            let square = times(&power, &power);
            if exponent >> bit & 1 == 1 { times(&square, base) } else { square }
        })
    }

    fn less_monomial(self, mut f: Residues, power: usize) -> Residues {
        f.resize(f.len().max(power + 1), 0);
        f[power] = (f[power] + self.0 - 1) % self.0;
        trimmed(f)
    }

    /// For a squarefree monic `f`, the products of its irreducible factors of degree 1, 2, ...
    pub fn factors_by_degree(self, f: &[u64]) -> impl Iterator<Item = Residues> {
        let (mut rest, mut frobenius) = (f.to_vec(), vec![0, 1]);
        std::iter::from_fn(move || {
            (rest.len() > 1).then(|| {
                frobenius = self.power_modulo(&frobenius, self.0, &rest);
                let part = self.gcd(&rest, &self.less_monomial(frobenius.clone(), 1));
                rest = self.divide(rest.clone(), &part).0;
                part
            })
        })
    }

    /// Splits a product of distinct irreducibles of degree 1, or of degree 2, modulo an odd prime.
    pub fn split(self, f: Residues, degree: usize) -> Vec<Residues> {
        if f.len() <= degree + 1 {
            return Vec::from_iter((f.len() > 1).then_some(f));
        }
        let half = self.0.pow(degree as u32) / 2;
        let trials = (self.0..).map(|n| self.polynomial([n, n / self.0, n / self.0 / self.0]));
        let powers = trials.map(|trial| self.less_monomial(self.power_modulo(&trial, half, &f), 0));
        let part = powers.map(|g| self.gcd(&f, &g)).find(|part| (2..f.len()).contains(&part.len()));
        let part = part.expect("some trial is a square modulo one factor and not another");
        let rest = self.divide(f, &part).0;
        [part, rest].into_iter().flat_map(|f| self.split(f, degree)).collect()
    }

    /// Of a squarefree monic polynomial, modulo an odd prime.
    pub fn roots(self, f: &[u64]) -> Vec<u64> {
        let linear = self.factors_by_degree(f).take(1).flat_map(|part| self.split(part, 1));
        linear.map(|factor| (self.0 - factor[0]) % self.0).collect()
    }
}

fn trimmed(mut f: Residues) -> Residues {
    while f.pop_if(|top| *top == 0).is_some() {}
    f
}
