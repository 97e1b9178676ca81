// A job is a host node that may reach the device's memory. It holds what it reaches until it ends.
#include "vm/libcuda/streams/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "vm/libcuda/memory/lending.h"
#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/streams/order.h"

typedef struct stored_job {
  const char *name;
  vm_job_function *run;
  max_align_t data[];
} stored_job;

typedef struct running_job {
  vm_job job;
  const char *name;
  vmd_context *context;
  void **held;
  size_t held_count, held_capacity;
  bool has_borrowed;
} running_job;

static void fail(const running_job *running, CUresult result, uint64_t address, const char *why) {
  vm_fault fault = {.kind = VM_FAULT_ILLEGAL_ADDRESS, .address = address};
  (void)snprintf(fault.message, sizeof fault.message, "%s: %.400s", running->name, why);
  vmd_context_fail(running->context, result, &fault, running->name);
}

// The process's own memory is lent in pieces, which one array may span.
static CUresult check_host_range(running_job *running, uint64_t address, uint64_t size,
                                 bool writes) {
  if (!running->has_borrowed) {
    running->has_borrowed = true;
    CHECK(vmd_from_status(vmd_borrow_host_memory(), CUDA_ERROR_UNKNOWN));
  }
  vm_region piece;
  for (uint64_t at = address; at - address < size; at = piece.address + piece.size) {
    if (!vm_memory_find(vm_memory_host(vmd.memory), at, &piece) || (writes && piece.read_only))
      return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                      "0x%" PRIx64 " is in no allocation, nor in memory that the host may %s", at,
                      writes ? "write" : "read");
  }
  return CUDA_SUCCESS;
}

static void *hold(running_job *running, uint64_t address, uint64_t size, bool writes) {
  vm_region region;
  bool is_hosts = vm_memory_host(vmd.memory) != NULL && !vmd_region_at(address, &region);
  CUresult result = is_hosts ? check_host_range(running, address, size, writes)
                    : writes ? vmd_check_target(address, size, &region)
                             : vmd_check_range(address, size, &region);
  if (result != CUDA_SUCCESS) {
    fail(running, CUDA_ERROR_ILLEGAL_ADDRESS, address, vmd_message());
    return NULL;
  }
  if (is_hosts) return vm_host_pointer(address);
  if (mem_reserve((void *)&running->held, &running->held_capacity, running->held_count + 1,
                  sizeof(void *))) {
    fail(running, CUDA_ERROR_LAUNCH_FAILED, address, "out of host memory");
    return NULL;
  }
  running->held[running->held_count++] = vmd_retain(region.owner);
  return vm_region_bytes(&region, address);
}

static void *reach(vm_job *job, uint64_t address, uint64_t size, bool writes) {
  vmd_lock();
  void *bytes = hold((running_job *)job, address, size, writes);
  vmd_unlock();
  return bytes;
}

static void note_read(vm_job *job, uint64_t address, uint64_t size) {
  vm_task_note_input(vmd_order_running(), ((running_job *)job)->name, address, size);
}

static void note_write(vm_job *job, uint64_t address, uint64_t size) {
  (void)job;
  vm_memory_note_write(vmd.memory, address, size);
  vm_task_use_bytes(vmd_order_running(), address, size, VM_TASK_WRITES);
}

static void run_job(const vmd_work *work, vmd_context *context) {
  const stored_job *stored = work->storage;
  running_job running = {
      .job = {reach, note_read, note_write}, .name = stored->name, .context = context};
  vmd_unlock();
  const char *failure = stored->run(&running.job, stored->data);
  vmd_lock();
  if (failure != NULL) fail(&running, CUDA_ERROR_LAUNCH_FAILED, 0, failure);
  for (size_t i = 0; i < running.held_count; i++) vmd_release(running.held[i]);
  mem_free((void *)running.held);
  if (running.has_borrowed) vmd_return_host_memory();
}

static CUresult submit(CUstream on, const char *name, vm_job_function *run, const void *data,
                       size_t size) {
  vmd_stream *stream = NULL;
  vmd_work *work = NULL;
  CHECK(vmd_stream_find(on, &stream));
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_HOST, NULL, &work));
  stored_job *stored = work->storage = mem_alloc(sizeof *stored + size);
  if (stored == NULL) {
    vmd_release(work);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  stored->name = name;
  stored->run = run;
  memcpy(stored->data, data, size);
  work->run = run_job;
  return vmd_stream_submit(stream, work);
}

CUresult vmd_queue_job(CUstream on, const char *name, vm_job_function *run, const void *data,
                       size_t size) {
  CUresult result = vmd_enter(NEEDS_CONTEXT, false);
  if (result == CUDA_SUCCESS) result = submit(on, name, run, data, size);
  return vmd_leave(name, result);
}
