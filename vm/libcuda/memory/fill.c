// Memsets. Every form becomes a two-dimensional one.
#include <string.h>

#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/streams/order.h"

enum { PATTERN_BYTES = 4096 };

typedef CUDA_MEMSET_NODE_PARAMS area; // Address, pitch, value, element size, width and height.

static bool measure(const area *fill, uint64_t *span) {
  uint64_t row = 0;
  return !__builtin_mul_overflow(fill->width, fill->elementSize, &row) &&
         (fill->height == 1 || row <= fill->pitch) &&
         !__builtin_mul_overflow(fill->height - 1, fill->pitch, span) &&
         !__builtin_add_overflow(*span, row, span);
}

static void fill_row(unsigned char *row, size_t bytes, const unsigned *value, size_t element) {
  if (element == 1 || *value == 0) {
    memset(row, (unsigned char)*value, bytes);
    return;
  }
  memcpy(row, value, element);
  for (size_t done = element; done < bytes;) {
    size_t more = min_u64(min_u64(done, PATTERN_BYTES), bytes - done);
    memcpy(row + done, row, more);
    done += more;
  }
}

void vmd_run_fill(const vmd_work *work, vmd_context *context) {
  const area *fill = &work->fill;
  uint64_t span = 0;
  (void)measure(fill, &span);
  void *held = vmd_hold_range(context, fill->dst, span);
  if (held == NULL) return;
  vmd_unlock();
  const size_t bytes = fill->width * fill->elementSize;
  unsigned char *first = (unsigned char *)vm_memory_bytes(vmd.memory, fill->dst);
  for (size_t y = 0; y < fill->height; y++) {
    uint64_t row = fill->dst + y * fill->pitch;
    fill_row(first + y * fill->pitch, bytes, &fill->value, fill->elementSize);
    vm_memory_note_write(vmd.memory, row, bytes);
    vm_task_use_bytes(vmd_order_running(), row, bytes, VM_TASK_WRITES);
  }
  vmd_lock();
  vmd_release(held);
}

CUresult vmd_fill_work_new(const area *fill, vmd_work **work) {
  if (fill == NULL || fill->width == 0 || fill->height == 0) return CUDA_ERROR_INVALID_VALUE;
  const unsigned element = fill->elementSize;
  if (element != 1 && element != 2 && element != 4) return CUDA_ERROR_INVALID_VALUE;
  if (fill->dst % element != 0 || (fill->height > 1 && fill->pitch % element != 0))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a fill must be aligned to its %u bytes", element);
  uint64_t span = 0;
  vm_region region;
  if (!measure(fill, &span)) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_check_target(fill->dst, span, &region));
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_MEMSET, NULL, work));
  (*work)->run = vmd_run_fill;
  (*work)->fill = *fill;
  return CUDA_SUCCESS;
}

// As on a GPU, even the forms without a stream wait only where the host could see the memory.
static CUresult fill_on(area fill, CUstream on, bool is_async) {
  vmd_stream *stream = NULL;
  vmd_work *work = NULL;
  vm_region region;
  CHECK(vmd_stream_find(on, &stream));
  if (fill.width == 0 || fill.height == 0) return CUDA_SUCCESS;
  CHECK(vmd_fill_work_new(&fill, &work));
  bool wait = !is_async && vmd_region_at(fill.dst, &region) && vmd_host_may_touch(&region);
  return wait ? vmd_stream_submit_and_wait(stream, work) : vmd_stream_submit(stream, work);
}

CUresult vm_cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count) {
  return fill_on((area){to, 0, value, sizeof value, count, 1}, NULL, false);
}

CUresult vm_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream on) {
  return fill_on((area){to, 0, value, sizeof value, count, 1}, on, true);
}

CUresult vm_cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count) {
  return fill_on((area){to, 0, value, sizeof value, count, 1}, NULL, false);
}

CUresult vm_cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream on) {
  return fill_on((area){to, 0, value, sizeof value, count, 1}, on, true);
}

CUresult vm_cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count) {
  return fill_on((area){to, 0, value, sizeof value, count, 1}, NULL, false);
}

CUresult vm_cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream on) {
  return fill_on((area){to, 0, value, sizeof value, count, 1}, on, true);
}

CUresult vm_cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                            size_t height) {
  return fill_on((area){to, pitch, value, sizeof value, width, height}, NULL, false);
}

CUresult vm_cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                              size_t height, CUstream on) {
  return fill_on((area){to, pitch, value, sizeof value, width, height}, on, true);
}

CUresult vm_cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                             size_t height) {
  return fill_on((area){to, pitch, value, sizeof value, width, height}, NULL, false);
}

CUresult vm_cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                               size_t height, CUstream on) {
  return fill_on((area){to, pitch, value, sizeof value, width, height}, on, true);
}

CUresult vm_cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                             size_t height) {
  return fill_on((area){to, pitch, value, sizeof value, width, height}, NULL, false);
}

CUresult vm_cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                               size_t height, CUstream on) {
  return fill_on((area){to, pitch, value, sizeof value, width, height}, on, true);
}
