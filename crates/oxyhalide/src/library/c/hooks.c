// Halide's hooks. Every library defines them all, and the linker keeps those of the first. The
// state behind them is reached in no other way, so a program has one of each.

#ifndef OXY_NO_RUNTIME
OXY_HOOK void halide_default_error(void *user_context, const char *message) {
  (void)user_context;
  oxy_write(2, "error: ");
  oxy_write(2, message);
  oxy_write(2, "\n");
}

OXY_HOOK void halide_default_print(void *user_context, const char *text) {
  (void)user_context;
  oxy_write(1, text);
}

OXY_HOOK int halide_default_do_task(void *user_context, halide_task_t task, int index, uint8_t *closure) {
  return task(user_context, index, closure);
}

static halide_error_handler_t oxy_error_hook = halide_default_error;
static halide_print_t oxy_print_hook = halide_default_print;
static halide_malloc_t oxy_malloc_hook = halide_default_malloc;
static halide_free_t oxy_free_hook = halide_default_free;
static halide_do_task_t oxy_task_hook = halide_default_do_task;
static halide_do_par_for_t oxy_loop_hook = halide_default_do_par_for;

OXY_HOOK void halide_error(void *user_context, const char *message) { oxy_error_hook(user_context, message); }
OXY_HOOK void halide_print(void *user_context, const char *text) { oxy_print_hook(user_context, text); }
OXY_HOOK void *halide_malloc(void *user_context, size_t bytes) { return oxy_malloc_hook(user_context, bytes); }
OXY_HOOK void halide_free(void *user_context, void *memory) { oxy_free_hook(user_context, memory); }

OXY_HOOK int halide_do_task(void *user_context, halide_task_t task, int index, uint8_t *closure) {
  return oxy_task_hook(user_context, task, index, closure);
}

OXY_HOOK int halide_do_par_for(void *user_context, halide_task_t task, int min, int size, uint8_t *closure) {
  return oxy_loop_hook(user_context, task, min, size, closure);
}

OXY_HOOK halide_error_handler_t halide_set_error_handler(halide_error_handler_t handler) {
  halide_error_handler_t old = oxy_error_hook;
  oxy_error_hook = handler ? handler : halide_default_error;
  return old;
}

OXY_HOOK halide_print_t halide_set_custom_print(halide_print_t print) {
  halide_print_t old = oxy_print_hook;
  oxy_print_hook = print ? print : halide_default_print;
  return old;
}

OXY_HOOK halide_malloc_t halide_set_custom_malloc(halide_malloc_t allocate) {
  halide_malloc_t old = oxy_malloc_hook;
  oxy_malloc_hook = allocate ? allocate : halide_default_malloc;
  return old;
}

OXY_HOOK halide_free_t halide_set_custom_free(halide_free_t release) {
  halide_free_t old = oxy_free_hook;
  oxy_free_hook = release ? release : halide_default_free;
  return old;
}

OXY_HOOK halide_do_task_t halide_set_custom_do_task(halide_do_task_t run) {
  halide_do_task_t old = oxy_task_hook;
  oxy_task_hook = run ? run : halide_default_do_task;
  return old;
}

OXY_HOOK halide_do_par_for_t halide_set_custom_do_par_for(halide_do_par_for_t run) {
  halide_do_par_for_t old = oxy_loop_hook;
  oxy_loop_hook = run ? run : halide_default_do_par_for;
  return old;
}
#endif
