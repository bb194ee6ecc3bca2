// Runs the kernel's bounds function, and answers bounds queries with it.

// Where a buffer's words start, in `regions` and among the buffers in `args`.
static int oxy_place(const struct oxy_call *call, int index) {
  int place = 0;
  for (int i = 0; i < index; i++) place += 4 * call->kernel->specs[i].rank + 1;
  return place;
}

// Column 0 is the needed region, and column 2 the touched one.
static int oxy_has_region(const int64_t *region, int rank, int column) {
  for (int d = 0; d < rank; d++)
    if (region[4 * d + column] > region[4 * d + column + 1]) return 0;
  return column == 2 || region[4 * rank] != 0;
}

// The first dimension in which the buffer lacks some of the region, or -1.
static int oxy_lacks(const struct halide_buffer_t *buffer, const int64_t *region, int column) {
  for (int d = 0; d < buffer->dimensions; d++) {
    int64_t min = buffer->dim[d].min;
    if (region[4 * d + column] < min || region[4 * d + column + 1] >= min + buffer->dim[d].extent) return d;
  }
  return -1;
}

static int oxy_has_work(const struct oxy_call *call) {
  for (int i = call->kernel->inputs; i < call->kernel->buffers; i++)
    if (!oxy_is_empty(call->buffers[i])) return 1;
  return 0;
}

// The table of regions is filled even if a check then fails.
static int oxy_run_bounds(struct oxy_call *call) {
  uint64_t *slot = call->args + call->kernel->params;
  for (int i = 0; i < call->kernel->buffers; i++) {
    const struct halide_buffer_t *buffer = call->buffers[i];
    *slot++ = 0;
    for (int d = 0; d < buffer->dimensions; d++) {
      slot[0] = (uint64_t)buffer->dim[d].min;
      slot[1] = (uint64_t)(buffer->dim[d].extent > 0 ? buffer->dim[d].extent : 0);
      slot[2] = slot[3] = (uint64_t)buffer->dim[d].stride;
      slot += 4;
    }
  }
  call->code = 0;
  call->check = NULL;
  return call->kernel->bounds(call, call->args, call->regions);
}

static int oxy_is_query(const struct halide_buffer_t *buffer) { return !buffer->host && buffer->device == 0; }

static int oxy_too_large(struct oxy_call *call, int index) {
  call->code = 0;
  return oxy_refuse(call, halide_error_code_buffer_extents_too_large, index,
                    "the shape of `%0s` does not fit in 32 bits\nhelp: compute a smaller region, or one nearer to 0", 0, 0, 0);
}

// Dense strides around the fixed ones, or without them if they leave too little room.
static int oxy_suggest_strides(struct oxy_call *call, int index) {
  struct halide_buffer_t *buffer = call->buffers[index];
  int64_t *fixed = call->strides + oxy_place(call, index);
  struct oxy_layout layout;
  int rank = buffer->dimensions;
  for (int d = 0; d < rank; d++) layout.extents[d] = layout.distinct[d] = oxy_clamp(buffer->dim[d].extent, 1, OXY_FREE);
  int problem = oxy_lay_out(&layout, rank, fixed);
  if (problem == OXY_TOO_TIGHT) {
    for (int d = 0; d < rank; d++) fixed[d] = OXY_FREE;
    problem = oxy_lay_out(&layout, rank, fixed);
  }
  for (int d = 0; d < rank; d++) {
    if (problem || layout.strides[d] > 0x7FFFFFFF) return oxy_too_large(call, index);
    buffer->dim[d].stride = (int32_t)layout.strides[d];
  }
  return 0;
}

static int oxy_set_range(struct oxy_call *call, int index, int d, int64_t min, int64_t max) {
  if (min < -0x80000000LL || max >= 0x7FFFFFFF || max >= min + 0x7FFFFFFF) return oxy_too_large(call, index);
  call->buffers[index]->dim[d].min = (int32_t)min;
  call->buffers[index]->dim[d].extent = max < min ? 0 : (int32_t)(max - min + 1);
  return 0;
}

// Gives a query the shape that the failed check asked for. A new min leaves the max as it was.
static int oxy_meet_constraint(struct oxy_call *call) {
  int index = call->check->buffer, d = call->check->dim;
  int64_t min = call->buffers[index]->dim[d].min, max = min + call->buffers[index]->dim[d].extent - 1;
  if (call->check->field == 0) min = call->reported;
  if (call->check->field == 1) max = min + call->reported - 1;
  if (call->check->field == 2) call->strides[oxy_place(call, index) + d] = call->reported;
  int status = oxy_set_range(call, index, d, min, max);
  return status ? status : oxy_suggest_strides(call, index);
}

// Gives each input that is a query the region that is needed of it.
static int oxy_suggest_regions(struct oxy_call *call) {
  int has_work = oxy_has_work(call), status = has_work ? oxy_run_bounds(call) : 0;
  if (status == halide_error_code_param_too_small || status == halide_error_code_param_too_large) return status;
  status = 0;
  for (int i = 0; i < call->kernel->inputs && status == 0; i++) {
    if (!oxy_is_query(call->buffers[i])) continue;
    const int64_t *region = call->regions + oxy_place(call, i);
    int rank = call->buffers[i]->dimensions, is_needed = has_work && oxy_has_region(region, rank, 0);
    for (int d = 0; d < rank && status == 0; d++)
      status = oxy_set_range(call, i, d, is_needed ? region[4 * d] : 0, is_needed ? region[4 * d + 1] : -1);
    if (status == 0) status = oxy_suggest_strides(call, i);
  }
  return status;
}

static int oxy_query(struct oxy_call *call) {
  const struct oxy_kernel *kernel = call->kernel;
  int status = 0;
  for (int i = 0; i < kernel->buffers && status == 0; i++) {
    struct halide_buffer_t *buffer = call->buffers[i];
    const struct oxy_spec *spec = &kernel->specs[i];
    if (!oxy_is_query(buffer)) continue;
    buffer->type.code = (uint8_t)(spec->type >> 8);
    buffer->type.bits = (uint8_t)spec->type;
    buffer->type.lanes = 1;
    for (int d = 0; d < spec->rank; d++) call->strides[oxy_place(call, i) + d] = spec->strides[d];
    status = oxy_suggest_strides(call, i);
  }
  if (status == 0) status = oxy_suggest_regions(call);
  // Each round meets one constraint. Those of a real buffer are left for the real call to report.
  int rounds = 4 * oxy_place(call, kernel->buffers);
  while (status == 0 && rounds-- > 0 && oxy_has_work(call) && oxy_run_bounds(call) != 0) {
    if (!call->check || call->check->buffer < 0 || !oxy_is_query(call->buffers[call->check->buffer])) break;
    int is_output = call->check->buffer >= kernel->inputs;
    status = oxy_meet_constraint(call);
    if (status == 0 && is_output) status = oxy_suggest_regions(call);
  }
  return status;
}
