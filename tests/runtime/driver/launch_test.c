// Launches, and the checks on their shapes and arguments.
#include "base/strbuf.h"
#include "tests/runtime/driver/fixture.h"

TestSuite(launch, .init = open_context, .fini = close_context);

static const char saxpy_source[] =
    "__global__ void saxpy(float *y, const float *__restrict__ x, float a, unsigned n) {\n"
    "  if (threadIdx.x < n) y[threadIdx.x] += a * x[threadIdx.x];\n"
    "}\n"
    "extern \"C\" __global__ void plain(long long *out, long long value) { *out = value; }\n";

Test(launch, wrong_arguments_name_the_parameter) {
  ptxvm_function saxpy = compile_kernel(saxpy_source, "saxpy");
  float data[] = {1, 2, 3, 4};
  ptxvm_buffer xy;
  ptxvm_buffer freed = new_ints(2, PTXVM_MEMORY_DEVICE);
  REQUIRE_OK(ptxvm_buffer_create(context, sizeof data, &(ptxvm_buffer_options){.data = data}, &xy));
  REQUIRE_OK(ptxvm_buffer_release(freed));
  const ptxvm_arg good[] = {ptxvm_arg_buffer(xy), ptxvm_arg_buffer_at(xy, 8), ptxvm_arg_f32(10),
                            ptxvm_arg_u32(2), ptxvm_arg_u32(0)};
  const struct {
    size_t index;
    ptxvm_arg arg;
    ptxvm_status status;
    const char *text;
  } cases[] = {
      {2, ptxvm_arg_f64(10), PTXVM_ERROR_INVALID_ARGUMENT, "parameter 3 (a: float)"},
      {2, ptxvm_arg_f64(10), PTXVM_ERROR_INVALID_ARGUMENT, "got a double"},
      {2, ptxvm_arg_i32(10), PTXVM_ERROR_INVALID_ARGUMENT, "got an integer of 32 bits"},
      {3, ptxvm_arg_f32(2), PTXVM_ERROR_INVALID_ARGUMENT, "(n: unsigned int)"},
      {3, ptxvm_arg_u64(2), PTXVM_ERROR_INVALID_ARGUMENT, "64 bits"},
      {0, ptxvm_arg_u64(2), PTXVM_ERROR_INVALID_ARGUMENT, "(y: float*)"},
      {3, ptxvm_arg_bytes(NULL, 4), PTXVM_ERROR_INVALID_ARGUMENT, "NULL"},
      {3, {0}, PTXVM_ERROR_INVALID_ARGUMENT, "no ptxvm_arg_*"},
      {1, ptxvm_arg_buffer(freed), PTXVM_ERROR_INVALID_HANDLE, "parameter 2 (x: float const*)"},
      {1, ptxvm_arg_buffer_at(xy, 17), PTXVM_ERROR_OUT_OF_BOUNDS, "offset 17"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ptxvm_arg args[4];
    memcpy(args, good, sizeof args);
    args[cases[i].index] = cases[i].arg;
    REQUIRE_ERROR(ptxvm_function_launch(saxpy, SHAPE(1, 2), args, 4), cases[i].status,
                  cases[i].text);
  }
  REQUIRE_ERROR(ptxvm_function_launch(saxpy, SHAPE(1, 2), good, 3), PTXVM_ERROR_INVALID_ARGUMENT,
                "parameter 4 (n: unsigned int)");
  REQUIRE_ERROR(ptxvm_function_launch(saxpy, SHAPE(1, 2), good, 5), PTXVM_ERROR_INVALID_ARGUMENT,
                "takes 4 arguments, but got 5");
  REQUIRE_OK(ptxvm_function_launch(saxpy, SHAPE(1, 2), good, 4));
  REQUIRE_OK(ptxvm_buffer_read(xy, 0, data, sizeof data, PTXVM_NO_STREAM));
  cr_assert(data[0] == 31 && data[1] == 42 && data[2] == 3);
  REQUIRE_OK(ptxvm_buffer_release(xy));
}

Test(launch, an_extern_c_kernel_gets_its_types_from_the_source) {
  ptxvm_function plain = compile_kernel(saxpy_source, "plain");
  const ptxvm_function_info *info = NULL;
  REQUIRE_OK(ptxvm_function_get_info(plain, &info));
  cr_assert_str_eq(info->signature, "plain(long long *out, long long value)");
  cr_assert(info->params[1]->kind == PTXVM_PARAM_SIGNED && info->params[1]->offset == 8);
  ptxvm_arg out = ptxvm_arg_buffer(new_ints(2, PTXVM_MEMORY_DEVICE));
  REQUIRE_ERROR(ptxvm_function_launch(plain, SHAPE(1, 1), PTXVM_ARGS(out, out)),
                PTXVM_ERROR_INVALID_ARGUMENT, "got a buffer");
}

Test(launch, shapes_past_the_limits_are_refused) {
  ptxvm_function add = basic_kernel("add");
  const ptxvm_arg args[] = {ptxvm_arg_pointer(NULL), ptxvm_arg_i32(1), ptxvm_arg_u32(0)};
  const struct {
    ptxvm_launch_options shape;
    ptxvm_status status;
    const char *text;
  } cases[] = {
      {{.grid = {1}, .block = {1025}}, PTXVM_ERROR_LIMIT, "1025 threads is past the limit of 1024"},
      {{.grid = {1}, .block = {33, 32}}, PTXVM_ERROR_LIMIT, "1056 threads"},
      {{.grid = {1}, .block = {1, 1, 65}}, PTXVM_ERROR_LIMIT, "1x1x65"},
      {{.grid = {1}, .block = {1U << 31, 1U << 31, 4}}, PTXVM_ERROR_LIMIT, "past the limit"},
      {{.grid = {1, 65536}, .block = {1}}, PTXVM_ERROR_LIMIT, "65535"},
      {{.grid = {0}, .block = {1}}, PTXVM_ERROR_INVALID_ARGUMENT, "grid's x is 0"},
      {{.grid = {1}}, PTXVM_ERROR_INVALID_ARGUMENT, "block's x is 0"},
      {{.grid = {1}, .block = {1}, .shared_bytes = 1 << 20}, PTXVM_ERROR_LIMIT, "shared memory"},
      {{.grid = {1 << 20}, .block = {256}, .cooperative = true}, PTXVM_ERROR_LIMIT, "fit at once"},
      {{.size = 3, .grid = {1}, .block = {1}}, PTXVM_ERROR_INVALID_ARGUMENT, "size is 3"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    REQUIRE_ERROR(ptxvm_function_launch(add, &cases[i].shape, args, 3), cases[i].status,
                  cases[i].text);
  REQUIRE_OK(ptxvm_function_launch(add, SHAPE(1, 1024), args, 3));
  ptxvm_function bounded = compile_kernel("__global__ void __launch_bounds__(64) k() {}", "k");
  REQUIRE_ERROR(ptxvm_function_launch(bounded, SHAPE(1, 65), NULL, 0), PTXVM_ERROR_LIMIT,
                "this kernel's limit of 64");
  REQUIRE_OK(ptxvm_context_synchronize(context));
}

static int dynamic_limit(ptxvm_function function) {
  int limit = 0;
  REQUIRE_OK(ptxvm_function_get_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          &limit));
  return limit;
}

Test(launch, the_shared_memory_limit_is_raised_and_never_lowered) {
  ptxvm_function k = compile_kernel("__global__ void k(int *out, unsigned last) {\n"
                                    "  __shared__ volatile int fixed[4096];\n"
                                    "  extern __shared__ volatile int extra[];\n"
                                    "  fixed[last % 4096] = 1, extra[last] = 2;\n"
                                    "  *out += fixed[last % 4096] + extra[last];\n"
                                    "}",
                                    "k");
  ptxvm_buffer out = new_ints(1, PTXVM_MEMORY_DEVICE);
  const unsigned most = device->max_shared_bytes_per_block - 16384;
  const unsigned sizes[] = {40 << 10, most,
                            4}; // The first passes 48 KiB only with the static part.
  for (size_t i = 0; i < COUNT_OF(sizes); i++)
    REQUIRE_OK(
        ptxvm_function_launch(k, SHAPE(1, 1, .shared_bytes = sizes[i]),
                              PTXVM_ARGS(ptxvm_arg_buffer(out), ptxvm_arg_u32(sizes[i] / 4 - 1))));
  cr_assert_eq(read_int(out, 0), 9);
  cr_assert_eq((unsigned)dynamic_limit(k), most);
  REQUIRE_ERROR(ptxvm_function_launch(k, SHAPE(1, 1, .shared_bytes = most + 1),
                                      PTXVM_ARGS(ptxvm_arg_buffer(out), ptxvm_arg_u32(0))),
                PTXVM_ERROR_LIMIT, "16384 of static");
  REQUIRE_OK(ptxvm_function_set_attribute(k, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 16));
  uint32_t blocks = 0;
  REQUIRE_OK(ptxvm_function_get_occupancy(k, 32, most, &blocks));
  cr_assert_eq(blocks, 1);
  REQUIRE_OK(ptxvm_function_get_occupancy(k, 32, most + 1, &blocks));
  cr_assert_eq(blocks, 0);
}

Test(launch, cooperative_blocks_meet) {
  ptxvm_function k = compile_kernel("#include <cooperative_groups.h>\n"
                                    "__global__ void k(int *out) {\n"
                                    "  atomicAdd(out, 1);\n"
                                    "  cooperative_groups::this_grid().sync();\n"
                                    "  if (blockIdx.x == 0) out[1] = *(volatile int *)out;\n"
                                    "}",
                                    "k");
  ptxvm_buffer out = new_ints(2, PTXVM_MEMORY_DEVICE);
  REQUIRE_OK(ptxvm_function_launch(k, SHAPE(2, 32, .cooperative = true),
                                   PTXVM_ARGS(ptxvm_arg_buffer(out))));
  cr_assert_eq(read_int(out, 1), 64);
}

Test(launch, blocks_form_clusters) {
  if (!device->has_cluster_launch) cr_skip_test("the device has no clusters");
  ptxvm_function k = compile_kernel(
      "__global__ void k(int *out) { out[blockIdx.x] = __clusterRelativeBlockRank(); }", "k");
  ptxvm_buffer out = new_ints(8, PTXVM_MEMORY_DEVICE);
  ptxvm_arg arg = ptxvm_arg_buffer(out);
  REQUIRE_OK(ptxvm_function_launch(k, SHAPE(8, 1, .cluster = {4}), &arg, 1));
  cr_assert(read_int(out, 3) == 3 && read_int(out, 6) == 2);
  REQUIRE_ERROR(ptxvm_function_launch(k, SHAPE(6, 1, .cluster = {4}), &arg, 1),
                PTXVM_ERROR_INVALID_ARGUMENT, "does not divide");
}

Test(launch, structs_and_long_parameter_lists_arrive) {
  enum { COUNT = 300 };
  struct {
    char tag;
    double value;
  } pair = {2, 40};
  strbuf source = {0};
  ptxvm_buffer out = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_arg args[COUNT] = {ptxvm_arg_buffer(out), ptxvm_arg_bytes(&pair, sizeof pair),
                           ptxvm_arg_scalar(PTXVM_ARG_INTEGER, 1, 100)};
  strbuf_puts(&source, "struct P { char tag; double value; };\n"
                       "extern \"C\" __global__ void k(int *out, P p, char c");
  for (int i = 3; i < COUNT; i++) {
    strbuf_printf(&source, ", int a%d", i);
    args[i] = ptxvm_arg_i32(i);
  }
  strbuf_puts(&source, ") { *out = p.tag + p.value + c + 1000 * a299; }");
  ptxvm_function k = compile_kernel(strbuf_text(&source), "k");
  strbuf_free(&source);
  REQUIRE_OK(ptxvm_function_launch(k, SHAPE(1, 1), args, COUNT));
  cr_assert_eq(read_int(out, 0), 299142);
}

Test(launch, narrow_arguments_keep_their_values) {
  ptxvm_function take = compile_kernel(
      "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n"
      "__global__ void take(float *out, bool a, signed char b, unsigned char c, short d,\n"
      "                     unsigned short e, __half f, __nv_bfloat16 g) {\n"
      "  out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e; out[5] = f; out[6] = g;\n"
      "}",
      "take");
  const float expected[] = {1, -5, 250, -300, 60000, 0x1.554p-2F, -0x1.56p-2F};
  float got[COUNT_OF(expected)];
  ptxvm_buffer out = new_ints(COUNT_OF(expected), PTXVM_MEMORY_DEVICE);
  ptxvm_arg args[] = {ptxvm_arg_buffer(out),  ptxvm_arg_bool(true),    ptxvm_arg_i8(-5),
                      ptxvm_arg_u8(250),      ptxvm_arg_i16(-300),     ptxvm_arg_u16(60000),
                      ptxvm_arg_f16(1.0 / 3), ptxvm_arg_bf16(-1.0 / 3)};
  REQUIRE_OK(ptxvm_function_launch(take, SHAPE(1, 1), args, COUNT_OF(args)));
  REQUIRE_OK(ptxvm_buffer_read(out, 0, got, sizeof got, PTXVM_NO_STREAM));
  for (size_t i = 0; i < COUNT_OF(expected); i++) cr_assert_eq(got[i], expected[i], "%zu", i);
  args[4] = ptxvm_arg_f16(1);
  REQUIRE_ERROR(ptxvm_function_launch(take, SHAPE(1, 1), args, COUNT_OF(args)),
                PTXVM_ERROR_INVALID_ARGUMENT, "a float of 16 bits");
}
