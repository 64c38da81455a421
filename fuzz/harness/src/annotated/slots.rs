//! Declares a variable in each stack slot, and checks that none is left there out of date.

use castopt_ir::{Function, Module, Op, Value};

use super::{Checker, Failure, Folded};

const DECLARE: &str = "  call void @llvm.dbg.declare(metadata ";

/// The bytes in a slot of the entry block that holds just one thing, of whole bytes.
fn size(function: &Function, alloca: Value) -> Option<u64> {
    let is_simple = function.op(alloca) == Op::Alloca
        && function.operands(alloca).is_empty()
        && function.block_of(alloca) == function.blocks().next();
    let ty =
        function.element_type(alloca).filter(|ty| is_simple && ty.width().is_multiple_of(8))?;
    function.layout.as_ref()?.size(ty, &function.types).filter(|size| (1..=64).contains(size))
}

/// Each variable that is in a slot, with the typed address and the size of that.
fn declared<'t>(text: &'t str, function: &Function) -> Vec<(&'t str, &'t str, u64)> {
    let namer = function.namer();
    let variables = text.lines().filter_map(|line| {
        let mut arguments = line.strip_prefix(DECLARE)?.split(", metadata ");
        let (address, variable) = (arguments.next()?, arguments.next()?);
        let name = address.rsplit(' ').next()?;
        let alloca = function.all_insts().find(|&inst| namer.value(inst) == name)?;
        Some((variable, address, size(function, alloca)?))
    });
    variables.collect()
}

impl Checker {
    /// What a debugger reads from the slots at each return is what it would have read before.
    pub(super) fn check_slots(&mut self, plain: &Folded) -> Result<(), Failure> {
        let (function, namer) = (&plain.before, plain.before.namer());
        let input = plain.annotated(|inst| match size(function, inst) {
            Some(_) => {
                let (ty, name) = (namer.ty(function.ty(inst)), namer.value(inst));
                format!(
                    "\n{DECLARE}{ty} {name}, metadata !{}, metadata !DIExpression())",
                    inst.as_u32()
                )
            }
            None => String::new(),
        });
        if input == plain.input {
            return Ok(());
        }
        let folded = self.fold(input)?;
        let (mut old, new) =
            (declared(&folded.input, &folded.before), declared(&folded.output, &folded.after));
        old.retain(|(variable, ..)| new.iter().any(|kept| kept.0 == *variable));
        let observed = |text: &str, variables: &[(&str, &str, u64)]| {
            let mut observed = String::new();
            for (index, line) in text.lines().enumerate() {
                for (variable, address, size) in
                    variables.iter().filter(|_| line.starts_with("  ret "))
                {
                    let (name, ty) =
                        (format!("%slot.{index}.{}", &variable[1..]), format!("<{size} x i8>"));
                    observed += &format!(
                        "{name} = load {ty}, {address}, align 1\ncall void @show({ty} {name})\n"
                    );
                }
                observed.extend([line, "\n"]);
            }
            Module::parse(observed + "declare void @show(...) memory(none)")
                .map_err(|error| folded.fail("a slot cannot be read", &error.report("text")))
        };
        let (before, after) = (observed(&folded.input, &old)?, observed(&folded.output, &new)?);
        let functions = [&before.functions()[0], &after.functions()[0]];
        if self.refines(&folded, functions, "a debugger shows a stale slot")? {
            self.seen.in_slots += new.len();
        }
        Ok(())
    }
}
