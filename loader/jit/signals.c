#include "loader/jit/signals.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static sighandler_t leave_alone(int number, sighandler_t handler) {
  (void)number, (void)handler;
  return SIG_DFL;
}

// The loader fills a link map under a lock that ThreadSanitizer cannot see.
#define READS_LINK_MAP __attribute__((no_sanitize("thread")))

READS_LINK_MAP static uintptr_t dynamic_value(const struct link_map *library, int64_t tag) {
  const ElfW(Dyn) *entry = library->l_ld;
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

// The word through which the library calls a function of another, or NULL. The loader has made the
// dynamic section's addresses absolute.
READS_LINK_MAP static uintptr_t *find_import(const struct link_map *library, const char *name) {
  const ElfW(Rela) *imports = (const ElfW(Rela) *)dynamic_value(library, DT_JMPREL);
  const ElfW(Sym) *symbols = (const ElfW(Sym) *)dynamic_value(library, DT_SYMTAB);
  const char *names = (const char *)dynamic_value(library, DT_STRTAB);
  if (!imports || !symbols || !names) return NULL;
  for (size_t i = dynamic_value(library, DT_PLTRELSZ) / sizeof *imports; i-- > 0;)
    if (strcmp(names + symbols[ELF64_R_SYM(imports[i].r_info)].st_name, name) == 0)
      return (uintptr_t *)(library->l_addr + imports[i].r_offset);
  return NULL;
}

void jit_spare_signals(const void *function) {
  Dl_info info;
  struct link_map *library;
  if (!dladdr1(function, &info, (void **)&library, RTLD_DL_LINKMAP)) return;
  uintptr_t *import = find_import(library, "signal");
  if (!import || __atomic_load_n(import, __ATOMIC_ACQUIRE) == (uintptr_t)leave_alone) return;
  const size_t page = (size_t)getpagesize(); // It is read-only in a library linked with -z now.
  if (mprotect((char *)import - (uintptr_t)import % page, page, PROT_READ | PROT_WRITE) == 0)
    __atomic_store_n(import, (uintptr_t)leave_alone, __ATOMIC_RELEASE);
}
