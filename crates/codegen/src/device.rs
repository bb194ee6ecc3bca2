//! A pipeline's kernels as the text that a device's driver takes.

use crate::cpu::Cpu;
use crate::llvm::{Emit, Llvm, LlvmError};
use oxyhalide_ir::{BinOp, Op, Scalar, Sharing, Stmt, UnOp};
use oxyhalide_lower::Lowered;
use oxyhalide_lower::gpu::{BufferSpec, Gpu, KernelSpec};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Ptx,
    OpenClC,
}

impl Language {
    pub fn gpu(self) -> Gpu {
        let is_ptx = self == Language::Ptx;
        Gpu { has_shuffles: is_ptx, needs_plain_barriers: !is_ptx }
    }

    pub fn extension(self) -> &'static str {
        if self == Language::Ptx { "ptx" } else { "cl" }
    }
}

/// The runtime looks kernels up by this name.
pub(crate) fn kernel_symbol(number: usize) -> String {
    format!("oxy_kernel{number}")
}

/// What not every device has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    pub doubles: bool,
    pub wide_atomics: bool,
    /// Correctly rounded division and square roots of `f32`.
    pub exact_division: bool,
}

impl Needs {
    pub(crate) fn of(lowered: &Lowered) -> Needs {
        let (ir, mut needs) = (&lowered.ir, Needs::default());
        for kernel in &lowered.device.kernels {
            ir.visit(kernel.body.all_exprs(), |e| {
                let rounds = matches!(ir.op(e), Op::Binary(BinOp::Div) | Op::Unary(UnOp::Sqrt));
                needs.doubles |= ir.scalar(e) == Scalar::F64;
                needs.exact_division |= rounds && ir.scalar(e) == Scalar::F32;
                true
            });
            needs.wide_atomics |= kernel.body.any(&mut |stmt| {
                matches!(stmt, Stmt::Store { stores, sharing: Sharing::Threads } if ir.scalar(stores[0].value).bits() == 64)
            });
        }
        needs
    }
}

/// The fields are those of `DeviceProgram`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceCode {
    /// Empty if there is no kernel.
    pub text: String,
    pub kernels: Vec<KernelSpec>,
    pub buffers: Vec<BufferSpec>,
    pub record_words: u32,
    pub needs: Needs,
}

impl DeviceCode {
    pub fn new(lowered: &Lowered, language: Option<Language>) -> Result<DeviceCode, LlvmError> {
        let program = &lowered.device;
        let text = match language.filter(|_| !program.kernels.is_empty()) {
            None => return Ok(DeviceCode::default()),
            Some(Language::OpenClC) => crate::c::opencl_c(lowered),
            Some(Language::Ptx) => {
                let modules = vec![crate::emit::ptx_module(lowered)];
                let assembly = Llvm::get()?.compile(modules, &Cpu::PTX, Emit::Assembly, 1)?;
                String::from_utf8_lossy(&assembly[0]).into_owned()
            }
        };
        let kernels = program.kernels.iter().map(|kernel| kernel.spec.clone()).collect();
        let (buffers, record_words) = (program.buffers.clone(), program.record_words);
        Ok(DeviceCode { text, kernels, buffers, record_words, needs: Needs::of(lowered) })
    }
}
