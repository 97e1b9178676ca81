// Sorts instructions by how values pass through them.
#include "vm/observe/debug/origin/flow.h"

#include "base/json.h"

// An argument's address has the callee's depth, the argument's number and an offset.
#define PASSING_WINDOW (UINT64_C(1) << 62)
enum { DEPTH_SHIFT = 40, NUMBER_SHIFT = 24, RESULT_NUMBER = 0xFFFF };

static flow_kind kind_of(const ptx_instruction *instruction) {
  switch (instruction->opcode) {
  case PTX_OP_MOV: return FLOW_MOVE;
  case PTX_OP_SELP: return FLOW_SELECT;
  case PTX_OP_SHFL: return FLOW_SHUFFLE;
  case PTX_OP_LD:
  case PTX_OP_LDU: return FLOW_LOAD;
  case PTX_OP_ST: return FLOW_STORE;
  case PTX_OP_ATOM:
  case PTX_OP_RED: return FLOW_ATOMIC;
  default: break;
  }
  switch (ptx_instruction_class(instruction)) {
  case PTX_CLASS_MATRIX: return FLOW_MATRIX;
  case PTX_CLASS_ASYNC_COPY: return FLOW_COPY;
  case PTX_CLASS_CONTROL:
  case PTX_CLASS_CACHE:
  case PTX_CLASS_SYNC: return FLOW_OTHER;
  default: return FLOW_COMPUTE;
  }
}

// Counts the operand's scalars, and lists them too once there are lists.
static void add_operand(flow *f, const ptx_operand *operand, bool is_written) {
  is_written |= operand->written;
  if (operand->kind == PTX_OPERAND_VECTOR || operand->kind == PTX_OPERAND_LIST) {
    for (uint32_t i = 0; i < operand->count; i++) add_operand(f, &operand->elements[i], is_written);
  } else if (operand->kind == PTX_OPERAND_ADDRESS) {
    if (f->sources && !f->addresses[1]) f->addresses[f->addresses[0] != NULL] = operand;
  } else if (is_written) {
    if (f->results) f->results[f->result_count] = operand;
    f->result_count++;
  } else if (f->kind != FLOW_OTHER) {
    if (f->sources) f->sources[f->source_count] = operand;
    f->source_count++;
  }
}

static void add_operands(flow *f) {
  const ptx_instruction *instruction = f->code.instruction;
  f->source_count = f->result_count = 0;
  for (uint32_t i = 0; i < instruction->operand_count; i++)
    add_operand(f, &instruction->operands[i], false);
  if (instruction->pair) add_operand(f, instruction->pair, true);
}

static uint64_t passing_place(uint64_t deeper, uint64_t number) {
  return PASSING_WINDOW + (deeper << DEPTH_SHIFT) + (number << NUMBER_SHIFT);
}

// A caller stores arguments before its call, and loads the result after it.
static uint64_t find_passing(const debug_code *code, const ptx_variable *variable) {
  const ptx_function *function = code->function;
  if (variable->role == PTX_ROLE_RESULT) return passing_place(0, RESULT_NUMBER);
  for (uint32_t i = 0; i < function->parameter_count; i++)
    if (function->parameters[i] == variable)
      return function->kind == PTX_FUNCTION_KERNEL ? 0 : passing_place(0, i);
  if (code->instruction->opcode == PTX_OP_LD) return passing_place(1, RESULT_NUMBER);
  const ptx_instruction *end = function->instructions + function->instruction_count;
  const ptx_instruction *call = code->instruction;
  while (call < end && call->opcode != PTX_OP_CALL) call++;
  for (uint32_t i = 0; call < end && i < call->operands[2].count; i++) {
    const ptx_operand *argument = &call->operands[2].elements[i];
    if (argument->kind == PTX_OPERAND_VARIABLE && argument->variable == variable)
      return passing_place(1, i);
  }
  return passing_place(1, RESULT_NUMBER - 1);
}

