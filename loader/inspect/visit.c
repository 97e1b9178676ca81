// The calling thread hands descriptions to the callback in order, and describes images itself
// whenever the next one is not ready. Helper threads work ahead, within a ring of results.
#include "loader/inspect/visit.h"

#include <stdio.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/thread.h"

enum {
  MAX_THREADS = 8, // Each holds one expanded image.
  RING_SLOTS = 64,
  BYTES_WORTH_A_THREAD = 8 << 20,
  BYTES_THAT_THREADS_MAY_HOLD = 256 << 20,
  REASON_BYTES = 1024,
};

typedef struct slot {
  description described;
  bool ready;
  ptxvm_status status;
  char message[REASON_BYTES]; // Errors are recorded for each thread, so a failure's is kept here.
} slot;

typedef struct visit {
  const artifact *file;
  const inspect_query *query;
  pthread_mutex_t lock; // Guards the counters, `stopped`, and each slot's `ready`.
  pthread_cond_t changed;
  size_t claimed, delivered;
  bool stopped;
  slot ring[RING_SLOTS];
} visit;

typedef struct worker {
  visit *shared;
  describer tools;
} worker;

// With the lock held: describes the next image if there is one and the ring has room, and else
// waits.
static void work_or_wait(worker *self) {
  visit *shared = self->shared;
  size_t index = shared->claimed;
  if (index == shared->file->found.entry_count || index == shared->delivered + RING_SLOTS) {
    pthread_cond_wait(&shared->changed, &shared->lock);
    return;
  }
  shared->claimed++;
  slot *result = &shared->ring[index % RING_SLOTS];
  pthread_mutex_unlock(&shared->lock);
  result->status =
      describe_image(&self->tools, shared->file, index, shared->query, &result->described);
  if (result->status != PTXVM_OK)
    snprintf(result->message, sizeof result->message, "%s", ptxvm_last_error()->message);
  pthread_mutex_lock(&shared->lock);
  result->ready = true;
  pthread_cond_broadcast(&shared->changed);
}

static void *help(void *argument) {
  worker *self = argument;
  pthread_mutex_lock(&self->shared->lock);
  while (!self->shared->stopped) work_or_wait(self);
  pthread_mutex_unlock(&self->shared->lock);
  error_clear();
  return NULL;
}

// The driver's choice within one module, made when its first image is delivered.
typedef struct choice {
  size_t index; // SIZE_MAX if none fits.
  char no_fit[REASON_BYTES];
} choice;

static void choose(const visit *shared, const description *first, choice *chosen) {
  const catalog *found = &shared->file->found;
  const catalog_module *module = &found->modules[first->image.module];
  fatbin bin = {.entries = found->entries + module->first_entry,
                .entry_count = module->entry_count};
  fatbin_entry bare = bin.entries[0];
  bare.arch = first->arch;
  if (module->bare) bin.entries = &bare;
  const fatbin_entry *entry =
      fatbin_pick(&bin, shared->query->sm, FATBIN_PICK_ANY, chosen->no_fit, sizeof chosen->no_fit);
  chosen->index = entry ? module->first_entry + (size_t)(entry - bin.entries) : SIZE_MAX;
}

static ptxvm_status mark_choice(const visit *shared, description *described, choice *chosen) {
  ptxvm_artifact_image *image = &described->image;
  if (shared->query->sm == 0) return PTXVM_OK;
  if (image->index == shared->file->found.modules[image->module].first_entry)
    choose(shared, described, chosen);
  image->selected = image->index == chosen->index;
  if (chosen->index != SIZE_MAX) return PTXVM_OK;
  image->no_fit = arena_strdup(&described->pool, chosen->no_fit);
  return image->no_fit ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status deliver_all(worker *self, description_callback callback, void *user) {
  visit *shared = self->shared;
  choice chosen = {0};
  ptxvm_status status = PTXVM_OK;
  pthread_mutex_lock(&shared->lock);
  while (status == PTXVM_OK && shared->delivered < shared->file->found.entry_count) {
    slot *next = &shared->ring[shared->delivered % RING_SLOTS];
    while (!next->ready) work_or_wait(self);
    pthread_mutex_unlock(&shared->lock);
    status = next->status != PTXVM_OK ? error_set(next->status, "%s", next->message)
                                      : mark_choice(shared, &next->described, &chosen);
    if (status == PTXVM_OK) status = callback(user, &next->described);
    arena_free(&next->described.pool);
    pthread_mutex_lock(&shared->lock);
    next->ready = false;
    shared->delivered++;
    pthread_cond_broadcast(&shared->changed);
  }
  shared->stopped = true;
  pthread_cond_broadcast(&shared->changed);
  pthread_mutex_unlock(&shared->lock);
  return status;
}

static size_t choose_thread_count(const artifact *file) {
  uint64_t total = 0;
  uint64_t largest = 1;
  for (size_t i = 0; i < file->found.entry_count; i++) {
    uint64_t size = min_u64(file->found.entries[i].expanded_size, BYTES_THAT_THREADS_MAY_HOLD);
    total += size;
    largest = max_u64(largest, size);
  }
  uint64_t count =
      min_u64(min_u64(thread_processor_count(), MAX_THREADS),
              min_u64(total / BYTES_WORTH_A_THREAD, BYTES_THAT_THREADS_MAY_HOLD / largest));
  return max_u64(min_u64(count, file->found.entry_count), 1);
}

// The first worker is the calling thread. A helper that cannot start is done without.
static ptxvm_status run_workers(visit *shared, worker *workers, size_t count,
                                description_callback callback, void *user) {
  for (size_t i = 0; i < count; i++) workers[i].shared = shared;
  thread_group helpers = {0};
  for (size_t i = 1; i < count; i++) thread_start(&helpers, "ptxvm-inspect", help, &workers[i]);
  ptxvm_status status = deliver_all(&workers[0], callback, user);
  thread_join_all(&helpers);
  for (size_t i = 0; i < count; i++) describer_free(&workers[i].tools);
  for (size_t i = 0; i < RING_SLOTS; i++) arena_free(&shared->ring[i].described.pool);
  return status;
}

ptxvm_status visit_images(const artifact *file, const inspect_query *query,
                          description_callback callback, void *user) {
  size_t count = choose_thread_count(file);
  worker *workers = mem_calloc(count, sizeof *workers);
  if (!workers) return PTXVM_ERROR_OUT_OF_MEMORY;
  visit shared = {.file = file,
                  .query = query,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER};
  ptxvm_status status = run_workers(&shared, workers, count, callback, user);
  pthread_cond_destroy(&shared.changed);
  pthread_mutex_destroy(&shared.lock);
  mem_free(workers);
  return status;
}

typedef struct public_callback {
  ptxvm_artifact_image_callback callback;
  void *user;
} public_callback;

static ptxvm_status pass_image(void *user, description *described) {
  const public_callback *target = user;
  return target->callback(target->user, &described->image);
}

ptxvm_status ptxvm_artifact_visit(ptxvm_artifact handle, const ptxvm_artifact_query *given,
                                  ptxvm_artifact_image_callback callback, void *user) {
  if (!callback) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "callback is NULL");
  inspect_query query;
  TRY(inspect_query_read(given, &query));
  const artifact *file = artifact_pin(handle);
  if (!file) return PTXVM_ERROR_INVALID_HANDLE;
  ptxvm_status status = visit_images(file, &query, pass_image, &(public_callback){callback, user});
  artifact_unpin(handle);
  return status;
}
