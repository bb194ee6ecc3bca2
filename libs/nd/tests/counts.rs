//! What recording saves. The counts are the process's, so this file has one test.

use oxyhalide_nd::{Array, DType, Device, Index, Result, Unary, set_pool_limit, statistics};

/// The kernels compiled, the kernels run, and the bytes allocated.
fn cost(function: impl FnOnce() -> Result<Array>) -> [usize; 3] {
    let before = statistics();
    function().unwrap().eval().unwrap();
    let after = statistics();
    [
        after.kernels_compiled - before.kernels_compiled,
        after.kernels_run - before.kernels_run,
        after.bytes_allocated - before.bytes_allocated,
    ]
}

fn ones(shape: &[usize]) -> Array {
    Array::from_vec(vec![1f32; shape.iter().product()], shape).unwrap()
}

fn a_chain_is_one_kernel_at_any_size_and_with_any_numbers() {
    for (length, scale, compiles) in [(100, 2.0, 1), (3, 0.5, 0), (100_000, 7.0, 0)] {
        let x = ones(&[length]);
        assert_eq!(cost(|| (&x * scale)?.unary(Unary::Exp)? + &x), [compiles, 1, 4 * length]);
    }
}

fn reductions_fuse_with_their_operands_and_along_rows() {
    let (x, y, rows) = (ones(&[30, 200]), ones(&[30, 200]), Some(&[1][..]));
    assert_eq!(cost(|| x.manhattan_distance(&y, rows, false))[1..], [1, 4 * 30]);
    assert_eq!(cost(|| x.log_softmax(rows))[1..], [1, 4 * 30 * 200]);
    assert_eq!(cost(|| x.var(Some(&[0]), 0.0, false))[1..], [1, 4 * 200]);
    assert_eq!(cost(|| x.cosine_similarity(&y, rows, false))[1], 2);
}

fn what_is_used_often_is_kept() {
    let shared = ones(&[1000]).unary(Unary::Exp).unwrap();
    let kept = (0..4).map(|_| (&shared + 1).unwrap().eval().is_ok() && shared.is_ready());
    assert_eq!(kept.collect::<Vec<_>>(), [false, false, true, true]);
}

fn a_long_loop_of_coupled_arrays_compiles_little() {
    for (length, rounds) in [(10, 10_000), (20_000, 500)] {
        let (mut x, mut y) = (ones(&[length]), ones(&[length]));
        let [compiles, runs, _] = cost(|| {
            for _ in 0..rounds {
                (x, y) = ((&x + &y)?, (((&y - &x)? * 0)? + &y)?);
            }
            Ok(x.clone())
        });
        assert!(compiles <= 10 && runs > rounds / 100, "{compiles} compiled, {runs} run");
        assert_eq!(x.to_vec::<f32>().unwrap(), vec![1.0 + rounds as f32; length]);
    }
}

/// As an optimiser's moments do, which are only ever read by the update of the weights.
fn state_that_is_never_asked_for_stops_compiling() {
    for length in [10, 20_000] {
        let [weights, mut mean, mut spread] = [(); 3].map(|()| ones(&[length]));
        let mut steps = |count| {
            for _ in 0..count {
                let slope = ones(&[length]);
                mean = ((&mean * 0.9)? + &(&slope * 0.1)?)?;
                spread = ((&spread * 0.99)? + &((&slope * &slope)? * 0.01)?)?;
                weights.assign(&[], &(&weights - &(&mean / &spread.unary(Unary::Sqrt)?)?)?)?;
            }
            Ok(weights.clone())
        };
        assert!(cost(|| steps(8))[0] <= 12);
        assert_eq!(cost(|| steps(100))[0], 0);
    }
}

fn writing_an_element_copies_nothing() {
    let x = ones(&[1000]);
    assert_eq!(cost(|| x.assign(&[Index::At(5)], 2).map(|()| x.clone())), [0, 0, 0]);
}

fn freed_results_are_reused_within_the_limit() {
    let fresh = || Array::full(&[1 << 20], 0, DType::U8, Device::Cpu).unwrap().export().unwrap();
    set_pool_limit(0);
    set_pool_limit(2 << 20);
    let address = fresh().address();
    assert_eq!((statistics().bytes_pooled, fresh().address()), (1 << 20, address));
    drop([fresh(), fresh(), fresh()]);
    assert_eq!(statistics().bytes_pooled, 2 << 20);
}

#[test]
fn recording_saves_work() {
    a_chain_is_one_kernel_at_any_size_and_with_any_numbers();
    reductions_fuse_with_their_operands_and_along_rows();
    what_is_used_often_is_kept();
    a_long_loop_of_coupled_arrays_compiles_little();
    state_that_is_never_asked_for_stops_compiling();
    writing_an_element_copies_nothing();
    freed_results_are_reused_within_the_limit();
}
