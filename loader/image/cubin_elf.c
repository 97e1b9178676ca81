// Checks a cubin's ELF structure, and reads its symbols.
#include "loader/image/cubin_elf.h"

#include "base/mem.h"
#include "loader/image/bytes.h"
#include <inttypes.h>
#include <string.h>

// A record starts with a format byte, a code byte and a 16-bit value or length.
enum { RECORD_HEADER_SIZE = 4, RECORD_NO_VALUE = 1, RECORD_BYTE = 2, RECORD_SIZED = 4 };

bool cubin_next_attribute(const cubin_elf *elf, const elf_section *section, uint64_t *position,
                          cubin_attribute *attribute) {
  if (!image_range_fits(*position, RECORD_HEADER_SIZE, section->header.sh_size)) return false;
  uint64_t offset = section->header.sh_offset + *position;
  const uint8_t *record = elf->bytes + offset;
  uint8_t format = record[0];
  uint16_t size = format == RECORD_SIZED ? bytes_u16(record + 2) : 0;
  if (format < RECORD_NO_VALUE || format > RECORD_SIZED ||
      !image_range_fits(*position + RECORD_HEADER_SIZE, size, section->header.sh_size))
    return false;
  *attribute = (cubin_attribute){
      .code = record[1],
      .value = format == RECORD_BYTE ? record[2] : bytes_u16(record + 2),
      .data = record + RECORD_HEADER_SIZE,
      .size = size,
      .offset = offset,
  };
  *position += RECORD_HEADER_SIZE + (uint64_t)size;
  return true;
}

static bool check_attributes(const cubin_elf *elf, size_t index, image_fault *fault) {
  const elf_section *section = &elf->file.sections[index];
  uint64_t position = 0;
  cubin_attribute attribute;
  while (cubin_next_attribute(elf, section, &position, &attribute)) continue;
  if (position == section->header.sh_size) return true;
  return image_damaged(fault, section->header.sh_offset + position,
                       "an attribute in section %zu is damaged", index);
}

static bool check_relocations(const cubin_elf *elf, size_t index, image_fault *fault) {
  const GElf_Shdr *header = &elf->file.sections[index].header;
  size_t entry_size = header->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
  if (header->sh_size % entry_size != 0 || header->sh_info >= elf->file.section_count)
    return image_damaged(fault, header->sh_offset, "the relocations in section %zu are damaged",
                         index);
  uint64_t target_size = elf->file.sections[header->sh_info].header.sh_size;
  for (uint64_t at = header->sh_offset; at < header->sh_offset + header->sh_size;
       at += entry_size) {
    if (ELF64_R_SYM(bytes_u64(elf->bytes + at + offsetof(Elf64_Rel, r_info))) >= elf->symbol_count)
      return image_damaged(fault, at, "a relocation names a symbol that does not exist");
    if (bytes_u64(elf->bytes + at) > target_size)
      return image_damaged(fault, at, "a relocation lies outside the section that it changes");
  }
  return true;
}

// Tables cannot overlap, so together they are no larger than the file. Checking that keeps the
// work linear, however many sections a hostile file points at the same bytes.
static bool check_tables(const cubin_elf *elf, image_fault *fault) {
  uint64_t total = 0;
  for (size_t i = 0; i < elf->file.section_count; i++) {
    const GElf_Shdr *header = &elf->file.sections[i].header;
    bool attributes = header->sh_type == CUBIN_SHT_INFO || header->sh_type == CUBIN_SHT_COMPAT;
    if (!attributes && header->sh_type != SHT_REL && header->sh_type != SHT_RELA) continue;
    total += header->sh_size;
    if (total > elf->size)
      return image_damaged(fault, header->sh_offset, "section %zu overlaps others", i);
    if (!(attributes ? check_attributes(elf, i, fault) : check_relocations(elf, i, fault)))
      return false;
  }
  return true;
}

static bool occupies_file(const GElf_Shdr *header) {
  switch (header->sh_type) {
  case SHT_NULL:
  case SHT_NOBITS:
  case CUBIN_SHT_GLOBAL:
  case CUBIN_SHT_LOCAL:
  case CUBIN_SHT_SHARED:
  case CUBIN_SHT_RESERVED_SHARED: return false;
  default: return true;
  }
}

const uint8_t *cubin_symbol_bytes(const cubin_elf *elf, const cubin_symbol *symbol) {
  const GElf_Shdr *header = &elf->file.sections[symbol->section].header;
  if (!occupies_file(header) || !image_range_fits(symbol->offset, symbol->size, header->sh_size))
    return NULL;
  return elf->bytes + header->sh_offset + symbol->offset;
}

static bool check_sections(const cubin_elf *elf, image_fault *fault) {
  size_t count = elf->file.section_count;
  if (count == 0) return image_damaged(fault, 0, "the cubin has no sections");
  for (size_t i = 0; i < count; i++) {
    const GElf_Shdr *header = &elf->file.sections[i].header;
    uint64_t at = elf->file.header.e_shoff + i * sizeof(Elf64_Shdr);
    if (occupies_file(header) && !image_range_fits(header->sh_offset, header->sh_size, elf->size)) {
      return image_damaged(fault, at,
                           "section %zu has %" PRIu64 " bytes at 0x%" PRIx64
                           ", but the cubin ends at 0x%zx",
                           i, header->sh_size, header->sh_offset, elf->size);
    }
    if (header->sh_link >= count ||
        ((header->sh_flags & SHF_INFO_LINK) && header->sh_info >= count))
      return image_damaged(fault, at, "section %zu refers to a section that does not exist", i);
    if (header->sh_type == SHT_STRTAB && header->sh_size > 0 &&
        elf->bytes[header->sh_offset + header->sh_size - 1] != '\0')
      return image_damaged(fault, header->sh_offset, "the strings of section %zu have no end", i);
  }
  return true;
}

