// Loads NVRTC, turns settings into its command line, and collects what it makes.
#include "loader/jit/nvrtc.h"

#include <ctype.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/text.h"
#include "loader/jit/diagnostics.h"
#include "loader/jit/quoted_paths.h"
#include "loader/jit/release.h"
#include "loader/jit/signals.h"
#include "loader/jit/std_additions.h"
#include "loader/jit/std_folder.h"
#include "loader/jit/std_headers.h"

// ---- The library ----

#define NVRTC_FUNCTIONS(FUNCTION)                                                                  \
  FUNCTION(Version)                                                                                \
  FUNCTION(GetErrorString)                                                                         \
  FUNCTION(GetNumSupportedArchs)                                                                   \
  FUNCTION(GetSupportedArchs)                                                                      \
  FUNCTION(CreateProgram)                                                                          \
  FUNCTION(DestroyProgram)                                                                         \
  FUNCTION(AddNameExpression)                                                                      \
  FUNCTION(CompileProgram)                                                                         \
  FUNCTION(GetLoweredName)                                                                         \
  FUNCTION(GetProgramLogSize)                                                                      \
  FUNCTION(GetProgramLog)                                                                          \
  FUNCTION(GetPTXSize)                                                                             \
  FUNCTION(GetPTX)                                                                                 \
  FUNCTION(GetCUBINSize)                                                                           \
  FUNCTION(GetCUBIN)                                                                               \
  FUNCTION(GetLTOIRSize)                                                                           \
  FUNCTION(GetLTOIR)

#define DECLARE_POINTER(name) __typeof__(nvrtc##name) *(name);
#define DESCRIBE_SYMBOL(name) {"nvrtc" #name, NULL, (void *)&api->name},

enum { FIRST_WITH_NO_CACHE = 1209, FIRST_WITHOUT_STD_FOLDER = 1300 };

typedef struct nvrtc_api {
  NVRTC_FUNCTIONS(DECLARE_POINTER)
  int version; // 100 * major + minor
} nvrtc_api;

// NVRTC asks the loader for its builtins by name alone, which fails unless their folder is on the
// loader's path or they are loaded already.
static ptxvm_status load_builtins(const jit_tool *nvrtc, int major, int minor) {
  char name[64];
  char path[PATH_MAX + sizeof name];
  snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", major, minor);
  int folder_length = (int)(strrchr(nvrtc->path, '/') - nvrtc->path);
  snprintf(path, sizeof path, "%.*s/%s", folder_length, nvrtc->path, name);
  if (dlopen(path, RTLD_LAZY | RTLD_LOCAL)) return PTXVM_OK;
  error_record(PTXVM_ERROR_UNAVAILABLE, "NVRTC's builtins library is missing or broken: %s",
               dlerror());
  if (jit_toolkit_is_pinned()) return PTXVM_ERROR_UNAVAILABLE;
  if (dlopen(name, RTLD_LAZY | RTLD_LOCAL)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_UNAVAILABLE, "%s; it is not on the dynamic loader's path either",
                   ptxvm_last_error()->message);
}

static ptxvm_status load(const jit_tool *nvrtc, nvrtc_api *api) {
  const jit_symbol symbols[] = {NVRTC_FUNCTIONS(DESCRIBE_SYMBOL)};
  TRY(jit_tool_load(nvrtc, symbols, COUNT_OF(symbols)));
  jit_spare_signals((const void *)api->Version);
  int major = 0;
  int minor = 0;
  api->Version(&major, &minor);
  api->version = 100 * major + minor;
  return load_builtins(nvrtc, major, minor);
}

static ptxvm_status check(const nvrtc_api *api, nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return PTXVM_OK;
  if (result == NVRTC_ERROR_OUT_OF_MEMORY) return error_no_memory();
  return error_set(PTXVM_ERROR_COMPILE, "NVRTC failed with %s", api->GetErrorString(result));
}

// ---- The command line ----

