// Launches: packs the parameters, queues the kernel, runs it, and turns its fault into a result.
#include "vm/libcuda/code/launch.h"

#include <stdio.h>
#include <string.h>

#include "base/settings.h"
#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/graphs/updatable.h"
#include "vm/libcuda/memory/lending.h"
#include "vm/libcuda/nested/nested.h"
#include "vm/libcuda/tell.h"
#include "vm/libcuda/textures/texture_object.h"
#include "vm/libcuda/watch.h"
#include "vm/native/native.h"

static CUresult fault_result(vm_fault_kind kind) {
  switch (kind) {
  case VM_FAULT_ILLEGAL_ADDRESS:
  case VM_FAULT_STACK_OVERFLOW: return CUDA_ERROR_ILLEGAL_ADDRESS;
  case VM_FAULT_MISALIGNED_ADDRESS: return CUDA_ERROR_MISALIGNED_ADDRESS;
  case VM_FAULT_INVALID_ADDRESS_SPACE: return CUDA_ERROR_INVALID_ADDRESS_SPACE;
  case VM_FAULT_ILLEGAL_INSTRUCTION: return CUDA_ERROR_ILLEGAL_INSTRUCTION;
  case VM_FAULT_INVALID_PC: return CUDA_ERROR_INVALID_PC;
  case VM_FAULT_ASSERT: return CUDA_ERROR_ASSERT;
  case VM_FAULT_TIMEOUT: return CUDA_ERROR_LAUNCH_TIMEOUT;
  case VM_FAULT_UNSUPPORTED: return CUDA_ERROR_NOT_SUPPORTED;
  case VM_FAULT_OUT_OF_MEMORY: return CUDA_ERROR_OUT_OF_MEMORY;
  default: return CUDA_ERROR_LAUNCH_FAILED;
  }
}

static ptxvm_status make_heap(vmd_context *context) {
  if (context->heap != NULL) return PTXVM_OK;
  const vm_program_options where = {vmd.memory, (uint32_t)context->device, context, NULL};
  return vm_heap_create(&where, context->limits[CU_LIMIT_MALLOC_HEAP_SIZE], &context->heap);
}

static ptxvm_status execute(const vmd_function *function, vm_launch launch, vmd_context *context,
                            vm_fault *fault) {
  TRY(make_heap(context));
  launch.stack_bytes = (uint32_t)context->limits[CU_LIMIT_STACK_SIZE];
  launch.heap = context->heap;
  launch.textures = vmd_textures_of(context);
  launch.peer_devices = context->peer_devices | vmd.devices[context->device].granted_devices;
  launch.cancel = &context->cancel;
  launch.print = vmd_context_print;
  launch.print_user = context;
  launch.remark = vmd_tell_as_asked;
  const vmd_module *module = function->module;
  launch.source =
      (vm_launch_source){module->code->text, module->code->text_size, module->max_registers};
  ptxvm_status status = vmd_borrow_host_memory();
  if (status == PTXVM_OK) status = vmd_watched_launch(function->kernel, &launch, fault);
  vmd_return_host_memory();
  return status;
}

void vmd_kernel_run(const vmd_work *work, vmd_context *context, vm_runtime_function *runtime,
                    void *user) {
  const vmd_function *function = work->subject;
  vm_launch launch = work->kernel.launch;
  launch.runtime = runtime;
  launch.runtime_user = user;
  vm_fault fault;
  fault.kind = VM_FAULT_NONE; // The rest is long, and is filled only on a fault.
  ptxvm_status status = execute(function, launch, context, &fault);
  if (status == PTXVM_OK || (status == PTXVM_ERROR_FAULT && fault.kind == VM_FAULT_CANCELLED))
    return;
  if (status != PTXVM_ERROR_FAULT) {
    bool no_memory = status == PTXVM_ERROR_OUT_OF_MEMORY;
    fault = (vm_fault){.kind = no_memory ? VM_FAULT_OUT_OF_MEMORY : VM_FAULT_TRAP};
    (void)snprintf(fault.message, sizeof fault.message, "%s", ptxvm_last_error()->message);
  }
  vmd_context_fail(context, fault_result(fault.kind), &fault, function->ptx->name);
}

static void run_kernel(const vmd_work *work, vmd_context *context) {
  vmd_run_family(work, context, NULL);
}

// `extra` may give the parameters already packed.
typedef struct packed {
  const void *bytes;
  size_t size;
} packed;

static CUresult read_extra(void **extra, packed *given) {
  *given = (packed){0};
  for (; extra != NULL && extra[0] != NULL; extra += 2) {
    if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) {
      given->bytes = extra[1];
    } else if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT && extra[1] != NULL) {
      given->size = *(const size_t *)extra[1];
    } else {
      return CUDA_ERROR_INVALID_VALUE;
    }
  }
  if (given->bytes == NULL) given->size = 0;
  return CUDA_SUCCESS;
}

static CUresult check_parameters(const ptx_function *ptx, void **parameters, const packed *given) {
  if (parameters != NULL && given->bytes != NULL)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the parameters are given in both ways");
  if (given->size > ptx->parameter_bytes)
    return vmd_fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "%s takes %zu bytes of parameters, not %zu",
                    ptx->name, (size_t)ptx->parameter_bytes, given->size);
  for (uint32_t i = 0; i < ptx->parameter_count && given->size == 0; i++)
    if (parameters == NULL || parameters[i] == NULL)
      return vmd_fail(CUDA_ERROR_INVALID_VALUE, "parameter %u of %s is missing", i, ptx->name);
  return CUDA_SUCCESS;
}

