// Traces a driver call, times the work that it queues, and makes it fail when a test asks.
#include "runtime/cu/observe.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/error.h"

atomic_uint driver_calls_until_failure;

bool driver_inject_failure(unsigned nth) {
  return atomic_exchange(&driver_calls_until_failure, nth) != 0;
}

static bool is_turn_to_fail(void) {
  unsigned left = driver_calls_until_failure;
  while (left && !atomic_compare_exchange_weak(&driver_calls_until_failure, &left, left - 1))
    continue;
  return left == 1;
}

call_argument observe_next_argument(char letter, va_list *list) {
  if (letter == 'i') return (call_argument){.number = (uint64_t)va_arg(*list, int)};
  if (letter == 'u') return (call_argument){.number = va_arg(*list, unsigned)};
  if (letter == 'z' || letter == 'x') return (call_argument){.number = va_arg(*list, uint64_t)};
  if (letter == 'l') return (call_argument){.location = va_arg(*list, CUmemLocation)};
  if (letter == 'h')
    return (call_argument){.number = (uint8_t)va_arg(*list, CUipcMemHandle).reserved[0]};
  return (call_argument){.pointer = va_arg(*list, void *)};
}

static const call_argument *find_argument(const observed_call *call, char letter) {
  const char *letters = call->description->letters;
  const char *found = strchr(letters, letter);
  return found ? &call->arguments[found - letters] : NULL;
}

static timeline_span *begin_span(const observed_call *call) {
  const call_argument *config = find_argument(call, 'c');
  const call_argument *stream = find_argument(call, 't');
  const call_argument *kernel = find_argument(call, 'k');
  const call_argument *size = find_argument(call, 'z');
  timeline_work work = {.call = call->description->name,
                        .stream = stream ? stream->pointer : NULL,
                        .kernel = kernel ? kernel->pointer : NULL,
                        .size = size ? size->number : 0};
  if (config && config->pointer) work.stream = ((const CUlaunchConfig *)config->pointer)->hStream;
  return timeline_begin(call->driver, &work);
}

bool observe_begin(observed_call *call, ...) {
  const call_description *description = call->description;
  va_list list;
  va_start(list, call);
  for (size_t i = 0; description->letters[i]; i++)
    call->arguments[i] = observe_next_argument(description->letters[i], &list);
  va_end(list);
  call->must_fail = is_turn_to_fail();
  if (trace_is_timeline()) {
    if ((description->flags & CALL_ENDS_CONTEXT) == CALL_ENDS_CONTEXT) timeline_flush();
    if (description->flags & CALL_QUEUES) call->span = begin_span(call);
  }
  trace_begin(&call->trace, description->name);
  return !call->must_fail || (description->flags & CALL_RELEASES);
}

static void print_output(strbuf *out, char letter, const void *output) {
  call_argument value = {0};
  memcpy(&value, output, letter == 'I' || letter == 'F' ? sizeof(int) : sizeof value);
  if (letter == 'I') strbuf_printf(out, "[%d]", (int)value.number);
  if (letter == 'Z') strbuf_printf(out, "[%" PRIu64 "]", value.number);
  if (letter == 'P') strbuf_printf(out, "[0x%" PRIx64 "]", value.number);
  if (letter == 'F') strbuf_printf(out, "[%g]", (double)*(const float *)output);
}

static void print_config(strbuf *out, const CUlaunchConfig *config) {
  strbuf_printf(out, "{grid=%ux%ux%u, block=%ux%ux%u, shared=%u, stream=0x%" PRIxPTR "}",
                config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                config->blockDimY, config->blockDimZ, config->sharedMemBytes,
                (uintptr_t)config->hStream);
}

// What a successful call wrote through a pointer is shown in brackets.
void observe_print_argument(strbuf *out, char letter, call_argument value, bool succeeded) {
  if (letter == 'i' || letter == 'u' || letter == 'z')
    strbuf_printf(out, letter == 'i' ? "%" PRId64 : "%" PRIu64, value.number);
  else if (letter == 'l')
    strbuf_printf(out, "{type=%d, id=%d}", (int)value.location.type, value.location.id);
  else if (letter == 'h')
    strbuf_printf(out, "{%#" PRIx64 ", ...}", value.number);
  else if (letter == 's' && value.pointer)
    strbuf_printf(out, "\"%s\"", (const char *)value.pointer);
  else if (letter == 'c' && value.pointer)
    print_config(out, value.pointer);
  else if (strchr("IZPF", letter) && value.pointer && succeeded)
    print_output(out, letter, value.pointer);
  else
    strbuf_printf(out, "%#" PRIx64, value.number);
}

const char *observe_print_name(strbuf *out, const char *names) {
  const char *name = names + strspn(names, "(, ");
  int length = (int)strcspn(name, ",)");
  strbuf_printf(out, "%s%.*s=", *names == '(' ? "" : ", ", length, name);
  return name + length;
}

static void print_arguments(strbuf *out, const observed_call *call, bool succeeded) {
  const char *name = call->description->argument_names;
  for (size_t i = 0; call->description->letters[i]; i++) {
    name = observe_print_name(out, name);
    observe_print_argument(out, call->description->letters[i], call->arguments[i], succeeded);
  }
}

CUresult observe_end(observed_call *call, CUresult result) {
  if (call->must_fail) result = CUDA_ERROR_UNKNOWN;
  if (!trace_is_on()) return result;
  strbuf arguments = {0};
  error_hold();
  print_arguments(&arguments, call, result == CUDA_SUCCESS);
  error_unhold();
  trace_end(&call->trace, driver_result_name(call->driver, result), "%s", strbuf_text(&arguments));
  strbuf_free(&arguments);
  if (call->span) timeline_end(call->span, result == CUDA_SUCCESS);
  return result;
}
