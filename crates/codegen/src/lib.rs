//! Internal to oxyhalide and not stable: turns a loop nest into LLVM IR text, and that into
//! machine code.

pub mod archive;
pub mod c;
pub mod cache;
pub mod cpu;
pub mod device;
pub mod emit;
pub mod listing;
pub mod llvm;
pub mod translate;
