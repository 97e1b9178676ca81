// Many threads on one context, with releases that race uses. ThreadSanitizer is the main judge.
#include <pthread.h>
#include <ptxvm/runtime.h>
#include <sched.h>

#include "tests/runtime/driver/fixture.h"

enum { THREADS = 32, ROUNDS = 20 };

TestSuite(threads, .init = open_context, .fini = close_context);

static ptxvm_module module;
static ptxvm_function add;
static ptxvm_buffer total;
static _Atomic uint64_t contested[4];
static atomic_int successes;

// Criterion's assertions take a lock, which would hide races by ordering the threads.
static void expect(ptxvm_status status, ptxvm_status also_allowed) {
  if (status != PTXVM_OK && status != also_allowed) REQUIRE_OK(status);
}

static void run_threads(void *(*work)(void *)) {
  pthread_t threads[THREADS];
  for (uintptr_t i = 0; i < THREADS; i++)
    cr_assert_eq(pthread_create(&threads[i], NULL, work, (void *)i), 0);
  for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void *create_use_release(void *number) {
  for (int round = 0; round < ROUNDS; round++) {
    ptxvm_stream stream;
    ptxvm_buffer values;
    ptxvm_function found;
    int value = (int)(uintptr_t)number;
    expect(ptxvm_stream_create(context, NULL, &stream), PTXVM_OK);
    ptxvm_buffer_options options = {.kind = round % 2 ? PTXVM_MEMORY_POOLED : PTXVM_MEMORY_DEVICE,
                                    .stream = stream};
    expect(ptxvm_buffer_create(context, 4, &options, &values), PTXVM_OK);
    expect(ptxvm_module_get_function(module, "add", &found), PTXVM_OK);
    expect(ptxvm_buffer_write(values, 0, &value, 4, stream), PTXVM_OK);
    expect(launch_add(found, values, round, 1, stream), PTXVM_OK);
    expect(ptxvm_buffer_read(values, 0, &value, 4, stream), PTXVM_OK);
    expect(ptxvm_stream_synchronize(stream), PTXVM_OK);
    successes += value == (int)(uintptr_t)number + round;
    expect(ptxvm_stream_release(stream), PTXVM_OK);
    expect(ptxvm_buffer_release(values), PTXVM_OK);
  }
  return NULL;
}

Test(threads, create_launch_copy_and_release_at_once) {
  module = load_ptx(context, basic_ptx);
  run_threads(create_use_release);
  cr_assert_eq(successes, THREADS * ROUNDS);
}

static void *use_or_replace(void *number) {
  uint64_t seed = (uintptr_t)number;
  for (int round = 0; round < ROUNDS * 2; round++) {
    _Atomic uint64_t *slot = &contested[random_between(&seed, 0, COUNT_OF(contested) - 1)];
    ptxvm_buffer buffer = {*slot};
    int value = 0;
    if (random_between(&seed, 0, 3) == 0) {
      ptxvm_buffer fresh;
      expect(ptxvm_buffer_create(context, 4, NULL, &fresh), PTXVM_OK);
      expect(ptxvm_buffer_release(buffer), PTXVM_ERROR_INVALID_HANDLE);
      *slot = fresh.bits;
      continue;
    }
    ptxvm_status status = launch_add(add, buffer, 1, 1, PTXVM_NO_STREAM);
    expect(status, PTXVM_ERROR_INVALID_HANDLE);
    successes += status == PTXVM_OK;
    expect(ptxvm_buffer_read(buffer, 0, &value, 4, PTXVM_NO_STREAM), PTXVM_ERROR_INVALID_HANDLE);
  }
  return NULL;
}

Test(threads, a_release_races_a_use) {
  add = basic_kernel("add");
  for (size_t i = 0; i < COUNT_OF(contested); i++)
    contested[i] = new_ints(1, PTXVM_MEMORY_DEVICE).bits;
  run_threads(use_or_replace);
  cr_assert_gt(successes, 0);
  REQUIRE_OK(ptxvm_context_synchronize(context));
}

static void *launch_or_reload(void *number) {
  for (int round = 0; round < ROUNDS; round++) {
    if ((uintptr_t)number % 16 == 0)
      expect(ptxvm_module_reload(module, load_ptx(context, basic_ptx)), PTXVM_OK);
    expect(launch_add(add, total, 1, 1, PTXVM_NO_STREAM), PTXVM_OK);
    sched_yield();
  }
  return NULL;
}

Test(threads, a_reload_races_launches) {
  module = load_ptx(context, basic_ptx);
  add = function_in(module, "add");
  total = new_ints(1, PTXVM_MEMORY_DEVICE);
  run_threads(launch_or_reload);
  cr_assert_eq(read_int(total, 0), THREADS * ROUNDS);
}

static ptxvm_buffer counter;

static void *count_or_reload(void *number) {
  for (int round = 0; round < ROUNDS; round++) {
    ptxvm_buffer view;
    if ((uintptr_t)number % 16 == 0)
      expect(ptxvm_module_reload_keeping_globals(module, load_ptx(context, basic_ptx)), PTXVM_OK);
    expect(ptxvm_buffer_view(counter, 0, 4, &view), PTXVM_OK);
    expect(launch_add(add, round % 2 ? view : counter, 1, 1, PTXVM_NO_STREAM), PTXVM_OK);
    expect(ptxvm_buffer_release(view), PTXVM_OK);
    sched_yield();
  }
  return NULL;
}

Test(threads, no_update_is_lost_while_reloads_move_a_variable) {
  module = load_ptx(context, basic_ptx);
  add = function_in(module, "add");
  REQUIRE_OK(ptxvm_module_get_global(module, "counter", &counter));
  run_threads(count_or_reload);
  cr_assert_eq(read_int(counter, 0), 7 + THREADS * ROUNDS);
}

enum { CAPTURES = 300, CAPTURING_THREADS = 2, QUEUING_THREADS = 6 };

static ptxvm_stream captured[CAPTURING_THREADS];
static atomic_int capturers_left = CAPTURING_THREADS;
static atomic_int callbacks_queued, callbacks_run;

static void count_callback(void *unused) {
  (void)unused;
  callbacks_run++;
}

// Each graph runs once, so every piece of work runs once, whether or not it was captured.
static void capture_and_replay(ptxvm_stream stream) {
  for (int round = 0; round < CAPTURES; round++) {
    ptxvm_graph graph;
    expect(ptxvm_stream_begin_capture(stream), PTXVM_OK);
    if (round % 2) sched_yield();
    expect(ptxvm_stream_end_capture(stream, &graph), PTXVM_OK);
    expect(ptxvm_context_synchronize(context), PTXVM_ERROR_INVALID_STATE);
    expect(ptxvm_graph_launch(graph, stream), PTXVM_OK);
    expect(ptxvm_stream_synchronize(stream), PTXVM_OK);
    expect(ptxvm_graph_release(graph), PTXVM_OK);
  }
  capturers_left--;
}

// What a capture forbids may be refused, but must not spoil it.
static void queue_on(ptxvm_stream stream, uint64_t choice) {
  ptxvm_buffer fleeting;
  bool done = false;
  ptxvm_buffer_options options = {.kind = choice % 4, .stream = stream};
  ptxvm_status made = ptxvm_buffer_create(context, 4, &options, &fleeting);
  expect(made, PTXVM_ERROR_INVALID_STATE);
  if (made != PTXVM_OK) return;
  expect(ptxvm_buffer_fill(fleeting, 0, 4, "x", 1, stream), PTXVM_OK);
  expect(launch_add(add, fleeting, 1, 1, stream), PTXVM_OK);
  expect(ptxvm_buffer_release(fleeting), PTXVM_OK);
  expect(launch_add(add, total, 1, 1, stream), PTXVM_OK);
  successes++;
  switch (choice / 4 % 8) {
  case 0: expect(ptxvm_stream_synchronize(stream), PTXVM_ERROR_INVALID_STATE); break;
  case 1: expect(ptxvm_stream_query(stream, &done), PTXVM_ERROR_INVALID_STATE); break;
  case 2: expect(ptxvm_module_reload(module, load_ptx(context, basic_ptx)), PTXVM_OK); break;
  case 3: expect(launch_add(add, total, 0, 1, PTXVM_NO_STREAM), PTXVM_ERROR_INVALID_STATE); break;
  default:
    expect(ptxvm_stream_add_callback(stream, count_callback, NULL), PTXVM_OK);
    callbacks_queued++;
  }
}

static void *capture_or_queue(void *number) {
  uint64_t seed = (uintptr_t)number;
  ptxvm_stream stream = captured[seed % CAPTURING_THREADS];
  if (seed < CAPTURING_THREADS)
    capture_and_replay(stream);
  else if (seed < CAPTURING_THREADS + QUEUING_THREADS)
    for (int round = 0; round < CAPTURES && (capturers_left || !successes); round++) {
      queue_on(stream, random_next(&seed));
      sched_yield();
    }
  return NULL;
}

Test(threads, captures_race_work_releases_and_reloads) {
  module = load_ptx(context, basic_ptx);
  add = function_in(module, "add");
  total = new_ints(1, PTXVM_MEMORY_DEVICE);
  for (size_t i = 0; i < CAPTURING_THREADS; i++)
    REQUIRE_OK(
        ptxvm_stream_create(context, &(ptxvm_stream_options){.non_blocking = i}, &captured[i]));
  run_threads(capture_or_queue);
  REQUIRE_OK(ptxvm_context_synchronize(context));
  cr_assert_gt(successes, 0);
  cr_assert_eq(read_int(total, 0), successes);
  cr_assert_eq(callbacks_run, callbacks_queued);
}

static void *work_until_closed(void *number) {
  if (!number) {
    while (successes < THREADS * 2) sched_yield();
    expect(ptxvm_context_release(context), PTXVM_OK);
  }
  ptxvm_status status = PTXVM_OK;
  while (status == PTXVM_OK) {
    ptxvm_buffer view;
    status = ptxvm_buffer_view(total, 0, 4, &view);
    if (status == PTXVM_OK) status = launch_add(add, view, 1, 1, PTXVM_NO_STREAM);
    if (status == PTXVM_OK) status = ptxvm_buffer_release(view);
    successes++;
    sched_yield();
  }
  expect(status, PTXVM_ERROR_INVALID_HANDLE);
  return NULL;
}

Test(threads, the_contexts_release_races_everything) {
  add = basic_kernel("add");
  total = new_ints(1, PTXVM_MEMORY_DEVICE);
  run_threads(work_until_closed);
  REQUIRE_ERROR(ptxvm_buffer_release(total), PTXVM_ERROR_INVALID_HANDLE, "stale");
}

static void *use_runtime_layer(void *number) {
  void *pointer = NULL;
  int value = 0;
  expect(ptxvm_runtime_malloc(&pointer, 4), PTXVM_OK);
  expect(ptxvm_runtime_launch(
             "__global__ void k(int *x, int v) { *x = v; }", "k", SHAPE(1, 1),
             PTXVM_ARGS(ptxvm_arg_pointer(pointer), ptxvm_arg_i32((int)(uintptr_t)number))),
         PTXVM_OK);
  expect(ptxvm_runtime_memcpy(&value, pointer, 4), PTXVM_OK);
  expect(ptxvm_runtime_free(pointer), PTXVM_OK);
  successes += value == (int)(uintptr_t)number;
  return NULL;
}

Test(threads, the_runtime_layer_starts_from_all_at_once) {
  run_threads(use_runtime_layer);
  cr_assert_eq(successes, THREADS);
}
