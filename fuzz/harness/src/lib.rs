//! Generates functions, checks castopt on them, and reduces what it finds.

pub mod generate;
