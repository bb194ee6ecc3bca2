// Calls libraries on noise, and prints a hash of each one's outputs.
//
// The arguments are, for each call, a library's name and then the extents of each of its buffers.
// Scalars get their defaults. `libraries.h` includes the headers and defines LIBRARIES.

#include "libraries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  int (*call)(void **args);
  const struct halide_filter_metadata_t *(*metadata)(void);
} libraries[] = {LIBRARIES};

static uint64_t state;

static uint64_t noise(struct halide_type_t type) {
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  if (type.code != halide_type_float) return state >> (64 - type.bits);
  float value = (float)(state >> 40) / 16777216;
  uint32_t bits;
  memcpy(&bits, &value, 4);
  return bits;
}

// An awkward layout has the dimensions in the opposite order, running backwards, with gaps.
static uint8_t *allocate(halide_buffer_t *buffer, int is_awkward, size_t *count) {
  size_t span = is_awkward ? 2 : 1, first = 0, bytes = buffer->type.bits / 8;
  *count = 1;
  for (int i = 0; i < buffer->dimensions; i++) {
    halide_dimension_t *dim = &buffer->dim[is_awkward ? buffer->dimensions - 1 - i : i];
    dim->stride = is_awkward ? -(int32_t)span : (int32_t)span;
    first += is_awkward ? span * (size_t)(dim->extent - 1) : 0;
    span *= (size_t)dim->extent;
    *count *= (size_t)dim->extent;
  }
  uint8_t *block = calloc(span, bytes);
  buffer->host = block + first * bytes;
  return block;
}

static void *element(const halide_buffer_t *buffer, size_t index) {
  ptrdiff_t offset = 0;
  for (int d = 0; d < buffer->dimensions; d++) {
    offset += (ptrdiff_t)(index % (size_t)buffer->dim[d].extent) * buffer->dim[d].stride;
    index /= (size_t)buffer->dim[d].extent;
  }
  return buffer->host + offset * (buffer->type.bits / 8);
}

static void store(void *at, int bits, uint64_t value) {
  if (bits == 8) *(uint8_t *)at = (uint8_t)value;
  if (bits == 16) *(uint16_t *)at = (uint16_t)value;
  if (bits == 32) *(uint32_t *)at = (uint32_t)value;
  if (bits == 64) *(uint64_t *)at = value;
}

static uint64_t load(const void *at, int bits) {
  if (bits == 8) return *(const uint8_t *)at;
  if (bits == 16) return *(const uint16_t *)at;
  return bits == 32 ? *(const uint32_t *)at : *(const uint64_t *)at;
}

// Returns the arguments that it has not used.
static char **run(char **words, int is_awkward) {
  size_t which = 0;
  while (strcmp(libraries[which].metadata()->name, *words) != 0) which++;
  const struct halide_filter_metadata_t *metadata = libraries[which].metadata();
  halide_buffer_t buffers[8];
  halide_dimension_t dims[8][4];
  void *args[8], *blocks[8] = {NULL};
  size_t counts[8];
  memset(buffers, 0, sizeof buffers);
  memset(dims, 0, sizeof dims);
  words++;
  state = 1;
  for (int i = 0; i < metadata->num_arguments; i++) {
    const struct halide_filter_argument_t *argument = &metadata->arguments[i];
    args[i] = (void *)argument->scalar_def;
    if (argument->kind == halide_argument_kind_input_scalar) continue;
    args[i] = &buffers[i];
    buffers[i].type = argument->type;
    buffers[i].dimensions = argument->dimensions;
    buffers[i].dim = dims[i];
    for (int d = 0; d < argument->dimensions; d++) dims[i][d].extent = atoi(*words++);
    blocks[i] = allocate(&buffers[i], is_awkward, &counts[i]);
    for (size_t n = 0; n < counts[i]; n++) store(element(&buffers[i], n), argument->type.bits, noise(argument->type));
  }
  int status = libraries[which].call(args);
  uint64_t hash = 0;
  for (int i = 0; i < metadata->num_arguments; i++) {
    if (metadata->arguments[i].kind == halide_argument_kind_output_buffer)
      for (size_t n = 0; n < counts[i]; n++) {
        hash = (hash ^ load(element(&buffers[i], n), buffers[i].type.bits)) * 0x9E3779B97F4A7C15ULL;
        hash ^= hash >> 32;
      }
    free(blocks[i]);
  }
  printf("%s %d %08lx\n", metadata->name, status, (unsigned long)(hash & 0xFFFFFFFF));
  return words;
}

int main(int count, char **words) {
  for (char **next = words + 1; next < words + count; next = run(next, 1)) run(next, 0);
  return 0;
}
