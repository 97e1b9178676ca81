// Other code captures a graph in the same context, as torch.cuda.graph does, while ptxvm works on.
#include <ptxvm/dlpack.h>
#include <unistd.h>

#include <dlpack/dlpack.h>

#include "tests/runtime/driver/fixture.h"

static CUstream foreign;

static void share_context(void) {
  const ptxvm_context_info *info = NULL;
  open_context();
  REQUIRE_OK(ptxvm_context_release(context));
  REQUIRE_OK(ptxvm_context_create(&(ptxvm_context_options){.primary = true}, &context));
  REQUIRE_OK(ptxvm_context_get_info(context, &info));
  cr_assert_eq(drv_cuCtxSetCurrent(driver, info->raw), CUDA_SUCCESS);
}

TestSuite(foreign_capture, .init = share_context, .fini = close_context);

// The global mode is the strictest, and the frameworks' default.
static void begin_foreign(unsigned flags) {
  cr_assert_eq(drv_cuStreamCreateWithPriority(driver, &foreign, flags, 0), CUDA_SUCCESS);
  cr_assert_eq(drv_cuStreamBeginCapture(driver, foreign, CU_STREAM_CAPTURE_MODE_GLOBAL),
               CUDA_SUCCESS);
}

static CUgraph end_foreign(void) {
  CUgraph graph = NULL;
  cr_assert_eq(drv_cuStreamEndCapture(driver, foreign, &graph), CUDA_SUCCESS);
  return graph;
}

static ptxvm_stream apart_stream(void) {
  ptxvm_stream stream;
  REQUIRE_OK(ptxvm_stream_create(context, &(ptxvm_stream_options){.non_blocking = true}, &stream));
  return stream;
}

static bool is_allocated(uint64_t address) {
  ptxvm_buffer probe;
  return ptxvm_buffer_adopt(context, address, 4, &probe) == PTXVM_OK;
}

static void do_nothing(void *unused) { (void)unused; }

Test(foreign_capture, survives_all_work_on_other_streams) {
  for (unsigned flags = CU_STREAM_DEFAULT; flags <= CU_STREAM_NON_BLOCKING; flags++) {
    ptxvm_stream stream = apart_stream();
    ptxvm_event event = new_event();
    ptxvm_graph graph;
    REQUIRE_OK(ptxvm_stream_begin_capture(stream));
    REQUIRE_OK(ptxvm_stream_add_callback(stream, do_nothing, NULL));
    REQUIRE_OK(ptxvm_stream_end_capture(stream, &graph));
    begin_foreign(flags);
    ptxvm_module module = load_ptx(context, basic_ptx);
    for (ptxvm_memory_kind kind = 0; kind <= PTXVM_MEMORY_POOLED; kind++) {
      ptxvm_buffer values;
      int value = 0;
      ptxvm_buffer_options options = {.kind = kind, .data = &(int){3}, .stream = apart_stream()};
      REQUIRE_OK(ptxvm_buffer_create(context, 4, &options, &values));
      REQUIRE_OK(launch_add(function_in(module, "add"), values, 4, 1, stream));
      REQUIRE_OK(ptxvm_buffer_read(values, 0, &value, 4, stream));
      REQUIRE_OK(ptxvm_event_record(event, stream));
      REQUIRE_OK(ptxvm_event_synchronize(event));
      REQUIRE_OK(ptxvm_buffer_release(values));
      cr_assert_eq(value, 7);
    }
    REQUIRE_OK(ptxvm_graph_launch(graph, stream));
    REQUIRE_OK(ptxvm_graph_release(graph));
    REQUIRE_OK(ptxvm_module_release(module));
    REQUIRE_OK(ptxvm_stream_synchronize(stream));
    end_foreign();
  }
}

Test(foreign_capture, survives_a_deleter_and_the_release_of_a_shared_context) {
  ptxvm_context other;
  DLManagedTensor *tensor = NULL;
  ptxvm_array array = {.dtype = PTXVM_DTYPE_I32, .rank = 1, .shape = {1}};
  array.buffer = new_ints(1, PTXVM_MEMORY_DEVICE);
  uint64_t address = info_of(array.buffer)->address;
  REQUIRE_OK(ptxvm_array_to_dlpack(&array, &tensor));
  REQUIRE_OK(ptxvm_buffer_release(array.buffer));
  REQUIRE_OK(ptxvm_context_create(&(ptxvm_context_options){.primary = true}, &other));
  load_ptx(other, basic_ptx);
  begin_foreign(CU_STREAM_NON_BLOCKING);
  tensor->deleter(tensor);
  cr_assert(!is_allocated(address));
  REQUIRE_OK(ptxvm_context_release(other));
  end_foreign();
}

