// The written state of single bytes, in any space.
#ifndef VM_OBSERVE_CHECK_MARKS_H
#define VM_OBSERVE_CHECK_MARKS_H

#include "vm/observe/check/findings.h"
#include "vm/observe/check/registers.h"

// The state of one object's bytes. Bit 0 of `written` is for the address `origin`.
typedef struct check_bytes {
  check_block *block; // That owns it, or for global memory one that uses it.
  check_bundle *bundle;
  check_allocation *allocation;
  ptx_space space;
  uint64_t *written; // NULL in local memory, and where all counts as written.
  uint64_t origin;
} check_bytes;

// A byte that was never written has all its bits, and no source.
check_taint check_byte_taint(const check_bytes *bytes, uint32_t lane, uint64_t address);

// For a byte that has just been counted as written.
void check_taint_byte(check_bytes *bytes, uint32_t lane, uint64_t address, check_taint taint);

// Gives a range of global memory the marks of another, which has none if it starts at 0. The
// checker is locked.
void check_copy_marks(check_map *map, uint64_t to, uint64_t from, uint64_t size);

#endif
