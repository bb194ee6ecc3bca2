// One lock, one condition and threads, from whichever system this is.

#ifdef OXY_POSIX_THREADS
#define OXY_THREADS
static pthread_mutex_t oxy_mutex = PTHREAD_MUTEX_INITIALIZER;

// It is never held for long, and waking from sleep would take longer.
static void oxy_lock(void) {
  for (int tries = 0; tries < 200; tries++)
    if (pthread_mutex_trylock(&oxy_mutex) == 0) return;
  pthread_mutex_lock(&oxy_mutex);
}

static void oxy_unlock(void) { pthread_mutex_unlock(&oxy_mutex); }
#elif defined(OXY_WINDOWS_THREADS)
#define OXY_THREADS
void OXY_WINAPI AcquireSRWLockExclusive(void **lock);
void OXY_WINAPI ReleaseSRWLockExclusive(void **lock);
static void *oxy_mutex;
static void oxy_lock(void) { AcquireSRWLockExclusive(&oxy_mutex); }
static void oxy_unlock(void) { ReleaseSRWLockExclusive(&oxy_mutex); }
#else
static void oxy_lock(void) {}
static void oxy_unlock(void) {}
#endif

#if defined(OXY_THREADS) && !defined(OXY_NO_RUNTIME)
enum { OXY_STACK_BYTES = 0x800000 };
static void oxy_work(int worker);

#ifdef OXY_POSIX_THREADS
static void oxy_forget_workers(void);
typedef pthread_t oxy_thread;
static pthread_cond_t oxy_condition = PTHREAD_COND_INITIALIZER;
static int oxy_watches_forks;

static void oxy_sleep(void) { pthread_cond_wait(&oxy_condition, &oxy_mutex); }
static void oxy_wake_all(void) { pthread_cond_broadcast(&oxy_condition); }
static void oxy_yield(void) { sched_yield(); }
static void oxy_join(oxy_thread thread) { pthread_join(thread, NULL); }

static void oxy_after_fork(void) {
  pthread_cond_init(&oxy_condition, NULL);
  oxy_forget_workers();
  oxy_unlock();
}

static void *oxy_thread_main(void *worker) {
  oxy_work((int)(uintptr_t)worker);
  return NULL;
}

static int oxy_spawn(oxy_thread *thread, int worker) {
  pthread_attr_t attributes;
  if (!oxy_watches_forks) pthread_atfork(oxy_lock, oxy_unlock, oxy_after_fork);
  oxy_watches_forks = 1;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, OXY_STACK_BYTES);
  int error = pthread_create(thread, &attributes, oxy_thread_main, (void *)(uintptr_t)worker);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

static int oxy_cores(void) {
#ifdef __linux__
  cpu_set_t allowed;
  int count = 0;
  if (sched_getaffinity(0, sizeof(cpu_set_t), &allowed) != 0) return 1;
  for (size_t bit = 0; bit < 8 * sizeof(cpu_set_t); bit++)
    count += ((const uint8_t *)&allowed)[bit / 8] >> bit % 8 & 1;
  return count;
#else
  return (int)sysconf(_SC_NPROCESSORS_ONLN);
#endif
}
#else
int OXY_WINAPI SleepConditionVariableSRW(void **condition, void **lock, uint32_t ms, uint32_t flags);
void OXY_WINAPI WakeAllConditionVariable(void **condition);
int OXY_WINAPI SwitchToThread(void);
uint32_t OXY_WINAPI WaitForSingleObject(void *handle, uint32_t ms);
int OXY_WINAPI CloseHandle(void *handle);
void *OXY_WINAPI CreateThread(void *security, size_t stack, uint32_t (OXY_WINAPI *start)(void *),
                              void *argument, uint32_t flags, uint32_t *id);
uint32_t OXY_WINAPI GetActiveProcessorCount(uint16_t group);

typedef void *oxy_thread;
static void *oxy_condition;

static void oxy_sleep(void) { SleepConditionVariableSRW(&oxy_condition, &oxy_mutex, 0xFFFFFFFFU, 0); }
static void oxy_wake_all(void) { WakeAllConditionVariable(&oxy_condition); }
static void oxy_yield(void) { SwitchToThread(); }
static int oxy_cores(void) { return (int)GetActiveProcessorCount(0xFFFF); }

static void oxy_join(oxy_thread thread) {
  WaitForSingleObject(thread, 0xFFFFFFFFU);
  CloseHandle(thread);
}

static uint32_t OXY_WINAPI oxy_thread_main(void *worker) {
  oxy_work((int)(uintptr_t)worker);
  return 0;
}

// The flag has the stack reserved rather than committed.
static int oxy_spawn(oxy_thread *thread, int worker) {
  void *argument = (void *)(uintptr_t)worker;
  *thread = CreateThread(NULL, OXY_STACK_BYTES, oxy_thread_main, argument, 0x10000, NULL);
  return *thread != NULL;
}
#endif
#endif
