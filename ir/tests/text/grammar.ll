; A little of every part of the grammar; llvm-as 22 accepts it.
source_filename = "a \22file\22 { ; "
target datalayout = "e-p:64:64-p3(small):32:32-A5"
target triple = "x86_64-unknown-linux-gnu"
module asm "# define void @hidden() {"

$shared = comdat any
%pair = type { i32, %"late one" }
%0 = type <{ i8, [2 x ptr] }>
%byte = type i8
%unknown = type opaque
%"late one" = type { <4 x i1> }

@0 = private unnamed_addr constant [3 x i8] c"}\\;", align 1
@"0" = thread_local(initialexec) addrspace(1) global <2 x half> <half 0xH3C00, half 1.0>, section "s"
@shared = linkonce_odr global %0 <{ i8 -1, [2 x ptr] [ptr @0, ptr null] }>, comdat, !note !0
@empty = global [0 x i8] []
@outside = external global %unknown, code_model "large" #1
@offset = global i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr dso_local_equivalent @jumps to i64)) to i32)
@table = global ptr getelementptr inbounds inrange(0, 8) (i8, ptr @shared, i32 1)
@signed = global ptr ptrauth (ptr @0, i32 0, i64 7)
@other = alias i8, addrspacecast (ptr addrspace(1) @"0" to ptr)
@chosen = ifunc void (), ptr @resolve
@takes = ifunc void (i8 %0), ptr @resolve
@wide = global { x86_fp80, fp128, i200 } { x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, i200 -1606938044258990275541962092341162602522202993782792835301 }

declare !note !0 i32 @personality(...)
declare void @llvm.note(metadata)
declare cc 10 void @sink(ptr byval(%pair) align 8, ...) #1
declare target("t", i8, 2) @handle(target("t", %byte, 2))

define ptr @resolve() prefix { i8 } { i8 1 } { ret ptr no_cfi @resolve }

define internal ccc noundef range(i32 0, 9) i32 @values(%byte %0, <2 x float> %v, ptr %p, ...) #0 gc "g" !note !{!"{"} {
  %2 = zext nneg %byte %0 to i32
  add nuw nsw i32 %2, u0xFF
  %"a b" = icmp samesign ult i32 %03, -7
  %f = fmul nnan ninf <2 x float> %v, splat (float 0x3FB99999A0000000)
  %g = fcmp fast uno <2 x float> %f, <float 1.5e+00, float poison>
  %s = select <2 x i1> %g, <2 x float> %f, <2 x float> zeroinitializer
  %lanes = shufflevector <2 x float> %s, <2 x float> undef, <3 x i32> <i32 0, i32 poison, i32 3>
  %lane = extractelement <3 x float> %lanes, i8 1
  %minus = fneg float %lane
  %back = insertelement <2 x float> %s, float %minus, i64 0
  %slot = alloca %pair, i32 %2, align 16, addrspace("A")
  %stray = alloca i8, i32 2,
  %field = getelementptr inbounds nuw %pair, ptr addrspace(5) %slot, <2 x i64> <i64 0, i64 1>, i32 1
  %pair = load volatile %pair, ptr %p, align 4, !note !0
  %inner = extractvalue %pair %pair, 1, 0
  %outer = insertvalue %pair %pair, i32 %2, 0, !note !0
  store atomic i32 %2, ptr %p syncscope("singlethread") release, align 4
  call void @llvm.note(metadata i32 %frozen)
  store i32 0, ptr %p, align 2, align 4
  %swap = cmpxchg weak ptr %p, i32 0, i32 %2 acq_rel monotonic, align 4
  %old = atomicrmw volatile umax ptr %p, i32 1 seq_cst
  fence acquire
  %next = va_arg ptr %p, double
  %max = tail call i32 @llvm.umax.i32(i32 %old, i32 /* one */ 1)
  call cc 10 void (ptr, ...) @sink(ptr byval(%pair) %p, i1 %"a b") #1 [ "deopt"(i32 %max) ]
  %asm = call i32 asm sideeffect "; %0", "=r,r"(i32 %max)
  %frozen = freeze i32 %asm
  ret i32 %frozen
}

define void @jumps(i8 %x, ptr %to) personality ptr @personality {
entry:
  switch i8 %x, label %1 [ i8 0, label %"the end"
                           i8 s0x7F, label %0 ]
0:                                                ; preds = %entry
  indirectbr ptr blockaddress(@jumps, %1), [label %1]
1:
  %n = phi i8 [ %x, %entry ], [ 1, %0 ]
  invoke void @chosen() to label %ret unwind label %pad
ret:
  callbr void asm "", "!i"() to label %2 [label %"the end"]
  br i1 true, label %"the end", label %"the end"
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr null filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
"the end":
  unreachable
}

define void @funclets() personality ptr @personality {
  invoke void @chosen() to label %done unwind label %1
1:
  %2 = catchswitch within none [label %3] unwind label %5
3:
  %4 = catchpad within %2 [ptr null, i32 64]
  catchret from %4 to label %done
5:
  %6 = cleanuppad within none []
  cleanupret from %6 unwind to caller
done:
  ret void
addrspace.cast:
  unreachable
}

attributes #0 = { nounwind alignstack=8 uwtable(sync) "key"="value" "flag" }
attributes #1 = { "outside" }
!named\20node = !{!0, !1}
!0 = distinct !{i32 1, !"text )", null}
!1 = !DIFile(filename: "a(.c", directory: "/")
! 2 = ! { ! 0 }
^0 = module: (path: "a.o", hash: (0, 0, 0, 0, 0))
^1 = blockcount: 1
