// Finds each register's lifetime, and lets registers whose lifetimes do not overlap share a row, so
// that a frame stays in the cache. Op i reads at time 2i and writes at time 2i + 1.
#include "base/error.h"
#include "vm/ir/lower/builder.h"

// Lists of numbers, all in one array. A list is the index of its first link, and 0 is the empty
// one.
typedef struct link {
  uint32_t value;
  uint32_t next;
} link;

typedef struct lifetime {
  uint32_t start;
  uint32_t end;
  uint32_t exposed;    // A list of the blocks that read it before they write it.
  uint32_t defining;   // A list of the blocks that write it.
  uint32_t last_block; // The latest to join either list, plus 1.
  uint32_t last_write; // The latest to join `defining`, plus 1.
  vm_ref row;
  uint8_t bit; // In the folded sets.
  bool is_used;
  bool is_wide;
} lifetime;

typedef struct block {
  uint32_t first;
  uint32_t last;
  uint32_t predecessors; // A list.
  uint32_t defines;      // The register in hand, plus 1, if it is written here.
  uint32_t reached;      // Likewise, if it is live on entry.
} block;

typedef struct allocator {
  vm_builder *b;
  arena pool;
  link *links;
  size_t link_count;
  size_t link_capacity;
  lifetime *lives;
  block *blocks;
  uint32_t *block_of;
  uint32_t *stack;
} allocator;

static void push(allocator *a, uint32_t *list, uint32_t value) {
  if (mem_reserve(&a->links, &a->link_capacity, a->link_count + 2, sizeof(link)) != PTXVM_OK) {
    a->b->failed = true;
    return;
  }
  a->links[++a->link_count] = (link){value, *list};
  *list = (uint32_t)a->link_count;
}

static bool falls_through(const vm_op *op) {
  return op->target_count == 0 && op->kind != VM_OP_RETURN && op->kind != VM_OP_EXIT;
}

static void find_blocks(allocator *a) {
  const vm_builder *b = a->b;
  for (uint32_t i = 0; i < b->op_count; i++) {
    const vm_op *op = &b->ops[i];
    if (!falls_through(op)) a->block_of[i + 1] = true;
    for (uint32_t t = 0; t < op->target_count; t++) a->block_of[b->labels[op->labels[t]]] = true;
  }
  uint32_t count = 0;
  for (uint32_t i = 0; i < b->op_count; i++) {
    if (i == 0 || a->block_of[i]) a->blocks[count++].first = i;
    a->blocks[count - 1].last = i;
    a->block_of[i] = count - 1;
  }
  for (uint32_t from = 0; from < count; from++) {
    const vm_op *op = &b->ops[a->blocks[from].last];
    if (falls_through(op)) push(a, &a->blocks[from + 1].predecessors, from);
    for (uint32_t t = 0; t < op->target_count; t++) {
      push(a, &a->blocks[a->block_of[b->labels[op->labels[t]]]].predecessors, from);
    }
  }
}

static void extend(lifetime *life, uint32_t time) {
  if (!life->is_used || time < life->start) life->start = time;
  if (!life->is_used || time > life->end) life->end = time;
  life->is_used = true;
}

static void note_use(allocator *a, vm_ref ref, uint32_t op, bool writes) {
  if ((ref & VM_REF_CONSTANT) != 0) return;
  lifetime *life = &a->lives[ref / VM_REF_UNIT];
  uint32_t here = a->block_of[op];
  life->is_wide = vm_is_wide(ref);
  extend(life, 2 * op + writes);
  if (writes && life->last_write != here + 1) {
    push(a, &life->defining, here);
    life->last_write = here + 1;
  } else if (!writes && life->last_block != here + 1) {
    push(a, &life->exposed, here);
  }
  life->last_block = here + 1;
}

static void note_uses(allocator *a) {
  const vm_builder *b = a->b;
  for (uint32_t i = 0; i < b->op_count; i++) {
    const vm_op *op = &b->ops[i];
    bool is_guarded = i > 0 && op[-1].kind == VM_OP_GUARD;
    for (uint32_t s = 0; s < op->source_count; s++) note_use(a, op->sources[s], i, false);
    for (uint32_t r = 0; r < op->result_count; r++) {
      // Under a guard the old value may survive, which counts as reading it.
      bool survives = is_guarded && op->results[r] / VM_REF_UNIT < b->first_temporary;
      if (survives) note_use(a, op->results[r], i, false);
      note_use(a, op->results[r], i, true);
    }
  }
}

// Stretches a lifetime back from each read to the writes that can reach it.
static void trace_back(allocator *a, uint32_t number) {
  lifetime *life = &a->lives[number];
  uint32_t stamp = number + 1;
  uint32_t depth = 0;
  for (uint32_t l = life->defining; l != 0; l = a->links[l].next) {
    a->blocks[a->links[l].value].defines = stamp;
  }
  for (uint32_t l = life->exposed; l != 0; l = a->links[l].next) {
    a->blocks[a->links[l].value].reached = stamp;
    a->stack[depth++] = a->links[l].value;
  }
  while (depth > 0) {
    const block *live_in = &a->blocks[a->stack[--depth]];
    extend(life, 2 * live_in->first);
    for (uint32_t l = live_in->predecessors; l != 0; l = a->links[l].next) {
      block *before = &a->blocks[a->links[l].value];
      extend(life, 2 * before->last + 1);
      if (before->defines == stamp || before->reached == stamp) continue;
      before->reached = stamp;
      a->stack[depth++] = a->links[l].value;
    }
  }
}

