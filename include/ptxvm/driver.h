// The driver layer: explicit, checked handles over the CUDA driver API, on a GPU or on the
// built-in PTX machine.
//
//   ptxvm_context_create(NULL, &context);
//   ptxvm_function_compile(context, source, "square", NULL, &square);
//   ptxvm_buffer_create(context, sizeof x, &(ptxvm_buffer_options){.data = x}, &buffer);
//   ptxvm_function_launch(square, &(ptxvm_launch_options){.grid = {1}, .block = {4}},
//                         PTXVM_ARGS(ptxvm_arg_buffer(buffer), ptxvm_arg_i32(4)));
//   ptxvm_buffer_read(buffer, 0, x, sizeof x, PTXVM_NO_STREAM);
//   ptxvm_context_release(context);
//
// Handles.   A stale, foreign or twice-released handle gives an error, never a crash. The caller
//            releases each handle that a call returns, except functions, which go with their
//            module. Releasing a context releases all that was made in it. A release is ordered
//            after the work already queued. A failed call sets its output handle to zero.
// Options.   An options pointer may be NULL, and a zero field means the default.
// Info.      The ptxvm_*_info structs belong to the library, grow only at their end, and stay
//            valid until the handle that they describe is released.
// Threads.   Every function may be called from any thread, on the same handles at once, and
//            leaves the thread's current CUDA context as it was.
// Raw types. CUcontext, CUmodule, CUfunction, CUstream and CUevent travel as void *, CUdeviceptr
//            as uint64_t. An adopted object stays its maker's, who must keep it alive meanwhile.
#ifndef PTXVM_DRIVER_H
#define PTXVM_DRIVER_H

#include <ptxvm/compile.h>
#include <ptxvm/core.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

// clang-format off
typedef struct ptxvm_context  { uint64_t bits; } ptxvm_context;
typedef struct ptxvm_module   { uint64_t bits; } ptxvm_module;
typedef struct ptxvm_function { uint64_t bits; } ptxvm_function;
typedef struct ptxvm_buffer   { uint64_t bits; } ptxvm_buffer;
typedef struct ptxvm_stream   { uint64_t bits; } ptxvm_stream;
typedef struct ptxvm_event    { uint64_t bits; } ptxvm_event;
typedef struct ptxvm_graph    { uint64_t bits; } ptxvm_graph;

// In place of a stream: the context's default stream. A copy or fill then also waits until it is
// done; a launch does not.
#ifdef __cplusplus
#define PTXVM_NO_STREAM (ptxvm_stream{0})
#else
#define PTXVM_NO_STREAM ((ptxvm_stream){0})
#endif
// clang-format on

// An extent. A y or z of 0 means 1.
typedef struct ptxvm_dim3 {
  uint32_t x, y, z;
} ptxvm_dim3;

// ---- Devices ---------------------------------------------------------------------------------
// A device is named by a string: "gpu", "gpu:N", "vm", "vm:N" (the built-in machine) or "auto".
// NULL or "" means the PTXVM_DEVICE environment variable, and "auto" without it. "auto" is the
// first GPU, or the machine where there is no driver or no GPU; a broken driver is an error.

typedef struct ptxvm_device_info {
  const char *id;   // "gpu:0" or "vm:0"
  const char *name; // "NVIDIA H100 80GB HBM3"
  const char *arch; // "sm_90"
  bool is_vm;       // the built-in machine, which runs PTX only
  int ordinal;
  int compute_major, compute_minor;
  int driver_version; // 13000 for CUDA 13.0
  uint8_t uuid[16];
  uint64_t memory_bytes;
  uint32_t l2_cache_bytes;
  uint32_t multiprocessors;
  uint32_t warp_size;
  uint32_t max_threads_per_block;
  uint32_t max_threads_per_multiprocessor;
  uint32_t max_shared_bytes_per_block; // static plus dynamic, with the 48 KiB limit raised
  uint32_t shared_bytes_per_multiprocessor;
  ptxvm_dim3 max_block, max_grid;
  bool has_cooperative_launch, has_cluster_launch, has_managed_memory, has_memory_pools;
} ptxvm_device_info;

// Counts the devices of a kind: "gpu", "vm", "auto" or NULL. No driver means no GPUs.
PTXVM_API ptxvm_status ptxvm_device_count(const char *kind, int *count);

// A device's name, architecture, memory, limits and features, valid until ptxvm_shutdown.
PTXVM_API ptxvm_status ptxvm_device_get_info(const char *device, const ptxvm_device_info **info);

