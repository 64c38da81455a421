//! The pass beside instcombine and Cranelift's optimizer, and how each step grows with its input.
//!
//! `cargo bench -p castopt-jit` needs the corpus and LLVM 22. It ends with tables, and exits with
//! 1 if a target is missed.

mod instcombine;
#[path = "../../examples/arrays/kernels.rs"]
mod kernels;
mod samples;
mod timing;
#[path = "../../examples/arrays/trace.rs"]
mod trace;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use castopt_ir::Function;
use castopt_jit::cranelift::Context;
use castopt_jit::cranelift::control::ControlPlane;
use castopt_jit::{Jit, Level};
use castopt_passes::{Optimizer, Options};
use criterion::Criterion;

use crate::kernels::Arrays;
use crate::samples::{SIZES, Sample};
use crate::timing::{measure, median, timed};

/// How far two timings of the same code may differ.
const NOISE: f64 = 1.03;

struct Bench {
    criterion: Criterion,
    jit: Jit,
    report: Vec<String>,
    missed: bool,
}

impl Bench {
    fn table(&mut self, header: &str) {
        let rule = "|---".repeat(header.split('|').count() + 1);
        self.report.push(format!("\n| {header} | Target |\n{rule}|"));
    }

    fn row(&mut self, cells: String, met: bool) {
        self.report.push(format!("| {cells} | {} |", if met { "met" } else { "missed" }));
        self.missed |= !met;
    }

    /// Each function is folded just after it is made, as in a JIT. Batches hide the clock's cost.
    fn fold(&mut self, id: (&str, &str), options: Options, functions: &[Function]) -> Option<f64> {
        let mut optimizer = Optimizer::new(options);
        let items: usize = functions.iter().map(samples::size).sum();
        let batch = (1000 * functions.len() / items).max(1);
        measure(&mut self.criterion, id, items, || {
            let fold_batch = |batch: &[Function]| {
                let mut fresh = batch.to_vec();
                timed(|| fresh.iter_mut().map(|f| optimizer.run(f).rewrites()).sum::<u32>())
            };
            functions.chunks(batch).map(fold_batch).sum()
        })
    }

    /// `Context::optimize` at `opt_level=speed`, with the context reused as the optimizer is.
    fn cranelift(&mut self, sample: &Sample) -> Result<Option<f64>> {
        let lowered =
            sample.functions.iter().map(|function| samples::lower(function, &mut self.jit));
        let lowered = lowered.collect::<Result<Vec<_>, _>>()?;
        let (mut context, isa) = (Context::new(), self.jit.isa());
        Ok(measure(&mut self.criterion, ("cranelift", &sample.name), sample.instructions(), || {
            let optimize = |function| {
                context.clear();
                context.func.clone_from(function);
                timed(|| context.optimize(isa, &mut ControlPlane::default()).expect("valid code"))
            };
            lowered.iter().map(optimize).sum()
        }))
    }

    fn against_peers(&mut self, sample: &Sample) -> Result<()> {
        let Sample { name, functions, .. } = sample;
        let whole = self.fold(("castopt", name), Options::default(), functions);
        let Some((whole, cranelift)) = whole.zip(self.cranelift(sample)?) else { return Ok(()) };
        let [whole, llvm, cranelift] = [whole, instcombine::seconds(sample)?, cranelift]
            .map(|time| time * 1e9 / sample.instructions() as f64);
        let cells = [
            format!("{name} | {} of {}", functions.len(), sample.instructions() / functions.len()),
            format!("{whole:.0} | {llvm:.0} | {cranelift:.0}"),
            format!("{:.1}", llvm / whole),
            format!("{:.2}", whole / cranelift),
        ];
        self.row(cells.join(" | "), llvm / whole >= 15.0 && whole / cranelift <= 1.0 / 3.0);
        Ok(())
    }

    fn run_kernel(&mut self, plain: &Function, level: Level) -> Result<()> {
        let name = format!("{}/{level:?}", String::from_utf8_lossy(plain.name())).to_lowercase();
        let mut folded = plain.clone();
        Optimizer::default().run(&mut folded);
        let (mut jit, mut arrays) = (Jit::new(level)?, Arrays::new());
        let codes = [jit.compile(plain)?, jit.compile(&folded)?];
        let (items, mut ratios) = (100 * Arrays::LENGTH, Vec::new());
        // The two take turns, so that a busy machine slows both alike.
        let seconds = measure(&mut self.criterion, ("run", &name), items, || {
            let run = |code| timed(|| (0..100).for_each(|_| arrays.run(code)));
            let [plain, folded] = codes.each_ref().map(run);
            ratios.push(folded.div_duration_f64(plain));
            folded
        });
        if let Some(seconds) = seconds {
            let (nanoseconds, ratio) = (seconds * 1e9 / items as f64, median(ratios));
            self.row(format!("{name} | {nanoseconds:.2} | {ratio:.2}"), ratio <= NOISE);
        }
        Ok(())
    }

    /// Nanoseconds an instruction to build, fold and lower a kernel of `size` instructions.
    fn steps(&mut self, size: usize) -> Option<[f64; 3]> {
        let (name, function) = (size.to_string(), samples::kernel("hash", size));
        let items = samples::size(&function);
        let build = || timed(|| samples::kernel("hash", size));
        let build = measure(&mut self.criterion, ("build", &name), items, build);
        let fold = self.fold(("fold", &name), Options::default(), std::slice::from_ref(&function));
        let lower = || timed(|| self.jit.lower(&function).expect("a native kernel"));
        let lower = measure(&mut self.criterion, ("lower", &name), items, lower);
        Some([build?, fold?, lower?].map(|seconds| seconds * 1e9 / items as f64))
    }

    /// Linear means that an instruction of a larger function costs at most twice as much. The
    /// smallest kernel is a bare loop with no rounds, so it is no yardstick for the next.
    fn growth(&mut self) {
        let mut smaller = [f64::INFINITY; 3];
        for size in SIZES.into_iter().chain([100_000]) {
            let Some(costs @ [build, fold, lower]) = self.steps(size) else { continue };
            let linear = costs.iter().zip(smaller).all(|(cost, smaller)| *cost <= 2.0 * smaller);
            self.row(format!("{size} | {build:.0} | {fold:.0} | {lower:.0}"), linear);
            if size > SIZES[0] {
                smaller = costs;
            }
        }
    }
}

fn main() -> Result<ExitCode> {
    let criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20)
        .nresamples(2000)
        .configure_from_args();
    let jit = Jit::new(Level::Speed)?;
    let mut bench = Bench { criterion, jit, report: Vec::new(), missed: false };

    bench.table(
        "Sample | Functions | castopt, ns/instruction | instcombine | Cranelift \
         | Times faster than instcombine | Share of Cranelift's time",
    );
    let corpus = samples::corpus()?;
    for size in SIZES {
        let sample = samples::from_corpus(&corpus, size, &mut bench.jit)?;
        bench.against_peers(&sample)?;
        bench.against_peers(&samples::from_example(size))?;
    }

    bench.table("Kernel | ns/element with the pass | Share of the time without it");
    for kernel in kernels::all()? {
        bench.run_kernel(&kernel, Level::None)?;
        bench.run_kernel(&kernel, Level::Speed)?;
    }

    bench.table("Instructions | Build, ns/instruction | Fold | Lower");
    bench.growth();

    println!("{}", bench.report.join("\n"));
    Ok(ExitCode::from(u8::from(bench.missed)))
}
