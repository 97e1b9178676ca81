// A winner is a JSON file that is replaced whole. A journal has one JSON object on each line and is
// only appended to, so all that an interruption can damage is its last line.
#include "runtime/tune/records.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/mem.h"
#include "loader/jit/disk_cache.h"

#define FOLDER "/tuning"

enum { RECORD_VERSION = 1, MOST_RECORD_BYTES = 64 << 20 };

static ptxvm_status record_path(jit_digest key, const char *extension, char path[PATH_MAX]) {
  char suffix[64];
  snprintf(suffix, sizeof suffix, FOLDER "/%s.%s", jit_digest_format(key).text, extension);
  if (jit_cache_path(suffix, path)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_NOT_FOUND, "there is no folder for records: set PTXVM_CACHE_DIR");
}

static ptxvm_status make_folder(void) {
  char folder[PATH_MAX];
  return jit_cache_path(FOLDER, folder) ? file_make_folders(folder) : PTXVM_OK;
}

static long long nanoseconds(double seconds) { return llround(seconds * 1e9); }

static void put_estimate(strbuf *json, double seconds, const char *limiter) {
  if (seconds <= 0) return;
  json_put_i64(json, "estimated_nanoseconds", nanoseconds(seconds));
  json_put_text(json, "limiter", limiter);
}

static double read_estimate(const json_t *record, char *limiter, size_t capacity) {
  const char *name = json_string_value(json_object_get(record, "limiter"));
  snprintf(limiter, capacity, "%s", name ? name : "");
  return fmax(json_number_value(json_object_get(record, "estimated_nanoseconds")), 0) * 1e-9;
}

// ---- Winners ----

static void append_winner(strbuf *json, const tune_target *target, const ptxvm_tune_variant *v) {
  json_open(json, NULL, '{');
  json_put_u64(json, "version", RECORD_VERSION);
  json_put_text(json, "device", target->device->name);
  json_put_text(json, "arch", target->device->arch);
  json_put_text(json, "file", target->compile.file_name);
  json_put_text(json, "kernel", target->name);
  json_put_text(json, "label", target->label);
  json_new_line(json, 1);
  json_open(json, "defines", '[');
  for (size_t i = 0; i < v->define_count; i++) json_put_text(json, NULL, v->defines[i]);
  json_close(json, ']');
  json_put_dim3(json, "grid", v->grid);
  json_put_dim3(json, "block", v->block);
  json_put_u64(json, "shared_bytes", v->shared_bytes);
  json_put_u64(json, "registers", v->registers);
  json_put_i64(json, "nanoseconds", nanoseconds(v->seconds));
  put_estimate(json, v->estimated_seconds, v->limiter);
  strbuf_puts(json, "}\n");
}

ptxvm_status tune_winner_store(const tune_target *target, const ptxvm_tune_variant *winner) {
  char path[PATH_MAX];
  TRY(record_path(target->key, "json", path));
  TRY(make_folder());
  strbuf json = {0};
  append_winner(&json, target, winner);
  ptxvm_status status = strbuf_status(&json);
  if (status == PTXVM_OK) status = file_write(path, json.data, json.length);
  strbuf_free(&json);
  return status;
}

static bool read_shape(json_t *array, ptxvm_dim3 *shape) {
  json_int_t x = 0;
  json_int_t y = 0;
  json_int_t z = 0;
  if (json_unpack(array, "[III!]", &x, &y, &z) != 0) return false;
  *shape = (ptxvm_dim3){(uint32_t)x, (uint32_t)y, (uint32_t)z};
  return x > 0 && y > 0 && z > 0 && (x | y | z) <= UINT32_MAX;
}

static bool read_defines(const json_t *array, ptxvm_tune_variant *winner) {
  winner->define_count = json_array_size(array);
  if (!json_is_array(array) || winner->define_count > PTXVM_TUNE_MAX_AXES) return false;
  for (size_t i = 0; i < winner->define_count; i++) {
    const char *define = json_string_value(json_array_get(array, i));
    if (!define || strlen(define) >= sizeof winner->defines[i]) return false;
    memcpy(winner->defines[i], define, strlen(define) + 1);
  }
  return true;
}

static bool read_winner(json_t *root, ptxvm_tune_variant *winner) {
  int version = 0;
  int registers = 0;
  json_int_t shared = 0;
  json_int_t time = 0;
  json_t *defines = NULL;
  json_t *grid = NULL;
  json_t *block = NULL;
  bool complete = json_unpack(root, "{s:i, s:o, s:o, s:o, s:I, s:i, s:I}", "version", &version,
                              "defines", &defines, "grid", &grid, "block", &block, "shared_bytes",
                              &shared, "registers", &registers, "nanoseconds", &time) == 0;
  *winner = (ptxvm_tune_variant){.size = sizeof *winner,
                                 .shared_bytes = (size_t)shared,
                                 .seconds = (double)time * 1e-9,
                                 .registers = (uint32_t)registers};
  winner->estimated_seconds = read_estimate(root, winner->limiter, sizeof winner->limiter);
  return complete && version == RECORD_VERSION && shared >= 0 && read_defines(defines, winner) &&
         read_shape(grid, &winner->grid) && read_shape(block, &winner->block);
}