static void add_target_flags(const jit_settings *settings, jit_list *flags) {
  const ptxvm_compile_options *options = &settings->options;
  bool runs_ptxas = options->output == PTXVM_OUTPUT_CUBIN;
  jit_list_printf(flags, "--gpu-architecture=%s_%s", runs_ptxas ? "sm" : "compute",
                  settings->arch.text + strlen("sm_"));
  if (runs_ptxas) jit_list_add(flags, "--ptxas-options=-v");
  if (runs_ptxas && jit_optimization_level(settings) >= 0 && !options->debug)
    jit_list_printf(flags, "--ptxas-options=-O%d", jit_optimization_level(settings));
  if (options->max_registers) jit_list_printf(flags, "--maxrregcount=%u", options->max_registers);
  if (options->output == PTXVM_OUTPUT_LTO_IR) jit_list_add(flags, "--dlink-time-opt");
  if (options->relocatable || options->output == PTXVM_OUTPUT_LTO_IR)
    jit_list_add(flags, "--relocatable-device-code=true");
  if (options->debug) jit_list_add(flags, "--device-debug");
  if (options->line_info && !options->debug) jit_list_add(flags, "--generate-line-info");
  if (options->fast_math) jit_list_add(flags, "--use_fast_math");
}

// NVRTC would drop the white space that a folder's name ends in.
static void add_include_dir(jit_list *flags, const char *folder) {
  bool ends_in_space = isspace((unsigned char)folder[strlen(folder) - 1]);
  jit_list_printf(flags, "--include-path=%s%s", folder, ends_in_space ? "/" : "");
}

static ptxvm_status build_flags(const jit_job *job, int version, const char *std_folder,
                                jit_list *flags) {
  const ptxvm_compile_options *options = &job->settings->options;
  add_target_flags(job->settings, flags);
  // For a cache of its own, NVRTC would otherwise load and initialise the driver.
  if (version >= FIRST_WITH_NO_CACHE) jit_list_add(flags, "--no-cache");
  jit_list_add(flags, "--device-int128"); // As nvcc allows.
  if (job->pch_flag) jit_list_add(flags, job->pch_flag);
  if (job->pch_flag) jit_list_add(flags, "--pch-messages=false");
  for (size_t i = 0; i < options->define_count; i++)
    jit_list_printf(flags, "--define-macro=%s", options->defines[i]);
  for (size_t i = 0; i < options->include_dir_count; i++)
    add_include_dir(flags, options->include_dirs[i]);
  jit_list_add_all(flags, options->flags, options->flag_count);
  if (std_folder) add_include_dir(flags, std_folder);
  for (size_t i = 0; i < job->nvrtc->include_dir_count; i++)
    add_include_dir(flags, job->nvrtc->include_dirs[i]);
  return jit_list_status(flags);
}

// ---- The program ----

static const char *without_bom(const char *text) {
  return text + text_bom_length(text, strnlen(text, 3));
}

typedef struct memory_headers {
  const char **names, **texts;
  int count;
  jit_list mended; // Copies of the texts that are not given as they are.
} memory_headers;

// NVRTC refuses a byte order mark, and a header with no text at all.
static void add_header(memory_headers *headers, const char *name, const char *text) {
  text = without_bom(text);
  headers->names[headers->count] = name;
  headers->texts[headers->count++] = text[0] ? text : "\n";
}

static void add_copy(memory_headers *headers, const ptxvm_header *header) {
  jit_list_add(&headers->mended, header->text);
  if (headers->mended.failed) return;
  char *text = headers->mended.items[headers->mended.count - 1];
  text_mend_line_ends(text);
  add_header(headers, header->name, text);
}

static void add_std_header(memory_headers *headers, int index) {
  strbuf whole = {0};
  jit_std_header_write(index, &whole);
  headers->mended.failed |= whole.failed;
  add_copy(headers, &(ptxvm_header){jit_std_headers[index].name, strbuf_text(&whole)});
  strbuf_free(&whole);
}

static void list_headers(const jit_job *job, bool with_std, memory_headers *headers) {
  const ptxvm_compile_options *options = &job->settings->options;
  const jit_overrides *overrides = &job->dependencies->overrides;
  uint64_t replaced = with_std ? job->dependencies->replaced_std_headers : UINT64_MAX;
  for (size_t i = 0; i < options->header_count; i++) {
    int std = jit_std_header_find(options->headers[i].name);
    if (std >= 0) replaced |= UINT64_C(1) << std;
    add_copy(headers, &options->headers[i]);
  }
  for (size_t i = 0; i < overrides->names.count; i++)
    add_header(headers, overrides->names.items[i], overrides->texts.items[i]);
  for (int i = 0; i < JIT_STD_HEADER_COUNT; i++)
    if (!(replaced >> i & 1)) add_std_header(headers, i);
}

