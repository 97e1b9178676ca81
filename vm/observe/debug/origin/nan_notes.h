// Keeps the notes of NaNs and infinities: those of registers, and of shared and private memory.
#ifndef VM_OBSERVE_DEBUG_ORIGIN_NAN_NOTES_H
#define VM_OBSERVE_DEBUG_ORIGIN_NAN_NOTES_H

#include "base/hash.h"
#include "vm/observe/debug/origin/nan.h"

enum { NAN_SMALLEST_FLOAT = 2 };

// A register's notes.
typedef struct nan_row {
  uint32_t lanes[VM_EVENT_WARPS];
  nan_note notes[VM_PROBE_LANES];
} nan_row;

typedef struct nan_cell_key {
  uint64_t owner; // The block of shared memory, or the thread of private memory.
  uint64_t address;
} nan_cell_key;

typedef struct nan_cell {
  nan_cell_key key;
  nan_note note;
  UT_hash_handle hh;
} nan_cell;

typedef struct nan_bundle {
  const struct vm_block *block;
  uint32_t first_thread;
  uint64_t number; // Of the block.
  nan_row **rows;  // By depth and then register; NULL for those that never had a note.
  size_t row_count;
  size_t row_capacity;
  nan_cell *cells; // Of its threads' own memory.
  struct nan_bundle *next;
} nan_bundle;

typedef struct nan_notes {
  const timeline *timeline;
  uint32_t most_registers; // Of any function.
  nan_bundle *bundles;     // The one that was last turned to is first, ...
  uint32_t depth;          // ... and this deep in calls.
  nan_cell *shared;
  bool has_failed; // Memory ran out.
} nan_notes;

// The calls below are about this bundle. NULL if memory ran out.
nan_bundle *nan_notes_turn_to(nan_notes *n, const vm_probe *at);

// NULL for an operand with no notes, or if memory ran out.
nan_row *nan_row_of(const nan_notes *n, const ptx_operand *operand);
nan_row *nan_add_row(nan_notes *n, const ptx_operand *operand);
const nan_note *nan_note_of(const nan_notes *n, const ptx_operand *operand, uint32_t lane);

// The table and key of an address in shared or private memory; NULL for global memory.
nan_cell **nan_find_cell_key(nan_notes *n, uint64_t address, uint32_t lane, nan_cell_key *key);
const nan_note *nan_note_at(nan_notes *n, uint64_t address, unsigned size, uint32_t lane);

// With no note, it removes the cell.
void nan_set_cell(nan_notes *n, nan_cell **table, nan_cell_key key, const nan_note *note);

// Forgets a block's notes or, with NULL, all.
void nan_notes_leave(nan_notes *n, const timeline_block *block);

#endif
