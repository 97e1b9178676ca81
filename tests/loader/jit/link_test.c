// Linking: each kind of input, run on the device in hand, and the errors of both linkers.
#include <ptxvm/driver.h>

#include "tests/loader/jit/fixture.h"

TestSuite(link, .init = use_scratch_cache, .fini = ptxvm_shutdown);

// Both files have a static called `hidden`, a string and an instance of `twice`.
static const char MAIN[] =
    "#include \"twice.h\"\n"
    "extern __device__ int base, (*table[2])(int);\n"
    "__device__ int helper(int);\n"
    "static __device__ __noinline__ int hidden(int x) { return x + \"a\"[x & 1]; }\n"
    "__device__ int *where = &base;\n"
    "template <int N> __global__ void k(int *p) {\n"
    "  extern __shared__ int scratch[];\n"
    "  scratch[0] = N;\n"
    "  p[0] = helper(p[0]), p[1] = hidden(p[1]), p[2] = twice(*where), p[3] = table[p[3]](5);\n"
    "}\n";
static const char HELPER[] =
    "#include \"twice.h\"\n"
    "extern __shared__ int scratch[];\n"
    "static __device__ __noinline__ int hidden(int x) { return x + \"b\"[x & 1]; }\n"
    "__device__ int helper(int x) { return hidden(x) + scratch[0]; }\n"
    "__device__ int base = 21, (*table[2])(int) = {helper, twice<int>};\n";
static const ptxvm_header TWICE = {
    "twice.h", "template <class T> __device__ __noinline__ T twice(T x) { return x + x; }\n"};
static const char *const NAME = "k<1000>";

static ptxvm_compile_options options_for(ptxvm_output output) {
  return (ptxvm_compile_options){
      .output = output, .headers = &TWICE, .header_count = 1, .names = &NAME, .name_count = 1};
}

static ptxvm_image helper_as(ptxvm_output output) {
  ptxvm_compile_options options = options_for(output);
  options.name_count = 0;
  options.relocatable = true;
  ptxvm_image image;
  REQUIRE_OK(ptxvm_image_compile(HELPER, &options, &image));
  return image;
}

static ptxvm_status link_with(ptxvm_link_input second, ptxvm_compile_options options,
                              ptxvm_image *image) {
  const ptxvm_link_input inputs[] = {{.path = "main.cu", .data = MAIN}, second};
  return ptxvm_image_link(inputs, COUNT_OF(inputs), &options, image);
}

// Links for the device in hand, and checks what the kernel computes.
static void require_right_results(ptxvm_link_input second, ptxvm_compile_options options) {
  ptxvm_context context;
  const ptxvm_context_info *info = NULL;
  REQUIRE_OK(ptxvm_context_create(NULL, &context));
  REQUIRE_OK(ptxvm_context_get_info(context, &info));
  options.arch = info->device->arch;
  ptxvm_image image;
  ptxvm_module module;
  ptxvm_function kernel;
  ptxvm_buffer buffer;
  int values[] = {2, 4, 0, 1};
  REQUIRE_OK(link_with(second, options, &image));
  REQUIRE_OK(ptxvm_module_load_image(context, image, &module));
  REQUIRE_OK(ptxvm_module_get_function(module, NAME, &kernel));
  REQUIRE_OK(ptxvm_buffer_create(context, sizeof values, &(ptxvm_buffer_options){.data = values},
                                 &buffer));
  const ptxvm_launch_options launch = {.grid = {1}, .block = {1}, .shared_bytes = 4};
  REQUIRE_OK(ptxvm_function_launch(kernel, &launch, PTXVM_ARGS(ptxvm_arg_buffer(buffer))));
  REQUIRE_OK(ptxvm_buffer_read(buffer, 0, values, sizeof values, PTXVM_NO_STREAM));
  const int expected[] = {2 + 'b' + 1000, 4 + 'a', 42, 10};
  cr_assert_arr_eq(values, expected, sizeof expected);
  REQUIRE_OK(ptxvm_context_release(context));
}

static const ptxvm_link_input HELPER_SOURCE = {.path = "helper.cu", .data = HELPER};

Test(link, sources_to_each_output) {
  for (ptxvm_output output = PTXVM_OUTPUT_CUBIN; output <= PTXVM_OUTPUT_PTX; output++) {
    ptxvm_compile_options options = options_for(output);
    require_right_results(HELPER_SOURCE, options);
    options.line_info = true;
    require_right_results(HELPER_SOURCE, options);
    options.lto = true;
    require_right_results(HELPER_SOURCE, options);
  }
}

