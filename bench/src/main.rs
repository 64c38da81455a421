//! Benchmarks and runs over outside test suites.

fn main() {}
