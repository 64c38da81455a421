//! Rewrites of loops and of memory, each beside a near miss. No input is tried, so that only a
//! proof decides.

use castopt_ir::Module;
use castopt_verify::{Options, Solver, Verdict, check, read_alike};

const DECLARATIONS: &str =
    "declare void @use(i64) declare void @take(ptr) declare void @show(double)
    declare i32 @peek() nounwind willreturn memory(read)
    !0 = !{} !1 = !{!\"int\"} !2 = !{!\"float\"} !3 = !{float 2.5}";

/// A signature, a body, its right rewrite, and edits to that which each make it wrong.
type Case = (&'static str, &'static str, &'static str, &'static [(&'static str, &'static str)]);

#[rustfmt::skip]
const CASES: &[Case] = &[
    // An index is widened under `nsw`.
    ("void (i32 noundef %n)",
     "e: br label %l l: %i = phi i32 [-5, %e], [%j, %l] %w = sext i32 %i to i64 call void @use(i64 %w)
      %j = add nsw i32 %i, 1 %c = icmp ne i32 %j, %n br i1 %c, label %l, label %x x: ret void",
     "e: %m = sext i32 %n to i64 br label %l l: %i = phi i64 [-5, %e], [%j, %l] call void @use(i64 %i)
      %j = add nsw i64 %i, 1 %c = icmp ne i64 %j, %m br i1 %c, label %l, label %x x: ret void",
     &[("sext", "zext"), ("[-5,", "[1,"), ("add nsw", "add nuw"), ("label %l, label %x", "label %x, label %l"),
       ("%j = add nsw i64 %i, 1", "%late = icmp eq i64 %i, 1000000 %s = select i1 %late, i64 2, i64 1 %j = add i64 %i, %s")]),
    // An index is widened under the loop's bound.
    ("void (i32 noundef %n)",
     "e: br label %h h: %i = phi i32 [0, %e], [%j, %b] %c = icmp ult i32 %i, %n br i1 %c, label %b, label %x
      b: %w = zext i32 %i to i64 call void @use(i64 %w) %j = add i32 %i, 1 br label %h x: ret void",
     "e: %m = zext i32 %n to i64 br label %h h: %i = phi i64 [0, %e], [%j, %b] %c = icmp ult i64 %i, %m br i1 %c, label %b, label %x
      b: call void @use(i64 %i) %j = add i64 %i, 1 br label %h x: ret void",
     &[("icmp ult", "icmp ule"), ("zext", "sext")]),
    // Only the low bits of a phi are read.
    ("i8 (i32 %x, i1 %c)",
     "e: br label %l l: %v = phi i32 [%x, %e], [%w, %l] %w = mul i32 %v, 3 br i1 %c, label %l, label %d d: %r = trunc i32 %w to i8 ret i8 %r",
     "e: %t = trunc i32 %x to i8 br label %l l: %v = phi i8 [%t, %e], [%w, %l] %w = mul i8 %v, 3 br i1 %c, label %l, label %d d: ret i8 %w",
     &[("mul i8", "mul nsw i8"), ("trunc", "trunc nuw"), ("ret i8 %w", "ret i8 %v")]),
    // A counter is never negative.
    ("void (i1 %c)",
     "e: br label %l l: %i = phi i32 [0, %e], [%j, %l] %w = sext i32 %i to i64 call void @use(i64 %w) %j = add nsw i32 %i, 1 br label %l",
     "e: br label %l l: %i = phi i32 [0, %e], [%j, %l] %w = zext nneg i32 %i to i64 call void @use(i64 %w) %j = add nsw i32 %i, 1 br label %l",
     &[("%w = zext nneg i32 %i", "%t = trunc i32 %i to i16 %w = zext i16 %t")]),
    // A counter that stays below a signed byte is one.
    ("void (i8 noundef %n)",
     "e: br label %h h: %i = phi i32 [0, %e], [%j, %b] %w = sext i8 %n to i32 %c = icmp slt i32 %i, %w br i1 %c, label %b, label %x
      b: %j = add i32 %i, 1 br label %h x: %r = zext i32 %i to i64 call void @use(i64 %r) ret void",
     "e: br label %h h: %i = phi i32 [0, %e], [%j, %b] %t = trunc nuw nsw i32 %i to i8 %c = icmp slt i8 %t, %n br i1 %c, label %b, label %x
      b: %j = add i32 %i, 1 br label %h x: %r = zext i32 %i to i64 call void @use(i64 %r) ret void",
     &[("icmp slt", "icmp ult")]),
    // A branch's condition holds beneath it.
    ("void (i32 %x)",
     "%c = icmp sgt i32 %x, 0 br i1 %c, label %t, label %f t: %a = sext i32 %x to i64 call void @use(i64 %a) br label %f
      f: %b = sext i32 %x to i64 call void @use(i64 %b) ret void",
     "%c = icmp sgt i32 %x, 0 br i1 %c, label %t, label %f t: %a = zext i32 %x to i64 call void @use(i64 %a) br label %f
      f: %b = sext i32 %x to i64 call void @use(i64 %b) ret void",
     &[("%b = sext", "%b = zext")]),
    // A phi's input keeps to the condition of its edge.
    ("i32 (i32 noundef %x, i1 %k)",
     "e: %c = icmp ult i32 %x, 256 br i1 %c, label %j, label %b b: br label %j j: %v = phi i32 [%x, %e], [7, %b] %r = and i32 %v, 255 br label %l l: br i1 %k, label %l, label %d d: ret i32 %r",
     "e: %c = icmp ult i32 %x, 256 br i1 %c, label %j, label %b b: br label %j j: %v = phi i32 [%x, %e], [7, %b] %r = or i32 %v, 0 br label %l l: br i1 %k, label %l, label %d d: ret i32 %r",
     &[("or i32 %v, 0", "and i32 %v, 127"), ("or i32 %v, 0", "and i32 %x, 255")]),
    // Loads are merged.
    ("i16 (ptr %p)",
     "%q = getelementptr i8, ptr %p, i64 1 %a = load i8, ptr %p, !tbaa !1 %b = load i8, ptr %q, !tbaa !1 %x = zext i8 %a to i16 %y = zext i8 %b to i16
      %z = shl i16 %y, 8 %r = or i16 %x, %z ret i16 %r",
     "%r = load i16, ptr %p, align 1, !tbaa !1 ret i16 %r",
     &[("align 1", "align 2"), ("!tbaa !1", "!tbaa !2"), ("!tbaa !1", "!noundef !0"),
       ("%r = load i16, ptr %p, align 1, !tbaa !1", "%w = load i32, ptr %p, align 1 %r = trunc i32 %w to i16")]),
    ("i16 (ptr %p, i32 %i)",
     "%j = add nsw i32 %i, 1 %o = getelementptr i8, ptr %p, i32 %i %q = getelementptr i8, ptr %p, i32 %j %k = add i32 %i, 2 %s = getelementptr i8, ptr %p, i32 %k
      %a = load i8, ptr %o %b = load i8, ptr %q %c = load i8, ptr %s %x = zext i8 %a to i16 %y = zext i8 %b to i16 %z = shl i16 %y, 8 %r = or i16 %x, %z ret i16 %r",
     "%o = getelementptr i8, ptr %p, i32 %i %r = load i16, ptr %o, align 1 ret i16 %r",
     &[("i8, ptr", "inbounds i8, ptr"), ("%r = load i16, ptr %o, align 1", "%w = load i24, ptr %o, align 1 %r = trunc i24 %w to i16")]),
    // A slot keeps its value round a loop that does not write it.
    ("i32 (i32 %x, i1 %c)",
     "e: %s = alloca i32 %t = alloca i32 store i32 %x, ptr %s store i32 %x, ptr %t br label %l l: %a = load i32, ptr %s %b = load i32, ptr %t
      %r = sub i32 %a, %b store i32 %r, ptr %t br i1 %c, label %l, label %d d: ret i32 %r",
     "e: %t = alloca i32 store i32 %x, ptr %t br label %l l: %b = load i32, ptr %t %r = sub i32 %x, %b store i32 %r, ptr %t br i1 %c, label %l, label %d d: ret i32 %r",
     &[("%b = load i32, ptr %t", "%b = add i32 %x, 0"), ("store i32 %r, ptr %t", "")]),
    // An address is spelt in another way, and earns flags.
    ("void (ptr %p, i32 %i, i64 %j)",
     "%w = zext i32 %i to i64 %q = getelementptr inbounds {i32, i32}, ptr %p, i64 %w, i32 1 call void @take(ptr %q)
      %r = getelementptr inbounds i32, ptr %p, i64 %j call void @take(ptr %r) ret void",
     "%w = zext i32 %i to i64 %o = getelementptr inbounds nuw i64, ptr %p, i64 %w %q = getelementptr inbounds nuw i8, ptr %o, i64 4 call void @take(ptr nonnull %q)
      %r = getelementptr inbounds i32, ptr %p, i64 %j call void @take(ptr %r) ret void",
     &[("inbounds i32", "inbounds nuw i32"), ("ptr %r)", "ptr nonnull %r)"), ("i64 4", "i64 5")]),
    ("void (ptr %p)",
     "call void @take(ptr %p) store i8 0, ptr %p call void @take(ptr %p) ret void",
     "call void @take(ptr %p) store i8 0, ptr %p call void @take(ptr nonnull %p) ret void",
     &[("ptr %p)", "ptr nonnull %p)")]),
    // A load is narrowed.
    ("i8 (ptr %p)",
     "%w = load i32, ptr %p, !noundef !0 call void @use(i64 0) %h = lshr i32 %w, 16 %r = trunc i32 %h to i8 ret i8 %r",
     "%q = getelementptr inbounds i8, ptr %p, i64 2 %r = load i8, ptr %q, !noundef !0 call void @use(i64 0) ret i8 %r",
     &[("i64 2", "i64 1"), ("%r = load i8, ptr %q, !noundef !0 call void @use(i64 0)", "call void @use(i64 0) %r = load i8, ptr %q")]),
    // Stores are merged, and poison stays in its bytes.
    ("void (ptr %p, i16 %x)",
     "%a = trunc i16 %x to i8 %h = lshr i16 %x, 8 %b = trunc i16 %h to i8 %q = getelementptr i8, ptr %p, i64 1 store i8 %a, ptr %p store i8 %b, ptr %q ret void",
     "%y = freeze i16 %x store i16 %y, ptr %p, align 1 ret void",
     &[("align 1", "align 2"), ("freeze i16 %x", "xor i16 %x, 256"), ("store i16 %y", "%t = trunc i16 %y to i8 store i8 %t"), ("store", "store volatile")]),
    // A slot is forwarded and goes, but what a callee may write is read again.
    ("i32 (ptr %p, i32 %x)",
     "%s = alloca i32 store i32 %x, ptr %s store i32 %x, ptr %p call void @use(i64 0) %a = load i32, ptr %s %b = load i32, ptr %p %r = sub i32 %a, %b ret i32 %r",
     "store i32 %x, ptr %p call void @use(i64 0) %b = load i32, ptr %p %r = sub i32 %x, %b ret i32 %r",
     &[("%b = load i32, ptr %p", "%b = add i32 %x, 0"), ("store i32 %x, ptr %p call void @use(i64 0)", "call void @use(i64 0) store i32 %x, ptr %p")]),
    // A call that only reads stays on its side of a store.
    ("i32 (ptr %p)",
     "%a = call i32 @peek() store i8 0, ptr %p %r = add i32 %a, 0 ret i32 %r",
     "%a = call i32 @peek() store i8 0, ptr %p ret i32 %a",
     &[("%a = call i32 @peek() store i8 0, ptr %p", "store i8 0, ptr %p %a = call i32 @peek()"), ("call i32", "call noundef i32")]),
    // A division is narrowed where it ran.
    ("i32 (i8 %x, i8 %y)",
     "call void @use(i64 0) %a = zext i8 %x to i32 %b = zext i8 %y to i32 %r = udiv i32 %a, %b ret i32 %r",
     "call void @use(i64 0) %d = udiv i8 %x, %y %r = zext i8 %d to i32 ret i32 %r",
     &[("call void @use(i64 0) %d = udiv i8 %x, %y", "%d = udiv i8 %x, %y call void @use(i64 0)"), ("%r =", "%dead = sdiv i8 %x, %y %r =")]),
    // What may be undef is read no more often.
    ("i32 (ptr %p)",
     "e: br label %l l: %x = load i32, ptr %p %r = mul i32 %x, 2 %c = call i32 @peek() %t = trunc i32 %c to i1 br i1 %t, label %l, label %d d: ret i32 %r",
     "e: br label %l l: %x = load i32, ptr %p %r = shl i32 %x, 1 %c = call i32 @peek() %t = trunc i32 %c to i1 br i1 %t, label %l, label %d d: ret i32 %r",
     &[("shl i32 %x, 1", "add i32 %x, %x")]),
    ("i32 (i32 %x)",
     "%m = and i32 %x, 1 switch i32 %m, label %d [i32 2, label %t] t: ret i32 1 d: ret i32 0",
     "%m = trunc i32 %x to i1 br label %d t: ret i32 1 d: ret i32 0",
     &[("br label %d", "%u = lshr i32 %x, 8 switch i32 %u, label %d [i32 -1, label %t]")]),
    // All users of a NaN see the same one.
    ("float (float %x)",
     "%w = fpext float %x to double call void @use(i64 0) %r = fptrunc double %w to float ret float %r",
     "call void @use(i64 0) ret float %x",
     &[("ret float %x", "%r = fneg float %x ret float %r")]),
    ("float (float %x)",
     "%a = fmul float %x, %x, !fpmath !3 %b = fmul float %x, %x %d = fpext float %a to double call void @show(double %d) ret float %b",
     "%b = fmul float %x, %x %a = fmul float %x, %x, !fpmath !3 %d = fpext float %a to double call void @show(double %d) ret float %b",
     &[("ret float %b", "ret float %a")]),
];

fn judge(signature: &str, before: &str, after: &str, solver: &Solver) -> Verdict {
    let (result, params) = signature.split_once(' ').unwrap();
    let define = |name, body| format!("define {result} @{name}{params} {{ {body} }}\n");
    let module =
        Module::parse(define("src", before) + &define("tgt", after) + DECLARATIONS).unwrap();
    let [before, after] = module.functions() else { unreachable!("two are defined") };
    check(
        before,
        after,
        &Options { samples: 0, exhaustive: 0, solver: Some(solver), ..Options::default() },
    )
}

#[test]
#[ignore = "needs z3"]
fn proves_each_rewrite_and_none_of_its_near_misses() {
    let (solver, mut faults) = (Solver::new("z3", std::time::Duration::from_secs(30)), Vec::new());
    for &(signature, before, after, edits) in CASES {
        let verdict = judge(signature, before, after, &solver);
        faults.extend((!verdict.is_proved()).then(|| format!("{after}\n  {verdict}")));
        for &(from, to) in edits {
            assert!(after.contains(from), "`{from}` is not in {after}");
            let wrong = after.replacen(from, to, 1);
            faults.extend(
                judge(signature, before, &wrong, &solver)
                    .is_proved()
                    .then(|| format!("{wrong}\n  is proved")),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A module in which all that the function names has a content.
const NAMED: &str = "%pair = type { i32, i32 }
    @table = constant i8 1
    declare void @take(ptr, i8 signext)
    define i8 @f(ptr %p) #0 {
      call void @take(ptr byval(%pair) %p, i8 signext 1) #1
      %a = load i8, ptr @table, !tbaa !1
      fence acquire
      ret i8 %a
    }
    attributes #0 = { nofree \"key\"=\"a\" }
    attributes #1 = { nounwind }
    !1 = !{!2} !2 = !{!\"char\"}";

#[test]
fn what_a_name_stands_for_is_compared() {
    let first = Module::parse(NAMED).unwrap();
    let verdict = |edits: &[(&str, &str)]| {
        let text = edits.iter().fold(NAMED.to_owned(), |text, (from, to)| text.replace(from, to));
        assert_ne!(text, NAMED);
        let second = Module::parse(text).unwrap();
        let (before, after) = (&first.functions()[0], &second.functions()[0]);
        (read_alike(before, after), check(before, after, &Options::default()).is_proved())
    };
    let changes = [
        ("{ i32, i32 }", "{ i32, i64 }"),
        ("constant i8 1", "constant i8 2"),
        ("@take(ptr, i8 signext)", "@take(ptr nocapture, i8 signext)"),
        ("@take(ptr, i8 signext)", "@take(ptr, i8)"),
        ("\"a\"", "\"b\""),
        ("{ nounwind }", "{ nounwind willreturn }"),
        ("\"char\"", "\"int\""),
        ("acquire", "release"),
    ];
    for change in changes {
        assert_eq!(verdict(&[change]), (false, false), "{change:?}");
    }
    assert_eq!(verdict(&[("#1", "#7"), ("!2", "!9"), ("%pair", "%two")]), (true, true));
    assert!(verdict(&[("nofree", "cold"), (", !tbaa !1", "")]).1);
}
