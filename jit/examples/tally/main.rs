//! Tally, a small language with variables, loops, arrays and checked integers, in one pass.
//!
//! `cargo run --release -p castopt-jit --example tally -- [--no-fold] [--print] [FILE]`
//!
//! ```text
//! statement = "var" NAME ":" TYPE ("[" NUMBER "]" | "=" expression) ";"
//!           | NAME ("[" expression "]")? "=" expression ";" | "print" expression ";"
//!           | "if" expression block ("else" block)? | "while" expression block
//! ```
//!
//! A `TYPE` is `i8`, `i16`, `i32` or `i64`, and expressions are worked out in 64 bits. An overflow,
//! a value that does not fit its place, an index out of bounds or a bad divisor stops the program.

use anyhow::{Context, Result, bail, ensure};
use castopt_ir::{Block, Builder, Compound, Function, Op, Predicate, Type, Value, Variable};
use castopt_jit::{Jit, Level};
use castopt_passes::{Optimizer, Options};

#[cfg(test)]
mod tests;

const SAMPLE: &str = include_str!("primes.tally");

/// The binary operators, loosest first.
const OPERATORS: [&[&str]; 3] =
    [&["==", "!=", "<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

#[derive(Clone, Copy)]
enum Named {
    Variable(Variable, Type),
    Array { start: Value, element: Type, len: i64 },
}

struct Compiler<'a> {
    /// Each token that is left with its line, last first.
    tokens: Vec<(&'a str, i64)>,
    line: i64,
    /// The names in scope, innermost last.
    names: Vec<(&'a str, Named)>,
    b: Builder,
    /// The block that makes the arrays. It gets its terminator last.
    entry: Block,
    /// What `print` adds to.
    output: Value,
}

fn tokens(source: &str) -> Vec<(&str, i64)> {
    let mut tokens = Vec::new();
    for (line, number) in source.lines().zip(1..) {
        let mut rest = line.split('#').next().unwrap_or_default().trim();
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let is_pair = ["==", "!=", "<=", ">="].iter().any(|pair| rest.starts_with(pair));
            let (token, after) = rest.split_at(word.max(first.len_utf8() + usize::from(is_pair)));
            tokens.push((token, number));
            rest = after.trim_start();
        }
    }
    tokens.reverse();
    tokens
}

/// The function that runs a program. It gives 0, or the line of the check that failed.
fn compile(source: &str) -> Result<Function> {
    let mut b = Builder::new("program", Type::I64);
    let (output, entry, start) = (b.param(Type::PTR), b.current_block(), b.block());
    b.switch_to(start);
    let mut it = Compiler { tokens: tokens(source), line: 1, names: Vec::new(), b, entry, output };
    while !it.tokens.is_empty() {
        it.statement(0).with_context(|| format!("line {}", it.line))?;
    }
    it.b.ret(0)?;
    it.b.switch_to(entry);
    it.b.br(start)?;
    Ok(it.b.finish()?)
}

impl<'a> Compiler<'a> {
    fn next(&mut self) -> Result<&'a str> {
        let token;
        (token, self.line) = self.tokens.pop().context("the program ends too soon")?;
        Ok(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.last().is_some_and(|next| next.0 == token) && self.next().is_ok()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        let found = self.next()?;
        ensure!(found == token, "expected `{token}`, found `{found}`");
        Ok(())
    }

    fn find(&self, name: &str) -> Result<Named> {
        let found = self.names.iter().rfind(|known| known.0 == name);
        Ok(found.with_context(|| format!("`{name}` is not a number or a declared name"))?.1)
    }

    /// Goes on in a new block, unless `fails`: then the program stops and gives this line.
    fn check(&mut self, fails: Value) -> Result<()> {
        let (stop, rest) = (self.b.block(), self.b.block());
        self.b.br_if(fails, stop, rest)?;
        self.b.switch_to(stop);
        self.b.ret(self.line)?;
        self.b.switch_to(rest);
        Ok(())
    }

    fn block(&mut self, depth: u32, start: Block, end: Block) -> Result<()> {
        let outer = self.names.len();
        self.b.switch_to(start);
        self.expect("{")?;
        while !self.eat("}") {
            self.statement(depth + 1)?;
        }
        self.names.truncate(outer);
        Ok(self.b.br(end).map(drop)?)
    }

    fn statement(&mut self, depth: u32) -> Result<()> {
        match self.next()? {
            keyword @ ("if" | "while") => {
                let [test, body, other, end] = [(); 4].map(|()| self.b.block());
                self.b.br(test)?;
                self.b.switch_to(test);
                let value = self.expression(depth, 0)?;
                let holds = self.b.compare(Predicate::NE, value, 0)?;
                self.b.br_if(holds, body, other)?;
                self.block(depth, body, if keyword == "while" { test } else { end })?;
                if keyword == "if" && self.eat("else") {
                    self.block(depth, other, end)?;
                } else {
                    self.b.switch_to(other);
                    self.b.br(end)?;
                }
                self.b.switch_to(end);
                return Ok(());
            }
            "var" => self.declaration(depth)?,
            "print" => {
                let args = [self.output, self.expression(depth, 0)?];
                self.b.call("print", Type::VOID, &args)?;
            }
            name => match self.find(name)? {
                Named::Variable(variable, ty) => {
                    let value = self.assigned(depth, ty)?;
                    self.b.set(variable, value)?;
                }
                Named::Array { start, element, len } => {
                    let address = self.element(depth, start, element, len)?;
                    let value = self.assigned(depth, element)?;
                    self.b.store(value, address)?;
                }
            },
        }
        self.expect(";")
    }

    fn declaration(&mut self, depth: u32) -> Result<()> {
        let name = self.next()?;
        self.expect(":")?;
        let ty = match self.next()? {
            ty @ ("i8" | "i16" | "i32" | "i64") => Type::int(ty[1..].parse()?),
            other => bail!("`{other}` is not a type"),
        };
        let named = if self.eat("[") {
            let len = self.next()?.parse::<i64>().ok().filter(|len| (1..=100_000).contains(len));
            let (len, here) =
                (len.context("a length is from 1 to 100000")?, self.b.current_block());
            self.expect("]")?;
            let array = self.b.types().intern(Compound::Array { len: len as u64, element: ty });
            self.b.switch_to(self.entry);
            let start = self.b.alloca(array, None)?;
            self.b.switch_to(here);
            let size = self.b.int(Type::I64, (len * i64::from(ty.width() / 8)).into())?;
            let args = [start, self.b.zero(Type::I8)?, size, self.b.bool(false)];
            self.b.intrinsic(Op::MemSet, Type::VOID, &args)?;
            Named::Array { start, element: ty, len }
        } else {
            let (variable, value) = (self.b.variable(ty)?, self.assigned(depth, ty)?);
            self.b.set(variable, value)?;
            Named::Variable(variable, ty)
        };
        self.names.push((name, named));
        Ok(())
    }

    /// `= expression`, as a `ty`.
    fn assigned(&mut self, depth: u32, ty: Type) -> Result<Value> {
        self.expect("=")?;
        let value = self.expression(depth, 0)?;
        let narrow = if ty == Type::I64 { return Ok(value) } else { self.b.trunc(value, ty)? };
        let kept = self.b.sext(narrow, Type::I64)?;
        let is_cut = self.b.compare(Predicate::NE, kept, value)?;
        self.check(is_cut).and(Ok(narrow))
    }

    /// `[expression]`, as an address.
    fn element(&mut self, depth: u32, start: Value, element: Type, len: i64) -> Result<Value> {
        self.expect("[")?;
        let index = self.expression(depth + 1, 0)?;
        self.expect("]")?;
        let is_outside = self.b.compare(Predicate::UGE, index, len)?;
        self.check(is_outside)?;
        Ok(self.b.gep(element, start, &[index])?)
    }

    fn expression(&mut self, depth: u32, level: usize) -> Result<Value> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(depth) };
        let mut left = self.expression(depth, level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.expression(depth, level + 1)?;
            left = self.binary(operator, left, right)?;
        }
        Ok(left)
    }

    fn operand(&mut self, depth: u32) -> Result<Value> {
        ensure!(depth < 64, "the nesting is too deep");
        let token = self.next()?;
        let value = match token.parse::<i64>() {
            Ok(number) => self.b.int(Type::I64, number.into())?,
            _ if token == "(" => {
                self.expression(depth + 1, 0).and_then(|it| self.expect(")").and(Ok(it)))?
            }
            _ if token == "-" => {
                let (zero, value) = (self.b.zero(Type::I64)?, self.operand(depth + 1)?);
                self.binary("-", zero, value)?
            }
            _ => match self.find(token)? {
                Named::Variable(variable, _) => self.b.get(variable)?,
                Named::Array { start, element, len } => {
                    let address = self.element(depth, start, element, len)?;
                    self.b.load(element, address)?
                }
            },
        };
        Ok(if self.b.function().ty(value) == Type::I64 {
            value
        } else {
            self.b.sext(value, Type::I64)?
        })
    }

    fn binary(&mut self, operator: &str, a: Value, b: Value) -> Result<Value> {
        use {Op::*, Predicate as P};
        if let Some(index) = OPERATORS[0].iter().position(|&it| it == operator) {
            let holds =
                self.b.compare([P::EQ, P::NE, P::SLT, P::SLE, P::SGT, P::SGE][index], a, b)?;
            return Ok(self.b.zext(holds, Type::I64)?);
        }
        if let Some(index) = "+-*".find(operator) {
            let op = [SAddOverflow, SSubOverflow, SMulOverflow][index];
            let (result, overflows) = self.b.overflowing(op, a, b)?;
            return self.check(overflows).and(Ok(result));
        }
        // A divisor must be positive, which also rules out the one quotient that overflows.
        let is_bad = self.b.compare(P::SLE, b, 0)?;
        self.check(is_bad)?;
        Ok(self.b.binary(if operator == "/" { SDiv } else { SRem }, a, b)?)
    }
}