// Reads any CUdevice_attribute, by its number.
PTXVM_API ptxvm_status ptxvm_device_get_attribute(const char *device, int attribute, int *value);

// Finds a driver call, such as "cuLaunchKernel", in whichever driver serves the device. Give the
// versioned name ("cuMemAlloc_v2") and cast the result to the call's type.
PTXVM_API ptxvm_status ptxvm_device_get_symbol(const char *device, const char *name,
                                               void (**function)(void));

// ---- Contexts --------------------------------------------------------------------------------

typedef struct ptxvm_context_options {
  size_t size;
  const char *device;
  bool primary;     // share the device's primary context with CUDA's runtime, PyTorch and others
  bool synchronous; // wait after each launch, so that a fault names one; or set PTXVM_SYNC=1
} ptxvm_context_options;

typedef struct ptxvm_context_info {
  const ptxvm_device_info *device;
  void *raw; // CUcontext
} ptxvm_context_info;

PTXVM_API ptxvm_status ptxvm_context_create(const ptxvm_context_options *options,
                                            ptxvm_context *context);

// Wraps a CUcontext, or the thread's current one if `raw` is NULL. The options' `device` says only
// which driver made it.
PTXVM_API ptxvm_status ptxvm_context_adopt(void *raw, const ptxvm_context_options *options,
                                           ptxvm_context *context);

// Waits for the context's work, then releases it and every handle made in it.
PTXVM_API ptxvm_status ptxvm_context_release(ptxvm_context context);

PTXVM_API ptxvm_status ptxvm_context_get_info(ptxvm_context context,
                                              const ptxvm_context_info **info);
PTXVM_API ptxvm_status ptxvm_context_get_memory(ptxvm_context context, size_t *free_bytes,
                                                size_t *total_bytes);

// Waits for all work on all of the context's streams. Like cudaDeviceSynchronize, it fails during a
// capture, and spoils one that other code makes on a non_blocking stream with no ptxvm handle.
PTXVM_API ptxvm_status ptxvm_context_synchronize(ptxvm_context context);

// State that a library keeps in each context, such as its compiled kernels. The address of this
// struct is the key, so make it static.
typedef struct ptxvm_attachment_type {
  size_t size;
  ptxvm_status (*create)(ptxvm_context context, void **data);
  void (*destroy)(void *data); // need not release handles: the context does, and they are stale
} ptxvm_attachment_type;

// Returns the context's data of this type, made on first use and destroyed with the context.
PTXVM_API ptxvm_status ptxvm_context_get_attachment(ptxvm_context context,
                                                    const ptxvm_attachment_type *type, void **data);

typedef struct ptxvm_launch_record {
  const char *kernel; // its C++ name
  uint64_t number;    // the context's first launch is 1
  ptxvm_dim3 grid, block;
  ptxvm_stream stream;
} ptxvm_launch_record;

// A kernel fault. It kills every context on its device: each later call returns the same error.
typedef struct ptxvm_fault {
  int cuda_result; // the CUresult
  const char *message;
  uint64_t suspect_count; // launches not known to have finished before the fault
  size_t launch_count;    // how many of those are on record: the latest, oldest first
  const ptxvm_launch_record *const *launches;
} ptxvm_fault;

// Sets *fault to NULL if no call has met a fault. It stays valid until the context's release.
PTXVM_API ptxvm_status ptxvm_context_get_fault(ptxvm_context context, const ptxvm_fault **fault);

// ---- Modules ---------------------------------------------------------------------------------
// The context's device sets the target, so leave the architecture in `options` unset. When the
// driver compiles PTX, the register limit, optimisation level and line information still apply.

// Valid until the module is released or reloaded.
typedef struct ptxvm_module_info {
  ptxvm_context context;
  void *raw;       // CUmodule
  const char *log; // the compiler's and the driver's, with ptxas's spills; never NULL
  size_t kernel_count;
  const char *const *kernel_symbols; // as stored, so mangled
  double compile_seconds, load_seconds;
  bool from_cache;
} ptxvm_module_info;

// Compiles CUDA C++ for the context's device, through the cache, and loads it.
PTXVM_API ptxvm_status ptxvm_module_compile(ptxvm_context context, const char *source,
                                            const ptxvm_compile_options *options,
                                            ptxvm_module *module);

