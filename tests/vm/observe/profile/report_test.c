// Reports and profiles through the C API.
#include <ptxvm/profile.h>
#include <string.h>

#include "base/error.h"
#include "tests/support/support.h"

// Each thread stores to every eighth word; those below 16 then take a branch.
static const char strided[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                              ".visible .entry k(.param .u64 out) {\n"
                              "  .reg .b64 %p; .reg .b32 %t; .reg .pred %low;\n"
                              "  ld.param.u64 %p, [out];\n"
                              "  mov.u32 %t, %tid.x;\n"
                              "  mad.wide.u32 %p, %t, 32, %p;\n"
                              "  st.global.u32 [%p], %t;\n"
                              "  setp.lt.u32 %low, %t, 16;\n"
                              "  @%low bra DONE;\n"
                              "  add.u32 %t, %t, 1;\n"
                              "DONE: ret;\n"
                              "}\n";

static const ptxvm_report_options both = {.check = true, .profile = true};

static ptxvm_status launch_twice(ptxvm_context context) {
  ptxvm_module module;
  ptxvm_function kernel;
  ptxvm_buffer out;
  const ptxvm_launch_options shape = {.grid = {1}, .block = {64}};
  TRY(ptxvm_module_load(context, strided, strlen(strided), NULL, &module));
  TRY(ptxvm_module_get_function(module, "k", &kernel));
  TRY(ptxvm_buffer_create(context, 64 * 32, NULL, &out));
  for (int i = 0; i < 2; i++)
    TRY(ptxvm_function_launch(kernel, &shape, PTXVM_ARGS(ptxvm_arg_buffer(out))));
  TRY(ptxvm_context_synchronize(context));
  TRY(ptxvm_buffer_release(out));
  return ptxvm_module_release(module);
}

static ptxvm_status make_report(const ptxvm_report_options *options, ptxvm_report *report) {
  ptxvm_context context;
  TRY(ptxvm_context_create(&(ptxvm_context_options){.device = "vm"}, &context));
  TRY(ptxvm_report_begin(context, options, report));
  TRY(launch_twice(context));
  TRY(ptxvm_report_end(*report));
  return ptxvm_context_release(context);
}

TestSuite(report, .fini = ptxvm_shutdown);

Test(report, exact_counts_outlive_the_module_with_or_without_the_checker) {
  for (int check = 0; check < 2; check++) {
    ptxvm_report report = {0};
    const ptxvm_profile *profile;
    REQUIRE_OK(make_report(&(ptxvm_report_options){.check = check, .profile = true}, &report));
    REQUIRE_OK(ptxvm_report_get_profile(report, &profile));
    cr_assert_eq(profile->kernel_count, 1);
    const ptxvm_kernel_profile *kernel = profile->kernels[0];
    cr_assert_eq(kernel->launches, 2);
    cr_assert_eq(kernel->counts->instructions, 2 * 2 * 8);
    cr_assert_eq(kernel->counts->active_lanes, 2 * (64 * 8 - 16));
    cr_assert(kernel->counts->branches == 4 && kernel->counts->divergent_branches == 2);
    cr_assert(kernel->counts->global_sectors == 128 && kernel->counts->ideal_global_sectors == 16);
    cr_assert_str_eq(kernel->findings[0],
                     "PTX line 9: each warp's store touches 32 sectors where 4 would do");
    REQUIRE_OK(ptxvm_report_release(report));
  }
}

Test(report, one_watches_at_a_time_and_is_read_after_its_end) {
  ptxvm_context context;
  ptxvm_report report;
  ptxvm_report second;
  const char *text;
  REQUIRE_OK(ptxvm_context_create(&(ptxvm_context_options){.device = "vm"}, &context));
  REQUIRE_ERROR(ptxvm_report_begin(context, NULL, &report), PTXVM_ERROR_INVALID_ARGUMENT, "needs");
  REQUIRE_OK(ptxvm_report_begin(context, &both, &report));
  REQUIRE_ERROR(ptxvm_report_begin(context, &both, &second), PTXVM_ERROR_INVALID_STATE, "another");
  REQUIRE_ERROR(ptxvm_report_format(report, PTXVM_REPORT_JSON, &text), PTXVM_ERROR_INVALID_STATE,
                "end");
  REQUIRE_OK(ptxvm_report_end(report));
  REQUIRE_OK(ptxvm_report_format(report, PTXVM_REPORT_JSON, &text));
  cr_assert_str_eq(text, "{\"findings\": [], \"suppressed\": 0, \"launches_checked\": 0, "
                         "\"launches_unchecked\": 0, \"profile\": []}");
  REQUIRE_OK(ptxvm_report_begin(context, &both, &second));
}

static ptxvm_status report_as_a_page(void *unused) {
  (void)unused;
  ptxvm_report report;
  const char *text;
  TRY(make_report(&both, &report));
  return ptxvm_report_format(report, PTXVM_REPORT_HTML, &text);
}

Test(report, every_allocation_may_fail) {
  cr_assert_gt(fail_each_allocation(report_as_a_page, NULL), 20);
}
