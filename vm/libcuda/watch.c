// Attaches a report to launches and to the memory, and takes it off only between launches.
#include "vm/libcuda/watch.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/watching.h"
#include "vm/libcuda/device.h"
#include "vm/observe/environment.h"

static vm_report *watching;
static vm_report requested;
static pid_t requesting_process;
static size_t saved_findings;

static unsigned watched_launches; // Those that are running.
static pthread_cond_t launch_ended = PTHREAD_COND_INITIALIZER;

static void attach(vm_report *report) {
  watching = report;
  vm_report_watch_memory(report, vmd.memory);
}

static void detach(void) {
  watching = NULL;
  while (watched_launches > 0) pthread_cond_wait(&launch_ended, &vmd_mutex);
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

static void note_all_launches_ended(void) {
  pthread_cond_broadcast(&launch_ended);
  if (watching != &requested || requested.checker == NULL) return;
  size_t count = vm_checker_count(requested.checker);
  if (count > saved_findings) vm_report_save_draft(&requested);
  saved_findings = count;
}

ptxvm_status vmd_watched_launch(vm_kernel *kernel, vm_launch *launch, vm_fault *fault) {
  bool is_watched = watching != NULL;
  if (is_watched) vm_report_observe(watching, kernel, launch);
  watched_launches += is_watched;
  vmd_unlock();
  ptxvm_status status = vm_kernel_launch(kernel, launch, fault);
  vmd_lock();
  if (is_watched && --watched_launches == 0) note_all_launches_ended();
  return status;
}

void vmd_watch_stop(void) {
  if (watching == NULL) return;
  bool is_requested = watching == &requested;
  detach();
  if (!is_requested) return;
  vm_report_deliver(&requested);
  vm_report_close(&requested);
}

static void deliver_at_exit(void) {
  if (getpid() != requesting_process) return;
  vmd_lock();
  if (watching == &requested) vmd_watch_stop();
  vmd_unlock();
}

CUresult vmd_watch_start(void) {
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
  attach(&requested);
  return CUDA_SUCCESS;
}
