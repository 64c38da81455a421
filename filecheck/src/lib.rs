//! CHECK matching and RUN lines, as in LLVM's FileCheck and lit.
