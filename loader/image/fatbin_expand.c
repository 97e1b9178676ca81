// Expands a fatbin entry's payload: plain, an LZ4 block, or a zstd frame.
#include "loader/image/fatbin.h"

#include <inttypes.h>
#include <limits.h>
#include <lz4.h>
#include <zstd.h>

// The best ratios that the formats can reach. A larger claim is damage, so nothing is allocated.
enum { LZ4_MAX_RATIO = 255, ZSTD_MAX_RATIO = 1 << 15 };

static bool check_expanded_size(size_t size, const fatbin_entry *entry, image_fault *fault) {
  if (size == entry->expanded_size) return true;
  return image_damaged(fault, entry->payload_offset,
                       "the entry expands to %zu bytes, but its header says %" PRIu64, size,
                       entry->expanded_size);
}

static bool expand_zstd(fatbin_expander *expander, const uint8_t *stored, const fatbin_entry *entry,
                        image_buffer *buffer, image_fault *fault) {
  if (!expander->zstd) expander->zstd = ZSTD_createDCtx();
  if (!expander->zstd) return image_no_memory(fault);
  size_t size =
      ZSTD_decompressDCtx(expander->zstd, buffer->bytes, buffer->size, stored, entry->stored_size);
  if (ZSTD_isError(size)) {
    return image_damaged(fault, entry->payload_offset, "the entry's zstd data is damaged: %s",
                         ZSTD_getErrorName(size));
  }
  return check_expanded_size(size, entry, fault);
}

static bool expand_lz4(const uint8_t *stored, const fatbin_entry *entry, image_buffer *buffer,
                       image_fault *fault) {
  int size = -1;
  if (entry->stored_size <= INT_MAX && buffer->size <= INT_MAX) {
    size = LZ4_decompress_safe((const char *)stored, (char *)buffer->bytes, (int)entry->stored_size,
                               (int)buffer->size);
  }
  if (size < 0)
    return image_damaged(fault, entry->payload_offset, "the entry's LZ4 data is damaged");
  return check_expanded_size((size_t)size, entry, fault);
}

static bool decompress(fatbin_expander *expander, const image_source *source,
                       const fatbin_entry *entry, image_buffer *buffer, image_fault *fault) {
  uint64_t max_ratio = entry->compression == FATBIN_LZ4 ? LZ4_MAX_RATIO : ZSTD_MAX_RATIO;
  if (entry->expanded_size / max_ratio > entry->stored_size) {
    return image_damaged(fault, entry->header_offset,
                         "%" PRIu64 " compressed bytes cannot expand to the %" PRIu64
                         " that the entry claims",
                         entry->stored_size, entry->expanded_size);
  }
  if (!source->memory && !image_source_load(source, entry->payload_offset, entry->stored_size,
                                            &expander->stored, fault))
    return false;
  const uint8_t *stored =
      source->memory ? source->memory + entry->payload_offset : expander->stored.bytes;
  if (!image_buffer_resize(buffer, entry->expanded_size, fault)) return false;
  if (entry->compression == FATBIN_LZ4) return expand_lz4(stored, entry, buffer, fault);
  return expand_zstd(expander, stored, entry, buffer, fault);
}

bool fatbin_expand_with(fatbin_expander *expander, const image_source *source,
                        const fatbin_entry *entry, uint64_t limit, image_buffer *buffer,
                        image_fault *fault) {
  bool as_stored = entry->opaque || entry->compression == FATBIN_PLAIN;
  uint64_t size = as_stored ? entry->stored_size : entry->expanded_size;
  if (size > limit) {
    return image_fail(fault, IMAGE_FAULT_LIMIT, entry->header_offset,
                      "the entry would expand to %" PRIu64 " bytes, over the limit of %" PRIu64,
                      size, limit);
  }
  bool loaded = as_stored ? image_source_load(source, entry->payload_offset, size, buffer, fault)
                          : decompress(expander, source, entry, buffer, fault);
  if (loaded && entry->format == IMAGE_PTX && !entry->opaque) {
    while (buffer->size > 0 && buffer->bytes[buffer->size - 1] == '\0') buffer->size--;
  }
  return loaded;
}

bool fatbin_expand(const image_source *source, const fatbin_entry *entry, uint64_t limit,
                   image_buffer *buffer, image_fault *fault) {
  fatbin_expander expander = {0};
  bool expanded = fatbin_expand_with(&expander, source, entry, limit, buffer, fault);
  fatbin_expander_free(&expander);
  return expanded;
}

void fatbin_expander_free(fatbin_expander *expander) {
  ZSTD_freeDCtx(expander->zstd);
  image_buffer_free(&expander->stored);
  expander->zstd = NULL;
}
