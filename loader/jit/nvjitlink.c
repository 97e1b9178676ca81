// Loads nvJitLink and runs it. It also serves as the assembler for a single PTX file.
#include "loader/jit/nvjitlink.h"

#include <nvJitLink.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "loader/jit/diagnostics.h"

#define NVJITLINK_FUNCTIONS(FUNCTION)                                                              \
  FUNCTION(Create)                                                                                 \
  FUNCTION(Destroy)                                                                                \
  FUNCTION(AddData)                                                                                \
  FUNCTION(Complete)                                                                               \
  FUNCTION(GetLinkedCubinSize)                                                                     \
  FUNCTION(GetLinkedCubin)                                                                         \
  FUNCTION(GetLinkedPtxSize)                                                                       \
  FUNCTION(GetLinkedPtx)                                                                           \
  FUNCTION(GetErrorLogSize)                                                                        \
  FUNCTION(GetErrorLog)                                                                            \
  FUNCTION(GetInfoLogSize)                                                                         \
  FUNCTION(GetInfoLog)

// The first releases of version 12 export versioned names only.
#define DECLARE_POINTER(name) __typeof__(nvJitLink##name) *(name);
#define DESCRIBE_SYMBOL(name) {"nvJitLink" #name, "__nvJitLink" #name "_12_0", (void *)&api.name},

static struct { NVJITLINK_FUNCTIONS(DECLARE_POINTER) } api;

static ptxvm_status load_once(const jit_tool **tool) {
  static jit_library library = {.lock = PTHREAD_MUTEX_INITIALIZER};
  const jit_symbol symbols[] = {NVJITLINK_FUNCTIONS(DESCRIBE_SYMBOL)};
  TRY(jit_tool_find(JIT_TOOL_NVJITLINK, tool));
  return jit_library_load(&library, *tool, symbols, COUNT_OF(symbols), NULL);
}

typedef struct link_job {
  const jit_link_part *parts;
  size_t count;
  const jit_settings *settings;
  ptxvm_output kind;
  const jit_tool *tool;
  jit_list flags;
  nvJitLinkHandle handle;
  const char *adding; // The name of the part that is being added.
} link_job;

static bool has_lto_input(const link_job *job) {
  for (size_t i = 0; i < job->count; i++)
    if (job->parts[i].format == IMAGE_LTOIR) return true;
  return false;
}

static void add_flags(const link_job *job, jit_list *flags) {
  const ptxvm_compile_options *options = &job->settings->options;
  jit_list_printf(flags, "-arch=%s_%s", job->kind == PTXVM_OUTPUT_PTX ? "compute" : "sm",
                  job->settings->arch.text + strlen("sm_"));
  jit_list_add(flags, "-Xptxas=-v");
  if (options->lto || has_lto_input(job)) jit_list_add(flags, "-lto");
  if (job->kind == PTXVM_OUTPUT_PTX) jit_list_add(flags, "-ptx");
  if (options->max_registers) jit_list_printf(flags, "-maxrregcount=%u", options->max_registers);
  if (jit_optimization_level(job->settings) >= 0 && !options->debug)
    jit_list_printf(flags, "-Xptxas=-O%d", jit_optimization_level(job->settings));
  if (options->debug) jit_list_add(flags, "-g");
  if (options->line_info && !options->debug) jit_list_add(flags, "-lineinfo");
  // Its cache would load the driver. Early versions do not recover from an option that they lack.
  if (!strstr(job->tool->path, ".so.12")) jit_list_add(flags, "-no-cache");
}

static void append_log(nvJitLinkHandle handle,
                       nvJitLinkResult (*get_size)(nvJitLinkHandle, size_t *),
                       nvJitLinkResult (*get)(nvJitLinkHandle, char *), strbuf *log) {
  size_t size = 0;
  if (!handle || get_size(handle, &size) != NVJITLINK_SUCCESS || size == 0) return;
  char *text = mem_calloc(size + 1, 1);
  if (text && get(handle, text) == NVJITLINK_SUCCESS) strbuf_puts(log, text);
  log->failed |= !text;
  mem_free(text);
}

