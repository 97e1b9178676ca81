// Modules from each kind of input, their kernels and globals, and reloading.
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/strbuf.h"
#include "tests/runtime/driver/fixture.h"

TestSuite(module, .init = open_context, .fini = close_context);

static const char store_source[] =
    "extern \"C\" __global__ void store(float *o, float v) { *o = v; }";

static void require_add_works(ptxvm_module module) {
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  REQUIRE_OK(launch_add(function_in(module, "add"), values, 3, 1, PTXVM_NO_STREAM));
  cr_assert_eq(read_int(values, 0), 3);
}

// Launches a kernel of the form k(int *out), and returns what it wrote.
static int result_of(ptxvm_function function) {
  ptxvm_buffer out = new_ints(1, PTXVM_MEMORY_DEVICE);
  REQUIRE_OK(ptxvm_function_launch(function, SHAPE(1, 1), PTXVM_ARGS(ptxvm_arg_buffer(out))));
  return read_int(out, 0);
}

static ptxvm_module compile(const char *source) {
  ptxvm_module module;
  REQUIRE_OK(ptxvm_module_compile(context, source, NULL, &module));
  return module;
}

static ptxvm_image_info compile_cubin(const char *arch) {
  ptxvm_image image;
  ptxvm_image_info info = {0};
  REQUIRE_OK(ptxvm_image_compile(store_source, &(ptxvm_compile_options){.arch = arch}, &image));
  REQUIRE_OK(ptxvm_image_get_info(image, &info));
  return info;
}

Test(module, ptx_loads_as_people_save_it) {
  strbuf saved = {0};
  strbuf_puts(&saved,
              "\xEF\xBB\xBF// Größe .entry fake(.param .u32 x) {\r\n/* 加 .entry no() { */");
  for (const char *at = basic_ptx; at[1]; at++)
    *at == '\n' ? strbuf_puts(&saved, " // é\r\n") : strbuf_putc(&saved, *at);
  char *unended = malloc(saved.length);
  memcpy(unended, saved.data, saved.length);
  ptxvm_module module;
  const ptxvm_module_info *info = NULL;
  REQUIRE_OK(ptxvm_module_load(context, unended, saved.length, NULL, &module));
  free(unended);
  require_add_works(module);
  REQUIRE_OK(ptxvm_module_load_file(context, scratch_file("k.txt", saved.data), NULL, &module));
  strbuf_free(&saved);
  require_add_works(module);
  REQUIRE_OK(ptxvm_module_get_info(module, &info));
  cr_assert_eq(info->kernel_count, 2);
  cr_assert_str_eq(info->kernel_symbols[1], "crash");
}

Test(module, wrong_ptx_gets_its_place) {
  const char *path = scratch_file("bad.ptx", ".version 7.0\n.target sm_75\n.address_size 64\n"
                                             ".entry k() {\n  mov.u32 %r9, 1;\n}\n");
  ptxvm_module module;
  REQUIRE_ERROR(ptxvm_module_load_file(context, path, NULL, &module), PTXVM_ERROR_COMPILE,
                "bad.ptx:5:11");
  cr_assert(ptxvm_last_error()->line == 5 && strcmp(ptxvm_last_error()->file, path) == 0);
  static const char cut[] = ".version 7.0\n.target sm_75\n.address_size 64\n\0\0.entry k() {}";
  REQUIRE_OK(ptxvm_module_load(context, cut, strlen(cut) + 2, NULL, &module));
  REQUIRE_ERROR(ptxvm_module_load(context, cut, sizeof cut, NULL, &module), PTXVM_ERROR_BAD_FORMAT,
                "offset 0x2c: a NUL");
  REQUIRE_ERROR(ptxvm_module_load(context, "hello", 5, NULL, &module), PTXVM_ERROR_BAD_FORMAT,
                "not PTX");
  REQUIRE_ERROR(ptxvm_module_load_file(context, scratch_file("e.ptx", ""), NULL, &module),
                PTXVM_ERROR_BAD_FORMAT, "e.ptx is empty");
  REQUIRE_ERROR(ptxvm_module_load_file(context, scratch_path("none.cu"), NULL, &module),
                PTXVM_ERROR_NOT_FOUND, "none.cu");
  REQUIRE_ERROR(ptxvm_module_load_file(context, scratch_file("k.cu", "\nint x = ;"), NULL, &module),
                PTXVM_ERROR_COMPILE, "k.cu");
  cr_assert_eq(ptxvm_last_error()->line, 2);
}

