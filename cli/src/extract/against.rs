//! `--against`: which folds opt's instcombine misses.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use castopt_ir::text::module_text;
use castopt_ir::{Function, Module};
use castopt_passes::Options;
use castopt_process::Group;
use castopt_verify::reduce::copy::renamed;
use tempfile::tempfile;

use super::fold::{Cut, casts};
use crate::terminal::{printable, shown, tell};

/// One run of instcombine, as in `-O2`: for LLVM 18 and later, and for those before.
const PASSES: [&str; 2] = ["-passes=instcombine<no-verify-fixpoint>", "-passes=instcombine"];
/// How long opt may take on a batch.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// The most functions in a batch.
const BATCH: usize = 4096;

pub struct Opt<'a> {
    program: &'a OsStr,
    passes: &'static str,
}

impl<'a> Opt<'a> {
    /// Makes sure that `program` works, before any time is spent.
    pub fn new(program: &'a OsStr) -> Result<Self> {
        let mut refusal = String::new();
        for opt in PASSES.map(|passes| Self { program, passes }) {
            match opt.run("define void @f() {\n  ret void\n}\n")? {
                Ok(counts) if counts.len() == 1 => return Ok(opt),
                other => refusal = other.err().unwrap_or("it printed no function".to_owned()),
            }
        }
        Err(anyhow!("`{}` does not run instcombine: {refusal}", shown(Path::new(program))))
    }

    pub fn name(&self) -> String {
        shown(Path::new(self.program))
    }

    /// For each cut, whether opt leaves more casts than castopt does.
    pub fn misses(&self, cuts: &[Cut], options: &Options) -> Result<Vec<bool>> {
        // By layout and by text: the cuts that have them.
        let mut modules = BTreeMap::<_, BTreeMap<_, Vec<usize>>>::new();
        for (index, Cut { function, .. }) in cuts.iter().enumerate() {
            let layout = function.layout.as_ref().map(|layout| layout.spelling());
            modules.entry(layout).or_default().entry(function.to_string()).or_default().push(index);
        }
        let mut verdicts = vec![false; cuts.len()];
        for module in modules.into_values() {
            for batch in Vec::from_iter(module.into_values()).chunks(BATCH) {
                let copy =
                    |same: &Vec<usize>| renamed(&cuts[same[0]].function, &format!("f{}", same[0]));
                let functions = batch.iter().map(copy).collect::<Option<Vec<_>>>();
                let functions = functions.context("a cut cannot be copied")?;
                for (same, left) in batch.iter().zip(self.casts_left(&functions)?) {
                    let is_missed = left > Some(casts(&cuts[same[0]].folded(options)));
                    same.iter().for_each(|&index| verdicts[index] = is_missed);
                }
            }
        }
        Ok(verdicts)
    }

    /// How many casts opt leaves in each function. A batch on which it fails is halved until the
    /// functions to blame stand alone.
    fn casts_left(&self, functions: &[Function]) -> Result<Vec<Option<usize>>> {
        let text = module_text(&Vec::from_iter(functions));
        match self.run(&text)? {
            Ok(counts) => Ok(functions.iter().map(|it| counts.get(it.name()).copied()).collect()),
            Err(message) if functions.len() == 1 => {
                tell(&format!("note: {} fails on this fold: {message}\n{text}", self.name()));
                Ok(vec![None])
            }
            Err(_) => {
                let (first, second) = functions.split_at(functions.len() / 2);
                Ok([self.casts_left(first)?, self.casts_left(second)?].concat())
            }
        }
    }

    /// The casts in each function of opt's output, by name; or else the first line of its message.
    fn run(&self, text: &str) -> Result<Result<BTreeMap<Vec<u8>, usize>, String>> {
        let run = || -> io::Result<_> {
            let [mut input, mut output, mut errors] = [tempfile()?, tempfile()?, tempfile()?];
            input.write_all(text.as_bytes())?;
            input.rewind()?;
            let mut command = Command::new(self.program);
            command.args(["-S", self.passes]).env("LLVM_DISABLE_SYMBOLIZATION", "1");
            command.stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
            let (mut group, start) = (Group::default(), Instant::now());
            group.start(&mut command)?;
            let in_time = || (start.elapsed() < TIME_LIMIT).then_some(());
            let status = group.wait(|| in_time().ok_or(io::ErrorKind::TimedOut.into()))?[0];
            let (file, mut printed) =
                (if status.success() { &mut output } else { &mut errors }, Vec::new());
            file.rewind()?;
            file.read_to_end(&mut printed)?;
            Ok((status, printed))
        };
        let (status, printed) = run().with_context(|| format!("cannot run `{}`", self.name()))?;
        if !status.success() {
            let message = String::from_utf8_lossy(&printed);
            return Ok(Err(message
                .lines()
                .next()
                .map_or(status.to_string(), |it| printable(it).into())));
        }
        let count = |function: &Function| (function.name().to_vec(), casts(function));
        let module = Module::parse(printed).map_err(|error| format!("in its output, {error}"));
        Ok(module.map(|module| module.functions().iter().map(count).collect()))
    }
}
