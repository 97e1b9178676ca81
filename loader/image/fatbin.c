// Lists a fatbin's entries.
#include "loader/image/fatbin.h"

#include "base/mem.h"
#include "loader/image/bytes.h"
#include "loader/image/fatbin_format.h"
#include <inttypes.h>

static image_format format_of_kind(unsigned kind) {
  switch (kind) {
  case KIND_PTX: return IMAGE_PTX;
  case KIND_CUBIN: return IMAGE_CUBIN;
  case KIND_LTOIR: return IMAGE_LTOIR;
  default: return IMAGE_UNKNOWN;
  }
}

static fatbin_entry decode_entry(const uint8_t *header, uint64_t offset) {
  uint64_t flags = bytes_u64(header + ENTRY_FLAGS);
  fatbin_entry entry = {
      .format = format_of_kind(bytes_u16(header + ENTRY_KIND)),
      .arch.sm = bytes_u32(header + ENTRY_SM),
      .version_major = bytes_u16(header + ENTRY_VERSION_MAJOR),
      .version_minor = bytes_u16(header + ENTRY_VERSION_MINOR),
      .opaque = (flags & FLAG_ENCODED) || bytes_u64(header + ENTRY_ENCODING_KEY) != 0,
      .header_offset = offset,
      .payload_offset = offset + bytes_u32(header + ENTRY_HEADER_SIZE),
      .stored_size = bytes_u64(header + ENTRY_PADDED_SIZE),
      .expanded_size = bytes_u64(header + ENTRY_PADDED_SIZE),
  };
  if (flags & FLAG_FAMILY_SPECIFIC) entry.arch.suffix = 'f';
  if (flags & FLAG_ARCH_SPECIFIC) entry.arch.suffix = 'a';
  if (flags & (FLAG_LZ4 | FLAG_ZSTD)) {
    entry.compression = (flags & FLAG_ZSTD) ? FATBIN_ZSTD : FATBIN_LZ4;
    entry.stored_size = bytes_u32(header + ENTRY_COMPRESSED_SIZE);
    entry.expanded_size = bytes_u64(header + ENTRY_EXPANDED_SIZE);
  }
  return entry;
}

// Finds the name and the options, which must lie inside the entry's header.
static bool locate_strings(const image_source *source, const uint8_t *header, fatbin_entry *entry,
                           image_fault *fault) {
  uint64_t start = entry->header_offset;
  uint32_t header_size = bytes_u32(header + ENTRY_HEADER_SIZE);
  uint32_t options = bytes_u32(header + ENTRY_OPTIONS);
  uint8_t place[8] = {0};
  if (options != 0) {
    if (!image_range_fits(options, sizeof place, header_size))
      return image_damaged(fault, start, "a fatbin entry's options lie outside its header");
    if (!image_source_read(source, start + options, sizeof place, place, fault)) return false;
  }
  entry->options_offset = start + bytes_u32(place);
  entry->options_size = bytes_u32(place + 4);
  entry->name_offset = start + bytes_u32(header + ENTRY_NAME_OFFSET);
  entry->name_size = bytes_u32(header + ENTRY_NAME_SIZE);
  if (!image_range_fits(entry->options_offset, entry->options_size, entry->payload_offset) ||
      !image_range_fits(entry->name_offset, entry->name_size, entry->payload_offset))
    return image_damaged(fault, start, "a fatbin entry's name or options lie outside its header");
  if (entry->format == IMAGE_CUBIN) entry->options_size = 0; // binary compatibility attributes
  return true;
}

// Reads the entry at *offset, and moves *offset to the next.
static bool read_entry(const image_source *source, uint64_t *offset, uint64_t end,
                       fatbin_entry *entry, image_fault *fault) {
  uint8_t header[ENTRY_FIXED_SIZE];
  if (!image_range_fits(*offset, sizeof header, end))
    return image_damaged(fault, *offset, "truncated: a fatbin entry's header is cut short");
  if (!image_source_read(source, *offset, sizeof header, header, fault)) return false;
  if (bytes_u16(header + ENTRY_FORMAT_VERSION) >> 8 != 1)
    return image_damaged(fault, *offset, "a fatbin entry should start here, and none does");
  uint32_t header_size = bytes_u32(header + ENTRY_HEADER_SIZE);
  uint64_t padded_size = bytes_u64(header + ENTRY_PADDED_SIZE);
  if (header_size < ENTRY_FIXED_SIZE) {
    return image_damaged(fault, *offset,
                         "a fatbin entry's header claims %" PRIu32
                         " bytes, under the %d that it needs",
                         header_size, ENTRY_FIXED_SIZE);
  }
  *entry = decode_entry(header, *offset);
  if (!image_range_fits(entry->payload_offset, padded_size, end)) {
    return image_damaged(fault, *offset,
                         "truncated: the fatbin's %s entry for %s has %" PRIu64
                         " bytes at 0x%" PRIx64 ", but the data ends at 0x%" PRIx64,
                         image_format_name(entry->format), image_arch_format(entry->arch).text,
                         padded_size, entry->payload_offset, end);
  }
  if (entry->stored_size > padded_size) {
    return image_damaged(fault, *offset,
                         "a fatbin entry of %" PRIu64 " bytes claims to hold %" PRIu64
                         " compressed bytes",
                         padded_size, entry->stored_size);
  }
  *offset = entry->payload_offset + padded_size;
  return locate_strings(source, header, entry, fault);
}

