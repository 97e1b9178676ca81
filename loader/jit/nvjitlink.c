// Loads nvJitLink and runs it. It also serves as the assembler for a single PTX file.
#include "loader/jit/nvjitlink.h"

#include <nvJitLink.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "loader/jit/diagnostics.h"
#include "loader/jit/raw_flags.h"
#include "loader/jit/release.h"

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
#define DESCRIBE_SYMBOL(name)                                                                      \
  {"nvJitLink" #name, "__nvJitLink" #name "_12_0", (void *)&job->api.name},

typedef struct nvjitlink_api {
  NVJITLINK_FUNCTIONS(DECLARE_POINTER)
} nvjitlink_api;

typedef struct link_job {
  const jit_link_part *parts;
  size_t count;
  const jit_settings *settings;
  ptxvm_output kind;
  const jit_tool *tool;
  nvjitlink_api api;
  jit_list flags;
  nvJitLinkHandle handle;
  const char *adding; // The name of the part that is being added.
} link_job;

static ptxvm_status load(link_job *job) {
  const jit_symbol symbols[] = {NVJITLINK_FUNCTIONS(DESCRIBE_SYMBOL)};
  image_arch arch = {0};
  image_arch_parse(job->settings->arch.text, &arch);
  TRY(jit_tool_find(JIT_TOOL_NVJITLINK, job->settings->arch.text, &job->tool));
  if (!jit_release_compiles_for(job->tool->release, arch))
    return error_set(PTXVM_ERROR_UNSUPPORTED, "%s cannot link for %s: %s", job->tool->path,
                     job->settings->arch.text, jit_release_remedy(arch, jit_toolkit_driver()));
  return jit_tool_load(job->tool, symbols, COUNT_OF(symbols));
}

static bool uses_lto(const link_job *job) {
  for (size_t i = 0; i < job->count; i++)
    if (job->parts[i].format == IMAGE_LTOIR) return true;
  return job->settings->options.lto;
}

ptxvm_status jit_nvjitlink_digest(const jit_link_part *parts, size_t count,
                                  const jit_settings *settings, jit_digest *digest) {
  jit_list flags = {0};
  if (uses_lto(&(link_job){.parts = parts, .count = count, .settings = settings}))
    jit_flags_for_linker(&settings->options, &flags);
  for (size_t i = 0; i < flags.count; i++) jit_digest_add_text(digest, flags.items[i]);
  ptxvm_status status = jit_list_status(&flags);
  jit_list_free(&flags);
  return status;
}

static void add_flags(const link_job *job, jit_list *flags) {
  const ptxvm_compile_options *options = &job->settings->options;
  jit_list_printf(flags, "-arch=%s_%s", job->kind == PTXVM_OUTPUT_PTX ? "compute" : "sm",
                  job->settings->arch.text + strlen("sm_"));
  jit_list_add(flags, "-Xptxas=-v");
  if (uses_lto(job)) {
    jit_list_add(flags, "-lto");
    jit_flags_for_linker(options, flags);
  }
  if (job->kind == PTXVM_OUTPUT_PTX) jit_list_add(flags, "-ptx");
  if (options->max_registers) jit_list_printf(flags, "-maxrregcount=%u", options->max_registers);
  if (jit_optimization_level(job->settings) >= 0 && !options->debug)
    jit_list_printf(flags, "-Xptxas=-O%d", jit_optimization_level(job->settings));
  if (options->debug) jit_list_add(flags, "-g");
  if (options->line_info && !options->debug) jit_list_add(flags, "-lineinfo");
  // Its cache would load the driver. Early versions do not recover from an option that they lack.
  if (job->tool->release >= 1300) jit_list_add(flags, "-no-cache");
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
  append_log(job->handle, job->api.GetErrorLogSize, job->api.GetErrorLog, &raw);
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
  return check(job,
               job->api.Create(&job->handle, (uint32_t)job->flags.count, (void *)job->flags.items));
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
  TRY(check(
      job, (is_ptx ? job->api.GetLinkedPtxSize : job->api.GetLinkedCubinSize)(job->handle, &size)));
  char *bytes = mem_calloc(size + 1, 1);
  if (!bytes) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = check(job, is_ptx ? job->api.GetLinkedPtx(job->handle, bytes)
                                          : job->api.GetLinkedCubin(job->handle, bytes));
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
    TRY(check(job, job->api.AddData(job->handle, input_type(part->format), part->data, size,
                                    part->name)));
  }
  job->adding = NULL;
  TRY(check(job, job->api.Complete(job->handle)));
  TRY(fetch_code(job, code));
  append_log(job->handle, job->api.GetInfoLogSize, job->api.GetInfoLog, log);
  return strbuf_status(log);
}

ptxvm_status jit_nvjitlink_link(const jit_link_part *parts, size_t count,
                                const jit_settings *settings, ptxvm_output kind, strbuf *code,
                                strbuf *log) {
  link_job job = {.parts = parts, .count = count, .settings = settings, .kind = kind};
  TRY(load(&job));
  ptxvm_status status = run(&job, code, log);
  if (job.handle) job.api.Destroy(&job.handle);
  jit_list_free(&job.flags);
  return status;
}
