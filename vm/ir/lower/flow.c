// Divides a function's ops into blocks, and turns their labels into the edges between those.
#include "vm/ir/lower/builder.h"

// Returns the block of each op.
static uint32_t *find_blocks(vm_builder *b) {
  vm_ir_function *code = b->code;
  uint32_t *block_of = vm_builder_array(b, &b->scratch, code->op_count, sizeof *block_of);
  if (block_of == NULL) return NULL;
  block_of[0] = true;
  for (uint32_t i = 0; i < code->op_count; i++) {
    const vm_ir_op *op = &code->ops[i];
    if (!vm_falls_through(op)) block_of[i + 1] = true;
    for (uint32_t t = 0; t < op->target_count; t++) block_of[b->labels[op->targets[t]]] = true;
  }
  for (uint32_t i = 0; i < code->op_count; i++) {
    code->block_count += block_of[i];
    block_of[i] = code->block_count - 1;
  }
  code->blocks = vm_builder_array(b, &b->ir->pool, code->block_count, sizeof *code->blocks);
  if (code->blocks == NULL) return NULL;
  for (uint32_t i = 0; i < code->op_count; i++) {
    if (i > 0 && block_of[i] != block_of[i - 1]) code->blocks[block_of[i]].first = i;
    code->blocks[block_of[i]].end = i + 1;
  }
  return block_of;
}

// Counts each block's predecessors, and lists them once there is room.
static void note_edges(vm_ir_function *code) {
  for (uint32_t from = 0; from < code->block_count; from++) {
    const vm_ir_op *last = &code->ops[code->blocks[from].end - 1];
    for (uint32_t t = 0; t < last->target_count + vm_falls_through(last); t++) {
      vm_ir_block *to = &code->blocks[last->target_count > 0 ? last->targets[t] : from + 1];
      if (to->predecessors != NULL) to->predecessors[to->predecessor_count] = from;
      to->predecessor_count++;
    }
  }
}

bool vm_finish_flow(vm_builder *b) {
  vm_ir_function *code = b->code;
  code->ops = arena_dup(&b->ir->pool, b->ops, b->op_count * sizeof *b->ops);
  code->op_count = (uint32_t)b->op_count;
  const uint32_t *block_of = code->ops != NULL ? find_blocks(b) : NULL;
  if (block_of == NULL) return false;
  for (vm_ir_op *op = code->ops; op < code->ops + code->op_count; op++) {
    for (uint32_t t = 0; t < op->target_count; t++) {
      op->targets[t] = block_of[b->labels[op->targets[t]]];
    }
  }
  note_edges(code);
  for (vm_ir_block *block = code->blocks; block < code->blocks + code->block_count; block++) {
    block->predecessors =
        vm_builder_array(b, &b->ir->pool, block->predecessor_count, sizeof(uint32_t));
    block->predecessor_count = 0;
  }
  note_edges(code);
  return !b->failed;
}
