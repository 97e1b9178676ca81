// Turns reports into one SARIF log.
#include "tools/sarif.h"

#include <ctype.h>
#include <jansson.h>
#include <limits.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"

static const char *text_of(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

// A file under the current folder is named relative to it, as review tools want.
static void put_uri(strbuf *out, const char *path) {
  char folder[PATH_MAX];
  size_t length = getcwd(folder, sizeof folder) != NULL ? strlen(folder) : 0;
  if (length > 0 && strncmp(path, folder, length) == 0 && path[length] == '/') path += length + 1;
  json_next(out, "uri");
  strbuf_puts(out, path[0] == '/' ? "\"file://" : "\"");
  for (const unsigned char *c = (const unsigned char *)path; *c != '\0'; c++) {
    bool is_plain = *c < 0x80 && (isalnum(*c) || strchr("/-._~", *c) != NULL);
    strbuf_printf(out, is_plain ? "%c" : "%%%02X", *c);
  }
  strbuf_putc(out, '"');
}

static void put_message(strbuf *out, const char *text) {
  json_open(out, "message", '{');
  json_put_text(out, "text", text != NULL ? text : "");
  json_close(out, '}');
}

static void put_location(strbuf *out, const char *key, const json_t *site, const char *kernel) {
  const char *file = text_of(site, "source_file");
  const char *name = text_of(site, "task") != NULL ? text_of(site, "task") : kernel;
  if (file == NULL && name == NULL) return;
  json_open(out, key, '[');
  json_open(out, NULL, '{');
  if (file != NULL) {
    json_open(out, "physicalLocation", '{');
    json_open(out, "artifactLocation", '{');
    put_uri(out, file);
    json_close(out, '}');
    json_open(out, "region", '{');
    json_put_i64(out, "startLine", json_integer_value(json_object_get(site, "source_line")));
    json_close(out, '}');
    json_close(out, '}');
  }
  if (name != NULL) {
    json_open(out, "logicalLocations", '[');
    json_open(out, NULL, '{');
    json_put_text(out, "fullyQualifiedName", name);
    json_close(out, '}');
    json_close(out, ']');
  }
  if (text_of(site, "action") != NULL) put_message(out, text_of(site, "action"));
  json_close(out, '}');
  json_close(out, ']');
}

static void put_result(strbuf *out, const json_t *finding) {
  const json_t *other = json_object_get(finding, "other");
  json_open(out, NULL, '{');
  json_put_text(out, "ruleId", text_of(finding, "kind"));
  json_put_text(out, "level", "error");
  put_message(out, text_of(finding, "message"));
  json_put_i64(out, "occurrenceCount", json_integer_value(json_object_get(finding, "count")));
  put_location(out, "locations", json_object_get(finding, "site"), text_of(finding, "kernel"));
  if (json_is_object(other))
    put_location(out, "relatedLocations", other, text_of(finding, "kernel"));
  json_close(out, '}');
}

// Notes each kind in `rules`.
static ptxvm_status put_results(strbuf *out, const char *report, json_t *rules) {
  json_error_t problem;
  json_t *root = json_loads(report, 0, &problem);
  if (root == NULL) return error_set(PTXVM_ERROR_IO, "a report is damaged: %s", problem.text);
  const json_t *findings = json_object_get(root, "findings");
  for (size_t i = 0; i < json_array_size(findings); i++) {
    put_result(out, json_array_get(findings, i));
    json_object_set_new(rules, text_of(json_array_get(findings, i), "kind"), json_null());
  }
  json_decref(root);
  return PTXVM_OK;
}

static void put_tool(strbuf *out, json_t *rules) {
  json_open(out, "tool", '{');
  json_open(out, "driver", '{');
  json_put_text(out, "name", "ptxvm");
  json_put_text(out, "version", ptxvm_version());
  json_open(out, "rules", '[');
  for (void *each = json_object_iter(rules); each; each = json_object_iter_next(rules, each)) {
    json_open(out, NULL, '{');
    json_put_text(out, "id", json_object_iter_key(each));
    json_close(out, '}');
  }
  json_close(out, ']');
  json_close(out, '}');
  json_close(out, '}');
}

static void put_invocation(strbuf *out, const char *failure) {
  json_open(out, "invocations", '[');
  json_open(out, NULL, '{');
  json_put_flag(out, "executionSuccessful", failure == NULL);
  if (failure != NULL) {
    json_open(out, "toolExecutionNotifications", '[');
    json_open(out, NULL, '{');
    json_put_text(out, "level", "error");
    put_message(out, failure);
    json_close(out, '}');
    json_close(out, ']');
  }
  json_close(out, '}');
  json_close(out, ']');
}

ptxvm_status sarif_write(const char *path, const char *const *reports, size_t count,
                         const char *failure) {
  strbuf out = {0};
  json_t *rules = json_object();
  ptxvm_status status = PTXVM_OK;
  json_open(&out, NULL, '{');
  json_put_text(&out, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
  json_put_text(&out, "version", "2.1.0");
  json_open(&out, "runs", '[');
  json_open(&out, NULL, '{');
  json_open(&out, "results", '[');
  for (size_t i = 0; i < count && status == PTXVM_OK; i++)
    status = put_results(&out, reports[i], rules);
  json_close(&out, ']');
  put_tool(&out, rules);
  put_invocation(&out, failure);
  strbuf_puts(&out, "}]}\n");
  if (status == PTXVM_OK) status = strbuf_status(&out);
  if (status == PTXVM_OK) status = file_write(path, out.data, out.length);
  json_decref(rules);
  strbuf_free(&out);
  return status;
}
