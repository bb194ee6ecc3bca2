//! The steps of a compile as text for people. None of these formats is stable.

use super::device::device_code;
use super::export_for;
use super::machine_code::{run_llvm, with_lowered};
use crate::location::here;
use crate::{Func, Pipeline, Result, Target};
use oxyhalide_codegen::emit::llvm_modules;
use oxyhalide_codegen::llvm::Emit;
use oxyhalide_lower::Lowered;

#[track_caller]
fn lowered<T: Send>(
    pipeline: &Pipeline,
    target: &Target,
    finish: impl FnOnce(Lowered) -> T + Send,
) -> Result<T> {
    here(|| with_lowered(&export_for(pipeline, target)?, target.machine(), || (), finish))
}

#[track_caller]
fn compiled(pipeline: &Pipeline, target: &Target, emit: Emit) -> Result<String> {
    let modules = lowered(pipeline, target, |lowered| llvm_modules(&lowered, target.cpu()))?;
    let texts = here(|| run_llvm(modules, target.cpu(), emit))?;
    Ok(String::from_utf8_lossy(&texts.join(&b'\n')).into_owned())
}

macro_rules! inspect_methods {
    ($owner:ident, |$this:ident| $pipeline:expr) => {
        impl $owner {
            /// The loops, storage and productions that the schedule lays out.
            #[track_caller]
            pub fn loop_nest(&$this, target: &Target) -> Result<String> {
                lowered($pipeline, target, |lowered| lowered.loop_nest())
            }

            /// Prints the [`loop_nest`](Self::loop_nest) for [`Target::from_env`].
            #[track_caller]
            pub fn print_loop_nest(&$this) -> Result<()> {
                println!("{}", $this.loop_nest(&Target::from_env()?)?.trim_end());
                Ok(())
            }

            /// The statements that code is generated from, after vectorising.
            #[track_caller]
            pub fn statements(&$this, target: &Target) -> Result<String> {
                lowered($pipeline, target, |lowered| lowered.statements())
            }

            /// The optimised LLVM IR. A large pipeline has several modules, one after another.
            #[track_caller]
            pub fn llvm_ir(&$this, target: &Target) -> Result<String> {
                compiled($pipeline, target, Emit::OptimizedIr)
            }

            /// The kernels as a GPU's driver is given them, in PTX or OpenCL C. This machine need
            /// have no such device. Without GPU loops the text is empty.
            #[track_caller]
            pub fn device_code(&$this, target: &Target) -> Result<String> {
                Ok(lowered($pipeline, target, |lowered| device_code(&lowered, target))??.text)
            }

            /// The assembly. This machine need not be able to run it.
            #[track_caller]
            pub fn assembly(&$this, target: &Target) -> Result<String> {
                compiled($pipeline, target, Emit::Assembly)
            }
        }
    };
}

inspect_methods!(Pipeline, |self| self);
inspect_methods!(Func, |self| &Pipeline::new(self));
