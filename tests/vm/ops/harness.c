// Wraps instructions in a kernel that loads their sources and stores their results.
#include "tests/vm/ops/harness.h"

#include <ctype.h>
#include <inttypes.h>
#include <ptxvm/driver.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/strbuf.h"

static ptxvm_context context;
static ptxvm_buffer buffer;

void open_device(void) {
  REQUIRE_OK(ptxvm_context_create(NULL, &context));
  REQUIRE_OK(ptxvm_buffer_create(context, sizeof(operands), NULL, &buffer));
}

static const char PROLOGUE[] =
    ".version 8.7\n.target sm_90\n.address_size 64\n"
    ".visible .entry test(.param .u64 data) {\n"
    ".reg .b16 %h<24>, %dh<8>;\n.reg .b32 %r<24>, %dr<8>, %thread, %shared_cell, %x, %y;\n"
    ".reg .b64 %l<24>, %dl<8>, %memory, %cell, %column;\n.reg .pred %p<24>, %dp<8>, %q;\n"
    ".shared .align 16 .b8 tile[2048];\n"
    "ld.param.u64 %memory, [data];\nmov.u32 %thread, %tid.x;\nmov.u32 %shared_cell, tile;\n"
    "mad.wide.u32 %cell, %thread, 16, %memory;\nmad.wide.u32 %column, %thread, 8, %memory;\n"
    "mad.lo.u32 %shared_cell, %thread, 16, %shared_cell;\n";

static const struct {
  char letter;
  unsigned bits;
} WIDTHS[] = {{'h', 16}, {'r', 32}, {'l', 64}};

// Appends `text` with its ranges of registers written out.
static void expand_ranges(strbuf *out, const char *text) {
  for (const char *dots; (dots = strstr(text, "..")) != NULL;) {
    const char *digits = dots;
    while (isdigit((unsigned char)digits[-1])) digits--;
    const char *name = digits;
    while (*name != '%') name--;
    strbuf_append(out, text, (size_t)(dots - text));
    char *end = NULL;
    long last = strtol(dots + 2, &end, 10);
    for (long i = strtol(digits, NULL, 10) + 1; i <= last; i++)
      strbuf_printf(out, ", %.*s%ld", (int)(digits - name), name, i);
    text = end;
  }
  strbuf_puts(out, text);
}

static bool mentions(const char *text, const char *prefix, char letter, unsigned index) {
  char name[32];
  (void)snprintf(name, sizeof name, "%%%s%c%u", prefix, letter, index);
  return strstr(text, name) != NULL;
}

static void load_source(strbuf *ptx, const char *text, unsigned index) {
  size_t offset = offsetof(operands, sources) + sizeof(uint64_t[THREADS]) * index;
  for (size_t i = 0; i < COUNT_OF(WIDTHS); i++) {
    if (mentions(text, "", WIDTHS[i].letter, index))
      strbuf_printf(ptx, "ld.b%u %%%c%u, [%%column+%zu];\n", WIDTHS[i].bits, WIDTHS[i].letter,
                    index, offset);
  }
  if (mentions(text, "", 'p', index))
    strbuf_printf(ptx, "ld.b32 %%x, [%%column+%zu];\nsetp.ne.b32 %%p%u, %%x, 0;\n", offset, index);
}

static void store_result(strbuf *ptx, const char *text, unsigned index) {
  size_t offset = offsetof(operands, results) + sizeof(uint64_t[THREADS]) * index;
  for (size_t i = 0; i < COUNT_OF(WIDTHS); i++) {
    if (mentions(text, "d", WIDTHS[i].letter, index))
      strbuf_printf(ptx, "st.b%u [%%column+%zu], %%d%c%u;\n", WIDTHS[i].bits, offset,
                    WIDTHS[i].letter, index);
  }
  if (mentions(text, "d", 'p', index))
    strbuf_printf(ptx, "selp.b32 %%x, 1, 0, %%dp%u;\nst.b32 [%%column+%zu], %%x;\n", index, offset);
}

static ptxvm_module load_kernel(const char *text) {
  strbuf body = {0};
  strbuf ptx = {0};
  expand_ranges(&body, text);
  strbuf_puts(&ptx, PROLOGUE);
  for (unsigned i = 0; i < MAX_SOURCES; i++) load_source(&ptx, strbuf_text(&body), i);
  strbuf_printf(&ptx, "%s;\n", strbuf_text(&body));
  for (unsigned i = 0; i < MAX_RESULTS; i++) store_result(&ptx, strbuf_text(&body), i);
  strbuf_puts(&ptx, "ret;\n}\n");
  ptxvm_module module;
  REQUIRE_OK(ptxvm_module_load(context, ptx.data, ptx.length, NULL, &module));
  strbuf_free(&body);
  strbuf_free(&ptx);
  return module;
}

void run_instructions(const char *text, operands *data) {
  ptxvm_module module = load_kernel(text);
  ptxvm_function function;
  ptxvm_launch_options shape = {.grid = {1, 1, 1}, .block = {THREADS, 1, 1}};
  memset(data->results, 0, sizeof data->results);
  REQUIRE_OK(ptxvm_module_get_function(module, "test", &function));
  REQUIRE_OK(ptxvm_buffer_write(buffer, 0, data, sizeof *data, PTXVM_NO_STREAM));
  REQUIRE_OK(ptxvm_function_launch(function, &shape, PTXVM_ARGS(ptxvm_arg_buffer(buffer))));
  REQUIRE_OK(ptxvm_buffer_read(buffer, 0, data, sizeof *data, PTXVM_NO_STREAM));
  REQUIRE_OK(ptxvm_module_release(module));
}

static void check_example(const example *expected) {
  static operands data;
  for (size_t i = 0; i < COUNT_OF(expected->sources); i++) {
    for (unsigned thread = 0; thread < THREADS; thread++)
      data.sources[i][thread] = expected->sources[i];
  }
  run_instructions(expected->text, &data);
  for (size_t i = 0; i < COUNT_OF(expected->results); i++) {
    unsigned thread = 0;
    while (thread < THREADS - 1 && data.results[i][thread] == expected->results[i]) thread++;
    cr_expect_eq(data.results[i][thread], expected->results[i],
                 "%s, of 0x%" PRIx64 ": result %zu is 0x%" PRIx64 ", not 0x%" PRIx64,
                 expected->text, expected->sources[0], i, data.results[i][thread],
                 expected->results[i]);
  }
}

void check_examples(const example *examples, size_t count) {
  for (size_t i = 0; i < count; i++) check_example(&examples[i]);
}
