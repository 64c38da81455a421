//! Rewrites of loops and of memory, each beside a near miss. No input is tried, so that only a
//! proof decides.

use castopt_ir::Module;
use castopt_verify::{Options, Solver, Verdict, check, read_alike};

const DECLARATIONS: &str =
    "declare void @use(i64) declare void @take(ptr) declare void @show(double)
    declare i32 @peek() nounwind willreturn memory(read)
    declare i32 @personality(...) declare double @llvm.floor.f64(double)
    declare float @llvm.floor.f32(float) declare float @llvm.ceil.f32(float)
    declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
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
    // A slot of booleans holds bits, round a loop, and before it is written.
    ("i8 (i1 %b, i1 %c, i8 %x)",
     "e: %s = alloca i8 br label %l l: %v = load i8, ptr %s %n = xor i8 %v, 1 %m = and i8 %n, 1 store i8 %m, ptr %s br i1 %c, label %l, label %t
      t: br i1 %b, label %u, label %d u: %z = zext i1 %c to i8 store i8 %z, ptr %s br label %d d: %r = load i8, ptr %s ret i8 %r",
     "e: %s = alloca i1 br label %l l: %v = load i1, ptr %s %m = xor i1 %v, true store i1 %m, ptr %s br i1 %c, label %l, label %t
      t: br i1 %b, label %u, label %d u: store i1 %c, ptr %s br label %d d: %q = load i1, ptr %s %r = zext i1 %q to i8 ret i8 %r",
     &[("zext", "sext"), ("store i1 %c", "store i1 %b"), ("store i1 %m", "store i1 %v"), ("store i1 %c, ptr %s", ""),
       ("%v = load i1, ptr %s", "%v = load i1, ptr %s, !noundef !0"), ("%q = load i1, ptr %s %r = zext i1 %q to i8", "%r = load i8, ptr %s")]),
    // What is stored there must fit, whether it is read back at once or later.
    ("i8 (i8 %x, i1 %c)",
     "e: %s = alloca i8 %y = and i8 %x, 3 store i8 %y, ptr %s %a = load i8, ptr %s br i1 %c, label %t, label %d t: store i8 2, ptr %s br label %d
      d: %b = load i8, ptr %s %r = add i8 %a, %b ret i8 %r",
     "e: %s = alloca i2 %y = trunc i8 %x to i2 store i2 %y, ptr %s %p = load i2, ptr %s %a = zext i2 %p to i8 br i1 %c, label %t, label %d t: store i2 2, ptr %s br label %d
      d: %q = load i2, ptr %s %b = zext i2 %q to i8 %r = add i8 %a, %b ret i8 %r",
     &[("%a = zext", "%a = sext"), ("%b = zext", "%b = sext"), ("store i2 2", "store i1 0"), ("trunc", "trunc nuw"),
       ("%q = load i2, ptr %s %b = zext i2", "%q = load i1, ptr %s %b = zext i1")]),
    // A flag says whether a cleanup is due.
    ("void (ptr %p) personality ptr @personality",
     "e: %s = alloca i8 store i8 1, ptr %s invoke void @take(ptr %p) to label %n unwind label %c n: store i8 0, ptr %s invoke void @use(i64 0) to label %r unwind label %c
      r: ret void c: %x = landingpad {ptr, i32} cleanup %f = load i8, ptr %s %t = trunc nuw i8 %f to i1 br i1 %t, label %d, label %u d: call void @take(ptr null) br label %u u: resume {ptr, i32} %x",
     "e: %s = alloca i1 store i1 1, ptr %s invoke void @take(ptr %p) to label %n unwind label %c n: store i1 0, ptr %s invoke void @use(i64 0) to label %r unwind label %c
      r: ret void c: %x = landingpad {ptr, i32} cleanup %t = load i1, ptr %s br i1 %t, label %d, label %u d: call void @take(ptr null) br label %u u: resume {ptr, i32} %x",
     &[("store i1 0", "store i1 1"), ("%t = load i1, ptr %s", "%t = or i1 1, 1"), ("cleanup", "catch ptr null"), ("i32} %x", "i32} zeroinitializer"),
       ("invoke void @use(i64 0) to label %r unwind label %c", "call void @use(i64 0) br label %r"), ("(i64 0) to", "(i64 0) nounwind to"), ("(ptr null)", "(ptr null) nounwind")]),
    // Where nothing may unwind out of a function, no call does; but an `invoke` may.
    ("void (ptr %p) nounwind personality ptr @personality",
     "e: call void @take(ptr %p) invoke void @use(i64 0) to label %r unwind label %c c: %x = landingpad {ptr, i32} catch ptr null br label %r r: ret void",
     "e: call void @take(ptr %p) nounwind invoke void @use(i64 0) to label %r unwind label %c c: %x = landingpad {ptr, i32} catch ptr null br label %r r: ret void",
     &[("(i64 0) to", "(i64 0) nounwind to"), ("nounwind", "nofree")]),
    // A copy touches its bytes.
    ("void (ptr %p, ptr %q, ptr %r, i64 %n)",
     "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 24, i1 false) call void @llvm.memcpy.p0.p0.i64(ptr %r, ptr %q, i64 0, i1 false)
      call void @llvm.memcpy.p0.p0.i64(ptr %r, ptr %p, i64 %n, i1 false) ret void",
     "call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull dereferenceable(24) %p, ptr nonnull %q, i64 24, i1 false) call void @llvm.memcpy.p0.p0.i64(ptr %r, ptr %q, i64 0, i1 false)
      call void @llvm.memcpy.p0.p0.i64(ptr %r, ptr nonnull %p, i64 %n, i1 false) ret void",
     &[("(24)", "(25)"), ("ptr %r, ptr %q", "ptr noundef %r, ptr %q"), ("ptr %r, ptr nonnull", "ptr nonnull %r, ptr nonnull"), ("ptr %r, ptr nonnull", "ptr dereferenceable(1) %r, ptr nonnull")]),
    // A pointer is not null beneath a test, or by what its parameter says.
    ("void (ptr %p, ptr byval(i64) %q, ptr dereferenceable(1) %r, ptr dereferenceable_or_null(1) %s)",
     "call void @take(ptr %q) call void @take(ptr %r) call void @take(ptr %s) %c = icmp eq ptr %p, null br i1 %c, label %d, label %t t: call void @take(ptr %p) br label %d d: call void @take(ptr %p) ret void",
     "call void @take(ptr nonnull %q) call void @take(ptr nonnull %r) call void @take(ptr %s) %c = icmp eq ptr %p, null br i1 %c, label %d, label %t t: call void @take(ptr nonnull %p) br label %d d: call void @take(ptr %p) ret void",
     &[("ptr %s", "ptr nonnull %s"), ("(ptr %p)", "(ptr nonnull %p)")]),
    // A slot becomes a phi, inside a loop.
    ("void (i64 %x, i1 %b, i1 %c)",
     "e: %s = alloca i64 br label %l l: %i = phi i64 [0, %e], [%n, %j] store i64 %x, ptr %s br i1 %b, label %t, label %j t: store i64 %i, ptr %s br label %j
      j: call void @use(i64 0) %v = load i64, ptr %s call void @use(i64 %v) %n = add i64 %i, 1 br i1 %c, label %l, label %d d: %r = load i64, ptr %s call void @use(i64 %r) ret void",
     "e: br label %l l: %i = phi i64 [0, %e], [%n, %j] br i1 %b, label %t, label %j t: br label %j
      j: %v = phi i64 [%x, %l], [%i, %t] call void @use(i64 0) call void @use(i64 %v) %n = add i64 %i, 1 br i1 %c, label %l, label %d d: call void @use(i64 %v) ret void",
     &[("[%x, %l], [%i, %t]", "[%i, %l], [%x, %t]"), ("[%i, %t]", "[%x, %t]"), ("[%i, %t]", "[0, %t]"), ("(i64 %v) ret", "(i64 %i) ret")]),
    // A slot is written through a pointer that is read back from another.
    ("void (i64 %x)",
     "%s = alloca i64 %k = alloca ptr store ptr %s, ptr %k %p = load ptr, ptr %k store i64 %x, ptr %p call void @take(ptr %s) ret void",
     "%s = alloca i64 store i64 %x, ptr %s call void @take(ptr %s) ret void",
     &[("i64 %x", "i64 0"), ("alloca i64", "alloca i64, align 1"), ("store i64 %x, ptr %s", "%o = alloca i64 store i64 %x, ptr %o")]),
    // A struct is loaded from a slot that is written in parts.
    ("{i64, i64} (i64 %x, i32 %y)",
     "e: %s = alloca {i64, i64} %q = getelementptr i8, ptr %s, i64 8 store i64 %x, ptr %s br label %l l: %w = sext i32 %y to i64 %m = and i64 %w, 1 store i64 %m, ptr %q
      %r = load {i64, i64}, ptr %s store i64 0, ptr %q %t = load {i64, i64}, ptr %s ret {i64, i64} %r",
     "e: %s = alloca {i64, i64} %q = getelementptr i8, ptr %s, i64 8 store i64 %x, ptr %s br label %l l: %w = zext i32 %y to i64 %m = and i64 %w, 1 store i64 %m, ptr %q
      %r = load {i64, i64}, ptr %s store i64 0, ptr %q ret {i64, i64} %r",
     &[("%r = load {i64, i64}, ptr %s store i64 0, ptr %q", "store i64 0, ptr %q %r = load {i64, i64}, ptr %s"),
       ("store i64 %m, ptr %q\n      %r = load {i64, i64}, ptr %s", "%r = load {i64, i64}, ptr %s store i64 %m, ptr %q")]),
    // A product is widened under `nsw`.
    ("void (i32 %x, i32 %y, i32 %z)",
     "e: br label %l l: %m = mul nsw i32 %x, %y %a = add nsw i32 %m, %z %w = sext i32 %a to i64 call void @use(i64 %w) br label %l",
     "e: %a = sext i32 %x to i64 %b = sext i32 %y to i64 %c = sext i32 %z to i64 %m = mul nsw i64 %b, %a br label %l l: %w = add nsw i64 %m, %c call void @use(i64 %w) br label %l",
     &[("%a = sext", "%a = zext"), ("mul nsw", "mul nuw"), ("%b, %a", "%b, %c"), ("%b, %a", "%a, %a")]),
    // A product of 32 and 16 bits fits in 32 once it is shifted by 16, and not by 15.
    ("void (i32 %x, i16 %y)",
     "e: br label %l l: %a = sext i32 %x to i64 %b = sext i16 %y to i64 %m = mul i64 %a, %b %s = ashr i64 %m, 16 %t = trunc i64 %s to i32 %w = sext i32 %t to i64 call void @use(i64 %w)
      %h = ashr i64 %m, 15 %u = trunc i64 %h to i32 %v = sext i32 %u to i64 call void @use(i64 %v) br label %l",
     "e: br label %l l: %a = sext i32 %x to i64 %b = sext i16 %y to i64 %m = mul nsw i64 %a, %b %s = ashr i64 %m, 16 call void @use(i64 %s)
      %h = ashr i64 %m, 15 %u = trunc i64 %h to i32 %v = sext i32 %u to i64 call void @use(i64 %v) br label %l",
     &[("(i64 %v)", "(i64 %h)"), ("trunc", "trunc nsw"), ("mul nsw", "mul nuw"), ("ashr i64 %m, 16", "lshr i64 %m, 16")]),
    // A rounding is narrowed.
    ("void (float %x)",
     "e: br label %l l: %w = fpext float %x to double %f = call double @llvm.floor.f64(double %w) %i = fptosi double %f to i8 %r = sext i8 %i to i64 call void @use(i64 %r) br label %l",
     "e: br label %l l: %f = call float @llvm.floor.f32(float %x) %i = fptosi float %f to i8 %r = sext i8 %i to i64 call void @use(i64 %r) br label %l",
     &[("floor", "ceil"), ("fptosi", "fptoui"), ("float %f to", "float %x to")]),
    // A counter that is tested last stops short of its bound.
    ("void ()",
     "e: br label %l l: %i = phi i64 [0, %e], [%j, %l] %t = trunc i64 %i to i8 %w = sext i8 %t to i64 call void @use(i64 %w) %j = add i64 %i, 1 %c = icmp slt i64 %j, 128 br i1 %c, label %l, label %x x: ret void",
     "e: br label %l l: %i = phi i64 [0, %e], [%j, %l] call void @use(i64 %i) %j = add i64 %i, 1 %c = icmp slt i64 %j, 128 br i1 %c, label %l, label %x x: ret void",
     &[("call void @use(i64 %i) %j = add i64 %i, 1", "call void @use(i64 %i) %j = add i64 %i, 1 %t = trunc nsw i64 %j to i8 %k = sext i8 %t to i64 %z = udiv i64 1, %k")]),
];

