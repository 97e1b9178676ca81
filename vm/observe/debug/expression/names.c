// Finds what a name means, from the innermost scope outwards.
#include <math.h>

#include "ptx/cfg.h"
#include "vm/observe/debug/expression/build.h"

static const debug_value not_found;

static const debug_dwarf *dwarf_of(const debug_context *c) {
  return debug_dwarf_of(c->symbols, c->code.module, NULL);
}

// An inlined function does not see its caller's variables.
static const debug_scope *outer_scope(const debug_scope *scope) {
  return scope->inlined ? NULL : scope->parent;
}

// Whether `name` is `whole`, or its end after a namespace.
static bool ends_name(const char *whole, const char *name) {
  size_t extra = strlen(whole) - strlen(name);
  return strlen(whole) >= strlen(name) && strcmp(whole + extra, name) == 0 &&
         (extra == 0 || whole[extra - 1] == ':');
}

static const debug_variable *find_in(const debug_variable *list, const char *name) {
  const debug_variable *partial = NULL;
  for (; list; list = list->next) {
    if (strcmp(list->name, name) == 0) return list;
    if (!partial && ends_name(list->name, name)) partial = list;
  }
  return partial;
}

static const debug_variable *find_local(const debug_context *c, const char *name) {
  const debug_variable *found = NULL;
  for (const debug_scope *scope = c->place.scope; scope && !found; scope = outer_scope(scope))
    found = find_in(scope->variables, name);
  return found;
}

static uint32_t find_register(const ptx_function *function, const char *name) {
  for (uint32_t i = 0; i < function->register_count; i++)
    if (strcmp(function->registers[i].name, name) == 0) return i;
  return PTX_NO_REGISTER;
}

static debug_value register_bits(debug_context *c, uint32_t index) {
  return debug_make(c, debug_number(PTXVM_DTYPE_U64),
                    (debug_node){DEBUG_REGISTER, .number = index, .varies = true});
}

static debug_value in_variable(debug_context *c, const debug_type *type,
                               const ptx_variable *variable, uint64_t offset) {
  debug_node address = {DEBUG_ADDRESS, .variable = variable};
  return debug_stored_at(c, type, debug_make(c, debug_number(PTXVM_DTYPE_U64), address), offset);
}

// The last home to begin among some instructions, or NULL.
static const debug_home *last_begun(const debug_home *homes, uint32_t first, uint32_t end) {
  const debug_home *last = NULL;
  for (; homes; homes = homes->next)
    if (homes->first >= first && homes->first < end && (!last || homes->first > last->first))
      last = homes;
  return last;
}

// The compiler lets a home last until the next in the text, even into a branch that the flow cannot
// reach from it. So `listed` stands only if it can; else the nearest that can takes its place.
static const debug_home *reaching_home(debug_context *c, const debug_home *homes,
                                       const debug_home *listed, uint32_t now) {
  ptx_cfg *cfg = ptx_cfg_build(c->code.function);
  uint32_t *queue = cfg ? arena_array(c->pool, cfg->block_count + 1, sizeof *queue) : NULL;
  bool *is_queued = queue ? arena_array(c->pool, cfg->block_count, sizeof *is_queued) : NULL;
  const debug_home *nearest = NULL;
  if (is_queued) queue[0] = cfg->block_of[now];
  for (uint32_t i = 0, count = 1; is_queued && i < count && nearest != listed; i++) {
    const ptx_block *block = &cfg->blocks[queue[i]];
    const debug_home *home = last_begun(homes, block->first, i == 0 ? now + 1 : block->end);
    if (home && (!nearest || home == listed)) nearest = home;
    for (uint32_t p = 0; !home && p < block->predecessor_count; p++) {
      if (!is_queued[block->predecessors[p]]) queue[count++] = block->predecessors[p];
      is_queued[block->predecessors[p]] = true;
    }
  }
  ptx_cfg_free(cfg);
  return nearest ? nearest : listed;
}

static debug_value value_of(debug_context *c, const debug_variable *variable) {
  const debug_type *type = variable->type;
  debug_value missing = {type, NULL, DEBUG_MISSING};
  uint32_t now = (uint32_t)(c->code.instruction - c->code.function->instructions);
  const debug_home *home = variable->homes;
  while (home && (now < home->first || now >= home->end)) home = home->next;
  if (!home) return missing;
  if (variable->homes->next) home = reaching_home(c, variable->homes, home, now);
  if (home->kind == DEBUG_AT_VARIABLE) return in_variable(c, type, home->variable, home->number);
  bool fits = type->size <= sizeof(uint64_t) && type->kind != DEBUG_ARRAY;
  if (home->kind == DEBUG_IS_CONSTANT)
    return fits ? debug_from_bits(c, type, debug_integer(c, PTXVM_DTYPE_U64, home->number))
                : missing;
  uint32_t index = find_register(c->code.function, home->register_name);
  if (index == PTX_NO_REGISTER) return missing;
  if (home->kind == DEBUG_AT_REGISTER)
    return debug_stored_at(c, type, register_bits(c, index), home->number);
  return fits ? debug_from_bits(c, type, register_bits(c, index)) : missing;
}

