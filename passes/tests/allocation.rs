//! A warm optimizer does not allocate.
#![expect(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::Path;

use castopt_ir::{BuildError, Builder, Function, Kind, Module, Predicate, Type, Value};
use castopt_passes::Optimizer;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it hands every call to `System`. The default `realloc` goes through `alloc`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations and the rewrites of one run.
fn run(optimizer: &mut Optimizer, function: &mut Function) -> (usize, u32) {
    let before = ALLOCATIONS.get();
    let rewrites = optimizer.run(function).rewrites();
    (ALLOCATIONS.get() - before, rewrites)
}

/// Steps on bytes and floats, each done in 64 bits.
fn promoted(steps: i64) -> Result<Function, BuildError> {
    let mut b = Builder::new("promoted", Type::I8);
    let (mut byte, mut float, out) = (b.param(Type::I8), b.param(Type::FLOAT), b.param(Type::PTR));
    for step in 0..steps {
        let wide = b.zext(byte, Type::I64)?;
        let product = b.mul(wide, 2 * step + 3)?;
        let small = b.compare(Predicate::ULT, wide, 100)?;
        let picked = b.select(small, product, step)?;
        byte = b.trunc(picked, Type::I8)?;
        let double = b.fpext(float, Type::DOUBLE)?;
        let sum = b.fadd(double, 0.5)?;
        float = b.fptrunc(sum, Type::FLOAT)?;
        b.store(float, out)?;
    }
    b.ret(byte)?;
    b.finish()
}

#[test]
fn on_built_functions() {
    let mut optimizer = Optimizer::default();
    let (cold, _) = run(&mut optimizer, &mut promoted(1000).unwrap());
    assert!(cold > 0, "the allocator counts");
    for steps in [1, 10, 1000] {
        let built = promoted(steps).unwrap();
        for mut function in [built.clone(), built] {
            let (allocations, rewrites) = run(&mut optimizer, &mut function);
            assert!(rewrites >= steps as u32);
            assert_eq!(allocations, 0, "with {steps} steps");
        }
    }
}

/// Wide integers and the lanes of vector constants live on the heap.
fn has_only_small_scalars(function: &Function) -> bool {
    let mut types =
        (0..function.value_count() as u32).map(|index| function.ty(Value::from_u32(index)));
    types.all(|ty| !ty.is_vector() && ty.width() <= 64 && !matches!(ty.kind(), Kind::Ptr(1..)))
}

fn modules(folder: &Path) -> Vec<Module> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let in_path = |path: std::path::PathBuf| match path.is_dir() {
        true => modules(&path),
        false => Module::parse(std::fs::read(path).unwrap()).into_iter().collect(),
    };
    paths.flat_map(in_path).collect()
}

#[test]
fn on_the_tests_of_every_rule() {
    let mut modules = modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata"));
    let (mut optimizer, mut rewrites, mut allocating) = (Optimizer::default(), 0, Vec::new());
    let functions = modules.iter_mut().flat_map(|module| module.functions_mut());
    for function in functions.filter(|function| has_only_small_scalars(function)) {
        let mut first = function.clone();
        optimizer.run(&mut first);
        // A struct type that a fold makes, such as `{ i8, i1 }`, is stored in the function.
        function.types = first.types;
        let warm = run(&mut optimizer, function);
        rewrites += warm.1;
        if warm.0 > 0 {
            allocating.push(String::from_utf8_lossy(function.name()).into_owned());
        }
    }
    assert!(rewrites > 0);
    assert_eq!(allocating, [""; 0]);
}
