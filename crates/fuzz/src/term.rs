//! The syntax tree of a case. It has one kind of inner node, so that shrinking knows no grammar.

use crate::Result;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Term {
    Int(i128),
    Float(f64),
    Name(String),
    /// The head is a function's name, an operator, `.method` (whose first operand is the receiver),
    /// [`LIST`] or [`ELEMENT`].
    Apply(String, Vec<Term>),
}

/// `[a, b]`.
pub(crate) const LIST: &str = "[]";
/// `a[b]`.
pub(crate) const ELEMENT: &str = "_[]";
/// The infix operators, the loosest first.
pub(crate) const OPERATORS: &[&[&str]] =
    &[&["="], &["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

impl Term {
    pub fn head(&self) -> &str {
        match self {
            Term::Name(head) | Term::Apply(head, _) => head,
            Term::Int(_) | Term::Float(_) => "",
        }
    }

    pub fn operands(&self) -> &[Term] {
        if let Term::Apply(_, operands) = self { operands } else { &[] }
    }

    pub fn int(&self) -> Result<i32> {
        let Term::Int(number) = self else { return Err(format!("`{self}` is no integer").into()) };
        Ok(i32::try_from(*number)?)
    }

    /// This term and all within it, each before its operands.
    pub fn walk(&self) -> Vec<&Term> {
        [self].into_iter().chain(self.operands().iter().flat_map(Term::walk)).collect()
    }

    fn binding(&self) -> usize {
        OPERATORS.iter().position(|level| level.contains(&self.head())).unwrap_or(OPERATORS.len())
    }

    fn bracketed_below(&self, binding: usize) -> String {
        if self.binding() < binding { format!("({self})") } else { self.to_string() }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |all: &[Term]| all.iter().map(Term::to_string).collect::<Vec<_>>().join(", ");
        let (own, tightest) = (self.binding(), OPERATORS.len());
        match (self, self.head(), self.operands()) {
            (Term::Int(number), ..) => write!(f, "{number}"),
            (Term::Float(number), ..) => write!(f, "{number:?}"),
            (Term::Name(name), ..) => f.write_str(name),
            (_, LIST, items) => write!(f, "[{}]", listed(items)),
            (_, ELEMENT, [list, index]) => write!(f, "{}[{index}]", list.bracketed_below(tightest)),
            (_, head, [a, b]) if own < tightest => {
                write!(f, "{} {head} {}", a.bracketed_below(own), b.bracketed_below(own + 1))
            }
            (_, head, [receiver, rest @ ..]) if head.starts_with('.') => {
                write!(f, "{}{head}({})", receiver.bracketed_below(tightest), listed(rest))
            }
            (_, head, operands) => write!(f, "{head}({})", listed(operands)),
        }
    }
}
