// How a launch would sit on an H100, from the figures of ptxas where it is at hand.
#ifndef VM_OBSERVE_PROFILE_ESTIMATE_SHAPE_H
#define VM_OBSERVE_PROFILE_ESTIMATE_SHAPE_H

#include <pthread.h>

#include "vm/observe/observer.h"

typedef struct kernel_figures {
  uint32_t registers;
  uint32_t spill_bytes;
  uint32_t stack_bytes; // For each thread, spills included.
  bool is_from_ptxas;
} kernel_figures;

typedef struct launch_shape {
  kernel_figures kernel;
  uint64_t blocks;
  uint32_t warps;    // Of a block.
  uint32_t resident; // The blocks that a multiprocessor can hold.
  uint32_t together; // Those that it has at once, in this grid.
  uint32_t l1_bytes; // What they leave of its cache.
} launch_shape;

// Remembers what ptxas made of each kernel. It is thread-safe.
typedef struct assembler {
  pthread_mutex_t lock;
  struct assembled_kernel *kernels;
} assembler;

void assembler_open(assembler *known);
void assembler_free(assembler *known);

ptxvm_status launch_shape_find(assembler *known, const vm_launch_event *event, launch_shape *shape);

#endif
