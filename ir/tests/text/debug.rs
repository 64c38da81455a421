//! Variables keep their values when the instructions or stores behind them go.

use castopt_ir::{Function, Op, Type};
use pretty_assertions::assert_eq;

use super::named;
use super::splicing::{edited, place, remove, replace};

const HEAD: &str = "define void @f(i8 %x, i8 %y, i64 %z, ptr %p, float %f) {\n";

const CONVERT: &str = "DW_OP_LLVM_convert, 64, DW_ATE_signed, ";

/// The body of a function after an edit, without `DW_OP_` and conversions.
#[track_caller]
fn body(layout: &str, body: &str, edit: impl FnOnce(&mut Function)) -> String {
    let head = format!("target datalayout = \"{layout}\"\n{HEAD}");
    let printed = edited(&format!("{head}{body}\nret void\n}}"), edit);
    printed
        .replace(&head, "")
        .replace("\nret void\n}", "")
        .replace(CONVERT, "")
        .replace("DW_OP_", "")
}

fn remove_all(f: &mut Function) {
    let insts: Vec<_> = f.all_insts().filter(|&inst| f.op(inst) != Op::Ret).collect();
    insts.into_iter().for_each(|inst| f.remove(inst));
}

/// What becomes of a record's location and expression when all instructions are removed.
#[track_caller]
fn salvaged(layout: &str, insts: &str, location: &str, expression: &str) -> String {
    let text = format!("{insts}\n#dbg_value({location}, !0, !DIExpression({expression}), !1)");
    let record = body(layout, &text, remove_all).replace(", !0, !DIExpression", " ");
    record.replace("#dbg_value(", "").replace(", !1)", "")
}

#[test]
fn a_removed_value_is_computed_from_clean_bits() {
    let cases = [
        ("%a = zext i8 %x to i32", "i32 %a", "i8 %x (constu, 255, and, stack_value)"),
        (
            "%a = sext i8 %x to i64",
            "i64 %a",
            "i8 %x (constu, 255, and, constu, 128, xor, constu, 128, minus, stack_value)",
        ),
        (
            "%a = add i8 %x, %y",
            "i8 %a",
            "!DIArgList(i8 %x, i8 %y) (LLVM_arg, 0, LLVM_arg, 1, plus, constu, 255, and, stack_value)",
        ),
        ("%a = lshr i8 %x, 1", "i8 %a", "i8 %x (constu, 255, and, constu, 1, shr, stack_value)"),
        (
            "%a = getelementptr i32, ptr %p, i8 -2",
            "ptr %a",
            "ptr %p (constu, 8, minus, stack_value)",
        ),
        ("%a = bitcast float %f to i32", "i32 %a", "float %f ()"),
        ("%a = ptrtoint ptr %p to i64", "i64 %a", "ptr %p ()"),
        ("%a = zext i8 7 to i64", "i64 %a", "i8 7 (constu, 255, and, stack_value)"),
    ];
    for (inst, location, expected) in cases {
        assert_eq!(salvaged("e", inst, location, ""), expected);
    }
}

#[test]
fn what_dwarf_cannot_compute_becomes_poison() {
    let cases = [
        ("e", "%a = load i64, ptr %p"),
        ("e", "%a = udiv i64 %z, 3"),
        ("e", "%a = fptosi float %f to i64"),
        ("e", "%w = zext i64 %z to i128\n%h = lshr i128 %w, 1\n%a = trunc i128 %h to i64"),
        ("e", "%b = bitcast float %f to i32\n%a = zext i32 %b to i64"),
        ("e-p:32:32", "%a = sext i8 %x to i64"),
    ];
    for (layout, insts) in cases {
        assert_eq!(salvaged(layout, insts, "i64 %a", ""), "i64 poison ()", "{insts}");
    }
}

#[test]
fn no_whole_register_is_pushed_after_a_part_of_one() {
    let difference = "%w = zext i8 %x to i64\n%d = sub i64 %w, %z";
    assert_eq!(
        salvaged("e", difference, "i64 %d", ""),
        "!DIArgList(i64 %z, i8 %x) (LLVM_arg, 0, LLVM_arg, 1, constu, 255, and, swap, minus, stack_value)"
    );
    let square = format!("{difference}\n%a = mul i64 %d, %d");
    assert_eq!(salvaged("e", &square, "i64 %a", ""), "i64 poison ()");
}

