// What surrounds a driver call while it is traced, or while a failure waits to be injected.
// Thread-safe.
#ifndef RUNTIME_CU_OBSERVE_H
#define RUNTIME_CU_OBSERVE_H

#include "base/strbuf.h"
#include "runtime/cu/table.h"
#include "runtime/cu/timeline.h"
#include "runtime/trace/trace.h"

enum { OBSERVED_ARGUMENTS = 16 };

typedef struct call_description {
  const char *name;
  unsigned flags;
  const char *argument_names; // "(address, bytes)"
  const char *letters;
} call_description;

typedef union call_argument {
  uint64_t number;
  void *pointer;
  CUmemLocation location;
} call_argument;

typedef struct observed_call {
  const driver_table *driver;
  const call_description *description;
  call_argument arguments[OBSERVED_ARGUMENTS];
  bool must_fail;
  timeline_span *span;
  trace_call trace;
} observed_call;

// Takes the call's arguments, with `driver` and `description` set. Returns whether to make it.
bool observe_begin(observed_call *call, ...);
CUresult observe_end(observed_call *call, CUresult result);

// The steps of printing an argument, by the letters of calls.h. The first prints the next name of
// a list such as "(address, bytes)", and gives the rest of the list.
const char *observe_print_name(strbuf *out, const char *names);
call_argument observe_next_argument(char letter, va_list *list);
void observe_print_argument(strbuf *out, char letter, call_argument value, bool succeeded);

#endif
