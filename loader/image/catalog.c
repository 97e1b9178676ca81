// Finds the ranges of a file that hold GPU code: in executables, libraries, objects and archives.
#include "loader/image/catalog.h"

#include "base/mem.h"
#include "loader/image/catalog_scan.h"
#include "loader/image/elf_file.h"
#include <ar.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Enough to reach PTX's first directive after any ordinary comment.
enum { FILE_HEAD_BYTES = 1 << 20, MEMBER_HEAD_BYTES = 4096 };

static bool recognise(catalog_scan *scan, uint64_t start, size_t size, image_format *format) {
  if (!image_source_load(scan->source, start, size, &scan->window, scan->fault)) return false;
  *format = image_recognise(scan->window.bytes, size);
  return true;
}

static bool holds_fatbins(const elf_section *section) {
  return section->header.sh_type != SHT_NOBITS &&
         (strcmp(section->name, ".nv_fatbin") == 0 || strcmp(section->name, "__nv_relfatbin") == 0);
}

// *unsearched is what remains of the file's size: sections cannot hold more than that between them.
static bool scan_section(catalog_scan *scan, const elf_section *section, uint64_t start,
                         uint64_t size, uint64_t *unsearched) {
  uint64_t offset = min_u64(section->header.sh_offset, size);
  uint64_t length = min_u64(section->header.sh_size, min_u64(size - offset, *unsearched));
  *unsearched -= length;
  if (length < section->header.sh_size) {
    (void)image_damaged(scan->fault, start + offset,
                        "the section %s claims %" PRIu64 " bytes, which the file does not have",
                        section->name, section->header.sh_size);
    if (!catalog_note_damage(scan)) return false;
  }
  scan->next.relocatable = section->name[0] == '_';
  bool go_on =
      catalog_scan_range(scan, start + offset, start + offset + length, CATALOG_FATBINS_ONLY);
  scan->next.relocatable = false;
  return go_on;
}

// With none of nvcc's sections, a program may still hold a fatbin as an array of its own.
static bool scan_sections(catalog_scan *scan, const elf_file *file, uint64_t start, uint64_t size) {
  bool any = false;
  uint64_t unsearched = size;
  for (size_t i = 0; i < file->section_count; i++) {
    if (!holds_fatbins(&file->sections[i])) continue;
    any = true;
    if (!scan_section(scan, &file->sections[i], start, size, &unsearched)) return false;
  }
  return any || catalog_scan_range(scan, start, start + size, CATALOG_OTHER_DATA);
}

static bool scan_damaged(catalog_scan *scan, uint64_t start, uint64_t end) {
  return catalog_note_damage(scan) && catalog_scan_range(scan, start, end, CATALOG_DAMAGED_FILE);
}

static bool scan_host_file(catalog_scan *scan, Elf *elf, uint64_t start, uint64_t size) {
  elf_file file;
  bool go_on = elf_file_read(elf, scan->source, start, size, &file, scan->fault)
                   ? scan_sections(scan, &file, start, size)
                   : scan_damaged(scan, start, start + size);
  elf_file_free(&file);
  return go_on;
}

// A file, or a member of an archive. `elf` is libelf's view of it, if it is a host's ELF file.
static bool scan_file(catalog_scan *scan, image_format format, Elf *elf, uint64_t start,
                      uint64_t size) {
  switch (format) {
  case IMAGE_PTX:
  case IMAGE_CUBIN:
  case IMAGE_LTOIR: return catalog_add_bare(scan, format, start, size);
  case IMAGE_FATBIN: return catalog_scan_range(scan, start, start + size, CATALOG_FATBINS_ONLY);
  case IMAGE_HOST_ELF: return scan_host_file(scan, elf, start, size);
  default: return catalog_scan_range(scan, start, start + size, CATALOG_OTHER_DATA);
  }
}