Test(foreign_capture, what_would_spoil_it_is_refused) {
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_function add = basic_kernel("add");
  ptxvm_event event = new_event();
  ptxvm_stream adopted;
  begin_foreign(CU_STREAM_DEFAULT);
  REQUIRE_ERROR(launch_add(add, values, 1, 1, PTXVM_NO_STREAM), PTXVM_ERROR_INVALID_STATE,
                "default stream");
  REQUIRE_ERROR(ptxvm_buffer_fill(values, 0, 4, "x", 1, PTXVM_NO_STREAM), PTXVM_ERROR_INVALID_STATE,
                "default stream");
  REQUIRE_ERROR(ptxvm_event_record(event, PTXVM_NO_STREAM), PTXVM_ERROR_INVALID_STATE,
                "default stream");
  REQUIRE_ERROR(ptxvm_context_synchronize(context), PTXVM_ERROR_INVALID_STATE, "capturing");
  end_foreign();
  begin_foreign(CU_STREAM_NON_BLOCKING);
  REQUIRE_OK(ptxvm_stream_adopt(context, foreign, &adopted));
  REQUIRE_ERROR(ptxvm_stream_synchronize(adopted), PTXVM_ERROR_INVALID_STATE, "capturing");
  REQUIRE_ERROR(ptxvm_context_synchronize(context), PTXVM_ERROR_INVALID_STATE, "capturing");
  end_foreign();
}

Test(foreign_capture, a_wait_that_spoils_an_unknown_one_says_so) {
  CUgraph graph = NULL;
  begin_foreign(CU_STREAM_NON_BLOCKING);
  REQUIRE_ERROR(ptxvm_context_synchronize(context), PTXVM_ERROR_INVALID_STATE, "CAPTURE");
  cr_assert_eq(drv_cuStreamEndCapture(driver, foreign, &graph),
               CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  REQUIRE_OK(ptxvm_context_synchronize(context));
}

static void count_call(void *count) { ++*(atomic_int *)count; }

Test(foreign_capture, its_graph_keeps_what_it_uses_and_no_longer) {
  ptxvm_module module = load_ptx(context, basic_ptx);
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer result = new_ints(1, PTXVM_MEMORY_DEVICE);
  uint64_t address = info_of(values)->address;
  ptxvm_stream stream;
  ptxvm_buffer scratch;
  atomic_int calls = 0;
  begin_foreign(CU_STREAM_NON_BLOCKING);
  REQUIRE_OK(ptxvm_stream_adopt(context, foreign, &stream));
  ptxvm_buffer_options pooled = {.kind = PTXVM_MEMORY_POOLED, .zeroed = true, .stream = stream};
  REQUIRE_OK(ptxvm_buffer_create(context, 4, &pooled, &scratch));
  REQUIRE_OK(launch_add(function_in(module, "add"), values, 5, 1, stream));
  REQUIRE_OK(ptxvm_buffer_copy(scratch, 0, values, 0, 4, stream));
  REQUIRE_OK(ptxvm_buffer_copy(result, 0, scratch, 0, 4, stream));
  REQUIRE_OK(ptxvm_stream_add_callback(stream, count_call, &calls));
  REQUIRE_OK(ptxvm_buffer_release(scratch));
  REQUIRE_OK(ptxvm_buffer_release(values));
  CUgraph graph = end_foreign();
  REQUIRE_OK(ptxvm_module_release(module));
  CUgraphExec executable = NULL;
  cr_assert_eq(drv_cuGraphInstantiateWithFlags(driver, &executable, graph, 0), CUDA_SUCCESS);
  drv_cuGraphDestroy(driver, graph);
  for (int i = 0; i < 3; i++)
    cr_assert_eq(drv_cuGraphLaunch(driver, executable, foreign), CUDA_SUCCESS);
  REQUIRE_OK(ptxvm_context_synchronize(context));
  cr_assert(read_int(result, 0) == 15 && calls == 3 && is_allocated(address));
  drv_cuGraphExecDestroy(driver, executable);
  // A GPU's driver tells of the graph's end from a thread of its own.
  for (int tries = 0; tries < 5000 && is_allocated(address); tries++) {
    usleep(1000);
    REQUIRE_OK(ptxvm_context_synchronize(context));
  }
  cr_assert(!is_allocated(address));
}

Test(foreign_capture, a_pooled_buffer_is_not_freed_into_it) {
  ptxvm_stream stream = apart_stream();
  const ptxvm_stream_info *info = NULL;
  ptxvm_buffer pooled;
  ptxvm_buffer_options options = {.kind = PTXVM_MEMORY_POOLED, .stream = stream};
  REQUIRE_OK(ptxvm_buffer_create(context, 4, &options, &pooled));
  REQUIRE_OK(ptxvm_stream_get_info(stream, &info));
  foreign = info->raw;
  cr_assert_eq(drv_cuStreamBeginCapture(driver, foreign, CU_STREAM_CAPTURE_MODE_GLOBAL),
               CUDA_SUCCESS);
  REQUIRE_OK(ptxvm_buffer_release(pooled));
  CUresult (*get_nodes)(CUgraph, CUgraphNode *, size_t *) = NULL;
  REQUIRE_OK(ptxvm_device_get_symbol(device->id, "cuGraphGetNodes", (void (**)(void)) & get_nodes));
  size_t count = 1;
  cr_assert(get_nodes(end_foreign(), NULL, &count) == CUDA_SUCCESS && count == 0);
}
