//! How time and memory grow with the job. Name cases as arguments to run only those.

use oxyhalide::boundary::repeat_edge;
use oxyhalide::*;
use std::time::Instant;

fn main() -> Result<()> {
    cache::set_enabled(false);
    preload()?;
    let asked: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let cases = [
        ("stages", stages as fn() -> Result<()>),
        ("refusals", refusals),
        ("pixels", pixels),
        ("cycles", cycles),
        ("large", large),
    ];
    let is_asked = |name: &str| asked.is_empty() || asked.iter().any(|asked| asked == name);
    cases.iter().filter(|(name, _)| is_asked(name)).try_for_each(|(_, case)| case())
}

/// The least time of several runs, in milliseconds.
fn best_of<T>(runs: usize, mut run: impl FnMut() -> Result<T>) -> Result<f64> {
    (0..runs).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        run()?;
        Ok(best.min(start.elapsed().as_secs_f64() * 1e3))
    })
}

/// A chain of 3 x 3 stencils.
fn chain(length: usize) -> Vec<Func> {
    let [x, y] = vars(["x", "y"]);
    let mut stages = vec![repeat_edge(&ImageParam::new("src", Type::F32, 2))];
    for index in 0..length {
        let tap = |k: i32| stages[index].at((x + k % 3 - 1, y + k / 3 - 1)) * (index as i32 + k);
        stages.push(func(&format!("stage{index}"), (x, y), (0..9).map(tap).sum::<Expr>()));
    }
    stages.split_off(1)
}

fn stages() -> Result<()> {
    let [x, y, yi] = vars(["x", "y", "yi"]);
    for (name, group) in [("all at the root", 1), ("sliding in groups of 4", 4)] {
        for length in [100, 300, 1000] {
            let stages = chain(length);
            for (last, others) in stages.chunks(group).filter_map(<[Func]>::split_last) {
                last.compute_root().split(y, y, yi, 32).parallel(y).vectorize_by(x, 8);
                for stage in others {
                    stage.store_at(last, y).compute_at(last, yi).vectorize_by(x, 8);
                }
            }
            let (output, target) = (&stages[length - 1], Target::host());
            let lowering = best_of(1, || output.loop_nest(&target))?;
            let whole = best_of(1, || output.compile(&target))?;
            println!(
                "{length} stages, {name}: {whole:.0} ms to compile, {:.2} ms a stage; \
                lowering is {lowering:.0} ms",
                whole / length as f64
            );
        }
    }
    Ok(())
}

fn refusals() -> Result<()> {
    let [x, y, xi, yi] = vars(["x", "y", "xi", "yi"]);
    let report = |name: &str, build: &dyn Fn() -> Func| {
        let start = Instant::now();
        let outcome = build().compile(&Target::host()).map(|_| "compiled").map_err(|e| e.kind());
        println!("{name}: {outcome:?} in {:.0} ms", start.elapsed().as_secs_f64() * 1e3);
    };
    report("a sum of 100,000 terms", &|| func("f", x, (0..100_000).map(|k| x * k).sum::<Expr>()));
    report("2^60 paths", &|| func("f", x, (0..60).fold(u32(x), |v, k| (&v * &v) ^ (&v + k))));
    report("100 inlined stencils", &|| chain(100).swap_remove(99));
    report("a million unrolled copies", &|| {
        let tiled = func("f", (x, y), x * y);
        tiled.tile((x, y), (x, y), (xi, yi), (1000, 1000)).unroll(xi).unroll(yi).clone()
    });
    Ok(())
}

fn sliding_blur<T: Element>() -> Result<(ImageParam, Kernel)> {
    let [x, y, yi] = vars(["x", "y", "yi"]);
    let src = ImageParam::new("src", T::TYPE, 2);
    let row = func("row", (x, y), src.at((x, y)) + src.at((x + 1, y)) + src.at((x + 2, y)));
    let out = func("out", (x, y), row.at((x, y)) + row.at((x, y + 1)) + row.at((x, y + 2)));
    out.split(y, y, yi, 64).parallel(y).vectorize_by(x, 32);
    row.store_at(&out, y).compute_at(&out, yi).vectorize_by(x, 32);
    Ok((src, out.compile(&Target::host())?))
}

fn pixels() -> Result<()> {
    let (src, kernel) = sliding_blur::<u16>()?;
    for height in [500, 5000, 50_000] {
        let input = Buffer::from_fn([4002, height + 2], |[x, y]| (x ^ y) as u16)?;
        let mut output = Buffer::<u16>::new([4000, height])?;
        let mut call = kernel.call().input(&src, &input).output(&mut output).threads(1);
        let (time, scratch) = (best_of(5, || call.run())?, call.run_measured()?.peak_scratch_bytes);
        println!("blur of 4000 x {height}: {time:.2} ms, {scratch} bytes of scratch");
    }
    Ok(())
}

fn resident_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.map_or("unknown on this system", str::trim).to_owned()
}

/// Every pipeline differs from the others, and eight threads work at once.
fn cycles() -> Result<()> {
    let cycle = |number: i32| {
        let x = Var::new("x");
        let table = func("table", x, x * number);
        let out = func("out", x, table.compute_root().at(x) + table.at(x + 1));
        let values = out.compile(&Target::host())?.call().realize::<i32>([2])?;
        assert_eq!(values.to_vec(), [number, 3 * number]);
        Ok::<_, Error>(())
    };
    for start in (0..10_000).step_by(2000) {
        std::thread::scope(|scope| {
            let share = |first| (first..start + 2000).step_by(8).try_for_each(cycle);
            let threads: Vec<_> =
                (start..start + 8).map(|n| scope.spawn(move || share(n))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a result was wrong"))
        })?;
        println!("after {} compile-run-drop cycles: {} resident", start + 2000, resident_memory());
    }
    Ok(())
}

/// Updates one buffer of more than 2^32 bytes in place, so that no second one is needed.
fn large() -> Result<()> {
    const SIDE: i32 = 65_600;
    let [x, y] = vars(["x", "y"]);
    let f = func("f", (x, y), undef(Type::U8));
    let stage = f.assign((x, y), f.at((x, y)) * 2 + u8(x / 3 + y));
    stage.parallel(y).vectorize_by(x, 64);
    let (kernel, mut buffer) = (f.compile(&Target::host())?, Buffer::<u8>::new([SIDE, SIDE])?);
    let mut call = kernel.call().output(&mut buffer);
    let time = best_of(2, || call.run())?;
    drop(call);
    for (row, y) in buffer.as_slice().expect("it is dense").chunks(SIDE as usize).zip(0..SIDE) {
        assert!(row.iter().zip(0..SIDE).all(|(&value, x)| value == (3 * (x / 3 + y)) as u8));
    }
    println!("{} bytes read and written in {time:.0} ms, and all are right", buffer.len());
    Ok(())
}
