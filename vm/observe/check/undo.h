// What global memory held before a trial wrote it. Each thread has a log of its own.
#ifndef VM_OBSERVE_CHECK_UNDO_H
#define VM_OBSERVE_CHECK_UNDO_H

#include "vm/observe/check/state.h"

// Saves some bytes of the line at `address`, and whether they counted as written.
void check_undo_save(check_launch *launch, uint64_t address, uint64_t bytes);

// Call it between saving and writing. It numbers what was saved, so that where two threads save one
// byte, the lower number has what the launch found there.
void check_undo_seal(check_launch *launch);

// Once the grid's threads have stopped.
void check_undo_all(check_grid *grid);

// These need the checker's lock. Logs are kept for later launches, since new pages are slow.
void check_undo_recycle(check_launch *launch);
void check_undo_free_spares(vm_checker *checker);

#endif
