// What is said of PTX, which comes from a quick digest, against what the full parser reads.
#include <ptxvm/inspect.h>
#include <stdlib.h>
#include <string.h>

#include "ptx/module.h"
#include "tests/loader/inspect/samples.h"

static const char awkward[] =
    "// .entry ghost() { }\r\n.version 8.0 .target sm_80 .address_size 64\r\n"
    ".file 1 \"a;{.cu\"\n"
    ".shared .align 8 .b8 common[20]; .shared .b8 unused[999]; .extern .shared .b8 dynamic[];\n"
    ".const .u32 table[] = {1, 2, 3}; .global .u32 grid[2][2] = {{1, 2}, {3, 4}};\n"
    ".func (.param .u32 r) later(.param .u32 a);\n"
    ".func leaf() { .local .u64 spill[2]; .reg .u32 v; ld.const.u32 v, [table+4]; ret; }\n"
    ".visible .entry k(.param .u8 a, .param .align 16 .b8 b[24]) .reqntid 8, 4 /* { */ {\n"
    "  .reg .pred p; .reg .u32 r; .reg .f64 d; .reg .b32 h; .shared .u32 own;\n"
    "  .loc 1 2 3\n"
    "add : mov.u32 r, /* ; */ common; setp.eq.u32 p, r, 0; @!p bra add; // exit; }\n"
    "  { .reg .u32 r; ld.shared::cta.u32 r, [dynamic]; } .pragma \"nounroll\";\n"
    "  fma.rn.f64 d, d, d, d; fma.rn.ftz.relu.f16x2 h, h, h, h; barrier.sync 0;\n"
    "  call leaf; }\n"
    ".func (.param .u32 r) later(.param .u32 a) { ret; }\n"
    ".section .debug_str { .b8 0 }";

static void check_against_parser(const ptx_module *module,
                                 const ptxvm_artifact_function *described) {
  const ptx_function *parsed = ptx_find_function(module, described->name);
  cr_assert_eq(described->instruction_count, parsed->instruction_count, "%s", described->name);
  cr_expect_eq(described->param_count, parsed->parameter_count);
  for (size_t i = 0; i < described->instruction_mix_count; i++) {
    const ptxvm_artifact_instructions *kind = described->instruction_mix[i];
    uint64_t count = 0;
    for (uint32_t j = 0; j < parsed->instruction_count; j++)
      count +=
          strcmp(ptx_class_name(ptx_instruction_class(&parsed->instructions[j])), kind->name) == 0;
    cr_expect_eq(kind->count, count, "%s of %s", kind->name, described->name);
  }
}

static ptxvm_status compare_with_parser(void *module, const ptxvm_artifact_image *image) {
  cr_assert_null(image->problem, "%s", image->problem ? image->problem->reason : "");
  cr_assert_eq(image->kernel_count + image->function_count, ((ptx_module *)module)->function_count);
  for (size_t i = 0; i < image->kernel_count; i++) check_against_parser(module, image->kernels[i]);
  for (size_t i = 0; i < image->function_count; i++)
    check_against_parser(module, image->functions[i]);
  return PTXVM_OK;
}

static void visit_text(const char *text, size_t size, ptxvm_artifact_image_callback callback,
                       void *user) {
  ptxvm_artifact artifact;
  const ptxvm_artifact_info *info = NULL;
  REQUIRE_OK(ptxvm_artifact_open_memory(text, size, NULL, &artifact));
  REQUIRE_OK(ptxvm_artifact_get_info(artifact, &info));
  cr_assert_eq(info->image_count, 1);
  REQUIRE_OK(ptxvm_artifact_visit(artifact, NULL, callback, user));
  REQUIRE_OK(ptxvm_artifact_release(artifact));
}

static void check_text(const char *text, size_t size) {
  ptx_error error;
  ptx_module *module = ptx_parse(text, size, "test", &error);
  cr_assert_not_null(module, "%s", error.message);
  visit_text(text, size, compare_with_parser, module);
  ptx_module_free(module);
}

Test(ptx_facts, nvccs_output_is_counted_as_the_parser_counts_it) {
  sample file = sample_load("sample.ptx");
  check_text((const char *)file.bytes, file.size);
  free(file.bytes);
}

Test(ptx_facts, so_is_awkward_text) { check_text(awkward, strlen(awkward)); }

static ptxvm_status check_awkward_memory(void *user, const ptxvm_artifact_image *image) {
  (void)user;
  const ptxvm_artifact_function *kernel = image->kernels[0];
  cr_expect(kernel->shared_bytes == 24 && kernel->local_bytes == 16 &&
            kernel->constant_bytes == 12);
  cr_expect(kernel->registers == PTXVM_UNKNOWN && kernel->required_threads[1] == 4);
  cr_expect(kernel->params[1]->offset == 16 && strcmp(kernel->params[1]->type, "b8[24]") == 0);
  cr_expect(image->global_bytes == 16 && image->constant_bytes == 12);
  return PTXVM_OK;
}

Test(ptx_facts, a_kernel_needs_what_it_and_its_callees_name) {
  visit_text(awkward, strlen(awkward), check_awkward_memory, NULL);
}

// `user` is text that the problem must hold, or NULL if there must be none.
static ptxvm_status expect_one_kernel(void *user, const ptxvm_artifact_image *image) {
  cr_expect_eq(image->kernel_count, 1);
  cr_expect(user ? image->problem && strstr(image->problem->reason, user) : !image->problem);
  return PTXVM_OK;
}

Test(ptx_facts, a_nul_may_only_end_the_text) {
  const char text[] = ".version 8.0\n.target sm_80\n.entry a() { ret; }\0.entry b() { ret; }";
  visit_text(text, strlen(text) + 1, expect_one_kernel, NULL);
  visit_text(text, sizeof text, expect_one_kernel, "NUL");
}

Test(ptx_facts, kernels_are_listed_beside_a_mistake_or_a_newer_version) {
  char *cases[][2] = {
      {".version 8.0\n.target sm_80\n.entry a() { ret; }\n.entry b() { ret", "truncated"},
      {".version 8.0\n.target sm_80\n.entry a() {\n frob; }", "line 4"},
      {".version 99.0\n.target sm_90\n.entry a() { frob.sync; }", NULL},
  };
  for (size_t i = 0; i < 3; i++)
    visit_text(cases[i][0], strlen(cases[i][0]), expect_one_kernel, cases[i][1]);
}
