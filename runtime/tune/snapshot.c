// Saves and restores buffers.
#include "runtime/tune/snapshot.h"

#include "base/error.h"
#include "base/mem.h"

ptxvm_status tune_snapshot_add(tune_snapshot *snapshot, ptxvm_buffer buffer, ptxvm_stream stream) {
  const ptxvm_buffer_info *info = NULL;
  TRY(ptxvm_buffer_get_info(buffer, &info));
  TRY(mem_reserve(&snapshot->items, &snapshot->capacity, snapshot->count + 1,
                  sizeof *snapshot->items));
  tune_saved_buffer saved = {.buffer = buffer, .size = info->size};
  if (ptxvm_buffer_create(info->context, saved.size, NULL, &saved.copy) != PTXVM_OK)
    return error_prefix("cannot keep a copy of a buffer to restore it from");
  snapshot->items[snapshot->count++] = saved;
  return ptxvm_buffer_copy(saved.copy, 0, buffer, 0, saved.size, stream);
}

ptxvm_status tune_snapshot_restore(const tune_snapshot *snapshot, ptxvm_stream stream) {
  for (size_t i = 0; i < snapshot->count; i++) {
    const tune_saved_buffer *saved = &snapshot->items[i];
    TRY(ptxvm_buffer_copy(saved->buffer, 0, saved->copy, 0, saved->size, stream));
  }
  return PTXVM_OK;
}

void tune_snapshot_free(tune_snapshot *snapshot, bool abandon) {
  error_hold();
  for (size_t i = 0; i < snapshot->count && !abandon; i++)
    ptxvm_buffer_release(snapshot->items[i].copy);
  error_unhold();
  mem_free(snapshot->items);
  *snapshot = (tune_snapshot){0};
}
