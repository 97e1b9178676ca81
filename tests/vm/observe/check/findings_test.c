// The checker through the C API. tests/tools/test_check.py runs the planted bugs.
#include <ptxvm/check.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "tests/support/support.h"

enum { THREADS = 64, BLOCKS = 3, BYTES = 8192 };

// Each thread stores its number at `first` + `step` * number, and loads from `second` + the same.
// The two take their sizes from the format, and a fence and an atomic end the kernel.
static const char format[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".visible .entry k(.param .u64 data, .param .u32 first, .param .u32 second, .param .u32 step) "
    "{\n"
    "  .reg .b64 base, to, from; .reg .b32 t, b, at, pitch, v;\n"
    "  ld.param.u64 base, [data]; ld.param.u32 pitch, [step];\n"
    "  mov.u32 t, %%tid.x; mov.u32 b, %%ctaid.x; mad.lo.u32 t, b, 64, t;\n"
    "  ld.param.u32 at, [first]; mad.lo.u32 at, t, pitch, at; mad.wide.u32 to, at, 1, base;\n"
    "  ld.param.u32 at, [second]; mad.lo.u32 at, t, pitch, at; mad.wide.u32 from, at, 1, base;\n"
    "  st.global.u%u [to], t;\n"
    "  ld.global.u%u v, [from];\n"
    "  fence.acq_rel.gpu; red.global.add.u32 [base+8188], v;\n"
    "}\n";

typedef struct pattern {
  uint32_t store_bytes;
  uint32_t load_bytes;
  uint32_t first;
  uint32_t second;
  uint32_t step;
} pattern;

static ptxvm_status launch(ptxvm_context context, pattern p) {
  static const char zeros[BYTES];
  char text[sizeof format];
  snprintf(text, sizeof text, format, p.store_bytes * 8, p.load_bytes * 8);
  ptxvm_module module;
  ptxvm_function kernel;
  ptxvm_buffer data;
  TRY(ptxvm_module_load(context, text, strlen(text), NULL, &module));
  TRY(ptxvm_module_get_function(module, "k", &kernel));
  TRY(ptxvm_buffer_create(context, BYTES, &(ptxvm_buffer_options){.data = zeros}, &data));
  TRY(ptxvm_function_launch(kernel, &(ptxvm_launch_options){.grid = {BLOCKS}, .block = {THREADS}},
                            PTXVM_ARGS(ptxvm_arg_buffer(data), ptxvm_arg_u32(p.first),
                                       ptxvm_arg_u32(p.second), ptxvm_arg_u32(p.step))));
  TRY(ptxvm_context_synchronize(context));
  TRY(ptxvm_buffer_release(data));
  return ptxvm_module_release(module);
}

static ptxvm_status check(pattern p, const ptxvm_finding *const **findings, size_t *count) {
  ptxvm_context context;
  ptxvm_report report;
  TRY(ptxvm_context_create(&(ptxvm_context_options){.device = "vm"}, &context));
  TRY(ptxvm_report_begin(context, &(ptxvm_report_options){.check = true}, &report));
  TRY(launch(context, p));
  TRY(ptxvm_report_end(report));
  TRY(ptxvm_context_release(context));
  return ptxvm_report_get_findings(report, findings, count);
}

static bool has_race(pattern p) {
  for (uint32_t writer = 0; writer < BLOCKS * THREADS; writer++) {
    for (uint32_t reader = 0; reader < BLOCKS * THREADS; reader++) {
      uint32_t stored = p.first + writer * p.step;
      uint32_t loaded = p.second + reader * p.step;
      bool overlap = stored < loaded + p.load_bytes && loaded < stored + p.store_bytes;
      if (overlap && writer != reader) return true;
    }
  }
  return false;
}

TestSuite(findings, .fini = ptxvm_shutdown);

Test(findings, races_are_those_that_comparing_every_pair_finds) {
  uint64_t seed = 11;
  int races = 0;
  for (int round = 0; round < 200; round++) {
    pattern p = {1U << random_between(&seed, 0, 2), 1U << random_between(&seed, 0, 2), 0, 0, 0};
    uint32_t widest = p.store_bytes > p.load_bytes ? p.store_bytes : p.load_bytes;
    p.step = widest * (uint32_t)random_between(&seed, 1, 3);
    p.first = 3500 + p.store_bytes * (uint32_t)random_between(&seed, 0, 4);
    p.second = 3500 + p.load_bytes * (uint32_t)random_between(&seed, 0, round % 2 ? 4 : 400);
    const ptxvm_finding *const *findings = NULL;
    size_t count = 0;
    REQUIRE_OK(check(p, &findings, &count));
    cr_assert_eq(count, has_race(p), "round %d", round);
    races += (int)count;
  }
  cr_assert(races > 20 && races < 180);
}

static const pattern reads_its_neighbour = {4, 4, 0, 4, 4};

Test(findings, a_race_has_both_sides_and_outlives_its_module) {
  const ptxvm_finding *const *findings = NULL;
  size_t count = 0;
  REQUIRE_OK(check(reads_its_neighbour, &findings, &count));
  cr_assert_eq(count, 1);
  const ptxvm_finding *race = findings[0];
  cr_assert_eq(race->kind, PTXVM_FINDING_RACE);
  cr_assert_str_eq(race->kernel, "k");
  cr_assert(race->count == BLOCKS * THREADS - 1 && race->offset == 4 && race->parameter == 1);
  cr_assert_str_eq(race->site->instruction, "ld.global.u32");
  cr_assert_str_eq(race->other->action, "write");
  cr_assert(race->site->ptx_line == 11 && race->site->thread[0] == 0);
  cr_assert(race->other->ptx_line == 10 && race->other->thread[0] == 1);
}

static ptxvm_status find_the_race(void *unused) {
  (void)unused;
  const ptxvm_finding *const *findings = NULL;
  size_t count = 0;
  TRY(check(reads_its_neighbour, &findings, &count));
  cr_assert_eq(count, 1);
  return PTXVM_OK;
}

Test(findings, every_allocation_may_fail) {
  cr_assert_gt(fail_each_allocation(find_the_race, NULL), 20);
}
