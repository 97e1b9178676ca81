// Writes findings as text for people, and as JSON.
#include <inttypes.h>

#include "base/text.h"
#include "vm/observe/check/state.h"

static const char *const kind_names[] = {
    [PTXVM_FINDING_OUT_OF_BOUNDS] = "out-of-bounds",
    [PTXVM_FINDING_MISALIGNED] = "misaligned",
    [PTXVM_FINDING_USE_AFTER_FREE] = "use-after-free",
    [PTXVM_FINDING_INVALID_FREE] = "invalid-free",
    [PTXVM_FINDING_LEAK] = "leak",
    [PTXVM_FINDING_UNINITIALIZED_READ] = "uninitialized-read",
    [PTXVM_FINDING_RACE] = "race",
    [PTXVM_FINDING_BARRIER_DIVERGENCE] = "barrier-divergence",
    [PTXVM_FINDING_WARP_MASK] = "warp-mask",
};

static void append_triple(strbuf *out, const char *before, const uint32_t index[3],
                          const char *after) {
  strbuf_printf(out, "%s%" PRIu32 ", %" PRIu32 ", %" PRIu32 "%s", before, index[0], index[1],
                index[2], after);
}

static void append_site_text(strbuf *out, const ptxvm_finding_site *site) {
  if (site == NULL) return;
  strbuf_printf(out, "  %-8s", site->action);
  append_triple(out, "thread (", site->thread, ")");
  append_triple(out, " of block (", site->block, ") at ");
  if (site->source_line != 0) {
    text_append_printable(out, site->source_file);
    strbuf_printf(out, ":%" PRIu32 ", ", site->source_line);
  }
  strbuf_printf(out, "PTX line %" PRIu32 ": %s\n", site->ptx_line, site->instruction);
}

static void append_memory_text(strbuf *out, const ptxvm_finding *finding) {
  if (finding->space[0] == '\0' || finding->kind == PTXVM_FINDING_LEAK) return;
  if (finding->allocation[0] == '\0') {
    strbuf_printf(out, "  memory  address 0x%" PRIx64 "\n", (uint64_t)finding->offset);
    return;
  }
  strbuf_printf(out, "  memory  offset %" PRId64 " in ", finding->offset);
  text_append_printable(out, finding->allocation);
  strbuf_printf(out, " (%" PRIu64 " bytes", finding->allocation_bytes);
  if (finding->parameter != 0) strbuf_printf(out, ", parameter %" PRIu32, finding->parameter);
  strbuf_puts(out, ")\n");
}

static void append_finding_text(strbuf *out, const ptxvm_finding *finding) {
  strbuf_printf(out, "%s: ", kind_names[finding->kind]);
  text_append_printable(out, finding->message);
  if (finding->count > 1) strbuf_printf(out, " (%" PRIu64 " times)", finding->count);
  if (finding->kernel[0] != '\0') strbuf_puts(out, "\n  kernel  ");
  text_append_printable(out, finding->kernel);
  strbuf_putc(out, '\n');
  append_memory_text(out, finding);
  append_site_text(out, finding->site);
  append_site_text(out, finding->other);
  strbuf_putc(out, '\n');
}

void vm_checker_append_text(const vm_checker *checker, strbuf *out) {
  size_t count = checker->finding_count;
  for (size_t i = 0; i < count; i++) append_finding_text(out, checker->findings[i]);
  if (count == 0) strbuf_puts(out, "check: no findings\n");
  if (count > 0) strbuf_printf(out, "check: %zu finding%s\n", count, count == 1 ? "" : "s");
  if (checker->status == PTXVM_ERROR_LIMIT) {
    strbuf_puts(out, "check: a launch was too large for the checker, and only partly checked\n");
  }
}

// An empty string does not apply, and becomes null.
static void append_member(strbuf *out, const char *name, const char *text) {
  strbuf_printf(out, ", \"%s\": ", name);
  text_append_json(out, text[0] != '\0' ? text : NULL);
}

static void append_number(strbuf *out, const char *name, bool applies, int64_t value) {
  strbuf_printf(out, ", \"%s\": ", name);
  if (applies) strbuf_printf(out, "%" PRId64, value);
  if (!applies) strbuf_puts(out, "null");
}

static void append_site_json(strbuf *out, const char *name, const ptxvm_finding_site *site) {
  strbuf_printf(out, ", \"%s\": %s", name, site != NULL ? "{" : "null");
  if (site == NULL) return;
  strbuf_printf(out, "\"action\": \"%s\"", site->action);
  append_member(out, "instruction", site->instruction);
  append_triple(out, ", \"block\": [", site->block, "]");
  append_triple(out, ", \"thread\": [", site->thread, "]");
  append_number(out, "ptx_line", true, site->ptx_line);
  append_member(out, "source_file", site->source_file);
  append_number(out, "source_line", site->source_line != 0, site->source_line);
  strbuf_putc(out, '}');
}

static void append_finding_json(strbuf *out, const ptxvm_finding *finding) {
  strbuf_printf(out, "{\"kind\": \"%s\"", kind_names[finding->kind]);
  append_member(out, "message", finding->message);
  append_member(out, "kernel", finding->kernel);
  append_number(out, "count", true, (int64_t)finding->count);
  append_member(out, "space", finding->space);
  append_member(out, "allocation", finding->allocation);
  append_number(out, "allocation_bytes", finding->allocation[0] != '\0',
                (int64_t)finding->allocation_bytes);
  append_number(out, "offset", finding->space[0] != '\0', finding->offset);
  append_number(out, "parameter", finding->parameter != 0, finding->parameter);
  append_number(out, "access_bytes", finding->access_bytes != 0, finding->access_bytes);
  append_site_json(out, "site", finding->site);
  append_site_json(out, "other", finding->other);
  strbuf_putc(out, '}');
}

void vm_checker_append_json(const vm_checker *checker, strbuf *out) {
  strbuf_putc(out, '[');
  for (size_t i = 0; i < checker->finding_count; i++) {
    if (i > 0) strbuf_puts(out, ", ");
    append_finding_json(out, checker->findings[i]);
  }
  strbuf_putc(out, ']');
}
