mod llvm;