// Loads PTX, a cubin or a fatbin, told apart by content and validated first. PTX needs no NUL,
// and is linked with libdevice if it calls that.
PTXVM_API ptxvm_status ptxvm_module_load(ptxvm_context context, const void *data, size_t size,
                                         const ptxvm_compile_options *options,
                                         ptxvm_module *module);

// Loads a file of CUDA C++, PTX, cubin or fatbin.
PTXVM_API ptxvm_status ptxvm_module_load_file(ptxvm_context context, const char *path,
                                              const ptxvm_compile_options *options,
                                              ptxvm_module *module);

// Loads what <ptxvm/compile.h> compiled or linked. The image may be released afterwards.
PTXVM_API ptxvm_status ptxvm_module_load_image(ptxvm_context context, ptxvm_image image,
                                               ptxvm_module *module);

PTXVM_API ptxvm_status ptxvm_module_adopt(ptxvm_context context, void *raw, ptxvm_module *module);

// Moves the code of `replacement` into `module`, and releases `replacement`. The module's
// function handles stay valid and launch the new code; queued work, graphs and buffers of globals
// keep the old. If the new code lacks a kernel that was looked up, nothing changes.
PTXVM_API ptxvm_status ptxvm_module_reload(ptxvm_module module, ptxvm_module replacement);

// The same, but it waits for the context's work and carries the module's variables across: each
// keeps its contents unless its size or initialiser was edited, and its buffers and their views
// move to the new code's. If a variable that has a buffer is gone or resized, nothing changes.
PTXVM_API ptxvm_status ptxvm_module_reload_keeping_globals(ptxvm_module module,
                                                           ptxvm_module replacement);

PTXVM_API ptxvm_status ptxvm_module_release(ptxvm_module module);
PTXVM_API ptxvm_status ptxvm_module_get_info(ptxvm_module module, const ptxvm_module_info **info);

// Finds a kernel by symbol or by C++ name: "saxpy", "ns::scale<float, 4>", or "add(int*, int)"
// among overloads. A template must have been instantiated, by the source or by the compile
// options. The error for an unknown name lists the kernels that exist.
PTXVM_API ptxvm_status ptxvm_module_get_function(ptxvm_module module, const char *name,
                                                 ptxvm_function *function);

// Returns a new buffer over a __device__, __constant__ or __managed__ variable.
PTXVM_API ptxvm_status ptxvm_module_get_global(ptxvm_module module, const char *name,
                                               ptxvm_buffer *buffer);

// ---- Functions and launches ------------------------------------------------------------------

typedef enum ptxvm_param_kind {
  PTXVM_PARAM_UNKNOWN = 0, // a bare cubin's extern "C" kernel: only the size is known
  PTXVM_PARAM_POINTER = 1,
  PTXVM_PARAM_SIGNED = 2,
  PTXVM_PARAM_UNSIGNED = 3, // and bool
  PTXVM_PARAM_INTEGER = 4,  // PTX's view: of either sign, or at 8 bytes perhaps a pointer
  PTXVM_PARAM_FLOAT = 5,
  PTXVM_PARAM_BYTES = 6 // a struct or vector passed by value
} ptxvm_param_kind;

typedef struct ptxvm_param {
  ptxvm_param_kind kind;
  uint32_t offset, size;
  const char *type; // "const float*" from C++, ".u64" from PTX, else "8 bytes"
  const char *name; // NULL if unknown
} ptxvm_param;

// Valid until the function's module is released or reloaded.
typedef struct ptxvm_function_info {
  ptxvm_context context;
  ptxvm_module module;   // zero for an adopted function
  void *raw;             // CUfunction
  const char *symbol;    // "_Z5scaleIfLi4EEvPT_i"
  const char *name;      // "scale<float, 4>"
  const char *signature; // "scale<float, 4>(float* x, int n)", with the names that are known
  size_t param_count;
  const ptxvm_param *const *params;
  uint32_t registers;
  uint32_t shared_bytes; // static
  uint32_t local_bytes;
  uint32_t constant_bytes;
  uint32_t max_threads_per_block;
} ptxvm_function_info;

// From source to kernel in one call, instantiating `name` if it is a template. The module lasts
// until the context goes, or until the caller releases info->module.
PTXVM_API ptxvm_status ptxvm_function_compile(ptxvm_context context, const char *source,
                                              const char *name,
                                              const ptxvm_compile_options *options,
                                              ptxvm_function *function);

