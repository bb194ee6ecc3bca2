//! Recording never shows in results. `tests/counts.rs` checks what it saves.

use crate::support::*;
use oxyhalide_nd::{Array, DType, Index, Result, Unary};

/// Normalises rows or columns, and passes each intermediate through `keep`.
fn normalised(x: &Array, axis: isize, keep: fn(Result<Array>) -> Result<Array>) -> Result<Array> {
    let axes = Some(&[axis][..]);
    let centred = keep(keep(x * x)? - &keep(x.mean(axes, true))?)?;
    let weights = keep(keep(keep(&centred * 0.3)? + x)?.unary(Unary::Exp))?;
    keep(&weights / &keep(weights.sum(axes, true))?)
}

#[test]
fn fusing_changes_no_bit() -> Outcome {
    for (dtype, shape, axis) in [
        (DType::F32, [9, 301], 1),
        (DType::F32, [301, 9], 0),
        (DType::F64, [9, 301], 1),
        (DType::F16, [9, 301], 1),
    ] {
        let x = noise_of(dtype, &shape, 1);
        let apart = normalised(&x, axis, |step| step?.eval().cloned())?;
        assert_eq!(numbers(&normalised(&x, axis, |step| step)?), numbers(&apart), "{dtype}");
    }
    Ok(())
}

#[test]
fn a_write_leaves_earlier_results_alone() -> Outcome {
    let x = (vector(&[1.0, 2.0, 3.0]) * 1)?;
    let (copy, chain, total) = (x.copy()?, ((&x + 1)? * 2)?, x.sum(None, false)?);
    let twin = vector(&[0.0; 3]);
    twin.assign(&[], &x)?;
    x.assign(&[Index::At(0)], 50)?;
    x.assign(&[], &(&x + 1)?)?;
    assert_eq!(numbers(&x), [51.0, 3.0, 4.0]);
    assert_eq!([numbers(&copy), numbers(&twin)], [[1.0, 2.0, 3.0]; 2]);
    assert_eq!((numbers(&chain), numbers(&total)), (vec![4.0, 6.0, 8.0], vec![6.0]));
    Ok(())
}

#[test]
fn an_export_shares_writes_but_leaves_earlier_results_alone() -> Outcome {
    let x = vector(&[1.0, 2.0]);
    let before = (&x + 1)?;
    let export = x.export()?;
    let (during, address) = ((&x + 2)?, export.address().cast::<f64>());
    // SAFETY: the export keeps both elements alive, and no operation is running.
    unsafe { address.write(10.0) };
    assert_eq!([&before, &during, &x].map(numbers), [[2.0, 3.0], [3.0, 4.0], [10.0, 2.0]]);
    x.assign(&[], 7)?;
    // SAFETY: as above.
    assert_eq!(unsafe { address.add(1).read() }, 7.0);
    Ok(())
}

#[test]
fn threads_may_write_what_others_have_recorded() -> Outcome {
    let x = vector(&[0.0; 500]);
    for round in 0..200 {
        let recorded = ((&x + 1)? * 2)?;
        std::thread::scope(|scope| {
            scope.spawn(|| assert_eq!(numbers(&recorded)[1..], [f64::from(2 * round + 2); 499]));
            x.assign(&[(1..500).into()], round + 1)
        })?;
    }
    Ok(())
}
