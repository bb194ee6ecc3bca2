// Which of its family's instruction sets this processor has: 0 for the plainest, and so on up.

#if defined(__x86_64__) || defined(__i386__)
void oxy_cpuid(uint32_t leaf, uint32_t *registers);
uint32_t oxy_xgetbv(void);

static int oxy_has(uint32_t leaf, int which, uint32_t bits) {
  uint32_t registers[4];
  oxy_cpuid(leaf & 0x80000000U, registers);
  if (registers[0] < leaf) return 0;
  oxy_cpuid(leaf, registers);
  return (registers[which] & bits) == bits;
}

// The levels are SSE2, SSE4.1, AVX, AVX2 and AVX-512.
static uint32_t oxy_find_level(void) {
  // SSE3, SSSE3 and SSE4.1.
  if (!oxy_has(1, 2, 1 | 1 << 9 | 1 << 19)) return 0;
  // CMPXCHG16B, SSE4.2, POPCNT, OSXSAVE and AVX, with the system saving the wide registers.
  if (!oxy_has(1, 2, 1 << 13 | 1 << 20 | 1 << 23 | 1 << 27 | 1 << 28)) return 1;
  if ((oxy_xgetbv() & 6) != 6) return 1;
  // FMA, MOVBE and F16C; BMI, AVX2 and BMI2; LZCNT.
  if (!oxy_has(1, 2, 1 << 12 | 1 << 22 | 1 << 29) || !oxy_has(7, 1, 1 << 3 | 1 << 5 | 1 << 8) ||
      !oxy_has(0x80000001U, 2, 1 << 5))
    return 2;
  // F, DQ, CD, BW and VL.
  if (!oxy_has(7, 1, 1 << 16 | 1 << 17 | 1 << 28 | 1 << 30 | 1U << 31)) return 3;
#ifdef __APPLE__
  // macOS starts to save these registers when they are first used.
  return 4;
#else
  return (oxy_xgetbv() & 0xE0) == 0xE0 ? 4 : 3;
#endif
}
#elif defined(__riscv)
// The letter V in AT_HWCAP.
static uint32_t oxy_find_level(void) { return getauxval(16) >> 21 & 1; }
#else
static uint32_t oxy_find_level(void) { return 0; }
#endif

// One more than the level, once that is known.
static uint32_t oxy_known_level;

static uint32_t oxy_level(void) {
  if (oxy_peek(&oxy_known_level) == 0) oxy_poke(&oxy_known_level, oxy_find_level() + 1);
  return oxy_peek(&oxy_known_level) - 1;
}
