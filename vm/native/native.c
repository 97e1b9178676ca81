// Decides when a kernel is compiled. Once it has been interpreted for a moment, LLVM starts on
// processor time that nothing else wants. If it gets none, and the kernel goes on to run for
// several times what compiling it takes, LLVM starts again as an equal. A large kernel gets a draft
// first, and then the same happens again. A program that ends before LLVM does would never gain, so
// the cache adds up a kernel's runs, and once they are long enough the next one waits for LLVM.
#include "vm/native/native.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/settings.h"
#include "base/thread.h"
#include "loader/jit/run_times.h"
#include "vm/interpret/tier.h"
#include "vm/native/variant.h"

// In nanoseconds of launches: for any kernel, and for each of its ops.
enum { WARM = 4000000, WARM_PER_OP = 10000 };
// The same with two processors. With more, the one that LLVM takes is missed that much less.
enum { HOT = 150000000, HOT_PER_OP = 500000, HOT_PER_DRAFTED_OP = 100000 };
// Starting LLVM takes the program a few milliseconds, so each start must first be earned by this
// much interpreting, of any kernels.
enum { EARNED = 80000000, EARNED_PER_OP = 40000 };
// In nanoseconds of earlier runs: a quarter of what LLVM takes. A draft has less to gain.
enum { OVERDUE = 8000000, OVERDUE_PER_OP = 75000, DRAFT_PATIENCE = 4 };
// What a wait that brought no code must be made up by.
#define DEBT_NS INT64_C(120000000000)
enum { BETWEEN_LOOKS = 250000, MOST_SHAPES = 16, WAIT_MILLISECONDS = 5, LEAST_DRAFTED_OPS = 250 };

// Of its next code. Until it is READY or REFUSED, it may have a draft.
typedef enum stage { COLD_YET, IDLY_COMPILING, COMPILING, READY, REFUSED } stage;

typedef struct entry {
  vm_variant variant;
  _Atomic(stage) stage;
  uint64_t spent_ns;
  uint64_t unrecorded_ns;      // Of that, what the cache has yet to be told.
  _Atomic uint64_t counted_ns; // Up to when a running launch has been added to that.
  bool wants_draft;
  char *refusal;
  struct entry *next; // Of the kernel's.
  struct entry *next_compiling;
} entry;

// The lock guards these, each image's list of entries, and every entry that is not READY.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry *compiling;
static uint64_t earned_ns;
static size_t processors;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void give_lock(void) { pthread_mutex_unlock(&lock); }

// The driver holds its own lock when it frees a kernel. Registering first makes a fork take this
// one last too.
__attribute__((constructor(101))) static void watch_forks(void) {
  pthread_atfork(take_lock, give_lock, give_lock);
}

static bool is_compiling(const entry *e) {
  return e->stage == IDLY_COMPILING || e->stage == COMPILING;
}

static bool has_code(const entry *e) { return e->variant.compiled.code != NULL; }

// Moves to `next`, unless the step that leads there has failed.
static void move_on(entry *e, ptxvm_status status, stage next) {
  if (is_compiling(e)) LL_DELETE2(compiling, e, next_compiling);
  if (status != PTXVM_OK) {
    mem_free(e->refusal);
    e->refusal = mem_strdup(ptxvm_last_error()->message);
  }
  e->stage = status == PTXVM_OK ? next : REFUSED;
  if (is_compiling(e)) LL_PREPEND2(compiling, e, next_compiling);
}

static void finish(entry *e) {
  ptxvm_status status = vm_variant_finish(&e->variant);
  e->wants_draft = false;
  e->spent_ns = e->unrecorded_ns = 0;
  if (status == PTXVM_OK && jit_run_time_of(e->variant.key) != 0)
    jit_run_time_set(e->variant.key, 0);
  move_on(e, status, e->variant.job_is_draft ? COLD_YET : READY);
}

// Takes in the jobs that have ended. Returns how many are left.
static size_t collect(void) {
  size_t count = 0;
  for (entry *e = compiling, *next = NULL; e != NULL; e = next) {
    next = e->next_compiling;
    if (vm_job_has_ended(&e->variant.job, 0)) finish(e);
    count += is_compiling(e);
  }
  return count;
}

static void free_entries(void *list) {
  take_lock();
  collect(); // The next process may want them.
  for (entry *e = list, *next = NULL; e != NULL; e = next) {
    next = e->next;
    move_on(e, PTXVM_OK, REFUSED);
    vm_variant_free(&e->variant);
    mem_free(e->refusal);
    mem_free(e);
  }
  give_lock();
}

