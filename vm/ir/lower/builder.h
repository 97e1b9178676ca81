// What the parts of lowering share. When memory runs out a builder carries on harmlessly and sets
// `failed`, so that its users check once, at the end of a function.
#ifndef VM_IR_LOWER_BUILDER_H
#define VM_IR_LOWER_BUILDER_H

#include "base/hash.h"
#include "base/macros.h"
#include "ptx/cfg.h"
#include "vm/ir/ir.h"
#include "vm/ir/linked.h"

// Where a variable lives. The .param variables of calls are kept in registers, 8 bytes to a cell.
typedef struct vm_place {
  uint32_t offset; // In shared memory, or in the frame's local memory.
  vm_value first_cell;
  bool in_memory; // It has an offset; for a .param, because its address is taken.
} vm_place;

typedef struct vm_builder {
  const vm_program *program;
  vm_ir *ir;
  bool failed;
  vm_place *places; // By index among the program's variables.
  struct vm_constant *constants;
  arena scratch;

  // The function in hand.
  vm_ir_function *code;
  const ptx_instruction *instruction;
  const ptx_instruction *unsupported; // The first.
  vm_ir_op *ops;
  size_t op_count;
  size_t op_capacity;
  uint32_t *labels; // The op at each.
  size_t label_count;
  size_t label_capacity;
  bool *cell_is_set; // By register: whether a store to that cell has been lowered.
  uint32_t first_temporary;
  vm_value carry;
  vm_value stack_top;
  struct vm_holds *holds; // NULL unless the function has a wgmma.
  bool guarded;           // Whether vm_emit applies the instruction's guard.

  vm_ir_op spare_op; // What is handed out after a failure.
} vm_builder;

// Any number of results or sources. A zeroed list is empty, and it needs no freeing.
typedef struct vm_values {
  vm_value *items;
  uint32_t count;
  uint32_t capacity;
} vm_values;

#define VM_VALUES(...)                                                                             \
  ((vm_values){(vm_value[]){__VA_ARGS__}, COUNT_OF(((vm_value[]){__VA_ARGS__})), 0})

void vm_values_add(vm_builder *b, vm_values *values, vm_value value);

static inline bool vm_type_is_wide(ptx_type type) { return ptx_type_bits(type) > 32; }

// ---- builder.c ----

void *vm_builder_array(vm_builder *b, arena *pool, size_t count, size_t size);
vm_value vm_new_register(vm_builder *b, bool wide);
vm_value vm_constant(vm_builder *b, uint64_t bits, bool wide);
bool vm_finish_constants(vm_builder *b);
void vm_builder_free(vm_builder *b);

static inline vm_value vm_ptx_register(const vm_builder *b, uint32_t index, unsigned half) {
  return vm_value_of_register(b->code->function, index, half);
}

// Appends an op, which stays where it is only until the next.
vm_ir_op *vm_emit_op(vm_builder *b, vm_op_kind kind, const vm_value *results, uint32_t result_count,
                     const vm_value *sources, uint32_t source_count);
// The same, under the instruction's guard.
vm_ir_op *vm_emit(vm_builder *b, vm_op_kind kind, const vm_values *results,
                  const vm_values *sources);

uint32_t vm_new_label(vm_builder *b);
void vm_place_label(vm_builder *b, uint32_t label);
void vm_set_labels(vm_builder *b, vm_ir_op *op, const uint32_t *labels, uint32_t count);

// ---- values.c: small computations. Those that return a register make a temporary. ----

// Assigns under the guard. A temporary `from` must not be used again.
void vm_emit_assign(vm_builder *b, vm_value to, vm_value from, bool is_signed);
vm_value vm_resized(vm_builder *b, vm_value value, bool wide, bool is_signed);
vm_value vm_plus(vm_builder *b, vm_value value, uint64_t addend);
vm_value vm_negated(vm_builder *b, vm_value predicate);
vm_value vm_neither(vm_builder *b, vm_value predicate, vm_value other);
vm_value vm_selected(vm_builder *b, vm_value predicate, uint32_t if_true, uint32_t if_false);
vm_value vm_in_range(vm_builder *b, vm_value address, uint64_t start, uint64_t size);
vm_value vm_in_range_from(vm_builder *b, vm_value address, vm_value start, uint64_t size);
vm_value vm_extracted(vm_builder *b, vm_value cell, unsigned shift, unsigned bits, bool is_signed);
vm_value vm_inserted(vm_builder *b, vm_value cell, vm_value field, unsigned shift, unsigned bits);

// ---- operands.c ----

vm_place *vm_place_of(const vm_builder *b, const ptx_variable *variable);

// A scalar operand as a value of its type's width, and of a stated width.
vm_value vm_source(vm_builder *b, const ptx_operand *operand);
vm_value vm_source_as(vm_builder *b, const ptx_operand *operand, bool wide);
// Any operand, flattened.
void vm_add_sources(vm_builder *b, const ptx_operand *operand, vm_values *sources);

// Results go to `values`. Where a register has another width, vm_finish_results moves them there.
typedef struct vm_results {
  vm_values values;
  vm_values homes;
  bool is_signed; // Whether such a move extends the sign.
} vm_results;
void vm_add_results(vm_builder *b, const ptx_operand *operand, vm_results *results);
void vm_finish_results(vm_builder *b, const vm_results *results);
void vm_assign(vm_builder *b, const ptx_operand *destination, vm_value value);

// An address operand without its offset, within `space`; and with it, as a generic address.
vm_value vm_address_base(vm_builder *b, const ptx_operand *address, ptx_space space);
vm_value vm_generic_address(vm_builder *b, const ptx_operand *address, ptx_space space);
static inline uint64_t vm_window_of(const vm_builder *b, ptx_space space) {
  return vm_window_of_space(b->program, space);
}

// ---- Instructions by family. Each returns false where it does not support the form. ----

bool vm_lower_data(vm_builder *b);   // data.c
bool vm_lower_memory(vm_builder *b); // transfers.c
bool vm_lower_sync(vm_builder *b);   // sync.c
bool vm_lower_async(vm_builder *b);  // async.c
bool vm_lower_image(vm_builder *b);  // images.c
bool vm_lower_call(vm_builder *b);   // calls.c

// ---- calls.c ----

void vm_lay_out_frame(vm_builder *b);
void vm_emit_entry(vm_builder *b);
void vm_emit_return(vm_builder *b);
void vm_set_request(vm_builder *b, vm_ir_op *op, vm_runtime_call call); // Of a RUNTIME.
void vm_lower_cell_access(vm_builder *b, const ptx_operand *address, const ptx_operand *values);

// ---- accumulators.c: the registers that a wgmma may hold ----

void vm_find_holds(vm_builder *b, const ptx_cfg *cfg);
void vm_before_block(const vm_builder *b, uint32_t block);
void vm_before_instruction(vm_builder *b);
void vm_after_instruction(vm_builder *b);
vm_values vm_held_accumulators(vm_builder *b);

// ---- function.c and flow.c ----

vm_element vm_element_of(ptx_type type);
ptxvm_status vm_lower_function(vm_builder *b, const vm_linked_function *function,
                               vm_ir_function *code);

// Moves the ops to the function in hand, as a graph of blocks.
bool vm_finish_flow(vm_builder *b);

// ---- inline.c ----

// For a kernel whose functions have all been lowered.
ptxvm_status vm_inline_calls(vm_builder *b);

#endif
