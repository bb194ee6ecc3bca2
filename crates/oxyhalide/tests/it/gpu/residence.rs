//! Where a buffer's newest values are.

use super::devices;
use oxyhalide::*;

/// A kernel that adds 1, and its input.
fn increment(target: &Target) -> (Kernel, ImageParam) {
    let ([x, y, bx, tx], src) =
        (vars(["x", "y", "bx", "tx"]), ImageParam::new("src", Type::I32, 2));
    let out = func("out", (x, y), src.at((x, y)) + 1);
    if target.gpu().is_some() {
        out.gpu_tile_with(x, bx, tx, 4, TailStrategy::GuardWithIf).gpu_blocks(y);
    }
    (out.compile(target).unwrap(), src)
}

#[test]
fn results_stay_on_the_device_until_the_host_reads_or_writes() -> Result<()> {
    for (target, device) in devices() {
        let (kernel, src) = increment(&target);
        let step = |input: &Buffer<i32>| kernel.call().input(&src, input).realize::<i32>([3, 1]);
        let mut values = Buffer::from_vec(vec![10, 20, 30], [3, 1])?;
        assert_eq!(values.device(), None);
        for _ in 0..5 {
            values = step(&values)?;
            assert_eq!(values.device(), Some(device));
        }
        assert_eq!((values[[1, 0]], values.device()), (25, Some(device)));
        values[[2, 0]] = 0;
        assert_eq!(values.device(), None);
        let (on_host, host_src) = increment(&Target::host());
        let last = on_host.call().input(&host_src, &step(&values)?).realize::<i32>([3, 1])?;
        assert_eq!((last.to_vec(), last.device()), (vec![17, 27, 2], None));
    }
    Ok(())
}

#[test]
fn borrowed_memory_is_read_at_each_call_and_only_its_elements_are_written() -> Result<()> {
    for (target, _) in devices() {
        let (kernel, src) = increment(&target);
        let (mut input, mut output) = ([1, 2, 3, 4], [-1; 6]);
        for expected in [[2, 3, -1, 4, 5, -1], [8, 3, -1, 4, 5, -1]] {
            let gappy = ViewMut::from_slice(&mut output, [3, 2])?.crop(0, 0, 2)?;
            kernel.call().input(&src, View::from_slice(&input, [2, 2])?).output(gappy).run()?;
            assert_eq!(output, expected);
            input[0] = 7;
        }
    }
    Ok(())
}

#[test]
fn a_buffer_moves_between_devices() -> Result<()> {
    let (mut values, mut steps) = (Buffer::<i32>::new([5, 1])?, 0);
    for (target, first) in devices() {
        let (kernel, src) = increment(&target);
        for info in first.backend().devices()? {
            let device = Device::open(info.backend, info.index)?;
            values = kernel.call().device(&device).input(&src, &values).realize([5, 1])?;
            assert_eq!(values.device(), Some(device));
            steps += 1;
        }
    }
    assert_eq!(values.to_vec(), [steps; 5]);
    Ok(())
}

#[test]
fn threads_share_a_kernel_and_an_input() -> Result<()> {
    for (target, _) in devices() {
        let ((kernel, src), input) = (increment(&target), Buffer::from_fn([9, 4], |[x, _]| x)?);
        let run = |rows| kernel.call().input(&src, &input).realize::<i32>([9, rows]).unwrap();
        std::thread::scope(|scope| {
            for rows in 1..=4 {
                scope.spawn(move || (0..20).for_each(|_| assert_eq!(run(rows)[[8, rows - 1]], 9)));
            }
        });
    }
    Ok(())
}

#[test]
fn cuda_memory_is_shared_with_another_library() -> Result<()> {
    for (target, device) in devices() {
        let theirs = Buffer::from_vec(vec![1, 2, 3, 4], [4, 1])?;
        // SAFETY: no reference to an element is ever taken.
        let Ok(pointer) = (unsafe { theirs.cuda_pointer(&device) }) else {
            assert_eq!(device.backend(), Backend::OpenCl);
            continue;
        };
        let dims = [Dim::new(0, 2, 1), Dim::new(0, 1, 2)];
        // SAFETY: as above, and `pointer` keeps the second and third elements.
        let mut ours = unsafe {
            AnyBuffer::from_cuda(&device, pointer.address() + 4, Type::I32, &dims, pointer)
        }?;
        for (target, first) in [(target, 50), (Target::host(), 70)] {
            let ((kernel, src), input) =
                (increment(&target), Buffer::from_vec(vec![first, 60], [2, 1])?);
            kernel.call().input(&src, &input).output(&mut ours).run()?;
            let seen = kernel.call().input(&src, &theirs).realize::<i32>([4, 1])?;
            assert_eq!(seen.to_vec(), [2, first + 2, 62, 5]);
        }
    }
    Ok(())
}
