use crate::support::*;
use oxyhalide_nd::{DType, Window};

#[test]
fn matrix_products_have_their_definition() -> Outcome {
    for (rows, depth, columns) in
        [(2, 1, 2), (7, 13, 19), (400, 9, 33), (1, 70, 5), (5, 70, 1), (3, 0, 2)]
    {
        let (a, b) = (noise(&[2, rows, depth], 1), noise(&[depth, columns], 2));
        let (left, right) = (numbers(&a), numbers(&b));
        let element = |at: usize| {
            (0..depth)
                .map(|k| left[at / columns * depth + k] * right[k * columns + at % columns])
                .sum()
        };
        let expected: Vec<f64> = (0..2 * rows * columns).map(element).collect();
        for (a, b) in layouts(&a).iter().zip(&layouts(&b)) {
            assert_eq!(a.matmul(b)?.shape(), [2, rows, columns]);
            assert_close(&a.matmul(b)?, &expected, 1e-14);
        }
    }
    Ok(())
}

#[test]
fn vectors_lose_their_axis_and_integers_keep_their_type() -> Outcome {
    let (matrix, row) = (shaped(&[1i16, 2, 3, 4], &[2, 2]), vector(&[1i16, -1]));
    assert_eq!(matrix.matmul(&matrix)?.to_vec::<i16>()?, [7, 10, 15, 22]);
    assert_eq!(row.matmul(&matrix)?.to_vec::<i16>()?, [-2, -2]);
    assert_eq!(row.matmul(&row)?.ndim(), 0);
    let error = matrix.matmul(&vector(&[1i16; 3])).unwrap_err();
    assert_eq!(error.to_string(), "cannot multiply shapes (2, 2) and (3,): 2 columns meet 3 rows");
    Ok(())
}

#[test]
fn complex_and_bool_matrices_multiply() -> Outcome {
    let z = shaped(&[[1.0, 2.0], [0.0, 1.0], [0.0, 0.0], [3.0, 0.0]], &[2, 2]);
    let squared = [[-3.0, 4.0], [-2.0, 4.0], [0.0, 0.0], [9.0, 0.0]];
    assert_eq!(z.matmul(&z)?.to_vec::<[f64; 2]>()?, squared);
    let links = shaped(&[false, true, true, false], &[2, 2]);
    assert_eq!(links.matmul(&links)?.to_vec::<bool>()?, [true, false, false, true]);
    Ok(())
}

#[test]
fn a_convolution_has_its_definition() -> Outcome {
    let (images, weights) = (noise(&[2, 3, 7, 9], 1), noise(&[4, 3, 3, 2], 2));
    let (pixels, taps) = (numbers(&images), numbers(&weights));
    let element = |at: usize| {
        let (image, output, y, x) = (at / 128, at / 32 % 4, at / 8 % 4, at % 8);
        let term = |tap: usize| {
            let row = (2 * y + tap / 2 % 3).checked_sub(1).filter(|&row| row < 7)?;
            Some(
                pixels[((image * 3 + tap / 6) * 7 + row) * 9 + x + tap % 2]
                    * taps[output * 18 + tap],
            )
        };
        (0..18).filter_map(term).sum()
    };
    let found = images.conv2d(&weights, [2, 1], [1, 0])?;
    assert_eq!(found.shape(), [2, 4, 4, 8]);
    assert_close(&found, &(0..256).map(element).collect::<Vec<_>>(), 1e-14);
    Ok(())
}

#[test]
fn col2im_is_the_adjoint_of_im2col() -> Outcome {
    for (stride, padding, cover_all) in
        [([1, 1], [0, 0], false), ([2, 3], [1, 2], false), ([3, 4], [0, 1], true)]
    {
        let images = noise(&[2, 2, 7, 6], 1);
        let columns =
            images.im2col(Window::new([3, 2], stride, padding).with_cover_all(cover_all))?;
        let other = noise(columns.shape(), 2);
        let back = other.col2im([7, 6], stride, padding)?;
        assert_close(
            &back.dot(&images, None, false)?,
            &numbers(&other.dot(&columns, None, false)?),
            1e-13,
        );
    }
    Ok(())
}

#[test]
fn the_margin_never_wins_a_pool_but_counts_in_its_mean() -> Outcome {
    let image = shaped(&[-1i8, -2, -3, -4, -5, -6], &[1, 1, 2, 3]);
    let window = Window::new([2, 2], [2, 2], [0, 1]);
    assert_eq!(image.max_pool2d(window)?.to_vec::<i8>()?, [-1, -2]);
    assert_eq!(image.cast(DType::F32)?.avg_pool2d(window)?.to_vec::<f32>()?, [-1.25, -4.0]);
    Ok(())
}
