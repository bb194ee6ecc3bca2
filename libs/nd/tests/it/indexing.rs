use crate::support::*;
use oxyhalide_nd::{Array, DType, ErrorKind, Index, Loan};

fn counting(shape: &[usize]) -> Array {
    Array::from_vec((0..shape.iter().product::<usize>() as i32).collect(), shape).unwrap()
}

#[test]
fn slices_are_views_that_are_held_to_the_axis() -> Outcome {
    let x = counting(&[3, 4]);
    let corner = x.index(&[(-2..99).into(), every(-2)])?;
    assert_eq!(corner.to_vec::<i32>()?, [7, 5, 11, 9]);
    corner.assign(&[Index::At(0)], &vector(&[-1, -2]))?;
    assert_eq!(x.index(&[Index::At(1)])?.to_vec::<i32>()?, [4, -2, 6, -1]);
    assert_eq!(x.index(&[Index::NewAxis, Index::Ellipsis, (3..3).into()])?.shape(), [1, 3, 0]);
    assert_eq!(x.index(&[every(isize::MIN)])?.shape(), [1, 4]);
    Ok(())
}

#[test]
fn single_elements_are_copies_that_can_be_swapped() -> Outcome {
    let x = counting(&[2]);
    let (first, second) = (x.index(&[Index::At(0)])?, x.index(&[Index::At(1)])?);
    x.assign(&[Index::At(0)], &second)?;
    x.assign(&[Index::At(1)], &first)?;
    assert_eq!(x.to_vec::<i32>()?, [1, 0]);
    Ok(())
}

#[test]
fn arrays_pick_as_in_numpy() -> Outcome {
    let (x, picks) = (counting(&[2, 3, 4]), vector(&[2i8, -3]));
    let together = x.index(&[Index::ALL, (&picks).into(), Index::At(1)])?;
    assert_eq!((together.shape(), together.to_vec::<i32>()?), (&[2, 2][..], vec![9, 1, 21, 13]));
    let apart = x.index(&[Index::At(1), Index::ALL, (&picks).into()])?;
    assert_eq!(
        (apart.shape(), apart.to_vec::<i32>()?),
        (&[2, 3][..], vec![14, 18, 22, 13, 17, 21])
    );
    let mask = shaped(&[false, true, false, false, false, true], &[2, 3]);
    assert_eq!(x.index(&[(&mask).into()])?.to_vec::<i32>()?, [4, 5, 6, 7, 20, 21, 22, 23]);
    assert_eq!(mask.nonzero()?.iter().map(numbers).collect::<Vec<_>>(), [[0.0, 1.0], [1.0, 2.0]]);
    Ok(())
}

#[test]
fn arrays_choose_what_is_assigned() -> Outcome {
    let x = counting(&[3, 2]);
    x.assign(&[(&vector(&[true, false, true])).into()], 9)?;
    x.assign(&[(&vector(&[1i64, 0])).into()], &shaped(&[-1, -2], &[2, 1]))?;
    assert_eq!(x.to_vec::<i32>()?, [-2, -2, -1, -1, 9, 9]);
    Ok(())
}

#[test]
fn a_value_may_overlap_its_destination() -> Outcome {
    let x = counting(&[1000]);
    x.assign(&[(1..1000).into()], &x.index(&[(0..999).into()])?)?;
    x.assign(&[(0..999).into()], &(&x.index(&[(1..1000).into()])? * 2)?)?;
    assert!(x.to_vec::<i32>()?.into_iter().eq((0..999).map(|n| 2 * n).chain([998])));
    Ok(())
}

#[test]
fn bad_indices_are_refused_and_change_nothing() {
    let x = counting(&[3]);
    let error = x.assign(&[(&vector(&[0i64, 3])).into()], 7).unwrap_err();
    assert_eq!(error.to_string(), "index 3 is out of bounds for axis 0 with size 3");
    assert_eq!(x.index(&[(&vector(&[u64::MAX])).into()]).unwrap_err().kind(), ErrorKind::Index);
    assert_eq!(x.index(&[(&vector(&[true])).into()]).unwrap_err().kind(), ErrorKind::Index);
    assert_eq!(x.index(&[Index::ALL, Index::ALL]).unwrap_err().kind(), ErrorKind::Index);
    assert_eq!(
        x.broadcast_to(&[2, 3]).unwrap().assign(&[], 1).unwrap_err().kind(),
        ErrorKind::Value
    );
    assert_eq!(numbers(&x), [0.0, 1.0, 2.0]);
}

#[test]
fn views_pass_through_recorded_operations() -> Outcome {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (mut lazy, mut eager) = (counting(&[4, 6]), counting(&[4, 6]));
        for _ in 0..4 {
            let (choice, seed) = (random.u8(..5), random.isize(1..4));
            let view = |x: &Array| match choice {
                0 => x.matrix_transpose(),
                1 => x.index(&[every(-seed)]),
                2 => x.index(&[Index::ALL, (1..9).into()]),
                3 if x.size().is_multiple_of(seed as usize) => x.reshape(&[seed, -1]),
                _ => x
                    .expand_dims(0)?
                    .broadcast_to(&[2, x.shape()[0], x.shape()[1]])?
                    .reshape(&[2, -1]),
            };
            (lazy, eager) = (view(&lazy)?.copy()?, view(&eager)?);
            eager = Array::from_vec(eager.to_vec::<i32>()?, eager.shape())?;
        }
        assert_eq!(lazy.to_vec::<i32>()?, eager.to_vec::<i32>()?);
    }
    Ok(())
}

#[test]
fn foreign_memory_is_shared_or_copied_with_any_strides() -> Outcome {
    let mut values = [1u16, 2, 3, 4, 5, 6];
    let last = values.as_mut_ptr().wrapping_add(5).cast::<u8>();
    let loan = |is_writable| Loan { is_writable, may_change: false };
    // SAFETY: the strides stay within `values`, which outlives the arrays.
    let [shared, fixed, copy] = unsafe {
        let lend = |loan| Array::from_raw(last, DType::U16, &[3, 2], &[-2, -6], loan, ());
        [
            lend(loan(true))?,
            lend(loan(false))?,
            Array::copy_from_raw(last, DType::U16, &[3, 2], &[-2, -6])?,
        ]
    };
    let earlier = (&shared + 1)?;
    shared.assign(&[Index::At(0)], 0)?;
    assert_eq!(fixed.assign(&[], 0).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(copy.to_vec::<u16>()?, [6, 3, 5, 2, 4, 1]);
    assert_eq!(earlier.to_vec::<u16>()?, [7, 4, 6, 3, 5, 2]);
    assert_eq!(values, [1, 2, 0, 4, 5, 0]);
    Ok(())
}
