// Copies. Every form becomes a three-dimensional one.
#include <string.h>

#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/streams/order.h"
#include "vm/libcuda/textures/array.h"

enum { MOST_STAGED_BYTES = 1 << 20 };

// One side of a copy, as the program described it.
typedef struct side {
  CUmemorytype type;
  uint64_t host, device;
  uint64_t x, y, z;
  uint64_t pitch, height;
  CUarray array;
} side;

static bool multiply_add(uint64_t a, uint64_t b, uint64_t *sum) {
  uint64_t product = 0;
  return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum);
}

static bool is_empty(const CUDA_MEMCPY3D *copy) {
  return copy->WidthInBytes == 0 || copy->Height == 0 || copy->Depth == 0;
}

static CUresult lay_out(const side *from, const CUDA_MEMCPY3D *copy, vmd_box *box) {
  const uint64_t width = copy->WidthInBytes;
  // A pitch or height of 0 means that the rows or slices are packed.
  const uint64_t pitch = from->pitch != 0 ? from->pitch : width;
  const uint64_t height = from->height != 0 ? from->height : copy->Height;
  if (from->pitch != 0 && (width > from->pitch || from->x > from->pitch - width))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the rows are wider than their pitch");
  if (from->height != 0 && (copy->Height > from->height || from->y > from->height - copy->Height))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the slices are taller than their height");
  *box = (vmd_box){.address = from->type == CU_MEMORYTYPE_HOST ? from->host : from->device,
                   .row_pitch = pitch,
                   .span = width};
  bool fits = box->address != 0 && multiply_add(pitch, height, &box->slice_pitch) &&
              multiply_add(from->x, 1, &box->address) &&
              multiply_add(from->y, box->row_pitch, &box->address) &&
              multiply_add(from->z, box->slice_pitch, &box->address) &&
              multiply_add(copy->Height - 1, box->row_pitch, &box->span) &&
              multiply_add(copy->Depth - 1, box->slice_pitch, &box->span);
  return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult check_side(const side *from, const CUDA_MEMCPY3D *copy, vmd_box *box) {
  if (from->type == CU_MEMORYTYPE_ARRAY)
    return vmd_array_box(from->array, (uint64_t[]){from->x, from->y, from->z}, copy, box);
  if (from->type != CU_MEMORYTYPE_HOST && from->type != CU_MEMORYTYPE_DEVICE &&
      from->type != CU_MEMORYTYPE_UNIFIED)
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(lay_out(from, copy, box));
  vm_region region;
  box->known_memory = from->type == CU_MEMORYTYPE_DEVICE || vmd_region_at(box->address, &region);
  if (!box->known_memory) return CUDA_SUCCESS;
  CHECK(vmd_check_range(box->address, box->span, &region));
  box->on_device = !vmd_region_is_host(&region);
  box->host_may_touch = vmd_host_may_touch(&region);
  return CUDA_SUCCESS;
}

static char *first_byte(const vmd_box *box) {
  return box->known_memory ? vm_memory_bytes(vmd.memory, box->address)
                           : vm_host_pointer(box->address);
}

static void move_bytes(const vmd_copy_work *copy) {
  vm_task *task = vmd_order_running();
  char *target = first_byte(&copy->to);
  const char *source = first_byte(&copy->from);
  uint64_t width = copy->asked.WidthInBytes;
  uint64_t rows = copy->asked.Height;
  if (copy->from.row_pitch == width && copy->to.row_pitch == width) {
    width *= rows;
    rows = 1;
  }
  for (uint64_t z = 0; z < copy->asked.Depth; z++) {
    for (uint64_t y = 0; y < rows; y++) {
      uint64_t to = copy->to.address + z * copy->to.slice_pitch + y * copy->to.row_pitch;
      uint64_t from = copy->from.address + z * copy->from.slice_pitch + y * copy->from.row_pitch;
      memmove(target + (to - copy->to.address), source + (from - copy->from.address), width);
      vm_memory_note_copy(vmd.memory, to, from, width);
      if (copy->from.known_memory) vm_task_use_bytes(task, from, width, VM_TASK_READS);
      if (copy->to.known_memory) vm_task_use_bytes(task, to, width, VM_TASK_WRITES);
    }
  }
}

static bool hold(vmd_context *context, const vmd_box *box, void **held) {
  if (box->known_memory) *held = vmd_hold_range(context, box->address, box->span);
  return !box->known_memory || *held != NULL;
}

void vmd_run_copy(const vmd_work *work, vmd_context *context) {
  void *source = NULL;
  void *target = NULL;
  if (hold(context, &work->copy.from, &source) && hold(context, &work->copy.to, &target)) {
    vmd_unlock();
    move_bytes(&work->copy);
    vmd_lock();
  }
  vmd_release(source);
  vmd_release(target);
}

CUresult vmd_copy_work_new(const CUDA_MEMCPY3D *copy, vmd_work **work) {
  if (copy == NULL || is_empty(copy)) return CUDA_ERROR_INVALID_VALUE;
  const side from = {
      copy->srcMemoryType, (uintptr_t)copy->srcHost, copy->srcDevice, copy->srcXInBytes, copy->srcY,
      copy->srcZ,          copy->srcPitch,           copy->srcHeight, copy->srcArray};
  const side to = {
      copy->dstMemoryType, (uintptr_t)copy->dstHost, copy->dstDevice, copy->dstXInBytes, copy->dstY,
      copy->dstZ,          copy->dstPitch,           copy->dstHeight, copy->dstArray};
  vmd_copy_work checked = {.asked = *copy};
  CHECK(check_side(&from, copy, &checked.from));
  CHECK(check_side(&to, copy, &checked.to));
  vm_region region;
  if (checked.to.known_memory && !checked.to.on_device)
    CHECK(vmd_check_target(checked.to.address, checked.to.span, &region));
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_MEMCPY, NULL, work));
  (*work)->run = vmd_run_copy;
  (*work)->copy = checked;
  return CUDA_SUCCESS;
}

