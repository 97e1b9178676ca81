// Streams, events, host callbacks and graphs.
#include <unistd.h>

#include "tests/runtime/driver/fixture.h"

TestSuite(stream, .init = open_context, .fini = close_context);

Test(stream, an_event_orders_two_streams) {
  ptxvm_stream first = new_stream();
  ptxvm_stream second;
  ptxvm_stream_options options = {.non_blocking = true, .priority = -1000};
  REQUIRE_OK(ptxvm_stream_create(context, &options, &second));
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_function add = basic_kernel("add");
  ptxvm_event filled = new_event();
  gate barrier = {0};
  bool done = true;
  hold_stream(first, &barrier);
  REQUIRE_OK(ptxvm_buffer_fill(values, 0, 4, &(int){40}, 4, first));
  REQUIRE_OK(ptxvm_event_record(filled, first));
  REQUIRE_OK(ptxvm_stream_wait(second, filled));
  REQUIRE_OK(launch_add(add, values, 2, 1, second));
  REQUIRE_OK(ptxvm_stream_query(second, &done));
  cr_assert(!done);
  REQUIRE_OK(ptxvm_event_query(filled, &done));
  cr_assert(!done);
  barrier.is_open = true;
  REQUIRE_OK(ptxvm_stream_synchronize(second));
  REQUIRE_OK(ptxvm_event_query(filled, &done));
  cr_assert(done);
  cr_assert_eq(read_int(values, 0), 42);
}

static void nap(void *unused) {
  (void)unused;
  usleep(20000);
}

Test(stream, events_measure_time) {
  ptxvm_stream stream = new_stream();
  ptxvm_event start = new_event();
  ptxvm_event end = new_event();
  ptxvm_event untimed;
  double seconds = 0;
  REQUIRE_ERROR(ptxvm_event_get_elapsed(start, end, &seconds), PTXVM_ERROR_INVALID_STATE, "record");
  REQUIRE_OK(ptxvm_event_record(start, stream));
  REQUIRE_OK(ptxvm_event_synchronize(start));
  REQUIRE_OK(ptxvm_stream_add_callback(stream, nap, NULL));
  REQUIRE_OK(ptxvm_event_record(end, stream));
  REQUIRE_OK(ptxvm_event_get_elapsed(start, end, &seconds));
  cr_assert(seconds >= 0.019 && seconds < 19, "%g", seconds);
  REQUIRE_OK(ptxvm_event_create(context, &(ptxvm_event_options){.no_timing = true}, &untimed));
  REQUIRE_ERROR(ptxvm_event_get_elapsed(start, untimed, &seconds), PTXVM_ERROR_INVALID_ARGUMENT,
                "no_timing");
}

typedef struct callback_report {
  ptxvm_buffer buffer;
  ptxvm_module module;
  ptxvm_status results[5];
} callback_report;

static void release_in_callback(void *user) {
  callback_report *report = user;
  nap(NULL); // Lets the test's read begin, so that the buffer is in use.
  report->results[0] = ptxvm_buffer_release(report->buffer);
  report->results[1] = ptxvm_module_release(report->module);
  report->results[2] = ptxvm_buffer_release(report->buffer);
  report->results[3] = ptxvm_context_synchronize(context);
  report->results[4] = ptxvm_context_release(context);
}

Test(stream, a_callback_releases_without_blocking) {
  ptxvm_stream stream = new_stream();
  callback_report report = {new_ints(1, PTXVM_MEMORY_DEVICE), load_ptx(context, basic_ptx), {0}};
  REQUIRE_OK(launch_add(function_in(report.module, "add"), report.buffer, 6, 1, stream));
  REQUIRE_OK(ptxvm_stream_add_callback(stream, release_in_callback, &report));
  int value = 6;
  ptxvm_status read = ptxvm_buffer_read(report.buffer, 0, &value, 4, PTXVM_NO_STREAM);
  cr_assert((read == PTXVM_OK || read == PTXVM_ERROR_INVALID_HANDLE) && value == 6);
  REQUIRE_OK(ptxvm_stream_synchronize(stream));
  const ptxvm_status expected[] = {PTXVM_OK, PTXVM_OK, PTXVM_ERROR_INVALID_HANDLE,
                                   PTXVM_ERROR_INVALID_STATE, PTXVM_ERROR_INVALID_STATE};
  cr_assert(memcmp(report.results, expected, sizeof expected) == 0);
}

