target datalayout = "e-p:64:64-i64:64-n8:16:32:64"

define i8 @add(i8 %a, i8 %b) {
  %a.wide = zext i8 %a to i32
  %b.wide = zext i8 %b to i32
  %sum = add i32 %a.wide, %b.wide
  %short = trunc i32 %sum to i16
  %byte = trunc i16 %short to i8
  ret i8 %byte
}
