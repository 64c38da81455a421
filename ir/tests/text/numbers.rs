//! From LLVM 19 on, an edit leaves the numbers of other values alone.

use castopt_ir::{Function, Op, Type};
use pretty_assertions::assert_eq;

use super::named;
use super::splicing::{self, place, remove, replace};

/// The body of a function of LLVM 19 after an edit.
#[track_caller]
fn edited(body: &str, edit: impl FnOnce(&mut Function)) -> String {
    let head = "define range(i8 0, 9) i8 @f(i8 %0) {\n";
    splicing::edited(&format!("{head}{body}}}"), edit).replace(head, "").replace('}', "")
}

#[test]
fn numbers_labels_comments_and_block_addresses_stay() {
    let rest = "  br label %3\n3:    ; preds = %1\n  %4 = ptrtoint ptr blockaddress(@f, %3) to i8\n  ret i8 %4\n";
    assert_eq!(edited(&format!("  %2 = freeze i8 %0\n{rest}"), |f| remove(f, "%2")), rest);
}

#[test]
fn a_replacement_reaches_blocks_that_have_no_other_change() {
    let rest = "br label %3\n3: br label %4\n4: %5 = add i8 %2, %2\nbr label %6\n6: ret i8 %5\n";
    let printed = edited(&format!("%2 = freeze i8 %0\n{rest}"), |f| {
        replace(f, named(f, "%2"), named(f, "%0"));
    });
    assert_eq!(printed, rest.replace("%2", "%0"));
}

#[test]
fn an_heir_takes_the_number_and_others_get_names_that_are_free() {
    let body =
        "%\"\\6eew.1\" = freeze i8 1\n%2 = freeze i8 %0\nbr label %new.2\nnew.2: ret i8 %2\n";
    let printed = edited(body, |f| {
        let old = named(f, "%2");
        let first = place(f, old, Op::Freeze, Type::I8, &[named(f, "%0")]);
        let second = place(f, old, Op::Add, Type::I8, &[first, first]);
        replace(f, old, second);
        assert_eq!(f.namer().inst(second), "%2 = add i8 %new.3, %new.3");
    });
    let new = "%new.3 = freeze i8 %0\n%2 = add i8 %new.3, %new.3";
    assert_eq!(printed, body.replace("%2 = freeze i8 %0", new));
}

#[test]
fn an_heir_takes_no_number_that_is_out_of_order() {
    let body = "%2 = freeze i8 1\n%3 = freeze i8 2\n%4 = freeze i8 3\nret i8 %4\n";
    let early = |f: &mut Function| {
        let (old, x) = (named(f, "%4"), named(f, "%0"));
        let new = place(f, named(f, "%2"), Op::Freeze, Type::I8, &[x]);
        f.inherit(new, old);
        replace(f, old, new);
    };
    assert_eq!(
        edited(body, early),
        "%new.1 = freeze i8 %0\n%2 = freeze i8 1\n%3 = freeze i8 2\nret i8 %new.1\n"
    );
    let printed = edited(body, |f| {
        early(f);
        remove(f, "%2");
    });
    assert_eq!(printed, "%2 = freeze i8 %0\n%3 = freeze i8 2\nret i8 %2\n");
}

#[test]
fn a_number_that_went_without_saying_is_written_after_a_gap() {
    let cases = [
        ("freeze i8 1\nfreeze i8 2\nret i8 %4\n", "%3 = freeze i8 1\nfreeze i8 2\nret i8 %4\n"),
        ("%\"\" = freeze i8 1\nret i8 %3\n", "%3 = freeze i8 1\nret i8 %3\n"),
        ("br label %3\nret i8 0\n", "br label %3\n3: ret i8 0\n"),
        ("br label %3\n\"\": ret i8 0\n", "br label %3\n3: ret i8 0\n"),
        (
            "br label %a\na: freeze i8 1\nbr label %b\nb: ret i8 %3\n",
            "br label %a\na: %3 = freeze i8 1\nbr label %b\nb: ret i8 %3\n",
        ),
    ];
    for (rest, expected) in cases {
        assert_eq!(edited(&format!("%2 = freeze i8 0\n{rest}"), |f| remove(f, "%2")), expected);
    }
}

#[test]
fn a_moved_instruction_keeps_its_name_or_gets_one() {
    let body = |a| format!("br label %2\n2:\n{a} = add i8 %0, 1, !dbg !1, !mine !2\nret i8 {a}\n");
    for (old, new) in [("%a", "%a"), ("%3", "%new.1")] {
        let printed = edited(&body(old), |f| {
            let branch = f.all_insts().next().unwrap();
            f.move_before(branch, named(f, old));
        });
        let expected = format!("{new} = add i8 %0, 1, !mine !2\nbr label %2\n2:\nret i8 {new}\n");
        assert_eq!(printed, expected);
    }
}
