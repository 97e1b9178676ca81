// Lowers one function: its control flow, its guards, and each instruction by its family.
#include <string.h>

#include "base/error.h"
#include "loader/image/demangle.h"
#include "ptx/place.h"
#include "vm/device/model.h"
#include "vm/ir/liveness.h"
#include "vm/ir/lower/builder.h"
#include "vm/ir/lower/order.h"

// The first labels are those of the order's items, and then that of the function's end.
typedef struct flow {
  vm_builder *b;
  const ptx_cfg *cfg;
  vm_order order;
  uint32_t block;     // In hand.
  uint32_t following; // The label that is laid out next.
} flow;

static uint32_t end_label(const flow *f) { return 2 * f->cfg->block_count; }

static uint32_t label_of(const flow *f, uint32_t instruction) {
  if (instruction >= f->b->code->function->instruction_count) return end_label(f);
  uint32_t block = f->cfg->block_of[instruction];
  bool closes_loop = f->order.ranks[block] <= f->order.ranks[f->block];
  return closes_loop ? f->cfg->block_count + block : block;
}

static void emit_jump(vm_builder *b, vm_op_kind kind, uint32_t label) {
  vm_set_labels(b, vm_emit_op(b, kind, NULL, 0, NULL, 0), &label, 1);
}

// Falling into a block that others lead to still takes a JUMP, which is where paths rejoin.
static void go_to(const flow *f, uint32_t label) {
  bool is_only_way_in = label < f->cfg->block_count && f->cfg->blocks[label].predecessor_count == 1;
  if (label != f->following || !is_only_way_in) emit_jump(f->b, VM_OP_JUMP, label);
}

static void branch_on_guard(vm_builder *b, uint32_t if_holds, uint32_t otherwise) {
  vm_value guard = vm_ptx_register(b, b->instruction->guard, 0);
  uint32_t labels[2];
  labels[!b->instruction->guard_negated] = if_holds;
  labels[b->instruction->guard_negated] = otherwise;
  vm_set_labels(b, vm_emit_op(b, VM_OP_BRANCH, NULL, 0, &guard, 1), labels, 2);
}

static void lower_switch(const flow *f) {
  vm_builder *b = f->b;
  const ptx_operand *cases = &b->instruction->operands[1];
  uint32_t *labels = vm_builder_array(b, &b->scratch, cases->count, sizeof *labels);
  if (labels == NULL) return;
  for (uint32_t i = 0; i < cases->count; i++) labels[i] = label_of(f, cases->elements[i].index);
  vm_value index = vm_source(b, &b->instruction->operands[0]);
  vm_set_labels(b, vm_emit_op(b, VM_OP_SWITCH, NULL, 0, &index, 1), labels, cases->count);
}

static bool lower_by_family(const flow *f) {
  vm_builder *b = f->b;
  switch (b->instruction->opcode) {
  case PTX_OP_BRX_IDX: lower_switch(f); return true;
  case PTX_OP_CALL: return vm_lower_call(b);
  case PTX_OP_RET: vm_emit_return(b); return true;
  case PTX_OP_EXIT: vm_emit(b, VM_OP_EXIT, NULL, NULL); return true;
  case PTX_OP_TRAP:
  case PTX_OP_BRKPT: vm_emit(b, VM_OP_TRAP, NULL, NULL); return true;
  case PTX_OP_NANOSLEEP:
    vm_emit(b, VM_OP_SLEEP, NULL, &VM_VALUES(vm_source(b, b->instruction->operands)));
    return true;
  case PTX_OP_PMEVENT:
  case PTX_OP_SETMAXNREG: return true;
  default:
    return vm_lower_memory(b) || vm_lower_async(b) || vm_lower_sync(b) || vm_lower_image(b) ||
           vm_lower_data(b);
  }
}