ptxvm_status tune_winner_load(const tune_target *target, ptxvm_tune_variant *winner) {
  char path[PATH_MAX];
  TRY(record_path(target->key, "json", path));
  char *text = NULL;
  size_t size = 0;
  ptxvm_status status = file_read(path, MOST_RECORD_BYTES, &text, &size);
  if (status == PTXVM_ERROR_NOT_FOUND)
    return error_set(status, "%s has not been tuned on %s with this source, defines and label",
                     target->name, target->device->name);
  TRY(status);
  size_t bom = text_bom_length(text, size);
  json_t *root = json_loadb(text + bom, size - bom, 0, NULL);
  bool valid = root && read_winner(root, winner);
  json_decref(root);
  mem_free(text);
  if (valid) return PTXVM_OK;
  return error_set(PTXVM_ERROR_NOT_FOUND, "%s is damaged or of another version: tune %s again",
                   path, target->name);
}

// ---- Journals ----

// A line that makes no sense is skipped, and its variant is tried again.
static ptxvm_status read_line(const tune_journal *journal, json_t *line, tune_result *results,
                              size_t count) {
  int version = 0;
  int outcome = 0;
  int registers = 0;
  json_int_t index = 0;
  json_int_t time = 0;
  const char *reason = NULL;
  if (json_unpack(line, "{s:i, s:I, s:i, s:i, s:I, s:s}", "version", &version, "variant", &index,
                  "outcome", &outcome, "registers", &registers, "nanoseconds", &time, "reason",
                  &reason) != 0 ||
      version != RECORD_VERSION || (size_t)index >= count || results[index].finished ||
      (unsigned)outcome > PTXVM_TUNE_CHECK_FAILED)
    return PTXVM_OK;
  tune_result result = {.finished = true,
                        .outcome = (ptxvm_tune_outcome)outcome,
                        .registers = (uint32_t)registers,
                        .seconds = (double)time * 1e-9,
                        .suggested_tolerance = {json_number_value(json_object_get(line, "rtol")),
                                                json_number_value(json_object_get(line, "atol"))}};
  result.estimated_seconds = read_estimate(line, result.limiter, sizeof result.limiter);
  if (outcome != PTXVM_TUNE_OK) {
    result.reason = mem_strdup(reason);
    if (!result.reason) return PTXVM_ERROR_OUT_OF_MEMORY;
  } else if (journal->needs_estimates && result.estimated_seconds == 0) {
    return PTXVM_OK;
  }
  results[index] = result;
  return PTXVM_OK;
}

static ptxvm_status read_journal(const tune_journal *journal, tune_result *results, size_t count) {
  char *text = NULL;
  size_t size = 0;
  TRY(file_read(journal->path, MOST_RECORD_BYTES, &text, &size));
  ptxvm_status status = PTXVM_OK;
  for (size_t at = 0; at < size && status == PTXVM_OK;) {
    size_t length = strcspn(text + at, "\n");
    json_t *line = json_loadb(text + at, length, 0, NULL);
    if (line) status = read_line(journal, line, results, count);
    json_decref(line);
    at += length + 1;
  }
  // What is added next must not join a line that was cut short.
  if (status == PTXVM_OK && size > 0 && text[size - 1] != '\n' && write(journal->fd, "\n", 1) != 1)
    status = error_from_errno(errno, "cannot write %s", journal->path);
  mem_free(text);
  return status;
}

static ptxvm_status open_journal(tune_journal *journal, jit_digest key, bool restart) {
  TRY(record_path(key, "journal", journal->path));
  TRY(make_folder());
  int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (restart ? O_TRUNC : 0);
  journal->fd = open(journal->path, flags, 0666);
  return journal->fd >= 0 ? PTXVM_OK : error_from_errno(errno, "cannot write %s", journal->path);
}

ptxvm_status tune_journal_open(tune_journal *journal, jit_digest key, bool restart,
                               tune_result *results, size_t count) {
  journal->fd = -1;
  if (open_journal(journal, key, restart) == PTXVM_OK) return read_journal(journal, results, count);
  log_message(PTXVM_LOG_WARNING, "this search cannot be resumed: %s", ptxvm_last_error()->message);
  return PTXVM_OK;
}

bool tune_journal_add(const tune_journal *journal, size_t index, const tune_result *result) {
  strbuf line = {0};
  json_open(&line, NULL, '{');
  json_put_u64(&line, "version", RECORD_VERSION);
  json_put_u64(&line, "variant", index);
  json_put_u64(&line, "outcome", result->outcome);
  json_put_u64(&line, "registers", result->registers);
  json_put_i64(&line, "nanoseconds", nanoseconds(result->seconds));
  put_estimate(&line, result->estimated_seconds, result->limiter);
  const ptxvm_tolerance *suggested = &result->suggested_tolerance;
  if (suggested->relative > 0) json_put_real(&line, "rtol", suggested->relative);
  if (suggested->absolute > 0) json_put_real(&line, "atol", suggested->absolute);
  json_put_text(&line, "reason", result->reason ? result->reason : "");
  strbuf_puts(&line, "}\n");
  bool written = journal->fd >= 0 && !line.failed &&
                 write(journal->fd, line.data, line.length) == (ssize_t)line.length;
  strbuf_free(&line);
  return written;
}

void tune_journal_close(tune_journal *journal, bool finished) {
  if (journal->fd < 0) return;
  close(journal->fd);
  journal->fd = -1;
  if (finished) unlink(journal->path);
}
