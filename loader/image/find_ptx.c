#include "loader/image/find_ptx.h"

#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/mem.h"
#include "loader/image/cubin_origin.h"
#include "ptx/link.h"

bool cubin_section_is_ptx(const elf_section *section) {
  static const char NAME[] = ".nv_debug_ptx_txt";
  return section->header.sh_type == SHT_PROGBITS && section->header.sh_size > 0 &&
         strncmp(section->name, NAME, strlen(NAME)) == 0;
}

size_t cubin_unit_size(const char *section, size_t size) {
  static const char START[] = ".version ";
  const char *first = memmem(section, size, START, strlen(START));
  const char *second =
      first ? memmem(first + 1, size - (size_t)(first + 1 - section), START, strlen(START)) : NULL;
  const size_t period = second ? (size_t)(second - first) : size;
  const bool repeats =
      period < size && size % period == 0 && memcmp(section, section + period, size - period) == 0;
  return repeats ? period : size;
}

static bool store_text(const char *text, image_buffer *ptx, image_fault *fault) {
  if (!image_buffer_resize(ptx, strlen(text), fault)) return false;
  memcpy(ptx->bytes, text, ptx->size);
  return true;
}

static bool link_units(const ptx_link_input *units, size_t count, image_buffer *ptx,
                       image_fault *fault) {
  ptx_error error;
  char *linked = ptx_link(units, count, &error);
  if (!linked && error.kind == PTX_ERROR_MEMORY) return image_no_memory(fault);
  if (!linked)
    snprintf(fault->reason, sizeof fault->reason, "the cubin's PTX does not link: %.256s",
             error.reason);
  const bool is_sound = !linked || store_text(linked, ptx, fault);
  mem_free(linked);
  return is_sound;
}

static bool read_units(const cubin_elf *elf, arena *pool, image_buffer *ptx, image_fault *fault) {
  ptx_link_input *units = arena_array(pool, elf->file.section_count, sizeof *units);
  size_t count = 0;
  if (!units) return image_no_memory(fault);
  for (size_t i = 0; i < elf->file.section_count; i++) {
    const elf_section *section = &elf->file.sections[i];
    if (!cubin_section_is_ptx(section)) continue;
    const char *kept = (const char *)elf->bytes + section->header.sh_offset;
    const size_t size = cubin_unit_size(kept, section->header.sh_size);
    char *text = arena_alloc(pool, size + 1);
    if (!text) return image_no_memory(fault);
    memcpy(text, kept, size);
    for (size_t at = 0; at < size; at++)
      if (text[at] == '\0') text[at] = '\n';
    units[count++] = (ptx_link_input){section->name, text, size};
  }
  if (count > 1) return link_units(units, count, ptx, fault);
  if (count == 1) return store_text(units[0].text, ptx, fault);
  cubin origin = {0};
  cubin_read_origin(elf, &origin);
  snprintf(fault->reason, sizeof fault->reason, "the %s cubin carries no PTX",
           image_arch_format(origin.arch).text);
  return true;
}

static bool cubin_find_ptx(const void *bytes, size_t size, image_buffer *ptx, image_fault *fault) {
  cubin_elf elf;
  arena pool = {0};
  const bool is_sound =
      cubin_elf_read(bytes, size, &elf, fault) && read_units(&elf, &pool, ptx, fault);
  arena_free(&pool);
  cubin_elf_free(&elf);
  return is_sound;
}

static bool entry_find_ptx(const image_source *source, const fatbin_entry *entry, image_buffer *ptx,
                           image_fault *fault) {
  if (entry->format == IMAGE_PTX)
    return fatbin_expand(source, entry, FATBIN_EXPANSION_LIMIT, ptx, fault);
  image_buffer binary = {0};
  const bool is_sound = fatbin_expand(source, entry, FATBIN_EXPANSION_LIMIT, &binary, fault) &&
                        cubin_find_ptx(binary.bytes, binary.size, ptx, fault);
  image_buffer_free(&binary);
  return is_sound;
}

// The order in which entries are tried, least first. No two of a fatbin have the same.
static uint64_t turn_of(const fatbin *bin, const fatbin_entry *entry, unsigned sm) {
  const bool fits = image_ptx_runs_on(entry->arch, sm);
  const bool is_specific = entry->arch.suffix != '\0';
  const uint64_t kind = (fits ? 0U : 2U) + (entry->format == IMAGE_CUBIN);
  const uint64_t distance = max_u64(entry->arch.sm, sm) - min_u64(entry->arch.sm, sm);
  return kind << 60 | min_u64(distance, UINT16_MAX) << 40 | (uint64_t)(fits != is_specific) << 39 |
         (uint64_t)(entry - bin->entries + 1);
}

static const fatbin_entry *next_candidate(const fatbin *bin, const fatbin_entry *last,
                                          unsigned sm) {
  const uint64_t done = last ? turn_of(bin, last, sm) : 0;
  const fatbin_entry *next = NULL;
  for (const fatbin_entry *entry = bin->entries; entry < bin->entries + bin->entry_count; entry++) {
    if (entry->format != IMAGE_PTX && entry->format != IMAGE_CUBIN) continue;
    const uint64_t turn = turn_of(bin, entry, sm);
    if (turn > done && (!next || turn < turn_of(bin, next, sm))) next = entry;
  }
  return next;
}

bool fatbin_find_ptx(const image_source *source, const fatbin *bin, unsigned sm, image_buffer *ptx,
                     image_fault *fault) {
  enum { MOST_TRIES = 64 };
  const fatbin_entry *entry = NULL;
  ptx->size = 0;
  for (int i = 0; i < MOST_TRIES && bin->entry_count && (entry = next_candidate(bin, entry, sm));
       i++) {
    if (!entry_find_ptx(source, entry, ptx, fault)) return false;
    if (ptx->size > 0) return true;
  }
  if (fatbin_pick(bin, sm, FATBIN_PICK_PTX, fault->reason, sizeof fault->reason))
    snprintf(fault->reason, sizeof fault->reason, "the fatbin's PTX is empty");
  return true;
}

bool image_find_ptx(const void *bytes, size_t size, unsigned sm, image_buffer *ptx,
                    image_fault *fault) {
  ptx->size = 0;
  if (image_recognise(bytes, size) == IMAGE_CUBIN) return cubin_find_ptx(bytes, size, ptx, fault);
  const image_source source = image_source_of_memory(bytes, size);
  fatbin bin;
  const bool is_sound =
      fatbin_read(&source, 0, size, &bin, fault) && fatbin_find_ptx(&source, &bin, sm, ptx, fault);
  fatbin_free(&bin);
  return is_sound;
}
