// The standard headers' stand-ins, the toolkit's headers, and precompiling them.
#include <stdio.h>

#include "base/strbuf.h"
#include "loader/jit/directives.h"
#include "loader/jit/std_headers.h"
#include "tests/loader/jit/fixture.h"

TestSuite(headers, .init = use_scratch_cache, .fini = ptxvm_shutdown);

static const ptxvm_compile_options TO_PTX = {.output = PTXVM_OUTPUT_PTX};

static const char USES_C_HEADERS[] =
    "struct pair { char c; int64_t wide; };\n"
    "static_assert(sizeof(uint8_t) == 1 && sizeof(int16_t) == 2 && sizeof(uintptr_t) == 8, \"\");\n"
    "static_assert(INT64_MAX == 0x7fffffffffffffff && UINT32_MAX + 1 == 0 && INT_MIN < 0, \"\");\n"
    "static_assert(1.0f + FLT_EPSILON > 1.0f && 1.0f + FLT_EPSILON / 2 == 1.0f, \"\");\n"
    "static_assert(1.0 + DBL_EPSILON > 1.0 && 1.0 + DBL_EPSILON / 2 == 1.0, \"\");\n"
    "__global__ void k(float *p, std::uint64_t n) {\n"
    "  assert(offsetof(pair, wide) == 8);\n"
    "  p[0] = std::isnan(p[1]) ? INFINITY : std::sqrt(p[2]) * (float)M_PI + fminf(NAN, FLT_MAX);\n"
    "  std::memcpy(p + 4, p + 5, std::size_t(4));\n"
    "  std::printf(\"%\" PRIu64 \"\\n\", n + UINT64_C(1));\n"
    "}\n";

static bool forwards_to_toolkit(const ptxvm_header *header) {
  return strstr(header->text, "cuda/std") != NULL;
}

static void include_stand_ins(strbuf *source, bool forwarding) {
  for (size_t i = 0; i < JIT_STD_HEADER_COUNT; i++)
    if (forwards_to_toolkit(&jit_std_headers[i]) == forwarding)
      strbuf_printf(source, "#include <%s>\n", jit_std_headers[i].name);
}

static void require_silent(strbuf *source) {
  cr_assert_str_empty(compiled(strbuf_text(source), TO_PTX).log);
  strbuf_free(source);
}

Test(headers, the_c_headers_need_no_flags) {
  strbuf source = {0};
  include_stand_ins(&source, false);
  include_stand_ins(&source, false);
  strbuf_puts(&source, USES_C_HEADERS);
  require_silent(&source);
}

Test(headers, the_c_headers_come_before_the_toolkits) {
  strbuf source = {0};
  include_stand_ins(&source, false);
  strbuf_puts(&source, "#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n"
                       "#include <cub/block/block_reduce.cuh>\n#include <cuda/std/cmath>\n");
  strbuf_puts(&source, USES_C_HEADERS);
  strbuf_puts(&source, "__global__ void sum(__half *p) {\n"
                       "  __shared__ cub::BlockReduce<float, 64>::TempStorage s;\n"
                       "  *p = cub::BlockReduce<float, 64>(s).Sum(__half2float(p[threadIdx.x]));\n"
                       "  cooperative_groups::this_thread_block().sync();\n"
                       "}\n");
  require_silent(&source);
}

Test(headers, the_c_headers_come_after_the_cxx_headers) {
  strbuf source = {0};
  include_stand_ins(&source, true);
  include_stand_ins(&source, false);
  strbuf_puts(&source, USES_C_HEADERS);
  strbuf_puts(&source,
              "static_assert(std::is_same<std::uint64_t, cuda::std::uint64_t>::value, \"\");\n"
              "static_assert(std::numeric_limits<int>::max() == INT_MAX, \"\");\n"
              "__global__ void swap(std::array<int, 2> *a) {\n"
              "  std::swap((*a)[0], (*a)[1]);\n"
              "  (*a)[0] = std::min(std::move((*a)[0]), std::get<0>(std::make_tuple(3)));\n"
              "}\n");
  require_silent(&source);
}