#[test]
fn steps_have_a_type_where_the_back_end_may_give_one_to_a_value() {
    for (ty, name, conversions) in [("i8", "%x", 2), ("i64", "%z", 0)] {
        let text = format!(
            "{HEAD}%a = and {ty} {name}, 5\n#dbg_value({ty} %a, !0, !DIExpression(), !1)\nret void }}"
        );
        assert_eq!(edited(&text, remove_all).matches(CONVERT).count(), conversions);
    }
}

#[test]
fn the_old_expression_goes_on_from_the_new_steps() {
    let sum = |location, expression| salvaged("e", "%a = add i64 %z, 1", location, expression);
    assert_eq!(
        sum("i64 %a", "DW_OP_LLVM_fragment, 0, 64"),
        "i64 %z (constu, 1, plus, stack_value, LLVM_fragment, 0, 64)"
    );
    assert_eq!(sum("i64 %a", "DW_OP_deref"), "i64 %z (constu, 1, plus, deref)");
    assert_eq!(
        sum(
            "!DIArgList(i64 5, i64 %a)",
            "DW_OP_LLVM_arg, 1, DW_OP_LLVM_arg, 0, DW_OP_mul, DW_OP_stack_value"
        ),
        "!DIArgList(i64 %z, i64 5) (LLVM_arg, 0, constu, 1, plus, LLVM_arg, 1, mul, stack_value)"
    );
    assert_eq!(sum("i64 %a", "DW_OP_LLVM_entry_value, 1"), "i64 poison (LLVM_entry_value, 1)");
}

#[test]
fn calls_are_treated_as_records_are() {
    let call = |value, expression| {
        format!(
            "tail call void @llvm.dbg.value(metadata {value}, metadata !0, metadata !DIExpression({expression})), !dbg !1"
        )
    };
    let printed = body("e", &format!("%a = zext i8 %x to i16\n{}", call("i16 %a", "")), remove_all);
    assert_eq!(printed, call("i8 %x", "constu, 255, and, stack_value"));
}

#[test]
fn a_record_follows_a_replacement_unless_that_is_spoiled() {
    let record = |value| format!("#dbg_value(i8 {value}, !0, !DIExpression(), !1)");
    for (spoils, expected) in [(false, "%y"), (true, "poison")] {
        let printed = body("e", &format!("%a = freeze i8 %x\n{}", record("%a")), |f| {
            let old = named(f, "%a");
            replace(f, old, named(f, "%y"));
            spoils.then(|| f.spoil(old));
        });
        assert_eq!(printed, record(expected));
    }
}

#[test]
fn a_removed_load_is_described_by_a_note() {
    let text = "%a = load i16, ptr %p\n#dbg_value(i16 %a, !0, !DIExpression(), !1)\n%b = trunc i16 %a to i8";
    let printed = body("e", text, |f| {
        let (old, trunc, p) = (named(f, "%a"), named(f, "%b"), named(f, "%p"));
        let new = place(f, old, Op::Load, Type::I8, &[p]);
        f.inherit(new, trunc);
        f.describe(old, Op::ZExt, new);
        replace(f, trunc, new);
        f.remove(old);
    });
    let record = "#dbg_value(i8 %b, !0, !DIExpression(constu, 255, and, stack_value), !1)";
    assert_eq!(printed, format!("%b = load i8, ptr %p\n{record}"));
}

const DECLARED: &str = "%s = alloca i8\n#dbg_declare(ptr %s, !0, !DIExpression(), !1)\n";

fn remove_last_store(f: &mut Function) {
    f.remove(f.all_insts().filter(|&inst| f.op(inst) == Op::Store).last().unwrap());
}

#[test]
fn a_variable_whose_slot_loses_a_store_follows_all_stores() {
    let text = format!("{DECLARED}store i8 5, ptr %s\nstore i8 %x, ptr %s");
    let expected = "%s = alloca i8\nstore i8 5, ptr %s\n#dbg_value(i8 5, !0, !DIExpression(), !1)\n\
                    #dbg_value(i8 poison, !0, !DIExpression(), !1)\n\
                    #dbg_value(i8 %x, !0, !DIExpression(), !1)";
    assert_eq!(body("e", &text, remove_last_store), expected);

    let unoptimized = body("e", &text, |f| {
        f.attributes.optnone = true;
        remove_last_store(f);
    });
    assert_eq!(unoptimized, expected.rsplit_once('\n').unwrap().0);

    let call = |name, value| {
        format!(
            "call void @llvm.dbg.{name}(metadata {value}, metadata !0, metadata !DIExpression()), !dbg !1"
        )
    };
    let text = format!("  %s = alloca i8\n  {}\n  store i8 %x, ptr %s", call("declare", "ptr %s"));
    let declaration = "\n\ndeclare void @llvm.dbg.value(metadata, metadata, metadata)\n";
    assert_eq!(body("e", &text, remove_all), format!("{}{declaration}", call("value", "i8 %x")));
}

