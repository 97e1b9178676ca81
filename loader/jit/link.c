// Links inputs into one image. Each source is compiled and cached alone, so that an edit recompiles
// only its own file; the link is then cached by the bytes of its parts.
//
// nvJitLink makes cubins, and PTX from LTO IR. Other links to PTX use the project's own linker.
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "loader/jit/cache.h"
#include "loader/jit/clashes.h"
#include "loader/jit/diagnostics.h"
#include "loader/jit/image.h"
#include "loader/jit/libdevice.h"
#include "loader/jit/link_input.h"
#include "loader/jit/raw_flags.h"
#include "ptx/link.h"
#include "ptx/own_lines.h"
#include "ptx/place.h"

typedef struct link_work {
  jit_settings settings;
  jit_link_input *inputs; // With room for libdevice.
  jit_link_part *parts;
  size_t count;
  bool compiled_afresh;

  strbuf code, ptx, log;
  jit_list names, lowered_names, header_paths;
} link_work;

static bool is_source(const jit_link_input *input) { return input->part.format == IMAGE_UNKNOWN; }

static size_t count_format(const link_work *work, image_format format) {
  size_t count = 0;
  for (size_t i = 0; i < work->count; i++) count += work->inputs[i].part.format == format;
  return count;
}

// ---- The parts ----

// PTX cannot be mixed with LTO IR in a link to PTX, so there LTO is dropped rather than refused.
static bool can_use_lto(const link_work *work) {
  size_t with_ir = count_format(work, IMAGE_UNKNOWN) + count_format(work, IMAGE_LTOIR);
  if (work->settings.options.output == PTXVM_OUTPUT_PTX) return with_ir == work->count;
  return with_ir + count_format(work, IMAGE_FATBIN) + count_format(work, IMAGE_HOST_ELF) +
             count_format(work, IMAGE_ARCHIVE) >
         0;
}

// Where the caller names no target, PTX that the default one cannot run brings its own.
static void adopt_ptx_target(link_work *work) {
  const char *named = work->settings.options.arch;
  for (size_t i = 0; i < work->count && !(named && named[0]); i++) {
    const jit_link_part *part = &work->inputs[i].part;
    ptx_error error;
    ptx_module *module =
        part->format == IMAGE_PTX ? ptx_parse(part->data, part->size, "", &error) : NULL;
    if (!module) continue;
    const image_arch wanted = {module->target.sm, module->target.suffix};
    image_arch chosen = {0};
    image_arch_parse(work->settings.arch.text, &chosen);
    if (wanted.sm > chosen.sm || (wanted.sm == chosen.sm && wanted.suffix))
      work->settings.arch = image_arch_format(wanted);
    ptx_module_free(module);
  }
}

static ptxvm_status compile_sources(link_work *work) {
  work->settings.options.lto &= can_use_lto(work);
  jit_settings settings = work->settings;
  settings.options.relocatable = settings.is_for_link = true;
  if (settings.options.lto) settings.options.output = PTXVM_OUTPUT_LTO_IR;
  for (jit_link_input *input = work->inputs; input < work->inputs + work->count; input++) {
    if (!is_source(input)) continue;
    TRY(jit_link_input_compile(input, &settings));
    work->compiled_afresh |= !input->record.info.from_cache;
    settings.options.name_count = 0;
  }
  work->settings.options.lto &= can_use_lto(work); // A source may have come out as PTX.
  return PTXVM_OK;
}

static ptxvm_status add_libdevice(link_work *work) {
  jit_link_input *added = &work->inputs[work->count];
  ptxvm_status status = jit_libdevice_build(work->inputs, work->count, &work->settings, added);
  if (status != PTXVM_OK || !added->ptx) {
    jit_link_input_free(added);
    return status;
  }
  work->compiled_afresh |= !added->record.info.from_cache;
  work->count++;
  return PTXVM_OK;
}

// A link moves the lines of a file of PTX, so line information must say where they were.
static bool gets_own_lines(const link_work *work, const jit_link_input *input) {
  return work->settings.options.output == PTXVM_OUTPUT_PTX && input->part.format == IMAGE_PTX &&
         ptx_is_file_name(input->part.name) && jit_flags_ask_for_lines(&work->settings.options);
}

static ptxvm_status add_own_lines(jit_link_input *input) {
  strbuf marked = {0};
  ptx_add_own_lines((ptx_span){input->ptx, input->ptx_size}, input->part.name, &marked);
  ptxvm_status status = strbuf_status(&marked);
  if (status != PTXVM_OK || marked.length == 0) {
    strbuf_free(&marked);
    return status;
  }
  input->ptx = input->made_ptx = marked.data;
  input->ptx_size = marked.length;
  return PTXVM_OK;
}

