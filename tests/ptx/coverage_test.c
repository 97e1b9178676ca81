// Makes docs/ptx-coverage.md from the table of forms, and checks that the page is current. Under
// `bazel run` it rewrites the page.
#include <stdlib.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/strbuf.h"
#include "ptx/forms.h"
#include "tests/support/support.h"

#define PAGE "docs/ptx-coverage.md"
#define REMEDY "./dev bazel run //tests/ptx:coverage_test"

static const char introduction[] =
    "# PTX coverage\n\n"
    "Every instruction here is parsed and checked, so `ptxvm inspect` reads it.\n"
    "A blank target or version means sm_30 or PTX 6.0, or earlier.\n\n"
    "This page is made from the table in `ptx/forms.c` by\n`" REMEDY "`.\n\n"
    "| Instruction | Class | Forms | First target | First PTX |\n|---|---|---|---|---|\n";

typedef struct {
  unsigned forms;
  uint32_t sm, version;
  char suffix;
} tally;

static void count_form(const ptx_form *form, tally *count) {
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
  strbuf_puts(page, "|\n");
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
