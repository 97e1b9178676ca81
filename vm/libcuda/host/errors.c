// Keeps the failures whose results were dropped, until something shows that they were seen.
#include "vm/libcuda/host/errors.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>

#include "vm/libcuda/device.h"
#include "vm/libcuda/host/code.h"
#include "vm/libcuda/watch.h"

enum { MOST_FRAMES = 24, MOST_DROPPED = 64, TEXT_BYTES = 400 };

typedef struct dropped {
  pthread_t thread;
  int code;
  char call[64];
  char failure[TEXT_BYTES];
  char place[VMD_PLACE_BYTES];
} dropped;

static dropped *failures;
static size_t failure_count;
static size_t failure_capacity;
static bool fault_was_seen;

// Correct programs provoke these, and need not look.
static bool is_expected(const char *call, int code) {
  return code == CUDA_ERROR_NOT_READY || code == CUDA_ERROR_DEINITIALIZED ||
         code == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
         code == CUDA_ERROR_PEER_ACCESS_NOT_ENABLED ||
         code == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED ||
         code == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED || code == CUDA_ERROR_NOT_FOUND ||
         strstr(call, "PointerGetAttribute") != NULL || strstr(call, "GetProcAddress") != NULL ||
         strstr(call, "GetExportTable") != NULL;
}

static bool is_refusal(int code) {
  return code == CUDA_ERROR_NOT_SUPPORTED || code == CUDA_ERROR_NO_BINARY_FOR_GPU ||
         code == CUDA_ERROR_INVALID_PTX || code == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

static const void *object_of(const void *address) {
  Dl_info info;
  return dladdr(address, &info) ? info.dli_fbase : NULL;
}

static bool is_fault(int code) {
  for (int device = 0; device < vmd.device_count; device++) {
    if (code != CUDA_SUCCESS && (int)vmd.devices[device].fault.result == code) return true;
  }
  return false;
}

// A fault comes back from call after call, so to see it once is enough.
static void forget_seen(int code, bool is_threads) {
  fault_was_seen |= is_fault(code);
  size_t kept = 0;
  for (size_t i = 0; i < failure_count; i++) {
    bool was_seen = (is_threads && pthread_equal(failures[i].thread, pthread_self())) ||
                    (failures[i].code == code && is_fault(code));
    if (!was_seen) failures[kept++] = failures[i];
  }
  failure_count = kept;
}

static void remember(const dropped *failure) {
  for (size_t i = 0; i < failure_count; i++) {
    if (failures[i].code == failure->code &&
        (is_fault(failure->code) || strcmp(failures[i].place, failure->place) == 0)) {
      return;
    }
  }
  if (failure_count == MOST_DROPPED || (fault_was_seen && is_fault(failure->code))) return;
  if (mem_reserve(&failures, &failure_capacity, failure_count + 1, sizeof *failure) == PTXVM_OK) {
    failures[failure_count++] = *failure;
  }
}

void vmd_errors_note_failure(const char *call, int code, const char *name, const void *library) {
  if (vmd_watch_requested_checker() == NULL || is_expected(call, code)) return;
  void *frames[MOST_FRAMES];
  int count = backtrace(frames, MOST_FRAMES);
  int first = 0;
  const void *own[] = {object_of(&failures), object_of(library)};
  for (int i = 0; i < count; i++) {
    if (object_of(frames[i]) == own[0] || object_of(frames[i]) == own[1]) first = i + 1;
  }
  // The code that nvcc makes of <<<>>> always drops the result.
  bool is_chevrons = strncmp(call, "__cudaLaunchKernel", strlen("__cudaLaunchKernel")) == 0;
  bool is_dropped = is_chevrons || vmd_host_drops_result(frames + first, (size_t)(count - first));
  dropped failure = {.thread = pthread_self(), .code = code};
  snprintf(failure.call, sizeof failure.call, "%s", is_chevrons ? "a launch" : call);
  snprintf(failure.failure, sizeof failure.failure, "%s%s%.300s", name,
           vmd_message()[0] ? ": " : "", vmd_message());
  vmd_host_place(first < count ? (const char *)frames[first] - 1 : NULL, failure.place);

  vmd_lock();
  vm_checker *checker = vmd_watch_requested_checker();
  if (checker != NULL && is_refusal(code) && strstr(call, "Launch") != NULL) {
    vm_checker_note_unchecked(checker);
    vmd_watch_publish();
  }
  if (checker != NULL && is_dropped) remember(&failure);
  if (!is_dropped) forget_seen(code, false);
  vmd_unlock();
}

void vmd_errors_note_look(int code) {
  if (code == CUDA_SUCCESS || vmd_watch_requested_checker() == NULL) return;
  vmd_lock();
  forget_seen(code, true);
  vmd_unlock();
}

void vmd_errors_report(vm_checker *checker) {
  for (size_t i = 0; i < failure_count; i++) {
    vm_checker_note_ignored(checker, failures[i].call, failures[i].failure, failures[i].place);
  }
  for (int device = 0; device < vmd.device_count; device++) {
    const vmd_fault *fault = &vmd.devices[device].fault;
    if (fault->result == CUDA_SUCCESS || fault->noticed) continue;
    vm_checker_note_ignored(checker, "a launch", fault->detail.message, "the host, at its exit");
  }
  mem_free(failures);
  failures = NULL;
  failure_count = failure_capacity = 0;
  fault_was_seen = false;
}
