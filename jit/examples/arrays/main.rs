//! A JIT for array expressions, with and without the pass.
//!
//! `cargo run --release -p castopt-jit --example arrays`; add `-- --print` to see the functions.

mod kernels;
mod trace;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use castopt_ir::Function;
use castopt_jit::{Jit, Level};
use castopt_passes::Optimizer;

use crate::kernels::Arrays;
use crate::trace::Loop;

/// The least time that `work` takes in a few tries, with its last result.
fn best_time<T>(mut work: impl FnMut() -> T) -> (Duration, T) {
    let mut timed = || {
        let start = Instant::now();
        let result = work();
        (start.elapsed(), result)
    };
    let tries = if cfg!(debug_assertions) { 2 } else { 200 };
    (1..tries).fold(timed(), |(best, _), _| {
        let (time, result) = timed();
        (best.min(time), result)
    })
}

/// Prints one row of the table, and gives what the kernel computed.
fn measure(kernel: &Function, level: Level, mut pass: Option<&mut Optimizer>) -> Result<Vec<u32>> {
    let mut jit = Jit::new(level)?;
    let (compile_time, (function, code)) = best_time(|| {
        let mut function = kernel.clone();
        if let Some(optimizer) = &mut pass {
            optimizer.run(&mut function);
        }
        let code = jit.compile::<Loop>(&function);
        (function, code)
    });
    let (code, mut arrays) = (code?, Arrays::new());
    let (run_time, ()) = best_time(|| arrays.run(&code));
    println!(
        "{:<8} {:<9} {:<4} {:>5} {:>10.0} {:>10} {:>10.2}",
        String::from_utf8_lossy(kernel.name()),
        format!("{level:?}").to_lowercase(),
        if pass.is_some() { "yes" } else { "no" },
        function.all_insts().filter(|&inst| function.op(inst).is_cast()).count(),
        compile_time.as_secs_f64() * 1e6,
        code.code_size(),
        run_time.as_secs_f64() * 1e9 / Arrays::LENGTH as f64,
    );
    Ok(arrays.output)
}

fn compare() -> Result<()> {
    let mut optimizer = Optimizer::default();
    println!("kernel   Cranelift pass casts compile µs code bytes ns/element");
    for kernel in kernels::all()? {
        for level in [Level::None, Level::Speed] {
            let plain = measure(&kernel, level, None)?;
            let folded = measure(&kernel, level, Some(&mut optimizer))?;
            ensure!(plain == folded, "the pass changed what the kernel computes");
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    if std::env::args().any(|argument| argument == "--print") {
        for mut kernel in kernels::all()? {
            println!("; Before\n{kernel}");
            Optimizer::default().run(&mut kernel);
            println!("; After\n{kernel}");
        }
    }
    compare()
}

#[test]
fn the_pass_keeps_what_the_kernels_compute() {
    compare().unwrap();
}
