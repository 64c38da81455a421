//! Native execution of castopt's IR through Cranelift.