static ptxvm_status create_program(const nvrtc_api *api, const jit_job *job, bool with_std,
                                   nvrtcProgram *program) {
  const ptxvm_compile_options *options = &job->settings->options;
  size_t most =
      options->header_count + job->dependencies->overrides.names.count + JIT_STD_HEADER_COUNT;
  const char **both = (const char **)mem_calloc(2 * most, sizeof *both);
  if (!both) return PTXVM_ERROR_OUT_OF_MEMORY;
  memory_headers headers = {.names = both, .texts = both + most};
  list_headers(job, with_std, &headers);
  ptxvm_status status = jit_list_status(&headers.mended);
  if (status == PTXVM_OK)
    status = check(api, api->CreateProgram(program, without_bom(job->source), options->file_name,
                                           headers.count, headers.texts, headers.names));
  jit_list_free(&headers.mended);
  mem_free((void *)both);
  return status;
}

typedef struct product {
  char *bytes; // Followed by a NUL.
  size_t size;
} product;

typedef struct compilation {
  const nvrtc_api *api;
  nvrtcProgram program;
  jit_list flags;
  jit_list lowered_names;
  product log, ptx, binary;
} compilation;

static ptxvm_status fetch(const compilation *c, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                          nvrtcResult (*get)(nvrtcProgram, char *), product *out) {
  TRY(check(c->api, get_size(c->program, &out->size)));
  out->bytes = mem_calloc(out->size + 1, 1);
  if (!out->bytes) return PTXVM_ERROR_OUT_OF_MEMORY;
  return out->size > 0 ? check(c->api, get(c->program, out->bytes)) : PTXVM_OK;
}

static ptxvm_status unsupported_arch(const nvrtc_api *api, const jit_job *job) {
  int archs[128];
  int count = 0;
  if (api->GetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > (int)COUNT_OF(archs) ||
      api->GetSupportedArchs(archs) != NVRTC_SUCCESS)
    count = 0;
  strbuf known = {0};
  for (int i = 0; i < count; i++) strbuf_printf(&known, " sm_%d", archs[i]);
  image_arch arch = {0};
  image_arch_parse(job->settings->arch.text, &arch);
  error_record(PTXVM_ERROR_UNSUPPORTED,
               "NVRTC %d.%d cannot compile for %s; it knows%s. For that GPU, %s",
               api->version / 100, api->version % 100, job->settings->arch.text,
               strbuf_text(&known), jit_release_remedy(arch, jit_toolkit_driver()));
  strbuf_free(&known);
  return PTXVM_ERROR_UNSUPPORTED;
}

static const char HOST_FUNCTION_ERROR[] = "host functions are not allowed";

static bool shows_host_code(const char *log) {
  static const char *const SIGNS[] = {HOST_FUNCTION_ERROR, "source file \"iostream\"",
                                      "source file \"vector\"", "source file \"string\""};
  for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
    if (strstr(log, SIGNS[i])) return true;
  return false;
}

static ptxvm_status explain_failure(const nvrtc_api *api, const jit_job *job, nvrtcResult result,
                                    const char *log) {
  if (result == NVRTC_ERROR_OUT_OF_MEMORY || !log[0]) return check(api, result);
  if (result == NVRTC_ERROR_INVALID_OPTION && strstr(log, "--gpu-architecture"))
    return unsupported_arch(api, job);
  strbuf text = {0};
  strbuf_puts(&text, log);
  if (job->nvrtc->include_dir_count == 0 && strstr(log, "open source file")) {
    strbuf_printf(
        &text, "CUDA's own headers were not found, of release %d. Looked in:", api->version / 100);
    jit_toolkit_describe_search(&text);
  }
  if (shows_host_code(log))
    strbuf_puts(&text, "NVRTC compiles only device code. Put the host's code and headers between "
                       "#ifndef __CUDACC_RTC__ and #endif.\n");
  char summary[PATH_MAX];
  snprintf(summary, sizeof summary, "%s did not compile", job->settings->options.file_name);
  ptxvm_status status = jit_fail_with_log(summary, text.failed ? log : strbuf_text(&text));
  strbuf_free(&text);
  return status;
}

static ptxvm_status run_compiler(const jit_job *job, compilation *c) {
  const ptxvm_compile_options *options = &job->settings->options;
  char folder[PATH_MAX];
  bool has_folder = c->api->version < FIRST_WITHOUT_STD_FOLDER && jit_std_folder_prepare(folder);
  TRY(build_flags(job, c->api->version, has_folder ? folder : NULL, &c->flags));
  TRY(create_program(c->api, job, !has_folder, &c->program));
  for (size_t i = 0; i < options->name_count; i++)
    TRY(check(c->api, c->api->AddNameExpression(c->program, options->names[i])));
  nvrtcResult result =
      c->api->CompileProgram(c->program, (int)c->flags.count, jit_list_items(&c->flags));
  TRY(fetch(c, c->api->GetProgramLogSize, c->api->GetProgramLog, &c->log));
  jit_log_drop_redefinitions(c->log.bytes);
  return result == NVRTC_SUCCESS ? PTXVM_OK : explain_failure(c->api, job, result, c->log.bytes);
}

