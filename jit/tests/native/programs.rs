//! Whole functions: memory, calls, host functions, and how long code lives.

use castopt_ir::Module;
use castopt_jit::{Jit, Level};

fn add(jit: &mut Jit, text: &str) {
    jit.add(Module::parse(text).unwrap().functions()).unwrap();
}

fn jit(text: &str) -> Jit {
    let mut jit = Jit::new(Level::Speed).unwrap();
    add(&mut jit, text);
    jit
}

#[test]
fn functions_of_a_module_call_each_other() {
    let jit = jit("
        define i1 @even(i32 %n) {
          %done = icmp eq i32 %n, 0
          br i1 %done, label %yes, label %more
        yes:
          ret i1 true
        more:
          %m = sub i32 %n, 1
          %r = call i1 @odd(ptr @even, i32 %m)
          ret i1 %r
        }
        define i1 @odd(ptr %even, i32 %n) {
          %e = call i1 %even(i32 %n)
          %r = xor i1 %e, true
          ret i1 %r
        }");
    let even = jit.get::<fn(u32) -> bool>("even").unwrap();
    assert_eq!([10, 7].map(|n| unsafe { even.call(n) }), [true, false]);
}

#[test]
fn phis_take_their_values_at_once() {
    let jit = jit("
        define i64 @fibonacci(i8 %n) {
        entry:
          br label %loop
        loop:
          %a = phi i64 [ 0, %entry ], [ %b, %loop ]
          %b = phi i64 [ 1, %entry ], [ %sum, %loop ]
          %i = phi i8 [ %n, %entry ], [ %left, %loop ]
          %sum = add i64 %a, %b
          %left = add i8 %i, -1
          switch i8 %i, label %loop [ i8 0, label %done ]
        done:
          ret i64 %a
        }");
    assert_eq!(unsafe { jit.get::<fn(u8) -> u64>("fibonacci").unwrap().call(50) }, 12_586_269_025);
}

#[test]
fn addresses_follow_the_layout() {
    #[repr(C)]
    struct Record(u8, i64, [u16; 3]);
    let jit = jit(r#"
        target datalayout = "e-i64:64"
        %record = type { i8, i64, [3 x i16] }
        define i16 @pick(ptr %last, i8 %back, i32 %column) {
          %copy = alloca %record, align 64
          %row = getelementptr %record, ptr %last, i8 %back
          call void @llvm.memset.p0.i64(ptr %copy, i8 -1, i64 24, i1 false)
          call void @llvm.memcpy.p0.p0.i32(ptr %copy, ptr %row, i32 20, i1 false)
          %cell = getelementptr %record, ptr %copy, i64 0, i32 2, i32 %column
          %value = load i16, ptr %cell
          %address = ptrtoint ptr %copy to i16
          %misaligned = and i16 %address, 63
          %r = add i16 %value, %misaligned
          ret i16 %r
        }
        declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
        declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)"#);
    let pick = jit.get::<fn(*const Record, i8, i32) -> u16>("pick").unwrap();
    let records = [Record(0, 0, [1, 2, 3]), Record(0, 0, [4, 5, 6])];
    let picked = [(0, 0), (-1, 1), (-1, 2)]
        .map(|(back, column)| unsafe { pick.call(records.as_ptr().add(1), back, column) });
    assert_eq!(picked, [4, 2, u16::MAX]);
}

#[test]
fn host_functions_and_globals_are_reached_by_name() {
    extern "C" fn mix(signed: i8, unsigned: u8, x: f32, flag: bool) -> f64 {
        f64::from(signed) + f64::from(unsigned) + f64::from(x) + f64::from(flag)
    }
    let mut counter = 300u32;
    let mut jit = Jit::new(Level::None).unwrap();
    jit.register::<fn(i8, u8, f32, bool) -> f64>("mix", mix);
    jit.register_address("counter", &raw mut counter);
    add(
        &mut jit,
        "
        @counter = external global i32
        declare double @mix(i8, i8, float, i1)
        declare double @llvm.fmuladd.f64(double, double, double)
        define double @f(i32 %n) {
          store i32 %n, ptr @counter
          %byte = trunc i32 %n to i8
          %sum = call double @mix(i8 %byte, i8 %byte, float 0.5, i1 true)
          %r = call double @llvm.fmuladd.f64(double %sum, double 2.0, double 1.0)
          ret double %r
        }",
    );
    let result = unsafe { jit.get::<fn(u32) -> f64>("f").unwrap().call(0x1234_56ff) };
    assert_eq!((result, counter), ((-1.0 + 255.0 + 1.5) * 2.0 + 1.0, 0x1234_56ff));
}

#[test]
fn narrow_results_get_their_sign_from_the_rust_type() {
    let jit = jit("define i8 @low(i32 %n) { %r = trunc i32 %n to i8  ret i8 %r }");
    assert_eq!(i32::from(unsafe { jit.get::<fn(u32) -> i8>("low").unwrap().call(0x1fe) }), -2);
    assert_eq!(i32::from(unsafe { jit.get::<fn(u32) -> u8>("low").unwrap().call(0x1fe) }), 254);
}

#[test]
fn poison_does_not_trap() {
    let jit = jit("
        define i32 @f(double %x) {
          %n = fptosi double %x to i32
          %small = fcmp olt double %x, 100.0
          %r = select i1 %small, i32 %n, i32 -1
          ret i32 %r
        }");
    let f = jit.get::<fn(f64) -> i32>("f").unwrap();
    assert_eq!([7.5, 1e30, f64::NAN].map(|x| unsafe { f.call(x) }), [7, -1, -1]);
}

#[test]
fn code_outlives_its_name_and_its_compiler() {
    let mut jit = jit("define i32 @one() { ret i32 1 }");
    add(&mut jit, "declare i32 @one()  define i32 @f() { %r = call i32 @one()  ret i32 %r }");
    add(&mut jit, "define i32 @one() { ret i32 2 }");
    let [f, one] = ["f", "one"].map(|name| jit.get::<fn() -> i32>(name).unwrap());
    drop(jit);
    let results = std::thread::spawn(move || unsafe { (f.call(), one.call()) }).join();
    assert_eq!(results.unwrap(), (1, 2));
}

#[test]
fn a_call_through_a_pointer_extends_its_arguments_as_written() {
    // It reads whole registers, as optimized C does.
    extern "C" fn add(a: i32, b: i32) -> i32 {
        a + b
    }
    let module = Module::parse(
        "define i32 @f(ptr %add, i8 %x) {
           %sum = call i32 %add(i8 noundef signext %x, i8 zeroext %x)
           ret i32 %sum
         }",
    );
    let mut jit = Jit::new(Level::None).unwrap();
    let f = jit.compile::<fn(*const (), i8) -> i32>(&module.unwrap().functions()[0]).unwrap();
    assert_eq!(unsafe { f.call(add as *const (), -1) }, -1 + 255);
}
