//! An interpreter and a refinement prover for castopt's IR.
