// Compile options, images and errors.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/loader/jit/fixture.h"

TestSuite(compile, .init = use_scratch_cache, .fini = ptxvm_shutdown);

static const char DIVIDE[] = "extern \"C\" __global__ void k(float *p) { p[0] = p[1] / p[2]; }\n";

// Keeps 48 values alive at once.
static const char HUNGRY[] = "extern \"C\" __global__ void k(volatile float *p) {\n"
                             "  float v[48];\n"
                             "  for (int i = 0; i < 48; i++) v[i] = p[i];\n"
                             "  for (int i = 0; i < 48; i++) p[i] = v[47 - i];\n"
                             "}\n";

Test(compile, the_default_is_a_cubin_with_its_ptx_and_statistics) {
  ptxvm_image image;
  REQUIRE_OK(ptxvm_image_compile(DIVIDE, NULL, &image));
  ptxvm_image_info info = info_of(image);
  cr_assert_eq(info.kind, PTXVM_OUTPUT_CUBIN);
  cr_assert_str_eq(info.arch, "sm_90");
  cr_assert_arr_eq(info.code, "\177ELF", 4);
  cr_assert_eq(strlen(info.ptx), info.ptx_size);
  REQUIRE_CONTAINS(info.ptx, ".entry k(");
  REQUIRE_CONTAINS(info.log, "0 bytes spill stores");
  REQUIRE_OK(ptxvm_image_release(image));
  REQUIRE_ERROR(ptxvm_image_release(image), PTXVM_ERROR_INVALID_HANDLE, "image");
  REQUIRE_ERROR(ptxvm_image_get_info(image, &info), PTXVM_ERROR_INVALID_HANDLE, "image");
}

static atomic_int signals_pending;
static atomic_bool stop_signalling;

static void take_signal(int number, siginfo_t *info, void *state) {
  (void)state;
  signals_pending -= info->si_signo == number;
}

static void *keep_signalling(void *unused) {
  for (int i = 0; !stop_signalling; i++) {
    signals_pending++;
    raise(i % 2 ? SIGINT : SIGTERM);
    usleep(500);
  }
  return unused;
}

