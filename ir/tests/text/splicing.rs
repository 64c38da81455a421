//! Edits change the text that they must, and no other.

use castopt_ir::text::{Assembly, Outline, Reader, Source, Stretch};
use castopt_ir::{Constant, Function, Inst, Int, Op, Type, Value};
use pretty_assertions::assert_eq;

use super::{named, parse};

/// The text after an edit of its first function, which must still be valid.
#[track_caller]
pub fn edited(text: &str, edit: impl FnOnce(&mut Function)) -> String {
    let mut module = parse(text);
    edit(&mut module.functions_and_initializers_mut()[0]);
    let printed = module.to_string();
    parse(&printed);
    printed
}

pub fn remove(f: &mut Function, name: &str) {
    f.remove(named(f, name));
}

pub fn replace(f: &mut Function, old: Value, new: Value) {
    f.replace(old, new);
    f.remove(old);
}

/// Places a new instruction at `anchor`, for which it stands.
pub fn place(f: &mut Function, anchor: Value, op: Op, ty: Type, operands: &[Value]) -> Value {
    let new = f.add_inst(Inst::new(op, ty), operands);
    f.insert_before(anchor, new);
    f.inherit(new, anchor);
    new
}

#[test]
fn renumbering_reaches_labels_comments_and_block_addresses() {
    let text = r#"@a = global ptr blockaddress(@"f", %10) ; blockaddress(@f, %10)
%10 = type { i8 }
define i8 @f(i8 %7) {
  %9 = add i8 %7, 1
  br label %10
10:            ; preds = %10, %8
  add i8 %7, 2
  %40 = insertvalue %10 undef, i8 %011, 0, !note !{!"%11"}
  br label %10
}
!0 = !{ptr blockaddress(@f, %10)}
"#;
    let expected = r#"@a = global ptr blockaddress(@"f", %2) ; blockaddress(@f, %10)
%10 = type { i8 }
define i8 @f(i8 %0) {
  br label %2
2:             ; preds = %2, %1
  add i8 %0, 2
  %4 = insertvalue %10 undef, i8 %3, 0, !note !{!"%11"}
  br label %2
}
!0 = !{ptr blockaddress(@f, %2)}
"#;
    assert_eq!(edited(text, |f| remove(f, "%9")), expected);
}

#[test]
fn block_addresses_know_a_function_without_a_name_by_its_number() {
    let text = r#"@4 = global ptr blockaddress(@5, %2)
        define void @""() { %1 = freeze i8 0 br label %2 2: ret void }"#;
    let expected = text.replace("%1 = freeze i8 0 ", "").replace('2', "1");
    assert_eq!(edited(text, |f| remove(f, "%1")), expected);
}

#[test]
fn a_removed_instruction_takes_its_line_only_if_it_is_alone() {
    let cases = [
        ("{\r\n\t%a = freeze i8 1 \r\n\tret void }", "{\r\n\tret void }"),
        ("{\n  %a = freeze i8 1 ; why\n  ret void }", "{\n  ; why\n  ret void }"),
        ("{ %a = freeze\n i8 1 ret void }", "{ ret void }"),
        ("{%b=freeze i8 1%a=freeze i8 1ret void}", "{%b=freeze i8 1 ret void}"),
    ];
    for (body, expected) in cases {
        let printed = edited(&format!("define void @f() {body}"), |f| remove(f, "%a"));
        assert_eq!(printed, format!("define void @f() {expected}"));
    }
}

#[test]
fn a_written_operand_touches_no_other_token() {
    let printed =
        edited("define i8@f(){%c=freeze i8 7%d=add i8%c,%c%e=add i8%d,%d ret i8%e}", |f| {
            let seven = f.add_constant(Type::I8, Int::new(8, 7));
            replace(f, named(f, "%c"), seven);
        });
    assert_eq!(printed, "define i8@f(){ %d=add i8 7,7 %e=add i8%d,%d ret i8%e}");
}

#[test]
fn an_heir_takes_the_name_the_line_and_the_debug_location() {
    let text = "define i8 @f(i8 %x) {\r\n\t%\"a b\" = add i8 %x, 0, !other !0, !dbg !1 ; why\r\n\tret i8 %\"a b\"\r\n} ; end";
    let printed = edited(text, |f| {
        let (x, old) = (named(f, "%x"), named(f, "%\"a b\""));
        let first = place(f, old, Op::Freeze, Type::I8, &[x]);
        let second = place(f, old, Op::UMax, Type::I8, &[first, x]);
        replace(f, old, second);
    });
    let expected = "define i8 @f(i8 %x) {\r\n\t%1 = freeze i8 %x, !dbg !1\r\n\
        \t%\"a b\" = call i8 @llvm.umax.i8(i8 %1, i8 %x), !dbg !1 ; why\r\n\tret i8 %\"a b\"\r\n} ; end\r\n\
        \r\ndeclare i8 @llvm.umax.i8(i8, i8)\r\n";
    assert_eq!(printed, expected);
}

