//! Compiles the kernels, for Cargo's target.

use oxyhalide::build::Kernels;
use oxyhalide_ethash_kernels::*;

fn main() -> oxyhalide::Result<()> {
    let mut kernels = Kernels::new("kernels")?;
    kernels.add("chain", chain)?.add("items", items)?.add("light_step", light_step)?;
    kernels.add("search", search)?.add("full_hashes", full_hashes)?;
    // These take too little of the time to be worth a copy for each level.
    kernels.levels(&[])?.add("sponge", sponge)?;
    kernels.add("light_start", light_start)?.add("light_finish", light_finish)?;
    kernels.write()?;

    let mut kernels = Kernels::new("gpu_kernels")?;
    kernels.add_gpu("items", items)?.add_gpu("light_step", light_step)?;
    kernels.add_gpu("search", search)?.add_gpu("full_hashes", full_hashes)?;
    kernels.add_gpu("light_start", light_start)?.add_gpu("light_finish", light_finish)?;
    kernels.write()
}
