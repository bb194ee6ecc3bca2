#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Halide's own declarations are used wherever they can be found, so that either header may come
// first. Otherwise the ones below stand in for them.
#if defined(__has_include) && !defined(OXY_OWN_DECLARATIONS)
#if __has_include("HalideRuntime.h")
#include "HalideRuntime.h"
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

#if !defined(HALIDE_HALIDERUNTIME_H) && !defined(OXY_DECLARATIONS)
#define OXY_DECLARATIONS

typedef enum halide_type_code_t {
  halide_type_int = 0,
  halide_type_uint = 1,
  halide_type_float = 2,
  halide_type_handle = 3,
  halide_type_bfloat = 4
} halide_type_code_t;

// A bool is a uint of 1 bit, stored in a byte. `lanes` is always 1.
typedef struct halide_type_t {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} halide_type_t;

// The stride counts elements. `flags` is unused.
typedef struct halide_dimension_t {
  int32_t min, extent, stride;
  uint32_t flags;
} halide_dimension_t;

enum { halide_buffer_flag_host_dirty = 1, halide_buffer_flag_device_dirty = 2 };

struct halide_device_interface_t;

// `host` points at the element at the mins. If it is null and `device` is 0, the call is a bounds
// query: this buffer is given the shape that it needs, and nothing is computed.
typedef struct halide_buffer_t {
  uint64_t device;
  const struct halide_device_interface_t *device_interface;
  uint8_t *host;
  uint64_t flags;
  struct halide_type_t type;
  int32_t dimensions;
  halide_dimension_t *dim;
  void *padding;
} halide_buffer_t;

enum halide_error_code_t {
  halide_error_code_success = 0,
  halide_error_code_generic_error = -1,
  halide_error_code_explicit_bounds_too_small = -2,
  halide_error_code_bad_type = -3,
  halide_error_code_access_out_of_bounds = -4,
  halide_error_code_buffer_allocation_too_large = -5,
  halide_error_code_buffer_extents_too_large = -6,
  halide_error_code_constraint_violated = -8,
  halide_error_code_param_too_small = -9,
  halide_error_code_param_too_large = -10,
  halide_error_code_out_of_memory = -11,
  halide_error_code_buffer_argument_is_null = -12,
  halide_error_code_unaligned_host_ptr = -24,
  halide_error_code_fold_factor_too_small = -26,
  halide_error_code_requirement_failed = -27,
  halide_error_code_buffer_extents_negative = -28,
  halide_error_code_host_is_null = -34,
  halide_error_code_bad_dimensions = -43,
  halide_error_code_device_dirty_with_no_device_support = -44,
  halide_error_code_storage_bound_too_small = -45,
  halide_error_code_split_factor_not_positive = -46
};

#ifndef OXY_TRANSLATED
typedef struct halide_scalar_value_t {
  union {
    bool b;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
    void *handle;
  } u;
} halide_scalar_value_t;
#endif

enum halide_argument_kind_t {
  halide_argument_kind_input_scalar = 0,
  halide_argument_kind_input_buffer = 1,
  halide_argument_kind_output_buffer = 2
};

// What is not known is null. The estimates are the min and the extent of each dimension in turn.
typedef struct halide_filter_argument_t {
  const char *name;
  int32_t kind;
  int32_t dimensions;
  struct halide_type_t type;
  const struct halide_scalar_value_t *scalar_def, *scalar_min, *scalar_max, *scalar_estimate;
  const int64_t *const *buffer_estimates;
} halide_filter_argument_t;

typedef struct halide_filter_metadata_t {
  int32_t version;
  int32_t num_arguments;
  const struct halide_filter_argument_t *arguments;
  const char *target;
  const char *name;
} halide_filter_metadata_t;

// Each hook below calls what its setter was last given, and at first its `halide_default_` form.
// A setter returns the function that it replaces. Do not call one while a pipeline runs.

typedef void (*halide_error_handler_t)(void *user_context, const char *message);
void halide_error(void *user_context, const char *message);
void halide_default_error(void *user_context, const char *message);
halide_error_handler_t halide_set_error_handler(halide_error_handler_t handler);

typedef void (*halide_print_t)(void *user_context, const char *text);
void halide_print(void *user_context, const char *text);
void halide_default_print(void *user_context, const char *text);
halide_print_t halide_set_custom_print(halide_print_t print);

typedef void *(*halide_malloc_t)(void *user_context, size_t bytes);
void *halide_malloc(void *user_context, size_t bytes);
void *halide_default_malloc(void *user_context, size_t bytes);
halide_malloc_t halide_set_custom_malloc(halide_malloc_t allocate);

typedef void (*halide_free_t)(void *user_context, void *memory);
void halide_free(void *user_context, void *memory);
void halide_default_free(void *user_context, void *memory);
halide_free_t halide_set_custom_free(halide_free_t release);

typedef int (*halide_task_t)(void *user_context, int index, uint8_t *closure);
typedef int (*halide_do_task_t)(void *user_context, halide_task_t task, int index, uint8_t *closure);
int halide_do_task(void *user_context, halide_task_t task, int index, uint8_t *closure);
int halide_default_do_task(void *user_context, halide_task_t task, int index, uint8_t *closure);
halide_do_task_t halide_set_custom_do_task(halide_do_task_t run);

typedef int (*halide_do_par_for_t)(void *, halide_task_t task, int min, int size, uint8_t *closure);
int halide_do_par_for(void *user_context, halide_task_t task, int min, int size, uint8_t *closure);
int halide_default_do_par_for(void *, halide_task_t task, int min, int size, uint8_t *closure);
halide_do_par_for_t halide_set_custom_do_par_for(halide_do_par_for_t run);

// The count includes the calling thread. 0 goes back to the default. Returns the old count.
int halide_set_num_threads(int count);
int halide_get_num_threads(void);
// Ends the workers. The next parallel loop starts new ones.
void halide_shutdown_thread_pool(void);
#endif

// Frees the large blocks that `halide_default_free` has kept for later calls.
void oxy_release_scratch(void);

#ifdef __cplusplus
}
#endif
