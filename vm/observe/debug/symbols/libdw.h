// elfutils' libdw, opened when it is first needed, so that only debugging depends on it.
#ifndef VM_OBSERVE_DEBUG_SYMBOLS_LIBDW_H
#define VM_OBSERVE_DEBUG_SYMBOLS_LIBDW_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <ptxvm/core.h>

// clang-format off
#define LIBDW_CALLS(X) \
  X(begin) X(end) X(errmsg) X(nextcu) X(offdie) X(child) X(siblingof) X(tag) X(dieoffset) \
  X(attr) X(attr_integrate) X(formstring) X(formudata) X(formsdata) X(formblock) X(formref_die) \
  X(ranges) X(getlocation) X(getlocations)
// clang-format on

#define LIBDW_MEMBER(name) __typeof__(dwarf_##name) *(name);
typedef struct libdw_table {
  LIBDW_CALLS(LIBDW_MEMBER)
} libdw_table;

extern libdw_table libdw;

// Fills the table. Thread-safe.
ptxvm_status libdw_open(void);

// An attribute of the entry or of its abstract origin: else NULL, `otherwise` or false.
const char *libdw_text(Dwarf_Die *die, unsigned attribute);
uint64_t libdw_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
bool libdw_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

#define LIBDW_FOR_EACH_CHILD(each, parent)                                                         \
  for (int more = libdw.child((parent), &(each)); more == 0;                                       \
       more = libdw.siblingof(&(each), &(each)))

#endif
