// Assembles a module's debug sections into the ELF file that libdw wants. PTX has no addresses, so
// its labels and variables get made-up ones, which these functions take apart again.
#ifndef VM_OBSERVE_DEBUG_SYMBOLS_SECTIONS_H
#define VM_OBSERVE_DEBUG_SYMBOLS_SECTIONS_H

#include "base/strbuf.h"
#include "ptx/module.h"

ptxvm_status debug_assemble_sections(const ptx_module *module, strbuf *elf);

// NULL where the address is of neither. Its low half counts instructions, or else bytes.
const ptx_function *debug_function_at(const ptx_module *module, uint64_t address);
const ptx_variable *debug_variable_at(const ptx_module *module, uint64_t address);

// The text that a .loc's function_name points to, or NULL.
const char *debug_string_at(const ptx_module *module, const ptx_datum *datum);

#endif
