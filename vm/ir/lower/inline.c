// Puts copies of small functions in place of the kernel's calls to them, so that the native tier,
// which compiles only the kernel's own function, reaches them too. Nothing can tell: a function
// stays a call if it may recurse or is of another module, and a copy's local memory lies where the
// call's would.
#include <string.h>

#include "base/error.h"
#include "vm/ir/liveness.h"
#include "vm/ir/lower/builder.h"

// With these the kernel stays within what the native tier compiles, and what a frame can hold.
enum { MOST_OPS = 12000, MOST_REGISTERS = 1 << 17, DEEPEST = 16 };

// Every launch sets this much aside for each thread, whether the calls are made or not.
enum { MOST_LOCAL_BYTES = 4096 };

typedef enum __attribute__((packed)) verdict { UNSEEN, UNBOUNDED, BOUNDED, FITS } verdict;

typedef struct inliner {
  vm_builder *b;
  verdict *verdicts; // By the functions' numbers.
  uint32_t op_count; // Of the kernel, with the copies that have been begun.
  vm_register_role *roles;
  uint32_t register_count;
  uint32_t local_end; // The furthest of any copy's.
  bool has_alloca;    // The kernel has, so no other frame has a fixed place.
} inliner;

// NULL for any other op, and for a call through a pointer.
static const vm_ir_function *callee_of(const vm_builder *b, const vm_ir_op *op) {
  if (op->kind != VM_OP_CALL || op->instruction->operands[1].kind != PTX_OPERAND_FUNCTION)
    return NULL;
  return b->ir
      ->functions[vm_function_definition(b->program, op->instruction->operands[1].function)];
}

static verdict judge(const inliner *in, const vm_ir_function *function, unsigned depth) {
  verdict *known = &in->verdicts[function->number];
  if (*known != UNSEEN) return *known;
  *known = UNBOUNDED;
  bool fits = function->module == in->b->ir->entry->module;
  for (const vm_ir_op *op = function->ops; op < function->ops + function->op_count; op++) {
    fits &= op->kind != VM_OP_ALLOCA && op->kind != VM_OP_PRODUCT &&
            !(in->has_alloca && (op->kind == VM_OP_LOCAL_ADDRESS || function->local_bytes > 0));
    if (op->kind != VM_OP_CALL) continue;
    const vm_ir_function *callee = callee_of(in->b, op);
    if (callee == NULL || depth == DEEPEST || judge(in, callee, depth + 1) == UNBOUNDED)
      return UNBOUNDED;
  }
  return *known = fits ? FITS : BOUNDED;
}

static bool are_alike(const vm_value *these, uint32_t count, const vm_value *those,
                      uint32_t other_count) {
  for (uint32_t i = 0; i < count && count == other_count; i++) {
    if (vm_is_wide(these[i]) != vm_is_wide(those[i])) return false;
  }
  return count == other_count;
}

static const vm_ir_function *chosen_callee(const inliner *in, const vm_ir_op *call,
                                           uint32_t local_end) {
  const vm_ir_function *callee = callee_of(in->b, call);
  if (callee == NULL || judge(in, callee, 0) != FITS ||
      in->op_count + callee->op_count > MOST_OPS ||
      in->register_count + callee->register_count > MOST_REGISTERS)
    return NULL;
  const uint64_t end = round_up(local_end, callee->local_alignment) + callee->local_bytes;
  if (end > max_u64(local_end, MOST_LOCAL_BYTES)) return NULL;
  const vm_ir_op *entry = callee->ops;
  const vm_ir_op *last = &callee->ops[callee->op_count - 1];
  return are_alike(entry->results, entry->result_count, call->sources + 1,
                   call->source_count - 1) &&
                 are_alike(last->sources, last->source_count, call->results, call->result_count)
             ? callee
             : NULL;
}

// One copy of a function. The kernel's own has no call.
typedef struct copy {
  const vm_ir_function *function;
  uint32_t first_register;
  uint32_t first_label; // Its blocks', and then that of what follows the call.
  uint32_t local_start;
  uint32_t local_end;
  const vm_ir_op *call;
  const struct copy *caller;
  const vm_inlined *inlined;
} copy;

static vm_value renamed(const copy *c, vm_value value) {
  return vm_is_constant(value) ? value : value + c->first_register * VM_VALUE_UNIT;
}

static vm_ir_op *within(const vm_builder *b, const copy *c, vm_ir_op *op) {
  op->inlined_local_bytes = c->local_end - b->ir->entry->local_bytes;
  return op;
}

static void move(vm_builder *b, const copy *c, vm_value to, vm_value from) {
  within(b, c, vm_emit_op(b, VM_OP_MOVE, &to, 1, &from, 1));
}

static void change_frame(vm_builder *b, const copy *from, const copy *to) {
  if (from->local_end != to->local_end) within(b, to, vm_emit_op(b, VM_OP_FRAME, NULL, 0, NULL, 0));
}

