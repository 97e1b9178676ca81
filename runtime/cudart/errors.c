// Each thread's last error, and the reasons that go to standard error.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/settings.h"
#include "base/strbuf.h"
#include "base/text.h"
#include "runtime/cudart/cudart.h"
#include "runtime/trace/trace.h"

static _Thread_local cudaError_t last_error;

void cudart_explain(const char *format, ...) {
  strbuf text = {0};
  va_list arguments;
  va_start(arguments, format);
  strbuf_vprintf(&text, format, arguments);
  va_end(arguments);
  strbuf printable = {0};
  text_append_printable_lines(&printable, strbuf_text(&text));
  (void)fprintf(stderr, "ptxvm: %s\n", strbuf_text(&printable));
  strbuf_free(&printable);
  strbuf_free(&text);
}

// The machine itself tells of what it refuses, and a failed assert has printed its own line.
static bool deserves_explanation(cudaError_t error) {
  static atomic_flag fault_was_explained = ATOMIC_FLAG_INIT;
  const char *setting = setting_text("PTXVM_VM_LOG");
  if (setting && strcmp(setting, "0") == 0) return false;
  return driver_result_is_sticky((CUresult)error) && error != cudaErrorAssert &&
         !atomic_flag_test_and_set(&fault_was_explained);
}

cudaError_t cudart_record_failure(const char *call, cudaError_t error) {
  if (error == cudaErrorNotReady) return error; // An answer, not a failure.
  last_error = error;
  if (!call || !cudart_driver || !cudart_driver->extras) return error;
  cudart_driver->extras->note_failure(call, error, cudaGetErrorName(error), &cudart_driver);
  const char *reason = cudart_driver->extras->last_message();
  if (*reason && deserves_explanation(error)) cudart_explain("%s: %s", call, reason);
  return error;
}

// A driver that cannot start is an error from the first, and for good.
static cudaError_t read_last_error(const char *name, bool clear) {
  trace_call trace;
  trace_begin(&trace, name);
  cudaError_t error = cudart_enter(NEEDS_DRIVER);
  if (error == cudaSuccess) error = last_error;
  if (cudart_driver && cudart_driver->extras) cudart_driver->extras->note_look(error);
  if (clear) last_error = cudaSuccess;
  trace_end(&trace, cudaGetErrorName(error), "%s", "");
  return error;
}

CUDART_EXPORT cudaError_t cudaGetLastError(void) { return read_last_error(__func__, true); }
CUDART_EXPORT cudaError_t cudaPeekAtLastError(void) { return read_last_error(__func__, false); }
