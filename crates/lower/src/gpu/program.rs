//! What lowering leaves for a device: kernels, and how the host's code reaches them.

use crate::algorithm::Loc;
use oxyhalide_ir::{BufId, FuncId, Ir, Stmt, VarId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A kernel with more words and memories than this gets its words in a table. OpenCL promises room
/// for 128.
pub(super) const MAX_PARAMETERS: usize = 120;
/// How many prints and failures one launch can leave in its log.
pub const LOG_RECORDS: u32 = 1 << 16;

/// The facts about a device that shape a kernel.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Gpu {
    /// Whether it has `Op::Exchange`.
    pub has_shuffles: bool,
    /// Whether its compiler may go wrong on barriers among branches and loops.
    pub needs_plain_barriers: bool,
}

/// The ids of the host calls that the runtime answers itself, with their arguments in brackets.
/// A buffer is an index into `DeviceProgram::buffers`.
#[derive(Clone, Copy)]
pub(super) enum DeviceCall {
    /// `[buffer, the host's copy or 0, bytes]`.
    Allocate = 1 << 30,
    /// `[buffer]`, which may be free already.
    Free,
    /// `[buffer, whether the host will write it, its address]`.
    ToHost,
    /// `[kernel, blocks in x, y and z, the bytes of each sized memory, scalars...]`.
    Launch,
}

#[derive(Debug, Default)]
pub struct DeviceProgram {
    pub kernels: Vec<Kernel>,
    /// Every image, in order, and then the scratch that kernels use.
    pub buffers: Vec<BufferSpec>,
    /// The length of a record in the log: a host's id with the number of its arguments in the
    /// upper half, and then those. The log's first word counts the records.
    pub record_words: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BufferSpec {
    pub name: String,
    /// Whether the pipeline writes all of it before it reads any.
    pub is_overwritten: bool,
}

/// What the runtime must know to launch a kernel.
///
/// Its parameters are the memories and then the words, or a table of the words. Those are the
/// first block in x, y and z, the origin in elements of each image among the memories, and the
/// scalars.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelSpec {
    pub func: FuncId,
    /// The directive that put it on the device.
    pub at: Loc,
    pub threads: u64,
    pub memories: Vec<Memory>,
    pub has_table: bool,
}

/// Each starts at a multiple of 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Memory {
    Read(u32),
    Written(u32),
    /// A launch gives its size.
    Shared,
    /// A launch gives the size of each block's part.
    Scratch,
    Log,
}

#[derive(Debug)]
pub struct Kernel {
    pub spec: KernelSpec,
    /// One for each of the spec's memories.
    pub buffers: Vec<BufId>,
    /// The words after the first block's place.
    pub words: Vec<VarId>,
    pub ids: Ids,
    /// Its only loops are serial, and its only allocations are private and of constant size. A
    /// vector is an aligned load whose lanes are picked singly, or scalars joined for a store.
    pub body: Stmt,
}

/// The variables that tell a thread which one it is.
#[derive(Clone, Copy, Debug)]
pub struct Ids {
    /// The block's place in the whole grid.
    pub block: [VarId; 3],
    /// The block's number among those of one launch, which may be part of the grid.
    pub number: VarId,
    pub thread: VarId,
}

impl Ids {
    pub fn all(self) -> impl Iterator<Item = VarId> {
        self.block.into_iter().chain([self.number, self.thread])
    }
}

impl Kernel {
    pub fn memories(&self) -> impl Iterator<Item = (BufId, Memory)> {
        self.buffers.iter().copied().zip(self.spec.memories.iter().copied())
    }

    /// With the most elements that each ever has.
    pub fn private_buffers(&self, ir: &Ir) -> BTreeMap<BufId, i64> {
        let mut all = BTreeMap::new();
        self.body.visit(&mut |stmt| {
            if let Stmt::Allocate { buf, size, .. } = stmt {
                let most = all.entry(*buf).or_insert(1);
                *most = ir.as_i64(*size).expect("a private buffer has a constant size").max(*most);
            }
        });
        all
    }

    pub fn log(&self) -> Option<BufId> {
        self.memories().find(|memory| memory.1 == Memory::Log).map(|memory| memory.0)
    }
}
