// Makes docs/ptx-coverage.md from the table of forms, and checks that the page is current. Under
// `bazel run` it rewrites the page.
#include <stdlib.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/strbuf.h"
#include "ptx/forms.h"
#include "tests/ptx/generate.h"
#include "tests/support/support.h"
#include "vm/ir/program.h"

#define PAGE "docs/ptx-coverage.md"
#define REMEDY "./dev bazel run //tests/ptx:coverage_test"

static const char introduction[] =
    "# PTX coverage\n\n"
    "Every instruction here is parsed and checked, so `ptxvm inspect` reads it.\n"
    "The last column says whether the built-in machine executes the forms that sm_90a has; it is\n"
    "blank where there are none. [Numerics](numerics.md) says what results they give.\n"
    "A blank target or version means sm_30 or PTX 6.0, or earlier.\n\n"
    "This page is made from the table in `ptx/forms.c` by\n`" REMEDY "`.\n\n"
    "| Instruction | Class | Forms | First target | First PTX | Executes "
    "|\n|---|---|---|---|---|---|\n";

enum { SAMPLES = 24 }; // Of each form.

typedef struct {
  unsigned forms;
  uint32_t sm, version;
  char suffix;
  unsigned tried, executed; // Samples of its forms.
} tally;

static const ptx_module hopper = {.version = 90, .target = {.sm = 90, .suffix = 'a'}};

static bool machine_executes(const char *instruction) {
  strbuf text = {0};
  generate_prologue(&text, &hopper);
  strbuf_printf(&text, "%s\n}\n", instruction);
  ptx_error error;
  ptx_module *module = ptx_parse(text.data, text.length, "sample", &error);
  cr_assert_not_null(module, "%s", error.message);

  vm_program_options options = {0};
  vm_program *program = NULL;
  REQUIRE_OK(vm_memory_create(&options.memory));
  REQUIRE_OK(vm_program_load(&options, module, &program));
  bool executes = vm_kernel_prepare(vm_program_kernel_at(program, 0), NULL) == PTXVM_OK;
  vm_program_free(program);
  vm_memory_destroy(options.memory);
  ptx_module_free(module);
  strbuf_free(&text);
  return executes;
}

static void try_form(const ptx_form *form, tally *count) {
  uint64_t seed = 1;
  for (unsigned sample = 0; sample < SAMPLES; sample++) {
    instruction_text line;
    if (!generate_instruction(form, &hopper, MISS_NONE, &seed, &line)) continue;
    count->tried++;
    count->executed += machine_executes(line.text);
  }
}

static const char *verdict(const tally *count) {
  if (count->tried == 0) return "";
  return count->executed == count->tried ? "yes " : count->executed > 0 ? "in part " : "no ";
}

static void count_form(const ptx_form *form, tally *count) {
  try_form(form, count);
  char *end = NULL;
  uint32_t sm = (uint32_t)strtoul(form->needs, &end, 10);
  uint32_t version = ptx_version_needed(ptx_span_of(form->needs));
  if (count->forms == 0 || sm < count->sm) {
    count->sm = sm;
    count->suffix = *end;
  }
  if (count->forms++ == 0 || version < count->version) count->version = version;
}

static void add_row(strbuf *page, ptx_opcode opcode) {
  tally count = {0};
  for (size_t i = 0; i < ptx_form_count; i++)
    if (ptx_forms[i].opcode == opcode) count_form(&ptx_forms[i], &count);
  ptx_class class = ptx_instruction_class(&(ptx_instruction){.opcode = opcode});
  strbuf_printf(page, "| `%s` | %s | %u | ", ptx_opcode_name(opcode),
                class == PTX_CLASS_INTEGER ? "arithmetic" : ptx_class_name(class), count.forms);
  if (count.sm > 30)
    strbuf_printf(page, "sm_%u%.*s ", count.sm, count.suffix >= 'a', &count.suffix);
  strbuf_puts(page, "| ");
  if (count.version > 60) strbuf_printf(page, "%u.%u ", count.version / 10, count.version % 10);
  strbuf_printf(page, "| %s|\n", verdict(&count));
}

Test(coverage, page_is_current) {

  strbuf page = {0};
  strbuf_puts(&page, introduction);
  for (ptx_opcode opcode = 0; opcode < PTX_OP_COUNT; opcode++) add_row(&page, opcode);

  const char *checkout = getenv("BUILD_WORKSPACE_DIRECTORY");
  char *path = mem_format("%s/" PAGE, checkout ? checkout : ".");
  if (checkout) REQUIRE_OK(file_write(path, page.data, page.length));
  char *stored = NULL;
  REQUIRE_OK(file_read(path, SIZE_MAX, &stored, NULL));
  cr_assert(strcmp(stored, page.data) == 0, PAGE " is out of date; run " REMEDY);
  mem_free(stored);
  mem_free(path);
  strbuf_free(&page);
}
