//! Prints a lowered pipeline as LLVM IR.

use crate::cpu::Cpu;
use oxyhalide_lower::Lowered;

/// The symbol of the function that checks a call and computes its regions.
pub const BOUNDS_SYMBOL: &str = "oxy_bounds";
/// The symbol of the function that computes the outputs.
pub const BODY_SYMBOL: &str = "oxy_body";

/// One or more modules, which can be compiled in parallel and are then linked together.
/// They name no triple, data layout or processor: the target machine supplies those.
pub fn llvm_modules(_lowered: &Lowered, _cpu: &Cpu) -> Vec<String> {
    todo!()
}
