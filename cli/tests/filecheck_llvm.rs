//! `castopt filecheck` gives the verdicts of LLVM's FileCheck.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use rayon::prelude::*;

fn llvm_tests() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/llvm-tests")
}

/// A call of FileCheck.
struct Case {
    arguments: Vec<String>,
    checks: Vec<u8>,
    input: Vec<u8>,
}

impl Case {
    fn run(&self, command: &mut Command) -> Output {
        let folder = tempfile::tempdir().unwrap();
        let (checks, input) = (folder.path().join("checks"), folder.path().join("input"));
        fs::write(&checks, &self.checks).unwrap();
        fs::write(&input, &self.input).unwrap();
        command.arg(checks).args(&self.arguments).stdin(File::open(input).unwrap());
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"))
    }

    fn our_status(&self) -> Option<i32> {
        let output = self.run(Command::new(env!("CARGO_BIN_EXE_castopt")).arg("filecheck"));
        assert!(matches!(output.status.code(), Some(0..=2)), "{self}\n{output:?}");
        output.status.code()
    }

    /// The verdict, on which the two programs must agree, exit status and all.
    fn agreed_verdict(&self) -> bool {
        let theirs = self.run(Command::new("FileCheck-22").arg("-dump-input=never")).status;
        assert_eq!(self.our_status(), theirs.code(), "{self}");
        theirs.success()
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [checks, input] = [&self.checks, &self.input].map(|text| String::from_utf8_lossy(text));
        write!(f, "{:?}\n-- checks\n{checks:.2000}\n-- input\n{input:.2000}", self.arguments)
    }
}

/// Makes sure that `verdicts` has plenty of both kinds.
fn summarize(verdicts: &[bool]) {
    let accepted = verdicts.iter().filter(|&&accepted| accepted).count();
    println!("{} verdicts agree, of which {accepted} accept", verdicts.len());
    assert!((verdicts.len() / 20..verdicts.len() * 19 / 20).contains(&accepted));
}

