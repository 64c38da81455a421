//! What the parser reads out of attributes, metadata and the module around a function.

use castopt_ir::{Denormals, Dialect, Int, Marks, Op, Range, Type};
use pretty_assertions::assert_eq;

use super::{named, parse};

#[test]
fn a_call_can_go_only_if_its_attributes_and_its_callees_allow_it() {
    let cases = [
        ("@pure()", true),
        ("@old()", true),
        ("@plain() memory(argmem: read) #0", true),
        ("@returns() readnone", true),
        ("@plain()", false),
        ("@returns()", false),
        ("@plain() nounwind memory(none)", false),
        ("@returns() memory(read, argmem: write)", false),
        ("@pure() [ \"deopt\"() ]", false),
        ("asm sideeffect \"\", \"=r\"() readnone #0", false),
        ("@returns() \"readnone\"", false),
    ];
    for (call, is_removable) in cases {
        let module = parse(&format!(
            "define void @f() {{ %x = call i8 {call} ret void }}
             declare i8 @pure() unnamed_addr #0 #1 declare i8 @old() readonly nounwind willreturn
             declare i8 @returns() #0 declare i8 @plain()
             attributes #0 = {{ nounwind willreturn }} attributes #1 = {{ memory(none) }}"
        ));
        let f = &module.functions()[0];
        assert_eq!(f.effects(named(f, "%x")).is_removable(), is_removable, "{call}");
    }
}

#[test]
fn an_intrinsic_is_an_opcode_only_with_its_own_signature() {
    let cases = [
        ("call i8 @llvm.umax.i8(i8 1, i8 2)", Op::UMax),
        ("tail call i8 @\"llvm.\\75max\"(i8 1, i8 2)", Op::UMax),
        ("call float @llvm.roundeven.f32(float 1.0)", Op::RoundEven),
        ("call float @llvm.minimumnum.f32(float 1.0, float 1.0)", Op::Call),
        ("call i8 @llvm.ctlz.i8(i8 1)", Op::Call),
        ("call i8 @llvm.umax.i8(i8 1, i8 2) [ \"tag\"() ]", Op::Call),
        ("call float @llvm.sqrt.f32(float 1.0) strictfp", Op::Call),
    ];
    for (call, op) in cases {
        let module = parse(&format!("define void @f() {{ %x = {call} ret void }}"));
        let f = &module.functions()[0];
        assert_eq!(f.op(named(f, "%x")), op, "{call}");
    }
}

#[test]
fn ranges_and_marks_come_from_attributes_and_attachments() {
    let module = parse(
        "define range(i8 1, 2) i8 @f(i8 noundef range(i8 -1, 5) %a, ptr nonnull %p, ptr swifterror %e) {
           %two = load i8, ptr %p, !range !0, !noundef !{}
           %bit = load i1, ptr %p, align 1, !range !{i1 false, i1 true}
           %plain = load volatile i8, ptr %p, !tbaa !0
           ret i8 %a
         }
         !0 = !{i8 0, i8 2, i8 7, i8 9}",
    );
    let f = &module.functions()[0];
    let range =
        |width, low, high| Some(Range { low: Int::new(width, low), high: Int::new(width, high) });
    let facts = |name| (f.marks(named(f, name)), f.range(named(f, name)).cloned());
    let ranged = Marks::RANGED | Marks::ANNOTATED;
    assert_eq!(facts("%a"), (ranged | Marks::NOUNDEF, range(8, 255, 5)));
    assert_eq!(facts("%two"), (ranged | Marks::NOUNDEF, range(8, 0, 9)));
    assert_eq!(facts("%bit"), (ranged, range(1, 0, 1)));
    assert_eq!(facts("%p"), (Marks::ANNOTATED, None));
    assert_eq!(facts("%e"), (Marks::PINNED, None));
    assert_eq!(facts("%plain"), (Marks::VOLATILE, None));
    assert_eq!(f.attributes.result_range, range(8, 1, 2));
}

