//! Links the unwinder into the binary on Linux.
//!
//! Loading it as a shared library takes a tenth of a short run, and a test suite makes thousands.

fn main() {
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("-linux-gnu") {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
