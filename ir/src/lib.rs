//! A compact SSA IR that reads and writes LLVM text.