// What may stop or leave cannot run under a guard, and is branched around instead.
static bool may_suspend(const ptx_instruction *instruction) {
  ptx_class family = ptx_instruction_class(instruction);
  return family == PTX_CLASS_CONTROL || family == PTX_CLASS_SYNC || family == PTX_CLASS_WARP ||
         family == PTX_CLASS_MATRIX || instruction->opcode == PTX_OP_NANOSLEEP ||
         instruction->opcode == PTX_OP_TENSORMAP_CP_FENCEPROXY;
}

static void lower_instruction(const flow *f) {
  vm_builder *b = f->b;
  bool has_guard = b->instruction->guard != PTX_NO_REGISTER;
  bool branches = has_guard && may_suspend(b->instruction);
  uint32_t after = 0;
  if (branches) {
    uint32_t body = vm_new_label(b);
    after = vm_new_label(b);
    branch_on_guard(b, body, after);
    vm_place_label(b, body);
  }
  b->guarded = has_guard && !branches;
  vm_before_instruction(b);
  if (b->instruction->modifiers->is_unknown || !lower_by_family(f)) {
    if (b->unsupported == NULL || b->unsupported > b->instruction) b->unsupported = b->instruction;
    vm_emit(b, VM_OP_UNSUPPORTED, NULL, NULL);
  }
  vm_after_instruction(b);
  b->guarded = false;
  if (branches) {
    emit_jump(b, VM_OP_JUMP, after);
    vm_place_label(b, after);
  }
}

// Whether the lanes that execute this instruction always go on to the next together.
static bool keeps_lanes_together(const ptx_instruction *instruction) {
  ptx_class kind = ptx_instruction_class(instruction);
  bool is_weak = instruction->modifiers->order <= PTX_ORDER_WEAK;
  return kind <= PTX_CLASS_STORE && is_weak && instruction->guard == PTX_NO_REGISTER;
}

// Reports the straight run of instructions that starts here, and returns its length.
static uint32_t emit_observation(vm_builder *b, const ptx_instruction *last) {
  const ptx_instruction *end = b->instruction;
  while (end < last && keeps_lanes_together(end) && end[1].guard == PTX_NO_REGISTER) end++;
  bool has_guard = b->instruction->guard != PTX_NO_REGISTER;
  vm_value guard = has_guard ? vm_ptx_register(b, b->instruction->guard, 0) : 0;
  vm_ir_op *op = vm_emit_op(b, VM_OP_OBSERVE, NULL, 0, &guard, has_guard);
  op->variant = b->instruction->guard_negated;
  op->detail = (uint64_t)(end - b->instruction) + 1;
  return (uint32_t)op->detail;
}

static void emit_step(vm_builder *b, vm_step_side side) {
  const ptx_instruction *instruction = b->instruction;
  bool is_last = side == VM_AFTER && ptx_instruction_class(instruction) == PTX_CLASS_CONTROL;
  if ((b->ir->lowering & VM_LOWER_STEPPED) == 0 || is_last) return;
  bool has_guard = instruction->guard != PTX_NO_REGISTER;
  vm_value guard = has_guard ? vm_ptx_register(b, instruction->guard, 0) : 0;
  vm_ir_op *op = vm_emit_op(b, VM_OP_STEP, NULL, 0, &guard, has_guard);
  op->variant = (uint8_t)side;
  op->detail = b->code->first_serial + (uint64_t)(instruction - b->code->function->instructions);
}

// Only where values decide which bits pass to the result does it need them.
static void emit_follow(vm_builder *b) {
  const ptx_instruction *instruction = b->instruction;
  ptx_class kind = ptx_instruction_class(instruction);
  bool needs_values = kind == PTX_CLASS_LOGIC || kind == PTX_CLASS_COMPARE ||
                      kind == PTX_CLASS_WARP || instruction->opcode == PTX_OP_MUL ||
                      instruction->opcode == PTX_OP_MAD;
  vm_value sources[VM_FOLLOWED_SOURCES + 1];
  uint32_t count = 0;
  for (; needs_values && count < VM_FOLLOWED_SOURCES && count + 1 < instruction->operand_count;
       count++) {
    const ptx_operand *operand = &instruction->operands[count + 1];
    bool is_scalar = operand->kind >= PTX_OPERAND_REGISTER && operand->kind <= PTX_OPERAND_SPECIAL;
    sources[count] = is_scalar ? vm_source(b, operand) : vm_constant(b, 0, false);
  }
  bool has_guard = instruction->guard != PTX_NO_REGISTER;
  if (has_guard) sources[count] = vm_ptx_register(b, instruction->guard, 0);
  vm_emit_op(b, VM_OP_FOLLOW, NULL, 0, sources, count + has_guard)->detail = count;
}

