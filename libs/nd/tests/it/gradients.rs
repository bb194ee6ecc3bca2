use crate::support::*;
use oxyhalide_nd::{Array, Binary, DType, ErrorKind, Index, Result, Unary, Window, value_and_grad};

/// Compares the gradient of a weighted sum of the result with central differences.
#[track_caller]
fn check(x: &Array, function: impl Fn(&Array) -> Result<Array>) {
    let loss = |x: &Array| {
        let result = function(x)?;
        result.dot(&noise(result.shape(), 9), None, false)
    };
    let difference = |place: usize| {
        let [above, below] = [1e-6, -1e-6].map(|step| {
            let mut moved = numbers(x);
            moved[place] += step;
            let result = function(&shaped(&moved, x.shape())).unwrap();
            numbers(&result)
                .iter()
                .zip(numbers(&noise(result.shape(), 9)))
                .map(|(a, b)| a * b)
                .sum::<f64>()
        });
        (above - below) / 2e-6
    };
    let (_, slopes) = value_and_grad(std::slice::from_ref(x), |x| loss(&x[0])).unwrap();
    assert_eq!(slopes[0].shape(), x.shape());
    assert_close(&slopes[0], &(0..x.size()).map(difference).collect::<Vec<_>>(), 1e-6);
}

#[test]
fn slow_every_function_of_floats_has_its_derivative() {
    let (x, other) = (vector(&[-1.7, -0.6, 0.3, 0.8, 2.4]), vector(&[0.7, -1.3, 1.9, 0.25, -0.9]));
    for &op in Unary::ALL.iter().filter(|&&op| x.unary(op).is_ok_and(|y| y.dtype() == DType::F64)) {
        println!("{op:?}");
        let is_defined = x.unary(op).and_then(|y| y.unary(Unary::IsFinite)).unwrap();
        check(&x.index(&[(&is_defined).into()]).unwrap(), |x| x.unary(op));
    }
    for &op in
        Binary::ALL.iter().filter(|&&op| x.binary(op, 1).is_ok_and(|y| y.dtype() == DType::F64))
    {
        println!("{op:?}");
        let x = if op == Binary::Pow { x.unary(Unary::Abs).unwrap() } else { x.clone() };
        check(&x, |x| x.binary(op, &other));
        check(&other, |other| x.binary(op, other));
    }
}

#[test]
fn gradients_pass_through_views_and_picks() {
    let x = noise(&[3, 4], 1);
    check(&x, |x| x.matrix_transpose()?.flip(Some(&[0]))?.reshape(&[2, 6]));
    check(&x, |x| {
        x.index(&[(1..3).into(), every(-2)])? * &x.index(&[Index::At(0), (0..2).into()])?
    });
    check(&x, |x| x.index(&[(&vector(&[2, 0, 2])).into()]));
    check(&x, |x| x.binary(Binary::Greater, 0)?.select(x, 0.5));
}

#[test]
fn gradients_pass_through_reductions_and_scans() -> Outcome {
    let (x, rows) = (noise(&[3, 4], 2), Some(&[1][..]));
    check(&x, |x| x.max(rows, false));
    check(&x, |x| x.var(Some(&[0]), 1.0, true));
    check(&x, |x| x.log_softmax(rows));
    check(&x, |x| x.cumulative_sum(0, true));
    x.assign(&[(&vector(&[0, 1, 1])).into(), (&vector(&[1, 0, 2])).into()], 0)?;
    check(&x, |x| x.prod(rows, false));
    check(&x, |x| x.cumulative_prod(1, false));
    Ok(())
}

#[test]
fn gradients_pass_through_a_network() {
    let (images, weights) = (noise(&[2, 2, 4, 3], 3), noise(&[2, 2, 2, 2], 4));
    let window = Window::new([2, 2], [2, 1], [0, 0]);
    check(&images, |images| images.conv2d(&weights, [1, 1], [1, 0])?.max_pool2d(window));
    check(&weights, |weights| images.conv2d(weights, [1, 1], [1, 0])?.avg_pool2d(window));
}

#[test]
fn gradients_pass_through_writes() {
    check(&noise(&[4], 5), |x| {
        let (y, scale) = ((x * x)?, vector(&[2.0]));
        let earlier = (&y * &scale)?;
        scale.assign(&[], 100)?;
        y.assign(&[(1..3).into()], &x.index(&[(0..2).into()])?)?;
        y.assign(&[], &(&y * &earlier)?)?;
        Ok(y)
    });
}

#[test]
fn a_gradient_has_a_gradient() {
    check(&noise(&[3], 6), |x| {
        let inner = |x: &[Array]| {
            (x[0].unary(Unary::Tanh)? * &x[0].index(&[Index::At(1)])?)?.sum(None, false)
        };
        Ok(value_and_grad(std::slice::from_ref(x), inner)?.1.remove(0))
    });
}

#[test]
fn an_unused_argument_has_zeros_and_a_bad_one_is_refused() -> Outcome {
    let arguments = [vector(&[1f32, 2.0]), vector(&[3f32])];
    let (value, slopes) = value_and_grad(&arguments, |x| &x[1] * 2)?;
    assert_eq!(
        [&value, &slopes[0], &slopes[1]].map(numbers),
        [vec![6.0], vec![0.0, 0.0], vec![2.0]]
    );
    assert_eq!(value_and_grad(&arguments, |x| &x[0] * 2).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(value_and_grad(&[vector(&[1])], |x| &x[0] * 2).unwrap_err().kind(), ErrorKind::Type);
    Ok(())
}
