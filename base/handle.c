// Handle slots, in chunks that never move.
#include "base/handle.h"

#include <inttypes.h>
#include <sched.h>
#include <time.h>

#include "base/error.h"
#include "base/mem.h"

enum { FIRST_CHUNK_SLOTS = 1 << HANDLE_FIRST_CHUNK_BITS };
enum { MOST_SLOTS = (FIRST_CHUNK_SLOTS << HANDLE_CHUNKS) - FIRST_CHUNK_SLOTS };

#define PINS UINT64_C(0x7FFFFFFF)

// A slot that has been through this many generations is retired. The generations above are left for
// the slots made after a reset.
#define GENERATIONS_PER_SLOT (UINT32_C(1) << 24)

#define KIND_NAME(id, name) [HANDLE_##id] = (name),
static const char *const kind_names[] = {HANDLE_KINDS(KIND_NAME)};

static uint32_t generation_of(uint64_t word) { return (uint32_t)(word >> 32); }

static uint64_t make_handle(const handle_table *table, uint32_t index, uint32_t generation) {
  return (uint64_t)generation << 32 | (uint64_t)table->kind << HANDLE_INDEX_BITS | index;
}

static ptxvm_status add_free_slot(handle_table *table) {
  uint32_t index = table->slot_count;
  if (index == MOST_SLOTS)
    return error_set(PTXVM_ERROR_LIMIT, "more than %d %s handles", MOST_SLOTS,
                     kind_names[table->kind]);
  if (!handle_slot_at(table, index)) {
    unsigned chunk = handle_chunk_of(index);
    struct handle_slot *slots = mem_calloc((size_t)FIRST_CHUNK_SLOTS << chunk, sizeof *slots);
    if (!slots) return PTXVM_ERROR_OUT_OF_MEMORY;
    atomic_store_explicit(&table->chunks[chunk], slots, memory_order_release);
  }
  handle_slot_at(table, index)->state = (uint64_t)table->first_generation << 32;
  table->first_free = ++table->slot_count;
  return PTXVM_OK;
}

ptxvm_status handle_create(handle_table *table, void *object, uint64_t *bits) {
  struct handle_slot *slot = NULL;
  return handle_create_noting(table, object, bits, &slot);
}

ptxvm_status handle_create_noting(handle_table *table, void *object, uint64_t *bits,
                                  struct handle_slot **noted) {
  pthread_mutex_lock(&table->lock);
  ptxvm_status status = table->first_free ? PTXVM_OK : add_free_slot(table);
  if (status == PTXVM_OK) {
    uint32_t index = table->first_free - 1;
    struct handle_slot *slot = handle_slot_at(table, index);
    uint32_t generation = generation_of(slot->state) + 1;
    table->first_free = slot->next_free;
    slot->object = object;
    *noted = slot;
    *bits = make_handle(table, index, generation);
    slot->state = (uint64_t)generation << 32 | HANDLE_LIVE;
  }
  pthread_mutex_unlock(&table->lock);
  return status;
}

void handle_record_invalid(const handle_table *table, uint64_t bits) {
  const char *wanted = kind_names[table->kind];
  uint32_t kind = handle_kind_of(bits);
  if (bits == 0)
    error_record(PTXVM_ERROR_INVALID_HANDLE, "the %s handle is zero: it was never created", wanted);
  else if (kind == table->kind)
    error_record(PTXVM_ERROR_INVALID_HANDLE,
                 "the %s handle is stale: it was released, or its owner was", wanted);
  else if (kind != HANDLE_NONE && kind < COUNT_OF(kind_names))
    error_record(PTXVM_ERROR_INVALID_HANDLE, "the handle's kind is %s, where %s is needed",
                 kind_names[kind], wanted);
  else
    error_record(PTXVM_ERROR_INVALID_HANDLE, "0x%" PRIx64 " is not a valid %s handle", bits,
                 wanted);
}

bool handle_is_pinned(handle_table *table, uint64_t bits) {
  return (atomic_fetch_add(&handle_slot_at(table, handle_index_of(bits))->state, 0) & PINS) != 0;
}

// Polls, so that unpinning stays one instruction. A release that meets a user is rare.
void handle_wait_until_unpinned(struct handle_slot *slot) {
  for (unsigned tries = 0; slot->state & PINS; tries++) {
    if (tries < 64)
      sched_yield();
    else
      nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
  }
}

void *handle_release(handle_table *table, uint64_t bits) {
  struct handle_slot *slot = handle_change_if_live(table, bits, -HANDLE_LIVE);
  if (!slot) return NULL;
  handle_wait_until_unpinned(slot);
  void *object = slot->object;
  pthread_mutex_lock(&table->lock);
  if (generation_of(bits) - table->first_generation < GENERATIONS_PER_SLOT) {
    slot->next_free = table->first_free;
    table->first_free = handle_index_of(bits) + 1;
  }
  pthread_mutex_unlock(&table->lock);
  return object;
}

uint64_t handle_next(handle_table *table, uint64_t bits) {
  for (uint32_t index = bits ? handle_index_of(bits) + 1 : 0;; index++) {
    struct handle_slot *slot = handle_slot_at(table, index);
    if (!slot) return 0;
    uint64_t state = slot->state;
    if (state & HANDLE_LIVE) return make_handle(table, index, generation_of(state));
  }
}

void handle_table_reset(handle_table *table) {
  pthread_mutex_lock(&table->lock);
  uint32_t most_used = 0;
  for (uint32_t index = 0; index < table->slot_count; index++) {
    uint32_t used = generation_of(handle_slot_at(table, index)->state) - table->first_generation;
    if (used > most_used) most_used = used;
  }
  table->first_generation += most_used;
  table->slot_count = table->first_free = 0;
  for (size_t chunk = 0; chunk < HANDLE_CHUNKS; chunk++)
    mem_free(atomic_exchange(&table->chunks[chunk], NULL));
  pthread_mutex_unlock(&table->lock);
}