static ptxvm_status gather_facts(link_work *work) {
  for (size_t i = 0; i < work->count; i++) {
    const ptxvm_image_info *info = &work->inputs[i].record.info;
    work->parts[i] = work->inputs[i].part;
    if (info->log) strbuf_puts(&work->log, info->log);
    jit_list_add_all(&work->names, info->names, info->name_count);
    jit_list_add_all(&work->lowered_names, info->lowered_names, info->name_count);
    for (size_t h = 0; h < info->header_path_count; h++)
      if (!jit_list_contains(&work->header_paths, info->header_paths[h]))
        jit_list_add(&work->header_paths, info->header_paths[h]);
  }
  TRY(jit_list_status(&work->names));
  TRY(jit_list_status(&work->lowered_names));
  TRY(jit_list_status(&work->header_paths));
  return strbuf_status(&work->log);
}

// ---- The link ----

static ptxvm_status report_ptx_error(const link_work *work, const ptx_error *error) {
  if (error->kind == PTX_ERROR_MEMORY) return error_no_memory();
  ptxvm_status status = error->kind == PTX_ERROR_LIMIT ? PTXVM_ERROR_LIMIT : PTXVM_ERROR_COMPILE;
  if (error->line == 0) return jit_fail_with_log("linking failed", error->reason);
  error_record(status, "%.*s", (int)strcspn(error->message, "\n"), error->message);
  error_attach_log(error->message);
  for (size_t i = 0; i < work->count; i++) {
    const char *name = work->parts[i].name;
    if (strncmp(error->message, name, strlen(name)) == 0 && error->message[strlen(name)] == ':')
      error_attach_position(name, error->line, error->column);
  }
  return status;
}

static ptxvm_status link_ptx_texts(const link_work *work, strbuf *out) {
  for (size_t i = 0; i < work->count; i++)
    if (!work->inputs[i].ptx)
      return error_set(PTXVM_ERROR_UNSUPPORTED,
                       "%s (%s) holds no PTX for %s, which a link to PTX needs, as the built-in "
                       "machine does: give its source, or compile it to PTX",
                       work->parts[i].name, image_format_name(work->parts[i].format),
                       work->settings.arch.text);
  ptx_link_input *texts = mem_calloc(work->count, sizeof *texts);
  if (!texts) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < work->count; i++)
    texts[i] = (ptx_link_input){work->parts[i].name, work->inputs[i].ptx, work->inputs[i].ptx_size};
  ptx_error error;
  char *linked = ptx_link(texts, work->count, &error);
  mem_free(texts);
  if (!linked) return report_ptx_error(work, &error);
  strbuf_puts(out, linked);
  mem_free(linked);
  return strbuf_status(out);
}

static bool is_all_lto(const link_work *work) {
  return count_format(work, IMAGE_LTOIR) == work->count;
}

static ptxvm_status run_nvjitlink(link_work *work, ptxvm_output kind, strbuf *out) {
  return jit_nvjitlink_link(work->parts, work->count, &work->settings, kind, out, &work->log);
}

static ptxvm_status link_to_ptx(link_work *work, strbuf *out) {
  return is_all_lto(work) ? run_nvjitlink(work, PTXVM_OUTPUT_PTX, out) : link_ptx_texts(work, out);
}

// The PTX beside a cubin only tells the parameters' types, so the image can do without it.
static ptxvm_status link_to_cubin(link_work *work) {
  TRY(jit_check_clashes(work->parts, work->count));
  TRY(run_nvjitlink(work, PTXVM_OUTPUT_CUBIN, &work->code));
  if (work->count == 1 && work->inputs[0].ptx) {
    strbuf_append(&work->ptx, work->inputs[0].ptx, work->inputs[0].ptx_size);
    return strbuf_status(&work->ptx);
  }
  ptxvm_status status = link_to_ptx(work, &work->ptx);
  return status == PTXVM_ERROR_OUT_OF_MEMORY ? status : PTXVM_OK;
}

static ptxvm_status link_to_record(link_work *work, jit_digest key, jit_record *record) {
  ptxvm_output kind = work->settings.options.output;
  for (jit_link_input *input = work->inputs; input < work->inputs + work->count; input++)
    if (gets_own_lines(work, input)) TRY(add_own_lines(input));
  TRY(kind == PTXVM_OUTPUT_PTX ? link_to_ptx(work, &work->code) : link_to_cubin(work));
  const ptxvm_image_info info = {
      .kind = kind,
      .arch = work->settings.arch.text,
      .code = work->code.data,
      .code_size = work->code.length,
      .ptx = work->ptx.data,
      .ptx_size = work->ptx.length,
      .log = strbuf_text(&work->log),
      .names = jit_list_items(&work->names),
      .lowered_names = jit_list_items(&work->lowered_names),
      .name_count = work->names.count,
      .header_paths = jit_list_items(&work->header_paths),
      .header_path_count = work->header_paths.count,
  };
  return jit_record_make(&info, work->parts[0].name, key, record);
}

