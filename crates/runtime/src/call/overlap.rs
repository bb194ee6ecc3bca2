//! Whether strided buffers share memory.
//!
//! Spans that cross prove nothing: the two halves of an image, or two of its channels, interleave
//! without touching. The exact question is whether a sum of bounded multiples of the strides can
//! reach a given distance.

use crate::Dim;
use crate::buffer::raw::{Raw, offset_span};
use smallvec::SmallVec;

/// Search steps after which buffers are taken to overlap. Slices of one array need a few.
const BUDGET: u32 = 100_000;

/// Stands for `size * n`, for any `n` in `0..=most`.
#[derive(Clone, Copy)]
struct Term {
    size: i128,
    most: i128,
}

type Terms = SmallVec<[Term; 8]>;

fn terms(dims: &[Dim], bytes: usize) -> impl Iterator<Item = Term> {
    dims.iter().filter(|dim| dim.extent > 1).map(move |dim| Term {
        size: i128::from(dim.stride).abs() * bytes as i128,
        most: i128::from(dim.extent) - 1,
    })
}

/// The addresses of the lowest and the highest byte.
fn byte_span(buffer: &Raw) -> Option<(i128, i128)> {
    let (low, high) = offset_span(&buffer.dims)?;
    let (first, bytes) = (i128::from(buffer.true_address()), buffer.ty.bytes() as i128);
    Some((first + low * bytes, first + high * bytes + bytes - 1))
}

pub(super) fn between(a: &Raw, b: &Raw) -> bool {
    let (Some((a_low, a_high)), Some((b_low, b_high))) = (byte_span(a), byte_span(b)) else {
        return false;
    };
    if a_high < b_low || b_high < a_low {
        return false;
    }
    // A byte is some way up from the bottom of `a`, and the rest of the way down from the top of `b`.
    let within_elements = Term { size: 1, most: (a.ty.bytes() + b.ty.bytes() - 2) as i128 };
    let all = terms(&a.dims, a.ty.bytes()).chain(terms(&b.dims, b.ty.bytes()));
    can_reach(all.chain([within_elements]).collect(), b_high - a_low)
}

/// Whether two elements of one buffer have the same address.
pub(super) fn within(dims: &[Dim]) -> bool {
    if dims.iter().any(|dim| dim.extent == 0) {
        return false;
    }
    let mut terms: Terms = terms(dims, 1).collect();
    terms.sort_unstable_by_key(|term| term.size);
    let mut inner_reach = 0;
    terms.iter().enumerate().any(|(place, &Term { size, most })| {
        // At least one step along this dimension, undone by steps either way along smaller ones.
        let overlaps = size <= inner_reach && {
            let either_way =
                terms[..place].iter().map(|&term| Term { most: 2 * term.most, ..term });
            let further = Term { size, most: most - 1 };
            can_reach(either_way.chain([further]).collect(), inner_reach - size)
        };
        inner_reach += size * most;
        overlaps
    })
}

#[cold]
fn can_reach(mut terms: Terms, target: i128) -> bool {
    terms.retain(|term| term.size > 0 && term.most > 0);
    terms.sort_unstable_by_key(|term| term.size);
    // A term that fills the gaps of the next, as a row does those of a column, absorbs it.
    terms.dedup_by(|larger, smaller| {
        let ratio = larger.size / smaller.size;
        let merges = larger.size % smaller.size == 0 && ratio <= smaller.most + 1;
        smaller.most += if merges { ratio * larger.most } else { 0 };
        merges
    });
    search(&terms, target, &mut { BUDGET })
}

fn search(terms: &[Term], target: i128, budget: &mut u32) -> bool {
    let Some((largest, rest)) = terms.split_last() else { return target == 0 };
    if *budget == 0 {
        return true;
    }
    *budget -= 1;
    if target % terms.iter().fold(0, |divisor, term| gcd(divisor, term.size)) != 0 {
        return false;
    }
    let rest_reach: i128 = rest.iter().map(|term| term.size * term.most).sum();
    let fewest = ((target - rest_reach).max(0) + largest.size - 1) / largest.size;
    let most = largest.most.min(target / largest.size);
    (fewest..=most).any(|count| search(rest, target - count * largest.size, budget))
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;
    use crate::buffer::raw::for_each_point;
    use std::collections::HashSet;

    fn at(address: usize, ty: Type, dims: impl IntoIterator<Item = (i32, i64)>) -> Raw {
        let dims = dims.into_iter().map(|(extent, stride)| Dim::new(0, extent, stride)).collect();
        Raw::borrowed(std::ptr::without_provenance_mut(address), ty, dims)
    }

    #[test]
    fn overlap_agrees_with_listing_every_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [(a, a_bytes), (b, b_bytes)] = [(); 2].map(|()| {
                let ty = [Type::U8, Type::U16, Type::U32][random.usize(..3)];
                let address = 4096 + ty.bytes() * random.usize(..12);
                let dims = (0..random.usize(..4)).map(|_| (random.i32(0..5), random.i64(-14..15)));
                let buffer = at(address, ty, dims);
                let mut bytes = Vec::new();
                for_each_point(&buffer.dims, |point| {
                    let address = buffer.address(point).unwrap().addr();
                    bytes.extend(address..address + ty.bytes());
                });
                (buffer, bytes)
            });
            let distinct: HashSet<_> = a_bytes.iter().collect();
            assert_eq!(within(&a.dims), distinct.len() < a_bytes.len());
            assert_eq!(between(&a, &b), b_bytes.iter().any(|byte| distinct.contains(byte)));
        }
    }

    #[test]
    fn halves_and_channels_of_a_huge_image_are_apart() {
        let (side, row) = (1 << 20, 3 << 20);
        let half = |x: usize| at(12 * x, Type::F32, [(3, 1), (side / 2, 3), (side, row)]);
        assert!(!between(&half(0), &half(1 << 19)));
        assert!(between(&half(1), &half(1 << 19)));
        let channel = |c: usize| at(4 * c, Type::F32, [(side, 3), (side, row + 1)]);
        assert!(!between(&channel(0), &channel(2)));
    }
}