Test(module, a_cubin_must_be_whole_and_for_this_device) {
  ptxvm_image_info own = compile_cubin(device->arch);
  ptxvm_module module;
  for (size_t size = 64; size < own.code_size; size += 397)
    REQUIRE_ERROR(ptxvm_module_load(context, own.code, size, NULL, &module), PTXVM_ERROR_BAD_FORMAT,
                  "offset");
  const char *others[] = {"sm_75", "sm_90a", "sm_100a"};
  for (size_t i = 0; i < COUNT_OF(others); i++) {
    if (!device->is_vm && strncmp(others[i], device->arch, strlen(device->arch)) == 0) continue;
    ptxvm_image_info other = compile_cubin(others[i]);
    REQUIRE_ERROR(ptxvm_module_load(context, other.code, other.code_size, NULL, &module),
                  PTXVM_ERROR_UNSUPPORTED, others[i]);
    cr_assert(strstr(ptxvm_last_error()->message, "to PTX"));
  }
}

Test(module, a_bare_cubin_checks_only_sizes) {
  if (device->is_vm) cr_skip_test("the built-in machine runs only PTX");
  ptxvm_image_info own = compile_cubin(device->compute_major == 9 ? "sm_90a" : device->arch);
  char *unaligned = malloc(own.code_size + 1);
  memcpy(unaligned + 1, own.code, own.code_size);
  ptxvm_module module;
  REQUIRE_OK(ptxvm_module_load(context, unaligned + 1, own.code_size, NULL, &module));
  free(unaligned);
  ptxvm_function store = function_in(module, "store");
  ptxvm_buffer out = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_arg args[] = {ptxvm_arg_buffer(out), ptxvm_arg_f64(1)};
  REQUIRE_ERROR(ptxvm_function_launch(store, SHAPE(1, 1), args, 2), PTXVM_ERROR_INVALID_ARGUMENT,
                "store(8 bytes, 4 bytes)");
  args[1] = ptxvm_arg_i32(77);
  REQUIRE_OK(ptxvm_function_launch(store, SHAPE(1, 1), args, 2));
  cr_assert_eq(read_int(out, 0), 77);
}

Test(module, a_fatbin_gives_code_and_types) {
  char *bytes = NULL;
  size_t size = 0;
  ptxvm_module module;
  REQUIRE_OK(file_read("tests/runtime/driver/kernel.fatbin", SIZE_MAX / 2, &bytes, &size));
  REQUIRE_ERROR(ptxvm_module_load(context, bytes, size - 9, NULL, &module), PTXVM_ERROR_BAD_FORMAT,
                "offset");
  REQUIRE_OK(ptxvm_module_load(context, bytes, size, NULL, &module));
  mem_free(bytes);
  ptxvm_buffer out = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_arg args[] = {ptxvm_arg_buffer(out), ptxvm_arg_i32(1)};
  REQUIRE_ERROR(ptxvm_function_launch(function_in(module, "store"), SHAPE(1, 1), args, 2),
                PTXVM_ERROR_INVALID_ARGUMENT, "(.f32)");
  args[1] = ptxvm_arg_f32(1);
  REQUIRE_OK(ptxvm_function_launch(function_in(module, "store"), SHAPE(1, 1), args, 2));
  cr_assert_eq(read_int(out, 0), 0x3f800000);
}

Test(module, kernels_are_found_by_cxx_name) {
  static const char source[] =
      "namespace ns { template <class T, int N> __global__ void scale(T *o) { *o = N; } }\n"
      "template __global__ void ns::scale<int, 4>(int *);\n"
      "__global__ void twin(int *o) { *o = 1; }\n"
      "__global__ void twin(int *o, int n) { *o = n; }\n";
  ptxvm_module module = compile(source);
  ptxvm_function function;
  cr_assert_eq(result_of(function_in(module, "ns::scale<int,4>")), 4);
  cr_assert_eq(result_of(function_in(module, "scale")), 4);
  cr_assert_eq(result_of(function_in(module, "twin(int*)")), 1);
  cr_assert_eq(result_of(function_in(module, "_Z4twinPi")), 1);
  cr_assert_eq(function_in(module, "scale").bits, function_in(module, "scale").bits);
  REQUIRE_ERROR(ptxvm_module_get_function(module, "twin", &function), PTXVM_ERROR_INVALID_ARGUMENT,
                "twin(int*, int)");
  REQUIRE_ERROR(ptxvm_module_get_function(module, "scael", &function), PTXVM_ERROR_NOT_FOUND,
                "ns::scale<int, 4>(int*)");
  REQUIRE_ERROR(ptxvm_module_get_function(module, "ns::scale<int, 5>", &function),
                PTXVM_ERROR_NOT_FOUND, "instantiated");
  REQUIRE_ERROR(ptxvm_function_compile(context, source, "twine", NULL, &function),
                PTXVM_ERROR_NOT_FOUND, "twin(int*)");

  function = compile_kernel(source, "ns::scale<int, 2 + 3>");
  const ptxvm_function_info *info = NULL;
  REQUIRE_OK(ptxvm_function_get_info(function, &info));
  cr_assert_str_eq(info->signature, "ns::scale<int, 5>(int* o)");
  cr_assert(info->params[0]->kind == PTXVM_PARAM_POINTER && info->registers > 0);
  cr_assert_eq(result_of(function), 5);
  REQUIRE_OK(ptxvm_module_release(info->module));
  REQUIRE_ERROR(ptxvm_function_get_info(function, &info), PTXVM_ERROR_INVALID_HANDLE, "stale");
}

