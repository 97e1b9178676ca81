// Appends operations, and keeps their registers, constants and labels.
#include "vm/ir/lower/builder.h"

#include <string.h>

typedef struct vm_constant {
  uint64_t key[2]; // The value, and whether it is wide.
  vm_ref ref;
  UT_hash_handle hh;
} constant;

// Past these, a number no longer fits in a vm_ref.
#define MAX_REGISTER_NUMBER (UINT32_MAX / VM_REF_UNIT)
#define MAX_CONSTANT_BYTES (UINT32_C(1) << 30)

void *vm_builder_array(vm_builder *b, arena *pool, size_t count, size_t size) {
  void *items = arena_array(pool, count + 1, size);
  if (items == NULL) b->failed = true;
  return items;
}

vm_ref vm_new_register(vm_builder *b, bool wide) {
  if (b->register_count == MAX_REGISTER_NUMBER) {
    b->failed = true;
    return 0;
  }
  return b->register_count++ * VM_REF_UNIT | (wide ? VM_REF_WIDE : 0);
}

vm_ref vm_ptx_register(const vm_builder *b, uint32_t index, unsigned half) {
  bool wide = vm_type_is_wide(b->code->function->registers[index].type);
  return (2 * index + half) * VM_REF_UNIT | (wide ? VM_REF_WIDE : 0);
}

vm_ref vm_constant(vm_builder *b, uint64_t value, bool wide) {
  uint64_t key[2];
  memset(key, 0, sizeof key);
  key[0] = wide ? value : (uint32_t)value;
  key[1] = wide;
  constant *entry = NULL;
  HASH_FIND(hh, b->constants, key, sizeof key, entry);
  if (entry != NULL) return entry->ref;

  vm_ref ref = b->constant_bytes | VM_REF_CONSTANT | (wide ? VM_REF_WIDE : 0);
  entry = arena_alloc(&b->scratch, sizeof *entry);
  if (entry != NULL) {
    *entry = (constant){.key = {key[0], key[1]}, .ref = ref};
    HASH_ADD(hh, b->constants, key, sizeof key, entry);
  }
  if (entry == NULL || !HASH_ADDED(entry) || b->constant_bytes > MAX_CONSTANT_BYTES) {
    b->failed = true;
  }
  b->constant_bytes += (uint32_t)vm_register_bytes(ref);
  return ref;
}

bool vm_finish_constants(vm_builder *b) {
  b->image->constants = mem_aligned_alloc(VM_REF_UNIT, b->constant_bytes + VM_REF_UNIT);
  if (b->image->constants == NULL) return false;
  for (const constant *entry = b->constants; entry != NULL; entry = entry->hh.next) {
    vm_register *reg = (vm_register *)b->image->constants + entry->ref / VM_REF_UNIT;
    *reg = (vm_register){.form.base = entry->key[0], .shape = VM_UNIFORM};
    size_t size = vm_lane_bytes(entry->ref);
    for (size_t lane = 0; lane < VM_WARP_LANES; lane++) {
      memcpy((char *)(reg + 1) + lane * size, &entry->key[0], size);
    }
  }
  return true;
}

void vm_builder_free(vm_builder *b) {
  HASH_CLEAR(hh, b->constants);
  arena_free(&b->scratch);
  mem_free(b->ops);
  mem_free(b->labels);
}

vm_op *vm_emit_op(vm_builder *b, vm_op_kind kind, const vm_ref *results, uint32_t result_count,
                  const vm_ref *sources, uint32_t source_count) {
  vm_ref *refs = vm_builder_array(b, &b->image->pool, result_count + source_count, sizeof *refs);
  if (refs == NULL ||
      mem_reserve(&b->ops, &b->op_capacity, b->op_count + 1, sizeof *b->ops) != PTXVM_OK) {
    b->failed = true;
    return &b->spare_op;
  }
  for (uint32_t i = 0; i < result_count; i++) refs[i] = results[i];
  for (uint32_t i = 0; i < source_count; i++) refs[result_count + i] = sources[i];
  b->ops[b->op_count] = (vm_op){.kind = kind,
                                .results = refs,
                                .sources = refs + result_count,
                                .result_count = result_count,
                                .source_count = source_count,
                                .instruction = b->instruction};
  return &b->ops[b->op_count++];
}

vm_op *vm_emit(vm_builder *b, vm_op_kind kind, const vm_refs *results, const vm_refs *sources) {
  static const vm_refs none;
  if (results == NULL) results = &none;
  if (sources == NULL) sources = &none;
  if (b->guarded) {
    vm_ref guard = vm_ptx_register(b, b->instruction->guard, 0);
    vm_emit_op(b, VM_OP_GUARD, NULL, 0, &guard, 1)->detail = b->instruction->guard_negated;
  }
  return vm_emit_op(b, kind, results->items, results->count, sources->items, sources->count);
}

uint32_t vm_new_label(vm_builder *b) {
  if (mem_reserve(&b->labels, &b->label_capacity, b->label_count + 1, sizeof *b->labels) !=
      PTXVM_OK) {
    b->failed = true;
    return 0;
  }
  return (uint32_t)b->label_count++;
}

void vm_place_label(vm_builder *b, uint32_t label) {
  if (!b->failed) b->labels[label] = (uint32_t)b->op_count;
}

void vm_set_labels(vm_builder *b, vm_op *op, const uint32_t *labels, uint32_t count) {
  op->labels = vm_builder_array(b, &b->scratch, count, sizeof *labels);
  if (op->labels == NULL) return;
  memcpy(op->labels, labels, count * sizeof *labels);
  op->target_count = count;
}
