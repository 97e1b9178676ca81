// The cache's level in memory, in front of the one on disk.
#include "loader/jit/cache.h"

#include <pthread.h>

#include "base/hash.h"
#include "base/shutdown.h"
#include "loader/jit/disk_cache.h"

enum { MEMORY_LIMIT_BYTES = 32 << 20 };

typedef struct memory_entry {
  jit_record record;
  UT_hash_handle hh;
  struct memory_entry *prev, *next;
} memory_entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static memory_entry *by_key;
static memory_entry *by_age; // The least recently used first.
static size_t held_bytes;

static memory_entry *look_up(jit_digest key) {
  memory_entry *entry = NULL;
  HASH_FIND(hh, by_key, &key, sizeof key, entry);
  return entry;
}

static void free_entry(memory_entry *entry) {
  jit_record_free(&entry->record);
  mem_free(entry);
}

static void shrink_to(size_t bytes) {
  while (held_bytes > bytes && by_age && by_key) {
    memory_entry *oldest = by_age;
    HASH_DEL(by_key, oldest);
    DL_DELETE(by_age, oldest);
    held_bytes -= oldest->record.size;
    free_entry(oldest);
  }
}

static void empty_memory(void) {
  pthread_mutex_lock(&lock);
  shrink_to(0);
  pthread_mutex_unlock(&lock);
}

static bool insert(memory_entry *entry) {
  if (look_up(entry->record.key)) return false;
  HASH_ADD(hh, by_key, record.key, sizeof entry->record.key, entry);
  if (!HASH_ADDED(entry)) return false;
  DL_APPEND(by_age, entry);
  held_bytes += entry->record.size;
  shrink_to(MEMORY_LIMIT_BYTES);
  return true;
}

static void keep_in_memory(const jit_record *record) {
  static shutdown_hook hook = {.run = empty_memory, .stage = SHUTDOWN_REST};
  shutdown_add(&hook);
  memory_entry *entry = record->size <= MEMORY_LIMIT_BYTES ? mem_calloc(1, sizeof *entry) : NULL;
  if (!entry) return;
  bool kept = jit_record_copy(record, &entry->record) == PTXVM_OK;
  pthread_mutex_lock(&lock);
  kept = kept && insert(entry);
  pthread_mutex_unlock(&lock);
  if (!kept) free_entry(entry);
}

static bool find_in_memory(jit_digest key, jit_record *record) {
  pthread_mutex_lock(&lock);
  memory_entry *entry = look_up(key);
  bool found = entry && jit_record_copy(&entry->record, record) == PTXVM_OK;
  if (found) {
    DL_DELETE(by_age, entry);
    DL_APPEND(by_age, entry);
  }
  pthread_mutex_unlock(&lock);
  return found;
}

// Raise this when the same source and options would give other code: when the default flags or the
// standard headers change meaning. A release alone keeps its users' entries.
enum { RECIPE_VERSION = 1 };

jit_digest jit_cache_new_key(const char *purpose) {
  jit_digest key = {0};
  jit_digest_add_number(&key, JIT_RECORD_VERSION);
  jit_digest_add_number(&key, RECIPE_VERSION);
  jit_digest_add_text(&key, purpose);
  return key;
}

bool jit_cache_find(jit_digest key, jit_record *record) {
  if (!find_in_memory(key, record)) {
    if (!jit_disk_cache_find(key, record)) return false;
    keep_in_memory(record);
  }
  record->info.from_cache = true;
  return true;
}

void jit_cache_store(const jit_record *record) {
  keep_in_memory(record);
  jit_disk_cache_store(record);
}

ptxvm_status ptxvm_cache_clear(void) {
  empty_memory();
  return jit_disk_cache_clear();
}
