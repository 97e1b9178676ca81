// A launch that can be run again from an earlier moment. Between blocks there is no state but
// memory, so a checkpoint is only a mark in an undo log, and going back costs what one checkpoint
// is from the next, plus the block in hand.
#ifndef VM_OBSERVE_DEBUG_REPLAY_TIMELINE_H
#define VM_OBSERVE_DEBUG_REPLAY_TIMELINE_H

#include "vm/interpret/stepper.h"
#include "vm/observe/debug/replay/undo.h"
#include "vm/observe/debug/symbols/symbols.h"

#define TIMELINE_NEVER UINT64_MAX

// A block that is under way.
typedef struct timeline_block {
  const struct vm_block *block;
  uint64_t number;
  uint64_t began; // Its steps are all after this moment.
  uint32_t rank;
  struct timeline_block *prev, *next;
} timeline_block;

// Within a launch.
typedef struct timeline_thread {
  uint64_t block;
  uint32_t thread;
} timeline_thread;

// Some bytes of global memory, or of one block's shared memory.
typedef struct timeline_span {
  uint64_t address; // In shared memory, an offset.
  uint64_t size;
  uint64_t block; // TIMELINE_NEVER for global memory.
} timeline_span;

typedef struct timeline timeline;

// What one run tells of. Each may be NULL.
typedef struct timeline_listener {
  void *user;
  bool (*step)(void *user, const vm_step_event *event); // False ends the run.
  void (*fault)(void *user, const vm_step_event *event, const vm_fault *fault);
  void (*write)(void *user, const vm_site *site, const vm_access_event *event); // Before it.
  void (*enter)(void *user, const timeline_block *block);
  void (*leave)(void *user, const timeline_block *block);
  bool is_silent; // What the kernel prints is left for a later run.
} timeline_listener;

struct timeline {
  vm_stepper stepper; // Its `alarm` is the listener's to set, as is `armed` below.
  uint8_t *armed;
  vm_kernel *kernel;
  vm_launch launch; // Its other observers see the next run only.
  vm_stepped_function *functions;
  uint32_t function_count;
  uint32_t serial_count;
  uint32_t block_threads;
  uint32_t cluster[3];
  const vm_placed_variable *shared;
  uint32_t shared_count;
  timeline_block *blocks;

  // The rest is private.
  vm_observer observer;
  const timeline_listener *listener;
  vm_print_function *print;
  void *print_user;
  undo_log undo;
  struct checkpoint *checkpoints;
  size_t checkpoint_count;
  size_t checkpoint_capacity;
  uint64_t checkpoint_ns;
  uint64_t printed; // The output of steps up to this moment has been given.
  bool was_ended;   // By the listener.
  bool has_failed;  // Memory ran out.
};

// Close it even if this fails. It must not move. Without `rewinds` it runs once, and costs less.
ptxvm_status timeline_open(timeline *t, vm_kernel *kernel, const vm_launch *launch,
                           vm_lowering lowering, bool rewinds);
void timeline_close(timeline *t);

// Runs from the last checkpoint before `moment`, and gives what vm_kernel_launch does; but OK if
// the listener ended it.
ptxvm_status timeline_run(timeline *t, uint64_t moment, const timeline_listener *listener,
                          vm_fault *fault);

// The moment of that checkpoint. Step 1 follows the first.
uint64_t timeline_checkpoint_before(const timeline *t, uint64_t moment);

// A moment from which a run will see all of a block.
uint64_t timeline_before_block(const timeline *t, uint64_t block);

// The last checkpoint up to `moment` before which, and since the one before, a global address may
// have been written; or 0. The launch must have run that far.
uint64_t timeline_last_touch(timeline *t, uint64_t address, uint64_t moment);

// NULL where it is not under way.
const timeline_block *timeline_find_block(const timeline *t, uint64_t number);
const timeline_block *timeline_block_of(const timeline *t, const struct vm_block *block);

// The first of `lanes`, or `preferred` if it is one of them.
timeline_thread timeline_pick(const timeline *t, const vm_step_event *event, const uint32_t *lanes,
                              timeline_thread preferred);

// Whether the thread is one of the event's running lanes.
bool timeline_is_running(const timeline *t, const vm_step_event *event, timeline_thread who);

// The last thread of a write event to touch the span; false if none does.
bool timeline_writer(const timeline *t, const vm_site *site, const vm_access_event *event,
                     const timeline_span *span, timeline_thread *writer);

// False for local memory and parameters. A shared address is taken as the block sees it.
bool timeline_span_at(const timeline *t, uint64_t block, uint64_t address, uint64_t size,
                      timeline_span *span);

void timeline_split(uint64_t number, const uint32_t shape[3], uint32_t index[3]);
uint64_t timeline_join(const uint32_t index[3], const uint32_t shape[3]);

// "block (1,0,0), thread (5,0,0)".
void timeline_append_thread(strbuf *out, const timeline *t, timeline_thread who);

static inline debug_code debug_code_of(const vm_probe *probe) {
  return (debug_code){probe->module, probe->function, probe->instruction};
}

#endif
