// Decides between the general kernel and a specialised one, and keeps the recent launches.
#include "runtime/kernels/launches.h"

#include "base/background.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/settings.h"
#include "runtime/kernels/modules.h"

enum {
  MOST_LAUNCHES = 1024, // Then the oldest goes. Its kernels stay loaded.
  MOST_JOBS = 16,
  RECENT_SOURCES = 64,
  // A call that must compile the general kernel also compiles its own, from this size on.
  SPECIALISED_AT_ONCE_BYTES = 4 << 20,
};

typedef struct known_launch {
  UT_hash_handle hh;
  bool settled; // No better kernel is to come.
  size_t key_bytes;
  _Alignas(8) char bytes[]; // The key, then the part of a kernel_launch that is in use.
} known_launch;

// Plans, if that is still to do, and compiles one specialised kernel.
typedef struct compile_job {
  background_job background;
  struct compile_job *next;
  const ptxvm_device_info *device;
  kernel_planner planner; // NULL if `plan` came with the job.
  kernel_plan plan;
  ptxvm_image image; // None after a failure.
  size_t key_bytes;
  _Alignas(8) char key[];
} compile_job;

typedef struct launch_table {
  module_table modules;
  _Atomic(launch_mode) mode;
  pthread_mutex_t lock; // Guards the rest. No job takes it.
  known_launch *launches;
  compile_job *jobs;
  unsigned recent_sources[RECENT_SOURCES]; // Hashes of specialised kernels that were wanted once.
  unsigned next_recent;
} launch_table;

static ptxvm_status create_table(ptxvm_context context, void **data) {
  const char *mode = setting_text("PTXVM_SPECIALISE");
  const bool waits = mode && strcmp(mode, "wait") == 0, never = mode && strcmp(mode, "never") == 0;
  if (mode && !waits && !never && strcmp(mode, "background") != 0)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "PTXVM_SPECIALISE is '%s', not background, wait or never", mode);
  const ptxvm_context_info *info;
  TRY(ptxvm_context_get_info(context, &info));
  launch_table *table = mem_alloc(sizeof *table);
  if (!table) return PTXVM_ERROR_OUT_OF_MEMORY;
  *table = (launch_table){.modules = {context, info->device, PTHREAD_MUTEX_INITIALIZER, NULL},
                          .mode = waits   ? LAUNCH_WAITS
                                  : never ? LAUNCH_STAYS_GENERAL
                                          : LAUNCH_IN_BACKGROUND,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
  *data = table;
  return PTXVM_OK;
}

static void free_job(compile_job *job) {
  background_cancel(&job->background);
  if (job->image.bits) ptxvm_image_release(job->image);
  strbuf_free(&job->plan.source);
  mem_free(job);
}

static void forget(launch_table *table, known_launch *known) {
  HASH_DEL(table->launches, known);
  mem_free(known);
}

static void destroy_table(void *data) {
  launch_table *table = data;
  // The newest goes first, so that none starts while the one that is running is waited for.
  for (compile_job *next; table->jobs; table->jobs = next) {
    next = table->jobs->next;
    free_job(table->jobs);
  }
  while (table->launches) forget(table, table->launches);
  modules_forget(&table->modules);
  mem_free(table);
}

static const ptxvm_attachment_type table_type = {.create = create_table, .destroy = destroy_table};

ptxvm_status launch_set_mode(ptxvm_context context, launch_mode mode) {
  void *table;
  TRY(ptxvm_context_get_attachment(context, &table_type, &table));
  ((launch_table *)table)->mode = mode;
  return PTXVM_OK;
}

// ---- The launches ----

static size_t used_bytes(const kernel_launch *launch) {
  return offsetof(kernel_launch, plan) + launch->plan_bytes;
}

typedef enum { UNKNOWN, PROVISIONAL, SETTLED } familiarity;

static familiarity recall(launch_table *table, const launch_request *request,
                          kernel_launch *launch) {
  familiarity result = UNKNOWN;
  known_launch *known;
  pthread_mutex_lock(&table->lock);
  HASH_FIND(hh, table->launches, request->key, request->key_bytes, known);
  if (known) {
    const char *kept = known->bytes + known->key_bytes;
    memcpy(launch, kept, offsetof(kernel_launch, plan));
    memcpy(launch, kept, used_bytes(launch));
    result = known->settled ? SETTLED : PROVISIONAL;
  }
  pthread_mutex_unlock(&table->lock);
  return result;
}

