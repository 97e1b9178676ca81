// Copies and fills that kernels ask for. As on a GPU, a bad address faults when they run.
#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/nested/nested.h"

static uint64_t saturated(unsigned __int128 value) {
  return value > UINT64_MAX ? UINT64_MAX : (uint64_t)value;
}

static uint64_t times_plus(uint64_t a, uint64_t b, uint64_t c) {
  return saturated((unsigned __int128)a * b + c);
}

static vmd_box box_of(struct cudaPitchedPtr memory, struct cudaPos at, struct cudaExtent size) {
  const uint64_t slice = times_plus(memory.pitch, memory.ysize, 0);
  const uint64_t area = times_plus(size.height - 1, memory.pitch, size.width);
  return (vmd_box){.address = (uintptr_t)memory.ptr + at.x + at.y * memory.pitch + at.z * slice,
                   .row_pitch = memory.pitch,
                   .slice_pitch = slice,
                   .span = times_plus(size.depth - 1, slice, area),
                   .known_memory = true};
}

static struct cudaPitchedPtr rows_at(uint64_t address, uint64_t pitch, uint64_t height) {
  return (struct cudaPitchedPtr){vm_host_pointer(address), pitch, pitch, height};
}

static bool is_empty(struct cudaExtent size) {
  return size.width == 0 || size.height == 0 || size.depth == 0;
}

static cudaError_t copy(vmd_parent *parent, const struct cudaMemcpy3DParms *box, uint64_t stream) {
  if (box->kind != cudaMemcpyDeviceToDevice && box->kind != cudaMemcpyDefault)
    return cudaErrorInvalidMemcpyDirection;
  if (box->srcArray != NULL || box->dstArray != NULL) return cudaErrorInvalidValue;
  if (is_empty(box->extent)) return cudaSuccess;
  vmd_work *work = NULL;
  if (vmd_work_new(CU_GRAPH_NODE_TYPE_MEMCPY, NULL, &work) != CUDA_SUCCESS)
    return cudaErrorMemoryAllocation;
  work->run = vmd_run_copy;
  work->copy = (vmd_copy_work){
      {.WidthInBytes = box->extent.width, .Height = box->extent.height, .Depth = box->extent.depth},
      box_of(box->srcPtr, box->srcPos, box->extent),
      box_of(box->dstPtr, box->dstPos, box->extent)};
  return vmd_parent_submit(parent, work, stream);
}

uint64_t vmd_serve_copy(vmd_parent *parent, const vm_runtime_request *request) {
  const uint64_t *given = request->arguments;
  struct cudaMemcpy3DParms box = {0};
  switch (request->call) {
  case VM_RUNTIME_COPY:
    box.dstPtr = rows_at(given[0], given[2], 1);
    box.srcPtr = rows_at(given[1], given[2], 1);
    box.extent = (struct cudaExtent){given[2], 1, 1};
    box.kind = (enum cudaMemcpyKind)given[3];
    return copy(parent, &box, given[4]);
  case VM_RUNTIME_COPY_2D:
    box.dstPtr = rows_at(given[0], given[1], given[5]);
    box.srcPtr = rows_at(given[2], given[3], given[5]);
    box.extent = (struct cudaExtent){given[4], given[5], 1};
    box.kind = (enum cudaMemcpyKind)given[6];
    return copy(parent, &box, given[7]);
  default:
    if (!request->transfer(request, given[0], &box, sizeof box, false)) return cudaErrorUnknown;
    return copy(parent, &box, given[1]);
  }
}

static cudaError_t fill(vmd_parent *parent, struct cudaPitchedPtr memory, uint64_t value,
                        struct cudaExtent size, uint64_t stream) {
  if (is_empty(size)) return cudaSuccess;
  if (times_plus(size.height - 1, memory.pitch, size.width) == UINT64_MAX ||
      (size.height > 1 && size.width > memory.pitch))
    return cudaErrorInvalidValue;
  cudaError_t error = cudaSuccess;
  for (size_t z = 0; z < size.depth && error == cudaSuccess; z++) {
    vmd_work *work = NULL;
    if (vmd_work_new(CU_GRAPH_NODE_TYPE_MEMSET, NULL, &work) != CUDA_SUCCESS)
      return cudaErrorMemoryAllocation;
    work->run = vmd_run_fill;
    work->fill = (CUDA_MEMSET_NODE_PARAMS){(uintptr_t)memory.ptr + z * memory.pitch * memory.ysize,
                                           memory.pitch,
                                           (unsigned)value,
                                           1,
                                           size.width,
                                           size.height};
    error = vmd_parent_submit(parent, work, stream);
  }
  return error;
}

uint64_t vmd_serve_fill(vmd_parent *parent, const vm_runtime_request *request) {
  const uint64_t *given = request->arguments;
  switch (request->call) {
  case VM_RUNTIME_FILL:
    return fill(parent, rows_at(given[0], given[2], 1), given[1],
                (struct cudaExtent){given[2], 1, 1}, given[3]);
  case VM_RUNTIME_FILL_2D:
    return fill(parent, rows_at(given[0], given[1], given[4]), given[2],
                (struct cudaExtent){given[3], given[4], 1}, given[5]);
  default:
    return fill(parent, rows_at(given[0], given[1], given[3]), given[4],
                (struct cudaExtent){given[5], given[6], given[7]}, given[8]);
  }
}
