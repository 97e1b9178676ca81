// What every part of ptxvm shares: status codes, error detail, element types and the host
// program's hooks.
//
// Option structs start with `size`. Set it to sizeof the struct, or leave it 0 to mean the struct's
// first version. A zeroed struct, or NULL in its place, gives the defaults.
#ifndef PTXVM_CORE_H
#define PTXVM_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PTXVM_VERSION_MAJOR 0
#define PTXVM_VERSION_MINOR 1
#define PTXVM_VERSION_PATCH 0

#define PTXVM_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

// The values are stable. Later versions may add more.
typedef enum ptxvm_status {
  PTXVM_OK = 0,
  PTXVM_ERROR_INVALID_ARGUMENT = 1,
  PTXVM_ERROR_INVALID_HANDLE = 2, // Zero, released, or of another kind.
  PTXVM_ERROR_INVALID_STATE = 3,  // Not allowed now: during capture, in a callback, after fork.
  PTXVM_ERROR_WRONG_CONTEXT = 4,  // The handles belong to different contexts.
  PTXVM_ERROR_OUT_OF_BOUNDS = 5,
  PTXVM_ERROR_OUT_OF_MEMORY = 6, // Of the host or the device; the message says which.
  PTXVM_ERROR_NOT_FOUND = 7,     // No such file, kernel, global or record.
  PTXVM_ERROR_UNAVAILABLE = 8,   // The device, the driver or NVRTC is missing or broken.
  PTXVM_ERROR_UNSUPPORTED = 9,   // Valid, but this device or version cannot do it.
  PTXVM_ERROR_LIMIT = 10,        // Past a stated limit.
  PTXVM_ERROR_IO = 11,
  PTXVM_ERROR_BAD_FORMAT = 12, // A damaged or unrecognised file or image.
  PTXVM_ERROR_COMPILE = 13,    // CUDA C++ or PTX did not compile or link.
  PTXVM_ERROR_FAULT = 14,      // A kernel faulted, and its context is dead.
  PTXVM_ERROR_DRIVER = 15,     // Any other failure of a driver call.
  PTXVM_ERROR_CANCELLED = 16,
} ptxvm_status;

// The detail of a failed call. No string is NULL; one that does not apply is empty.
typedef struct ptxvm_error {
  ptxvm_status status;
  int driver_result;       // The CUresult of `driver_call`, or 0.
  const char *message;     // The cause and the place.
  const char *driver_call; // The cu* function that failed.
  const char *log;         // The compiler's or linker's output.
  const char *file;        // With `line` and `column` (from 1; 0 if unknown), the source position.
  uint32_t line;
  uint32_t column;
} ptxvm_error;

// The calling thread's most recent failure; never NULL. The library owns the result, which holds
// until the thread's next ptxvm call. It means something only after a call that failed.
PTXVM_API const ptxvm_error *ptxvm_last_error(void);

// The status as ptxvm_status spells it. The string is static.
PTXVM_API const char *ptxvm_status_name(ptxvm_status status);

// The running library's version, such as "0.1.0". The string is static.
PTXVM_API const char *ptxvm_version(void);

// The type of an array's elements.
typedef enum ptxvm_dtype {
  PTXVM_DTYPE_NONE = 0,
  PTXVM_DTYPE_BOOL = 1,
  PTXVM_DTYPE_I8 = 2,
  PTXVM_DTYPE_U8 = 3,
  PTXVM_DTYPE_I16 = 4,
  PTXVM_DTYPE_U16 = 5,
  PTXVM_DTYPE_I32 = 6,
  PTXVM_DTYPE_U32 = 7,
  PTXVM_DTYPE_I64 = 8,
  PTXVM_DTYPE_U64 = 9,
  PTXVM_DTYPE_F16 = 10,
  PTXVM_DTYPE_BF16 = 11,
  PTXVM_DTYPE_F32 = 12,
  PTXVM_DTYPE_F64 = 13,
  PTXVM_DTYPE_C64 = 14,  // A pair of f32.
  PTXVM_DTYPE_C128 = 15, // A pair of f64.
} ptxvm_dtype;

// The bytes of one element, or 0 if `dtype` names no type.
PTXVM_API size_t ptxvm_dtype_size(ptxvm_dtype dtype);

// The short name, such as "f32", or "none". The string is static.
PTXVM_API const char *ptxvm_dtype_name(ptxvm_dtype dtype);

// Replacements for malloc, realloc and free. They are called from any thread, never with a size of
// 0 or a NULL block, and must align blocks as malloc does.
typedef struct ptxvm_allocator {
  size_t size;
  void *(*allocate)(void *user, size_t bytes);
  void *(*reallocate)(void *user, void *block, size_t bytes);
  void (*release)(void *user, void *block);
  void *user;
} ptxvm_allocator;

// Takes the library's host memory from `allocator`, which is copied; NULL restores malloc. Call it
// before anything else or after ptxvm_shutdown, while no other thread uses the library.
PTXVM_API ptxvm_status ptxvm_set_allocator(const ptxvm_allocator *allocator);

typedef enum ptxvm_log_level {
  PTXVM_LOG_WARNING = 1, // Something went wrong and the library carried on.
  PTXVM_LOG_INFO = 2,    // A choice that it made, such as the device.
  PTXVM_LOG_DEBUG = 3,
} ptxvm_log_level;

// Receives one message, with no final newline. Calls come from any thread, one at a time. It must
// not call ptxvm.
typedef void (*ptxvm_log_callback)(void *user, ptxvm_log_level level, const char *message);

// Sends the library's remarks to `callback`; with NULL, the default, they are dropped. Thread-safe.
PTXVM_API void ptxvm_set_log_callback(ptxvm_log_callback callback, void *user);

// Waits for queued work, releases every handle and frees the library's memory. No other thread may
// be using the library. It can be used again afterwards, and the old handles stay invalid. A
// program need not call this before it exits.
PTXVM_API void ptxvm_shutdown(void);

#ifdef __cplusplus
}
#endif

#endif
