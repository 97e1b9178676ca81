// What the parts of lowering share. When memory runs out a builder carries on harmlessly and sets
// `failed`, so that its users check once, at the end of a function.
#ifndef VM_IR_LOWER_BUILDER_H
#define VM_IR_LOWER_BUILDER_H

#include "vm/interpret/code.h"
#include "vm/ir/linked.h"

// The most results or sources of any operation but a call.
enum { VM_MAX_OPERANDS = VM_WARP_SOURCES + 4 };

// Where a variable lives. The .param variables of calls are kept in registers, 8 bytes to a cell.
typedef struct vm_place {
  uint32_t offset; // In shared memory, or in the frame's local memory.
  vm_ref first_cell;
  bool in_memory; // It has an offset; for a .param, because its address is taken.
} vm_place;

typedef struct vm_builder {
  const vm_program *program;
  vm_image *image;
  bool observed;
  bool failed;
  vm_place *places; // By index among the program's variables.
  struct vm_constant *constants;
  uint32_t constant_bytes;
  arena scratch;

  // The function in hand.
  const vm_linked_module *home;
  vm_code *code;
  const ptx_instruction *instruction;
  const ptx_instruction *unsupported; // The first.
  vm_op *ops;
  size_t op_count;
  size_t op_capacity;
  uint32_t *labels; // The op at each.
  size_t label_count;
  size_t label_capacity;
  uint32_t register_count;
  uint32_t first_temporary; // Registers from here on do not outlast their instruction.
  bool *cell_is_set;        // By register: whether a store to that cell has been lowered.
  vm_ref carry;
  vm_ref stack_top;
  bool guarded; // Whether vm_emit applies the instruction's guard.

  vm_op spare_op; // What is handed out after a failure.
} vm_builder;

// Some results or sources.
typedef struct vm_refs {
  vm_ref items[VM_MAX_OPERANDS];
  uint32_t count;
} vm_refs;

static inline void vm_refs_add(vm_refs *refs, vm_ref ref) {
  if (refs->count < VM_MAX_OPERANDS) refs->items[refs->count++] = ref;
}

static inline bool vm_type_is_wide(ptx_type type) { return ptx_type_bits(type) > 32; }

// ---- builder.c ----

void *vm_builder_array(vm_builder *b, arena *pool, size_t count, size_t size);
vm_ref vm_new_register(vm_builder *b, bool wide);
vm_ref vm_constant(vm_builder *b, uint64_t value, bool wide);
bool vm_finish_constants(vm_builder *b);
void vm_builder_free(vm_builder *b);

// The row of a PTX register; `half` is 1 for the upper row of one with 128 bits.
vm_ref vm_ptx_register(const vm_builder *b, uint32_t index, unsigned half);

// Appends an op, which stays where it is only until the next.
vm_op *vm_emit_op(vm_builder *b, vm_op_kind kind, const vm_ref *results, uint32_t result_count,
                  const vm_ref *sources, uint32_t source_count);
// The same, under the instruction's guard.
vm_op *vm_emit(vm_builder *b, vm_op_kind kind, const vm_refs *results, const vm_refs *sources);

uint32_t vm_new_label(vm_builder *b);
void vm_place_label(vm_builder *b, uint32_t label);
void vm_set_labels(vm_builder *b, vm_op *op, const uint32_t *labels, uint32_t count);

// ---- values.c: small computations. Those that return a register make a temporary. ----

vm_lane_function *vm_choose_lanes(const vm_lane_handler *handler);
// Assigns under the guard. A temporary `from` must not be used again.
void vm_emit_assign(vm_builder *b, vm_ref to, vm_ref from, bool is_signed);
vm_ref vm_resized(vm_builder *b, vm_ref ref, bool wide, bool is_signed);
vm_ref vm_plus(vm_builder *b, vm_ref ref, uint64_t addend);
vm_ref vm_negated(vm_builder *b, vm_ref predicate);
vm_ref vm_neither(vm_builder *b, vm_ref predicate, vm_ref other);
vm_ref vm_selected(vm_builder *b, vm_ref predicate, uint32_t if_true, uint32_t if_false);
vm_ref vm_in_range(vm_builder *b, vm_ref address, uint64_t start, uint64_t size);
vm_ref vm_in_range_from(vm_builder *b, vm_ref address, vm_ref start, uint64_t size);
vm_ref vm_extracted(vm_builder *b, vm_ref cell, unsigned shift, unsigned bits, bool is_signed);
vm_ref vm_inserted(vm_builder *b, vm_ref cell, vm_ref field, unsigned shift, unsigned bits);

// ---- operands.c ----

vm_place *vm_place_of(const vm_builder *b, const ptx_variable *variable);

// A scalar operand as a row of its type's width, and of a stated width.
vm_ref vm_source(vm_builder *b, const ptx_operand *operand);
vm_ref vm_source_as(vm_builder *b, const ptx_operand *operand, bool wide);
// Any operand, flattened.
void vm_add_sources(vm_builder *b, const ptx_operand *operand, vm_refs *sources);

// Results go to `rows`. Where a register has another width, vm_finish_results moves them there.
typedef struct vm_results {
  vm_refs rows;
  vm_ref homes[VM_MAX_OPERANDS];
  bool is_signed[VM_MAX_OPERANDS];
} vm_results;
void vm_add_results(vm_builder *b, const ptx_operand *operand, vm_results *results);
void vm_finish_results(vm_builder *b, const vm_results *results);
void vm_assign(vm_builder *b, const ptx_operand *destination, vm_ref value);

// An address operand without its offset, within `space`; and with it, as a generic address.
vm_ref vm_address_base(vm_builder *b, const ptx_operand *address, ptx_space space);
vm_ref vm_generic_address(vm_builder *b, const ptx_operand *address, ptx_space space);
uint64_t vm_window_of(const vm_builder *b, ptx_space space);

// ---- Instructions by family. Each returns false where it does not support the form. ----

bool vm_lower_data(vm_builder *b);   // data.c
bool vm_lower_memory(vm_builder *b); // transfers.c
bool vm_lower_sync(vm_builder *b);   // sync.c
bool vm_lower_call(vm_builder *b);   // calls.c

// ---- calls.c ----

void vm_lay_out_frame(vm_builder *b);
void vm_emit_entry(vm_builder *b);
void vm_emit_return(vm_builder *b);
void vm_lower_cell_access(vm_builder *b, const ptx_operand *address, const ptx_operand *values);

// ---- sync.c ----

void vm_emit_mbarrier(vm_builder *b, vm_mbarrier_action action, vm_ref address, vm_ref value);

// ---- function.c and allocate.c ----

vm_element vm_element_of(ptx_type type);
ptxvm_status vm_lower_function(vm_builder *b, const vm_linked_function *function, vm_code *code);

// Gives the registers of `ops` places in the frame, sharing them where lifetimes allow.
ptxvm_status vm_allocate_registers(vm_builder *b);

#endif
