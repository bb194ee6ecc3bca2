//! The functions that are written on the engine. Python's tests compare them with NumPy at length.

use oxyhalide_nd::{Array, DType, Device, ErrorKind, Index, Result};

fn counting(shape: &[usize]) -> Result<Array> {
    Array::from_vec((0..shape.iter().product::<usize>() as i64).collect(), shape)
}

fn integers(array: Result<Array>) -> Result<Vec<i64>> {
    array?.to_vec()
}

#[test]
fn ranges_are_exact_at_the_ends_of_their_type() -> Result<()> {
    let range = |start: u64, dtype| Array::arange(start, u64::MAX - 5, -2, dtype, Device::Cpu);
    assert_eq!(range(u64::MAX, Some(DType::U64))?.to_vec::<u64>()?, [!0, !2, !4]);
    assert_eq!(range(u64::MAX, None).unwrap_err().kind(), ErrorKind::Overflow);
    assert_eq!(range(0, None)?.shape(), [0]);
    Ok(())
}

#[test]
fn rearranged_arrays_share_nothing_with_their_source() -> Result<()> {
    let x = counting(&[2, 2])?;
    let same = [x.roll(&[2], Some(&[0]))?, x.tile(&[1])?, x.repeat(&[1], 0)?, x.diff(0, 1)?];
    let joined = Array::concat(std::slice::from_ref(&x), 0)?;
    x.assign(&[Index::ALL], 9)?;
    for array in same.into_iter().chain([joined]) {
        assert_eq!(integers(Ok(array))?, [0, 1, 2, 3]);
    }
    Ok(())
}

#[test]
fn flattening_in_either_order() -> Result<()> {
    let x = counting(&[2, 3])?;
    assert_eq!(integers(x.flatten())?, [0, 1, 2, 3, 4, 5]);
    assert_eq!(integers(x.transpose()?.flatten())?, [0, 3, 1, 4, 2, 5]);
    Ok(())
}

#[test]
fn zeros_are_equal_in_order_and_each_nan_is_distinct() -> Result<()> {
    let x = Array::from_vec(vec![-f32::NAN, 0.0, -1.0, -0.0, f32::NAN, f32::INFINITY], &[6])?;
    assert_eq!(integers(x.argsort(0, false))?, [2, 1, 3, 5, 0, 4]);
    assert_eq!(integers(x.argsort(0, true))?, [0, 4, 5, 1, 3, 2]);
    assert_eq!(x.unique()?.counts.to_vec::<i64>()?, [1, 2, 1, 1, 1]);
    Ok(())
}

#[test]
#[cfg(feature = "npy")]
fn files_hold_numpys_bytes() -> Result<()> {
    let mut file = Vec::new();
    Array::from_vec(vec![1u8, 2, 3], &[3])?.flip(None)?.write_npy(&mut file)?;
    let header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (3,)";
    assert!(file.starts_with(b"\x93NUMPY\x01\x00") && file[10..].starts_with(header));
    assert!(file.ends_with(b" \n\x03\x02\x01"));

    let mut archive = std::io::Cursor::new(Vec::new());
    Array::write_npz(&mut archive, &[("x", Array::read_npy(&file[..])?)], true)?;
    let read = Array::read_npz(archive)?;
    assert_eq!((read[0].0.as_str(), read[0].1.to_vec::<u8>()?), ("x", vec![3, 2, 1]));
    Ok(())
}

#[test]
#[cfg(feature = "ndarray")]
fn ndarray_shares_memory_in_any_layout() -> Result<()> {
    let theirs = ndarray::array![[1i64, 2, 3], [4, 5, 6]].slice_move(ndarray::s![.., ..;-2]);
    let first = theirs.as_ptr();
    let ours = Array::from_ndarray(theirs)?;
    assert_eq!(ours.export()?.address().cast_const().cast(), first);
    assert_eq!(ours.to_ndarray::<i64>()?, ndarray::array![[3, 1], [6, 4]].into_dyn());

    let doubled = (&ours * 2)?;
    let address = doubled.with_ndarray(|view: ndarray::ArrayViewD<i64>| view.as_ptr())?;
    doubled.with_ndarray(|view: ndarray::ArrayViewD<i64>| {
        doubled.assign(&[Index::At(0)], 0)?;
        assert_eq!((view.as_ptr(), view[[0, 0]]), (address, 6));
        Result::<()>::Ok(())
    })??;
    assert_eq!(integers(Ok(doubled))?, [0, 0, 12, 8]);
    assert_eq!(ours.to_ndarray::<f32>().unwrap_err().kind(), ErrorKind::Type);
    Ok(())
}