// NULL if memory is short, or if the kernel already has `most`.
static entry *entry_for(const vm_grid *grid, size_t most) {
  vm_attachment *attachment = grid->image->attachment;
  const uint32_t *shape = grid->launch->block;
  bool has_clusters = grid->cluster_blocks > 1;
  size_t count = 0;
  for (entry *e = attachment->state; e != NULL; e = e->next, count++) {
    if (memcmp(e->variant.shape, shape, sizeof e->variant.shape) == 0 &&
        e->variant.has_clusters == has_clusters)
      return e;
  }
  entry *e = count < most ? mem_calloc(1, sizeof *e) : NULL;
  if (e == NULL) return NULL;
  e->variant = (vm_variant){
      .ir = grid->image->ir, .shape = {shape[0], shape[1], shape[2]}, .has_clusters = has_clusters};
  e->next = attachment->state;
  *attachment = (vm_attachment){e, free_entries};
  vm_variant_look_up(&e->variant);
  if (e->variant.is_final) e->stage = READY;
  e->wants_draft = !has_code(e) && grid->image->ir->entry->op_count >= LEAST_DRAFTED_OPS;
  return e;
}

static void compile(entry *e, bool is_urgent, bool is_draft) {
  move_on(e, vm_variant_compile(&e->variant, (vm_job_kind){is_urgent, is_draft}),
          is_urgent ? COMPILING : IDLY_COMPILING);
}

static void warm_up(entry *e, uint64_t now) {
  uint64_t passed = now - min_u64(now, e->counted_ns);
  e->spent_ns += passed;
  e->unrecorded_ns += passed;
  earned_ns += passed;
  e->counted_ns = now;
  uint64_t ops = e->variant.ir->entry->op_count;
  size_t jobs = collect();
  if (e->unrecorded_ns >= max_u64(WARM, e->spent_ns / 8)) {
    jit_run_time_set(e->variant.key, jit_run_time_of(e->variant.key) + (int64_t)e->unrecorded_ns);
    e->unrecorded_ns = 0;
  }
  if (e->stage > IDLY_COMPILING || e->spent_ns < WARM + ops * WARM_PER_OP) return;
  uint64_t price = EARNED + ops * EARNED_PER_OP;
  uint64_t hot = HOT + ops * (e->wants_draft ? HOT_PER_DRAFTED_OP : HOT_PER_OP);
  bool is_hot = e->spent_ns > 2 * hot / max_u64(processors, 2);
  if (e->stage == IDLY_COMPILING) {
    if (is_hot && vm_job_is_starved(&e->variant.job)) compile(e, true, e->wants_draft);
  } else if (e->spent_ns > hot || (earned_ns >= price && jobs < processors)) {
    earned_ns -= min_u64(earned_ns, price);
    compile(e, is_hot, e->wants_draft);
  }
}

// The wait does not count towards the launch's time-out.
static void await_job(entry *e, vm_grid *grid) {
  const atomic_bool *cancel = grid->launch->cancel;
  const uint64_t start = clock_now_ns();
  while (e->stage == COMPILING && (cancel == NULL || !atomic_load(cancel))) {
    const vm_job job = e->variant.job;
    give_lock();
    vm_job_has_ended(&job, WAIT_MILLISECONDS);
    take_lock();
    collect();
  }
  if (grid->deadline_ns != 0) grid->deadline_ns += clock_now_ns() - start;
}

// At a kernel's first launch.
static void heed_earlier_runs(entry *e, vm_grid *grid) {
  const uint64_t overdue = OVERDUE + e->variant.ir->entry->op_count * (uint64_t)OVERDUE_PER_OP;
  if (jit_run_time_of(e->variant.key) < (int64_t)overdue * (has_code(e) ? DRAFT_PATIENCE : 1))
    return;
  compile(e, true, false);
  if (e->stage == COMPILING) jit_run_time_set(e->variant.key, -DEBT_NS);
  await_job(e, grid);
}

static void begin_lazily(vm_grid *grid) {
  error_hold();
  take_lock();
  if (processors == 0) processors = thread_processor_count();
  entry *e = entry_for(grid, MOST_SHAPES);
  collect();
  if (e != NULL && e->stage == COLD_YET && e->counted_ns == 0) heed_earlier_runs(e, grid);
  if (e != NULL && e->stage < READY) e->counted_ns = clock_now_ns();
  grid->tier_state = e != NULL && (e->stage != REFUSED || has_code(e)) ? e : NULL;
  give_lock();
  error_unhold();
}

