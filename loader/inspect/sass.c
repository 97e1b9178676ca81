// Disassembles a cubin by running NVIDIA's nvdisasm. The cubin and the answer pass through files in
// memory, so nothing from the artifact reaches a shell or the disk.
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "loader/image/cubin.h"
#include "loader/inspect/artifact.h"
#include "loader/inspect/names.h"
#include "loader/jit/toolkit.h"

enum { STREAM_COUNT = 3 }; // The child's input, output and error.

static ptxvm_status find_nvdisasm(char path[PATH_MAX]) {
  if (jit_toolkit_find_program("nvdisasm", path)) return PTXVM_OK;
  return error_set(
      PTXVM_ERROR_UNAVAILABLE,
      "machine code is shown by NVIDIA's nvdisasm, which is neither on PATH nor in a toolkit's bin "
      "folder. It comes with the CUDA toolkit; "
      "or run 'pip install nvidia-cuda-nvdisasm' and add its nvidia/cu13/bin folder to PATH");
}

// The symbol numbers of the chosen functions, as nvdisasm takes them: "12,15".
static ptxvm_status list_functions(const artifact *file, const image_buffer *content,
                                   const char *kernel, strbuf *list) {
  cubin module;
  image_fault fault;
  if (!cubin_read(content->bytes, content->size, &module, &fault))
    return image_fault_raise(&fault, file->name);
  for (size_t i = 0; kernel && i < module.function_count; i++) {
    if (symbol_fits_pattern(kernel, module.functions[i].name))
      strbuf_printf(list, "%s%u", list->length > 0 ? "," : "", module.functions[i].symbol_index);
  }
  cubin_free(&module);
  return strbuf_status(list);
}

static ptxvm_status read_stream(int stream, strbuf *text) {
  char chunk[16384];
  for (off_t at = 0;;) {
    ssize_t count = pread(stream, chunk, sizeof chunk, at);
    if (count < 0) return error_from_errno(errno, "cannot read nvdisasm's output");
    if (count == 0) return strbuf_status(text);
    strbuf_append(text, chunk, (size_t)count);
    at += count;
  }
}

static ptxvm_status spawn(char *const *arguments, const int streams[STREAM_COUNT], pid_t *child) {
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions) != 0) return error_no_memory();
  int result = 0;
  for (int i = 0; i < STREAM_COUNT && result == 0; i++)
    result = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
  if (result == 0) result = posix_spawn(child, arguments[0], &actions, NULL, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  return result == 0 ? PTXVM_OK : error_from_errno(result, "cannot start %s", arguments[0]);
}

static ptxvm_status run_on_streams(char *const *arguments, const int streams[STREAM_COUNT],
                                   const image_buffer *input, strbuf *text) {
  for (int i = 0; i < STREAM_COUNT; i++)
    if (streams[i] < 0) return error_from_errno(errno, "cannot make a file in memory for nvdisasm");
  char name[] = "nvdisasm's input";
  TRY(output_write_at(&(output_file){.fd = streams[STDIN_FILENO], .path = name}, input->bytes,
                      input->size, 0));
  pid_t child = 0;
  TRY(spawn(arguments, streams, &child));
  // A host program that ignores SIGCHLD leaves no status to collect, which then reads as success.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  bool succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
  TRY(read_stream(streams[succeeded ? STDOUT_FILENO : STDERR_FILENO], text));
  if (succeeded) return PTXVM_OK;
  return error_set(PTXVM_ERROR_BAD_FORMAT, "%s failed: %.*s", arguments[0],
                   (int)strcspn(strbuf_text(text), "\n"), strbuf_text(text));
}

static ptxvm_status run_nvdisasm(const image_buffer *content, char *functions, strbuf *text) {
  char program[PATH_MAX];
  TRY(find_nvdisasm(program));
  char code_only[] = "--print-code";
  char input[] = "/dev/stdin";
  char choose[] = "--cuda-function-index";
  char source_lines[] = "--print-line-info-inline";
  char ptx_lines[] = "--print-line-info-ptx";
  char *arguments[] = {program,      code_only, input,
                       source_lines, ptx_lines, functions ? choose : NULL,
                       functions,    NULL};
  int streams[STREAM_COUNT];
  for (int i = 0; i < STREAM_COUNT; i++) streams[i] = memfd_create("nvdisasm", MFD_CLOEXEC);
  ptxvm_status status = run_on_streams(arguments, streams, content, text);
  for (int i = 0; i < STREAM_COUNT; i++)
    if (streams[i] >= 0) close(streams[i]);
  return status;
}

static ptxvm_status render_sass(const artifact *file, const image_buffer *content,
                                const char *kernel, strbuf *text) {
  strbuf functions = {0};
  ptxvm_status status = list_functions(file, content, kernel, &functions);
  if (status == PTXVM_OK && (!kernel || functions.length > 0))
    status = run_nvdisasm(content, functions.data, text);
  strbuf_free(&functions);
  return status;
}

ptxvm_status ptxvm_artifact_write_sass(ptxvm_artifact handle, size_t index, const char *kernel,
                                       ptxvm_artifact_writer writer, void *user) {
  return artifact_write_rendered(handle, index, IMAGE_CUBIN, render_sass, kernel, writer, user);
}
