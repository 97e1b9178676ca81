// A linear scan of the IR's lifetimes.
#include "vm/interpret/allocate.h"

// A list of registers is the number of its first plus 1, and 0 is the empty one.
typedef struct tenant {
  uint32_t next_starting;
  uint32_t next_ending; // Once it has ended, the next whose row is vacant.
  uint8_t bit;          // In the folded sets.
} tenant;

typedef struct allocator {
  vm_code *code;
  tenant *tenants;
  uint32_t vacant[2]; // Lists of dead registers whose rows are free, narrow and wide.
  uint32_t row_count;
  uint32_t holders[64]; // Of each bit in `live`.
  uint64_t live;
} allocator;

static void take_row(allocator *a, uint32_t number) {
  vm_code *code = a->code;
  tenant *taker = &a->tenants[number];
  bool is_wide = code->ir->lifetimes[number].is_wide;
  if (a->vacant[is_wide] != 0) {
    uint32_t dead = a->vacant[is_wide] - 1;
    code->rows[number] = code->rows[dead];
    taker->bit = a->tenants[dead].bit;
    a->vacant[is_wide] = a->tenants[dead].next_ending;
  } else {
    code->rows[number] = code->frame_bytes | (is_wide ? VM_VALUE_WIDE : 0);
    taker->bit = (uint8_t)(a->row_count++ % 64);
    code->frame_bytes += (uint32_t)vm_register_bytes(code->rows[number]);
  }
  a->holders[taker->bit]++;
  a->live |= UINT64_C(1) << taker->bit;
}

// Returns the rest of the list that the register was in.
static uint32_t give_back_row(allocator *a, uint32_t number) {
  tenant *leaver = &a->tenants[number];
  uint32_t *vacant = &a->vacant[a->code->ir->lifetimes[number].is_wide];
  uint32_t rest = leaver->next_ending;
  leaver->next_ending = *vacant;
  *vacant = number + 1;
  if (--a->holders[leaver->bit] == 0) a->live &= ~(UINT64_C(1) << leaver->bit);
  return rest;
}

static void note_sets(const allocator *a, uint32_t index, bool is_written) {
  const vm_ir_op *source = &a->code->ir->ops[index];
  vm_op *first = &a->code->ops[a->code->starts[index]];
  vm_op *op = first + source->is_guarded;
  if (!is_written) first->live = op->live = a->live;
  for (uint32_t r = 0; is_written && r < source->result_count; r++) {
    op->writes |= UINT64_C(1) << a->tenants[vm_number_of(source->results[r])].bit;
  }
}

static void scan(allocator *a, uint32_t *starting, uint32_t *ending) {
  const vm_ir_function *ir = a->code->ir;
  for (uint32_t number = 0; number < ir->register_count; number++) {
    const vm_lifetime *life = &ir->lifetimes[number];
    if (!life->is_used) continue;
    // A warp's handler cannot write over its sources, so its results do not inherit their rows.
    const uint32_t start =
        ir->ops[life->start / 2].kind == VM_OP_WARP ? life->start & ~1U : life->start;
    a->tenants[number] = (tenant){starting[start], ending[life->end], 0};
    starting[start] = ending[life->end] = number + 1;
  }
  for (uint32_t time = 0; time < 2 * ir->op_count; time++) {
    for (uint32_t l = starting[time]; l != 0; l = a->tenants[l - 1].next_starting)
      take_row(a, l - 1);
    note_sets(a, time / 2, time % 2 != 0);
    for (uint32_t l = ending[time]; l != 0;) l = give_back_row(a, l - 1);
  }
}

ptxvm_status vm_allocate_rows(vm_code *code, arena *pool) {
  arena scratch = {0};
  size_t times = 2 * (size_t)code->ir->op_count;
  allocator a = {.code = code};
  code->rows = arena_array(pool, code->ir->register_count, sizeof *code->rows);
  a.tenants = arena_array(&scratch, code->ir->register_count, sizeof *a.tenants);
  uint32_t *lists = arena_array(&scratch, 2 * times, sizeof *lists);
  bool has_room = code->rows != NULL && a.tenants != NULL && lists != NULL;
  if (has_room) scan(&a, lists, lists + times);
  arena_free(&scratch);
  return has_room ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}
