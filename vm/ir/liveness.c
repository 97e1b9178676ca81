// Follows each register back from its reads to the writes that can reach them, so that the work
// grows with the answer and not with blocks times registers.
#include "vm/ir/liveness.h"

#include "base/mem.h"

// Lists of blocks, all in one array. A list is the index of its first link, and 0 is the empty one.
typedef struct link {
  uint32_t block;
  uint32_t next;
} link;

typedef struct uses {
  uint32_t exposed;    // A list of the blocks that read it before they write it.
  uint32_t defining;   // A list of the blocks that write it.
  uint32_t last_block; // The latest to join either list, plus 1.
  uint32_t last_write; // The latest to join `defining`, plus 1.
} uses;

// Each is the register in hand plus 1, if that is so of the block.
typedef struct marks {
  uint32_t defines;
  uint32_t is_live_in;
} marks;

typedef struct tracer {
  const vm_ir_function *function;
  link *links;
  uint32_t link_count;
  uses *registers;
  marks *blocks;
  uint32_t *stack;
} tracer;

static void push(tracer *t, uint32_t *list, uint32_t block) {
  t->links[++t->link_count] = (link){block, *list};
  *list = t->link_count;
}

static void note_use(tracer *t, vm_value value, uint32_t block, bool writes) {
  if (vm_is_constant(value)) return;
  uses *reg = &t->registers[vm_number_of(value)];
  if (writes && reg->last_write != block + 1) {
    push(t, &reg->defining, block);
    reg->last_write = block + 1;
  } else if (!writes && reg->last_block != block + 1) {
    push(t, &reg->exposed, block);
  }
  reg->last_block = block + 1;
}

static void note_uses(tracer *t, uint32_t block) {
  const vm_ir_function *function = t->function;
  for (uint32_t i = function->blocks[block].first; i < function->blocks[block].end; i++) {
    const vm_ir_op *op = &function->ops[i];
    if (op->is_guarded) note_use(t, op->guard, block, false);
    for (uint32_t s = 0; s < op->source_count; s++) note_use(t, op->sources[s], block, false);
    for (uint32_t r = 0; r < op->result_count; r++) {
      if (vm_result_survives(function, op, op->results[r]))
        note_use(t, op->results[r], block, false);
      note_use(t, op->results[r], block, true);
    }
  }
}

static void trace_back(tracer *t, uint32_t number, vm_live_visitor *visit, void *user) {
  uint32_t stamp = number + 1;
  uint32_t depth = 0;
  for (uint32_t l = t->registers[number].defining; l != 0; l = t->links[l].next) {
    t->blocks[t->links[l].block].defines = stamp;
  }
  for (uint32_t l = t->registers[number].exposed; l != 0; l = t->links[l].next) {
    t->blocks[t->links[l].block].is_live_in = stamp;
    t->stack[depth++] = t->links[l].block;
  }
  while (depth > 0) {
    const vm_ir_block *block = &t->function->blocks[t->stack[--depth]];
    visit(user, number, t->stack[depth]);
    for (uint32_t p = 0; p < block->predecessor_count; p++) {
      marks *before = &t->blocks[block->predecessors[p]];
      if (before->defines == stamp || before->is_live_in == stamp) continue;
      before->is_live_in = stamp;
      t->stack[depth++] = block->predecessors[p];
    }
  }
}

ptxvm_status vm_visit_live(const vm_ir_function *function, vm_live_visitor *visit, void *user) {
  size_t most_links = 1;
  for (const vm_ir_op *op = function->ops; op < function->ops + function->op_count; op++) {
    most_links +=
        op->is_guarded + op->source_count + (1 + (size_t)op->is_guarded) * op->result_count;
  }
  arena pool = {0};
  tracer t = {.function = function,
              .links = arena_array(&pool, most_links, sizeof(link)),
              .registers = arena_array(&pool, function->register_count, sizeof(uses)),
              .blocks = arena_array(&pool, function->block_count, sizeof(marks)),
              .stack = arena_array(&pool, function->block_count, sizeof(uint32_t))};
  bool has_room = t.links != NULL && t.registers != NULL && t.blocks != NULL && t.stack != NULL;
  for (uint32_t block = 0; has_room && block < function->block_count; block++) note_uses(&t, block);
  for (uint32_t number = 0; has_room && number < function->register_count; number++) {
    if (t.registers[number].exposed != 0) trace_back(&t, number, visit, user);
  }
  arena_free(&pool);
  return has_room ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

// ---- Lifetimes ----

static void extend(vm_lifetime *life, uint32_t time) {
  if (!life->is_used || time < life->start) life->start = time;
  if (!life->is_used || time > life->end) life->end = time;
  life->is_used = true;
}

static void extend_to_use(vm_ir_function *function, vm_value value, uint32_t time) {
  if (vm_is_constant(value)) return;
  function->lifetimes[vm_number_of(value)].is_wide = vm_is_wide(value);
  extend(&function->lifetimes[vm_number_of(value)], time);
}

static void extend_to_block(void *user, uint32_t number, uint32_t index) {
  vm_ir_function *function = user;
  const vm_ir_block *block = &function->blocks[index];
  extend(&function->lifetimes[number], 2 * block->first);
  for (uint32_t p = 0; p < block->predecessor_count; p++) {
    extend(&function->lifetimes[number], 2 * function->blocks[block->predecessors[p]].end - 1);
  }
}

ptxvm_status vm_find_lifetimes(vm_ir_function *function, arena *pool) {
  function->lifetimes = arena_array(pool, function->register_count, sizeof(vm_lifetime));
  if (function->lifetimes == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (uint32_t i = 0; i < function->op_count; i++) {
    const vm_ir_op *op = &function->ops[i];
    if (op->is_guarded) extend_to_use(function, op->guard, 2 * i);
    for (uint32_t s = 0; s < op->source_count; s++) extend_to_use(function, op->sources[s], 2 * i);
    for (uint32_t r = 0; r < op->result_count; r++)
      extend_to_use(function, op->results[r], 2 * i + 1);
  }
  return vm_visit_live(function, extend_to_block, function);
}
