// Whatever changes the compiler's output must change the cache's key.
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/loader/jit/fixture.h"

static ptxvm_compile_options options;
static const char *include_dirs[2];

static void set_up(void) {
  use_scratch_cache();
  scratch_folder("src");
  include_dirs[0] = scratch_folder("first");
  include_dirs[1] = scratch_folder("second");
  options = (ptxvm_compile_options){.file_name = scratch_path("src/k.cu"),
                                    .output = PTXVM_OUTPUT_PTX,
                                    .include_dirs = include_dirs,
                                    .include_dir_count = 2};
}

TestSuite(invalidation, .init = set_up, .fini = ptxvm_shutdown);

// Compiles `prelude` and a variable that holds VALUE. Returns whether that was a hit.
static bool value_is(const char *prelude, int value) {
  char text[512];
  snprintf(text, sizeof text, "%s\n__device__ int v = VALUE;\n", prelude);
  ptxvm_image_info info = compiled(text, options);
  snprintf(text, sizeof text, " v = %d;", value);
  REQUIRE_CONTAINS(info.ptx, text);
  return info.from_cache;
}

static void require_miss_then_hit(const char *prelude, int value) {
  cr_assert_not(value_is(prelude, value), "%s", prelude);
  cr_assert(value_is(prelude, value), "%s", prelude);
}

Test(invalidation, an_edit_that_keeps_the_size_and_the_time) {
  scratch_file("src/outer.h", "#include <inner.h>\n");
  const char *inner = scratch_file("second/inner.h", "#define VALUE 1\n");
  struct stat before;
  cr_assert_eq(stat(inner, &before), 0);
  require_miss_then_hit("#include \"outer.h\"", 1);
  scratch_file("second/inner.h", "#define VALUE 2\n");
  cr_assert_eq(utimensat(AT_FDCWD, inner, (struct timespec[]){before.st_atim, before.st_mtim}, 0),
               0);
  require_miss_then_hit("#include \"outer.h\"", 2);
  scratch_file("second/inner.h", "#define VALUE 1\n");
  cr_assert(value_is("#include \"outer.h\"", 1), "undoing an edit finds the old entry");
}

Test(invalidation, a_header_that_newly_shadows_another) {
  const char *include = "#include \"v.h\"";
  scratch_file("second/v.h", "#define VALUE 1\n");
  require_miss_then_hit(include, 1);
  scratch_file("first/v.h", "#define VALUE 2\n");
  require_miss_then_hit(include, 2);
  const char *beside = scratch_file("src/v.h", "#define VALUE 3\n");
  require_miss_then_hit(include, 3);
  ptxvm_header in_memory = {"v.h", "#define VALUE 4\n"};
  options.headers = &in_memory;
  options.header_count = 1;
  require_miss_then_hit(include, 4);
  in_memory.text = "#define VALUE 5\n";
  require_miss_then_hit(include, 5);
  options.header_count = 0;
  unlink(beside);
  cr_assert(value_is(include, 2));
}

Test(invalidation, a_header_that_shadows_a_standard_one) {
  const char *prelude = "#include <cstdio>\n#ifndef VALUE\n#define VALUE 1\n#endif";
  require_miss_then_hit(prelude, 1);
  scratch_file("second/stdio.h", "#define VALUE 2\n");
  require_miss_then_hit(prelude, 2);
}

Test(invalidation, a_header_that_only_the_toolkit_includes) {
  const char *prelude = "#include <cuda/std/climits>\n#ifndef VALUE\n#define VALUE 1\n#endif";
  require_miss_then_hit(prelude, 1);
  scratch_folder("first/cuda/std/detail");
  for (int value = 2; value <= 3; value++) {
    char text[128];
    snprintf(text, sizeof text, "#include_next <cuda/std/detail/__config>\n#define VALUE %d\n",
             value);
    scratch_file("first/cuda/std/detail/__config", text);
    require_miss_then_hit(prelude, value);
  }
}

Test(invalidation, every_spelling_of_an_include) {
  static const char *const SPELLINGS[] = {
      "  #\tinclude\"v.h\"",         "/* a\n */ # /* b */ include /* c */ <v.h>",
      "#inc\\\nlude \\\r\n\"v.h\"",  "%:include <v.h>",
      "#include \"../first/./v.h\"",
  };
  for (int value = 1; value <= 2; value++) {
    scratch_file("first/v.h", value == 1 ? "#define VALUE 1\n" : "#define VALUE 2\n");
    for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++) require_miss_then_hit(SPELLINGS[i], value);
  }
}

