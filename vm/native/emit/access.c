// Loads, stores and atomics: their registers, and the choice of a way.
#include "vm/native/emit/access.h"

void emit_access(emitter *e) {
  e->site = ll_literal(64, e->planned->site);
  e->local_end = ll_literal(32, e->facts->function->local_bytes + e->op->inlined_local_bytes);
  if (e->op->kind == VM_OP_ATOMIC) {
    emit_atomic(e);
    return;
  }
  ll values[MOST_ELEMENTS] = {0};
  warp_value loaded[MOST_ELEMENTS] = {0};
  for (uint32_t i = 1; i < e->op->source_count; i++)
    values[i - 1] = read_lanes(e, e->op->sources[i]);
  (e->planned->way == VM_WAY_DENSE ? emit_dense : emit_scattered)(e, values, loaded);
  for (uint32_t i = 0; i < e->op->result_count; i++) write_result(e, i, loaded[i]);
  if (loads(e)) note_poll(e);
}
