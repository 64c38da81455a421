; The lengths of the Collatz sequences that start below 30,000, summed: branches and 64-bit values.
define i32 @main() {
entry:
  br label %start
start:
  %first = phi i32 [ 1, %entry ], [ %following, %done ]
  %before = phi i32 [ 0, %entry ], [ %total, %done ]
  %wide = zext i32 %first to i64
  br label %test
test:
  %n = phi i64 [ %wide, %start ], [ %half, %even ], [ %more, %odd ]
  %total = phi i32 [ %before, %start ], [ %count, %even ], [ %count, %odd ]
  %is_one = icmp eq i64 %n, 1
  br i1 %is_one, label %done, label %step
step:
  %count = add nuw i32 %total, 1
  %is_odd = trunc i64 %n to i1
  br i1 %is_odd, label %odd, label %even
even:
  %half = lshr exact i64 %n, 1
  br label %test
odd:
  %triple = mul nsw i64 %n, 3
  %more = add nsw i64 %triple, 1
  br label %test
done:
  %following = add nsw i32 %first, 1
  %again = icmp slt i32 %following, 30000
  br i1 %again, label %start, label %end
end:
  %status = and i32 %total, 63
  ret i32 %status
}
