//! Shortens start-up on Linux, which is most of a short run; a test suite makes thousands.

use std::env::var;

fn main() {
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|list| list.contains("crt-static"));
    if var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) && !is_static {
        // Loading the unwinder as a shared library takes a tenth of the run.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