Test(headers, they_combine_and_extend) {
  const char *specialise = "SPECIALISE";
  for (size_t count = 0; count < 2; count++) {
    ptxvm_compile_options options = {
        .output = PTXVM_OUTPUT_PTX, .defines = &specialise, .define_count = count};
    cr_assert_str_empty(compiled("#include \"tests/loader/jit/uses_std.cu\"", options).log);
  }
}

Test(headers, all_of_std_may_be_used_beside_complex) {
  compiled("#include <cmath>\n#include <complex>\nusing namespace std;\n"
           "__global__ void k(float *p) { *p = sqrt(*p) + abs(exp(complex<float>(*p, 1))); }",
           TO_PTX);
}

Test(headers, all_of_std_may_be_used_beside_any_other_header) {
  static const char *const OTHERS[] = {"limits", "tuple"};
  for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
    char source[256];
    snprintf(source, sizeof source,
             "#include <%s>\n#include <complex>\nusing namespace std;\n"
             "__global__ void k(float *p) { *p = sqrt(*p) + abs(exp(complex<float>(*p, 1))); }",
             OTHERS[i]);
    compiled(source, TO_PTX);
  }
}

Test(headers, a_users_own_redefinition_still_warns) {
  REQUIRE_CONTAINS(compiled("#define N 1\n#define N 2\n", TO_PTX).log,
                   "redefinition of macro \"N\"");
}

Test(headers, the_leading_includes_are_found) {
  static const char *const CASES[][2] = {
      {"// x\n/* y */ #include <a>\r\n\n# include <b> // z\nint x;", "<b>"},
      {"#include <a>\n#include \"b\"\n#include <c>\n", "<a>"},
      {"#include <a>\n#define X\n#include <c>\n", "<a>"},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++)
    cr_assert_eq(CASES[i][0] + jit_leading_includes_length(CASES[i][0]),
                 strstr(CASES[i][0], CASES[i][1]) + strlen(CASES[i][1]));
  cr_assert_eq(jit_leading_includes_length("// \\\n#include <a>\n"), 0);
  cr_assert_eq(jit_leading_includes_length("#if 0\n#include <a>\n#endif\n"), 0);
}

static void count_precompiled(void *count, ptxvm_log_level level, const char *message) {
  (void)level;
  *(int *)count += strstr(message, "with a precompiled header") != NULL;
}

static const char *edited(int version, const char *ending) {
  static char source[256];
  snprintf(source, sizeof source,
           "#include <cooperative_groups.h>\n#include <factor.h>\n"
           "__device__ int v = %d * FACTOR;\n%s",
           version, ending);
  return source;
}

Test(headers, slow_includes_are_precompiled_on_their_second_use) {
  unsetenv("TMPDIR"); // NVRTC precompiles nothing under a path as long as Bazel's.
  int uses = 0;
  ptxvm_set_log_callback(count_precompiled, &uses);
  ptxvm_header factor = {"factor.h", "#define FACTOR 10\n"};
  ptxvm_compile_options options = {
      .output = PTXVM_OUTPUT_PTX, .headers = &factor, .header_count = 1};
  REQUIRE_CONTAINS(compiled(edited(1, ""), options).ptx, "v = 10");
  cr_assert_eq(uses, 0);
  REQUIRE_CONTAINS(compiled(edited(2, ""), options).ptx, "v = 20");
  if (uses == 0) cr_skip_test("this NVRTC has no precompiled headers, or is too fast to need one");
  ptxvm_image_info third = compiled(edited(3, ""), options);
  REQUIRE_CONTAINS(third.ptx, "v = 30");
  cr_assert_str_empty(third.log);
  ptxvm_image image;
  REQUIRE_ERROR(ptxvm_image_compile(edited(3, "oops"), &options, &image), PTXVM_ERROR_COMPILE,
                "kernel.cu(4)");
  cr_assert_eq(uses, 3);

  factor.text = "#define FACTOR 11\n";
  REQUIRE_CONTAINS(compiled(edited(3, ""), options).ptx, "v = 33");
  ptxvm_set_log_callback(NULL, NULL);
}