Test(link, a_debug_build_to_ptx) {
  ptxvm_compile_options options = options_for(PTXVM_OUTPUT_PTX);
  options.debug = true;
  require_right_results(HELPER_SOURCE, options);
}

Test(link, a_source_with_ptx_from_a_file) {
  const ptxvm_link_input file = {
      .path = scratch_file("helper.ptx", info_of(helper_as(PTXVM_OUTPUT_PTX)).ptx)};
  ptxvm_compile_options options = options_for(PTXVM_OUTPUT_PTX);
  require_right_results(file, options);
  options.lto = true; // It cannot apply, and is no obstacle.
  require_right_results(file, options);
}

Test(link, a_bare_cubin_links_only_to_a_cubin) {
  ptxvm_image_info cubin = info_of(helper_as(PTXVM_OUTPUT_CUBIN));
  const ptxvm_link_input bare = {
      .path = "helper.cubin", .data = cubin.code, .size = cubin.code_size};
  ptxvm_image image;
  REQUIRE_OK(link_with(bare, options_for(PTXVM_OUTPUT_CUBIN), &image));
  cr_assert_arr_eq(info_of(image).code, "\177ELF", 4);
  cr_assert_null(info_of(image).ptx);
  REQUIRE_ERROR(link_with(bare, options_for(PTXVM_OUTPUT_PTX), &image), PTXVM_ERROR_UNSUPPORTED,
                "helper.cubin (cubin) holds no PTX");
  ptxvm_link_input cut = bare;
  cut.size /= 2;
  REQUIRE_ERROR(link_with(cut, options_for(PTXVM_OUTPUT_CUBIN), &image), PTXVM_ERROR_BAD_FORMAT,
                "helper.cubin");
}

Test(link, lto_inlines_across_inputs) {
  ptxvm_image ir;
  REQUIRE_OK(ptxvm_image_compile("__device__ int f() { return 40; }",
                                 &(ptxvm_compile_options){.output = PTXVM_OUTPUT_LTO_IR}, &ir));
  const ptxvm_link_input inputs[] = {
      {.data = "__device__ int f(); __global__ void k(int *p) { *p = f() + 2; }"},
      {.data = info_of(ir).code, .size = info_of(ir).code_size}};
  ptxvm_image image;
  for (int round = 0; round < 2; round++) {
    REQUIRE_OK(ptxvm_image_link(inputs, 2, &(ptxvm_compile_options){.lto = true}, &image));
    cr_assert_eq(info_of(image).from_cache, round == 1);
    REQUIRE_CONTAINS(info_of(image).ptx, " 42;");
  }
}

Test(link, both_linkers_name_missing_and_doubled_symbols) {
  for (ptxvm_output output = PTXVM_OUTPUT_CUBIN; output <= PTXVM_OUTPUT_PTX; output++) {
    const ptxvm_compile_options options = {.output = output};
    ptxvm_link_input inputs[] = {
        {.path = "a.cu", .data = "__device__ int f(int); __global__ void k(int *p) { *p = f(1); }"},
        {.path = "b.cu", .data = "__device__ int f(int) { return 1; }"},
        {.path = "c.cu", .data = "__device__ int f(int) { return 2; }"}};
    ptxvm_image image;
    REQUIRE_ERROR(ptxvm_image_link(inputs, 1, &options, &image), PTXVM_ERROR_COMPILE, "f(int)");
    REQUIRE_ERROR(ptxvm_image_link(inputs, 3, &options, &image), PTXVM_ERROR_COMPILE,
                  "defined in both b.cu and c.cu");
  }
}

Test(link, wrong_ptx_is_reported_with_its_own_name_and_line) {
  const char *path = scratch_file("bad.ptx", ".version 7.8\n.target sm_75\n.address_size 64\n"
                                             ".visible .entry k() {\n  frob;\n}\n");
  for (ptxvm_output output = PTXVM_OUTPUT_CUBIN; output <= PTXVM_OUTPUT_PTX; output++) {
    ptxvm_image image;
    REQUIRE_ERROR(
        ptxvm_image_compile_file(path, &(ptxvm_compile_options){.output = output}, &image),
        PTXVM_ERROR_COMPILE, "frob");
    cr_assert_str_eq(ptxvm_last_error()->file, path);
    cr_assert_eq(ptxvm_last_error()->line, 5);
  }
}
