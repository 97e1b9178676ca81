// Attaches a report to launches and to the memory, and takes it off only between launches.
#include "vm/libcuda/watch.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/watching.h"
#include "vm/libcuda/host/errors.h"
#include "vm/libcuda/host/faults.h"
#include "vm/libcuda/inquiry.h"
#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/streams/order.h"
#include "vm/observe/environment.h"

static vm_report *watching;
static vm_report requested;
static pid_t requesting_process;
static _Atomic(vm_checker *) requested_checker;

static unsigned watched_launches; // Those that are running.
static pthread_cond_t launch_ended = PTHREAD_COND_INITIALIZER;

static void attach(vm_report *report) {
  watching = report;
  vm_report_watch_memory(report, vmd.memory);
}

static void detach(void) {
  vm_checker *checker = vmd_watch_checker();
  watching = NULL;
  while (watched_launches > 0) pthread_cond_wait(&launch_ended, &vmd_mutex);
  // What is freed in stream order, or by a graph, keeps its region for a while.
  for (vm_region region = {0};
       checker && vm_memory_next(vmd.memory, region.address + 1, &region);) {
    if (region.kind == VM_REGION_DEVICE && vmd_allocation_starting(region.address) == NULL) {
      vm_checker_note_freed(checker, region.address);
    }
  }
  vm_memory_observe(vmd.memory, NULL);
}

bool vmd_watch(vm_report *report, bool begin) {
  vmd_lock();
  bool possible = vmd.memory != NULL && watching == (begin ? NULL : report);
  if (possible && begin) attach(report);
  if (possible && !begin) detach();
  vmd_unlock();
  return possible;
}

void vmd_watch_leak(uint64_t address) {
  if (watching != NULL && watching->checker != NULL)
    vm_checker_note_leak(watching->checker, address);
}

vm_checker *vmd_watch_checker(void) { return watching != NULL ? watching->checker : NULL; }

vm_checker *vmd_watch_requested_checker(void) { return requested_checker; }

vm_checker *vmd_watch_guard(void) {
  vm_checker *checker = requested_checker;
  return checker != NULL && vm_checker_observer(checker)->guards_host ? checker : NULL;
}

void vmd_watch_publish(void) {
  vm_checker *checker = requested_checker;
  if (checker != NULL && getpid() == requesting_process) vm_report_publish(checker);
}

void vmd_watch_settle(void) {
  const vm_checker *checker = requested_checker;
  if (checker == NULL || !vm_checker_has_guardable(checker)) return;
  vmd_faults_catch();
  vmd_order_settle(false);
}

void vmd_watch_skipped_launch(void) {
  if (vmd_watch_checker() != NULL) vm_checker_note_unchecked(watching->checker);
}

ptxvm_status vmd_watched_launch(vm_kernel *kernel, vm_launch *launch, vm_fault *fault) {
  vm_report *report = watching;
  vm_inquiry *inquiry = vmd_inquiry();
  watched_launches += report != NULL;
  vmd_unlock();
  if (inquiry != NULL && report != NULL) vm_report_observe(report, kernel, launch);
  ptxvm_status status =
      inquiry != NULL
          ? inquiry->launch(inquiry, kernel, launch, report ? report->checker : NULL, fault)
      : report != NULL ? vm_report_launch(report, vmd_order_running(), kernel, launch, fault)
                       : vm_kernel_launch(kernel, launch, fault);
  vmd_lock();
  if (report != NULL && --watched_launches == 0) pthread_cond_broadcast(&launch_ended);
  return status;
}

void vmd_watch_stop(void) {
  if (watching == NULL) return;
  bool is_requested = watching == &requested;
  detach();
  if (!is_requested) return;
  if (requested.checker != NULL) vmd_errors_report(requested.checker);
  requested_checker = NULL;
  vm_report_deliver(&requested);
  vm_report_close(&requested);
}

// A launch that does not end soon is stopped, and counts as unchecked.
static void stop_launches(void) {
  vmd_order_settle(true);
  if (watched_launches == 0 && vmd_order_unfinished_launches() == 0) return;
  for (vmd_context *each = vmd_first(&vmd_context_class); each != NULL; each = vmd_next(each)) {
    atomic_store(&each->cancel, true);
  }
  vmd_order_settle(true);
}

static void deliver_at_exit(void) {
  if (getpid() != requesting_process) return;
  vmd_lock();
  if (watching == &requested) stop_launches();
  if (watching == &requested) vmd_watch_stop();
  vmd_unlock();
}

CUresult vmd_watch_start(void) {
  if (vmd_faults_are_caught()) vmd_faults_catch();
  if (!environment_asks_to_watch()) return CUDA_SUCCESS;
  ptxvm_status status =
      vm_report_open(&requested, environment_asks_to_check(), environment_asks_to_profile());
  CUresult result = vmd_from_status(status, CUDA_ERROR_UNKNOWN);
  if (result != CUDA_SUCCESS) {
    vm_report_close(&requested);
    return result;
  }
  if (requesting_process == 0) atexit(deliver_at_exit);
  requesting_process = getpid();
  if (requested.checker != NULL && vmd_faults_are_caught())
    vm_checker_guard_host(requested.checker);
  requested_checker = requested.checker;
  attach(&requested);
  return CUDA_SUCCESS;
}