// A pageable source may change once the call returns. Setting a small one aside spares the caller
// a wait for the stream, as the GPU's staging buffer does.
static bool stage(vmd_work *work) {
  vmd_box *from = &work->copy.from;
  if (from->span > MOST_STAGED_BYTES) return false;
  work->storage = mem_dup(vm_host_pointer(from->address), from->span);
  if (work->storage != NULL) from->address = (uintptr_t)work->storage;
  return work->storage != NULL;
}

// The same calls wait as on a GPU.
static bool must_wait(vmd_work *work, const vmd_stream *stream, bool is_async) {
  const vmd_box *from = &work->copy.from;
  const vmd_box *to = &work->copy.to;
  if (from->on_device && to->on_device && !to->host_may_touch && !from->host_may_touch)
    return false;
  if (!is_async || !to->known_memory || (!from->on_device && !to->on_device)) return true;
  return !from->known_memory && stream->capture == NULL && !stage(work);
}

static CUresult copy_on(const CUDA_MEMCPY3D *copy, CUstream on, bool is_async) {
  vmd_stream *stream = NULL;
  vmd_work *work = NULL;
  CHECK(vmd_stream_find(on, &stream));
  if (copy != NULL && is_empty(copy)) return CUDA_SUCCESS;
  CHECK(vmd_copy_work_new(copy, &work));
  return must_wait(work, stream, is_async) ? vmd_stream_submit_and_wait(stream, work)
                                           : vmd_stream_submit(stream, work);
}

CUresult vm_cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy) { return copy_on(copy, NULL, false); }

CUresult vm_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream on) {
  return copy_on(copy, on, true);
}

static CUresult copy_line(CUmemorytype to_type, uint64_t to, CUmemorytype from_type, uint64_t from,
                          size_t bytes, CUstream on, bool is_async) {
  const CUDA_MEMCPY3D copy = {.srcMemoryType = from_type,
                              .srcHost =
                                  from_type == CU_MEMORYTYPE_HOST ? vm_host_pointer(from) : NULL,
                              .srcDevice = from_type == CU_MEMORYTYPE_HOST ? 0 : from,
                              .dstMemoryType = to_type,
                              .dstHost = to_type == CU_MEMORYTYPE_HOST ? vm_host_pointer(to) : NULL,
                              .dstDevice = to_type == CU_MEMORYTYPE_HOST ? 0 : to,
                              .WidthInBytes = bytes,
                              .Height = 1,
                              .Depth = 1};
  return copy_on(&copy, on, is_async);
}

CUresult vm_cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copy_line(CU_MEMORYTYPE_UNIFIED, to, CU_MEMORYTYPE_UNIFIED, from, bytes, NULL, false);
}

CUresult vm_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream on) {
  return copy_line(CU_MEMORYTYPE_UNIFIED, to, CU_MEMORYTYPE_UNIFIED, from, bytes, on, true);
}

CUresult vm_cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
  return copy_line(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_HOST, (uintptr_t)from, bytes, NULL,
                   false);
}

CUresult vm_cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream on) {
  return copy_line(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_HOST, (uintptr_t)from, bytes, on, true);
}

CUresult vm_cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
  return copy_line(CU_MEMORYTYPE_HOST, (uintptr_t)to, CU_MEMORYTYPE_DEVICE, from, bytes, NULL,
                   false);
}

CUresult vm_cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream on) {
  return copy_line(CU_MEMORYTYPE_HOST, (uintptr_t)to, CU_MEMORYTYPE_DEVICE, from, bytes, on, true);
}