static ptxvm_status fetch_products(const ptxvm_compile_options *options, compilation *c) {
  for (size_t i = 0; i < options->name_count; i++) {
    const char *lowered = NULL;
    if (c->api->GetLoweredName(c->program, options->names[i], &lowered) != NVRTC_SUCCESS)
      return error_set(PTXVM_ERROR_COMPILE, "'%s' names no kernel or variable", options->names[i]);
    jit_list_add(&c->lowered_names, lowered);
  }
  TRY(jit_list_status(&c->lowered_names));
  if (options->output == PTXVM_OUTPUT_LTO_IR)
    return fetch(c, c->api->GetLTOIRSize, c->api->GetLTOIR, &c->binary);
  TRY(fetch(c, c->api->GetPTXSize, c->api->GetPTX, &c->ptx));
  TRY(jit_mend_quoted_paths(&c->ptx.bytes));
  c->ptx.size = strlen(c->ptx.bytes);
  if (options->output == PTXVM_OUTPUT_PTX) return PTXVM_OK;
  return fetch(c, c->api->GetCUBINSize, c->api->GetCUBIN, &c->binary);
}

static ptxvm_status compile_to_record(const jit_job *job, compilation *c, jit_record *record) {
  const ptxvm_compile_options *options = &job->settings->options;
  TRY(run_compiler(job, c));
  TRY(fetch_products(options, c));
  const product *code = options->output == PTXVM_OUTPUT_PTX ? &c->ptx : &c->binary;
  if (code->size == 0)
    return error_set(PTXVM_ERROR_COMPILE, "with these flags, NVRTC made no code from %s",
                     options->file_name);
  const ptxvm_image_info info = {
      .kind = options->output,
      .arch = job->settings->arch.text,
      .code = code->bytes,
      .code_size = code->size,
      .ptx = c->ptx.bytes,
      .ptx_size = c->ptx.size,
      .log = c->log.bytes,
      .names = options->names,
      .lowered_names = jit_list_items(&c->lowered_names),
      .name_count = options->name_count,
      .header_paths = jit_list_items(&job->dependencies->files),
      .header_path_count = job->dependencies->files.count,
  };
  return jit_record_make(&info, options->file_name, job->key, record);
}

static void compilation_free(compilation *c) {
  if (c->program) c->api->DestroyProgram(&c->program);
  jit_list_free(&c->flags);
  jit_list_free(&c->lowered_names);
  mem_free(c->log.bytes);
  mem_free(c->ptx.bytes);
  mem_free(c->binary.bytes);
  *c = (compilation){.api = c->api};
}

// Many kernels include <cuda.h>, for its types or from habit, and NVRTC refuses the host functions
// that it declares. They do no harm when they are taken for the device's.
static const char *flag_for_driver_header(const char *log) {
  const char *place = strstr(log, "/cuda.h(");
  return place && strstr(place, HOST_FUNCTION_ERROR) ? "--device-as-default-execution-space" : NULL;
}

// Each looks for one kind of failure in a log, and gives the flag that cures it, or NULL.
static const char *(*const CURES[])(const char *log) = {
    flag_for_driver_header, jit_std_flag_for_failure, jit_std_flag_for_ambiguity};

ptxvm_status jit_nvrtc_compile(const jit_job *job, jit_record *record) {
  nvrtc_api api;
  TRY(load(job->nvrtc, &api));
  compilation c = {.api = &api};
  const char *cures[COUNT_OF(CURES)];
  size_t cure_count = 0;
  ptxvm_status status = compile_to_record(job, &c, record);
  for (size_t i = 0; i < COUNT_OF(CURES) && status == PTXVM_ERROR_COMPILE && c.log.bytes; i++) {
    if (!(cures[cure_count] = CURES[i](c.log.bytes))) continue;
    compilation_free(&c);
    jit_list_add_all(&c.flags, cures, ++cure_count);
    status = compile_to_record(job, &c, record);
  }
  compilation_free(&c);
  return status;
}
