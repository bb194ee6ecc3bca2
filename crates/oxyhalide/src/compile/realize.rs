//! Compiling and running in one step.

use super::kernel::Memos;
use super::machine_code::{self, MachineCode};
use super::{Kernel, export_for};
use crate::export::Exported;
use crate::location::here;
use crate::shared::lock;
use crate::{AnyBuffer, AnyViewMut, Buffer, Element, Func, Pipeline, Result, Target};
use oxyhalide_codegen::cache::Key;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

const RECENT_LIMIT: usize = 32;

/// The code that `realize` used last, the newest first, so that a loop of calls compiles once.
/// It holds none of the user's functions or buffers.
static RECENT: Mutex<VecDeque<(Key, Arc<MachineCode>, Memos)>> = Mutex::new(VecDeque::new());

impl Pipeline {
    /// As [`Pipeline::compile`], but reuses the machine code and memoized values of a recent call
    /// if the pipeline has not changed since. [`Pipeline::realize`] does this.
    #[track_caller]
    pub fn compile_or_reuse(&self, target: &Target) -> Result<Kernel> {
        here(|| {
            target.check_runs_here()?;
            build_or_reuse(export_for(self, target)?, target)
        })
    }
}

pub(super) fn build_or_reuse(exported: Exported, target: &Target) -> Result<Kernel> {
    if target.is_evaluator() {
        exported.refuse_watching("the evaluator")?;
        return Ok(Kernel::new(exported, target, None, &Memos::default()));
    }
    let key = machine_code::key(&exported, target)?;
    let recent = lock(&RECENT).iter().find(|entry| entry.0 == key).cloned();
    let (code, memos) = match recent {
        Some((_, code, memos)) => (code, memos),
        None => (Arc::new(MachineCode::build(&exported, target)?), Memos::default()),
    };
    let kernel = Kernel::new(exported, target, Some(code.clone()), &memos);
    let mut recent = lock(&RECENT);
    recent.retain(|entry| entry.0 != key);
    recent.push_front((key, code, kernel.0.memos.clone()));
    recent.truncate(RECENT_LIMIT);
    Ok(kernel)
}

macro_rules! realize_methods {
    ($owner:ident, |$this:ident| $pipeline:expr) => {
        impl $owner {
            /// Computes the only output into a new buffer, whose mins are 0.
            ///
            /// It compiles for [`Target::from_env`] unless it recently has, and uses the values
            /// `set` on parameters and inputs. For many calls, [`compile`](Self::compile) once.
            #[track_caller]
            pub fn realize<T: Element>(&$this, extents: impl AsRef<[i32]>) -> Result<Buffer<T>> {
                $pipeline.compile_or_reuse(&Target::from_env()?)?.call().realize(extents)
            }

            /// As [`realize`](Self::realize), with a buffer for each tuple element of each output.
            #[track_caller]
            pub fn realize_all(&$this, extents: impl AsRef<[i32]>) -> Result<Vec<AnyBuffer>> {
                $pipeline.compile_or_reuse(&Target::from_env()?)?.call().realize_all(extents)
            }

            /// As [`realize`](Self::realize), over the coordinates of the caller's buffer.
            #[track_caller]
            pub fn realize_into<'a>(&$this, buffer: impl Into<AnyViewMut<'a>>) -> Result<()> {
                let kernel = $pipeline.compile_or_reuse(&Target::from_env()?)?;
                kernel.call().output(buffer.into()).run()
            }
        }
    };
}

realize_methods!(Pipeline, |self| self);
realize_methods!(Func, |self| Pipeline::new(self));
