//! The few idioms of inline assembly that otherwise portable C is sprinkled with: barriers,
//! alignment, `cpuid`, and a `cmp` with a conditional move. Any other statement is refused.

use castopt_ir::{Predicate, Value};
use cranelift_codegen::ir::{self, InstBuilder, types};

use super::ints::condition;
use super::{Lowered, Lowering, Parts};
use crate::shape::native_type;
use crate::{Unsupported, runtime};

const IS_X86: bool = cfg!(target_arch = "x86_64");

/// An operand, by its number in the template. The outputs come first.
#[derive(Clone, Copy)]
struct Operand<'t> {
    /// `r`, `{ax}` and the like. An input that is tied to an output has that one's.
    constraint: &'t str,
    ty: ir::Type,
    value: Option<ir::Value>,
}

struct Statement<'t> {
    operands: Vec<Operand<'t>>,
    outputs: usize,
    /// What the flags are about: the last `cmp` has subtracted the second from the first.
    compared: Option<[ir::Value; 2]>,
}

/// What the condition in the name of a `cmov` says of the compared values.
fn predicate(suffix: &str) -> Option<Predicate> {
    Some(match suffix {
        "e" | "z" => Predicate::EQ,
        "ne" | "nz" => Predicate::NE,
        "a" => Predicate::UGT,
        "ae" => Predicate::UGE,
        "b" => Predicate::ULT,
        "be" => Predicate::ULE,
        "g" => Predicate::SGT,
        "ge" => Predicate::SGE,
        "l" => Predicate::SLT,
        "le" => Predicate::SLE,
        _ => return None,
    })
}

impl Statement<'_> {
    /// The numbers of two operands that are written `$a, $b`, and are integers of one type.
    fn pair(&self, text: &str) -> Option<[usize; 2]> {
        let number = |it: &str| it.trim().strip_prefix('$')?.parse::<usize>().ok();
        let (a, b) = text.split_once(',').and_then(|(a, b)| number(a).zip(number(b)))?;
        let (first, second) = (self.operands.get(a)?, self.operands.get(b)?);
        let in_registers = [first, second].iter().all(|it| it.constraint == "r");
        (in_registers && first.ty == second.ty && first.ty.is_int()).then_some([a, b])
    }

    fn input(&self, register: &str) -> Option<ir::Value> {
        self.operands.iter().filter(|it| it.constraint == register).find_map(|it| it.value)
    }
}

impl Lowering<'_> {
    pub(super) fn assembly(
        &mut self,
        template: &[u8],
        constraints: &[u8],
        args: &[Value],
    ) -> Lowered<Parts> {
        let [template, constraints] = [template, constraints].map(String::from_utf8_lossy);
        let mut statement = self.statement(&constraints, args)?;
        for line in template.split(['\n', ';']).map(str::trim) {
            let (mnemonic, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            self.assembly_line(&mut statement, mnemonic, rest).ok_or(Unsupported::Assembly)?;
        }
        if constraints.contains("~{memory}") || constraints.contains('*') {
            self.ins().fence();
        }
        let outputs = statement.operands[..statement.outputs].iter();
        outputs.map(|output| output.value.ok_or(Unsupported::Assembly)).collect()
    }

    fn statement<'t>(&mut self, constraints: &'t str, args: &[Value]) -> Lowered<Statement<'t>> {
        let mut results = self.shapes.parts(self.function.ty(self.user))?.into_iter();
        let (outputs, mut args) = (results.len(), args.iter());
        let mut operands = Vec::<Operand>::new();
        for constraint in constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~'))
        {
            let is_output = constraint.starts_with('=') && !constraint.contains('*');
            let constraint = constraint.trim_start_matches(['=', '&']);
            if is_output != (operands.len() < outputs) {
                return Err(Unsupported::Assembly);
            } else if let Some(ty) = results.next() {
                operands.push(Operand { constraint, ty: native_type(ty)?, value: None });
                continue;
            }
            let value = self.value(*args.next().ok_or(Unsupported::Assembly)?)?;
            let input = Operand { constraint, ty: self.type_of(value), value: Some(value) };
            if let Ok(tied) = constraint.parse::<usize>() {
                let output = operands[..outputs].get_mut(tied).filter(|it| it.ty == input.ty);
                output.ok_or(Unsupported::Assembly)?.value = Some(value);
            }
            operands.push(input);
        }
        if results.len() > 0 {
            return Err(Unsupported::Assembly);
        }
        Ok(Statement { operands, outputs, compared: None })
    }

    fn assembly_line(&mut self, it: &mut Statement, mnemonic: &str, rest: &str) -> Option<()> {
        match mnemonic {
            "" | "nop" | "pause" | "yield" | ".p2align" | ".balign" | ".align" => {}
            "mfence" => drop(self.ins().fence()),
            "cmp" if IS_X86 => {
                let [second, first] = it.pair(rest)?.map(|number| it.operands[number].value);
                it.compared = Some([first?, second?]);
            }
            "cpuid" if IS_X86 => {
                let leaf = it.input("{ax}")?;
                let subleaf = it.input("{cx}").unwrap_or_else(|| self.constant(types::I32, 0));
                let words = self.call_wide(runtime::cpuid, &[leaf, subleaf], types::I128);
                for output in &mut it.operands[..it.outputs] {
                    let registers = ["{ax}", "{bx}", "{cx}", "{dx}"];
                    let index = registers.iter().position(|&name| name == output.constraint)?;
                    let word = self.ins().ushr_imm_u(words, 32 * index as i64);
                    let word = self.resize(word, types::I32, false);
                    output.value = Some(self.scalar_of_bits(word, output.ty));
                }
            }
            _ => {
                let predicate = predicate(mnemonic.strip_prefix("cmov")?)?;
                let ([a, b], [from, to]) = (it.compared?, it.pair(rest)?);
                let holds = self.ins().icmp(condition(predicate), a, b);
                let moved =
                    self.ins().select(holds, it.operands[from].value?, it.operands[to].value?);
                it.operands[..it.outputs].get_mut(to)?.value = Some(moved);
            }
        }
        Some(())
    }
}
