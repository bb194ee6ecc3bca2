// What a C compiler needs before the rest. `translated.h` takes its place for LLVM.

#define OXY_OWN_DECLARATIONS
#if defined(__linux__) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif

// A multiplication and an addition are fused only where the text calls `fma`.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#elif defined(_MSC_VER) && !defined(__clang__)
#pragma fp_contract(off)
#else
#pragma STDC FP_CONTRACT OFF
#endif

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if !defined(__GNUC__) || defined(OXY_NO_THREADS)
#elif defined(_WIN32)
#define OXY_WINDOWS_THREADS
#elif (defined(__unix__) || defined(__APPLE__)) && !defined(__wasm__)
#define OXY_POSIX_THREADS
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#ifdef __GNUC__
#define OXY_IMPORT static __attribute__((unused))
#define OXY_LOAD(at, seen) __atomic_load(at, seen, __ATOMIC_RELAXED)
#define OXY_SWAP(at, seen, value) \
  __atomic_compare_exchange(at, seen, value, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
#define oxy_peek(at) __atomic_load_n(at, __ATOMIC_RELAXED)
#define oxy_poke(at, value) __atomic_store_n(at, value, __ATOMIC_RELAXED)
#else
#define OXY_IMPORT static
#define OXY_LOAD(at, seen) (*(seen) = *(at))
#define OXY_SWAP(at, seen, value) (*(at) = *(value), 1)
#endif

// Without weak symbols, define OXY_NO_RUNTIME for all of a program's pipelines but one.
#if defined(__GNUC__) && !defined(_WIN32)
#define OXY_HOOK __attribute__((weak))
#else
#define OXY_HOOK
#endif

#ifdef _WIN32
#define OXY_WINAPI __stdcall
#endif

#define oxy_write(stream, text) fputs(text, (stream) == 1 ? stdout : stderr)
