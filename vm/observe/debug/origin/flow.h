// What each instruction reads and writes, for following a value from one to another.
#ifndef VM_OBSERVE_DEBUG_ORIGIN_FLOW_H
#define VM_OBSERVE_DEBUG_ORIGIN_FLOW_H

#include "vm/observe/debug/replay/timeline.h"

typedef enum flow_kind {
  FLOW_COMPUTE, // Each result from all the sources.
  FLOW_MOVE,    // The results' bits are the sources', perhaps packed or unpacked.
  FLOW_SELECT,  // The first source if the third holds, and else the second.
  FLOW_SHUFFLE, // The first source, of another lane.
  FLOW_MATRIX,  // From the sources of the whole warp, or memory in a layout of its own.
  FLOW_LOAD,    // One element for each result.
  FLOW_STORE,   // One for each source.
  FLOW_ATOMIC,
  FLOW_COPY, // From the second address to the first.
  FLOW_OTHER,
} flow_kind;

// Vectors are flattened, and addresses are not among the sources.
typedef struct flow {
  debug_code code;
  debug_place place; // The user's, within the function.
  flow_kind kind;
  uint32_t element_bytes;
  uint32_t source_count;
  uint32_t result_count;
  const ptx_operand **sources;
  const ptx_operand **results;
  const ptx_operand *addresses[2];
  uint64_t passed; // For a .param of a call, its place in a window of their own; else 0.
} flow;

// By serial, for all that the timeline's kernel may run. NULL if memory ran out.
const flow *flow_describe(const timeline *t, debug_symbols *symbols, arena *pool);

// Whether an operand is a register that the instruction writes.
bool flow_writes(const flow *f, const ptx_operand *operand);

uint64_t flow_source(const vm_probe *probe, const ptx_operand *source, uint32_t lane);

// One of the instruction's addresses, as a generic one. An argument has the same one in the caller
// as in the function that it is passed to.
uint64_t flow_address(const flow *f, const vm_probe *probe, unsigned which, uint32_t lane);

// Whether an address is a thread's own, and whether it is among the kernel's parameters.
static inline bool flow_is_private(uint64_t address) { return address >= VM_LOCAL_WINDOW; }

static inline bool flow_is_parameter(uint64_t address) {
  return address - VM_LOCAL_WINDOW - VM_PARAMETER_ORIGIN < VM_PARAMETER_ORIGIN;
}

// The lane of its warp whose value a lane gets from shfl, with those operands.
uint32_t flow_shuffled_lane(ptx_mode mode, uint32_t lane, uint32_t b, uint32_t c);

// The flow of the innermost frame whose line is the user's, or else of the kernel's.
const flow *flow_of_user(const flow *flows, const vm_probe *probe);

// Puts "block", "thread", "source_file", "source_line", "ptx_line" and "instruction".
void flow_put_site(strbuf *json, const timeline *t, timeline_thread who, const flow *f,
                   const flow *user);

#endif
