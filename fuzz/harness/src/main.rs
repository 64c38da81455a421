//! The fuzzer's properties from a seed, with no libFuzzer build.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{cmp, fs};

use anstream::{eprintln, print, println};
use anyhow::{Context, Result, anyhow};
use castopt_fuzz::differential::Differential;
use castopt_fuzz::generate::{self, Config, mutants};
use castopt_fuzz::prove::Saboteur;
use castopt_fuzz::refine::Checker;
use castopt_fuzz::{Finding, Fired, Kind, parse, renamed, text_of};
use castopt_ir::{Function, Module, text};
use castopt_passes::{Optimizer, Rule, RuleSet};
use castopt_verify::Solver;
use clap::{Args, Parser};

/// A run stops once this many inputs have failed.
const MAX_FAILURES: usize = 30;
/// The rules on what is not generated: byte types, and `getelementptr` on typed pointers.
const NOT_GENERATED: [&str; 2] = ["bitcast-of-bytes", "bitcast-of-first-member"];
/// A wrong proof mostly comes at once, from a query that lacks something.
const SOLVER_TIME: Duration = Duration::from_secs(2);

/// Checks castopt on generated functions, and reduces what it finds.
#[derive(Parser)]
enum Command {
    /// Check that each function folds to one that is valid, right, no larger, and final
    Refine {
        #[command(flatten)]
        run: Run,
        /// Also fold with a rule that is off by default
        #[arg(long, value_name = "RULE")]
        enable: Vec<String>,
    },
    /// Check what folds make of attachments, of a sanitizer's accesses and of debug records
    Annotated(Run),
    /// Count the functions that fire each rule; fail if a rule never fires
    Rules(Run),
    /// Compare with opt, and print its faults and the commonest folds that castopt misses
    Differential {
        #[command(flatten)]
        run: Run,
        /// Reduce this many missed folds, the smallest, and as many faults
        #[arg(long, default_value_t = 200, value_name = "N")]
        reduce: usize,
    },
    /// Check that the prover proves no planted change that the interpreter shows to be wrong
    Prove(Run),
    /// Check that each damaged module gives an error or prints back unchanged
    Parse(Run),
    /// Print the functions
    Show(Run),
}

#[derive(Args)]
struct Run {
    /// How many inputs to generate
    #[arg(default_value_t = 10_000)]
    count: u64,
    /// The seed of the first input; the others count up from it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Check these instead: `.ir` and `.ll` files, and libFuzzer's inputs
    #[arg(long, num_args = 1.., value_name = "FILE", conflicts_with_all = ["count", "seed", "size"])]
    from: Vec<PathBuf>,
    /// The most steps in generating a function
    #[arg(long, default_value_t = Config::default().size)]
    size: u32,
    /// Run each function on this many inputs
    #[arg(long, default_value_t = 64, value_name = "N")]
    inputs: u32,
    /// Print this many findings of each kind, the commonest
    #[arg(long, default_value_t = 20, value_name = "N")]
    top: usize,
    /// Also write every finding into this folder
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
}

fn main() -> ExitCode {
    let passed = match Command::parse() {
        Command::Refine { run, enable } => refine(&run, &enable),
        Command::Annotated(run) => annotated(&run),
        Command::Rules(run) => rules(&run),
        Command::Differential { run, reduce } => differential(&run, reduce),
        Command::Prove(run) => prove(&run),
        Command::Parse(run) => parse(&run),
        Command::Show(run) => show(&run),
    };
    match passed.inspect_err(|error| eprintln!("error: {error:#}")) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) | Err(_) => ExitCode::FAILURE,
    }
}

fn refine(run: &Run, enable: &[String]) -> Result<bool> {
    let mut rules = RuleSet::default();
    for name in enable {
        rules.insert(Rule::named(name).ok_or(anyhow!("there is no rule `{name}`"))?);
    }
    let (mut checker, start) = (Checker::new(rules, run.inputs), Instant::now());
    let failures = run.functions()?.filter_map(|function| checker.check(&function).err());
    let passed = run.report(failures.take(MAX_FAILURES).collect())?;
    println!("{}\n{}", checker.tally, rate(checker.tally.functions, start));
    Ok(passed)
}

fn annotated(run: &Run) -> Result<bool> {
    let mut checker = castopt_fuzz::annotated::Checker::new(RuleSet::default(), run.inputs);
    let failures = run.functions()?.filter_map(|function| checker.check(&function).err());
    let passed = run.report(failures.take(MAX_FAILURES).collect())?;
    println!("{}", checker.seen);
    Ok(passed)
}

