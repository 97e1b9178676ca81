// The functions behind the machine's one extra symbol.
#include "vm/libcuda/extras.h"

#include <string.h>

#include "vm/libcuda/code/module.h"
#include "vm/libcuda/host/errors.h"
#include "vm/libcuda/inquiry.h"
#include "vm/libcuda/streams/job.h"
#include "vm/libcuda/tell.h"
#include "vm/libcuda/watch.h"

static bool context_fault(CUcontext handle, vm_fault_report *report) {
  vmd_lock();
  const vmd_context *context = vmd_lookup(&vmd_context_class, handle);
  const vmd_fault *fault = context != NULL ? vmd_context_fault(context) : NULL;
  bool faulted = fault != NULL && fault->result != CUDA_SUCCESS;
  if (faulted) {
    *report = (vm_fault_report){.result = fault->result,
                                .message = fault->detail.message,
                                .kernel = fault->kernel != NULL ? fault->kernel : "",
                                .ptx_line = fault->detail.line};
    memcpy(report->block, fault->detail.block, sizeof report->block);
    memcpy(report->thread, fault->detail.thread, sizeof report->thread);
  }
  vmd_unlock();
  return faulted;
}

static CUresult module_load(CUmodule *module, const void *image, size_t size, const char *name) {
  CUresult result = vmd_enter(NEEDS_CONTEXT, false);
  if (result == CUDA_SUCCESS) result = vmd_module_load(module, image, size, name, &(vmd_jit){0});
  return vmd_leave("cuModuleLoadData", result);
}

static void limit_registers(CUmodule handle, unsigned count) {
  vmd_lock();
  vmd_module *module = vmd_lookup(&vmd_module_class, handle);
  if (module != NULL) module->max_registers = count;
  vmd_unlock();
}

const vm_extras *vmd_extras(void) {
  static const vm_extras extras = {.size = sizeof extras,
                                   .last_message = vmd_message,
                                   .context_fault = context_fault,
                                   .module_load = module_load,
                                   .limit_registers = limit_registers,
                                   .shutdown = vmd_shutdown,
                                   .watch = vmd_watch,
                                   .inquire = vmd_inquire,
                                   .tell_as = vmd_tell_as,
                                   .note_failure = vmd_errors_note_failure,
                                   .note_look = vmd_errors_note_look,
                                   .queue_job = vmd_queue_job};
  return &extras;
}