// Each of these sets `*value`, perhaps to a failure, if it knows the name.
typedef bool finder(debug_context *c, const char *name, debug_value *value);

static bool find_source_local(debug_context *c, const char *name, debug_value *value) {
  const debug_variable *variable = find_local(c, name);
  if (variable) *value = value_of(c, variable);
  if (variable || !(variable = find_local(c, "this"))) return variable != NULL;
  const debug_type *type = variable->type;
  if (type->kind != DEBUG_POINTER || !debug_has_member(type->target, name)) return false;
  *value = debug_member_named(c, value_of(c, variable), name);
  return true;
}

static bool is_described(const debug_variable *list, const ptx_variable *variable) {
  for (; list; list = list->next)
    if (list->homes && list->homes->variable == variable) return true;
  return false;
}

// NVRTC leaves the __shared__ variables of functions out of the DWARF, and optimised code has none.
static bool find_ptx_variable(debug_context *c, const char *name, debug_value *value) {
  const ptx_module *module = c->code.module;
  const char *mangled = c->code.function->name + strspn(c->code.function->name, "_Z");
  const ptx_variable *best = NULL;
  for (uint32_t i = 0; i < module->variable_count; i++) {
    const ptx_variable *variable = module->variables[i];
    bool is_own = variable->owner == c->code.function;
    if ((variable->owner && !is_own) || variable->space == PTX_SPACE_REG) continue;
    const char *plain = debug_plain_name(c->symbols, variable->name);
    if (strcmp(variable->name, name) != 0 && !ends_name(plain, name)) continue;
    is_own |= strstr(variable->name, mangled) != NULL;
    if (!best || is_own) best = variable;
  }
  if (!best || (is_described(dwarf_of(c)->globals, best) && find_in(dwarf_of(c)->globals, name)))
    return false;
  const debug_type *type = debug_declared_type(c, best);
  *value = type ? in_variable(c, type, best, 0) : not_found;
  return true;
}

static bool find_global(debug_context *c, const char *name, debug_value *value) {
  const debug_variable *variable = find_in(dwarf_of(c)->globals, name);
  if (variable) *value = value_of(c, variable);
  return variable != NULL;
}

static bool find_enumerator(debug_context *c, const char *name, debug_value *value) {
  for (const debug_named_type *each = dwarf_of(c)->types; each; each = each->next) {
    if (each->type->kind != DEBUG_ENUM) continue;
    for (const debug_member *member = each->type->members; member; member = member->next) {
      if (!ends_name(name, member->name)) continue;
      *value = debug_from_bits(c, each->type, debug_integer(c, PTXVM_DTYPE_U64, member->offset));
      return true;
    }
  }
  return false;
}

static bool find_special(debug_context *c, const char *name, debug_value *value) {
#define SPECIAL_ROW(enumerator, text, type, components, ...)                                       \
  {text, PTX_SPECIAL_##enumerator, PTX_TYPE_##type, components},
  static const struct {
    const char *name;
    ptx_special special;
    ptx_type type;
    bool has_components;
  } specials[] = {{"threadIdx", PTX_SPECIAL_TID, PTX_TYPE_U32, true},
                  {"blockIdx", PTX_SPECIAL_CTAID, PTX_TYPE_U32, true},
                  {"blockDim", PTX_SPECIAL_NTID, PTX_TYPE_U32, true},
                  {"gridDim", PTX_SPECIAL_NCTAID, PTX_TYPE_U32, true},
                  PTX_SPECIALS(SPECIAL_ROW)};
  for (size_t i = 0; i < COUNT_OF(specials); i++) {
    if (strcmp(specials[i].name, name) != 0) continue;
    ptx_special special = specials[i].special;
    bool varies = special != PTX_SPECIAL_CTAID && special != PTX_SPECIAL_NCTAID &&
                  special != PTX_SPECIAL_NTID;
    const debug_type *type = specials[i].has_components
                                 ? debug_builtin_type(c->pool, "uint3")
                                 : debug_number(debug_dtype_of(specials[i].type));
    *value = debug_make(c, type, (debug_node){DEBUG_SPECIAL, .special = special, .varies = varies});
    if (specials[i].has_components) value->kind = DEBUG_INDICES;
    return true;
  }
  return false;
}

// A register that is declared as bits has the type of the first instruction that is more exact.
static ptxvm_dtype register_dtype(const ptx_function *function, uint32_t index) {
  ptx_type type = function->registers[index].type;
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    const ptx_instruction *instruction = &function->instructions[i];
    for (uint32_t j = 0; j < instruction->operand_count; j++) {
      const ptx_operand *operand = &instruction->operands[j];
      if (ptx_type_kind_of(type) == PTX_KIND_BITS && operand->kind == PTX_OPERAND_REGISTER &&
          operand->index == index && ptx_type_bits(operand->type) == ptx_type_bits(type) &&
          ptxvm_dtype_size(debug_dtype_of(operand->type)) == ptx_type_size(type) &&
          instruction->opcode != PTX_OP_MOV && instruction->opcode != PTX_OP_LD)
        type = operand->type;
    }
  }
  return debug_dtype_of(type);
}

