// Gathers each part's strong definitions in one table.
#include "loader/jit/clashes.h"

#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/hash.h"
#include "loader/image/cubin_elf.h"
#include "loader/jit/diagnostics.h"
#include "ptx/module.h"

typedef struct definition {
  const char *symbol;
  const jit_link_part *part;
  UT_hash_handle hh;
} definition;

typedef struct definitions {
  arena pool;
  definition *by_symbol;
} definitions;

static ptxvm_status define(definitions *all, const char *symbol, const jit_link_part *part) {
  definition *known = NULL;
  HASH_FIND_STR(all->by_symbol, symbol, known);
  if (known) {
    char reason[ERROR_MESSAGE_BYTES];
    snprintf(reason, sizeof reason, "'%s' is defined in both %s and %s", symbol, known->part->name,
             part->name);
    return known->part == part ? PTXVM_OK : jit_fail_with_log("linking failed", reason);
  }
  definition *added = arena_alloc(&all->pool, sizeof *added);
  const char *copy = arena_strdup(&all->pool, symbol);
  if (!added || !copy) return PTXVM_ERROR_OUT_OF_MEMORY;
  *added = (definition){.symbol = copy, .part = part};
  HASH_ADD_KEYPTR(hh, all->by_symbol, copy, strlen(copy), added);
  return HASH_ADDED(added) ? PTXVM_OK : error_no_memory();
}

static ptxvm_status add_cubin(definitions *all, const jit_link_part *part) {
  cubin_elf elf;
  image_fault fault;
  bool readable = cubin_elf_read(part->data, part->size, &elf, &fault);
  ptxvm_status status = PTXVM_OK;
  for (size_t i = 0; readable && i < elf.symbol_count && status == PTXVM_OK; i++) {
    const cubin_symbol *symbol = &elf.symbols[i];
    // The toolchain's own symbols start with a dot, and are in every part.
    if (symbol->binding == STB_GLOBAL && symbol->section != 0 && symbol->name[0] != '.')
      status = define(all, symbol->name, part);
  }
  cubin_elf_free(&elf);
  return status;
}

static ptxvm_status add_module(definitions *all, const ptx_module *module,
                               const jit_link_part *part) {
  for (uint32_t i = 0; i < module->function_count; i++) {
    const ptx_function *function = module->functions[i];
    if (function->linkage == PTX_LINKAGE_VISIBLE && function->is_defined)
      TRY(define(all, function->name, part));
  }
  for (uint32_t i = 0; i < module->variable_count; i++)
    if (module->variables[i]->linkage == PTX_LINKAGE_VISIBLE)
      TRY(define(all, module->variables[i]->name, part));
  return PTXVM_OK;
}

static ptxvm_status add_ptx(definitions *all, const jit_link_part *part) {
  ptx_error error;
  ptx_module *module = ptx_parse(part->data, part->size, part->name, &error);
  ptxvm_status status = module ? add_module(all, module, part) : PTXVM_OK;
  ptx_module_free(module);
  return status;
}

ptxvm_status jit_check_clashes(const jit_link_part *parts, size_t count) {
  definitions all = {0};
  ptxvm_status status = PTXVM_OK;
  for (size_t i = 0; count > 1 && i < count && status == PTXVM_OK; i++) {
    if (parts[i].format == IMAGE_CUBIN) status = add_cubin(&all, &parts[i]);
    if (parts[i].format == IMAGE_PTX) status = add_ptx(&all, &parts[i]);
  }
  HASH_CLEAR(hh, all.by_symbol);
  arena_free(&all.pool);
  return status;
}