#[test]
fn an_intrinsic_is_not_declared_twice() {
    let text =
        "define void @f(i8 %x) { %a = freeze i8 %x ret void } declare i8 @\"llvm.ctpop.i8\"(i8)";
    let printed = edited(text, |f| {
        place(f, named(f, "%a"), Op::Ctpop, Type::I8, &[named(f, "%x")]);
    });
    assert_eq!(printed, text.replace("%a", "%1 = call i8 @llvm.ctpop.i8(i8 %x) %a"));
}

#[test]
fn an_intrinsic_that_is_called_without_a_declaration_gets_none() {
    let text = "define void @f(i8 %x) { %a = call i32 @llvm.ctpop.i8(i32 1) ret void }";
    let printed = edited(text, |f| {
        place(f, named(f, "%a"), Op::Ctpop, Type::I8, &[named(f, "%x")]);
    });
    assert_eq!(printed, text.replace("%a", "%1 = call i8 @llvm.ctpop.i8(i8 %x) %a"));
}

#[test]
fn a_new_call_avoids_a_name_that_is_declared_with_another_signature() {
    for declaration in ["i32 @llvm.ctlz.i8(i32, i1)", "i8 @llvm.ctlz.i8(i8)", "i8 @llvm.ctlz.i8()"]
    {
        let text = format!("define void @f(i8 %x) {{ ret void }} declare {declaration}\n");
        let printed = edited(&text, |f| {
            let ret = f.all_insts().next().unwrap();
            let no = f.add_constant(Type::I1, Int::new(1, 0));
            place(f, ret, Op::Ctlz, Type::I8, &[named(f, "%x"), no]);
        });
        let expected = text.replace("ret", "%1 = call i8 @llvm.ctlz.i8.1(i8 %x, i1 false) ret");
        assert_eq!(printed, expected + "\ndeclare i8 @llvm.ctlz.i8.1(i8, i1)\n");
    }
}

/// The text after a call of `llvm.ctpop` on `%x` has been placed at its end.
fn with_ctpop(text: &str) -> String {
    edited(text, |f| {
        let ret = f.all_insts().last().unwrap();
        place(f, ret, Op::Ctpop, Type::I8, &[named(f, "%x")]);
    })
}

#[test]
fn a_new_call_goes_to_the_address_space_of_its_declaration() {
    for (layout, space) in [("P1", 0), ("P0", 2)] {
        let text = format!(
            "target datalayout = \"{layout}\" define void @f(i8 %x) {{ ret void }}\n\
             declare i8 @llvm.ctpop.i8(i8) addrspace({space})\n"
        );
        let call = format!("%1 = call addrspace({space}) i8 @llvm.ctpop.i8(i8 %x) ret");
        assert_eq!(with_ctpop(&text), text.replace("ret", &call));
    }
}

#[test]
fn a_variable_is_no_intrinsic() {
    let text = "@llvm.ctpop.i8 = external global i8\n\
                define void @f(i8 %x) { %y = call i8 @llvm.ctpop.i8(i8 %x) ret void }\n";
    let module = parse(text);
    let f = &module.functions()[0];
    assert_eq!(f.op(named(f, "%y")), Op::Call);
    assert!(with_ctpop(text).contains("%1 = call i8 @llvm.ctpop.i8.1(i8 %x)"));
}

#[test]
fn a_parameter_with_an_empty_name_gets_its_number() {
    let text = r#"define void @f(i8 %"", i8) { %dead = freeze i8 %0 ret void }"#;
    let printed = edited(text, |f| remove(f, "%dead"));
    assert_eq!(printed, "define void @f(i8 %0, i8) { ret void }");
}

#[test]
fn a_type_that_is_too_long_to_write_out_is_printed_as_its_alias() {
    for link in ["[1 x %t]", "[1 x { %t, %t }]", "%t*", "target(\"t\", %t, %t)"] {
        let links = (0..20_000)
            .map(|n| format!("%t{} = type {}\n", n + 1, link.replace("%t", &format!("%t{n}"))));
        let text = format!(
            "%t0 = type i8\n{}define void @f(%t20000 %x) {{ ret void }}",
            links.collect::<String>()
        );
        let printed = edited(&text, |f| {
            let (ret, x) = (f.all_insts().next().unwrap(), named(f, "%x"));
            place(f, ret, Op::Freeze, f.ty(x), &[x]);
        });
        assert!(printed.ends_with("{ %1 = freeze %t20000 %x ret void }"), "{link}");
    }
}

