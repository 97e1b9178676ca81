// Writes and checks records.
#include "loader/jit/record.h"

#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/strbuf.h"

enum section {
  SECTION_CODE,
  SECTION_PTX, // Empty where the code is the PTX, or there is none.
  SECTION_LOG,
  SECTION_ARCH,
  SECTION_FILE_NAME,
  SECTION_NAMES, // This and the next two are lists: each string ends in a NUL.
  SECTION_LOWERED_NAMES,
  SECTION_HEADER_PATHS,
  SECTION_COUNT
};

// Each section is followed by NULs up to the next multiple of this, and by at least one.
enum { SECTION_ALIGNMENT = 16 };

static const char MAGIC[8] = {'P', 'T', 'X', 'V', 'M', 'J', 'I', 'T'};

typedef struct record_header {
  char magic[sizeof MAGIC];
  uint32_t version;
  uint32_t kind;
  jit_digest checksum; // Of the two fields above and of all that follows.
  jit_digest key;
  uint64_t sizes[SECTION_COUNT];
} record_header;

_Static_assert(sizeof(record_header) % SECTION_ALIGNMENT == 0, "a cubin must be aligned");

static uint64_t padded(uint64_t size) { return round_up(size + 1, SECTION_ALIGNMENT); }

static jit_digest checksum(const char *bytes, size_t size) {
  jit_digest sum = {0};
  jit_digest_add(&sum, bytes, offsetof(record_header, checksum));
  jit_digest_add(&sum, bytes + offsetof(record_header, key), size - offsetof(record_header, key));
  return sum;
}

// ---- Reading ----

typedef struct span {
  const char *start;
  size_t size;
} span;

static ptxvm_status damaged(const char *reason) {
  return error_set(PTXVM_ERROR_BAD_FORMAT, "the cache entry %s", reason);
}

static ptxvm_status split_sections(const jit_record *record, const record_header *header,
                                   span sections[SECTION_COUNT]) {
  size_t at = sizeof *header;
  for (int i = 0; i < SECTION_COUNT; i++) {
    uint64_t size = header->sizes[i];
    if (size >= record->size || padded(size) > record->size - at || record->bytes[at + size])
      return damaged("has a section that does not fit");
    sections[i] = (span){record->bytes + at, size};
    at += padded(size);
  }
  return PTXVM_OK;
}

// Counts a list's strings, and notes them if there is a place to.
static size_t split_list(span list, const char **strings) {
  size_t count = 0;
  for (const char *at = list.start; at < list.start + list.size; at += strlen(at) + 1, count++)
    if (strings) strings[count] = at;
  return count;
}

static ptxvm_status index_lists(jit_record *record, const span sections[SECTION_COUNT]) {
  ptxvm_image_info *info = &record->info;
  size_t names = split_list(sections[SECTION_NAMES], NULL);
  size_t paths = split_list(sections[SECTION_HEADER_PATHS], NULL);
  if (split_list(sections[SECTION_LOWERED_NAMES], NULL) != names)
    return damaged("has names without symbols");
  const char **strings = (const char **)mem_calloc(2 * names + paths, sizeof *strings);
  if (!strings) return PTXVM_ERROR_OUT_OF_MEMORY;
  record->strings = strings;
  info->names = strings;
  info->lowered_names = strings + names;
  info->header_paths = strings + 2 * names;
  info->name_count = split_list(sections[SECTION_NAMES], strings);
  split_list(sections[SECTION_LOWERED_NAMES], strings + names);
  info->header_path_count = split_list(sections[SECTION_HEADER_PATHS], strings + 2 * names);
  return PTXVM_OK;
}

static ptxvm_status index_record(jit_record *record) {
  record_header header;
  memcpy(&header, record->bytes, sizeof header);
  span sections[SECTION_COUNT];
  TRY(split_sections(record, &header, sections));
  span ptx = sections[header.kind == PTXVM_OUTPUT_PTX ? SECTION_CODE : SECTION_PTX];
  record->key = header.key;
  record->file_name = sections[SECTION_FILE_NAME].start;
  record->info = (ptxvm_image_info){
      .kind = (ptxvm_output)header.kind,
      .arch = sections[SECTION_ARCH].start,
      .code = sections[SECTION_CODE].start,
      .code_size = sections[SECTION_CODE].size,
      .ptx = ptx.size > 0 ? ptx.start : NULL,
      .ptx_size = ptx.size,
      .log = sections[SECTION_LOG].start,
  };
  return index_lists(record, sections);
}

