// Halide's interface, as the libraries of `interface.rs` offer it.

#define _POSIX_C_SOURCE 200809L
#include "pairs.h"
#include "talks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

static char said[4096];
static void *said_to;
static int messages, blocks, allowed_blocks, loops, tasks;

#define CHECK(condition) \
  if (!(condition)) exit(printf("line %d: not %s, after: %s\n", __LINE__, #condition, said) != 0)

// The call fails with this code, and with one message that holds `text`.
#define REFUSED(call, code, text) \
  do { \
    messages = 0; \
    CHECK((call) == halide_error_code_##code); \
    CHECK(messages == 1 && strstr(said, text)); \
  } while (0)

static void listen(void *user_context, const char *text) {
  strcpy(said, text);
  said_to = user_context;
  messages++;
}

typedef struct {
  halide_buffer_t raw;
  halide_dimension_t dim[2];
} Image;

static halide_buffer_t *describe(Image *image, void *host, int code, int bits, int width, int height) {
  memset(image, 0, sizeof *image);
  image->raw.host = host;
  image->raw.type.code = (uint8_t)code;
  image->raw.type.bits = (uint8_t)bits;
  image->raw.type.lanes = 1;
  image->raw.dimensions = height < 0 ? 1 : 2;
  image->raw.dim = image->dim;
  image->dim[0].extent = image->dim[1].stride = width;
  image->dim[0].stride = 1;
  image->dim[1].extent = height;
  return &image->raw;
}

enum { WIDTH = 150, HEIGHT = 80 };
static float source[HEIGHT][WIDTH + 1], result[HEIGHT][WIDTH];
static Image in, out;

static void reset(void) {
  describe(&in, source, halide_type_float, 32, WIDTH + 1, HEIGHT);
  describe(&out, result, halide_type_float, 32, WIDTH, HEIGHT);
}

static int call(float gain) {
  int status = pairs(&in.raw, gain, &out.raw);
  reset();
  return status;
}

// Any number of threads may be in here.
static void *compute(void *unused) {
  float (*own)[WIDTH] = calloc(HEIGHT, sizeof *own);
  Image a, b;
  describe(&a, source, halide_type_float, 32, WIDTH + 1, HEIGHT);
  for (int round = 0; round < 5; round++) CHECK(pairs(&a.raw, 3, describe(&b, own, halide_type_float, 32, WIDTH, HEIGHT)) == 0);
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++) CHECK(own[y][x] == (float)(3 * (2 * x + 1 + 2000 * y)));
  CHECK(b.raw.flags == halide_buffer_flag_host_dirty);
  free(own);
  return unused;
}

static void bad_calls(void) {
  REFUSED(pairs(&in.raw, 1, NULL), buffer_argument_is_null, "the buffer for `out` is null");
  in.raw.type.code = halide_type_uint, in.raw.dimensions = 3;
  REFUSED(call(1), bad_type, "`src` holds f32, but the buffer given holds u32");
  in.raw.dimensions = 1;
  REFUSED(call(1), bad_dimensions, "`src` has 2 dimensions, but was given 1");
  in.raw.dim = NULL;
  REFUSED(call(1), bad_dimensions, "the `dim` of `src` is null");
  in.dim[0].extent--, in.raw.flags = halide_buffer_flag_device_dirty;
  REFUSED(call(1), access_out_of_bounds, "needed over 0..151 in dimension 0, but its buffer covers 0..150");
  out.dim[1].extent = -2;
  REFUSED(call(1), buffer_extents_negative, "dimension 1 of `out` has the extent -2");
  out.dim[0].min = INT32_MAX - 5;
  REFUSED(call(1), buffer_extents_too_large, "`out` does not fit in 32 bits");
  in.dim[1].extent = in.dim[1].stride = INT32_MAX;
  REFUSED(call(1), buffer_allocation_too_large, "`src` spans more bytes");
  REFUSED(call(0.25f), param_too_small, "`gain` is 0.25, but must be at least 0.5 and at most 10.0");
  REFUSED(call(11), param_too_large, "`gain` is 11.0, but");
  in.raw.flags = halide_buffer_flag_device_dirty, in.raw.host = NULL, in.raw.device = 1;
  REFUSED(call(1), device_dirty_with_no_device_support, "`src` is on a device");
  in.raw.host = NULL, in.raw.device = 1;
  REFUSED(call(1), host_is_null, "`src` has no memory");
  out.raw.host++;
  REFUSED(call(1), unaligned_host_ptr, "`out` is not aligned");
  out.raw.host = (uint8_t *)&source[0][3];
  REFUSED(call(1), constraint_violated, "the output `out` overlaps `src`");
  out.dim[1].stride--;
  REFUSED(call(1), constraint_violated, "elements of the output `out` share an address");
}

static void shapes(void) {
  // The two sides of one image interleave without touching, and the region is less than a vector.
  static float both[2][10] = {{1, 2, 4, 8, 0, 0, 0, 0, 0, 0}, {1, 3, 9, 27, 0, 0, 0, 0, 0, 0}};
  describe(&in, both, halide_type_float, 32, 4, 2);
  describe(&out, &both[0][5], halide_type_float, 32, 3, 2);
  in.dim[1].stride = out.dim[1].stride = 10;
  in.dim[0].min = out.dim[0].min = -7;
  CHECK(call(1) == 0 && both[0][5] == 3 && both[1][7] == 36 && both[0][8] == 0 && both[1][4] == 0);
  in.dim[0].extent = out.dim[1].extent = 0;
  CHECK(call(1) == 0);

  describe(&in, NULL, 0, 0, 0, 0);
  out.dim[0].min = -3;
  result[0][0] = -1;
  CHECK(pairs(&in.raw, 1, &out.raw) == 0 && result[0][0] == -1);
  CHECK(in.raw.type.code == halide_type_float && in.raw.type.bits == 32 && in.dim[0].min == -3);
  CHECK(in.dim[0].extent == WIDTH + 1 && in.dim[1].extent == HEIGHT && in.dim[1].stride == WIDTH + 1);
  reset();
}

static void metadata(void) {
  const struct halide_filter_metadata_t *all = pairs_metadata();
  const struct halide_filter_argument_t *src = all->arguments, *gain = src + 1, *last = src + 2;
  CHECK(all->version == 1 && all->num_arguments == 3 && !strcmp(all->name, "pairs") && *all->target);
  CHECK(!strcmp(src->name, "src") && src->kind == 1 && src->dimensions == 2 && !src->scalar_def);
  CHECK(*src->buffer_estimates[1] == 640 && *src->buffer_estimates[2] == -1 && !last->buffer_estimates);
  CHECK(gain->kind == 0 && gain->type.code == halide_type_float && gain->scalar_def->u.f32 == 2);
  CHECK(gain->scalar_min->u.f32 == 0.5 && gain->scalar_max->u.f32 == 10 && gain->scalar_estimate->u.f32 == 3);
  CHECK(last->kind == 2 && talks_metadata()->arguments[0].type.code == halide_type_handle);
  CHECK(!strcmp(talks_metadata()->arguments[2].name, "a \"name\"; */ \\\n?\?/ \303\251 %s"));
}

// Its memory is aligned to nothing.
static void *counting_malloc(void *user_context, size_t bytes) {
  (void)user_context;
  if (allowed_blocks-- <= 0) return NULL;
  blocks++;
  return (char *)malloc(bytes + 1) + 1;
}

static void counting_free(void *user_context, void *memory) {
  (void)user_context;
  blocks--;
  free((char *)memory - 1);
}

static int backwards(void *user_context, halide_task_t task, int min, int size, uint8_t *closure) {
  int status = 0;
  for (loops++; size-- > 0 && status == 0;) status = halide_do_task(user_context, task, min + size, closure);
  return status;
}

static int counting_task(void *user_context, halide_task_t task, int index, uint8_t *closure) {
  tasks++;
  return task(user_context, index, closure);
}

static void hooks(void) {
  CHECK(halide_set_custom_malloc(counting_malloc) == halide_default_malloc);
  CHECK(halide_set_custom_free(counting_free) == halide_default_free);
  CHECK(halide_set_custom_do_par_for(backwards) == halide_default_do_par_for);
  CHECK(halide_set_custom_do_task(counting_task) == halide_default_do_task);
  allowed_blocks = 5;
  compute(NULL);
  CHECK(allowed_blocks == 0 && blocks == 0 && loops == 10 && tasks == 10 * HEIGHT);
  // A padded copy takes two blocks, and `sums` a third.
  for (int allowed = 0; allowed < 3; allowed++) {
    allowed_blocks = allowed;
    out.dim[0].extent = out.dim[1].extent = 3, out.dim[0].stride = 2;
    REFUSED(call(1), out_of_memory, allowed < 2 ? "padded copy of `" : "bytes for `");
    CHECK(blocks == 0);
  }
  halide_set_custom_malloc(halide_default_malloc);
  halide_set_custom_free(halide_default_free);
  halide_set_custom_do_par_for(halide_default_do_par_for);
  halide_set_custom_do_task(halide_default_do_task);
}

int16_t scale_by(int32_t value, int8_t factor, double more) { return (int16_t)(value * factor + (int)more); }

int32_t shift_up(const uint64_t *words, size_t count) {
  const int32_t *from = (const int32_t *)(uintptr_t)words[1];
  int32_t *to = (int32_t *)(uintptr_t)words[5];
  CHECK(count == 9 && words[2] == words[6]);
  for (uint64_t x = 0; x < words[7]; x++) to[x] = from[x] + 1;
  return (int8_t)words[0] == -3 ? 0 : 77;
}

static void host_calls(void) {
  int32_t table[10] = {1, 2, 3, 4, 5};
  int16_t values[4];
  uint8_t flags[4];
  Image a, b, c;
#define TALK(factor) \
  talks(table, &a.raw, true, factor, 65535, -5000000000LL, 0xC100, 100.125, (void *)0xABC, 0, &b.raw, &c.raw)
  describe(&a, table, halide_type_int, 32, 10, -1);
  describe(&b, values, halide_type_int, 16, 4, -1);
  describe(&c, flags, halide_type_uint, 1, 4, -1);
  halide_set_custom_print(listen);
  messages = 0;
  CHECK(TALK(-3) == 0 && values[0] == 94 && values[3] == 85 && flags[3] == 1);
  CHECK(messages == 1 && said_to == table);
  CHECK(!strcmp(said, "\"100%\" true -3 65535 -5000000000 -2.5 100.125 100.125000 0xabc \\n?\?/\n"));
  CHECK(TALK(4) == 77 && !strcmp(said, "the extern stage `shift_up` returned 77"));
  table[1] = 250;
  REFUSED(TALK(-3), requirement_failed, "requirement failed: the table holds 250 at 1");
  CHECK(strstr(said, "interface.rs:") && said_to == table);
  c.dim[0].extent = 3;
  REFUSED(TALK(-3), constraint_violated, "differ in dimension 0");
  c.dim[0].extent = 4, a.dim[0].extent = 9;
  REFUSED(TALK(-3), constraint_violated, "dimension 0 of `table` must have the extent 10, but has 9");
  a.dim[0].extent = 3;
  REFUSED(TALK(-3), access_out_of_bounds, "`table` is needed over 0..4");
  a.raw.host = NULL, b.dim[0].min = c.dim[0].min = 2;
  CHECK(TALK(-3) == 0 && a.dim[0].min == 0 && a.dim[0].extent == 10);
}

static void threads(int may_fork) {
  int count = halide_get_num_threads();
  CHECK(count == 3 || count == 1);
  CHECK(halide_set_num_threads(5) == count);
  compute(NULL);
  halide_set_num_threads(2);
  compute(NULL);
  halide_shutdown_thread_pool();
  oxy_release_scratch();
  halide_set_num_threads(0);
  CHECK(halide_get_num_threads() == count);
  compute(NULL);
#ifdef __linux__
  pthread_t callers[4];
  for (int i = 0; i < 4; i++) CHECK(pthread_create(&callers[i], NULL, compute, NULL) == 0);
  for (int i = 0; i < 4; i++) pthread_join(callers[i], NULL);
  if (!may_fork) return;
  if (fork() == 0) {
    compute(NULL);
    halide_shutdown_thread_pool();
    _exit(0);
  }
  int status;
  CHECK(count == 3 && wait(&status) > 0 && status == 0);
#else
  (void)may_fork;
#endif
}

int main(int count, char **words) {
  (void)words;
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x <= WIDTH; x++) source[y][x] = (float)(x + 1000 * y);
  reset();
  // The default handler prints, and does not abort.
  CHECK(call(0) == halide_error_code_param_too_small);
  CHECK(halide_set_error_handler(listen) == halide_default_error);
  bad_calls();
  shapes();
  metadata();
  hooks();
  host_calls();
  threads(count > 1);
  return puts("passed") < 0;
}
