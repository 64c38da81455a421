//! Whole modules: their variables, what they can reach, their stack and their atomics.

use castopt_ir::Module;
use castopt_jit::{Hooks, Jit, JitError, Level};

fn load(text: &str, entries: &[&str]) -> Result<(Jit, Hooks), JitError> {
    let mut jit = Jit::new(Level::Speed)?;
    let hooks = jit.load(&Module::parse(text).unwrap(), entries)?;
    Ok((jit, hooks))
}

/// What `@f` gives for each input.
fn results<const N: usize>(text: &str, inputs: [i64; N]) -> [i64; N] {
    let f = load(text, &["f"]).unwrap().0.get::<fn(i64) -> i64>("f").unwrap();
    inputs.map(|input| unsafe { f.call(input) })
}

#[test]
fn variables_start_with_their_initializers() {
    let text = r#"target triple = "x86_64-unknown-linux-gnu"
        @numbers = internal global { i8, [2 x i64] } { i8 1, [2 x i64] [i64 20, i64 300] }
        @alias = alias i64, getelementptr ({ i8, [2 x i64] }, ptr @numbers, i64 0, i32 1, i64 1)
        @table = constant { ptr, ptr, ptr } { ptr @bump, ptr @alias, ptr @missing }
        @missing = extern_weak global i8
        define internal i64 @bump(ptr %p) {
          %old = atomicrmw add ptr %p, i64 1 monotonic
          ret i64 %old
        }
        define i64 @f(i64 %n) {
          %all = load { ptr, ptr, ptr }, ptr @table
          %bump = extractvalue { ptr, ptr, ptr } %all, 0
          %last = extractvalue { ptr, ptr, ptr } %all, 1
          %null = extractvalue { ptr, ptr, ptr } %all, 2
          %a = call i64 %bump(ptr %last)
          %p = getelementptr { i8, [2 x i64] }, ptr @numbers, i64 0, i32 1, i64 0
          %b = load i64, ptr %p
          %c = ptrtoint ptr %null to i64
          %ab = add i64 %a, %b
          %r = add i64 %ab, %c
          ret i64 %r
        }"#;
    assert_eq!(results(text, [0; 2]), [320, 321]);
    assert_eq!(results(text, [0]), [320], "each load has its own variables");
}

#[test]
fn each_text_has_its_own_constants() {
    let mut jit = Jit::new(Level::None).unwrap();
    let text =
        |n| format!("@c = constant i8 {n} define i8 @f{n}() {{ %x = load i8, ptr @c ret i8 %x }}");
    let modules = [1, 2].map(|n| Module::parse(text(n)).unwrap());
    jit.add(modules.iter().flat_map(Module::functions)).unwrap();
    assert_eq!(["f1", "f2"].map(|it| unsafe { jit.get::<fn() -> u8>(it).unwrap().call() }), [1, 2]);
}

#[test]
fn only_what_can_be_reached_is_compiled() {
    let text = "@odd = global i32 ptrtoint (ptr @odd to i32)
        define void @half() { %x = fadd half 0.0, 0.0  ret void }
        define void @plain() { ret void }
        define void @calls() { call void @half()  ret void }
        define void @reads() { %x = load i8, ptr @odd  ret void }";
    let error = |entry| load(text, &[entry]).err().map(|error| error.to_string());
    assert_eq!(error("plain"), None);
    assert!(error("calls").unwrap().starts_with("cannot compile `%x = fadd half"));
    assert!(error("reads").unwrap().starts_with("cannot lay out `@odd`"));
    assert_eq!(error("absent").unwrap(), "no function `@absent` has been compiled");
}

#[test]
fn the_process_is_searched_only_if_asked() {
    let text =
        "declare i64 @labs(i64) define i64 @f(i64 %n) { %r = call i64 @labs(i64 %n) ret i64 %r }";
    assert!(load(text, &["f"]).is_err_and(|error| error.to_string().contains("neither compiled")));
}

#[test]
fn many_functions_share_the_threads() {
    let function = |n: u32| {
        let adds: String = (1..50).map(|k| format!("%x{k} = add i64 %x{}, 1\n", k - 1)).collect();
        format!(
            "define i64 @f{n}(i64 %x0) {{ {adds} %r = call i64 @f{}(i64 %x49) ret i64 %r }}\n",
            n + 1
        )
    };
    let text = (0..60).map(function).collect::<String>().replacen("@f0", "@f", 1)
        + "define i64 @f60(i64 %x) { ret i64 %x }";
    assert_eq!(results(&text, [1]), [1 + 60 * 49]);
}

