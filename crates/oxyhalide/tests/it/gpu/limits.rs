//! Schedules and buffers that are too large for a device, or for 32 bits.

use super::devices;
use oxyhalide::*;
use oxyhalide_gpu_checks::skip;

#[test]
fn too_many_threads_are_refused_with_both_numbers() -> Result<()> {
    let [x, bx, tx] = vars(["x", "bx", "tx"]);
    let out = func("out", x, x);
    out.gpu_tile(x, bx, tx, 100_000);
    for (target, device) in devices() {
        let error = out.compile(&target)?.call().realize::<i32>([5]).unwrap_err();
        let both = format!(
            "100000 threads in a block, but {device} has at most {}",
            device.info().max_threads
        );
        assert!(error.message().ends_with(&both) && error.message().contains("`out`"), "{error}");
        assert_eq!(error.kind(), ErrorKind::Schedule);
    }
    Ok(())
}

#[test]
fn shared_memory_is_used_to_its_limit_and_refused_past_it() -> Result<()> {
    let ([x, bx, tx, turn], reach) =
        (vars(["x", "bx", "tx", "turn"]), Param::new("reach", Type::I32));
    let made = func("made", x, x * 3);
    let out = func("out", x, made.at(x) + made.at(x + max(&reach, 0)));
    out.gpu_tile(x, bx, tx, 4);
    made.compute_at(&out, bx).store_in(MemoryType::GpuShared);
    made.split_with(x, turn, tx, 4, TailStrategy::GuardWithIf).reorder((turn, tx)).gpu_threads(tx);
    for (target, device) in devices() {
        let (kernel, limit) = (out.compile(&target)?, device.info().shared_bytes as i32);
        let run = |bytes: i32| kernel.call().param(&reach, bytes / 4 - 4).realize::<i32>([4]);
        let error = run(limit + 16).unwrap_err();
        let both =
            format!("{} bytes of shared memory in a block, but {device} has {limit}", limit + 16);
        assert!(error.message().ends_with(&both), "{error}");
        // Some drivers keep a few bytes for themselves.
        assert_eq!(run(limit - 256)?.to_vec()[0], 3 * (limit / 4 - 68));
    }
    Ok(())
}

#[test]
fn running_out_of_memory_leaves_the_device_usable() -> Result<()> {
    let ([x, y, bx, tx], rows) = (vars(["x", "y", "bx", "tx"]), Param::new("rows", Type::I32));
    let made = func("made", (x, y), x + y);
    let out = func("out", x, made.at((x, 0)) + made.at((x, max(&rows, 1) - 1)));
    out.gpu_tile(x, bx, tx, 4);
    made.compute_root().align_storage(x, 1 << 18).gpu_tile(x, bx, tx, 4).gpu_blocks(y);
    for (target, device) in devices() {
        let kernel = out.compile(&target)?;
        let run = |mebibytes: u64| kernel.call().param(&rows, mebibytes as i32).realize::<i32>([4]);
        // The second is within the device's memory, but the driver will not part with so much.
        let all = device.info().memory_bytes >> 20;
        for mebibytes in [Some(all * 2), (device.backend() == Backend::Cuda).then_some(all - 16)]
            .into_iter()
            .flatten()
        {
            let error = run(mebibytes).unwrap_err();
            assert!(
                error.message().contains(&format!("bytes for `made`: {device} has")),
                "{error}"
            );
            assert_eq!(run(3)?.to_vec(), [2, 4, 6, 8]);
        }
    }
    Ok(())
}

#[test]
fn slow_a_grid_that_is_too_large_is_split() -> Result<()> {
    let [x, y] = vars(["x", "y"]);
    let out = func("out", (x, y), y * 2 + x);
    out.gpu_blocks((x, y));
    for (target, _) in devices() {
        let found = out.compile(&target)?.call().realize::<i32>([2, 66_000])?;
        assert!(found.to_vec().into_iter().eq(0..132_000));
    }
    Ok(())
}

#[test]
fn slow_a_buffer_may_pass_4_gib() -> Result<()> {
    // The last row starts past 2^32.
    const ROW: i32 = (1 << 20) + 1024;
    const ROWS: i32 = 4096;
    let ([x, y, bx, tx], src) = (vars(["x", "y", "bx", "tx"]), ImageParam::new("src", Type::U8, 2));
    let made = func("made", (x, y), src.at((x + 5, y)) + 1);
    let out = func("out", y, made.at((0, y)) * made.at((1, y)));
    out.gpu_tile(y, bx, tx, 64);
    made.compute_root().align_storage(x, ROW).gpu_tile(y, bx, tx, 64);
    for (target, device) in devices() {
        if device.info().max_buffer_bytes < 5 << 30 || device.info().memory_bytes < 10 << 30 {
            skip(&format!("{device} has too little memory"));
            continue;
        }
        let mut input = Buffer::<u8>::new([ROW, ROWS])?;
        (0..ROWS).for_each(|y| input[[5, y]] = (y % 101) as u8);
        let found = out.compile(&target)?.call().input(&src, &input).realize::<u8>([ROWS])?;
        assert!(found.to_vec().into_iter().eq((0..ROWS).map(|y| (y % 101) as u8 + 1)));
    }
    Ok(())
}
