// The default allocator. It keeps large blocks between calls, so that their pages are not faulted
// in again.

#ifndef OXY_NO_RUNTIME
enum { OXY_LEAST_KEPT = 0x8000, OXY_MOST_KEPT_BLOCKS = 1024, OXY_HUGE_PAGE = 0x200000 };

// Lies just before the memory that is handed out.
struct oxy_block {
  void *allocation;
  size_t bytes;
  struct oxy_block *next;
};

// The one freed last is first.
static struct oxy_block *oxy_kept_blocks;

static void oxy_free_blocks(struct oxy_block *block) {
  while (block) {
    struct oxy_block *next = block->next;
    free(block->allocation);
    block = next;
  }
}

static struct oxy_block *oxy_take_kept_block(size_t bytes) {
  oxy_lock();
  struct oxy_block **link = &oxy_kept_blocks;
  while (*link && ((*link)->bytes < bytes || (*link)->bytes - bytes > bytes / 4)) link = &(*link)->next;
  struct oxy_block *block = *link;
  if (block) *link = block->next;
  oxy_unlock();
  return block;
}

OXY_HOOK void oxy_release_scratch(void) {
  oxy_lock();
  struct oxy_block *blocks = oxy_kept_blocks;
  oxy_kept_blocks = NULL;
  oxy_unlock();
  oxy_free_blocks(blocks);
}

OXY_HOOK void *halide_default_malloc(void *user_context, size_t bytes) {
  (void)user_context;
  struct oxy_block *block = bytes >= OXY_LEAST_KEPT ? oxy_take_kept_block(bytes) : NULL;
  if (block) return block + 1;
  size_t alignment = 128;
#ifdef MADV_HUGEPAGE
  if (bytes >= OXY_HUGE_PAGE) alignment = OXY_HUGE_PAGE;
#endif
  // Halide's own code may read a little past the end.
  size_t total = bytes + alignment + 256;
  if (total < bytes) return NULL;
  uint8_t *allocation = (uint8_t *)malloc(total);
  if (!allocation) {
    oxy_release_scratch();
    allocation = (uint8_t *)malloc(total);
    if (!allocation) return NULL;
  }
  uint8_t *page = allocation + (alignment - (uintptr_t)allocation % alignment) % alignment;
#ifdef MADV_HUGEPAGE
  if (alignment == OXY_HUGE_PAGE) madvise(page, bytes, MADV_HUGEPAGE);
#endif
  block = (struct oxy_block *)(void *)(page + 128) - 1;
  block->allocation = allocation;
  block->bytes = bytes;
  return block + 1;
}

// Keeps up to 1 GiB, or 128 MiB where addresses are 32 bits.
OXY_HOOK void halide_default_free(void *user_context, void *memory) {
  (void)user_context;
  if (!memory) return;
  struct oxy_block *block = (struct oxy_block *)memory - 1;
  size_t room = sizeof(void *) > 4 ? 0x40000000 : 0x8000000;
  block->next = NULL;
  if (block->bytes >= OXY_LEAST_KEPT && block->bytes <= room) {
    oxy_lock();
    block->next = oxy_kept_blocks;
    oxy_kept_blocks = block;
    struct oxy_block **link = &oxy_kept_blocks;
    for (int count = 0; *link && (*link)->bytes <= room && count < OXY_MOST_KEPT_BLOCKS; count++) {
      room -= (*link)->bytes;
      link = &(*link)->next;
    }
    block = *link;
    *link = NULL;
    oxy_unlock();
  }
  oxy_free_blocks(block);
}
#endif
