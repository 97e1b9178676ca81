// Writes findings as text for people, and as JSON.
#include <inttypes.h>

#include "base/json.h"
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
static void put_member(strbuf *out, const char *name, const char *text) {
  json_put_text(out, name, text[0] != '\0' ? text : NULL);
}

static void put_site(strbuf *out, const char *name, const ptxvm_finding_site *site) {
  if (site == NULL) {
    json_put_null(out, name);
    return;
  }
  json_open(out, name, '{');
  json_put_text(out, "action", site->action);
  put_member(out, "instruction", site->instruction);
  json_put_triple(out, "block", site->block);
  json_put_triple(out, "thread", site->thread);
  json_put_u64(out, "ptx_line", site->ptx_line);
  put_member(out, "source_file", site->source_file);
  json_put_i64_if(out, "source_line", site->source_line != 0, site->source_line);
  json_close(out, '}');
}

static void put_finding(strbuf *out, const ptxvm_finding *finding) {
  json_open(out, NULL, '{');
  json_put_text(out, "kind", kind_names[finding->kind]);
  put_member(out, "message", finding->message);
  put_member(out, "kernel", finding->kernel);
  json_put_u64(out, "count", finding->count);
  put_member(out, "space", finding->space);
  put_member(out, "allocation", finding->allocation);
  json_put_i64_if(out, "allocation_bytes", finding->allocation[0] != '\0',
                  (int64_t)finding->allocation_bytes);
  json_put_i64_if(out, "offset", finding->space[0] != '\0', finding->offset);
  json_put_i64_if(out, "parameter", finding->parameter != 0, finding->parameter);
  json_put_i64_if(out, "access_bytes", finding->access_bytes != 0, finding->access_bytes);
  put_site(out, "site", finding->site);
  put_site(out, "other", finding->other);
  json_close(out, '}');
}

void vm_checker_append_json(const vm_checker *checker, strbuf *out) {
  json_open(out, NULL, '[');
  for (size_t i = 0; i < checker->finding_count; i++) put_finding(out, checker->findings[i]);
  json_close(out, ']');
}
