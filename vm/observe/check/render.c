// Writes findings as text for people, and as JSON.
#include <inttypes.h>

#include "base/json.h"
#include "vm/observe/check/state.h"

static void append_triple(strbuf *out, const char *before, const uint32_t index[3],
                          const char *after) {
  strbuf_printf(out, "%s%" PRIu32 ", %" PRIu32 ", %" PRIu32 "%s", before, index[0], index[1],
                index[2], after);
}

static void append_site_text(strbuf *out, const ptxvm_finding_site *site) {
  if (site == NULL) return;
  strbuf_printf(out, "  %-8s", site->action);
  text_append_printable(out, site->task);
  if (site->task[0] == '\0') {
    append_triple(out, "thread (", site->thread, ")");
    append_triple(out, " of block (", site->block, ")");
  }
  strbuf_puts(out, site->ptx_line != 0 ? " at " : "\n");
  if (site->ptx_line == 0) return;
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
  strbuf_printf(out, "%s: ", check_kind_name(finding->kind));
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

void vm_checker_append_text(vm_checker *checker, strbuf *out) {
  pthread_mutex_lock(&checker->lock);
  for (size_t i = 0; i < checker->finding_count; i++)
    append_finding_text(out, checker->findings[i]);
  pthread_mutex_unlock(&checker->lock);
  if (checker->status == PTXVM_ERROR_LIMIT) {
    strbuf_puts(out, "check: a launch was too large for the checker, and only partly checked\n");
  }
  check_totals totals = vm_checker_totals(checker);
  check_append_summary(out, &totals, totals.unchecked == 0);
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
  json_put_i64_if(out, "ptx_line", site->ptx_line != 0, site->ptx_line);
  put_member(out, "source_file", site->source_file);
  json_put_i64_if(out, "source_line", site->source_line != 0, site->source_line);
  put_member(out, "task", site->task);
  json_close(out, '}');
}

static void put_finding(strbuf *out, const ptxvm_finding *finding) {
  json_open(out, NULL, '{');
  json_put_text(out, "kind", check_kind_name(finding->kind));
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

void vm_checker_append_json(vm_checker *checker, strbuf *out) {
  pthread_mutex_lock(&checker->lock);
  json_open(out, "findings", '[');
  for (size_t i = 0; i < checker->finding_count; i++) put_finding(out, checker->findings[i]);
  json_close(out, ']');
  json_put_u64(out, "suppressed", checker->suppressed_count);
  json_put_u64(out, "launches_checked", checker->checked_launches);
  json_put_u64(out, "launches_unchecked", checker->unchecked_launches);
  pthread_mutex_unlock(&checker->lock);
}