static ptxvm_status make_key(const link_work *work, jit_digest *key) {
  *key = jit_cache_new_key("link");
  if (work->settings.options.output == PTXVM_OUTPUT_CUBIN || is_all_lto(work)) {
    const jit_tool *linker = NULL;
    TRY(jit_tool_find(JIT_TOOL_NVJITLINK, work->settings.arch.text, &linker));
    jit_digest_add(key, &linker->identity, sizeof linker->identity);
    TRY(jit_nvjitlink_digest(work->parts, work->count, &work->settings, key));
  }
  jit_settings_digest(&work->settings, key);
  for (const jit_link_input *input = work->inputs; input < work->inputs + work->count; input++) {
    jit_digest_add_text(key, input->part.name);
    jit_digest_add(key, input->part.data, input->part.size);
    jit_digest_add(key, &input->record.key, sizeof input->record.key); // For its log and names.
    if (gets_own_lines(work, input)) jit_digest_add_text(key, "own lines");
  }
  return PTXVM_OK;
}

static ptxvm_status find_or_link(link_work *work, jit_record *record) {
  if (work->settings.options.output == PTXVM_OUTPUT_LTO_IR || work->settings.options.relocatable)
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "only one CUDA C++ source can become LTO IR or relocatable code; give other "
                     "inputs to the final link as they are");
  adopt_ptx_target(work);
  TRY(compile_sources(work));
  TRY(add_libdevice(work));
  TRY(gather_facts(work));
  jit_digest key;
  TRY(make_key(work, &key));
  bool use_cache = !work->settings.options.no_cache;
  if (use_cache && jit_cache_find(key, record)) {
    record->info.from_cache = !work->compiled_afresh;
    return PTXVM_OK;
  }
  TRY(link_to_record(work, key, record));
  if (use_cache) jit_cache_store(record);
  return PTXVM_OK;
}

// ---- The public calls ----

static ptxvm_status read_inputs(link_work *work, const ptxvm_link_input *given, size_t count) {
  for (size_t i = 0; i < count; i++) {
    jit_link_input *input = &work->inputs[work->count++];
    TRY(jit_link_input_read(&given[i], i + 1, &work->settings, input));
    if (input->is_libdevice) jit_link_input_free(&work->inputs[--work->count]);
  }
  if (work->count > 0) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "there is nothing to link with libdevice");
}

static ptxvm_status build(link_work *work, bool link_lone_source, jit_record *record) {
  if (link_lone_source || !is_source(&work->inputs[0])) return find_or_link(work, record);
  TRY(jit_link_input_compile(&work->inputs[0], &work->settings));
  *record = work->inputs[0].record;
  work->inputs[0].record = (jit_record){0};
  return PTXVM_OK;
}

static void free_work(link_work *work) {
  for (size_t i = 0; work->inputs && i < work->count; i++) jit_link_input_free(&work->inputs[i]);
  mem_free(work->inputs);
  mem_free(work->parts);
  strbuf_free(&work->code);
  strbuf_free(&work->ptx);
  strbuf_free(&work->log);
  jit_list_free(&work->names);
  jit_list_free(&work->lowered_names);
  jit_list_free(&work->header_paths);
}

static ptxvm_status make_image(const ptxvm_link_input *given, size_t count, bool link_lone_source,
                               const ptxvm_compile_options *options, ptxvm_image *image) {
  if (!image) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "image is NULL");
  *image = (ptxvm_image){0};
  if (!given || count == 0) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "there is no input");
  link_work work = {0};
  TRY(jit_settings_read(options, &work.settings));
  work.inputs = mem_calloc(count + 1, sizeof *work.inputs);
  work.parts = mem_calloc(count + 1, sizeof *work.parts);
  jit_record record;
  ptxvm_status status =
      work.inputs && work.parts ? read_inputs(&work, given, count) : PTXVM_ERROR_OUT_OF_MEMORY;
  if (status == PTXVM_OK) status = build(&work, link_lone_source, &record);
  free_work(&work);
  return status == PTXVM_OK ? jit_image_create(&record, image) : status;
}

ptxvm_status ptxvm_image_link(const ptxvm_link_input *inputs, size_t input_count,
                              const ptxvm_compile_options *options, ptxvm_image *image) {
  return make_image(inputs, input_count, true, options, image);
}

ptxvm_status ptxvm_image_compile_file(const char *path, const ptxvm_compile_options *options,
                                      ptxvm_image *image) {
  return make_image(&(ptxvm_link_input){.path = path}, path ? 1 : 0, false, options, image);
}