// ptxas does not learn the name of the text that it is given.
static void append_naming_input(strbuf *out, const char *log, const char *name) {
  static const char UNNAMED[] = "application ptx input";
  for (const char *at; name && (at = strstr(log, UNNAMED)); log = at + strlen(UNNAMED))
    strbuf_printf(out, "%.*s%s", (int)(at - log), log, name);
  strbuf_puts(out, log);
}

// Some errors, such as a symbol that is defined twice, show only in the log.
static ptxvm_status check(const link_job *job, nvJitLinkResult result) {
  strbuf raw = {0};
  append_log(job->handle, api.GetErrorLogSize, api.GetErrorLog, &raw);
  ptxvm_status status = PTXVM_OK;
  if (result != NVJITLINK_SUCCESS || strstr(strbuf_text(&raw), "error   :")) {
    strbuf log = {0};
    append_naming_input(&log, strbuf_text(&raw), job->adding);
    if (log.length == 0)
      strbuf_printf(&log, "nvJitLink gave error %d for %s\n", (int)result,
                    job->settings->arch.text);
    status = jit_fail_with_log(job->adding ? job->adding : "linking failed", strbuf_text(&log));
    strbuf_free(&log);
  }
  strbuf_free(&raw);
  return status;
}

static ptxvm_status create(link_job *job) {
  add_flags(job, &job->flags);
  TRY(jit_list_status(&job->flags));
  return check(job, api.Create(&job->handle, (uint32_t)job->flags.count, (void *)job->flags.items));
}

static nvJitLinkInputType input_type(image_format format) {
  switch (format) {
  case IMAGE_PTX: return NVJITLINK_INPUT_PTX;
  case IMAGE_CUBIN: return NVJITLINK_INPUT_CUBIN;
  case IMAGE_FATBIN: return NVJITLINK_INPUT_FATBIN;
  case IMAGE_LTOIR: return NVJITLINK_INPUT_LTOIR;
  case IMAGE_HOST_ELF: return NVJITLINK_INPUT_OBJECT;
  case IMAGE_ARCHIVE: return NVJITLINK_INPUT_LIBRARY;
  default: return NVJITLINK_INPUT_NONE;
  }
}

static ptxvm_status fetch_code(const link_job *job, strbuf *code) {
  bool is_ptx = job->kind == PTXVM_OUTPUT_PTX;
  size_t size = 0;
  TRY(check(job, (is_ptx ? api.GetLinkedPtxSize : api.GetLinkedCubinSize)(job->handle, &size)));
  char *bytes = mem_calloc(size + 1, 1);
  if (!bytes) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = check(job, is_ptx ? api.GetLinkedPtx(job->handle, bytes)
                                          : api.GetLinkedCubin(job->handle, bytes));
  if (status == PTXVM_OK) strbuf_append(code, bytes, is_ptx ? strlen(bytes) : size);
  mem_free(bytes);
  TRY(status);
  TRY(strbuf_status(code));
  return code->length > 0 ? PTXVM_OK : error_set(PTXVM_ERROR_COMPILE, "nvJitLink made no code");
}

static ptxvm_status run(link_job *job, strbuf *code, strbuf *log) {
  TRY(create(job));
  for (const jit_link_part *part = job->parts; part < job->parts + job->count; part++) {
    job->adding = part->name;
    size_t size = part->size + (part->format == IMAGE_PTX);
    TRY(check(job,
              api.AddData(job->handle, input_type(part->format), part->data, size, part->name)));
  }
  job->adding = NULL;
  TRY(check(job, api.Complete(job->handle)));
  TRY(fetch_code(job, code));
  append_log(job->handle, api.GetInfoLogSize, api.GetInfoLog, log);
  return strbuf_status(log);
}

ptxvm_status jit_nvjitlink_link(const jit_link_part *parts, size_t count,
                                const jit_settings *settings, ptxvm_output kind, strbuf *code,
                                strbuf *log) {
  link_job job = {.parts = parts, .count = count, .settings = settings, .kind = kind};
  TRY(load_once(&job.tool));
  ptxvm_status status = run(&job, code, log);
  if (job.handle) api.Destroy(&job.handle);
  jit_list_free(&job.flags);
  return status;
}
