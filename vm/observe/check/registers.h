// The taints of a block's registers, and of the arguments and results of its calls.
#ifndef VM_OBSERVE_CHECK_REGISTERS_H
#define VM_OBSERVE_CHECK_REGISTERS_H

#include "vm/observe/check/state.h"
#include "vm/observe/check/taint.h"

// As a vm_site's lanes. Lane 32 * w + l of an event is bit l of element w.
typedef uint32_t check_lanes
    __attribute__((vector_size(VM_EVENT_WARPS * 4), aligned(4), may_alias));

static inline bool check_any_lane(const check_lanes *lanes) {
  uint64_t words[VM_EVENT_WARPS / 2];
  memcpy(words, lanes, sizeof words);
  return (words[0] | words[1] | words[2] | words[3]) != 0;
}

static inline bool check_has_lane(const check_lanes *lanes, uint32_t lane) {
  return ((*lanes)[lane / CHECK_LANES] >> lane % CHECK_LANES & 1) != 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is declared.
#define CHECK_EACH_LANE(lane, lanes)                                                               \
  for (uint32_t lane = 0; lane < CHECK_EVENT_LANES; lane++)                                        \
    if ((lanes)[lane / CHECK_LANES] >> lane % CHECK_LANES == 0)                                    \
      lane |= CHECK_LANES - 1;                                                                     \
    else if (((lanes)[lane / CHECK_LANES] >> lane % CHECK_LANES & 1) != 0)
// NOLINTEND(bugprone-macro-parentheses)

// One function's registers at one depth of calls. A tainted lane with no source is one that nothing
// has written.
typedef struct check_frame {
  const ptx_function *function;
  uint32_t depth;
  struct check_frame *next;
  check_taint **rows; // For each register, a taint for each lane; or NULL.
  bool has_rows;
  check_lanes tainted[]; // For each register.
} check_frame;

// The warps that one event can cover.
typedef struct check_bundle {
  check_frame *frame; // Of the latest instruction.
  check_map frames;   // By depth, a list.
  check_lanes entering;
  check_lanes suspect; // Those of the latest instruction's lanes that have a tainted source.
  bool has_called;
  check_map cells;     // Of .param variables, where any was ever tainted.
  check_lanes *locals; // For each byte of local memory, the lanes that have written it.
  size_t local_capacity;
  struct check_cargo *cargo; // For contents.c.
} check_bundle;

static inline check_bundle *check_bundle_of(const vm_site *where) {
  return ((const check_block *)where->block_state)->bundles[where->first_warp / VM_EVENT_WARPS];
}

// Makes `bundle->frame` that of an instruction, and starts it afresh for lanes that have just
// called its function. NULL if memory ran out.
check_frame *check_enter_frame(const vm_site *where, const vm_follow_event *event);

// These are of the frame of the site's instruction. A register that nothing wrote is blamed on it.
check_taint check_get_taint(const vm_site *where, const ptx_operand *operand, uint32_t lane);
void check_set_taint(const vm_site *where, const ptx_operand *operand, uint32_t lane,
                     check_taint taint);

// Reports what the site's instruction does with a taint.
void check_report_taint(const vm_site *where, uint32_t lane, check_taint taint, const char *how);

// For a call, or an ld or st of a .param variable.
void check_follow_parameters(const vm_site *where);

// False if memory ran out.
bool check_registers_begin_block(check_block *block);
void check_registers_free(check_block *block);

#endif