CUresult vm_cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copy_line(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_DEVICE, from, bytes, NULL, false);
}

CUresult vm_cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream on) {
  return copy_line(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_DEVICE, from, bytes, on, true);
}

// The fields that all three structures have.
#define PLANE_OF(copy)                                                                             \
  .srcXInBytes = (copy)->srcXInBytes, .srcY = (copy)->srcY,                                        \
  .srcMemoryType = (copy)->srcMemoryType, .srcHost = (copy)->srcHost,                              \
  .srcDevice = (copy)->srcDevice, .srcPitch = (copy)->srcPitch,                                    \
  .dstXInBytes = (copy)->dstXInBytes, .dstY = (copy)->dstY,                                        \
  .dstMemoryType = (copy)->dstMemoryType, .dstHost = (copy)->dstHost,                              \
  .dstDevice = (copy)->dstDevice, .dstPitch = (copy)->dstPitch, .srcArray = (copy)->srcArray,      \
  .dstArray = (copy)->dstArray, .WidthInBytes = (copy)->WidthInBytes, .Height = (copy)->Height

static CUresult copy_plane(const CUDA_MEMCPY2D *copy, CUstream on, bool is_async) {
  if (copy == NULL) return CUDA_ERROR_INVALID_VALUE;
  return copy_on(&(CUDA_MEMCPY3D){PLANE_OF(copy), .Depth = 1}, on, is_async);
}

CUresult vm_cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy) { return copy_plane(copy, NULL, false); }
CUresult vm_cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy) { return vm_cuMemcpy2D_v2(copy); }

CUresult vm_cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream on) {
  return copy_plane(copy, on, true);
}

// A blocking copy between contexts follows the default streams of both.
static CUresult prepare_peer(CUcontext handle, bool is_async) {
  vmd_context *peer = NULL;
  CHECK(vmd_context_usable(handle, &peer));
  if (is_async || peer == vmd_current()) return CUDA_SUCCESS;
  vmd_stream *legacy = peer->legacy_stream;
  CHECK(vmd_stream_mark(legacy, NULL, NULL));
  return legacy->last != NULL ? vmd_task_wait(legacy->last) : CUDA_SUCCESS;
}

static CUresult copy_peer(const CUDA_MEMCPY3D_PEER *peer, CUstream on, bool is_async) {
  if (peer == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(prepare_peer(peer->srcContext, is_async));
  CHECK(prepare_peer(peer->dstContext, is_async));
  const CUDA_MEMCPY3D copy = {
      PLANE_OF(peer),     .srcZ = peer->srcZ,           .srcHeight = peer->srcHeight,
      .dstZ = peer->dstZ, .dstHeight = peer->dstHeight, .Depth = peer->Depth};
  CHECK(copy_on(&copy, on, is_async));
  return is_async ? CUDA_SUCCESS : vm_cuStreamSynchronize(NULL);
}

CUresult vm_cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy) { return copy_peer(copy, NULL, false); }

CUresult vm_cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *copy, CUstream on) {
  return copy_peer(copy, on, true);
}

CUresult vm_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                         CUcontext from_context, size_t bytes) {
  CHECK(prepare_peer(from_context, false));
  CHECK(prepare_peer(to_context, false));
  CHECK(vm_cuMemcpyDtoD_v2(to, from, bytes));
  return vm_cuStreamSynchronize(NULL);
}

CUresult vm_cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                              CUcontext from_context, size_t bytes, CUstream on) {
  CHECK(prepare_peer(from_context, true));
  CHECK(prepare_peer(to_context, true));
  return vm_cuMemcpyDtoDAsync_v2(to, from, bytes, on);
}

// The attributes only say how early a source may be read, and it is always read in stream order.
CUresult vm_cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                  CUmemcpyAttributes *attributes, size_t *attribute_starts,
                                  size_t attribute_count, CUstream on) {
  if (to == NULL || from == NULL || sizes == NULL || attributes == NULL)
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_check_batch(count, attribute_starts, attribute_count, on));
  bool read_now = false;
  for (size_t i = 0; i < attribute_count; i++) {
    CUmemcpySrcAccessOrder order = attributes[i].srcAccessOrder;
    if (order < CU_MEMCPY_SRC_ACCESS_ORDER_STREAM || order > CU_MEMCPY_SRC_ACCESS_ORDER_ANY)
      return vmd_fail(CUDA_ERROR_INVALID_VALUE, "each attribute needs a srcAccessOrder");
    read_now |= order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
  }
  for (size_t i = 0; i < count; i++) CHECK(vm_cuMemcpyAsync(to[i], from[i], sizes[i], on));
  return read_now ? vm_cuStreamSynchronize(on) : CUDA_SUCCESS;
}
