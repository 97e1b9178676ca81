// Sorts the places in the file that relocations change, and looks each initializer up among them.
#include "loader/image/cubin_addresses.h"

#include <stdlib.h>

#include "base/mem.h"
#include "loader/image/bytes.h"

typedef struct span {
  uint64_t start, size;
} span;

static int compare_places(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a;
  uint64_t right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

static int compare_span(const void *wanted, const void *place) {
  const span *within = wanted;
  uint64_t at = *(const uint64_t *)place;
  return at < within->start ? 1 : -(at - within->start >= within->size);
}

static bool list_places(const cubin_elf *elf, uint64_t **places, size_t *count) {
  size_t capacity = 0;
  for (size_t i = 0; i < elf->file.section_count; i++) {
    const GElf_Shdr *table = &elf->file.sections[i].header;
    if (table->sh_type != SHT_REL && table->sh_type != SHT_RELA) continue;
    const GElf_Shdr *target = &elf->file.sections[table->sh_info].header;
    size_t step = table->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    if (mem_reserve((void *)places, &capacity, *count + table->sh_size / step, sizeof **places))
      return false;
    for (uint64_t at = 0; at < table->sh_size; at += step)
      (*places)[(*count)++] = target->sh_offset + bytes_u64(elf->bytes + table->sh_offset + at);
  }
  return true;
}

bool cubin_mark_addresses(const cubin_elf *elf, cubin *module) {
  uint64_t *places = NULL;
  size_t count = 0;
  bool listed = module->variable_count == 0 || list_places(elf, &places, &count);
  if (count) qsort(places, count, sizeof *places, compare_places);
  for (size_t i = 0; count && i < module->variable_count; i++) {
    cubin_variable *variable = &module->variables[i];
    if (!variable->initializer) continue;
    span bytes = {(uint64_t)(variable->initializer - elf->bytes), variable->size};
    variable->holds_addresses = bsearch(&bytes, places, count, sizeof *places, compare_span);
  }
  mem_free(places);
  return listed;
}
