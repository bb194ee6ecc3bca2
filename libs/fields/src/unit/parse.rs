//! The format of a work unit.

use super::{MAX_BOUND, MAX_PRIMES, UNLIMITED, Unit};
use super::{first_coefficients, hermite_term, martinet_bound};
use crate::ideal::Ideal;
use crate::primes::{Prime, is_prime};
use crate::quadratic::{Number, Quadratic, Quintic};
use crate::text::{self, Cursor, Mistake, Parsed};
use std::path::Path;

const MAX_INTEGER: i64 = 1_000_000_000;

pub(super) fn unit(text: &str, path: &Path) -> Parsed<Unit> {
    let mut lines = text::lines(text);
    let mut line = |what: &str| {
        lines.next().ok_or_else(|| Mistake {
            line: text.trim_end().lines().count() + 1,
            column: 1,
            cause: format!("expected {what}, found the end of the file"),
        })
    };
    let field = field(line("the polynomial of the quadratic field")?)?;
    let primes = primes(line("the list of primes")?, &field)?;

    let mut at = line("the list of the modulus, the discriminant and the vectors")?;
    at.expect("[")?;
    let (modulus, exponents) = modulus(&mut at, &field)?;
    at.expect(",")?;
    let at_target = at;
    let Ok(target @ 1..) = u128::try_from(at.integer("the discriminant bound")?) else {
        return at_target.refuse("the discriminant bound must be positive");
    };
    let (mut vectors, hermite_term) = (Vec::new(), hermite_term(&field, target));
    while more(&mut at, ",")? {
        let vector = vector(&mut at, &field)?;
        let bound = martinet_bound(&field, hermite_term, vector[0]);
        if bound > MAX_BOUND {
            return at_target.refuse(format!(
                "this makes the bound on the roots {bound:.0}, and the limit is {MAX_BOUND}"
            ));
        }
        vectors.push(vector);
    }
    at.finish()?;

    let (path, limits, ignored_scale) = (path.into(), [UNLIMITED; 4], None);
    let mut unit = Unit {
        path,
        field,
        primes,
        modulus,
        exponents,
        target,
        vectors,
        scale: 1.0,
        limits,
        ignored_scale,
    };
    let words = lines.flat_map(|mut line| std::iter::from_fn(move || line.word()));
    let has_last_newline = text[text.trim_end().len()..].contains('\n');
    options(&mut unit, &words.take(10).collect::<Vec<_>>(), has_last_newline)?;
    Ok(unit)
}

/// Passes a separator, or the end of a list.
fn more(at: &mut Cursor, separator: &str) -> Parsed<bool> {
    match at.eat(separator) {
        false if !at.eat("]") => at.expected(&format!("`{separator}` or `]`")),
        has_more => Ok(has_more),
    }
}

fn field(start: Cursor) -> Parsed<Quadratic> {
    let polynomial = { start }.monic()?;
    match Quadratic::of_polynomial(polynomial) {
        Ok(field) if field.polynomial() == polynomial => Ok(field),
        Ok(field) => start.refuse(format!("a unit must give this field as {field}")),
        Err(cause) => start.refuse(cause),
    }
}

fn prime(at: &mut Cursor) -> Parsed<Prime> {
    let (start, n) = (*at, at.within("a prime", 2, MAX_INTEGER)? as u64);
    if is_prime(n) { Ok(Prime(n)) } else { start.refuse(format!("{n} is not a prime")) }
}

fn primes(start: Cursor, field: &Quadratic) -> Parsed<Vec<Prime>> {
    let mut at = start;
    at.expect("[")?;
    let mut primes = vec![prime(&mut at)?];
    while more(&mut at, ",")? {
        if primes.len() == MAX_PRIMES {
            return at.refuse(format!("a unit may have at most {MAX_PRIMES} primes"));
        }
        primes.push(prime(&mut at)?);
    }
    at.finish()?;
    primes.sort();
    primes.dedup();
    field.check_ramified(&primes).map(|()| primes).or_else(|cause| start.refuse(cause))
}

fn column(at: &mut Cursor) -> Parsed<Number> {
    let mut coordinate = |before: &str| {
        at.expect(before)?;
        at.within("a coordinate", -MAX_INTEGER, MAX_INTEGER)
    };
    let number = Number { x: coordinate("[")?, y: coordinate(",")? };
    at.expect("]")?;
    at.expect("~").map(|()| number)
}

