// A pipeline's tables, the state of one call, and the functions that its kernel imports.

// Stands for a stride that is not compiled in.
#define OXY_FREE 0x100000000LL
enum { OXY_MAX_RANK = 32, OXY_ALIGNMENT = 64 };

struct oxy_spec {
  const char *name;
  // The code, then a byte of bits.
  uint32_t type;
  int rank;
  const int64_t *strides;
  // The first buffer of its tuple, whose mins and extents it must have.
  int first;
};

// A constraint on a shape names its buffer, its dimension and its field: min, extent or stride.
struct oxy_check {
  int code;
  const char *message;
  int buffer, dim, field;
};

struct oxy_call;

// A pipeline for one instruction set. Its buffers are the inputs, then the outputs.
struct oxy_kernel {
  int32_t (*bounds)(void *context, const uint64_t *args, int64_t *regions);
  int32_t (*body)(void *context, const uint64_t *args);
  int32_t (*host)(struct oxy_call *call, int32_t id, const uint64_t *words, int32_t count, uint64_t *result);
  const struct oxy_check *checks;
  const struct oxy_spec *specs;
  int params, inputs, buffers;
};

struct oxy_call {
  const struct oxy_kernel *kernel;
  void *user_context;
  struct halide_buffer_t **buffers;
  // The kernel's two tables, and room for each buffer's strides at its place in `regions`.
  uint64_t *args;
  int64_t *regions, *strides;
  // The first failure, with its check if it had one, and the last value that it reported.
  int code;
  const struct oxy_check *check;
  int64_t reported;
  struct oxy_text message;
};

static int oxy_record(struct oxy_call *call, int code, const char *form, const uint64_t *values) {
  oxy_lock();
  int is_first = call->code == 0;
  if (is_first) call->code = code;
  oxy_unlock();
  if (is_first) oxy_fill(&call->message, form, values, call->args);
  return is_first;
}

// Value 0 is the name of the buffer.
static int oxy_refuse(struct oxy_call *call, int code, int buffer, const char *form, int64_t a, int64_t b, int64_t c) {
  uint64_t values[4];
  values[0] = (uintptr_t)call->kernel->specs[buffer].name;
  values[1] = (uint64_t)a;
  values[2] = (uint64_t)b;
  values[3] = (uint64_t)c;
  oxy_record(call, code, form, values);
  return code;
}

OXY_IMPORT int32_t oxy_fail(void *context, int32_t id, const uint64_t *values, int32_t count) {
  struct oxy_call *call = (struct oxy_call *)context;
  const struct oxy_check *check = &call->kernel->checks[id];
  int64_t last = count > 0 ? (int64_t)values[count - 1] : 0;
  int code = check->code;
  if (code == halide_error_code_param_too_small && last) code = halide_error_code_param_too_large;
  if (oxy_record(call, code, check->message, values)) {
    call->check = check;
    call->reported = last;
  }
  return code;
}

OXY_IMPORT int32_t oxy_host_call(void *context, int32_t id, const uint64_t *words, int32_t count, uint64_t *result) {
  struct oxy_call *call = (struct oxy_call *)context;
  return call->kernel->host(call, id, words, count, result);
}

OXY_IMPORT void oxy_print(struct oxy_call *call, const char *form, const uint64_t *values) {
  struct oxy_text line;
  oxy_fill(&line, form, values, call->args);
  line.bytes[line.length] = '\n';
  line.bytes[line.length + 1] = 0;
  halide_print(call->user_context, line.bytes);
}

OXY_IMPORT int32_t oxy_check_stage(struct oxy_call *call, const char *name, int32_t status) {
  uint64_t values[2];
  values[0] = (uintptr_t)name;
  values[1] = (uint64_t)status;
  if (status != 0) oxy_record(call, status, "the extern stage `%0s` returned %1d", values);
  return status;
}

// The bits of a scalar of any type, zero-extended.
OXY_IMPORT uint64_t oxy_read(const void *scalar, size_t bytes) {
  uint8_t u8 = 0;
  uint16_t u16 = 0;
  uint32_t u32 = 0;
  uint64_t u64 = 0;
  memcpy(bytes == 1 ? (void *)&u8 : bytes == 2 ? (void *)&u16 : bytes == 4 ? (void *)&u32 : (void *)&u64, scalar, bytes);
  return u64 | u32 | u16 | u8;
}

OXY_IMPORT void oxy_assign(void *scalar, size_t bytes, uint64_t u64) {
  uint8_t u8 = (uint8_t)u64;
  uint16_t u16 = (uint16_t)u64;
  uint32_t u32 = (uint32_t)u64;
  memcpy(scalar, bytes == 1 ? (void *)&u8 : bytes == 2 ? (void *)&u16 : bytes == 4 ? (void *)&u32 : (void *)&u64, bytes);
}

// Any allocator will do: this aligns the memory, and notes the distance in the byte before it.
OXY_IMPORT void *oxy_allocate(void *context, int64_t bytes) {
  if (bytes < 0 || (uint64_t)bytes > (size_t)-1 / 2 - OXY_ALIGNMENT) return NULL;
  void *user_context = ((struct oxy_call *)context)->user_context;
  uint8_t *block = (uint8_t *)halide_malloc(user_context, (size_t)bytes + OXY_ALIGNMENT);
  if (!block) return NULL;
  size_t distance = OXY_ALIGNMENT - (uintptr_t)block % OXY_ALIGNMENT;
  block[distance - 1] = (uint8_t)distance;
  return block + distance;
}

OXY_IMPORT void oxy_free(void *context, void *memory) {
  uint8_t *start = (uint8_t *)memory;
  if (start) halide_free(((struct oxy_call *)context)->user_context, start - start[-1]);
}

typedef int32_t (*oxy_task)(void *context, const void *closure, int64_t index);

struct oxy_loop {
  void *context;
  oxy_task task;
  const void *closure;
  int64_t start;
};

static int oxy_iterate(void *user_context, int index, uint8_t *closure) {
  const struct oxy_loop *loop = (const struct oxy_loop *)(void *)closure;
  (void)user_context;
  return loop->task(loop->context, loop->closure, loop->start + index);
}

OXY_IMPORT int32_t oxy_parallel_for(void *context, oxy_task task, const void *closure, int64_t count) {
  struct oxy_loop loop;
  int status = 0;
  loop.context = context;
  loop.task = task;
  loop.closure = closure;
  for (loop.start = 0; loop.start < count && status == 0; loop.start += 0x40000000) {
    int size = count - loop.start < 0x40000000 ? (int)(count - loop.start) : 0x40000000;
    status = halide_do_par_for(((struct oxy_call *)context)->user_context, oxy_iterate, 0, size, (uint8_t *)&loop);
  }
  return status;
}