// The storage holds the packed parameters, and then a pointer to each.
static CUresult store_parameters(vmd_work *work, const ptx_function *ptx, void **parameters,
                                 const packed *given) {
  size_t bytes = round_up(ptx->parameter_bytes, sizeof(void *));
  char *storage = mem_calloc(1, bytes + ptx->parameter_count * sizeof(void *));
  if (storage == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  work->storage = storage;
  work->kernel.launch.parameters = storage;
  work->kernel.pointers = (void *)(storage + bytes);
  if (given->size > 0) memcpy(storage, given->bytes, given->size);
  for (uint32_t i = 0; i < ptx->parameter_count; i++) {
    const ptx_variable *parameter = ptx->parameters[i];
    work->kernel.pointers[i] = storage + parameter->offset;
    if (parameters != NULL) memcpy(storage + parameter->offset, parameters[i], parameter->size);
  }
  return CUDA_SUCCESS;
}

static CUresult find_runnable(CUfunction handle, vmd_context *context, vmd_function **function) {
  CHECK(vmd_function_resolve(handle, context, function));
  if (context != NULL && (*function)->object.context != context)
    return vmd_fail(CUDA_ERROR_INVALID_HANDLE, "the function belongs to another context");
  if ((*function)->runnable) return CUDA_SUCCESS;
  return vmd_from_status(vm_kernel_prepare((*function)->kernel, NULL), CUDA_ERROR_NOT_SUPPORTED);
}

CUresult vmd_kernel_work_new(vmd_context *context, const CUlaunchConfig *config, CUfunction handle,
                             void **parameters, void **extra, vmd_work **made) {
  vmd_function *function = NULL;
  vm_launch launch;
  packed given;
  CHECK(find_runnable(handle, context, &function));
  CHECK(vmd_launch_shape(function, config, &launch));
  CHECK(vmd_from_status(setting_seconds("PTXVM_TIMEOUT", &launch.timeout_seconds),
                        CUDA_ERROR_INVALID_VALUE));
  CHECK(vmd_from_status(vm_native_choose(&launch), CUDA_ERROR_INVALID_VALUE));
  CHECK(read_extra(extra, &given));
  CHECK(check_parameters(function->ptx, parameters, &given));
  vmd_work *work = NULL;
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_KERNEL, function, &work));
  work->run = run_kernel;
  work->kernel.launch = launch;
  CUresult result = store_parameters(work, function->ptx, parameters, &given);
  if (result == CUDA_SUCCESS) {
    *made = work;
  } else {
    vmd_release(work);
  }
  return result;
}

// These events may fire as early as the kernel's start. Its end is never wrong.
static CUresult record_events(const CUlaunchConfig *config) {
  for (unsigned i = 0; i < config->numAttrs; i++) {
    const CUlaunchAttribute *attribute = &config->attrs[i];
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
      CHECK(vm_cuEventRecord(attribute->value.programmaticEvent.event, config->hStream));
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
      CHECK(vm_cuEventRecord(attribute->value.launchCompletionEvent.event, config->hStream));
  }
  return CUDA_SUCCESS;
}

// The attribute by which a launch asks to be a node that kernels update, or NULL.
static CUlaunchAttributeValue *wish_for_updates(const CUlaunchConfig *config) {
  for (unsigned i = 0; i < config->numAttrs; i++) {
    CUlaunchAttribute *attribute = &config->attrs[i];
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
        attribute->value.deviceUpdatableKernelNode.deviceUpdatable)
      return &attribute->value;
  }
  return NULL;
}

CUresult vm_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                             void **extra) {
  vmd_stream *stream = NULL;
  vmd_work *work = NULL;
  if (config == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_stream_find(config->hStream, &stream));
  CUresult result =
      vmd_kernel_work_new(stream->object.context, config, function, parameters, extra, &work);
  if (result != CUDA_SUCCESS) return vmd_capture_spoil(stream->capture, result);
  const vmd_function *launched = work->subject;
  CUlaunchAttributeValue *updates = wish_for_updates(config);
  if (stream->capture == NULL &&
      (updates != NULL || (launched->needs.runtime_calls >> VM_RUNTIME_LAUNCH_GRAPH & 1))) {
    vmd_release(work);
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED,
                    "a kernel that launches graphs, or that kernels update, must be in a graph");
  }
  CHECK(vmd_stream_submit(stream, work));
  if (updates != NULL)
    CHECK(
        vmd_node_make_updatable(vmd_lookup(&vmd_node_class, stream->frontier.handles[0]), updates));
  return record_events(config);
}

CUresult vm_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                           unsigned block_x, unsigned block_y, unsigned block_z,
                           unsigned shared_bytes, CUstream on, void **parameters, void **extra) {
  const CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                                 block_z, shared_bytes, on,     NULL,    0};
  return vm_cuLaunchKernelEx(&config, function, parameters, extra);
}

CUresult vm_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                      unsigned grid_z, unsigned block_x, unsigned block_y,
                                      unsigned block_z, unsigned shared_bytes, CUstream on,
                                      void **parameters) {
  CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
  const CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x,      block_y,
                                 block_z, shared_bytes, on,     &cooperative, 1};
  return vm_cuLaunchKernelEx(&config, function, parameters, NULL);
}
