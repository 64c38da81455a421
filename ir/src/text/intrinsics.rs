//! The names of the intrinsics that are opcodes, and what a module has made of those names.

use rustc_hash::FxHashMap;

use super::Outline;
use super::items::ItemKind;
use super::name::Name;
use super::parse::{Locals, Parser};
use crate::{Format, Function, Op};

/// The intrinsics that a new call cannot simply name, by their names.
pub(crate) type OddIntrinsics = FxHashMap<Vec<u8>, Oddity>;

/// What is odd about the symbol that has an intrinsic's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Oddity {
    /// It is a variable, or lacks the signature that its name spells.
    Misnamed,
    /// Its declaration gives an address space.
    Placed(u32),
}

/// The opcode that a symbol stands for.
pub(crate) fn opcode(name: &[u8]) -> Option<Op> {
    let name = name.strip_prefix(b"llvm.")?;
    // A word after the mnemonic, as in `memcpy.inline`, names another intrinsic. A type has a digit.
    let are_types = |rest: &[u8]| match rest {
        [b'.', types @ ..] => {
            types.iter().take_while(|&&byte| byte != b'.').any(u8::is_ascii_digit)
        }
        _ => rest.is_empty(),
    };
    Op::ALL.iter().copied().find(|&op| {
        op.format() == Format::Intrinsic
            && name.strip_prefix(op.mnemonic().as_bytes()).is_some_and(are_types)
    })
}

/// Looks through the symbols, each of which comes with the place of its attributes. A mistake in
/// a declaration is reported when its part is read.
pub(crate) fn find_odd(outline: &Outline, symbols: &[(Name, u32)]) -> OddIntrinsics {
    let (mut declared, mut locals) = (outline.blank_function(), Locals::default());
    let odd = symbols.iter().filter_map(|&(name, attributes)| {
        let symbol = name.symbol(outline.text);
        let op = opcode(&symbol)?;
        let index = outline.items.partition_point(|item| item.span.end <= name.span.start);
        let item = outline.items[index];
        if item.kind == ItemKind::Declare {
            Parser::new(outline, item.span.start as usize, &mut declared, &mut locals)
                .item(item)
                .ok()?;
        }
        let oddity = if item.kind == ItemKind::Declare && has_signature(&declared, op) {
            let parser = Parser::new(outline, attributes as usize, &mut declared, &mut locals);
            Oddity::Placed(parser.function_space()?)
        } else {
            Oddity::Misnamed
        };
        Some((symbol.into_owned(), oddity))
    });
    odd.collect()
}

/// Whether a declaration has the signature that its name spells.
fn has_signature(declared: &Function, op: Op) -> bool {
    let params = Vec::from_iter(declared.params().iter().map(|&param| declared.ty(param)));
    declared.types.intrinsic_name(op, declared.result_type(), &params) == declared.name()
        && Some(params.len()) >= op.intrinsic_arity()
}