static void tell_refusal(const vm_grid *grid, const char *reason) {
  char remark[ERROR_MESSAGE_BYTES];
  snprintf(remark, sizeof remark, "kernel '%.1000s' stays interpreted: %.1000s",
           grid->image->ir->entry->function->name, reason != NULL ? reason : "out of host memory");
  if (grid->launch->remark != NULL) grid->launch->remark(remark);
}

static void begin_with_code(vm_grid *grid, bool is_draft) {
  take_lock();
  entry *e = entry_for(grid, SIZE_MAX);
  if (e != NULL) await_job(e, grid);
  if (e != NULL && e->stage <= IDLY_COMPILING && !(is_draft && has_code(e))) {
    compile(e, true, is_draft);
    await_job(e, grid);
  }
  if (e != NULL) e->counted_ns = clock_now_ns();
  grid->tier_state = e != NULL && has_code(e) ? e : NULL;
  bool is_refused = e == NULL || (!has_code(e) && !is_compiling(e));
  give_lock();
  if (is_refused) tell_refusal(grid, e != NULL ? e->refusal : NULL);
}

static void begin_eagerly(vm_grid *grid) { begin_with_code(grid, false); }
static void begin_hastily(vm_grid *grid) { begin_with_code(grid, true); }

static void look_in_on(entry *e, uint64_t least_ns) {
  uint64_t now = e->stage < READY ? clock_now_ns() : 0;
  if (now <= e->counted_ns + least_ns || pthread_mutex_trylock(&lock) != 0) return;
  warm_up(e, now);
  give_lock();
}

static void end(vm_grid *grid) { look_in_on(grid->tier_state, 0); }

static bool look_in(vm_grid *grid) {
  look_in_on(grid->tier_state, BETWEEN_LOOKS);
  return has_code(grid->tier_state);
}

static const vm_variant_code *code_of(const vm_grid *grid) {
  return &((const entry *)grid->tier_state)->variant.compiled;
}

static void start_block(vm_grid *grid, vm_block *block) {
  if (look_in(grid)) vm_native_start(block, code_of(grid));
}

static void start_hastily(vm_grid *grid, vm_block *block) {
  uint32_t turns = block->index[0] * block->index[0];
  if (turns == 0) vm_native_start(block, code_of(grid));
  for (uint32_t i = 0; turns != 0 && i < grid->bundle_count; i++)
    block->bundles[i]->pace.fuel = turns;
}

static void adopt(vm_bundle *bundle, const vm_op *loop) {
  vm_native_adopt(bundle, loop, code_of(bundle->worker->grid));
}

#define TIER(begin, start)                                                                         \
  { begin, end, start, look_in, adopt, vm_native_advance, vm_native_unstick, VM_SHARED_SLACK }
static const vm_tier LAZY = TIER(begin_lazily, start_block);
static const vm_tier EAGER = TIER(begin_eagerly, start_block);
const vm_tier vm_native_hasty_tier = TIER(begin_hastily, start_hastily);

ptxvm_status vm_native_choose(vm_launch *launch) {
  const char *tier = setting_text("PTXVM_VM_TIER");
  if (tier == NULL || strcmp(tier, "auto") == 0) {
    launch->tier = &LAZY;
  } else if (strcmp(tier, "native") == 0) {
    launch->tier = &EAGER;
  } else if (strcmp(tier, "interpret") == 0) {
    launch->tier = NULL;
  } else {
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "PTXVM_VM_TIER is '%s', and must be auto, interpret or native", tier);
  }
  return PTXVM_OK;
}

static ptxvm_status find_means(vm_llvm *llvm) {
  vm_launch launch = {0};
  TRY(vm_native_choose(&launch));
  if (launch.tier == NULL)
    return error_set(PTXVM_ERROR_INVALID_STATE, "PTXVM_VM_TIER is 'interpret'");
  if (vm_host_vectors() == VM_VECTORS_NONE)
    return error_set(PTXVM_ERROR_UNSUPPORTED, VM_NO_VECTORS);
  return vm_find_llvm(llvm);
}

bool vm_native_describe(strbuf *out) {
  vm_llvm llvm;
  bool is_there = find_means(&llvm) == PTXVM_OK;
  if (is_there)
    strbuf_printf(out, "%s, compiled by %s", vm_vector_name(vm_host_vectors()), llvm.path);
  if (!is_there) strbuf_puts(out, ptxvm_last_error()->message);
  return is_there;
}
