//! What LLVM 23 added to the text, and what is said of anything newer.

use castopt_ir::{Constant, DataLayout, Dialect, Flags, Float, Function, Module, Op, Scalar};
use castopt_ir::{Type, TypePool};
use pretty_assertions::assert_eq;

use super::errors::{assert_fails, survives};
use super::{named, parse};

fn freezing(constant: &str) -> String {
    format!("define void @f() {{ %x = freeze {constant} ret void }}")
}

fn float(constant: &str) -> Option<Float> {
    let module = parse(&freezing(constant));
    let f = &module.functions()[0];
    match f.constant(f.operands(named(f, "%x"))[0]) {
        Some(&Constant::Splat(Scalar::Float(float))) => Some(float),
        _ => None,
    }
}

/// Each literal, its bits, and its spelling, all as `opt` 23 gives them.
const FLOATS: &[(&str, u128, &str)] = &[
    ("float f0x3dcccccd", 0x3DCC_CCCD, "1.000000e-01"),
    ("float 0.1", 0x3DCC_CCCD, "1.000000e-01"),
    ("float 1.00000005960464477539062500001", 0x3F80_0001, "f0x3F800001"),
    ("float 1.0e-45", 1, "1.401300e-45"),
    ("float -inf", 0xFF80_0000, "-inf"),
    ("float -qnan", 0xFFC0_0000, "-qnan"),
    ("float +nan(0x0)", 0x7FC0_0000, "+qnan"),
    ("float -nan(0xFFFFFFFF)", 0xFFFF_FFFF, "-nan(0x3FFFFF)"),
    ("float +snan(0x1)", 0x7F80_0001, "+snan(0x1)"),
    ("float +snan(0x400000)", 0x7FA0_0000, "+snan(0x200000)"),
    ("float -0x1.8p-3", 0xBE40_0000, "-1.875000e-01"),
    ("float 0x1.P3", 0x4100_0000, "8.000000e+00"),
    ("float 0x1.000001p+0", 0x3F80_0000, "1.000000e+00"),
    ("float -0x0.0p1", 0x8000_0000, "-0.000000e+00"),
    ("half f0x3C01", 0x3C01, "1.000980e+00"),
    ("half 65519.0", 0x7BFF, "6.550400e+04"),
    ("bfloat +inf", 0x7F80, "+inf"),
    ("double f0x0010000000000001", 0x0010_0000_0000_0001, "f0x0010000000000001"),
    ("x86_fp80 0.1", 0x3FFB_CCCC_CCCC_CCCC_CCCD, "1.000000e-01"),
    ("x86_fp80 +snan(0x1)", 0x7FFF_8000_0000_0000_0001, "+snan(0x1)"),
    ("x86_fp80 +qnan", 0x7FFF_C000_0000_0000_0000, "+qnan"),
    (
        "fp128 f0x3FFF0000000000000000000000000001",
        0x3FFF << 112 | 1,
        "f0x3FFF0000000000000000000000000001",
    ),
    (
        "ppc_fp128 f0x00000000000000013FF0000000000000",
        0x1_3FF0 << 48,
        "f0x00000000000000013FF0000000000000",
    ),
];

#[test]
fn floats_are_read_and_written_as_llvm_23_does() {
    let mut f = Function::new("f", Type::VOID);
    f.dialect = Dialect::NEW_FLOATS;
    for &(constant, bits, spelling) in FLOATS {
        let float = float(constant).expect(constant);
        let value = f.add_constant(Type::float(float.format()), float);
        assert_eq!((float.bits(), &*f.namer().value(value)), (bits, spelling), "{constant}");
    }
    assert_eq!(float("ppc_fp128 0.1"), None);
}

#[test]
fn a_float_must_fit_its_format() {
    let cases = [
        ("float »f0x3C00", "not a constant of type `float`"),
        ("half »f0x3C0G", "not a constant of type `half`"),
        ("float »0x1.8", "not a constant of type `float`"),
        ("float »+nan(63)", "not a constant of type `float`"),
        ("i32 »+inf", "not a constant of type `i32`"),
        ("half »65520.0", "too big or too small for `half`"),
        ("float »1.0e-50", "too big or too small for `float`"),
        ("fp128 »0x1.0p99999999999999999999", "too big or too small for `fp128`"),
    ];
    cases.into_iter().for_each(|(constant, cause)| assert_fails(&freezing(constant), cause));
}

#[test]
fn no_damage_to_a_float_causes_a_panic() {
    let mut dice = fastrand::Rng::with_seed(1);
    let damaged = (0..2000).map(|_| {
        let mut constant = FLOATS[dice.usize(..FLOATS.len())].0.to_owned();
        let at = dice.usize(constant.find(' ').unwrap()..constant.len());
        let other =
            dice.choice(["", "+", "-", ".", "(", ")", "0", "x", "p", "e", "99999"]).unwrap();
        constant.replace_range(at..at + dice.usize(..2), other);
        freezing(&constant)
    });
    let valid = damaged.filter(|text| survives(text.as_bytes())).count();
    assert!((1..1500).contains(&valid), "{valid}");
}

