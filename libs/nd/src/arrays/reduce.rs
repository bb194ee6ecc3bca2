//! Reductions along any axes, as reductions along the last one.
//!
//! The stages depend on the shape and the axes alone, so results do not depend on the layout.

use super::error::refuse;
use super::graph::{Operands, Task};
use super::kernel::LONG_ROW;
use super::layout::{Shape, axes_of};
use super::op::Fold;
use super::record::record;
use super::tape::{self, Saved};
use super::{Array, Binary, DType, Result, Unary, evaluate};

/// A longer row is reduced in chunks of this length, which threads can share.
const CHUNK: usize = 1 << 15;

/// The lengths of the rows that are reduced in turn. Each is a run of neighbouring axes.
fn stages(shape: &[usize], axes: &[usize]) -> Shape {
    let (mut stages, mut row) = (Shape::new(), 1);
    for axis in (0..shape.len()).rev().filter(|&axis| shape[axis] > 1) {
        let (length, is_reduced) = (shape[axis], axes.contains(&axis));
        if row > 1 && (!is_reduced || (row >= LONG_ROW && row * length > CHUNK)) {
            stages.push(std::mem::replace(&mut row, 1));
        }
        row *= if is_reduced { length } else { 1 };
    }
    if row > 1 || stages.is_empty() {
        stages.push(row);
    }
    stages
}

/// The shape without its last axis, and the length of that.
fn split_last(rows: &Array) -> (&[usize], usize) {
    let (&length, outer) = rows.shape().split_last().expect("there are rows");
    (outer, length)
}

fn fold_rows(rows: Array, fold: Fold, divisor: f64, dtype: DType) -> Result<Array> {
    let shape = Shape::from_slice(split_last(&rows).0);
    record(Task::Fold(fold, divisor), dtype, &shape, Operands::from_iter([rows]))
}

/// The whole chunks of each row, along a new axis, and what is left of it if anything is.
fn chunks(rows: &Array) -> Result<(Array, Option<Array>)> {
    let (outer, length) = split_last(rows);
    let (count, rest) = (length / CHUNK, length % CHUNK);
    let whole =
        rows.narrow(outer.len(), 0, count * CHUNK).reshaped(&[outer, &[count, CHUNK]].concat())?;
    Ok((whole, (rest > 0).then(|| rows.narrow(outer.len(), count * CHUNK, rest))))
}

/// Reduces the last `axes` axes. `fold` gives a value, and not a position.
fn fold_stages(rows: Array, axes: usize, fold: Fold, divisor: f64, dtype: DType) -> Result<Array> {
    let length = split_last(&rows).1;
    if axes == 1 && length <= CHUNK {
        return fold_rows(rows, fold, divisor, dtype);
    }
    let (early, op, partial) = match fold {
        Fold::Max => (fold, Binary::Maximum, dtype),
        Fold::Min => (fold, Binary::Minimum, dtype),
        Fold::Product => (fold, Binary::Multiply, dtype.widest()),
        _ => (Fold::Sum, Binary::Add, rows.dtype().widest()),
    };
    if axes > 1 {
        return fold_stages(
            fold_stages(rows, 1, early, 1.0, partial)?,
            axes - 1,
            fold,
            divisor,
            dtype,
        );
    }
    let (whole, rest) = chunks(&rows)?;
    let Some(rest) = rest else { return fold_stages(whole, 2, fold, divisor, dtype) };
    let total = fold_stages(whole, 2, early, 1.0, partial)?
        .binary(op, &fold_rows(rest, early, 1.0, partial)?)?;
    if fold == Fold::Mean { total / divisor } else { Ok(total) }?.cast(dtype)
}

/// The position of the winner within the last `axes` axes.
fn find_stages(rows: Array, axes: usize, fold: Fold) -> Result<Array> {
    let (outer, length) = split_last(&rows);
    if axes == 1 && length <= CHUNK {
        return fold_rows(rows, fold, 1.0, DType::I64);
    }
    let extreme = if fold == Fold::ArgMax { Fold::Max } else { Fold::Min };
    let heat = |rows: Array| -> Result<[Array; 2]> {
        let best = fold_rows(rows.clone(), extreme, 1.0, rows.dtype())?;
        let place = fold_rows(rows, fold, 1.0, DType::I64)?;
        evaluate::together(&[best.node.clone(), place.node.clone()])?;
        Ok([best, place])
    };
    let mut heats = Vec::new();
    let (whole, rest) = if length > CHUNK { chunks(&rows)? } else { (rows.expand_dims(-2)?, None) };
    heats.push(heat(whole)?);
    if let Some(rest) = rest {
        heats.push(heat(rest.expand_dims(-2)?)?);
    }
    let (kept, each) = (&outer[..outer.len() + 1 - axes], length.div_ceil(CHUNK));
    let count = outer[kept.len()..].iter().product::<usize>() * each;
    let [best, places] = [0, 1].map(|which| {
        let parts: Vec<Array> = heats.iter().map(|heat| heat[which].clone()).collect();
        Array::join(outer.len(), &parts)?.reshaped(&[kept, &[count]].concat())
    });
    let winner = find_stages(best?, 1, fold)?;
    let is_winner = Array::positions(&[count], rows.device())?
        .binary(Binary::Equal, &winner.expand_dims(-1)?)?;
    let within = fold_stages(is_winner.select(&places?, 0)?, 1, Fold::Sum, 1.0, DType::I64)?;
    let row = (winner.binary(Binary::FloorDivide, each)? * length)?;
    (row + &(winner.binary(Binary::Remainder, each)? * CHUNK)?)? + &within
}

