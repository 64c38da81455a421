//! Instructions, constants and whole functions, printed from structure.

use castopt_ir::text::module_text;
use castopt_ir::{Builder, Dialect, Int, Op, Type};
use pretty_assertions::assert_eq;

use super::{GRAMMAR, named, parse};

#[test]
fn the_whole_grammar_is_read_and_kept() {
    assert_eq!(parse(GRAMMAR).to_string(), GRAMMAR);
}

#[test]
fn printing_from_structure_changes_only_spellings() {
    let mut module = parse(GRAMMAR);
    module.forget_spelling();
    let printed = module.to_string();
    let changed: Vec<_> =
        printed.lines().filter(|&line| !GRAMMAR.lines().any(|old| old == line)).collect();
    let expected = [
        "  %2 = zext nneg i8 %0 to i32",
        "  %3 = add nuw nsw i32 %2, 255",
        "  %\"a b\" = icmp samesign ult i32 %3, -7",
        "  %g = fcmp fast uno <2 x float> %f, <float 1.500000e+00, float poison>",
        "  %slot = alloca %pair, i32 %2, align 16, addrspace(5)",
        "  %stray = alloca i8, i32 2",
        "  store i32 0, ptr %p, align 4",
        "  switch i8 %x, label %1 [",
        "    i8 0, label %\"the end\"",
        "    i8 -1, label %0",
        "  ]",
    ];
    assert_eq!(changed, expected);
}

#[test]
fn literals_are_read_as_llvm_reads_them() {
    let cases = [
        ("i8 300", "44"),
        ("i8 010", "10"),
        ("i1 -1", "true"),
        ("i16 s0x7F", "-1"),
        ("i16 s0x0", "0"),
        ("i16 u0xFF", "255"),
        ("i64 18446744073709551615", "-1"),
        ("i128 18446744073709551615", "18446744073709551615"),
        ("i128 -18446744073709551616", "-18446744073709551616"),
        ("i64 340282366920938463463374607431768211461", "5"),
        ("i8388608 -1", "-1"),
        ("half 1.", "0xH3C00"),
        ("bfloat 0x3FF0000000000000", "0xR3F80"),
        ("float 0x7FF0000020000000", "0x7FF0000020000000"),
        ("double -2.5E-1", "-2.500000e-01"),
        ("ppc_fp128 0xM3FF00000000000000000000000000001", "0xM3FF00000000000000000000000000001"),
        ("<2 x i8> <i8 1, i8 257>", "<i8 1, i8 1>"),
        ("<2 x ptr> <ptr null, ptr null>", "zeroinitializer"),
    ];
    for (constant, expected) in cases {
        let module = parse(&format!("define void @f() {{ %x = freeze {constant} ret void }}"));
        let f = &module.functions()[0];
        assert_eq!(f.namer().value(f.operands(named(f, "%x"))[0]), expected, "{constant}");
    }
}

#[test]
fn a_splat_is_spelt_as_the_dialect_allows() {
    let spell = |dialect, ty| {
        let mut f = castopt_ir::Function::new("f", Type::VOID);
        f.dialect = dialect;
        let splat = f.add_constant(ty, Int::new(8, 7));
        f.namer().value(splat)
    };
    assert_eq!(spell(Dialect::SPLAT, Type::I8.vector(2)), "splat (i8 7)");
    assert_eq!(spell(Dialect::OLDEST, Type::I8.vector(2)), "<i8 7, i8 7>");
    assert!(spell(Dialect::OLDEST, Type::I8.scalable_vector(2)).starts_with("shufflevector ("));
}

#[test]
fn numbers_of_every_length_are_printed() {
    for width in [1, 9, 10, 99, 100, 101, 999, 1000, 9999, 10_000, 10_001, 100_000, Type::MAX_WIDTH]
    {
        assert_eq!(castopt_ir::TypePool::default().spell(Type::int(width)), format!("i{width}"));
    }
}

#[test]
fn a_type_keeps_its_element_in_any_shape() {
    let mut pool = castopt_ir::TypePool::default();
    let typed = pool.typed_ptr(Type::I8, Type::MAX_ADDRESS_SPACE);
    assert_eq!(
        pool.spell(typed.scalable_vector(1023)),
        "<vscale x 1023 x i8 addrspace(16777215)*>"
    );
    assert_eq!(typed.vector(4).element(), typed);
    assert_eq!(typed.vector(4).with_width(7), Type::int(7).vector(4));
    assert_eq!(typed.vector(u32::MAX), Type::ptr(Type::MAX_ADDRESS_SPACE).vector(u32::MAX));
    assert_eq!(Type::DOUBLE.vector(u32::MAX).lanes(), Some(u32::MAX));
}

#[test]
fn a_built_function_becomes_a_whole_module() -> Result<(), castopt_ir::BuildError> {
    let mut b = Builder::new("a \"name\"", Type::I8);
    let x = b.param(Type::I8);
    let bits = b.intrinsic(Op::Ctpop, Type::I8, &[x])?;
    let result = b.call("7", Type::I8, &[bits])?;
    b.ret(result)?;
    let text = module_text(&[&b.finish()?]);
    let expected = r#"define i8 @"a \22name\22"(i8 %0) {
  %2 = call i8 @llvm.ctpop.i8(i8 %0)
  %3 = call i8 @"7"(i8 %2)
  ret i8 %3
}

declare i8 @llvm.ctpop.i8(i8)
declare i8 @"7"(i8)
"#;
    assert_eq!(text, expected);
    assert!(parse(&text).function("a \"name\"").is_some());
    Ok(())
}
