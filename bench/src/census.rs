//! Counting casts and instructions in LLVM text, one instruction to a line.
//!
//! This shares no code with castopt, so that a misparse there cannot flatter a figure here.

use anyhow::{Result, ensure};

use crate::blocks::has_loop;

/// The opcodes that count as casts.
const CASTS: [&str; 14] = [
    "trunc",
    "zext",
    "sext",
    "fptrunc",
    "fpext",
    "fptoui",
    "fptosi",
    "uitofp",
    "sitofp",
    "ptrtoint",
    "ptrtoaddr",
    "inttoptr",
    "bitcast",
    "addrspacecast",
];

/// The first words of instructions that may have no result.
const STATEMENTS: [&str; 16] = [
    "store",
    "br",
    "call",
    "tail",
    "ret",
    "switch",
    "invoke",
    "unreachable",
    "resume",
    "fence",
    "musttail",
    "notail",
    "indirectbr",
    "callbr",
    "cleanupret",
    "catchret",
];

/// A function definition and its counts.
#[derive(Default)]
pub struct Function {
    pub name: String,
    pub text: String,
    /// Where the text starts in its module.
    pub start: usize,
    pub casts: usize,
    pub instructions: usize,
}

impl Function {
    fn add_line(&mut self, line: &str) {
        self.text.push_str(line);
        let line = line.trim_start();
        if let Some(local) = line.strip_prefix('%') {
            if let Some(operation) = split_name(local).1.strip_prefix(" = ") {
                self.instructions += 1;
                self.casts += usize::from(CASTS.contains(&first_word(operation)));
            }
        } else if STATEMENTS.contains(&first_word(line)) {
            self.instructions += 1;
        }
    }
}

fn first_word(text: &str) -> &str {
    text.split([' ', ',', '\r', '\n']).next().unwrap_or_default()
}

/// The name that `text` starts with, without its quotes, and what follows it.
pub fn split_name(text: &str) -> (&str, &str) {
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => text.split_at(text.find([' ', '(']).unwrap_or(text.len())),
    }
}

/// The definitions in a module, in order.
pub fn functions(module: &[u8]) -> Vec<Function> {
    let mut functions = Vec::new();
    let (mut open, mut start) = (None, 0);
    for line in String::from_utf8_lossy(module).split_inclusive('\n') {
        if let Some((_, rest)) = line.strip_prefix("define ").and_then(|it| it.split_once('@')) {
            let name = split_name(rest).0.to_owned();
            open = Some(Function { name, start, ..Function::default() });
        }
        start += line.len();
        if let Some(function) = &mut open {
            function.add_line(line);
            if line.starts_with('}') {
                functions.extend(open.take());
            }
        }
    }
    functions
}

/// One function before folding, after opt and after castopt.
pub struct Versions {
    pub input: Function,
    pub opt: Function,
    pub ours: Function,
}

impl Versions {
    /// Lines up the functions of three versions of one module.
    pub fn of(input: &[u8], opt: &[u8], ours: &[u8]) -> Result<Vec<Self>> {
        let [input, opt, ours] = [input, opt, ours].map(functions);
        let same = input.len() == opt.len() && input.len() == ours.len();
        ensure!(same, "an output has other functions than the input");
        let lined_up = input.into_iter().zip(opt).zip(ours);
        Ok(lined_up.map(|((input, opt), ours)| Self { input, opt, ours }).collect())
    }

    /// How many more casts castopt leaves than opt.
    pub fn excess(&self) -> usize {
        self.ours.casts.saturating_sub(self.opt.casts)
    }

    /// Whether castopt added instructions to a function without loops.
    pub fn grew(&self) -> bool {
        self.ours.instructions > self.input.instructions && !has_loop(&self.input.text)
    }

    /// Prints the three texts.
    pub fn show(&self) {
        for (who, it) in [("input", &self.input), ("opt", &self.opt), ("castopt", &self.ours)] {
            println!("; {who}: {} casts\n{}", it.casts, it.text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_instructions_and_not_their_continuations() {
        let module = br#"
@g = global i64 ptrtoint (ptr @g to i64)
define i32 @"a (name)"(i8 %x)
{
call:
  %"x = y" = zext nneg i8 %x to i32
    #dbg_value(i8 %x, !1, !DIExpression(), !2)
  ; %gone = sext i8 %x to i32
  %trunc = invoke zeroext i8 @trunc(
      i8 %x)
          to label %store unwind label %call
store:
  switch i8 %x, label %call [
    i8 0, label %store
  ]
  unreachable, !dbg !2
}
declare void @d()
define void @b() {
  ret void
}"#;
        let counts = |it: Function| (it.name, it.casts, it.instructions);
        let found: Vec<_> = functions(module).into_iter().map(counts).collect();
        assert_eq!(found, [("a (name)".to_owned(), 1, 4), ("b".to_owned(), 0, 1)]);
    }

    #[test]
    fn a_lost_function_is_an_error() {
        let module = b"define void @f() {\n  ret void\n}\n";
        assert!(Versions::of(module, module, module).is_ok());
        assert!(Versions::of(module, module, b"").is_err());
    }
}
