//! A peephole optimizer that removes casts from LLVM IR.

fn main() {}
