//! Matrix products.

use super::Unary::{Imag, Real};
use super::array::common_device;
use super::elementwise::map;
use super::error::{refuse, tuple};
use super::formula::MAX_EXTENT;
use super::kernel::product::multiply;
use super::layout::{checked_size, common_shape};
use super::op::Op;
use super::{Array, DType, Result, tape};

impl Array {
    /// The product of the matrices in the last two axes. The other axes broadcast, and a vector
    /// stands for a row on the left or a column on the right.
    pub fn matmul(&self, other: &Array) -> Result<Array> {
        common_device([self, other])?;
        if self.ndim() == 0 || other.ndim() == 0 {
            refuse!(Value, "`matmul` needs at least one axis on each side; use `*` for a number");
        }
        let a = if self.ndim() == 1 { self.expand_dims(0)? } else { self.clone() };
        let b = if other.ndim() == 1 { other.expand_dims(1)? } else { other.clone() };
        let [(a_stack, &[rows, depth]), (b_stack, &[b_depth, columns])] =
            [&a, &b].map(|x| x.shape().split_last_chunk().expect("it has two axes"));
        if depth != b_depth {
            let (a, b) = (tuple(self.shape()), tuple(other.shape()));
            refuse!(
                Value,
                "cannot multiply shapes {a} and {b}: {depth} columns meet {b_depth} rows"
            );
        }
        let (stack, dtype) = (common_shape([a_stack, b_stack])?, a.dtype().promote(b.dtype()));
        let size = checked_size(&[&stack[..], &[rows, columns]].concat())?;
        let count: usize = stack.iter().product();

        let is_thin = rows == 1 || columns == 1 || size == 0 || depth == 0;
        let is_huge = [count, rows, depth, columns].iter().any(|&length| length > MAX_EXTENT);
        let products = if is_thin || is_huge {
            a.expand_dims(-2)?.dot(&b.matrix_transpose()?.expand_dims(-3)?, Some(&[-1]), false)?
        } else if dtype == DType::Bool {
            a.cast(DType::I32)?.matmul(&b.cast(DType::I32)?)?.cast(dtype)?
        } else if dtype.is_complex() {
            let (a, b) = (a.cast(dtype)?, b.cast(dtype)?);
            let term = |left, right| a.unary(left)?.matmul(&b.unary(right)?);
            let real = (term(Real, Real)? - &term(Imag, Imag)?)?;
            map(Op::Complex, dtype, [real, (term(Real, Imag)? + &term(Imag, Real)?)?].into())?
        } else {
            let [a, b] =
                [(&a, [rows, depth]), (&b, [depth, columns])].map(|(x, [height, width])| {
                    let x = x
                        .cast(dtype.working())?
                        .broadcast_to(&[&stack[..], &[height, width]].concat())?;
                    x.reshaped(&[count, height, width])
                });
            let (a, b) = (a?, b?);
            let products = tape::note(multiply(&a, &b)?, [&a, &b], |saved, by| match by {
                0 => saved.adjoint.matmul(&saved.operands[1].matrix_transpose()?),
                _ => saved.operands[0].matrix_transpose()?.matmul(&saved.adjoint),
            });
            products?.cast(dtype)?
        };
        let own = [(self, rows), (other, columns)].into_iter().filter(|(x, _)| x.ndim() > 1);
        products.reshaped(
            &stack.iter().copied().chain(own.map(|(_, length)| length)).collect::<Vec<_>>(),
        )
    }
}