/// Runs a program, which adds what it prints to `output`.
#[expect(unsafe_code, reason = "runs generated code")]
fn run(function: &Function, output: &mut Vec<i64>) -> Result<()> {
    unsafe extern "C" fn print(output: *mut Vec<i64>, number: i64) {
        // SAFETY: the program hands back the pointer that it was given.
        unsafe { (*output).push(number) };
    }
    let mut jit = Jit::new(Level::Speed)?;
    jit.register::<fn(*mut Vec<i64>, i64)>("print", print);
    let program = jit.compile::<fn(*mut Vec<i64>) -> i64>(function)?;
    // SAFETY: all that could be undefined is checked.
    let line = unsafe { program.call(output) };
    ensure!(line == 0, "line {line}: a number or an index is out of range");
    Ok(())
}

fn main() -> Result<()> {
    let (flags, files): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|it| it.starts_with("--"));
    let read = |file| std::fs::read_to_string(file).with_context(|| format!("cannot read {file}"));
    let mut function = compile(&files.first().map_or(Ok(SAMPLE.into()), read)?)?;
    if !flags.iter().any(|flag| flag == "--no-fold") {
        Optimizer::new(Options::for_jit()).run(&mut function);
    }
    if flags.iter().any(|flag| flag == "--print") {
        println!("{function}");
    }
    let mut output = Vec::new();
    let outcome = run(&function, &mut output);
    output.iter().for_each(|number| println!("{number}"));
    outcome
}
