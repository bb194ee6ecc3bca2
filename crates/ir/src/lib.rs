//! Internal to oxyhalide and not stable: types, interned expressions, statements, and the
//! analyses that need nothing else (simplifier, intervals, printer, verifier).

mod arena;
mod build;
mod facts;
pub mod interval;
mod linear;
mod op;
mod print;
mod prove;
mod rewrite;
pub mod simplify;
mod slope;
mod stmt;
mod types;
pub mod verify;

pub use arena::{Args, Buffer, ExprId, Ir, ListId, Node, Place, VarId};
pub use linear::Linear;
pub use op::{BinOp, BufId, FuncId, HostId, InputId, Op, Source, UnOp};
pub use rewrite::{ExprMap, Substitution};
pub use stmt::{Loop, LoopKind, Partition, Sharing, Stmt, Store};
pub use types::{Range, Scalar, Type};