static bool find_ptx_register(debug_context *c, const char *name, debug_value *value) {
  uint32_t index = find_register(c->code.function, name);
  if (index == PTX_NO_REGISTER) return false;
  const debug_type *type = debug_number(register_dtype(c->code.function, index));
  *value = debug_from_bits(c, type, register_bits(c, index));
  return true;
}

static bool find_constant(debug_context *c, const char *name, debug_value *value) {
  bool is_nan = strcmp(name, "NAN") == 0 || strcmp(name, "nan") == 0;
  if (strcmp(name, "true") == 0 || strcmp(name, "false") == 0)
    *value = debug_integer(c, PTXVM_DTYPE_BOOL, name[0] == 't');
  else if (strcmp(name, "warpSize") == 0)
    *value = debug_integer(c, PTXVM_DTYPE_I32, 32);
  else if (strcmp(name, "nullptr") == 0 || strcmp(name, "NULL") == 0)
    *value = debug_integer(c, PTXVM_DTYPE_U64, 0);
  else if (is_nan || strcmp(name, "INFINITY") == 0 || strcmp(name, "inf") == 0)
    *value = debug_real(c, PTXVM_DTYPE_F32, is_nan ? (double)NAN : (double)INFINITY);
  else
    return false;
  return true;
}

static bool find_definition(debug_context *c, const char *name, debug_value *value) {
  const char *text = debug_definition_of(c, name);
  *value = text ? debug_compile(c, text) : not_found;
  return value->type && debug_is_uniform(value->node);
}

static debug_value explain_absence(debug_context *c, const char *name) {
  const char *problem = NULL;
  if (name[0] == '%') return debug_refuse("this function uses no register %s", name);
  bool has_dwarf = debug_dwarf_of(c->symbols, c->code.module, &problem)->scopes != NULL;
  if (problem) return debug_refuse("no symbol \"%s\": %s", name, problem);
  if (has_dwarf) return debug_refuse("no symbol \"%s\" in the current context", name);
  return debug_refuse("no symbol \"%s\": the code was compiled without -G, so it has registers, "
                      "such as %%r1, but no variables",
                      name);
}

debug_value debug_look_up(debug_context *c, const char *name) {
  static finder *const finders[] = {find_source_local, find_special,      find_ptx_register,
                                    find_definition,   find_ptx_variable, find_global,
                                    find_enumerator,   find_constant};
  if (name[0] == '$' && find_register(c->code.function, name) == PTX_NO_REGISTER) {
    char *as_in_ptx = arena_strdup(c->pool, name);
    if (!(name = as_in_ptx)) return not_found;
    as_in_ptx[0] = '%';
  }
  debug_value value = not_found;
  for (size_t i = 0; i < COUNT_OF(finders); i++)
    if (finders[i](c, name, &value)) return value;
  return explain_absence(c, name);
}

const debug_type *debug_type_named(debug_context *c, const char *name) {
  if (find_local(c, name)) return NULL;
  for (const debug_named_type *each = dwarf_of(c)->types; each; each = each->next)
    if (ends_name(name, each->name)) return each->type;
  const debug_type *type = debug_builtin_type(c->pool, name);
  const char *text = type ? NULL : debug_definition_of(c, name);
  return text ? debug_compile_type(c, text) : type;
}

static void list_scopes(debug_context *c, const debug_scope *scope, debug_name_visitor *visit,
                        void *user) {
  if (!scope) return;
  list_scopes(c, outer_scope(scope), visit, user);
  for (const debug_variable *each = scope->variables; each; each = each->next)
    if (find_local(c, each->name) == each) visit(user, each->name, each->is_parameter);
}

void debug_list_variables(debug_context *c, debug_name_visitor *visit, void *user) {
  const ptx_function *function = c->code.function;
  bool lacks_names = !c->place.scope && function->kind == PTX_FUNCTION_KERNEL;
  for (uint32_t i = 0; i < function->parameter_count && lacks_names; i++)
    visit(user, function->parameters[i]->name, true);
  list_scopes(c, c->place.scope, visit, user);
  for (uint32_t i = 0; i < function->variable_count; i++) {
    const char *name = debug_short_name(c->symbols, function->variables[i]->name);
    if (function->variables[i]->space == PTX_SPACE_SHARED && !find_local(c, name))
      visit(user, name, false);
  }
}
