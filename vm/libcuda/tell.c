#include "vm/libcuda/tell.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/settings.h"
#include "base/text.h"

enum { MOST_FAULTS_TOLD = 10, REMEMBERED_MESSAGES = 1024 };

static _Thread_local const char *outer_call;
static atomic_bool has_stand_in;

void vmd_tell_as(const char *call) {
  outer_call = call;
  if (!atomic_load_explicit(&has_stand_in, memory_order_relaxed)) has_stand_in = true;
}

static bool log_setting_is(const char *wanted) {
  const char *setting = setting_text("PTXVM_VM_LOG");
  return setting != NULL && strcmp(setting, wanted) == 0;
}

static bool tells_refusals(void) {
  return log_setting_is("faults") || (outer_call != NULL && !log_setting_is("0"));
}

// Two messages that share a slot are told more than once, and none is lost.
static bool is_new(const char *message) {
  static atomic_uint told[REMEMBERED_MESSAGES];
  unsigned hash = 0;
  HASH_VALUE(message, (unsigned)strlen(message), hash);
  return atomic_exchange(&told[hash % REMEMBERED_MESSAGES], hash | 1) != (hash | 1);
}

static void print_line(const char *call, const char *result, const char *message) {
  strbuf line = {0};
  if (call != NULL) strbuf_printf(&line, "%s: ", call);
  if (result != NULL) strbuf_printf(&line, "%s: ", result);
  text_append_printable_lines(&line, message);
  (void)fprintf(stderr, "ptxvm: %s\n", strbuf_text(&line));
  strbuf_free(&line);
}

static bool is_refusal(CUresult result) {
  return result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
         result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

void vmd_tell_failure(const char *symbol, CUresult result, const char *message) {
  if (log_setting_is("1")) {
    const char *name = "?";
    (void)vm_cuGetErrorName(result, &name);
    print_line(symbol, name, message);
  } else if (is_refusal(result) && tells_refusals() && is_new(message)) {
    print_line(outer_call, NULL, message);
  }
}

void vmd_tell_fault(CUresult result, const char *message) {
  static atomic_size_t told;
  if (result == CUDA_ERROR_ASSERT || !log_setting_is("faults")) return;
  if (is_refusal(result) ? is_new(message) : !vmd_program_can_ask && told++ < MOST_FAULTS_TOLD)
    print_line(NULL, NULL, message);
}

void vmd_tell_returned_fault(CUresult result, const char *message) {
  static atomic_bool was_explained;
  if (!has_stand_in || result == CUDA_ERROR_ASSERT || is_refusal(result)) return;
  if (!atomic_exchange(&was_explained, true) && outer_call == NULL && log_setting_is("faults"))
    print_line(NULL, NULL, message);
}

void vmd_tell_remark(const char *message) {
  if ((tells_refusals() || log_setting_is("1")) && is_new(message)) print_line(NULL, NULL, message);
}

void vmd_tell_as_asked(const char *message) {
  if (is_new(message)) print_line(NULL, NULL, message);
}
