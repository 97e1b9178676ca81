// NVRTC links libdevice into every program, by name alone. So a source that takes a function's
// address gets its code and its true signature, whatever type the source declared.
#include "loader/jit/libdevice.h"

#include "base/error.h"
#include "base/mem.h"
#include "loader/jit/raw_flags.h"
#include "loader/jit/source.h"
#include "ptx/outline.h"

#define PREFIX "__nv_"
#define TABLE "ptxvm_wanted"

static ptx_span name_of(const ptx_item *item) {
  ptx_span head = item->head;
  ptx_span name = {"", 0};
  if (item->kind == PTX_ITEM_FUNCTION || item->kind == PTX_ITEM_VARIABLE)
    ptx_outline_next_name(&head, &name);
  return name;
}

static bool starts_with(ptx_span name, const char *prefix) {
  return name.length > strlen(prefix) && memcmp(name.start, prefix, strlen(prefix)) == 0;
}

// ptxas itself supplies those with the longer prefix.
static bool is_libdevices(const ptx_item *item, ptx_span name) {
  return item->kind == PTX_ITEM_FUNCTION && starts_with(name, PREFIX) &&
         !starts_with(name, PREFIX "ptx_");
}

// Takes off `rest` the next such function that is .extern and named again or, with `defined`, that
// has a body for other modules to call.
static bool next_function(ptx_span *rest, bool defined, ptx_span *name) {
  for (ptx_item item; ptx_outline_next(rest, &item);) {
    *name = name_of(&item);
    if (!is_libdevices(&item, *name)) continue;
    if (defined ? item.has_body && item.linkage != PTX_LINKAGE_INTERNAL
                : item.linkage == PTX_LINKAGE_EXTERN &&
                      memmem(rest->start, rest->length, name->start, name->length))
      return true;
  }
  return false;
}

bool jit_libdevice_is_wanted(const char *ptx, size_t size) {
  ptx_span rest = {ptx, strnlen(ptx, size)};
  ptx_span name;
  return ptx_span_has(rest, PREFIX) && next_function(&rest, false, &name);
}

static void list_functions(const jit_link_input *inputs, size_t count, bool defined,
                           jit_list *names) {
  for (const jit_link_input *input = inputs; input < inputs + count; input++) {
    ptx_span rest = {input->ptx, input->ptx ? strnlen(input->ptx, input->ptx_size) : 0};
    const bool has_had_it = !defined && input->record.info.code; // NVRTC compiled it.
    if (rest.length == 0 || has_had_it || !ptx_span_has(rest, PREFIX)) continue;
    for (ptx_span name; next_function(&rest, defined, &name);)
      jit_list_printf(names, "%.*s", (int)name.length, name.start);
  }
}

// It stays empty where nothing is wanted.
static ptxvm_status write_source(const jit_link_input *inputs, size_t count, strbuf *source) {
  jit_list declared = {0};
  jit_list known = {0};
  strbuf table = {0};
  list_functions(inputs, count, false, &declared);
  if (declared.count > 0) list_functions(inputs, count, true, &known);
  for (size_t i = 0; i < declared.count; i++) {
    const char *name = declared.items[i];
    if (jit_list_contains(&known, name)) continue;
    jit_list_add(&known, name);
    strbuf_printf(source, "extern \"C\" __device__ void %s();\n", name);
    strbuf_printf(&table, "%s, ", name);
  }
  if (table.length > 0)
    strbuf_printf(source, "__device__ void (*" TABLE "[])() = {%s};\n", strbuf_text(&table));
  source->failed |= declared.failed || known.failed || table.failed;
  strbuf_free(&table);
  jit_list_free(&known);
  jit_list_free(&declared);
  return strbuf_status(source);
}

// Of the caller's options, only the arithmetic bears on it.
static ptxvm_status compile(const char *source, const jit_settings *given, jit_record *record) {
  jit_list flags = {0};
  jit_flags_for_arithmetic(&given->options, &flags);
  const jit_settings settings = {.arch = given->arch,
                                 .options = {.size = sizeof settings.options,
                                             .file_name = "libdevice",
                                             .output = PTXVM_OUTPUT_PTX,
                                             .relocatable = true,
                                             .flags = jit_list_items(&flags),
                                             .flag_count = flags.count,
                                             .no_cache = given->options.no_cache}};
  ptxvm_status status = jit_list_status(&flags);
  if (status == PTXVM_OK) status = jit_source_compile(source, &settings, record);
  jit_list_free(&flags);
  return status == PTXVM_OK ? PTXVM_OK : error_prefix("cannot take libdevice from NVRTC");
}

// NVRTC keeps the functions to its module. Being weak, they give way to a cubin's own.
static char *export_functions(const ptxvm_image_info *compiled) {
  strbuf out = {0};
  ptx_span rest = {compiled->ptx, strnlen(compiled->ptx, compiled->ptx_size)};
  for (ptx_item item; ptx_outline_next(&rest, &item);) {
    const ptx_span name = name_of(&item);
    const bool is_asked = is_libdevices(&item, name);
    if (ptx_span_is(name, TABLE) || (is_asked && item.linkage == PTX_LINKAGE_EXTERN)) continue;
    if (is_asked && item.linkage == PTX_LINKAGE_INTERNAL) strbuf_puts(&out, ".weak ");
    strbuf_append(&out, item.text.start, item.text.length);
    strbuf_putc(&out, '\n');
  }
  return strbuf_take(&out);
}

ptxvm_status jit_libdevice_build(const jit_link_input *inputs, size_t count,
                                 const jit_settings *settings, jit_link_input *made) {
  *made = (jit_link_input){0};
  strbuf source = {0};
  ptxvm_status status = write_source(inputs, count, &source);
  const bool is_wanted = source.length > 0;
  if (status == PTXVM_OK && is_wanted) status = compile(source.data, settings, &made->record);
  strbuf_free(&source);
  if (status != PTXVM_OK || !is_wanted) return status;
  made->ptx = made->bytes = export_functions(&made->record.info);
  if (!made->bytes) return PTXVM_ERROR_OUT_OF_MEMORY;
  made->ptx_size = strlen(made->bytes);
  made->part = (jit_link_part){"libdevice", IMAGE_PTX, made->bytes, made->ptx_size};
  return PTXVM_OK;
}
