// Measures how fast PTX is parsed and checked, and how fast the two lighter readers pass over it.
//
//   parse_bench            texts of several kinds, each at 1, 4 and 16 MB to show linear time
//   parse_bench FILE...    these files, such as those that `ptxvm inspect --extract` writes
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/strbuf.h"
#include "loader/inspect/ptx_digest.h"
#include "ptx/module.h"
#include "ptx/outline.h"

enum { REPEATS = 5 };

static void add_statements(strbuf *text, unsigned n) {
  strbuf_printf(text, "$L__BB0_%u:\n\tmad.lo.s32 \t%%r%u, %%r%u, %%r1, 4;\n", n, n + 1, n);
  strbuf_printf(text,
                "\tmul.wide.s32 \t%%rd%u, %%r%u, 4;\n\tld.global.nc.f32 \t%%f%u, [%%rd%u+16];\n", n,
                n + 1, n + 1, n);
  strbuf_printf(text, "\tfma.rn.f32 \t%%f%u, %%f%u, 0f3F800000, %%f1;\n", n + 2, n + 1);
  strbuf_printf(text, "\tsetp.lt.s32 \t%%p%u, %%r%u, %%r2;\n\t@%%p%u bra \t$L__BB0_%u;\n", n, n, n,
                n);
}

#define REGISTERS                                                                                  \
  ".reg .pred %p<9999999>; .reg .b32 %r<9999999>; .reg .b64 %rd<9999999>; .reg .f32 "              \
  "%f<9999999>;\n"

static void add_kernel(strbuf *text, unsigned n) {
  strbuf_printf(text, ".visible .entry _Z6kernelILi%uEEvPf(.param .u64 out) {\n%s", n, REGISTERS);
  for (unsigned i = 0; i < 50; i++) add_statements(text, i);
  strbuf_puts(text, "}\n");
}

static void add_value(strbuf *text, unsigned n) {
  strbuf_printf(text, "%u, ", n * 2654435761U >> 24);
}

static const struct shape {
  const char *name, *start, *end;
  void (*add)(strbuf *text, unsigned n);
} shapes[] = {
    {"many kernels", "", "", add_kernel},
    {"one kernel", ".entry k() {\n" REGISTERS, "}", add_statements},
    {"table of bytes", ".global .b8 table[] = {", "0};", add_value},
};

static void parse(const strbuf *text) {
  ptx_error error;
  ptx_module *module = ptx_parse(text->data, text->length, "the text", &error);
  if (!module) {
    fprintf(stderr, "%s\n", error.message);
    exit(1);
  }
  ptx_module_free(module);
}

static void outline(const strbuf *text) {
  ptx_span rest = {text->data, text->length};
  for (ptx_item item; ptx_outline_next(&rest, &item);) continue;
}

static void digest(const strbuf *text) {
  static ptx_digest kept;
  ptx_digest_read(&kept, &(image_buffer){.bytes = (uint8_t *)text->data, .size = text->length});
}

// The best of several runs, freeing included.
static double megabytes_a_second(void (*read)(const strbuf *), const strbuf *text) {
  double best = 1e9;
  for (int i = 0; i < REPEATS; i++) {
    uint64_t start = clock_now_ns();
    read(text);
    double elapsed = clock_seconds_since(start);
    if (elapsed < best) best = elapsed;
  }
  return (double)text->length / 1e6 / best;
}

// Frees the text.
static void report(const char *name, strbuf *text) {
  if (!strbuf_grow(text, IMAGE_BUFFER_PADDING)) exit(1);
  printf("%-16s %7.1f MB; in MB/s, parse %4.0f, outline %4.0f, digest %4.0f\n", name,
         (double)text->length / 1e6, megabytes_a_second(parse, text),
         megabytes_a_second(outline, text), megabytes_a_second(digest, text));
  strbuf_free(text);
}

static void measure_shape(const struct shape *shape, size_t bytes) {
  strbuf text = {0};
  strbuf_printf(&text, ".version 9.0\n.target sm_90\n.address_size 64\n%s", shape->start);
  for (unsigned n = 0; text.length < bytes && !text.failed; n++) shape->add(&text, n);
  strbuf_puts(&text, shape->end);
  report(shape->name, &text);
}

static int measure_files(char **paths, int count) {
  for (int i = 0; i < count; i++) {
    strbuf text = {0};
    if (file_read(paths[i], PTX_MAX_TEXT_BYTES, &text.data, &text.length) != PTXVM_OK) {
      fprintf(stderr, "%s\n", ptxvm_last_error()->message);
      return 1;
    }
    text.capacity = text.length + 1;
    report(paths[i], &text);
  }
  return 0;
}

int main(int argc, char **argv) {
  if (argc > 1) return measure_files(argv + 1, argc - 1);
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    for (size_t megabytes = 1; megabytes <= 16; megabytes *= 4)
      measure_shape(&shapes[i], megabytes * 1000000);
  return 0;
}
