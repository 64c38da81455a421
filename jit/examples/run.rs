//! Compiles a module with Cranelift and runs its `@main`, with the C library.
//!
//! `cargo run --release -p castopt-jit --example run -- [--no-fold] FILE [ARG...]`
//!
//! The exit status is the program's; 1 if it cannot be compiled, and 2 for a wrong call.
#![expect(unsafe_code, reason = "runs generated code")]

use std::ffi::{CString, OsString, c_char, c_int};
use std::path::Path;
use std::process::exit;
use std::ptr::null_mut;

use anyhow::{Context, Result};
use castopt_ir::Module;
use castopt_ir::text::Source;
use castopt_jit::{Jit, Level};
use castopt_passes::{Optimizer, Options};

/// A list of C strings that ends in null.
type Strings = *mut *mut c_char;

fn main() {
    let mut args = std::env::args_os().skip(1).peekable();
    let folds = args.next_if(|arg| arg == "--no-fold").is_none();
    let args = Vec::from_iter(args);
    let Some(file) = args.first().filter(|file| !file.as_encoded_bytes().starts_with(b"-")) else {
        eprintln!("usage: run [--no-fold] FILE [ARG...]");
        exit(2)
    };
    let file = Path::new(file);
    exit(run(file, folds, &args).unwrap_or_else(|error| {
        eprintln!("error: {}: {error:#}", file.display());
        1
    }))
}

fn run(file: &Path, folds: bool, args: &[OsString]) -> Result<c_int> {
    let text = std::fs::read(file).context("cannot read it")?;
    let mut module = Module::from_source(Source::new(text))?;
    if folds {
        // Clang marks every function `optnone` at -O0, which is meant for LLVM's own passes.
        let mut optimizer = Optimizer::new(Options { ignore_optnone: true, ..Options::for_jit() });
        module.functions_mut().iter_mut().for_each(|function| _ = optimizer.run(function));
    }
    let mut jit = Jit::new(Level::Speed)?;
    jit.search_process();
    // The C library links these into each program, so a search of the process does not find them.
    jit.register_address("atexit", libc::atexit as *const ());
    jit.register_address("__dso_handle", &raw const *Box::leak(Box::new(0usize)));
    let hooks = jit.load(&module, &["main"])?;

    let environment = std::env::vars_os().map(|(name, value)| [name, value].join("=".as_ref()));
    let (count, args, environment) =
        (args.len() as c_int, strings(args.to_vec()), strings(environment));
    // Handlers that run at exit need the code too.
    let jit = Box::leak(Box::new(jit));
    // SAFETY: the user has asked to run this program, whatever it does.
    unsafe {
        // Rust ignores the signal, and a C program expects to die of it.
        #[cfg(unix)]
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        for destructor in hooks.destructors.iter().rev() {
            libc::atexit(std::mem::transmute::<*const u8, extern "C" fn()>(destructor.address()));
        }
        hooks.constructors.iter().for_each(|constructor| constructor.call());
        Ok(if let Ok(main) = jit.get::<fn()>("main") {
            main.call();
            0
        } else if let Ok(main) = jit.get::<fn() -> c_int>("main") {
            main.call()
        } else if let Ok(main) = jit.get::<fn(c_int) -> c_int>("main") {
            main.call(count)
        } else if let Ok(main) = jit.get::<fn(c_int, Strings, Strings) -> c_int>("main") {
            main.call(count, args, environment)
        } else {
            jit.get::<fn(c_int, Strings) -> c_int>("main")?.call(count, args)
        })
    }
}

/// They are never freed, since the program may keep them.
fn strings(strings: impl IntoIterator<Item = OsString>) -> Strings {
    let raw = |it: OsString| CString::new(it.into_encoded_bytes()).unwrap_or_default().into_raw();
    Vec::from_iter(strings.into_iter().map(raw).chain([null_mut()])).leak().as_mut_ptr()
}
