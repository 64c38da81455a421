//! Calls pass their arguments as the C convention of x86-64 has it.

use std::ffi::{CStr, c_char};

use castopt_ir::{Builder, Module, Type};
use castopt_jit::{Jit, Level};

/// What `@f` gives for 1, at each level.
fn results(hosts: &[(&str, *const ())], text: &str) -> [i64; 2] {
    [Level::None, Level::Speed].map(|level| {
        let mut jit = Jit::new(level).unwrap();
        jit.search_process();
        hosts.iter().for_each(|&(name, address)| jit.register_address(name, address));
        jit.load(&Module::parse(text).unwrap(), &["f"]).unwrap();
        unsafe { jit.get::<fn(i64) -> i64>("f").unwrap().call(1) }
    })
}

#[test]
fn a_declaration_says_how_to_extend() {
    // It reads the whole register, as optimized C does.
    extern "C" fn whole(x: i32) -> i32 {
        x
    }
    for (declared, written, expected) in [
        ("i8 signext", "i8 -1", -1),
        ("i8", "i8 signext -1", -1),
        ("i8 zeroext", "i8 -1", 255),
        ("i1 signext", "i1 true", -1),
        ("i20 signext", "i20 -5", -5),
    ] {
        let text = format!(
            "declare i32 @whole({declared})
             define i64 @f(i64 %n) {{
               %r = call i32 @whole({written})
               %z = sext i32 %r to i64
               ret i64 %z
             }}"
        );
        assert_eq!(results(&[("whole", whole as _)], &text), [expected; 2], "{declared}");
    }
}

#[test]
fn a_callback_extends_its_result_as_written() {
    extern "C" fn ask(callback: extern "C" fn() -> i32) -> i64 {
        callback().into()
    }
    let text = "declare i64 @ask(ptr)
        define signext i8 @answer() { ret i8 -2 }
        define i64 @f(i64 %n) { %r = call i64 @ask(ptr @answer)  ret i64 %r }";
    assert_eq!(results(&[("ask", ask as _)], text), [-2; 2]);
}

#[test]
fn variadic_calls_pass_floats() {
    let module = Module::parse(
        r#"@format = constant [37 x i8] c"%d %g %g %g %g %g %g %g %g %g %s %ld\00"
        declare i32 @snprintf(ptr, i64, ptr, ...)
        define void @f(ptr %out, double %x) {
          %n = call i32 (ptr, i64, ptr, ...) @snprintf(ptr %out, i64 99, ptr @format, i32 -1,
            double %x, double 2.0, double 3.0, double 4.0, double 5.0, double 6.0, double 7.0,
            double 8.0, double 9.0, ptr getelementptr (i8, ptr @format, i64 34), i64 10)
          ret void
        }"#,
    );
    // A built call cannot say that it is variadic.
    let mut b = Builder::new("built", Type::VOID);
    let (out, x) = (b.param(Type::PTR), b.param(Type::DOUBLE));
    let args = [out, b.int(Type::I64, 99).unwrap(), b.symbol("short"), x];
    b.call("snprintf", Type::I32, &args).and_then(|_| b.ret_void()).unwrap();

    let mut jit = Jit::new(Level::None).unwrap();
    jit.search_process();
    jit.register_bytes("short", b"%.2f\0").unwrap();
    jit.add([&module.unwrap().functions()[0], &b.finish().unwrap()]).unwrap();
    for (name, expected) in [("f", c"-1 1.5 2 3 4 5 6 7 8 9 ld 10"), ("built", c"1.50")] {
        let mut out = [0; 99];
        unsafe { jit.get::<fn(*mut c_char, f64)>(name).unwrap().call(out.as_mut_ptr(), 1.5) };
        assert_eq!(unsafe { CStr::from_ptr(out.as_ptr()) }, expected);
    }
}

#[test]
fn a_variadic_definition_finds_its_arguments() {
    let extras = (1..=10).map(|n| format!(", i64 {n}, double {n}.0")).collect::<String>();
    let text = format!(
        "define i64 @sum(i64 %count, double %first, ...) {{
        entry:
          %list = alloca [24 x i8], align 16
          call void @llvm.va_start.p0(ptr %list)
          br label %loop
        loop:
          %left = phi i64 [ %count, %entry ], [ %less, %loop ]
          %sum = phi i64 [ 0, %entry ], [ %next, %loop ]
          %int = va_arg ptr %list, i64
          %float = va_arg ptr %list, double
          %other = fptosi double %float to i64
          %product = mul i64 %int, %other
          %next = add i64 %sum, %product
          %less = sub i64 %left, 1
          %done = icmp eq i64 %less, 0
          br i1 %done, label %exit, label %loop
        exit:
          call void @llvm.va_end.p0(ptr %list)
          ret i64 %next
        }}
        define i64 @f(i64 %n) {{
          %r = call i64 (i64, double, ...) @sum(i64 10, double 0.5 {extras})
          ret i64 %r
        }}"
    );
    assert_eq!(results(&[], &text), [385; 2]);
}