// Wraps a CUfunction for as long as the context lasts. Needs a CUDA 12.4 driver, for the
// parameters.
PTXVM_API ptxvm_status ptxvm_function_adopt(ptxvm_context context, void *raw,
                                            ptxvm_function *function);

PTXVM_API ptxvm_status ptxvm_function_get_info(ptxvm_function function,
                                               const ptxvm_function_info **info);

// Reads or sets any CUfunction_attribute, by its number.
PTXVM_API ptxvm_status ptxvm_function_get_attribute(ptxvm_function function, int attribute,
                                                    int *value);
PTXVM_API ptxvm_status ptxvm_function_set_attribute(ptxvm_function function, int attribute,
                                                    int value);

// How many blocks of this size, with this much dynamic shared memory, fit one multiprocessor.
PTXVM_API ptxvm_status ptxvm_function_get_occupancy(ptxvm_function function, uint32_t block_threads,
                                                    size_t shared_bytes, uint32_t *blocks);

typedef enum ptxvm_arg_kind {
  PTXVM_ARG_BUFFER = 1,
  PTXVM_ARG_POINTER = 2, // a raw device address, which is not checked
  PTXVM_ARG_INTEGER = 3,
  PTXVM_ARG_FLOAT = 4,
  PTXVM_ARG_BYTES = 5 // fits any parameter of its size
} ptxvm_arg_kind;

// One kernel argument. Make it with the ptxvm_arg_* functions below.
typedef struct ptxvm_arg {
  ptxvm_arg_kind kind;
  uint32_t size;     // of the parameter that it fits
  uint64_t bits;     // a scalar's bytes, or the buffer's handle
  uint64_t offset;   // into the buffer
  const void *bytes; // read during the launch call only
} ptxvm_arg;

static inline ptxvm_arg ptxvm_arg_scalar(ptxvm_arg_kind kind, uint32_t size, uint64_t bits) {
  ptxvm_arg arg = {kind, size, bits, 0, NULL};
  return arg;
}
static inline ptxvm_arg ptxvm_arg_buffer_at(ptxvm_buffer buffer, size_t offset) {
  ptxvm_arg arg = {PTXVM_ARG_BUFFER, 8, buffer.bits, offset, NULL};
  return arg;
}
static inline ptxvm_arg ptxvm_arg_buffer(ptxvm_buffer buffer) {
  return ptxvm_arg_buffer_at(buffer, 0);
}
static inline ptxvm_arg ptxvm_arg_pointer(const void *device_pointer) {
  return ptxvm_arg_scalar(PTXVM_ARG_POINTER, 8, (uintptr_t)device_pointer);
}
static inline ptxvm_arg ptxvm_arg_bool(bool value) {
  return ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 1, value);
}
static inline ptxvm_arg ptxvm_arg_i8(int8_t value) {
  return ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 1, (uint8_t)value);
}
static inline ptxvm_arg ptxvm_arg_u8(uint8_t value) {
  return ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 1, value);
}
static inline ptxvm_arg ptxvm_arg_i16(int16_t value) {
  return ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 2, (uint16_t)value);
}
static inline ptxvm_arg ptxvm_arg_u16(uint16_t value) {
  return ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 2, value);
}
static inline ptxvm_arg ptxvm_arg_i32(int32_t value) {
  return ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 4, (uint32_t)value);
}
static inline ptxvm_arg ptxvm_arg_u32(uint32_t value) {
  return ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 4, value);
}
static inline ptxvm_arg ptxvm_arg_i64(int64_t value) {
  return ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 8, (uint64_t)value);
}
static inline ptxvm_arg ptxvm_arg_u64(uint64_t value) {
  return ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 8, value);
}
// A __half and a __nv_bfloat16: the nearest to `value`.
PTXVM_API ptxvm_arg ptxvm_arg_f16(double value);
PTXVM_API ptxvm_arg ptxvm_arg_bf16(double value);
static inline ptxvm_arg ptxvm_arg_f32(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return ptxvm_arg_scalar(PTXVM_ARG_FLOAT, 4, bits);
}
static inline ptxvm_arg ptxvm_arg_f64(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return ptxvm_arg_scalar(PTXVM_ARG_FLOAT, 8, bits);
}
static inline ptxvm_arg ptxvm_arg_bytes(const void *bytes, uint32_t size) {
  ptxvm_arg arg = {PTXVM_ARG_BYTES, size, 0, 0, bytes};
  return arg;
}

