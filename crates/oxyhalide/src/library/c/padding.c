// The copy that stands in for a buffer that lacks the touched region or the compiled layout.

// Far more than any memory, and little enough that sums of it cannot overflow.
#define OXY_MAX_SPAN 0x100000000000000LL

enum { OXY_TOO_TIGHT = 1, OXY_TOO_LARGE = 2 };

struct oxy_layout {
  // Given: positive extents, and those of any box in which no two elements may share an address.
  int64_t extents[OXY_MAX_RANK], distinct[OXY_MAX_RANK];
  // Chosen. `first` is where the element at the mins lies, which negative strides move from 0.
  int64_t strides[OXY_MAX_RANK], first, elements;
};

// Chooses strides around the fixed ones. Returns 0, or why it cannot.
static int oxy_lay_out(struct oxy_layout *layout, int rank, const int64_t *fixed) {
  uint64_t placed = 0;
  int64_t distinct_span = 1;
  layout->first = 0;
  layout->elements = 1;
  for (int round = 0; round < rank; round++) {
    int pinned = -1, loose = -1;
    for (int d = 0; d < rank; d++) {
      if (placed >> d & 1) continue;
      if (fixed[d] == OXY_FREE) loose = loose < 0 ? d : loose;
      else if (pinned < 0 || oxy_magnitude(fixed[d]) < oxy_magnitude(fixed[pinned])) pinned = d;
    }
    // A free dimension goes inside the next pinned one if it fits there.
    int fits = pinned < 0 || (loose >= 0 && layout->elements <= oxy_magnitude(fixed[pinned]) / layout->extents[loose]);
    int dim = fits ? loose : pinned;
    layout->strides[dim] = fits ? layout->elements : fixed[dim];
    placed |= (uint64_t)1 << dim;
    int64_t size = oxy_magnitude(layout->strides[dim]), steps = layout->extents[dim] - 1;
    if (layout->distinct[dim] > 1 && size < distinct_span) return OXY_TOO_TIGHT;
    if (steps > 0 && size > (OXY_MAX_SPAN - layout->elements) / steps) return OXY_TOO_LARGE;
    layout->elements += size * steps;
    distinct_span += size * (layout->distinct[dim] - 1);
    if (layout->strides[dim] < 0) layout->first += size * steps;
  }
  return 0;
}

struct oxy_copy {
  struct oxy_copy *next;
  uint8_t *block;
  int rank, is_output;
  // The part that the caller's buffer has too. Of each pair, the caller's side is first.
  int64_t bytes, extents[OXY_MAX_RANK], strides[64];
  uint8_t *starts[2];
};

// Copies the first `rank` dimensions, to the side `to`.
static void oxy_transfer(const struct oxy_copy *copy, int rank, int to, uint8_t *target, const uint8_t *source) {
  int64_t count = rank > 0 ? copy->extents[rank - 1] : 1, bytes = copy->bytes;
  int64_t target_step = rank > 0 ? copy->strides[2 * rank - 2 + to] * bytes : bytes;
  int64_t source_step = rank > 0 ? copy->strides[2 * rank - 1 - to] * bytes : bytes;
  if (rank <= 1 && target_step == bytes && source_step == bytes) {
    memcpy(target, source, (size_t)(count * bytes));
    return;
  }
  for (int64_t i = 0; i < count; i++) {
    uint8_t *into = target + i * target_step;
    const uint8_t *from = source + i * source_step;
    if (rank > 1) oxy_transfer(copy, rank - 1, to, into, from);
    else if (bytes == 1) *into = *from;
    else if (bytes == 2) memcpy(into, from, 2);
    else if (bytes == 4) memcpy(into, from, 4);
    else memcpy(into, from, 8);
  }
}

static int64_t oxy_clamp(int64_t value, int64_t least, int64_t most) {
  return value < least ? least : value > most ? most : value;
}

static int oxy_no_memory_for_copy(struct oxy_call *call, int index) {
  return oxy_refuse(call, halide_error_code_out_of_memory, index,
                    "there is not enough memory for a padded copy of `%0s`\n"
                    "help: pass a buffer with the compiled strides, or use smaller splits", 0, 0, 0);
}

// Makes a zeroed block for the touched region, copies the buffer in, and points `slots` at it.
static int oxy_pad(struct oxy_call *call, int index, const int64_t *region, uint64_t *slots, struct oxy_copy *copy) {
  const struct halide_buffer_t *buffer = call->buffers[index];
  const int64_t *fixed = call->kernel->specs[index].strides;
  struct oxy_layout layout;
  int64_t mins[OXY_MAX_RANK], shared_mins[OXY_MAX_RANK];
  int rank = buffer->dimensions, is_output = index >= call->kernel->inputs, shares = 1;
  for (int d = 0; d < rank; d++) {
    int64_t min = region[4 * d + 2], max = region[4 * d + 3];
    int64_t start = buffer->dim[d].min, end = start + buffer->dim[d].extent;
    if (is_output && !oxy_is_empty(buffer)) {
      min = start < min ? start : min;
      max = end - 1 > max ? end - 1 : max;
    }
    if (min < -OXY_MAX_SPAN || max > OXY_MAX_SPAN) return oxy_no_memory_for_copy(call, index);
    mins[d] = min;
    shared_mins[d] = oxy_clamp(min, start, end);
    copy->extents[d] = oxy_clamp(max + 1, start, end) - shared_mins[d];
    shares = shares && copy->extents[d] > 0;
    layout.extents[d] = layout.distinct[d] = max - min + 1;
    // An input's padding may hold anything, so it may share addresses with real elements. Those
    // may share them too along a dimension where the caller's are the same.
    if (!is_output) layout.distinct[d] = copy->extents[d] > 1 && (fixed[d] != 0 || buffer->dim[d].stride != 0) ? copy->extents[d] : 1;
  }
  int problem = oxy_lay_out(&layout, rank, fixed);
  if (problem == OXY_TOO_TIGHT)
    return oxy_refuse(call, halide_error_code_constraint_violated, index,
                      "the strides that were set on `%0s` cannot hold the region that the schedule touches\n"
                      "help: leave a stride free, or split with `TailStrategy::GuardWithIf`", 0, 0, 0);
  int64_t bytes = oxy_element_bytes(buffer), first = layout.first, given = 0;
  if (!problem) copy->block = (uint8_t *)oxy_allocate(call, layout.elements * bytes);
  if (!copy->block) return oxy_no_memory_for_copy(call, index);
  memset(copy->block, 0, (size_t)(layout.elements * bytes));

  slots[0] = (uintptr_t)copy->block + (uint64_t)(first * bytes);
  for (int d = 0; d < rank; d++) {
    slots[4 * d + 4] = (uint64_t)layout.strides[d];
    slots[0] -= (uint64_t)mins[d] * (uint64_t)layout.strides[d] * (uint64_t)bytes;
    copy->strides[2 * d] = buffer->dim[d].stride;
    copy->strides[2 * d + 1] = layout.strides[d];
    if (shares) given += (shared_mins[d] - buffer->dim[d].min) * buffer->dim[d].stride;
    if (shares) first += (shared_mins[d] - mins[d]) * layout.strides[d];
  }
  if (!shares) return 0;
  copy->rank = rank;
  copy->is_output = is_output;
  copy->bytes = bytes;
  copy->starts[0] = buffer->host + given * bytes;
  copy->starts[1] = copy->block + first * bytes;
  oxy_transfer(copy, rank, 1, copy->starts[1], copy->starts[0]);
  return 0;
}
