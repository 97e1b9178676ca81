// Checks a launch's shape and arguments against the kernel, and queues it. This is the hot path:
// it takes locks only to share them and, up to ARGS_ON_STACK arguments, allocates nothing. The
// driver's own work pushes this code out of the processor's caches between one launch and the next,
// so what counts is how much of it there is: the usual case is one straight run, and all else is
// out of line.
#include <inttypes.h>
#include <stdio.h>

#include "base/options.h"
#include "runtime/driver/buffer.h"
#include "runtime/driver/module.h"

enum { ARGS_ON_STACK = 256 };

#define OUT_OF_LINE static __attribute__((noinline, cold))

typedef struct bound_arg {
  uint64_t value;
  rt_buffer *buffer; // Pinned, or NULL.
} bound_arg;

typedef struct launch {
  api_call call;
  rt_kernel *kernel;
  ptxvm_launch_options shape;
  bound_arg *bound;
  void **pointers; // To each argument's bytes, as the driver takes them.
  size_t bound_count;
} launch;

static ptxvm_dim3 with_defaults(ptxvm_dim3 extent) {
  return (ptxvm_dim3){extent.x, extent.y ? extent.y : 1, extent.z ? extent.z : 1};
}

static uint64_t volume(ptxvm_dim3 extent) { return (uint64_t)extent.x * extent.y * extent.z; }

static ptxvm_status check_extent(const launch *work, const char *what, ptxvm_dim3 extent,
                                 ptxvm_dim3 limit) {
  if (extent.x == 0)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s: the %s's x is 0; it must be at least 1",
                     work->kernel->info.name, what);
  if (extent.x <= limit.x && extent.y <= limit.y && extent.z <= limit.z) return PTXVM_OK;
  return error_set(PTXVM_ERROR_LIMIT, "%s: a %s of %ux%ux%u is past the limit of %ux%ux%u on %s",
                   work->kernel->info.name, what, extent.x, extent.y, extent.z, limit.x, limit.y,
                   limit.z, work->call.context->device->id);
}

static ptxvm_status check_block(const launch *work, const ptxvm_device_info *device) {
  const ptxvm_function_info *info = &work->kernel->info;
  uint64_t threads = volume(work->shape.block);
  if (threads > device->max_threads_per_block)
    return error_set(PTXVM_ERROR_LIMIT,
                     "%s: a block of %" PRIu64 " threads is past the limit of %u on %s", info->name,
                     threads, device->max_threads_per_block, device->id);
  if (threads > info->max_threads_per_block)
    return error_set(PTXVM_ERROR_LIMIT,
                     "%s: a block of %" PRIu64 " threads is past this kernel's limit of %u, which "
                     "its launch bounds or its %u registers a thread set",
                     info->name, threads, info->max_threads_per_block, info->registers);
  return check_extent(work, "block", work->shape.block, device->max_block);
}

OUT_OF_LINE ptxvm_status check_cluster(launch *work, const ptxvm_device_info *device) {
  ptxvm_dim3 cluster = work->shape.cluster = with_defaults(work->shape.cluster);
  ptxvm_dim3 grid = work->shape.grid;
  if (!device->has_cluster_launch)
    return error_set(PTXVM_ERROR_UNSUPPORTED, "%s (%s) has no clusters: they need sm_90",
                     device->id, device->arch);
  TRY(check_extent(work, "cluster", cluster, device->max_grid));
  if (grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0)
    return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "%s: a grid of %ux%ux%u does not divide into clusters of %ux%ux%u",
                   work->kernel->info.name, grid.x, grid.y, grid.z, cluster.x, cluster.y,
                   cluster.z);
}

static bool has_cluster(const ptxvm_launch_options *shape) {
  return (shape->cluster.x | shape->cluster.y | shape->cluster.z) != 0;
}

static ptxvm_status check_shape(launch *work) {
  const ptxvm_device_info *device = work->call.context->info.device;
  ptxvm_launch_options *shape = &work->shape;
  shape->grid = with_defaults(shape->grid);
  shape->block = with_defaults(shape->block);
  TRY(check_extent(work, "grid", shape->grid, device->max_grid));
  TRY(check_block(work, device));
  return has_cluster(shape) ? check_cluster(work, device) : PTXVM_OK;
}