// Expands to the `args, arg_count` of a launch, in C. C++ passes an array and its length.
#define PTXVM_ARGS(...)                                                                            \
  (const ptxvm_arg[]){__VA_ARGS__}, sizeof((const ptxvm_arg[]){__VA_ARGS__}) / sizeof(ptxvm_arg)

typedef struct ptxvm_launch_options {
  size_t size;
  ptxvm_dim3 grid;     // in blocks; required
  ptxvm_dim3 block;    // in threads; required
  size_t shared_bytes; // dynamic shared memory; the 48 KiB limit is raised as needed
  ptxvm_stream stream;
  ptxvm_dim3 cluster; // in blocks; zero for none, or for the kernel's own __cluster_dims__
  bool cooperative;   // all blocks resident at once, for grid.sync()
} ptxvm_launch_options;

// Checks the shape and each argument against the kernel, then queues it. Allocates nothing.
PTXVM_API ptxvm_status ptxvm_function_launch(ptxvm_function function,
                                             const ptxvm_launch_options *options,
                                             const ptxvm_arg *args, size_t arg_count);

// ---- Memory ----------------------------------------------------------------------------------

typedef enum ptxvm_memory_kind {
  PTXVM_MEMORY_DEVICE = 0,
  PTXVM_MEMORY_PINNED = 1,  // page-locked host memory that kernels can reach too
  PTXVM_MEMORY_MANAGED = 2, // migrates between host and device
  PTXVM_MEMORY_POOLED = 3   // device memory, taken from a pool and returned in stream order
} ptxvm_memory_kind;

typedef struct ptxvm_buffer_options {
  size_t size;
  ptxvm_memory_kind kind;
  const void *data;    // initial contents, copied before the call returns
  bool zeroed;         // without this or `data`, the contents are undefined
  ptxvm_stream stream; // a pooled buffer is ready for work queued on this stream
} ptxvm_buffer_options;

typedef struct ptxvm_buffer_info {
  ptxvm_context context;
  ptxvm_memory_kind kind;
  size_t size;
  uint64_t address; // CUdeviceptr
  void *host;       // the host's pointer to pinned or managed memory, else NULL
} ptxvm_buffer_info;

// Allocates memory of any kind. A size of 0 is allowed.
PTXVM_API ptxvm_status ptxvm_buffer_create(ptxvm_context context, size_t size,
                                           const ptxvm_buffer_options *options,
                                           ptxvm_buffer *buffer);

// Wraps memory that other CUDA code allocated, once the driver confirms that it knows the range.
PTXVM_API ptxvm_status ptxvm_buffer_adopt(ptxvm_context context, uint64_t address, size_t size,
                                          ptxvm_buffer *buffer);

// Returns a new buffer over part of another. The memory lasts until both are released.
PTXVM_API ptxvm_status ptxvm_buffer_view(ptxvm_buffer buffer, size_t offset, size_t size,
                                         ptxvm_buffer *view);

PTXVM_API ptxvm_status ptxvm_buffer_release(ptxvm_buffer buffer);
PTXVM_API ptxvm_status ptxvm_buffer_get_info(ptxvm_buffer buffer, const ptxvm_buffer_info **info);

// A copy of a buffer's context, address and size, for code that cannot rule out a release by
// another thread.
PTXVM_API ptxvm_status ptxvm_buffer_get_range(ptxvm_buffer buffer, ptxvm_context *context,
                                              uint64_t *address, size_t *size);

// Copies and fills are checked against the buffers' bounds. With PTXVM_NO_STREAM they are done on
// return. On a stream they are queued, and host memory must stay valid until they have run.

PTXVM_API ptxvm_status ptxvm_buffer_write(ptxvm_buffer buffer, size_t offset, const void *data,
                                          size_t size, ptxvm_stream stream);
PTXVM_API ptxvm_status ptxvm_buffer_read(ptxvm_buffer buffer, size_t offset, void *data,
                                         size_t size, ptxvm_stream stream);

// Copies between buffers, which may be of two contexts, on a stream of either. Overlap is an error.
PTXVM_API ptxvm_status ptxvm_buffer_copy(ptxvm_buffer to, size_t to_offset, ptxvm_buffer from,
                                         size_t from_offset, size_t size, ptxvm_stream stream);

// Repeats a pattern of 1, 2 or 4 bytes, to which `offset` and `size` must be aligned.
PTXVM_API ptxvm_status ptxvm_buffer_fill(ptxvm_buffer buffer, size_t offset, size_t size,
                                         const void *pattern, size_t pattern_size,
                                         ptxvm_stream stream);

