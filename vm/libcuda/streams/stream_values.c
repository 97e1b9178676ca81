// Streams that write a word of memory, or wait until one has a value.
#include <time.h>

#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/streams/order.h"

enum { MOST_OPERATIONS = 256, POLL_NANOSECONDS = 20000 };

typedef CUstreamBatchMemOpParams operation;

// The size of the word that the operation touches; 0 for a barrier.
static unsigned word_bytes(const operation *step) {
  switch (step->operation) {
  case CU_STREAM_MEM_OP_WAIT_VALUE_32:
  case CU_STREAM_MEM_OP_WRITE_VALUE_32: return sizeof(uint32_t);
  case CU_STREAM_MEM_OP_WAIT_VALUE_64:
  case CU_STREAM_MEM_OP_WRITE_VALUE_64: return sizeof(uint64_t);
  default: return 0;
  }
}

static bool is_write(const operation *step) {
  return step->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 ||
         step->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
}

// A narrow word is moved to the top, where the same comparisons serve.
static bool holds(const operation *step, void *word) {
  bool narrow = word_bytes(step) == sizeof(uint32_t);
  uint64_t found = narrow ? (uint64_t)atomic_load((_Atomic uint32_t *)word) << 32
                          : atomic_load((_Atomic uint64_t *)word);
  uint64_t value = narrow ? (uint64_t)step->waitValue.value << 32 : step->waitValue.value64;
  switch (step->waitValue.flags) {
  case CU_STREAM_WAIT_VALUE_GEQ: return (int64_t)(found - value) >= 0;
  case CU_STREAM_WAIT_VALUE_EQ: return found == value;
  case CU_STREAM_WAIT_VALUE_AND: return (found & value) != 0;
  default: return ~(found | value) >> (narrow ? 32 : 0) != 0;
  }
}

static void perform(const operation *step, const atomic_bool *cancel) {
  void *word = vm_memory_bytes(vmd.memory, step->writeValue.address);
  vm_task_use_bytes(vmd_order_running(), step->writeValue.address, word_bytes(step),
                    is_write(step) ? VM_TASK_SIGNALS : VM_TASK_POLLS);
  if (step->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
    atomic_store((_Atomic uint32_t *)word, step->writeValue.value);
  if (step->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64)
    atomic_store((_Atomic uint64_t *)word, step->writeValue.value64);
  if (is_write(step)) vm_memory_note_write(vmd.memory, step->writeValue.address, word_bytes(step));
  while (!is_write(step) && !holds(step, word) && !atomic_load(cancel)) {
    vm_task_hear_host(vmd_order_running(), true);
    nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
  }
}

static void run_operations(const vmd_work *work, vmd_context *context) {
  const operation *steps = work->storage;
  for (unsigned i = 0; i < work->operation_count; i++) {
    if (word_bytes(&steps[i]) == 0) continue;
    void *held = vmd_hold_range(context, steps[i].waitValue.address, word_bytes(&steps[i]));
    if (held == NULL) return;
    vmd_unlock();
    perform(&steps[i], &context->cancel);
    vmd_lock();
    vmd_release(held);
  }
}

static CUresult check_operation(const operation *step) {
  unsigned bytes = word_bytes(step);
  if (bytes == 0)
    return step->operation == CU_STREAM_MEM_OP_BARRIER ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  unsigned most_flags =
      is_write(step) ? CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER : CU_STREAM_WAIT_VALUE_NOR;
  if (step->waitValue.flags > most_flags || step->waitValue.address % bytes != 0)
    return CUDA_ERROR_INVALID_VALUE;
  vm_region region;
  return (is_write(step) ? vmd_check_target : vmd_check_range)(step->waitValue.address, bytes,
                                                               &region);
}

CUresult vmd_operations_work_new(const operation *steps, unsigned count, vmd_work **work) {
  if (steps == NULL || count == 0 || count > MOST_OPERATIONS) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < count; i++) CHECK(check_operation(&steps[i]));
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, NULL, work));
  (*work)->run = run_operations;
  (*work)->operation_count = count;
  (*work)->storage = mem_dup(steps, count * sizeof *steps);
  if ((*work)->storage != NULL) return CUDA_SUCCESS;
  vmd_release(*work);
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult vm_cuStreamBatchMemOp_v2(CUstream on, unsigned count, CUstreamBatchMemOpParams *steps,
                                  unsigned flags) {
  vmd_stream *stream = NULL;
  vmd_work *work = NULL;
  CHECK(vmd_stream_find(on, &stream));
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (count == 0) return CUDA_SUCCESS;
  CHECK(vmd_operations_work_new(steps, count, &work));
  return vmd_stream_submit(stream, work);
}

// Waits and writes have the same layout, and a narrow value is the low half of a wide one.
static CUresult submit_one(CUstream on, CUstreamBatchMemOpType type, CUdeviceptr address,
                           uint64_t value, unsigned flags) {
  operation step = {
      .waitValue = {.operation = type, .address = address, .value64 = value, .flags = flags}};
  return vm_cuStreamBatchMemOp_v2(on, 1, &step, 0);
}

CUresult vm_cuStreamWaitValue32_v2(CUstream on, CUdeviceptr address, cuuint32_t value,
                                   unsigned flags) {
  return submit_one(on, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

CUresult vm_cuStreamWaitValue64_v2(CUstream on, CUdeviceptr address, cuuint64_t value,
                                   unsigned flags) {
  return submit_one(on, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

CUresult vm_cuStreamWriteValue32_v2(CUstream on, CUdeviceptr address, cuuint32_t value,
                                    unsigned flags) {
  return submit_one(on, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

CUresult vm_cuStreamWriteValue64_v2(CUstream on, CUdeviceptr address, cuuint64_t value,
                                    unsigned flags) {
  return submit_one(on, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}
