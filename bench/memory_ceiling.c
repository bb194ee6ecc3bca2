// The most random reads a second that one core can make, with no hashing: Ethash's ceilings.
// cc -O2 -march=native bench/memory_ceiling.c -o /tmp/ceiling && /tmp/ceiling
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { LINE_WORDS = 16, MOST_CHAINS = 128, STEPS = 1 << 15, ROUNDS = 4 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Each chain's next row depends on every line of its last, and is prefetched as soon as it is known.
static inline double reads_per_second(size_t bytes, int lines) {
    uint32_t *table = aligned_alloc(2 << 20, bytes), at[MOST_CHAINS];
    if (!table) exit(2);
    madvise(table, bytes, MADV_HUGEPAGE);
    uint64_t random = 1;
    for (size_t i = 0; i < bytes / 4; i++) table[i] = (random = random * 6364136223846793005 + 1) >> 32;
    size_t row_words = lines * LINE_WORDS, mask = bytes / 4 / row_words - 1;
    for (int chain = 0; chain < MOST_CHAINS; chain++) at[chain] = table[chain] & mask;
    double best = 0;
    for (int round = 0; round < 3 * ROUNDS; round++) {
        int chains = MOST_CHAINS >> round % 3;
        double start = now();
        for (uint32_t step = 0; step < STEPS; step++) {
            for (int chain = 0; chain < chains; chain++) {
                uint32_t next = step * MOST_CHAINS + chain;
                for (int line = 0; line < lines; line++) next += table[at[chain] * row_words + line * LINE_WORDS];
                at[chain] = next &= mask;
                for (int line = 0; line < lines; line++) __builtin_prefetch(&table[next * row_words + line * LINE_WORDS]);
            }
        }
        double rate = (double)STEPS * chains / (now() - start);
        if (rate > best) best = rate;
    }
    free(table);
    return best;
}

int main(void) {
    double cache = reads_per_second(16 << 20, 1), dataset = reads_per_second(1 << 30, 2);
    printf("%.0f light hashes, %.0f items and %.0f full hashes a second\n", cache / 32768, cache / 256, dataset / 64);
}