// `height` rows of `width` bytes. Each side is a buffer or host memory; at least one a buffer.
typedef struct ptxvm_copy_2d {
  size_t size;
  ptxvm_buffer to;
  void *to_host;
  size_t to_offset;
  size_t to_pitch; // bytes from one row to the next; 0 means `width`
  ptxvm_buffer from;
  const void *from_host;
  size_t from_offset;
  size_t from_pitch;
  size_t width, height;
} ptxvm_copy_2d;

PTXVM_API ptxvm_status ptxvm_buffer_copy_2d(const ptxvm_copy_2d *copy, ptxvm_stream stream);

// ---- Streams, events and graphs --------------------------------------------------------------

typedef struct ptxvm_stream_options {
  size_t size;
  bool non_blocking; // neither waits for the default stream nor holds it up
  int priority;      // lower runs first; clamped to the device's range
} ptxvm_stream_options;

typedef struct ptxvm_stream_info {
  ptxvm_context context;
  void *raw; // CUstream
} ptxvm_stream_info;

PTXVM_API ptxvm_status ptxvm_stream_create(ptxvm_context context,
                                           const ptxvm_stream_options *options,
                                           ptxvm_stream *stream);
PTXVM_API ptxvm_status ptxvm_stream_adopt(ptxvm_context context, void *raw, ptxvm_stream *stream);
PTXVM_API ptxvm_status ptxvm_stream_release(ptxvm_stream stream);
PTXVM_API ptxvm_status ptxvm_stream_get_info(ptxvm_stream stream, const ptxvm_stream_info **info);
PTXVM_API ptxvm_status ptxvm_stream_synchronize(ptxvm_stream stream);
PTXVM_API ptxvm_status ptxvm_stream_query(ptxvm_stream stream, bool *done);

// Holds the stream's later work until the event, which may be another context's, has happened.
PTXVM_API ptxvm_status ptxvm_stream_wait(ptxvm_stream stream, ptxvm_event event);

// Calls `callback` on a thread of the driver's once the stream's earlier work is done, and holds
// later work until it returns. It may read infos and release any handle but a context's, which
// never blocks; other calls fail inside it.
PTXVM_API ptxvm_status ptxvm_stream_add_callback(ptxvm_stream stream, void (*callback)(void *user),
                                                 void *user);

typedef struct ptxvm_event_options {
  size_t size;
  bool no_timing; // cheaper, for ordering alone
  bool sleep;     // a thread that waits for it sleeps rather than spins
} ptxvm_event_options;

typedef struct ptxvm_event_info {
  ptxvm_context context;
  void *raw; // CUevent
} ptxvm_event_info;

PTXVM_API ptxvm_status ptxvm_event_create(ptxvm_context context, const ptxvm_event_options *options,
                                          ptxvm_event *event);
PTXVM_API ptxvm_status ptxvm_event_adopt(ptxvm_context context, void *raw, ptxvm_event *event);
PTXVM_API ptxvm_status ptxvm_event_release(ptxvm_event event);
PTXVM_API ptxvm_status ptxvm_event_get_info(ptxvm_event event, const ptxvm_event_info **info);
PTXVM_API ptxvm_status ptxvm_event_record(ptxvm_event event, ptxvm_stream stream);
PTXVM_API ptxvm_status ptxvm_event_synchronize(ptxvm_event event);
PTXVM_API ptxvm_status ptxvm_event_query(ptxvm_event event, bool *done);

// Waits for both events, and gives the device's time from one to the other.
PTXVM_API ptxvm_status ptxvm_event_get_elapsed(ptxvm_event start, ptxvm_event end, double *seconds);

// Between these two calls, work queued on the stream, or on one that waits for its events, is
// recorded and not run. The graph keeps the buffers and modules that it uses alive.
PTXVM_API ptxvm_status ptxvm_stream_begin_capture(ptxvm_stream stream);
PTXVM_API ptxvm_status ptxvm_stream_end_capture(ptxvm_stream stream, ptxvm_graph *graph);

PTXVM_API ptxvm_status ptxvm_graph_launch(ptxvm_graph graph, ptxvm_stream stream);
PTXVM_API ptxvm_status ptxvm_graph_release(ptxvm_graph graph);

#ifdef __cplusplus
}
#endif

#endif
