//! Arrays as text, laid out as NumPy does.

use super::{Array, DType, Index, Result, Scalar};
use std::fmt;

/// An array with more elements shows only the ends of each axis.
const MOST_SHOWN: usize = 1000;
const END: usize = 3;
const LINE: usize = 72;

/// Computes the elements and shows them. If that fails, it shows the error in angle brackets.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.size() == 0 {
            return f.write_str("[]");
        }
        match self.eval().and_then(|_| Shown::of(self, self.size() > MOST_SHOWN)) {
            Ok(shown) => shown.write(f, 0, self.ndim(), shown.width()),
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

enum Shown {
    Element(String),
    Gap,
    Axis(Vec<Shown>),
}

impl Shown {
    fn of(array: &Array, is_abridged: bool) -> Result<Shown> {
        let Some(&length) = array.shape().first() else {
            return Ok(Shown::Element(element_text(array.item()?, array.dtype())));
        };
        let (gap_start, gap_end) =
            if is_abridged && length > 2 * END { (END, length - END) } else { (length, length) };
        let part = |at| Shown::of(&array.index(&[Index::At(at as isize)])?, is_abridged);
        let gap = (gap_start < gap_end).then_some(Ok(Shown::Gap));
        let parts = (0..gap_start).map(part).chain(gap).chain((gap_end..length).map(part));
        parts.collect::<Result<_>>().map(Shown::Axis)
    }

    fn width(&self) -> usize {
        match self {
            Shown::Element(text) => text.len(),
            Shown::Gap => 0,
            Shown::Axis(parts) => parts.iter().map(Shown::width).max().unwrap_or(0),
        }
    }

    fn write(
        &self,
        f: &mut fmt::Formatter,
        depth: usize,
        rank: usize,
        width: usize,
    ) -> fmt::Result {
        let parts = match self {
            Shown::Element(text) => return write!(f, "{text:>width$}"),
            Shown::Gap => return f.write_str("..."),
            Shown::Axis(parts) => parts,
        };
        let (depth, per_line) = (depth + 1, (LINE / (width + 2)).max(1));
        for (index, part) in parts.iter().enumerate() {
            match (index, (rank - depth).max((index % per_line == 0).into())) {
                (0, _) => f.write_str("[")?,
                (_, 0) => f.write_str(", ")?,
                (_, lines) => write!(f, ",{}{:depth$}", "\n".repeat(lines), "")?,
            }
            part.write(f, depth, rank, width)?;
        }
        f.write_str("]")
    }
}

fn element_text(element: Scalar, dtype: DType) -> String {
    match element {
        Scalar::Bool(value) => if value { "True" } else { "False" }.to_owned(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) => float_text(value, dtype),
        Scalar::Complex(re, im) => {
            let [re, im] = [re, im].map(|part| float_text(part, dtype.real()));
            format!("{re}{}{im}j", if im.starts_with('-') { "" } else { "+" })
        }
    }
}

/// The fewest digits that stand for the same value of this type.
fn float_text(value: f64, dtype: DType) -> String {
    let bits = |value| Scalar::Float(value).encode(dtype).ok();
    let mut rounded = (0..16).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    let shortest = rounded.find(|&rounded| bits(rounded) == bits(value)).unwrap_or(value);
    format!("{shortest:?}").to_lowercase()
}
