//! What traced code tells the host, and how.
//!
//! A report is a host call with the arguments `[is_last, header, fields...]`. In a vector loop each
//! lane makes its own with `is_last` false, and a call with no arguments then ends the event.

use oxyhalide_ir::{FuncId, HostId, Source};
use std::collections::BTreeSet;

/// What is reported. The whole pipeline's start and end always are.
#[derive(Clone, Debug, Hash)]
pub struct Trace {
    pub host: HostId,
    pub loads: BTreeSet<Source>,
    pub stores: BTreeSet<FuncId>,
    /// Storage, productions, their use, and the iterations of parallel loops.
    pub realizations: BTreeSet<FuncId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Its fields are the value, then the coordinates, as are those of `Store`.
    Load,
    Store,
    /// The fields of this and the next five are three for each dimension: the least coordinate,
    /// the greatest, and the period of the storage, or 0 if it is not folded.
    BeginRealization,
    EndRealization,
    Produce,
    EndProduce,
    Consume,
    EndConsume,
    /// The field of this and the next is the number of the iteration.
    BeginTask,
    EndTask,
    BeginPipeline,
    EndPipeline,
}

impl Event {
    const ALL: [Event; 12] = {
        use Event::*;
        [
            Load,
            Store,
            BeginRealization,
            EndRealization,
            Produce,
            EndProduce,
            Consume,
            EndConsume,
            BeginTask,
            EndTask,
            BeginPipeline,
            EndPipeline,
        ]
    };
}

/// All that is constant about a report. It travels as one word, to keep the code small.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub event: Event,
    pub source: Source,
    pub element: u32,
}

impl Header {
    pub(crate) fn to_bits(self) -> u64 {
        let (is_input, number) = match self.source {
            Source::Func(func) => (0, func.0),
            Source::Input(input) => (1, input.0),
        };
        u64::from(number) << 32 | u64::from(self.element) << 5 | is_input << 4 | self.event as u64
    }

    pub fn from_bits(bits: u64) -> Header {
        let number = (bits >> 32) as u32;
        let source = match bits >> 4 & 1 {
            0 => Source::Func(FuncId(number)),
            _ => Source::Input(oxyhalide_ir::InputId(number)),
        };
        Header { event: Event::ALL[bits as usize & 15], source, element: bits as u32 >> 5 }
    }
}
