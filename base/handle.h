// Tables that turn the public one-word handles into objects. A handle is a kind, a slot index and a
// generation, so a stale or foreign one is an error and never a crash. Look-ups take no lock.
#ifndef BASE_HANDLE_H
#define BASE_HANDLE_H

#include <pthread.h>
#include <ptxvm/core.h>
#include <stdatomic.h>

// Each kind, and its name in messages.
#define HANDLE_KINDS(KIND)                                                                         \
  KIND(CONTEXT, "context")                                                                         \
  KIND(MODULE, "module")                                                                           \
  KIND(FUNCTION, "function")                                                                       \
  KIND(BUFFER, "buffer")                                                                           \
  KIND(STREAM, "stream")                                                                           \
  KIND(EVENT, "event")                                                                             \
  KIND(GRAPH, "graph")                                                                             \
  KIND(IMAGE, "image")                                                                             \
  KIND(ARTIFACT, "artifact")

#define HANDLE_KIND_ENUMERATOR(id, name) HANDLE_##id,
typedef enum handle_kind { HANDLE_NONE, HANDLE_KINDS(HANDLE_KIND_ENUMERATOR) } handle_kind;

enum { HANDLE_CHUNKS = 18 }; // Each is twice the one before; together, almost 2^24 slots.

typedef struct handle_table {
  handle_kind kind;
  pthread_mutex_t lock; // Guards the fields after `chunks`.
  _Atomic(struct handle_slot *) chunks[HANDLE_CHUNKS];
  uint32_t slot_count;
  uint32_t first_free;       // An index plus one, or 0.
  uint32_t first_generation; // Of new slots: later than any from before the last reset.
} handle_table;

#define HANDLE_TABLE(of_kind)                                                                      \
  { .kind = (of_kind), .lock = PTHREAD_MUTEX_INITIALIZER }

ptxvm_status handle_create(handle_table *table, void *object, uint64_t *bits);

// The handle's object, which stays alive until handle_unpin. NULL, with PTXVM_ERROR_INVALID_HANDLE
// recorded, if the handle is not live.
void *handle_pin(handle_table *table, uint64_t bits);
void handle_unpin(handle_table *table, uint64_t bits);

// Whether anyone has a live handle pinned. If not, whoever pins it later sees the caller's writes.
bool handle_is_pinned(handle_table *table, uint64_t bits);

// Kills the handle, waits until nobody has it pinned, and gives its object to the caller. Of
// several threads that release one handle, one gets the object; the rest get NULL as in handle_pin.
void *handle_release(handle_table *table, uint64_t bits);

// The live handle in the next slot after that of `bits`, or 0 at the end. Start from 0.
uint64_t handle_next(handle_table *table, uint64_t bits);

// Frees the table's memory, at shutdown. Its old handles stay invalid.
void handle_table_reset(handle_table *table);

#endif
