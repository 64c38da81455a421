//! Globals and carried constants as bytes and addresses.

use castopt_ir::{Address, Compound, Contents, Data, DataLayout, Module, Type, TypePool};

const TEXT: &str = r#"
%pair = type { i8, i32 }
@text = private unnamed_addr constant [3 x i8] c"a\0A\00", section "s", comdat($c), align 32
@pairs = global [2 x %pair] [%pair { i8 1, i32 -2 }, %pair { i8 undef, i32 poison }]
@packed = weak global <{ i8, float, [9 x i64], i24 }> <{ i8 7, float 1.0, [9 x i64] zeroinitializer, i24 1 }>
@lanes = constant { <3 x i24>, <4 x i1> } { <3 x i24> <i24 1, i24 2, i24 3>, <4 x i1> <i1 1, i1 0, i1 1, i1 1> }
@links = constant { ptr, i64, ptr } { ptr getelementptr inbounds ([2 x %pair], ptr @pairs, i64 0, i64 1, i32 1),
  i64 ptrtoint (ptr @f to i64), ptr inttoptr (i8 -1 to ptr) }
@outside = external thread_local(localexec) global i16
@odd = global { i8, i32 } { i8 0, i32 trunc (i64 ptrtoint (ptr @f to i64) to i32) }, align 64
@second = alias %pair, getelementptr (%pair, ptr @pairs, i64 1)
@loose = weak alias %pair, ptr @second
@block = constant ptr blockaddress(@f, %last)
$c = comdat any
define %pair @f() {
  store i8 0, ptr getelementptr (%pair, ptr @second, i64 -1, i32 1)
  store i8 0, ptr @loose
  br label %last
last:
  ret %pair { i8 1, i32 2 }
}
"#;

fn contents(module: &Module, name: &str) -> Contents {
    Data::new(module.source()).global(name.as_bytes()).unwrap().contents.clone().unwrap().unwrap()
}

fn address(symbol: &str, offset: i64) -> Address {
    Address { symbol: Some(symbol.into()), label: None, offset }
}

#[test]
fn initializers_are_laid_out() {
    let module = Module::parse(TEXT).unwrap();
    assert_eq!(contents(&module, "text").runs, [(0, b"a\n\0".to_vec())]);
    let pairs = contents(&module, "pairs");
    assert_eq!(pairs.runs, [(0, vec![1]), (4, vec![254, 255, 255, 255])]);
    assert_eq!((pairs.undef[0].clone(), pairs.poison[0].clone()), (8..9, 12..16));
    assert_eq!(
        contents(&module, "packed").runs,
        [(0, vec![7, 0, 0, 128, 63]), (77, vec![1, 0, 0])]
    );
    let lanes = [(0, vec![1, 0, 0, 2, 0, 0, 3, 0, 0]), (16, vec![0b1101])];
    assert_eq!(contents(&module, "lanes").runs, lanes);
    let links = contents(&module, "links");
    assert_eq!(links.addresses, [(0..8, address("pairs", 12)), (8..16, address("f", 0))]);
    let block = Address { label: Some("last".into()), ..address("f", 0) };
    assert_eq!(contents(&module, "block").addresses, [(0..8, block)]);
    assert_eq!(links.runs, [(16, vec![255, 0, 0, 0, 0, 0, 0, 0])]);
}

#[test]
fn the_byte_order_is_the_layouts() {
    let module = Module::parse(format!("target datalayout = \"E\"{TEXT}")).unwrap();
    let lanes = [(0, vec![0, 0, 1, 0, 0, 2, 0, 0, 3]), (16, vec![0b1011])];
    assert_eq!(contents(&module, "lanes").runs, lanes);
}

#[test]
fn keywords_are_read() {
    let module = Module::parse(TEXT).unwrap();
    let global = |name: &str| Data::new(module.source()).global(name.as_bytes()).unwrap();
    let facts = |name| {
        let it = global(name);
        (it.is_constant, it.is_thread_local, it.is_final, it.size, it.align)
    };
    assert_eq!(facts("text"), (true, false, true, 3, 32));
    assert_eq!(facts("packed"), (false, false, false, 81, 1));
    assert_eq!(facts("outside"), (false, true, false, 2, 2));
    assert_eq!(facts("odd"), (false, false, true, 8, 64));
    assert_eq!(global("outside").contents, None);
    let error = global("odd").contents.clone().unwrap().unwrap_err();
    assert_eq!(error.to_string(), "the constant `trunc`");
}

#[test]
fn operands_are_read_through_final_aliases() {
    let module = Module::parse(TEXT).unwrap();
    let (f, data) = (&module.functions()[0], Data::new(module.source()));
    let insts = Vec::from_iter(f.all_insts());
    let target = |store| data.address(f, store, f.operands(store)[1]);
    assert_eq!(target(insts[0]), Some(address("pairs", 4)));
    assert_eq!(target(insts[1]), Some(address("loose", 0)));
    assert_eq!(data.alias(b"loose"), Some(address("pairs", 8)));
    let result = data.contents(f, insts[3], f.operands(insts[3])[0]).unwrap();
    assert_eq!(result.runs, [(0, vec![1]), (4, vec![2, 0, 0, 0])]);
}

#[test]
fn a_size_depends_on_the_layout_and_not_on_what_was_asked_before() {
    let mut pool = TypePool::default();
    let mut nested = vec![Type::I64];
    for _ in 0..300 {
        let inner = nested[nested.len() - 1];
        let fields = [Type::I8, inner].into_iter().collect();
        nested.push(pool.intern(Compound::Struct { fields, packed: false }));
    }
    for (layout, step) in [("i64:64", 8), ("i64:16", 2), ("i64:64", 8)] {
        let layout: DataLayout = layout.parse().unwrap();
        let sizes = [257, 200, 256, 257].map(|depth| layout.size(nested[depth], &pool));
        assert_eq!(sizes, [None, Some(8 + 200 * step), Some(8 + 256 * step), None]);
        assert_eq!(layout.field_offset(nested[9], 1, &pool), Some(step));
    }
}
