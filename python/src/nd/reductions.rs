//! Reductions, scans, distances and products.

use super::arguments::{Given, Integers, Length};
use super::dtype::Dt;
use super::{Outcome, refuse, wrap};
use oxyhalide_nd::Array;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident($x:ident $(, $other:ident)?),)*) => {$(
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(signature = ($x, $($other,)? /, *, axis=None, keepdims=false))]
        fn $name(
            $x: Given<'_>,
            $($other: Given<'_>,)?
            axis: Option<Integers>,
            keepdims: bool,
        ) -> Outcome {
            wrap($x.$name($(&$other,)? axis.as_deref(), keepdims))
        }
    )*};
}

reductions! {
    /// Whether no element is zero.
    all(x),
    /// Whether some element is not zero.
    any(x),
    /// The position of the first greatest element, or of the first NaN. Along several axes it
    /// counts in row-major order.
    argmax(x),
    /// The position of the first least element, or of the first NaN. Along several axes it counts
    /// in row-major order.
    argmin(x),
    /// How many elements are not zero.
    count_nonzero(x),
    /// `log(sum(exp(x)))`, without overflow.
    logsumexp(x),
    /// The greatest element, or NaN if there is one.
    max(x),
    /// The arithmetic mean.
    mean(x),
    /// The least element, or NaN if there is one.
    min(x),
    /// The sum of the magnitudes.
    norm1(x),
    /// The square root of the sum of the squared magnitudes.
    norm2(x),
    /// The greatest magnitude.
    norm_max(x),
    /// `sum(a * b) / (norm2(a) * norm2(b))`, which is NaN for a vector of zeros.
    cosine_similarity(a, b),
    /// `norm2(a - b)`.
    euclidean_distance(a, b),
    /// `norm1(a - b)`.
    manhattan_distance(a, b),
}

/// Accumulates in the type that was asked for, if any.
fn in_dtype(
    x: &Array,
    dtype: Option<Dt>,
    accumulate: impl FnOnce(&Array) -> oxyhalide_nd::Result<Array>,
) -> Outcome {
    wrap(match dtype {
        Some(Dt(dtype)) => accumulate(&x.cast(dtype)?)?.cast(dtype),
        None => accumulate(x),
    })
}

macro_rules! accumulations {
    ($($(#[$doc:meta])* $name:ident $(#[$scan_doc:meta])* $scan:ident,)*) => {$(
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(signature = (x, /, *, axis=None, dtype=None, keepdims=false))]
        fn $name(x: Given<'_>, axis: Option<Integers>, dtype: Option<Dt>, keepdims: bool) -> Outcome {
            in_dtype(&x, dtype, |x| x.$name(axis.as_deref(), keepdims))
        }

        $(#[$scan_doc])*
        #[pyfunction]
        #[pyo3(signature = (x, /, *, axis=None, dtype=None, include_initial=false))]
        fn $scan(x: Given<'_>, axis: Option<isize>, dtype: Option<Dt>, include_initial: bool) -> Outcome {
            let (x, axis) = match axis {
                Some(axis) => (x.clone(), axis),
                None if x.ndim() <= 1 => (x.flatten()?, 0),
                None => return refuse::<PyValueError, _>("an array with several axes needs `axis`"),
            };
            in_dtype(&x, dtype, |x| x.$scan(axis, include_initial))
        }
    )*};
}

accumulations! {
    /// The sum. Integers and bools are widened to 64 bits, unless a type is given.
    sum
    /// The running sum along an axis, which starts at 0 with `include_initial`.
    cumulative_sum,
    /// The product. Integers and bools are widened to 64 bits, unless a type is given.
    prod
    /// The running product along an axis, which starts at 1 with `include_initial`.
    cumulative_prod,
}

/// The sum of the squared distances from the mean, over their count less `correction`.
#[pyfunction]
#[pyo3(signature = (x, /, *, axis=None, correction=0.0, keepdims=false))]
fn var(x: Given<'_>, axis: Option<Integers>, correction: f64, keepdims: bool) -> Outcome {
    wrap(x.var(axis.as_deref(), correction, keepdims))
}

/// The square root of `var`.
#[pyfunction]
#[pyo3(name = "std", signature = (x, /, *, axis=None, correction=0.0, keepdims=false))]
fn deviation(x: Given<'_>, axis: Option<Integers>, correction: f64, keepdims: bool) -> Outcome {
    wrap(x.std(axis.as_deref(), correction, keepdims))
}

/// The products of the matrices in the last two axes. A vector stands for a row or a column.
#[pyfunction]
#[pyo3(signature = (x1, x2, /))]
fn matmul(x1: Given<'_>, x2: Given<'_>) -> Outcome {
    wrap(x1.matmul(&x2))
}

/// The dot products of the vectors along an axis, with those of `x1` conjugated.
#[pyfunction]
#[pyo3(signature = (x1, x2, /, *, axis=-1), text_signature = "(x1, x2, /, *, axis=-1)")]
fn vecdot(x1: Given<'_>, x2: Given<'_>, axis: isize) -> Outcome {
    wrap(x1.vecdot(&x2, axis))
}

/// Sums the products over the last `axes` axes of `x1` and the first of `x2`, or over the pairs of
/// axes that two sequences name.
#[pyfunction]
#[pyo3(signature = (x1, x2, /, *, axes=None), text_signature = "(x1, x2, /, *, axes=2)")]
fn tensordot(x1: Given<'_>, x2: Given<'_>, axes: Option<Bound<'_, PyAny>>) -> Outcome {
    let count = match axes {
        Some(axes) if axes.len().is_ok() => {
            let [first, second]: [Integers; 2] = axes.extract()?;
            return wrap(x1.tensordot(&x2, &first, &second));
        }
        Some(count) => count.extract::<Length>()?.0,
        None => 2,
    };
    if count > x1.ndim().min(x2.ndim()) {
        return refuse::<PyValueError, _>(format!("both arrays need {count} axes to sum over"));
    }
    let count = count as isize;
    wrap(x1.tensordot(&x2, &Vec::from_iter(-count..0), &Vec::from_iter(0..count)))
}

functions!(
    all any argmax argmin cosine_similarity count_nonzero cumulative_prod cumulative_sum deviation
    euclidean_distance logsumexp manhattan_distance matmul max mean min norm1 norm2 norm_max prod
    sum tensordot var vecdot
);
