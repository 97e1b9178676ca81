// Gives the names in debug sections their values, and wraps the sections as an ELF file.
#include "vm/observe/debug/symbols/sections.h"

#include <elf.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/hash.h"

// An address has this in its high half: 1 plus a function's index, or a variable's index and a
// flag.
#define VARIABLE_FLAG (UINT32_C(1) << 30)

static const char *const section_names[] = {".debug_info", ".debug_abbrev", ".debug_loc",
                                            ".debug_ranges", ".debug_str"};
enum { SECTIONS = COUNT_OF(section_names), NAME_SECTION = SECTIONS + 1 };

typedef struct symbol {
  uint64_t value;
  UT_hash_handle hh;
} symbol;

typedef struct assembler {
  arena pool;
  symbol *symbols;
} assembler;

const ptx_function *debug_function_at(const ptx_module *module, uint64_t address) {
  uint64_t index = (address >> 32) - 1;
  return index < module->function_count ? module->functions[index] : NULL;
}

const ptx_variable *debug_variable_at(const ptx_module *module, uint64_t address) {
  uint64_t index = (address >> 32) ^ VARIABLE_FLAG;
  return index < module->variable_count ? module->variables[index] : NULL;
}

const char *debug_string_at(const ptx_module *module, const ptx_datum *datum) {
  for (uint32_t i = 0; i < module->section_count && datum && datum->plus; i++) {
    const ptx_section *section = &module->sections[i];
    uint64_t offset = strcmp(section->name, datum->plus) == 0 ? datum->addend : UINT64_MAX;
    for (uint32_t j = 0; j < section->label_count; j++)
      if (strcmp(section->labels[j].name, datum->plus) == 0)
        offset = section->labels[j].instruction + datum->addend;
    if (offset < section->size && memchr(section->bytes + offset, 0, section->size - offset))
      return (const char *)section->bytes + offset;
  }
  return NULL;
}

static ptxvm_status define(assembler *a, const char *name, uint64_t value) {
  symbol *known = NULL;
  HASH_FIND_STR(a->symbols, name, known);
  if (known) return PTXVM_OK;
  symbol *added = arena_dup(&a->pool, &(symbol){.value = value}, sizeof *added);
  if (added) HASH_ADD_KEYPTR(hh, a->symbols, name, strlen(name), added);
  return added && HASH_ADDED(added) ? PTXVM_OK : error_no_memory();
}

static ptxvm_status define_labels(assembler *a, const ptx_label *labels, uint32_t count,
                                  uint64_t base) {
  for (uint32_t i = 0; i < count; i++) TRY(define(a, labels[i].name, base + labels[i].instruction));
  return PTXVM_OK;
}

static ptxvm_status define_all(assembler *a, const ptx_module *module) {
  for (uint32_t i = 0; i < module->function_count; i++) {
    const ptx_function *function = module->functions[i];
    uint64_t start = (uint64_t)(i + 1) << 32;
    TRY(define(a, function->name, start));
    TRY(define_labels(a, function->labels, function->label_count, start));
  }
  for (uint32_t i = 0; i < module->variable_count; i++)
    TRY(define(a, module->variables[i]->name, (uint64_t)(i | VARIABLE_FLAG) << 32));
  for (size_t kind = 0; kind < SECTIONS; kind++) {
    uint64_t offset = 0;
    for (const ptx_section *s = module->sections; s < module->sections + module->section_count;
         s++) {
      if (strcmp(s->name, section_names[kind]) != 0) continue;
      TRY(define_labels(a, s->labels, s->label_count, offset));
      offset += s->size;
    }
  }
  return PTXVM_OK;
}

// A section's own name is 0, as is one that means nothing.
static uint64_t value_of(const assembler *a, const char *name) {
  symbol *known = NULL;
  if (name) HASH_FIND_STR(a->symbols, name, known);
  return known ? known->value : 0;
}

static void append_section(const assembler *a, const ptx_section *section, strbuf *elf) {
  size_t start = elf->length;
  strbuf_append(elf, section->bytes, section->size);
  for (uint32_t i = 0; i < section->patch_count && !elf->failed; i++) {
    const ptx_section_patch *patch = &section->patches[i];
    const ptx_datum *datum = &patch->datum;
    uint64_t value = datum->addend + value_of(a, datum->plus) - value_of(a, datum->minus);
    memcpy(elf->data + start + patch->offset, &value, patch->size);
  }
}

static void append_elf(const assembler *a, const ptx_module *module, strbuf *elf) {
  struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[NAME_SECTION + 1];
  } head = {
      .file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_EXEC,
               .e_machine = EM_CUDA,
               .e_version = EV_CURRENT,
               .e_shoff = sizeof(Elf64_Ehdr),
               .e_ehsize = sizeof(Elf64_Ehdr),
               .e_shentsize = sizeof(Elf64_Shdr),
               .e_shnum = NAME_SECTION + 1,
               .e_shstrndx = NAME_SECTION}};
  strbuf_append(elf, &head, sizeof head);
  strbuf_putc(elf, '\0');
  for (size_t kind = 0; kind < SECTIONS; kind++) {
    head.sections[kind + 1].sh_name = (uint32_t)(elf->length - sizeof head);
    strbuf_append(elf, section_names[kind], strlen(section_names[kind]) + 1);
  }
  head.sections[NAME_SECTION] = (Elf64_Shdr){
      .sh_type = SHT_STRTAB, .sh_offset = sizeof head, .sh_size = elf->length - sizeof head};
  for (size_t kind = 0; kind < SECTIONS; kind++) {
    Elf64_Shdr *header = &head.sections[kind + 1];
    header->sh_type = SHT_PROGBITS;
    header->sh_offset = elf->length;
    for (uint32_t i = 0; i < module->section_count; i++)
      if (strcmp(module->sections[i].name, section_names[kind]) == 0)
        append_section(a, &module->sections[i], elf);
    header->sh_size = elf->length - header->sh_offset;
  }
  if (!elf->failed) memcpy(elf->data, &head, sizeof head);
}

ptxvm_status debug_assemble_sections(const ptx_module *module, strbuf *elf) {
  assembler a = {0};
  ptxvm_status status = define_all(&a, module);
  if (status == PTXVM_OK) append_elf(&a, module, elf);
  HASH_CLEAR(hh, a.symbols);
  arena_free(&a.pool);
  return status == PTXVM_OK ? strbuf_status(elf) : status;
}