static void copy_op(vm_builder *b, const copy *c, const vm_ir_op *op) {
  vm_ir_op *made =
      vm_emit_op(b, op->kind, op->results, op->result_count, op->sources, op->source_count);
  if (op->target_count > 0) vm_set_labels(b, made, op->targets, op->target_count);
  if (b->failed) return;
  const vm_ir_op lists = *made;
  *made = *op;
  within(b, c, made)->inlined = c->inlined;
  if (op->kind == VM_OP_LOCAL_ADDRESS) made->detail += c->local_start;
  made->results = lists.results;
  made->sources = lists.sources;
  made->targets = lists.targets;
  if (op->is_guarded) made->guard = renamed(c, op->guard);
  for (uint32_t i = 0; i < op->result_count; i++) made->results[i] = renamed(c, op->results[i]);
  for (uint32_t i = 0; i < op->source_count; i++) made->sources[i] = renamed(c, op->sources[i]);
  for (uint32_t i = 0; i < op->target_count; i++) made->targets[i] += c->first_label;
}

static void copy_function(inliner *in, copy c) {
  vm_builder *b = in->b;
  const vm_ir_function *function = c.function;
  if (c.caller != NULL)
    c.local_start = (uint32_t)round_up(c.caller->local_end, function->local_alignment);
  c.local_end = c.local_start + function->local_bytes;
  in->local_end = (uint32_t)max_u64(in->local_end, c.local_end);
  if (c.caller != NULL) change_frame(b, c.caller, &c);
  c.first_register = in->register_count;
  c.first_label = (uint32_t)b->label_count;
  const uint32_t after = c.first_label + function->block_count;
  memcpy(in->roles + c.first_register, function->roles, function->register_count);
  in->register_count += function->register_count;
  in->op_count += function->op_count;
  for (uint32_t block = 0; block <= function->block_count; block++) vm_new_label(b);
  for (uint32_t i = 0, block = 0; i < function->op_count && !b->failed; i++) {
    const vm_ir_op *op = &function->ops[i];
    if (block < function->block_count && i == function->blocks[block].first)
      vm_place_label(b, c.first_label + block++);
    const vm_ir_function *callee = chosen_callee(in, op, c.local_end);
    b->instruction = c.call != NULL ? c.call->instruction : NULL;
    if (callee != NULL) {
      const vm_inlined site = {callee->function, op->instruction, c.inlined};
      const vm_inlined *kept = arena_dup(&b->ir->pool, &site, sizeof site);
      b->failed |= kept == NULL;
      copy_function(in, (copy){.function = callee, .call = op, .caller = &c, .inlined = kept});
    } else if (op->kind == VM_OP_ENTRY && c.call != NULL) {
      for (uint32_t r = 0; r < op->result_count; r++)
        move(b, &c, renamed(&c, op->results[r]), renamed(c.caller, c.call->sources[1 + r]));
    } else if (op->kind == VM_OP_RETURN && c.call != NULL) {
      for (uint32_t s = 0; s < op->source_count; s++)
        move(b, &c, renamed(c.caller, c.call->results[s]), renamed(&c, op->sources[s]));
      vm_set_labels(b, within(b, &c, vm_emit_op(b, VM_OP_JUMP, NULL, 0, NULL, 0)), &after, 1);
    } else {
      copy_op(b, &c, op);
    }
  }
  vm_place_label(b, after);
  if (c.caller != NULL) change_frame(b, &c, c.caller);
}

ptxvm_status vm_inline_calls(vm_builder *b) {
  vm_ir_function *entry = b->ir->entry;
  if (b->ir->lowering != VM_LOWER_PLAIN || b->ir->reached_count == 1) return PTXVM_OK;
  inliner in = {.b = b, .op_count = entry->op_count, .register_count = entry->register_count};
  in.verdicts = vm_builder_array(b, &b->scratch, b->ir->reached_count, sizeof *in.verdicts);
  if (b->failed) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (uint32_t i = 0; i < entry->op_count; i++)
    in.has_alloca |= entry->ops[i].kind == VM_OP_ALLOCA;
  uint32_t first = 0;
  while (first < entry->op_count &&
         chosen_callee(&in, &entry->ops[first], entry->local_bytes) == NULL)
    first++;
  if (first == entry->op_count) return PTXVM_OK;

  const vm_ir_function original = *entry;
  in.roles = vm_builder_array(b, &b->scratch, MOST_REGISTERS, sizeof *in.roles);
  if (b->failed) return PTXVM_ERROR_OUT_OF_MEMORY;
  in.op_count = in.register_count = 0;
  b->op_count = b->label_count = 0;
  copy_function(&in, (copy){.function = &original});
  b->code = entry;
  entry->block_count = 0;
  entry->inlined_local_bytes = in.local_end - entry->local_bytes;
  entry->register_count = in.register_count;
  entry->roles = arena_dup(&b->ir->pool, in.roles, in.register_count);
  if (b->failed || entry->roles == NULL || !vm_finish_flow(b)) return error_no_memory();
  return vm_find_lifetimes(entry, &b->ir->pool);
}
