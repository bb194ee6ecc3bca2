//! Internal to oxyhalide and not stable: types, interned expressions, statements, and the
//! analyses that need nothing else (simplifier, intervals, printer, verifier).

mod arena;
mod op;
mod stmt;
mod types;

pub use arena::{Args, ExprId, Ir, ListId, Node, VarId};
pub use op::{BinOp, BufId, FuncId, HostId, InputId, Op, Source, UnOp};
pub use stmt::{LoopKind, Partition};
pub use types::{Range, Scalar, Type};
