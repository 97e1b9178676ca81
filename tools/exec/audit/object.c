// It reads ELF without libelf, which every process would otherwise have to load.
#include "tools/exec/audit/object.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// NULL unless the items lie within the file.
static const void *items_at(const object *opened, uint64_t offset, uint64_t count, size_t size) {
  const bool fits = offset <= opened->size && count <= (opened->size - offset) / size;
  return fits ? opened->file + offset : NULL;
}

static const Elf64_Ehdr *header_of(const object *opened) { return (const void *)opened->file; }

static object_symbols find_symbols(const object *opened, uint32_t type) {
  const size_t count = header_of(opened)->e_shnum;
  const Elf64_Shdr *sections =
      items_at(opened, header_of(opened)->e_shoff, count, sizeof *sections);
  for (size_t i = 0; sections && i < count; i++) {
    if (sections[i].sh_type != type || sections[i].sh_link >= count) continue;
    const Elf64_Shdr *names = &sections[sections[i].sh_link];
    object_symbols table = {.count = sections[i].sh_size / sizeof(Elf64_Sym),
                            .names = items_at(opened, names->sh_offset, names->sh_size, 1),
                            .names_size = names->sh_size,
                            .address = opened->base + sections[i].sh_addr};
    table.items = items_at(opened, sections[i].sh_offset, table.count, sizeof(Elf64_Sym));
    if (table.items && table.names && table.names_size && !table.names[table.names_size - 1])
      return table;
  }
  return (object_symbols){0};
}

static const Elf64_Phdr *find_segment(const object *opened, uint32_t type, uintptr_t address,
                                      size_t size) {
  const size_t count = header_of(opened)->e_phnum;
  const Elf64_Phdr *segments =
      items_at(opened, header_of(opened)->e_phoff, count, sizeof *segments);
  for (size_t i = 0; segments && i < count; i++) {
    const uintptr_t offset = address - opened->base - segments[i].p_vaddr;
    if (segments[i].p_type == type && offset <= segments[i].p_memsz &&
        size <= segments[i].p_memsz - offset)
      return &segments[i];
  }
  return NULL;
}

bool object_open(const struct link_map *map, object *opened) {
  *opened = (object){.path = map->l_name[0] ? map->l_name : "/proc/self/exe", .base = map->l_addr};
  const int descriptor = strchr(opened->path, '/') ? open(opened->path, O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return false;
  struct stat file;
  if (fstat(descriptor, &file) == 0) opened->size = (size_t)file.st_size;
  opened->file = opened->size >= sizeof(Elf64_Ehdr)
                     ? mmap(NULL, opened->size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                     : MAP_FAILED;
  close(descriptor);
  if (opened->file == MAP_FAILED) return false;
  // The file is another where the program was started as "ld.so PROGRAM".
  if (find_segment(opened, PT_DYNAMIC, (uintptr_t)map->l_ld, 0)) {
    opened->dynamic = find_symbols(opened, SHT_DYNSYM);
    opened->all = find_symbols(opened, SHT_SYMTAB);
  }
  return true;
}

void object_close(const object *opened) { munmap((void *)(uintptr_t)opened->file, opened->size); }

bool object_imports(const object *opened, const char *name) {
  const object_symbols *table = &opened->dynamic;
  for (const Elf64_Sym *symbol = table->items; symbol < table->items + table->count; symbol++)
    if (symbol->st_shndx == SHN_UNDEF && strcmp(object_name_of(table, symbol), name) == 0)
      return true;
  return false;
}

bool object_protect(const object *opened, uintptr_t start, size_t size, bool is_writable) {
  const Elf64_Phdr *segment = find_segment(opened, PT_LOAD, start, size);
  if (!segment) return false;
  const int own = (segment->p_flags & PF_W ? PROT_WRITE : 0) | //
                  (segment->p_flags & PF_X ? PROT_EXEC : 0);
  const uintptr_t slack = start % (uintptr_t)sysconf(_SC_PAGESIZE);
  return mprotect((void *)(start - slack), size + slack,
                  PROT_READ | (is_writable ? PROT_WRITE : own)) == 0;
}