Test(stream, a_release_comes_after_queued_work) {
  ptxvm_stream stream = new_stream();
  ptxvm_module module = load_ptx(context, basic_ptx);
  ptxvm_function add = function_in(module, "add");
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer result = new_ints(1, PTXVM_MEMORY_DEVICE);
  REQUIRE_OK(ptxvm_stream_add_callback(stream, nap, NULL));
  REQUIRE_OK(launch_add(add, values, 8, 1, stream));
  REQUIRE_OK(ptxvm_buffer_copy(result, 0, values, 0, 4, stream));
  REQUIRE_OK(ptxvm_stream_release(stream));
  REQUIRE_OK(ptxvm_buffer_release(values));
  REQUIRE_OK(ptxvm_module_release(module));
  cr_assert_eq(read_int(result, 0), 8);
}

static void count_call(void *count) { ++*(atomic_int *)count; }

Test(stream, a_graph_replays_and_keeps_what_it_uses) {
  ptxvm_stream stream = new_stream();
  ptxvm_stream branch = new_stream();
  ptxvm_event event = new_event();
  ptxvm_module module = load_ptx(context, basic_ptx);
  ptxvm_function add = function_in(module, "add");
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer result = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer unrelated = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_graph graph;
  atomic_int calls = 0;
  REQUIRE_OK(ptxvm_stream_begin_capture(stream));
  REQUIRE_OK(ptxvm_event_record(event, stream));
  REQUIRE_OK(ptxvm_stream_wait(branch, event));
  REQUIRE_OK(launch_add(add, values, 5, 1, branch));
  REQUIRE_OK(ptxvm_buffer_copy(result, 0, values, 0, 4, branch));
  REQUIRE_OK(ptxvm_event_record(event, branch));
  REQUIRE_OK(ptxvm_stream_wait(stream, event));
  REQUIRE_OK(ptxvm_stream_add_callback(stream, count_call, &calls));
  REQUIRE_OK(ptxvm_buffer_release(unrelated));
  REQUIRE_OK(ptxvm_buffer_release(values));
  REQUIRE_OK(ptxvm_stream_end_capture(stream, &graph));
  REQUIRE_OK(ptxvm_module_release(module));
  cr_assert(read_int(result, 0) == 0 && calls == 0);
  ptxvm_buffer newcomer = new_ints(1, PTXVM_MEMORY_DEVICE);
  for (int i = 0; i < 3; i++) REQUIRE_OK(ptxvm_graph_launch(graph, i ? stream : PTXVM_NO_STREAM));
  REQUIRE_OK(ptxvm_graph_release(graph));
  cr_assert(read_int(result, 0) == 15 && read_int(newcomer, 0) == 0 && calls == 3);
}

Test(stream, mistakes_during_capture_do_not_spoil_it) {
  ptxvm_stream stream = new_stream();
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer pooled;
  ptxvm_graph graph;
  ptxvm_buffer_options options = {.kind = PTXVM_MEMORY_POOLED, .stream = stream};
  REQUIRE_ERROR(ptxvm_stream_end_capture(stream, &graph), PTXVM_ERROR_INVALID_STATE, "no capture");
  REQUIRE_OK(ptxvm_stream_begin_capture(stream));
  REQUIRE_ERROR(ptxvm_stream_begin_capture(stream), PTXVM_ERROR_INVALID_STATE, "already");
  REQUIRE_ERROR(ptxvm_stream_synchronize(stream), PTXVM_ERROR_INVALID_STATE, "capturing");
  REQUIRE_ERROR(ptxvm_context_synchronize(context), PTXVM_ERROR_INVALID_STATE, "capturing");
  REQUIRE_ERROR(ptxvm_buffer_create(context, 4, &options, &pooled), PTXVM_ERROR_INVALID_STATE,
                "capturing");
  REQUIRE_ERROR(ptxvm_buffer_fill(values, 0, 4, "x", 1, PTXVM_NO_STREAM), PTXVM_ERROR_INVALID_STATE,
                "the default stream");
  REQUIRE_OK(ptxvm_buffer_create(context, 4, NULL, &pooled));
  REQUIRE_OK(launch_add(basic_kernel("add"), values, 4, 1, stream));
  REQUIRE_OK(ptxvm_stream_end_capture(stream, &graph));
  REQUIRE_OK(ptxvm_graph_launch(graph, stream));
  cr_assert_eq(read_int(values, 0), 4);

  REQUIRE_OK(ptxvm_stream_begin_capture(stream));
  REQUIRE_OK(ptxvm_buffer_fill(values, 0, 4, "x", 1, stream));
  REQUIRE_OK(ptxvm_stream_release(stream));
  REQUIRE_OK(ptxvm_context_synchronize(context));
  cr_assert_eq(read_int(values, 0), 4);
}