#[test]
fn a_variable_is_unknown_after_a_block_that_held_only_its_store() {
    let text = format!(
        "{DECLARED}br i1 true, label %a, label %b\na:\nstore i8 1, ptr %s\nbr label %b\nb:"
    );
    let expected = "%s = alloca i8\nbr i1 true, label %a, label %b\na:\n\
        #dbg_value(i8 1, !0, !DIExpression(), !1)\nbr label %b\nb:\n\
        #dbg_value(i8 poison, !0, !DIExpression(), !1)";
    assert_eq!(body("e", &text, remove_last_store), expected);
}

#[test]
fn a_variable_that_cannot_follow_its_stores_is_not_shown() {
    for other in ["store ptr %s, ptr %p", "store i16 0, ptr %s", "call void %p(ptr %s)"] {
        let printed =
            body("e", &format!("{DECLARED}{other}\nstore i8 %x, ptr %s"), remove_last_store);
        assert_eq!(printed, DECLARED.replace("ptr %s", "ptr poison") + other);
    }
    let record = "#dbg_value(ptr %s, !0, !DIExpression(DW_OP_deref), !1)";
    let printed =
        body("e", &format!("%s = alloca i8\nstore i8 %x, ptr %s\n{record}"), remove_last_store);
    assert_eq!(printed, "%s = alloca i8\n#dbg_value(ptr poison, !0, !DIExpression(deref), !1)");
}

#[test]
fn a_store_that_lives_on_leaves_the_variable_in_its_slot() {
    let printed = body("e", &format!("{DECLARED}store i8 %x, ptr %s"), |f| {
        let (old, operands) = (f.all_insts().nth(1).unwrap(), [named(f, "%y"), named(f, "%s")]);
        place(f, old, Op::Store, Type::VOID, &operands);
        f.remove(old);
    });
    assert_eq!(printed, format!("{DECLARED}store i8 %y, ptr %s"));
}

#[test]
fn an_assignment_speaks_only_for_its_own_store() {
    let assign = |value, address| {
        format!(
            "#dbg_assign(i8 {value}, !0, !DIExpression(), !2, ptr {address}, !DIExpression(), !1)"
        )
    };
    for (id, expected) in
        [(", !DIAssignID !2", assign("%x", "%s")), ("", assign("poison", "poison"))]
    {
        let text = format!("%s = alloca i8\nstore i8 %x, ptr %s{id}\n{}", assign("%x", "%s"));
        assert_eq!(body("e", &text, remove_last_store), format!("%s = alloca i8\n{expected}"));
    }
}

#[test]
fn a_promoted_slot_is_described_at_its_phis() {
    let text = format!("e:\n{DECLARED}store i8 %x, ptr %s\nbr label %b\nb:\n%old = phi i8 [0, %e]");
    let printed = body("e", &text, |f| {
        let (slot, old, operands) =
            (named(f, "%s"), named(f, "%old"), [named(f, "%x"), named(f, "%e")]);
        let phi = place(f, old, Op::Phi, Type::I8, &operands);
        f.describe_slot(slot, f.block_of(old).unwrap(), phi);
        remove_last_store(f);
        remove(f, "%s");
    });
    let expected = "e:\n#dbg_value(i8 %x, !0, !DIExpression(), !1)\nbr label %b\nb:\n\
        %new.1 = phi i8 [ %x, %e ]\n%old = phi i8 [0, %e]\n#dbg_value(i8 %new.1, !0, !DIExpression(), !1)";
    assert_eq!(printed, expected);
}

#[test]
fn a_new_phi_goes_before_debug_records_and_other_instructions_after() {
    let text = "define void @f(i8 %x) {\ne: br label %b\nb:\n #dbg_label(!0, !1)\n %a = freeze i8 %x\n ret void\n}";
    let printed = edited(text, |f| {
        let (x, a, entry) = (named(f, "%x"), named(f, "%a"), named(f, "%e"));
        place(f, a, Op::Phi, Type::I8, &[x, entry]);
        place(f, a, Op::Freeze, Type::I8, &[x]);
    });
    let expected = " %new.1 = phi i8 [ %x, %e ]\n #dbg_label(!0, !1)\n %new.2 = freeze i8 %x\n";
    assert_eq!(printed, text.replace(" #dbg_label(!0, !1)\n", expected));
}