static bool append_entry(fatbin *bin, size_t *capacity, const fatbin_entry *entry,
                         image_fault *fault) {
  if (mem_reserve(&bin->entries, capacity, bin->entry_count + 1, sizeof *entry) != PTXVM_OK)
    return image_no_memory(fault);
  bin->entries[bin->entry_count++] = *entry;
  return true;
}

static bool read_header(const image_source *source, uint64_t end, fatbin *bin, image_fault *fault) {
  uint8_t header[FATBIN_HEADER_SIZE];
  if (!image_range_fits(bin->offset, sizeof header, end))
    return image_damaged(fault, bin->offset, "truncated: the fatbin's header is cut short");
  if (!image_source_read(source, bin->offset, sizeof header, header, fault)) return false;
  if (bytes_u32(header) != FATBIN_MAGIC)
    return image_damaged(fault, bin->offset, "no fatbin starts here: the magic number is wrong");
  unsigned version = bytes_u16(header + HEADER_VERSION);
  unsigned own_size = bytes_u16(header + HEADER_OWN_SIZE);
  if (version != 1 || own_size != FATBIN_HEADER_SIZE) {
    return image_damaged(fault, bin->offset + HEADER_VERSION,
                         "the fatbin's header has version %u and size %u, not 1 and %u", version,
                         own_size, FATBIN_HEADER_SIZE);
  }
  uint64_t content_size = bytes_u64(header + HEADER_CONTENT_SIZE);
  if (content_size > (uint64_t)INT64_MAX - bin->offset)
    return image_damaged(fault, bin->offset + HEADER_CONTENT_SIZE,
                         "the fatbin's size is impossible");
  bin->size = FATBIN_HEADER_SIZE + content_size;
  return true;
}

bool fatbin_read(const image_source *source, uint64_t offset, uint64_t end, fatbin *bin,
                 image_fault *fault) {
  *bin = (fatbin){.offset = offset};
  if (!read_header(source, end, bin, fault)) return false;
  uint64_t claimed_end = offset + bin->size;
  uint64_t stop = claimed_end < end ? claimed_end : end;
  size_t capacity = 0;
  for (uint64_t at = offset + FATBIN_HEADER_SIZE; at < stop;) {
    fatbin_entry entry;
    if (!read_entry(source, &at, stop, &entry, fault)) return false;
    if (!append_entry(bin, &capacity, &entry, fault)) return false;
  }
  if (claimed_end <= end) return true;
  return image_damaged(fault, end,
                       "truncated: the fatbin at 0x%" PRIx64 " has %" PRIu64
                       " bytes, but only %" PRIu64 " are there",
                       offset, bin->size, end - offset);
}

bool fatbin_is_header(const uint8_t bytes[FATBIN_SIGNATURE_SIZE]) {
  return bytes_u32(bytes) == FATBIN_MAGIC && bytes_u16(bytes + HEADER_VERSION) == 1 &&
         bytes_u16(bytes + HEADER_OWN_SIZE) == FATBIN_HEADER_SIZE;
}

bool fatbin_is_entry_header(const uint8_t bytes[FATBIN_SIGNATURE_SIZE]) {
  uint32_t header_size = bytes_u32(bytes + ENTRY_HEADER_SIZE);
  return bytes_u16(bytes + ENTRY_FORMAT_VERSION) == 0x0101 &&
         format_of_kind(bytes_u16(bytes + ENTRY_KIND)) != IMAGE_UNKNOWN &&
         header_size >= ENTRY_FIXED_SIZE && header_size <= UINT16_MAX && header_size % 8 == 0;
}

bool fatbin_read_entries(const image_source *source, uint64_t offset, uint64_t end, fatbin *bin,
                         image_fault *fault) {
  *bin = (fatbin){.offset = offset};
  size_t capacity = 0;
  uint8_t signature[FATBIN_SIGNATURE_SIZE];
  for (uint64_t at = offset; image_range_fits(at, sizeof signature, end); bin->size = at - offset) {
    if (!image_source_read(source, at, sizeof signature, signature, fault)) return false;
    if (!fatbin_is_entry_header(signature)) break;
    fatbin_entry entry;
    if (!read_entry(source, &at, end, &entry, fault)) return false;
    if (!append_entry(bin, &capacity, &entry, fault)) return false;
  }
  return true;
}

void fatbin_free(fatbin *bin) {
  mem_free(bin->entries);
  *bin = (fatbin){0};
}
