// Streams run by themselves, in the order that events and the default streams impose.
#include <pthread.h>

#include "tests/vm/libcuda/fixture.h"

TestSuite(streams, .init = open_device, .timeout = 60);

#define PENDING(call) EXPECT(CUDA_ERROR_NOT_READY, call)

Test(streams, blocking_streams_and_the_legacy_one_wait_for_each_other) {
  CUstream blocking = new_stream(CU_STREAM_DEFAULT);
  close_gate(blocking);
  PENDING(cuStreamQuery(NULL));
  OK(cuStreamQuery(stream));
  open_gate();

  close_gate(NULL);
  OK(cuMemsetD32Async(buffer, 1, 1, blocking));
  OK(cuMemsetD32Async(buffer + 4, 2, 1, stream));
  OK(cuStreamSynchronize(stream));
  PENDING(cuStreamQuery(blocking));
  open_gate();
  OK(cuStreamQuery(blocking));
}

static void *query_own_stream(void *result) {
  OK(cuCtxSetCurrent(context));
  *(CUresult *)result = cuStreamQuery(CU_STREAM_PER_THREAD);
  return NULL;
}

Test(streams, each_thread_has_a_default_stream) {
  pthread_t thread;
  CUresult elsewhere = CUDA_ERROR_UNKNOWN;
  close_gate(CU_STREAM_PER_THREAD);
  cr_assert_eq(pthread_create(&thread, NULL, query_own_stream, &elsewhere), 0);
  pthread_join(thread, NULL);
  OK(elsewhere);
  PENDING(cuStreamQuery(CU_STREAM_PER_THREAD));
  open_gate();
}

Test(streams, a_wait_holds_to_the_record_that_came_before_it) {
  CUstream waiter = new_stream(CU_STREAM_NON_BLOCKING);
  CUevent event = new_event(0);
  close_gate(stream);
  OK(cuEventRecord(event, stream));
  PENDING(cuEventQuery(event));
  OK(cuStreamWaitEvent(waiter, event, 0));
  OK(cuEventRecord(event, NULL));
  OK(cuEventSynchronize(event));
  OK(cuEventDestroy(event));
  PENDING(cuStreamQuery(waiter));
  open_gate();
}

Test(streams, elapsed_time_needs_two_finished_timed_events) {
  CUevent start = new_event(0);
  CUevent end = new_event(0);
  CUevent untimed = new_event(CU_EVENT_DISABLE_TIMING);
  float milliseconds;
  EXPECT(CUDA_ERROR_INVALID_HANDLE, cuEventElapsedTime(&milliseconds, start, end));
  OK(cuEventRecord(start, stream));
  close_gate(stream);
  OK(cuEventRecord(end, stream));
  OK(cuEventRecord(untimed, stream));
  PENDING(cuEventElapsedTime(&milliseconds, start, end));
  open_gate();
  OK(cuEventElapsedTime(&milliseconds, start, end));
  cr_assert_gt(milliseconds, 0);
  EXPECT(CUDA_ERROR_INVALID_HANDLE, cuEventElapsedTime(&milliseconds, start, untimed));
}

Test(streams, a_destroyed_stream_finishes_its_work_from_the_bytes_it_was_given) {
  uint32_t pageable = 9;
  close_gate(stream);
  OK(cuMemcpyHtoDAsync(buffer, &pageable, sizeof pageable, stream));
  pageable = 0;
  OK(cuStreamDestroy(stream));
  open_gate();
  cr_assert_eq(read_word(buffer), 9 + pageable);
}

static void try_to_allocate(void *result) {
  CUdeviceptr address;
  *(CUresult *)result = cuMemAlloc(&address, 4);
}

Test(streams, a_host_function_may_not_call_the_driver) {
  CUresult inside = CUDA_SUCCESS;
  OK(cuLaunchHostFunc(stream, try_to_allocate, &inside));
  OK(cuStreamSynchronize(stream));
  EXPECT(CUDA_ERROR_NOT_PERMITTED, inside);
}

Test(streams, one_stream_waits_for_a_word_that_another_writes) {
  OK(cuStreamWaitValue32(stream, buffer, 5, CU_STREAM_WAIT_VALUE_GEQ));
  PENDING(cuStreamQuery(stream));
  OK(cuStreamWriteValue32(NULL, buffer, 6, 0));
  OK(cuStreamSynchronize(stream));
  INVALID(cuStreamWriteValue64(stream, buffer + 4, 1, 0));
}

enum { WORKERS = 8, ROUNDS = 50 };

static void *work_in_parallel(void *unused) {
  OK(cuCtxSetCurrent(context));
  for (int round = 0; round < ROUNDS; round++) {
    CUstream own = round % 2 != 0 ? new_stream(CU_STREAM_DEFAULT) : CU_STREAM_PER_THREAD;
    CUdeviceptr scratch = new_buffer(64);
    OK(launch(add, own, buffer, 1));
    OK(cuMemsetD8Async(scratch, 1, 64, own));
    if (round % 2 != 0) OK(cuStreamDestroy(own));
    OK(cuMemFree(scratch));
  }
  return unused;
}

Test(streams, many_threads_share_a_context) {
  pthread_t threads[WORKERS];
  for (int i = 0; i < WORKERS; i++)
    cr_assert_eq(pthread_create(&threads[i], NULL, work_in_parallel, NULL), 0);
  for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
  cr_assert_eq(read_word(buffer), WORKERS * ROUNDS);
}