fn modulus(at: &mut Cursor, field: &Quadratic) -> Parsed<(Ideal, Vec<i64>)> {
    let (mut product, mut exponents, is_wrapped) = (Ideal::WHOLE, Vec::new(), at.eat("Mat("));
    at.expect("[")?;
    loop {
        let (start, ideal) = (*at, prime_ideal(at, field)?);
        at.expect(",")?;
        let exponent = at.within("an exponent", 0, 100)?;
        match (0..exponent).try_fold(product, |product, _| product.times(ideal, field)) {
            Some(larger) => product = larger,
            None => return start.refuse("with this power, the modulus is too large"),
        }
        exponents.push(exponent);
        if !more(at, ";")? {
            break;
        }
    }
    if is_wrapped {
        at.expect(")")?;
    }
    Ok((product, exponents))
}

fn prime_ideal(at: &mut Cursor, field: &Quadratic) -> Parsed<Ideal> {
    let start = *at;
    at.expect("[")?;
    let prime = prime(at)?;
    at.expect(",")?;
    let generator = column(at)?;
    for what in ["the ramification index", "the residue degree"] {
        at.expect(",")?;
        at.integer(what)?;
    }
    // The last entry is a number, a column or a matrix, of no use here.
    at.expect(",")?;
    let is_list = at.eat("[");
    at.integer("a number")?;
    while is_list && (at.eat(";") || more(at, ",")?) {
        at.integer("a number")?;
    }
    at.eat("~");
    at.expect("]")?;
    let ideal = Ideal::prime(field, prime, generator);
    ideal.map_or_else(|| start.refuse(format!("this is not a prime ideal of {field}")), Ok)
}

fn vector(at: &mut Cursor, field: &Quadratic) -> Parsed<Quintic> {
    at.expect("[")?;
    let (start, mut vector) = (*at, [column(at)?; 5]);
    for (coefficient, count) in vector[1..].iter_mut().zip(1..) {
        if !more(at, ",")? {
            return start.refuse(format!("a vector has five columns, but this one has {count}"));
        }
        *coefficient = column(at)?;
    }
    if !at.eat("]") {
        return at.expected("`]` after the five columns of a vector");
    }
    if !first_coefficients(field).contains(&vector[0]) {
        let exception = if field.t == 1 { ", with [-1, 2]~ in place of [2, 2]~" } else { "" };
        return start.refuse(format!("a1 must have coordinates from 0 to 2{exception}"));
    }
    Ok(vector)
}

/// SCALE, and the limits on the four outer loops.
fn options(unit: &mut Unit, words: &[(Cursor, &str)], has_last_newline: bool) -> Parsed<()> {
    let Some(((at, scale), limits)) = words.split_first() else { return Ok(()) };
    let Some(value) = scale.parse::<f64>().ok().filter(|value| value.is_finite()) else {
        return at.refuse("expected SCALE, a decimal number such as 1.0");
    };
    let ignored = |cause: &str| Some(format!("SCALE {scale} counts as 1, because {cause}"));
    if !(0.5..=1.0).contains(&value) {
        unit.ignored_scale = ignored("it is not from 0.5 to 1");
    } else if value < 1.0 && limits.is_empty() && !has_last_newline {
        unit.ignored_scale = ignored("no newline follows it");
    } else {
        unit.scale = value;
    }

    let mut bounds = Vec::new();
    for (at, word) in limits {
        match word.parse::<i64>() {
            _ if bounds.len() == 8 => return at.refuse("nothing may follow the eight limits"),
            Ok(bound) => bounds.push(bound.clamp(-2 * MAX_INTEGER, 2 * MAX_INTEGER)),
            Err(_) => return at.refuse("expected a limit on a loop, which is a whole number"),
        }
    }
    let mut applies = unit.vectors.len() == 1;
    for (limit, pair) in unit.limits.iter_mut().zip(bounds.chunks(2)) {
        if applies {
            *limit = pair[0]..=*pair.get(1).unwrap_or(UNLIMITED.end());
        }
        applies &= limit.start() == limit.end();
    }
    Ok(())
}