static bool describe(flow *f, debug_symbols *symbols, arena *pool) {
  const ptx_instruction *instruction = f->code.instruction;
  f->place = debug_users_place(symbols, &f->code);
  f->kind = kind_of(instruction);
  f->element_bytes = ptx_type_size(instruction->type);
  add_operands(f);
  f->sources = arena_array(pool, f->source_count + f->result_count + 1, sizeof(void *));
  if (!f->sources) return false;
  f->results = f->sources + f->source_count;
  add_operands(f);
  if (instruction->modifiers->flags & PTX_FLAG_CACHE_HINT && f->source_count > 0) f->source_count--;
  const ptx_operand *address = f->addresses[0];
  if (address && address->base == PTX_OPERAND_VARIABLE &&
      address->variable->space == PTX_SPACE_PARAM)
    f->passed = find_passing(&f->code, address->variable);
  return true;
}

const flow *flow_describe(const timeline *t, debug_symbols *symbols, arena *pool) {
  flow *flows = arena_array(pool, t->serial_count + 1, sizeof *flows);
  for (const vm_stepped_function *in = t->functions; flows && in < t->functions + t->function_count;
       in++) {
    for (uint32_t i = 0; i < in->function->instruction_count; i++) {
      flow *f = &flows[in->first_serial + i];
      f->code = (debug_code){in->module, in->function, &in->function->instructions[i]};
      if (!describe(f, symbols, pool)) return NULL;
    }
  }
  return flows;
}

bool flow_writes(const flow *f, const ptx_operand *operand) {
  for (uint32_t i = 0; i < f->result_count && operand->kind == PTX_OPERAND_REGISTER; i++)
    if (f->results[i]->kind == PTX_OPERAND_REGISTER && f->results[i]->index == operand->index)
      return true;
  return false;
}

uint64_t flow_source(const vm_probe *probe, const ptx_operand *source, uint32_t lane) {
  uint64_t bits = source->kind == PTX_OPERAND_IMMEDIATE ? source->bits : 0;
  if (source->kind == PTX_OPERAND_REGISTER) vm_probe_register(probe, source->index, lane, 1, &bits);
  if (source->kind == PTX_OPERAND_SPECIAL)
    vm_probe_special(probe, source->index, source->component, lane, 1, &bits);
  return source->negated && source->type == PTX_TYPE_PRED ? !bits : bits;
}

uint64_t flow_address(const flow *f, const vm_probe *probe, unsigned which, uint32_t lane) {
  const ptx_operand *operand = f->addresses[which];
  const ptx_modifiers *modifiers = f->code.instruction->modifiers;
  if (!operand) return 0;
  if (f->passed) return f->passed + ((uint64_t)probe->depth << DEPTH_SHIFT) + operand->offset;
  return vm_probe_address(probe, operand, which ? modifiers->source_space : modifiers->space, lane);
}

uint32_t flow_shuffled_lane(ptx_mode mode, uint32_t lane, uint32_t b, uint32_t c) {
  int segment = (int)(c >> 8 & 31);
  int own = (int)lane;
  int bound = (own & segment) | ((int)(c & 31) & ~segment);
  int step = (int)(b & 31);
  int from = mode == PTX_MODE_UP     ? own - step
             : mode == PTX_MODE_DOWN ? own + step
             : mode == PTX_MODE_BFLY ? own ^ step
                                     : (own & segment) | (step & ~segment);
  return (mode == PTX_MODE_UP ? from >= bound : from <= bound) ? (uint32_t)from : lane;
}

const flow *flow_of_user(const flow *flows, const vm_probe *probe) {
  vm_probe at = *probe;
  while (flows[at.serial].place.is_library && vm_probe_caller(&at)) continue;
  return &flows[at.serial];
}

void flow_put_site(strbuf *json, const timeline *t, timeline_thread who, const flow *f,
                   const flow *user) {
  uint32_t index[3];
  timeline_split(who.block, t->launch.grid, index);
  json_put_triple(json, "block", index);
  timeline_split(who.thread, t->launch.block, index);
  json_put_triple(json, "thread", index);
  bool has_lines = debug_has_lines(user->code.module);
  json_put_text(json, "source_file", has_lines ? user->place.file : NULL);
  json_put_i64_if(json, "source_line", has_lines, user->place.line);
  json_put_u64(json, "ptx_line", f->code.instruction->line);
  json_put_text(json, "instruction", f->code.instruction->modifiers->text);
}
