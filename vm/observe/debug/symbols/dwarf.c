// Walks a module's DWARF for its scopes and variables.
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "vm/observe/debug/symbols/dwarf_types.h"
#include "vm/observe/debug/symbols/sections.h"

// A register's number is its name, with the first letter in the highest byte.
static void name_register(uint64_t number, debug_home *home) {
  size_t length = 0;
  for (int shift = 56; shift >= 0; shift -= 8)
    if (number >> shift != 0) home->register_name[length++] = (char)(number >> shift);
}

// False for what is more than a register, an address or a constant, with an offset.
static bool read_home(const ptx_module *module, const Dwarf_Op *ops, size_t count,
                      debug_home *home) {
  if (count == 0) return false;
  switch (ops[0].atom) {
  case DW_OP_regx:
  case DW_OP_bregx:
    home->kind = ops[0].atom == DW_OP_regx ? DEBUG_IN_REGISTER : DEBUG_AT_REGISTER;
    home->number = ops[0].number2;
    name_register(ops[0].number, home);
    break;
  case DW_OP_addr:
    home->kind = DEBUG_AT_VARIABLE;
    home->number = (uint32_t)ops[0].number;
    if (!(home->variable = debug_variable_at(module, ops[0].number))) return false;
    break;
  case DW_OP_constu:
  case DW_OP_consts: home->kind = DEBUG_IS_CONSTANT, home->number = ops[0].number; break;
  default:
    if (ops[0].atom < DW_OP_lit0 || ops[0].atom > DW_OP_lit31) return false;
    home->kind = DEBUG_IS_CONSTANT;
    home->number = ops[0].atom - DW_OP_lit0;
  }
  for (const Dwarf_Op *op = ops + 1; op < ops + count; op++) {
    bool is_address = home->kind == DEBUG_AT_REGISTER || home->kind == DEBUG_AT_VARIABLE;
    if (op->atom == DW_OP_plus_uconst && is_address)
      home->number += op->number;
    else if (op->atom == DW_OP_stack_value && home->kind == DEBUG_AT_REGISTER && home->number == 0)
      home->kind = DEBUG_IN_REGISTER;
    else if (op->atom != DW_OP_stack_value || is_address)
      return false;
  }
  return true;
}

static debug_home *read_homes(dwarf_reader *reader, Dwarf_Die *die) {
  debug_home home = {DEBUG_IS_CONSTANT, .end = UINT32_MAX};
  if (dwarf_constant_of(die, &home.number)) return dwarf_keep(reader, &home, sizeof home);
  Dwarf_Attribute location;
  if (!libdw.attr_integrate(die, DW_AT_location, &location)) return NULL;
  debug_home *homes = NULL;
  Dwarf_Addr base = 0;
  Dwarf_Addr first = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op *ops = NULL;
  size_t count = 0;
  for (ptrdiff_t at = 0;
       (at = libdw.getlocations(&location, at, &base, &first, &end, &ops, &count)) > 0;) {
    home = (debug_home){.first = (uint32_t)first, .end = (uint32_t)end, .next = homes};
    if (read_home(reader->module, ops, count, &home))
      homes = dwarf_keep(reader, &home, sizeof home);
  }
  return homes;
}

static void read_variable(dwarf_reader *reader, Dwarf_Die *die, debug_variable ***last) {
  debug_variable variable = {.name = dwarf_name_of(reader, die),
                             .type = dwarf_type_of(reader, die),
                             .homes = read_homes(reader, die),
                             .is_parameter = libdw.tag(die) == DW_TAG_formal_parameter};
  if (variable.name && (**last = dwarf_keep(reader, &variable, sizeof variable)))
    *last = &(**last)->next;
}

// Marks the entry's instructions as the scope's, and says whether it has any.
static bool claim_code(dwarf_reader *reader, Dwarf_Die *die, const debug_scope *scope) {
  Dwarf_Addr base = 0;
  Dwarf_Addr first = 0;
  Dwarf_Addr end = 0;
  bool has_code = false;
  for (ptrdiff_t at = 0; (at = libdw.ranges(die, at, &base, &first, &end)) > 0;) {
    const ptx_function *function = debug_function_at(reader->module, first);
    if (!function) continue;
    const debug_scope ***scopes = &reader->result->scopes[function->index];
    if (!*scopes)
      *scopes = arena_array(reader->pool, function->instruction_count + 1, sizeof(void *));
    reader->failed |= !*scopes;
    uint64_t limit = min_u64((uint32_t)end, function->instruction_count);
    for (uint32_t i = (uint32_t)first; i < limit && *scopes; i++) (*scopes)[i] = scope;
    has_code = true;
  }
  return has_code;
}

