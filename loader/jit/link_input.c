// Brings each kind of link input to a form that the linkers take.
#include "loader/jit/link_input.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"
#include "loader/image/fatbin.h"
#include "loader/jit/image.h"
#include "loader/jit/quoted_paths.h"
#include "loader/jit/source.h"

static void use_record(jit_link_input *input) {
  static const image_format FORMATS[] = {[PTXVM_OUTPUT_CUBIN] = IMAGE_CUBIN,
                                         [PTXVM_OUTPUT_PTX] = IMAGE_PTX,
                                         [PTXVM_OUTPUT_LTO_IR] = IMAGE_LTOIR};
  const ptxvm_image_info *info = &input->record.info;
  input->part.format = FORMATS[info->kind];
  input->part.data = info->code;
  input->part.size = info->code_size;
  input->ptx = info->ptx;
  input->ptx_size = info->ptx_size;
}

static ptxvm_status read_bytes(const ptxvm_link_input *given, jit_link_input *input) {
  jit_link_part *part = &input->part;
  if (!given->data && !given->path)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s has no image, data or path", part->name);
  if (!given->data) return file_read(given->path, JIT_MOST_INPUT_BYTES, &input->bytes, &part->size);
  part->size = given->size ? given->size : strlen(given->data);
  if (part->size > JIT_MOST_INPUT_BYTES)
    return error_set(PTXVM_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", part->name,
                     JIT_MOST_INPUT_BYTES);
  input->bytes = mem_strndup(given->data, part->size);
  return input->bytes ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

// ptxas refuses a byte order mark, and any other byte past ASCII even in a comment.
static ptxvm_status use_ptx(jit_link_input *input) {
  TRY(jit_source_check_text(input->part.name, input->bytes, input->part.size));
  TRY(jit_mend_quoted_paths(&input->bytes));
  char *text = input->bytes + text_bom_length(input->bytes, input->part.size);
  for (char *at = text; *at; at++)
    if ((unsigned char)*at >= 0x80) *at = '?';
  text_mend_line_ends(text);
  input->part.data = input->ptx = text;
  input->part.size = input->ptx_size = strlen(text);
  return PTXVM_OK;
}

static ptxvm_status find_fatbin_ptx(jit_link_input *input, const jit_settings *settings) {
  image_source source = image_source_of_memory(input->bytes, input->part.size);
  image_arch arch = {0};
  image_arch_parse(settings->arch.text, &arch);
  fatbin bin;
  image_fault fault;
  image_buffer text = {0};
  char why[256];
  bool ok = fatbin_read(&source, 0, source.size, &bin, &fault);
  const fatbin_entry *entry =
      ok ? fatbin_pick(&bin, arch.sm, FATBIN_PICK_PTX, why, sizeof why) : NULL;
  if (entry) ok = fatbin_expand(&source, entry, JIT_MOST_INPUT_BYTES, &text, &fault);
  if (entry && ok) input->ptx = input->made_ptx = mem_strndup((char *)text.bytes, text.size);
  input->ptx_size = text.size;
  image_buffer_free(&text);
  fatbin_free(&bin);
  if (!ok) return image_fault_raise(&fault, input->part.name);
  return entry && !input->ptx ? PTXVM_ERROR_OUT_OF_MEMORY : PTXVM_OK;
}

static ptxvm_status use_binary(jit_link_input *input, const jit_settings *settings) {
  image_fault fault;
  if (!image_validate(input->bytes, input->part.size, &fault))
    return image_fault_raise(&fault, input->part.name);
  return input->part.format == IMAGE_FATBIN ? find_fatbin_ptx(input, settings) : PTXVM_OK;
}

static bool has_suffix(const char *name, const char *suffix) {
  const char *dot = strrchr(name, '.');
  return dot && strcmp(dot, suffix) == 0;
}

static ptxvm_status use_bitcode(jit_link_input *input) {
  const char *slash = strrchr(input->part.name, '/');
  input->is_libdevice = text_starts_with(slash ? slash + 1 : input->part.name, "libdevice");
  if (input->is_libdevice) return PTXVM_OK;
  return error_set(PTXVM_ERROR_UNSUPPORTED,
                   "%s is LLVM bitcode, and only libdevice's is linked: compile it to PTX with llc",
                   input->part.name);
}

ptxvm_status jit_link_input_read(const ptxvm_link_input *given, size_t position,
                                 const jit_settings *settings, jit_link_input *input) {
  *input = (jit_link_input){0};
  snprintf(input->name, sizeof input->name, "input%zu", position);
  jit_link_part *part = &input->part;
  part->name = given->path ? given->path : input->name;
  if (given->image.bits) {
    TRY(jit_image_copy_record(given->image, &input->record));
    if (!given->path) part->name = input->record.file_name;
    use_record(input);
    return PTXVM_OK;
  }
  TRY(read_bytes(given, input));
  part->data = input->bytes;
  part->format = image_recognise(input->bytes, part->size);
  if (part->format == IMAGE_UNKNOWN && text_starts_with(input->bytes, "BC\xc0\xde"))
    return use_bitcode(input);
  // PTX that starts wrongly deserves PTX's error, not C++'s.
  if (part->format == IMAGE_UNKNOWN && has_suffix(part->name, ".ptx")) {
    TRY(jit_source_check_text(part->name, input->bytes, part->size));
    return error_set(PTXVM_ERROR_BAD_FORMAT, "%s is %s", part->name,
                     part->size ? "not PTX, which starts with .version" : "empty");
  }
  switch (part->format) {
  case IMAGE_UNKNOWN: return jit_source_check_text(part->name, input->bytes, part->size);
  case IMAGE_PTX: return use_ptx(input);
  case IMAGE_CUBIN:
  case IMAGE_FATBIN: return use_binary(input, settings);
  default: return PTXVM_OK;
  }
}

ptxvm_status jit_link_input_compile(jit_link_input *input, const jit_settings *settings) {
  jit_settings named = *settings;
  named.options.file_name = input->part.name;
  TRY(jit_source_compile(input->bytes, &named, &input->record));
  use_record(input);
  return PTXVM_OK;
}

void jit_link_input_free(jit_link_input *input) {
  mem_free(input->bytes);
  mem_free(input->made_ptx);
  jit_record_free(&input->record);
}
