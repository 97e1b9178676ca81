// Records the calling thread's error, for ptxvm_last_error. The function that finds a failure
// records it once; its callers pass the status up with TRY, or add context with error_prefix.
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <ptxvm/core.h>

#include "base/macros.h"

enum { ERROR_MESSAGE_BYTES = 4096, ERROR_FILE_BYTES = 1024 };

// Returns from the current function if `call` fails.
#define TRY(call)                                                                                  \
  do {                                                                                             \
    ptxvm_status try_status = (call);                                                              \
    if (UNLIKELY(try_status != PTXVM_OK)) return try_status;                                       \
  } while (0)

// Starts a new error and gives `status`: `return error_set(PTXVM_ERROR_LIMIT, "...", ...)`. It is a
// macro so that compilers and analysers see the result. It allocates nothing. The arguments may
// point into the previous error. Messages start in lower case and have no final full stop.
#define error_set(status, ...) (error_record((status), __VA_ARGS__), (status))
void error_record(ptxvm_status status, const char *format, ...) PRINTF_LIKE(2, 3) COLD;

// Records "out of host memory".
#define error_no_memory() error_set(PTXVM_ERROR_OUT_OF_MEMORY, "out of host memory")

// Records "<format>: <strerror(number)>", as NOT_FOUND, OUT_OF_MEMORY or IO.
#define error_from_errno(number, ...) error_failure(error_record_errno((number), __VA_ARGS__))
ptxvm_status error_record_errno(int number, const char *format, ...) PRINTF_LIKE(2, 3);

// Lets compilers and analysers see that a status is a failure.
static inline ptxvm_status error_failure(ptxvm_status status) {
  return status != PTXVM_OK ? status : PTXVM_ERROR_INVALID_STATE;
}

// The current error's status, for use after a failure only.
static inline ptxvm_status error_current_status(void) {
  return error_failure(ptxvm_last_error()->status);
}

// Puts "<format>: " before the current message, and returns the current status.
ptxvm_status error_prefix(const char *format, ...) PRINTF_LIKE(1, 2) COLD;

// Add detail to the current error. `call` must be a static string; the others are copied.
void error_attach_driver(const char *call, int result);
void error_attach_log(const char *log);
void error_attach_position(const char *file, uint32_t line, uint32_t column);

// Between these two, which nest, the current error stays as it is. Clean-up after a failure uses
// them so that a second failure does not hide the first.
void error_hold(void);
void error_unhold(void);

// Forgets the calling thread's error and frees its log.
void error_clear(void);

#endif
