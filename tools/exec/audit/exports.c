// Changes a library's table of exports before anything has bound to it. That holds for dlsym and
// for every kind of relocation, of which the dynamic linker's own la_symbind sees only some.
#include <string.h>
#include <sys/mman.h>

#include "tools/exec/audit/redirect.h"

static const struct {
  const char *path; // A part of the library's.
  const char *name; // A part of its functions'.
} HOOKED[] = {
    {"/libnvrtc", "nvrtc"},   {"/libnvJitLink", "nvJitLink"}, {"/cuda/bindings/", "PyInit_"},
    {"/cupy/", "PyInit_"},    {"/numba/cuda/", "PyInit_"},    {"/triton/_C/", "PyInit_"},
    {"/libcurand", "curand"},
};

static bool is_hooked(const object_symbols *table, const Elf64_Sym *symbol, const char *part) {
  return object_defines_function(symbol) && strstr(object_name_of(table, symbol), part);
}

static void hook(const object *opened, const char *part) {
  const object_symbols *table = &opened->dynamic;
  size_t count = 0;
  for (size_t i = 0; i < table->count; i++) count += is_hooked(table, &table->items[i], part);
  exec_site *sites = count ? redirect_new_sites(count) : NULL;
  if (!sites) return;
  unsigned char *jumps = mmap(NULL, count * REDIRECT_BYTES, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const size_t size = table->count * sizeof(Elf64_Sym);
  if (jumps == MAP_FAILED || !object_protect(opened, table->address, size, true)) return;
  Elf64_Sym *loaded = (void *)table->address;
  for (size_t i = 0, made = 0; i < table->count; i++) {
    const Elf64_Sym *symbol = &table->items[i];
    if (!is_hooked(table, symbol, part)) continue;
    unsigned char *jump = jumps + made * REDIRECT_BYTES;
    exec_site *site = &sites[made++];
    site->original = (void *)(opened->base + symbol->st_value);
    site->siblings = sites;
    redirect_write(jump, site, object_name_of(table, symbol));
    loaded[i].st_value = (uintptr_t)jump - opened->base;
  }
  mprotect(jumps, count * REDIRECT_BYTES, PROT_READ | PROT_EXEC);
  object_protect(opened, table->address, size, false);
}

void redirect_exports(const object *opened) {
  for (size_t i = 0; i < sizeof HOOKED / sizeof *HOOKED; i++) {
    if (!strstr(opened->path, HOOKED[i].path)) continue;
    hook(opened, HOOKED[i].name);
    return;
  }
}