#[test]
fn a_label_that_starts_with_a_digit_is_quoted_where_it_is_used() {
    let text = r#"define void @f() { br i1 true, label %"1a", label %"1a" 1a: ret void }"#;
    let printed = edited(text, |f| {
        let branch = f.all_insts().next().unwrap();
        f.set_operands(branch, &[f.operands(branch)[1]]);
    });
    assert_eq!(printed, r#"define void @f() { br label %"1a" 1a: ret void }"#);
}

#[test]
fn a_branch_that_loses_an_edge_loses_its_weights_and_stale_comments() {
    let text = "define void @f(i1 %c) {
e:
  br i1 %c, label %a, label %b, !prof !0, !dbg !1
a:   ; preds = %e
  br label %z
b:   ; preds = %e
  unreachable
z:   ; preds = %a
  ret void
}";
    let branch = |f: &Function| f.all_insts().next().unwrap();
    let printed = edited(text, |f| f.set_operands(branch(f), &[named(f, "%a")]));
    let expected = text
        .replace("i1 %c, label %a, label %b, !prof !0", "label %a")
        .replace("   ; preds = %e", "");
    assert_eq!(printed, expected);

    let printed = edited(text, |f| {
        let condition = f.add_constant(Type::I1, Int::new(1, 1));
        f.set_operand(branch(f), 0, condition);
    });
    assert_eq!(printed, text.replace("br i1 %c", "br i1 true"));
}

#[test]
fn any_change_drops_every_use_list_order() {
    let (head, tail) =
        ("define void @f() {\n", "  ret void\n}\ndefine void @g(i8 %x) {\n  ret void\n");
    let directives = "  uselistorder i8 %x, { 1, 0 }\n}\nuselistorder ptr @f, { 1, 0 }\nuselistorder_bb @f, %b, { 1, 0 }\n";
    let text = format!("{head}  %a = freeze i8 0\n{tail}{directives}");
    assert_eq!(edited(&text, |_| {}), text);
    assert_eq!(edited(&text, |f| remove(f, "%a")), format!("{head}{tail}}}\n"));
}

#[test]
fn constant_casts_are_replaced_wherever_they_stand() {
    let cases = [
        ("@h = global { ptr } { ptr bitcast (ptr @g to ptr) }", "@h = global { ptr } { ptr @g }"),
        ("@h = alias i8, bitcast (ptr @g to ptr)", "@h = alias i8, ptr @g"),
        (
            "define ptr @f() { %a = freeze ptr getelementptr (i8, ptr bitcast (ptr @g to ptr), i8 1) ret ptr %a }",
            "define ptr @f() { ret ptr getelementptr (i8, ptr @g, i8 1) }",
        ),
    ];
    for (text, expected) in cases {
        let printed = edited(&format!("{text} @g = global i8 0"), |f| {
            let cast = f.constant_casts()[0];
            let Some(&Constant::Cast(_, operand)) = f.constant(cast) else { unreachable!() };
            f.replace(cast, operand);
            let first = f.all_insts().next();
            first.into_iter().for_each(|first| replace(f, first, f.operands(first)[0]));
        });
        assert_eq!(printed, format!("{expected} @g = global i8 0"));
    }
}

#[test]
fn an_assembly_gives_out_text_only_once_it_is_final() {
    let filler = format!("{}\n", ";".repeat(50_000));
    let text = format!(
        "declare void @g()\n{filler}@a = global ptr blockaddress(@f, %2)\n{filler}\
         define void @e() {{ %1 = freeze i8 0 ret void }}\n{filler}\
         define void @f() {{ %1 = freeze i8 0 br label %2 2: ret void }}\n"
    );
    let source = Source::new(text.clone());
    let stretches = (0..7).rev().map(|index| Stretch::scan(&source, index, 7)).collect();
    let outline = Outline::scan_with(&source, stretches).unwrap();
    let (mut reader, mut assembly) = (Reader::new(&outline), Assembly::new(&outline));
    let taken = [1, 0, 2, 3].map(|part| {
        assembly.add(part, reader.rewrite(part, |f, _| remove(f, "%1")));
        assembly.take(0).map_or(Vec::new(), |text| text.to_vec())
    });
    // Nothing goes before a change is known, and the global waits for its block.
    let expected = text.replace("%1 = freeze i8 0 ", "").replace('2', "1");
    let (start, rest) = expected.split_at(expected.find("@a").unwrap());
    assert!(taken == ["", "", start, rest].map(str::as_bytes));
    assert_eq!(assembly.finish().unwrap().to_vec(), b"");
}