/// The adjoint of the operand of a reduction that kept its axes.
fn pull_back(fold: Fold, divisor: f64, axes: &[isize], saved: &Saved) -> Result<Array> {
    let (Saved { adjoint, result, .. }, x) = (saved, &saved.operands[0]);
    let count = |flags: &Array| flags.cast(x.dtype().working())?.sum(Some(axes), true);
    let slope = match fold {
        Fold::Mean => (adjoint.cast(x.dtype().working())? / divisor)?.cast(x.dtype())?,
        Fold::Max | Fold::Min => {
            let wins = x.binary(Binary::Equal, result)?;
            wins.select(&(adjoint / &count(&wins)?)?, 0)?
        }
        Fold::Product => {
            let is_zero = x.binary(Binary::Equal, 0)?;
            let factors = is_zero.select(1, x)?;
            let others = ((factors.prod(Some(axes), true)? / &factors)? * adjoint)?;
            count(&is_zero)?.binary(Binary::Equal, &is_zero)?.select(&others, 0)?
        }
        _ => adjoint.clone(),
    };
    slope.cast(x.dtype())?.broadcast_to(x.shape())
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident($x:ident) = $fold:ident of $operand:expr, giving $dtype:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, axes: Option<&[isize]>, keepdims: bool) -> Result<Array> {
            let $x = self;
            $operand.reduce(Fold::$fold, axes, keepdims, 0.0, $dtype)
        }
    )*};
}

/// Each reduces the given axes, or else all. With `keepdims` those stay, with length 1.
impl Array {
    reductions! {
        /// The sum. That of integers or `Bool` has 64 bits.
        sum(x) = Sum of x, giving x.dtype().total();
        /// The product. That of integers or `Bool` has 64 bits.
        prod(x) = Product of x, giving x.dtype().total();
        /// The mean. That of integers or `Bool` is an `F64`.
        mean(x) = Mean of x.cast(x.dtype().inexact())?, giving x.dtype().inexact();
        /// The greatest element, or NaN if there is one.
        max(x) = Max of x, giving x.dtype();
        /// The least element, or NaN if there is one.
        min(x) = Min of x, giving x.dtype();
        /// The `I64` position, in row-major order, of the first NaN or else the first greatest element.
        argmax(x) = ArgMax of x, giving DType::I64;
        /// The `I64` position, in row-major order, of the first NaN or else the first least element.
        argmin(x) = ArgMin of x, giving DType::I64;
        /// How many elements are not zero, as an `I64`.
        count_nonzero(x) = Sum of x.cast(DType::Bool)?, giving DType::I64;
    }

    /// Whether some element is not zero.
    pub fn any(&self, axes: Option<&[isize]>, keepdims: bool) -> Result<Array> {
        match self.size() {
            0 => self.count_nonzero(axes, keepdims)?.cast(DType::Bool),
            _ => self.cast(DType::Bool)?.max(axes, keepdims),
        }
    }

    /// Whether no element is zero.
    pub fn all(&self, axes: Option<&[isize]>, keepdims: bool) -> Result<Array> {
        match self.size() {
            0 => self.any(axes, keepdims)?.unary(Unary::LogicalNot),
            _ => self.cast(DType::Bool)?.min(axes, keepdims),
        }
    }

    /// A mean divides by the count less `correction`.
    pub(crate) fn reduce(
        &self,
        fold: Fold,
        axes: Option<&[isize]>,
        keepdims: bool,
        correction: f64,
        dtype: DType,
    ) -> Result<Array> {
        let (shape, axes) = (self.shape(), axes_of(axes, self.ndim())?);
        let (reduced, kept): (Shape, Shape) =
            (0..shape.len()).partition(|axis| axes.contains(axis));
        let count: usize = reduced.iter().map(|&axis| shape[axis]).product();
        let divisor = if count as f64 > correction { count as f64 - correction } else { f64::NAN };
        let is_choice = !matches!(fold, Fold::Sum | Fold::Mean | Fold::Product);
        if is_choice && self.dtype().is_complex() {
            refuse!(Type, "complex numbers have no greatest or least; take `abs` or `real` first");
        } else if is_choice && count == 0 {
            refuse!(Value, "an axis of length 0 has no greatest or least element");
        }

        let mut with_ones = Shape::from_slice(shape);
        reduced.iter().for_each(|&axis| with_ones[axis] = 1);
        let result = tape::paused(|| {
            if self.size() == 0 {
                let empty =
                    if fold == Fold::Mean { f64::NAN } else { f64::from(fold == Fold::Product) };
                return Array::full(&with_ones, empty, dtype, self.device());
            }
            let stages = stages(shape, &axes);
            let lengths: Shape =
                kept.iter().map(|&axis| shape[axis]).chain(stages.iter().rev().copied()).collect();
            let rows = self
                .view(self.layout.select(kept.iter().chain(&reduced).copied()))
                .reshaped(&lengths)?;
            match fold {
                Fold::ArgMax | Fold::ArgMin => find_stages(rows, stages.len(), fold),
                _ => fold_stages(rows, stages.len(), fold, divisor, dtype),
            }?
            .reshaped(&with_ones)
        })?;
        let result = tape::note(result, [self], move |saved, _| {
            let axes: Vec<isize> = axes.iter().map(|&axis| axis as isize).collect();
            pull_back(fold, divisor, &axes, saved)
        })?;
        Ok(if keepdims { result } else { result.view(result.layout.select(kept)) })
    }
}
