//! Times each bundled pipeline as a build script compiles it and through the JIT, call by call in
//! turn, and checks that both give the same values.
//!
//! `cargo bench -p oxyhalide-build-tests --features bundled [-- NAME...]`

#[macro_use]
mod bundled;

use oxyhalide::prelude::*;
use std::time::{Duration, Instant};

mod kernels {
    oxyhalide_runtime::include_kernels!("bundled");
}

const W: i32 = 2560;
const H: i32 = 1536;
/// A race has at least this many rounds, and lasts at least this long.
const ROUNDS: usize = 8;
const RACE: Duration = Duration::from_millis(400);

type Contender<'a, T> = &'a dyn Fn(&mut Buffer<T>) -> Result<()>;

fn noise<T: Element>(extents: &[i32]) -> Result<Buffer<T>> {
    let axes: Vec<_> = extents.iter().map(|_| Var::fresh()).collect();
    let value = if T::TYPE.is_float() { random_float(()) } else { cast(T::TYPE, random_uint(())) };
    func("noise", axes, value).realize(extents)
}

/// The fastest call of each, in milliseconds. They fill the same buffer, so they meet the same
/// pages and cache sets.
fn race<T: Element + PartialEq>(mut out: Buffer<T>, calls: [Contender<T>; 2]) -> Result<[f64; 2]> {
    let mut results = Vec::new();
    for call in calls {
        out.fill(T::from_raw(0));
        call(&mut out)?;
        results.push(out.to_vec());
    }
    assert!(results[0] == results[1], "the results differ");

    let (began, mut best) = (Instant::now(), [Duration::MAX; 2]);
    for _ in (0..).take_while(|&round| round < ROUNDS || began.elapsed() < RACE) {
        for (call, best) in calls.iter().zip(&mut best) {
            let start = Instant::now();
            call(&mut out)?;
            *best = start.elapsed().min(*best);
        }
    }
    Ok(best.map(|time| time.as_secs_f64() * 1e3))
}

fn main() -> Result<()> {
    let names: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let (target, mut logs) = (Target::host(), Vec::new());
    println!("{:16} {:>9} {:>11} {:>6}", "pipeline", "JIT ms", "build.rs ms", "ratio");
    macro_rules! time {
        ($name:ident = $new:expr; $($input:ident: $ty:ident $extents:expr),*;
         $($param:ident = $value:expr),*; $out:ident $size:expr) => {
            if names.is_empty() || names.iter().any(|name| name == stringify!($name)) {
                let pipeline = $new;
                pipeline.schedule(&target);
                let kernel = pipeline.out.compile(&target)?;
                $(let $input = noise::<$ty>(&$extents)?;)*
                let [jit, built] = race(noise::<$out>(&$size)?, [
                    &|out| {
                        let call = kernel.call()$(.input(&pipeline.$input, &$input))*;
                        call$(.param(&pipeline.$param, $value))*.output(out).run()
                    },
                    &|out| Ok(kernels::$name($(&$input,)* $($value,)* out)?),
                ])?;
                println!("{:16} {jit:9.3} {built:11.3} {:6.3}", stringify!($name), built / jit);
                logs.push((built / jit).ln());
            }
        };
    }
    for_bundled!(time);
    println!("geometric mean {:.3}", (logs.iter().sum::<f64>() / logs.len() as f64).exp());
    Ok(())
}
