// Runs a launch one instruction at a time, and shows its threads between them. A stepped launch is
// serial and the same on every run, so a count of steps, its moment, names one state of it.
#ifndef VM_INTERPRET_STEPPER_H
#define VM_INTERPRET_STEPPER_H

#include "vm/observe/observer.h"

enum { VM_PROBE_LANES = 32 * VM_EVENT_WARPS };

// One call of a function, by threads of one bundle: lane l is the block's thread first_thread + l.
// It holds until the launch goes on.
typedef struct vm_probe {
  const ptx_module *module;
  const ptx_function *function;
  const ptx_instruction *instruction; // In a caller, its call.
  const struct vm_block *block;
  uint32_t serial; // As in vm_site.
  uint32_t depth;  // 0 in the kernel.
  uint32_t first_thread;
  struct vm_bundle *bundle;
  struct vm_frame *frame;
} vm_probe;

typedef struct vm_step_event {
  vm_probe at;
  vm_step_side side;
  const uint32_t *reached; // For each warp of the bundle, its running lanes.
  const uint32_t *lanes;   // Those of them whose guard holds.
} vm_step_event;

static inline bool vm_has_lane(const uint32_t lanes[VM_EVENT_WARPS], uint32_t lane) {
  return lane < VM_PROBE_LANES && (lanes[lane / 32] >> lane % 32 & 1) != 0;
}

// Where a launch can be taken up again, given its memory: no block is under way.
typedef struct vm_resumption {
  uint64_t cluster; // How many have ended.
  uint64_t ticks;
  uint64_t grid_id; // 0 for a new one.
} vm_resumption;

// Give it to an observer that asks for VM_LOWER_STEPPED. The callbacks may change its fields.
typedef struct vm_stepper {
  uint64_t moment;
  uint64_t alarm;       // `step` is called at this moment and at every later one,
  const uint8_t *armed; // and on these sides of the instruction with each serial.
  vm_resumption start;
  bool passes_brkpt; // It is no trap, since a debugger stops there.
  // False cancels the launch.
  bool (*step)(struct vm_stepper *stepper, const vm_step_event *event);
  // At a fault, while its state stands. The event's lanes have the thread that is to blame.
  void (*fault)(struct vm_stepper *stepper, const vm_step_event *event, const vm_fault *fault);
} vm_stepper;

// The functions that a kernel may run, in order of serial.
typedef struct vm_stepped_function {
  const ptx_module *module;
  const ptx_function *function;
  uint32_t first_serial;
} vm_stepped_function;

// The caller frees the list with mem_free.
ptxvm_status vm_stepped_functions(vm_kernel *kernel, vm_stepped_function **list, uint32_t *count);

vm_memory *vm_kernel_memory(const vm_kernel *kernel);

// The .global or .const variable that holds an address, and where it starts; or NULL.
const ptx_variable *vm_kernel_variable_at(const vm_kernel *kernel, uint64_t address,
                                          uint64_t *start);

// For a block that has just begun, when no other cluster is under way.
vm_resumption vm_resumption_at(const struct vm_block *block);

// Keeps time that was spent in a callback from counting towards a timeout or a deadlock.
void vm_excuse_pause(const vm_step_event *event, uint64_t nanoseconds);

// ---- Threads ----

typedef enum vm_thread_state {
  VM_THREAD_RUNNING,
  VM_THREAD_READY,
  VM_THREAD_UNSTARTED,
  VM_THREAD_LOOPING, // It gave way in a loop, which may be waiting for another thread.
  VM_THREAD_AWAITS_LANES,
  VM_THREAD_AWAITS_BARRIER,
  VM_THREAD_AWAITS_CLUSTER,
  VM_THREAD_EXITED,
} vm_thread_state;

typedef struct vm_thread_status {
  vm_thread_state state;
  uint32_t barrier;
  uint32_t missing_lanes; // Of its own warp.
  uint32_t missing_warps; // Of the block, at a barrier for all of them.
} vm_thread_status;

// Finds a thread of a block that is under way, during `now`. Sets `probe` unless it has exited.
vm_thread_status vm_probe_thread(const vm_step_event *now, const struct vm_block *block,
                                 uint32_t thread, vm_probe *probe);

// False in the kernel.
bool vm_probe_caller(vm_probe *probe);

// ---- Values. Each gives those of `count` lanes from `first`. ----

// A register that is not live has its own value only under VM_LOWER_WHOLE. Bits above its type's
// may be anything, and of 128 it gives the low half.
void vm_probe_register(const vm_probe *probe, uint32_t index, uint32_t first, uint32_t count,
                       uint64_t *values);

void vm_probe_special(const vm_probe *probe, ptx_special special, uint32_t component,
                      uint32_t first, uint32_t count, uint64_t *values);

// The generic address of a variable of the probe's module. False if it has none here.
bool vm_probe_variable(const vm_probe *probe, const ptx_variable *variable, uint64_t *address);

// The generic address that an operand of the probe's instruction names, in `space`.
uint64_t vm_probe_address(const vm_probe *probe, const ptx_operand *operand, ptx_space space,
                          uint32_t lane);

// Reads at a generic address, as a lane would. False if it could not.
bool vm_probe_read(const vm_probe *probe, uint32_t lane, uint64_t address, void *bytes,
                   size_t size);

#endif
