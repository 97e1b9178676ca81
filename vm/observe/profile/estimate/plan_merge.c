// ptxas knows where shared variables lie, so it makes one wide access of narrow ones that follow
// each other from an aligned address.
#include <stdlib.h>

#include "base/error.h"
#include "vm/observe/profile/estimate/plan.h"

enum { WIDEST_BYTES = 16 };

typedef struct candidate {
  uint64_t stretch; // Accesses move past each other only within one.
  uint64_t base;
  int64_t offset;
  planned *access;
} candidate;

static int compare_candidates(const void *left, const void *right) {
  const candidate *a = left;
  const candidate *b = right;
  if (a->stretch != b->stretch) return a->stretch < b->stretch ? -1 : 1;
  if (a->base != b->base) return a->base < b->base ? -1 : 1;
  if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
  return (a->access > b->access) - (a->access < b->access);
}

static bool can_merge(const planned *one) {
  const ptx_instruction *instruction = one->instruction;
  return (instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_ST) &&
         instruction->modifiers->order <= PTX_ORDER_WEAK && instruction->guard == PTX_NO_REGISTER &&
         one->example->access.size >= BANK_BYTES;
}

static size_t list_candidates(const launch_plan *plan, candidate *list) {
  size_t count = 0;
  uint64_t stretch = 0;
  role direction = ROLE_LOAD;
  for (planned *one = plan->instructions; one < plan->instructions + plan->count; one++) {
    stretch += one->role == ROLE_EDGE || one->role == ROLE_UNROLLED_EDGE;
    if (!one->is_shared) continue;
    stretch += one->role != direction;
    direction = one->role;
    if (!can_merge(one)) continue;
    const ptx_operand *address = planned_address(one);
    const uint64_t base = address->base == PTX_OPERAND_VARIABLE
                              ? (uint64_t)plan->register_count + address->variable->index
                              : one->base;
    list[count++] = (candidate){stretch, base, address->offset, one};
  }
  return count;
}

// How many of the candidates from `first` on make up an aligned access of so many bytes, or 0.
static size_t measure_group(const candidate *first, size_t left, uint32_t bytes) {
  const uint32_t size = first->access->example->access.size;
  const size_t count = bytes / size;
  if (count < 2 || count > left || first->access->sample.low_bits % bytes != 0) return 0;
  for (size_t i = 1; i < count; i++)
    if (first[i].stretch != first->stretch || first[i].base != first->base ||
        first[i].offset != first->offset + (int64_t)(i * size) ||
        first[i].access->example->access.size != size)
      return 0;
  return count;
}

ptxvm_status plan_merge_accesses(launch_plan *plan) {
  candidate *list = arena_array(&plan->pool, plan->count, sizeof *list);
  if (!list) return PTXVM_ERROR_OUT_OF_MEMORY;
  const size_t count = list_candidates(plan, list);
  qsort(list, count, sizeof *list, compare_candidates);
  for (size_t at = 0; at < count; at++) {
    if (list[at].access->is_merged) continue;
    for (uint32_t bytes = WIDEST_BYTES; bytes > BANK_BYTES; bytes /= 2) {
      const size_t members = measure_group(&list[at], count - at, bytes);
      if (members == 0) continue;
      list[at].access->merged_bytes = bytes;
      for (size_t i = 1; i < members; i++) list[at + i].access->is_merged = true;
      break;
    }
  }
  return PTXVM_OK;
}
