//! Attachments go to the heirs that they hold for, or stop the rewrite.

use castopt_ir::{Function, Inst, Marks, Module, Op, Type, Value};
use pretty_assertions::assert_eq;

use super::{named, parse};

fn module(body: &str) -> Module {
    parse(&format!("define void @f(ptr %p, i1 %c, i1 %d, float %x) {{\n{body}\nret void\n}}"))
}

/// The attachments that a new instruction is printed with, if it may be the heir of all in `body`.
fn carried(body: &str, op: Op, ty: Type, operands: &[&str]) -> Option<String> {
    let mut module = module(body);
    let f = &mut module.functions_mut()[0];
    let mut ancestors: Vec<_> = f.all_insts().collect();
    let end = ancestors.pop().unwrap();
    let operands: Vec<_> = operands.iter().map(|name| named(f, name)).collect();
    let heir = match op {
        Op::Alloca => f.add_inst_over(ty, Inst::new(op, Type::ptr(0)), &[]),
        _ => f.add_inst(Inst::new(op, ty), &operands),
    };
    if !f.carry_attachments(heir, &ancestors) {
        return None;
    }
    assert!(ancestors.iter().all(|&old| f.may_remove(old)));
    f.insert_before(end, heir);
    ancestors.iter().for_each(|&old| f.remove(old));
    let marks = f.marks(heir);
    let text = module.to_string();
    let reread = parse(&text);
    let g = &reread.functions()[0];
    if op == Op::Load {
        assert_eq!(g.marks(g.all_insts().next().unwrap()), marks, "{text}");
    }
    Some(text.lines().nth(1).unwrap().split_once(", !").map_or("", |(_, rest)| rest).into())
}

fn load(body: &str, ty: Type) -> Option<String> {
    carried(body, Op::Load, ty, &["%p"])
}

#[test]
fn what_is_said_of_bytes_holds_in_any_type_and_for_a_part() {
    let names = "tbaa alias.scope noalias llvm.access.group nontemporal invariant.load noundef \
                 mmra pcsections nosanitize annotation noalias.addrspace dbg";
    for name in names.split(' ') {
        for ty in [Type::I32.vector(2), Type::I8] {
            let kept = load(&format!("%a = load i64, ptr %p, !{name} !1"), ty);
            assert_eq!(kept, Some(format!("{name} !1")));
        }
    }
    assert_eq!(load("%a = load i8, ptr %p, !tbaa !1", Type::I32), None);
    assert_eq!(load("%a = load i8, ptr %p, !noundef !1", Type::I32).unwrap(), "");
}

#[test]
fn what_is_said_of_a_whole_access_does_not_hold_for_a_part() {
    let layout = "%a = load i32, ptr %p, !tbaa.struct !1";
    assert_eq!(load(layout, Type::I8.vector(4)).unwrap(), "tbaa.struct !1");
    assert_eq!(load(layout, Type::I8).unwrap(), "");
    assert_eq!(load("%a = load i32, ptr %p, !invariant.group !1", Type::I8), None);
}

#[test]
fn what_is_said_of_a_value_holds_only_in_its_type() {
    let ranged = "%a = load i32, ptr %p, !range !{i32 0, i32 9}";
    assert_eq!(load(ranged, Type::I32).unwrap(), "range !{i32 0, i32 9}");
    assert_eq!(load(ranged, Type::I8).unwrap(), "");
    let pointer = "%a = load ptr, ptr %p, !nonnull !1, !dereferenceable !2";
    assert_eq!(load(pointer, Type::ptr(0)).unwrap(), "nonnull !1, !dereferenceable !2");
    assert_eq!(load(pointer, Type::ptr(1)).unwrap(), "");
    assert_eq!(load(pointer, Type::I64).unwrap(), "");
}

