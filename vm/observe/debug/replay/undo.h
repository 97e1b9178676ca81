// Remembers what a launch overwrites in global memory, so that it can be put back.
#ifndef VM_OBSERVE_DEBUG_REPLAY_UNDO_H
#define VM_OBSERVE_DEBUG_REPLAY_UNDO_H

#include "vm/device/memory.h"

// Memory is saved in chunks, each at most once between two marks.
enum { UNDO_CHUNK_BYTES = 256 };

typedef struct undo_list {
  struct undo_chunk *chunks;
  size_t count;
  size_t capacity;
} undo_list;

// Set `memory`, and zero the rest.
typedef struct undo_log {
  vm_memory *memory;
  struct undo_region *regions; // The latest to be used comes first.
  undo_list originals;         // Each chunk as the launch found it.
  undo_list repeats;           // Chunks as later marks found them.
  uint32_t epoch;
} undo_log;

typedef struct undo_mark {
  size_t originals;
  size_t repeats;
} undo_mark;

undo_mark undo_set_mark(undo_log *log);

// Call it before the bytes are written. It ignores those that are not the device's.
ptxvm_status undo_save(undo_log *log, uint64_t address, uint64_t size);

// Puts memory back as it was at a mark, and forgets later ones.
void undo_back_to(undo_log *log, undo_mark mark);

// Keeps only the first mark, which frees the memory of the rest.
void undo_forget_marks(undo_log *log);

// Whether the address may have been written: at any time, even one since undone; or between marks.
bool undo_ever_saved(undo_log *log, uint64_t address);
bool undo_saved_between(undo_log *log, undo_mark from, undo_mark to, uint64_t address);

void undo_free(undo_log *log);

#endif
