; The instructions that tell what an x86 processor has.

define void @oxy_cpuid(i32 %leaf, ptr %registers) nounwind {
  %all = call {i32, i32, i32, i32} asm sideeffect "cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}"(i32 %leaf, i32 0)
  store {i32, i32, i32, i32} %all, ptr %registers, align 4
  ret void
}

define i32 @oxy_xgetbv() nounwind {
  %both = call {i32, i32} asm sideeffect "xgetbv", "={ax},={dx},{cx}"(i32 0)
  %low = extractvalue {i32, i32} %both, 0
  ret i32 %low
}