Test(compile, the_hosts_signal_handlers_stay_in_charge) {
  struct sigaction action = {.sa_sigaction = take_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  pthread_t thread;
  cr_assert_eq(pthread_create(&thread, NULL, keep_signalling, NULL), 0);
  compiled(HUNGRY, (ptxvm_compile_options){0});
  stop_signalling = true;
  pthread_join(thread, NULL);
  cr_assert_eq(signals_pending, 0);
  sigaction(SIGTERM, NULL, &action);
  cr_assert(action.sa_flags & SA_SIGINFO);
}

Test(compile, a_virtual_architecture_gives_ptx) {
  ptxvm_image_info info = compiled(DIVIDE, (ptxvm_compile_options){.arch = "compute_80"});
  cr_assert_eq(info.kind, PTXVM_OUTPUT_PTX);
  cr_assert_eq(info.code, info.ptx);
  REQUIRE_CONTAINS(info.ptx, ".target sm_80");
  REQUIRE_CONTAINS(compiled(DIVIDE, (ptxvm_compile_options){.arch = "sm_90a"}).ptx, "sm_90a");
}

Test(compile, each_control_reaches_the_compiler) {
  REQUIRE_CONTAINS(compiled(DIVIDE, (ptxvm_compile_options){0}).ptx, "div.rn.f32");
  REQUIRE_CONTAINS(compiled(DIVIDE, (ptxvm_compile_options){.fast_math = true}).ptx, "div.approx");
  REQUIRE_CONTAINS(compiled(DIVIDE, (ptxvm_compile_options){.line_info = true}).ptx, ".loc");
  REQUIRE_CONTAINS(compiled(DIVIDE, (ptxvm_compile_options){.debug = true}).ptx, ", debug");
  const char *flag = "--ftz=true";
  REQUIRE_CONTAINS(compiled(DIVIDE, (ptxvm_compile_options){.flags = &flag, .flag_count = 1}).ptx,
                   "div.rn.ftz");
  ptxvm_compile_options unoptimised = {.optimization = PTXVM_OPTIMIZATION_O0};
  cr_assert_gt(compiled(HUNGRY, unoptimised).code_size,
               compiled(HUNGRY, (ptxvm_compile_options){0}).code_size);
}

Test(compile, a_register_limit_shows_as_spills) {
  REQUIRE_CONTAINS(compiled(HUNGRY, (ptxvm_compile_options){0}).log, " 0 bytes spill stores");
  const char *log = compiled(HUNGRY, (ptxvm_compile_options){.max_registers = 24}).log;
  REQUIRE_CONTAINS(log, "Used 24 registers");
  cr_assert_null(strstr(log, " 0 bytes spill stores"), "%s", log);
}

Test(compile, templates_are_instantiated_and_lowered) {
  const char *names[] = {"ns::scale<float, 4>", "ns::scale<int, N>"};
  const char *define = "N=2";
  ptxvm_image_info info = compiled(
      "namespace ns { template <class T, int K> __global__ void scale(T *p) { *p *= K; } }",
      (ptxvm_compile_options){
          .names = names, .name_count = 2, .defines = &define, .define_count = 1});
  cr_assert_eq(info.name_count, 2);
  cr_assert_str_eq(info.names[1], names[1]);
  cr_assert_str_eq(info.lowered_names[0], "_ZN2ns5scaleIfLi4EEEvPT_");
  cr_assert_str_eq(info.lowered_names[1], "_ZN2ns5scaleIiLi2EEEvPT_");
  REQUIRE_CONTAINS(info.ptx, info.lowered_names[1]);
}

Test(compile, text_as_editors_save_it) {
  const ptxvm_header headers[] = {{"a.h", "\xef\xbb\xbf#define A 1\r\n"}, {"empty.h", ""}};
  scratch_file("b.h", "\xef\xbb\xbf#include \"c.h\"\r\n");
  scratch_file("c.h", "// old Mac OS\r#define B \\\r\n 2");
  ptxvm_image_info info =
      compiled("\xef\xbb\xbf#include <a.h>\r\n#include \"b.h\"\r\n#include <empty.h>\r\n// caf\xe9 "
               "\xe2\x82\xac\r\n"
               "//\r__device__ int v = A + B;",
               (ptxvm_compile_options){
                   .file_name = scratch_path("k.cu"), .headers = headers, .header_count = 2});
  REQUIRE_CONTAINS(info.ptx, "v = 3");
  cr_assert_eq(info.header_path_count, 2);
}

Test(compile, a_header_in_memory_may_end_its_lines_with_carriage_returns) {
  const ptxvm_header header = {"a.h", "// old Mac OS\r#include \"b.h\"\r#define A \\\r 1\r"};
  scratch_file("b.h", "#define B 2\n");
  const char *folder = scratch_path(".");
  ptxvm_image_info info = compiled(
      "#include <a.h>\n__device__ int v = A + B;",
      (ptxvm_compile_options){
          .headers = &header, .header_count = 1, .include_dirs = &folder, .include_dir_count = 1});
  REQUIRE_CONTAINS(info.ptx, "v = 3");
  cr_assert_eq(info.header_path_count, 1);
}

Test(compile, an_error_has_the_users_file_line_and_column) {
  ptxvm_image image = {1};
  REQUIRE_ERROR(
      ptxvm_image_compile("#warning an error: no\n__device__ int f() {\nreturn  nope;\n}\n",
                          &(ptxvm_compile_options){.file_name = "dir (1)/mine.cu"}, &image),
      PTXVM_ERROR_COMPILE, "dir (1)/mine.cu(3): error: identifier \"nope\" is undefined");
  const ptxvm_error *error = ptxvm_last_error();
  cr_assert_str_eq(error->file, "dir (1)/mine.cu");
  cr_assert_eq(error->line, 3);
  cr_assert_eq(error->column, 9);
  REQUIRE_CONTAINS(error->log, "return  nope;");
  cr_assert_eq(image.bits, 0);
}

static ptxvm_status compile_with(ptxvm_compile_options options) {
  ptxvm_image image;
  return ptxvm_image_compile(DIVIDE, &options, &image);
}

Test(compile, wrong_options_are_named) {
  const char *flags[] = {" -arch=sm_80", "--no-such-flag"};
  REQUIRE_ERROR(compile_with((ptxvm_compile_options){.arch = "hopper"}),
                PTXVM_ERROR_INVALID_ARGUMENT, "'hopper'");
  REQUIRE_ERROR(compile_with((ptxvm_compile_options){.arch = "sm_30"}), PTXVM_ERROR_UNSUPPORTED,
                " sm_90");
  REQUIRE_ERROR(compile_with((ptxvm_compile_options){.define_count = 1}),
                PTXVM_ERROR_INVALID_ARGUMENT, "defines[0]");
  REQUIRE_ERROR(compile_with((ptxvm_compile_options){.max_registers = 256}),
                PTXVM_ERROR_INVALID_ARGUMENT, "256 registers");
  REQUIRE_ERROR(compile_with((ptxvm_compile_options){.flags = flags, .flag_count = 1}),
                PTXVM_ERROR_INVALID_ARGUMENT, "use the arch");
  REQUIRE_ERROR(compile_with((ptxvm_compile_options){.flags = flags + 1, .flag_count = 1}),
                PTXVM_ERROR_COMPILE, "--no-such-flag");
}

Test(compile, a_missing_nvrtc_says_where_it_looked) {
  setenv("PTXVM_CUDA_HOME", scratch_folder("empty"), 1);
  REQUIRE_ERROR(compile_with((ptxvm_compile_options){0}), PTXVM_ERROR_UNAVAILABLE,
                "/empty (PTXVM_CUDA_HOME)");
  scratch_folder("empty/lib");
  scratch_file("empty/lib/libnvrtc.so.12", "not a library");
  REQUIRE_ERROR(compile_with((ptxvm_compile_options){0}), PTXVM_ERROR_UNAVAILABLE,
                "empty/lib/libnvrtc.so.12");
}

static ptxvm_status compile_and_link(void *path) {
  const ptxvm_link_input inputs[] = {{.path = path}, {.data = "__device__ int f() { return 1; }"}};
  ptxvm_image image;
  return ptxvm_image_link(inputs, 2, &(ptxvm_compile_options){.output = PTXVM_OUTPUT_PTX}, &image);
}

Test(compile, each_allocation_may_fail) {
  scratch_file("f.h", "__device__ int f();\n");
  char *path =
      strdup(scratch_file("k.cu", "#include \"f.h\"\n__global__ void k(int *p) { *p = f(); }"));
  cr_assert_gt(fail_each_allocation(compile_and_link, path), 20);
  free(path);
}
