// Times one way from a source to a kernel, once, in this process. compare.py runs it many times.
//
//   startup launchable FILE   to a launchable function, after the context exists
//   startup compile FILE      to an image, with ptxvm
//   startup edited FILE       the same, for the third edit of the file in this process
//   startup nvrtc FILE        to a cubin, with NVRTC alone
//
// It prints milliseconds, and whether NVRTC was loaded. The file's kernel is saxpy(n, a, x, y).
#include <dlfcn.h>
#include <nvrtc.h>
#include <ptxvm/driver.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "loader/jit/toolkit.h"

enum { MOST_SOURCE_BYTES = 1 << 20 };

static ptxvm_status verify(ptxvm_context context, ptxvm_function saxpy) {
  float values[] = {1, 2, 3, 4};
  ptxvm_buffer buffer;
  TRY(ptxvm_buffer_create(context, sizeof values, &(ptxvm_buffer_options){.data = values},
                          &buffer));
  TRY(ptxvm_function_launch(saxpy, &(ptxvm_launch_options){.grid = {1}, .block = {4}},
                            PTXVM_ARGS(ptxvm_arg_i32(4), ptxvm_arg_f32(2), ptxvm_arg_buffer(buffer),
                                       ptxvm_arg_buffer(buffer))));
  TRY(ptxvm_buffer_read(buffer, 0, values, sizeof values, PTXVM_NO_STREAM));
  return values[3] == 12 ? PTXVM_OK : error_set(PTXVM_ERROR_FAULT, "the result is wrong");
}

static ptxvm_status time_launchable(const char *source, double *seconds) {
  ptxvm_context context;
  ptxvm_function saxpy;
  TRY(ptxvm_context_create(NULL, &context));
  uint64_t start = clock_now_ns();
  TRY(ptxvm_function_compile(context, source, "saxpy", NULL, &saxpy));
  *seconds = clock_seconds_since(start);
  TRY(verify(context, saxpy));
  return ptxvm_context_release(context);
}

static ptxvm_status time_compile(const char *source, double *seconds) {
  ptxvm_image image;
  uint64_t start = clock_now_ns();
  TRY(ptxvm_image_compile(source, NULL, &image));
  *seconds = clock_seconds_since(start);
  return ptxvm_image_release(image);
}

static ptxvm_status time_edited(const char *source, double *seconds) {
  ptxvm_status status = PTXVM_OK;
  for (int edit = 0; edit < 3 && status == PTXVM_OK; edit++) {
    char *edited = mem_format("%s// edit %d\n", source, edit);
    status = edited ? time_compile(edited, seconds) : PTXVM_ERROR_OUT_OF_MEMORY;
    mem_free(edited);
  }
  return status;
}

#define NVRTC(name) ((__typeof__(name) *)dlsym(library, #name))

// The least that a program can do, given where the toolkit is.
static bool compile_bare(const jit_tool *tool, const char *source) {
  void *library = dlopen(tool->path, RTLD_LAZY);
  const char *flags[2 + 2 * JIT_MOST_TOOLKIT_DIRS] = {"-arch=sm_90", "--no-cache"};
  int flag_count = 2;
  for (size_t i = 0; i < tool->include_dir_count; i++) {
    flags[flag_count++] = "-I";
    flags[flag_count++] = tool->include_dirs[i];
  }
  nvrtcProgram program = NULL;
  size_t size = 0;
  if (!library || NVRTC(nvrtcCreateProgram)(&program, source, "kernel.cu", 0, NULL, NULL) ||
      NVRTC(nvrtcCompileProgram)(program, flag_count, flags) ||
      NVRTC(nvrtcGetCUBINSize)(program, &size))
    return false;
  char *cubin = malloc(size);
  bool done = cubin && NVRTC(nvrtcGetCUBIN)(program, cubin) == NVRTC_SUCCESS;
  free(cubin);
  NVRTC(nvrtcDestroyProgram)(&program);
  return done;
}

static ptxvm_status time_nvrtc(const char *source, double *seconds) {
  const jit_tool *tool = NULL;
  TRY(jit_tool_find(JIT_TOOL_NVRTC, "sm_90", &tool));
  uint64_t start = clock_now_ns();
  if (!compile_bare(tool, source)) return error_set(PTXVM_ERROR_COMPILE, "NVRTC failed");
  *seconds = clock_seconds_since(start);
  return PTXVM_OK;
}

static ptxvm_status time_mode(const char *mode, const char *path) {
  char *source = NULL;
  TRY(file_read(path, MOST_SOURCE_BYTES, &source, NULL));
  double seconds = 0;
  ptxvm_status status = strcmp(mode, "launchable") == 0 ? time_launchable(source, &seconds)
                        : strcmp(mode, "edited") == 0   ? time_edited(source, &seconds)
                        : strcmp(mode, "compile") == 0  ? time_compile(source, &seconds)
                                                        : time_nvrtc(source, &seconds);
  mem_free(source);
  TRY(status);
  const jit_tool *tool = NULL;
  TRY(jit_tool_find(JIT_TOOL_NVRTC, "sm_90", &tool));
  printf("%.4f %d\n", seconds * 1e3, dlopen(tool->path, RTLD_LAZY | RTLD_NOLOAD) != NULL);
  return PTXVM_OK;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fputs("usage: startup launchable|compile|edited|nvrtc FILE\n", stderr);
    return 2;
  }
  if (time_mode(argv[1], argv[2]) == PTXVM_OK) return 0;
  fprintf(stderr, "%s\n%s", ptxvm_last_error()->message, ptxvm_last_error()->log);
  return 1;
}