static ptxvm_status remember(launch_table *table, const void *key, size_t key_bytes,
                             const kernel_launch *launch, bool settled) {
  known_launch *old, *known = mem_alloc(sizeof *known + key_bytes + used_bytes(launch));
  if (!known) return PTXVM_ERROR_OUT_OF_MEMORY;
  *known = (known_launch){.settled = settled, .key_bytes = key_bytes};
  memcpy(known->bytes, key, key_bytes);
  memcpy(known->bytes + key_bytes, launch, used_bytes(launch));
  pthread_mutex_lock(&table->lock);
  HASH_FIND(hh, table->launches, key, key_bytes, old);
  if (old || HASH_COUNT(table->launches) == MOST_LAUNCHES)
    forget(table, old ? old : table->launches);
  HASH_ADD_KEYPTR(hh, table->launches, known->bytes, key_bytes, known);
  const bool added = HASH_ADDED(known);
  pthread_mutex_unlock(&table->lock);
  if (added) return PTXVM_OK;
  mem_free(known);
  return PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status make_plan(kernel_planner planner, const void *work,
                              const ptxvm_device_info *device, bool specialised,
                              kernel_plan *plan) {
  strbuf_clear(&plan->source);
  memset(&plan->launch, 0, offsetof(kernel_launch, plan));
  TRY(planner(work, device, specialised, plan));
  return strbuf_status(&plan->source);
}

// ---- The jobs ----

static void run_job(void *argument) {
  compile_job *job = argument;
  error_hold(); // It may run on a caller's thread, whose call succeeds without it.
  if (!job->planner || make_plan(job->planner, job->key, job->device, true, &job->plan) == PTXVM_OK)
    modules_compile(job->device, &job->plan, &job->image);
  error_unhold();
}

// `plan` is NULL for a job that is to make its own. A plan's source moves into the job.
static compile_job *create_job(const launch_table *table, const launch_request *request,
                               kernel_plan *plan) {
  compile_job *job = mem_calloc(1, sizeof *job + request->key_bytes);
  if (!job) return NULL;
  job->background.run = run_job;
  job->background.argument = job;
  job->device = table->modules.device;
  job->planner = plan ? NULL : request->planner;
  job->key_bytes = request->key_bytes;
  memcpy(job->key, request->key, request->key_bytes);
  if (!plan) return job;
  job->plan.family = plan->family;
  job->plan.source = plan->source;
  plan->source = (strbuf){0};
  memcpy(&job->plan.launch, &plan->launch, used_bytes(&plan->launch));
  return job;
}

// Whether a job for this key, or for this source, would be one too many. The caller holds the lock.
static bool is_needless(const launch_table *table, const launch_request *request,
                        const char *source) {
  size_t count = 0;
  for (const compile_job *job = table->jobs; job; job = job->next, count++) {
    if (job->key_bytes == request->key_bytes && !memcmp(job->key, request->key, job->key_bytes))
      return true;
    if (source && !job->planner && strcmp(job->plan.source.data, source) == 0) return true;
  }
  return count >= MOST_JOBS;
}

static bool wants_no_job(launch_table *table, const launch_request *request) {
  pthread_mutex_lock(&table->lock);
  const bool needless = is_needless(table, request, NULL);
  pthread_mutex_unlock(&table->lock);
  return needless;
}

static ptxvm_status post_job(launch_table *table, const launch_request *request,
                             kernel_plan *plan) {
  compile_job *job = create_job(table, request, plan);
  if (!job) return PTXVM_ERROR_OUT_OF_MEMORY;
  pthread_mutex_lock(&table->lock);
  const bool needless = is_needless(table, request, job->plan.source.data);
  if (!needless) {
    LL_PREPEND(table->jobs, job);
    background_post(&job->background);
  }
  pthread_mutex_unlock(&table->lock);
  if (needless) free_job(job);
  return PTXVM_OK;
}

// Loads what a job made, and frees the job. After a failure its work keeps the general kernel.
static ptxvm_status adopt(launch_table *table, compile_job *job) {
  const launch_request request = {.key = job->key, .key_bytes = job->key_bytes};
  kernel_launch *launch = &job->plan.launch;
  error_hold();
  const bool loaded =
      job->image.bits && modules_load(&table->modules, &job->plan, job->image) == PTXVM_OK;
  error_unhold();
  if (!loaded) log_message(PTXVM_LOG_WARNING, "a specialised array kernel could not be made");
  ptxvm_status status = loaded || recall(table, &request, launch) != UNKNOWN
                            ? remember(table, job->key, job->key_bytes, launch, true)
                            : PTXVM_OK;
  free_job(job);
  return status;
}

static compile_job *take_finished_job(launch_table *table) {
  pthread_mutex_lock(&table->lock);
  compile_job *job = table->jobs;
  while (job && !background_is_done(&job->background)) job = job->next;
  if (job) LL_DELETE(table->jobs, job);
  pthread_mutex_unlock(&table->lock);
  return job;
}

// ---- The choice ----

typedef struct search {
  launch_table *table;
  const launch_request *request;
  kernel_plan general, special;
  bool has_special;
} search;

static ptxvm_status plan_one(const search *state, bool specialised, kernel_plan *plan) {
  const launch_request *request = state->request;
  return make_plan(request->planner, request->work ? request->work : request->key,
                   state->table->modules.device, specialised, plan);
}

static ptxvm_status choose(const search *state, const kernel_plan *plan, bool settled,
                           kernel_launch *launch) {
  memcpy(launch, &plan->launch, used_bytes(&plan->launch));
  return remember(state->table, state->request->key, state->request->key_bytes, launch, settled);
}

// Shapes that never recur may still want the same kernel.
static bool source_recurs(launch_table *table, const strbuf *source) {
  unsigned hash;
  HASH_VALUE(source->data, source->length, hash);
  bool found = false;
  pthread_mutex_lock(&table->lock);
  for (size_t i = 0; i < RECENT_SOURCES; i++) found |= table->recent_sources[i] == hash;
  if (!found) table->recent_sources[table->next_recent++ % RECENT_SOURCES] = hash;
  pthread_mutex_unlock(&table->lock);
  return found;
}

// The call has to wait for the general kernel, so its own is compiled meanwhile.
static ptxvm_status compile_both(search *state, kernel_launch *launch) {
  launch_table *table = state->table;
  compile_job *job = create_job(table, state->request, state->has_special ? &state->special : NULL);
  if (!job) return PTXVM_ERROR_OUT_OF_MEMORY;
  background_post(&job->background);
  ptxvm_status status = modules_find(&table->modules, &state->general);
  if (status == PTXVM_OK) status = choose(state, &state->general, false, launch);
  if (status != PTXVM_OK) {
    free_job(job);
    return status;
  }
  background_finish(&job->background);
  TRY(adopt(table, job));
  recall(table, state->request, launch);
  return PTXVM_OK;
}

// If the work has been seen, `launch` holds its general launch.
static ptxvm_status search_launch(search *state, bool seen, kernel_launch *launch) {
  launch_table *table = state->table;
  const launch_request *request = state->request;
  const bool worth = table->mode != LAUNCH_STAYS_GENERAL &&
                     (request->serves_many || request->bytes >= LAUNCH_SPECIALISED_BYTES);
  state->has_special = worth && (request->work || table->mode == LAUNCH_WAITS);
  if (state->has_special) {
    TRY(plan_one(state, true, &state->special));
    if (table->mode == LAUNCH_WAITS) TRY(modules_find(&table->modules, &state->special));
    if (modules_recall(&table->modules, &state->special))
      return choose(state, &state->special, true, launch);
  }
  if (!seen) {
    TRY(plan_one(state, false, &state->general));
    if (!modules_recall(&table->modules, &state->general)) {
      if (worth && request->bytes >= SPECIALISED_AT_ONCE_BYTES) return compile_both(state, launch);
      TRY(modules_find(&table->modules, &state->general));
    }
    TRY(choose(state, &state->general, !worth, launch));
  }
  if (seen || (state->has_special && source_recurs(table, &state->special.source)))
    return post_job(table, request, state->has_special ? &state->special : NULL);
  return PTXVM_OK;
}

ptxvm_status launch_find(ptxvm_context context, const launch_request *request,
                         kernel_launch *launch) {
  void *attachment;
  TRY(ptxvm_context_get_attachment(context, &table_type, &attachment));
  launch_table *table = attachment;
  familiarity seen = recall(table, request, launch);
  compile_job *finished = seen == SETTLED ? NULL : take_finished_job(table);
  if (finished) {
    TRY(adopt(table, finished));
    seen = recall(table, request, launch);
  }
  if (seen == SETTLED || (seen == PROVISIONAL && wants_no_job(table, request))) return PTXVM_OK;

  search *state = mem_alloc(sizeof *state); // Too large for a caller's stack, and for zeroing.
  if (!state) return PTXVM_ERROR_OUT_OF_MEMORY;
  state->table = table;
  state->request = request;
  state->general.source = state->special.source = (strbuf){0};
  ptxvm_status status = search_launch(state, seen == PROVISIONAL, launch);
  strbuf_free(&state->general.source);
  strbuf_free(&state->special.source);
  mem_free(state);
  return status;
}

ptxvm_status launch_queue(const kernel_launch *launch, ptxvm_arg *args, size_t count,
                          ptxvm_stream stream) {
  if (launch->plan_bytes) args[count++] = ptxvm_arg_bytes(launch->plan, launch->plan_bytes);
  for (int i = 0; i < LAUNCH_MOST_KERNELS; i++) {
    const ptxvm_launch_options options = {.grid = {launch->shapes[i].blocks},
                                          .block = {launch->shapes[i].threads},
                                          .shared_bytes = launch->shapes[i].shared_bytes,
                                          .stream = stream,
                                          .cluster = {launch->shapes[i].cluster}};
    if (options.grid.x) TRY(ptxvm_function_launch(launch->functions[i], &options, args, count));
  }
  return PTXVM_OK;
}
