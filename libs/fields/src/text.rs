//! Reads text files, and the integers and polynomials of PARI/GP's notation in them.

use crate::{Error, Result};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Sixty times the largest known unit.
const MAX_BYTES: u64 = 64 << 20;

/// A file's text, with every line end as `\n`.
pub(crate) fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let all = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if all.map_err(Error::file(path, "read"))? as u64 > MAX_BYTES {
        let (path, limit) = (path.display(), MAX_BYTES >> 20);
        return Err(Error::Refused(format!("{path}: it is larger than the limit of {limit} MiB")));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The lines that are not blank.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = Cursor<'_>> {
    let all = text.split('\n').zip(1..).map(|(text, line)| Cursor { text, rest: text, line });
    all.filter(|cursor| !cursor.text.trim().is_empty())
}

/// A mistake at a place in a text.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub line: usize,
    pub column: usize,
    pub cause: String,
}

impl Mistake {
    pub fn in_file(self, path: &Path) -> Error {
        let Mistake { line, column, cause } = self;
        Error::Malformed { path: path.into(), line, column, cause }
    }
}

pub(crate) type Parsed<T> = Result<T, Mistake>;

/// A place in a line. As in GP, spaces mean nothing, even within a number.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
    line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Cursor<'a> {
        Cursor { text, rest: text, line: 1 }
    }

    pub fn number(&self) -> usize {
        self.line
    }

    fn rest(&self) -> &'a str {
        self.rest.trim_start()
    }

    pub fn refuse<T>(&self, cause: impl Into<String>) -> Parsed<T> {
        let column = self.text[..self.text.len() - self.rest().len()].chars().count() + 1;
        Err(Mistake { line: self.line, column, cause: cause.into() })
    }

    pub fn expected<T>(&self, wanted: &str) -> Parsed<T> {
        match self.peek() {
            Some(found) => self.refuse(format!("expected {wanted}, found {found:?}")),
            None => self.refuse(format!("expected {wanted}, found the end of the line")),
        }
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    /// Passes `wanted` if it comes next.
    pub fn eat(&mut self, wanted: &str) -> bool {
        let pass = |rest: &'a str, next: char| rest.trim_start().strip_prefix(next);
        wanted.chars().try_fold(self.rest, pass).inspect(|rest| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, wanted: &str) -> Parsed<()> {
        if self.eat(wanted) { Ok(()) } else { self.expected(&format!("`{wanted}`")) }
    }

    pub fn finish(&self) -> Parsed<()> {
        self.peek().map_or(Ok(()), |_| self.expected("the end of the line"))
    }

    /// The text up to the next space.
    pub fn word(&mut self) -> Option<(Cursor<'a>, &'a str)> {
        let (start, word) = (*self, self.rest.split_whitespace().next()?);
        self.rest = &self.rest()[word.len()..];
        Some((start, word))
    }

    fn digit(&mut self) -> Option<u32> {
        self.peek()?.to_digit(10).inspect(|_| self.rest = &self.rest()[1..])
    }

    fn sign(&mut self) -> Option<i128> {
        if self.eat("-") { Some(-1) } else { self.eat("+").then_some(1) }
    }

    fn natural(&mut self) -> Parsed<Option<i128>> {
        let (start, mut value) = (*self, None::<i128>);
        while let Some(digit) = self.digit() {
            value = value.unwrap_or(0).checked_mul(10).and_then(|v| v.checked_add(digit.into()));
            if value.is_none() {
                return start.refuse("this number is too large");
            }
        }
        Ok(value)
    }

    pub fn integer(&mut self, what: &str) -> Parsed<i128> {
        let sign = self.sign().unwrap_or(1);
        self.natural()?.map_or_else(|| self.expected(what), |size| Ok(sign * size))
    }

    /// An integer from `least` to `greatest`.
    pub fn within(&mut self, what: &str, least: i64, greatest: i64) -> Parsed<i64> {
        let start = *self;
        match i64::try_from(self.integer(what)?) {
            Ok(value) if (least..=greatest).contains(&value) => Ok(value),
            _ => start.refuse(format!("{what} must be from {least} to {greatest}")),
        }
    }

    /// The coefficients, from the constant up, of a monic polynomial of degree `N - 1` in `x` that
    /// fills the rest of the line.
    pub fn monic<const N: usize>(&mut self) -> Parsed<[i128; N]> {
        let (start, mut terms, mut sign) = (*self, [None; N], self.sign().or(Some(1)));
        let wrong_degree = || format!("expected a monic polynomial of degree {}", N - 1);
        while let Some(factor) = sign {
            let (term, size) = (*self, self.natural()?);
            if (size.is_none() || self.eat("*")) && self.peek() != Some('x') {
                return self.expected("a term of a polynomial in x");
            }
            let power = match self.eat("x") {
                true if self.eat("^") => self.integer("an exponent")?,
                has_x => has_x.into(),
            };
            match usize::try_from(power).ok().and_then(|power| terms.get_mut(power)) {
                Some(place @ None) => *place = Some(factor * size.unwrap_or(1)),
                Some(_) => {
                    return term.refuse(format!("this is the second term of degree {power}"));
                }
                None => return term.refuse(wrong_degree()),
            }
            sign = self.sign();
        }
        self.finish()?;
        if terms[N - 1] != Some(1) {
            return start.refuse(wrong_degree());
        }
        Ok(terms.map(|term| term.unwrap_or(0)))
    }
}

/// A monic polynomial as GP prints it, from its coefficients from the constant up.
pub(crate) fn polynomial(coefficients: &[i128]) -> String {
    let mut text = String::new();
    for (power, &coefficient) in coefficients.iter().enumerate().rev().filter(|term| *term.1 != 0) {
        if !text.is_empty() {
            text += if coefficient < 0 { " - " } else { " + " };
        }
        let variable = if power == 1 { "x".into() } else { format!("x^{power}") };
        text += &match (coefficient.unsigned_abs(), power) {
            (size, 0) => size.to_string(),
            (1, _) => variable,
            (size, _) => format!("{size}*{variable}"),
        };
    }
    text
}
