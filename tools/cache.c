// ptxvm cache: lists and clears the cache of compiled code.
#include <inttypes.h>
#include <ptxvm/compile.h>
#include <string.h>
#include <time.h>

#include "base/error.h"
#include "base/json.h"
#include "tools/cli.h"
#include "tools/table.h"

enum { SHOWN_KEY_DIGITS = 12 };

static const char *kind_name(const ptxvm_cache_entry *entry) {
  if (entry->damaged) return "damaged";
  if (entry->kind == PTXVM_OUTPUT_DEFAULT) return "native";
  if (entry->kind == PTXVM_OUTPUT_PTX) return "ptx";
  return entry->kind == PTXVM_OUTPUT_CUBIN ? "cubin" : "ltoir";
}

static void add_row(void *rows, const ptxvm_cache_entry *entry) {
  char used[32] = "";
  struct tm local;
  time_t seconds = entry->last_used;
  if (localtime_r(&seconds, &local)) strftime(used, sizeof used, "%Y-%m-%d %H:%M", &local);
  strbuf size = {0};
  text_append_bytes(&size, entry->bytes);
  table_cell(rows, "%.*s", SHOWN_KEY_DIGITS, entry->key);
  table_cell(rows, "%s", kind_name(entry));
  table_cell(rows, "%s", entry->damaged ? "-" : entry->arch);
  table_cell(rows, "%s", strbuf_text(&size));
  table_cell(rows, "%s", used);
  table_cell(rows, "%s", entry->damaged ? "-" : entry->file_name);
  strbuf_free(&size);
}

static void append_totals(strbuf *line, const ptxvm_cache_info *info) {
  strbuf_printf(line, "%" PRIu64 " %s (", info->entry_count,
                info->entry_count == 1 ? "entry" : "entries");
  text_append_bytes(line, info->bytes);
  strbuf_puts(line, ") in ");
  text_append_printable(line, info->directory[0] ? info->directory : "no folder: HOME is not set");
}

static ptxvm_status list_as_table(const ptxvm_cache_info *info) {
  if (info->entry_count > 0) {
    table rows = {.align = "lllrll"};
    table_heading(&rows, "key|kind|arch|size|last used|source");
    ptxvm_status listed = ptxvm_cache_list(add_row, &rows);
    TRY(table_print(&rows, stdout));
    TRY(listed);
  }
  strbuf line = {0};
  append_totals(&line, info);
  strbuf_puts(&line, "; the limit is ");
  text_append_bytes(&line, info->limit_bytes);
  return cli_print_line(&line);
}

static void add_json_entry(void *json, const ptxvm_cache_entry *entry) {
  json_new_line(json, 2);
  json_open(json, NULL, '{');
  json_put_text(json, "key", entry->key);
  json_put_text(json, "kind", kind_name(entry));
  json_put_text(json, "arch", entry->damaged ? NULL : entry->arch);
  json_put_text(json, "source", entry->damaged ? NULL : entry->file_name);
  json_put_u64(json, "bytes", entry->bytes);
  json_put_i64(json, "last_used", entry->last_used);
  json_close(json, '}');
}

static ptxvm_status list_as_json(const ptxvm_cache_info *info) {
  strbuf json = {0};
  json_open(&json, NULL, '{');
  json_put_text(&json, "directory", info->directory[0] ? info->directory : NULL);
  json_put_u64(&json, "bytes", info->bytes);
  json_put_u64(&json, "limit_bytes", info->limit_bytes);
  json_open(&json, "entries", '[');
  ptxvm_status status = ptxvm_cache_list(add_json_entry, &json);
  strbuf_puts(&json, "]}");
  if (status == PTXVM_OK) return cli_print_line(&json);
  strbuf_free(&json);
  return status;
}

static ptxvm_status act(bool clears, bool as_json) {
  ptxvm_cache_info info = {0};
  TRY(ptxvm_cache_get_info(&info));
  if (!clears) return as_json ? list_as_json(&info) : list_as_table(&info);
  TRY(ptxvm_cache_clear());
  if (as_json) {
    TRY(ptxvm_cache_get_info(&info));
    return list_as_json(&info);
  }
  strbuf line = {0};
  strbuf_puts(&line, "removed ");
  append_totals(&line, &info);
  return cli_print_line(&line);
}

static int run_cache(const cli_args *args) {
  const char *action = args->operand_count > 0 ? args->operands[0] : "list";
  if (strcmp(action, "list") != 0 && strcmp(action, "clear") != 0)
    return cli_usage_error(args, "the action is list or clear, not '%s'", action);
  bool clears = strcmp(action, "clear") == 0 || cli_flag(args, "clear");
  return cli_report(act(clears, cli_flag(args, "json")));
}

const cli_command cache_command = {
    .name = "cache",
    .synopsis = "[list|clear] [--json]",
    .summary = "list or clear the cache of compiled code",
    .description = "The cache is in PTXVM_CACHE_DIR, or else in ~/.cache/ptxvm. PTXVM_CACHE_LIMIT\n"
                   "sets its size, such as 200M (default 1G). Clearing it keeps tuning records.\n",
    .options =
        (const cli_option[]){
            {"clear", 0, NULL, "the same as the action clear", false},
            {"json", 0, NULL, "list the entries as JSON", false},
            {0},
        },
    .max_operands = 1,
    .run = run_cache,
};