static bool fits(const ptxvm_arg *arg, const ptxvm_param *param) {
  enum {
    ADDRESS = 1 << PTXVM_ARG_BUFFER | 1 << PTXVM_ARG_POINTER,
    INTEGER = 1 << PTXVM_ARG_INTEGER,
    FLOAT = 1 << PTXVM_ARG_FLOAT,
    BYTES = 1 << PTXVM_ARG_BYTES,
  };
  static const unsigned accepted[] = {
      [PTXVM_PARAM_UNKNOWN] = BYTES | ADDRESS | INTEGER | FLOAT,
      [PTXVM_PARAM_POINTER] = BYTES | ADDRESS,
      [PTXVM_PARAM_SIGNED] = BYTES | INTEGER,
      [PTXVM_PARAM_UNSIGNED] = BYTES | INTEGER,
      [PTXVM_PARAM_INTEGER] = BYTES | ADDRESS | INTEGER,
      [PTXVM_PARAM_FLOAT] = BYTES | FLOAT,
      [PTXVM_PARAM_BYTES] = BYTES | ADDRESS | INTEGER | FLOAT,
  };
  if (arg->size != param->size || (unsigned)arg->kind > PTXVM_ARG_BYTES) return false;
  bool has_value =
      arg->kind == PTXVM_ARG_BYTES ? arg->bytes != NULL : arg->size <= sizeof arg->bits;
  return has_value && (accepted[param->kind] >> arg->kind & 1);
}

OUT_OF_LINE ptxvm_status refuse_arg(const ptxvm_arg *arg, const ptxvm_param *param) {
  char sized[64];
  const char *given = sized;
  if (arg->kind == PTXVM_ARG_BUFFER)
    given = "a buffer";
  else if (arg->kind == PTXVM_ARG_POINTER)
    given = "a pointer";
  else if (arg->kind == PTXVM_ARG_FLOAT && (arg->size == 4 || arg->size == 8))
    given = arg->size == 4 ? "a float" : "a double";
  else if (arg->kind == PTXVM_ARG_INTEGER || arg->kind == PTXVM_ARG_FLOAT)
    (void)snprintf(sized, sizeof sized, "%s of %u bits",
                   arg->kind == PTXVM_ARG_FLOAT ? "a float" : "an integer", arg->size * 8);
  else if (arg->kind == PTXVM_ARG_BYTES)
    (void)snprintf(sized, sizeof sized, "%u bytes%s", arg->size, arg->bytes ? "" : " at NULL");
  else
    given = "a value that no ptxvm_arg_* function made";
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it takes %u bytes of that type, but got %s",
                   param->size, given);
}

static ptxvm_status bind_buffer(launch *work, const ptxvm_arg *arg, bound_arg *bound) {
  rt_buffer *buffer = bound->buffer = resource_pin(HANDLE_BUFFER, arg->bits);
  if (!buffer) return PTXVM_ERROR_INVALID_HANDLE;
  if (buffer->base.context != work->call.context)
    return call_wrong_context(&work->call, &buffer->base, "the buffer");
  if (arg->offset > buffer->info.size)
    return error_set(PTXVM_ERROR_OUT_OF_BOUNDS,
                     "offset %" PRIu64 " is past the end of the buffer, which has %zu bytes",
                     arg->offset, buffer->info.size);
  bound->value = buffer->info.address + arg->offset;
  return buffer_note_use(buffer, work->call.stream, 0);
}

static ptxvm_status bind_arg(launch *work, const ptxvm_arg *arg, const ptxvm_param *param) {
  if (!fits(arg, param)) return refuse_arg(arg, param);
  size_t index = work->bound_count++;
  bound_arg *bound = &work->bound[index];
  *bound = (bound_arg){.value = arg->bits};
  // The driver only reads through these pointers.
  work->pointers[index] = arg->kind == PTXVM_ARG_BYTES ? (void *)(uintptr_t)arg->bytes : bound;
  return arg->kind == PTXVM_ARG_BUFFER ? bind_buffer(work, arg, bound) : PTXVM_OK;
}

OUT_OF_LINE ptxvm_status blame_param(const rt_kernel *kernel, size_t index) {
  const ptxvm_param *param = &kernel->params[index];
  return error_prefix("parameter %zu (%s%s%s) of %s", index + 1, param->name ? param->name : "",
                      param->name ? ": " : "", param->type, kernel->info.signature);
}

