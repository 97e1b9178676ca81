// Opens libdw, and reads attributes through it.
#include "vm/observe/debug/symbols/libdw.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"

libdw_table libdw;
static bool is_whole;

static void find(void *library, const char *name, void *member) {
  void *address = dlsym(library, name);
  memcpy(member, &address, sizeof address);
  is_whole &= address != NULL;
}

static void load(void) {
  void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) library = dlopen("libptxvm-dw.so.1", RTLD_NOW | RTLD_LOCAL); // A release's copy.
  if (!library) return;
  is_whole = true;
#define FIND(name) find(library, "dwarf_" #name, (void *)&libdw.name);
  LIBDW_CALLS(FIND)
}

ptxvm_status libdw_open(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (is_whole) return PTXVM_OK;
  return error_set(PTXVM_ERROR_NOT_FOUND,
                   "reading source variables needs libdw.so.1, which is in the package libdw1");
}

const char *libdw_text(Dwarf_Die *die, unsigned attribute) {
  Dwarf_Attribute found;
  return libdw.formstring(libdw.attr_integrate(die, attribute, &found));
}

uint64_t libdw_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise) {
  Dwarf_Attribute found;
  Dwarf_Word value = 0;
  return libdw.formudata(libdw.attr_integrate(die, attribute, &found), &value) == 0 ? value
                                                                                    : otherwise;
}

bool libdw_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target) {
  Dwarf_Attribute found;
  return libdw.formref_die(libdw.attr_integrate(die, attribute, &found), target) != NULL;
}
