// One call: checks in Halide's order, padded copies, and the kernel's body.

static int oxy_check_rank(struct oxy_call *call, int i) {
  const struct halide_buffer_t *buffer = call->buffers[i];
  int rank = call->kernel->specs[i].rank;
  if (buffer->dimensions != rank)
    return oxy_refuse(call, halide_error_code_bad_dimensions, i,
                      "`%0s` has %1d dimensions, but was given %2d\nhelp: give it %1d", rank, buffer->dimensions, 0);
  if (rank > 0 && !buffer->dim)
    return oxy_refuse(call, halide_error_code_bad_dimensions, i,
                      "the `dim` of `%0s` is null\nhelp: point it at %1d halide_dimension_t", rank, 0, 0);
  return 0;
}

static int oxy_check_type(struct oxy_call *call, int i) {
  const struct halide_type_t *type = &call->buffers[i]->type;
  uint32_t wanted = call->kernel->specs[i].type, given = (uint32_t)type->code << 8 | type->bits;
  if (given != wanted)
    return oxy_refuse(call, halide_error_code_bad_type, i,
                      "`%0s` holds %1t, but the buffer given holds %2t\nhelp: pass a buffer of %1t", wanted, given, 0);
  // Later releases of Halide leave this field 0.
  if (type->lanes > 1)
    return oxy_refuse(call, halide_error_code_bad_type, i,
                      "the type of `%0s` has %1d lanes\nhelp: set `lanes` to 1", type->lanes, 0, 0);
  return oxy_check_rank(call, i);
}

static int oxy_check_extents(struct oxy_call *call, int i) {
  const struct halide_buffer_t *buffer = call->buffers[i];
  for (int d = 0; d < buffer->dimensions; d++) {
    if (buffer->dim[d].extent < 0)
      return oxy_refuse(call, halide_error_code_buffer_extents_negative, i,
                        "dimension %1d of `%0s` has the extent %2d\nhelp: an empty one has 0", d, buffer->dim[d].extent, 0);
    if ((int64_t)buffer->dim[d].min + buffer->dim[d].extent > 0x7FFFFFFF) return oxy_too_large(call, i);
  }
  return 0;
}

static int oxy_check_tuple(struct oxy_call *call, int i) {
  int first = call->kernel->specs[i].first;
  for (int d = 0; d < call->buffers[i]->dimensions; d++) {
    const halide_dimension_t *own = &call->buffers[i]->dim[d], *other = &call->buffers[first]->dim[d];
    if (own->min != other->min || own->extent != other->extent)
      return oxy_refuse(call, halide_error_code_constraint_violated, i,
                        "`%0s` and `%1s` differ in dimension %2d\n"
                        "help: give the elements of a tuple buffers with the same mins and extents",
                        (int64_t)(uintptr_t)call->kernel->specs[first].name, d, 0);
  }
  return 0;
}

static int oxy_check_region(struct oxy_call *call, int i) {
  const struct halide_buffer_t *buffer = call->buffers[i];
  const int64_t *region = call->regions + oxy_place(call, i);
  int is_needed = i < call->kernel->inputs && oxy_has_region(region, buffer->dimensions, 0);
  int d = is_needed ? oxy_lacks(buffer, region, 0) : -1;
  if (d < 0) return 0;
  uint64_t values[6];
  values[0] = (uintptr_t)call->kernel->specs[i].name;
  values[1] = (uint64_t)d;
  values[2] = (uint64_t)region[4 * d];
  values[3] = (uint64_t)region[4 * d + 1];
  values[4] = (uint64_t)buffer->dim[d].min;
  values[5] = values[4] + (uint64_t)buffer->dim[d].extent;
  call->code = 0;
  oxy_record(call, halide_error_code_access_out_of_bounds,
             "`%0s` is needed over %2d..%3e in dimension %1d, but its buffer covers %4d..%5d\n"
             "help: pass a larger input, ask for less output, or add a boundary condition", values);
  return call->code;
}

static int oxy_check_memory(struct oxy_call *call, int i) {
  const struct halide_buffer_t *buffer = call->buffers[i];
  int64_t bytes = oxy_element_bytes(buffer), room = (sizeof(void *) > 4 ? OXY_MAX_SPAN : 0x7FFFFFFF) / bytes;
  if (oxy_is_empty(buffer)) return 0;
  for (int d = 0; d < buffer->dimensions && room > 0; d++)
    room -= oxy_magnitude(buffer->dim[d].stride) * (buffer->dim[d].extent - 1);
  if (room <= 0)
    return oxy_refuse(call, halide_error_code_buffer_allocation_too_large, i,
                      "`%0s` spans more bytes than can be addressed\nhelp: check its extents and strides", 0, 0, 0);
  if (buffer->flags & halide_buffer_flag_device_dirty)
    return oxy_refuse(call, halide_error_code_device_dirty_with_no_device_support, i,
                      "the newest copy of `%0s` is on a device\nhelp: copy it to the host first", 0, 0, 0);
  if (!buffer->host)
    return oxy_refuse(call, halide_error_code_host_is_null, i,
                      "`%0s` has no memory on the host\nhelp: set its `host`", 0, 0, 0);
  // 32-bit x86 aligns nothing to more than 4 bytes.
  if (bytes > (int64_t)sizeof(void *)) bytes = sizeof(void *);
  if ((uintptr_t)buffer->host & (uintptr_t)(bytes - 1))
    return oxy_refuse(call, halide_error_code_unaligned_host_ptr, i,
                      "the `host` of `%0s` is not aligned\nhelp: align it to %1d bytes", bytes, 0, 0);
  return 0;
}