fn rules(run: &Run) -> Result<bool> {
    let expected = RuleSet::default().iter().filter(|rule| !NOT_GENERATED.contains(&rule.name));
    let (mut optimizer, mut fired) = (Optimizer::default(), Fired::new(expected.collect()));
    // With the tests themselves, no rule that has a mutant to fire it fails by bad luck.
    let tests = mutants::originals().filter(|_| run.from.is_empty()).cloned();
    for function in run.functions()?.chain(tests) {
        let mut module = Module::parse(text_of(&[&function]))?;
        fired.add(optimizer.run(&mut module.functions_mut()[0]).fired().map(|(rule, _)| rule.name));
    }
    for (name, count) in fired.counts() {
        println!("{count:7}  {name}");
    }
    println!("{fired}");
    Ok(fired.never().is_empty())
}

fn differential(run: &Run, reductions: usize) -> Result<bool> {
    let (mut checker, start) = (Checker::new(RuleSet::default(), run.inputs), Instant::now());
    let (mut findings, mut sound) = (Vec::new(), Vec::new());
    for function in run.functions()? {
        match checker.check(&function) {
            Ok(_) => sound.push(function),
            Err(failure) if findings.len() < MAX_FAILURES => findings.push(failure),
            Err(_) => break,
        }
    }
    let mut differential = Differential::new(run.inputs, reductions);
    findings.extend(differential.check(&sound)?);
    let passed = run.report(findings)?;
    println!("{differential}\n{}", rate(checker.tally.functions, start));
    Ok(passed)
}

fn prove(run: &Run) -> Result<bool> {
    let solver = Solver::new("z3", SOLVER_TIME);
    let mut saboteur = Saboteur::new(&solver, run.inputs);
    let functions = run.functions_with(|function| Some(function.clone()))?;
    let failures = functions.filter_map(|function| saboteur.check(&function).err());
    let passed = run.report(failures.take(MAX_FAILURES).collect())?;
    println!("{saboteur}");
    Ok(passed)
}

fn parse(run: &Run) -> Result<bool> {
    let files: Vec<_> = run.from.iter().map(|path| read(path)).collect::<Result<_>>()?;
    let (mut modules, mut errors) = (0, 0);
    let failures = run.seeds().map(parse::seeded).chain(files).filter_map(|bytes| {
        parse::check(&bytes)
            .map(|parsed| *if parsed { &mut modules } else { &mut errors } += 1)
            .err()
    });
    let passed = run.report(failures.take(MAX_FAILURES).collect())?;
    println!("{modules} inputs printed back unchanged, and {errors} gave an error");
    Ok(passed)
}

fn show(run: &Run) -> Result<bool> {
    run.functions()?.for_each(|function| print!("{}", text_of(&[&function])));
    Ok(true)
}

impl Run {
    fn seeds(&self) -> Range<u64> {
        self.seed..self.seed.saturating_add(if self.from.is_empty() { self.count } else { 0 })
    }

    fn functions(&self) -> Result<impl Iterator<Item = Function>> {
        self.functions_with(|function| renamed(function, "f"))
    }

    /// The functions, with what `take` makes of those in files.
    fn functions_with(
        &self,
        take: fn(&Function) -> Option<Function>,
    ) -> Result<impl Iterator<Item = Function> + use<>> {
        let config = Config { size: self.size, ..Config::default() };
        let mut given = Vec::new();
        for path in &self.from {
            let bytes = read(path)?;
            if path.extension().is_some_and(|extension| extension == "ir" || extension == "ll") {
                let report = |error: text::ParseError| anyhow!(error.report(path.display()));
                let module = Module::parse(&bytes).map_err(report)?;
                given.extend(module.functions().iter().filter_map(take));
            } else {
                given.push(generate::guided(&bytes));
            }
        }
        let mut mutants = self.seeds().flat_map(mutants::seeded);
        let generated = self.seeds().map(move |seed| {
            let mutant = (seed % 4 == 3).then(|| mutants.next()).flatten();
            mutant.unwrap_or_else(|| generate::seeded(seed, config))
        });
        Ok(generated.chain(given))
    }

    /// Prints the smallest finding of each title, and says whether none is a failure.
    fn report(&self, mut findings: Vec<Finding>) -> Result<bool> {
        findings.sort_by_key(|finding| finding.input.len());
        let mut groups = BTreeMap::<_, (usize, &Finding)>::new();
        for finding in &findings {
            groups.entry(&finding.title).or_insert((0, finding)).0 += 1;
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|&(count, finding)| (cmp::Reverse(count), finding.input.len()));
        for kind in [Kind::Missed, Kind::OptFault, Kind::Failure] {
            for (count, finding) in
                groups.iter().filter(|(_, found)| found.kind == kind).take(self.top)
            {
                println!("; ---- seen {count} times\n{finding}");
            }
        }
        if let Some(folder) = &self.save {
            for (_, finding) in groups {
                finding
                    .save(folder)
                    .with_context(|| format!("cannot write in {}", folder.display()))?;
            }
        }
        Ok(findings.iter().all(|finding| finding.kind != Kind::Failure))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn rate(functions: u64, start: Instant) -> String {
    format!("{:.0} functions a second", functions as f64 / start.elapsed().as_secs_f64())
}