#[test]
fn structs_go_in_registers_and_in_memory() {
    #[repr(C)]
    struct Large([i32; 5]);
    #[repr(C)]
    struct Mixed(i64, f32, f32);
    extern "C" fn double(large: Large, by: i32) -> Large {
        Large(large.0.map(|x| x * by))
    }
    extern "C" fn turn(Mixed(n, x, y): Mixed, wide: u128) -> Mixed {
        Mixed(n + (wide >> 64) as i64, y, x)
    }
    let text = "declare void @double(ptr sret([5 x i32]), ptr byval([5 x i32]), i32)
        declare { i64, <2 x float> } @turn(i64, <2 x float>, i128)
        @large = constant [5 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5]
        define i32 @last(ptr byval([5 x i32]) %copy) {
          %p = getelementptr i32, ptr %copy, i64 4
          %x = load i32, ptr %p
          store i32 0, ptr %p
          ret i32 %x
        }
        define i64 @f(i64 %n) {
          %out = alloca [5 x i32]
          call void @double(ptr %out, ptr @large, i32 2)
          %once = call i32 @last(ptr byval([5 x i32]) %out)
          %again = call i32 @last(ptr byval([5 x i32]) %out)
          %twenty = add i32 %once, %again
          %wide = zext i32 %twenty to i64
          %pair = call { i64, <2 x float> } @turn(i64 %wide, <2 x float> <float 1.0, float 300.0>, i128 u0x40000000000000000)
          %sum = extractvalue { i64, <2 x float> } %pair, 0
          %floats = extractvalue { i64, <2 x float> } %pair, 1
          %first = extractelement <2 x float> %floats, i32 0
          %int = fptosi float %first to i64
          %r = add i64 %sum, %int
          ret i64 %r
        }";
    assert_eq!(results(&[("double", double as _), ("turn", turn as _)], text), [324; 2]);
}

#[test]
fn values_survive_a_second_return_of_setjmp() {
    let sum = |name: &str| {
        let step = |n| format!("%{name}s{n} = add i64 %{name}s{}, %{name}{n}\n", n - 1);
        format!("%{name}s0 = add i64 0, 0\n") + &(1..=20).map(step).collect::<String>()
    };
    let many = |name: &str| {
        (1..=20).map(|n| format!("%{name}{n} = call i64 @labs(i64 {n})\n")).collect::<String>()
    };
    let text = format!(
        "declare i32 @_setjmp(ptr) returns_twice
        declare void @longjmp(ptr, i32)
        declare i64 @labs(i64)
        define i64 @f(i64 %n) {{
          %buffer = alloca [64 x i64]
          {}
          %again = call i32 @_setjmp(ptr %buffer)
          %first = icmp eq i32 %again, 0
          br i1 %first, label %jump, label %caught
        jump:
          {} {}
          %code = trunc i64 %bs20 to i32
          call void @longjmp(ptr %buffer, i32 %code)
          unreachable
        caught:
          {}
          ret i64 %as20
        }}",
        many("a"),
        many("b").replace("(i64 ", "(i64 10"),
        sum("b"),
        sum("a"),
    );
    assert_eq!(results(&[], &text), [210; 2]);
}

#[test]
fn common_inline_assembly_is_understood() {
    let text = r#"define i64 @f(i64 %n) {
          call void asm sideeffect ".p2align 5\0Anop", "~{memory}"()
          %same = call i64 asm "", "=r,0"(i64 %n)
          %taken = call i64 asm "cmp $1, $2\0Acmova $3, $0", "=r,r,r,r,0"(i64 %same, i64 2, i64 10, i64 20)
          %kept = call i64 asm "cmp $1, $2\0Acmova $3, $0", "=r,r,r,r,0"(i64 2, i64 %same, i64 100, i64 200)
          %pair = call { i32, i32 } asm "cpuid", "={ax},={bx},{ax},~{ecx},~{edx}"(i32 0)
          %vendor = extractvalue { i32, i32 } %pair, 1
          %wide = zext i32 %vendor to i64
          %sum = add i64 %taken, %kept
          %r = add i64 %sum, %wide
          ret i64 %r
        }"#;
    assert_eq!(results(&[], text), [210 + i64::from(std::arch::x86_64::__cpuid(0).ebx); 2]);
}