/// How many times the usual number of cases to try: `FILECHECK_EFFORT`, or else one.
fn effort() -> usize {
    std::env::var("FILECHECK_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

#[test]
#[ignore = "needs ../shared"]
fn cases_from_filechecks_own_tests() {
    let cases = fs::read_to_string(llvm_tests().join("filecheck-cases.jsonl")).unwrap();
    let judge = |line: &str| {
        let json: serde_json::Value = serde_json::from_str(line).unwrap();
        let latin1 = |key: &str| json[key].as_str().unwrap().chars().map(|c| c as u8).collect();
        let arguments = serde_json::from_value(json["args"].clone()).unwrap();
        let case = Case { arguments, checks: latin1("check"), input: latin1("input") };
        let accepted = case.our_status() == Some(0);
        assert_eq!(json["passes"], accepted, "{}: {case}", json["from"]);
        accepted
    };
    summarize(&cases.par_lines().map(judge).collect::<Vec<_>>());
}

/// Opt's output for the test at `path`: whole, then without one line at a time.
fn instcombine_cases(path: &Path) -> impl Iterator<Item = Case> + use<> {
    let output =
        Command::new("opt-22").args(["-S", "-passes=instcombine"]).arg(path).output().unwrap();
    assert!(output.status.success(), "{}", path.display());
    let checks = fs::read_to_string(path).unwrap();
    let prefixes = checks.lines().find(|line| line.contains("RUN:") && line.contains("FileCheck"));
    let words = prefixes.into_iter().flat_map(str::split_whitespace);
    let arguments: Vec<_> =
        words.filter(|word| word.contains("-check-prefix")).map(String::from).collect();
    let lines: Vec<_> =
        output.stdout.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
    let stride = lines.len().div_ceil(8 * effort());
    (0..=lines.len()).rev().step_by(stride).map(move |removed| {
        let kept = lines.iter().enumerate().filter(|&(index, _)| index != removed);
        let input = kept.flat_map(|(_, line)| line).copied().collect();
        Case { arguments: arguments.clone(), checks: checks.clone().into(), input }
    })
}

#[test]
#[ignore = "needs ../shared, opt-22 and FileCheck-22"]
fn instcombine_tests_whole_and_with_a_line_removed() {
    let folder = fs::read_dir(llvm_tests().join("InstCombine")).unwrap();
    let paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    let cases = paths.par_iter().flat_map_iter(|path| instcombine_cases(path));
    summarize(&cases.map(|case| case.agreed_verdict()).collect::<Vec<_>>());
}

/// Makes small cases, over so few letters that many of them match.
struct Generator(fastrand::Rng);

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.0.usize(..choices.len())]
    }

    fn several(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> String) -> String {
        (0..self.0.usize(1..=most)).map(|_| make(self)).collect()
    }

    fn regex(&mut self, depth: usize) -> String {
        self.several(2, |this| {
            let operand = match this.0.usize(..if depth == 0 { 5 } else { 8 }) {
                0 => return this.pick(&["^", "$", "a", "b", "a|b"]).to_owned(),
                1..=4 => {
                    this.pick(&["a", "b", ".", "[ab]", "[^a]", "[[:space:]]", "[0-9]"]).to_owned()
                }
                5 => format!("({})", this.regex(depth - 1)),
                _ => format!("({}|{})", this.regex(depth - 1), this.regex(depth - 1)),
            };
            operand + this.pick(&["", "", "*", "*", "+", "?", "{1,2}a"])
        })
    }

    /// A piece that may define the variable `defined` or use the variable `used`.
    fn piece(&mut self, [defined, used]: [&str; 2]) -> String {
        match self.0.usize(..10) {
            0..=3 => self.pick(&["a", "b", "ab", "a b", "1", "A"]).to_owned(),
            4 | 5 => format!("{{{{{}}}}}", self.regex(1)),
            6 | 7 => format!("[[{defined}:{}]]", self.regex(1)),
            8 => format!("[[{used}]]"),
            _ => {
                let blocks = ["#N:", "#N", "#N+1", "#", "#%x,H:", "#%.2d,", "#sub(2,N)", "@LINE"];
                format!("[[{}]]", self.pick(&blocks))
            }
        }
    }

    fn directive(&mut self) -> String {
        match self.pick(&[
            "", "", "-NEXT", "-SAME", "-NOT", "-DAG", "-DAG", "-COUNT-2", "-LABEL", "-EMPTY",
        ]) {
            "-EMPTY" => "CHECK-EMPTY:\n".to_owned(),
            "-LABEL" => format!("CHECK-LABEL: {}\n", self.pick(&["a", "b", "{{1|2}}"])),
            suffix => {
                let copies = if suffix == "-DAG" { self.0.usize(1..=3) } else { 1 };
                // FileCheck misses some matches of an empty back-reference, so none can be empty.
                let pattern = match self.0.usize(..9) {
                    0 => format!("[[X:[ab]+]]{}[[X]]", self.pick(&["", "b", "{{.*}}"])),
                    1..=4 => self.several(2, |this| this.piece(["X", "$Y"])),
                    _ => self.several(2, |this| this.piece(["$Y", "X"])),
                };
                format!("CHECK{suffix}: {pattern}\n").repeat(copies)
            }
        }
    }

    fn case(&mut self) -> Case {
        let flags = [
            "-match-full-lines",
            "-strict-whitespace",
            "-ignore-case",
            "-enable-var-scope",
            "-implicit-check-not=bb",
            "-allow-deprecated-dag-overlap",
        ];
        let flags = flags.into_iter().filter(|_| self.0.usize(..8) == 0);
        let arguments = flags.chain(["-DX=a", "-D$Y=b", "-D#N=1"]).map(String::from).collect();
        let letters = ["a", "a", "b", "b", "ab", "1", "2", "A", " ", "\t", "\n", "\n"];
        let input = self.several(40, |this| this.pick(&letters).to_owned()).into();
        Case { arguments, checks: self.several(4, Self::directive).into(), input }
    }
}

#[test]
#[ignore = "needs FileCheck-22"]
fn generated_checks() {
    let judge = |seed| Generator(fastrand::Rng::with_seed(seed)).case().agreed_verdict();
    summarize(&(0..600 * effort() as u64).into_par_iter().map(judge).collect::<Vec<_>>());
}