// libelf cuts a member's size down to what the file holds, so the header's own figure is checked.
static bool member_is_whole(catalog_scan *scan, uint64_t offset) {
  struct ar_hdr header;
  if (!image_source_read(scan->source, offset, sizeof header, &header, scan->fault)) return false;
  header.ar_fmag[0] = '\0'; // Ends the size, which comes just before.
  uint64_t size = strtoull((const char *)&header + offsetof(struct ar_hdr, ar_size), NULL, 10);
  return image_range_fits(offset + sizeof header, size, scan->source->size) ||
         image_damaged(scan->fault, offset,
                       "truncated: the archive's member has %" PRIu64
                       " bytes, but the data ends at 0x%" PRIx64,
                       size, scan->source->size);
}

// Scans the member whose header is at *next, and moves *next to the one after it.
static bool scan_member(catalog_scan *scan, Elf *member, const Elf_Arhdr *header, uint64_t *next) {
  uint64_t start = *next + sizeof(struct ar_hdr);
  uint64_t size = min_u64((uint64_t)header->ar_size, scan->source->size - start);
  *next = start + size + size % 2;
  if (header->ar_name[0] == '/') return true; // the tables of symbols and of long names
  scan->next.member = arena_strndup(&scan->found->names, header->ar_name,
                                    strnlen(header->ar_name, MEMBER_HEAD_BYTES));
  if (!scan->next.member) return image_no_memory(scan->fault);
  image_format format;
  return recognise(scan, start, min_u64(size, MEMBER_HEAD_BYTES), &format) &&
         scan_file(scan, format, member, start, size);
}

static bool scan_archive(catalog_scan *scan, Elf *archive) {
  const image_source *source = scan->source;
  Elf_Cmd command = source->memory ? ELF_C_READ_MMAP : ELF_C_READ;
  for (uint64_t next = SARMAG; next < source->size;) {
    if (!member_is_whole(scan, next)) return scan_damaged(scan, next, source->size);
    Elf *member =
        elf_rand(archive, next) == next ? elf_begin(source->descriptor, command, archive) : NULL;
    const Elf_Arhdr *header = member ? elf_getarhdr(member) : NULL;
    bool readable = header && header->ar_name;
    bool go_on = readable && scan_member(scan, member, header, &next);
    elf_end(member);
    scan->next.member = NULL;
    if (!readable) {
      (void)image_damaged(scan->fault, next, "the archive's member has a damaged header");
      return scan_damaged(scan, next, source->size);
    }
    if (!go_on) return false;
  }
  return true;
}

static bool scan_source(catalog_scan *scan) {
  uint64_t size = scan->source->size;
  if (!recognise(scan, 0, min_u64(size, FILE_HEAD_BYTES), &scan->found->format)) return false;
  image_format format = scan->found->format;
  if (format != IMAGE_HOST_ELF && format != IMAGE_ARCHIVE)
    return scan_file(scan, format, NULL, 0, size);
  Elf *elf = elf_begin_source(scan->source, scan->fault);
  if (!elf) return scan_damaged(scan, 0, size);
  bool go_on =
      format == IMAGE_ARCHIVE ? scan_archive(scan, elf) : scan_file(scan, format, elf, 0, size);
  elf_end(elf);
  return go_on;
}

bool catalog_read(const image_source *source, catalog *found, image_fault *fault) {
  *found = (catalog){.faults = mem_calloc(CATALOG_MAX_FAULTS, sizeof *found->faults)};
  if (!found->faults) return image_no_memory(fault);
  catalog_scan scan = {.source = source, .found = found, .fault = fault};
  bool complete = scan_source(&scan);
  image_buffer_free(&scan.window);
  if (complete || fault->kind != IMAGE_FAULT_LIMIT) return complete;
  found->faults[found->fault_count++] = *fault;
  return true;
}

void catalog_free(catalog *found) {
  mem_free(found->modules);
  mem_free(found->entries);
  mem_free(found->faults);
  arena_free(&found->names);
  *found = (catalog){0};
}

size_t catalog_module_of(const catalog *found, size_t entry) {
  size_t low = 0;
  for (size_t high = found->module_count; high - low > 1;) {
    size_t middle = low + (high - low) / 2;
    if (found->modules[middle].first_entry <= entry)
      low = middle;
    else
      high = middle;
  }
  return low;
}