fn judge(signature: &str, before: &str, after: &str, solver: &Solver) -> Verdict {
    let (result, params) = signature.split_at(signature.find(" (").unwrap());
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

/// A signature, a body, and a wrong rewrite that no edit of a right one gives.
#[rustfmt::skip]
const WRONG: &[(&str, &str, &str)] = &[
    // A slot of bytes that holds a 2, and one that a callee can write.
    ("i8 (i1 %c)",
     "e: %s = alloca i8 store i8 2, ptr %s br i1 %c, label %t, label %d t: store i8 1, ptr %s br label %d d: %r = load i8, ptr %s ret i8 %r",
     "e: %s = alloca i1 store i1 0, ptr %s br i1 %c, label %t, label %d t: store i1 1, ptr %s br label %d d: %q = load i1, ptr %s %r = zext i1 %q to i8 ret i8 %r"),
    ("i8 ()",
     "%s = alloca i8 store i8 1, ptr %s call void @take(ptr %s) %r = load i8, ptr %s ret i8 %r",
     "%s = alloca i1 store i1 1, ptr %s call void @take(ptr %s) %q = load i1, ptr %s %r = zext i1 %q to i8 ret i8 %r"),
    // A slot keeps what an earlier trip has stored, which a phi inside the loop does not.
    ("void (i64 %x, i1 %c)",
     "e: %s = alloca i64 store i64 0, ptr %s br label %l l: %i = phi i1 [true, %e], [false, %j] br i1 %i, label %t, label %j t: store i64 %x, ptr %s br label %j
      j: %v = load i64, ptr %s call void @use(i64 %v) br i1 %c, label %l, label %d d: ret void",
     "e: br label %l l: %i = phi i1 [true, %e], [false, %j] br i1 %i, label %t, label %j t: br label %j
      j: %v = phi i64 [0, %l], [%x, %t] call void @use(i64 %v) br i1 %c, label %l, label %d d: ret void"),
    // A product is widened though it may wrap.
    ("i64 (i32 %x, i32 %y)",
     "%m = mul i32 %x, %y %r = sext i32 %m to i64 ret i64 %r",
     "%a = sext i32 %x to i64 %b = sext i32 %y to i64 %r = mul i64 %a, %b ret i64 %r"),
    // One factor is wrong for a value that no input is likely to have.
    ("i16 (i8 noundef %x, i8 %y)",
     "%m = mul nsw i8 %x, %y %r = sext i8 %m to i16 ret i16 %r",
     "%a = sext i8 %x to i16 %b = sext i8 %y to i16 %k = icmp eq i16 %a, -107 %o = select i1 %k, i16 21, i16 %a %r = mul i16 %o, %b ret i16 %r"),
    // A quotient is narrowed though it may overflow.
    ("i32 (i16 %x, i16 %y)",
     "%a = sext i16 %x to i32 %b = sext i16 %y to i32 %r = sdiv i32 %a, %b ret i32 %r",
     "%q = sdiv i16 %x, %y %r = sext i16 %q to i32 ret i32 %r"),
    // A float is rounded to a whole number after it has been narrowed, and not before.
    ("float (double %x)",
     "%f = call double @llvm.floor.f64(double %x) %r = fptrunc double %f to float ret float %r",
     "%n = fptrunc double %x to float %r = call float @llvm.floor.f32(float %n) ret float %r"),
    // Where null is valid, a copy may touch it.
    ("void (ptr %p, ptr dereferenceable(8) %q) null_pointer_is_valid",
     "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 3, i1 false) ret void",
     "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr nonnull %q, i64 3, i1 false) ret void"),
];

#[test]
#[ignore = "needs z3"]
fn proves_no_wrong_rewrite() {
    let solver = Solver::default();
    for &(signature, before, after) in WRONG {
        assert!(!judge(signature, before, after, &solver).is_proved(), "{after}");
    }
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