#[test]
fn merged_accesses_keep_what_all_of_them_say() {
    let merged =
        |a, b| load(&format!("%a = load i8, ptr %p{a}\n%b = load i8, ptr %p{b}"), Type::I16);
    let kept = merged(", !dbg !1, !tbaa !3, !noundef !4", ", !tbaa !3, !dbg !2");
    assert_eq!(kept.unwrap(), "dbg !1, !tbaa !3");
    assert_eq!(merged(", !tbaa !1", ", !tbaa !2"), None);
    assert_eq!(merged("", ", !noalias !2"), None);
}

#[test]
fn a_select_keeps_its_weights_on_the_same_condition() {
    let select = |on| {
        carried("%a = select i1 %c, i8 1, i8 2, !prof !1", Op::Select, Type::I1, &[on, "%c", "%d"])
    };
    assert_eq!(select("%c").unwrap(), "prof !1");
    assert_eq!(select("%d").unwrap(), "");
}

#[test]
fn an_unknown_attachment_keeps_its_instruction() {
    assert_eq!(load("%a = load i32, ptr %p, !mine !1", Type::I32), None);
    let module = module("%a = freeze i1 %c, !mine !1\n%b = load i8, ptr %p, !\\74baa !1");
    let f = &module.functions()[0];
    assert_eq!(["%a", "%b"].map(|name| f.may_remove(named(f, name))), [false, true]);
}

#[test]
fn a_binding_attachment_lets_go_only_for_an_heir() {
    let body = "%a = alloca i8, !coro.outside.frame !1";
    assert_eq!(carried(body, Op::Alloca, Type::I1, &[]).unwrap(), "coro.outside.frame !1");

    let mut module = module(body);
    let f = &mut module.functions_mut()[0];
    let (old, start) = (named(f, "%a"), f.checkpoint());
    let slot =
        |f: &mut Function| f.add_inst_over(Type::I1, Inst::new(Op::Alloca, Type::ptr(0)), &[]);
    let heir = slot(f);
    assert!(!f.may_remove(old) && f.carry_attachments(heir, &[old]) && f.may_remove(old));
    f.roll_back(start);
    let heir = slot(f);
    assert!(!f.may_remove(old) && f.attachments(heir).next().is_none());
    assert!(f.carry_attachments(heir, &[old]));
    f.insert_before(old, heir);
    assert!(!f.may_remove(heir));
}

#[test]
fn an_edited_store_loses_what_no_longer_holds() {
    let mut module = module("store ptr %p, ptr %p, !captures !1, !tbaa !2");
    let f = &mut module.functions_mut()[0];
    let store = f.all_insts().next().unwrap();
    let model = f.add_inst(Inst::new(Op::Store, Type::VOID), &[named(f, "%x"), named(f, "%p")]);
    f.edit_to_match(store, model);
    assert_eq!(module.to_string().lines().nth(1), Some("store float %x, ptr %p, !tbaa !2"));
}

#[test]
fn a_twin_must_be_exact_and_no_more_often_poison() {
    let cases = [
        ("fneg float %x, !dbg !1", true),
        ("fpext float %x to double, !fpmath !1", false),
        ("call noundef float @llvm.sqrt.f32(float %x), !fpmath !1", false),
        ("load ptr, ptr %p, !nonnull !1", false),
        ("load ptr, ptr %p, !nonnull !1, !noundef !1", true),
        ("fneg float %x, !mine !1", false),
    ];
    for (inst, expected) in cases {
        let module = module(&format!("%a = {inst}"));
        let f = &module.functions()[0];
        assert_eq!(f.may_stand_in(named(f, "%a")), expected, "{inst}");
    }
}

#[test]
fn a_built_load_passes_its_marks_on() {
    let mut f = Function::new("f", Type::VOID);
    let pointer = f.add_param(Type::ptr(0));
    let [old, part, wider]: [Value; 3] =
        [Type::I16, Type::I8, Type::I32].map(|ty| f.add_inst(Inst::new(Op::Load, ty), &[pointer]));
    f.add_marks(old, Marks::NOUNDEF);
    assert!(f.carry_attachments(part, &[old]) && f.carry_attachments(wider, &[old]));
    assert_eq!([f.marks(part), f.marks(wider)], [Marks::NOUNDEF, Marks::empty()]);
}
