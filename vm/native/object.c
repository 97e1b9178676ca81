// Copies the code and its constants into one mapping, which is never writable once it can run.
#include "vm/native/object.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"

enum { MOST_SECTIONS = 64, MOST_ALIGNMENT = 4096 };

#if defined(__x86_64__)
enum { MACHINE = EM_X86_64 };
#else
enum { MACHINE = EM_AARCH64 };
#endif

typedef struct loader {
  const char *bytes;
  const Elf64_Shdr *sections;
  size_t count;
  size_t offsets[MOST_SECTIONS]; // In the mapping.
  char *mapping;
} loader;

static ptxvm_status malformed(void) {
  return error_set(PTXVM_ERROR_BAD_FORMAT, "LLVM's object is malformed");
}

static bool is_loaded(const loader *l, size_t section) {
  return section < l->count && (l->sections[section].sh_flags & SHF_ALLOC) != 0 &&
         l->sections[section].sh_type == SHT_PROGBITS;
}

static const char *name_of(const loader *l, const Elf64_Shdr *symbols, const Elf64_Sym *symbol) {
  const Elf64_Shdr *names = &l->sections[symbols->sh_link];
  bool is_sound =
      symbol->st_name < names->sh_size && l->bytes[names->sh_offset + names->sh_size - 1] == '\0';
  return is_sound ? l->bytes + names->sh_offset + symbol->st_name : "";
}

static void set_field(char *place, unsigned shift, unsigned bits, uint64_t value) {
  uint32_t word = 0;
  uint32_t mask = (uint32_t)((UINT64_C(1) << bits) - 1) << shift;
  memcpy(&word, place, sizeof word);
  word = (word & ~mask) | ((uint32_t)value << shift & mask);
  memcpy(place, &word, sizeof word);
}

// False for a kind that position-independent code does not need.
static bool patch(char *place, uint32_t kind, uint64_t target) {
  uint64_t distance = target - (uintptr_t)place;
  uint64_t pages = (target >> 12) - ((uintptr_t)place >> 12);
  uint64_t in_page = target & 0xFFF;
  switch (kind) {
  case R_X86_64_PC32:
  case R_X86_64_PLT32:
  case R_AARCH64_PREL32: set_field(place, 0, 32, distance); return true;
  case R_AARCH64_CALL26:
  case R_AARCH64_JUMP26: set_field(place, 0, 26, distance >> 2); return true;
  case R_AARCH64_ADR_PREL_PG_HI21:
    set_field(place, 29, 2, pages);
    set_field(place, 5, 19, pages >> 2);
    return true;
  case R_AARCH64_ADD_ABS_LO12_NC:
  case R_AARCH64_LDST8_ABS_LO12_NC: set_field(place, 10, 12, in_page); return true;
  case R_AARCH64_LDST16_ABS_LO12_NC: set_field(place, 10, 12, in_page >> 1); return true;
  case R_AARCH64_LDST32_ABS_LO12_NC: set_field(place, 10, 12, in_page >> 2); return true;
  case R_AARCH64_LDST64_ABS_LO12_NC: set_field(place, 10, 12, in_page >> 3); return true;
  case R_AARCH64_LDST128_ABS_LO12_NC: set_field(place, 10, 12, in_page >> 4); return true;
  default: return false;
  }
}

