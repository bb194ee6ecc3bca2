//! The result of lowering, and what it needs to know about the target.

use crate::Check;
use crate::gpu::{DeviceProgram, Gpu};
use oxyhalide_ir::{Ir, Stmt, VarId};

/// The few facts about a processor that shape a loop nest.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Machine {
    pub vector_bytes: u32,
    /// The narrowest element that has masked loads and stores, if any has.
    pub masked_element_bytes: Option<u32>,
    /// From the narrowest element to the widest.
    pub permutes: &'static [Permute],
    /// The device that works beside the processor, if one does.
    pub gpu: Option<Gpu>,
}

/// One instruction that fills `lanes` lanes of `bytes` each from a table of `entries`.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Permute {
    pub bytes: u32,
    pub lanes: u32,
    pub entries: u32,
}

impl Machine {
    /// For a back end without vectors: vectorised loops become serial ones.
    pub const SCALAR: Machine =
        Machine { vector_bytes: 0, masked_element_bytes: None, permutes: &[], gpu: None };
}

#[derive(Debug)]
pub struct Lowered {
    pub ir: Ir,
    /// The variables that are read from the argument table, with their slots.
    pub arguments: Vec<(VarId, u32)>,
    /// Fills the table of regions, then checks the call.
    pub bounds: Stmt,
    pub body: Stmt,
    pub checks: Vec<Check>,
    pub device: DeviceProgram,
    pub(crate) func_names: Vec<String>,
    pub(crate) outline: String,
}

impl Lowered {
    /// Loops, storage and productions as the schedule laid them out.
    pub fn loop_nest(&self) -> String {
        self.outline.clone()
    }

    /// The final statements, after vectorising.
    pub fn statements(&self) -> String {
        let mut text = self.ir.show_stmt(&self.body, &self.func_names);
        for (number, kernel) in self.device.kernels.iter().enumerate() {
            let (name, threads) = (&self.func_names[kernel.spec.func.index()], kernel.spec.threads);
            text += &format!("\nkernel {number}, for {name}, in blocks of {threads} threads:\n");
            text += &self.ir.show_stmt(&kernel.body, &self.func_names);
        }
        text
    }
}
