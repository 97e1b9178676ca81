// What every driver call passes through: one lock, the checks that all calls share, and the message
// that explains a failure.
//
// The lock guards all of the driver's state. It is let go only to wait, to parse, and to run a
// kernel, a copy or a callback. Functions in this folder expect it held unless they say otherwise.
#ifndef VM_LIBCUDA_GATE_H
#define VM_LIBCUDA_GATE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"
#include "vm/libcuda/api.h"

enum { VMD_DRIVER_VERSION = 13000, VMD_MESSAGE_BYTES = 2048 };

// Returns from the current function if `call` fails.
#define CHECK(call)                                                                                \
  do {                                                                                             \
    CUresult checked_result = (call);                                                              \
    if (checked_result != CUDA_SUCCESS) return checked_result;                                     \
  } while (0)

typedef enum vmd_needs {
  NEEDS_NOTHING,
  NEEDS_INIT,    // cuInit has been called, in this process.
  NEEDS_CONTEXT, // A context is current, and has not faulted.
} vmd_needs;

extern pthread_mutex_t vmd_mutex;
static inline void vmd_lock(void) { pthread_mutex_lock(&vmd_mutex); }
static inline void vmd_unlock(void) { pthread_mutex_unlock(&vmd_mutex); }

// Begins a call and takes the lock. vmd_leave follows whatever the result is. `per_thread` says
// that stream 0 means the calling thread's own stream.
CUresult vmd_enter(vmd_needs needs, bool per_thread);
CUresult vmd_leave(const char *symbol, CUresult result);
bool vmd_default_is_per_thread(void);

// The whole of a call that the machine lacks. It needs no lock.
CUresult vmd_lacking(const char *symbol);

// While set, the calling thread runs the program's callback, from which driver calls are refused.
void vmd_set_in_callback(bool inside);

// Explains the failure of the calling thread's call, and gives `result`. These need no lock.
#define vmd_fail(result, ...) (vmd_explain(__VA_ARGS__), (result))
void vmd_explain(const char *format, ...) PRINTF_LIKE(1, 2);
const char *vmd_message(void);

// The result for a status from a lower layer, whose message it takes over: `otherwise` for a
// failure that has no result of its own.
static inline CUresult vmd_from_status(ptxvm_status status, CUresult otherwise) {
  if (status == PTXVM_OK) return CUDA_SUCCESS;
  vmd_explain("%s", ptxvm_last_error()->message);
  if (status == PTXVM_ERROR_OUT_OF_MEMORY) return CUDA_ERROR_OUT_OF_MEMORY;
  return status == PTXVM_ERROR_UNSUPPORTED ? CUDA_ERROR_NOT_SUPPORTED : otherwise;
}

// Undoes cuInit. It takes the lock itself.
void vmd_shutdown(void);

#endif