static ptxvm_status bind_args(launch *work, const ptxvm_arg *args, size_t count) {
  const rt_kernel *kernel = work->kernel;
  size_t wanted = kernel->info.param_count;
  if (count > wanted)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s takes %zu arguments, but got %zu",
                     kernel->info.signature, wanted, count);
  if (count < wanted) {
    error_record(PTXVM_ERROR_INVALID_ARGUMENT, "it is missing: the launch has %zu of %zu arguments",
                 count, wanted);
    return blame_param(kernel, count);
  }
  for (size_t i = 0; i < count; i++)
    if (bind_arg(work, &args[i], &kernel->params[i]) != PTXVM_OK) return blame_param(kernel, i);
  return PTXVM_OK;
}

OUT_OF_LINE ptxvm_status queue_clusters(const launch *work) {
  const ptxvm_launch_options *shape = &work->shape;
  CUlaunchAttribute attributes[] = {
      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
       .value.clusterDim = {shape->cluster.x, shape->cluster.y, shape->cluster.z}},
      {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1}};
  CUlaunchConfig config = {.gridDimX = shape->grid.x,
                           .gridDimY = shape->grid.y,
                           .gridDimZ = shape->grid.z,
                           .blockDimX = shape->block.x,
                           .blockDimY = shape->block.y,
                           .blockDimZ = shape->block.z,
                           .sharedMemBytes = (unsigned)shape->shared_bytes,
                           .hStream = stream_raw(work->call.stream),
                           .attrs = attributes,
                           .numAttrs = shape->cooperative ? 2 : 1};
  return CU(work->call.context, cuLaunchKernelEx, &config, work->kernel->info.raw, work->pointers,
            NULL);
}

static ptxvm_status queue(const launch *work) {
  if (work->shape.cluster.x) return queue_clusters(work);
  CUfunction raw = work->kernel->info.raw;
  ptxvm_dim3 grid = work->shape.grid;
  ptxvm_dim3 block = work->shape.block;
  unsigned shared = (unsigned)work->shape.shared_bytes;
  CUstream stream = stream_raw(work->call.stream);
  if (work->shape.cooperative)
    return CU(work->call.context, cuLaunchCooperativeKernel, raw, grid.x, grid.y, grid.z, block.x,
              block.y, block.z, shared, stream, work->pointers);
  return CU(work->call.context, cuLaunchKernel, raw, grid.x, grid.y, grid.z, block.x, block.y,
            block.z, shared, stream, work->pointers, NULL);
}

OUT_OF_LINE ptxvm_status explain_refusal(const launch *work, ptxvm_status status) {
  const rt_context *context = work->call.context;
  const ptxvm_function_info *info = &work->kernel->info;
  if (status == PTXVM_ERROR_FAULT) return status;
  int resident = 0;
  if (ptxvm_last_error()->driver_result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE &&
      drv_cuOccupancyMaxActiveBlocksPerMultiprocessor(context->driver, &resident, info->raw,
                                                      (int)volume(work->shape.block),
                                                      work->shape.shared_bytes) == CUDA_SUCCESS)
    error_prefix("%" PRIu64 " blocks were asked for, and %u fit at once", volume(work->shape.grid),
                 (unsigned)resident * context->info.device->multiprocessors);
  return error_prefix("cannot launch %s", info->name);
}

// The whole job, with the context current. It also serves to find out why a direct launch failed.
static __attribute__((noinline)) ptxvm_status queue_in_context(launch *work) {
  rt_context *context = work->call.context;
  rt_kernel *kernel = work->kernel;
  capture_id open = 0;
  TRY(call_enter(&work->call));
  TRY(kernel_allow_shared(kernel, work->shape.shared_bytes));
  TRY(capture_find(context, work->call.stream, &open));
  for (size_t i = 0; open && i < work->bound_count; i++)
    if (work->bound[i].buffer) TRY(buffer_note_use(work->bound[i].buffer, work->call.stream, open));
  TRY(capture_keep(work->call.stream, open, &kernel->code->base));
  ptxvm_status status = queue(work);
  if (status != PTXVM_OK) return explain_refusal(work, status);
  if (open) return PTXVM_OK;
  fault_note_launch(&context->faults, kernel->info.name, kernel->code, &work->shape);
  return context->synchronous ? stream_synchronize(context, work->call.stream) : PTXVM_OK;
}

static bool is_ordinary(const launch *work) {
  const rt_context *context = work->call.context;
  const ptxvm_launch_options *shape = &work->shape;
  return !(shape->cluster.x | shape->cooperative | context->synchronous) &&
         shape->shared_bytes <= work->kernel->dynamic_shared_limit &&
         !fault_is_dead(&context->faults) && !driver_is_observed();
}

