//! The result of lowering, and what it needs to know about the target.

use crate::Check;

/// The few facts about a processor that shape a loop nest.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Machine {
    pub vector_bytes: u32,
    /// The narrowest element that has masked loads and stores, if any has.
    pub masked_element_bytes: Option<u32>,
}

#[derive(Debug)]
pub struct Lowered {
    pub checks: Vec<Check>,
}

impl Lowered {
    /// Loops, storage and productions as the schedule laid them out.
    pub fn loop_nest(&self) -> String {
        todo!()
    }

    /// The final statements, after vectorising.
    pub fn statements(&self) -> String {
        todo!()
    }
}
