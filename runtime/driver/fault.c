// Works out which launches a fault may have come from, and tells the story in every later error.
#include "runtime/driver/fault.h"

#include <inttypes.h>

#include "base/arena.h"
#include "base/mem.h"
#include "base/strbuf.h"
#include "runtime/driver/call.h"

enum { LAUNCHES_IN_MESSAGE = 4 };

typedef struct fault_story {
  ptxvm_fault fault;
  ptxvm_launch_record records[FAULT_LAUNCHES_KEPT];
  const ptxvm_launch_record *pointers[FAULT_LAUNCHES_KEPT];
  arena strings;
} fault_story;

void fault_forget_owner(rt_context *context, const void *owner) {
  pthread_mutex_lock(&context->lock);
  for (size_t i = 0; i < FAULT_LAUNCHES_KEPT; i++) {
    logged_launch *launch = &context->faults.launches[i];
    if (launch->owner == owner) launch->number = 0;
  }
  pthread_mutex_unlock(&context->lock);
}

void fault_note_idle(fault_log *log, uint64_t launch_count) {
  uint64_t finished = log->finished_count;
  while (finished < launch_count &&
         !atomic_compare_exchange_weak(&log->finished_count, &finished, launch_count))
    continue;
}

void fault_note_stream_idle(fault_log *log, uint64_t launch_count, uint64_t stream) {
  if (log->finished_count >= launch_count) return;
  if (log->run_stream == stream && log->run_start <= log->finished_count) {
    fault_note_idle(log, launch_count);
    return;
  }
  for (size_t i = 0; i < FAULT_LAUNCHES_KEPT; i++) {
    logged_launch *launch = &log->launches[i];
    uint64_t number = launch->number;
    if (number && number <= launch_count && launch->stream == stream)
      atomic_compare_exchange_strong(&launch->number, &number, 0);
  }
}

static ptxvm_dim3 unpack_extent(uint64_t packed) {
  return (ptxvm_dim3){(uint32_t)packed, (uint16_t)(packed >> 32), (uint16_t)(packed >> 48)};
}

static bool add_suspect(fault_story *story, const logged_launch *launch) {
  size_t index = story->fault.launch_count++;
  story->records[index] =
      (ptxvm_launch_record){.kernel = arena_strdup(&story->strings, launch->kernel),
                            .number = launch->number,
                            .grid = unpack_extent(launch->grid),
                            .block = unpack_extent(launch->block),
                            .stream = {launch->stream}};
  story->pointers[index] = &story->records[index];
  return story->records[index].kernel != NULL;
}

static bool collect_suspects(fault_story *story, const fault_log *log) {
  uint64_t finished = log->finished_count;
  uint64_t last = log->launch_count;
  uint64_t first_kept = last - min_u64(last - finished, FAULT_LAUNCHES_KEPT) + 1;
  for (uint64_t number = first_kept; number <= last; number++) {
    const logged_launch *launch = &log->launches[number % FAULT_LAUNCHES_KEPT];
    if (launch->number == number && !add_suspect(story, launch)) return false;
  }
  story->fault.launches = story->pointers;
  story->fault.suspect_count = story->fault.launch_count + (first_kept - 1 - finished);
  return true;
}

static void append_launch(strbuf *text, const ptxvm_launch_record *launch) {
  strbuf_printf(text, "launch %" PRIu64 ", %s", launch->number, launch->kernel);
  if (launch->grid.x)
    strbuf_printf(text, "<<<(%u,%u,%u), (%u,%u,%u)>>>", launch->grid.x, launch->grid.y,
                  launch->grid.z, launch->block.x, launch->block.y, launch->block.z);
}

static void append_suspects(strbuf *text, const ptxvm_fault *fault) {
  if (fault->launch_count == 0) {
    strbuf_puts(text, "; it came from another context on the device, or from other code's launch");
  } else if (fault->suspect_count == 1) {
    strbuf_puts(text, "; it came from ");
    append_launch(text, fault->launches[0]);
  } else {
    size_t shown = min_u64(fault->launch_count, LAUNCHES_IN_MESSAGE);
    strbuf_printf(text, "; it came from one of %" PRIu64 " launches (PTXVM_SYNC=1 tells which)%s",
                  fault->suspect_count, shown < fault->suspect_count ? ", the latest being" : "");
    for (size_t i = fault->launch_count - shown; i < fault->launch_count; i++) {
      strbuf_puts(text, i == fault->launch_count - shown ? ": " : "; ");
      append_launch(text, fault->launches[i]);
    }
  }
}

// The machine knows the very thread and line. A GPU gives only the kind of fault.
static void append_cause(strbuf *text, const rt_context *context, CUresult result) {
  const driver_table *driver = context->driver;
  vm_fault_report report = {0};
  if (!driver->extras || !driver->extras->context_fault(context->raw, &report))
    driver->cuGetErrorString_raw(result, &report.message);
  strbuf_printf(text, "a kernel fault killed the context: %s (%s)",
                report.message ? report.message : "unknown cause",
                driver_result_name(driver, result));
}

static void free_story(fault_story *story) {
  if (story) arena_free(&story->strings);
  mem_free(story);
}

static fault_story *write_story(const rt_context *context, CUresult result) {
  fault_story *story = mem_calloc(1, sizeof *story);
  if (story && collect_suspects(story, &context->faults)) {
    strbuf text = {0};
    append_cause(&text, context, result);
    append_suspects(&text, &story->fault);
    story->fault.cuda_result = (int)result;
    if (!text.failed) story->fault.message = arena_strdup(&story->strings, strbuf_text(&text));
    strbuf_free(&text);
    if (story->fault.message) return story;
  }
  free_story(story);
  return NULL;
}

ptxvm_status fault_note_failure(rt_context *context, const char *call, CUresult result) {
  if (!driver_result_is_sticky(result)) return driver_record_failure(context->driver, call, result);
  fault_log *log = &context->faults;
  pthread_mutex_lock(&context->lock);
  if (!fault_is_dead(log)) {
    log->call = call;
    log->story = write_story(context, result);
    log->result = (int)result;
  }
  pthread_mutex_unlock(&context->lock);
  return fault_raise(context);
}

ptxvm_status fault_raise(const rt_context *context) {
  const fault_log *log = &context->faults;
  if (log->story)
    error_record(PTXVM_ERROR_FAULT, "%s", log->story->fault.message);
  else
    error_record(PTXVM_ERROR_FAULT, "a kernel fault killed the context (%s)",
                 driver_result_name(context->driver, (CUresult)log->result));
  error_attach_driver(log->call, log->result);
  return PTXVM_ERROR_FAULT;
}

void fault_log_free(fault_log *log) { free_story(log->story); }

ptxvm_status ptxvm_context_get_fault(ptxvm_context context, const ptxvm_fault **fault) {
  REQUIRE_OUTPUT(fault);
  api_call call;
  TRY(call_pin(&call, HANDLE_CONTEXT, context.bits));
  const fault_log *log = &call.context->faults;
  if (!fault_is_dead(log)) return call_end(&call, PTXVM_OK);
  if (log->story) *fault = &log->story->fault;
  return call_end(&call, *fault ? PTXVM_OK : error_no_memory());
}
