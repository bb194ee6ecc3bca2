//! Gradients: goes back along a tape. The compiler differentiates each element-wise operation.

use super::error::{refuse, tuple};
use super::gather::Place;
use super::layout::{Layout, Shape};
use super::tape::{Saved, Tape};
use super::{Array, Kind, Result};

/// The value of a function that gives one real float, and its derivative by each argument.
///
/// The function may write in place, and may itself take gradients. It gets copies of the arguments,
/// and only what it does on the calling thread is followed.
///
/// ```
/// use oxyhalide_nd::{Array, value_and_grad};
///
/// let x = Array::from_vec(vec![1.0, 2.0], &[2])?;
/// let (_, slopes) = value_and_grad(&[x], |x| (&x[0] * &x[0])?.sum(None, false))?;
/// assert_eq!(slopes[0].to_vec::<f64>()?, [2.0, 4.0]);
/// # Ok::<(), oxyhalide_nd::Error>(())
/// ```
pub fn value_and_grad(
    arguments: &[Array],
    function: impl FnOnce(&[Array]) -> Result<Array>,
) -> Result<(Array, Vec<Array>)> {
    if let Some(other) = arguments.iter().find(|argument| argument.dtype().kind() != Kind::Float) {
        refuse!(Type, "a gradient is taken by real floats, not by {}", other.dtype());
    }
    let copies = arguments.iter().map(Array::copy).collect::<Result<Vec<_>>>()?;
    let mut tape = Tape::default();
    copies.iter().for_each(|copy| _ = tape.add(&copy.node, true));
    let (value, tape) = tape.record(|| function(&copies));
    let value = value?;
    if value.dtype().kind() != Kind::Float {
        refuse!(Type, "a gradient is taken of a real float, not of {}", value.dtype());
    } else if value.size() != 1 {
        refuse!(
            Value,
            "a gradient is taken of one number, not of shape {}; sum it",
            tuple(value.shape())
        );
    }
    let adjoints = backwards(tape, &value)?;
    let slope = |(copy, adjoint): (&Array, Option<Array>)| match adjoint {
        // An adjoint may be a broadcast, or be shared with another.
        Some(adjoint) => adjoint.copy(),
        None => Array::full(copy.shape(), 0, copy.dtype(), copy.device()),
    };
    Ok((value, copies.iter().zip(adjoints).map(slope).collect::<Result<_>>()?))
}

/// The adjoint, in its node's shape, of each version that no entry made.
fn backwards(mut tape: Tape, value: &Array) -> Result<Vec<Option<Array>>> {
    let mut adjoints = vec![None; tape.versions.len()];
    if let Some(version) = tape.find(&value.node) {
        let one = Array::full(value.shape(), 1, value.dtype(), value.device())?;
        adjoints[version] = Some(spread(one, &value.layout, &value.node.shape)?);
    }
    while let Some(entry) = tape.entries.pop() {
        let Some(adjoint) = adjoints[entry.result].take() else { continue };
        let view =
            |version: usize, layout| Array { node: tape.versions[version].node.clone(), layout };
        let saved = Saved {
            operands: entry
                .operands
                .iter()
                .map(|(version, layout)| view(*version, layout.clone()))
                .collect(),
            result: view(entry.result, Layout::dense(&entry.shape)),
            adjoint: adjoint.reshaped(&entry.shape)?,
        };
        for (by, (version, layout)) in entry.operands.iter().enumerate() {
            let operand = &tape.versions[*version];
            if operand.is_tracked && layout.size() > 0 {
                let term = spread((entry.rule)(&saved, by)?, layout, &operand.node.shape)?;
                adjoints[*version] = Some(match adjoints[*version].take() {
                    Some(sum) => (sum + &term)?,
                    None => term,
                });
            }
        }
    }
    Ok(adjoints)
}

/// The adjoint of a node of this shape, from that of a view of it.
fn spread(adjoint: Array, view: &Layout, shape: &[usize]) -> Result<Array> {
    let long = (0..view.shape.len()).filter(|&axis| view.shape[axis] > 1);
    let (repeated, mut moving): (Shape, Shape) = long.partition(|&axis| view.strides[axis] == 0);
    let repeated: Vec<isize> = repeated.iter().map(|&axis| axis as isize).collect();
    let sums = if repeated.is_empty() { adjoint } else { adjoint.sum(Some(&repeated), true)? };
    if sums.size() == shape.iter().product::<usize>() {
        moving.sort_by_key(|&axis| -view.strides[axis].abs());
        let reversed = moving.iter().copied().filter(|&axis| view.strides[axis] < 0);
        return sums
            .view(reversed.fold(sums.layout.clone(), Layout::flip).select(moving.clone()))
            .reshaped(shape);
    }
    let zeros = Array::full(shape, 0, sums.dtype(), sums.device())?;
    zeros
        .write(Place::View(view.select(moving.clone())), &sums.view(sums.layout.select(moving)))?;
    Ok(zeros)
}