#[test]
fn constructors_come_by_priority() {
    let (jit, hooks) = load(
        "@x = global i64 1
        @llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
          { i32, ptr, ptr } { i32 300, ptr @add, ptr null }, { i32, ptr, ptr } { i32 2, ptr @triple, ptr null }]
        @llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 0, ptr @add, ptr null }]
        define void @add() { %x = load i64, ptr @x  %y = add i64 %x, 1  store i64 %y, ptr @x  ret void }
        define void @triple() { %x = load i64, ptr @x  %y = mul i64 %x, 3  store i64 %y, ptr @x  ret void }
        define i64 @f() { %x = load i64, ptr @x  ret i64 %x }",
        &["f"],
    )
    .unwrap();
    hooks.constructors.iter().chain(&hooks.destructors).for_each(|hook| unsafe { hook.call() });
    assert_eq!(unsafe { jit.get::<fn() -> i64>("f").unwrap().call() }, 5);
}

#[test]
fn an_alloca_is_fresh_each_time_it_runs() {
    // A list of n, n - 1, ..., 1 on the stack, with a scratch array that is given back at once.
    let text = "define i64 @f(i64 %n) {
        entry:
          br label %push
        push:
          %i = phi i64 [ %n, %entry ], [ %less, %push ]
          %rest = phi ptr [ null, %entry ], [ %node, %push ]
          %node = alloca { i64, ptr }
          %saved = call ptr @llvm.stacksave.p0()
          %scratch = alloca i64, i64 %i, align 256
          %half = insertvalue { i64, ptr } poison, i64 %i, 0
          %whole = insertvalue { i64, ptr } %half, ptr %rest, 1
          store { i64, ptr } %whole, ptr %node
          store i64 0, ptr %scratch
          call void @llvm.stackrestore.p0(ptr %saved)
          %less = sub i64 %i, 1
          %more = icmp ne i64 %less, 0
          br i1 %more, label %push, label %walk
        walk:
          %at = phi ptr [ %node, %push ], [ %next, %walk ]
          %sum = phi i64 [ 0, %push ], [ %total, %walk ]
          %read = load { i64, ptr }, ptr %at
          %x = extractvalue { i64, ptr } %read, 0
          %next = extractvalue { i64, ptr } %read, 1
          %total = add i64 %sum, %x
          %done = icmp eq ptr %next, null
          br i1 %done, label %exit, label %walk
        exit:
          %address = ptrtoint ptr %scratch to i64
          %misaligned = and i64 %address, 255
          %r = add i64 %total, %misaligned
          ret i64 %r
        }";
    assert_eq!(results(text, [1, 100]), [1, 5050]);
}

#[test]
fn odd_types_touch_just_their_bytes() {
    let text = "define i64 @f(i64 %n) {
          %word = alloca i64
          store i64 -1, ptr %word
          %lane = getelementptr <4 x i24>, ptr %word, i64 0, i64 %n
          store i24 0, ptr %lane
          %r = load i64, ptr %word
          ret i64 %r
        }";
    assert_eq!(results(text, [0, 1]), [!0xff_ffff, !0xffff_ff00_0000]);
}

#[test]
fn a_table_of_labels_dispatches() {
    let text = r#"@table = constant [2 x ptr] [ptr blockaddress(@f, %0), ptr blockaddress(@f, %"b b")]
        define i64 @f(i64 %n) {
        entry:
          %p = getelementptr ptr, ptr @table, i64 %n
          %target = load ptr, ptr %p
          indirectbr ptr %target, [label %0, label %"b b"]
        0:
          br label %"b b"
        "b b":
          %r = phi i64 [ 7, %0 ], [ 8, %entry ]
          ret i64 %r
        }"#;
    assert_eq!(results(text, [0, 1]), [7, 8]);
}

#[test]
fn each_atomic_update_gives_the_old_value_and_leaves_the_new() {
    for (operation, expected) in [
        ("xchg", [5, 5]),
        ("add", [8, 4]),
        ("sub", [254, 250]),
        ("and", [1, 5]),
        ("or", [7, 255]),
        ("xor", [6, 250]),
        ("nand", [254, 250]),
        ("min", [3, 255]),
        ("max", [5, 5]),
        ("umin", [3, 5]),
        ("umax", [5, 255]),
        ("uinc_wrap", [4, 0]),
        ("udec_wrap", [2, 5]),
        ("usub_cond", [3, 250]),
        ("usub_sat", [0, 250]),
    ] {
        let text = format!(
            "define i64 @f(i64 %n) {{
               %p = alloca i64
               store atomic i64 %n, ptr %p release, align 8
               %old = atomicrmw volatile {operation} ptr %p, i8 5 acq_rel
               %high = getelementptr i8, ptr %p, i64 1
               %pair = cmpxchg weak ptr %high, i8 0, i8 %old seq_cst monotonic
               %miss = cmpxchg ptr %high, i8 0, i8 77 seq_cst monotonic
               fence seq_cst
               %r = load atomic i64, ptr %p acquire, align 8
               ret i64 %r
             }}"
        );
        assert_eq!(
            results(&text, [3, 255]),
            [3 << 8 | expected[0], 255 << 8 | expected[1]],
            "{operation}"
        );
    }
}

