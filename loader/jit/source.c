// The path of one source: find its headers, look in the cache, compile, store.
#include "loader/jit/source.h"
#include "base/text.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "loader/jit/cache.h"
#include "loader/jit/image.h"
#include "loader/jit/pch.h"
#include "loader/jit/quoted_paths.h"

static jit_digest cache_key(const jit_job *job) {
  jit_digest key = jit_cache_new_key("compile");
  jit_digest_add(&key, &job->nvrtc->identity, sizeof job->nvrtc->identity);
  jit_digest_add(&key, &job->dependencies->digest, sizeof job->dependencies->digest);
  jit_settings_digest(job->settings, &key);
  if (jit_has_quoted_path(job)) jit_digest_add_number(&key, job->settings->is_for_link);
  return key;
}

// A header that was saved while NVRTC ran may have been read in either state.
static bool headers_held_still(const jit_job *job) {
  jit_dependencies now;
  bool same = jit_dependencies_find(job->source, job->settings, job->nvrtc, &now) == PTXVM_OK &&
              jit_digest_equal(now.digest, job->dependencies->digest) &&
              jit_digest_equal(now.stamps, job->dependencies->stamps);
  jit_dependencies_free(&now);
  return same;
}

static ptxvm_status find_or_compile(jit_job *job, jit_record *record) {
  const ptxvm_compile_options *options = &job->settings->options;
  if (job->dependencies->incomplete)
    log_message(PTXVM_LOG_INFO, "%s is not cached, since not all that it includes can be known",
                options->file_name);
  bool use_cache = !options->no_cache && !job->dependencies->incomplete;
  job->key = cache_key(job);
  if (use_cache && jit_cache_find(job->key, record)) return PTXVM_OK;
  TRY(jit_has_quoted_path(job) ? jit_compile_through_ptx(job, record)
                               : jit_pch_compile(job, record));
  if (use_cache && headers_held_still(job)) jit_cache_store(record);
  return PTXVM_OK;
}

static ptxvm_status compile_mended(const char *source, const jit_settings *settings,
                                   jit_record *record) {
  jit_dependencies dependencies;
  jit_job job = {.source = source, .settings = settings, .dependencies = &dependencies};
  TRY(jit_tool_find(JIT_TOOL_NVRTC, settings->arch.text, &job.nvrtc));
  ptxvm_status status = jit_dependencies_find(source, settings, job.nvrtc, &dependencies);
  if (status == PTXVM_OK) status = find_or_compile(&job, record);
  jit_dependencies_free(&dependencies);
  return status;
}

ptxvm_status jit_source_compile(const char *source, const jit_settings *settings,
                                jit_record *record) {
  char *text = mem_strdup(source);
  if (!text) return PTXVM_ERROR_OUT_OF_MEMORY;
  text_mend_line_ends(text);
  ptxvm_status status = compile_mended(text, settings, record);
  mem_free(text);
  return status;
}

ptxvm_status jit_source_check_text(const char *name, const char *bytes, size_t size) {
  if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
    return error_set(PTXVM_ERROR_BAD_FORMAT, "%s is UTF-16: save it as UTF-8", name);
  size_t length = strnlen(bytes, size);
  for (size_t i = length; i < size; i++)
    if (bytes[i])
      return error_set(PTXVM_ERROR_BAD_FORMAT, "%s is not source text: byte %zu is a NUL", name,
                       length);
  return PTXVM_OK;
}

ptxvm_status ptxvm_image_compile(const char *source, const ptxvm_compile_options *options,
                                 ptxvm_image *image) {
  if (!image) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "image is NULL");
  *image = (ptxvm_image){0};
  if (!source) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "source is NULL");
  jit_settings settings;
  TRY(jit_settings_read(options, &settings));
  if (strnlen(source, JIT_MOST_INPUT_BYTES + 1) > JIT_MOST_INPUT_BYTES)
    return error_set(PTXVM_ERROR_LIMIT, "%s is larger than the limit of %zu bytes",
                     settings.options.file_name, JIT_MOST_INPUT_BYTES);
  jit_record record;
  TRY(jit_source_compile(source, &settings, &record));
  return jit_image_create(&record, image);
}

static ptxvm_status fingerprint_text(const char *text, size_t size, const jit_settings *settings,
                                     uint64_t *fingerprint) {
  static const jit_tool NO_TOOLKIT = {0};
  const jit_tool *nvrtc = NULL;
  if (jit_tool_find(JIT_TOOL_NVRTC, settings->arch.text, &nvrtc) != PTXVM_OK)
    nvrtc = &NO_TOOLKIT; // PTX needs none.
  jit_dependencies dependencies;
  ptxvm_status status = jit_dependencies_find(text, settings, nvrtc, &dependencies);
  jit_digest_add(&dependencies.digest, text, size); // A cubin goes on past its first NUL.
  *fingerprint = dependencies.digest.low;
  jit_dependencies_free(&dependencies);
  return status;
}

ptxvm_status ptxvm_source_get_fingerprint(const char *path, const ptxvm_compile_options *options,
                                          uint64_t *fingerprint) {
  if (!path || !fingerprint)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "path or fingerprint is NULL");
  jit_settings settings;
  TRY(jit_settings_read(options, &settings));
  settings.options.file_name = path;
  char *text = NULL;
  size_t size = 0;
  TRY(file_read(path, JIT_MOST_INPUT_BYTES, &text, &size));
  ptxvm_status status = fingerprint_text(text, size, &settings, fingerprint);
  mem_free(text);
  return status;
}