static void lower_block(const flow *f) {
  vm_builder *b = f->b;
  const ptx_block *block = &f->cfg->blocks[f->block];
  const ptx_instruction *last = &b->code->function->instructions[block->end - 1];
  vm_before_block(b, f->block);
  for (uint32_t i = block->first, unreported = i; i < block->end; i++) {
    b->instruction = &b->code->function->instructions[i];
    if ((b->ir->lowering & VM_LOWER_OBSERVED) != 0 && i == unreported)
      unreported += emit_observation(b, last);
    emit_step(b, VM_BEFORE);
    if ((b->ir->lowering & VM_LOWER_FOLLOWED) != 0) emit_follow(b);
    if (b->instruction->opcode != PTX_OP_BRA) lower_instruction(f);
    emit_step(b, VM_AFTER);
  }
  bool has_guard = last->guard != PTX_NO_REGISTER;
  if (last->opcode == PTX_OP_BRA && has_guard) {
    branch_on_guard(b, label_of(f, last->operands[0].index), label_of(f, block->end));
  } else if (last->opcode == PTX_OP_BRA) {
    go_to(f, label_of(f, last->operands[0].index));
  } else if (has_guard || last->opcode == PTX_OP_CALL ||
             ptx_instruction_class(last) != PTX_CLASS_CONTROL) {
    go_to(f, label_of(f, block->end));
  }
}

static void lower_body(flow *f) {
  vm_builder *b = f->b;
  uint32_t block_count = f->cfg->block_count;
  for (uint32_t label = 0; label <= end_label(f); label++) vm_new_label(b);
  vm_emit_entry(b);
  for (uint32_t i = 0; i < f->order.count && !b->failed; i++) {
    uint32_t item = f->order.items[i];
    f->following = i + 1 < f->order.count ? f->order.items[i + 1] : end_label(f);
    f->block = item % block_count;
    vm_place_label(b, item);
    if (item < block_count) {
      lower_block(f);
    } else {
      emit_jump(b, VM_OP_LOOP, f->block);
    }
  }
  b->instruction = NULL;
  vm_place_label(b, end_label(f));
  vm_emit_return(b);
}

static void start_function(vm_builder *b, const vm_linked_function *function,
                           vm_ir_function *code) {
  code->module = function->module;
  code->function = function->function;
  b->code = code;
  b->instruction = b->unsupported = NULL;
  b->op_count = b->label_count = 0;
  code->register_count = 2 * code->function->register_count;
  b->carry = vm_new_register(b, false);
  b->stack_top = vm_new_register(b, true);
  vm_lay_out_frame(b);
  b->first_temporary = code->register_count;
  b->cell_is_set = vm_builder_array(b, &b->scratch, code->register_count, sizeof(bool));
}

static bool give_roles(vm_builder *b) {
  vm_ir_function *code = b->code;
  code->roles = vm_builder_array(b, &b->ir->pool, code->register_count, sizeof *code->roles);
  if (code->roles == NULL) return false;
  for (size_t i = 0; i < code->function->register_count; i++) {
    if (code->function->registers[i].type == PTX_TYPE_PRED)
      code->roles[2 * i] = VM_REGISTER_PREDICATE;
  }
  memset(code->roles + b->first_temporary, VM_REGISTER_TEMPORARY,
         code->register_count - b->first_temporary);
  return true;
}

static bool may_wait_for_another_block(const vm_ir_op *op) {
  return (op->kind == VM_OP_LOAD || op->kind == VM_OP_ATOMIC) && op->variant != VM_WEAK &&
         (op->space == PTX_SPACE_GENERIC || op->space == PTX_SPACE_GLOBAL);
}

