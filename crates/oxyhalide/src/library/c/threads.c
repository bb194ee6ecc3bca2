// The default thread pool. Everything in it is guarded by the one lock.

#ifndef OXY_NO_RUNTIME
static int oxy_run_tasks(void *user_context, halide_task_t task, int min, int size, uint8_t *closure) {
  int status = 0;
  for (int i = 0; i < size && status == 0; i++) status = halide_do_task(user_context, task, min + i, closure);
  return status;
}

#ifdef OXY_THREADS
enum { OXY_MAX_THREADS = 256, OXY_SPINS = 1000 };

// One parallel loop, on the stack of the thread that started it.
struct oxy_job {
  struct oxy_job *older;
  void *user_context;
  halide_task_t task;
  uint8_t *closure;
  int next, left, running, status;
};

static struct oxy_job *oxy_jobs;
static oxy_thread oxy_workers[OXY_MAX_THREADS];
static int oxy_thread_count;
static int oxy_started;
static int oxy_sleepers;
static int oxy_stopping;
// Counts changes, for the threads that spin without the lock.
static uint32_t oxy_changes;

static int oxy_count_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? atoi(text) : 0;
}

static int oxy_threads(void) {
  if (oxy_thread_count < 1) oxy_thread_count = oxy_count_in("OXY_NUM_THREADS");
  if (oxy_thread_count < 1) oxy_thread_count = oxy_count_in("HL_NUM_THREADS");
  if (oxy_thread_count < 1) oxy_thread_count = oxy_cores();
  if (oxy_thread_count > OXY_MAX_THREADS) oxy_thread_count = OXY_MAX_THREADS;
  return oxy_thread_count < 1 ? 1 : oxy_thread_count;
}

static void oxy_announce(void) {
  oxy_poke(&oxy_changes, oxy_changes + 1);
  if (oxy_sleepers) oxy_wake_all();
}

// Lets go of the lock until something may have changed.
static void oxy_wait(int spins) {
  uint32_t seen = oxy_changes;
  oxy_unlock();
  for (int i = 0; i < spins && oxy_peek(&oxy_changes) == seen; i++) oxy_yield();
  oxy_lock();
  if (oxy_changes != seen) return;
  oxy_sleepers++;
  oxy_sleep();
  oxy_sleepers--;
}

// Runs a share of what is left, without the lock. Shares shrink, so that all end together.
static void oxy_run_share(struct oxy_job *job) {
  int first = job->next, count = 1 + job->left / (4 * oxy_threads());
  job->next += count;
  job->left -= count;
  job->running++;
  oxy_unlock();
  int status = oxy_run_tasks(job->user_context, job->task, first, count, job->closure);
  oxy_lock();
  job->running--;
  if (status != 0 && job->status == 0) job->status = status;
  if (status != 0) job->left = 0;
}

// Helps with a job that is newer than `own`, if one has work.
static int oxy_help(struct oxy_job *own) {
  struct oxy_job *job = oxy_jobs;
  while (job != own && job->left == 0) job = job->older;
  if (job == own) return 0;
  oxy_run_share(job);
  if (job->left == 0 && job->running == 0) oxy_announce();
  return 1;
}

static void oxy_work(int worker) {
  oxy_lock();
  while (!oxy_stopping) {
    if (worker + 1 >= oxy_threads()) oxy_wait(0);
    else if (!oxy_help(NULL)) oxy_wait(OXY_SPINS);
  }
  oxy_unlock();
}

#ifdef OXY_POSIX_THREADS
static void oxy_forget_workers(void) {
  oxy_jobs = NULL;
  oxy_started = oxy_sleepers = oxy_stopping = 0;
}
#endif

OXY_HOOK int halide_default_do_par_for(void *user_context, halide_task_t task, int min, int size, uint8_t *closure) {
  if (size <= 1) return oxy_run_tasks(user_context, task, min, size, closure);
  struct oxy_job job;
  job.user_context = user_context;
  job.task = task;
  job.closure = closure;
  job.next = min;
  job.left = size;
  job.running = job.status = 0;
  oxy_lock();
  // If a thread cannot be started, the others do its share.
  while (!oxy_stopping && oxy_started + 1 < oxy_threads() && oxy_spawn(&oxy_workers[oxy_started], oxy_started))
    oxy_started++;
  job.older = oxy_jobs;
  oxy_jobs = &job;
  oxy_announce();
  while (job.left > 0) oxy_run_share(&job);
  while (job.running > 0)
    if (!oxy_help(&job)) oxy_wait(OXY_SPINS);
  struct oxy_job **link = &oxy_jobs;
  while (*link != &job) link = &(*link)->older;
  *link = job.older;
  oxy_unlock();
  return job.status;
}

OXY_HOOK int halide_get_num_threads(void) {
  oxy_lock();
  int count = oxy_threads();
  oxy_unlock();
  return count;
}

OXY_HOOK int halide_set_num_threads(int count) {
  oxy_lock();
  int old = oxy_threads();
  oxy_thread_count = count;
  oxy_unlock();
  return old;
}

OXY_HOOK void halide_shutdown_thread_pool(void) {
  oxy_lock();
  if (!oxy_stopping) {
    int started = oxy_started;
    oxy_stopping = 1;
    oxy_announce();
    oxy_unlock();
    for (int i = 0; i < started; i++) oxy_join(oxy_workers[i]);
    oxy_lock();
    oxy_started = oxy_stopping = 0;
  }
  oxy_unlock();
}
#else
OXY_HOOK int halide_default_do_par_for(void *user_context, halide_task_t task, int min, int size, uint8_t *closure) {
  return oxy_run_tasks(user_context, task, min, size, closure);
}

OXY_HOOK int halide_get_num_threads(void) { return 1; }

OXY_HOOK int halide_set_num_threads(int count) {
  (void)count;
  return 1;
}

OXY_HOOK void halide_shutdown_thread_pool(void) {}
#endif
#endif
