// Opens and releases artifacts, and hands out their images' content.
#include "loader/inspect/artifact.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/handle.h"
#include "base/mem.h"
#include "base/options.h"
#include "base/shutdown.h"

// A pipe has to be held whole.
#define MAX_PIPED_BYTES ((size_t)1 << 30)

static handle_table artifacts = HANDLE_TABLE(HANDLE_ARTIFACT);

const artifact *artifact_pin(ptxvm_artifact handle) { return handle_pin(&artifacts, handle.bits); }

void artifact_unpin(ptxvm_artifact handle) { handle_unpin(&artifacts, handle.bits); }

static void artifact_free(artifact *file) {
  if (file->source.descriptor >= 0) close(file->source.descriptor);
  catalog_free(&file->found);
  arena_free(&file->pool);
  mem_free(file->piped);
  mem_free(file);
}

ptxvm_status ptxvm_artifact_release(ptxvm_artifact handle) {
  artifact *file = handle_release(&artifacts, handle.bits);
  if (!file) return PTXVM_ERROR_INVALID_HANDLE;
  artifact_free(file);
  return PTXVM_OK;
}

static void release_all(void) {
  for (uint64_t bits = handle_next(&artifacts, 0); bits != 0; bits = handle_next(&artifacts, bits))
    ptxvm_artifact_release((ptxvm_artifact){bits});
  handle_table_reset(&artifacts);
}

static ptxvm_status open_source(artifact *file, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return error_from_errno(errno, "cannot open %s", path);
  if (!S_ISREG(status.st_mode)) {
    size_t size = 0;
    TRY(file_read(path, MAX_PIPED_BYTES, &file->piped, &size));
    file->source = image_source_of_memory(file->piped, size);
    return PTXVM_OK;
  }
  file->source = (image_source){.descriptor = open(path, O_RDONLY | O_CLOEXEC),
                                .size = (uint64_t)status.st_size};
  return file->source.descriptor >= 0 ? PTXVM_OK : error_from_errno(errno, "cannot open %s", path);
}

static ptxvm_status read_catalog(artifact *file) {
  image_fault fault;
  if (!catalog_read(&file->source, &file->found, &fault))
    return image_fault_raise(&fault, file->name);
  size_t count = file->found.fault_count;
  ptxvm_artifact_problem *problems = arena_array(&file->pool, count, sizeof *problems);
  const ptxvm_artifact_problem **list = arena_array(&file->pool, count, sizeof(void *));
  if (!problems || !list) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++) {
    problems[i] =
        (ptxvm_artifact_problem){file->found.faults[i].offset, file->found.faults[i].reason};
    list[i] = &problems[i];
  }
  file->info = (ptxvm_artifact_info){
      .format = image_format_name(file->found.format),
      .file_bytes = file->source.size,
      .module_count = file->found.module_count,
      .image_count = file->found.entry_count,
      .problems = list,
      .problem_count = count,
  };
  return PTXVM_OK;
}

static ptxvm_status fill_artifact(artifact *file, const char *path,
                                  const ptxvm_artifact_options *given) {
  ptxvm_artifact_options options;
  TRY(OPTIONS_READ(&options, given, ptxvm_artifact_options, max_image_bytes));
  file->max_image_bytes =
      options.max_image_bytes ? options.max_image_bytes : FATBIN_EXPANSION_LIMIT;
  file->name = arena_strdup(&file->pool, path ? path : "<memory>");
  if (!file->name) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (path) TRY(open_source(file, path));
  return read_catalog(file);
}

// Opens `path` if there is one, and otherwise `memory`.
static ptxvm_status open_artifact(const char *path, image_source memory,
                                  const ptxvm_artifact_options *options, ptxvm_artifact *handle) {
  static shutdown_hook hook = {.run = release_all, .stage = SHUTDOWN_REST};
  if (handle) *handle = (ptxvm_artifact){0};
  if (!handle || (!path && !memory.memory))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "an artifact needs a path or data, and a place for its handle");
  artifact *file = mem_calloc(1, sizeof *file);
  if (!file) return PTXVM_ERROR_OUT_OF_MEMORY;
  file->source = memory;
  shutdown_add(&hook);
  ptxvm_status status = fill_artifact(file, path, options);
  if (status == PTXVM_OK) status = handle_create(&artifacts, file, &handle->bits);
  if (status != PTXVM_OK) artifact_free(file);
  return status;
}

ptxvm_status ptxvm_artifact_open(const char *path, const ptxvm_artifact_options *options,
                                 ptxvm_artifact *handle) {
  return open_artifact(path, image_source_of_memory(NULL, 0), options, handle);
}

ptxvm_status ptxvm_artifact_open_memory(const void *data, size_t size,
                                        const ptxvm_artifact_options *options,
                                        ptxvm_artifact *handle) {
  return open_artifact(NULL, image_source_of_memory(data, size), options, handle);
}

ptxvm_status ptxvm_artifact_get_info(ptxvm_artifact handle, const ptxvm_artifact_info **info) {
  if (!info) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "info is NULL");
  const artifact *file = artifact_pin(handle);
  if (!file) return PTXVM_ERROR_INVALID_HANDLE;
  *info = &file->info;
  artifact_unpin(handle);
  return PTXVM_OK;
}

// IMAGE_UNKNOWN takes an image of any format.
static ptxvm_status expand_image(const artifact *file, size_t index, image_format format,
                                 image_buffer *content) {
  if (index >= file->found.entry_count) {
    return error_set(PTXVM_ERROR_NOT_FOUND, "%s has no image %zu: it holds %zu", file->name, index,
                     file->found.entry_count);
  }
  const fatbin_entry *entry = &file->found.entries[index];
  if (format != IMAGE_UNKNOWN && entry->format != format) {
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "image %zu of %s is %s, not %s", index,
                     file->name, image_format_name(entry->format), image_format_name(format));
  }
  image_fault fault;
  if (fatbin_expand(&file->source, entry, file->max_image_bytes, content, &fault)) return PTXVM_OK;
  return image_fault_raise(&fault, file->name);
}

ptxvm_status artifact_write_rendered(ptxvm_artifact handle, size_t index, image_format format,
                                     artifact_renderer render, const char *kernel,
                                     ptxvm_artifact_writer writer, void *user) {
  if (!writer) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "writer is NULL");
  const artifact *file = artifact_pin(handle);
  if (!file) return PTXVM_ERROR_INVALID_HANDLE;
  image_buffer content = {0};
  strbuf text = {0};
  ptxvm_status status = expand_image(file, index, format, &content);
  if (status == PTXVM_OK && render) status = render(file, &content, kernel, &text);
  if (status == PTXVM_OK) status = strbuf_status(&text);
  if (status == PTXVM_OK)
    status = render ? writer(user, strbuf_text(&text), text.length)
                    : writer(user, content.bytes, content.size);
  strbuf_free(&text);
  image_buffer_free(&content);
  artifact_unpin(handle);
  return status;
}

ptxvm_status ptxvm_artifact_write_image(ptxvm_artifact handle, size_t index,
                                        ptxvm_artifact_writer writer, void *user) {
  return artifact_write_rendered(handle, index, IMAGE_UNKNOWN, NULL, NULL, writer, user);
}
