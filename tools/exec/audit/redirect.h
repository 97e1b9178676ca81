// Sends calls elsewhere. The library that takes them is loaded at the first call, so a process that
// never makes one loads nothing.
#ifndef TOOLS_EXEC_AUDIT_REDIRECT_H
#define TOOLS_EXEC_AUDIT_REDIRECT_H

#include "tools/exec/audit/object.h"
#include "tools/exec/audit/site.h"

// What redirect_write fills.
#if defined(__x86_64__)
enum { REDIRECT_BYTES = 13 };
#else
enum { REDIRECT_BYTES = 20 };
#endif

// Room for `count` sites and the one that ends them, which is never freed; or NULL.
exec_site *redirect_new_sites(size_t count);

// Names the site, and writes code at `code` that jumps through it.
void redirect_write(void *code, exec_site *site, const char *name);

// A function of a library within PREFIX/lib/ptxvm, which it loads; or NULL. If the library cannot
// be loaded, it says why and ends the process, as the dynamic linker would.
void *redirect_find(const char *library, const char *name);

// ---- audit.c ----

// The path of a file within PREFIX/lib/ptxvm, in PATH_MAX bytes.
char *audit_path_of(const char *file, char *path);

// ---- runtime.c ----

// Sends the calls of a CUDA runtime that is part of the file to the stand-in.
void redirect_runtime(const object *opened);

// ---- exports.c ----

// Has the hooks see the calls to a compiler's library or to cuRAND, and the import of a framework.
void redirect_exports(const object *opened);

// ---- compilers.c ----

// Starts one of CUDA's compilers again with the flag that keeps source lines and PTX, unless it has
// that. Gives whether it is the assembler.
bool redirect_compiler(char **arguments);

#endif