static int oxy_check_overlap(struct oxy_call *call, int i) {
  if (i < call->kernel->inputs) return 0;
  for (int other = 0; other < i; other++)
    if (oxy_overlap(call->buffers[i], call->buffers[other]))
      return oxy_refuse(call, halide_error_code_constraint_violated, i,
                        "the output `%0s` overlaps `%1s` in memory\n"
                        "help: give it a buffer of its own; to update one in place, start from `undef`",
                        (int64_t)(uintptr_t)call->kernel->specs[other].name, 0, 0);
  if (oxy_overlaps_itself(call->buffers[i]))
    return oxy_refuse(call, halide_error_code_constraint_violated, i,
                      "elements of the output `%0s` share an address\n"
                      "help: pass a buffer whose strides keep its elements apart", 0, 0, 0);
  return 0;
}

static int oxy_check_each(struct oxy_call *call, int (*check)(struct oxy_call *call, int i)) {
  int status = 0;
  for (int i = 0; i < call->kernel->buffers && status == 0; i++) status = check(call, i);
  return status;
}

// Points `slots` at the caller's own memory, if that has the touched region in the compiled layout.
static int oxy_use_in_place(const struct halide_buffer_t *buffer, const int64_t *fixed, const int64_t *region, uint64_t *slots) {
  if (oxy_lacks(buffer, region, 2) >= 0) return 0;
  uint64_t elements = 0;
  for (int d = 0; d < buffer->dimensions; d++) {
    int64_t min = region[4 * d + 2], stride = buffer->dim[d].stride, step = fixed[d] == OXY_FREE ? stride : fixed[d];
    if (step != stride && min != region[4 * d + 3]) return 0;
    slots[4 * d + 4] = (uint64_t)step;
    elements += (uint64_t)((min - buffer->dim[d].min) * stride) - (uint64_t)(min * step);
  }
  slots[0] = (uintptr_t)buffer->host + elements * (uint64_t)oxy_element_bytes(buffer);
  return 1;
}

static int oxy_compute(struct oxy_call *call) {
  const struct oxy_kernel *kernel = call->kernel;
  struct oxy_copy *copies = NULL;
  int status = 0;
  for (int i = 0; i < kernel->buffers && status == 0; i++) {
    const int64_t *region = call->regions + oxy_place(call, i);
    uint64_t *slots = call->args + kernel->params + oxy_place(call, i);
    if (!oxy_has_region(region, kernel->specs[i].rank, 2)) continue;
    if (oxy_use_in_place(call->buffers[i], kernel->specs[i].strides, region, slots)) continue;
    struct oxy_copy *copy = (struct oxy_copy *)oxy_allocate(call, sizeof(struct oxy_copy));
    if (copy) {
      memset(copy, 0, sizeof(struct oxy_copy));
      copy->next = copies;
      copies = copy;
    }
    status = copy ? oxy_pad(call, i, region, slots, copy) : oxy_no_memory_for_copy(call, i);
  }
  if (status == 0) status = call->kernel->body(call, call->args);
  while (copies) {
    struct oxy_copy *copy = copies;
    copies = copy->next;
    if (status == 0 && copy->is_output) oxy_transfer(copy, copy->rank, 0, copy->starts[0], copy->starts[1]);
    oxy_free(call, copy->block);
    oxy_free(call, copy);
  }
  for (int i = kernel->inputs; i < kernel->buffers && status == 0; i++)
    call->buffers[i]->flags |= halide_buffer_flag_host_dirty;
  return status;
}

static int oxy_attempt(struct oxy_call *call) {
  int is_query = 0;
  for (int i = 0; i < call->kernel->buffers; i++) {
    if (!call->buffers[i])
      return oxy_refuse(call, halide_error_code_buffer_argument_is_null, i,
                        "the buffer for `%0s` is null\nhelp: pass a halide_buffer_t", 0, 0, 0);
    is_query = is_query || oxy_is_query(call->buffers[i]);
  }
  int status = oxy_check_each(call, is_query ? oxy_check_rank : oxy_check_type);
  if (status == 0) status = oxy_check_each(call, oxy_check_extents);
  if (status == 0 && is_query) return oxy_query(call);
  if (status == 0) status = oxy_check_each(call, oxy_check_tuple);
  if (status != 0 || !oxy_has_work(call)) return status;

  status = oxy_run_bounds(call);
  // An input that is too small is reported before a constraint on a shape.
  if (status == 0 || (call->check && call->check->buffer >= 0)) {
    int too_small = oxy_check_each(call, oxy_check_region);
    if (too_small) return too_small;
  }
  if (status == 0) status = oxy_check_each(call, oxy_check_memory);
  if (status == 0) status = oxy_check_each(call, oxy_check_overlap);
  return status ? status : oxy_compute(call);
}

// The caller has set the user's context, and put the parameters in `args`.
static int oxy_run(struct oxy_call *call, const struct oxy_kernel *kernel, struct halide_buffer_t **buffers,
                   uint64_t *args, int64_t *regions, int64_t *strides) {
  call->kernel = kernel;
  call->buffers = buffers;
  call->args = args;
  call->regions = regions;
  call->strides = strides;
  call->code = 0;
  call->check = NULL;
  int status = oxy_attempt(call);
  // A failure that was not recorded came from a hook, which has had its say.
  if (status == 0 || call->code == 0) return status;
  halide_error(call->user_context, call->message.bytes);
  return call->code;
}
