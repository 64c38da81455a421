; Two million rounds of a hash: arithmetic, casts and a select in one block.
define i32 @main() {
entry:
  br label %round
round:
  %i = phi i32 [ 0, %entry ], [ %next, %round ]
  %hash = phi i64 [ 1469598103, %entry ], [ %mixed, %round ]
  %byte = trunc i32 %i to i8
  %wide = sext i8 %byte to i64
  %joined = xor i64 %hash, %wide
  %product = mul i64 %joined, 1099511628211
  %top = lshr i64 %product, 29
  %sum = add i64 %product, %top
  %is_negative = icmp slt i64 %sum, 0
  %mixed = select i1 %is_negative, i64 %product, i64 %sum
  %next = add nuw nsw i32 %i, 1
  %again = icmp ult i32 %next, 2000000
  br i1 %again, label %round, label %end
end:
  %low = trunc i64 %mixed to i32
  %status = and i32 %low, 63
  ret i32 %status
}