// For a block that is known to be whole.
static ptxvm_status take_block(char *bytes, size_t size, jit_record *record) {
  *record = (jit_record){.size = size};
  record->bytes = bytes;
  ptxvm_status status = bytes ? index_record(record) : PTXVM_ERROR_OUT_OF_MEMORY;
  if (status != PTXVM_OK) jit_record_free(record);
  return status;
}

static ptxvm_status check_block(const char *bytes, size_t size) {
  record_header header;
  if (size < sizeof header) return damaged("is cut short");
  memcpy(&header, bytes, sizeof header);
  if (memcmp(header.magic, MAGIC, sizeof MAGIC) != 0 || header.version != JIT_RECORD_VERSION)
    return damaged("is of another format");
  if (!jit_digest_equal(checksum(bytes, size), header.checksum))
    return damaged("fails its checksum");
  return PTXVM_OK;
}

ptxvm_status jit_record_adopt(char *bytes, size_t size, jit_record *record) {
  *record = (jit_record){0};
  ptxvm_status status = check_block(bytes, size);
  if (status == PTXVM_OK) return take_block(bytes, size, record);
  mem_free(bytes);
  return status;
}

ptxvm_status jit_record_copy(const jit_record *from, jit_record *to) {
  return take_block(mem_dup(from->bytes, from->size), from->size, to);
}

void jit_record_free(jit_record *record) {
  mem_free(record->bytes);
  mem_free((void *)record->strings);
  *record = (jit_record){0};
}

// ---- Writing ----

static uint64_t end_section(strbuf *block, size_t size) {
  static const char ZEROS[SECTION_ALIGNMENT] = {0};
  strbuf_append(block, ZEROS, padded(size) - size);
  return size;
}

static uint64_t put_bytes(strbuf *block, const void *data, size_t size) {
  if (size > 0) strbuf_append(block, data, size);
  return end_section(block, size);
}

static uint64_t put_text(strbuf *block, const char *text) {
  return put_bytes(block, text, strlen(text));
}

static uint64_t put_list(strbuf *block, const char *const *strings, size_t count) {
  size_t size = 0;
  for (size_t i = 0; i < count; i++) {
    strbuf_append(block, strings[i], strlen(strings[i]) + 1);
    size += strlen(strings[i]) + 1;
  }
  return end_section(block, size);
}

ptxvm_status jit_record_make(const ptxvm_image_info *info, const char *file_name, jit_digest key,
                             jit_record *record) {
  record_header header = {.version = JIT_RECORD_VERSION, .kind = info->kind, .key = key};
  memcpy(header.magic, MAGIC, sizeof MAGIC);
  strbuf block = {0};
  strbuf_append(&block, &header, sizeof header);
  uint64_t *sizes = header.sizes;
  sizes[SECTION_CODE] = put_bytes(&block, info->code, info->code_size);
  sizes[SECTION_PTX] =
      put_bytes(&block, info->ptx, info->kind == PTXVM_OUTPUT_PTX ? 0 : info->ptx_size);
  sizes[SECTION_LOG] = put_text(&block, info->log);
  sizes[SECTION_ARCH] = put_text(&block, info->arch);
  sizes[SECTION_FILE_NAME] = put_text(&block, file_name);
  sizes[SECTION_NAMES] = put_list(&block, info->names, info->name_count);
  sizes[SECTION_LOWERED_NAMES] = put_list(&block, info->lowered_names, info->name_count);
  sizes[SECTION_HEADER_PATHS] = put_list(&block, info->header_paths, info->header_path_count);

  size_t size = block.length;
  char *bytes = strbuf_take(&block);
  if (bytes) {
    memcpy(bytes, &header, sizeof header);
    header.checksum = checksum(bytes, size);
    memcpy(bytes, &header, sizeof header);
  }
  return take_block(bytes, size, record);
}