Test(invalidation, a_header_that_is_only_asked_about) {
  const char *prelude =
      "#if __has_include(<maybe.h>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif";
  require_miss_then_hit(prelude, 1);
  scratch_file("second/maybe.h", "");
  require_miss_then_hit(prelude, 2);
}

Test(invalidation, a_computed_include_is_never_cached) {
  const char *prelude = "#define QUOTE(x) #x\n#include QUOTE(v.h)";
  scratch_file("first/v.h", "#define VALUE 1\n");
  cr_assert_not(value_is(prelude, 1));
  scratch_file("first/v.h", "#define VALUE 2\n");
  cr_assert_not(value_is(prelude, 2));
}

Test(invalidation, headers_that_raw_flags_bring_in) {
  const char *flags[] = {"-I", scratch_folder("raw"), "--pre-include=v.h"};
  options.flags = flags;
  options.flag_count = COUNT_OF(flags);
  scratch_file("raw/v.h", "#define VALUE 1\n");
  require_miss_then_hit("", 1);
  scratch_file("raw/v.h", "#define VALUE 2\n");
  require_miss_then_hit("", 2);
}

Test(invalidation, headers_that_include_each_other) {
  scratch_file("src/a.h", "#ifndef A\n#define A\n#include \"../src/b.h\"\n#endif\n");
  scratch_file("src/b.h", "#include \"../src/a.h\"\n#define VALUE 1\n");
  require_miss_then_hit("#include \"a.h\"", 1);
  cr_assert_eq(compiled("#include \"a.h\"", options).header_path_count, 2);
}

Test(invalidation, each_option) {
  const char *defines[] = {"VALUE=1", "VALUE=2"};
  options.defines = defines;
  options.define_count = 1;
  require_miss_then_hit("", 1);
  options.defines = defines + 1;
  require_miss_then_hit("", 2);
  options.arch = "sm_80";
  require_miss_then_hit("", 2);
  options.output = PTXVM_OUTPUT_CUBIN;
  require_miss_then_hit("", 2);
  options.max_registers = 32;
  require_miss_then_hit("", 2);
  options.no_cache = true;
  cr_assert_not(value_is("", 2));
}

static uint64_t fingerprint(void) {
  uint64_t value = 0;
  REQUIRE_OK(ptxvm_source_get_fingerprint(options.file_name, &options, &value));
  return value;
}

Test(invalidation, a_fingerprint_follows_a_file_with_errors) {
  scratch_file("src/k.cu", "#define NAME \"late.h\"\n#include NAME\nnot C++\n");
  uint64_t missing = fingerprint();
  scratch_file("src/unrelated.h", "1");
  cr_assert_eq(fingerprint(), missing);
  scratch_file("second/late.h", "1");
  uint64_t present = fingerprint();
  cr_assert_neq(present, missing);
  scratch_file("second/late.h", "2");
  cr_assert_neq(fingerprint(), present);
}

Test(invalidation, raw_flags_are_read_as_nvrtc_reads_them) {
  cr_assert_eq(chdir(scratch_path("")), 0);
  scratch_folder("inc");
  static const char *const SPELLINGS[][2] = {
      {" -Iinc", "-DX"}, {"-I=inc\t", "-DX"},         {"-I  inc", "-DX"},
      {"-I ", " inc "},  {"\n--include-path", "inc"}, {"-Iinc", " -include=v.h "}};
  options.flag_count = 2;
  for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++) {
    const char *include = strstr(SPELLINGS[i][1], "v.h") ? "" : "#include <v.h>";
    options.flags = SPELLINGS[i];
    scratch_file("inc/v.h", "#define VALUE 1\n");
    require_miss_then_hit(include, 1);
    scratch_file("inc/v.h", "#define VALUE 2\n");
    require_miss_then_hit(include, 2);
  }
}

Test(invalidation, a_folder_whose_name_ends_in_a_space) {
  include_dirs[0] = scratch_folder("first ");
  scratch_file("first/v.h", "#define VALUE 1\n");
  scratch_file("first /v.h", "#define VALUE 2\n");
  require_miss_then_hit("#include <v.h>", 2);
}
