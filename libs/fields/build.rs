//! Compiles the pipelines for Cargo's target, and writes down the layout of their buffers.

use oxyhalide::Target;
use oxyhalide::build::{Function, Kernels};
use oxyhalide_fields_kernels as pipelines;
use std::path::Path;
use std::{env, fs};

type Define = fn(&Target) -> Function;

const PIPELINES: [(&str, Define); 5] = [
    ("census", pipelines::census),
    ("plain_census", pipelines::plain_census),
    ("patterns", pipelines::patterns),
    ("strike", pipelines::strike),
    ("screen", pipelines::screen),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut kernels, mut gpu_kernels) = (Kernels::new("kernels")?, Kernels::new("gpu_kernels")?);
    for (name, define) in PIPELINES {
        kernels.add(name, define)?;
        gpu_kernels.add_gpu(name, define)?;
    }
    kernels.write()?;
    gpu_kernels.write()?;

    let constant = |(name, value): &(&str, i32)| format!("pub const {name}: usize = {value};\n");
    let layout: String = pipelines::LAYOUT.iter().map(constant).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("layout.rs"), layout)?)
}