static void read_children(dwarf_reader *reader, Dwarf_Die *die, const debug_scope *scope,
                          debug_variable ***last);

static void read_scope(dwarf_reader *reader, Dwarf_Die *die, const debug_scope *parent) {
  debug_scope shell = {.parent = parent, .result = dwarf_type_of(reader, die)};
  if (libdw.tag(die) == DW_TAG_inlined_subroutine) {
    shell.inlined = dwarf_name_of(reader, die);
    shell.call_file = (uint32_t)libdw_number(die, DW_AT_call_file, 0);
    shell.call_line = (uint32_t)libdw_number(die, DW_AT_call_line, 0);
  }
  debug_scope *scope = dwarf_keep(reader, &shell, sizeof shell);
  if (!scope || !claim_code(reader, die, scope)) return;
  debug_variable **last = &scope->variables;
  read_children(reader, die, scope, &last);
}

static void read_children(dwarf_reader *reader, Dwarf_Die *die, const debug_scope *scope,
                          debug_variable ***last) {
  if (reader->depth >= DWARF_DEEPEST) return;
  reader->depth++;
  Dwarf_Die child;
  LIBDW_FOR_EACH_CHILD(child, die) {
    switch (libdw.tag(&child)) {
    case DW_TAG_variable:
    case DW_TAG_formal_parameter: read_variable(reader, &child, last); break;
    case DW_TAG_subprogram: read_scope(reader, &child, NULL); break;
    case DW_TAG_lexical_block:
    case DW_TAG_inlined_subroutine: read_scope(reader, &child, scope); break;
    case DW_TAG_namespace: read_children(reader, &child, scope, last); break;
    default: break;
    }
  }
  reader->depth--;
}

static ptxvm_status read_units(dwarf_reader *reader, int fd) {
  Dwarf *file = libdw.begin(fd, DWARF_C_READ);
  if (!file)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the debug information of %s is damaged: %s",
                     reader->module->name, libdw.errmsg(-1));
  debug_variable **last = &reader->result->globals;
  size_t header = 0;
  for (Dwarf_Off at = 0, next = 0; libdw.nextcu(file, at, &next, &header, NULL, NULL, NULL) == 0;
       at = next) {
    Dwarf_Die unit;
    if (libdw.offdie(file, at + header, &unit)) read_children(reader, &unit, NULL, &last);
  }
  dwarf_forget_types(reader);
  libdw.end(file);
  return reader->failed ? error_no_memory() : PTXVM_OK;
}

static ptxvm_status read_elf(dwarf_reader *reader, const strbuf *elf) {
  char name[] = "the debug sections";
  output_file file = {.fd = memfd_create("dwarf", MFD_CLOEXEC), .path = name};
  if (file.fd < 0) return error_from_errno(errno, "cannot make a file in memory");
  ptxvm_status status = output_write_at(&file, elf->data, elf->length, 0);
  if (status == PTXVM_OK) status = read_units(reader, file.fd);
  close(file.fd);
  return status;
}

static bool has_dwarf(const ptx_module *module) {
  for (uint32_t i = 0; i < module->section_count; i++)
    if (strcmp(module->sections[i].name, ".debug_info") == 0) return module->sections[i].size > 0;
  return false;
}

ptxvm_status debug_read_dwarf(const ptx_module *module, arena *pool, debug_dwarf *dwarf) {
  *dwarf = (debug_dwarf){0};
  if (!has_dwarf(module)) return PTXVM_OK;
  TRY(libdw_open());
  dwarf->scopes = arena_array(pool, module->function_count + 1, sizeof *dwarf->scopes);
  if (!dwarf->scopes) return PTXVM_ERROR_OUT_OF_MEMORY;
  strbuf elf = {0};
  ptxvm_status status = debug_assemble_sections(module, &elf);
  if (status == PTXVM_OK)
    status = read_elf(&(dwarf_reader){.module = module, .pool = pool, .result = dwarf}, &elf);
  strbuf_free(&elf);
  return status;
}
