// Tables that turn the public one-word handles into objects. A handle is a kind, a slot index and a
// generation, so a stale or foreign one is an error and never a crash. Look-ups take no lock.
#ifndef BASE_HANDLE_H
#define BASE_HANDLE_H

#include <pthread.h>
#include <ptxvm/core.h>
#include <stdatomic.h>

#include "base/macros.h"

// Each kind, and its name in messages.
#define HANDLE_KINDS(KIND)                                                                         \
  KIND(CONTEXT, "context")                                                                         \
  KIND(MODULE, "module")                                                                           \
  KIND(FUNCTION, "function")                                                                       \
  KIND(BUFFER, "buffer")                                                                           \
  KIND(STREAM, "stream")                                                                           \
  KIND(EVENT, "event")                                                                             \
  KIND(GRAPH, "graph")                                                                             \
  KIND(REPORT, "report")                                                                           \
  KIND(IMAGE, "image")                                                                             \
  KIND(ARTIFACT, "artifact")

#define HANDLE_KIND_ENUMERATOR(id, name) HANDLE_##id,
typedef enum handle_kind { HANDLE_NONE, HANDLE_KINDS(HANDLE_KIND_ENUMERATOR) } handle_kind;

//   handle:      generation (32 bits) | kind (8) | index (24)
//   slot state:  generation (32 bits) | live (1) | pins (31)
#define HANDLE_LIVE UINT64_C(0x80000000)
enum { HANDLE_INDEX_BITS = 24, HANDLE_FIRST_CHUNK_BITS = 6 };

struct handle_slot {
  _Atomic uint64_t state;
  void *object;
  uint32_t next_free;
};

enum { HANDLE_CHUNKS = 18 }; // Each is twice the one before; together, almost 2^24 slots.

typedef struct handle_table {
  handle_kind kind;
  pthread_mutex_t lock;                                    // Guards the fields after `chunks`.
  _Atomic(struct handle_slot *) chunks[HANDLE_CHUNKS + 1]; // The last is always NULL.
  uint32_t slot_count;
  uint32_t first_free;       // An index plus one, or 0.
  uint32_t first_generation; // Of new slots: later than any from before the last reset.
} handle_table;

#define HANDLE_TABLE(of_kind)                                                                      \
  { .kind = (of_kind), .lock = PTHREAD_MUTEX_INITIALIZER }

ptxvm_status handle_create(handle_table *table, void *object, uint64_t *bits);

// The same, for an object that remembers its slot. Both are set before anyone can pin it.
ptxvm_status handle_create_noting(handle_table *table, void *object, uint64_t *bits,
                                  struct handle_slot **noted);

// Pinning is inline, since a kernel launch does it for each of its handles.

static inline uint32_t handle_kind_of(uint64_t bits) { return (uint32_t)bits >> HANDLE_INDEX_BITS; }

static inline uint32_t handle_index_of(uint64_t bits) {
  return (uint32_t)bits & ((1U << HANDLE_INDEX_BITS) - 1);
}

static inline unsigned handle_chunk_of(uint32_t index) {
  return (unsigned)(31 - __builtin_clz(index + (1U << HANDLE_FIRST_CHUNK_BITS)) -
                    HANDLE_FIRST_CHUNK_BITS);
}

// NULL if the index's chunk does not exist.
static inline struct handle_slot *handle_slot_at(handle_table *table, uint32_t index) {
  unsigned chunk = handle_chunk_of(index);
  struct handle_slot *slots = atomic_load_explicit(&table->chunks[chunk], memory_order_acquire);
  return slots ? &slots[index - (((1U << chunk) - 1) << HANDLE_FIRST_CHUNK_BITS)] : NULL;
}

void handle_record_invalid(const handle_table *table, uint64_t bits) COLD;

// Adds `change` to the state of the handle's slot, if the handle is live.
static inline struct handle_slot *handle_change_if_live(handle_table *table, uint64_t bits,
                                                        uint64_t change) {
  struct handle_slot *slot =
      handle_kind_of(bits) == table->kind ? handle_slot_at(table, handle_index_of(bits)) : NULL;
  uint64_t state = slot ? atomic_load_explicit(&slot->state, memory_order_relaxed) : 0;
  while ((state & HANDLE_LIVE) && state >> 32 == bits >> 32)
    if (LIKELY(atomic_compare_exchange_weak(&slot->state, &state, state + change))) return slot;
  handle_record_invalid(table, bits);
  return NULL;
}

// The handle's object, which stays alive until handle_unpin. NULL, with PTXVM_ERROR_INVALID_HANDLE
// recorded, if the handle is not live.
static inline void *handle_pin(handle_table *table, uint64_t bits) {
  struct handle_slot *slot = handle_change_if_live(table, bits, 1);
  return slot ? slot->object : NULL;
}

// An object may remember its slot, which never moves, and save the look-up.
static inline void handle_unpin_slot(struct handle_slot *slot) {
  atomic_fetch_sub_explicit(&slot->state, 1, memory_order_release);
}

static inline void handle_unpin(handle_table *table, uint64_t bits) {
  handle_unpin_slot(handle_slot_at(table, handle_index_of(bits)));
}

// Whether anyone has a live handle pinned. If not, whoever pins it later sees the caller's writes.
bool handle_is_pinned(handle_table *table, uint64_t bits);

void handle_wait_until_unpinned(struct handle_slot *slot);

// Kills the handle, waits until nobody has it pinned, and gives its object to the caller. Of
// several threads that release one handle, one gets the object; the rest get NULL as in handle_pin.
void *handle_release(handle_table *table, uint64_t bits);

// The live handle in the next slot after that of `bits`, or 0 at the end. Start from 0.
uint64_t handle_next(handle_table *table, uint64_t bits);

// Frees the table's memory, at shutdown. Its old handles stay invalid.
void handle_table_reset(handle_table *table);

#endif
