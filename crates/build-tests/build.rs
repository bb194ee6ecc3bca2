//! Compiles a function for each thing that a generated module has to describe.

#[cfg(feature = "bundled")]
#[macro_use]
#[path = "benches/jit/bundled.rs"]
mod bundled;
#[path = "tests/it/pipelines.rs"]
mod pipelines;

use oxyhalide::build::{Function, Kernels};
use oxyhalide::prelude::*;

const AWKWARD: &str = "a\"; */ } \u{202e}\n```\n{x} \\";

fn main() -> Result<()> {
    let x = Var::new("x");
    let mut kernels = Kernels::new("kernels")?;
    kernels.add("waves", |target| {
        let (out, src, gain) = pipelines::waves(target);
        Function::new(&out, (gain, src))
    })?;
    kernels.add_gpu("gpu_waves", |target| {
        let (out, src, gain) = pipelines::waves(target);
        Function::new(&out, (gain, src))
    })?;
    kernels.add("lanes", |target| {
        Function::new(&func("lanes", (), target.natural_vector_size(Type::F32)), ())
    })?;
    kernels.levels(&[])?.add("everything", |_| {
        let types = [Type::Bool, Type::I8, Type::U64, Type::F64, Type::F32];
        let [flag, small, large, real, unused] = types.map(|ty| Param::new("p", ty));
        let table = Buffer::from_vec(vec![-3i16, 5, 700], [3]).and_then(|b| b.with_mins([-1]));
        let table = ImageParam::embed("table", table.unwrap());
        let kept = func("kept", x, print("computing {} of {}", (table.at(x - 1), &small)));
        kept.compute_root().memoize();
        let checked = require(ne(&small, -7), &large, "{} and {} clash", (&small, &real));
        let pair = func("pair", x, (select(&flag, kept.at(x), 0), checked));
        let half = func("half", (), &real / 2);
        Function::new(Pipeline::new([pair, half]), (real, unused, large, small, flag))
    })?;
    kernels.add("match", |_| {
        let names = ["self", "None", "fn", "", "1st", "compiled", AWKWARD];
        let params = names.map(|name| Param::new(name, Type::I32));
        params[6].set_max_value(9);
        let digits = params.iter().fold(Expr::from(0), |sum, param| sum * 10 + param);
        Function::new(&func(AWKWARD, (), digits), params).doc("\"# */ \\")
    })?;
    kernels.write()?;
    #[cfg(feature = "bundled")]
    write_bundled()?;

    let mut strict = Kernels::new("strict")?;
    strict.strict_float().levels(&["avx2"])?.add("waves", |target| {
        let (out, src, gain) = pipelines::waves(target);
        Function::new(&out, (gain, src))
    })?;
    strict.write()
}

#[cfg(feature = "bundled")]
fn write_bundled() -> Result<()> {
    let mut kernels = Kernels::new("bundled")?;
    macro_rules! add {
        ($name:ident = $new:expr; $($input:ident: $ty:ident $extents:expr),*;
         $($param:ident = $value:expr),*; $($output:tt)*) => {
            kernels.add(stringify!($name), |target| {
                let pipeline = $new;
                pipeline.schedule(target);
                let inputs = vec![$(Argument::from(&pipeline.$input),)* $((&pipeline.$param).into()),*];
                Function::new(&pipeline.out, inputs)
            })?
        };
    }
    for_bundled!(add);
    kernels.write()
}
