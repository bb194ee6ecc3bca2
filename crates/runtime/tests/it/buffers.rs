use oxyhalide_runtime::{AnyBuffer, Buffer, BufferError, Dim, Guard, Type, View, ViewMut};

fn grid() -> Buffer<i32> {
    Buffer::from_fn([3, 2], |[x, y]| x + 10 * y).unwrap()
}

#[test]
fn new_buffers_are_dense_aligned_and_zero() {
    for width in [0, 1, 7, 3 << 20] {
        let buffer = Buffer::<u8>::new([width, 2]).unwrap();
        assert_eq!(buffer.as_ptr().addr() % 64, 0);
        assert_eq!(buffer.as_slice().unwrap(), vec![0; 2 * width as usize]);
    }
    assert_eq!(Buffer::<f32>::new([]).unwrap().to_vec(), [0.0]);
}

#[test]
fn reshaping_moves_no_element() -> Result<(), BufferError> {
    let grid = grid();
    assert_eq!(grid.view().transpose(0, 1)?.to_vec(), [0, 10, 1, 11, 2, 12]);
    assert_eq!(grid.view().permute([1, 0])?, grid.view().transpose(0, 1)?);
    assert_eq!(grid.view().flip(0)?.to_vec(), [2, 1, 0, 12, 11, 10]);
    assert_eq!(grid.view().flip(1)?.crop(0, 1, 2)?.to_vec(), [11, 12, 1, 2]);
    assert_eq!(grid.view().translate(0, -5)?[[-4, 1]], 11);
    assert_eq!(grid.view().slice(0, 2)?.embed(0, 7)?[[7, 1]], 12);
    assert_eq!(grid.view().crop(0, 3, 0)?.to_vec(), []);
    Ok(())
}

#[test]
fn strided_views_stay_inside_their_slice() {
    let data = [1u8, 2, 3, 4, 5];
    let view = View::from_strided(&data, &[Dim::new(4, 3, -2), Dim::new(0, 2, 0)]).unwrap();
    assert_eq!(view.to_vec(), [5, 3, 1, 5, 3, 1]);
    for stride in [3, -3, i64::MAX, i64::MIN] {
        let refused = View::from_strided(&data, &[Dim::new(0, 3, stride)]);
        assert!(matches!(refused, Err(BufferError::WrongLength { given: 5, .. })));
    }
}

#[test]
fn copying_touches_only_the_shared_coordinates() -> Result<(), BufferError> {
    let mut data = [-1; 6];
    ViewMut::from_slice(&mut data, [3, 2])?.with_mins([1, 1])?.copy_from(&grid())?;
    assert_eq!(data, [11, 12, -1, -1, -1, -1]);
    for guard in [Guard::Start, Guard::End] {
        assert_eq!(grid().flip(0)?.to_guarded(guard)?, grid().flip(0)?);
    }
    Ok(())
}

#[test]
fn untyped_buffers_hold_only_values_of_their_type() {
    let mut flags = AnyBuffer::zeroed(Type::Bool, [2]).unwrap();
    flags.set_raw([0], 2);
    flags.set_raw([1], 3);
    assert_eq!(
        (flags.get_raw([0]), flags.get_raw([1]), flags.get_raw([2])),
        (Some(0), Some(1), None)
    );
    assert_eq!(flags.typed::<u8>().unwrap_err().to_string(), "the buffer holds bool, not u8");
}

#[test]
fn bad_shapes_are_errors() {
    let message = |result: Result<Buffer<i32>, BufferError>| result.unwrap_err().to_string();
    assert!(message(Buffer::new([-1])).contains("negative extent -1"));
    assert!(message(Buffer::new([1; 33])).contains("the limit is 32"));
    assert!(message(Buffer::new([i32::MAX; 8])).contains("not enough memory"));
    assert!(message(Buffer::new([1 << 30, 1 << 30])).contains("not enough memory"));
    assert!(message(Buffer::from_vec(vec![1], [2])).contains("spans 2 elements"));
    assert!(message(grid().crop(0, 2, 2)).contains("covers 0..3, which does not include 2..4"));
    assert!(message(grid().translate(0, i32::MAX)).contains("must fit an i32"));
    assert!(message(grid().slice(2, 0)).contains("no dimension 2"));
    assert!(message(grid().permute([1, 1])).contains("listed twice"));
}

#[cfg(feature = "ndarray")]
#[test]
fn arrays_are_borrowed_with_their_axes_reversed() {
    let mut array = grid().to_array();
    assert_eq!((array.shape(), array[[1, 2]]), (&[2, 3][..], 12));
    let backwards = View::from_array(array.slice(ndarray::s![.., ..;-2])).unwrap();
    assert_eq!(backwards.to_vec(), [2, 0, 12, 10]);
    ViewMut::from_array(array.view_mut()).unwrap()[[2, 0]] = 7;
    assert_eq!(array[[0, 2]], 7);
}

#[test]
fn an_alias_shares_memory_in_another_type_and_layout() -> Result<(), BufferError> {
    let bytes = Buffer::<u8>::new([16])?;
    let backwards = [Dim::new(0, 2, -2)];
    // SAFETY: the elements are bytes 8 to 11 and 0 to 3, which nothing else is using.
    unsafe { bytes.alias(8, Type::U32, &backwards) }?.set_raw([1], 0x0707_0707);
    assert_eq!(bytes.to_vec()[..9], [7, 7, 7, 7, 0, 0, 0, 0, 0]);
    // SAFETY: as above, a byte further on.
    let odd = unsafe { bytes.alias(9, Type::U32, &backwards) };
    assert!(matches!(odd, Err(BufferError::Misaligned { .. })));
    Ok(())
}
