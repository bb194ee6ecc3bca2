// The part of each system's C library that the support code uses, for `c_to_llvm`, which reads no
// headers. `portable.h` takes its place for a C compiler.

#define NULL ((void *)0)
#define OXY_IMPORT
#define OXY_HOOK __weak
#define OXY_WINAPI

void *malloc(size_t bytes);
void free(void *memory);
void *memcpy(void *to, const void *from, size_t bytes);
void *memset(void *to, int byte, size_t bytes);
size_t strlen(const char *text);
char *getenv(const char *name);
int atoi(const char *text);
double strtod(const char *text, char **end);

#ifdef _WIN32
#define OXY_WINDOWS_THREADS
// Visual Studio's `snprintf` exists only in its headers.
char *_gcvt(double value, int digits, char *text);
char *_fcvt(double value, int decimals, int *point, int *is_negative);
int _write(int stream, const void *bytes, uint32_t count);
#define write _write
#else
int snprintf(char *text, size_t room, const char *format, ...);
intptr_t write(int stream, const void *bytes, size_t count);
#endif

static void oxy_write(int stream, const char *text) { write(stream, text, strlen(text)); }

#if defined(__unix__) || defined(__APPLE__)
#define OXY_POSIX_THREADS
// At least as large as any system's.
typedef struct { int64_t words[16]; } pthread_mutex_t;
typedef struct { int64_t words[16]; } pthread_cond_t;
typedef struct { int64_t words[16]; } pthread_attr_t;
typedef struct { int64_t words[16]; } cpu_set_t;
typedef uintptr_t pthread_t;
#ifdef __APPLE__
#define PTHREAD_MUTEX_INITIALIZER {{0x32AAABA7}}
#define PTHREAD_COND_INITIALIZER {{0x3CB0B1BB}}
#define _SC_NPROCESSORS_ONLN 58
intptr_t sysconf(int name);
#else
#define PTHREAD_MUTEX_INITIALIZER {{0}}
#define PTHREAD_COND_INITIALIZER {{0}}
#define MADV_HUGEPAGE 14
int madvise(void *start, size_t bytes, int advice);
int sched_getaffinity(int process, size_t bytes, cpu_set_t *cores);
#endif
int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_trylock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);
int pthread_cond_init(pthread_cond_t *condition, const void *attributes);
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
int pthread_cond_broadcast(pthread_cond_t *condition);
int pthread_attr_init(pthread_attr_t *attributes);
int pthread_attr_setstacksize(pthread_attr_t *attributes, size_t bytes);
int pthread_attr_destroy(pthread_attr_t *attributes);
int pthread_create(pthread_t *, const pthread_attr_t *, void *(*start)(void *), void *);
int pthread_join(pthread_t thread, void **result);
int pthread_atfork(void (*before)(void), void (*parent)(void), void (*child)(void));
int sched_yield(void);
#endif

#ifdef __riscv
uintptr_t getauxval(uintptr_t name);
#endif

// These are in `primitives.ll`.
uint32_t oxy_peek(const uint32_t *at);
void oxy_poke(uint32_t *at, uint32_t value);
