// Fills in the holes of a message.
//
// A hole is `%`, then `p` if it shows a parameter rather than a value, a number, and a letter:
// `c`, `h`, `w` and `d` for signed integers of 8 to 64 bits, `u` unsigned, `x` hexadecimal, `b`
// bool, `H`, `B`, `f` and `g` for f16, bf16, f32 and f64, `e` one past an integer, `t` a type's
// code and bits, `s` a string. A `.` before a float's letter asks for six decimals. `%%` is itself.

enum { OXY_TEXT_BYTES = 2048 };

struct oxy_text {
  int length;
  char bytes[OXY_TEXT_BYTES];
};

// What does not fit is dropped. One byte is spare, for the end of a line.
static void oxy_put(struct oxy_text *text, int letter) {
  if (text->length < OXY_TEXT_BYTES - 2) text->bytes[text->length++] = (char)letter;
  text->bytes[text->length] = 0;
}

static void oxy_put_string(struct oxy_text *text, const char *string) {
  while (*string) oxy_put(text, *string++);
}

static void oxy_put_digits(struct oxy_text *text, uint64_t value, uint64_t base) {
  if (value >= base) oxy_put_digits(text, value / base, base);
  oxy_put(text, "0123456789abcdef"[value % base]);
}

static void oxy_put_signed(struct oxy_text *text, int64_t value) {
  if (value < 0) oxy_put(text, '-');
  oxy_put_digits(text, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 10);
}

// Whether `digits` reads back as the float or double of these bits.
static int oxy_reads_as(const char *digits, uint64_t bits, int is_single) {
  double wide = strtod(digits, NULL);
  float narrow = (float)wide;
  uint64_t wide_bits;
  uint32_t narrow_bits;
  memcpy(&wide_bits, &wide, 8);
  memcpy(&narrow_bits, &narrow, 4);
  return bits == (is_single ? narrow_bits : wide_bits);
}

static void oxy_put_decimals(struct oxy_text *text, double value) {
#if defined(OXY_TRANSLATED) && defined(_WIN32)
  int point, is_negative;
  const char *digits = _fcvt(value, 6, &point, &is_negative);
  int length = (int)strlen(digits);
  if (is_negative) oxy_put(text, '-');
  for (int place = length > 6 ? length : 7; place > 0; place--) {
    if (place == 6) oxy_put(text, '.');
    oxy_put(text, place > length ? '0' : digits[length - place]);
  }
#else
  char digits[320];
  snprintf(digits, 320, "%f", value);
  oxy_put_string(text, digits);
#endif
}

// Unless it `is_fixed`, with as few digits as name it, from 6 up.
static void oxy_put_float(struct oxy_text *text, uint64_t bits, int is_single, int is_fixed) {
  char digits[40];
  uint32_t narrow_bits = (uint32_t)bits;
  float narrow;
  double value;
  memcpy(&narrow, &narrow_bits, 4);
  memcpy(&value, &bits, 8);
  if (is_single) value = narrow;
  if (is_fixed) {
    oxy_put_decimals(text, value);
    return;
  }
  for (int count = 6; count <= 17; count++) {
#if defined(OXY_TRANSLATED) && defined(_WIN32)
    _gcvt(value, count, digits);
#else
    snprintf(digits, 40, "%.*g", count, value);
#endif
    if (oxy_reads_as(digits, bits, is_single)) break;
  }
  oxy_put_string(text, digits);
  int whole = digits[0] == '-';
  while (digits[whole] >= '0' && digits[whole] <= '9') whole++;
  if (digits[whole] == 0) oxy_put_string(text, ".0");
}

static uint64_t oxy_widen_half(uint64_t half) {
  uint64_t exponent = half >> 10 & 31, fraction = half & 1023, sign = (half & 0x8000) << 16;
  if (exponent != 0) return sign | (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
  if (fraction == 0) return sign;
  for (exponent = 113; fraction < 1024; exponent--) fraction *= 2;
  return sign | exponent << 23 | (fraction & 1023) << 13;
}

static void oxy_put_type(struct oxy_text *text, uint64_t code, uint64_t bits) {
  if (code == halide_type_uint && bits == 1) oxy_put_string(text, "bool");
  else if (code == halide_type_handle) oxy_put_string(text, "handle");
  else {
    oxy_put_string(text, code == 0 ? "i" : code == 1 ? "u" : code == 2 ? "f" : code == 4 ? "bf" : "?");
    oxy_put_digits(text, bits, 10);
  }
}

static void oxy_put_value(struct oxy_text *text, int letter, int is_fixed, uint64_t bits) {
  if (letter == 'c') oxy_put_signed(text, (int8_t)bits);
  if (letter == 'h') oxy_put_signed(text, (int16_t)bits);
  if (letter == 'w') oxy_put_signed(text, (int32_t)bits);
  if (letter == 'd') oxy_put_signed(text, (int64_t)bits);
  if (letter == 'e') oxy_put_signed(text, (int64_t)(bits + 1));
  if (letter == 'x') oxy_put_string(text, "0x");
  if (letter == 'u' || letter == 'x') oxy_put_digits(text, bits, letter == 'u' ? 10 : 16);
  if (letter == 'b') oxy_put_string(text, bits ? "true" : "false");
  if (letter == 'H') oxy_put_float(text, oxy_widen_half(bits), 1, is_fixed);
  if (letter == 'B') oxy_put_float(text, bits << 16, 1, is_fixed);
  if (letter == 'f' || letter == 'g') oxy_put_float(text, bits, letter == 'f', is_fixed);
  if (letter == 't') oxy_put_type(text, bits >> 8, bits & 255);
  if (letter == 's') oxy_put_string(text, (const char *)(uintptr_t)bits);
}

static void oxy_fill(struct oxy_text *text, const char *form, const uint64_t *values, const uint64_t *params) {
  text->length = text->bytes[0] = 0;
  for (const char *at = form; *at; at++) {
    if (*at == '%') at++;
    else {
      oxy_put(text, *at);
      continue;
    }
    const uint64_t *table = *at == 'p' ? params : values;
    int index = 0;
    if (*at == 'p') at++;
    while (*at >= '0' && *at <= '9') index = 10 * index + (*at++ - '0');
    int is_fixed = *at == '.';
    at += is_fixed;
    if (*at == '%') oxy_put(text, '%');
    else oxy_put_value(text, *at, is_fixed, table[index]);
  }
}
