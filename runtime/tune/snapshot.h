// Copies of buffers on the device, from which they can be put back as they were.
#ifndef RUNTIME_TUNE_SNAPSHOT_H
#define RUNTIME_TUNE_SNAPSHOT_H

#include <ptxvm/driver.h>

typedef struct tune_saved_buffer {
  ptxvm_buffer buffer, copy;
  size_t size;
} tune_saved_buffer;

// A zeroed snapshot is empty.
typedef struct tune_snapshot {
  tune_saved_buffer *items;
  size_t count;
  size_t capacity;
} tune_snapshot;

ptxvm_status tune_snapshot_add(tune_snapshot *snapshot, ptxvm_buffer buffer, ptxvm_stream stream);
ptxvm_status tune_snapshot_restore(const tune_snapshot *snapshot, ptxvm_stream stream);

// Keeps the thread's error. Where a kernel never ends a release would wait for it, so `abandon`
// leaves the copies to go with their context.
void tune_snapshot_free(tune_snapshot *snapshot, bool abandon);

#endif
