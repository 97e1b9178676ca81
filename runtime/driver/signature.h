// What kernels a module has, and what parameters each takes. A cubin gives sizes, PTX adds the
// machine types, and a C++ symbol or the source adds the types and names that the author wrote.
#ifndef RUNTIME_DRIVER_SIGNATURE_H
#define RUNTIME_DRIVER_SIGNATURE_H

#include <ptxvm/driver.h>

#include "base/arena.h"

typedef struct signature {
  const char *symbol;
  ptxvm_param *params;
  size_t param_count;
} signature;

// The items are the caller's, for mem_free; all that they point to is in an arena.
typedef struct signature_list {
  signature *items;
  size_t count;
  size_t capacity;
} signature_list;

// Appends a kernel whose parameters are zeroed. NULL if memory ran out.
signature *signature_add(signature_list *list, arena *pool, const char *symbol, size_t length,
                         size_t param_count);

// Appends the .entry declarations of NUL-terminated PTX. It reads nothing else, so it is quick and
// copes with PTX that is newer than the project's parser. Judging the text is the driver's job.
ptxvm_status signature_scan_ptx(const char *text, arena *pool, signature_list *list);

// Refines the parameters from the C++ symbol and from `source`, which may be NULL, and sets the
// `symbol`, `name`, `signature`, `param_count` and `params` of `info`.
ptxvm_status signature_describe(signature *kernel, const char *source, arena *pool,
                                ptxvm_function_info *info);

#endif
