// Appends operations, and keeps their registers, constants and labels.
#include "vm/ir/lower/builder.h"

#include <string.h>

typedef struct vm_constant {
  uint64_t key[2]; // The bits, and whether it is wide.
  vm_value value;
  UT_hash_handle hh;
} constant;

#define MAX_NUMBER (UINT32_MAX / VM_VALUE_UNIT)

void *vm_builder_array(vm_builder *b, arena *pool, size_t count, size_t size) {
  void *items = arena_array(pool, count + 1, size);
  if (items == NULL) b->failed = true;
  return items;
}

void vm_values_add(vm_builder *b, vm_values *values, vm_value value) {
  if (values->count >= values->capacity) {
    uint32_t capacity = 2 * values->count + 3;
    vm_value *items = vm_builder_array(b, &b->scratch, capacity, sizeof value);
    if (items == NULL) return;
    if (values->count > 0) memcpy(items, values->items, values->count * sizeof value);
    *values = (vm_values){items, values->count, capacity};
  }
  values->items[values->count++] = value;
}

vm_value vm_new_register(vm_builder *b, bool wide) {
  if (b->code->register_count == MAX_NUMBER) {
    b->failed = true;
    return 0;
  }
  return b->code->register_count++ * VM_VALUE_UNIT | (wide ? VM_VALUE_WIDE : 0);
}

vm_value vm_constant(vm_builder *b, uint64_t bits, bool wide) {
  uint64_t key[2];
  memset(key, 0, sizeof key);
  key[0] = wide ? bits : (uint32_t)bits;
  key[1] = wide;
  constant *entry = NULL;
  HASH_FIND(hh, b->constants, key, sizeof key, entry);
  if (entry != NULL) return entry->value;

  vm_value value =
      b->ir->constant_count++ * VM_VALUE_UNIT | VM_VALUE_CONSTANT | (wide ? VM_VALUE_WIDE : 0);
  entry = arena_alloc(&b->scratch, sizeof *entry);
  if (entry != NULL) {
    *entry = (constant){.key = {key[0], key[1]}, .value = value};
    HASH_ADD(hh, b->constants, key, sizeof key, entry);
  }
  if (entry == NULL || !HASH_ADDED(entry) || b->ir->constant_count == MAX_NUMBER) {
    b->failed = true;
  }
  return value;
}

bool vm_finish_constants(vm_builder *b) {
  vm_ir *ir = b->ir;
  ir->constants = vm_builder_array(b, &ir->pool, ir->constant_count, sizeof *ir->constants);
  ir->constant_is_wide = vm_builder_array(b, &ir->pool, ir->constant_count, sizeof(bool));
  if (b->failed) return false;
  for (const constant *entry = b->constants; entry != NULL; entry = entry->hh.next) {
    ir->constants[vm_number_of(entry->value)] = entry->key[0];
    ir->constant_is_wide[vm_number_of(entry->value)] = vm_is_wide(entry->value);
  }
  return true;
}

void vm_builder_free(vm_builder *b) {
  HASH_CLEAR(hh, b->constants);
  arena_free(&b->scratch);
  mem_free(b->ops);
  mem_free(b->labels);
}

vm_ir_op *vm_emit_op(vm_builder *b, vm_op_kind kind, const vm_value *results, uint32_t result_count,
                     const vm_value *sources, uint32_t source_count) {
  vm_value *values = vm_builder_array(b, &b->ir->pool, result_count + source_count, sizeof *values);
  if (values == NULL ||
      mem_reserve(&b->ops, &b->op_capacity, b->op_count + 1, sizeof *b->ops) != PTXVM_OK) {
    b->failed = true;
    return &b->spare_op;
  }
  for (uint32_t i = 0; i < result_count; i++) values[i] = results[i];
  for (uint32_t i = 0; i < source_count; i++) values[result_count + i] = sources[i];
  b->ops[b->op_count] = (vm_ir_op){.kind = kind,
                                   .results = values,
                                   .sources = values + result_count,
                                   .result_count = result_count,
                                   .source_count = source_count,
                                   .instruction = b->instruction};
  return &b->ops[b->op_count++];
}

vm_ir_op *vm_emit(vm_builder *b, vm_op_kind kind, const vm_values *results,
                  const vm_values *sources) {
  static const vm_values none;
  if (results == NULL) results = &none;
  if (sources == NULL) sources = &none;
  vm_ir_op *op =
      vm_emit_op(b, kind, results->items, results->count, sources->items, sources->count);
  if (b->guarded) {
    op->is_guarded = true;
    op->guard = vm_ptx_register(b, b->instruction->guard, 0);
    op->guard_negated = b->instruction->guard_negated;
  }
  return op;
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

void vm_set_labels(vm_builder *b, vm_ir_op *op, const uint32_t *labels, uint32_t count) {
  op->targets = vm_builder_array(b, &b->ir->pool, count, sizeof *labels);
  if (op->targets == NULL) return;
  memcpy(op->targets, labels, count * sizeof *labels);
  op->target_count = count;
}
