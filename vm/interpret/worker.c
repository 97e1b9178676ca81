// One host thread's share of a launch. It takes the grid's clusters in order and normally runs each
// to its end. Only when all that it holds are waiting for other blocks does it make more resident,
// up to what a GPU would hold; so memory follows need, and never the size of the grid.
#include <fenv.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "base/mem.h"
#include "vm/interpret/address.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

enum {
  ROUNDS_BEFORE_ADMITTING = 128,
  ROUNDS_BETWEEN_YIELDS = 8,
  DOZE_NS = 20000,
};

typedef struct shift {
  vm_worker *worker;
  vm_cluster *resident; // Oldest first.
  vm_cluster *spare;
  uint64_t resident_count;
  uint32_t idle_rounds;
} shift;

static bool claim(shift *s) {
  vm_grid *grid = s->worker->grid;
  if (s->worker->unstarted < s->worker->unclaimed) return true;
  if (s->worker->unclaimed == grid->cluster_count || !vm_may_continue(s->worker, NULL, NULL))
    return false;
  s->worker->unstarted =
      min_u64(atomic_fetch_add(&grid->next_cluster, grid->batch), grid->cluster_count);
  s->worker->unclaimed = min_u64(s->worker->unstarted + grid->batch, grid->cluster_count);
  return s->worker->unstarted < s->worker->unclaimed;
}

static void admit(shift *s, uint64_t count) {
  vm_cluster **last = &s->resident;
  while (*last != NULL) last = &(*last)->next;
  for (; count > 0 && claim(s); count--) {
    vm_cluster *cluster = s->spare != NULL ? s->spare : vm_cluster_create(s->worker);
    if (cluster == NULL) return;
    s->spare = cluster->next;
    cluster->next = NULL;
    *last = cluster;
    last = &cluster->next;
    s->resident_count++;
    vm_cluster_start(s->worker, cluster, s->worker->unstarted++);
  }
}

static void retire(shift *s, vm_cluster **link) {
  vm_cluster *cluster = *link;
  vm_cluster_end(s->worker->grid, cluster);
  *link = cluster->next;
  cluster->next = s->spare;
  s->spare = cluster;
  s->resident_count--;
  s->idle_rounds = 0;
}

// Gives each resident cluster a turn, and returns why they gave way.
static uint32_t run_round(shift *s) {
  uint32_t yields = 0;
  for (vm_cluster **link = &s->resident; *link != NULL && !s->worker->stopped;) {
    if (vm_cluster_run(s->worker, *link)) {
      retire(s, link);
    } else {
      yields |= s->worker->yields;
      link = &(*link)->next;
    }
  }
  return yields;
}

static uint64_t room(const shift *s) {
  const vm_grid *grid = s->worker->grid;
  const occupancy_request request = {.block_threads = grid->block_threads};
  uint64_t blocks = (uint64_t)vm_model_now()->multiprocessors *
                    occupancy_calculate(vm_model_limits(), &request).blocks;
  uint64_t most = grid->launch->cooperative ? grid->cluster_count : blocks / grid->cluster_blocks;
  return most - min_u64(most, s->resident_count);
}

static void wait_for_others(shift *s, uint32_t yields) {
  const vm_grid *grid = s->worker->grid;
  if (yields == VM_SLEEPING) nanosleep(&(struct timespec){.tv_nsec = DOZE_NS}, NULL);
  // Code built without optimisation may be waiting with plain loads, which look merely busy.
  bool may_wait = (yields & VM_POLLS_GLOBAL) != 0 || yields == VM_BUSY;
  if (!may_wait) return;
  s->idle_rounds++;
  if (grid->launch->cooperative && (yields & VM_POLLS_GLOBAL) != 0)
    admit(s, ceil_div(s->resident_count, 4));
  if (s->idle_rounds % ROUNDS_BEFORE_ADMITTING == 0) admit(s, min_u64(s->resident_count, room(s)));
  if (s->idle_rounds % ROUNDS_BETWEEN_YIELDS == 0) sched_yield();
}

static void run_shift(vm_worker *worker) {
  shift s = {.worker = worker};
  while (!worker->stopped) {
    if (s.resident == NULL) admit(&s, 1);
    if (s.resident == NULL) break;
    worker->goes_straight_on = s.resident_count == 1 && worker->unstarted < worker->unclaimed &&
                               worker->grid->cluster_blocks == 1;
    uint32_t yields = run_round(&s);
    if (yields != 0 && vm_cluster_may_continue(worker, s.resident)) wait_for_others(&s, yields);
  }
  while (s.resident != NULL) retire(&s, &s.resident);
  while (s.spare != NULL) {
    vm_cluster *cluster = s.spare;
    s.spare = cluster->next;
    vm_cluster_destroy(worker->grid, cluster);
  }
}

// Kernels need the default floating-point environment, and the host program must keep its own.
static void run_isolated(vm_worker *worker) {
#if defined(__x86_64__)
  enum { DEFAULT_CONTROL = 0x1F80 };
  unsigned saved = _mm_getcsr();
  _mm_setcsr(DEFAULT_CONTROL);
  run_shift(worker);
  _mm_setcsr(saved);
#else
  fenv_t saved;
  fegetenv(&saved);
  fesetenv(FE_DFL_ENV);
  run_shift(worker);
  fesetenv(&saved);
#endif
}

void vm_work(void *grid) {
  vm_worker worker = {.grid = grid};
  const vm_stepper *stepper = worker.grid->watching.stepper;
  if (stepper != NULL) worker.ticks = stepper->start.ticks;
  worker.spare_frames = mem_calloc(worker.grid->image->ir->reached_count, sizeof(vm_frame *));
  if (worker.spare_frames == NULL) {
    vm_raise_out_of_memory(&worker);
    return;
  }
  run_isolated(&worker);
  while (worker.made_frames != NULL) {
    vm_frame *frame = worker.made_frames;
    worker.made_frames = frame->next_made;
    mem_aligned_free(frame);
  }
  mem_free(worker.spare_frames);
  mem_free(worker.textures);
  vm_unpin_all(&worker);
}
