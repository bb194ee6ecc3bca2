; Relaxed atomics, which the C that we translate cannot express.

define i32 @oxy_peek(ptr %at) nounwind {
  %value = load atomic i32, ptr %at monotonic, align 4
  ret i32 %value
}

define void @oxy_poke(ptr %at, i32 %value) nounwind {
  store atomic i32 %value, ptr %at monotonic, align 4
  ret void
}
