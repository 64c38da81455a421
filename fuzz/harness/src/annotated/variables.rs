//! Gives each integer a debug record, and checks that a debugger would still show its value.
//!
//! The records are turned into calls that show what they describe, with the DWARF written out as
//! instructions. The result must then refine the input, as any other function must.

use std::fmt::Write;

use castopt_ir::{Dialect, Function, Module, Op, Value};

use super::{Checker, Failure, Folded};

/// What a register is taken to hold above a narrow value.
const STALE_BITS: u64 = 0xa5c3_96f1_5bd7_e9ad;

/// A record, as this file writes it and as castopt may rewrite it.
struct Record<'t> {
    variable: u32,
    /// Each with its type.
    operands: Vec<&'t str>,
    expression: Vec<&'t str>,
}

impl<'t> Record<'t> {
    fn of(line: &'t str) -> Option<Self> {
        let line = line.trim_start();
        let line = line
            .strip_prefix("#dbg_value(")
            .or(line.strip_prefix("call void @llvm.dbg.value(metadata "))?;
        let (before, rest) = line.split_once("!DIExpression(")?;
        let (location, variable) =
            before.trim_end_matches("metadata ").strip_suffix(", ")?.rsplit_once('!')?;
        let location = location.trim_end_matches("metadata ").strip_suffix(", ")?;
        let operands = match location.strip_prefix("!DIArgList(") {
            Some(list) => split_list(list.strip_suffix(')')?),
            None => vec![location],
        };
        let expression =
            rest.split_once(')')?.0.split(", ").filter(|word| !word.is_empty()).collect();
        Some(Self { variable: variable.parse().ok()?, operands, expression })
    }

    fn is_lost(&self) -> bool {
        self.operands.iter().any(|it| it.ends_with(" poison") || it.ends_with(" undef"))
    }
}

/// Splits at the commas that are outside of brackets.
fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let items = list.split(|c| {
        depth += i32::from("(<[{".contains(c)) - i32::from(")>]}".contains(c));
        c == ',' && depth == 0
    });
    items.map(str::trim).collect()
}

/// Instructions that compute in DWARF's generic type.
struct Machine {
    code: String,
    variable: u32,
    bits: u32,
}

impl Machine {
    /// Adds an instruction, and gives its name. Where it is poison, a machine has some bits.
    fn add(&mut self, ty: &str, inst: String) -> String {
        let name = format!("%v{}.{}", self.variable, self.code.len());
        writeln!(self.code, "{name}.p = {inst}\n{name} = freeze {ty} {name}.p").unwrap();
        name
    }

    fn binary(&mut self, op: &str, a: &str, b: &str) -> String {
        let ty = format!("i{}", self.bits);
        self.add(&ty, format!("{op} {ty} {a}, {b}"))
    }

    fn constant(&self, value: u64) -> String {
        (value & u64::MAX >> (64 - self.bits)).to_string()
    }

    /// The register that holds a value, if that is an integer or a pointer that fits.
    fn register(&mut self, operand: &str) -> Option<String> {
        let (ty, generic) = (operand.split_once(' ')?.0, format!("i{}", self.bits));
        if ty == "ptr" {
            return Some(self.add(&generic, format!("ptrtoint {operand} to {generic}")));
        }
        let width = ty.strip_prefix('i')?.parse().ok().filter(|&width: &u32| width <= self.bits)?;
        let op = if width == self.bits { "bitcast" } else { "zext" };
        let clean = self.add(&generic, format!("{op} {operand} to {generic}"));
        Some(self.binary("or", &clean, &self.constant(STALE_BITS.unbounded_shl(width))))
    }

    /// The result of a record's expression, unless that is malformed.
    fn evaluate(&mut self, record: &Record) -> Option<String> {
        let registers: Vec<_> =
            record.operands.iter().map(|it| self.register(it)).collect::<Option<_>>()?;
        let is_list = record.expression.contains(&"DW_OP_LLVM_arg");
        let mut stack = if is_list { Vec::new() } else { registers.clone() };
        let mut words = record.expression.strip_suffix(&["DW_OP_stack_value"])?.iter();
        while let Some(word) = words.next() {
            let result = match word.strip_prefix("DW_OP_")? {
                "LLVM_arg" => registers.get(words.next()?.parse::<usize>().ok()?)?.clone(),
                "constu" => self.constant(words.next()?.parse().ok()?),
                "LLVM_convert" => {
                    let is_generic =
                        words.next()?.parse() == Ok(self.bits) && *words.next()? == "DW_ATE_signed";
                    stack.pop().filter(|_| is_generic)?
                }
                "dup" => stack.last()?.clone(),
                "over" => stack.iter().nth_back(1)?.clone(),
                "swap" => stack.remove(stack.len().checked_sub(2)?),
                name => {
                    let (b, a) = (stack.pop()?, stack.pop()?);
                    self.operation(name, &a, &b)?
                }
            };
            stack.push(result);
        }
        stack.pop().filter(|_| stack.is_empty())
    }

