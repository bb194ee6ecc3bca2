use crate::support::*;
use oxyhalide_nd::{Array, DType, Device, ErrorKind, Index};

const CASES: [(&[usize], &[isize]); 10] = [
    (&[100], &[0]),
    (&[70_001], &[0]),
    (&[37, 5], &[1]),
    (&[21, 203], &[1]),
    (&[203, 77], &[0]),
    (&[300, 200], &[0, 1]),
    (&[33_000, 9], &[0]),
    (&[5, 11, 70], &[0, 2]),
    (&[3, 70, 11], &[1]),
    (&[4, 1], &[1]),
];

#[test]
fn sums_are_right_and_the_same_bits_in_every_layout() -> Outcome {
    for (shape, axes) in CASES {
        let x = noise(shape, 1);
        let sums = x.sum(Some(axes), false)?;
        assert_close(
            &sums,
            &groups(&x, axes).iter().map(|group| group.iter().sum()).collect::<Vec<_>>(),
            1e-11,
        );
        for view in layouts(&x) {
            assert_eq!(numbers(&view.sum(Some(axes), false)?), numbers(&sums), "{shape:?}");
        }
    }
    Ok(())
}

#[test]
fn variances_are_the_same_bits_on_any_number_of_threads() -> Outcome {
    for (shape, axes) in CASES {
        let on = |threads| {
            oxyhalide::set_thread_count(threads);
            noise(shape, 1).var(Some(axes), 0.0, false)?.to_vec::<f64>()
        };
        assert_eq!(on(1)?, on(5)?, "{shape:?}");
    }
    oxyhalide::set_thread_count(0);
    Ok(())
}

#[test]
fn the_first_of_equal_maxima_wins() -> Outcome {
    for (shape, axes) in CASES {
        let rounded: Vec<f32> =
            numbers(&noise(shape, 2)).iter().map(|x| (x * x * x * 20.0).round() as f32).collect();
        let x = shaped(&rounded, shape);
        let first = |group: &Vec<f64>| {
            let greatest = group.iter().copied().fold(f64::MIN, f64::max);
            group.iter().position(|&x| x == greatest).unwrap() as f64
        };
        let expected: Vec<f64> = groups(&x, axes).iter().map(first).collect();
        assert_eq!(numbers(&x.argmax(Some(axes), false)?), expected, "{shape:?}");
    }
    Ok(())
}

#[test]
fn variances_have_their_definition() -> Outcome {
    for (shape, axes) in CASES {
        let x = noise_of(DType::F32, shape, 3);
        let variance = |group: &Vec<f64>| {
            let (count, sum) = (group.len() as f64, group.iter().sum::<f64>());
            group.iter().map(|x| (x - sum / count).powi(2)).sum::<f64>() / (count - 1.0)
        };
        let expected: Vec<f64> = groups(&x, axes).iter().map(variance).collect();
        assert_close(&x.var(Some(axes), 1.0, false)?, &expected, 1e-6);
    }
    Ok(())
}

#[test]
fn nan_spreads_from_any_position() -> Outcome {
    for place in [0, 17, 95, 99] {
        let x = noise_of(DType::F32, &[100], 4);
        x.assign(&[Index::At(place)], f64::NAN)?;
        x.assign(&[Index::At(99)], f64::NAN)?;
        assert!(
            numbers(&x.max(None, false)?)[0].is_nan() && numbers(&x.min(None, false)?)[0].is_nan()
        );
        assert_eq!(x.argmin(None, false)?.to_vec::<i64>()?, [place as i64]);
    }
    Ok(())
}

#[test]
fn long_sums_do_not_drift() -> Outcome {
    let tenths = |dtype| Array::full(&[10_000_000], 0.1, dtype, Device::Cpu)?.sum(None, false);
    assert_eq!(tenths(DType::F32)?.to_vec::<f32>()?, [1e6]);
    assert_eq!(tenths(DType::F64)?.to_vec::<f64>()?, [1e6]);
    assert_eq!(numbers(&vector(&[f64::INFINITY, 1.0]).sum(None, false)?), [f64::INFINITY]);
    Ok(())
}

#[test]
fn a_product_does_not_overflow_where_its_running_value_would_not() -> Outcome {
    let factors = [2f64.powi(600), 2f64.powi(-600)].repeat(100);
    assert_eq!(numbers(&vector(&factors).prod(None, false)?), [1.0]);
    Ok(())
}

#[test]
fn slow_lengths_may_pass_32_bits() -> Outcome {
    let ones = Array::full(&[(1 << 32) + 5], true, DType::Bool, Device::Cpu)?;
    assert_eq!(ones.count_nonzero(None, false)?.to_vec::<i64>()?, [(1 << 32) + 5]);
    Ok(())
}

#[test]
fn empty_axes_give_identities_or_errors() -> Outcome {
    let x = shaped::<f32>(&[], &[0, 2]);
    assert_eq!(numbers(&x.sum(Some(&[0]), false)?), [0.0, 0.0]);
    assert_eq!(numbers(&x.prod(None, false)?), [1.0]);
    assert_eq!(x.all(None, false)?.to_vec::<bool>()?, [true]);
    assert_eq!(x.max(Some(&[1]), true)?.shape(), [0, 1]);
    assert_eq!(x.max(Some(&[0]), false).unwrap_err().kind(), ErrorKind::Value);
    Ok(())
}

#[test]
fn norms_and_distances_have_their_definitions() -> Outcome {
    let (x, y) = (shaped(&[3f32, -4.0, 0.0, 0.0], &[2, 2]), vector(&[0f32, -8.0]));
    let rows = Some(&[1][..]);
    assert_eq!(numbers(&x.norm1(rows, false)?), [7.0, 0.0]);
    assert_eq!(numbers(&x.norm_max(rows, false)?), [4.0, 0.0]);
    assert_eq!(numbers(&x.manhattan_distance(&y, rows, false)?), [7.0, 8.0]);
    assert_eq!(numbers(&x.euclidean_distance(&y, rows, false)?), [5.0, 8.0]);
    assert_close(&x.cosine_similarity(&y, rows, false)?, &[0.8, f64::NAN], 1e-7);
    assert_close(&(&x * 1000)?.logsumexp(rows, false)?, &[3000.0, 2f64.ln()], 1e-7);
    Ok(())
}

#[test]
fn running_sums_go_along_any_axis() -> Outcome {
    for (shape, axis) in
        [(&[1][..], 0), (&[100], 0), (&[7, 90], 0), (&[90, 7], 1), (&[3, 4, 11], 1)]
    {
        let x = noise(shape, 5);
        let running = |group: &Vec<f64>| {
            (0..=group.len()).map(|count| group[..count].iter().sum()).collect::<Vec<f64>>()
        };
        let expected: Vec<_> = groups(&x, &[axis]).iter().map(running).collect();
        assert_eq!(groups(&x.cumulative_sum(axis, true)?, &[axis]), expected);
    }
    assert_eq!(vector(&[100u8, 3, 2]).cumulative_prod(0, false)?.to_vec::<u64>()?, [100, 300, 600]);
    Ok(())
}
