// What users stored with version 1 of each format. These bytes and names never change: a later
// format adds its own beside them, and must still open these.
#include <ptxvm/tune.h>

#include "base/file.h"
#include "loader/jit/cache.h"
#include "tests/loader/jit/fixture.h"

TestSuite(stored, .init = use_scratch_cache, .fini = ptxvm_shutdown);

Test(stored, a_cache_entry_of_version_1_opens) {
  static const uint64_t entry[] = {0x54494a4d56585450,
                                   0x200000001,
                                   0x137ff2f21f7b7f19,
                                   0xe5678f9dc03ed044,
                                   0x15eede8fc300e76e,
                                   0xda6ac2f0dcd92585,
                                   0x4,
                                   0,
                                   0x3,
                                   0x5,
                                   0x4,
                                   0,
                                   0,
                                   0,
                                   0x65646f63,
                                   0,
                                   0,
                                   0,
                                   0x676f6c,
                                   0,
                                   0x30395f6d73,
                                   0,
                                   0x75632e6b,
                                   0,
                                   0,
                                   0,
                                   0,
                                   0,
                                   0,
                                   0x0};
  REQUIRE_OK(file_make_folders(scratch_path("cache/images")));
  REQUIRE_OK(file_write(scratch_path("cache/images/da6ac2f0dcd9258515eede8fc300e76e"), entry,
                        sizeof entry));

  jit_record record;
  cr_assert(jit_cache_find(jit_cache_new_key("stored"), &record));
  cr_assert_eq(record.info.kind, PTXVM_OUTPUT_PTX);
  cr_assert_str_eq(record.info.ptx, "code");
  cr_assert_str_eq(record.info.arch, "sm_90");
  cr_assert_str_eq(record.info.log, "log");
  cr_assert_str_eq(record.file_name, "k.cu");
  jit_record_free(&record);
}

Test(stored, a_tuning_record_of_version_1_opens) {
  REQUIRE_OK(file_make_folders(scratch_path("cache/tuning")));
  scratch_file("cache/tuning/d890e7095a1ed69397b402022dcf7667.json",
               "{\"version\": 1, "
               "\"device\": \"ptxvm built-in machine\", "
               "\"arch\": \"sm_90\", "
               "\"file\": \"s.cu\", "
               "\"kernel\": \"k\", "
               "\"label\": \"\", "
               "\"defines\": [\"N=7\"], "
               "\"grid\": [1, 1, 1], "
               "\"block\": [32, 1, 1], "
               "\"shared_bytes\": 0, "
               "\"registers\": 8, "
               "\"nanoseconds\": 5000}");

  const ptxvm_tune_kernel kernel = {.source = "__global__ void k(int *p) { *p = N - N; }",
                                    .name = "k"};
  ptxvm_context context;
  ptxvm_tune_variant winner = {0};
  ptxvm_function function;
  REQUIRE_OK(ptxvm_context_create(&(ptxvm_context_options){.device = "vm"}, &context));
  REQUIRE_OK(ptxvm_tune_find(context, &kernel, &winner, &function));
  cr_assert_str_eq(winner.defines[0], "N=7");
  cr_assert_eq(winner.block.x, 32);
}