static void note_waits(vm_builder *b) {
  for (vm_ir_op *op = b->code->ops; op < b->code->ops + b->code->op_count; op++) {
    // No loop can be waiting on an atomic whose result is never read.
    for (uint32_t r = 0; op->kind == VM_OP_ATOMIC && r < op->result_count; r++) {
      const vm_lifetime *life = &b->code->lifetimes[vm_number_of(op->results[r])];
      if (life->end > life->start) op->variant = VM_STRONG;
    }
    if (may_wait_for_another_block(op)) b->ir->may_wait = true;
  }
}

static ptxvm_status refuse_size(const vm_ir_function *code, const char *verb, int most,
                                const char *what) {
  const ptx_place place = ptx_best_place(code->module, code->function, NULL);
  const char *symbol = code->function->name;
  char name[IMAGE_DEMANGLED_SIZE];
  return error_set(PTXVM_ERROR_LIMIT, "%s:%u: '%.400s' %s more than %d %s", place.file, place.line,
                   image_demangle_into(symbol, name) ? name : symbol, verb, most, what);
}

// Finds the most that are live at once.
static ptxvm_status count_registers(vm_builder *b) {
  const vm_ir_function *code = b->code;
  int32_t(*changes)[2] = vm_builder_array(b, &b->scratch, 2 * code->op_count, sizeof *changes);
  if (changes == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (uint32_t number = 0; number < code->register_count; number++) {
    const vm_lifetime *life = &code->lifetimes[number];
    changes[life->start][life->is_wide] += life->is_used;
    changes[life->end + 1][life->is_wide] -= life->is_used;
  }
  int32_t narrow = 0;
  int32_t wide = 0;
  for (uint32_t time = 0; time < 2 * code->op_count; time++) {
    narrow += changes[time][false];
    wide += changes[time][true];
    if (narrow + wide > VM_MAX_LIVE_REGISTERS) {
      return refuse_size(code, "has", VM_MAX_LIVE_REGISTERS, "registers live at once");
    }
    b->ir->needs.registers = (uint32_t)max_u64(b->ir->needs.registers, narrow + 2 * wide);
  }
  return PTXVM_OK;
}

static ptxvm_status keep_registers(vm_ir_function *code) {
  enum { MOST_KEPT_REGISTERS = 1 << 18 };
  if (code->function->register_count > MOST_KEPT_REGISTERS) {
    return refuse_size(code, "has", MOST_KEPT_REGISTERS, "registers, too many to debug");
  }
  for (uint32_t number = 0; number < 2 * code->function->register_count; number++) {
    code->lifetimes[number].start = 0;
    code->lifetimes[number].end = 2 * code->op_count - 1;
  }
  return PTXVM_OK;
}

ptxvm_status vm_lower_function(vm_builder *b, const vm_linked_function *function,
                               vm_ir_function *code) {
  start_function(b, function, code);
  if (code->local_bytes > VM_MAX_STACK_BYTES || code->local_alignment > VM_MAX_STACK_BYTES) {
    return refuse_size(code, "needs", VM_MAX_STACK_BYTES, "bytes of local memory");
  }
  ptx_cfg *cfg = ptx_cfg_build(code->function);
  flow f = {.b = b, .cfg = cfg};
  if (cfg == NULL || !vm_order_blocks(cfg, &b->scratch, &f.order)) b->failed = true;
  if (!b->failed) vm_find_holds(b, cfg);
  if (!b->failed) lower_body(&f);
  ptx_cfg_free(cfg);
  if (b->failed || !vm_finish_flow(b) || !give_roles(b)) return error_no_memory();
  TRY(vm_find_lifetimes(code, &b->ir->pool));
  note_waits(b);
  TRY(count_registers(b));
  return (b->ir->lowering & VM_LOWER_WHOLE) != 0 ? keep_registers(code) : PTXVM_OK;
}