#[test]
fn function_attributes_come_inline_or_from_groups() {
    let attributes = |written: &str| {
        let groups = r#"attributes #0 = { optnone "denormal-fp-math"="ieee,preserve-sign" }"#;
        parse(&format!("define void @f() {written} {{ ret void }} {groups}")).functions()[0]
            .attributes
            .clone()
    };
    assert!(attributes("#0").optnone && attributes("strictfp").strictfp);
    assert_eq!(
        attributes(r#""optnone" section "optnone" "denormal-fp-math"="ieee""#),
        Default::default()
    );
    let flushes = |flushes_float, flushes_others| Denormals { flushes_float, flushes_others };
    assert_eq!(attributes("#0").denormals, flushes(true, true));
    assert_eq!(
        attributes(r#"#0 "denormal-fp-math-f32"="ieee,ieee""#).denormals,
        flushes(false, true)
    );
    assert_eq!(attributes(r#""denormal-fp-math-f32"="dynamic""#).denormals, flushes(true, false));
}

#[test]
fn a_triple_without_a_layout_leaves_the_layout_unknown() {
    let pointer_bits = |target: &str| {
        let module = parse(&format!("{target} define void @f() {{ ret void }}"));
        module.functions()[0].layout.as_ref().map(|layout| layout.pointer(0).bits)
    };
    assert_eq!(pointer_bits(""), Some(64));
    assert_eq!(pointer_bits(r#"target triple = "powerpc""#), None);
    assert_eq!(
        pointer_bits(r#"target datalayout = "p:16:16" target datalayout = "p:32:32""#),
        Some(32)
    );
}

#[test]
fn the_dialect_and_the_kind_of_pointers_follow_the_syntax() {
    let cases = [
        ("", 14, false),
        ("; zext nneg\n@s = constant [4 x i8] c\"ptr \"", 14, false),
        ("define void @g() { ptr: br label %range.1 range.1: ret void }", 14, false),
        ("declare void @g(ptr)", 15, true),
        ("declare void @g() memory(none)", 16, false),
        ("define void @g() { trunc nuw i8 0 to i1 ret void }", 19, true),
        ("declare void @g(i8* captures(none))", 21, true),
        ("declare void @g() denormal_fpenv(ieee)", 23, true),
        ("@g = global b8 0", 23, true),
        ("define void @b8() { b1: br label %b2 b2: ret void }", 14, false),
    ];
    for (rest, dialect, is_opaque) in cases {
        let module = parse(&format!("define void @f(i8* %p) {{ ret void }} {rest}"));
        let f = &module.functions()[0];
        assert_eq!(
            (f.dialect, f.ty(f.params()[0]) == Type::PTR),
            (Dialect(dialect), is_opaque),
            "{rest}"
        );
    }
}

#[test]
fn typed_pointers_are_followed_through_addresses() {
    let module = parse(
        "%t = type { i8, [2 x %t*] }
         define void @f() {
           %t = alloca %t, addrspace(1)
           %p = getelementptr %t, %t addrspace(1)* %t, i32 0, i32 1, <2 x i8> undef
           ret void
         }",
    );
    let f = &module.functions()[0];
    assert_eq!(f.types.spell(f.ty(named(f, "%p"))), "<2 x %t* addrspace(1)*>");
}

#[test]
fn a_value_knows_its_line_and_column() {
    let module = parse("; one\r\ndefine void @f() {\r\t%x = add i8 1, 2\n ret void }");
    let f = &module.functions()[0];
    assert_eq!(module.source().locate(f.span(named(f, "%x")).unwrap().start).to_string(), "3:2");
}

#[test]
fn an_alias_may_stand_for_label() {
    let module = parse(
        "%l = type label %b = type i1
         define void @f() { br %l %x x: br %b 0, %l %y, %l %y y: switch i1 0, %l %x [i1 1, %l %y] }",
    );
    let f = &module.functions()[0];
    assert_eq!(f.blocks().map(|block| f.successors(block).count()).collect::<Vec<_>>(), [1, 2, 2]);
}

#[test]
fn digits_after_the_last_word_of_a_long_float_are_overlooked() {
    let long = ["x86_fp80 0xK3FFF8000000000000000", "fp128 0xL00000000000000014000000000000000"];
    for literal in long {
        let module =
            parse(&format!("define void @f() {{ fneg {literal} fneg {literal}1234 ret void }}"));
        let f = &module.functions()[0];
        assert!(f.same(f.operands(named(f, "%1"))[0], f.operands(named(f, "%2"))[0]));
    }
}

#[test]
fn a_function_knows_whether_it_holds_a_cast() {
    let mut module = parse(
        "define void @with() { zext i8 1 to i16 ret void }
         define i64 @without() { ret i64 ptrtoint (ptr @with to i64) }",
    );
    let [with, without] = module.functions_mut() else { panic!("two functions") };
    assert!(with.may_hold_casts() && !without.may_hold_casts());
    without.add_inst(castopt_ir::Inst::new(Op::Trunc, Type::I8), &[without.constant_casts()[0]]);
    assert!(without.may_hold_casts());
}

#[test]
fn a_gap_in_the_numbers_needs_llvm_18() {
    let module = parse("define void @f(i8 %1) { ret void } define void @g(i8 %0) { ret void }");
    assert_eq!([0, 1].map(|index| module.functions()[index].dialect), [Dialect(18), Dialect(14)]);
}

#[test]
fn a_name_of_any_length_is_the_same_in_quotes_and_with_escapes() {
    for len in 0..20 {
        let stem = "n".repeat(len);
        let module = parse(&format!(
            r#"define void @f(i8 %{stem}a, i8 %"{stem}\62", i8 %{stem}aa) {{
                 %sum = add i8 %"{stem}\61", %{stem}b ret void }}"#
        ));
        let f = &module.functions()[0];
        assert_eq!(f.operands(named(f, "%sum")), &f.params()[..2]);
    }
}