#[test]
fn threads_lose_no_update() {
    let text = "@sum = global double 0.0
        define double @f() { %old = atomicrmw fadd ptr @sum, double 1.0 monotonic  ret double %old }";
    let f = load(text, &["f"]).unwrap().0.get::<fn() -> f64>("f").unwrap();
    std::thread::scope(|scope| {
        (0..4)
            .for_each(|_| drop(scope.spawn(|| (0..50_000).for_each(|_| _ = unsafe { f.call() }))));
    });
    assert_eq!(unsafe { f.call() }, 200_000.0);
}

#[test]
fn each_thread_starts_with_its_own_copy_of_a_thread_local_variable() {
    let text = "@step = global i64 10
        @state = thread_local global { ptr, i64 } { ptr @step, i64 5 }, align 64
        define i64 @f() {
          %state = call ptr @llvm.threadlocal.address.p0(ptr @state)
          %to = load ptr, ptr %state
          %step = load i64, ptr %to
          %old = atomicrmw add ptr getelementptr (i8, ptr @state, i64 8), i64 %step monotonic
          %address = ptrtoint ptr %state to i64
          %misaligned = and i64 %address, 63
          %r = add i64 %old, %misaligned
          ret i64 %r
        }
        declare ptr @llvm.threadlocal.address.p0(ptr)";
    let f = load(text, &["f"]).unwrap().0.get::<fn() -> i64>("f").unwrap();
    let twice = || unsafe { [f.call(), f.call()] };
    assert_eq!(twice(), [5, 15]);
    // A later thread gets the stack of an earlier one, but not its values.
    for _ in 0..3 {
        assert_eq!(std::thread::scope(|scope| scope.spawn(twice).join().unwrap()), [5, 15]);
    }
    assert_eq!(twice(), [25, 35]);
}

