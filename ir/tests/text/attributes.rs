//! What a function's attributes and its module's triple say about it.

use castopt_ir::{Attributes, Denormals, FloatFormat, Marks, Op, Target};
use pretty_assertions::assert_eq;

use super::{named, parse};

fn attributes(written: &str, rest: &str) -> Attributes {
    let module = parse(&format!("define void @f() {written} {{ ret void }} {rest}"));
    module.functions()[0].attributes.clone()
}

fn target(triple: &str, features: &str) -> Target {
    let written = format!(r#""target-features"="{features}""#);
    attributes(&written, &format!(r#"target triple = "{triple}""#)).target
}

#[test]
fn any_sanitizer_counts() {
    for word in ["sanitize_address", "sanitize_numerical_stability", "sanitize_tomorrow"] {
        let sanitized = Attributes { sanitized: true, ..Attributes::default() };
        assert_eq!(attributes("#0", &format!("attributes #0 = {{ {word} }}")), sanitized);
    }
    assert!(!attributes(r#"nosanitize_bounds "sanitize_address""#, "").sanitized);
    assert!(attributes("null_pointer_is_valid", "").null_is_valid);
}

#[test]
fn an_unknown_keyword_is_noticed() {
    let known = r#"local_unnamed_addr noipa uwtable(sync) "new"="thing" comdat prefalign(16)"#;
    assert_eq!(attributes(known, ""), Attributes::default());
    for word in ["rounding(up)", "noinlin", "denormal_fpenv(half: ieee)"] {
        assert!(attributes(word, "").has_unknown_keyword, "{word}");
        let group = format!("attributes #0 = {{ {word} }}");
        assert!(attributes("#0", &group).has_unknown_keyword, "{word}");
    }
}

#[test]
fn a_value_with_an_unknown_keyword_is_left_alone() {
    let module = parse(
        "declare i8 @pure() memory(none) nounwind willreturn
         declare i8 @novel() memory(none) nounwind willreturn novel
         declare i8 @peeks() memory(argmem: peek) nounwind willreturn
         define internal x86_regcallcc void @f(i8 novel %x, i8 signext %y) {
           %result = call novel i8 @llvm.umax.i8(i8 1, i8 2)
           %argument = call i8 @llvm.umax.i8(i8 novel 1, i8 2)
           %site = call i8 @pure() novel
           %callee = call i8 @novel()
           %access = call i8 @peeks()
           ret void
         }",
    );
    let f = &module.functions()[0];
    assert!(!f.attributes.has_unknown_keyword);
    assert_eq!(f.marks(named(f, "%x")), Marks::ANNOTATED | Marks::PINNED);
    assert_eq!(f.marks(named(f, "%y")), Marks::empty());
    for name in ["%result", "%argument", "%site", "%callee", "%access"] {
        let call = named(f, name);
        assert!(f.op(call) == Op::Call && !f.effects(call).is_removable(), "{name}");
    }
}

#[test]
fn denormal_fpenv_has_modes_for_all_formats_and_for_float() {
    let cases = [
        ("denormal_fpenv(ieee)", false, false),
        ("denormal_fpenv(ieee|ieee, float: ieee|ieee)", false, false),
        ("denormal_fpenv(preservesign)", true, true),
        ("denormal_fpenv(ieee|dynamic)", true, true),
        ("denormal_fpenv(positivezero|ieee, float: ieee)", false, true),
        ("denormal_fpenv(float: preservesign)", true, false),
        ("denormal_fpenv(ieee, float: ieee|positivezero)", true, false),
        (r#"denormal_fpenv(dynamic) "denormal-fp-math-f32"="ieee""#, true, true),
    ];
    for (written, flushes_float, flushes_others) in cases {
        let denormals = Denormals { flushes_float, flushes_others };
        let expected = Attributes { denormals, ..Attributes::default() };
        assert_eq!(attributes(written, ""), expected, "{written}");
    }
}

#[test]
fn the_target_follows_the_triple_and_the_features() {
    // Whether moves change a `float` and a `half`, and whether unaligned accesses are cheap.
    let cases = [
        ("", "", [false, false, true]),
        ("x86_64-pc-linux-gnu", "+sse,+sse2,-sse4.2", [false, false, true]),
        ("x86_64-pc-linux-gnu", "+x87,-sse2", [true, true, true]),
        ("i686-pc-linux-gnu", "+sse2", [true, true, true]),
        ("m68k-unknown-linux", "", [true, true, false]),
        ("arm64-apple-macosx", "+neon", [false, false, true]),
        ("aarch64-none-elf", "+neon,+strict-align", [false, false, false]),
        ("armv7-none-eabi", "", [false, true, false]),
        ("riscv64-unknown-elf", "-unaligned-scalar-mem", [false, false, false]),
        ("riscv64-unknown-elf", "+unaligned-scalar-mem", [false, false, true]),
        ("wasm32-unknown-unknown", "", [false, true, true]),
        ("abacus", "", [true, true, false]),
    ];
    for (triple, features, expected) in cases {
        let target = target(triple, features);
        let [float, half] =
            [FloatFormat::Float, FloatFormat::Half].map(|f| target.float_moves_change_bits(f));
        assert_eq!([float, half, target.has_cheap_unaligned_access()], expected, "{triple}");
    }
}

#[test]
fn some_address_spaces_are_not_plain_memory() {
    let plain =
        |triple| [0, 1, 3, 7, 256].map(|space| Target::of_triple(triple).is_plain_memory(space));
    assert_eq!(plain(""), [true; 5]);
    assert_eq!(plain("x86_64-pc-linux-gnu"), [true; 5]);
    assert_eq!(plain("wasm32-unknown-unknown"), [true, false, false, false, false]);
    assert_eq!(plain("amdgcn-amd-amdhsa"), [true, true, true, false, false]);
    assert_eq!(plain("spirv-unknown-vulkan"), [false; 5]);
    assert_eq!(plain("abacus"), [true, false, false, false, false]);
}

#[test]
fn a_call_that_returns_twice_is_noticed() {
    let cases = [
        ("@setjmp()", true),
        ("@plain() returns_twice", true),
        ("@llvm.eh.sjlj.setjmp(ptr null)", true),
        ("@plain()", false),
    ];
    for (call, expected) in cases {
        let module = parse(&format!(
            "define cc42 void @f() returns_twice {{ call i32 {call} ret void }}
             declare i32 @setjmp() #0 declare i32 @plain() attributes #0 = {{ returns_twice }}"
        ));
        let expected = Attributes { calls_returns_twice: expected, ..Attributes::default() };
        assert_eq!(module.functions()[0].attributes, expected, "{call}");
    }
}
