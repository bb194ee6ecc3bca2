//! Machine code that is linked into another program, under symbols of the caller's choice.

use super::machine_code::llvm_error;
use crate::Result;
use oxyhalide_codegen::cpu::Cpu;
use oxyhalide_codegen::emit::{BODY_SYMBOL, BOUNDS_SYMBOL, llvm_modules};
use oxyhalide_codegen::llvm::{Emit, Llvm, Part};
use oxyhalide_lower::Lowered;

/// The modules of a pipeline, renamed. They hold no text of the user's that could match.
pub(crate) fn parts(lowered: &Lowered, cpu: &Cpu, own: &str, imports: &str) -> Vec<Part> {
    let rename = |module: String| {
        let mut pieces = module.split("@oxy");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let is_own = [BOUNDS_SYMBOL, BODY_SYMBOL].iter().any(|s| piece.starts_with(&s[3..]));
            text.extend(["@", if is_own { own } else { imports }, piece]);
        }
        Part { text, cpu: cpu.clone(), is_support: false }
    };
    llvm_modules(lowered, cpu).into_iter().map(rename).collect()
}

pub(crate) fn combine(
    parts: Vec<Part>,
    base: &Cpu,
    exports: &[String],
    emit: Emit,
) -> Result<Vec<u8>> {
    Llvm::get().and_then(|llvm| llvm.combine(parts, base, exports, emit)).map_err(llvm_error)
}
