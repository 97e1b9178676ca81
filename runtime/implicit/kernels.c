// Finds the function for a source and a kernel's name, compiling it the first time.
#include <pthread.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/shutdown.h"
#include "runtime/implicit/state.h"

enum { RECENT_SLOTS = 32 };

// A source as loaded in one context, or with a name one of its kernels.
typedef struct loaded {
  ptxvm_context context;
  uint64_t handle; // Of the module or the function.
  struct loaded *next;
  char name[]; // Empty for the module.
} loaded;

// These never change or go before shutdown, so that threads may point into them without the lock.
typedef struct known_source {
  loaded *loads;
  UT_hash_handle hh;
  char text[];
} known_source;

typedef struct recent_launch {
  uint64_t epoch;
  const known_source *source;
  const loaded *kernel;
} recent_launch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static known_source *sources;
static _Thread_local recent_launch recent[RECENT_SLOTS];

static void forget_sources(void) {
  known_source *source = sources;
  HASH_CLEAR(hh, sources);
  while (source) {
    known_source *next_source = source->hh.next;
    loaded *load = NULL;
    loaded *next_load = NULL;
    LL_FOREACH_SAFE (source->loads, load, next_load) mem_free(load);
    mem_free(source);
    source = next_source;
  }
}

static known_source *intern(const char *text) {
  static shutdown_hook hook = {.run = forget_sources, .stage = SHUTDOWN_CLIENTS};
  size_t length = strlen(text);
  known_source *source = NULL;
  HASH_FIND(hh, sources, text, length, source);
  if (source) return source;
  source = mem_calloc(1, sizeof *source + length + 1);
  if (!source) return NULL;
  memcpy(source->text, text, length);
  shutdown_add(&hook);
  HASH_ADD_KEYPTR(hh, sources, source->text, length, source);
  if (HASH_ADDED(source)) return source;
  mem_free(source);
  return NULL;
}

// Its handle is 0 until the caller has loaded it. NULL if memory ran out.
static loaded *find_load(known_source *source, ptxvm_context context, const char *name) {
  for (loaded *load = source->loads; load; load = load->next)
    if (load->context.bits == context.bits && strcmp(load->name, name) == 0) return load;
  size_t length = strlen(name);
  loaded *load = mem_calloc(1, sizeof *load + length + 1);
  if (!load) return NULL;
  load->context = context;
  memcpy(load->name, name, length);
  LL_PREPEND(source->loads, load);
  return load;
}

static ptxvm_status load_kernel(known_source *source, loaded *kernel) {
  loaded *whole = find_load(source, kernel->context, "");
  if (!whole) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_module module = {whole->handle};
  if (!module.bits) TRY(ptxvm_module_compile(kernel->context, source->text, NULL, &module));
  whole->handle = module.bits;
  ptxvm_function function = {0};
  ptxvm_status status = ptxvm_module_get_function(module, kernel->name, &function);
  if (status == PTXVM_ERROR_NOT_FOUND && strchr(kernel->name, '<'))
    status = ptxvm_function_compile(kernel->context, source->text, kernel->name, NULL, &function);
  kernel->handle = function.bits;
  return status;
}

static ptxvm_status find_or_load(ptxvm_context context, const char *text, const char *name,
                                 recent_launch *slot) {
  known_source *source = intern(text);
  loaded *kernel = source ? find_load(source, context, name) : NULL;
  if (!kernel) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (!kernel->handle) TRY(load_kernel(source, kernel));
  *slot = (recent_launch){current_choice.epoch, source, kernel};
  return PTXVM_OK;
}

COLD static ptxvm_status refill(recent_launch *slot, const char *source, const char *name) {
  if (!*name) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the kernel's name is empty");
  ptxvm_context context;
  TRY(current_context(&context));
  pthread_mutex_lock(&lock);
  ptxvm_status status = find_or_load(context, source, name, slot);
  pthread_mutex_unlock(&lock);
  return status;
}

// The addresses only choose the slot. The text is compared, since a program may rewrite its buffer.
ptxvm_status kernels_find(const char *source, const char *name, ptxvm_function *function) {
  uint64_t mixed = ((uintptr_t)source * 31 + (uintptr_t)name) * UINT64_C(0x9E3779B97F4A7C15);
  recent_launch *slot = &recent[(mixed >> 32) % RECENT_SLOTS];
  if (slot->epoch != current_epoch || slot->epoch != current_choice.epoch ||
      slot->kernel->context.bits != current_choice.context.bits ||
      strcmp(slot->kernel->name, name) != 0 || strcmp(slot->source->text, source) != 0)
    TRY(refill(slot, source, name));
  function->bits = slot->kernel->handle;
  return PTXVM_OK;
}
