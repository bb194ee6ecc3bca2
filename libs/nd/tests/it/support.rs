use oxyhalide_nd::{Array, DType, Element, Index};

pub type Outcome = oxyhalide_nd::Result<()>;

pub fn vector<T: Element>(values: &[T]) -> Array {
    shaped(values, &[values.len()])
}

pub fn shaped<T: Element>(values: &[T], shape: &[usize]) -> Array {
    Array::from_vec(values.to_vec(), shape).unwrap()
}

/// Seeded `F64` values from -1 to 1.
pub fn noise(shape: &[usize], seed: u64) -> Array {
    let mut random = fastrand::Rng::with_seed(seed);
    let values = (0..shape.iter().product()).map(|_| 2.0 * random.f64() - 1.0);
    Array::from_vec(values.collect(), shape).unwrap()
}

pub fn noise_of(dtype: DType, shape: &[usize], seed: u64) -> Array {
    Array::from_scalars(&noise(shape, seed).to_scalars().unwrap(), shape, dtype).unwrap()
}

/// The real parts of the elements.
pub fn numbers(array: &Array) -> Vec<f64> {
    array.to_scalars().unwrap().iter().map(|scalar| scalar.parts().0).collect()
}

#[track_caller]
pub fn assert_close(found: &Array, expected: &[f64], tolerance: f64) {
    let found = numbers(found);
    assert_eq!(found.len(), expected.len());
    for (place, (&a, &b)) in found.iter().zip(expected).enumerate() {
        let is_close = a == b || (a - b).abs() <= tolerance * b.abs().clamp(1.0, f64::MAX);
        assert!(is_close || (a.is_nan() && b.is_nan()), "element {place} is {a:e}, not {b:e}");
    }
}

pub fn every(step: isize) -> Index<'static> {
    Index::Slice { start: None, stop: None, step }
}

/// The same values in row-major order, in column-major order, reversed in memory, and with gaps.
pub fn layouts(array: &Array) -> Vec<Array> {
    let dense = |view: Array| {
        Array::from_bytes(&view.to_bytes().unwrap(), view.shape(), view.dtype()).unwrap()
    };
    let reversed: Vec<isize> = (0..array.ndim() as isize).rev().collect();
    let doubled =
        array.expand_dims(-1).unwrap().broadcast_to(&[array.shape(), &[2]].concat()).unwrap();
    vec![
        array.clone(),
        dense(array.permute_dims(&reversed).unwrap()).permute_dims(&reversed).unwrap(),
        dense(array.flip(None).unwrap()).flip(None).unwrap(),
        dense(doubled).index(&[Index::Ellipsis, Index::At(1)]).unwrap(),
    ]
}

/// The elements that each result of a reduction comes from, in order.
pub fn groups(array: &Array, axes: &[isize]) -> Vec<Vec<f64>> {
    let kept = (0..array.ndim() as isize).filter(|axis| !axes.contains(axis));
    let order: Vec<isize> = kept.chain(axes.iter().copied()).collect();
    let length = axes.iter().map(|&axis| array.shape()[axis as usize]).product();
    numbers(&array.permute_dims(&order).unwrap()).chunks(length).map(<[f64]>::to_vec).collect()
}