#[test]
fn a_thread_local_variable_has_no_fixed_address_and_is_never_the_hosts() {
    let body = "define ptr @f() { ret ptr @x }";
    for (globals, cause) in [
        ("@local = thread_local global i8 0  @x = global ptr @local", "cannot lay out `@x`"),
        ("@x = external thread_local global i8", "`@x` is thread-local"),
    ] {
        let message = load(&format!("{globals}\n{body}"), &["f"]).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_load_is_extended_either_way_and_still_read_as_it_is() {
    for (bits, first, second) in
        [8, 16, 32].into_iter().flat_map(|bits| [(bits, "sext", "zext"), (bits, "zext", "sext")])
    {
        let text = format!(
            "@cell = global i{bits} -3
             define i64 @f(i64 %which) {{
               %x = load i{bits}, ptr @cell
               store i{bits} 0, ptr @cell
               %odd = {first} i{bits} %x to i37
               %first = zext i37 %odd to i64
               %second = {second} i{bits} %x to i64
               %half = lshr i{bits} %x, 1
               %third = zext i{bits} %half to i64
               %a = insertelement <3 x i64> poison, i64 %first, i32 0
               %b = insertelement <3 x i64> %a, i64 %second, i32 1
               %c = insertelement <3 x i64> %b, i64 %third, i32 2
               store i{bits} %x, ptr @cell
               %r = extractelement <3 x i64> %c, i64 %which
               ret i64 %r
             }}"
        );
        let unsigned = (1 << bits) - 3;
        let expected = match first {
            "sext" => [(1 << 37) - 3, unsigned, unsigned / 2],
            _ => [unsigned, -3, unsigned / 2],
        };
        assert_eq!(results(&text, [0, 1, 2]), expected, "{text}");
    }
}

#[test]
fn the_gaps_of_a_switch_lead_to_its_default() {
    for first in [1, 200, 247] {
        let cases = [0, 2, 3, 6, 8].map(|step| first + step);
        let text = format!(
            "@cell = global i8 0
             define i64 @f(i64 %x) {{
             entry:
               %byte = trunc i64 %x to i8
               store i8 %byte, ptr @cell
               %again = load i8, ptr @cell
               switch i8 %again, label %end [ {} ]
             case:
               br label %end
             end:
               %r = phi i64 [ 0, %entry ], [ 1, %case ]
               ret i64 %r
             }}",
            cases.map(|case| format!("i8 {case}, label %case")).join(" ")
        );
        let inputs: [i64; 256] = std::array::from_fn(|byte| byte as i64);
        assert_eq!(results(&text, inputs), inputs.map(|byte| cases.contains(&byte).into()));
    }
}

#[test]
fn volatile_accesses_all_stay_and_need_no_fence() {
    let text = "define void @f(ptr %p) {
        store volatile i32 1, ptr %p
        store volatile i32 1, ptr %p
        %a = load volatile i32, ptr %p
        %b = load volatile i32, ptr %p
        ret void
    }";
    let mut jit = Jit::new(Level::Speed).unwrap();
    let native = jit.lower(&Module::parse(text).unwrap().functions()[0]).unwrap();
    let mut context = castopt_jit::cranelift::Context::for_function(native);
    context.optimize(jit.isa(), &mut Default::default()).unwrap();
    let code = context.func.to_string();
    assert_eq!(["store", "load", "fence"].map(|it| code.matches(it).count()), [2, 2, 0], "{code}");
}

#[test]
fn an_entry_may_be_an_alias() {
    let text = "@f = alias i64 (i64), ptr @inner
        define private i64 @inner(i64 %x) { ret i64 %x }";
    assert_eq!(results(text, [7]), [7]);
}

#[test]
fn math_intrinsics_are_the_c_librarys() {
    let x = 2.5f64;
    for (call, expected) in [
        ("%r = call double @llvm.sin.f64(double %x)", x.sin()),
        ("%r = call double @llvm.log10.f64(double %x)", x.log10()),
        ("%r = call double @llvm.atan2.f64(double %x, double 1.0)", x.atan2(1.0)),
        ("%r = call double @llvm.powi.f64.i32(double %x, i32 -2)", 0.16),
        ("%r = call double @llvm.ldexp.f64.i32(double %x, i32 -1)", 1.25),
        ("%r = call double @llvm.fmuladd.f64(double %x, double 2.0, double 1.0)", 6.0),
        (
            "%y = fneg double %x  %r = call double @llvm.fmuladd.f64(double %y, double 2.0, double 1.0)",
            -4.0,
        ),
        (
            "%y = fneg double %x  %r = call double @llvm.fmuladd.f64(double %x, double 2.0, double %y)",
            2.5,
        ),
        (
            "%y = fneg double %x  %r = call double @llvm.fmuladd.f64(double %y, double 2.0, double %y)",
            -7.5,
        ),
        ("%y = call float @llvm.pow.f32(float 2.0, float 3.0)  %r = fpext float %y to double", 8.0),
        ("%y = call i32 @llvm.lround.i32.f64(double %x)  %r = sitofp i32 %y to double", 3.0),
        ("%y = call i64 @llvm.lrint.i64.f64(double %x)  %r = sitofp i64 %y to double", 2.0),
        (
            "%y = call { double, double } @llvm.modf.f64(double %x)  %r = extractvalue { double, double } %y, 1",
            2.0,
        ),
        (
            "%y = call { double, i32 } @llvm.frexp.f64.i32(double %x)  %r = extractvalue { double, i32 } %y, 0",
            0.625,
        ),
    ] {
        let (jit, _) =
            load(&format!("define double @f(double %x) {{ {call} ret double %r }}"), &["f"])
                .unwrap();
        assert_eq!(unsafe { jit.get::<fn(f64) -> f64>("f").unwrap().call(x) }, expected, "{call}");
    }
}

#[test]
fn a_struct_may_have_any_number_of_fields() {
    let list = |each: &dyn Fn(usize) -> String| Vec::from_iter((0..3000).map(each)).join(", ");
    let types = list(&|_| "{ i8, i64 }".into());
    let values = list(&|index| format!("{{ i8, i64 }} {{ i8 1, i64 {index} }}"));
    let text = format!(
        "%rows = type {{ {types} }}
        @rows = constant %rows {{ {values} }}
        define i64 @f(i64 %n) {{
          %last = getelementptr %rows, ptr @rows, i64 %n, i32 2999, i32 1
          %r = load i64, ptr %last
          ret i64 %r
        }}"
    );
    assert_eq!(results(&text, [0]), [2999]);
}

#[test]
fn a_function_can_tell_how_deep_the_stack_is_and_who_called_it() {
    let text = "declare ptr @llvm.frameaddress.p0(i32)
        declare ptr @llvm.returnaddress(i32)
        define i64 @f(i64 %n) {
          %slot = alloca i8
          %frame = call ptr @llvm.frameaddress.p0(i32 0)
          %caller = call ptr @llvm.returnaddress(i32 0)
          %top = ptrtoint ptr %frame to i64
          %inside = ptrtoint ptr %slot to i64
          %distance = sub i64 %top, %inside
          %is_called = icmp ne ptr %caller, null
          %r = select i1 %is_called, i64 %distance, i64 0
          ret i64 %r
        }";
    assert!((1..256).contains(&results(text, [0])[0]));
}
