mod automatic;
mod edges;
mod formulas;
mod gpu;
mod intervals;
mod maths;
mod pipelines;
mod precise;
mod simplifier;

/// How many seeds a property is checked on. `OXY_FUZZ_SCALE` multiplies it, for a longer run.
fn seeds(usual: u64) -> u64 {
    usual
        * std::env::var("OXY_FUZZ_SCALE").map_or(1, |scale| scale.parse().expect("a whole number"))
}
