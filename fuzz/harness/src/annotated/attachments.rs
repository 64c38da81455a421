//! Checks what becomes of alias information, unknown attachments and a sanitizer's accesses.

use castopt_ir::{Function, Op, Value};

use super::{Checker, Failure, Folded};

fn is_access(function: &Function, inst: Value) -> bool {
    matches!(function.op(inst), Op::Load | Op::Store)
}

fn node<'f>(function: &'f Function, inst: Value, name: &str) -> Option<&'f [u8]> {
    function.attachments(inst).find(|it| it.name == name.as_bytes()).map(|it| it.node)
}

/// Each function numbers its own compound types, so those of two are compared as text. In a text
/// that has lost its last `ptr`, the same `alloca` is read as giving a typed pointer.
fn type_name(function: &Function, inst: Value) -> String {
    match function.ty(inst).address_space().filter(|_| function.op(inst) == Op::Alloca) {
        Some(space) => format!("a slot in space {space}"),
        None => function.namer().ty(function.ty(inst)).to_string(),
    }
}

/// The bytes that a load or store touches.
fn size(function: &Function, access: Value) -> Option<u64> {
    let value =
        if function.op(access) == Op::Store { function.operands(access)[0] } else { access };
    Some(function.layout.as_ref()?.bits(function.ty(value))?.div_ceil(8))
}

impl Checker {
    pub(super) fn check_attachments(&mut self, plain: &Folded) -> Result<(), Failure> {
        if plain.before.all_insts().any(|inst| is_access(&plain.before, inst)) {
            self.check_alias_information(plain)?;
            self.check_sanitized(plain)?;
        }
        self.check_unknown(plain)
    }

    /// Where all accesses have some alias information, all new ones have it too.
    fn check_alias_information(&mut self, plain: &Folded) -> Result<(), Failure> {
        let folded = self.fold(plain.annotated(|inst| {
            let tags = ", !tbaa !{!\"tag\"}, !noalias !{!\"scope\"}";
            match plain.before.op(inst) {
                Op::Load if inst.as_u32().is_multiple_of(2) => format!("{tags}, !noundef !{{}}"),
                Op::Load | Op::Store => tags.into(),
                _ => String::new(),
            }
        }))?;
        let (before, after) = (&folded.before, &folded.after);
        for access in after.all_insts().filter(|&inst| is_access(after, inst)) {
            if ["tbaa", "noalias"].iter().any(|name| node(after, access, name).is_none()) {
                return Err(folded
                    .fail("an access loses its alias information", &after.namer().inst(access)));
            }
            let is_alike =
                |old| (before.op(old), before.ty(old)) == (after.op(access), after.ty(access));
            self.seen.carried += usize::from(!before.all_insts().any(is_alike));
        }
        self.refines(&folded, [before, after], "castopt is wrong with attachments").map(drop)
    }

    /// A sanitizer sees no access that the program did not make.
    fn check_sanitized(&self, plain: &Folded) -> Result<(), Failure> {
        let tagged = plain.annotated(|inst| match is_access(&plain.before, inst) {
            true => format!(", !tbaa !{{i32 {}}}", inst.as_u32()),
            false => String::new(),
        });
        let kinds = ["address", "hwaddress", "memory", "thread", "type", "memtag"];
        let kind = kinds[plain.before.params().len() % kinds.len()];
        let folded = self.fold(tagged.replacen(" {\n", &format!(" sanitize_{kind} {{\n"), 1))?;
        let (before, after) = (&folded.before, &folded.after);
        for access in after.all_insts().filter(|&inst| is_access(after, inst)) {
            let is_same = |old| {
                is_access(before, old)
                    && node(before, old, "tbaa") == node(after, access, "tbaa")
                    && size(before, old) == size(after, access)
            };
            if !before.all_insts().any(is_same) {
                return Err(
                    folded.fail("a sanitizer sees another access", &after.namer().inst(access))
                );
            }
        }
        Ok(())
    }

    /// An instruction with an attachment that is not understood stays, unless it never runs.
    fn check_unknown(&self, plain: &Folded) -> Result<(), Failure> {
        let is_chosen =
            |inst: Value| inst.as_u32().is_multiple_of(3) && !plain.before.op(inst).is_terminator();
        let folded = self.fold(plain.annotated(|inst| match is_chosen(inst) {
            true => format!(", !unknown !{{i32 {}}}", inst.as_u32()),
            false => String::new(),
        }))?;
        let (before, after) = (&folded.before, &folded.after);
        for (old, now) in before
            .blocks()
            .zip(after.blocks())
            .flat_map(|(was, now)| before.insts(was).map(move |old| (old, now)))
        {
            let Some(mark) = node(before, old, "unknown") else { continue };
            let is_same = |new| {
                node(after, new, "unknown") == Some(mark)
                    && after.op(new) == before.op(old)
                    && type_name(after, new) == type_name(before, old)
            };
            let is_emptied = after.insts(now).all(|inst| after.op(inst) == Op::Unreachable);
            if !is_emptied && !after.all_insts().any(is_same) {
                return Err(folded.fail("an unknown attachment is lost", &before.namer().inst(old)));
            }
        }
        Ok(())
    }
}
