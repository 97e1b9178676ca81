// Reloads that carry a module's variables and their buffers into the new code.
#include "tests/runtime/driver/fixture.h"

TestSuite(reload, .init = open_context, .fini = close_context);

static const char source[] =
    "__constant__ int gain;\n"
    "__device__ int steps = FIRST_STEP, table[TABLE] = {1, 2};\n"
    "__device__ int *second = &table[1];\n"
    "__managed__ int shared;\n"
    "namespace ns { __device__ int unseen; }\n"
    "__device__ __noinline__ int letter(const char *text, int at) { return text[at]; }\n"
    "__global__ void step(int *out, int at) {\n"
    "  out[0] = gain; out[1] = ++steps; out[2] = ++ns::unseen; out[3] = ++*second;\n"
    "  out[4] = ++shared; out[5] = letter(WORD, at);\n"
    "}\n";

enum { GAIN, STEPS, UNSEEN, SECOND, SHARED, LETTER, OUTPUTS };

static ptxvm_module version(const char *first_step, const char *table, const char *word) {
  const char *defines[] = {first_step, table, word};
  ptxvm_module module;
  REQUIRE_OK(ptxvm_module_compile(
      context, source, &(ptxvm_compile_options){.defines = defines, .define_count = 3}, &module));
  return module;
}

static ptxvm_module first_version(void) {
  return version("FIRST_STEP=10", "TABLE=4", "WORD=\"ab\"");
}

static ptxvm_buffer global(ptxvm_module module, const char *name) {
  ptxvm_buffer buffer;
  REQUIRE_OK(ptxvm_module_get_global(module, name, &buffer));
  return buffer;
}

static void step(ptxvm_module module, ptxvm_buffer out, ptxvm_stream stream) {
  REQUIRE_OK(ptxvm_function_launch(function_in(module, "step"), SHAPE(1, 1, .stream = stream),
                                   PTXVM_ARGS(ptxvm_arg_buffer(out), ptxvm_arg_i32(1))));
}

static void write_int(ptxvm_buffer buffer, int value) {
  REQUIRE_OK(ptxvm_buffer_write(buffer, 0, &value, sizeof value, PTXVM_NO_STREAM));
}

Test(reload, variables_and_their_buffers_go_on) {
  ptxvm_module module = first_version();
  ptxvm_buffer out = new_ints(OUTPUTS, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer gain = global(module, "gain");
  ptxvm_buffer shared = global(module, "shared");
  ptxvm_buffer second;
  ptxvm_stream apart;
  REQUIRE_OK(ptxvm_stream_create(context, &(ptxvm_stream_options){.non_blocking = true}, &apart));
  REQUIRE_OK(ptxvm_buffer_view(global(module, "table"), 4, 4, &second));
  for (int round = 1; round <= 3; round++) {
    write_int(gain, 7 * round);
    step(module, out, apart);
    REQUIRE_OK(ptxvm_module_reload_keeping_globals(module, first_version()));
    step(module, out, PTXVM_NO_STREAM);
    cr_assert_eq(read_int(out, GAIN), 7 * round);
    cr_assert_eq(read_int(out, STEPS), 10 + 2 * round);
    cr_assert_eq(read_int(out, UNSEEN), 2 * round);
    cr_assert_eq(read_int(out, SECOND), 2 + 2 * round);
    cr_assert_eq(read_int(second, 0), 2 + 2 * round);
    cr_assert_eq(*(int *)info_of(shared)->host, 2 * round);
  }
}

Test(reload, what_was_edited_starts_afresh) {
  ptxvm_module module = first_version();
  ptxvm_buffer out = new_ints(OUTPUTS, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer steps = global(module, "steps");
  step(module, out, PTXVM_NO_STREAM);
  REQUIRE_OK(ptxvm_module_reload_keeping_globals(
      module, version("FIRST_STEP=50", "TABLE=8", "WORD=\"az\"")));
  step(module, out, PTXVM_NO_STREAM);
  cr_assert(read_int(out, STEPS) == 51 && read_int(steps, 0) == 51);
  cr_assert(read_int(out, SECOND) == 3 && read_int(out, LETTER) == 'z');
  cr_assert_eq(read_int(out, UNSEEN), 2);
}

Test(reload, nothing_changes_if_a_buffer_would_lose_its_variable) {
  ptxvm_module module = first_version();
  ptxvm_module wider = version("FIRST_STEP=10", "TABLE=8", "WORD=\"ab\"");
  ptxvm_buffer table = global(module, "table");
  ptxvm_buffer gain = global(module, "gain");
  uint64_t address = info_of(gain)->address;
  REQUIRE_ERROR(ptxvm_module_reload_keeping_globals(module, wider), PTXVM_ERROR_INVALID_STATE,
                "keeps its old code: 'table' has a buffer");
  cr_assert_eq(info_of(gain)->address, address);
  REQUIRE_OK(ptxvm_buffer_release(table));
  REQUIRE_OK(ptxvm_module_reload_keeping_globals(module, wider));
  cr_assert_neq(info_of(gain)->address, address);
}

Test(reload, a_graph_keeps_the_variable_that_it_was_captured_with) {
  ptxvm_module module = load_ptx(context, basic_ptx);
  ptxvm_buffer counter = global(module, "counter");
  ptxvm_buffer seen = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_stream stream = new_stream();
  ptxvm_module later = load_ptx(context, basic_ptx);
  ptxvm_graph graph;
  REQUIRE_OK(ptxvm_module_reload_keeping_globals(module, load_ptx(context, basic_ptx)));
  REQUIRE_OK(ptxvm_stream_begin_capture(stream));
  REQUIRE_OK(ptxvm_buffer_copy(seen, 0, counter, 0, 4, stream));
  REQUIRE_ERROR(ptxvm_module_reload_keeping_globals(module, later), PTXVM_ERROR_INVALID_STATE,
                "capturing");
  REQUIRE_OK(ptxvm_stream_end_capture(stream, &graph));
  REQUIRE_OK(ptxvm_module_reload_keeping_globals(module, later));
  write_int(counter, 1);
  REQUIRE_OK(ptxvm_graph_launch(graph, stream));
  cr_assert_eq(read_int(seen, 0), 7);
}

Test(reload, the_plain_call_still_starts_afresh) {
  ptxvm_module module = load_ptx(context, basic_ptx);
  ptxvm_buffer old = global(module, "counter");
  write_int(old, 1);
  REQUIRE_OK(ptxvm_module_reload(module, load_ptx(context, basic_ptx)));
  REQUIRE_OK(ptxvm_module_reload_keeping_globals(module, load_ptx(context, basic_ptx)));
  cr_assert(read_int(old, 0) == 1 && read_int(global(module, "counter"), 0) == 7);
}