Test(module, globals_and_constants_are_buffers) {
  ptxvm_module module = compile("__constant__ int table[3] = {1, 2, 3};\n"
                                "namespace ns { __device__ int total = 10; }\n"
                                "__managed__ int shared_count = 5;\n"
                                "__global__ void k(int *o) {\n"
                                "  *o = ns::total += table[2], shared_count++;\n"
                                "}");
  ptxvm_buffer table;
  ptxvm_buffer total;
  ptxvm_buffer managed;
  REQUIRE_ERROR(ptxvm_module_get_global(module, "tabel", &table), PTXVM_ERROR_NOT_FOUND, "tabel");
  REQUIRE_OK(ptxvm_module_get_global(module, "table", &table));
  REQUIRE_OK(ptxvm_module_get_global(module, "ns::total", &total));
  REQUIRE_OK(ptxvm_module_get_global(module, "shared_count", &managed));
  cr_assert_eq(info_of(table)->size, 12);
  REQUIRE_OK(ptxvm_buffer_write(table, 8, &(int){32}, 4, PTXVM_NO_STREAM));
  cr_assert_eq(result_of(function_in(module, "k")), 42);
  REQUIRE_OK(ptxvm_module_release(module));
  cr_assert_eq(read_int(total, 0), 42);
  cr_assert_eq(*(int *)info_of(managed)->host, 6);
}

Test(module, a_reload_keeps_function_handles) {
  ptxvm_module module = compile("__global__ void k(int *o) { *o = 1; }");
  ptxvm_function k = function_in(module, "k");
  ptxvm_stream stream = new_stream();
  ptxvm_buffer out = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_graph graph;
  REQUIRE_OK(ptxvm_stream_begin_capture(stream));
  REQUIRE_OK(
      ptxvm_function_launch(k, SHAPE(1, 1, .stream = stream), PTXVM_ARGS(ptxvm_arg_buffer(out))));
  REQUIRE_OK(ptxvm_stream_end_capture(stream, &graph));

  ptxvm_module unfit = compile("__global__ void other(int *o) { *o = 2; }");
  REQUIRE_ERROR(ptxvm_module_reload(module, unfit), PTXVM_ERROR_NOT_FOUND, "keeps its old code");
  REQUIRE_ERROR(ptxvm_module_reload(module, module), PTXVM_ERROR_INVALID_ARGUMENT, "itself");
  cr_assert(result_of(k) == 1 && result_of(function_in(unfit, "other")) == 2);

  ptxvm_module edited = compile("__global__ void k(unsigned *o) { *o = 3; }");
  const ptxvm_function_info *info = NULL;
  REQUIRE_OK(ptxvm_module_reload(module, edited));
  REQUIRE_ERROR(ptxvm_module_release(edited), PTXVM_ERROR_INVALID_HANDLE, "stale");
  REQUIRE_OK(ptxvm_function_get_info(k, &info));
  cr_assert(info->module.bits == module.bits && strstr(info->signature, "unsigned"));
  cr_assert_eq(result_of(k), 3);
  REQUIRE_OK(ptxvm_graph_launch(graph, PTXVM_NO_STREAM));
  cr_assert_eq(read_int(out, 0), 1);
}

Test(module, the_drivers_compiler_takes_a_register_limit) {
  if (device->is_vm) cr_skip_test("the built-in machine allocates no registers");
  static const char source[] = "extern \"C\" __global__ void k(volatile float *x) {\n"
                               "  float v[64];\n"
                               "  for (int i = 0; i < 64; i++) v[i] = x[i];\n"
                               "  for (int i = 0; i < 64; i++) x[i] = v[63 - i];\n"
                               "}";
  ptxvm_compile_options options = {.max_registers = 32};
  for (options.output = PTXVM_OUTPUT_CUBIN; options.output <= PTXVM_OUTPUT_PTX; options.output++) {
    ptxvm_function k;
    const ptxvm_function_info *info = NULL;
    const ptxvm_module_info *module = NULL;
    REQUIRE_OK(ptxvm_function_compile(context, source, "k", &options, &k));
    REQUIRE_OK(ptxvm_function_get_info(k, &info));
    REQUIRE_OK(ptxvm_module_get_info(info->module, &module));
    cr_assert(info->registers <= 32 && info->local_bytes > 0);
    cr_assert(strstr(module->log, "spill"), "%s", module->log);
  }
}