// A stream says which context is meant, so only the default stream needs one made current. A
// driver that thinks otherwise refuses the launch and queues nothing.
static bool launch_directly(const launch *work) {
  const rt_context *context = work->call.context;
  const driver_table *driver = context->driver;
  const ptxvm_launch_options *shape = &work->shape;
  CUcontext current = context->raw;
  if (!work->call.stream && driver->cuCtxGetCurrent_raw(&current) != CUDA_SUCCESS) return false;
  bool must_push = current != context->raw;
  if (must_push && driver->cuCtxPushCurrent_raw(context->raw) != CUDA_SUCCESS) return false;
  CUstream stream = stream_raw(work->call.stream);
  bool launched = !capture_is_near(context, work->call.stream) &&
                  driver->cuLaunchKernel_raw(work->kernel->info.raw, shape->grid.x, shape->grid.y,
                                             shape->grid.z, shape->block.x, shape->block.y,
                                             shape->block.z, (unsigned)shape->shared_bytes, stream,
                                             work->pointers, NULL) == CUDA_SUCCESS;
  if (must_push) driver->cuCtxPopCurrent_raw(&current);
  return launched;
}

static ptxvm_status check_and_queue(launch *work, const ptxvm_arg *args, size_t count) {
  const rt_kernel *kernel = work->kernel;
  TRY(check_shape(work));
  TRY(bind_args(work, args, count));
  if (UNLIKELY(!is_ordinary(work) || !launch_directly(work))) return queue_in_context(work);
  fault_note_launch(&work->call.context->faults, kernel->info.name, kernel->code, &work->shape);
  return PTXVM_OK;
}

static ptxvm_status run(launch *work, const ptxvm_arg *args, size_t count) {
  ptxvm_status status = check_and_queue(work, args, count);
  for (size_t i = 0; i < work->bound_count; i++)
    if (work->bound[i].buffer) resource_unpin(&work->bound[i].buffer->base);
  return status;
}

OUT_OF_LINE ptxvm_status run_with_many_args(launch *work, const ptxvm_arg *args, size_t count) {
  work->bound = mem_calloc(work->kernel->info.param_count, sizeof *work->bound);
  work->pointers = mem_calloc(work->kernel->info.param_count, sizeof *work->pointers);
  ptxvm_status status =
      work->bound && work->pointers ? run(work, args, count) : PTXVM_ERROR_OUT_OF_MEMORY;
  mem_free(work->bound);
  mem_free((void *)work->pointers);
  return status;
}

// The general reader is out of line, and needed only for another version of the struct.
static ptxvm_status read_options(ptxvm_launch_options *shape, const ptxvm_launch_options *options) {
  enum { FIRST_BYTES = offsetof(ptxvm_launch_options, cooperative) + sizeof(bool) };
  _Static_assert(sizeof *shape - FIRST_BYTES < sizeof(size_t),
                 "a size of 0 now means a short struct");
  if (UNLIKELY(options->size != 0 && options->size != sizeof *options))
    return OPTIONS_READ(shape, options, ptxvm_launch_options, cooperative);
  *shape = *options;
  return PTXVM_OK;
}

__attribute__((flatten)) ptxvm_status ptxvm_function_launch(ptxvm_function function,
                                                            const ptxvm_launch_options *options,
                                                            const ptxvm_arg *args,
                                                            size_t arg_count) {
  REQUIRE_ARGUMENT(options);
  if (arg_count) REQUIRE_ARGUMENT(args);
  bound_arg bound[ARGS_ON_STACK];
  void *pointers[ARGS_ON_STACK];
  launch work;
  TRY(read_options(&work.shape, options));
  TRY(call_check_thread());
  // The context needs no pin of its own: its release first waits for each of its functions' pins.
  rt_function *pinned = resource_pin(HANDLE_FUNCTION, function.bits);
  if (!pinned) return PTXVM_ERROR_INVALID_HANDLE;
  work.call = (api_call){.context = pinned->base.context};
  work.bound = bound;
  work.pointers = pointers;
  work.bound_count = 0;
  ptxvm_status status = call_add_stream(&work.call, work.shape.stream);
  work.kernel = pinned->kernel;
  if (LIKELY(status == PTXVM_OK))
    status = work.kernel->info.param_count <= ARGS_ON_STACK
                 ? run(&work, args, arg_count)
                 : run_with_many_args(&work, args, arg_count);
  status = call_unwind(&work.call, status);
  resource_unpin(&pinned->base);
  return status;
}