// The rows in use as time passes.
typedef struct rows {
  uint32_t vacant[2]; // Lists of dead registers whose rows are free, narrow and wide.
  uint32_t count;
  uint32_t words;
  uint32_t holders[64]; // Of each bit in `live`.
  uint64_t live;
} rows;

static void take_row(allocator *a, rows *r, lifetime *life) {
  vm_code *code = a->b->code;
  uint32_t *vacant = &r->vacant[life->is_wide];
  if (*vacant != 0) {
    const lifetime *dead = &a->lives[a->links[*vacant].value];
    life->row = dead->row;
    life->bit = dead->bit;
    *vacant = a->links[*vacant].next;
  } else {
    life->row = code->frame_bytes | (life->is_wide ? VM_REF_WIDE : 0);
    life->bit = (uint8_t)(r->count++ % 64);
    if (r->count <= VM_MAX_LIVE_REGISTERS)
      code->frame_bytes += (uint32_t)vm_register_bytes(life->row);
  }
  r->holders[life->bit]++;
  r->live |= UINT64_C(1) << life->bit;
  r->words += life->is_wide ? 2 : 1;
  if (r->words > code->registers) code->registers = r->words;
}

static void give_back_row(allocator *a, rows *r, uint32_t number) {
  const lifetime *life = &a->lives[number];
  push(a, &r->vacant[life->is_wide], number);
  if (--r->holders[life->bit] == 0) r->live &= ~(UINT64_C(1) << life->bit);
  r->words -= life->is_wide ? 2 : 1;
}

// Returns the number of rows.
static uint32_t assign_rows(allocator *a, uint32_t *starting, uint32_t *ending) {
  vm_builder *b = a->b;
  for (uint32_t number = 0; number < b->register_count; number++) {
    if (!a->lives[number].is_used) continue;
    if (a->lives[number].exposed != 0) trace_back(a, number);
    push(a, &starting[a->lives[number].start], number);
    push(a, &ending[a->lives[number].end], number);
  }
  rows r = {0};
  for (uint32_t time = 0; time < 2 * b->op_count && !b->failed; time++) {
    for (uint32_t l = starting[time]; l != 0; l = a->links[l].next) {
      take_row(a, &r, &a->lives[a->links[l].value]);
    }
    if (time % 2 == 0) b->ops[time / 2].live = r.live;
    for (uint32_t l = ending[time]; l != 0; l = a->links[l].next) {
      give_back_row(a, &r, a->links[l].value);
    }
  }
  return r.count;
}

static void rewrite(const allocator *a) {
  for (vm_op *op = a->b->ops; op < a->b->ops + a->b->op_count; op++) {
    for (uint32_t r = 0; r < op->result_count; r++) {
      const lifetime *life = &a->lives[op->results[r] / VM_REF_UNIT];
      op->writes |= UINT64_C(1) << life->bit;
      uint32_t written = 2 * (uint32_t)(op - a->b->ops) + 1;
      op->feeds_branch = op->kind == VM_OP_COMPARE && op[-1].kind != VM_OP_GUARD &&
                         op[1].kind == VM_OP_BRANCH && op[1].sources[0] == op->results[r] &&
                         life->start == written && life->end == written + 1;
      op->results[r] = life->row;
      // No loop can be waiting on an atomic whose result is never read.
      if (op->kind == VM_OP_ATOMIC && life->end > life->start) op->variant = VM_STRONG;
    }
    for (uint32_t s = 0; s < op->source_count; s++) {
      vm_ref ref = op->sources[s];
      if ((ref & VM_REF_CONSTANT) == 0) op->sources[s] = a->lives[ref / VM_REF_UNIT].row;
    }
  }
}

ptxvm_status vm_allocate_registers(vm_builder *b) {
  allocator a = {.b = b};
  a.lives = vm_builder_array(b, &a.pool, b->register_count, sizeof *a.lives);
  a.blocks = vm_builder_array(b, &a.pool, b->op_count, sizeof *a.blocks);
  a.block_of = vm_builder_array(b, &a.pool, b->op_count, sizeof *a.block_of);
  a.stack = vm_builder_array(b, &a.pool, b->op_count, sizeof *a.stack);
  uint32_t *starting = vm_builder_array(b, &a.pool, 2 * b->op_count, sizeof *starting);
  uint32_t *ending = vm_builder_array(b, &a.pool, 2 * b->op_count, sizeof *ending);
  uint32_t row_count = 0;
  if (!b->failed) find_blocks(&a);
  if (!b->failed) note_uses(&a);
  if (!b->failed) row_count = assign_rows(&a, starting, ending);
  if (!b->failed) rewrite(&a);
  mem_free(a.links);
  arena_free(&a.pool);

  if (b->failed) return error_no_memory();
  if (row_count > VM_MAX_LIVE_REGISTERS) {
    return error_set(PTXVM_ERROR_LIMIT, "%s:%u: '%s' has more than %d registers live at once",
                     b->code->module->name, b->code->function->line, b->code->function->name,
                     VM_MAX_LIVE_REGISTERS);
  }
  return PTXVM_OK;
}
