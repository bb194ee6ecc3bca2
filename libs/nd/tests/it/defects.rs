//! Each defect of libnd4j's operations, as the right answer.

use crate::support::*;
use oxyhalide_nd::{Array, Binary, DType, Device, Unary, Window};

#[test]
fn softplus_approaches_its_operand() -> Outcome {
    assert_eq!(
        vector(&[100f32, 1e30, -200.0]).unary(Unary::Softplus)?.to_vec::<f32>()?,
        [100.0, 1e30, 0.0]
    );
    Ok(())
}

#[test]
fn set_range_stays_in_the_range() -> Outcome {
    assert_eq!(
        numbers(&vector(&[-7.0, 0.5, 2.5, 100.0]).set_range(2.0, 5.0)?),
        [2.0, 3.0, 2.5, 5.0]
    );
    assert_eq!(
        numbers(&vector(&[-7.0, 0.5, 3.0, 100.0]).set_range(0.0, 1.0)?),
        [0.0, 0.5, 0.0, 1.0]
    );
    Ok(())
}

#[test]
fn softmax_of_very_negative_numbers_is_finite() -> Outcome {
    assert_eq!(numbers(&vector(&[-1000f32, -1000.0]).softmax(None)?), [0.5, 0.5]);
    Ok(())
}

#[test]
fn softmax_of_a_matrix_reads_its_input() -> Outcome {
    let logits = shaped(&[0.0, 3f64.ln(), 5.0, 5.0], &[2, 2]);
    assert_close(&logits.softmax(Some(&[1]))?, &[0.25, 0.75, 0.5, 0.5], 1e-15);
    Ok(())
}

#[test]
fn softmax_derivative_of_a_vector_is_not_the_softmax() -> Outcome {
    assert_close(&vector(&[0.0, 3f64.ln()]).softmax_derivative(None)?, &[0.1875, 0.1875], 1e-15);
    Ok(())
}

#[test]
fn log_softmax_is_finite_where_the_softmax_is_zero() -> Outcome {
    assert_eq!(numbers(&vector(&[0f32, -500.0]).log_softmax(None)?), [0.0, -500.0]);
    Ok(())
}

#[test]
fn is_max_marks_the_first_maximum_and_keeps_its_input() -> Outcome {
    let x = shaped(&[1f32, 7.0, 7.0], &[1, 3]);
    assert_eq!(numbers(&x.is_max(None)?), [0.0, 1.0, 0.0]);
    assert_eq!(numbers(&x.is_max(Some(&[0]))?), [1.0, 1.0, 1.0]);
    assert_eq!(numbers(&x), [1.0, 7.0, 7.0]);
    Ok(())
}

#[test]
fn windows_that_cover_all_read_zeros_past_the_image() -> Outcome {
    let image = shaped(&[1f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[1, 1, 2, 3]);
    let columns = image.im2col(Window::new([1, 2], [1, 2], [0, 0]).with_cover_all(true))?;
    assert_eq!(columns.shape(), [1, 1, 1, 2, 2, 2]);
    assert_eq!(numbers(&columns), [1.0, 3.0, 4.0, 6.0, 2.0, 0.0, 5.0, 0.0]);
    Ok(())
}

#[test]
fn col2im_takes_images_that_are_not_square() -> Outcome {
    let ones = Array::full(&[1, 1, 2, 2, 1, 3], 1, DType::F32, Device::Cpu)?;
    assert_eq!(
        numbers(&ones.col2im([2, 4], [1, 1], [0, 0])?),
        [1.0, 2.0, 2.0, 1.0, 1.0, 2.0, 2.0, 1.0]
    );
    Ok(())
}

#[test]
fn a_remainder_by_a_fraction_or_zero_does_not_trap() -> Outcome {
    let rests = vector(&[-7.25, 3.0, 1e10]).binary(Binary::Fmod, &vector(&[0.5, 0.0, 3.0]))?;
    assert_close(&rests, &[-0.25, f64::NAN, 1.0], 0.0);
    let rests = vector(&[-7, 3, i32::MIN]).binary(Binary::Fmod, &vector(&[2, 0, -1]))?;
    assert_eq!(rests.to_vec::<i32>()?, [-1, 0, 0]);
    Ok(())
}

#[test]
fn argmax_of_negative_numbers_finds_the_greatest() -> Outcome {
    assert_eq!(vector(&[-3f32, -1.0, -2.0]).argmax(None, false)?.to_vec::<i64>()?, [1]);
    Ok(())
}

#[test]
fn argmax_of_a_long_array_counts_from_its_start() -> Outcome {
    // The last is past what an `f32` can count.
    for (length, place) in
        [(8_000, 7_001), (100_000, 99_999), (100_000, 40_000), (17_000_000, (1 << 24) + 1)]
    {
        let x = Array::positions(&[length], Device::Cpu)?
            .binary(Binary::Equal, place)?
            .cast(DType::F32)?;
        assert_eq!(x.argmax(None, false)?.to_vec::<i64>()?, [place]);
    }
    Ok(())
}

#[test]
fn argmax_counts_in_row_major_order_whatever_the_layout() -> Outcome {
    for x in layouts(&shaped(&[0f32, 0.0, 9.0, 9.0, 0.0, 0.0], &[2, 3])) {
        assert_eq!(x.argmax(None, false)?.to_vec::<i64>()?, [2]);
    }
    Ok(())
}

#[test]
fn corrected_variance_ignores_skewness() -> Outcome {
    assert_eq!(numbers(&vector(&[0.1f32; 9]).var(None, 1.0, false)?), [0.0]);
    assert_eq!(numbers(&vector(&[0f32, 0.0, 0.0, 8.0]).var(None, 1.0, false)?), [16.0]);
    Ok(())
}
