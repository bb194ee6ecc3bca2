mod cache;
mod llvm;
