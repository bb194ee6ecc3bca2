//! Reads one line of a case.

use crate::Result;
use crate::term::{ELEMENT, LIST, OPERATORS, Term};

pub(crate) fn parse(line: &str) -> Result<Term> {
    let mut parser = Parser { rest: line.trim() };
    match parser.infix(0) {
        Some(term) if parser.rest.is_empty() => Ok(term),
        _ => Err(format!("cannot read `{line}` from `{}` on", parser.rest).into()),
    }
}

struct Parser<'a> {
    rest: &'a str,
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl<'a> Parser<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.take(token.len()).is_empty()
    }

    fn infix(&mut self, level: usize) -> Option<Term> {
        let Some(operators) = OPERATORS.get(level) else { return self.postfix() };
        let mut left = self.infix(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.accept(operator)) {
            left = Term::Apply(operator.into(), vec![left, self.infix(level + 1)?]);
        }
        Some(left)
    }

    fn postfix(&mut self) -> Option<Term> {
        let mut term = self.primary()?;
        loop {
            let (head, close) = if self.accept("[") {
                (ELEMENT.into(), "]")
            } else if self.accept(".") {
                let method = format!(".{}", self.word()?);
                // The variable of a domain, such as `r.x`, is one name.
                if !self.accept("(") {
                    term = Term::Name(term.to_string() + &method);
                    continue;
                }
                (method, ")")
            } else {
                return Some(term);
            };
            term = Term::Apply(head, [vec![term], self.list(close)?].concat());
        }
    }

    fn primary(&mut self) -> Option<Term> {
        if self.accept("(") {
            return self.infix(0).filter(|_| self.accept(")"));
        }
        if self.accept("[") {
            return Some(Term::Apply(LIST.into(), self.list("]")?));
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            let digits = self.rest[1..].chars().take_while(|&c| c.is_ascii_digit() || c == '.');
            let number = self.take(1 + digits.count());
            return number.parse().map(Term::Int).or(number.parse().map(Term::Float)).ok();
        }
        let name = self.word()?.into();
        Some(if self.accept("(") { Term::Apply(name, self.list(")")?) } else { Term::Name(name) })
    }

    fn word(&mut self) -> Option<&'a str> {
        let length = self.rest.chars().take_while(|&c| is_in_word(c)).count();
        (length > 0).then(|| self.take(length))
    }

    fn list(&mut self, close: &str) -> Option<Vec<Term>> {
        let mut items = Vec::new();
        while !self.accept(close) {
            if !items.is_empty() && !self.accept(",") {
                return None;
            }
            items.push(self.infix(0)?);
        }
        Some(items)
    }
}
