//! Compiles the kernel for whatever Cargo is building for.

use oxyhalide::build::{Function, Kernels};
use oxyhalide::prelude::*;

fn vignette(target: &Target) -> Function {
    let [x, y] = vars(["x", "y"]);
    let src = ImageParam::new("src", Type::U8, 2);
    let strength = Param::new("strength", Type::F32);
    strength.set_range(0.0, 1.0);

    let from_centre = |at: Var, side: Expr| (f32(at) + 0.5) / f32(side) - 0.5;
    let (across, down) = (from_centre(x, src.width()), from_centre(y, src.height()));
    let gain = 1 - 2 * &strength * (&across * &across + &down * &down);
    let out = func("out", (x, y), u8(f32(src.at((x, y))) * gain + 0.5));

    out.vectorize_by(x, target.natural_vector_size(Type::F32)).parallel_by(y, 16);
    Function::new(&out, (src, strength)).doc("Darkens a grey picture towards its corners.")
}

fn main() -> Result<()> {
    let mut kernels = Kernels::new("kernels")?;
    kernels.add("vignette", vignette)?;
    kernels.write()
}