static ptxvm_status relocate(const loader *l, const Elf64_Shdr *table) {
  const Elf64_Shdr *symbols = &l->sections[table->sh_link];
  const Elf64_Rela *entries = (const Elf64_Rela *)(l->bytes + table->sh_offset);
  size_t size = l->sections[table->sh_info].sh_size;
  for (const Elf64_Rela *entry = entries; entry < entries + table->sh_size / sizeof *entry;
       entry++) {
    if (ELF64_R_SYM(entry->r_info) >= symbols->sh_size / sizeof(Elf64_Sym) ||
        entry->r_offset > size || size - entry->r_offset < sizeof(uint32_t)) {
      return malformed();
    }
    const Elf64_Sym *symbol =
        (const Elf64_Sym *)(l->bytes + symbols->sh_offset) + ELF64_R_SYM(entry->r_info);
    if (!is_loaded(l, symbol->st_shndx)) {
      return error_set(PTXVM_ERROR_UNSUPPORTED, "LLVM's code calls %.100s",
                       name_of(l, symbols, symbol));
    }
    uint64_t target = (uintptr_t)l->mapping + l->offsets[symbol->st_shndx] + symbol->st_value +
                      (uint64_t)entry->r_addend;
    if (!patch(l->mapping + l->offsets[table->sh_info] + entry->r_offset,
               ELF64_R_TYPE(entry->r_info), target)) {
      return error_set(PTXVM_ERROR_UNSUPPORTED, "LLVM's code has a relocation of kind %u",
                       (unsigned)ELF64_R_TYPE(entry->r_info));
    }
  }
  return PTXVM_OK;
}

static void *find_symbol(const loader *l, const Elf64_Shdr *table, const char *name) {
  const Elf64_Sym *symbols = (const Elf64_Sym *)(l->bytes + table->sh_offset);
  for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol;
       symbol++) {
    if (is_loaded(l, symbol->st_shndx) && strcmp(name_of(l, table, symbol), name) == 0) {
      return l->mapping + l->offsets[symbol->st_shndx] + symbol->st_value;
    }
  }
  return NULL;
}

// Returns the size of the mapping, or 0.
static size_t lay_out(loader *l, size_t size) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)l->bytes;
  if (size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_machine != MACHINE || header->e_shnum > MOST_SECTIONS || header->e_shoff > size ||
      header->e_shoff % sizeof(uint64_t) != 0 ||
      header->e_shnum * sizeof(Elf64_Shdr) > size - header->e_shoff) {
    return 0;
  }
  l->sections = (const Elf64_Shdr *)(l->bytes + header->e_shoff);
  l->count = header->e_shnum;
  size_t end = 0;
  for (size_t i = 0; i < l->count; i++) {
    const Elf64_Shdr *section = &l->sections[i];
    if (section->sh_offset > size || section->sh_size > size - section->sh_offset ||
        section->sh_link >= l->count || section->sh_addralign > MOST_ALIGNMENT) {
      return 0;
    }
    if (!is_loaded(l, i)) continue;
    l->offsets[i] = round_up(end, max_u64(section->sh_addralign, 1));
    end = l->offsets[i] + section->sh_size;
  }
  return end;
}

static ptxvm_status fill(const loader *l, const char *entry, vm_object *object) {
  for (size_t i = 0; i < l->count; i++) {
    if (is_loaded(l, i))
      memcpy(l->mapping + l->offsets[i], l->bytes + l->sections[i].sh_offset,
             l->sections[i].sh_size);
  }
  for (const Elf64_Shdr *section = l->sections; section < l->sections + l->count; section++) {
    if (section->sh_type == SHT_RELA && is_loaded(l, section->sh_info)) TRY(relocate(l, section));
    if (section->sh_type == SHT_SYMTAB) object->entry = find_symbol(l, section, entry);
  }
  if (object->entry == NULL) return malformed();
  if (mprotect(l->mapping, object->size, PROT_READ | PROT_EXEC) != 0)
    return error_from_errno(errno, "cannot make memory executable");
  __builtin___clear_cache(l->mapping, l->mapping + object->size);
  return PTXVM_OK;
}

ptxvm_status vm_object_load(const char *bytes, size_t size, const char *entry, vm_object *object) {
  loader l = {.bytes = bytes};
  size_t mapped = lay_out(&l, size);
  if (mapped == 0) return malformed();
  l.mapping = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (l.mapping == MAP_FAILED) return error_no_memory();
  *object = (vm_object){.mapping = l.mapping, .size = mapped};
  ptxvm_status status = fill(&l, entry, object);
  if (status != PTXVM_OK) vm_object_unload(object);
  return status;
}

void vm_object_unload(vm_object *object) {
  if (object->mapping != NULL) munmap(object->mapping, object->size);
  *object = (vm_object){0};
}
