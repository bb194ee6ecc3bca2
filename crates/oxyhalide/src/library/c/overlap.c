// Whether strided buffers share memory. Spans that cross prove nothing, as two channels of one
// image show: the question is whether bounded multiples of the strides add up to a distance.

// Stands for `size * n`, for any `n` from 0 to `most`.
struct oxy_term {
  int64_t size, most;
};

// In order of size. There is room for the dimensions of two buffers, and one more.
struct oxy_terms {
  int count;
  struct oxy_term at[65];
};

static int64_t oxy_magnitude(int64_t value) { return value < 0 ? -value : value; }

static int64_t oxy_element_bytes(const struct halide_buffer_t *buffer) { return (buffer->type.bits + 7) / 8; }

static int oxy_is_empty(const struct halide_buffer_t *buffer) {
  for (int d = 0; d < buffer->dimensions; d++)
    if (buffer->dim[d].extent <= 0) return 1;
  return 0;
}

static void oxy_add_term(struct oxy_terms *terms, int64_t size, int64_t most) {
  if (most < 1) return;
  int place = terms->count++;
  while (place > 0 && terms->at[place - 1].size > size) {
    memcpy(&terms->at[place], &terms->at[place - 1], sizeof(struct oxy_term));
    place--;
  }
  terms->at[place].size = size;
  terms->at[place].most = most;
}

static void oxy_add_dimensions(struct oxy_terms *terms, const struct halide_buffer_t *buffer) {
  for (int d = 0; d < buffer->dimensions; d++) {
    int64_t size = oxy_magnitude(buffer->dim[d].stride) * oxy_element_bytes(buffer);
    oxy_add_term(terms, size, buffer->dim[d].extent - 1);
  }
}

static int64_t oxy_gcd(int64_t a, int64_t b) { return b == 0 ? a : oxy_gcd(b, a % b); }

// Once the budget is spent, the answer is yes. Slices of one array take a few steps.
static int oxy_search(const struct oxy_term *terms, int count, int64_t target, int *budget) {
  if (count == 0) return target == 0;
  if ((*budget)-- <= 0) return 1;
  int64_t size = terms[count - 1].size, divisor = size, reach = 0;
  for (int i = 0; i < count - 1; i++) {
    divisor = oxy_gcd(divisor, terms[i].size);
    reach += terms[i].size * terms[i].most;
  }
  if (target % divisor != 0) return 0;
  int64_t fewest = target > reach ? (target - reach + size - 1) / size : 0;
  for (int64_t n = fewest; n <= terms[count - 1].most && n * size <= target; n++)
    if (oxy_search(terms, count - 1, target - n * size, budget)) return 1;
  return 0;
}

static int oxy_can_reach(struct oxy_terms *terms, int64_t target) {
  int count = 0, budget = 100000;
  for (int i = 0; i < terms->count; i++) {
    int64_t size = terms->at[i].size, most = terms->at[i].most;
    struct oxy_term *last = &terms->at[count > 0 ? count - 1 : 0];
    // A term that fills the gaps of the next, as a row does those of a column, absorbs it.
    if (count > 0 && size % last->size == 0 && size / last->size <= last->most + 1) {
      last->most += size / last->size * most;
    } else if (size > 0) {
      terms->at[count].size = size;
      terms->at[count++].most = most;
    }
  }
  return oxy_search(terms->at, count, target, &budget);
}

// The address of its lowest byte, or of its highest.
static uint64_t oxy_end(const struct halide_buffer_t *buffer, int is_high) {
  int64_t elements = 0, bytes = oxy_element_bytes(buffer);
  for (int d = 0; d < buffer->dimensions; d++)
    if ((buffer->dim[d].stride > 0) == is_high) elements += (int64_t)buffer->dim[d].stride * (buffer->dim[d].extent - 1);
  return (uintptr_t)buffer->host + (uint64_t)(elements * bytes + (is_high ? bytes - 1 : 0));
}

static int oxy_overlap(const struct halide_buffer_t *a, const struct halide_buffer_t *b) {
  if (oxy_is_empty(a) || oxy_is_empty(b)) return 0;
  if (oxy_end(a, 1) < oxy_end(b, 0) || oxy_end(b, 1) < oxy_end(a, 0)) return 0;
  // A shared byte is some way up from the bottom of `a`, and the rest down from the top of `b`.
  struct oxy_terms terms;
  terms.count = 0;
  oxy_add_dimensions(&terms, a);
  oxy_add_dimensions(&terms, b);
  oxy_add_term(&terms, 1, oxy_element_bytes(a) + oxy_element_bytes(b) - 2);
  return oxy_can_reach(&terms, (int64_t)(oxy_end(b, 1) - oxy_end(a, 0)));
}

// Whether steps along one dimension can be undone by steps either way along smaller ones.
static int oxy_overlaps_itself(const struct halide_buffer_t *buffer) {
  struct oxy_terms all, moves;
  int64_t inner_reach = 0;
  all.count = 0;
  if (!oxy_is_empty(buffer)) oxy_add_dimensions(&all, buffer);
  for (int place = 0; place < all.count; place++) {
    int64_t size = all.at[place].size, most = all.at[place].most;
    if (size <= inner_reach) {
      moves.count = 0;
      for (int i = 0; i < place; i++) oxy_add_term(&moves, all.at[i].size, 2 * all.at[i].most);
      oxy_add_term(&moves, size, most - 1);
      if (oxy_can_reach(&moves, inner_reach - size)) return 1;
    }
    inner_reach += size * most;
  }
  return 0;
}