    fn operation(&mut self, name: &str, a: &str, b: &str) -> Option<String> {
        let op = match name {
            "mul" | "and" | "or" | "xor" | "shl" => name,
            "plus" => "add",
            "minus" => "sub",
            "shr" => "lshr",
            "shra" => "ashr",
            "div" => "sdiv",
            "mod" => "urem",
            "eq" | "ne" | "lt" | "le" | "gt" | "ge" => {
                let (sign, ty) =
                    (if matches!(name, "eq" | "ne") { "" } else { "s" }, format!("i{}", self.bits));
                let bit = self.add("i1", format!("icmp {sign}{name} {ty} {a}, {b}"));
                return Some(self.add(&ty, format!("zext i1 {bit} to {ty}")));
            }
            _ => return None,
        };
        Some(self.binary(op, a, b))
    }
}

/// Instructions that show a variable of `width` bits, with zeros above it.
fn shown(record: &Record, width: u32, bits: u32) -> Option<String> {
    let mut machine = Machine { code: String::new(), variable: record.variable, bits };
    let (ty, value) = if record.expression.is_empty() {
        (format!("i{width}"), record.operands[0].to_owned())
    } else {
        let result = machine.evaluate(record)?;
        (format!("i{bits}"), format!("i{bits} {result}"))
    };
    let (name, same) = (
        format!("%v{}", record.variable),
        if value.starts_with("ptr") { "ptrtoint" } else { "bitcast" },
    );
    let widen = if ty == "i128" { "bitcast" } else { "zext" };
    Some(format!(
        "{}{name}.bits = {same} {value} to {ty}\n{name} = {widen} {ty} {name}.bits to i128\n\
         call void @show(i32 {}, i128 {name})",
        machine.code, record.variable
    ))
}

/// The text of a record that follows an instruction; those of phis follow the last phi.
fn records_after(function: &Function, inst: Value, waiting: &mut Vec<Value>) -> String {
    let ty = function.ty(inst);
    waiting.extend((ty.is_int() && !ty.is_vector() && ty.width() <= 128).then_some(inst));
    if function.next_inst(inst).is_none_or(|next| function.op(next) == Op::Phi) {
        return String::new();
    }
    let record = |value: Value| {
        let (variable, ty, name) =
            (value.as_u32(), function.ty(value), function.namer().value(value));
        if function.dialect >= Dialect(19) {
            format!("\n  #dbg_value({ty} {name}, !{variable}, !DIExpression(), !0)")
        } else {
            format!(
                "\n  call void @llvm.dbg.value(metadata {ty} {name}, metadata !{variable}, metadata !DIExpression())"
            )
        }
    };
    waiting.drain(..).map(record).collect()
}

impl Checker {
    pub(super) fn check_variables(&mut self, plain: &Folded) -> Result<(), Failure> {
        let mut waiting = Vec::new();
        let folded =
            self.fold(plain.annotated(|inst| records_after(&plain.before, inst, &mut waiting)))?;
        if !folded.output.lines().filter(|line| Record::of(line).is_none()).eq(plain.output.lines())
        {
            return Err(folded.fail("debug records change the result", &plain.output));
        }
        let [old, new] = [&folded.input, &folded.output]
            .map(|text| Vec::from_iter(text.lines().filter_map(Record::of)));
        if !old.iter().map(|it| it.variable).eq(new.iter().map(|it| it.variable)) {
            return Err(folded.fail("a debug record is dropped", ""));
        }
        // A debugger may show other bits for poison than a removed `freeze` would have chosen.
        if plain.before.all_insts().any(|inst| plain.before.op(inst) == Op::Freeze) {
            return Ok(());
        }
        let kept = new.iter().filter(|record| !record.is_lost());
        let kept: Vec<_> = kept.map(|record| record.variable).collect();
        let bits = plain.before.layout.as_ref().map_or(64, |layout| layout.pointer(0).bits.min(64));
        let observed = |text: &str| {
            let lines = text.lines().map(|line| match Record::of(line) {
                None => Some(line.to_owned()),
                Some(record) if !kept.contains(&record.variable) => Some(String::new()),
                Some(record) => {
                    shown(&record, plain.before.ty(Value::from_u32(record.variable)).width(), bits)
                }
            });
            let text =
                lines.collect::<Option<Vec<_>>>().ok_or("an expression is malformed")?.join("\n");
            Module::parse(text + "\ndeclare void @show(i32, i128) memory(none)")
                .map_err(|error| error.report("text"))
        };
        let fail = |error: String| folded.fail("a debug record cannot be evaluated", &error);
        let (before, after) =
            (observed(&folded.input).map_err(fail)?, observed(&folded.output).map_err(fail)?);
        let functions = [&before.functions()[0], &after.functions()[0]];
        if self.refines(&folded, functions, "a debugger shows a wrong value")? {
            self.seen.salvaged +=
                new.iter().filter(|it| !it.is_lost() && !it.expression.is_empty()).count();
            self.seen.lost += new.len() - kept.len();
        }
        Ok(())
    }
}