#[test]
fn a_new_float_is_spelt_as_those_of_its_module() {
    let cases = [
        ("float 0.1", "", true),
        ("float 0.5", "@g = global float f0x3F800001", true),
        ("float 0.5", "; \"\n@g = global [1 x float] [float -snan(0x1)]", true),
        ("float 0.5", "define float @g() { ret float -inf }", true),
        ("float 0.5", "@g = global float -qnan", true),
        ("float 0.5", "", false),
        ("float 0.5", "@g = global half 0xH3C01 @h = global half +inf", false),
        ("float 0.5", "; float +inf\n/* +qnan */ @s = global [6 x i8] c\"\n -inf\"", false),
        (
            "float 0.5",
            "define void @g() { br label %-inf -inf: br label %f0x1 f0x1: ret void }",
            false,
        ),
    ];
    for (constant, rest, is_new) in cases {
        let mut module = parse(&format!("{} {rest}", freezing(constant)));
        let f = &mut module.functions_mut()[0];
        let infinity = f.add_constant(Type::DOUBLE, Float::from_f64(f64::INFINITY));
        assert_eq!(
            f.namer().value(infinity),
            if is_new { "+inf" } else { "0x7FF0000000000000" },
            "{rest}"
        );
    }
}

#[test]
fn bytes_are_laid_out_as_integers_but_are_no_numbers() {
    let (layout, pool) = (DataLayout::default(), TypePool::default());
    let ty: Type = "<2 x b24>".parse().unwrap();
    assert_eq!((ty, ty.to_string()), (Type::byte(24).vector(2), "<2 x b24>".to_owned()));
    assert_eq!((ty.is_int(), ty.width(), ty.byte_width(), layout.bits(ty)), (false, 0, 24, None));
    assert_eq!((layout.size(ty, &pool), layout.size(ty.element(), &pool)), (Some(8), Some(4)));
    for constant in ["b8 300", "<2 x b8> splat (b8 1)", "b64 bitcast (ptr @f to b64)"] {
        let module = parse(&freezing(constant));
        let f = &module.functions()[0];
        let operand = f.constant(f.operands(named(f, "%x"))[0]);
        assert!(matches!(operand, Some(Constant::Carried(_))), "{constant}");
    }
}

#[test]
fn a_layout_may_align_vectors_as_lanes_and_give_null_other_bits() {
    let layout: DataLayout = "e-ve-pz1:32:32-po2:32:32".parse().unwrap();
    assert_eq!(layout.size(Type::FLOAT.vector(3), &TypePool::default()), Some(12));
    assert_eq!([1, 2].map(|space| layout.pointer(space).integral), [true, false]);
}

#[test]
fn module_assembly_has_properties_and_several_lines() {
    let text = "module asm(target_cpu: \"x86-64\")\n  \"nop\"\n  \"ret\"\n@g = global b8 0\n";
    assert_eq!(parse(text).to_string(), text);
}

#[test]
fn what_cannot_be_read_may_be_newer() {
    let is_hinted = |inst: &str| {
        let error = Module::parse(format!("define void @f() {{ {inst} ret void }}")).unwrap_err();
        error.report("a.ll").contains("the text may be newer than LLVM 23")
    };
    let unknown = [
        "ptrtobits ptr null to i8",
        "freeze q64 0",
        "freeze i8 vscale",
        "add saturating i8 1, 1",
        "sub exact i8 1, 1",
        "call void @f(i8 unspecified)",
    ];
    assert_eq!(unknown.map(is_hinted), [true; 6]);
    assert_eq!(
        ["add i8 1 1", "zxet i8 1 to i16", "add i8 %y, 1", "zext i8 1, i16"].map(is_hinted),
        [false; 4]
    );
}

#[test]
fn a_bitcast_of_bytes_is_an_opcode_of_its_own() {
    let cases = [
        ("b64 0 to double", true),
        ("<2 x i32> undef to b64", true),
        ("b64 0 to <8 x b8>", true),
        ("ptr null to <2 x b32>", true),
        ("b128 0 to <2 x ptr>", true),
        ("b64 0 to i32", false),
        ("b64 0 to <vscale x 8 x b8>", false),
        ("b64 0 to [8 x b8]", false),
    ];
    for (cast, is_valid) in cases {
        let module = Module::parse(format!("define void @f() {{ %x = bitcast {cast} ret void }}"));
        let op =
            module.ok().map(|module| module.functions()[0].op(named(&module.functions()[0], "%x")));
        assert_eq!(op, is_valid.then_some(Op::ByteCast), "{cast}");
    }
    for inst in ["trunc b64 0 to b8", "zext b8 0 to i64", "and b8 0, 0", "icmp eq b8 0, 0"] {
        assert!(
            Module::parse(format!("define void @f() {{ {inst} ret void }}")).is_err(),
            "{inst}"
        );
    }
}

#[test]
fn conversions_and_atomic_updates_have_new_keywords() {
    let text = "define void @f(ptr %p) {
      %x = uitofp nsz nneg i8 1 to float
      %y = sitofp fast i8 1 to float
      %z = atomicrmw volatile elementwise fmaximumnum ptr %p, <2 x float> undef monotonic
      ret void
    }";
    let mut module = parse(text);
    module.forget_spelling();
    let f = &module.functions()[0];
    assert_eq!((f.flags(named(f, "%x")), f.dialect), (Flags::NSZ | Flags::NNEG, Dialect(23)));
    assert_eq!(module.to_string(), text);
}
