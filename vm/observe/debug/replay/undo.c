// A stamp for each chunk says when it was last saved.
#include "vm/observe/debug/replay/undo.h"

#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "vm/device/pin.h"

enum { NEVER_SAVED, RESTORED }; // Other stamps are epochs.

typedef struct undo_region {
  vm_region *region; // Pinned.
  uint64_t reach;
  struct undo_region *next;
  uint32_t stamps[];
} undo_region;

typedef struct undo_chunk {
  undo_region *owner;
  uint64_t offset;
  char bytes[UNDO_CHUNK_BYTES];
} undo_chunk;

undo_mark undo_set_mark(undo_log *log) {
  log->epoch = (uint32_t)max_u64(log->epoch, RESTORED) + 1;
  return (undo_mark){log->originals.count, log->repeats.count};
}

static undo_region *known_region(undo_log *log, uint64_t address) {
  for (undo_region **link = &log->regions, *each; (each = *link); link = &each->next) {
    if (address - each->region->address >= each->reach) continue;
    *link = each->next;
    LL_PREPEND(log->regions, each);
    return each;
  }
  return NULL;
}

// The workspace of a cooperative launch is made anew for each run.
static ptxvm_status add_region(undo_log *log, uint64_t address, undo_region **added) {
  vm_region *region = vm_memory_pin(log->memory, address);
  if (!region) return PTXVM_OK;
  bool is_kept = region->kind != VM_REGION_INTERNAL && !region->read_only;
  uint64_t reach = vm_region_reach(region);
  if (is_kept)
    *added = mem_calloc(1, sizeof **added + ceil_div(reach, UNDO_CHUNK_BYTES) * sizeof(uint32_t));
  if (!*added) {
    vm_memory_unpin(region);
    return is_kept ? PTXVM_ERROR_OUT_OF_MEMORY : PTXVM_OK;
  }
  (*added)->region = region;
  (*added)->reach = reach;
  LL_PREPEND(log->regions, *added);
  return PTXVM_OK;
}

static size_t size_of(const undo_chunk *chunk) {
  return min_u64(UNDO_CHUNK_BYTES, chunk->owner->reach - chunk->offset);
}

ptxvm_status undo_save(undo_log *log, uint64_t address, uint64_t size) {
  undo_region *owner = known_region(log, address);
  if (!owner) TRY(add_region(log, address, &owner));
  if (!owner) return PTXVM_OK;
  uint64_t offset = address - owner->region->address;
  uint64_t end = offset + min_u64(size, owner->reach - offset);
  for (uint64_t i = offset / UNDO_CHUNK_BYTES; i * UNDO_CHUNK_BYTES < end; i++) {
    if (owner->stamps[i] == log->epoch) continue;
    undo_list *list = owner->stamps[i] <= RESTORED ? &log->originals : &log->repeats;
    TRY(mem_reserve(&list->chunks, &list->capacity, list->count + 1, sizeof *list->chunks));
    undo_chunk *chunk = &list->chunks[list->count++];
    chunk->owner = owner;
    chunk->offset = i * UNDO_CHUNK_BYTES;
    memcpy(chunk->bytes, owner->region->bytes + chunk->offset, size_of(chunk));
    owner->stamps[i] = log->epoch;
  }
  return PTXVM_OK;
}

static void restore(undo_list *list, size_t count, bool are_originals) {
  while (list->count > count) {
    const undo_chunk *chunk = &list->chunks[--list->count];
    memcpy(chunk->owner->region->bytes + chunk->offset, chunk->bytes, size_of(chunk));
    if (are_originals) chunk->owner->stamps[chunk->offset / UNDO_CHUNK_BYTES] = RESTORED;
  }
}

void undo_back_to(undo_log *log, undo_mark mark) {
  restore(&log->repeats, mark.repeats, false);
  restore(&log->originals, mark.originals, true);
  undo_set_mark(log);
}

void undo_forget_marks(undo_log *log) { log->repeats.count = 0; }

bool undo_ever_saved(undo_log *log, uint64_t address) {
  const undo_region *owner = known_region(log, address);
  return owner &&
         owner->stamps[(address - owner->region->address) / UNDO_CHUNK_BYTES] != NEVER_SAVED;
}

static bool lists(const undo_list *list, size_t from, size_t to, uint64_t address) {
  for (size_t i = from; i < to; i++) {
    const undo_chunk *chunk = &list->chunks[i];
    if (address - chunk->owner->region->address - chunk->offset < UNDO_CHUNK_BYTES) return true;
  }
  return false;
}

bool undo_saved_between(undo_log *log, undo_mark from, undo_mark to, uint64_t address) {
  return lists(&log->originals, from.originals, to.originals, address) ||
         lists(&log->repeats, from.repeats, to.repeats, address);
}

void undo_free(undo_log *log) {
  for (undo_region *each; (each = log->regions); mem_free(each)) {
    log->regions = each->next;
    vm_memory_unpin(each->region);
  }
  mem_free(log->originals.chunks);
  mem_free(log->repeats.chunks);
}