static bool check_segments(const cubin_elf *elf, image_fault *fault) {
  const GElf_Ehdr *header = &elf->file.header;
  if (header->e_phnum == 0) return true;
  if (header->e_phentsize != sizeof(Elf64_Phdr))
    return image_damaged(fault, 0, "the ELF header gives segments a size of %u bytes",
                         header->e_phentsize);
  if (!image_range_fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), elf->size)) {
    return image_damaged(fault, elf->size,
                         "truncated: the data ends before the ELF segment table at 0x%" PRIx64
                         " does",
                         header->e_phoff);
  }
  for (size_t i = 0; i < header->e_phnum; i++) {
    uint64_t at = header->e_phoff + i * sizeof(Elf64_Phdr);
    Elf64_Phdr segment;
    memcpy(&segment, elf->bytes + at, sizeof segment);
    if (segment.p_filesz > 0 && !image_range_fits(segment.p_offset, segment.p_filesz, elf->size))
      return image_damaged(fault, at, "segment %zu lies outside the cubin", i);
  }
  return true;
}

static const GElf_Shdr *find_section_of_type(const cubin_elf *elf, uint32_t type) {
  for (size_t i = 0; i < elf->file.section_count; i++) {
    if (elf->file.sections[i].header.sh_type == type) return &elf->file.sections[i].header;
  }
  return NULL;
}

// A file of over 65,280 sections keeps its symbols' section numbers in a table of their own.
static uint32_t section_of_symbol(const cubin_elf *elf, const GElf_Shdr *extended, size_t index,
                                  uint16_t number) {
  if (number != SHN_XINDEX) return number < SHN_LORESERVE ? number : SHN_UNDEF;
  if (!extended || index >= extended->sh_size / sizeof(uint32_t)) return UINT32_MAX;
  return bytes_u32(elf->bytes + extended->sh_offset + index * sizeof(uint32_t));
}

static bool read_symbols(cubin_elf *elf, image_fault *fault) {
  const GElf_Shdr *table = find_section_of_type(elf, SHT_SYMTAB);
  if (!table)
    return image_damaged(fault, elf->file.header.e_shoff, "the cubin has no symbol table");
  const GElf_Shdr *names = &elf->file.sections[table->sh_link].header;
  const GElf_Shdr *extended = find_section_of_type(elf, SHT_SYMTAB_SHNDX);
  if (table->sh_entsize != sizeof(Elf64_Sym) || names->sh_type != SHT_STRTAB)
    return image_damaged(fault, table->sh_offset, "the symbol table is damaged");
  elf->symbol_count = table->sh_size / sizeof(Elf64_Sym);
  elf->symbols = mem_calloc(elf->symbol_count + 1, sizeof *elf->symbols);
  if (!elf->symbols) return image_no_memory(fault);
  for (size_t i = 0; i < elf->symbol_count; i++) {
    uint64_t at = table->sh_offset + i * sizeof(Elf64_Sym);
    Elf64_Sym symbol;
    memcpy(&symbol, elf->bytes + at, sizeof symbol);
    uint32_t section = section_of_symbol(elf, extended, i, symbol.st_shndx);
    if (symbol.st_name >= names->sh_size || section >= elf->file.section_count)
      return image_damaged(fault, at, "the name or the section of symbol %zu does not exist", i);
    elf->symbols[i] = (cubin_symbol){
        .name = (const char *)elf->bytes + names->sh_offset + symbol.st_name,
        .offset = symbol.st_value,
        .size = symbol.st_size,
        .section = section,
        .type = ELF64_ST_TYPE(symbol.st_info),
        .binding = ELF64_ST_BIND(symbol.st_info),
        .other = symbol.st_other,
    };
  }
  return true;
}

static bool check_identity(const uint8_t *bytes, size_t size, image_fault *fault) {
  if (size < sizeof(Elf64_Ehdr))
    return image_damaged(fault, size, "truncated: the cubin ends inside its ELF header");
  if (memcmp(bytes, ELFMAG, SELFMAG) != 0 ||
      bytes_u16(bytes + offsetof(Elf64_Ehdr, e_machine)) != EM_CUDA)
    return image_damaged(fault, 0, "not a cubin: it has no ELF header for a CUDA GPU");
  if (bytes[EI_CLASS] != ELFCLASS64 || bytes[EI_DATA] != ELFDATA2LSB)
    return image_damaged(fault, EI_CLASS, "the cubin is not a 64-bit little-endian ELF file");
  return true;
}

bool cubin_elf_read(const void *bytes, size_t size, cubin_elf *elf, image_fault *fault) {
  *elf = (cubin_elf){.bytes = bytes, .size = size};
  if (!check_identity(bytes, size, fault)) return false;
  image_source source = image_source_of_memory(bytes, size);
  Elf *handle = elf_begin_source(&source, fault);
  if (!handle) return false;
  bool read = elf_file_read(handle, &source, 0, size, &elf->file, fault);
  elf_end(handle);
  return read && check_sections(elf, fault) && check_segments(elf, fault) &&
         read_symbols(elf, fault) && check_tables(elf, fault);
}

void cubin_elf_free(cubin_elf *elf) {
  elf_file_free(&elf->file);
  mem_free(elf->symbols);
  *elf = (cubin_elf){0};
}
